"""The TST-Lite paper's table on Satimage-2: `python -m bench.satimage FILE`.

The paper does not give its bottleneck. Six numbers for a whole window brings PCA to the paper's row, so all three
models get six. As in the paper, they are scored on the windows that they were trained on.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch.nn.functional import mse_loss

from bench.tables import header, row
from detectors.sensor.network.layers import NETWORKS, PCA, Shape
from detectors.sensor.network.model import Kind
from detectors.sensor.training import preparation
from detectors.sensor.training.preparation import Table
from detectors.sensor.training.reconstructor import fit

STEPS, CHANNELS, BATCH = 20, 36, 64
RATES = [5e-5 * 0.95 ** (epoch // 8) for epoch in range(80)]
PAPER: dict[Kind, tuple[float, float]] = {
    "pca": (73.678, 0.6894),
    "autoencoder": (84.655, 0.6811),
    "tst-lite": (67.868, 0.7193),
}
SHAPE = Shape(steps=STEPS, width=CHANNELS, hidden=128, head=32, queries=STEPS, code=6, outputs=STEPS * CHANNELS)


def reconstruct(kind: Kind, table: Table) -> tuple[float, float]:
    """The mean squared error in the table's own units, and the variance-weighted R²."""
    standard, _, spread = preparation.standardise(table)
    windows = torch.tensor(preparation.windows(standard, STEPS), dtype=torch.float32).contiguous()
    flat = windows.flatten(1)
    torch.manual_seed(0)
    network = NETWORKS[kind](SHAPE)
    if isinstance(network, PCA):
        network.solve(windows, flat)
    else:
        fit(
            network,
            mse_loss,
            lambda: ((windows[rows], flat[rows]) for rows in torch.split(torch.randperm(len(flat)), BATCH)),
            (windows, flat),
            RATES,
        )
    with torch.no_grad():
        error = float(np.mean(((network(windows).view_as(windows) - windows).numpy() * spread) ** 2))
    return error, 1 - error / float(preparation.windows(table, STEPS).var(axis=0).mean())


def read(path: Path) -> Table:
    return pl.read_csv(path).to_numpy()[:, :CHANNELS].astype(np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Satimage-2 as CSV, with a header")
    table = read(parser.parse_args().file)
    header("Model", "MSE", "R²", "Paper's MSE", "Paper's R²")
    for kind, (paper_error, paper_fit) in PAPER.items():
        error, explained = reconstruct(kind, table)
        row(kind, f"{error:.3f}", f"{explained:.4f}", paper_error, paper_fit)


if __name__ == "__main__":
    main()

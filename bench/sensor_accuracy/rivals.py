"""The peers' verdicts: their scores, smoothed, against a threshold from the learning rows."""

import subprocess
from pathlib import Path

import numpy as np
import polars as pl

from bench.sensor_accuracy.corpus import Case
from bench.sensor_accuracy.figures import Outcome

HERE = Path(__file__).parent
ENVIRONMENT = HERE.parent / ".peers"
SMOOTHING = 8  # readings; both peers rank faults better smoothed than raw
QUANTILE = 0.999  # of the scores in the second half of the learning rows


def judge(peer: str, case: Case) -> Outcome:
    """Raw scores take a quarter of an hour in all, so they are kept beside the peers' environment."""
    kept = ENVIRONMENT / "scores" / peer / f"{case.file.replace('/', '-')}.npy"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        table = (
            pl.DataFrame(case.table, orient="row").fill_nan(None).fill_null(strategy="forward").fill_null(0).to_numpy()
        )
        spread = table[: case.learn].std(axis=0)
        source = kept.with_name("input.npy")
        np.save(source, (table - table[: case.learn].mean(axis=0)) / np.where(spread > 1e-9, spread, 1))
        subprocess.run([ENVIRONMENT / "bin/python", HERE / "peers.py", peer, source, kept], check=True)
    scores = pl.Series(np.load(kept)).fill_nan(0).ewm_mean(span=SMOOTHING).to_numpy()
    alarm = scores > np.quantile(scores[case.learn // 2 : case.learn], QUANTILE)
    return Outcome(scores[case.learn :], alarm[case.learn :], np.zeros(len(scores) - case.learn, np.int64))

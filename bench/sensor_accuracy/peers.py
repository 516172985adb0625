"""Score one table with a peer. Runs in the peers' own environment: `python peers.py NAME IN.npy OUT.npy`."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHINGLE = 4  # readings that the forest sees at once


def half_space_trees(table: NDArray[np.float64]) -> list[float]:
    from river import anomaly, preprocessing  # type: ignore[import-not-found]

    model: Any = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(window_size=100, seed=0)
    scores = []
    for row in table.tolist():
        reading = dict(enumerate(row))
        scores.append(model.score_one(reading))
        model.learn_one(reading)
    return scores


def random_cut_forest(table: NDArray[np.float64]) -> list[float]:
    from krcf import RandomCutForest  # type: ignore[import-not-found]

    forest = RandomCutForest({"dimensions": table.shape[1], "shingle_size": SHINGLE, "random_seed": 0})
    scores = []
    for row in table.tolist():
        scores.append(forest.score(row))
        forest.update(row)
    return scores


PEERS = {"half-space-trees": half_space_trees, "random-cut-forest": random_cut_forest}

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    np.save(target, PEERS[name](np.load(source)))

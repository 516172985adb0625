"""What the peers have in common. Each is started as `python PEER.py [DETECTOR] SERVERS TOPIC REDIS`.

A detector is made for each sensor. It scores a reading, and then learns from it if it can.
"""

import itertools
from collections import deque
from collections.abc import Callable

Detector = Callable[[dict[str, float]], float]

CHANNELS = 8
_finished = itertools.count(1)


def tally() -> None:
    if (count := next(_finished)) % 1000 == 0:
        print(count, flush=True)


def half_space_trees() -> Detector:
    """River's detector at its defaults, behind the scaler that its documentation puts before it."""
    from river import anomaly, preprocessing

    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)

    def judge(values: dict[str, float]) -> float:
        score = model.score_one(values)
        model.learn_one(values)
        return score

    return judge


def random_cut_forest() -> Detector:
    from krcf import RandomCutForest

    forest = RandomCutForest({"dimensions": CHANNELS, "shingle_size": 4, "random_seed": 0})

    def judge(values: dict[str, float]) -> float:
        score = forest.score(row := list(values.values()))
        forest.update(row)
        return score

    return judge


def autoencoder() -> Detector:
    """Numalogic's plainest model. It is spared scaling and training, and only scores."""
    import torch
    from numalogic.models.autoencoder.variants import VanillaAE

    torch.set_num_threads(1)
    model = VanillaAE(seq_len=12, n_features=CHANNELS).eval()
    window = deque([[0.0] * CHANNELS] * model.seq_len, model.seq_len)

    def judge(values: dict[str, float]) -> float:
        window.append(list(values.values()))
        with torch.inference_mode():
            return model.predict_step(torch.tensor([window]), 0)[0, -1].max().item()

    return judge


# Each with the score above which it alerts, so that few alerts are sent.
DETECTORS = {"river": (half_space_trees, 0.95), "forest": (random_cut_forest, 3.0), "numalogic": (autoencoder, 1e3)}

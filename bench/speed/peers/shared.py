"""What the peers have in common. Each is started as `python PEER.py SERVERS TOPIC REDIS`."""

import itertools

THRESHOLD = 0.95
_finished = itertools.count(1)


def tally() -> None:
    if (count := next(_finished)) % 1000 == 0:
        print(count, flush=True)


def half_space_trees() -> object:
    """River's detector at its defaults, behind the scaler that its documentation puts before it."""
    from river import anomaly, preprocessing

    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)


def judge(model: object, values: dict[str, float]) -> float:
    score = model.score_one(values)
    model.learn_one(values)
    return score

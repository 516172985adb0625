"""How steadily a sensor reports, and so how long a gap is a silence."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from detectors.readings import SECOND

LEAST_SILENCE = 30 * SECOND  # shorter gaps are everyday hiccups of networks and producers
PAUSES = 5  # a silence is this many of the sensor's longest recent waits
PAUSE_MEMORY = 0.999  # per reading: a rare long wait is remembered for some thousands of readings
FOLLOW = 1 / 16  # how quickly cadence and jitter follow a change
STEADY_JITTER = 0.5  # readings that come at random have 0.7
STEADY_BEATS = 20
STEADY_LIVE = 10 * SECOND  # a file sent in one burst never gets this far


@njit(cache=True)
def beat(roster: NDArray[Any], slots: NDArray[Any], times: NDArray[Any], origin: NDArray[Any]) -> None:
    """Note readings as they are used. The gap that ends a silence is not learned from."""
    for row, slot in enumerate(slots):
        sensor, arrived = roster[slot], max(origin[row]["arrived"], roster[slot]["arrived"])
        if sensor["beats"] and not sensor["silent"]:
            gap, wait = times[row] - sensor["time"], arrived - sensor["arrived"]
            follow = max(FOLLOW, 1 / sensor["beats"])
            sensor["cadence"] += follow * (gap - sensor["cadence"])
            sensor["jitter"] += follow * (abs(gap / sensor["cadence"] - 1) - sensor["jitter"])
            sensor["pause"] = max(sensor["pause"] * PAUSE_MEMORY, sensor["cadence"], wait)
            sensor["live"] += min(gap, wait) * origin[row]["fresh"]
        sensor["time"], sensor["arrived"], sensor["silent"] = times[row], arrived, False
        sensor["beats"] += 1


def patience(roster: NDArray[Any]) -> NDArray[np.int64]:
    return np.maximum(PAUSES * roster["pause"], LEAST_SILENCE).astype(np.int64)  # type: ignore[no-any-return]


def fallen_silent(roster: NDArray[Any], horizon: int) -> NDArray[np.intp]:
    """The slots of steady sensors that are newly overdue. `horizon` is Kafka's time, so a lagging worker sees none."""
    steady = (roster["beats"] >= STEADY_BEATS) & (roster["jitter"] < STEADY_JITTER) & (roster["live"] >= STEADY_LIVE)
    return np.flatnonzero(steady & ~roster["silent"] & (roster["arrived"] + patience(roster) < horizon))

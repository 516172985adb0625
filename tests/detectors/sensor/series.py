"""Small made-up sensors for the tests."""

import numpy as np

from detectors.readings import SECOND, Readings
from detectors.sensor import QUIET, Fleet, Tuning

MINUTE, HOUR = 60 * SECOND, 3600 * SECOND


def noise(rows, channels=2, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, channels))


def readings(table, times=None, sensor="pump"):
    table = np.asarray(table).reshape(len(table), -1)
    return Readings.of(sensor, [f"c{index}" for index in range(table.shape[1])], table, times)


def fleet_of(models=None, **tuning):
    return Fleet(lambda _: Tuning(**tuning), models)


def judge(table, times=None, **tuning):
    return fleet_of(**tuning).step(readings(table, times))


def firing(verdicts):
    return verdicts.incident != QUIET


def alerts_only_in(verdicts, start, end):
    rows = np.flatnonzero(firing(verdicts))
    return len(rows) > 0 and start <= rows[0] and rows[-1] < end

import numpy as np
import pytest

from detectors.readings import SECOND, Readings
from detectors.sensor import Fleet, Tuning


def alerts_after_a_break(period, seed, fault=0):
    random = np.random.default_rng(seed)
    times = np.r_[np.arange(2000), 2055 + random.integers(period) + np.arange(300)]
    load = np.sin(2 * np.pi * times / period) + 0.4 * np.sin(17 * times / period)
    values = load[:, None] * [2, 0.2] + [32, 4] + random.normal(0, [0.15, 0.02], (len(times), 2))
    values[2000:, 0] += fault
    changes = Fleet(lambda _: Tuning()).step(Readings.of("pump", ["flow", "pressure"], values, times * SECOND)).changes
    return [np.searchsorted(times, each.at // SECOND) for each in changes if each.firing and each.at > 2000 * SECOND]


@pytest.mark.parametrize("period", [60, 200, 700])
def test_resuming_at_another_point_of_the_cycle_is_no_fault(period):
    assert [alerts_after_a_break(period, seed) for seed in range(5)] == [[]] * 5


def test_a_fault_that_began_during_the_break_is_seen_at_once():
    assert alerts_after_a_break(200, 0, fault=-15)[0] <= 2002

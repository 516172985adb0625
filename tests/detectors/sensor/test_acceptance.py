"""A lasting change pages once: not again when it is accepted, nor in later weeks, nor when it is undone."""

import numpy as np
import pytest

from tests.detectors.sensor.series import DAY, MINUTE, clock, firing, jitter, judge, noise, pages, wander, within

ONSET, FOR_GOOD = 23.4, 99


def traffic(times):
    day = (1 - np.cos(times / DAY * 2 * np.pi)) / 2
    return (30 + 70 * day * np.where(times // DAY % 7 < 5, 1, 0.55)) * (1 + 0.04 * jitter(times))


def shifts(times):
    return (10 + 60 * (within(times % DAY, 0.33, 0.72) & (times // DAY % 7 < 5))) * (1 + 0.03 * jitter(times))


@pytest.mark.parametrize("signal", [traffic, shifts])
@pytest.mark.parametrize(("gain", "step"), [(1, 70), (3, 0), (0.4, 0)])
@pytest.mark.parametrize("undone", [FOR_GOOD, 28.5])
def test_a_change_to_a_weekly_rhythm(signal, gain, step, undone):
    times = clock(42, 5 * MINUTE)
    table = np.where(within(times, ONSET, undone), gain * signal(times) + step, signal(times))
    assert pages(judge(table, times), after=20) == pytest.approx([ONSET], abs=0.02)


@pytest.mark.parametrize("step", [1.5, 15])
@pytest.mark.parametrize("undone", [FOR_GOOD, 17.3])
def test_a_change_to_one_of_several_channels_that_move_together(step, undone):
    times = clock(26, 5 * MINUTE)
    table = (2 * np.sin(times / DAY * 2 * np.pi) + 1.5 * wander(times, 40, 1))[:, None] + 0.1 * noise(len(times), 4)
    table[:, 0] += step * within(times, 14.2, undone)
    assert pages(judge(table, times), after=12) == pytest.approx([14.2], abs=0.02)


def test_an_outage_is_not_the_way_back_from_a_rise():
    times = clock(27, 5 * MINUTE)
    table = (100 + 300 * (times > 20 * DAY) + 3 * jitter(times)) * ~within(times, 25.25, 25.29)
    assert pages(judge(table, times), after=19) == pytest.approx([20, 25.25], abs=0.01)


def test_a_larger_fault_the_other_way_does_not_mend_a_relation():
    times = clock(26, 5 * MINUTE)
    table = 6 * wander(times, 40, 1)[:, None] + 0.1 * noise(len(times), 2)
    table[:, 1] += np.where(within(times, 25, 25.5), -8, 3 * (times > 20 * DAY))
    assert judge(table, times).changes[-1].at / DAY == pytest.approx(25.6, abs=0.1)


@pytest.mark.parametrize("glitch", [0, 12])
def test_a_battery_that_is_no_longer_charged_keeps_firing_for_as_long_as_it_sinks(glitch):
    times = clock(25, 10 * MINUTE)
    charging = np.maximum(np.sin(times / DAY * 2 * np.pi), 0) ** 2
    volts = 12.8 + np.where(times < 20 * DAY, 1.3 * charging, 0.2 * (20 - times / DAY)) + 0.01 * jitter(times)
    volts[times == 20 * DAY] -= glitch
    assert firing(judge(volts, times))[times > 20.3 * DAY].all()

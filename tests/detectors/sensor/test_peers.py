"""Channels that follow one another."""

import numpy as np
import pytest

from tests.detectors.sensor.series import (
    DAY,
    MINUTE,
    clock,
    jitter,
    judge,
    noise,
    pages,
    reasons,
    wander,
    within,
)


def test_a_channel_that_creeps_away_from_its_peers_is_one_incident():
    times = clock(15, 5 * MINUTE)
    table = 6 * wander(times, 100, 1)[:, None] + 0.1 * noise(len(times), 6)
    table[:, 2] += 1.5 * np.maximum(times / DAY - 11, 0)
    verdicts = judge(table, times)
    assert pages(verdicts, after=6) == pytest.approx([11.3], abs=0.3)
    assert verdicts.changes[-1].firing


def test_an_incident_ends_soon_after_a_channel_is_back_in_step():
    times = clock(12, MINUTE)
    table = 20 * wander(times, 200, 1)[:, None] + 0.1 * noise(len(times), 3)
    table[:, 1] += 6 * within(times, 10, 10.05)
    last = judge(table, times).changes[-1]
    assert (last.ending, last.at / DAY) == ("recovered", pytest.approx(10.07, abs=0.02))


def test_a_balance_of_three_channels_breaks():
    times = clock(8, MINUTE)
    left, right = 10 * wander(times, 150, 1), 10 * wander(times, 100, 2)
    table = np.column_stack([left + right + 4 * within(times, 7, 7.2), left, right]) + 0.2 * noise(len(times), 3)
    verdicts = judge(table, times)
    assert any(7 <= day < 7.02 for day in pages(verdicts))
    assert ("c0", "out of step") in reasons(verdicts, after=7)


def test_a_channel_leaves_the_curve_along_which_another_drives_it():
    times = clock(40, 10 * MINUTE)
    outside = 8 * wander(times, 40, 1)
    verdicts = judge(np.column_stack([outside, outside**2 / 4 + jitter(times) + 20 * within(times, 35, 35.2)]), times)
    assert any(35 <= day < 35.1 for day in pages(verdicts))
    assert ("c1", "out of step") in reasons(verdicts, after=35)


def test_healthy_channels_are_not_named_for_the_fault_of_one_among_them():
    times = clock(14, 5 * MINUTE)
    table = 6 * wander(times, 100, 1)[:, None] + 0.1 * noise(len(times), 8)
    table[:, 2] += 2 * np.maximum(times / DAY - 12, 0)
    assert {name for name, _ in reasons(judge(table, times), after=12)} == {"c2"}


def test_a_gale_is_not_out_of_step_with_a_turbine_at_full_power():
    times = clock(51, 10 * MINUTE)
    wind = 6 * np.hypot(wander(times, 100, 1), wander(times, 100, 2))
    wind[within(times, 50, 51)] = 20 + jitter(times, 3)[within(times, 50, 51)] / 2
    power = np.clip((wind - 3) / 9, 0, 1) ** 2 * (1 + 0.04 * jitter(times))
    assert reasons(judge(np.column_stack([wind, power]), times), after=30) == set()


def test_a_channel_that_comes_back_after_hours_away_is_not_out_of_step():
    times = clock(12, 2 * MINUTE)
    table = (20 * np.sin(times / DAY * 2 * np.pi) + 9 * wander(times, 60, 1))[:, None] + noise(len(times), 5)
    table[within(times, 10.2, 10.8), 3] = np.nan
    verdicts = judge(table, times)
    assert pages(verdicts, after=8) == pytest.approx([10.22], abs=0.01)
    assert ("c3", "out of step") not in reasons(verdicts, after=8)


def test_a_first_visit_to_another_load_does_not_blind_the_channels_to_each_other():
    times, rng = clock(16, 5 * MINUTE), np.random.default_rng(0)
    load = np.where(times < DAY, 0, rng.choice([0, -30, -90], 99)[times // (300 * MINUTE)])
    table = load[:, None] + noise(len(times), 12)
    table[times < DAY / 3, 11] += 20 * jitter(times)[times < DAY / 3]  # so this channel is learned afresh
    table[:, 4] -= 25 * within(times, 15, 15.3)
    assert ("c4", "out of step") in reasons(judge(table, times), after=15)

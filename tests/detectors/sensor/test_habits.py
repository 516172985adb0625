"""Sensors over days and weeks: what happens at the same hour, day or interval."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from detectors.readings import SECOND
from tests.detectors.sensor.series import (
    DAY,
    HOUR,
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


def test_a_habit_is_normal_and_its_absence_is_a_fault():
    times = clock(16, 2 * MINUTE)
    job = within(times % DAY, 0.1, 0.13) & ~within(times, 13, 14)
    verdicts = judge(10 + 30 * job + jitter(times), times)
    assert pages(verdicts, after=4) == pytest.approx([13.11], abs=0.005)  # Until then, it may only be late.
    assert reasons(verdicts, after=4) == {("c0", "low")}


def test_work_that_keeps_an_interval_is_missed_even_if_it_drifts_against_the_clock():
    times, rng = clock(9, MINUTE), np.random.default_rng(0)
    job = np.isin(np.arange(len(times)) // 3, np.cumsum(rng.integers(21, 26, 300))) & ~within(times, 8, 8.3)
    verdicts = judge(10 + 60 * job + jitter(times), times)
    assert pages(verdicts, after=3) == pytest.approx([8.1], abs=0.1)
    assert verdicts.changes[-1].at / DAY == pytest.approx(8.4, abs=0.1)
    assert verdicts.changes[-1].ending == "recovered"


def test_spread_has_a_weekly_rhythm_that_the_band_follows():
    times = clock(35, 5 * MINUTE)
    verdicts = judge(jitter(times) * np.where(times // DAY % 7 < 5, 4, 1), times)
    band = verdicts.high - verdicts.low
    assert band[within(times, 33.1, 33.5)].mean() < 0.6 * band[within(times, 28.1, 28.5)].mean()


def test_a_new_habit_is_learned_in_a_few_nights():
    times = clock(20, 2 * MINUTE)
    verdicts = judge(10 + 30 * (within(times % DAY, 0.1, 0.13) & (times > 8 * DAY)) + jitter(times), times)
    assert pages(verdicts, after=1)[0] == pytest.approx(8.1, abs=0.01)
    assert pages(verdicts, after=12) == []


def test_spread_has_a_rhythm():
    times = clock(14, 2 * MINUTE)
    loud = within(times % DAY, 0.3, 0.8) | within(times, 12.05, 12.15)
    found = pages(judge(jitter(times) * np.where(loud, 6, 1), times), after=5)
    assert found and all(12.05 <= day < 12.15 for day in found)


@pytest.mark.parametrize(("timezone", "most"), [(None, 3), ("America/New_York", 0)])
def test_habits_follow_the_clocks(timezone, most):
    times = int(datetime.fromisoformat("2026-10-05T00:00Z").timestamp()) * SECOND + clock(42, 10 * MINUTE)
    hours = np.array([datetime.fromtimestamp(at // SECOND, ZoneInfo("America/New_York")).hour for at in times.tolist()])
    verdicts = judge(40 * ((hours >= 7) & (hours < 16)) + jitter(times), times, timezone=timezone)
    assert len(pages(verdicts, after=times[0] / DAY + 10)) <= most


@pytest.mark.parametrize("cadence", [5 * SECOND, MINUTE, HOUR])
def test_the_cadence_hardly_matters(cadence):
    times = clock(12, cadence)
    table = 3 * np.sin(times / DAY * 2 * np.pi) + np.random.default_rng(0).standard_t(5, len(times))
    found = pages(judge(table + 12 * within(times, 10, 10.3), times), after=4)
    assert any(10 <= day < 10.1 for day in found)
    assert len(found) <= 2


def test_work_on_three_days_of_the_week_is_a_habit():
    times = clock(42, 10 * MINUTE)
    due = np.isin(times // DAY % 7, (0, 2, 4)) & within(times % DAY, 0.25, 0.4)
    verdicts = judge(40 * (due & ~within(times, 37, 38)) + 0.5 * jitter(times), times)
    assert pages(verdicts, after=21) == pytest.approx([37.3], abs=0.1)


def test_a_weekend_does_not_disturb_the_working_days_habits():
    times = clock(36, 5 * MINUTE)
    working = (times // DAY % 7 < 5) & within(times % DAY, 0.31, 0.72)
    verdicts = judge(30 * working + 0.3 * jitter(times), times)
    monday_morning = within(times, 35.3, 35.45)
    assert np.abs(verdicts.expected - 30 * working)[monday_morning].max() < 3


@pytest.mark.parametrize("first_day", [0, 4.2, 5.1, 6.25])
def test_a_working_week_is_learned_whenever_the_sensor_starts(first_day):
    times = clock(24, 2 * MINUTE) + int(first_day * 24) * HOUR
    working = (times // DAY % 7 < 5) & within(times % DAY, 1 / 3, 17 / 24)
    verdicts = judge(10 + 30 * working + jitter(times), times)
    assert np.abs(verdicts.expected - 10 - 30 * working)[times > times[0] + 17 * DAY].mean() < 1


@pytest.mark.parametrize("hours", [5, 11, 17])
def test_brief_work_at_a_long_interval_is_missed(hours):
    times, rng = clock(46, 5 * MINUTE), np.random.default_rng(1)
    starts = np.cumsum(12 * hours + rng.integers(-1, 2, 300))
    job = np.isin(np.arange(len(times)), starts[:, None] + np.arange(3)) & (times < 42 * DAY)
    assert any(day < 42 + 3.2 * hours / 24 for day in pages(judge(50 + 40 * job + jitter(times), times), after=42))


def test_a_cycle_of_its_own_is_missed_at_once():
    times = clock(18, 2 * MINUTE)
    defrost = (times % (7 * HOUR) < HOUR / 2) & (times < 17.4 * DAY)
    assert pages(judge(60 * defrost + jitter(times), times), after=12)[0] == pytest.approx(17.5, abs=0.02)


def test_stirring_that_runs_most_of_the_time_is_missed_when_it_stops():
    times = clock(12, MINUTE)
    stirring = (times % (5 * HOUR) < 3 * HOUR) & ~within(times, 10, 11)
    verdicts = judge(50 + np.where(stirring, 3, 0.2) * jitter(times), times)
    assert pages(verdicts, after=4) == pytest.approx([10.15], abs=0.15)


def test_work_may_end_a_little_early_or_late():
    times = clock(30, 5 * MINUTE)
    ends = np.random.default_rng(0).normal(0.3, 0.006, 30)[times // DAY]
    assert pages(judge(9 * within(times % DAY, 0.2, ends) + 0.05 * jitter(times), times), after=6) == []


@pytest.mark.parametrize("hours", [-1, 1])
def test_a_change_of_the_clocks_pages_once(hours):
    times = clock(30, 5 * MINUTE)
    local = (times + hours * HOUR * (times > 20 * DAY)) % DAY
    heating = within(local, 0.2, 0.35) | within(local, 0.7, 0.85)
    assert pages(judge(9 * heating + 0.1 * jitter(times), times), after=8) == pytest.approx([20.19], abs=0.04)


@pytest.mark.parametrize(("before", "after"), [(4 * MINUTE, 15 * SECOND), (MINUTE, 10 * MINUTE)])
def test_a_new_cadence_is_no_fault_once_it_has_been_noticed(before, after):
    times = np.r_[clock(12, before), 12 * DAY + clock(5, after)]
    starts = np.cumsum(np.random.default_rng(0).uniform(2, 3.5, 200)) * HOUR
    running = np.searchsorted(starts, times) > np.searchsorted(starts + HOUR, times)
    assert pages(judge(5 + 40 * running + 0.5 * jitter(times), times), after=12 + 32 * after / DAY) == []


def test_a_machine_that_only_shakes_is_missed_when_it_falls_still_in_mid_shift():
    times = clock(32, 2 * MINUTE)
    shaking = (times // DAY % 7 < 5) & within(times % DAY, 0.3, 0.72) & ~within(times, 30.4, 30.65)
    verdicts = judge(np.where(shaking, 3, 0.06) * jitter(times), times)
    assert pages(verdicts, after=15) == pytest.approx([30.47], abs=0.07)
    assert ("c0", "quiet") in reasons(verdicts, after=30)


@pytest.mark.parametrize("seed", range(3))
def test_stops_at_no_set_time_become_normal_if_they_come_twice_a_day(seed):
    times, rng = clock(28, 2 * MINUTE), np.random.default_rng(seed)
    stopped = np.any([within(times, day, day + rng.uniform(0.02, 0.12)) for day in rng.uniform(0, 28, 56)], axis=0)
    load = (50 + 4 * wander(times, 90, seed)) * ~stopped
    assert len(pages(judge(load[:, None] * (1, 2, 3) + noise(len(times), 3, seed + 9), times), after=14)) <= 1

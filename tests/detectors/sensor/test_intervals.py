"""Punctual work that fits neither the day nor the week."""

import numpy as np
import pytest

from tests.detectors.sensor.series import DAY, HOUR, MINUTE, clock, firing, jitter, judge, pages, reasons, within

TIMES = clock(34, 5 * MINUTE)


def plant(times, left_out=(30, 31)):
    """A wash every second day, beside a daily swell that keeps the sensor's profile to the day."""
    washing = within(times % (2 * DAY), 0.4, 0.45) & ~within(times, *left_out)
    return np.column_stack([60 * washing + jitter(times), 30 * np.sin(times / DAY * 2 * np.pi) + jitter(times, 1)])


def overdue(verdicts):
    told = ((change.at / DAY, found) for change in verdicts.changes if change.firing for found in change.findings)
    return [(day, found) for day, found in told if found.reason == "overdue"]


@pytest.mark.parametrize(("hours", "cadence"), [(36, 10 * MINUTE), (48, 5 * MINUTE), (72, 30 * MINUTE)])
def test_work_that_is_days_apart_is_missed_within_hours(hours, cadence):
    apart = hours / 24
    times = clock(13 * apart, cadence)
    washing = within(times % (hours * HOUR), 0.4, 0.45) & (times < 12 * apart * DAY)
    milking = within(times % (12 * HOUR), 0.2, 0.25)
    verdicts = judge(4 + 60 * washing + 4 * milking + 0.1 * jitter(times), times)
    assert pages(verdicts, after=11 * apart)[0] == pytest.approx(12 * apart + 0.48, abs=0.09)


@pytest.mark.parametrize("tuning", [{}, {"accept_after_seconds": 3600}, {"min_deviation": 40}])
def test_it_is_one_incident_until_the_work_comes_again(tuning):
    verdicts = judge(plant(TIMES), TIMES, **tuning)
    assert pages(verdicts, after=20) == pytest.approx([30.47], abs=0.03)
    last = verdicts.changes[-1]
    assert (last.ending, last.at / DAY) == ("recovered", pytest.approx(32.42, abs=0.03))
    assert [(found.reason, found.waits) for found in last.findings] == [("overdue", None)]


@pytest.mark.parametrize("every", [1, 3])
def test_the_wait_is_told_in_time_however_often_the_channel_reports(every):
    table = plant(TIMES)
    table[np.arange(len(TIMES)) % every > 0, 0] = np.nan
    _, found = overdue(judge(table, TIMES))[0]
    assert np.divide(found.waits, 3600) == pytest.approx([49, 47], abs=1)


def test_a_small_change_of_cadence_makes_nothing_late():
    times = np.r_[clock(29, 5 * MINUTE), 29 * DAY + clock(6, 4 * MINUTE)]
    assert overdue(judge(plant(times, (0, 0)), times)) == []


@pytest.mark.parametrize("channels", [[0], [0, 1]])
def test_work_that_may_have_come_during_a_gap_is_not_overdue(channels):
    table = plant(TIMES, (0, 0))
    table[np.ix_(within(TIMES, 30.3, 30.6), channels)] = np.nan
    assert overdue(judge(table, TIMES)) == []


def test_a_gap_when_no_work_was_due_excuses_nothing():
    times = TIMES[~within(TIMES, 29.5, 29.6)]
    assert overdue(judge(plant(times), times))[0][0] == pytest.approx(30.47, abs=0.03)


def test_another_alert_at_the_time_of_the_work_excuses_only_that_turn():
    table = plant(TIMES, (30, 99))
    table[within(TIMES, 30.37, 30.42), 0] -= 200
    assert overdue(judge(table, TIMES))[0][0] == pytest.approx(32.47, abs=0.05)


def test_a_plain_fault_during_the_wait_is_news():
    table = plant(TIMES)
    table[within(TIMES, 30.8, 30.82), 0] += 30
    assert ("c0", "high") in reasons(judge(table, TIMES), after=30.7)


def test_a_wait_that_does_not_matter_prolongs_no_other_alert():
    table = plant(TIMES)
    table[within(TIMES, 30.8, 30.82), 0] += 30
    verdicts = judge(table, TIMES, direction="up")
    assert pages(verdicts, after=20) == pytest.approx([30.8], abs=0.01)
    assert not firing(verdicts)[TIMES > 31 * DAY].any()


def test_waits_that_are_alike_but_keep_no_beat_are_not_punctual():
    """Calm spells of two days lie at random among shorter ones, and the last is longer."""
    hours = np.random.default_rng(3).uniform(10, 30, 60)
    hours[[6, 9, 14, 18, 24, 27, 32, 36, 42, 45, 50, 56]], hours[59] = 48, 60
    starts, times = np.cumsum(hours) * HOUR, clock(hours.sum() / 24, 30 * MINUTE)
    gusting = np.searchsorted(starts, times) > np.searchsorted(starts + HOUR, times)
    assert overdue(judge(40 * gusting + jitter(times), times)) == []

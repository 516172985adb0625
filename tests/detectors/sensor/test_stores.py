"""Tanks and disks, which run down for days and are refilled at no set time."""

import numpy as np
import pytest

from detectors.readings import SECOND
from tests.detectors.sensor.series import (
    DAY,
    HOUR,
    MINUTE,
    clock,
    firing,
    fleet_of,
    jitter,
    judge,
    pages,
    readings,
    reasons,
    wander,
    within,
)

REFILLS = np.array([0, 3.3, 7.6, 10.4, 15.5, 18.7, 23.35, 26.3]) * DAY


def used(times, pace=1.0, filling=20 * MINUTE):
    """What has gone since the last refill, at about 300 a day."""
    total = np.cumsum(300 * pace * np.exp(0.1 * wander(times, 4 * HOUR / times[1], 1))) * times[1] / DAY
    marks = np.interp(REFILLS, times, total)
    put_back = np.interp(times, np.ravel([REFILLS[1:], REFILLS[1:] + filling], "F"), np.repeat(marks, 2)[1:-1])
    return total - put_back + jitter(times)


@pytest.mark.parametrize("cadence", [30 * SECOND, 5 * MINUTE, HOUR])
@pytest.mark.parametrize(("way", "reason"), [(-1, "low"), (1, "high")])
def test_refills_are_normal_and_faster_use_is_not(cadence, way, reason):
    times = clock(30, cadence)
    verdicts = judge(5000 + way * used(times, 1 + 5 * within(times, 25, 25.6)), times)
    assert pages(verdicts, after=20) == pytest.approx([25.05], abs=0.06)
    assert reasons(verdicts, after=20) == {("c0", reason)}
    assert verdicts.changes[-1].ending == "recovered"


def test_a_leak_is_told_by_its_rate_and_by_when_it_will_reach_the_limit():
    times = clock(25.9, 5 * MINUTE)
    level = 5000 - used(times, 1 + 9 * within(times, 25, 26))
    changes = judge(level, times, limits={"c0": (1000, 9000)}).changes
    *_, found = (found for change in changes for found in change.findings if found.reason != "overdue")
    assert -3300 < found.rates[0] * 86_400 < -1000
    assert found.rates[1] * 86_400 == pytest.approx(-300, rel=0.2)
    assert found.reaches[0] == 1000
    assert 26 < found.reaches[1] / DAY < 29


def test_a_store_that_is_no_longer_drawn_on_is_a_fault():
    times = clock(26, 5 * MINUTE)
    assert pages(judge(5000 - used(times, 1.0 * (times < 25 * DAY)), times), after=14) == pytest.approx([25.1], abs=0.1)


def test_a_long_refill_is_no_absence():
    times = clock(30, MINUTE)
    table = np.column_stack([5000 - used(times, filling=2 * HOUR), jitter(times, 5)])
    assert reasons(judge(table, times), after=14) == set()


@pytest.mark.parametrize("least", [0, 20])
def test_a_purge_that_does_not_come_is_one_incident_until_it_does(least):
    times = clock(49.7, 10 * MINUTE)
    since_purge = np.where(within(times, 35, 49), times / DAY - 35, times / DAY % 7)
    verdicts = judge(1000 + 300 * since_purge + 3 * jitter(times), times, min_deviation=least)
    assert pages(verdicts, after=15) == pytest.approx([45.5], abs=0.2)
    (found,) = next(change for change in verdicts.changes if change.at > 45 * DAY).findings
    assert (found.reason, found.rates, found.expected) == ("overdue", None, pytest.approx(3100, abs=20))
    assert (verdicts.changes[-1].ending, verdicts.changes[-1].at / DAY) == ("recovered", pytest.approx(49.1, abs=0.1))


@pytest.mark.parametrize(("depth", "days"), [(5000, 0.1), (15, 0.1), (5000, 0.8)])
def test_a_gauge_that_drifts_and_dips_now_and_then_is_no_store(depth, days):
    times = clock(45, 10 * MINUTE)
    dips = within(times, 10, 10 + days) | within(times, 20, 20 + days)
    verdicts = judge(5000 + 2 * times / DAY - depth * dips + 0.5 * jitter(times), times)
    assert firing(verdicts)[times > 22 * DAY].mean() < 0.1
    assert not any(found.store for change in verdicts.changes for found in change.findings)


def test_a_heap_whose_leak_has_been_mended_is_a_gauge_again():
    times = clock(53, 10 * MINUTE)
    heap = np.where(times < 22 * DAY, 1000 + 300 * (times / DAY % 7), 1300) * ~within(times, 50, 52)
    assert pages(judge(heap + jitter(times), times), after=40) == pytest.approx([50], abs=0.01)


def test_glitches_do_not_put_off_the_alert_for_a_refill_that_is_overdue():
    times = clock(68, 10 * MINUTE)
    level = 9000 - 300 * np.where(times < 56 * DAY, times / DAY % 7, times / DAY - 56) + jitter(times)
    level[np.arange(23, 48, 4) * 144 + 30] = 0
    assert any(66 < day < 67 for day in pages(judge(level, times)))


def test_calling_an_early_refill_normal_does_not_hide_that_use_has_stopped():
    times, fleet = clock(26, 5 * MINUTE), fleet_of()
    batch, early = readings(5000 - used(times, 1.0 * (times < 25 * DAY)), times), times < 4 * DAY
    assert fleet.accept("pump", fleet.step(batch.take(np.flatnonzero(early))).changes[-1].started_at)
    assert any(25 <= day < 25.2 for day in pages(fleet.step(batch.take(np.flatnonzero(~early)))))


def test_a_tally_that_rests_at_nil_between_spells_is_no_store():
    times = clock(90, HOUR)
    hours_of_rain = np.maximum(times // HOUR % 173 - 160, 0) * (1 + 3 * (times > 80 * DAY))
    changes = judge(hours_of_rain + 0.0, times).changes
    assert changes[-1].at > 80 * DAY
    assert not any(found.store for change in changes for found in change.findings)

"""Drills in which the fault builds for days."""

import numpy as np
from numpy.random import Generator

from .scenario import DAY, HOUR, Incident, Scenario
from .signals import daily_peak, meander, timeline


def runaway_table(rng: Generator) -> Scenario:
    """A database has always grown, mostly in office hours. An audit log is left on, and it grows far faster."""
    times = timeline(42, rng.choice([300, 900, 3600]))
    onset_s = rng.uniform(32, 35) * DAY
    # The new pace is steady, so it may be accepted as normal after a day.
    audit = Incident("audit log", ("database_gb",), onset_s, 42 * DAY - onset_s, notice_s=2 * DAY)

    office = np.where(times // DAY % 7 < 5, 1, 0.4) * daily_peak(times, 13, 3.5)
    writes = (0.35 + office) * np.exp(0.15 * meander(rng, times, 6 * HOUR)) * rng.gamma(8, 1 / 8, times.size)
    writes *= np.where(audit.covers(times), rng.uniform(5, 8), 1) / writes.mean()
    size = rng.uniform(200, 900) + rng.uniform(1, 3) * np.cumsum(writes) * times[1] / DAY
    return Scenario(times, {"database_gb": size.round(3)}, (audit,), learning_s=15 * DAY)


def stiff_points(rng: Generator) -> Scenario:
    """A railway switch logs how long each throw takes, one way slower than the other. Its slides run dry for a week."""
    chances = timeline(38, 60)
    traffic = 0.08 + daily_peak(chances, 8, 2.5) + daily_peak(chances, 17.5, 3)
    thrown = rng.uniform(size=chances.size) < rng.uniform(40, 120) * 38 * traffic / traffic.sum()
    times = chances[thrown] + rng.integers(0, 40, thrown.sum())
    onset_s, duration_s = rng.uniform(25, 27) * DAY, rng.uniform(7, 8.5) * DAY
    dry = Incident("dry slides", ("throw_s",), onset_s, duration_s, notice_s=4 * DAY, sustained=True)

    reverse = np.arange(times.size) % 2
    drag = rng.uniform(0.05, 0.08) * dry.covers(times) * (times - onset_s) / DAY
    weather = 0.01 * meander(rng, times, 10 * HOUR) - 0.015 * daily_peak(times, 15, 4)
    throw = rng.uniform(2.5, 4) * (1 + rng.uniform(0.05, 0.09) * reverse) * rng.lognormal(weather, 0.015) * (1 + drag)
    return Scenario(times, {"throw_s": throw.round(2), "reverse": 1.0 * reverse}, (dry,), learning_s=8 * DAY)


GENERATORS = (runaway_table, stiff_points)

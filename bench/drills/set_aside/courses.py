"""Drills in which a fault grows or spreads."""

import numpy as np
from numpy.random import Generator

from ..scenario import DAY, HOUR, Incident, Scenario, Series
from ..signals import daily_peak, meander, timeline


def growing_night_flow(rng: Generator) -> Scenario:
    """A village draws little water at night. A crack widens for a week, lifting each trough, until it is mended."""
    times = timeline(40, rng.choice([300, 900, 1800]))
    onset_s, duration_s = rng.uniform(27, 29) * DAY, rng.uniform(7, 8.5) * DAY
    # At first the leak is lost in the demand by day, so its alert may lapse and page a second time.
    crack = Incident("cracked main", ("flow_m3h",), onset_s, duration_s, notice_s=5 * DAY)

    morning = np.where(times // DAY % 7 < 5, daily_peak(times, 7.5, 1.1), 0.85 * daily_peak(times, 9.5, 1.6))
    demand = 0.12 + 0.7 * morning + 0.4 * daily_peak(times, 13, 3) + 0.65 * daily_peak(times, 19, 2)
    demand *= rng.lognormal(0.05 * meander(rng, times, 6 * HOUR), 0.06)
    leak = rng.uniform(0.04, 0.06) * crack.covers(times) * (times - onset_s) / DAY
    flow = rng.uniform(20, 80) * (demand + leak)
    return Scenario(times, {"flow_m3h": flow.round(1)}, (crack,), learning_s=15 * DAY)


def failing_memory(rng: Generator) -> Scenario:
    """A server totals each module's corrected errors, which are rare. One total takes off, and later its neighbour."""
    times = timeline(32, rng.choice([60, 300, 600]))
    names = [f"dimm_{slot}_errors" for slot in "abcdef"]
    slot = rng.integers(len(names) - 1)
    first_s = rng.uniform(27, 30) * DAY
    second_s = first_s + rng.uniform(5, 8) * HOUR
    repair_s = second_s + rng.uniform(6, 10) * HOUR
    failing = {
        name: Incident(label, (name,), onset_s, repair_s - onset_s, notice_s=3 * HOUR, sustained=True)
        for label, name, onset_s in (("hot module", names[slot], first_s), ("its neighbour", names[slot + 1], second_s))
    }

    polled = rng.uniform(size=times.size) > 0.03
    readings: dict[str, Series] = {}
    for name in names:
        bursts = rng.uniform(size=times.size) < rng.uniform(1, 3) * times[1] / DAY
        errors = bursts * rng.integers(1, 5, times.size)
        if name in failing:
            errors += failing[name].covers(times) * rng.poisson(rng.uniform(60, 150) * times[1] / HOUR, times.size)
        readings[name] = (rng.integers(0, 400) + np.cumsum(errors, dtype=np.float64))[polled]
    return Scenario(times[polled], readings, tuple(failing.values()), learning_s=10 * DAY)


GENERATORS = (growing_night_flow, failing_memory)

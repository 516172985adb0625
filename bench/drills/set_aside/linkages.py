"""Drills in which one channel is driven by the others."""

from itertools import accumulate

import numpy as np
from numpy.random import Generator

from ..scenario import DAY, HOUR, MINUTE, Incident, Scenario
from ..signals import daily_peak, meander, timeline


def slipping_clutch(rng: Generator) -> Scenario:
    """A mixer's shaft follows its motor through one of three gears. For a long run in top gear, the clutch slips."""
    times = timeline(28, rng.choice([60, 120, 300]))
    runs = np.cumsum(np.append(0, rng.uniform(1, 6, 28 * 24))) * HOUR
    gears = rng.integers(1, 4, runs.size)
    faulty = rng.choice(np.flatnonzero((runs[:-1] > 22 * DAY) & (runs[:-1] < 26.5 * DAY) & (np.diff(runs) > 4 * HOUR)))
    gears[faulty] = 3
    names = ("shaft_rpm", "motor_rpm", "gear")
    slip = Incident("worn clutch", names, runs[faulty], runs[faulty + 1] - runs[faulty], 1.5 * HOUR, sustained=True)

    gear = gears[np.searchsorted(runs, times, side="right") - 1]
    motor = 1200 + 280 * np.tanh(meander(rng, times, 2 * HOUR))
    shaft = motor * np.array([0.04, 0.065, 0.1])[gear - 1]
    grip = rng.uniform(0.5, 0.6) + 0.03 * meander(rng, times, 10 * MINUTE)
    shaft *= np.where(slip.covers(times), grip, 1) * rng.normal(1, 0.006, times.size)
    readings = {"shaft_rpm": shaft.round(1), "motor_rpm": rng.normal(motor, 4).round(), "gear": 1.0 * gear}
    return Scenario(times, readings, (slip,), learning_s=8 * DAY)


def stopped_radiator_fans(rng: Generator) -> Scenario:
    """A transformer's oil follows the air and the square of the load, hours behind. Its fans stop for half a day."""
    times = timeline(38, rng.choice([120, 300, 900]))
    onset_s = rng.integers(32, 36) * DAY + rng.uniform(8, 11) * HOUR
    # The oil needs hours to cool once the fans are back, so the incident lasts that much longer than their stop.
    stopped_s = rng.uniform(10, 13) * HOUR
    fans = Incident("tripped fans", ("oil_c", "load_pct", "air_c"), onset_s, stopped_s + 7 * HOUR, notice_s=5 * HOUR)

    load = 0.45 + 0.28 * daily_peak(times, 11, 3) + 0.33 * daily_peak(times, 18.5, 2.5)
    load *= 1 + 0.14 * np.tanh(meander(rng, times, 8 * HOUR))
    air = 13 + 7 * daily_peak(times, 15, 4) + 5 * np.tanh(meander(rng, times, 2 * DAY))
    uncooled = (onset_s <= times) & (times < onset_s + stopped_s)
    settled = air + (10 + 42 * load**2) * np.where(uncooled, rng.uniform(1.8, 2.1), 1)
    gain = -np.expm1(-times[1] / (rng.uniform(1.5, 2) * HOUR))
    oil = np.array(list(accumulate(settled, lambda level, target: level + gain * (target - level))))
    readings = {
        "oil_c": rng.normal(oil + 0.4 * meander(rng, times, 3 * HOUR), 0.1).round(1),
        "load_pct": rng.normal(100 * load, 0.8).round(1),
        "air_c": rng.normal(air, 0.1).round(1),
    }
    return Scenario(times, readings, (fans,), learning_s=14 * DAY)


GENERATORS = (slipping_clutch, stopped_radiator_fans)

"""Drills in which ordinary values come at the wrong hour."""

import numpy as np
from numpy.random import Generator

from ..scenario import DAY, HOUR, MINUTE, Incident, Scenario
from ..signals import daily_peak, meander, timeline


def reset_sprinklers(rng: Generator) -> Scenario:
    """A park's three zones are watered in turn before dawn, three days a week. Once they run in the afternoon too."""
    times = timeline(47, rng.choice([120, 300, 600]))
    zone_s = rng.uniform(35, 50) * MINUTE
    # The first day is a Monday, so the stray run falls on a Tuesday or a Thursday, when nothing is ever watered.
    onset_s = rng.choice([43, 45]) * DAY + rng.uniform(12, 16) * HOUR
    stray = Incident("stray run", ("flow_lpm", "main_bar"), onset_s, 3 * zone_s, notice_s=1.5 * HOUR)

    days = np.flatnonzero(np.isin(np.arange(47) % 7, (0, 2, 4)))
    starts = days * DAY + rng.choice([2, 3, 4]) * HOUR + rng.uniform(0, MINUTE, days.size)
    zones = rng.uniform(150, 300) * rng.permutation([0.65, 0.85, 1])
    flow = np.zeros(times.size)
    for start_s in (*starts, onset_s):
        for turn, zone_lpm in enumerate(zones):
            flow[(times - start_s) // zone_s == turn] = zone_lpm * rng.normal(1, 0.015)
    flow *= rng.normal(1, 0.015, times.size)
    main = 4.6 - 0.8 * (flow / zones.max()) ** 2 + 0.04 * meander(rng, times, 3 * HOUR)
    readings = {"flow_lpm": flow.round(), "main_bar": rng.normal(main, 0.02).round(2)}
    return Scenario(times, readings, (stray,), learning_s=22 * DAY)


def crashed_bloom(rng: Generator) -> Scenario:
    """A fish pond's oxygen climbs every day as its algae work. They die, and it stays at its dawn level."""
    times = timeline(36, rng.choice([300, 900, 1800]))
    onset_s = rng.integers(34, 36) * DAY + 7 * HOUR
    crashed = Incident("dead algae", ("oxygen_mgl",), onset_s, 36 * DAY - onset_s, notice_s=9 * HOUR)

    sunshine = 1 + 0.18 * np.tanh(meander(rng, times, DAY))
    made = rng.uniform(5, 7) * sunshine * (daily_peak(times, 15, 2.8) + 0.35 * daily_peak(times, 20.5, 3))
    made *= np.exp(-np.maximum(times - onset_s, 0) / HOUR)
    oxygen = rng.uniform(4.5, 5.5) + made + 0.2 * meander(rng, times, 5 * HOUR)
    water = 23 + 2.2 * sunshine * daily_peak(times, 16.5, 4) + 0.6 * meander(rng, times, 2 * DAY)
    readings = {"oxygen_mgl": rng.normal(oxygen, 0.08).round(2), "water_c": rng.normal(water, 0.04).round(1)}
    return Scenario(times, readings, (crashed,), learning_s=10 * DAY)


GENERATORS = (reset_sprinklers, crashed_bloom)

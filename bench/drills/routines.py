"""Drills in which something that always happens does not."""

import numpy as np
from numpy.random import Generator

from .scenario import DAY, HOUR, MINUTE, Incident, Scenario, Series
from .signals import meander, timeline


def warming(elapsed_s: Series, length_s: float, lag_s: float) -> Series:
    """Rise towards 1 while heat is applied for `length_s`, then fall back to 0."""
    risen = -np.expm1(-np.clip(elapsed_s, 0, length_s) / lag_s)
    return np.asarray(risen * np.exp(-np.maximum(elapsed_s - length_s, 0) / lag_s))


def missed_wash(rng: Generator) -> Scenario:
    """A farm's milk vat warms a little at each milking, and is washed hot every other day. One wash is left out."""
    times = timeline(34, rng.choice([120, 300, 600]))
    washes = np.arange(rng.integers(2), 34, 2) * DAY + rng.uniform(10, 12) * HOUR
    left_out, washing_s = rng.integers(13, 16), rng.uniform(50, 70) * MINUTE
    unwashed = Incident("no wash", ("vat_c",), washes[left_out] - 10 * MINUTE, 8 * HOUR, notice_s=4 * HOUR)

    vat = 3.6 + 0.2 * meander(rng, times, 2 * HOUR)
    for milking_s in (np.arange(34)[:, None] * DAY + np.array([5.5, 16.5]) * HOUR).ravel():
        vat += rng.normal(4, 0.3) * warming(times - rng.normal(milking_s, 6 * MINUTE), 1.5 * HOUR, 30 * MINUTE)
    heat = rng.uniform(55, 68)
    for wash_s in np.delete(washes, left_out):
        vat += rng.normal(heat, 1.5) * warming(times - wash_s - rng.uniform(-6, 6) * MINUTE, washing_s, 10 * MINUTE)
    return Scenario(times, {"vat_c": rng.normal(vat, 0.08).round(1)}, (unwashed,), learning_s=14 * DAY)


def silent_shaker(rng: Generator) -> Scenario:
    """A quarry's screen shakes about zero on weekdays, by a clock that goes back. One day it stops in mid-shift."""
    times = timeline(47, rng.choice([120, 180, 300]))
    # The first day is a Monday, so the clocks change early on a Sunday and the belt snaps in the middle of a week.
    local = times - HOUR * (times >= 27 * DAY + 2 * HOUR)
    start_h = rng.choice([6, 7, 8])
    onset_s = rng.integers(43, 46) * DAY + (1 + start_h + rng.uniform(1, 2.5)) * HOUR
    snapped = Incident("snapped belt", ("deck_mm",), onset_s, rng.uniform(5, 6.5) * HOUR, 2 * HOUR, sustained=True)

    day = (local // DAY).astype(int)
    hour = local % DAY / HOUR
    starts, stops = rng.normal(start_h, 0.07, 47), rng.normal(start_h + 10, 0.1, 47)
    shaking = (day % 7 < 5) & (starts[day] <= hour) & (hour < stops[day]) & ~snapped.covers(times)
    # The deck swings far faster than it is read, so each reading catches it at a random phase.
    stroke = rng.uniform(3, 6) * (1 + 0.05 * meander(rng, times, 2 * HOUR))
    deck = shaking * stroke * np.sin(rng.uniform(0, 2 * np.pi, times.size))
    return Scenario(times, {"deck_mm": rng.normal(deck, 0.06).round(2)}, (snapped,), learning_s=22 * DAY)


GENERATORS = (missed_wash, silent_shaker)

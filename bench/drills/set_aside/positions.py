"""Drills on flags and angles that tell where a moving part is."""

import numpy as np
from numpy.random import Generator

from ..scenario import DAY, HOUR, MINUTE, Incident, Scenario
from ..signals import timeline


def jammed_sluice(rng: Generator) -> Scenario:
    """A gate's switches say open or shut, and neither while it moves. It jams midway; days later one goes mute."""
    times = timeline(32, rng.choice([60, 120, 300]))
    moves = np.cumsum(np.append(0, rng.uniform(0.5, 4, 32 * 48))) * HOUR
    jam_s = moves[np.searchsorted(moves, rng.uniform(23, 25) * DAY)]
    jam = Incident("jammed gate", ("open", "shut"), jam_s, rng.uniform(7, 12) * HOUR, 2 * HOUR, sustained=True)
    cut_s = rng.uniform(28, 30) * DAY
    cut = Incident("cut wire", ("shut",), cut_s, rng.uniform(8, 16) * HOUR, notice_s=3 * HOUR, sustained=True)

    move = np.searchsorted(moves, times, side="right") - 1
    seated = (times - moves[move] > rng.uniform(1.5, 3) * MINUTE) & ~jam.covers(times)
    is_open, is_shut = 1.0 * (seated & (move % 2 == 0)), 1.0 * (seated & (move % 2 == 1))
    is_shut[cut.covers(times)] = np.nan
    polled = rng.uniform(size=times.size) > 0.02
    return Scenario(times[polled], {"open": is_open[polled], "shut": is_shut[polled]}, (jam, cut), learning_s=8 * DAY)


def sheared_key(rng: Generator) -> Scenario:
    """A spout turns to one of a few silos, the first at 0°. Its key shears, and for hours it stops between them."""
    times = timeline(28, rng.choice([60, 120, 300]))
    onset_s, duration_s = rng.uniform(23, 26) * DAY, rng.uniform(8, 16) * HOUR
    sheared = Incident("sheared key", ("spout_deg",), onset_s, duration_s, notice_s=3 * HOUR, sustained=True)

    silos = rng.choice([3, 4, 6])
    turns = np.cumsum(rng.uniform(20, 90, 28 * 72)) * MINUTE
    stops = rng.normal(rng.integers(silos, size=turns.size + 1) * 360 / silos, 0.4)
    angle = stops[np.searchsorted(turns, times)] + rng.uniform(0.35, 0.5) * 360 / silos * sheared.covers(times)
    readings = {"spout_deg": (rng.normal(angle, 0.15) % 360).round(1) % 360}
    return Scenario(times, readings, (sheared,), learning_s=8 * DAY)


GENERATORS = (jammed_sluice, sheared_key)

"""The sensor detector alone, as a notebook calls it."""

import time

import numpy as np

from bench.speed.feeds import POOL, Plant
from bench.speed.rig import WARM_TICKS, Lab, spread
from detectors.readings import SECOND, Readings
from detectors.sensor import Fleet, Tuning

CALLS = 20_000  # at most, in a round


def library(_lab: Lab, readings: int, rounds: int) -> None:
    """`Fleet.step` on one sensor, by its channels and the size of a batch."""
    for channels, size in (8, 1), (8, 100), (8, 100_000), (1, 100_000), (64, 100_000):
        names, values, fleet = (
            list(map(str, range(channels))),
            Plant(channels=channels).values,
            Fleet(lambda _: Tuning()),
        )
        count, costs = min(readings // 10, CALLS * size), []
        ticks = np.arange(WARM_TICKS + rounds * count)
        table = Readings.of("sensor", names, values[ticks % POOL], ticks * SECOND)
        fleet.step(table.take(ticks[:WARM_TICKS]))
        for rows in np.split(ticks[WARM_TICKS:], rounds):
            batches = [table.take(rows[first : first + size]) for first in range(0, count, size)]
            start = time.process_time()
            for batch in batches:
                fleet.step(batch)
            costs.append((time.process_time() - start) / count * 1e6)
        print(f"{channels:2} channels, {size:7,} rows a call  {spread(costs, 2)} µs", flush=True)

"""The search for a steady period of a sensor's own, which then takes the day's place."""

import numpy as np

from detectors.sensor.baseline import rhythm, slots
from detectors.sensor.baseline.rhythm import CYCLE, SECONDS, WEEK
from detectors.sensor.lanes import allocating, compiled
from detectors.sensor.records import HISTORY, WEEK_SLOTS, Record

POOLS = (1, 4, 16, 64)  # readings to a point of history, in turn; periods up to 32,000 readings can be seen
SHORTEST_PERIOD = 12  # points; the forecast already covers anything shorter
PERIODIC = 0.45  # the autocorrelation that a period must keep over all its repeats; lower chases beats that wander
SAME_PERIOD = 0.05  # a smaller relative change only corrects the pace, and keeps the profile


@compiled
def listen(sensor: Record, channels: np.ndarray, swing: float) -> None:
    """Note how far the channels are from their levels, from −1 to 1, and seek a period when there is enough."""
    pool = POOLS[sensor.searches % len(POOLS)]
    sensor.pooled += swing / pool
    sensor.filled += 1
    if sensor.filled % pool == 0:
        sensor.history[sensor.filled // pool - 1], sensor.pooled = round(127 * sensor.pooled), 0
    if sensor.filled >= HISTORY * pool:
        sensor.filled, sensor.searches = 0, sensor.searches + 1
        _adopt(sensor, channels, find_period(sensor.history) * pool * sensor.cadence)


@allocating
def _adopt(sensor: Record, channels: np.ndarray, period: float) -> None:
    """A period that divides the day or the week is left to their profiles, which hold a daily rhythm as well."""
    # A period of nearly whole readings or days is just that, and a small error would add up with each lap.
    for whole, reach in ((sensor.cadence, period / HISTORY), (SECONDS[CYCLE], period * SAME_PERIOD / 4)):
        if abs(period - np.rint(period / whole) * whole) < reach:
            period = np.rint(period / whole) * whole
    if period >= SECONDS[WEEK] / WEEK_SLOTS:
        repeats = SECONDS[WEEK if period > 2 * SECONDS[CYCLE] else CYCLE] / period
        period *= abs(repeats - np.rint(repeats)) > SAME_PERIOD
    if abs(period - sensor.period) <= SAME_PERIOD * sensor.period:
        sensor.period, sensor.lengths[CYCLE] = period, period or SECONDS[CYCLE]
        return
    for index in range(sensor.first, sensor.first + sensor.width):
        if rhythm.trust(channels[index], CYCLE) > 0.5:
            return
    sensor.period = period
    slots.forget(sensor, channels, CYCLE)
    # The week's slots have caught such a cycle at random points.
    if SECONDS[WEEK] / WEEK_SLOTS <= period < SECONDS[CYCLE]:
        slots.forget(sensor, channels, WEEK)


@allocating
def find_period(history: np.ndarray) -> float:
    """The shortest lag at which the history repeats well, to a fraction of a point; or 0."""
    centred, lags = np.empty(HISTORY, np.int16), HISTORY * 2 // 3
    total = 0
    for point in range(HISTORY):
        total += history[point]
    for point in range(HISTORY):
        centred[point] = history[point] - total // HISTORY
    alike, highest, dipped = np.empty(lags), 0.0, 0
    for lag in range(lags):
        later, products = centred[lag:], np.int32(0)
        for point in range(len(later)):
            products = np.int32(products + np.int32(centred[point]) * np.int32(later[point]))
        alike[lag] = products / len(later)
        if not dipped and alike[lag] < 0:
            dipped = lag
        elif dipped and lag <= HISTORY // 2:
            highest = max(highest, alike[lag])
    for lag in range(max(dipped, 1), HISTORY // 2 if highest > PERIODIC * alike[0] else 0):
        if alike[lag] > 0.85 * highest:
            period, repeats = lag * 1.04, 0
            while (repeats + 1) * period < lags - 2 and period >= SHORTEST_PERIOD:  # each repeat sharpens the estimate
                repeats += 1
                top = _summit(alike, repeats * period, max(0.1 * period, 2.0))
                if alike[round(top)] < PERIODIC * alike[0]:
                    return 0.0
                period = top / repeats
            return period if period >= SHORTEST_PERIOD else 0.0
    return 0.0


@compiled
def _summit(curve: np.ndarray, near: float, reach: float) -> float:
    """The highest place within reach, from a parabola through it and its neighbours."""
    top = round(near)
    for place in range(round(near - reach), min(round(near + reach) + 1, len(curve) - 1)):
        top = place if curve[place] > curve[top] else top
    bend = 2 * curve[top] - curve[top - 1] - curve[top + 1]
    return top + (min(max((curve[top + 1] - curve[top - 1]) / (2 * bend), -0.5), 0.5) if bend > 0 else 0.0)

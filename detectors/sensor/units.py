"""From a reading to the number that a channel works with: any size of unit, counters, and a bad start."""

import math

import numpy as np

from detectors.sensor.lanes import compiled
from detectors.sensor.records import CHANNEL, Record

LARGEST = 1e12  # in a channel's own units, so that sums of squares fit in a float32
FAR = 1e6  # a level this many units from the origin leaves float32 too few digits
ROUNDING = 1e-14  # a relative change this small is the producer's arithmetic, not a first movement
COUNTER_PROOF = 64  # readings that never fall, and often rise, make a counter; fewer mistake a gauge that warms up
COUNTER_DOUBT = 3  # falls, other than resets, that make it a gauge after all
OPENING = 128  # readings that are taken on trust, since there is nothing yet to hold them against
WILD_OPENING = 4.5  # an opening that spans this many times the stretch after it was a fault or a start-up
SETTLING = 500  # the age up to which a channel has too little past to resist a fault, and needs more care

_BYTES = CHANNEL.itemsize


@compiled
def restart(channel: Record, memory: np.ndarray, index: int) -> None:
    """Forget what the channel has learned. Its record is the `index`-th in the bytes of `memory`."""
    kept = channel.key, channel.route, channel.last_seen, channel.gap, channel.low, channel.high
    kind = channel.counter, channel.gauge, channel.restarted
    latest = channel.observed, channel.expected, channel.blamed
    for byte in range(index * _BYTES, (index + 1) * _BYTES):
        memory[byte] = 0
    channel.key, channel.route, channel.last_seen, channel.gap, channel.low, channel.high = kept
    channel.counter, channel.gauge, channel.restarted = kind
    channel.observed, channel.expected, channel.blamed = latest


@compiled
def misjudged(channel: Record) -> bool:
    """Whether the readings so far show that the channel should start again, as what it has turned out to be."""
    if channel.counter and channel.falls >= COUNTER_DOUBT:
        channel.counter, channel.gauge = False, True
        return True
    if abs(channel.level) > FAR:
        return True
    if channel.age == COUNTER_PROOF and not (channel.counter or channel.gauge):
        channel.counter = channel.origin >= 0 and channel.falls == 0 and channel.rises >= COUNTER_PROOF // 4
        return bool(channel.counter)
    if channel.age == 2 * OPENING and not channel.restarted:
        spans = channel.extremes[0, 1] - channel.extremes[0, 0], channel.extremes[1, 1] - channel.extremes[1, 0]
        channel.restarted = 0 < WILD_OPENING * spans[1] < spans[0]
        return bool(channel.restarted)
    return False


@compiled
def convert(channel: Record, value: float, strides: float) -> float:
    """The value in the channel's units, or NaN if it says nothing. A counter gives its rise per stride of time."""
    previous, channel.previous = channel.previous, value
    channel.analogue |= value != 0 and value != 1
    if channel.counter:
        if channel.rises == 0 or 0 <= value < previous / 2:  # the first reading, or a reset
            channel.rises = 1
            return math.nan
        channel.falls += value < previous
        value = (value - previous) / strides
    elif 0 < channel.age < COUNTER_PROOF:
        channel.rises += value > previous
        channel.falls += value < previous
    if channel.age < 2 * OPENING:
        half, first = channel.age // OPENING, channel.age % OPENING == 0
        channel.extremes[half, 0] = value if first else min(value, channel.extremes[half, 0])
        channel.extremes[half, 1] = value if first else max(value, channel.extremes[half, 1])
    if channel.age == 0:
        channel.origin = value
    if channel.unit == 0:  # until the first movement every value is 0, in any unit
        if abs(value - channel.origin) <= ROUNDING * abs(channel.previous):
            return 0.0
        channel.unit = abs(value - channel.origin)
    return min(max((value - channel.origin) / channel.unit, -LARGEST), LARGEST)


@compiled
def restore(channel: Record, turn: Record, number: float) -> float:
    """The reading for which `convert` would have given this number."""
    value: float = channel.origin + number * channel.unit
    return turn.previous + value * turn.strides if channel.counter else value

"""From a reading to the number that a channel works with: any size of unit, any kind of channel, and a bad start."""

import math

import numpy as np

from detectors.sensor import clock
from detectors.sensor.baseline import angles, counters, line, stores
from detectors.sensor.lanes import allocating, compiled
from detectors.sensor.records import CHANNEL, Record, offset
from detectors.sensor.scalars import within

LARGEST = 1e12  # in a channel's own units, so that sums of squares fit in a float32
FAR = 1e6  # a level this many units from the origin leaves float32 too few digits
ROUNDING = 1e-14  # a relative change this small is the producer's arithmetic, not a first movement
WILD_START = 4.5  # a start that spans this many times the stretch after it was a fault or a start-up

_BYTES = CHANNEL.itemsize
_KEPT = offset(CHANNEL, "route"), offset(CHANNEL, "origin"), offset(CHANNEL, "pardoned"), offset(CHANNEL, "profile")


@allocating
def restart(channel: Record, memory: np.ndarray, index: int) -> None:
    """Forget what the channel has learned, but not what it is or was told. It is the `index`-th record of `memory`."""
    kind = channel.counter, channel.gauge, channel.restarted, channel.circle, channel.straight, channel.unit
    told, shown, wraps = channel.told, channel.cause, channel.wraps
    store = (channel.way, channel.play, channel.furthest, channel.margin)
    for byte in range(_BYTES):
        if not (_KEPT[0] <= byte < _KEPT[1] or _KEPT[2] <= byte < _KEPT[3]):
            memory[index * _BYTES + byte] = 0
    channel.counter, channel.gauge, channel.restarted, channel.circle, channel.straight, _ = kind
    channel.told, channel.cause, channel.wraps = told, shown, wraps
    channel.way, channel.play, channel.furthest, channel.margin = store
    for reason in range(len(channel.pardoned)):
        if channel.pardoned[reason]:  # feedback is kept in the channel's units
            channel.unit = kind[-1]


@compiled
def misjudged(sensor: Record, channel: Record, outgrown: bool) -> bool:
    """Whether the readings so far show that the channel should start again, as what it has turned out to be."""
    if stores.adopt(channel) or counters.is_proven(sensor, channel):
        channel.counter, channel.circle = True, 0  # An angle that only goes round is judged by its speed too.
        return _forget_feedback(channel)
    if stores.give_up(sensor, channel, outgrown) or counters.give_up(channel):
        return _forget_feedback(channel)
    if outgrown or angles.give_up(channel) or abs(channel.level[line.VALUE]) > FAR:
        return True
    young = sensor.age < max(sensor.needed, clock.LEARN_READINGS)
    if young and channel.age == 2 * _start(sensor) and not channel.restarted:
        spans = channel.extremes[0, 1] - channel.extremes[0, 0], channel.extremes[1, 1] - channel.extremes[1, 0]
        channel.restarted = 0 < WILD_START * spans[1] < spans[0]
        return bool(channel.restarted)
    return False


@compiled
def _forget_feedback(channel: Record) -> bool:
    """What the user said of a level says nothing of a rate, nor the other way round."""
    for reason in range(len(channel.pardoned)):
        channel.pardoned[reason] = 0
        for incident in range(len(channel.patterns)):
            channel.patterns[incident, reason] = 0
    return True


@compiled
def _start(sensor: Record) -> int:
    """The first readings, which are held against as many after them."""
    return min(clock.trial(sensor), 2 * counters.PROOF)


@compiled
def convert(sensor: Record, channel: Record, turn: Record, value: float) -> float:
    """The value in the channel's units, or NaN if it says nothing. A counter or a store gives its rate."""
    turn.previous, magnitude = channel.previous, abs(value)
    if channel.counter:
        if channel.way:
            value = stores.rate(sensor, channel, turn, value)
        else:
            value = counters.rate(sensor, channel, turn, value)
        if math.isnan(value):
            return value
        magnitude /= turn.seconds
    else:
        channel.negative |= value < 0
        if not channel.straight:
            angles.watch(channel, value)
        if not (channel.falls or channel.gauge):
            counters.watch(channel, value)
        channel.previous = value
        if channel.circle:
            before = channel.origin + channel.latest * channel.unit if channel.age else value
            value -= channel.circle * np.rint((value - before) / channel.circle)
    start = _start(sensor)
    if channel.age < 2 * start:
        half, first = channel.age // start, channel.age % start == 0
        channel.extremes[half, 0] = value if first else min(value, channel.extremes[half, 0])
        channel.extremes[half, 1] = value if first else max(value, channel.extremes[half, 1])
    if channel.age == 0:
        channel.origin = value
    if channel.unit == 0:  # until the first movement every value is 0, in any unit
        if abs(value - channel.origin) <= ROUNDING * magnitude:
            return 0.0
        channel.unit = abs(value - channel.origin)
    return within((value - channel.origin) / channel.unit, LARGEST)


@compiled
def feasible(channel: Record, number: float) -> float:
    """A channel that has never been below zero is not expected to be, nor a store to run backwards."""
    never = channel.unit > 0 and not (channel.negative or channel.circle)
    beyond = (channel.origin + number * channel.unit) * (channel.way or 1) < 0
    return float(-channel.origin / channel.unit if never and beyond else number)


@compiled
def size(channel: Record, turn: Record, distance: float) -> float:
    """A distance between numbers, as one between readings."""
    return float(distance * channel.unit * (turn.seconds if channel.counter else 1))


@compiled
def restore(channel: Record, turn: Record, number: float) -> float:
    """The reading for which `convert` would have given this number."""
    value: float = channel.origin + number * channel.unit
    if channel.circle:
        lowest = -channel.circle / 2 * channel.negative
        return float((value - lowest) % channel.circle + lowest)
    return turn.previous + value * turn.seconds if channel.counter else value

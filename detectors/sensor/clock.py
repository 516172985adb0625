"""A sensor's time: its cadence, its breaks, and how many readings each time scale spans."""

import math

import numpy as np

from detectors.readings import SECOND
from detectors.sensor.evidence.kinds import INSTANT, LANES, LONG, MEDIUM, SCALE, SHORT
from detectors.sensor.lanes import allocating, compiled, either
from detectors.sensor.records import CADENCE_READINGS, Record
from detectors.sensor.scalars import clip

HOUR, DAY = 3600.0, 86_400.0

LEARN_SECONDS, LEARN_READINGS = 4 * DAY, 500  # a sensor is judged after either, whichever comes first
FEW_DOZEN = 36  # the fewest readings that are enough to learn from, or to call a change lasting
SHORT_SPAN = 4.0  # readings; the medium scale lies half way from here to the long one, by ratio
LONG_SECONDS = 6 * HOUR  # longer sees slower faults, and sees them later
LEVEL_SECONDS = 2 * DAY  # over which a level follows drift: shorter takes a slow fault for drift
HORIZON_SECONDS = 30 * DAY  # for which a peak is remembered, and so about the time between false pages
NOISE_PEAK = 2.5  # standard deviations that plain noise is taken to reach, before a channel has shown its own peaks
LEAST_PEAK = 0.2  # standard deviations: a smaller shift is no fault, however long it lasts
RETIMED = 2.5  # times faster or slower, from which a new cadence changes how a signal looks
BREAK = 8  # readings missed, after which the next do not follow on from the last


@compiled
def advance(sensor: Record, time: int) -> bool:
    """Move the sensor's clock to this reading. Return whether its cadence has changed."""
    # Rows without times are numbered by the microsecond or by the second, which must come to the same.
    gap = 0.0 if sensor.age == 0 else 1.0 if time - sensor.time == 1 else (float(time) - float(sensor.time)) / SECOND
    # A clock that was set back has been put right, and that time never passed.
    if gap > 0.9 * sensor.set_back > BREAK * sensor.cadence:
        gap, sensor.set_back = max(gap - sensor.set_back - sensor.cadence, sensor.cadence), 0
    sensor.time, sensor.gap, before = time, max(gap, 0.0), sensor.cadence
    sensor.elapsed += sensor.gap
    sensor.gaps[(sensor.age - 1) % CADENCE_READINGS] = sensor.gap
    if sensor.age <= CADENCE_READINGS:
        sensor.cadence = _usual_gap(sensor.gaps, sensor.age) or 1.0
    elif sensor.age % CADENCE_READINGS == 0:
        shortest, longest = math.inf, 0.0
        for recent in sensor.gaps:
            shortest, longest = min(shortest, recent), max(longest, recent)
        if shortest > 1.5 * before or 0 < 1.5 * longest < before:
            sensor.cadence = _usual_gap(sensor.gaps, CADENCE_READINGS) or before
    if sensor.cadence != before or sensor.age % CADENCE_READINGS == 0:
        set_spans(sensor)

    sensor.resumed = False
    if gap > BREAK * sensor.cadence:  # frequent breaks are learned like any habit
        sensor.resumed, sensor.broke = sensor.age - sensor.broke > LEARN_READINGS // 2, sensor.age
    return bool(sensor.cadence != before)


@allocating
def _usual_gap(gaps: np.ndarray, count: int) -> float:
    """The median, or 0 of none. Readings that come in bursts are spread over their pauses, all but the longest."""
    median, longest, total = math.inf if count else 0.0, 0.0, 0.0
    for index in range(count):
        within = 0
        for other in range(count):
            within += gaps[other] <= gaps[index]
        if 2 * within > count:
            median = min(median, gaps[index])
        longest, total = max(longest, gaps[index]), total + gaps[index]
    mean = (total - longest) / max(count - 1, 1)
    return mean if mean > SHORT_SPAN * median else median


@either
def set_spans(sensor: Record) -> None:
    """Scales are times, but never so few readings that they say nothing, nor so many that the sensor is too young."""
    least = SHORT_SPAN**3
    long = clip(sensor.age / SHORT_SPAN**2, least / 2, max(LONG_SECONDS / sensor.cadence, least))
    sensor.spans[INSTANT], sensor.spans[SHORT] = 1, SHORT_SPAN
    sensor.spans[MEDIUM], sensor.spans[LONG] = math.sqrt(SHORT_SPAN * long), long
    for lane in range(LANES):
        span = sensor.spans[int(SCALE[lane])]
        sensor.rates[lane], sensor.floors[lane] = 1 / span, max(NOISE_PEAK / math.sqrt(2 * span - 1), LEAST_PEAK)
    sensor.level_span = max(LEVEL_SECONDS / sensor.cadence, 4 * least)
    sensor.horizon = max(HORIZON_SECONDS / sensor.cadence, 2 * LEARN_READINGS)
    sensor.needed = sensor.learn or int(clip(LEARN_SECONDS / sensor.cadence, FEW_DOZEN, LEARN_READINGS))


@compiled
def trial(sensor: Record) -> int:
    """A channel's first readings, which are taken on trust since there is nothing yet to hold them against."""
    return int(min(sensor.needed * 2 // 3, LEARN_READINGS // 3))


@compiled
def retime(sensor: Record, channels: np.ndarray) -> None:
    """Steps and shapes look different at another cadence. If the last one held for days, they are learned afresh."""
    ratio = sensor.former_cadence / sensor.cadence
    if 1 / RETIMED < ratio < RETIMED and sensor.age > CADENCE_READINGS:
        return
    lasted = sensor.elapsed - sensor.retimed_at
    sensor.former_cadence, sensor.retimed_at = sensor.cadence, sensor.elapsed
    for index in range(sensor.first, sensor.first + sensor.width * (ratio > 0 and lasted > LEVEL_SECONDS)):
        channel = channels[index]
        channel.studied, channel.settled = 0, min(channel.settled, LEARN_READINGS)
        channel.longest_lull, channel.mean_lull = channel.longest_lull * ratio, channel.mean_lull * ratio


@compiled
def is_new_cadence(sensor: Record) -> bool:
    """Whether a sensor that had settled at another cadence has yet to show some hours at this one."""
    return bool(sensor.retimed_at > max(LEVEL_SECONDS, sensor.elapsed - LONG_SECONDS))

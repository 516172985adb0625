"""What a channel usually reads at this point of its cycle, and of the week.

The cycle is a day, unless the sensor shows a steady period of its own, counted in readings. Each profile counts
only as far as it has predicted the channel before, so a channel without rhythm loses nothing.
"""

import math

import numpy as np

from detectors.readings import SECOND
from detectors.sensor.lanes import allocating, compiled, from_half, to_half
from detectors.sensor.records import CADENCE_READINGS, CYCLE_SLOTS, HISTORY, WEEK_SLOTS, Record

CYCLE, WEEK = 0, 1
SECONDS = (86_400.0, 604_800.0)
SLOTS, FIRST_SLOT = (CYCLE_SLOTS, WEEK_SLOTS), (0, CYCLE_SLOTS)

PROFILE_RATE = 0.18  # per lap: higher follows a changing rhythm sooner, and echoes a fault more
OFFSET_RATE = 0.0015  # per reading: how fast a profile as a whole follows drift
TRUST_RATE = 0.0025  # per reading: how fast trust follows a profile's record
DOUBT, CONVINCED = 0.28, 1.1  # the share of a profile's pull that came true, at which trust begins and is complete

BREAK = 8  # readings missed, after which the next do not follow on from the last
RARE_BREAK = 256  # readings since the break before; more frequent ones are learned like any habit

POOLS = (1, 4, 16)  # readings to a point of history, in turn; periods up to 8,000 readings can be seen
SHORTEST_PERIOD = 12  # points; the forecast already covers anything shorter
PERIODIC = 0.45  # the autocorrelation that a period must keep over all its repeats; lower chases beats that wander
SAME_PERIOD = 0.08  # a smaller relative change only corrects the pace, and keeps the profile


@compiled
def advance(sensor: Record, channels: np.ndarray, time: int) -> None:
    """Move the sensor's clock to this reading, and each profile on to its slot."""
    # Rows without times are numbered by the microsecond or by the second, which must come to the same.
    gap = 0.0 if sensor.age == 0 else 1.0 if time - sensor.time == 1 else (float(time) - float(sensor.time)) / SECOND
    if 0 < sensor.age <= CADENCE_READINGS:
        sensor.gaps[sensor.age - 1] = gap
        sensor.cadence = _median(sensor.gaps, sensor.age)
    sensor.time = time
    strides = max(1.0, np.rint(gap / sensor.cadence)) if sensor.cadence > 0 else 1.0
    sensor.strides += strides
    if strides > BREAK:
        sensor.resumed = sensor.age if sensor.age - sensor.broke > RARE_BREAK else sensor.resumed
        sensor.broke = sensor.age
    for profile in (CYCLE, WEEK):
        if profile == CYCLE and sensor.period:
            turn, readings = (strides if strides > BREAK else 1) / sensor.period, sensor.period
        else:
            turn, readings = gap / SECONDS[profile], SECONDS[profile] / max(sensor.cadence, 1e-9)
        sensor.laps[profile] += turn
        slots = min(SLOTS[profile], max(1.0, np.rint(readings)))
        place = sensor.laps[profile] + 0.5 / max(readings, slots)  # regular readings then sit clear of the edges
        slot = min(int((place - np.floor(place)) * slots), int(slots) - 1)
        if slot != sensor.slot[profile]:
            rate = max(1 / max(sensor.laps[profile] + 0.5, 1), PROFILE_RATE)
            for index in range(sensor.first, sensor.first + sensor.width):
                _change_slot(channels[index], profile, sensor.slot[profile], slot, rate)
            sensor.slot[profile] = slot


@compiled
def _median(numbers: np.ndarray, count: int) -> float:
    """The least number that more than half do not exceed."""
    median = math.inf
    for index in range(count):
        within = 0
        for other in range(count):
            within += numbers[other] <= numbers[index]
        if 2 * within > count:
            median = min(median, numbers[index])
    return median


@compiled
def _change_slot(channel: Record, profile: int, old: int, new: int, rate: float) -> None:
    """A slot learns only when it is left, so that it never predicts readings from themselves."""
    if channel.counts[profile]:
        mean, usual = channel.sums[profile] / channel.counts[profile], channel.usual[profile]
        # An empty slot is all zeros, so a known zero is stored as the least number above it.
        channel.profile[FIRST_SLOT[profile] + old] = to_half(usual + rate * (mean - usual) if usual else mean) or 0x80
    channel.sums[profile] = channel.counts[profile] = 0
    channel.usual[profile] = from_half(channel.profile[FIRST_SLOT[profile] + new])


@compiled
def _pull(channel: Record, profile: int, baseline: float) -> float:
    return channel.usual[profile] + channel.offsets[profile] - baseline if channel.usual[profile] else 0.0


@compiled
def _trust(channel: Record, profile: int) -> float:
    slope: float = channel.agreement[profile] / (channel.variance[profile] + 1e-30)
    return min(max((slope - DOUBT) / (CONVINCED - DOUBT), 0.0), 1.0)


@compiled
def baselines(channel: Record) -> tuple[float, float]:
    """The level drawn towards the cycle's profile, and that drawn towards the week's."""
    cyclic = channel.level + _trust(channel, CYCLE) * _pull(channel, CYCLE, channel.level)
    return cyclic, cyclic + _trust(channel, WEEK) * _pull(channel, WEEK, cyclic)


@compiled
def learn(sensor: Record, channel: Record, cyclic: float, value: float, tamed: float, pace: float) -> None:
    """`tamed` is the value held near the baseline. It stands in once a profile has two laps to go by."""
    for profile, before in ((CYCLE, channel.level), (WEEK, cyclic)):
        known = channel.usual[profile] != 0
        sample = tamed if known and sensor.laps[profile] >= 2 else value
        channel.sums[profile] += sample - channel.offsets[profile]
        channel.counts[profile] += 1
        if known:
            pull, rate = _pull(channel, profile, before), pace * max(1 / channel.settled, TRUST_RATE)
            channel.agreement[profile] += rate * ((sample - before) * pull - channel.agreement[profile])
            channel.variance[profile] += rate * (pull * pull - channel.variance[profile])
            channel.offsets[profile] += pace * max(1 / channel.settled, OFFSET_RATE) * (sample - before - pull)


@compiled
def listen(sensor: Record, channels: np.ndarray, swing: float) -> None:
    """Note which side of their levels the channels are on, from −1 to 1, and seek a period when there is enough."""
    pool = POOLS[sensor.searches % len(POOLS)]
    sensor.pooled += swing / pool
    sensor.filled += 1
    if sensor.filled % pool == 0:
        sensor.history[sensor.filled // pool - 1], sensor.pooled = round(127 * sensor.pooled), 0
    if sensor.filled < HISTORY * pool:
        return
    sensor.filled, sensor.searches = 0, sensor.searches + 1
    period, trusted = find_period(sensor.history) * pool, False
    current = sensor.period or SECONDS[CYCLE] / sensor.cadence
    if abs(period - np.rint(period)) < 0.001 * period:
        period = np.rint(period)
    if abs(period - current) < SAME_PERIOD * current:
        if sensor.period and np.rint(period) != sensor.period:
            sensor.period = period
        return
    for index in range(sensor.first, sensor.first + sensor.width):
        trusted |= _trust(channels[index], CYCLE) > 0.5
    if period and not trusted:
        sensor.period, sensor.laps[CYCLE], sensor.slot[CYCLE] = period, 0, 0
        for index in range(sensor.first, sensor.first + sensor.width):
            _forget_cycle(channels[index])


@compiled
def _forget_cycle(channel: Record) -> None:
    for slot in range(CYCLE_SLOTS):
        channel.profile[slot] = 0
    channel.usual[CYCLE] = channel.sums[CYCLE] = channel.counts[CYCLE] = 0
    channel.agreement[CYCLE] = channel.variance[CYCLE] = 0
    channel.offsets[CYCLE] = channel.level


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
            while (repeats + 1) * period < lags - 1 and period >= SHORTEST_PERIOD:  # each repeat sharpens the estimate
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

"""The slots into which each profile is divided: which one a reading falls in, and what a slot learns from each lap.

A slot holds a usual value, a spread about it, and its oddity: how far it was surprised of late. One that is surprised
once learns little.
"""

import math

import numpy as np

from detectors.readings import SECOND
from detectors.sensor.baseline import stores, timing
from detectors.sensor.baseline.rhythm import CYCLE, FIRST_SLOT, REACH, SECONDS, SLOTS, WEEK, laps, neighbours
from detectors.sensor.clock import DAY, HOUR
from detectors.sensor.lanes import allocating, compiled
from detectors.sensor.records import CYCLE_SLOTS, WEEK_SLOTS, Record
from detectors.sensor.scalars import TINY, clip, from_byte, from_half, to_byte, to_half, within

Slot = tuple[float, float, float]  # its usual value, spread and oddity

SEEN_ONCE = 255  # in place of a slot's oddity
PROFILE_RATE = 0.15  # per lap: higher follows a changing rhythm sooner, and echoes a fault more
FADING = 0.3  # per lap, of a slot's spread and of the memory that it was surprised


@compiled
def advance(sensor: Record, channels: np.ndarray, new_cadence: bool) -> None:
    """Move each profile on to the slot of the sensor's latest reading."""
    if new_cadence or not sensor.lengths[CYCLE]:
        _divide(sensor, channels)
    for profile in (CYCLE, WEEK):
        length, slots = sensor.lengths[profile], sensor.slots[profile]
        sensor.laps[profile] += sensor.gap / length
        place = sensor.laps[profile] + 0.45 * min(sensor.cadence / length, 1 / slots)  # clear of the slots' edges
        slot = min(int((place - np.floor(place)) * slots), slots - 1)
        if slot != sensor.slot[profile] or slots == 1:
            _change_slot(sensor, channels, profile, slot)


@allocating
def _divide(sensor: Record, channels: np.ndarray) -> None:
    """Give each profile as many slots as it has readings, at most, and keep what the old slots knew."""
    for profile in (CYCLE, WEEK):
        length = sensor.lengths[profile] = sensor.period if profile == CYCLE and sensor.period else SECONDS[profile]
        old, new = sensor.slots[profile], int(clip(np.rint(length / sensor.cadence), 1, SLOTS[profile]))
        if sensor.age == 1 and sensor.cadence <= DAY / CYCLE_SLOTS:  # jobs and shifts start on round times
            sensor.laps[profile] = (sensor.time / SECOND - sensor.gap) % (SECONDS[WEEK] / WEEK_SLOTS) / length
        sensor.slots[profile], sensor.slot[profile] = new, sensor.slot[profile] * new // max(old, 1)
        for index in range(sensor.first, sensor.first + sensor.width * (0 < old != new)):
            channel = channels[index]
            for step in range(new):
                slot = new - 1 - step if new > old else step
                to, of = FIRST_SLOT[profile] + slot, FIRST_SLOT[profile] + slot * old // new
                channel.profile[to], channel.oddities[to] = channel.profile[of], channel.oddities[of]
                channel.spreads[to] = channel.spreads[of]


@allocating
def forget(sensor: Record, channels: np.ndarray, profile: int) -> None:
    sensor.laps[profile] = sensor.slot[profile] = sensor.slots[profile] = sensor.lengths[profile] = 0
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        for slot in range(FIRST_SLOT[profile], FIRST_SLOT[profile] + SLOTS[profile]):
            channel.profile[slot] = channel.spreads[slot] = 0
        channel.usual[profile] = channel.unsure[profile] = channel.counts[profile] = channel.around[profile] = 0
        channel.sums[profile] = channel.squares[profile] = 0
        channel.agreement[profile] = channel.variance[profile] = channel.tested[profile] = 0
        channel.offsets[profile], channel.studied = channel.baseline, 0


@compiled
def _change_slot(sensor: Record, channels: np.ndarray, profile: int, new: int) -> None:
    """A slot learns only when it is left, so that it never predicts readings from themselves."""
    if profile == CYCLE and not (sensor.period or sensor.zone) and sensor.slots[CYCLE] >= DAY / HOUR:
        hours = timing.follow(sensor, channels)
        if hours:
            timing.shift(sensor, hours * HOUR)
            new = (new + hours * round(sensor.slots[CYCLE] * HOUR / DAY)) % sensor.slots[CYCLE]
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        if channel.counts[profile]:
            _teach(sensor, channel, profile, FIRST_SLOT[profile] + sensor.slot[profile])
        channel.sums[profile] = channel.squares[profile] = channel.counts[profile] = 0
        channel.usual[profile] = from_half(channel.profile[FIRST_SLOT[profile] + new])
        channel.unsure[profile] = from_byte(channel.spreads[FIRST_SLOT[profile] + new])
        _ask_neighbours(channel, profile, new, sensor.slots[profile])
        if profile == WEEK:
            channel.coarse = _cycle_over_week_slot(sensor, channel)
            if not (channel.counter or channel.circle):
                stores.watch(sensor, channel)
        else:
            channel.leeway = timing.leeway(sensor, channel, new)
    sensor.slot[profile] = new


@compiled
def _teach(sensor: Record, channel: Record, profile: int, slot: int) -> None:
    mean = channel.sums[profile] / channel.counts[profile]
    error = math.sqrt(channel.squares[profile] / channel.counts[profile])
    rate, oddity = max(1 / max(laps(sensor, channel, profile) + 0.5, 2), PROFILE_RATE), channel.oddities[slot]
    before = 0.0 if oddity == SEEN_ONCE else from_byte(oddity)
    if not channel.usual[profile]:  # Whether this is a habit is not known yet, so the next lap has slack for either.
        usual, spread, odd = mean, error, 0.0
    elif profile == WEEK:
        usual, spread, odd = _week_slot(channel, mean, error, before, rate, oddity == SEEN_ONCE)
    else:
        usual, spread, odd = _cycle_slot(channel, mean, error, before, rate, oddity == SEEN_ONCE)
    # An empty slot is all zeros, so a known zero is stored as the least number above it.
    channel.profile[slot], channel.spreads[slot] = to_half(usual) or 0x80, to_byte(spread)
    channel.oddities[slot] = to_byte(odd) if channel.usual[profile] else SEEN_ONCE


@compiled
def _cycle_slot(channel: Record, mean: float, error: float, before: float, rate: float, second: bool) -> Slot:
    """Surprised twice, it gives that much slack, and soon learns the new habit."""
    usual, spread, typical = channel.usual[CYCLE], channel.unsure[CYCLE], channel.typical + channel.settled_step / REACH
    reach, twice = REACH * max(spread, typical), min(error, before)
    usual += (0.5 if twice > REACH * typical / 1.5 else rate) * within(mean - usual, reach)
    spread += (1.0 if second else FADING) * (min(error, reach) - spread)
    return usual, max(spread, twice * (twice > REACH * typical)), max(error, before * (1 - FADING))


@compiled
def _week_slot(channel: Record, mean: float, error: float, before: float, rate: float, second: bool) -> Slot:
    """A week is too long to learn by small steps. Of three laps, the two that agree are the habit."""
    usual, spread, typical = channel.usual[WEEK], channel.unsure[WEEK], channel.typical + channel.settled_step / REACH
    miss = abs(mean - usual)
    if min(miss, before) > REACH * typical:
        scatter = math.sqrt(max(error**2 - miss**2, 0.0))
        return usual + within(mean - usual, before), max(scatter, abs(miss - before), FADING * min(miss, before)), 0.0
    if second:
        return usual + rate * within(mean - usual, REACH * typical), error, miss
    if channel.displacement and miss > REACH * channel.former_typical:  # An accepted change is no habit yet.
        return usual, spread, miss
    reach, fading = REACH * max(spread, typical), 1.0 if before > REACH * typical else FADING
    return usual + rate * within(mean - usual, reach), spread + fading * (min(error, reach) - spread), miss


@compiled
def _ask_neighbours(channel: Record, profile: int, slot: int, slots: int) -> None:
    """One slot has seen too few readings to know its spread, so its neighbours are asked too. It is 0 if it is new.

    Work starts and stops a little off its time, so stillness is held only against the calmer side.
    """
    first, reach, own = FIRST_SLOT[profile], neighbours(profile, slots), channel.unsure[profile]
    before, earlier = _sum_spreads(channel, first + max(slot - reach, 0), first + slot)
    after, later = _sum_spreads(channel, first + slot + 1, first + min(slot + reach + 1, slots))
    around = (before + own + after) / (earlier + 1 + later) + TINY
    channel.around[profile] = around * (channel.spreads[first + slot] > 0)
    channel.calmer[profile] = min(before / earlier if earlier else around, after / later if later else around)


@compiled
def _sum_spreads(channel: Record, start: int, stop: int) -> tuple[float, int]:
    """The sum of these slots' spreads, and how many of them are known."""
    total, count = 0.0, 0
    for slot in range(start, stop):
        total += from_byte(channel.spreads[slot])
        count += channel.spreads[slot] > 0
    return total, count


@compiled
def _cycle_over_week_slot(sensor: Record, channel: Record) -> float:
    """The day's mean over the week's longer slot. The week corrects only that, and leaves the finer detail."""
    slots, total, count = sensor.slots[CYCLE], 0.0, 0
    each = max(round(7 * slots / sensor.slots[WEEK]), 1)
    for slot in range(sensor.slot[CYCLE] // each * each, min((sensor.slot[CYCLE] // each + 1) * each, slots)):
        total += from_half(channel.profile[slot])
        count += channel.profile[slot] > 0
    return (total / count or TINY) if count and not sensor.period else 0.0

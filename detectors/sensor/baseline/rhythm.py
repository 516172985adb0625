"""A channel's habits: what it usually reads at this point of its cycle and of the week, and how surely.

The cycle is a day, unless the sensor shows a steady period of its own. Each profile counts only as far as it has
predicted the channel before, so a channel without rhythm loses nothing.
"""

import math

from detectors.sensor.clock import DAY
from detectors.sensor.lanes import compiled
from detectors.sensor.records import CYCLE_SLOTS, WEEK_SLOTS, Record
from detectors.sensor.scalars import NORMAL, TINY, clip, from_half, within

# What is foretold: the level by either profile, the spread by either, and how much the channel moves by its spread.
CYCLE, WEEK, SPREAD, WEEK_SPREAD, PACE = range(5)
SECONDS = (DAY, 7 * DAY)
SLOTS, FIRST_SLOT = (CYCLE_SLOTS, WEEK_SLOTS), (0, CYCLE_SLOTS)

REACH = 3.0  # spreads: the most that one lap can teach a slot
DOUBT = 0.2  # the share of a profile's pull that may come true by chance, and that may fail to in a trusted one
YOUTH = 3.5 * DAY  # for which young profiles learn from anything, since it may be a habit such as a long weekend
WEEK_PROOF = 1.3  # weeks before that profile counts, since the first hours of a second week may agree by chance


@compiled
def neighbours(profile: int, slots: int) -> int:
    """The slots on either side that count as much the same time: half an hour of a day, and two at least."""
    return max(slots // 48 if profile == CYCLE else 0, 2)


@compiled
def laps(sensor: Record, channel: Record, profile: int) -> float:
    """Laps of the profile since the channel began, which may be later than its sensor did."""
    return float(min(sensor.laps[profile], (sensor.elapsed - channel.born) / sensor.lengths[profile]))


@compiled
def mistiming(sensor: Record, channel: Record, turn: Record) -> float:
    """The share of the distance from the cycle's profile that being a little early or late explains."""
    if not trust(channel, CYCLE):
        return 0.0
    slots, value = sensor.slots[CYCLE], turn.number - turn.moved - channel.offsets[CYCLE]
    reach, lowest, highest = neighbours(CYCLE, slots), channel.usual[CYCLE], channel.usual[CYCLE]
    for slot in range(sensor.slot[CYCLE] - reach, sensor.slot[CYCLE] + reach + 1):
        usual = from_half(channel.profile[slot % slots]) or lowest
        lowest, highest = min(lowest, usual), max(highest, usual)
    left = abs(value - clip(value, lowest, highest)) / (abs(value - channel.usual[CYCLE]) + TINY)
    return float(trust(channel, CYCLE) * (1 - left))


@compiled
def trust(channel: Record, profile: int) -> float:
    came_true: float = channel.agreement[profile] / (channel.variance[profile] + 1e-30)
    return clip((came_true - DOUBT) / (1 - 1.5 * DOUBT), 0.0, 1.0)


@compiled
def _pull(channel: Record, turn: Record, profile: int) -> float:
    """What the profile would add to the baseline before it."""
    before = turn.level
    if profile == WEEK and channel.coarse:
        before += trust(channel, CYCLE) * (channel.coarse + channel.offsets[CYCLE] - turn.level)
    return channel.usual[profile] + channel.offsets[profile] - before if channel.usual[profile] else 0.0


@compiled
def _local_spread(channel: Record, profile: int, before: float) -> float:
    if not channel.around[profile]:
        return before
    local = max(channel.around[profile], channel.unsure[profile] / 1.5)
    return float(max(before + trust(channel, SPREAD + profile) * (local - before), channel.typical / 5))


@compiled
def _calmer(channel: Record, profile: int, before: float) -> float:
    known = channel.around[profile] > 0
    return float(before + known * trust(channel, SPREAD + profile) * (channel.calmer[profile] - before))


@compiled
def expect(sensor: Record, channel: Record, turn: Record) -> None:
    """Draw the turn's baseline towards the profiles, and set the spread and the slack at this point of them."""
    turn.baseline = turn.cyclic = turn.level + trust(channel, CYCLE) * _pull(channel, turn, CYCLE)
    turn.spread = turn.daily_spread = _local_spread(channel, CYCLE, channel.typical)
    turn.weekly = turn.cyclic + _pull(channel, turn, WEEK)
    calmer = _calmer(channel, CYCLE, channel.typical)
    if laps(sensor, channel, WEEK) > WEEK_PROOF:
        turn.baseline += trust(channel, WEEK) * (turn.weekly - turn.cyclic)
        turn.spread = _local_spread(channel, WEEK, turn.daily_spread)
        calmer = _calmer(channel, WEEK, calmer)
    if channel.around[CYCLE]:
        turn.busy += trust(channel, PACE) * (calmer / (channel.typical + TINY) - 1)
    # A fault that has lasted a week is no precedent for itself.
    weekly = channel.unsure[WEEK] * (_time_at_fault(sensor, channel) < SECONDS[WEEK] - DAY)
    leeway = channel.leeway * (not channel.held)
    turn.slack = 1.5 * max(max(channel.unsure[CYCLE], weekly, leeway) - REACH * channel.typical, 0)
    turn.spread = max(turn.spread, turn.slack / (2 * REACH))  # Just beyond a wide slack is no great distance.


@compiled
def _time_at_fault(sensor: Record, channel: Record) -> float:
    return float((sensor.elapsed - channel.began) * (channel.held > 0))


@compiled
def learn(sensor: Record, channel: Record, turn: Record, drift: float, reach: float) -> None:
    """`drift` is the level's growth since the last reading. A lasting change is no habit, and teaches no known slot."""
    value, moved = turn.number, turn.moved
    at_fault = _time_at_fault(sensor, channel)
    away = math.inf if moved or (turn.wary and not (channel.held or turn.slack)) else at_fault
    # A slot's first spread is the error of having had no profile, so it is not held against that profile.
    if channel.around[CYCLE] and 2 < laps(sensor, channel, CYCLE) < (math.inf if turn.teaches else 2 * REACH):
        _test_spreads(sensor, channel, turn)
    # What only the week has foretold, such as a day off, says nothing about an ordinary day.
    day_off = abs(turn.baseline - moved - turn.cyclic) > max(channel.typical, 2 * abs(value - turn.baseline))
    for profile in (CYCLE, WEEK):
        length, known = sensor.lengths[profile], channel.usual[profile] != 0
        channel.offsets[profile] += drift * (sensor.elapsed > DAY)
        if profile == CYCLE and day_off and known:
            continue
        young = laps(sensor, channel, profile) < REACH and at_fault < YOUTH
        if not known or away < length / 2 or young or (moved and profile == WEEK):
            # A cycle of its own keeps no step with the week, whose slots then hold only what that cycle leaves.
            cycle = (turn.cyclic - turn.level) * (profile == WEEK and sensor.period > 0)
            lasting = moved * (sensor.elapsed - channel.displaced_at > YOUTH)  # It is no day off.
            channel.sums[profile] += value - lasting - cycle - channel.offsets[profile]
            # A week slot answers for its own error, or the weeks before it was trusted would count against it.
            foretold = turn.weekly if profile == WEEK and known else turn.baseline - moved
            channel.squares[profile] += (value - lasting - foretold) ** 2
            channel.counts[profile] += 1
        if known and not channel.lost_rhythm and (turn.teaches or (young and not channel.parked)):
            pull = _pull(channel, turn, profile)
            left = value - moved - (turn.cyclic if profile == WEEK else turn.level)
            # Work that is missed a few times must not cost a proven profile its trust for the hours in between.
            if not (turn.slack and trust(channel, profile) == 1 and laps(sensor, channel, profile) > 2 * REACH):
                _test(sensor, channel, profile, pull, within(left, abs(pull) + reach), length)
            # No faster than the level, or a profile would earn trust merely by following drift better.
            channel.offsets[profile] += (
                (turn.teaches and not turn.slack) * within(left - pull, reach) / min(sensor.level_span, channel.age)
            )


@compiled
def _test_spreads(sensor: Record, channel: Record, turn: Record) -> None:
    typical, daily, lap = channel.typical, turn.daily_spread, sensor.lengths[CYCLE]
    most = REACH * max(channel.around[CYCLE], channel.around[WEEK], typical)
    off = NORMAL * min(abs(turn.number - turn.baseline), most)
    _test(sensor, channel, SPREAD, channel.around[CYCLE] - typical, off - typical, lap)
    if channel.around[WEEK]:
        _test(sensor, channel, WEEK_SPREAD, channel.around[WEEK] - daily, off - daily, sensor.lengths[WEEK])
    pace = min(turn.movement / (channel.typical_step + TINY) * typical, most)
    _test(sensor, channel, PACE, turn.spread - typical, pace - typical, lap)


@compiled
def _test(sensor: Record, channel: Record, profile: int, foretold: float, happened: float, lap: float) -> None:
    """Keep the sums from which `trust` regresses what happened on what a profile foretold, over a few laps."""
    if (foretold / REACH) ** 2 > happened**2 + REACH**2 * (channel.variance[profile] + channel.typical**2):
        return  # One slot that has learned a glitch must not outweigh all the others.
    span = max(REACH * lap / sensor.cadence, sensor.level_span)
    channel.tested[profile] = clip(channel.tested[profile] + 0.5, 1, span)  # By halves, so a poor start soon fades.
    channel.agreement[profile] += (happened * foretold + 1e-30 - channel.agreement[profile]) / channel.tested[profile]
    channel.variance[profile] += (foretold * foretold + 1e-28 - channel.variance[profile]) / channel.tested[profile]

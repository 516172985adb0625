"""Why a channel is suspected, what it should have read, and whether the user wants to hear of it."""

import math

from detectors.sensor import clock
from detectors.sensor.baseline import peers, stores, units
from detectors.sensor.channel import TAME
from detectors.sensor.evidence import peaks, runs
from detectors.sensor.evidence.context import SHOCK
from detectors.sensor.evidence.kinds import (
    DEVIATION,
    LANES,
    LENGTH,
    MEDIUM,
    PEERS,
    REASON,
    SCALE,
    STEP,
    STUCK,
    Reason,
    is_out_of_step,
)
from detectors.sensor.lanes import allocating, compiled
from detectors.sensor.records import Record

PLAIN = 0.6  # octaves over its usual peak from which a distance is the reason, whatever else is strange
PARDON = 1.5  # times the size of a pattern that was called normal, from which it alerts again
WORST_BREACH = 9.0  # a broken limit scores 1, plus the excess as a share of the limit, up to this


@allocating
def explain(sensor: Record, channel: Record, turn: Record) -> None:
    """Set the channel's cause and its size. Within an episode, a vaguer reason never replaces a plain one."""
    lead, strongest = 0, -math.inf
    for lane in range(LANES):
        strength = turn.inputs[lane]
        familiar = REASON[lane] == Reason.HIGH and turn.inputs[peaks.OVER_MEAN + lane] > SHOCK  # as in an earlier fault
        if REASON[lane] <= Reason.FROZEN and (strength > PLAIN or (familiar and strength > -PLAIN)):
            strength += 2 * peaks.HIGHEST + peaks.HIGHEST * (
                REASON[lane] == Reason.HIGH and (turn.misled or not turn.explained)
            )
        elif REASON[lane] == Reason.SHAPE:
            strength = min(strength - 1, PLAIN / 2)
        if REASON[lane] and strength > strongest and (lane != STUCK or strength > 0):
            lead, strongest = lane, strength
    reason = int(REASON[lead]) + int(REASON[lead] < Reason.FROZEN and channel.smoothed[lead] < 0)
    if reason <= Reason.LOW and turn.inputs[DEVIATION] > PLAIN:  # A long average may still be on the other side.
        reason = Reason.HIGH.value + int(turn.deviation < 0)
    # A value that leapt to where it stays, like a stopped pump's 0, is better told by how far it leapt.
    gently = channel.last_move < peaks.BEND * channel.typical_step and turn.inputs[STUCK] > 2 * PLAIN
    if channel.run >= clock.SHORT_SPAN and (gently or (reason > Reason.FROZEN and turn.inputs[STUCK] > 0)):
        reason, lead = Reason.FROZEN.value, STUCK
    plain = strongest > peaks.HIGHEST or reason == Reason.FROZEN
    if turn.overdue and (channel.way or not plain):
        reason, plain = Reason.OVERDUE.value, True
    came = channel.held and channel.cause == Reason.OVERDUE and not turn.overdue  # That ends the episode.
    if not came and (plain or not channel.held or channel.cause > Reason.FROZEN):
        channel.cause, channel.lead = reason, lead
    channel.gradual = (
        turn.inputs[PEERS if channel.cause > Reason.LOW else DEVIATION] < 0 and SCALE[channel.lead] >= MEDIUM
    )
    distant = channel.cause < Reason.FROZEN or channel.cause == Reason.JUMP
    channel.size = abs(turn.number - healthy(channel, turn, True) if distant else channel.smoothed[channel.lead])
    if channel.cause == Reason.OVERDUE:  # Only its length tells one wait from another.
        channel.size = 1


@compiled
def healthy(channel: Record, turn: Record, suspected: bool) -> float:
    """The number that the channel should have shown, by the measure that suspects it or else by the best."""
    if not suspected:
        return float(turn.by_peers if _by_peers(channel, turn, suspected) else turn.baseline)
    if channel.cause == Reason.JUMP and channel.held <= clock.SHORT_SPAN:
        return float(turn.number - turn.error)
    if _by_peers(channel, turn, suspected):
        return float(turn.by_peers)
    return float(turn.baseline + channel.recent * (STEP <= channel.lead < PEERS and turn.inputs[DEVIATION + 1] < 0))


@compiled
def _by_peers(channel: Record, turn: Record, suspected: bool) -> bool:
    return bool(turn.explained and (is_out_of_step(channel.cause) or not suspected))


@compiled
def band(sensor: Record, channel: Record, turn: Record, suspected: bool, below: bool) -> float:
    """How far a healthy reading may lie from the expected one on this side, in the reading's own units."""
    if _by_peers(channel, turn, suspected):
        reach = peaks.usual(sensor, channel, PEERS, below) * peers.spread(channel, turn)
    else:
        reach = peaks.usual(sensor, channel, DEVIATION, below) * turn.spread + turn.slack / TAME
    return units.size(channel, turn, TAME**0.5 * reach)


@compiled
def expect(channel: Record, turn: Record, number: float) -> float:
    """Note the number as what the channel should have shown, and return it as a reading."""
    channel.expected_rate = channel.origin + number * channel.unit
    expected = units.restore(channel, turn, number)
    if not channel.breach:
        channel.expected = expected
    return expected


@compiled
def matters(channel: Record, expected: float) -> bool:
    """Whether the fault is on the side that the user cares about, large enough, and not one that they called normal."""
    side = (1 if channel.cause % 2 else -1) * (channel.cause < Reason.FROZEN)
    off = abs(channel.observed - expected)
    off = min(off, channel.circle - off) if channel.circle else off
    if channel.cause != Reason.OVERDUE and not _is_wanted(channel, side, off):
        return False
    channel.excused &= channel.held > 0
    if channel.excused and channel.held < clock.FEW_DOZEN:
        channel.pardoned[channel.cause] = max(channel.pardoned[channel.cause], channel.size)
    if channel.excused:
        channel.pardoned[LENGTH] = max(channel.pardoned[LENGTH], channel.held)
    outlasts = channel.held > 2 * PARDON * channel.pardoned[LENGTH] + clock.BREAK
    return bool(outlasts or channel.size >= PARDON * channel.pardoned[channel.cause])


@compiled
def _is_wanted(channel: Record, side: int, size: float) -> bool:
    return bool((not channel.direction or side == channel.direction) and size >= channel.min_deviation)


@compiled
def is_overdue(sensor: Record, channel: Record, turn: Record) -> bool:
    """Whether a refill or a swing that matters to the user has not come."""
    if channel.way:
        return stores.is_overrun(channel) and _is_wanted(channel, channel.way, stores.excess(channel))
    return runs.is_overdue(sensor, channel) and _is_wanted(channel, 0, units.size(channel, turn, channel.height))


@compiled
def hold_to_limits(channel: Record, value: float) -> None:
    channel.observed, channel.breach = value, 0
    limit = min(max(value, channel.low), channel.high)
    if limit != value:
        channel.expected, channel.breach = limit, 1 + min(abs(value - limit) / (abs(limit) or 1), WORST_BREACH)


@compiled
def note_presence(sensor: Record, channel: Record) -> None:
    """A gap, like a peak, is usual once it has been seen twice."""
    channel.gap = min(sensor.seen - channel.last_seen, 1 << 28) if channel.age else 1
    channel.usual_gap = max(channel.usual_gap, min(channel.gap, channel.longest_gap))
    channel.longest_gap = max(channel.longest_gap, channel.gap)
    channel.last_seen, channel.heard_at, channel.retired = sensor.seen, sensor.elapsed, False


@compiled
def is_missing(sensor: Record, channel: Record) -> bool:
    """Whether a channel that used to report has been absent for far longer than it ever usually is."""
    expected = channel.age > clock.trial(sensor) and not (channel.retired or channel.ignored)
    return bool(expected and runs.is_gone(sensor, channel))

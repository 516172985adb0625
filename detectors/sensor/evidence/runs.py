"""How long a channel has gone without moving at all, and without a swing.

A swing is a turn back, as wide as the channel's distances from its level, each weighed by its size so that brief work
outweighs noise. A cycle that stops, or work that no longer comes, shows as a long lull between swings, whether or not
it kept to the clock.
"""

from detectors.sensor import clock
from detectors.sensor.evidence import intervals
from detectors.sensor.evidence.kinds import Reason
from detectors.sensor.lanes import compiled
from detectors.sensor.records import Record
from detectors.sensor.scalars import TINY

STEADY = 1.5  # times its mean lull that a channel's longest may be, if it is to count as keeping an interval
BRIEF = 1 / 8  # of the longest lull, below which one lies within a busy spell
LONGEST = 1 << 20  # readings that are counted


@compiled
def count(sensor: Record, channel: Record, turn: Record) -> None:
    turn.movement = abs(turn.number - channel.latest)
    if turn.movement:
        channel.last_move = turn.movement
        channel.step = min(turn.movement, channel.step) if channel.step else turn.movement
        if channel.run and not channel.held:
            _vote(channel)
    channel.run = 0 if turn.movement else min(channel.run + 1, LONGEST)
    _count_lull(sensor, channel, turn)


@compiled
def _count_lull(sensor: Record, channel: Record, turn: Record) -> None:
    back = turn.number - channel.crest if channel.falling else channel.crest - turn.number
    if back < 0:
        channel.crest, channel.height = turn.number, channel.height - back
    if sensor.resumed and not channel.held:  # The work may have come during the break.
        channel.longest_lull, channel.lull = max(channel.longest_lull, channel.lull), 0
    channel.lull += 1
    if back > swing(channel):
        if not channel.held:
            # Each lull counts by its length, and those within a busy spell would only hide the wait between spells.
            share = min(channel.lull / min(channel.age, sensor.horizon), 1)
            channel.longest_lull = max(channel.longest_lull * (1 - share / 2), channel.lull)
            if channel.lull > BRIEF * channel.longest_lull:
                channel.mean_lull += share * (channel.lull - channel.mean_lull)
        elif channel.cause == Reason.OVERDUE or channel.lull * sensor.cadence > clock.DAY:
            # A long lull that comes twice is a habit, like a weekend.
            channel.longest_lull = max(channel.longest_lull, min(channel.lull, channel.faulty_lull))
            channel.faulty_lull = channel.lull
        channel.crest, channel.height, channel.falling, channel.lull = turn.number, back, not channel.falling, 0
        intervals.learn(sensor, channel)
    else:
        intervals.excuse(sensor, channel, turn)


@compiled
def swing(channel: Record) -> float:
    return float(channel.swing_squares / (channel.swing_sum + TINY))


@compiled
def learn(sensor: Record, channel: Record, distance: float) -> None:
    rate = 1 / min(channel.settled / 2 + 0.5, 4 * sensor.level_span)
    channel.swing_sum += rate * (distance + 1e-20 - channel.swing_sum)
    channel.swing_squares += rate * (distance**2 + 1e-30 - channel.swing_squares)


@compiled
def is_overdue(sensor: Record, channel: Record) -> bool:
    """Whether punctual work is late, or work that has been fairly steady a few dozen times has now missed two turns."""
    steady = clock.BREAK < channel.longest_lull < STEADY * channel.mean_lull
    proven = min(channel.studied, sensor.horizon) > max(clock.FEW_DOZEN * channel.mean_lull, sensor.level_span)
    return bool(
        (steady and proven and channel.lull > 2 * STEADY * channel.mean_lull) or intervals.is_late(sensor, channel)
    )


@compiled
def patience(channel: Record) -> float:
    """The readings for which a channel may be absent before it counts as gone."""
    return float(clock.SHORT_SPAN * channel.usual_gap + clock.BREAK)


@compiled
def is_gone(sensor: Record, channel: Record) -> bool:
    return bool(sensor.seen - channel.last_seen > patience(channel))


@compiled
def _vote(channel: Record) -> None:
    """Boyer and Moore's majority vote, for the value at which the channel rests most."""
    channel.rest_votes += channel.run if channel.latest == channel.rest else -channel.run
    if channel.rest_votes < 0:
        channel.rest, channel.rest_votes = channel.latest, -channel.rest_votes
    channel.rest_votes = min(channel.rest_votes, LONGEST)


@compiled
def is_resting(channel: Record, turn: Record) -> bool:
    """Equal readings are nothing strange at the value where the channel rests most, such as an idle motor's 0."""
    return bool(turn.number == channel.rest and channel.rest_votes > clock.FEW_DOZEN)

"""The circumstances in which the judge reads a channel's evidence: its nature, its latest readings and its company.

Each is scaled to about 1, and bounded where training has few examples beyond. The judge learned these very scales.
"""

import numpy as np

from detectors.sensor import clock
from detectors.sensor.baseline import rhythm
from detectors.sensor.evidence import peaks, runs
from detectors.sensor.evidence.kinds import DEVIATION, DISCORD, EXTREME, JOLT, LANES, LONG, SHORT, SURPRISE
from detectors.sensor.evidence.peaks import OVER_MEAN, VIEWS
from detectors.sensor.lanes import WIDTH, Lanes, compiled, gather, lane, load, store, where_less
from detectors.sensor.network.model import FAULTY, WINDOW
from detectors.sensor.records import PLACES, Record
from detectors.sensor.scalars import TINY, clip, log2, within

NATURE, MOMENT, COURSE = (VIEWS * LANES + part * WIDTH for part in range(3))  # places among the judge's inputs
STRONGEST = MOMENT  # the strongest lane over its usual peak, then over its record, then over its mean
SHOCK = 2.5  # octaves over its mean from which a sudden move is counted; plain noise gets there once in 100,000


@compiled
def remember(sensor: Record, channel: Record, turn: Record, doubt: float) -> None:
    """Keep how doubtful the channel has been, and how suddenly it moved: of late, and since it left its baseline."""
    channel.unrest = turn.unrest
    for place, span in enumerate((8, 128)):
        channel.doubts[place] += (doubt + 1e-20 - channel.doubts[place]) * (1 / span)
    if not channel.held:
        channel.usual_doubt += (doubt + 1e-20 - channel.usual_doubt) / min(channel.settled + 1, sensor.level_span)
    sudden = max(turn.inputs[OVER_MEAN + JOLT], turn.inputs[OVER_MEAN + SURPRISE])
    channel.afterglow[0] = max(sudden, channel.afterglow[0] - 1 / 4)
    channel.afterglow[1] = max(sudden, channel.afterglow[1] - 1 / 64)
    channel.away = min(channel.away + 1, runs.LONGEST) if turn.inputs[OVER_MEAN + DEVIATION + SHORT] > 1 else 0
    channel.onset = max(channel.onset, sudden) if channel.away else channel.afterglow[0]
    # A shock is counted once it has faded, so that it is not held against itself.
    channel.shock = max(channel.shock, sudden)
    if channel.afterglow[0] < min(channel.shock - 1, 2):
        _count(channel, channel.shock, sensor.horizon)
        _count(sensor, channel.shock, sensor.horizon)
        channel.shock = 0


@compiled
def _count(owner: Record, shock: float, horizon: float) -> None:
    """A channel or a sensor counts its last month's shocks by their size, in half octaves."""
    kept = 1 - min((owner.age - owner.shocked_at) / horizon, 1)
    store(owner.shocks, 0, load(owner.shocks, 0) * kept + where_less(load(PLACES, 0), 2 * shock, 1, 1e-20))
    owner.shocked_at = owner.age


@compiled
def _alike(owner: Record, channel: Record) -> float:
    """The shocks that were as large as the channel's latest."""
    return float(owner.shocks[int(clip(2 * channel.onset - 0.5, 0, WIDTH - 1))] + 0.5)


@compiled
def _octaves(size: float, over: float, lowest: float, highest: float) -> float:
    return clip(log2((size + TINY) / (over + TINY)), lowest, highest)


@compiled
def describe(sensor: Record, channel: Record, partner: Record, turn: Record, turns: np.ndarray) -> None:
    store(turn.inputs, NATURE, _nature(sensor, channel, turn))
    store(turn.inputs, MOMENT, _moment(sensor, channel, turn, turns))
    store(turn.inputs, COURSE, _course(sensor, channel, partner, turn))


@compiled
def _nature(sensor: Record, channel: Record, turn: Record) -> Lanes:
    month, alike = min(channel.age, sensor.horizon), _alike(channel, channel)
    nature = (
        log2(min(channel.settled + 1, sensor.horizon)) / 2 - 5,
        _octaves(sensor.elapsed, clock.DAY, -2, 4) / 2,
        _octaves(sensor.cadence, 1, 0, 8) / 4,
        _octaves(turn.peer_spread, channel.typical, -6, 0) / 2 if turn.explained else 0.0,
        _octaves(channel.settled_step, channel.typical, -6, 6) / 2,
        _octaves(channel.typical_surprise, channel.typical, -8, 2) / 2,
        _octaves(channel.amplitude, channel.typical, -2, 6) / 2,
        4 * channel.wander,
        turn.explained,
        channel.settled_step > 0,
        log2(channel.shocks[int(2 * SHOCK)] / month + 1e-4) / 3 + 3,
        log2(alike) / 3,
        log2(alike / month) / 3 + 3,
        _octaves(turn.lively, 1, -2, 4),
        min(log2(1 + (abs(turn.pull) + turn.slack) / (channel.amplitude + channel.settled_step + TINY)), 4),
        runs.is_resting(channel, turn),
    )
    return gather(nature)


@compiled
def _moment(sensor: Record, channel: Record, turn: Record, turns: np.ndarray) -> Lanes:
    crowd = strangest = 0.0  # A fault often shows a little in many channels.
    for other in turns:
        if other.place != turn.place:
            crowd, strangest = crowd + clip(other.strongest[0], 0, 2), max(strangest, other.strongest[0])
    moment = (
        turn.strongest[0],
        turn.strongest[1],
        turn.strongest[2] - 2,
        4 * crowd / (len(turns) + 1),
        strangest,
        channel.afterglow[0] - 2,
        channel.afterglow[1] - 2,
        channel.onset - 2,
        _octaves(channel.away + 1, 1, 0, 10) / 4,
        min(log2(1 + 4 * channel.wary / sensor.spans[LONG]), 6) / 2,
        _octaves(abs(turn.deviation), channel.amplitude + channel.settled_step, -4, 4) / 2,
        _octaves(abs(turn.deviation), channel.typical_step + channel.settled_step, -2, 8) / 2,
        _octaves(channel.local_scatter, channel.typical_surprise, -3, 3),
        within(channel.smoothed[DEVIATION + SHORT] / 4, 1.0),
        within(channel.smoothed[EXTREME + SHORT] / 2, 2.0),
        within(lane(load(turn.outputs, 0), FAULTY) / 4, 2.0) * (channel.intact >= WINDOW),
    )
    return gather(moment)


@compiled
def _course(sensor: Record, channel: Record, partner: Record, turn: Record) -> Lanes:
    """How things have been going, for the channel and for the one that it follows, which it may do with a lag."""
    course = (
        log2(1 + channel.doubts[0]),
        log2(1 + channel.doubts[1]),
        _octaves(peaks.crept(channel), 1, -1, 3),
        log2(channel.usual_doubt + 0.01) / 2 + 1,
        _octaves(_alike(sensor, channel), _alike(channel, channel), -2, 6) / 2,
        _octaves(sensor.width, 1, 0, 5) / 2,
        (partner.afterglow[1] - 2) * turn.explained,
        _octaves(partner.lull + 1, 1, 0, 8) / 4 * turn.explained,
        rhythm.mistiming(sensor, channel, turn),
        _octaves(turn.busy, 1, -2, 3),
        _octaves(channel.centre[DISCORD], 1, -4, 4) / 2,
        _octaves(channel.discord, 1, -4, 4) / 2,
        _octaves(channel.pace, channel.typical_step, -4, 4) / 2,
        _octaves(channel.run + 1, 1, 0, 8) / 3,
        _octaves(channel.lull + 1, channel.longest_lull + 1, -3, 3) / 2,
        _octaves(channel.age, channel.mean_lull + channel.lull + 1, 0, 8) / 3 - 1,
    )
    return gather(course)

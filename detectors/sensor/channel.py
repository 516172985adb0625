"""One reading of one channel: what was expected, the evidence against it, and what to learn from it."""

import math

from detectors.sensor import clock
from detectors.sensor.baseline import angles, forecast, line, rhythm, units
from detectors.sensor.evidence import codes, peaks, runs, shapes
from detectors.sensor.evidence.kinds import DEVIATION, DISCORD, KINDS, LANES, LONG, MEDIUM, NOVELTY, SHORT, SOURCE
from detectors.sensor.lanes import compiled, lane, load
from detectors.sensor.network.model import DISTURBANCE, NEXT_STEP, OFFSET, WINDOW
from detectors.sensor.records import Record
from detectors.sensor.scalars import NORMAL, TINY, clip, log2, within

RESOLUTION = 0.35  # the share of its smallest step that a channel's spread is at least, so that rounding is no fault
LEAST_SPREAD = 0.01  # as a share of a channel's swing, for one that rests without any noise
HABIT_SPREAD = 0.03  # the same, of what a habit adds: rare work has had few chances to show how it varies
WINDOW_TAME = 15.0  # typical deviations: the most that one reading counts for in the network's window
TAME = 1.5  # usual peaks: the most that one reading teaches
STRIDES = 3.0  # usual steps: a longer one is a leap, and says little about the slope
RESTLESS = 0.1  # the share of its life at fault beyond which a channel was misjudged, and learns even at fault
WARY = 0.5  # octaves by which the long deviation may pass its usual peak before learning slows to a quarter
WANDERING = 0.25  # spreads by which a channel's recent mean is usually off its baseline; for plain noise it is a tenth
ROAM = 8.0  # times its wander, by which a young channel may leave its baseline and still be learned

KIND_COUNT = len(KINDS)


@compiled
def prepare(design: Record, sensor: Record, channel: Record, turn: Record) -> None:
    """Set what the turn was expected to be, and what the network is shown of it."""
    channel.born = channel.born if channel.age else sensor.elapsed
    channel.age += 1
    turn.level = turn.cyclic = turn.baseline = line.at(channel.level, sensor.elapsed)
    turn.spread, turn.slack, turn.busy = channel.typical, 0, 1
    if design.rhythm:
        rhythm.expect(sensor, channel, turn)
    turn.pull = turn.baseline - turn.level
    # A change that has been accepted moves the baseline, in part by a share of it, and may take its rhythm away.
    turn.displaced = channel.displacement + channel.stretch * (turn.baseline - channel.pivot)
    turn.moved = turn.displaced - channel.lost_rhythm * turn.pull
    turn.baseline = units.feasible(channel, turn.baseline + turn.moved)
    least = max(LEAST_SPREAD * runs.swing(channel), HABIT_SPREAD * abs(turn.pull))
    turn.spread = max(turn.spread + RESOLUTION * channel.settled_step + TINY, least)
    if channel.circle:
        angles.keep_near(channel, turn)
    turn.deviation = turn.number - turn.baseline
    turn.deviation -= within(turn.deviation, turn.slack)
    if sensor.resumed:
        channel.intact, channel.recent = 0, turn.deviation
    channel.intact = min(channel.intact + 1 + WINDOW * (channel.age == 1), WINDOW)

    # A channel that wanders must be watched for days to know how far it goes, and with which others.
    turn.unproven = channel.wander > WANDERING and channel.settled < sensor.level_span
    runs.count(sensor, channel, turn)
    turn.error = forecast.surprise(channel, turn.number, turn.baseline)
    turn.unit = channel.typical / NORMAL + RESOLUTION * channel.step + TINY
    turn.shown = within(turn.deviation, WINDOW_TAME * turn.unit)


@compiled
def measure(channel: Record, turn: Record) -> None:
    """Set each kind of evidence."""
    outputs, grain = load(turn.outputs, 0), RESOLUTION * channel.settled_step + TINY
    # How much livelier than on average the channel is at this point of its rhythm.
    lively = turn.lively = max(turn.spread + turn.slack, channel.previous_spread) / (channel.typical + grain)
    surprise = abs(turn.error) / ((channel.typical_surprise + grain) * max(lively, 0.25))
    pace = turn.movement / (channel.typical_step + TINY)
    step = (turn.deviation - channel.recent) / turn.spread
    stretch = turn.scale / (channel.typical_surprise + RESOLUTION * channel.step + TINY) * 2 * peaks.LEAST_SCATTER
    moved = channel.settled_step > 0
    follows = channel.partner > 0 and not turn.drives
    by_peers = (turn.number - turn.by_peers) / (turn.peer_spread + grain) if follows else 0.0
    if not turn.explained:  # Nothing judges it then, so nothing would keep a wild one from becoming a peak.
        by_peers = within(by_peers, peaks.BEND)
    reach = max(channel.amplitude, (abs(turn.pull) + turn.slack) / clock.NOISE_PEAK)  # A habit is no extreme.
    evidence = (  # in the order of KINDS
        turn.deviation / turn.spread,
        (turn.number - turn.displaced - turn.level) / (reach * max(1 + channel.stretch, 1) + grain),
        step,
        by_peers,
        _jolt(channel, turn, lively, grain),
        within((turn.number - channel.latest) / (channel.stride + grain), STRIDES),
        surprise,
        surprise,
        log2(pace / max(lively, 0.25) + 1 / 16),
        log2((turn.busy + 1 / 16) / (pace + 1 / 16)),
        abs(turn.deviation) / turn.spread,
        1.0 * channel.unrest,
        abs(lane(outputs, OFFSET)) * stretch,
        max(lane(outputs, DISTURBANCE), 0) * stretch,
        codes.novelty(channel, load(turn.code, 0)) * 4.0,
        1.0 * (channel.centre[DISCORD] if channel.refill else channel.discord),
        float(channel.run) ** 0.7 if channel.run and moved and not runs.is_resting(channel, turn) else 0.0,
    )
    if len(evidence) != KIND_COUNT:
        raise TypeError("every kind of evidence needs a value")
    for kind in range(KIND_COUNT):
        turn.evidence[kind + 1] = evidence[kind]
    for place in range(LANES):
        turn.raw[place] = turn.evidence[SOURCE[place]]
    turn.guess = lane(outputs, NEXT_STEP) * turn.scale * moved


@compiled
def _jolt(channel: Record, turn: Record, lively: float, grain: float) -> float:
    """The distance from the last few readings. A wild one barely moves their mean, so all of a fault shows."""
    if channel.intact == 1:
        channel.local_mean = turn.deviation
    off = turn.deviation - channel.local_mean
    scatter = NORMAL * max(channel.local_scatter, channel.typical_surprise * clip(lively, 0.5, 16) / 1.5) + grain
    tamed = within(off, 3 * scatter) if channel.age > clock.FEW_DOZEN else off
    channel.local_mean += tamed / 12
    channel.local_scatter += (abs(tamed) + 1e-20 - channel.local_scatter) / min(channel.age, 48)
    return float(off / scatter)


@compiled
def learn(sensor: Record, channel: Record, turn: Record) -> None:
    """A channel at fault learns nothing but its habits, so that what is expected of it stays healthy."""
    trusting = channel.age <= clock.trial(sensor)
    peak = peaks.usual(sensor, channel, DEVIATION, turn.deviation < 0)
    reach = math.inf if trusting else TAME * peak * turn.spread
    tamed = within(turn.deviation, reach)
    drift = line.growth(channel.level) * turn.waited
    roams = abs(channel.smoothed[DEVIATION + SHORT]) < ROAM * channel.wander
    wanders = turn.unproven and roams and abs(turn.deviation) < 2 * reach
    misjudged = wanders or channel.restless > RESTLESS
    turn.teaches = not (channel.parked or channel.returning) and (not channel.held or misjudged)
    # Weather is often far from its mean for days. Only on a channel that keeps its level is that a sign of drift.
    steady = channel.wander < WANDERING and channel.settled > sensor.level_span
    strays = steady and turn.inputs[peaks.OVER_MEAN + DEVIATION + LONG] > 3 * WARY
    channel.wary = channel.wary + 1 if turn.inputs[DEVIATION + LONG] > WARY or strays else 0
    turn.wary = 0 < channel.wary < sensor.level_span and not (trusting or misjudged)
    turn.drifts = turn.wary and steady
    turn.teaches &= not turn.wary or channel.age % 4 == 0
    rhythm.learn(sensor, channel, turn, drift, min(reach, rhythm.REACH * turn.spread))
    channel.recent += (tamed - channel.recent) / (4 * sensor.spans[MEDIUM] * (4 if channel.held else 1))
    channel.pace += (turn.movement + 1e-20 - channel.pace) / (2 * clock.SHORT_SPAN)
    if turn.teaches:
        channel.settled += 1
        rate = 1 / min(channel.settled / 2 + 0.5, sensor.level_span)
        channel.restless *= 1 - 3 / min(channel.age + 3, sensor.horizon)
        if not (channel.held or turn.drifts):
            channel.wander += rate * (min(abs(channel.recent) / turn.spread, 1) + 1e-20 - channel.wander)
        channel.settled_step = channel.step
        value = turn.number - turn.deviation + tamed - turn.displaced
        line.learn(channel.level, sensor.elapsed, value, sensor.level_span)
        channel.typical += rate * (NORMAL * min(abs(turn.number - turn.baseline), reach) + 1e-20 - channel.typical)
        if not channel.lost_rhythm:  # A plant that has stopped will swing as widely again.
            channel.amplitude += rate * (NORMAL * abs(value - turn.level) + 1e-20 - channel.amplitude)
        if not (trusting or channel.lost_rhythm):  # Nothing tames an early glitch, and its square would last.
            runs.learn(sensor, channel, abs(value - turn.level))
        channel.typical_step += rate * (min(turn.movement, 2 * reach) + 1e-20 - channel.typical_step)
        stride = min(turn.movement, STRIDES * (channel.stride + channel.step))
        channel.stride += rate * (stride + 1e-20 - channel.stride)
        channel.typical_surprise += rate * (min(abs(turn.error), reach) + 1e-20 - channel.typical_surprise)
        peaks.learn(sensor, channel, turn)
        if trusting:
            channel.peak_spread = channel.typical + RESOLUTION * channel.step
        peaks.rescale(channel, channel.typical + RESOLUTION * channel.step)
        if channel.intact > forecast.LAGS:
            forecast.learn(channel)
        if channel.intact >= WINDOW:
            codes.learn(channel, load(turn.code, 0), turn.raw[NOVELTY], channel.centre[NOVELTY])
            shapes.learn(sensor, channel, turn.place, channel.centre[DISCORD])
    channel.latest, channel.baseline, channel.previous_spread = turn.number, turn.baseline, turn.spread + turn.slack
    channel.features[forecast.GUESS] = turn.guess

"""One reading of one channel: what was expected, the evidence against it, and what to learn from it."""

import math

import numpy as np

from detectors.sensor import evidence, forecast, memory, partner, rhythm
from detectors.sensor.evidence import BLIP, LANES
from detectors.sensor.forward import enter
from detectors.sensor.lanes import (
    WIDTH,
    Lanes,
    compiled,
    gather,
    lane,
    load,
    maximum,
    minimum,
    store,
    total,
    where_less,
)
from detectors.sensor.model import DISTURBANCE, NEXT_STEP, OFFSET, WINDOW
from detectors.sensor.records import Record
from detectors.sensor.units import OPENING, SETTLING

SEEN = 32  # readings before a channel has any strength
STUCK = 32  # equal readings in a row that count in full as stuck
RESOLUTION = 0.35  # the share of its step added to a channel's typical deviation, so that rounding is not shape
FLAT = 10.0  # fades the network's outputs as a window goes flat, where they would be nothing but its bias

HOT = 1.4  # the strength from which a channel all but stops learning; lower lets a wandering channel get stuck there
COOLING = 4  # readings below it before the channel learns again
HOT_PACE = 0.012  # the share of learning that goes on meanwhile
ENDURANCE = 560  # hot readings after which the change is the new normal; sooner for a channel younger than that
EARLY_ENDURANCE = 40  # the same while it settles and learns, when there is no alert to hold
RENEWED = 350  # readings that the old normal then counts for

LEVEL_RATE = 0.00031  # per reading: higher follows drift closer, and takes a slow fault for drift
SPREAD_GAIN, SPREAD_RATE = 1.8, 0.00036  # over the readings seen, and at least: above 1, the start is outweighed
SHIFT_RATE = 0.08  # of the short mean by which wander and a new normal are measured

# The most that one reading counts for, in typical deviations. Less shrugs off wild values, and learns big news slowly.
TAME = 20.0  # towards the level
WINDOW_TAME = 15.0  # in the network's window
PROFILE_TAME, FIRST_LAP_TAME = 1.5, 500.0  # towards a profile, and towards one that is still being drawn

MENDING, MENDED = 6, 1.5  # readings after a plain fault, and the typical deviations to which its trace is then cut
SUDDEN_SHARE = 0.84  # of the blame; above it, an alert names the forecast as what was expected, and not the baseline
SUDDEN = np.array([name in ("surprise", "roughness") for name in LANES], np.float32)
PLAIN = np.array([name in ("surprise", "deviation", "shift") for name in LANES], np.float32)
_LOOKBACK = {"surprise": 8, "roughness": 32} | dict.fromkeys(
    ["offset", "disturbance", "novelty", "strangeness"], WINDOW
)
LOOKBACK = np.array([_LOOKBACK.get(name, 0) for name in LANES], np.float32)  # readings that each kind leans on
NOVELTY = LANES.index("novelty")

# Parts that a benchmark can switch off, to measure what each is worth.
DESIGN = np.dtype(
    [("used", "f4", WIDTH), ("network", "?"), ("rhythm", "?"), ("partner", "?"), ("gate", "?")], align=True
)


@compiled
def prepare(design: Record, channel: Record, turn: Record) -> None:
    """Set the turn's baseline and its forecast's error, and give the network its input."""
    channel.age += 1
    turn.cyclic, turn.baseline = rhythm.baselines(channel) if design.rhythm else (channel.level, channel.level)
    step = abs(turn.number - channel.latest)
    channel.run = 0 if step else min(channel.run + 1, STUCK)
    if step and (step < channel.step or not channel.step):
        channel.step = step
    turn.surprise = forecast.surprise(channel, turn.number, turn.baseline)
    turn.unit = channel.typical + RESOLUTION * channel.step + 1e-9
    enter(turn, channel.window, _within(turn.number - turn.baseline, WINDOW_TAME * turn.unit), turn.unit)


@compiled
def judge(design: Record, sensor: Record, channel: Record, turn: Record, theirs: float) -> tuple[float, float]:
    """Set the channel's strength and blame, and learn. Return its forecast, and the value to name in an alert."""
    value, baseline, surprise, novelty = turn.number, turn.baseline, turn.surprise, turn.novelty
    deviation, extreme = value - baseline, value - channel.level
    code, outputs = load(turn.code, 0), load(turn.outputs, 0)
    scale = min(turn.scale, FLAT * math.sqrt(abs(turn.scale**2 - turn.unit**2)))
    offset, disturbance = lane(outputs, OFFSET) * scale, max(lane(outputs, DISTURBANCE), 0) * scale
    own = partner.unexplained(channel, theirs, deviation)

    # fmt: off
    raw = gather((  # in the order of evidence.LANES
        abs(surprise), abs(surprise), deviation, -deviation, own, -own, deviation, -deviation, extreme, -extreme,
        offset, -offset, disturbance, novelty, novelty, (channel.run / STUCK) ** 2,
    ))
    # fmt: on
    bar = evidence.bars(channel)
    smoothed = evidence.smooth(channel, raw, bar)
    strengths = evidence.strengths(channel, smoothed, bar) * load(design.used, 0) * (channel.age >= SEEN)
    if sensor.resumed:  # what looks back across a break sees a jump that never happened
        strengths = where_less(sensor.age - sensor.resumed, load(LOOKBACK, 0), 0, strengths)
    blames = evidence.blames(channel, smoothed, strengths, sensor.direction)
    channel.strength, channel.blame = _combined(strengths), _combined(blames)
    sudden = _combined(blames * load(SUDDEN, 0)) > SUDDEN_SHARE * channel.blame

    channel.baseline = baseline
    if design.gate:
        _gate(sensor, channel)
    _mend(channel, _combined(strengths * load(PLAIN, 0)))
    _learn(sensor, channel, value, turn.cyclic, theirs, smoothed, bar)
    if not channel.hot:
        channel.settled_step = channel.step
        forecast.learn(channel)
        memory.learn(channel, code, novelty, channel.mean[NOVELTY])
    channel.latest, channel.features[forecast.GUESS] = value, lane(outputs, NEXT_STEP) * scale
    return value - surprise, value - surprise if sudden else baseline


@compiled
def _combined(strengths: Lanes) -> float:
    """The strongest kind leads, and others add a little."""
    squares = strengths * strengths
    return math.sqrt(math.sqrt(total(squares * squares)))


@compiled
def _within(number: float, reach: float) -> float:
    return min(max(number, -reach), reach)


@compiled
def _gate(sensor: Record, channel: Record) -> None:
    """Hold learning while the channel is at fault, until the fault has lasted long enough to be the new normal."""
    channel.hot = COOLING if channel.age > OPENING and channel.strength > HOT else max(channel.hot - 1, 0)
    channel.held = channel.held + 1 if channel.hot else max(channel.held - 2, 0)
    learning = channel.age < min(sensor.learn, SETTLING)
    if channel.held > (EARLY_ENDURANCE if learning else min(ENDURANCE, channel.age - channel.held)):
        channel.level += channel.shift
        channel.baseline += channel.shift
        channel.offsets[0] += channel.shift
        channel.offsets[1] += channel.shift
        _cut_window(channel, 0.0)
        channel.settled = min(channel.settled, RENEWED)
        channel.shift = channel.hot = channel.held = 0
        evidence.start_over(channel, learning)


@compiled
def _mend(channel: Record, plain_strength: float) -> None:
    """A fault that is over stays in the window, where it would look novel for as long. Cut it down."""
    if plain_strength > HOT and channel.age > OPENING:
        channel.mending = MENDING
    elif channel.mending:
        channel.mending -= 1
        if not channel.mending:
            _cut_window(channel, MENDED * channel.typical)


@compiled
def _cut_window(channel: Record, reach: float) -> None:
    for start in range(0, WINDOW, WIDTH):
        store(channel.window, start, minimum(maximum(load(channel.window, start), -reach), reach))


@compiled
def _learn(
    sensor: Record, channel: Record, value: float, cyclic: float, theirs: float, smoothed: Lanes, bar: Lanes
) -> None:
    channel.settled += not channel.hot
    trusting, pace = channel.age <= OPENING, HOT_PACE if channel.hot else 1.0
    rate = pace * max(min(SPREAD_GAIN / channel.settled, 1.0), SPREAD_RATE)
    evidence.learn(channel, smoothed, bar, rate, trusting)

    deviation = value - channel.baseline
    unit = math.inf if trusting else channel.typical + channel.settled_step / TAME
    tamed = _within(deviation, TAME * unit)
    partner.note(channel, deviation)
    partner.learn(channel, theirs, tamed, rate)
    first = channel.baseline + _within(deviation, FIRST_LAP_TAME * (unit + channel.step))
    rhythm.learn(sensor, channel, cyclic, first, channel.baseline + _within(deviation, PROFILE_TAME * unit), pace)
    channel.level += pace * max(1 / channel.settled, LEVEL_RATE) * (channel.baseline + tamed - channel.level)
    leap = deviation - channel.shift  # after a long fault of any size, the short mean must not lag
    channel.shift += leap if channel.held > BLIP and abs(leap) > TAME * unit else SHIFT_RATE * leap
    channel.wander += rate * (min(abs(channel.shift), abs(tamed) + 2 * channel.typical) - channel.wander)
    channel.typical += rate * (abs(tamed) - channel.typical)

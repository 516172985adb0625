"""From the channels' strengths to a sensor's score, and from scores to incidents."""

import math

import numpy as np

from detectors.sensor import evidence
from detectors.sensor.lanes import compiled
from detectors.sensor.records import INCIDENTS, Record
from detectors.sensor.units import OPENING

BEND = 0.3  # flattens one channel's great strength, so that several channels at fault rank above it
BREADTH = 0.1  # the share of the score that adds channels by their squares, against their fourth powers
BAR, BACKGROUND_BAR = 0.841, 1.05  # the threshold: a constant, plus a multiple of the sensor's quiet mean
FIRST_BACKGROUND = 1.0  # stands in until one has been measured
BACKGROUND_RATE = 0.0007  # per reading
UNREMARKABLE = 0.8  # with no channel stronger, a reading is background, however many channels add up in it
LONE_BAR = 2.5  # the threshold of one channel alone, so that it is not lost among hundreds
FADE = 25  # readings in alarm that halve a score's excess over 1, so that news ranks above an old fault
WORSE = 2.0  # a score this many times the incident's highest is news again
LATE = 8  # rows for which a missing channel keeps its verdict; longer for one that is often missing

RELEASE, LONG_RELEASE, LONG = 0.95, 0.62, 140  # an incident holds down to this score, and lower as it grows this long
CLEAR = 0.1  # but always this far above the sensor's usual score, which many channels or sensitivity make high
CALM = 3  # readings below that before it resolves
REOPEN = 100  # readings after which a returning fault is a new incident


@compiled
def _is_current(sensor: Record, channel: Record) -> bool:
    return bool(sensor.seen - channel.last_seen <= max(LATE, 2 * channel.gap))


@compiled
def _bent(strength: float) -> float:
    return 1 + (strength - 1) / math.sqrt(1 + BEND * (strength - 1)) if strength > 1 else strength


@compiled
def _bar(sensor: Record) -> float:
    return BAR + BACKGROUND_BAR * (sensor.background if sensor.quiet_readings else FIRST_BACKGROUND)


@compiled
def _blend(squares: float, fourths: float) -> float:
    return BREADTH * math.sqrt(squares) + (1 - BREADTH) * math.sqrt(math.sqrt(fourths))


@compiled
def score(sensor: Record, channels: np.ndarray) -> float:
    """The score of the latest reading. The background is that of all evidence, whatever the tuning lets pass."""
    squares = fourths = blamed_squares = blamed_fourths = strongest = worst = breach = 0.0
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        if not _is_current(sensor, channel):
            channel.strength = channel.blame = channel.breach = 0
        strength, blame = _bent(channel.strength), _bent(channel.blame)
        squares, fourths = squares + strength**2, fourths + strength**4
        blamed_squares, blamed_fourths = blamed_squares + blame**2, blamed_fourths + blame**4
        strongest, worst = max(strongest, channel.strength), max(worst, channel.blame)
        breach = max(breach, channel.breach)
    whole, bar = _blend(squares, fourths), _bar(sensor)
    quiet = (whole < bar and sensor.lasted <= 1) or strongest < UNREMARKABLE
    since = sensor.age - sensor.widened
    if since == OPENING:
        sensor.quiet_readings = 0
    elif whole and since > OPENING and (quiet or since < 2 * OPENING):
        sensor.quiet_readings += 1
        sensor.background += max(1 / sensor.quiet_readings, BACKGROUND_RATE) * (min(whole, bar) - sensor.background)
    together, alone = _blend(blamed_squares, blamed_fourths) / bar, _bent(worst) / LONE_BAR
    judged = _faded(sensor, sensor.sensitivity * max(together, alone))
    if sensor.age < sensor.learn:
        return breach or math.nan
    return max(breach, worst if sensor.threshold > 0 else judged)


@compiled
def _faded(sensor: Record, score: float) -> float:
    sensor.lasted = sensor.lasted + 1 if score >= 1 else sensor.lasted * 0.9 * (sensor.lasted > 0.01)
    if score > WORSE * max(sensor.height, 1):
        sensor.lasted = 0
    if sensor.lasted < 1:
        sensor.height = score
    return 1 + (score - 1) / (1 + sensor.lasted / FADE) if score > 1 else score


@compiled
def track(sensor: Record, channels: np.ndarray) -> bool:
    """Open, reopen or resolve the sensor's incident by its latest score. Return whether that changed."""
    fires = sensor.score >= 1 and not sensor.firing
    opening = fires and (sensor.revision == 0 or sensor.calm > REOPEN + CALM - 2)
    if opening:
        sensor.incidents += 1
        sensor.started_at, sensor.revision = sensor.time, 0
        sensor.remembered[sensor.incidents % INCIDENTS] = sensor.time
    if fires:
        sensor.firing, sensor.run = True, 0
    lowest = max(LONG_RELEASE, min(CLEAR + sensor.sensitivity * sensor.background / _bar(sensor), RELEASE))
    release = RELEASE + (lowest - RELEASE) * min(sensor.run / LONG, 1.0)
    holds = sensor.firing and sensor.score >= (1.0 if sensor.threshold > 0 else release)
    sensor.calm = 0 if holds else sensor.calm + 1
    if not sensor.firing:
        return False
    sensor.run += 1
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        evidence.record_pattern(channel, sensor.incidents, opening)
        if fires:
            channel.blamed = max(channel.blame, channel.breach and channel.breach + 1)
    sensor.firing = sensor.calm < CALM
    return bool(fires or not sensor.firing)

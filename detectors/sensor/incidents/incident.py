"""From the channels' odds to a sensor's score, and from channels at fault to one incident that follows them."""

import math

import numpy as np

from detectors.sensor import clock
from detectors.sensor.evidence.kinds import LENGTH, LONG, Reason
from detectors.sensor.incidents.episode import CALM
from detectors.sensor.lanes import compiled, either
from detectors.sensor.records import INCIDENTS, Record
from detectors.sensor.scalars import clip, to_half

ODDS_PER_SCORE = 8.0  # log odds that take a score from 1 to 2
FADE = 100  # readings in alarm that halve a score's excess over 1, so that news ranks above an old fault
CALM_ODDS = -8.0  # the log odds of a healthy reading, to which those of a fault decay
WORSE = 3.0  # a fault this many times the size that was announced is news again
CRITICAL = 1.4  # the score that makes an incident critical: higher is right little more often, and misses more
REOPEN = 100  # readings after which a returning fault is a new incident; fewer if they take over six hours


@compiled
def score_of(odds: float) -> float:
    return 1 + odds / ODDS_PER_SCORE if odds > 0 else 1 / (1 - odds / ODDS_PER_SCORE)


@compiled
def odds_of(score: float) -> float:
    return (score - 1) * ODDS_PER_SCORE if score > 1 else (1 - 1 / score) * ODDS_PER_SCORE


@compiled
def eased(sensor: Record, odds: float) -> float:
    """The score. Old trouble ranks below news, and above calm: it sinks towards 1 while it lasts, and on afterwards."""
    short = odds_of(1 / sensor.sensitivity) - odds
    if short > 0 and sensor.caution > 0:  # Caution moves the bar. It must not sink all of an old sensor's scores.
        odds += sensor.caution * min(short / (sensor.caution - CALM_ODDS / 2), 1)
    score, glow = sensor.sensitivity * score_of(odds), sensor.afterglow
    sensor.lasted = sensor.lasted + 1 if score >= 1 else sensor.lasted * 0.9 * (sensor.lasted > 0.01)
    lingers = clip(clock.DAY / 2 / sensor.cadence, 1, 2 * FADE)  # readings
    excess = min(odds, -CALM_ODDS) - CALM_ODDS
    glow[0], glow[1] = max(excess, glow[0] * 0.85, 1e-9), max(excess * 0.45, glow[1] * (1 - 1 / lingers), 1e-9)
    if score >= 1:
        return float(1 + (score - 1) / (1 + sensor.lasted / FADE))
    lingering = sensor.sensitivity * score_of(max(glow[0], glow[1]) + CALM_ODDS) * (max(glow[0], glow[1]) > 0.01)
    return float(max(score, min(lingering, 0.99)))


@compiled
def track(sensor: Record, channels: np.ndarray) -> bool:
    """Open, revise or resolve the sensor's incident by its channels' alarms. Return whether there is news."""
    alarm = present = False
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        alarm |= channel.alarm or channel.breach > 0
        # An alarm outlasts its fault, and that tail is no part of the fault's duration.
        lasts = channel.calm == channel.back == 0 and (
            channel.cause >= Reason.FROZEN or channel.size > channel.largest / 2
        )
        present |= channel.breach > 0 or (channel.alarm and (lasts or channel.cause == Reason.MISSING))
    if alarm and not sensor.pending:
        sensor.pending_since = sensor.elapsed
    sensor.pending = alarm
    if not sensor.firing:
        if (
            not (present if sensor.min_duration else alarm)
            or sensor.elapsed - sensor.pending_since < sensor.min_duration
        ):
            sensor.calm += 1
            return False
        begin(sensor, channels, sensor.time, sensor.first)
    sensor.pause = max(sensor.pause, sensor.calm * alarm)
    sensor.calm = 0 if alarm else sensor.calm + 1
    news = False
    for index in range(sensor.first, sensor.first + sensor.width):
        news |= _follow(sensor, channels[index])
    if news:
        sensor.lasted = 0
    # A fault that has paused before may only be pausing again.
    wait = min(CALM * sensor.pause, sensor.spans[LONG], clock.LONG_SECONDS / sensor.cadence)
    sensor.firing = sensor.calm < max(CALM, wait)
    if not sensor.firing:
        sensor.calm = 0
    turns_critical = alarm and sensor.score >= CRITICAL and not sensor.critical
    sensor.critical |= turns_critical
    return bool(news or turns_critical or not sensor.firing)


@either
def begin(sensor: Record, channels: np.ndarray, time: int, first: int) -> None:
    """Fire: as a new incident, or as the last one again if that has only just resolved."""
    new = sensor.revision == 0 or sensor.calm > clip(clock.LONG_SECONDS / sensor.cadence, CALM, REOPEN)
    sensor.pause = 0 if new else max(sensor.pause, sensor.calm, clock.FEW_DOZEN // CALM)
    if new:
        sensor.incidents += 1
        sensor.started_at, sensor.revision, sensor.critical = time, 0, False
        sensor.remembered[sensor.incidents % INCIDENTS] = time
    sensor.firing, sensor.calm = True, 0
    for index in range(first, first + sensor.width):
        channel = channels[index]
        channel.told = channel.told_trend = channel.told_two_sided = channel.told_limit = channel.accepted = 0
        for reason in range(len(channel.pardoned) * new):
            channel.patterns[sensor.incidents % INCIDENTS, reason] = 0


@compiled
def _follow(sensor: Record, channel: Record) -> bool:
    """Note the channel's part in the incident. It is news when it joins, grows much worse, trends or breaks a limit."""
    channel.news = False
    if channel.alarm:
        pattern = channel.patterns[sensor.incidents % INCIDENTS]
        pattern[channel.cause] = max(pattern[channel.cause], to_half(channel.size))  # halves sort as their numbers do
        pattern[LENGTH] = max(pattern[LENGTH], to_half(channel.held))
        distant, was_distant = channel.cause < Reason.FROZEN, 0 < channel.told <= Reason.FROZEN
        worse = distant and (not was_distant or channel.size > WORSE * channel.told_size)
        stopped = channel.cause == Reason.MISSING or channel.cause == Reason.FROZEN
        stopped = (stopped or (channel.cause == Reason.OVERDUE and channel.way != 0)) and channel.cause != channel.told
        swings = channel.two_sided and not channel.told_two_sided
        trend = channel.trending and distant and sensor.elapsed - channel.began > clock.HOUR
        channel.news = not channel.told or worse or stopped or swings or (trend and not channel.told_trend)
        if channel.news:
            channel.told, channel.told_trend = channel.cause, channel.told_trend or trend
            channel.told_two_sided |= channel.two_sided
            channel.told_size = channel.size if distant else math.inf
    if channel.breach and not channel.told_limit:
        channel.news = channel.told_limit = True
    return bool(channel.news)

"""Punctual work: a swing that comes after much the same wait each time, whether or not that fits the day or the week.

Only the longest wait is timed, so what happens within a busy spell does not matter. Waits are in seconds.
"""

import numpy as np

from detectors.sensor.baseline import rhythm
from detectors.sensor.clock import DAY, HOUR
from detectors.sensor.evidence.kinds import Reason
from detectors.sensor.lanes import compiled
from detectors.sensor.records import Record

ALIKE = 1 / 8  # the share by which two waits may differ, and still be the same interval
REPEATS = 5  # of one interval, from which work is punctual
PROOF = 7 * DAY  # for which it must have been so, or a weekend would break it
GRACE = 1.25 * HOUR  # by which any work may be late, since the clocks may have changed


@compiled
def learn(sensor: Record, channel: Record) -> None:
    """Time the wait for the swing that has just come."""
    wait, since = sensor.elapsed - channel.swung_at, sensor.elapsed - channel.repeated_at
    off, channel.swung_at = abs(wait - channel.interval), sensor.elapsed
    turns = since / channel.period if channel.repeats > 1 else 1.0  # Weather may wait as long, but keeps no beat.
    if since > 0 and off < ALIKE * wait and abs(turns - max(np.rint(turns), 1)) < ALIKE:
        channel.period = min(channel.period, since) if channel.repeats > 1 else since
        channel.repeats, channel.jitter = channel.repeats + 1, max(off, (1 - ALIKE) * channel.jitter)
    elif wait > channel.interval and _is_punctual(channel):  # Work that is often left out is not punctual.
        channel.repeats /= 2
        return
    elif wait > channel.interval or since > PROOF + channel.interval:
        channel.repeats, channel.jitter = 1, 0
    else:
        return
    channel.interval, channel.repeated_at = wait, sensor.elapsed


@compiled
def excuse(sensor: Record, channel: Record, turn: Record) -> None:
    """Pass over a turn that fell in a gap in the readings, or that an alert for another reason has covered."""
    late = _lateness(sensor, channel)
    if late < 0 or channel.repeats <= 1 or late - turn.waited > _leeway(sensor, channel):
        return
    told = channel.alarm and sensor.firing and channel.cause != Reason.OVERDUE and _is_punctual(channel)
    if told or turn.waited > (channel.usual_gap + 1.5) * sensor.cadence:
        channel.swung_at += channel.period * (1 + np.floor(late / channel.period))


@compiled
def is_late(sensor: Record, channel: Record) -> bool:
    if _lateness(sensor, channel) <= _leeway(sensor, channel) or not _is_punctual(channel):
        return False
    # A profile knows its own work better.
    weekly = abs(channel.period - rhythm.SECONDS[rhythm.WEEK]) < DAY / 2 and rhythm.trust(channel, rhythm.WEEK) > 0.5
    return not (weekly or (channel.interval < DAY and rhythm.trust(channel, rhythm.CYCLE) > 0.5))


@compiled
def is_awaited(sensor: Record, channel: Record) -> bool:
    """Work that was left out may well come at its next turn, or at the one after."""
    return bool(_is_punctual(channel) and _lateness(sensor, channel) < 2 * channel.period + _leeway(sensor, channel))


@compiled
def _is_punctual(channel: Record) -> bool:
    return bool(channel.repeats >= REPEATS and (channel.repeats - 1) * channel.interval > PROOF)


@compiled
def _lateness(sensor: Record, channel: Record) -> float:
    return float(sensor.elapsed - channel.swung_at - channel.interval)


@compiled
def _leeway(sensor: Record, channel: Record) -> float:
    return float(GRACE + 3 * (channel.jitter + sensor.cadence * channel.usual_gap))

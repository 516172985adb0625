"""The compiled loop over readings."""

import math
from typing import Any

import numpy as np
from numba import njit

from detectors.sensor.verdicts import QUIET

DONE, UNKNOWN_CHANNEL, CHANGED = range(3)
REOPEN = 100


@njit(cache=True)
def run(
    row: int, sensors: Any, channels: Any, slots: Any, times: Any, values: Any, starts: Any, keys: Any, key_starts: Any,
    scores: Any, expected: Any, incident: Any,
) -> tuple[int, int]:  # fmt: skip
    while row < len(times):
        sensor = sensors[slots[row]]
        own = channels[sensor.first : sensor.first + sensor.width]
        start, width = starts[row], starts[row + 1] - starts[row]
        if width > len(own):
            return row, UNKNOWN_CHANNEL
        for cell in range(width):
            key = keys[key_starts[row] + cell]
            if own[own[cell].route].key != key:
                found = -1
                for index in range(len(own)):
                    if own[index].key == key:
                        found = index
                if found < 0:
                    return row, UNKNOWN_CHANNEL
                own[cell].route = found
        watching = sensor.age >= sensor.learn
        score = 0.0 if watching else np.nan
        for index in range(len(own)):
            own[index].blame = 0
        for cell in range(width):
            channel, value = own[own[cell].route], values[start + cell]
            expected[start + cell] = np.nan
            channel.last_seen = sensor.seen
            if math.isnan(value):
                continue
            if channel.age == 0:
                channel.fast = channel.level = value
            channel.age += 1
            channel.fast += 0.1 * (value - channel.fast)
            channel.observed, channel.expected = value, channel.level
            off, shift = value - channel.level, channel.fast - channel.level
            if watching and channel.age > 30:
                expected[start + cell] = channel.level
                blame = max(abs(off) / (8 * channel.spread + 1e-12), abs(shift) / (7 * channel.wander + 1e-12))
                blame = abs(off) / sensor.threshold if sensor.threshold > 0 else min(blame, 1e3) * sensor.sensitivity
                if off * sensor.direction >= 0 and abs(off) >= sensor.min_deviation:
                    channel.blame = blame
            if not sensor.firing or sensor.lasted > 400:
                rate = max(1 / channel.age, 0.002)
                channel.level += rate * off
                channel.spread += rate * (abs(off) - channel.spread)
                channel.wander += rate * (abs(shift) - channel.wander)
            if value < channel.low or value > channel.high:
                channel.blame, channel.expected = max(channel.blame, 2), min(max(value, channel.low), channel.high)
                score = channel.blame if math.isnan(score) else score
            if channel.blame > score:
                score = channel.blame
        sensor.seen += 1
        sensor.age += 1
        sensor.time, sensor.score, scores[row] = times[row], score, score
        was_firing = sensor.firing
        if score >= 1 and not sensor.firing:
            if sensor.revision == 0 or sensor.calm >= REOPEN:
                sensor.started_at, sensor.revision, sensor.lasted = times[row], 0, 0
            sensor.firing = True
            for index in range(len(own)):
                own[index].blamed = own[index].blame
        sensor.calm = 0 if sensor.firing and score >= 0.8 else sensor.calm + 1
        sensor.lasted += sensor.firing
        if sensor.calm >= 5:
            sensor.firing = False
        incident[row] = sensor.started_at if sensor.firing else QUIET
        if sensor.firing != was_firing:
            return row, CHANGED
        row += 1
    return row, DONE

"""The compiled loop over a batch. Each reading goes through it alone, so batches cannot change a verdict."""

import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from detectors.sensor import incident, memory, partner, rhythm, units
from detectors.sensor.channel import judge, prepare
from detectors.sensor.forward import forward
from detectors.sensor.lanes import compiled, load, njit, prefetch
from detectors.sensor.records import CHANNEL_IN_USE, LINE, SENSOR_IN_USE, Record
from detectors.sensor.verdicts import QUIET

DONE, UNKNOWN_CHANNEL, CHANGED = range(3)  # why the loop handed back to Python

TRIAL = 200  # readings, at most, before a channel that joins a watched sensor is judged
LONGEST_GAP = 1000  # rows: a channel's verdict is never kept for more than twice this
LARGEST = 1e30  # of a plain score, so that it fits a float32
WORST_BREACH = 9.0  # a broken limit scores 1, plus the excess as a share of the limit, up to this


@compiled
def _route(sensor: Record, channels: np.ndarray, keys: np.ndarray, start: int, width: int) -> bool:
    """Tell each channel its cell in the row. The n-th record remembers where the n-th cell went last time."""
    if width > sensor.width:
        return False
    for cell in range(width):
        holder = channels[sensor.first + cell]
        tries = 0
        while channels[sensor.first + holder.route].key != keys[start + cell]:
            if tries == sensor.width:
                return False
            # Start from the cell before: a layout that only lacks channels keeps their order.
            after = holder.route if tries or not cell else channels[sensor.first + cell - 1].route
            holder.route, tries = (after + 1) % sensor.width, tries + 1
    for index in range(sensor.first, sensor.first + sensor.width):
        channels[index].cell = -1
    for cell in range(width):
        channels[sensor.first + channels[sensor.first + cell].route].cell = cell
    return True


@compiled
def _receive(sensor: Record, channel: Record, turn: Record, value: float) -> bool:
    """Note one value, and hold it against its limits. Return whether there is a number to judge."""
    turn.previous, turn.strides = channel.previous, sensor.strides - channel.strides
    channel.gap = min(sensor.seen - channel.last_seen, LONGEST_GAP) if channel.age else 1
    channel.observed, channel.strides, channel.last_seen = value, sensor.strides, sensor.seen
    channel.blame = channel.breach = 0
    channel.expected = min(max(value, channel.low), channel.high)
    if channel.expected != value:
        channel.breach = 1 + min(abs(value - channel.expected) / (abs(channel.expected) or 1), WORST_BREACH)
    turn.number = units.convert(channel, value, turn.strides)
    return not math.isnan(turn.number)


@compiled
def _read(design: Record, sensor: Record, channel: Record, turn: Record, theirs: float) -> float:
    """Judge one value under the sensor's tuning. Return what was expected, or NaN."""
    forecast, healthy = judge(design, sensor, channel, turn, theirs)
    plain = sensor.threshold > 0
    expected = units.restore(channel, turn, forecast if plain else healthy)
    off = channel.observed - expected
    if not channel.breach:
        channel.expected = expected
    if plain:
        matters = off * sensor.direction >= 0
        channel.blame = min(abs(off) / sensor.threshold * sensor.sensitivity, LARGEST) * matters
    on_trial = channel.age <= min(sensor.learn // 2, TRIAL)
    if on_trial or abs(off) < sensor.min_deviation:
        channel.blame = 0
    if on_trial or sensor.age < sensor.learn:
        return math.nan
    return expected if channel.strength > 1 else units.restore(channel, turn, forecast)


@compiled
def _prefetch(records: np.ndarray, index: int, size: int) -> None:
    for byte in range(0, size, LINE):
        prefetch(records, index, byte)


@compiled
def _take_turns(design: Record, sensor: Record, channels: np.ndarray, row: np.ndarray, room: np.ndarray) -> int:
    """Give a turn to each channel with a number to judge, in the sensor's order, not the row's. Return how many."""
    count = 0
    for place in range(sensor.width):
        channel, turn = channels[sensor.first + place], room[count]
        value = row[channel.cell] if channel.cell >= 0 else math.nan
        if not math.isnan(value) and _receive(sensor, channel, turn, value):
            prepare(design, channel, turn)
            turn.place, count = place, count + 1
    return count


@compiled
def _judge_turns(
    design: Record,
    sensor: Record,
    following: Record,
    channels: np.ndarray,
    raw: np.ndarray,
    turns: np.ndarray,
    expected: np.ndarray,
) -> float:
    """Return which side of their levels the channels are on, from −1 to 1."""
    for turn in turns:  # apart from the rest, so that the processor overlaps them
        turn.novelty = memory.novelty(channels[sensor.first + turn.place], load(turn.code, 0))
    swing = 0.0
    for turn in turns:
        channel = channels[sensor.first + turn.place]
        if following.first != sensor.first:  # a large fleet outgrows the cache
            _prefetch(channels, following.first + turn.place, CHANNEL_IN_USE)
        theirs = partner.theirs(channel, channels, sensor.first) if design.partner else 0.0
        expected[channel.cell] = _read(design, sensor, channel, turn, theirs)
        swing += np.sign(channel.latest - channel.level) * (1 if turn.place else 2)  # opposites must not cancel
        if units.misjudged(channel):
            units.restart(channel, raw, sensor.first + turn.place)
    return swing / float(sensor.width + 1)


def _compile(sources: int) -> Any:
    """numba's cache watches one file and the variables that a function closes over, so this closes over all files."""

    def run(
        row: int, designs: Any, networks: Any, sensors: Any, channels: Any, raw: Any, room: Any,
        slots: Any, times: Any, values: Any, starts: Any, keys: Any, key_starts: Any,
        scores: Any, expected: Any, incidents: Any,
    ) -> tuple[int, int]:  # fmt: skip
        design, last = designs[0], len(times) - 1
        while row <= last and sources:
            sensor, following = sensors[slots[row]], sensors[slots[min(row + 1, last)]]
            if not _route(sensor, channels, keys, key_starts[row], starts[row + 1] - starts[row]):
                return row, UNKNOWN_CHANNEL
            _prefetch(sensors, slots[min(row + 2, last)], SENSOR_IN_USE)
            rhythm.advance(sensor, channels, times[row])
            turns = room[: _take_turns(design, sensor, channels, values[starts[row] :], room)]
            if design.network:
                forward(networks[sensor.model], turns)
            swing = _judge_turns(design, sensor, following, channels, raw, turns, expected[starts[row] :])
            scores[row] = sensor.score = incident.score(sensor, channels)
            sensor.seen += 1
            sensor.age += 1
            rhythm.listen(sensor, channels, swing)
            partner.match(sensor, channels)
            changed = incident.track(sensor, channels)
            incidents[row] = sensor.started_at if sensor.firing else QUIET
            if changed:
                return row, CHANGED
            row += 1
        return row, DONE

    return njit(cache=True, error_model="numpy", _nrt=False)(run)


run = _compile(1 + zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))))

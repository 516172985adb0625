"""A shard's rolling windows in Redis: a snapshot of each sensor, and a log of the readings since.

Appending a batch is far cheaper than rewriting each window that it touched. Snapshots are renewed a few at a time,
the oldest first, so that the log stays short and no commit is large.
"""

from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from detectors.readings import SECOND
from state.commit import Lease
from state.packs import SensorRows
from state.sensors import decode_snapshot, encode_snapshot
from state.store import SCAN_FIELDS, Tables

# A sensor's snapshot is renewed once in the length of the log, so a longer log spares Redis's CPU and network. But it
# fills Redis and slows a restart. At the upper bound, snapshots take about as many bytes as the log itself.
ROWS_PER_SENSOR = 40, 200
# Within those bounds the log holds this long a stretch of readings, or this many, which are replayed in a moment.
SPAN, AMPLE_ROWS = 60 * SECOND, 100_000
LEAST_ROWS = 10_000  # This gives the sensors of a small shard a long chart.
SEGMENT_ROWS = 10  # A smaller segment counts as this many rows, for its overhead.
BUSY_LENGTHS = 4  # A rush of sensors sets the pace of snapshots for about this many lengths of the log.
BATCHED_SHARE = 0.25  # While charts are recorded, the log grows by about this share and is then trimmed in one go.


@dataclass(frozen=True)
class Segment:
    """Readings that were used together, with the verdicts that charts show."""

    rows: SensorRows
    scores: NDArray[np.float32]
    expected: NDArray[np.float32]  # laid out like the readings' values, as is the band
    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @property
    def verdicts(self) -> tuple[NDArray[np.float32], ...]:
        return self.expected, self.low, self.high

    def of(self, sensors: Container[str], wanted: bool = True) -> "Segment":
        """The rows of these sensors or, if they are not `wanted`, of the others."""
        batch = self.rows.readings
        chosen = np.fromiter(map(sensors.__contains__, batch.sensors), bool, len(batch.sensors))
        rows = np.flatnonzero((chosen == wanted)[batch.sensor])
        return Segment(self.rows.take(rows), self.scores[rows], *(batch.cells(rows, each) for each in self.verdicts))

    @staticmethod
    def join(parts: Sequence["Segment"]) -> "Segment":
        columns = zip(*((part.scores, *part.verdicts) for part in parts), strict=True)
        return Segment(SensorRows.join([part.rows for part in parts]), *map(np.concatenate, columns))

    def encode(self) -> bytes:
        return msgspec.msgpack.encode((self.rows.encode(), self.scores.data, *(each.data for each in self.verdicts)))

    @staticmethod
    def decode(data: bytes) -> "Segment":
        rows, *stored = _decode_parts(data)
        scores, expected, *band = (np.frombuffer(column, "<f4") for column in stored)
        band = band or [np.full_like(expected, np.nan)] * 2  # The first release logged none.
        return Segment(SensorRows.decode(rows), scores, expected, *band)


def segments(tables: Tables) -> Iterator[tuple[int, Segment]]:
    """The log, oldest first, with each segment's number."""
    stored = tables.read("journal", sorted(tables.fields("journal"), key=int))
    return ((int(number), Segment.decode(data)) for number, data in stored)


def segments_with(tables: Tables, sensor: str, after: int) -> tuple[int, list[Segment]]:
    """The log's newest number, and the segments numbered above `after` that hold readings of this sensor."""
    numbers = sorted(map(int, tables.fields("journal")))
    newest, spelling = max(numbers, default=0), msgspec.msgpack.encode(sensor)
    stored = tables.read("journal", [str(number) for number in numbers if number > after or after > newest])
    found = (Segment.decode(data) for _, data in stored if spelling in data)  # The test spares most decoding.
    return newest, [segment for segment in found if sensor in segment.rows.readings.sensors]


def snapshots(tables: Tables) -> Iterator[tuple[str, Any, memoryview]]:
    """Each sensor's name, its RECORD and its detector's state."""
    return ((name, *decode_snapshot(data)) for name, data in tables.scan("snapshots"))


class ReadingLog:
    """Each shard has its own `phase`, from 0 to 1, so that the shards do not all trim their logs in the same round."""

    def __init__(self, lease: Lease, phase: float = 0.5) -> None:
        self._lease, self._batched_share = lease, BATCHED_SHARE * (0.5 + phase)
        self._segments: deque[tuple[int, int]] = deque()  # number and weight
        self._weight = self._length = 0
        self._unsaved: dict[str, int] = {}  # sensors, by the first segment that their snapshot lacks
        self._busy = self._credit = 0.0  # how many sensors have lately been reporting, and the snapshots now due

    def append(self, segment: Segment, cadences: NDArray[np.float64]) -> None:
        self._length = length(cadences)
        number = self._segments[-1][0] + 1 if self._segments else 1
        self._lease.put("journal", str(number), segment.encode())
        weight = self.recall(number, len(segment.rows), segment.rows.readings.sensors)
        # Quiet sensors need no snapshots. If they counted, the others would be saved in their turns as well.
        self._busy = max(len(self._unsaved), self._busy * (1 - weight / self._length / BUSY_LENGTHS))
        self._credit += self._busy * weight / self._length

    def recall(self, number: int, rows: int, unsaved: list[str]) -> int:
        """Account for a segment that Redis holds, and give its weight."""
        self._segments.append((number, weight := max(rows, SEGMENT_ROWS)))
        self._weight += weight
        for name in unsaved:
            self._unsaved.setdefault(name, number)
        return weight

    def due(self) -> list[str]:
        """The sensors whose turn it is for a snapshot."""
        turns, self._credit = divmod(self._credit, 1)
        return list(islice(self._unsaved, int(turns)))

    def save(self, name: str, record: Any, detector: bytes) -> None:
        self._lease.put("snapshots", name, encode_snapshot(record, detector))
        self._unsaved.pop(name, None)

    def read(self, numbers: Sequence[int] | None = None) -> Iterator[tuple[int, Segment]]:
        """These segments, or all, as they will be after the next commit."""
        numbers = [number for number, _ in self._segments] if numbers is None else numbers
        for start in range(0, len(numbers), SCAN_FIELDS):
            some = numbers[start : start + SCAN_FIELDS]
            stored = zip(some, self._lease.lookup("journal", [*map(str, some)]), strict=True)
            yield from ((number, Segment.decode(data)) for number, data in stored if data)

    def erase(self, names: set[str]) -> None:
        """Forget these sensors in the log too, whose replay would bring them back."""
        for name in names:
            self._lease.drop("snapshots", name)
            self._unsaved.pop(name, None)
        for number, segment in self.read():
            if not names.isdisjoint(segment.rows.readings.sensors):
                self._lease.put("journal", str(number), segment.of(names, wanted=False).encode())

    def trim(self, reader: Callable[[Iterable[Segment]], None] | None = None) -> None:
        """Drop the segments that are no longer needed, after showing them to the `reader`."""
        if reader and self._weight < (1 + self._batched_share) * self._length:
            return
        needed, leaving = next(iter(self._unsaved.values()), self._segments[-1][0]), []
        while self._segments[0][0] < needed and self._weight - self._segments[0][1] >= self._length:
            number, weight = self._segments.popleft()
            self._weight -= weight
            leaving.append(number)
        if reader and leaving:
            reader(segment for _, segment in self.read(leaving))
        for number in leaving:
            self._lease.drop("journal", str(number))


def length(cadences: NDArray[np.float64]) -> int:
    """The rows that a shard's log holds, given its sensors' usual gaps between readings.

    >>> [length(np.full(10_000, seconds * SECOND)) // 10_000 for seconds in (10, 1, 0.1)]
    [40, 60, 200]
    """
    least, most = (rows * len(cadences) for rows in ROWS_PER_SENSOR)
    wanted = AMPLE_ROWS if most <= AMPLE_ROWS else max(AMPLE_ROWS, int((SPAN / cadences[cadences > 0]).sum()))
    return max(LEAST_ROWS, least, min(wanted, most))


_decode_parts = msgspec.msgpack.Decoder(list[memoryview]).decode

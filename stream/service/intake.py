"""One partition of an input topic, as ingest follows it: its position and its clock."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from aiokafka.structs import OffsetAndMetadata
from msgspec import Struct
from numpy.typing import NDArray

from detectors.readings import SECOND
from state.store import Incompatible, Store
from stream.limits import AHEAD_SECONDS
from stream.service.batching import Extent
from stream.service.packs import Source
from stream.service.topics import Position

SKEW = SECOND  # how far a producer whose clock is fast can take its partition's along
IN_TRANSIT = SECOND  # an idle partition's clock runs this far behind, so that records on their way keep their order


class Note(Struct, frozen=True, array_like=True):
    """What a worker tells the others about a partition."""

    clock: int = 0
    position: Position | None = None


def exchange(store: Store, ours: Mapping[str, Note]) -> defaultdict[str, Note]:
    notes = store.exchange_notes({name: msgspec.msgpack.encode(note) for name, note in ours.items()})
    return defaultdict(Note, {name: msgspec.msgpack.decode(note, type=Note) for name, note in notes.items()})


class Intake:
    """The clock is the time up to which everything in the partition has been read."""

    def __init__(self, source: Source, offset: int, clock: int) -> None:
        self.source, self.offset, self.clock = source, offset, clock
        self._answers_ms = 0, 0
        self._fetches: deque[tuple[int, int]] = deque()  # the clock after each, and its rows
        self._rows_ahead = 0

    def arrivals(self, times_ms: NDArray[Any], now: int) -> NDArray[np.int64]:
        """Move the clock through these records' times. One far in the future says nothing of when it arrived."""
        times = (
            np.where(times_ms <= now // 1000 + AHEAD_SECONDS * 1000, times_ms, 0).clip(0, (now + SKEW) // 1000) * 1000
        )
        arrived: NDArray[np.int64] = np.maximum.accumulate(times.clip(self.clock))
        self.clock = int(arrived[-1])
        return arrived

    def count(self, rows: int) -> None:
        self._fetches.append((self.clock, rows))
        self._rows_ahead += rows

    def reach(self, extent: Extent) -> None:
        """At the partition's end the clock follows real time, so that an idle partition holds nobody up."""
        self.offset = extent.position
        if extent.answered_ms and extent.answered_ms != self._answers_ms[1]:
            self._answers_ms = self._answers_ms[1], extent.answered_ms
        if extent.end is not None and extent.position >= extent.end:
            # The answer before the last: the last may have lain unread while this process was frozen.
            self.clock = max(self.clock, self._answers_ms[0] * 1000 - IN_TRANSIT)

    def rows_ahead(self, slowest: int) -> int:
        """About how many of its rows wait for the partition whose clock is `slowest`."""
        while self._fetches and self._fetches[0][0] <= slowest:
            self._rows_ahead -= self._fetches.popleft()[1]
        return self._rows_ahead

    def note(self) -> Note:
        return Note(self.clock, Position(self.source.log, self.offset))

    def bookmark(self) -> OffsetAndMetadata:
        return OffsetAndMetadata(self.offset, f"1 {self.clock} {self.source.log}")


def read_bookmark(saved: OffsetAndMetadata | None, topic_id: str) -> tuple[Position | None, int]:
    """The position and the clock. An offset that an operator set by hand has no clock, and is of the present topic."""
    if saved is None:
        return None, 0
    match (saved.metadata or "").split(" "):
        case ["1", clock, log]:
            return Position(log, saved.offset), int(clock)
        case [version, clock, _, *_] if version.isdigit() and clock.isdigit():
            raise Incompatible(f"the group's offsets are in format {version}; run the release that wrote them")
    return Position(topic_id, saved.offset), 0

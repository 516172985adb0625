"""All that is remembered of a sensor and of its channels, as fixed-size records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = Any  # one element of an array below; compiled code reads its fields as attributes

SENSOR = np.dtype(
    [
        # Where this process keeps the rest.
        ("first", "i8"),
        ("width", "i8"),
        ("model", "i8"),
        # Its tuning.
        ("learn", "i8"),
        ("sensitivity", "f8"),
        ("direction", "f8"),
        ("min_deviation", "f8"),
        ("threshold", "f8"),
        # Its progress.
        ("seen", "i8"),
        ("age", "i8"),
        ("time", "i8"),
        ("score", "f4"),
        # Its latest incident.
        ("firing", "?"),
        ("started_at", "i8"),
        ("revision", "i8"),
        ("calm", "i8"),
        ("lasted", "i8"),
    ],
    align=True,
)

CHANNEL = np.dtype(
    [
        ("key", "i8"),
        ("route", "i8"),
        ("last_seen", "i8"),
        ("low", "f8"),
        ("high", "f8"),
        ("observed", "f8"),
        ("expected", "f8"),
        ("blame", "f8"),
        ("blamed", "f8"),
        ("age", "i8"),
        ("fast", "f8"),
        ("level", "f8"),
        ("spread", "f8"),
        ("wander", "f8"),
    ],
    align=True,
)


class Pool:
    """An array of records that lends out runs of them."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.records: NDArray[np.void] = np.zeros(0, dtype)
        self._used = 0
        self._free: dict[int, list[int]] = {}

    def take(self, count: int) -> int:
        """The start of a run of blank records."""
        if runs := self._free.get(count):
            return runs.pop()
        start, self._used = self._used, self._used + count
        if self._used > len(self.records):
            # In place and by little: the allocator remaps a large block, where doubling would copy gigabytes.
            self.records.resize(self._used + self._used // 32, refcheck=False)
        return start

    def release(self, start: int, count: int) -> None:
        self.raw(start, count)[:] = 0
        self._free.setdefault(count, []).append(start)

    def raw(self, start: int, count: int) -> NDArray[np.uint8]:
        """A run's bytes, valid until the next `take`."""
        size = self.records.itemsize
        return np.frombuffer(self.records, np.uint8, count * size, start * size)

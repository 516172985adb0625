"""What the service, as against the detector, knows of each sensor in a shard: one record apiece."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEVER = -(2**62)
TRIAL = 32  # orderly readings before a new sensor's are used without waiting

RECORD = np.dtype(
    [
        # Exact: saved with the sensor's snapshot, and brought up to date by replaying the journal.
        ("time", "<i8"),  # of the last reading used
        ("arrived", "<i8"),  # likewise
        ("cadence", "<f8"),  # the usual gap between readings
        ("jitter", "<f8"),  # how far gaps stray from it, as a share
        ("pause", "<f8"),  # the longest recent wait for a reading
        ("live", "<f8"),  # for how long it has been seen reporting in real time
        ("beats", "<i8"),
        ("resumed", "<i8"),  # the beat that ended the last silence
        ("silent", "?"),
        # Advisory: saved with the shard's summary, so a crash can set these back by a second or two.
        ("holding", "?"),  # its readings wait for the other partitions
        ("wary", "<i4"),  # orderly readings still needed to end that
        ("leaps", "<i8"),  # readings in a row that claimed to be from the future
        ("heard", "<i8"),  # when anything last arrived, of use or not
        ("doubted", "<i8"),  # when disorder last arrived
        ("source", "<i8"),
        ("newest", "<i8"),  # the latest time seen, used or not
        ("late", "<i8"),
        ("repeats", "<i8"),
    ],
    align=True,
)
ADVISORY = ["holding", "wary", "heard", "doubted", "source", "late", "repeats"]

_NEW = np.zeros(1, RECORD)
_NEW[["time", "newest", "source", "holding", "wary"]] = NEVER, NEVER, -1, True, TRIAL


class Roster:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.slots: dict[str, int] = {}
        self._room: NDArray[Any] = _NEW.repeat(8)
        self.records = self._room[:0]

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: Sequence[str], capacity: int | None = None) -> NDArray[np.int64]:
        """Each name's slot, enrolling new ones while there is room; -1 once there is none."""
        try:
            return np.fromiter(map(self.slots.__getitem__, names), np.int64, len(names))
        except KeyError:
            return np.array([self._enrol(name, capacity) for name in names], np.int64)

    def remove(self, name: str) -> None:
        """The last sensor moves into the gap."""
        slot, last = self.slots.pop(name), self.names.pop()
        if last != name:
            self.names[slot], self.slots[last] = last, slot
            self._room[slot] = self._room[len(self)]
        self.records = self._room[: len(self)]

    def _enrol(self, name: str, capacity: int | None) -> int:
        if name not in self.slots:
            if capacity is not None and len(self) >= capacity:
                return -1
            if len(self) == len(self._room):
                self._room = np.resize(self._room, 2 * len(self))
            self.slots[name] = len(self)
            self._room[len(self)] = _NEW[0]
            self.names.append(name)
            self.records = self._room[: len(self)]
        return self.slots[name]

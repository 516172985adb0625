"""What the worker stores of each sensor: a snapshot, and a row in its shard's summary.

Both name their fields, so a new field of RECORD needs only its starting value in NEW.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from cramjam import lz4
from msgspec import msgpack
from numpy.typing import NDArray

from state.commit import Lease
from state.store import Incompatible, Store, Tables

NEVER = -(2**62)
TRIAL = 32  # A new sensor's readings are buffered until this many have come in order.

RECORD = np.dtype(
    [
        # These are exact: they are saved in the snapshot, and brought up to date by replaying the log.
        ("time", "<i8"),  # of the last reading used
        ("arrived", "<i8"),  # when that reading arrived
        ("gap", "<i8"),  # between its time and that of the reading before it
        ("cadence", "<f8"),  # the usual gap between readings
        ("jitter", "<f8"),  # how far gaps stray from it, as a share
        ("pause", "<f8"),  # the longest recent wait for a reading
        ("live", "<f8"),  # for how long it has been seen reporting in real time
        ("readings", "<i8"),  # how many have been used
        ("resumed", "<i8"),  # that count when the last outage ended
        ("silent", "?"),
        # These are advisory: they are saved in the summary, so a crash can set them back by a few seconds.
        ("buffered", "?"),  # whether its readings wait in the reorder buffer
        ("probation", "<i4"),  # orderly readings still needed to end that
        ("leaps", "<i8"),  # readings in a row that claimed to be from the future
        ("heard", "<i8"),  # when anything last arrived, of use or not
        ("disordered", "<i8"),  # when a reading last arrived out of order
        ("source", "<i8"),  # the partition that it last came from
        ("newest", "<i8"),  # the latest time seen, used or not
        ("late", "<i8"),
        ("repeats", "<i8"),
        ("muted", "?"),
    ],
    align=True,
)
ADVISORY = ["buffered", "probation", "heard", "disordered", "source", "late", "repeats"]
NEW = np.zeros(1, RECORD)
NEW[["time", "newest", "resumed", "source", "buffered", "probation"]] = NEVER, NEVER, NEVER, -1, True, TRIAL

STATES = ("learning", "watching", "firing", "silent", "muted")


def encode_snapshot(record: Any, detector: bytes) -> bytes:
    """`detector` is in the detector's own format, which has its own version."""
    return msgpack.encode(
        (dict(zip(record.dtype.names, record.item(), strict=True)), memoryview(lz4.compress_block(detector)))
    )


def decode_snapshot(data: bytes) -> tuple[Any, memoryview]:
    fields, detector = _decode_snapshot(data)
    return _records(fields, 1)[0], memoryview(lz4.decompress_block(detector))


@dataclass(frozen=True)
class Summary:
    """A shard's sensors as `status`, the console and the gauges show them. It is rewritten every few seconds."""

    names: list[str]
    records: NDArray[Any]  # of RECORD
    needed: NDArray[np.int64]  # readings still to learn from
    firing: NDArray[np.bool_]
    scores: NDArray[np.float32]

    @property
    def states(self) -> NDArray[np.int64]:
        """Indices into STATES."""
        return np.select(
            [self.records["silent"], self.firing, self.records["muted"], self.needed == 0], [3, 2, 4, 1], 0
        )

    def encode(self) -> bytes:
        columns = {name: self.records[name] for name in self.records.dtype.names or ()}
        columns |= {"needed": self.needed, "firing": self.firing, "scores": self.scores}
        return msgpack.encode((self.names, {name: (each.dtype.str, each.tobytes()) for name, each in columns.items()}))

    def write(self, lease: Lease) -> None:
        lease.put("head", "summary", self.encode())

    @staticmethod
    def read(tables: Tables) -> "Summary | None":
        if (data := tables.get("head", "summary")) is None:
            return None
        names, stored = msgpack.decode(data)
        columns = {name: np.frombuffer(column, kind) for name, (kind, column) in stored.items()}
        status = [columns.pop(name) for name in ("needed", "firing", "scores")]
        return Summary(names, _records(columns, len(names)), *status)


def read_rules(tables: Tables) -> Any:
    """The `[sensors]` settings under which the log's readings were judged, or None if they are not known."""
    return msgpack.decode(data) if (data := tables.get("head", "rules")) else None


def write_rules(lease: Lease, rules: object) -> None:
    lease.put("head", "rules", msgpack.encode(rules))


def read_summaries(store: Store) -> list[Summary]:
    return list(filter(None, map(Summary.read, store.all_tables("sensors"))))


def _records(fields: Mapping[str, Any], count: int) -> NDArray[Any]:
    if unknown := fields.keys() - {*(RECORD.names or ())}:
        raise Incompatible(
            f'sensors are stored with the unknown field "{min(unknown)}"; run the release that wrote them'
        )
    records = NEW.repeat(count)
    for name, values in fields.items():
        records[name] = values
    return records


_decode_snapshot = msgpack.Decoder(tuple[dict[str, Any], memoryview]).decode

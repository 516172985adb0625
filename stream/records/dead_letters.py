"""A dead letter: the refused bytes as the record's value, and their origin and the reason in its headers."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import Any, Literal, Self, get_args

import msgspec
from msgspec import Struct, structs

from detectors.readings import Readings
from state.packs import PLACE_BITS, Source, Stamp
from stream.records.refusals import Reason, Refusal
from stream.records.times import moment

# A letter keeps this much of a value and a tenth as much of a key, so that it fits under a broker's default limit.
KEPT_BYTES = 900_000
DETAIL_LENGTH, SHORT_LENGTH = 2000, 200
SINGLY, BUNDLE_BYTES = 100, 100_000  # more refusals than this in one record share letters of about this size
STAMP_HEADER = "offbeat-stamp"  # on a replayed record
PART_ROWS = 4096  # The stamps of two letters from one record are this many rows apart.

ServiceReason = Literal["capacity", "closed", "order", "stray", "command", "lost"]
REASONS: tuple[str, ...] = (*get_args(Reason), *get_args(ServiceReason))


class Letter(Struct, frozen=True):
    id: str  # the same whenever the same thing is refused again
    topic: str
    partition: int
    offset: int
    timestamp: int  # of the refused record, in milliseconds
    reason: str
    detail: str
    data: bytes = b""
    key: bytes | None = None
    cut: bool = False  # `data` is only the start; the source position has the rest
    native: bool = False  # It was refused after decoding, so `data` is in the native form.
    stamp: str = ""  # the place of its first ledger record among the others of that id

    def record(self) -> dict[str, Any]:
        """The arguments of either client library's `send`."""
        fields = structs.asdict(self) | {"cut": self.cut or len(self.data) > KEPT_BYTES}
        fields["detail"] = self.detail[:DETAIL_LENGTH]
        del fields["data"], fields["key"]
        headers = [(name, str(value).encode(errors="backslashreplace")) for name, value in fields.items()]
        headers += [("key", self.key[: KEPT_BYTES // 10])] if self.key else []
        # One partition keeps the letters in order, so that a replay has a sensor's readings in order. With a key of
        # its own, a letter survives in a compacted topic.
        return {"partition": 0, "key": self.id.encode(), "value": self.data[:KEPT_BYTES], "headers": headers}

    @property
    def place(self) -> str:
        return f"{self.topic} partition {self.partition}, offset {self.offset}"

    def shortened(self, why: str) -> Self:
        """Only the start of it, in about a kilobyte."""
        detail = f"{self.detail[:SHORT_LENGTH]} ({why})"
        return structs.replace(self, detail=detail, data=self.data[:SHORT_LENGTH], key=None, cut=True)

    @classmethod
    def lost(cls, partition: tuple[str, int], log: str, offset: int, detail: str) -> Self:
        """Stands in for records that are gone, so that their loss is on record."""
        return cls(letter_id(*partition, log, offset), *partition, offset, 0, "lost", detail)

    @classmethod
    def of(cls, record: Any) -> Self | None:
        """None if another program put the record there."""
        fields = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        # Release 0.1.0 gave a letter the key of the refused record.
        key = dict(record.headers).get("key") if record.key == fields.get("id", "").encode() else record.key
        try:
            return msgspec.convert(fields | {"data": record.value or b"", "key": key}, cls, strict=False)
        except msgspec.ValidationError:
            return None


def letters_for(record: Any, topic: str, partition: int, log: str, refusals: list[Refusal]) -> list[Letter]:
    """One for each refused part of a Kafka record or, if it has very many, for each bundle of like parts."""
    if len(refusals) > SINGLY:
        refusals = [bundle for _, alike in groupby(sorted(refusals, key=_kind), _kind) for bundle in _bundles(alike)]
    place = topic, partition, record.offset, record.timestamp
    letters = []
    for number, each in enumerate(refusals):
        fields = letter_id(log, *place, number, each.data), *place, each.reason, each.detail, each.data, record.key
        stamp = refused_stamp(Source(topic, partition, log), record.offset, record.timestamp, number)
        letters.append(Letter(*fields, stamp=stamp_text(stamp)))
    return letters


def refused_stamp(source: Source, offset: int, timestamp: int, part: int = 0) -> Stamp:
    """Places a part that could not be decoded after the record before, and before the rest of its own record."""
    return source.code, (offset << PLACE_BITS) - 2 ** (PLACE_BITS - 1) + part * PART_ROWS, timestamp, False


def stamp_text(stamp: Stamp) -> str:
    return msgspec.json.encode(stamp).decode()


def parse_stamp(text: str | bytes) -> Stamp | None:
    """
    >>> parse_stamp(stamp_text((7, 2**20, 1773489744249, True))), parse_stamp("[-1,0,0,true]"), parse_stamp("")
    ((7, 1048576, 1773489744249, True), None, None)
    """
    try:
        stamp = msgspec.json.decode(text, type=Stamp)
    except (msgspec.DecodeError, ValueError):
        return None
    return stamp if 0 <= stamp[0] < 2**32 and max(map(abs, stamp)) < 2**62 else None


def replayed_stamp(headers: Iterable[tuple[str, bytes | None]]) -> Stamp | None:
    return parse_stamp(dict(headers).get(STAMP_HEADER) or b"")


def _kind(refusal: Refusal) -> tuple[str, bool]:
    return refusal.reason, refusal.reason == "syntax" or not refusal.data.startswith(b"{")


def _bundles(alike: Iterator[Refusal]) -> Iterator[Refusal]:
    """JSON objects as an array and anything else a line each, so that a replay can part them again."""
    parts = list(alike)
    offsets = accumulate(len(part.data) + 1 for part in parts)
    for _, bundle in groupby(zip(offsets, parts, strict=True), lambda pair: pair[0] // BUNDLE_BYTES):
        first, *others = members = [part for _, part in bundle]
        pieces = [member.data for member in members]
        data = b"\n".join(pieces) if _kind(first)[1] else b"[%b]" % b",".join(pieces)
        yield structs.replace(first, data=data, detail=f"{first.detail} So were {len(others):,} more of this record.")


def letter_id(*place: object) -> str:
    return hashlib.blake2b(repr(place).encode(), digest_size=8).hexdigest()


def as_sent(batch: Readings, rows: Iterable[int]) -> Iterator[bytes]:
    """These readings, back in the native form. Only a sensor's first has its labels, since they can be long."""
    labels = dict(batch.labels)
    for row in rows:
        sensor, time = batch.sensors[batch.sensor[row]], moment(int(batch.times[row]))
        record = {"sensor": sensor, "ts": time, "values": batch.row(row)}
        if sensor in labels:
            record["labels"] = labels.pop(sensor)
        yield msgspec.json.encode(record)

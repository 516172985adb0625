"""A dead letter: the refused bytes as the record's value, and their story in its headers."""

import hashlib
from typing import Any, Literal, Self, get_args

import msgspec
from msgspec import Struct, structs

from detectors.readings import Readings
from stream.alerts import moment
from stream.formats.records import Reason

KEPT_BYTES = 900_000  # of a value, and a tenth of that of a key: with the headers, under a broker's default limit
DETAIL_LENGTH = 2000

ServiceReason = Literal["capacity", "closed", "stray", "command", "lost"]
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

    def record(self) -> dict[str, Any]:
        """The arguments of either client library's `send`."""
        story = structs.asdict(self) | {"cut": self.cut or len(self.data) > KEPT_BYTES}
        story["detail"] = self.detail[:DETAIL_LENGTH]
        del story["data"], story["key"]
        headers = [(name, str(value).encode(errors="backslashreplace")) for name, value in story.items()]
        return {"key": self.key and self.key[: KEPT_BYTES // 10], "value": self.data[:KEPT_BYTES], "headers": headers}

    @classmethod
    def lost(cls, partition: tuple[str, int], log: str, offset: int, detail: str) -> Self:
        """Stands in for records that are gone, so that their loss is on record."""
        return cls(letter_id(*partition, log, offset), *partition, offset, 0, "lost", detail)

    @classmethod
    def of(cls, record: Any) -> Self:
        story = {name: value.decode() for name, value in record.headers}
        return msgspec.convert(story | {"data": record.value or b"", "key": record.key}, cls, strict=False)


def letter_id(*place: object) -> str:
    return hashlib.blake2b(repr(place).encode(), digest_size=8).hexdigest()


def as_sent(batch: Readings, row: int) -> bytes:
    """A decoded reading, back in the native form."""
    sensor, time = batch.sensors[batch.sensor[row]], moment(int(batch.times[row]))
    return msgspec.json.encode({"sensor": sensor, "ts": time, "values": batch.row(row)})

"""What the decoders take and give."""

from decimal import Decimal
from typing import Literal, Protocol

import msgspec

from detectors.ledger.months import month_name

Reason = Literal["syntax", "shape", "name", "time", "future", "value", "limit", "scale", "confluent_framed"]


class Record(Protocol):
    """A Kafka record, as either client library gives it."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def timestamp(self) -> int: ...  # milliseconds


class Refusal(msgspec.Struct, frozen=True, tag=True, array_like=True):
    """Something that could not be used, on its way to the dead-letter topic."""

    index: int  # the record's place in its batch
    data: bytes  # only the part that was not used, so that replaying it counts nothing twice
    reason: Reason
    detail: str  # the cause and the fix


class Entry(msgspec.Struct, frozen=True, tag=True, array_like=True, gc=False):
    """An amount that adds to its item. The same id again replaces it."""

    ledger: str
    book: str
    id: str | None
    month: int  # year * 12 + month - 1
    item: str
    amount: Decimal
    day: int = 1  # of the month, in the ledger's zone


class Void(msgspec.Struct, frozen=True, tag=True, array_like=True, gc=False):
    """Withdraws an entry. Without a book, from whichever book of the ledger holds it."""

    ledger: str
    book: str | None
    id: str


class Figures(msgspec.Struct, frozen=True, tag=True, array_like=True):
    """Items stated outright, as a report does."""

    ledger: str
    book: str
    month: int
    figures: dict[str, Decimal]


class Close(msgspec.Struct, frozen=True, tag=True, array_like=True, gc=False):
    """The month is complete."""

    ledger: str
    book: str
    month: int


LedgerRecord = Entry | Void | Figures | Close


def to_json(record: LedgerRecord) -> bytes:
    """The record as a producer would write it.

    >>> to_json(Close("cigarettes", "changsha", 2026 * 12 + 2))
    b'{"ledger":"cigarettes","book":"changsha","month":"2026-03","close":true}'
    """
    fields: dict[str, object] = {"ledger": record.ledger, "book": record.book}
    match record:
        case Entry():
            date = f"{month_name(record.month)}-{record.day:02}"
            fields.update(id=record.id, date=date, item=record.item, amount=record.amount)
        case Void():
            fields.update(id=record.id, void=True)
        case Figures():
            fields.update(month=month_name(record.month), figures=record.figures)
        case Close():
            fields.update(month=month_name(record.month), close=True)
    return msgspec.json.encode({name: value for name, value in fields.items() if value is not None})

"""How books lie in a shard's tables.

books      subject → BookState               auditors   subject → the auditor's own format
months     month and subject → MonthTotals   verdicts   month and subject → Verdict
relations  month and subject → the relations that the month was judged by

`entries` and `journal` describe the tables of single entries.
"""

import zlib
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import ClassVar

import msgspec
from msgspec import Struct

from detectors.entries import Entry, Void
from detectors.ledger import Verdict
from state.commit import Lease
from state.store import Tables

FOREVER = 2**62
# The stamp of what release 0.1.0 stored, which kept none. Any record that has been read since is later.
MIGRATED = (0, 0, -2, False)


class Figure(Struct, frozen=True, tag=True, array_like=True, gc=False):
    """What a record of figures says of one item. Only its stamp orders it."""

    amount: Decimal
    version: ClassVar[None] = None
    position: ClassVar[None] = None


class Claim(Struct, frozen=True, array_like=True, gc=False):
    """One of the records that compete for an id or a figure, followed by the fields of its `packs.STAMP`."""

    record: Entry | Void | Figure
    source: int
    position: int
    time: int
    brokered: bool
    day: int = 0  # on which a void or a rival was entered, counted from 1970


class MonthTotals(Struct, array_like=True):
    figures: dict[str, Decimal] = {}
    sums: dict[str, Decimal] = {}
    counts: dict[str, int] = {}  # how many entries each sum holds; an item with none is absent
    coarser: dict[str, dict[int, int]] = {}  # how many of them have each number of decimal places, if fewer than it
    claims: dict[str, list[Claim]] = {}  # the records that compete for each figure

    @property
    def amounts(self) -> dict[str, Decimal]:
        """Each item's stated figure or, if it has none, the sum of its entries."""
        return self.sums | self.figures


class Review(Struct, frozen=True, tag=True, array_like=True):
    month: int
    figures: dict[str, Decimal]
    sums: dict[str, Decimal]
    chunks: int = 0  # of the month's journal that make up these sums, or 0 if the journal does not have them all


class Rebuild(Struct, frozen=True, tag=True, array_like=True):
    """Start a new auditor, and take it through all the book's closed months."""

    reviews: list[Review]
    changed: list[int]  # the months that have changed or gone since their last audit
    frozen: list[int]  # the months whose alerts must stay as they are


class Teach(Struct, frozen=True, tag=True, array_like=True):
    month: int
    wrong: list[str]


Job = Review | Rebuild | Teach
Relations = list[str] | None


class BookState(Struct):
    """All of a book but its months and its auditor."""

    months: set[int] = set()  # that have data
    items: set[str] = set()
    closed: int = -1  # This month and all before it are closed.
    first: int = FOREVER  # the earliest month handed to the auditor
    reviewed: int = -1  # the latest month handed to the auditor
    stale: set[int] = set()  # months that the auditor has not seen as they now are
    due: int = FOREVER  # when the stale months that are closed go to the auditor
    overdue: int = FOREVER  # the latest time to which that can be postponed
    outdated: bool = False  # whether the auditor knows items that the book no longer has
    jobs: list[Job] = []
    chunks: dict[int, int] = {}  # the length of each month's journal
    unjournalled: set[int] = set()  # months with entries from before journals were kept
    frozen: set[int] = set()  # months that can no longer change
    freezes: int = FOREVER  # when more of them freeze
    retiring: set[int] = set()  # frozen months whose journal, verdict or resolved alert is still stored
    checksums: dict[int, int] = {}  # of each stored verdict, so that a group's audit can tell which have changed
    dismissed: dict[int, list[str]] = {}  # the items that a user called normal after a group's audit named them
    heard: int = 0  # when the last record arrived
    silent: bool = False
    audited: int = 0  # how many months the auditor has seen
    model: str = ""
    relations: list[str] = []  # given or discovered
    currency: str | None = None  # as its records gave it; a name such as "store.NYC" does not tell


encode = msgspec.msgpack.Encoder().encode
_decode_book = msgspec.msgpack.Decoder(BookState).decode
_decode_month = msgspec.msgpack.Decoder(MonthTotals).decode
_decode_verdict = msgspec.msgpack.Decoder(Verdict).decode
_decode_relations = msgspec.msgpack.Decoder(list[str]).decode


def month_field(subject: str, month: int) -> str:
    return f"{month} {subject}"


def read_books(tables: Tables) -> dict[str, BookState]:
    return {subject: _decode_book(data) for subject, data in tables.scan("books")}


def read_book(tables: Tables, subject: str) -> BookState | None:
    return _decode_book(data) if (data := tables.get("books", subject)) else None


def read_months(tables: Tables | Lease, subject: str, months: Iterable[int]) -> dict[int, MonthTotals]:
    months = sorted(months)
    stored = tables.lookup("months", [month_field(subject, month) for month in months])
    return {month: _decode_month(data) for month, data in zip(months, stored, strict=True) if data}


def read_verdict(tables: Tables | Lease, subject: str, month: int) -> Verdict | None:
    """Kept for as long as the month can be restated."""
    [data] = tables.lookup("verdicts", [month_field(subject, month)])
    return _decode_verdict(data) if data else None


def read_judged(tables: Tables | Lease, subjects: list[str], month: int) -> Iterator[tuple[Verdict | None, Relations]]:
    """For each of these books, the month's verdict and the relations that it was judged by."""
    fields = [month_field(subject, month) for subject in subjects]
    for verdict, relations in zip(tables.lookup("verdicts", fields), tables.lookup("relations", fields), strict=True):
        yield _decode_verdict(verdict) if verdict else None, _decode_relations(relations) if relations else None


def read_auditors(lease: Lease, subjects: list[str]) -> list[bytes | None]:
    return lease.lookup("auditors", subjects)


def write_book(lease: Lease, subject: str, state: BookState, months: dict[int, MonthTotals]) -> None:
    lease.put("books", subject, encode(state))
    for month, totals in months.items():
        lease.put("months", month_field(subject, month), encode(totals))


def write_audit(lease: Lease, subject: str, auditor: bytes, verdicts: list[Verdict]) -> None:
    lease.put("auditors", subject, auditor)
    for verdict in verdicts:
        lease.put("verdicts", month_field(subject, verdict.month), encode(verdict))


def write_for_group(lease: Lease, subject: str, state: BookState, verdict: Verdict, relations: list[str]) -> None:
    """What a group's audit needs beside the verdict."""
    if verdict.labels:
        state.checksums[verdict.month] = zlib.crc32(encode(verdict))
        lease.put("relations", month_field(subject, verdict.month), encode(relations))
    else:
        state.checksums.pop(verdict.month, None)


def drop_verdict(lease: Lease, subject: str, month: int) -> None:
    lease.drop("relations", month_field(subject, month))
    lease.drop("verdicts", month_field(subject, month))


def drop_book(lease: Lease, subject: str, months: Iterable[int]) -> None:
    lease.drop("books", subject)
    lease.drop("auditors", subject)
    for month in months:
        lease.drop("months", month_field(subject, month))
        drop_verdict(lease, subject, month)

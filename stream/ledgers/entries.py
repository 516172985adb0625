"""What each entry with an id added, kept so that it can be replaced or withdrawn.

An entry lies under its ledger and id, so that a void without a book finds it in one look. Where another book's entry is
there already, it lies under its book and id, and from then on that book's ids are sought in both places.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import chain, compress

import msgspec

from state.commit import Lease
from stream.formats.records import Entry, LedgerRecord, Void
from stream.ledgers.shelf import encode

MOST_LOOKUPS = 100_000  # in one call to Redis; more makes fewer calls, and holds Redis up for longer


class Booked(msgspec.Struct, frozen=True, array_like=True, gc=False):
    ledger: str
    book: str
    month: int
    item: str
    amount: Decimal

    @property
    def subject(self) -> str:
        return f"{self.ledger}/{self.book}"


_decode = msgspec.msgpack.Decoder(Booked).decode


class Entries:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._cursor, self._sweeps = 0, 1  # where the sweep stands, and how often it must yet reach the end
        self._found: dict[str, bytes] = {}  # those that the records in hand name
        self._sharing: defaultdict[str, set[str]] = defaultdict(
            set
        )  # by ledger: the books that had an id already taken
        for field, _ in lease.tables.scan("sharing"):
            ledger, _, book = field.partition("/")
            self._sharing[ledger].add(book)

    def is_too_much(self, records: Sequence[LedgerRecord]) -> bool:
        """Whether `fetch` should have these records in parts, for their voids that must be sought in many books."""
        sharing = sum(map(len, self._sharing.values()))
        return sharing > 0 and (sum(each.book is None for each in records) - 1) * sharing > MOST_LOOKUPS

    def fetch(self, records: Sequence[LedgerRecord]) -> set[str | None]:
        """Read all that these records may need, in one call. Gives their ids that are known, or come twice."""
        named = [each for each in records if (type(each) is Entry or type(each) is Void) and each.id is not None]
        ids = [each.id for each in named]
        repeated = {id_ for id_, count in Counter(ids).items() if count > 1} if len(set(ids)) < len(ids) else set()
        if self._sharing:
            places = list(map(self._places, named))
            fields, ids = list(chain(*places)), [id_ for id_, own in zip(ids, places, strict=True) for _ in own]
        else:
            fields = _common_fields(named)
        stored = self._lease.lookup("entries", fields)
        self._found = dict(zip(compress(fields, stored), filter(None, stored), strict=True))
        return repeated.union(compress(ids, stored))

    def add_new(self, entries: list[Entry]) -> None:
        """Keep entries whose ids are neither known nor repeated."""
        for field, stored in zip(_common_fields(entries), _encoded(entries), strict=True):
            self._lease.put("entries", field, stored)

    def replace(self, entry: Entry) -> list[Booked]:
        """Keep any entry, and give the one that it replaces."""
        replaced, (field,) = self.withdraw(entry), _common_fields([entry])
        if field in self._found:
            field = _own_field(entry.book, entry)
            if entry.book not in self._sharing[entry.ledger]:
                self._sharing[entry.ledger].add(entry.book)
                self._lease.put("sharing", f"{entry.ledger}/{entry.book}", b"")
        (self._found[field],) = _encoded([entry])
        self._lease.put("entries", field, self._found[field])
        return replaced

    def withdraw(self, record: Entry | Void) -> list[Booked]:
        """Forget and give each entry with this id, in the record's book if it names one."""
        withdrawn = []
        for field in self._places(record):
            if (stored := self._found.get(field)) and record.book in (None, (booked := _decode(stored)).book):
                del self._found[field]
                self._lease.drop("entries", field)
                withdrawn.append(booked)
        return withdrawn

    def expire(self) -> None:
        """Some month can no longer change, so the whole table is to be swept."""
        self._sweeps = 2 if self._cursor else 1

    def sweep(self, oldest: Callable[[str], int]) -> None:
        """Forget a few of the ids whose month is before their book's oldest."""

        def is_old(stored: bytes) -> bool:
            booked = _decode(stored)
            return booked.month < oldest(booked.subject)

        if self._sweeps:
            self._cursor, page = self._lease.tables.page("entries", self._cursor)
            self._sweeps -= not self._cursor
            old = [field for field, stored in page.items() if is_old(stored)]
            for field, stored in zip(old, self._lease.lookup("entries", old), strict=True):
                if stored and is_old(stored):  # unless the id has just been used again
                    self._lease.drop("entries", field)

    def _places(self, record: Entry | Void) -> list[str]:
        common, sharing = _common_fields([record]), self._sharing.get(record.ledger, ())
        if record.book is None:
            return [*common, *(_own_field(book, record) for book in sorted(sharing))]
        return [*common, _own_field(record.book, record)] if record.book in sharing else common


def _encoded(entries: list[Entry]) -> list[bytes]:
    return [encode(Booked(each.ledger, each.book, each.month, each.item, each.amount)) for each in entries]


def _common_fields(records: Sequence[Entry | Void]) -> list[str]:
    return [f"{record.ledger}/{record.id}" for record in records]


def _own_field(book: str, record: Entry | Void) -> str:
    """No ledger's name is empty or has a slash, so with the book's length no two entries have the same field."""
    return f"/{record.ledger}/{len(book)} {book}{record.id}"

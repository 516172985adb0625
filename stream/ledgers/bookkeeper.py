"""One shard of books, from arriving records to staged state and alerts.

Every record waits until all partitions have passed it, and they are applied in order of arrival. So a replacement
follows its entry and a close its month, whichever partitions they took.
"""

import decimal
from functools import cache
from typing import Any

import numpy as np

from detectors.ledger.months import REVISABLE, month_name, parse_month
from detectors.ledger.relations import parse
from stream.alerts import silence_alert, silence_over
from stream.formats.records import Close, Entry, Figures, LedgerRecord, Void, to_json
from stream.ledgers import shelf
from stream.ledgers.audits import Audits
from stream.ledgers.book import SILENCE, Book, Month, Standing, Teach
from stream.ledgers.reviews import Reviews
from stream.limits import ITEMS
from stream.service import metrics
from stream.service.hold import Hold
from stream.service.packs import Command, Feedback, LedgerRows
from stream.service.shard import Shard
from stream.settings import Settings

EXACT = decimal.Context(prec=60)  # the default of 28 digits would round large sums of fine amounts
LAST_DAY = 31
MOST_LOOKUPS = 100_000  # in one call to Redis, for voids that must be sought in every book


class Unbookable(Exception):
    """Its arguments are the reason and the detail of a dead letter."""


class Bookkeeper:
    def __init__(self, settings: Settings, audits: Audits, shard: Shard) -> None:
        self.shard, self._settings = shard, settings
        self._capacity = -(-settings.capacity.books // settings.kafka.shards)
        self._hold = Hold(shard.lease, LedgerRows)
        self._reviews = Reviews(settings, audits, shard)
        self._books: dict[str, Book] = {}
        self._changed: dict[str, Book] = {}
        self._entries: dict[str, bytes | None] = {}  # those that the records in hand name
        self._advanced = self._sweep = 0
        for subject, standing in shelf.read_standings(shard.lease.tables).items():
            revisable = (month for month in standing.months if month >= standing.oldest)
            self._open(subject, standing, shelf.read_months(shard.lease.tables, subject, revisable))
            self._reviews.notice(subject, standing)

    def step(self, arrivals: list[LedgerRows]) -> None:
        for rows in arrivals:
            self._hold.add(rows)
        if held := self._hold.open(self.shard.watermark):
            ripe = held.origin["arrived"] < self._hold.horizon
            self._hold.keep(held.take(np.flatnonzero(~ripe)))
            origin, going = held.origin[ripe], np.flatnonzero(ripe)
            self._enter(held.take(going[np.lexsort((origin["position"], origin["source"], origin["arrived"]))]))
        if (horizon := self.shard.watermark) > self._advanced:
            self._advanced = horizon
            for subject, book in self._books.items():
                if book.wake < horizon:
                    self._advance(subject, book, horizon - 1)
            self._sweep_entries()
        for subject in self._reviews.collect():
            self._changed[subject] = self._books[subject]
        self._write()
        self._reviews.submit()

    def obey(self, command: Command) -> None:
        alert = self.shard.alerts.get(command.alert) if isinstance(command, Feedback) else None
        book = self._books.get(command.subject)
        if not (isinstance(command, Feedback) and alert and alert.month and book):
            raise LookupError(f"that alert of {command.subject} is no longer open to feedback")
        if (month := parse_month(alert.month)) < book.standing.oldest:
            raise LookupError(_too_old(month, book.standing))
        book.standing.jobs.append(Teach(month, [] if command.normal else [found.name for found in alert.findings]))
        self._changed[command.subject] = book

    def _enter(self, rows: LedgerRows) -> None:
        records, lease = rows.records, self.shard.lease
        anywhere = [record for record in records if type(record) is Void and record.book is None]
        if len(anywhere) > 1 and len(anywhere) * len(self._books) > MOST_LOOKUPS:
            for half in np.array_split(np.arange(len(rows)), 2):
                self._enter(rows.take(half))
            return
        subjects = [f"{record.ledger}/{record.book}" for record in records]
        fields = [
            shelf.entry_field(subject, entry_id) if (entry_id := getattr(record, "id", None)) is not None else None
            for subject, record in zip(subjects, records, strict=True)
        ]
        named = [*filter(None, fields), *(field for void in anywhere for _, field in self._places(void))]
        self._entries = dict(zip(named, lease.lookup("entries", named), strict=True))
        refused = 0
        with decimal.localcontext(EXACT):
            for row, arrived in enumerate(rows.origin["arrived"].tolist()):
                try:
                    self._apply(records[row], subjects[row], fields[row], arrived)
                except Unbookable as refusal:
                    refused += 1
                    self.shard.refuse(rows.origin[row], to_json(records[row]), *refusal.args)
        self._entries = {}
        self.shard.counts[metrics.LEDGER_RECORDS] += len(rows) - refused

    def _apply(self, record: LedgerRecord, subject: str, field: Any, arrived: int) -> None:
        if type(record) is Void and record.book is None:
            return self._void_anywhere(record, arrived)
        if (book := self._books.get(subject)) is None:
            if len(self._books) >= self._capacity:  # a void too, or a replay would bring its entry back
                limit = self._settings.capacity.books
                raise Unbookable("capacity", f"there is no room for another book; raise capacity.books above {limit}")
            if type(record) is Void:
                return None
            book = self._open(subject, Standing(), {})
        self._hear(subject, book, arrived)
        standing = book.standing
        if type(record) is Entry:
            self._check(standing, record.month, (record.item,))
            if field:
                self._replace(book, field, shelf.encode((record.month, record.item, record.amount)))
            book.add(record.month, record.item, record.amount)
            book.reach(record.month, record.day)
        elif type(record) is Figures:
            self._check(standing, record.month, record.figures)
            book.state(record.month, record.figures)
            book.reach(record.month, LAST_DAY)
        elif type(record) is Close:
            book.close(record.month)
        else:
            self._replace(book, field, None)
        return None

    def _replace(self, book: Book, field: str, entry: bytes | None) -> None:
        if stored := self._entries[field]:
            month, item, amount = shelf.decode_entry(stored)
            if month >= book.standing.oldest:  # an older id is as good as forgotten, swept or not
                book.add(month, item, -amount, count=-1)
        self._entries[field] = self.shard.lease.writes["entries"][field] = entry

    def _void_anywhere(self, void: Void, arrived: int) -> None:
        for subject, field in self._places(void):
            if self._entries.get(field):
                self._hear(subject, self._books[subject], arrived)
                self._replace(self._books[subject], field, None)

    def _places(self, void: Void) -> list[tuple[str, str]]:
        """Each book that may hold the entry, and the field that it would have."""
        prefix = f"{void.ledger}/"
        return [(subject, shelf.entry_field(subject, void.id)) for subject in self._books if subject.startswith(prefix)]

    def _check(self, standing: Standing, month: int, items: Any) -> None:
        if month < standing.oldest:
            raise Unbookable("closed", _too_old(month, standing))
        if len(standing.items) + len(items) > ITEMS and len(standing.items.union(items)) > ITEMS:
            raise Unbookable("limit", f"a book has at most {ITEMS} items; split it into several books")

    def _open(self, subject: str, standing: Standing, months: dict[int, Month]) -> Book:
        ledger = self._settings.ledger(subject.partition("/")[0])
        standing.items |= _items_of(tuple(ledger.relations))  # they count towards the limit, reported or not
        self._books[subject] = book = Book(ledger, self._settings.kafka.allowance, standing, months)
        self.shard.census.books = len(self._books)
        return book

    def _hear(self, subject: str, book: Book, arrived: int) -> None:
        standing = book.standing
        if book.wake <= arrived:  # a row that an overfull hold let go early must not hurry the audit
            self._advance(subject, book, min(arrived, self.shard.watermark))
        if standing.silent:
            standing.silent, book.wake = False, arrived
            self.shard.announce(silence_over(subject, standing.heard, arrived))
        if arrived > standing.heard:
            standing.heard = arrived
        self._changed[subject] = book

    def _advance(self, subject: str, book: Book, to: int) -> None:
        was_silent = book.standing.silent
        book.advance(to)
        if book.standing.silent and not was_silent:
            self.shard.announce(silence_alert(subject, book.standing.heard, SILENCE))
        self._changed[subject] = book

    def _write(self) -> None:
        lease = self.shard.lease
        while self._changed:
            subject, book = self._changed.popitem()
            lease.put("books", subject, shelf.encode(book.standing))
            while book.changed:
                month = book.changed.pop()
                lease.put("months", shelf.month_field(subject, month), shelf.encode(book.months[month]))
            if len(book.months) > REVISABLE:  # older ones stay in Redis, for `export`
                book.months = {month: each for month, each in book.months.items() if month >= book.standing.oldest}
            self._reviews.notice(subject, book.standing)

    def _sweep_entries(self) -> None:
        """Forget ids whose month can no longer change, a few at each turn."""
        if not self._books:
            return
        lease = self.shard.lease
        self._sweep, entries = lease.tables.page("entries", self._sweep)
        for field, stored in entries.items():
            oldest = self._books[shelf.subject_of_entry(field)].standing.oldest
            if shelf.decode_entry(stored)[0] < oldest and field not in lease.writes.get("entries", ()):
                lease.drop("entries", field)


@cache
def _items_of(relations: tuple[str, ...]) -> set[str]:
    return {item for relation in relations for item in parse(relation).items}


def _too_old(month: int, standing: Standing) -> str:
    return (
        f"{month_name(month)} can no longer change: only the last {REVISABLE} audited months can, "
        f"from {month_name(standing.oldest)}; book the amount in one of those"
    )

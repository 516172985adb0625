"""Enters ledger records in their books, and keeps each book's clock."""

import decimal
from collections import deque
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple

from msgspec import structs

from detectors.entries import EXACT, Entry, Figures, LedgerRecord, Rival, Void
from detectors.ledger.months import REVISABLE, month_name
from detectors.ledger.relations import parse
from state import journal
from state.books import MIGRATED, BookState, Claim, Figure, MonthTotals, drop_book, encode, read_books
from state.commit import Lease
from state.entries import EntryIndex
from state.packs import Stamp
from stream.books import currencies, ordering
from stream.books.book import DAY, SILENCE, Book
from stream.clock import now
from stream.limits import ITEMS
from stream.records.alerts import Alert, silence_alert, silence_over
from stream.settings import Ledger, Settings

LAST_DAY = 31
VOID_DAYS = 31 * REVISABLE  # A void is remembered for as long as an entry of the same day would be.
SWEEP = 30 * DAY  # Voids and rivals expire even in a shard where no month ever freezes.


class Complaint(NamedTuple):
    """A row that needs a dead letter. One whose reason is "order" has been used, and any other has not."""

    row: int
    reason: str
    detail: str


class Unbookable(Exception):
    """Its arguments are the reason and the detail of a dead letter."""


class Bookkeeper:
    """The books of one shard. Months that are ready for an audit gather in each book's `jobs`."""

    def __init__(self, lease: Lease, settings: Settings, ledger: Callable[[str], Ledger]) -> None:
        self.books: dict[str, Book] = {}
        self.changed: dict[str, Book] = {}  # since the last `write`
        self.alerts: deque[Alert] = deque()  # of silence, for the caller to take
        self._rivals: list[tuple[Rival, Stamp]] = []
        self._lease, self._settings, self._ledger = lease, settings, ledger
        self._capacity = -(-settings.capacity.books // settings.kafka.shards)
        self._entries = EntryIndex(lease)
        self._advanced = self._watermark = 0
        for subject, state in read_books(lease.tables).items():
            self._open(subject, state)

    def enter(
        self, records: Sequence[LedgerRecord | Rival], stamps: Sequence[Stamp], arrivals: Sequence[int], watermark: int
    ) -> list[Complaint]:
        """The stamps decide which records stand. The times of arrival decide only when months are audited."""
        books, complaints, self._watermark = self.books, [], watermark
        placed: list[Any] = [_stand_in(each) if type(each) is Rival else each for each in records]
        with decimal.localcontext(EXACT):
            for rows in self._entries.batches(placed):
                contested = set[str]()  # ids whose claims may have spread to other fields since the fetch
                homes = self._entries.fetch(placed[rows])
                for row, record, arrived, home in zip(count(rows.start), records[rows], arrivals[rows], homes):
                    book = books.get(subject := f"{record.ledger}/{record.book}")
                    if book and type(record) is Entry and record.id not in contested:
                        source, position, time, brokered = stamps[row]  # A call with a star is slower.
                        claim = Claim(record, source, position, time, brokered)
                        if home and self._settle_quickly(book, subject, claim, home, arrived):
                            continue
                        if record.id is None and book.add_quickly(record, arrived):
                            continue
                    elif home and type(record) is Rival and record.entry.id not in contested:
                        claim = _dated(record.entry, stamps[row])
                        if self._settle_quickly(None, subject, claim, home, arrived):
                            continue
                    if isinstance(named := placed[row], Entry | Void) and named.id is not None:
                        contested.add(named.id)
                    try:
                        if doubt := self._apply(record, subject, stamps[row], arrived):
                            complaints.append(Complaint(row, "order", doubt))
                    except Unbookable as refusal:
                        complaints.append(Complaint(row, *refusal.args))
        return complaints

    def take_rivals(self) -> list[tuple[Rival, Stamp]]:
        """The rivals that the caller must now enter, in whichever shards their books lie."""
        rivals, self._rivals = self._rivals, []
        return rivals

    def advance(self, watermark: int) -> None:
        """Do all that falls due before this time. Every record that arrived before it has been entered."""
        if watermark > self._advanced:
            if self._advanced and watermark // SWEEP > self._advanced // SWEEP:
                self._entries.expire()
            self._advanced = watermark
            for book in self.books.values():
                if book.wake < watermark:
                    self._advance(book, watermark - 1)
            self._entries.sweep(self._is_old)

    def forget(self, subject: str) -> None:
        """Drop all that is stored of a book, but for its alerts. Of another shard's book, only rivals are here."""
        self._entries.forget(subject, partial(currencies.outliving, subject))
        if book := self.books.pop(subject, None):
            state = book.state
            self.changed.pop(subject, None)
            drop_book(self._lease, subject, state.months.union(state.chunks, state.frozen, state.unjournalled))
            for month, chunks in state.chunks.items():
                journal.drop(self._lease, subject, month, chunks)

    def write(self) -> dict[str, Book]:
        """Stage the books that have changed, and give them."""
        changed, self.changed = self.changed, {}
        for book in changed.values():
            book.write()
        return changed

    def _apply(self, record: LedgerRecord | Rival, subject: str, stamp: Stamp, arrived: int) -> str | None:
        """Gives a message if the record could not be ordered against another."""
        if isinstance(record, Rival):
            known = len(self._rivals)
            doubt = self._settle(_stand_in(record), _dated(record.entry, stamp), arrived)
            return doubt if len(self._rivals) > known else None  # Within one currency, that book reports it.
        if book := None if record.book is None else self.books.get(subject):
            self._hear(book, arrived)
        if isinstance(record, Void):
            return self._settle(record, _dated(record, stamp), arrived)
        if not book:
            if len(self.books) >= self._capacity:
                limit = self._settings.capacity.books
                raise Unbookable("capacity", f"there is no room for another book; raise capacity.books above {limit}")
            self._hear(book := self._open(subject, BookState()), arrived)
        if isinstance(record, Entry | Figures) and record.currency:
            book.state.currency = record.currency
        doubt = None
        if isinstance(record, Entry):
            self._check(book, record.month, (record.item,))
            if record.id is None:
                book.add(record)
            else:
                doubt = self._settle(record, Claim(record, *stamp), arrived)
            book.reach(record.month, record.day)
        elif isinstance(record, Figures):
            self._check(book, record.month, record.figures)
            doubt = self._report(book, record, stamp)
            book.reach(record.month, LAST_DAY)
        else:
            book.close(record.month)
        return doubt

    def _settle_quickly(self, book: Book | None, subject: str, claim: Claim, field: str, arrived: int) -> bool:
        """Enter an entry that is new, or that plainly replaces the only other of its id. Says whether it did.

        A rival comes without a `book`.
        """
        entry: Any = claim.record
        claims = self._entries.claims_alone(field, subject)
        if claims is None or len(claims) > 1:
            return False
        old, merged = (claims[0].record, ordering.overtake(claims[0], claim)) if claims else (None, [claim])
        if not (merged and (old is None or (type(old) is Entry and old.book == entry.book))):
            return False
        if book and not book.add_quickly(entry, arrived, old):
            return False
        self._entries.store_alone(field, subject, merged)
        return True

    def _settle(self, record: Entry | Void, claim: Claim, arrived: int) -> str | None:
        """Set a record against the others of its id, in each book that it applies to."""
        message = None
        for scope, stored, field in self._entries.rivals(record, ordering.merge):
            if book := self.books.get(scope):
                self._catch_up(book, arrived)
            claims, before = stored, currencies.booked(ordering.standing(stored), scope)
            if book and before and before.month in book.state.frozen:
                claims, before = [], None  # The id counts as forgotten, even before it is swept.
            merged = ordering.merge(claims, claim)
            self._entries.store(field, scope, merged)
            if isinstance(record, Entry) and not record.currency:
                self._rivals += currencies.introductions(claims, claim)
            after = currencies.booked(stands := ordering.standing(merged), scope)
            if book and encode(after) != encode(before):
                if before:
                    self._hear(book, arrived)
                    book.withdraw(before, record.id or "")
                if after and after.month not in book.state.frozen:
                    self._hear(book, arrived)
                    book.add(after)
            if why := ordering.doubt(claims, claim):
                kept = f"{stands.amount:f} for {stands.item}" if isinstance(stands, Entry) else "the void"
                message = (
                    f'this record and another with the id "{record.id}" {why}, so their order is unknown and {kept} '
                    'stands; send the right one again with a higher "version", and give each record of an id its own'
                )
        return message

    def _report(self, book: Book, record: Figures, stamp: Stamp) -> str | None:
        message, month = None, record.month
        for item, amount in record.figures.items():
            claim = Claim(Figure(amount), *stamp)
            totals = book.months.get(month, MonthTotals())
            claims = totals.claims.get(item, [])
            if not claims and item in totals.figures:
                claims = [Claim(Figure(totals.figures[item]), *MIGRATED)]
            merged = ordering.merge(claims, claim)
            figure = ordering.standing(merged)
            assert isinstance(figure, Figure)
            book.report(month, item, figure.amount)
            book.months[month].claims[item] = merged
            if why := ordering.doubt(claims, claim):
                message = (
                    f'this figure for "{item}" and another {why}, so their order is unknown and {figure.amount:f} '
                    "stands; send the right one again, and give a book's records the same Kafka key"
                )
        return message

    def _check(self, book: Book, month: int, items: Collection[str]) -> None:
        if month in book.state.frozen:
            first = month_name(max(book.state.frozen) + 1)
            raise Unbookable(
                "closed",
                f"{month_name(month)} can no longer change: only the last {REVISABLE} audited months can, "
                f"from {first}; book the amount in one of those",
            )
        if not book.has_room(items, _items_of(tuple(book.ledger.relations)), ITEMS):
            raise Unbookable("limit", f"a book has at most {ITEMS} items; split it into several books")

    def _is_old(self, scope: str, claim: Claim) -> bool:
        if entry := currencies.booked(claim.record, scope):
            return scope in self.books and entry.month in self.books[scope].state.frozen
        return claim.day < now() // DAY - VOID_DAYS

    def _open(self, subject: str, state: BookState) -> Book:
        ledger = self._ledger(name := subject.partition("/")[0])
        state.items |= _items_of(tuple(ledger.relations))  # They count towards the limit even if never reported.
        self._entries.ledgers.add(name)
        self.books[subject] = book = Book(self._lease, subject, state, ledger, self._settings.kafka.allowance)
        return book

    def _hear(self, book: Book, arrived: int) -> None:
        state = book.state
        self._catch_up(book, arrived)
        if state.silent:
            state.silent, book.wake = False, arrived
            self.alerts.append(silence_over(book.subject, state.heard, arrived))
        if arrived > state.heard:
            state.heard = arrived
        self.changed[book.subject] = book

    def _catch_up(self, book: Book, arrived: int) -> None:
        if book.wake <= arrived:  # A full reorder buffer lets rows go early, which must not hurry the audit.
            self._advance(book, min(arrived, self._watermark))

    def _advance(self, book: Book, to: int) -> None:
        was_silent, frozen = book.state.silent, len(book.state.frozen)
        book.advance(to)
        if len(book.state.frozen) > frozen:
            self._entries.expire()
        if book.state.silent and not was_silent:
            self.alerts.append(silence_alert(book.subject, book.state.heard, SILENCE))
        self.changed[book.subject] = book


def _stand_in(rival: Rival) -> Entry:
    """An entry that would compete with the same records."""
    return structs.replace(rival.entry, book=rival.book, currency=rival.currency)


def _dated(record: Entry | Void, stamp: Stamp) -> Claim:
    """A claim that is in no month of its book, and so expires by its age."""
    return Claim(record, *stamp, day=now() // DAY)


@cache
def _items_of(relations: tuple[str, ...]) -> set[str]:
    return {item for relation in relations for item in parse(relation).items}

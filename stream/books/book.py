"""One book's months: what they hold, when each is complete, and when it can no longer change."""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from zoneinfo import ZoneInfo

from detectors.entries import Entry
from detectors.ledger.months import REVISABLE
from detectors.readings import SECOND
from state import journal
from state.books import FOREVER, BookState, MonthTotals, Rebuild, Review, drop_verdict, encode, read_months, write_book
from state.commit import Lease
from stream.books import totals
from stream.records.times import microseconds, month_start
from stream.settings import Ledger

DAY = 86400 * SECOND
QUIET = DAY  # The clock closes or freezes a month only after this long. A pause in a backfill is shorter.
SILENCE = 62 * DAY  # By then a book that reports once a month has surely missed a report.
SILENCE_MONTHS = 3  # A book with fewer months has no habit of reporting, so it cannot fall silent.
LONGEST_WAIT = 60 * SECOND  # A trickle of late entries postpones an audit by this much at most.


class Book:
    """Time comes in with the records. Frozen months stay in Redis alone, for `export` and for a new auditor."""

    def __init__(self, lease: Lease, subject: str, state: BookState, ledger: Ledger, allowance: int) -> None:
        self.subject, self.state, self.ledger = subject, state, ledger
        self.months = read_months(lease, subject, state.months - state.frozen)
        self.changed: set[int] = set()  # months to write
        self.wake = 0  # `advance` has nothing to do before this time.
        self._lease, self._allowance = lease, allowance
        self._lines: defaultdict[int, list[journal.Line]] = defaultdict(list)  # not yet in each month's journal
        self._may_have_unused_items = True

    def add(self, entry: Entry) -> None:
        totals.add(self._mark_stale(entry.month), entry.item, entry.amount)
        self.state.items.add(entry.item)
        self._lines[entry.month].append(entry)

    def add_quickly(self, entry: Entry, arrived: int, replaced: Entry | None = None) -> bool:
        """Add an entry if it only changes a total that is already under way, as most do. Says whether it did."""
        state, month, item, amount = self.state, entry.month, entry.item, entry.amount
        if not (state.heard <= arrived < self.wake and month in self._lines) or state.silent:
            return False
        if entry.currency and not state.currency:
            return False
        own = self.months[month]
        if month - state.closed > 1 + (entry.day <= self.ledger.grace_days) or item not in own.sums:
            return False
        if replaced:
            if replaced.month != month:
                return False
            if replaced.amount == amount and encode(replaced) == encode(entry):  # It was only sent again.
                state.heard = arrived
                return True
            if own.counts[replaced.item] == 1:
                return False
            totals.withdraw(own, replaced.item, replaced.amount)
            self._lines[month].append(entry.id or "")
        totals.add(own, item, amount)
        self._lines[month].append(entry)
        state.heard = arrived
        if month <= state.closed:
            self._postpone(arrived)
        return True

    def withdraw(self, entry: Entry, id_: str) -> None:
        state, month = self.state, self._mark_stale(entry.month)
        totals.withdraw(month, entry.item, entry.amount)
        self._lines[entry.month].append(id_)
        self._may_have_unused_items |= entry.item not in month.sums
        if not (month.sums or month.figures):  # Had the void come first, the month would never have existed.
            state.months.remove(entry.month)
            if entry.month > state.reviewed:
                state.stale.remove(entry.month)

    def report(self, month: int, item: str, figure: Decimal) -> None:
        stated = self.months[month].figures.get(item) if month in self.months else None
        if stated is None or stated.compare_total(figure):
            self._mark_stale(month).figures[item] = figure
            self.state.items.add(item)
        self.changed.add(month)

    def has_room(self, items: Collection[str], needed: set[str], limit: int) -> bool:
        """Items whose entries were all withdrawn give up their places, unless a relation needs them."""
        state = self.state

        def fits() -> bool:
            return len(state.items) + sum(item not in state.items for item in items) <= limit

        if self._may_have_unused_items and not fits():
            used = needed.union(*(month.amounts for month in self._all_months().values()))
            state.outdated |= used != state.items and state.reviewed >= 0  # The auditor never forgets an item.
            state.items, self._may_have_unused_items = used, False
        return fits()

    def reach(self, month: int, day: int) -> None:
        """The book's data has come to this date, which closes each month whose grace period is over."""
        passed = month - (1 if day > self.ledger.grace_days else 2)
        if passed <= self.state.closed:
            return
        postdated = self._end(passed) + self.ledger.grace_days * DAY > self.state.heard
        # A lone record, a year or more past all others, may be a slip of the year.
        isolated = self.state.months.isdisjoint(range(month - 11, month))
        if not postdated and not (isolated and sum(self.months.get(month, MonthTotals()).counts.values()) < 2):
            self.close(passed)

    def close(self, month: int, at: int | None = None) -> None:
        state = self.state
        if month > state.closed:
            state.closed = month
            if min(state.stale, default=FOREVER) <= month:
                self._postpone(state.heard if at is None else at)

    def advance(self, to: int) -> None:
        """Do what falls due up to the time `to`, with the same outcome however seldom this is called."""
        state = self.state
        while True:
            month = min((month for month in state.stale if month > state.closed), default=None)
            closes = FOREVER if month is None else max(self._end(month), state.heard + QUIET)
            expected = len(state.months) >= SILENCE_MONTHS and not state.silent
            self.wake = min(state.due, closes, state.freezes, state.heard + SILENCE if expected else FOREVER)
            if self.wake > to:
                return
            if self.wake == state.due:
                self.hand_over()
            elif month is not None and self.wake == closes:
                self.close(month, closes)
            elif self.wake == state.freezes:
                self._freeze()
            else:
                state.silent = True

    def hand_over(self) -> None:
        """Queue each closed month that has changed for an audit."""
        state = self.state
        self.flush()
        due = sorted(month for month in state.stale if month <= state.closed)
        state.stale.difference_update(due)
        # An auditor cannot drop a month, or take one from before its first or before those that it can restate.
        earliest = max(state.first, state.reviewed - REVISABLE)
        if state.outdated or any(m <= state.reviewed and (m < earliest or m not in state.months) for m in due):
            months = self._all_months()
            reviews = [self._review(month, months[month]) for month in sorted(state.months) if month <= state.closed]
            state.jobs.append(Rebuild(reviews, due, sorted(state.frozen)))
            state.first, state.reviewed, state.outdated = FOREVER, -1, False
        else:
            reviews = [self._review(month, self.months[month]) for month in due]
            state.jobs += reviews
        if reviews:
            state.first, state.reviewed = min(state.first, reviews[0].month), max(state.reviewed, reviews[-1].month)
        if (old := self._old_months()) and (state.freezes == FOREVER or not old.isdisjoint(due)):
            state.freezes = state.heard + QUIET
            self.wake = min(self.wake, state.freezes)
        state.due = state.overdue = FOREVER

    def retire(self) -> set[int]:
        """Drop the journals and verdicts of newly frozen months, once no audit needs them. Gives those months."""
        state = self.state
        if state.jobs:
            return set()
        months, state.retiring = state.retiring, set()
        for month in months:
            journal.drop(self._lease, self.subject, month, state.chunks.pop(month, 0))
            drop_verdict(self._lease, self.subject, month)
            state.checksums.pop(month, None)
            state.dismissed.pop(month, None)
        return months

    def flush(self) -> None:
        """Stage the new lines of each month's journal."""
        chunks = self.state.chunks
        while self._lines:
            month, lines = self._lines.popitem()
            chunks[month] = journal.append(self._lease, self.subject, month, chunks.get(month, 0), lines)

    def write(self) -> None:
        self.flush()
        write_book(self._lease, self.subject, self.state, {month: self.months[month] for month in self.changed})
        self.changed.clear()
        for month in self.state.frozen.intersection(self.months):
            del self.months[month]

    def _mark_stale(self, month: int) -> MonthTotals:
        state = self.state
        state.months.add(month)
        if month not in state.stale:
            state.stale.add(month)
            self.months.setdefault(month, MonthTotals())
            self.wake = min(self.wake, state.heard + QUIET)
        if month <= state.closed:
            self._postpone(state.heard)
        self.changed.add(month)
        return self.months[month]

    def _postpone(self, at: int) -> None:
        """Delay the audit a little, so that the records that were sent with this one can arrive."""
        state = self.state
        if state.due == (due := at + self._allowance + 1) >= self.wake:  # Many records arrive in one millisecond.
            return
        # Each late entry may come here, and a comparison costs far less than a call to `min`.
        if (latest := at + self._allowance + LONGEST_WAIT) < state.overdue:
            state.overdue = latest
        state.due = due if due < state.overdue else state.overdue
        if state.due < self.wake:
            self.wake = state.due

    def _review(self, month: int, of: MonthTotals) -> Review:
        complete = of.sums and month not in self.state.frozen and month not in self.state.unjournalled
        # The sums are sorted, so that the audit cannot depend on the order in which the entries arrived.
        return Review(
            month, dict(of.figures), dict(sorted(of.sums.items())), self.state.chunks[month] if complete else 0
        )

    def _old_months(self) -> set[int]:
        """Those not yet frozen that lie before the last audited months, which stay open to correction."""
        state = self.state
        audited = sorted(month for month in state.months if month <= state.reviewed)
        if len(audited) <= REVISABLE:
            return set()
        return {month for month in state.months.union(state.chunks) - state.frozen if month < audited[-REVISABLE]}

    def _freeze(self) -> None:
        state, old = self.state, self._old_months() - self.state.stale
        state.frozen |= old
        state.retiring |= old
        state.unjournalled -= old
        state.freezes = FOREVER

    def _all_months(self) -> dict[int, MonthTotals]:
        return read_months(self._lease, self.subject, self.state.months - self.months.keys()) | self.months

    def _end(self, month: int) -> int:
        return microseconds(month_start(month + 1).replace(tzinfo=ZoneInfo(self.ledger.timezone)))

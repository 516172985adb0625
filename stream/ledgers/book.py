"""One book's months, and when each is complete. Pure: time comes in with the records."""

from decimal import Decimal
from zoneinfo import ZoneInfo

from msgspec import Struct

from detectors.ledger.months import REVISABLE
from detectors.readings import SECOND
from stream.alerts import microseconds, month_start
from stream.formats.records import Entry
from stream.settings import Ledger

DAY = 86400 * SECOND
FOREVER = 2**62
QUIET = DAY  # without a record, before the clock may close a month: a pause in a backfill is shorter
SILENCE = 62 * DAY  # a book that reports once a month has then surely missed one
SILENCE_MONTHS = 3  # that a book must span before its silence means anything
LONGEST_WAIT = 60 * SECOND  # for which a trickle of late entries can put off an audit


class Month(Struct, array_like=True):
    figures: dict[str, Decimal] = {}
    sums: dict[str, Decimal] = {}
    counts: dict[str, int] = {}  # entries in each sum: with none left the item is absent, not zero


class Review(Struct, frozen=True, tag=True, array_like=True):
    month: int
    figures: dict[str, Decimal]
    sums: dict[str, Decimal]


class Teach(Struct, frozen=True, tag=True, array_like=True):
    month: int
    wrong: list[str]


Job = Review | Teach


class Standing(Struct):
    """All of a book but its months and its auditor."""

    months: set[int] = set()  # that have data
    items: set[str] = set()
    closed: int = -1  # this month and all before it
    reviewed: int = -1  # the latest month handed to the auditor
    stale: set[int] = set()  # months that the auditor has not seen as they now are
    due: int = FOREVER  # when the closed ones among them go to it
    overdue: int = FOREVER  # past which that is not put off again
    jobs: list[Job] = []
    heard: int = 0  # when the last record arrived
    silent: bool = False
    audited: int = 0  # how many months the auditor has seen
    retired: int = -1  # verdicts and alerts up to this month are no longer kept
    model: str = ""
    relations: list[str] = []  # given or discovered

    @property
    def oldest(self) -> int:
        """The first month that can still change."""
        return self.reviewed - REVISABLE + 1


class Book:
    def __init__(self, ledger: Ledger, allowance: int, standing: Standing, months: dict[int, Month]) -> None:
        self.standing, self.months = standing, months
        self.changed: set[int] = set()  # months to write; the caller empties it
        self.wake = 0  # `advance` has nothing to do before this
        self._ledger, self._allowance = ledger, allowance

    def add(self, month: int, item: str, amount: Decimal, count: int = 1) -> None:
        """Add an entry or, with the opposite amount and a count of -1, withdraw one."""
        totals = self._touch(month)
        if left := totals.counts.get(item, 0) + count:
            totals.counts[item], totals.sums[item] = left, totals.sums.get(item, 0) + amount
            self.standing.items.add(item)
        else:
            del totals.counts[item], totals.sums[item]

    def add_quickly(self, entry: Entry, arrived: int) -> bool:
        """Add an entry if that is all there is to do, as for most: its total is under way, and nothing falls due."""
        standing, month, item = self.standing, entry.month, entry.item
        if not (standing.heard <= arrived < self.wake and month in self.changed) or standing.silent:
            return False
        totals = self.months[month]
        if not 0 < month - standing.closed <= 1 + (entry.day <= self._ledger.grace_days) or item not in totals.counts:
            return False
        totals.counts[item] += 1
        totals.sums[item] += entry.amount
        standing.heard = arrived
        return True

    def state(self, month: int, figures: dict[str, Decimal]) -> None:
        if month not in self.months or not figures.items() <= self.months[month].figures.items():
            self._touch(month).figures.update(figures)
            self.standing.items.update(figures)

    def reach(self, month: int, day: int) -> None:
        """The book's data has come to this date, which closes each month whose grace period is over."""
        passed = month - (1 if day > self._ledger.grace_days else 2)
        if passed <= self.standing.closed:
            return
        postdated = self._end(passed) + self._ledger.grace_days * DAY > self.standing.heard
        # A lone record, a year or more past all others, may be a slip of the year.
        isolated = self.standing.months.isdisjoint(range(month - 11, month))
        if not postdated and not (isolated and sum(self.months[month].counts.values()) < 2):
            self.close(passed)

    def close(self, month: int, at: int | None = None) -> None:
        standing = self.standing
        if month > standing.closed:
            standing.closed = month
            if min(standing.stale, default=FOREVER) <= month:
                self._put_off(standing.heard if at is None else at)

    def advance(self, to: int) -> None:
        """Do what falls due up to the time `to`, with the same outcome however seldom this is called."""
        standing = self.standing
        while True:
            month = min((month for month in standing.stale if month > standing.closed), default=None)
            closes = FOREVER if month is None else max(self._end(month), standing.heard + QUIET)
            expected = len(standing.months) >= SILENCE_MONTHS and not standing.silent
            self.wake = min(standing.due, closes, standing.heard + SILENCE if expected else FOREVER)
            if self.wake > to:
                return
            if self.wake == standing.due:
                self._hand_over()
            elif month is not None and self.wake == closes:
                self.close(month, closes)
            else:
                standing.silent = True

    def _touch(self, month: int) -> Month:
        standing = self.standing
        if month not in standing.stale:
            standing.stale.add(month)
            standing.months.add(month)
            self.months.setdefault(month, Month())
            self.wake = min(self.wake, standing.heard + QUIET)
        if month <= standing.closed:
            self._put_off(standing.heard)
        self.changed.add(month)
        return self.months[month]

    def _put_off(self, at: int) -> None:
        """Audit a moment from now, by when records that were sent along with this one have come."""
        standing = self.standing
        standing.overdue = min(standing.overdue, at + self._allowance + LONGEST_WAIT)
        standing.due = min(at + self._allowance + 1, standing.overdue)
        self.wake = min(self.wake, standing.due)

    def _hand_over(self) -> None:
        standing = self.standing
        for month in sorted(month for month in standing.stale if month <= standing.closed):
            standing.stale.remove(month)
            standing.jobs.append(Review(month, dict(self.months[month].figures), dict(self.months[month].sums)))
            standing.reviewed = max(standing.reviewed, month)
        standing.due = standing.overdue = FOREVER

    def _end(self, month: int) -> int:
        return microseconds(month_start(month + 1).replace(tzinfo=ZoneInfo(self._ledger.timezone)))

"""What a book remembers of its entries, and that memory as arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from msgspec import Struct

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.hierarchy import ancestors
from detectors.ledger.journal.digest import COUNT, DAYS, HAS_DOCUMENT, TOTAL, TWINS, Digest, Series
from detectors.ledger.verdict import WHOLE_MONTH, Posting

SPAN = 36  # months that an account is held against; a multiple of 12
DOCUMENT_SPAN = 3  # months through which a document is recognised if it is booked again
# A month in which an account was named has this weight in its history. Feedback makes it 1 if normal, and 0 if not.
DOUBTED = 0.1
BALANCED = 0.8  # share of lines, or else of months, that must balance for a book to count as double entry
REBOOKED = 8  # one more column: lines whose document was already booked in an earlier month


class JournalMonth(Struct):
    digest: Digest
    # What judging the month left behind:
    weights: dict[str, float] = {}  # of the accounts that were named, or of WHOLE_MONTH
    rebooked: dict[int, int] = {}  # by row of the digest
    highest: dict[str, float] = {}  # the highest score of each kind of evidence

    @property
    def sides(self) -> tuple[float, float]:
        """The sum of its debits, and of its credits."""
        side = np.array([series.side * (not series.party) for series in self.digest.series])
        return self.digest.table[side > 0, TOTAL].sum(), self.digest.table[side < 0, TOTAL].sum()


Journal = Mapping[int, JournalMonth]


def is_double_entry(journal: Journal, month: int) -> bool:
    """Whether the journal entries of the last year balanced, or else its months did."""
    recent = [journal[earlier] for earlier in range(month - 11, month + 1) if earlier in journal]
    shares = [each.digest.balanced for each in recent if each.digest.balanced is not None]
    level = [abs(debits - credits) <= 1e-6 * debits for debits, credits in (each.sides for each in recent)]
    return bool(np.median(shares or [0.0]) >= BALANCED) or sum(level) >= max(BALANCED * len(level), 2)


def rebooked(journal: Journal, month: int) -> dict[Posting, tuple[int, Posting]]:
    """The month's lines whose document was booked in a recent month too, each with that month and line."""

    def documents(digest: Digest) -> Iterator[Posting]:
        return (line for line, marks in zip(digest.lines, digest.marks, strict=True) if marks >> HAS_DOCUMENT & 1)

    same = attrgetter("item", "amount", "party", "reference")
    now, found = journal[month].digest, dict[Posting, tuple[int, Posting]]()
    references = now.documents
    for earlier in range(month - DOCUMENT_SPAN, month) if references else ():
        if earlier in journal and not references.isdisjoint((digest := journal[earlier].digest).documents):
            before, own = ({same(line): line for line in documents(each)} for each in (digest, now))
            found |= {line: (earlier, before[key]) for key, line in own.items() if key in before}
    return found


@dataclass(frozen=True)
class Panel:
    """Every series over the last SPAN months and this one. The first series is the whole book."""

    month: int
    series: list[Series]
    cells: Floats  # (columns of a digest and REBOOKED, months, series)
    weights: Floats  # (months before this, series): 0 before the account opened, and where there is no digest
    is_party: Flags
    twinned: Floats  # (kinds of twin and REBOOKED, series): the mean size of this month's lines of that kind
    of_parents: bool = False  # whether its series are roll-ups

    def rolled_up(self, parents: list[str], journal: Journal) -> "Panel":
        """The counts and totals of those of these parents that have several accounts below them."""
        below: dict[Series, list[int]] = {Series(parent, side): [] for parent in parents for side in (-1, 1)}
        for column, (item, side, party) in enumerate(self.series):
            for parent in () if party else ancestors(item):
                below.get(Series(parent, side), []).append(column)
        below = {self.series[0]: [0]} | {series: columns for series, columns in below.items() if len(columns) > 1}
        cells, weights = np.zeros((*self.cells.shape[:2], len(below))), np.zeros((SPAN, len(below)))
        doubts = [journal[at].weights if at in journal else {} for at in range(self.month - SPAN, self.month)]
        for column, (series, columns) in enumerate(below.items()):
            for field in COUNT, TOTAL:
                cells[field, :, column] = self.cells[field][:, columns].sum(axis=1)
            # A month is doubted as much as its most doubted account is.
            parts, own = self.weights[:, columns], [doubt.get(series.item, 1.0) for doubt in doubts]
            weights[:, column] = np.minimum(np.where(parts > 0, parts, 1).min(axis=1), own) * parts.any(axis=1)
        nothing = np.zeros((len(self.twinned), len(below)))
        return Panel(self.month, [*below], cells, weights, np.zeros(len(below), bool), nothing, of_parents=True)

    @property
    def line_sizes(self) -> Floats:
        """The mean line on each side of each account, by month."""
        chosen = np.flatnonzero(~self.is_party)[1:]
        return np.asarray(self.cells[TOTAL][:, chosen] / np.maximum(self.cells[COUNT][:, chosen], 1))

    @classmethod
    def of(cls, journal: Journal, month: int) -> "Panel":
        """Also notes which of the month's documents were booked before, for later months to compare with."""
        again, digest = rebooked(journal, month), journal[month].digest
        counts = Counter(map(Series.of, again))
        journal[month].rebooked = {row: counts[series] for row, series in enumerate(digest.series) if series in counts}
        months = {at - month + SPAN: journal[at] for at in range(month - SPAN, month + 1) if at in journal}
        place = {Series(WHOLE_MONTH, 1): 0}
        columns = {
            row: np.array([place.setdefault(series, len(place)) for series in each.digest.series], np.int64)
            for row, each in months.items()
        }
        series, accounts = list(place), dict[str, int]()
        account = np.array([accounts.setdefault(each.item, len(accounts)) for each in series])
        is_party = np.array([bool(each.party) for each in series])
        cells, weights = np.zeros((REBOOKED + 1, SPAN + 1, len(series))), np.zeros((SPAN + 1, len(accounts)))
        opened = np.arange(len(accounts)) == 0
        for row, each in months.items():
            cells[:REBOOKED, row, columns[row]] = each.digest.table.T
            cells[REBOOKED, row, columns[row][list(each.rebooked)]] = list(each.rebooked.values())
            whole = cells[:, row, ~is_party]
            cells[[COUNT, TOTAL], row, 0] = whole[[COUNT, TOTAL]].sum(axis=1) / 2
            cells[DAYS, row, 0] = np.bitwise_or.reduce(whole[DAYS].astype(np.int64))
            opened[account[columns[row]]] = True
            weights[row] = opened * each.weights.get(WHOLE_MONTH, 1.0)
            for item in each.weights.keys() & accounts.keys():
                weights[row, accounts[item]] = min(weights[row, accounts[item]], each.weights[item])
        sizes, bits = np.zeros((2, len(TWINS) + 1, len(series))), sum(1 << column for column in TWINS)
        for row, marks in enumerate(digest.marks):
            if marks & bits or (again and digest.lines[row] in again):
                line = digest.lines[row]
                kinds = [*(marks >> column & 1 for column in TWINS), line in again]
                sizes[..., place[Series.of(line)]] += np.outer([abs(float(line.amount)), 1], kinds)
        return cls(month, series, cells, weights[:-1, account], is_party, sizes[0] / np.maximum(sizes[1], 1))

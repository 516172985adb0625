"""Scores each series of a month for each kind of evidence, and says how much money is at stake."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.journal import surprise
from detectors.ledger.journal.digest import COUNT, DAYS, LARGEST, PEAK, TOTAL, TWINS
from detectors.ledger.journal.past import REBOOKED, SPAN, Journal, Panel
from detectors.ledger.months import month_range

DUPLICATES = ("same document", "same day", "same month", "rebooked")
KINDS = (*DUPLICATES, "outsized", "reversed", "pile", "closure", "gap", "absent", "doubled", "count", "total")
# A gap is a run of days without lines in one account, and a closure is one in the whole book.
CERTAIN = ("same document", "rebooked")  # these rest on more than history, so no amount is too small for them
ROLLED_UP = ("absent", "doubled", "count", "total")  # the kinds that a parent can show and its accounts need not
LEAST_MONTHS = 3  # of a book's past before anything but a duplicate counts as evidence
PROVEN_AFTER = 6  # months that it takes to show that a book's references do not simply repeat

# The least spread: of a log total, so that an indexed rent passes; of a log line; and of the root of a count.
TOTAL_FLOOR, LINE_FLOOR, COUNT_FLOOR = 0.025, 0.12, 0.22
BUSY = 8  # lines a month from which a series is watched for days without any
USUAL = 0.85  # evidence counts beyond this quantile of the book's monthly highest scores; lower alerts more often
CROWD = 7  # when this many series stand out in one month, the month is unusual and they are not


@dataclass(frozen=True)
class Evidence:
    panel: Panel
    scores: Floats  # (KINDS, series)
    excess: Floats  # (KINDS, series): by how much the series' total is too large, if that evidence is right
    expected: Floats  # each series' total
    spread: Floats  # the standard deviation of that total
    due: Floats  # each series' count of lines
    silent: Floats  # (2, series): the first and last day of the gap

    @property
    def bars(self) -> list[str]:
        """The names under which a book keeps its highest scores: one for each kind, and then the same for parties."""
        whose = ", of a parent" * self.panel.of_parents
        return [f"{kind}{whose}{part}" for part in ("", ", of a party") for kind in KINDS]

    def highest(self) -> dict[str, float]:
        """The month's highest score of each kind, among whole accounts and among parties."""
        tops = [(self.scores * (self.panel.is_party == of_party)).max(axis=1) for of_party in (False, True)]
        return dict(zip(self.bars, np.concatenate(tops).round(3).tolist(), strict=True))

    def beyond_usual(self, journal: Journal) -> Floats:
        """The scores, less what this book reaches in an ordinary month.

        Parties come and go far more than accounts do, so they have a bar of their own.
        """
        month, scores, bars = self.panel.month, self.scores, self.bars
        past = [journal[at].highest for at in range(month - 24, month) if at in journal and journal[at].highest]
        highest = np.array([[each.get(bar, 0.0) for bar in bars] for each in past] or [[0.0] * len(bars)])
        # A young book has yet to show how high its scores go, which among many series is high by chance alone.
        by_chance = np.log(len(self.panel.series)) * 6 / (6 + len(past))
        usual = np.maximum(np.quantile(highest, USUAL, axis=0, method="lower"), by_chance)
        # A shutdown that runs on into a second month has been named once already.
        usual = np.maximum(usual, 2 * highest[-1] * np.equal(bars, "gap")).reshape(2, -1)
        if scores.shape[1] >= CROWD:
            usual = np.maximum(usual, np.partition(scores, -CROWD, axis=1)[:, -CROWD] * ~np.isin(KINDS, DUPLICATES))
        return np.asarray(np.maximum(scores - usual[self.panel.is_party.astype(int)].T, 0))


def weigh(panel: Panel, materiality: float) -> Evidence:
    cells, weights, accounts = panel.cells, panel.weights, ~panel.is_party
    counts, totals = cells[COUNT], cells[TOTAL]
    count, total, present = counts[-1], totals[-1], counts[-1] > 0
    active = weights * (counts[:-1] > 0)
    line = total / np.maximum(count, 1)
    found: dict[str, tuple[Floats, Floats]] = {}

    chances = counts * (accounts & (np.arange(len(count)) > 0))
    for kind, column, twin in zip(DUPLICATES, (*TWINS, REBOOKED), panel.twinned, strict=True):
        found[kind] = surprise.rarity(cells[column], chances, weights) * (twin > 0), cells[column, -1] * twin

    size = surprise.deviation(np.log(totals + 1e-300), active, TOTAL_FLOOR)
    expected = np.exp(size.expected) * active.any(axis=0)
    found["total"] = size.score * present * accounts, total - expected

    largest = surprise.deviation(np.log(cells[LARGEST] + 1e-300), active * accounts, LINE_FLOOR)
    record = cells[LARGEST, -1] > 1.5 * (cells[LARGEST, :-1] * (weights > 0.5)).max(axis=0)
    found["outsized"] = largest.score * record, cells[LARGEST, -1] - np.exp(largest.expected)

    number = surprise.deviation(np.sqrt(counts + 0.375), weights * accounts, COUNT_FLOOR)
    usual_count = number.expected**2 - 0.375
    found["count"] = number.score * (usual_count >= 3), total - expected
    peak = surprise.deviation(np.sqrt(cells[PEAK]), active * accounts, COUNT_FLOOR)
    record = cells[PEAK, -1] > np.maximum((cells[PEAK, :-1] * (weights > 0.5)).max(axis=0), 2)
    found["pile"] = peak.score * record, (cells[PEAK, -1] - peak.expected**2) * line

    off, due = np.zeros((2, len(count)))
    regular = active.sum(axis=0) >= 2
    off[regular], due[regular] = surprise.off_schedule(counts[:, regular], weights[:, regular])
    found["absent"] = off * (count < due) * (total < 0.8 * expected), total - expected
    found["doubled"] = off * (count > due) * (total > 1.25 * expected), total - expected

    opposite = _opposites(panel)
    used, other_used = active.sum(axis=0), active[:, opposite].sum(axis=0)
    precedent = (active[[-1, -12]] > 0).any(axis=0)
    found["reversed"] = np.log1p(other_used / (used + 0.1)) * (present & accounts & ~precedent), 2 * total

    gap, silent = np.zeros(len(count)), np.zeros((2, len(count)))
    busy = accounts & present & (usual_count >= BUSY)
    gap[busy], *silent[:, busy] = surprise.silence(cells[DAYS][:, busy], _weekdays(panel.month), weights[:, busy])
    lost = -expected * (silent[1] - silent[0] + 1) / 30
    found["gap"], found["closure"] = (gap, lost), (gap * (np.arange(len(gap)) == 0), lost)

    scores, excess = np.array([found[kind] for kind in KINDS]).transpose(1, 0, 2)
    months = np.count_nonzero(weights[:, 0])
    proven = min(months / PROVEN_AFTER, 1)
    scores *= (np.isin(KINDS, DUPLICATES) | (months >= LEAST_MONTHS))[:, None]
    scores *= np.abs(excess) >= materiality * (1 - proven * np.isin(KINDS, CERTAIN))[:, None]
    scores *= (np.isin(KINDS, ROLLED_UP) | (not panel.of_parents))[:, None]
    scores[:, 0] *= np.equal(KINDS, "closure")  # Only a closure is judged for the book as a whole.
    due = np.where(off > 0, due, usual_count)
    return Evidence(panel, scores, excess, expected, expected * size.spread, due, silent)


def _opposites(panel: Panel) -> list[int]:
    """For each series, the other side of its account, or itself if that was never used."""
    place: dict[tuple[str, int, str], int] = {series: index for index, series in enumerate(panel.series)}
    return [place.get((item, -side, party), index) for (item, side, party), index in place.items()]


@lru_cache(maxsize=64)
def _weekdays(month: int) -> Floats:
    table = np.zeros((SPAN + 1, 31, 7))
    for row, at in enumerate(range(month - SPAN, month + 1)):
        first, length = month_range(at)
        table[row, np.arange(length), (first + np.arange(length)) % 7] = 1
    return table

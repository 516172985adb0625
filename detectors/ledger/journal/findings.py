"""Judges a month's entries, and words each finding with the entries that are most to blame."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.hierarchy import SEPARATOR
from detectors.ledger.journal import model
from detectors.ledger.journal.digest import COUNT, LARGEST, PEAK, TWINS, UNBALANCED, Digest
from detectors.ledger.journal.evidence import DUPLICATES, KINDS, Evidence, weigh
from detectors.ledger.journal.model import Pair, Suspect
from detectors.ledger.journal.past import BALANCED, Journal, Panel, is_double_entry, rebooked
from detectors.ledger.months import month_name
from detectors.ledger.relations.rounding import places_of, rounded
from detectors.ledger.verdict import MOST_ENTRIES, WHOLE_MONTH, Label, Posting, Reason

LARGEST_LISTED = 3  # lines listed where only the total is known to be off
HABIT = 1 / 3  # a book that is out of balance in this share of its months is kept that way on purpose


@dataclass(frozen=True)
class JournalAudit:
    """One month of a journal, and all the evidence about it."""

    journal: Journal
    month: int
    evidence: Evidence
    pairs: list[Pair]

    @classmethod
    def open(
        cls,
        journal: Journal,
        panel: Panel,
        materiality: float,
        related: Collection[str] = (),
        totals: Collection[str] = (),
    ) -> "JournalAudit":
        """`related` accounts have their amounts judged through their relations, and `totals` only inherit faults."""
        month, evidence = panel.month, weigh(panel, materiality)
        evidence.scores[:, [series.item in totals for series in panel.series]] = 0.0
        evidence.scores[KINDS.index("total"), [series.item in related for series in panel.series]] = 0.0
        journal[month].highest = (journal[month].highest if panel.of_parents else {}) | evidence.highest()
        return cls(journal, month, evidence, model.pairs_of(evidence, evidence.beyond_usual(journal)))

    def forecasts(self) -> dict[str, tuple[float, float]]:
        """The mean and standard deviation that each account's past gives its net amount."""
        evidence, found = self.evidence, dict[str, tuple[float, float]]()
        usual = evidence.expected * np.clip(evidence.due, 0, 1)
        for series, mean, spread in zip(evidence.panel.series, usual.tolist(), evidence.spread.tolist(), strict=True):
            if mean and not series.party and series.item != WHOLE_MONTH:
                so_far = found.get(series.item, (0.0, 0.0))
                found[series.item] = so_far[0] + series.side * mean, math.hypot(so_far[1], spread)
        return found

    def labels(self, sums: Mapping[str, Decimal], weights: Floats, sensitivity: float) -> list[Label]:
        """A label for each account that has evidence against it, and one for each fault of the whole month."""
        probability, wrong = model.label(self.pairs, weights, sensitivity)
        gap = any(pair.members[0].item == WHOLE_MONTH and wrong[row, 0] for row, pair in enumerate(self.pairs))
        labels = [] if self.evidence.panel.of_parents else self._balance(sums)
        for row, pair in enumerate(self.pairs):
            for place, suspect in enumerate(pair.members):
                chance, observed = float(probability[row, place]), sums.get(suspect.item, Decimal(0))
                # Days that are missing from the whole book explain every account that falls short.
                if wrong[row, place] and not (gap and suspect.series and suspect.excess < 0):
                    other = pair.members[1 - place] if pair.edge and wrong[row].all() else None
                    labels.append(self._finding(suspect, other, pair.edge == "moved", observed, chance))
                elif suspect.series:
                    labels.append(Label(suspect.item, observed, min(chance, 0.5), False))
        return labels

    def _finding(self, suspect: Suspect, other: Suspect | None, moved: bool, observed: Decimal, chance: float) -> Label:
        series, digest = self.evidence.panel.series[suspect.series], self.journal[self.month].digest
        own = [
            (line, marks)
            for line, marks in zip(digest.lines, digest.marks, strict=True)
            if _belongs(line, series.item, self.evidence.panel.of_parents)
            and line.amount * series.side > 0
            and series.party in ("", line.party)
        ]
        reason, detail, lines = self._describe(suspect, own)
        if not suspect.series:
            return Label(WHOLE_MONTH, None, chance, True, reason=reason, detail=detail)
        places = max((places_of(line.amount) for line in digest.lines[:20]), default=0)
        excess = suspect.excess
        if other and moved:
            # The steadier of the two accounts knows best how much was moved.
            spread, expected = self.evidence.spread, self.evidence.expected
            steadier = max(suspect, other, key=lambda each: expected[each.series] / (spread[each.series] or 1))
            excess = np.copysign(steadier.excess, excess)
            amount = rounded(abs(excess), places)
            lines = sorted((line for line, _ in own), key=lambda line: abs(abs(line.amount) - amount))[:1]
            reason, detail = "moved", f"has about {amount:f} that usually goes to {other.item}"
            if excess < 0:
                lines, detail = [], f"lacks about {amount:f}, which went to {other.item}"
        suggested = rounded(float(observed) - series.side * excess, places)
        entries, counterpart = tuple(lines[:MOST_ENTRIES]), other.item if other else None
        return Label(suspect.item, observed, chance, True, suggested, (), reason, entries, detail, counterpart)

    def _describe(self, suspect: Suspect, own: list[tuple[Posting, int]]) -> tuple[Reason, str | None, list[Posting]]:
        evidence, at, lines = self.evidence, suspect.series, [line for line, _ in own]
        series, (count, peak) = evidence.panel.series[at], evidence.panel.cells[[COUNT, PEAK], -1, at]
        side = "debit" if series.side > 0 else "credit"
        posted = f"has {count:.0f} {side}{'s' * int(count != 1)}" + f" for {series.party}" * bool(series.party)
        match suspect.kind:
            case "rebooked":
                again = rebooked(self.journal, self.month)
                lines = [line for line in lines if line in again]
                earlier, first = again[lines[0]]
                return "duplicate", f"has {first.reference} again, which was booked in {month_name(earlier)}", lines
            case kind if kind in DUPLICATES:
                lines = [line for line, marks in own if marks >> TWINS[DUPLICATES.index(kind)] & 1]
                what = lines[0].reference if kind == "same document" else f"{abs(lines[0].amount):f}"
                return "duplicate", f"has {what} booked more than once", lines
            case "outsized":
                lines = [line for line in lines if 2 * abs(line.amount) > abs(lines[0].amount)]
                usual = evidence.panel.cells[LARGEST, -1, at] - suspect.excess
                return "outsized", f"has a {side} {1 + suspect.excess / usual:,.1f} times its usual largest", lines
            case "reversed":
                return "reversed", f"{posted}, and is seldom {side}ed", lines
            case "absent" | "doubled" as kind:
                return kind, f"{posted}, where {evidence.due[at]:.0f} was due", lines * (kind == "doubled")
            case "pile":
                lines = [line for line, marks in own if marks >> PEAK & 1]
                return "pile", f"has {peak:.0f} {side}s on one day", lines
            case "gap" | "closure":
                return "gap", "has no postings from day {:.0f} to day {:.0f}".format(*evidence.silent[:, at]), []
        lines = lines[:LARGEST_LISTED] * bool(suspect.excess > 0)
        if suspect.kind == "count":
            return "count", f"{posted}, where about {evidence.due[at]:.0f} are usual", lines
        return "history", None, lines

    def _balance(self, sums: Mapping[str, Decimal]) -> list[Label]:
        journal, kept, net = self.journal, self.journal[self.month], sum(sums.values(), Decimal(0))
        digest = kept.digest
        lines = [digest.lines[row] for row, marks in enumerate(digest.marks) if marks >> UNBALANCED & 1]
        lines *= (digest.balanced or 0) >= BALANCED / 2  # If few balance, the ids do not name whole entries.
        if not (lines or abs(net) >= Decimal("0.005")):
            return []
        kept.highest["unbalanced"] = 1.0
        before = ["unbalanced" in journal[at].highest for at in range(self.month - 12, self.month) if at in journal]
        if not is_double_entry(journal, self.month) or sum(before) > max(HABIT * len(before), 2):
            return []
        detail = "has journal entries that do not balance" if not net else f"is out of balance by {net:f}"
        lines = lines or [line for line in digest.lines if abs(line.amount) in (abs(net), abs(net) / 2)]
        return [Label(WHOLE_MONTH, net, 1.0, True, Decimal(0), (), "unbalanced", tuple(lines[:MOST_ENTRIES]), detail)]


def largest_lines(digest: Digest, item: str, is_parent: bool) -> tuple[Posting, ...]:
    """For a finding that comes from an item's total alone."""
    return tuple([line for line in digest.lines if _belongs(line, item, is_parent)][:LARGEST_LISTED])


def _belongs(line: Posting, item: str, is_parent: bool) -> bool:
    return line.item.startswith(item + SEPARATOR) if is_parent else line.item == item

"""Audits the books of one ledger against each other, from their own verdicts on one month.

One book may be the total of the others. A young book has little past, and borrows its siblings' sums and proportions.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from detectors.ledger.explain.sums import likeliest_term
from detectors.ledger.hierarchy import explained
from detectors.ledger.materiality import OF_TURNOVER
from detectors.ledger.relations import parse
from detectors.ledger.relations.rounding import places_of, rounded
from detectors.ledger.verdict import GROUP_MODEL, WHOLE_MONTH, Label, Verdict

YOUNG = 12  # months
YOUNG_SPREAD = 0.1  # relative error that a young book's forecast is taken to have at most
LEAST_SIBLINGS = 5
MOST = 0.8  # of the siblings must have an item or a relation for it to be borrowed
STANDS_OUT = 7.0  # robust standard deviations from the siblings' proportion; lower alerts more often
LEAST_SPREAD, MOST_SPREAD = 0.04, 0.3  # in logs; a proportion that varies more than this between books says nothing


class Member(NamedTuple):
    verdict: Verdict
    age: int  # how many months the book had before this one
    relations: Sequence[str] = ()


def audit_group(
    members: Mapping[str, Member],
    total: str | None = None,
    materiality: float | None = None,
    sensitivity: float = 1.0,
    only: Collection[str] | None = None,
) -> dict[str, Verdict]:
    """The findings, if any, for the `total` book and for each young one, or for those of them that are in `only`."""
    branches = _Branches({book: members[book] for book in sorted(members) if book != total})
    verdicts = {}
    for book, member in members.items():
        if (only is None or book in only) and (book == total or member.age < YOUNG):
            found = branches.consolidate(member) if book == total else branches.compare(book, materiality, sensitivity)
            above = explained(found := list(found))
            verdicts[book] = Verdict(member.verdict.month, GROUP_MODEL, tuple(f for f in found if f.item not in above))
    return verdicts


class _Branches:
    def __init__(self, members: dict[str, Member]) -> None:
        self.members = members
        self.labels = {book: _figures(member) for book, member in members.items()}
        holders = Counter(item for labels in self.labels.values() for item in labels)
        votes = Counter(text for member in members.values() for text in member.relations)
        voters = sum(bool(member.relations) for member in members.values())
        self.relations = [parse(text) for text in sorted(votes) if votes[text] >= MOST * voters]
        self.defined = {relation.defines for relation in self.relations}

        # Each book's size, and each item's usual share of that size, by median polish on the logs.
        self.items = sorted(item for item in holders if holders[item] >= MOST * len(members) > LEAST_SIBLINGS * MOST)
        rows = [
            [labels[item].observed if item in labels else 0 for item in self.items] for labels in self.labels.values()
        ]
        values = np.array(rows, float).reshape(len(members), len(self.items))
        signs = np.sign(np.sign(values).sum(axis=0))
        usable = (values * signs > 0).sum(axis=0) >= MOST * len(members)
        self.shares: dict[str, dict[str, tuple[float, float]]] = {book: {} for book in members}
        if usable.sum() < 2:
            return
        logs = np.ma.log(values * signs)[:, usable]
        self.items = [item for item, is_usable in zip(self.items, usable, strict=True) if is_usable]
        self.base = self.items[base := int(_median(logs, axis=0).argmax())]
        usual = _median(logs - logs[:, [base]], axis=0)
        parts = [at for at, item in enumerate(self.items) if item not in self.defined or at == base]
        parts += [base] * (1 - len(parts) % 2)  # the largest item breaks a tie
        fitted = _median((logs - usual)[:, parts], axis=1)[:, None] + usual
        spread = 1.5 * _median(np.abs(logs - logs[:, [base]] - usual), axis=0).filled(np.inf)
        spread = np.hypot(spread * (1 + LEAST_SIBLINGS / len(members)), LEAST_SPREAD).tolist()
        for book, row in zip(members, (signs[usable] * np.exp(fitted.filled(np.nan))).tolist(), strict=True):
            entries = zip(self.items, row, spread, strict=True)
            self.shares[book] = {
                item: (mean, each) for item, mean, each in entries if each < MOST_SPREAD and abs(mean) > 0
            }

    def compare(self, book: str, materiality: float | None, sensitivity: float) -> Iterator[Label]:
        """What a young book's own audit could not see."""
        member, labels, shares = self.members[book], self.labels[book], self.shares[book]
        if not shares or any(label.item == WHOLE_MONTH for label in member.verdict.findings):
            return
        named = {label.item for label in member.verdict.findings} | explained(member.verdict.findings)
        for relation in self.relations:
            if not relation.is_plain_sum or relation.text in member.relations or not labels.keys() >= {*relation.items}:
                continue
            signs = relation.coefficients
            terms = [self._with_forecast(book, item) for item in signs]
            if named.isdisjoint(signs) and (found := likeliest_term(terms, [*signs.values()])):
                term, (_, suggested, chance) = terms[found[0]], found
                named.add(term.item)
                yield Label(term.item, term.observed, chance, True, suggested, (relation.text,), "siblings")

        base = shares.get(self.base, (0.0, 0.0))[0]
        least = OF_TURNOVER * abs(base) if materiality is None else materiality
        for item, (mean, spread) in shares.items():
            label = labels.get(item)
            if not label or not label.observed or item in named or (item in self.defined and item != self.base):
                continue
            value = float(label.observed)
            distance = abs(np.log(value / mean)) / spread if value * mean > 0 else np.inf
            # A book that is like this month after month has been named once already.
            is_news = not label.forecast or 2 * abs(value - label.forecast[0]) > abs(value - mean)
            odds = sensitivity * min(distance / STANDS_OUT, 100) ** 8
            if odds > 1 and is_news and abs(value - mean) >= least:
                detail = f"is {value / base:.0%} of {self.base}, against {mean / base:.0%} in the other books"
                detail = detail if item != self.base else "is out of proportion to the rest, unlike in the other books"
                suggested = rounded(mean, places_of(label.observed))
                yield Label(item, label.observed, float(odds / (1 + odds)), True, suggested, (), "siblings", (), detail)

    def consolidate(self, head: Member) -> list[Label]:
        """Each item of the head office that is not the sum of the branches, with the book that is likeliest wrong."""
        relations = [*self.relations, *map(parse, head.relations)]
        ratios = {each.defines for each in relations if any(len(product) != 1 for product in each.polynomial)}
        findings = []
        for item, own in _figures(head).items():
            books = [book for book, labels in self.labels.items() if item in labels]
            terms = [own, *(self._with_forecast(book, item) for book in books)]
            amounts: list[Decimal] = [term.observed or Decimal(0) for term in terms]
            # One figure that is far too large makes a sum look like an average, but only in that month.
            usual = [term.forecast[0] if term.forecast else float(term.observed or 0) for term in terms]
            if not books or item in ratios or (_is_average(*map(float, amounts)) and _is_average(*usual)):
                continue
            if not (found := likeliest_term(terms, [-1, *[1] * len(books)])):
                continue
            at, mended, chance = found
            added, culprit = sum(amounts[1:], Decimal(0)), books[at - 1] if at else None
            where = f"in {culprit}, which has {amounts[at]:f} and would need {mended:f}" if at else "in this book"
            detail = f"is {amounts[0]:f}, but the other books add up to {added:f}; the error is likeliest {where}"
            findings.append(
                Label(item, amounts[0], chance, True, added, (), "consolidation", terms[at].entries, detail, culprit)
            )
        # A total that is off by as much as one of its parts only inherits the break.
        defined = {each.defines for each in relations}
        of_parts = {round(each.amount, 4) for each in findings if each.item not in defined}
        return [each for each in findings if each.item not in defined or round(each.amount, 4) not in of_parts]

    def _with_forecast(self, book: str, item: str) -> Label:
        """The sharpest of what the book's own audit, its past and its siblings say that the item should be."""
        label = self.labels[book][item]
        if label.wrong and label.relations and label.suggested is not None:
            return replace(label, forecast=(float(label.suggested), 1e-3 * label.amount))
        if label.forecast and self.members[book].age < YOUNG:  # its own forecast is too cautious to tell books apart
            label = replace(
                label, forecast=(label.forecast[0], min(label.forecast[1], YOUNG_SPREAD * abs(label.forecast[0])))
            )
        mean, spread = self.shares[book].get(item, (0.0, 0.0))
        if mean and not (label.forecast and label.forecast[1] < abs(mean) * spread):
            return replace(label, forecast=(mean, abs(mean) * spread))
        return label


def _is_average(head: float, *branches: float) -> bool:
    """What lies among its parts, and far from their sum, is a price or a rate."""
    parts = [part for part in branches if part]
    return len(parts) > 2 and min(parts) <= head <= max(parts) and 2 * abs(head) < abs(sum(parts))


def _median(table: Any, axis: int) -> Any:
    return np.ma.median(table, axis=axis)  # type: ignore[no-untyped-call]


def _figures(member: Member) -> dict[str, Label]:
    return {each.item: each for each in member.verdict.labels if each.observed is not None and each.item != WHOLE_MONTH}

"""The auditor of one book."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType

from msgspec.structs import replace

from detectors.ledger import storage
from detectors.ledger.crf.features import shipped_weights
from detectors.ledger.crf.graph import graph_of
from detectors.ledger.forecast.history import BookHistory
from detectors.ledger.journal.digest import Digest, summarise
from detectors.ledger.judge import MonthJudge, Policy
from detectors.ledger.learning import Learner
from detectors.ledger.months import REVISABLE, month_name
from detectors.ledger.relations import MAX_ITEMS, Relation, RelationError, parse
from detectors.ledger.report import Report
from detectors.ledger.sections import MAX_SECTION, layout_of
from detectors.ledger.storage import AuditorState
from detectors.ledger.verdict import WHOLE_MONTH, Verdict


class Auditor:
    """Judges a book's months, each from the months before it.

    Without `relations` it discovers them. It learns from the first `learn` months without judging them.
    `fiscal_start` is the calendar month, 1 to 12, in which `ytd` starts again.
    A difference under `materiality` raises no alert from history alone, and
    `sensitivity` multiplies the odds of each such alert.

    >>> from detectors.ledger.months import parse_month
    >>> auditor = Auditor(["total = north + south"])
    >>> for month, (total, north, south) in enumerate([(731, 412, 319), (748, 425, 323), (739, 4180, 321)]):
    ...     figures = {"total": Decimal(total), "north": Decimal(north), "south": Decimal(south)}
    ...     (verdict,) = auditor.review(parse_month("2026-01") + month, figures)
    >>> [(finding.item, finding.suggested) for finding in verdict.findings]
    [('north', Decimal('418'))]
    """

    def __init__(
        self,
        relations: Sequence[str] = (),
        learn: int = 0,
        fiscal_start: int = 1,
        materiality: float | None = None,
        sensitivity: float = 1.0,
    ) -> None:
        if not 1 <= fiscal_start <= 12:
            raise ValueError(f"fiscal_start is {fiscal_start}; give a calendar month from 1 to 12")
        if not 0.001 <= sensitivity <= 1000:
            raise ValueError(f"sensitivity is {sensitivity}; give a number from 0.001 to 1000, where 1 is the default")
        self._given = tuple(dict.fromkeys(parse(text).text for text in relations))
        self._learn, self._policy = learn, Policy(fiscal_start, materiality, sensitivity)
        self._needed = tuple(dict.fromkeys(item for text in self._given for item in parse(text).items))
        _check_size([parse(text) for text in self._given])
        for section in layout_of(self._given, self._needed).sections:
            graph_of(section.rules)  # This refuses intractable relations now, and not at the first close.
        self._state = AuditorState(self._given, history=BookHistory.blank(0, 0, 0), weights=shipped_weights())

    @property
    def relations(self) -> list[str]:
        """Those given, or else those discovered so far."""
        return list(self._state.relations)

    @property
    def months(self) -> int:
        """How many months it has reviewed."""
        return self._state.months

    @property
    def feedback(self) -> dict[int, list[str]]:
        """The wrong items of each month that was taught."""
        return dict(self._state.feedback)

    def review(
        self,
        month: int,
        figures: Mapping[str, Decimal],
        sums: Mapping[str, Decimal] = MappingProxyType({}),
        digest: Digest | None = None,
    ) -> list[Verdict]:
        """Judge a month, given its stated figures, the totals of its entries and, if known, their digest.

        For an earlier month, this restates it, and the verdicts of all later months follow its own.
        """
        state, report, learner = self._state, Report(dict(figures), dict(sums)), self._learner
        report.validate(month)
        items = tuple(dict.fromkeys([*state.items, *figures, *sums, *self._needed]))
        if len(items) > MAX_ITEMS:
            raise ValueError(f"{month_name(month)} brings the book to {len(items)} items; the most is {MAX_ITEMS}")
        if state.reports and month < max(state.reports) - REVISABLE:
            raise ValueError(f"{month_name(month)} is more than {REVISABLE} months old and can no longer be restated")
        if state.reports and month > max(state.reports):
            learner.update()
        if earlier := state.reports.get(month):
            report = replace(earlier, figures=report.figures, sums=report.sums)
            changed = (earlier.figures, earlier.sums) != (report.figures, report.sums)
            if changed and state.feedback.pop(month, None) == []:
                report.dismissed = earlier.named
        else:
            report.learning = state.months < self._learn
            state.months += 1
        state.admit(month, report, digest if sums else summarise(()) if state.journal else None, items)
        learner.drop_balances(month)
        verdicts = self._judge_from(month)
        return self._judge_from(month) if learner.place_new_items(month) else verdicts

    def teach(self, month: int, wrong: Collection[str]) -> list[Verdict]:
        """Say which items of a reviewed month are wrong. Returns its verdict and those of the months after it.

        A month that can no longer be restated is not judged again: if nothing is wrong, its verdict has no labels.
        """
        state = self._state
        if month not in state.reports and month >= min(state.reports, default=0):
            raise ValueError(f"{month_name(month)} has not been reviewed")
        if unknown := sorted(set(wrong) - {*state.items, *state.roll_ups, WHOLE_MONTH}):
            raise ValueError(f"the book has no item {unknown[0]!r}; check its spelling")
        if month not in state.reports:
            state.teach_old(month, sorted(wrong))
            return [] if wrong else [Verdict(month, self._model, ())]
        state.feedback[month] = sorted(wrong)
        state.untrained_feedback += 1
        return self._judge_from(month)

    def to_bytes(self) -> bytes:
        return storage.dump(self._state)

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        relations: Sequence[str] = (),
        learn: int = 0,
        fiscal_start: int = 1,
        materiality: float | None = None,
        sensitivity: float = 1.0,
    ) -> "Auditor":
        """Resume a book. Under other relations it keeps its history, and goes back to the shipped weights."""
        auditor = cls(relations, learn, fiscal_start, materiality, sensitivity)
        state = auditor._state = storage.load(data)
        if state.given != auditor._given:
            state.given, state.weights = auditor._given, shipped_weights()
            state.items = tuple(dict.fromkeys([*state.items, *auditor._needed]))
            if state.reports:
                state.history = state.history.covering(max(state.reports), len(state.items))
                if not auditor._given:
                    auditor._learner.discover()
                auditor._learner.reassess()
        return auditor

    @property
    def _learner(self) -> Learner:
        return Learner(self._state, self._policy, self._learn)

    @property
    def _model(self) -> str:
        return "crf-" + hashlib.sha256(self._state.weights.tobytes()).hexdigest()[:8]

    def _judge_from(self, first: int) -> list[Verdict]:
        state, verdicts = self._state, []
        for month, report in state.reports.items():
            if month < first:
                continue
            if month > first:
                report.undo = None  # the month before has just been recorded afresh
            labels = MonthJudge(state, self._policy, month, state.feedback.get(month)).review(report)
            if month not in state.feedback:
                report.named = {label.item: label.amount for label in labels if label.wrong}
                if report.is_dismissed():
                    labels = MonthJudge(state, self._policy, month, []).review(report)
            if not report.learning:
                verdicts.append(Verdict(month, self._model, labels))
        return verdicts


def _check_size(relations: list[Relation]) -> None:
    divisors = [divisor for relation in relations for divisor in relation.divisors]
    products = [product for polynomial in (*(r.polynomial for r in relations), *divisors) for product in polynomial]
    past = {term for product in products for term in product if term.is_past}
    for things, count, most in (
        ("items", len({item for relation in relations for item in relation.items}), MAX_ITEMS),
        ("relations and divisions", len(relations) + len(divisors), MAX_ITEMS),
        ("different uses of prev and ytd", len(past), 2 * MAX_SECTION),
    ):
        if count > most:
            raise RelationError(f"these relations have {count:,} {things}, and the most is {most:,}; split the ledger")

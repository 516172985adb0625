"""The auditor of one book."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from types import MappingProxyType

import numpy as np

from detectors.ledger import crf, storage
from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.discovery import REACH, discover
from detectors.ledger.features import shipped_weights
from detectors.ledger.graph import graph_of
from detectors.ledger.history import History
from detectors.ledger.judgement import Case
from detectors.ledger.months import REVISABLE, month_name
from detectors.ledger.outlook import outlook
from detectors.ledger.relations import MAX_ITEMS, Relation, RelationError, parse
from detectors.ledger.report import Report
from detectors.ledger.rules import Rules, rules_of
from detectors.ledger.storage import Memory
from detectors.ledger.training import examples
from detectors.ledger.verdict import Verdict

TRAIN_AT = (24, 48)  # months reviewed
DISCOVER_AT = (4, 6, 9, 15, 18)  # likewise
TRAIN_EVERY, DISCOVER_EVERY = 96, 12  # and at each multiple of these; sooner follows change, at a second or so each
TROUBLED = 3  # faulty months running, after which relations are sought again every other month
LESSONS_PER_TRAINING = 6  # taught months that bring the next training forward
EXAMPLES = 480  # injected months per training; more steadies the weights and takes longer
YOUNG = 36  # months under which a quarter of those teach as much, for there are so few months to copy
TRAINING_WORK = 3_000_000  # examples × the size of the graph; a very large ledger trains on fewer
PENALTY = 150.0  # pull towards the shipped weights; lower lets a book's own quirks, and its noise, count for more


class Auditor:
    """Judges a book's months, each from the months before it.

    Without `relations` it discovers them. It learns from the first `learn` months without judging them.
    `fiscal_start` is the calendar month, 1 to 12, in which `ytd` starts again.

    >>> from detectors.ledger.months import parse_month
    >>> auditor = Auditor(["total = north + south"])
    >>> for month, (total, north, south) in enumerate([(731, 412, 319), (748, 425, 323), (739, 4180, 321)]):
    ...     figures = {"total": Decimal(total), "north": Decimal(north), "south": Decimal(south)}
    ...     (verdict,) = auditor.review(parse_month("2026-01") + month, figures)
    >>> [(finding.item, finding.suggested) for finding in verdict.findings]
    [('north', Decimal('418'))]
    """

    def __init__(self, relations: Sequence[str] = (), learn: int = 0, fiscal_start: int = 1) -> None:
        if not 1 <= fiscal_start <= 12:
            raise ValueError(f"fiscal_start is {fiscal_start}; give a calendar month from 1 to 12")
        self._given = tuple(dict.fromkeys(parse(text).text for text in relations))
        self._learn, self._fiscal_start = learn, fiscal_start
        self._needed = tuple(dict.fromkeys(item for text in self._given for item in parse(text).items))
        _check_size([parse(text) for text in self._given])
        graph_of(rules_of(self._given, self._needed))  # refuses a tangle now, not at the first close
        self._memory = Memory(self._given, history=History.blank(0, 0, 0), weights=shipped_weights())

    @property
    def relations(self) -> list[str]:
        """Those given, or else those discovered so far."""
        return list(self._given or self._memory.discovered)

    @property
    def months(self) -> int:
        """How many months it has reviewed."""
        return self._memory.months

    def review(
        self, month: int, figures: Mapping[str, Decimal], sums: Mapping[str, Decimal] = MappingProxyType({})
    ) -> list[Verdict]:
        """Judge a month, given its stated figures and the totals of its entries.

        For an earlier month, this restates it, and the verdicts of all later months follow its own.
        """
        memory, report = self._memory, Report(dict(figures), dict(sums))
        report.validate(month)
        items = tuple(dict.fromkeys([*memory.items, *figures, *sums, *self._needed]))
        if len(items) > MAX_ITEMS:
            raise ValueError(f"{month_name(month)} brings the book to {len(items)} items; the most is {MAX_ITEMS}")
        if memory.reports and month < max(memory.reports) - REVISABLE:
            raise ValueError(f"{month_name(month)} is more than {REVISABLE} months old and can no longer be restated")
        if memory.reports and month > max(memory.reports):
            self._study()
        if earlier := memory.reports.get(month):
            report.learning, report.undo = earlier.learning, earlier.undo
            if (earlier.figures, earlier.sums) != (report.figures, report.sums):
                memory.lessons.pop(month, None)
        else:
            report.learning = memory.months < self._learn
            memory.months += 1
        memory.admit(month, report, items)
        verdicts = self._judge_from(month)
        # An item that has hardly been seen may belong in a relation that was discovered without it.
        if self._is_nimble and memory.discovered and memory.history.has_newcomer(month) and self._discover():
            return self._judge_from(month)
        return verdicts

    def teach(self, month: int, wrong: Collection[str]) -> list[Verdict]:
        """Say which items of a reviewed month are wrong. Returns its verdict and those of the months after it."""
        memory = self._memory
        if month not in memory.reports:
            raise ValueError(f"{month_name(month)} is not among the last {REVISABLE + 1} months reviewed")
        if strangers := sorted(set(wrong) - set(memory.items)):
            raise ValueError(f"the book has no item {strangers[0]!r}; check its spelling")
        memory.lessons[month] = sorted(wrong)
        memory.untrained_lessons += 1
        return self._judge_from(month)

    def to_bytes(self) -> bytes:
        return storage.dump(self._memory)

    @classmethod
    def from_bytes(cls, data: bytes, relations: Sequence[str] = (), learn: int = 0, fiscal_start: int = 1) -> "Auditor":
        """Resume a book. Under other relations it keeps its history, and goes back to the shipped weights."""
        auditor = cls(relations, learn, fiscal_start)
        memory = auditor._memory = storage.load(data)
        if memory.given != auditor._given:
            memory.given, memory.weights = auditor._given, shipped_weights()
            memory.items = tuple(dict.fromkeys([*memory.items, *auditor._needed]))
            if memory.reports:
                memory.history = memory.history.covering(max(memory.reports), len(memory.items))
                if not auditor._given:
                    auditor._discover()
                auditor._settle_again()
        return auditor

    @property
    def _is_nimble(self) -> bool:
        """Whether it may seek relations out of turn. For a wide ledger that takes seconds."""
        return not self._given and len(self._memory.items) <= REACH

    @property
    def _rules(self) -> Rules:
        return rules_of(self._given or self._memory.discovered, self._memory.items)

    def _judge_from(self, first: int) -> list[Verdict]:
        memory, verdicts = self._memory, []
        model = "crf-" + hashlib.sha256(memory.weights.tobytes()).hexdigest()[:8]
        for month, report in memory.reports.items():
            if month < first:
                continue
            if month == first and report.undo:
                memory.history.restore(month - 1, report.undo)
            case = self._open(month, *report.arrays(memory.items))
            probability, wrong, report.undo = self._judge(month, case)
            if not report.learning:
                labels = report.labels(
                    case, probability, wrong, memory.history.at(month).settled, month in memory.lessons
                )
                verdicts.append(Verdict(month, model, labels))
        return verdicts

    def _judge(self, month: int, case: Case) -> tuple[Floats, Flags, bytes | None]:
        """Label a month and record it. If that corrects the month before, also return what stood there."""
        memory, undo = self._memory, None
        if month in memory.lessons:
            wrong = np.isin(memory.items, memory.lessons[month])
            case, probability = case.given(wrong), wrong.astype(float)
        else:
            probability, wrong = case.label(memory.weights)
        memory.history.record(month, *case.settle(wrong))
        revealed = case.reveals(wrong)
        if np.isfinite(revealed).any() and month - 1 not in memory.lessons:
            undo, before = memory.history.snapshot(month - 1), self._reopen(month - 1).knowing(revealed)
            memory.history.record(month - 1, *before.settle(before.culprits()))
        return probability, wrong, undo

    def _open(self, month: int, reported: Floats, places: Floats, disputed: Flags) -> Case:
        ahead = outlook(self._rules, self._memory.history, month, self._fiscal_start)
        return Case.open(self._rules, ahead, reported, places, disputed)

    def _reopen(self, month: int) -> Case:
        cells = self._memory.history.at(month)
        return self._open(month, cells.reported, cells.places, np.zeros(len(cells.reported), bool))

    def _settle_again(self) -> None:
        """Go through the history under new relations, which may show faults in it."""
        memory = self._memory
        for month in memory.history.reviewed():
            *_, undo = self._judge(month, self._reopen(month))
            if month in memory.reports:
                memory.reports[month].undo = undo

    def _study(self) -> None:
        """Discover and train if it is time to. This comes before a new month, which so has no part in it."""
        memory = self._memory
        if memory.months < self._learn:
            return

        def is_due(counts: tuple[int, ...], every: int) -> bool:
            return memory.months in (self._learn, *counts) or memory.months % every == 0

        if not self._given:
            # A run of faulty months may mean that the ledger has changed shape.
            troubled = memory.months % 2 == 0 and memory.history.tallies[-TROUBLED:, 1].min() > 0.9
            if (troubled and self._is_nimble) or is_due(DISCOVER_AT, DISCOVER_EVERY):
                self._discover()
        if is_due(TRAIN_AT, TRAIN_EVERY) or memory.untrained_lessons >= LESSONS_PER_TRAINING:
            self._train()

    def _discover(self) -> bool:
        """Whether the relations changed."""
        memory = self._memory
        found = discover(memory.items, memory.history, self._fiscal_start, memory.discovered)
        if found == memory.discovered:
            return False
        memory.discovered = found
        self._settle_again()
        return True

    def _train(self) -> None:
        memory, graph = self._memory, graph_of(self._rules)
        wanted = EXAMPLES // 4 if memory.months < YOUNG else EXAMPLES
        count = min(wanted, TRAINING_WORK // (len(graph.circuit.left) + len(memory.items) ** 2))
        labelled = list(examples(self._rules, memory.history, self._fiscal_start, count, seed=memory.months))
        for month, wrong in memory.lessons.items():
            labelled.append(crf.Example(self._reopen(month).features(), np.isin(memory.items, wrong)))
        memory.untrained_lessons = 0
        if labelled:
            memory.weights = crf.fit([crf.Likelihood(graph, labelled)], shipped_weights(), PENALTY)


def _check_size(relations: list[Relation]) -> None:
    divisors = [divisor for relation in relations for divisor in relation.divisors]
    products = [product for polynomial in (*(r.polynomial for r in relations), *divisors) for product in polynomial]
    past = {term for product in products for term in product if term.is_past}
    for things, count, most in (
        ("items", len({item for relation in relations for item in relation.items}), MAX_ITEMS),
        ("relations and divisions", len(relations) + len(divisors), 4 * MAX_ITEMS),
        ("different uses of prev and ytd", len(past), 2 * MAX_ITEMS),
    ):
        if count > most:
            raise RelationError(f"these relations have {count:,} {things}, and the most is {most:,}; split the ledger")

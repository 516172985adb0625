"""The auditor of one book."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np

from detectors.ledger import crf, storage
from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.discovery import discover
from detectors.ledger.features import NAMES
from detectors.ledger.graph import graph_of
from detectors.ledger.history import History
from detectors.ledger.judgement import Case
from detectors.ledger.months import REVISABLE, month_name
from detectors.ledger.outlook import outlook
from detectors.ledger.relations import RelationError, parse
from detectors.ledger.report import Report
from detectors.ledger.rules import Rules, rules_of
from detectors.ledger.storage import Memory
from detectors.ledger.training import examples
from detectors.ledger.verdict import Verdict

MAX_ITEMS = 500
TRAIN_AT = (24, 48, 96)  # months reviewed; after the last, at each multiple of it
DISCOVER_AT = (4, 6, 9, 12, 18, 24, 36, 48, 72, 96)  # likewise
EXAMPLES = 480  # injected months per training; more steadies the weights and takes longer
TRAINING_WORK = 3_000_000  # examples × the size of the graph; a very large ledger trains on fewer
PENALTY = 30.0  # pull towards the shipped weights; lower lets a book's own quirks, and its noise, count for more
WEIGHTS_FILE = Path(__file__).with_name("weights.json")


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
        if len(self._needed) > MAX_ITEMS or len(self._given) > 2 * MAX_ITEMS:
            raise RelationError(
                f"{len(self._given)} relations name {len(self._needed)} items, and the most is "
                f"{2 * MAX_ITEMS} relations of {MAX_ITEMS} items; split the ledger in two"
            )
        graph_of(rules_of(self._given, self._needed))  # refuses a tangle now, not at the first close
        self._memory = Memory(History.blank(0, 0, 0), shipped_weights(), self._given)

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
        if month not in memory.reports:
            report.learning = memory.months < self._learn
            memory.months += 1
        else:
            earlier = memory.reports[month]
            report.learning = earlier.learning
            if (earlier.figures, earlier.sums) == (report.figures, report.sums):
                report.taught = earlier.taught
        memory.items, memory.history = items, memory.history.covering(month, len(items))
        memory.reports[month] = report
        memory.reports = {
            m: memory.reports[m] for m in sorted(memory.reports) if m >= memory.history.end - 1 - REVISABLE
        }
        memory.lessons.pop(month, None)
        return self._judge_from(month)

    def teach(self, month: int, wrong: Collection[str]) -> list[Verdict]:
        """Say which items of a reviewed month are wrong. Returns its verdict and those of the months after it."""
        memory = self._memory
        if month not in memory.reports:
            raise ValueError(f"{month_name(month)} is not among the last {REVISABLE + 1} months reviewed")
        if strangers := sorted(set(wrong) - set(memory.items)):
            raise ValueError(f"the book has no item {strangers[0]!r}; check its spelling")
        memory.reports[month].taught = sorted(wrong)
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
                memory.discovered = () if auditor._given else auditor._discover()
        return auditor

    @property
    def _rules(self) -> Rules:
        return rules_of(self._given or self._memory.discovered, self._memory.items)

    def _judge_from(self, first: int) -> list[Verdict]:
        memory, verdicts = self._memory, []
        for month in (month for month in memory.reports if month >= first):
            report = memory.reports[month]
            case = self._open(month, *report.arrays(memory.items))
            if report.taught is None:
                probability, wrong = case.label(memory.weights)
            else:
                memory.lessons[month] = report.taught
                wrong = np.isin(memory.items, report.taught)
                case, probability = case.given(wrong), wrong.astype(float)
            cells, tally = case.settle(wrong)
            memory.history.record(month, cells, tally)
            if not report.learning:
                model = "crf-" + hashlib.sha256(memory.weights.tobytes()).hexdigest()[:8]
                verdicts.append(Verdict(month, model, report.labels(case, probability, wrong, cells.settled)))
        return verdicts

    def _open(self, month: int, reported: Floats, places: Floats, disputed: Flags) -> Case:
        ahead = outlook(self._rules, self._memory.history, month, self._fiscal_start)
        return Case.open(self._rules, ahead, reported, places, disputed)

    def _study(self) -> None:
        """Discover and train if it is time to. This comes before a new month, which so has no part in it."""
        memory = self._memory
        learning, learned = memory.months < self._learn, memory.months == self._learn
        if not self._given and not learning and (learned or _is_due(memory.months, DISCOVER_AT)):
            memory.discovered = self._discover()
        if not learning and (learned or _is_due(memory.months, TRAIN_AT) or memory.untrained_lessons >= 6):
            self._train()

    def _discover(self) -> tuple[str, ...]:
        return discover(self._memory.items, self._memory.history, self._fiscal_start)

    def _train(self) -> None:
        memory, graph = self._memory, graph_of(self._rules)
        count = min(EXAMPLES, TRAINING_WORK // (len(graph.circuit.left) + len(memory.items) ** 2))
        labelled = list(examples(self._rules, memory.history, self._fiscal_start, count, seed=memory.months))
        memory.lessons = {month: wrong for month, wrong in memory.lessons.items() if month >= memory.history.first}
        for month, wrong in memory.lessons.items():
            cells = memory.history.at(month)
            case = self._open(month, cells.reported, cells.places, np.zeros(len(memory.items), bool))
            labelled.append(crf.Example(case.features(), np.isin(memory.items, wrong)))
        memory.untrained_lessons = 0
        if labelled:
            memory.weights = crf.fit([crf.Likelihood(graph, labelled)], shipped_weights(), PENALTY)


def _is_due(months: int, schedule: tuple[int, ...]) -> bool:
    return months in schedule or months % schedule[-1] == 0


@cache
def shipped_weights() -> Floats:
    weights = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))["weights"]
    return np.array([weights[name] for name in NAMES], float)

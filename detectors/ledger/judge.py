"""Judges one month of a book, and records it: first as a whole, then by its figures, then by its entries."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from detectors.ledger import materiality, whole_month
from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.assessment import Assessment
from detectors.ledger.explain.sums import check_spanning
from detectors.ledger.forecast.expectation import expect
from detectors.ledger.forecast.history import SOUND, BookHistory, Cells
from detectors.ledger.hierarchy import explained, rolled_up
from detectors.ledger.journal.findings import JournalAudit, largest_lines
from detectors.ledger.journal.model import journal_weights
from detectors.ledger.journal.past import DOUBTED, Panel
from detectors.ledger.relations import parse
from detectors.ledger.report import Report
from detectors.ledger.sections import BookSection, Layout, layout_of
from detectors.ledger.storage import AuditorState
from detectors.ledger.verdict import WHOLE_MONTH, Label

HANDOVER = 4  # months that entries take to show what is usual, in a book whose past is known only by its totals


@dataclass(frozen=True)
class Policy:
    fiscal_start: int = 1
    materiality: float | None = None
    sensitivity: float = 1.0


@dataclass(frozen=True)
class MonthJudge:
    state: AuditorState
    policy: Policy
    month: int
    wrong: list[str] | None  # the wrong items according to feedback, or None if the month has had none

    @cached_property
    def free(self) -> frozenset[str]:
        """The accounts that are judged by their entries alone: in no relation, and with their recent entries known."""
        state, month = self.state, self.month
        if month not in state.journal:
            return frozenset()
        free = state.accounts - {item for text in state.relations for item in parse(text).items}
        for earlier in range(max(month - HANDOVER, state.history.first), month) if month in state.reports else ():
            if earlier not in state.journal:
                free -= set(compress(state.items, np.isfinite(state.history.at(earlier).reported)))
        return frozenset(free)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.state.relations, self.state.items, self.free)

    def review(self, report: Report) -> tuple[Label, ...]:
        state = self.state
        if report.undo:
            state.history.restore(self.month - 1, report.undo)
        own = report.with_zeros(self._open_accounts())
        parents = state.roll_ups
        complete = Report(own.figures, own.sums | rolled_up(parents, own.amounts, own.figures))
        amounts = complete.amounts
        labels = {item: Label(item, amounts.get(item), 0.0, False) for item in (*state.items, *parents)}
        whole, report.undo = self._record(*complete.arrays(state.items), complete, labels)
        if not whole and self.month in state.journal:
            whole = self._judge_entries(own, labels, parents)
        for parent in explained(label for label in labels.values() if label.wrong).intersection(parents):
            if labels[parent].reason != "relations" and parent not in (self.wrong or ()):
                labels[parent] = Label(parent, amounts.get(parent), 0.0, False)
        if kept := state.journal.get(self.month):
            named = [label.item for label in (*labels.values(), *whole) if label.wrong and label.reason != "unbalanced"]
            kept.weights = dict.fromkeys(named, DOUBTED if self.wrong is None else 0.0)
        return *labels.values(), *whole

    def reassess(self) -> bytes | None:
        """Record a month again from the history alone. Returns what `Report.undo` holds."""
        cells = self.state.history.at(self.month)
        return self._record(cells.reported, cells.places, np.zeros(len(cells.reported), bool), None, {})[1]

    def reopen(self, section: BookSection, history: BookHistory, month: int) -> Assessment:
        cells = history.at(month)
        return self._open(section, history, month, cells.reported, cells.places, np.zeros(len(cells.reported), bool))

    def _open_accounts(self) -> set[str]:
        """The accounts that have had entries before, except any that a given relation computes."""
        state = self.state
        used = np.isfinite(state.history.before(self.month)[0].reported).any(axis=0)
        defined = {parse(text).defines for text in state.given}
        return set(compress(state.items, np.ravel(used))) & state.accounts - defined

    def _record(
        self, reported: Floats, places: Floats, disputed: Flags, report: Report | None, labels: dict[str, Label]
    ) -> tuple[list[Label], bytes | None]:
        """Write the month into the history, and its figures' labels into `labels`.

        Returns any fault of the whole month and, if the month before had to be corrected, what stood there.
        """
        state, month, cells = self.state, self.month, Cells.sound(reported, places)
        if (self.wrong is None or WHOLE_MONTH in self.wrong) and (whole := self._whole_month(reported, places)):
            state.history.record(month, cells._replace(corrected=reported * np.nan, doubt=cells.doubt + 1))
            return [whole], None
        state.history.record(month, cells)
        undo, counts, least = None, [SOUND], materiality.least_item(reported)
        for section in self.layout.sections:
            columns, history = section.columns, state.history.select(section.columns)
            assessment = self._open(section, history, month, reported[columns], places[columns], disputed[columns])
            probability, wrong = self._label(assessment := self._told(assessment), least)
            cells, section_counts = assessment.correct(wrong)
            state.history.record(month, cells, np.max([*counts, section_counts], axis=0), columns)
            counts.append(section_counts)
            revealed = assessment.reveals(wrong)
            if np.isfinite(revealed).any() and month - 1 not in state.feedback:
                undo = undo or state.history.snapshot(month - 1)
                before = self.reopen(section, history, month - 1).given_values(revealed)
                state.history.record(month - 1, *before.correct(before.likeliest_wrong()), columns)
            if report:
                found = report.labels(
                    assessment, probability, wrong, cells.corrected, self.wrong is not None, state.given
                )
                labels |= {label.item: label for label in found}
        for relation in self.layout.spanning if report and self.wrong != [] else ():
            check_spanning(relation, labels)
        return [], undo

    def _open(
        self, section: BookSection, history: BookHistory, month: int, reported: Floats, places: Floats, disputed: Flags
    ) -> Assessment:
        # A wide book should raise no more alerts from history than a narrow one.
        sensitivity = self.policy.sensitivity / len(self.layout.sections)
        ahead = replace(expect(section.rules, history, month, self.policy.fiscal_start), sensitivity=sensitivity)
        return Assessment.open(section.rules, ahead, reported, places, disputed)

    def _told(self, assessment: Assessment) -> Assessment:
        return assessment if self.wrong is None else assessment.given(np.isin(assessment.rules.items, self.wrong))

    def _label(self, assessment: Assessment, least: float) -> tuple[Floats, Flags]:
        if self.wrong is not None:
            wrong = np.isin(assessment.rules.items, self.wrong)
            return wrong.astype(float), wrong
        probability, wrong = assessment.label(self.state.weights)
        expected = assessment.expectation.forecast.mean
        trivial = materiality.trivial_figures(assessment.checks.values, expected, least, self.policy.materiality)
        for item in np.flatnonzero(wrong & trivial).tolist():
            wrong[item] = bool(assessment.broken_by(item))
        return probability, wrong

    def _whole_month(self, reported: Floats, places: Floats) -> Label | None:
        past = self.state.history.before(self.month)[0].reported[-24:]
        if found := whole_month.copied(past, reported, places, self.month):
            return found
        if self.month not in self.state.journal or len(self.state.accounts) < whole_month.LEAST_ITEMS:
            return whole_month.in_other_unit(past, reported)
        # An account's net amount can be anything, and its total follows its count. The size of a line is steadier.
        sizes = self._panel.line_sizes
        return whole_month.in_other_unit(sizes[:-1], sizes[-1])

    @cached_property
    def _panel(self) -> Panel:
        return Panel.of(self.state.journal, self.month)

    def _judge_entries(self, report: Report, labels: dict[str, Label], parents: list[str]) -> list[Label]:
        """Amend `labels` by what the entries show, and return the faults of the whole month."""
        state, policy, whole = self.state, self.policy, []
        least = materiality.for_entries(state.journal, self.month) if policy.materiality is None else policy.materiality
        totals = {parse(text).defines or "" for text in state.relations}
        related, digest = set(state.items) - self.free, state.journal[self.month].digest
        audit = JournalAudit.open(state.journal, self._panel, least, related, totals)
        for item in [item for item in labels if labels[item].wrong]:
            labels[item] = replace(labels[item], entries=largest_lines(digest, item, item in parents))
        for item, forecast in audit.forecasts().items():
            if item not in related:
                labels[item] = Label(item, labels[item].observed, 0.0, False, forecast=forecast)
        found = audit.labels(report.sums, journal_weights(), policy.sensitivity)
        if free_parents := [parent for parent in parents if parent not in related]:
            above = JournalAudit.open(state.journal, self._panel.rolled_up(free_parents, state.journal), least)
            if all(label.item != WHOLE_MONTH for label in found):
                found += above.labels(rolled_up(free_parents, report.sums, ()), journal_weights(), policy.sensitivity)
        for label in found:
            if self.wrong is not None:
                if not (label.wrong and label.item in self.wrong):
                    continue
                label = replace(label, probability=1.0)
            if label.item == WHOLE_MONTH:
                whole.append(label)
            elif (figure := labels[label.item]).wrong and not label.wrong:
                continue
            elif figure.wrong and figure.reason != "history":
                # The entries say what happened, and the relations say more exactly what the figure should be.
                labels[label.item] = replace(figure, entries=label.entries, detail=label.detail)
            elif label.wrong or label.item not in related:
                labels[label.item] = replace(label, forecast=figure.forecast)
        for item in set(self.wrong or ()) - {WHOLE_MONTH}:
            labels[item] = replace(labels[item], probability=1.0, wrong=True, reason=labels[item].reason or "history")
        return whole

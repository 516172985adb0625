"""An auditor's whole state, and its stored form: safetensors, with the rest as JSON in one of them."""

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from detectors.ledger.arrays import Floats
from detectors.ledger.forecast.history import EXACT, BookHistory, Cells
from detectors.ledger.hierarchy import ancestors, roll_ups
from detectors.ledger.journal.digest import Digest
from detectors.ledger.journal.past import DOCUMENT_SPAN, SPAN, JournalMonth
from detectors.ledger.months import REVISABLE
from detectors.ledger.relations import parse
from detectors.ledger.report import Report

# Raise this with any change to the layout below, the fields of Cells and FaultCounts, or the order of the features.
# Version 1 lacked only fields that have defaults.
VERSION = 2


class _Metadata(msgspec.Struct):
    given: tuple[str, ...]
    discovered: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    months: int = 0
    reports: dict[int, Report] = {}  # the months open to revision, in order
    feedback: dict[int, list[str]] = msgspec.field(default={}, name="lessons")  # the wrong items of each taught month
    untrained_feedback: int = msgspec.field(default=0, name="untrained_lessons")
    stated: dict[str, bool] = {}  # for each item that has been seen, whether it ever came as a figure
    journal: dict[int, JournalMonth] = {}  # the months whose entries are known


class AuditorState(_Metadata, kw_only=True):
    history: BookHistory
    weights: Floats

    @property
    def relations(self) -> tuple[str, ...]:
        return self.given or self.discovered

    @property
    def accounts(self) -> set[str]:
        """The items that are fed by entries alone."""
        return {item for item, stated in self.stated.items() if not stated}

    @property
    def roll_ups(self) -> list[str]:
        """A parent that a given relation computes from its own parts is left to that relation."""
        given = map(parse, self.given)
        computed = {up for each in given for item in each.items for up in ancestors(item) if up == each.defines}
        return [parent for parent in roll_ups(self.stated) if parent not in computed]

    def note_sources(self, report: Report) -> None:
        stated = dict.fromkeys(report.sums, False) | self.stated | dict.fromkeys(report.figures, True)
        self.stated = dict(sorted(stated.items()))

    def teach_old(self, month: int, wrong: list[str]) -> None:
        """Take feedback on a month that is past restating. If it was right after all, its repairs are undone."""
        if month in self.journal:
            self.journal[month].weights = dict.fromkeys(wrong, 0.0)
        if month in self.history.reviewed():
            self.feedback[month], cells = wrong, self.history.at(month)
            if not wrong:
                as_reported = np.where(np.isnan(cells.reported), cells.corrected, cells.reported)
                self.history.record(month, Cells.sound(cells.reported, cells.places)._replace(corrected=as_reported))

    def admit(self, month: int, report: Report, digest: Digest | None, items: tuple[str, ...]) -> None:
        """Make room for a month, and forget what has grown too old."""
        self.note_sources(report)
        self.journal.pop(month, None)
        if digest:
            self.journal[month] = JournalMonth(digest)
        self.items, self.history = items, self.history.covering(month, len(items))
        reports = self.reports | {month: report}
        self.reports = {kept: reports[kept] for kept in sorted(reports) if kept >= self.history.end - 1 - REVISABLE}
        self.feedback = {kept: wrong for kept, wrong in self.feedback.items() if kept >= self.history.first}
        oldest = min(self.reports)
        self.journal = {kept: self.journal[kept] for kept in sorted(self.journal) if kept >= oldest - SPAN}
        for kept, each in self.journal.items():
            if kept < oldest - DOCUMENT_SPAN and each.digest.postings:
                each.digest = msgspec.structs.replace(each.digest, postings=b"", marks=[])


def dump(state: AuditorState) -> bytes:
    notes = _Metadata(*(getattr(state, name) for name in _Metadata.__struct_fields__))
    return safetensors.numpy.save(
        {
            "version": np.array([VERSION]),
            "notes": np.frombuffer(msgspec.json.encode(notes), np.uint8),
            "first": np.array([state.history.first]),
            "values": state.history.cells[:EXACT],
            "doubts": state.history.cells[EXACT:].astype(np.float32),
            "tallies": state.history.fault_counts,
            "weights": state.weights,
        }
    )


def load(data: bytes) -> AuditorState:
    try:
        tensors = safetensors.numpy.load(data)
        if (version := tensors["version"].item()) > VERSION:
            raise ValueError(
                f"this book was stored in format {version}, and the latest known is {VERSION}; upgrade Offbeat"
            )
        notes = msgspec.json.decode(tensors["notes"].tobytes(), type=_Metadata)
        cells = np.concatenate([tensors["values"], tensors["doubts"]])
        history = BookHistory(tensors["first"].item(), cells, tensors["tallies"])
        state = AuditorState(*msgspec.structs.astuple(notes), history=history, weights=tensors["weights"])
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError) as error:
        raise ValueError(f"these bytes are not a stored book ({error}); restore it from a backup") from error
    for report in state.reports.values() if version == 1 else ():
        state.note_sources(report)
    return state

"""An auditor's whole state, and its stored form: safetensors, with the rest as JSON in one of them."""

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from detectors.ledger.arrays import Floats
from detectors.ledger.history import EXACT, History
from detectors.ledger.months import REVISABLE
from detectors.ledger.report import Report

VERSION = 1  # of this layout, of the fields of Cells and Tally, and of the order of the features


class _Notes(msgspec.Struct):
    given: tuple[str, ...]
    discovered: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    months: int = 0
    reports: dict[int, Report] = {}  # the months open to revision, in order
    lessons: dict[int, list[str]] = {}  # the wrong items of each month that was taught
    untrained_lessons: int = 0


class Memory(_Notes, kw_only=True):
    history: History
    weights: Floats

    def admit(self, month: int, report: Report, items: tuple[str, ...]) -> None:
        """Make room for a month, and forget what has grown too old."""
        self.items, self.history = items, self.history.covering(month, len(items))
        reports = self.reports | {month: report}
        self.reports = {kept: reports[kept] for kept in sorted(reports) if kept >= self.history.end - 1 - REVISABLE}
        self.lessons = {kept: wrong for kept, wrong in self.lessons.items() if kept >= self.history.first}


def dump(memory: Memory) -> bytes:
    notes = {name: getattr(memory, name) for name in _Notes.__struct_fields__}
    return safetensors.numpy.save(
        {
            "version": np.array([VERSION]),
            "notes": np.frombuffer(msgspec.json.encode(notes), np.uint8),
            "first": np.array([memory.history.first]),
            "values": memory.history.cells[:EXACT],
            "doubts": memory.history.cells[EXACT:].astype(np.float32),
            "tallies": memory.history.tallies,
            "weights": memory.weights,
        }
    )


def load(data: bytes) -> Memory:
    try:
        tensors = safetensors.numpy.load(data)
        if (version := tensors["version"].item()) != VERSION:
            raise ValueError(f"this book was stored in format {version}, and only {VERSION} is known; upgrade Offbeat")
        notes = msgspec.json.decode(tensors["notes"].tobytes(), type=_Notes)
        cells = np.concatenate([tensors["values"], tensors["doubts"]])
        history = History(tensors["first"].item(), cells, tensors["tallies"])
        return Memory(*msgspec.structs.astuple(notes), history=history, weights=tensors["weights"])
    except (safetensors.SafetensorError, msgspec.DecodeError, KeyError) as error:
        raise ValueError(f"these bytes are not a stored book ({error}); restore it from a backup") from error

"""Audits a book's monthly figures: names the wrong one, how sure that is, and what it should be."""

from typing import TYPE_CHECKING

from detectors.ledger.relations import RelationError
from detectors.ledger.verdict import Label, Verdict

if TYPE_CHECKING:
    from detectors.ledger.auditor import Auditor

__all__ = ["Auditor", "Label", "RelationError", "Verdict"]


def __getattr__(name: str) -> object:
    # Every command reads months and relations; only an audit should pay for numpy and numba.
    if name == "Auditor":
        from detectors.ledger.auditor import Auditor

        return Auditor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

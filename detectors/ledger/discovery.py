"""Finds the relations that hold through a book's history."""

from detectors.ledger.history import History


def discover(items: tuple[str, ...], history: History, fiscal_start: int) -> tuple[str, ...]:
    return ()

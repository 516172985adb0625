"""What Redis says of every sensor, book and alert. Read-only, and the same from any process."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from math import isnan

import numpy as np
from msgspec import Struct

from detectors.ledger.months import month_name
from state.books import read_book, read_books, read_months
from state.incidents import read_alerts
from state.mutes import read_mutes
from state.packs import Mute
from state.sensors import STATES, read_summaries
from state.store import Store
from stream.clock import now
from stream.errors import UserError
from stream.outputs.labels import LabelIndex
from stream.records import alerts
from stream.records.alerts import Alert
from stream.records.times import moment
from stream.settings import Settings
from stream.text import counted


class SensorStatus(Struct, frozen=True):
    subject: str
    state: str  # learning, watching, firing, silent or muted
    detail: str
    readings: int
    score: float | None
    last_at: datetime | None
    late: int
    repeats: int
    labels: dict[str, str]
    kind: str = "sensor"


class BookStatus(Struct, frozen=True):
    subject: str
    state: str
    detail: str
    months: int
    audited: int
    closed_through: str | None
    relations: list[str]
    labels: dict[str, str]
    kind: str = "book"


def current_alerts(store: Store, kinds: tuple[str, ...] = ("sensors", "books")) -> list[Alert]:
    """The latest revision of each alert that is firing or lately resolved, oldest first."""
    stored = (data for tables in store.all_tables(*kinds) for data in read_alerts(tables))
    return sorted(map(alerts.decode, stored), key=lambda alert: alert.at)


def mutes(store: Store) -> list[Mute]:
    """Those that are in force or planned, in order of their start."""
    windows = [window for tables in store.all_tables("sensors")[:1] for window in read_mutes(tables)]
    return sorted((window for window in windows if window.end > now()), key=lambda window: window.start)


def awaited(needed: int) -> str:
    """Why a sensor is still learning, if it is."""
    if needed < 0:
        return "its first readings wait for the other partitions to catch up"
    return f"needs {needed} more readings" if needed else ""


def sensors(store: Store, settings: Settings) -> Iterator[SensorStatus]:
    (labels := LabelIndex(store, settings)).refresh()
    for summary in read_summaries(store):
        counts = (summary.records[field] for field in ("readings", "time", "late", "repeats"))
        columns = (np.asarray(each).tolist() for each in (summary.states, summary.needed, summary.scores, *counts))
        for name, state, needed, score, seen, time, late, repeats in zip(summary.names, *columns, strict=True):
            shown = None if needed or isnan(score) else round(score, 3)
            last_at = moment(time) if seen else None
            yield SensorStatus(
                name,
                STATES[state],
                "" if STATES[state] == "muted" else awaited(needed),
                seen,
                shown,
                last_at,
                late,
                repeats,
                labels.of("sensor", name),
            )


def books(store: Store, settings: Settings) -> Iterator[BookStatus]:
    firing_months: dict[str, set[str]] = {}  # A month may have two alerts: its own audit's and its group's.
    for alert in current_alerts(store, ("books",)):
        if alert.firing and alert.month:
            firing_months.setdefault(alert.subject, set()).add(alert.month)
    for tables in store.all_tables("books"):
        for subject, book in read_books(tables).items():
            needed = settings.ledger(subject.partition("/")[0]).learn - book.audited
            if book.silent:
                state, detail = "silent", f"nothing received since {moment(book.heard):%Y-%m-%d}"
            elif months := sorted(firing_months.get(subject, ())):
                state, detail = "firing", "in doubt: " + ", ".join(months[-3:]) + (" and earlier" * (len(months) > 3))
            elif needed > 0:
                state, detail = "learning", f"needs {counted(needed, 'more closed month')}"
            elif not book.audited:
                state, detail = "learning", "" if book.jobs else "no month is closed"
            else:
                state, detail = "watching", "" if book.relations else "by history alone: no relation is known yet"
            if book.jobs:
                detail = "; ".join(filter(None, [detail, f"{counted(len(book.jobs), 'month')} to audit"]))
            closed = month_name(book.reviewed) if book.reviewed >= 0 else None
            yield BookStatus(
                subject,
                state,
                detail,
                len(book.months),
                book.audited,
                closed,
                book.relations,
                settings.book_labels(subject),
            )


def figures(store: Store, subject: str) -> dict[int, dict[str, Decimal]]:
    """A book's months, open ones included. Where an item has both, the stated figure stands."""
    tables = store.tables_of("books", subject)
    if not (state := read_book(tables, subject)):
        raise UserError(f'there is no book "{subject}"; `offbeat status` lists them, as LEDGER/BOOK')
    return {month: each.amounts for month, each in read_months(tables, subject, state.months).items()}

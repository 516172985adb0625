"""Ledger entries and voids from Debezium's change events.

A row is one entry, and the key is the only part of it that every event holds. The old row cannot be relied on:
PostgreSQL fills each column that it did not log with 0, "" or the column's default.
"""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from detectors.entries import Entry, SourcePosition, Void
from stream import limits
from stream.inputs import documents, names
from stream.inputs.errors import Refused, shown
from stream.inputs.times import Calendar
from stream.inputs.wire import framing, paths
from stream.inputs.wire.formats import postings
from stream.inputs.wire.formats.debezium.columns import ColumnTypes, Schema, with_decimals
from stream.inputs.wire.formats.debezium.positions import EventSource, position_of
from stream.inputs.wire.formats.mapped_entries import MappedEntries
from stream.inputs.wire.formats.postings import LedgerResult
from stream.mappings import LedgerMapping, paths_in, steps
from stream.records.refusals import Record


class _Event(msgspec.Struct, gc=False):
    """The parts of a whole event that matter. Most of its bytes are others, which are passed over."""

    op: str
    source: EventSource
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


_event = msgspec.json.Decoder(_Event, float_hook=Decimal).decode


class ChangeEvents:
    def __init__(self, mapping: LedgerMapping, calendar: Calendar, base64_topics: set[str]) -> None:
        self._mapping, self._calendar = mapping, calendar
        self._mapped, self._types = MappedEntries(mapping, calendar), ColumnTypes(mapping, calendar, base64_topics)
        self._id_columns, self._ledger_columns = _columns_in(mapping.id), _columns_in(mapping.ledger)
        self._book_columns = _columns_in(mapping.book, mapping.currency)
        self._ledger, self._book = paths.namer(mapping.ledger or "", "ledger"), paths.namer(mapping.book or "", "book")
        self._currency = mapping.currency and paths.namer(mapping.currency, "currency")

    def read(self, record: Record) -> Sequence[LedgerResult]:
        """What a record does to the books. One whole event with flat rows, which is the usual record, is quick."""
        if (value := record.value) is None or value in (b"", b"null"):
            return self._tombstone(record)
        text, types = framing.peeled(value)
        if len(value) <= limits.RECORD_BYTES and b'"source"' in text:
            try:
                event = _event(text)
                if documents.is_flat(event.after) and documents.is_flat(event.before):
                    return self._change(event.op, event.before, event.after, event.source, record, (types, "after"))
            except (Refused, *documents.UNREADABLE):
                pass  # The long way says what is wrong.
        return framing.read_parts(record, self._read_part)

    def _read_part(self, data: bytes, record: Record) -> list[LedgerResult]:
        """An event may be whole, or flattened to its row."""
        event, types = framing.opened(data)
        if event is None:
            return self._tombstone(record)
        if not isinstance(event, dict):
            raise Refused("shape", f"Expected a Debezium change event, not {shown(event)}.")
        if "op" in event and ("after" in event or "before" in event or "source" in event):
            operation, before, after, source = event["op"], event.get("before"), event.get("after"), event.get("source")
            schema: Schema = types, "after"
        else:  # Of its envelope, a flattened event keeps the fields in `add.fields`, each after two underscores.
            source = {name[2:].removeprefix("source_"): value for name, value in event.items() if name[:2] == "__"}
            operation = "d" if source.get("deleted") in ("true", True) else source.get("op", "u")
            before, after, schema = (event, None, (types,)) if operation == "d" else (None, event, (types,))
        return self._change(operation, with_decimals(before), with_decimals(after), source, record, schema)

    def _change(
        self, operation: Any, before: Any, after: Any, source: Any, record: Record, schema: Schema
    ) -> list[LedgerResult]:
        key = with_decimals(framing.key_of(record))
        # A snapshot has no place in the log: a change that was logged before it may be committed after it.
        position = None if operation == "r" else position_of(source)
        if operation == "d":
            return self._delete(before, key, position)
        if operation not in ("c", "r", "u"):
            raise Refused("shape", f"The operation {shown(operation)} is not a create, snapshot, update or delete.")

        entry = self._entry(after, key, position, schema)
        if operation == "c":
            return [entry]
        voids = self._under_former_id(after, key, position)
        if operation == "u":  # The update may have moved the entry to another book, or changed its id.
            was = self._as_it_was(before, key, position, schema) or self._void(entry.id or "", key, position)
            if (was.ledger, was.book, was.id) != (entry.ledger, entry.book, entry.id):
                voids.append(was)
        return [*voids, entry]

    def _tombstone(self, record: Record) -> list[LedgerResult]:
        """After a flattened delete, this is all that comes. A flattened key is taken for the column `id`."""
        key = with_decimals(framing.key_of(record))
        row = {"id": key.strip('"'), "ID": key.strip('"')} if isinstance(key, str) else None
        with suppress(Refused):
            return self._delete(row, key, None)
        return []  # The key does not give the id, so only a delete with the old row can.

    def _entry(self, row: Any, key: Any, position: SourcePosition | None, schema: Schema) -> Entry:
        entry = self._mapped.row((key, row))
        entry.id = self._id(row, key)
        self._types.decode(entry, row, schema)
        return postings.entry(entry, self._calendar, position)

    def _as_it_was(self, before: Any, key: Any, position: SourcePosition | None, schema: Schema) -> Void | None:
        """A void for the old row if that is whole, which it is if it has a real date and amount."""
        if before:
            with suppress(Refused):
                if (old := self._entry(before, key, position, schema)).amount:
                    return Void(old.ledger, old.book, old.id or "", position=position)
        return None

    def _delete(self, before: Any, key: Any, position: SourcePosition | None) -> list[LedgerResult]:
        known = (before if isinstance(before, dict) else {}) | (key if isinstance(key, dict) else {})
        void = self._void(self._id(known, key), key, position)
        return [*self._under_former_id(before, key, position), void]

    def _void(self, id_: str, key: Any, position: SourcePosition | None) -> Void:
        """It names the ledger and the book only if the key settles them."""
        ledger, book, known = None, None, (key, key)
        try:
            if _holds(key, self._ledger_columns):
                ledger = names.ledger(self._ledger(known))
            if ledger and _holds(key, self._book_columns):
                book = names.book(self._book(known), self._currency(known) if self._currency else None)
        except Refused:
            pass
        return Void(ledger, book, id_, position=position)

    def _id(self, row: Any, key: Any) -> str:
        if self._mapping.id and not self._id_is_outside(key):
            return self._mapped.id((key, row))
        if not key:
            fix = "Set `id` in the topic's mapping, or give the table a primary key."
            raise Refused("name", f"The event has no key. {fix}")
        values = key.values() if isinstance(key, dict) else [key]
        text = ":".join([names.checked(value, "key").replace(":", r"\:") for value in values])
        mark = "#" if self._mapping.id else ":"  # The "#" keeps it apart from any former id.
        return f"{self._mapping.topic}{mark}{text}"

    def _id_is_outside(self, key: Any) -> bool:
        """Whether the table has a key, and the mapping's `id` names other columns. No delete would hold such an id."""
        return isinstance(key, dict) and bool(key) and not _holds(key, self._id_columns)

    def _under_former_id(self, row: Any, key: Any, position: SourcePosition | None) -> list[Void]:
        """Books stored by version 0.1.0 hold the row under the mapping's `id`, even if that is outside the key."""
        if self._id_is_outside(key):
            with suppress(Refused):
                return [self._void(self._mapped.id((key, row)), key, position)]
        return []


def _columns_in(*settings: Any) -> set[str | int]:
    """The columns of the row that these settings read."""
    return {route[1] for route in map(steps, paths_in(*settings)) if route[0] == "$" and route[1:]}


def _holds(key: Any, columns: set[str | int]) -> bool:
    return not columns or (isinstance(key, dict) and key.keys() >= columns)

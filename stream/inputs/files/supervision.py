"""What a user knows about a ledger: its relations, and which figures were wrong."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from detectors.ledger.hierarchy import roll_ups
from detectors.ledger.relations import RelationError, parse
from state.books import MonthTotals
from stream.errors import UserError
from stream.inputs.files import words
from stream.inputs.files.columns import Columns
from stream.inputs.files.layouts import calendar_of
from stream.inputs.files.opening import open_table, text_of
from stream.inputs.files.options import NO_OPTIONS
from stream.inputs.files.tables import listed
from stream.inputs.files.times import Times

Months = Mapping[int, MonthTotals]


def read_relations(path: Path) -> list[str]:
    """One a line. Empty lines and those that begin with # are passed over."""
    relations = []
    for number, line in enumerate(map(str.strip, text_of(path).splitlines()), 1):
        if line and not line.startswith("#"):
            try:
                relations.append(parse(line).text)
            except RelationError as error:
                raise UserError(f"{path} line {number}: {error}") from None
    if not relations:
        raise UserError(f"{path} has no relations; leave --relations out to have them discovered")
    return relations


def items_of(relations: Iterable[str]) -> list[str]:
    return [*dict.fromkeys(item for relation in relations for item in parse(relation).items)]


def check_items(place: str, wanted: Iterable[str], books: Mapping[str, Months]) -> None:
    if not (present := _items(books.values())):
        raise UserError(f"{place} has no amounts")
    for item in wanted:
        if item not in present:
            [nearest] = difflib.get_close_matches(item, present, n=1, cutoff=0)
            raise UserError(f'{place} has no item "{item}", which a relation names; the nearest is "{nearest}"')


def _items(books: Iterable[Months]) -> set[str]:
    items = {item for book in books for month in book.values() for item in month.amounts}
    return items.union(roll_ups(items))


def read_labels(path: Path, books: Mapping[str, Months]) -> dict[tuple[str, int], set[str]]:
    """The wrong items of each month that the file mentions. A corrected copy of `--labels` output will do."""
    wrong: dict[tuple[str, int], set[str]] = {}
    spellings = {subject: {words.folded(item): item for item in _items([book])} for subject, book in books.items()}
    with open_table(path, NO_OPTIONS) as table:
        columns = Columns(table, NO_OPTIONS)
        times, item = Times(columns, monthly=True), table.find("item", "--known")
        optional = {words.folded(name): name for name in table.columns}
        if not times.dated or (len(books) > 1 and "book" not in optional):
            raise UserError(f"{path} needs a column of {'books' if times.dated else 'months'}")
        for frame in table.frames():
            frame, when = times.timed(frame, table.columns)
            flags = columns.floats(frame, optional["wrong"]) if "wrong" in optional else [1] * len(frame)
            owners = columns.names(frame, [optional["book"]]) if len(books) > 1 else [*books] * len(frame)
            rows = zip(owners, calendar_of(when)[0], columns.names(frame, [item]), flags, strict=True)
            for row, (owner, month, name, flag) in enumerate(rows):
                subject = next((subject for subject in books if owner in (subject, subject.partition("/")[2])), None)
                if subject is None or month not in books[subject]:
                    raise table.error(frame, row, "the ledger's file has no such book or month")
                if (spelt := spellings[subject].get(words.folded(name))) is None:
                    raise table.error(frame, row, f'"{name}" is none of {listed(sorted(spellings[subject].values()))}')
                if flag is not None:
                    wrong.setdefault((subject, month), set()).update([spelt] * bool(flag))
    return wrong


def as_settings(ledger: str, relations: Sequence[str]) -> list[str]:
    """
    >>> as_settings("shop", ["total = north + south"])
    ['[ledgers.shop]', 'relations = [', '  "total = north + south",', ']']
    """
    key = ledger if re.fullmatch(r"[A-Za-z0-9_-]+", ledger) else json.dumps(ledger, ensure_ascii=False)
    quoted = [f"  {json.dumps(relation, ensure_ascii=False)}," for relation in relations]
    return [f"[ledgers.{key}]", "relations = [", *quoted, "]"]

"""JSON Lines, or one JSON array, as rows of a table."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import msgspec

from stream.errors import UserError
from stream.formats import lines, pieces
from stream.formats.pieces import Refused

OPENING = re.compile(r'([#/`].*\n\s*)?(\[\s*)?\{\s*"')  # a stray first line should still get JSON's message

_decode = msgspec.json.Decoder(float_hook=str).decode  # a number keeps its digits


def split(file: IO[str], name: str) -> Iterator[tuple[int, bytes]]:
    """Each document, with the line on which it, or the array that holds it, begins."""
    for number, line in enumerate(file, 1):
        text = line.strip()
        if text[:1] + text[-1:] not in ("{}", "[]", "") and number == 1:  # one document over many lines
            text = "".join(chain([line], file))
        try:
            if text:
                yield from ((number, piece) for piece in pieces.cut(text.encode()))
        except Refused as refused:
            raise UserError(f"{name} line {number}: {refused.detail}") from None


def flat(document: bytes, place: str) -> dict[str, Any]:
    """
    >>> flat(b'{"sensor": "pump", "values": {"flow": 31.20}, "gps": {"lat": 28}}', "")
    {'sensor': 'pump', 'flow': '31.20', 'gps.lat': '28'}
    """
    try:
        fields = pieces.parse(document, _decode)
        if isinstance(fields.get("fields"), dict) and isinstance(tags := fields.pop("tags", {}), dict):  # Telegraf's
            fields["name"] = lines.series(str(fields.get("name")), {key: str(tag) for key, tag in tags.items()})
    except Refused as refused:
        raise UserError(f"{place}: {refused.detail}") from None
    row: dict[str, Any] = {}
    for key, value in fields.items():
        if type(value) is dict:
            prefix = "" if key.strip().lower() in ("values", "fields", "figures") else f"{key.strip()}."
            row |= {prefix + inner.strip(): _cell(cell) for inner, cell in value.items()}
        else:
            row[key.strip()] = _cell(value)
    return row


def _cell(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return pieces.shown(value)

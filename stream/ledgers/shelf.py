"""How books lie in a shard's tables.

books      subject → Standing               auditors   subject → the auditor's own format
months     month and subject → Month        verdicts   month and subject → Verdict
entries    id → what the entry added        sharing    subject, if another book has one of its ids
"""

from collections.abc import Iterable

import msgspec

from detectors.ledger import Verdict
from state.store import Tables
from stream.ledgers.book import Month, Standing

encode = msgspec.msgpack.Encoder().encode
_decode_standing = msgspec.msgpack.Decoder(Standing).decode
_decode_month = msgspec.msgpack.Decoder(Month).decode


def month_field(subject: str, month: int) -> str:
    return f"{month} {subject}"


def read_standings(tables: Tables) -> dict[str, Standing]:
    return {subject: _decode_standing(data) for subject, data in tables.scan("books")}


def read_standing(tables: Tables, subject: str) -> Standing | None:
    return _decode_standing(data) if (data := tables.get("books", subject)) else None


def read_months(tables: Tables, subject: str, months: Iterable[int]) -> dict[int, Month]:
    months = sorted(months)
    stored = tables.lookup("months", [month_field(subject, month) for month in months])
    return {month: _decode_month(data) for month, data in zip(months, stored, strict=True) if data}


def read_verdict(tables: Tables, subject: str, month: int) -> Verdict | None:
    """Kept for as long as the month can be restated."""
    data = tables.get("verdicts", month_field(subject, month))
    return msgspec.msgpack.decode(data, type=Verdict) if data else None

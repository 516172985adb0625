"""Where in its database's log a change is, as numbers that put the changes of one row in order."""

import zlib
from typing import Any, TypedDict

from detectors.entries import SourcePosition


class EventSource(TypedDict, total=False):
    """Those fields of an event's `source` that `position_of` reads."""

    file: Any
    pos: Any
    row: Any
    gtid: Any
    server_id: Any
    commit_lsn: Any
    change_lsn: Any
    event_serial_no: Any
    scn: Any
    commit_scn: Any
    lsn: Any


def position_of(source: Any) -> SourcePosition | None:
    """From an event's `source`, or None for a connector whose log has no such order.

    The first number tells one log from another, since positions compare only within a log.

    >>> position_of({"lsn": 24826992}), position_of({"server_id": 1, "file": "binlog.000002", "pos": 401, "row": 0})
    ((0, 24826992), (1, 2, 401, 0))
    """
    try:
        if source.get("file"):
            return _binlog(source)
        if source.get("commit_lsn"):  # SQL Server, Db2 and Informix
            commit, change = _hexadecimal(source["commit_lsn"]), _hexadecimal(source.get("change_lsn") or "0")
            return _checked(0, *commit, *change, source.get("event_serial_no") or 0)
        if source.get("scn"):  # Oracle
            return _checked(0, source.get("commit_scn") or source["scn"], source["scn"])
        # PostgreSQL. Transactions interleave in its log, but a row's lock keeps the changes of that row in order.
        return _checked(0, source["lsn"])
    except (AttributeError, KeyError, TypeError, ValueError, ArithmeticError):
        return None


def _binlog(source: dict[str, Any]) -> SourcePosition:
    """MySQL and MariaDB. Each server numbers its own files, but a transaction has the same GTID on all of them."""
    place = source["file"].rpartition(".")[2], source["pos"], source.get("row") or 0
    if not (gtid := source.get("gtid")):
        return _checked(source.get("server_id") or 0, *place)
    origin, _, transaction = gtid.rpartition(":" if ":" in gtid else "-")
    return _checked(zlib.crc32(origin.encode()), transaction, *place)


def _hexadecimal(lsn: str) -> tuple[int, int]:
    """A number such as 00000027:00000758:0005, in two halves that each fit in 64 bits."""
    return divmod(int(lsn.replace(":", ""), 16), 2**63)


def _checked(*numbers: int | str) -> SourcePosition:
    position = []
    for number in numbers:
        if type(number) not in (int, str) or not 0 <= (whole := int(number)) < 2**63:
            raise ValueError
        position.append(whole)
    return tuple(position)

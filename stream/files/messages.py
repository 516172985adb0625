"""A file's contents as Kafka records, each with the key of its subject."""

from collections.abc import Iterator
from itertools import groupby

import msgspec
import numpy as np

from detectors.ledger.months import month_name
from detectors.readings import SECOND
from stream import limits
from stream.clock import now
from stream.errors import UserError
from stream.files.ledgers import LedgerFile
from stream.files.readings import ReadingsFile
from stream.formats.entries import Calendar
from stream.formats.readings import EARLIEST
from stream.formats.records import Entry, to_json

RECORD_BYTES = 2**17  # large enough that a record's own cost vanishes, and far under any broker's limit


def of_readings(source: ReadingsFile) -> Iterator[tuple[str, bytes]]:
    moment = now()
    if source.timed and source.span[1] > moment + limits.AHEAD_SECONDS * SECOND:
        last = np.datetime64(source.span[1] // SECOND, "s")
        raise UserError(f"{source.name} runs to {last}Z, which is yet to come; if its times are local, pass --timezone")
    if source.timed and source.span[0] < EARLIEST:
        raise UserError(f"{source.name} has a time before {limits.FIRST_YEAR}, which a worker would refuse")
    for batch in source.batches(moment, step=1):
        readings = batch.readings
        order = np.argsort(readings.sensor, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(readings.sensor[order])) + 1):
            sensor, channels = readings.sensors[readings.sensor[rows[0]]], readings.layouts[readings.layout[rows[0]]]
            stamps = np.datetime_as_string(readings.times[rows].astype("datetime64[us]"), timezone="UTC").tolist()
            table = readings.cells(rows, readings.values).reshape(len(rows), -1).tolist()
            documents = [
                {"sensor": sensor, "ts": stamp, "values": dict(zip(channels, values, strict=True))}
                for stamp, values in zip(stamps, table, strict=True)
            ]
            step = RECORD_BYTES // (len(msgspec.json.encode(documents[0])) + 20 * len(channels)) + 1
            for start in range(0, len(documents), step):
                yield sensor, msgspec.json.encode(documents[start : start + step])


def of_ledger(source: LedgerFile) -> Iterator[tuple[str, bytes]]:
    if source.last_month > Calendar(now(), source.zone).latest:
        raise UserError(
            f"{source.name} runs to {month_name(source.last_month)}, which has not begun; remove that month"
        )
    for (subject, adds), run in groupby(source.records(), lambda r: (f"{r.ledger}/{r.book}", type(r) is Entry)):
        pending = map(to_json, run)
        for first in pending:
            yield subject, b"[%s]" % b",".join([first, *_filling(pending)]) if adds else first


def _filling(documents: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    while size < RECORD_BYTES and (document := next(documents, None)):
        size += len(document)
        yield document

"""The console's answers, read from Redis. Every call blocks."""

from functools import partial
from heapq import nsmallest

import msgspec
import numpy as np
from numpy.typing import NDArray

from detectors.readings import Readings
from state.store import Store
from stream import views
from stream.ledgers import shelf
from stream.sensors.journal import Page
from stream.settings import Settings
from stream.web.board import Board
from stream.web.directory import Directory
from stream.web.pictures import BookPicture, SensorPicture, book_picture
from stream.web.reader import Shared
from stream.web.traces import Traces

ALERTS = 100  # in one answer, firing ones first
MONTHS = 48  # of a book, the latest
PAGES_AT_ONCE = 128  # of a journal in one reply, so that Redis is never held up
FRESH_SECONDS = 1


class Lookups:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._alerts = Shared(Board(store).look, FRESH_SECONDS / 4)
        self._directory = Shared(partial(Directory, store, settings), FRESH_SECONDS)
        self._listing: tuple[object, bytes] = None, b""

    def alerts(self) -> bytes:
        if (current := self._alerts()) is not self._listing[0]:
            shown = nsmallest(ALERTS, reversed([*current.values()]), key=lambda alert: not alert.firing)
            self._listing = current, msgspec.json.encode({"alerts": shown, "more": len(current) - len(shown)})
        return self._listing[1]

    def subjects(self, search: str) -> bytes:
        return msgspec.json.encode(self._directory().listing(search))

    def sensor(self, name: str, after: int) -> bytes:
        subject = self._directory().sensor(name)
        return msgspec.json.encode({"subject": subject, "picture": subject and self._sensor_picture(name, after)})

    def book(self, name: str) -> bytes:
        subject = self._directory().books.get(name)
        return msgspec.json.encode({"subject": subject, "picture": subject and self._book_picture(name)})

    def _sensor_picture(self, name: str, after: int) -> SensorPicture:
        """From the pages of its shard's journal that are numbered above `after`."""
        tables, traces = views.tables_of(self._store, "sensors", name), Traces()
        spelling = msgspec.msgpack.encode(name)  # a page without it need not be decoded
        numbers = sorted(map(int, tables.client.hkeys(tables.key("journal"))))
        newest = max(numbers, default=0)
        fields = [str(number) for number in numbers if number > after or after > newest]
        for start in range(0, len(fields), PAGES_AT_ONCE):
            stored = tables.lookup("journal", fields[start : start + PAGES_AT_ONCE])
            pages = (Page.decode(data) for data in stored if data and spelling in data)
            if parts := [_own_part(page, name) for page in pages if name in page.rows.readings.sensors]:
                readings, scores, expected = zip(*parts, strict=True)
                traces.add(Readings.join(readings), np.concatenate(scores), np.concatenate(expected))
        own = [alert for alert in self._alerts().values() if alert.subject == name]
        return SensorPicture(traces.lines(name), own, newest)

    def _book_picture(self, name: str) -> BookPicture | None:
        tables = views.tables_of(self._store, "books", name)
        if not (standing := shelf.read_standing(tables, name)):
            return None
        months = shelf.read_months(tables, name, sorted(standing.months)[-MONTHS:])
        verdicts = {month: verdict for month in months if (verdict := shelf.read_verdict(tables, name, month))}
        figures = {month: each.sums | each.figures for month, each in months.items()}
        return book_picture(standing.relations, figures, verdicts)


def _own_part(page: Page, name: str) -> tuple[Readings, NDArray[np.float32], NDArray[np.float32]]:
    batch = page.rows.readings
    rows = np.flatnonzero(batch.sensor == batch.sensors.index(name))
    return batch.take(rows), page.scores[rows], batch.cells(rows, page.expected)

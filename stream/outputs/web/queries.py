"""The console's answers, read from Redis. Every call blocks."""

from heapq import nsmallest
from itertools import chain

from msgspec import structs

from detectors.ledger.months import month_name
from state.books import BookState, read_book, read_months, read_verdict
from state.labels import read_labels
from state.sensors import Summary, read_summaries
from state.store import Store
from state.windows import Segment, segments_with
from stream.labels import matcher, matches
from stream.outputs import history, views
from stream.outputs.labels import LabelIndex
from stream.outputs.web.alerts import AlertIndex
from stream.outputs.web.cards import alert_card
from stream.outputs.web.charts import BookChart, SensorChart, book_chart
from stream.outputs.web.search import Search, label_choices
from stream.outputs.web.subjects import book_index, listing, sensor_index
from stream.outputs.web.throttle import Cached
from stream.outputs.web.traces import Traces
from stream.records.times import moment
from stream.settings import Settings

FIGURES = 100_000  # in one answer about a book; one with many items shows fewer months
LEAST_MONTHS = 13
EXAMPLES = 5  # of the names that a pattern matches
FRESH_SECONDS = 1

Answer = dict[str, object]


class Queries:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._cards, self._grouped = history.IncidentIndex(store, alert_card), AlertIndex([])
        self._labels = LabelIndex(store, settings)
        self._choices: tuple[object, dict[str, list[str]]] = None, {}  # with what they were made from
        self._alerts = Cached(self._alert_index, FRESH_SECONDS)
        self._sensors = Cached(lambda: sensor_index(read_summaries(store)), FRESH_SECONDS)
        self._books = Cached(lambda: book_index(views.books(store, settings)), FRESH_SECONDS)
        self._label_stamps = Cached(self._labels.refresh, FRESH_SECONDS)

    def subjects(self, search: Search, limit: int) -> Answer:
        if search.labels:
            self._label_stamps()
        return listing([self._sensors(), self._books()], search, limit, self._labels.of)

    def labels(self) -> dict[str, list[str]]:
        indexes = self._sensors(), self._books()
        source = self._label_stamps(), [sum(map(len, index.names.values())) for index in indexes]
        if source != self._choices[0]:
            labels = (self._labels.of(index.kind, name) for index in indexes for name in index)
            self._choices = source, label_choices(labels)
        return self._choices[1]

    def matches(self, pattern: str, books: bool) -> Answer:
        names = [*filter(matcher(pattern), chain(self._sensors(), self._books() if books else ()))]
        return {"names": nsmallest(EXAMPLES, names), "found": len(names)}

    def alerts(self, search: Search, limit: int, group_id: str | None) -> Answer:
        return self._alerts().listing(search, limit, group_id)

    def sensor(self, name: str, after: int) -> Answer:
        """With the readings in the segments of its shard's log that are numbered above `after`."""
        newest, segments = segments_with(self._store.tables_of("sensors", name), name, after)
        traces = Traces()
        if segments:
            own = Segment.join([segment.of({name}) for segment in segments])
            traces.add(own.rows.readings, own.scores, *own.verdicts)
        return self._sensor(name, SensorChart(traces.lines(name), newest))

    def week(self, name: str) -> Answer:
        return self._sensor(name, SensorChart(history.week(self._store, name), coarse=True))

    def book(self, name: str, month: str | None) -> Answer:
        subject = self._books().get(name)
        return {"subject": subject, "picture": subject and self._book_chart(name, month)}

    def incident(self, alert_id: str) -> Answer:
        if not (incident := history.incident(self._store, alert_id)):
            return {"alert": None}
        card = alert_card(incident)
        # A silence does not say whether it is a sensor's or a book's.
        of_book = card.kind == "ledger" or (card.kind == "silence" and bool(self._books().get(card.subject)))
        return structs.asdict(incident) | {
            "alert": card,
            "owner": "book" if of_book else "sensor",
            "picture": SensorChart(history.chart(self._store, incident)),
            "alerts": [card, *(other for other in self._cards.of(card.subject) if other.id != card.id)],
        }

    def _alert_index(self) -> AlertIndex:
        if (cards := self._cards.of_all()) != self._grouped.cards:
            self._grouped = AlertIndex(cards)
        return self._grouped

    def _sensor(self, name: str, picture: SensorChart) -> Answer:
        """It reads the sensor's own shard alone, so that the page is quick and fresh however many there are."""
        tables = self._store.tables_of("sensors", name)
        if subject := sensor_index(filter(None, [Summary.read(tables)])).get(name):
            sent = read_labels(tables, [name]).get(name)
            subject = structs.replace(subject, labels=self._settings.sensor_labels(name, sent))
        mutes = [
            {"pattern": mute.pattern, "start": moment(mute.start), "end": moment(mute.end), "note": mute.note}
            for mute in views.mutes(self._store)
            if matches(name, [mute.pattern])
        ]
        alerts = self._cards.of(name)
        return {"subject": subject, "picture": subject and picture, "alerts": alerts, "mutes": mutes}

    def _book_chart(self, name: str, month: str | None) -> BookChart | None:
        tables = self._store.tables_of("books", name)
        if not (state := read_book(tables, name)):
            return None
        months = read_months(tables, name, _months_on_show(state, month))
        verdicts = {month: verdict for month in months if (verdict := read_verdict(tables, name, month))}
        figures = {month: each.amounts for month, each in months.items()}
        return book_chart(state.relations, figures, verdicts)


def _months_on_show(book: BookState, asked: str | None) -> list[int]:
    """The latest months that fit in an answer or, if the month asked for is older, those around it."""
    months, room = sorted(book.months), max(FIGURES // max(len(book.items), 1), LEAST_MONTHS)
    older = [month_name(month) for month in months[:-room]]
    start = max(older.index(asked) - room // 2, 0) if asked in older else len(older)
    return months[start : start + room]

"""A Python client: send readings and ledger records, and iterate over alerts. It imports neither torch nor numpy."""

import logging
import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Any, Self, SupportsFloat

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from stream import kafka
from stream.kafka import explained
from stream.labels import matches
from stream.records import alerts
from stream.records.alerts import Alert, Kind
from stream.settings import Settings, load

Amount = Decimal | int | float | str

UNACKNOWLEDGED = 2**24  # bytes on their way before sending waits: memory against throughput
REMEMBERED = 100_000  # incidents whose repeats can still be recognised
POLL_MS = 500
LOOK_SECONDS = 2.0  # between looks for partitions that did not exist before, and commits of alerts that nobody wanted


class Client:
    """Without `settings`, it reads offbeat.toml and the environment, as the commands do.

    Sending is asynchronous. `flush`, or leaving a `with` block, waits until Kafka has everything, and raises if not.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or load()
        self._pending: deque[tuple[Any, int]] = deque()
        self._pending_bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reading(
        self,
        sensor: str,
        values: Mapping[str, SupportsFloat | None],
        ts: datetime | None = None,
        *,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """`ts` is now by default; without a zone it is this machine's local time. The sensor keeps its `labels`."""
        numbers = {channel: None if value is None else _number(float(value)) for channel, value in values.items()}
        record = {"sensor": sensor, "ts": (ts or datetime.now(UTC)).astimezone(UTC), "values": numbers}
        if labels is not None:
            record["labels"] = dict(labels)
        self.produce(self.settings.topics.sensors, msgspec.json.encode(record), sensor)

    def entry(
        self,
        ledger: str,
        book: str,
        date: date | str,
        item: str,
        amount: Amount | None = None,
        id: str | None = None,
        *,
        debit: Amount | None = None,
        credit: Amount | None = None,
        currency: str | None = None,
        version: int | Decimal | None = None,
        entry: str | None = None,
        party: str | None = None,
        reference: str | None = None,
    ) -> None:
        """Add `amount`, or `debit` less `credit`, to an item. The same `id` again replaces the entry."""
        numbers = {"amount": amount, "debit": debit, "credit": credit}
        if all(number is None for number in numbers.values()):
            raise ValueError("an entry needs an `amount`, a `debit` or a `credit`")
        money = {name: str(number) for name, number in numbers.items() if number is not None}
        notes = {"entry": entry, "party": party, "reference": reference}
        self._post(ledger, book, currency, date=date, item=item, id=id, version=version, **money, **notes)

    def void(
        self, ledger: str, book: str, id: str, *, currency: str | None = None, version: int | Decimal | None = None
    ) -> None:
        self._post(ledger, book, currency, id=id, void=True, version=version)

    def figures(
        self, ledger: str, book: str, month: str, figures: Mapping[str, Amount], *, currency: str | None = None
    ) -> None:
        """State items outright, for a month such as "2026-03"."""
        self._post(ledger, book, currency, month=month, figures={item: str(amount) for item, amount in figures.items()})

    def close_month(self, ledger: str, book: str, month: str, *, currency: str | None = None) -> None:
        self._post(ledger, book, currency, month=month, close=True)

    def _post(self, ledger: str, book: str, currency: str | None, **fields: object) -> None:
        fields = {"ledger": ledger, "book": book, "currency": currency, **fields}
        record = msgspec.json.encode({name: value for name, value in fields.items() if value is not None})
        self.produce(self.settings.topics.transactions, record, f"{ledger}/{book}")

    def produce(self, topic: str, value: bytes, key: str | None = None) -> None:
        """Send a record as it is."""
        with explained(f'cannot send to the topic "{topic}"', "check that it exists; `offbeat run` creates it"):
            self._pending.append((self._producer.send(topic, value, key and key.encode()), len(value)))
        self._pending_bytes += len(value)
        self._settle(UNACKNOWLEDGED)

    def flush(self) -> None:
        self._settle(-1)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            if producer := self.__dict__.pop("_producer", None):
                producer.close(timeout=1)

    @cached_property
    def _producer(self) -> KafkaProducer:
        return kafka.producer(self.settings, linger_ms=5, batch_size=2**17, max_block_ms=10_000)

    def _settle(self, allowed: int) -> None:
        while self._pending and (self._pending_bytes > allowed or self._pending[0][0].is_done):
            sent, size = self._pending.popleft()
            self._pending_bytes -= size
            if not sent.succeeded():
                with explained("Kafka did not take every record", "those before it were sent"):
                    sent.get()

    def alerts(
        self,
        since: datetime | None = None,
        kinds: Collection[Kind] = (),
        subjects: Collection[str] = (),
        group: str | None = None,
        timeout: float | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[Alert]:
        """Alerts published after this call, or after `since`, without repeats and stale revisions.

        `subjects` may hold patterns such as "pump-*". A `group` resumes after the last alert that it was done with,
        and at first from the oldest. It ends after `timeout` seconds without an alert, or never.
        """
        if group and since:
            raise ValueError("a group keeps its own place; pass either `group` or `since`")
        consumer = kafka.consumer(self.settings, group_id=group, auto_offset_reset="earliest")
        topic = self.settings.topics.alerts
        with explained(f'cannot read the topic "{topic}"'):
            if group:
                consumer.subscribe([topic])
            elif partitions := _assign(consumer, topic):
                places = consumer.end_offsets(partitions)
                if since and since.timestamp() <= 0:  # the embedded broker cannot search by time
                    places = consumer.beginning_offsets(partitions)
                elif since:
                    found = consumer.offsets_for_times(dict.fromkeys(partitions, int(since.timestamp() * 1000)))
                    places |= {partition: first.offset for partition, first in found.items() if first}
                for partition, offset in places.items():
                    consumer.seek(partition, offset)
        revisions: OrderedDict[str, int] = OrderedDict()

        def wanted(alert: Alert) -> bool:
            return (
                (not kinds or alert.kind in kinds)
                and (not subjects or matches(alert.subject, subjects))
                and (labels or {}).items() <= alert.labels.items()
                and _is_news(alert, revisions)
            )

        return _follow(consumer, topic, wanted, math.inf if timeout is None else timeout)


def _number(value: float) -> float | str:
    """JSON has no infinity. As text it becomes a dead letter, where null would pass for a missing value."""
    return str(value) if math.isinf(value) else value


def _assign(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic) or ()]
    if partitions and {*partitions} != consumer.assignment():
        consumer.assign(partitions)
    return partitions


def _follow(consumer: KafkaConsumer, topic: str, wanted: Callable[[Alert], bool], timeout: float) -> Iterator[Alert]:
    grouped, ends = bool(consumer.subscription()), dict[TopicPartition, int]()
    heard = looked = time.monotonic()
    with closing(consumer), explained(f'cannot read the topic "{topic}"'):
        while True:
            fetched = consumer.poll(POLL_MS, max_records=1 if grouped else None)
            records = [*chain.from_iterable(fetched.values())]
            found = [alert for alert in map(_decoded, records) if alert and wanted(alert)]
            yield from found
            now = time.monotonic()
            if due := now - looked > LOOK_SECONDS:
                looked = now
            if grouped and (found or (records and due)):  # The caller has asked for more, so it is done with these.
                consumer.commit()
            elif due and not grouped:
                _assign(consumer, topic)
            if found:
                heard, ends = now, {}
            elif now - heard >= timeout:  # Neither a backlog nor a slow broker is a silence.
                ends = ends or consumer.end_offsets([*consumer.assignment()])
                if all(consumer.position(each) >= ends.get(each, 0) for each in consumer.assignment()):
                    return


def _decoded(record: Any) -> Alert | None:
    try:
        return alerts.decode(record.value or b"")
    except (ValueError, RecursionError):
        logging.getLogger(__name__).warning("passed over a record on the alerts topic that is no alert")
        return None


def _is_news(alert: Alert, revisions: OrderedDict[str, int]) -> bool:
    """Whether it is neither a repeat nor stale. Notes it in `revisions`."""
    if alert.revision <= revisions.get(alert.id, 0):
        return False
    revisions[alert.id] = alert.revision
    revisions.move_to_end(alert.id)
    if len(revisions) > REMEMBERED:
        revisions.popitem(last=False)
    return True

"""Generated records, the same for every contender, and a way to lay down a backlog all at once."""

import json
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from confluent_kafka import Producer
from scipy.signal import lfilter

Record = tuple[bytes | None, bytes]

POOL = 20_011  # distinct readings, which each sensor enters at its own place
START = int(time.time()) - 400 * 86400


@dataclass
class Plant:
    """Sensors that report in turn, a second apart: slow correlated swings, noise and a rare fault."""

    sensors: int = 100
    channels: int = 8
    per_record: int = 1
    layouts: int = 1
    lines: bool = False  # line protocol, in place of JSON
    tick: int = 0

    @cached_property
    def values(self) -> np.ndarray:
        random = np.random.default_rng(0)
        swings = lfilter([0.1], [1, -0.97], random.normal(size=(POOL, 3)), axis=0) @ random.normal(
            size=(3, self.channels)
        )
        values = random.uniform(10, 100, self.channels) + swings + random.normal(0, 0.5, (POOL, self.channels))
        for start in range(2500, POOL, 5000):
            values[start : start + 20, random.integers(self.channels)] += 15
        return values.round(3)

    @cached_property
    def _texts(self) -> list[bytes]:
        """Each reading's fields, with @ where its layout's number goes."""
        form = "c@_{}={}" if self.lines else '"c@_{}":{}'
        return [",".join(form.format(*field) for field in enumerate(row)).encode() for row in self.values.tolist()]

    def reading(self, sensor: int, tick: int, at: float | None = None) -> bytes:
        fields = self._texts[(tick + 997 * sensor) % POOL].replace(b"@", b"%d" % (sensor % self.layouts))
        if self.lines:
            return b"s%d %b %d000000000" % (sensor, fields, START + tick)
        return b'{"sensor":"s%d","ts":%r,"values":{%b}}' % (sensor, at or START + tick, fields)

    def records(self, readings: int) -> Iterator[Record]:
        for _ in range(readings // (self.sensors * self.per_record)):
            ticks, self.tick = range(self.tick, self.tick + self.per_record), self.tick + self.per_record
            for sensor in range(self.sensors):
                batch = [self.reading(sensor, tick) for tick in ticks]
                yield b"s%d" % sensor, batch[0] if self.per_record == 1 else b"[%b]" % b",".join(batch)

    def history(self, ticks: int) -> Iterator[Record]:
        """The first readings of every sensor, in columns, which is the quickest way to warm a large plant."""
        first, self.tick = self.tick, self.tick + ticks
        times = json.dumps(list(range(START + first, START + self.tick))).encode()
        texts = [[b"%r" % value for value in column] * 2 for column in self.values.T.tolist()]
        for sensor in range(self.sensors):
            at, layout = (first + 997 * sensor) % POOL, sensor % self.layouts
            columns = (b'"c%d_%d":[%b]' % (layout, n, b",".join(text[at : at + ticks])) for n, text in enumerate(texts))
            yield b"s%d" % sensor, b'{"sensor":"s%d","ts":%b,"values":{%b}}' % (sensor, times, b",".join(columns))


def entries(count: int, books: int = 100) -> Iterator[Record]:
    run, form = (
        uuid.uuid4().hex[:8],
        '{"ledger":"shop","book":"b%d","id":"%s-%d","date":"2026-03-%02d","item":"i%d","amount":"%d.%02d"}',
    )
    for n in range(count):
        yield b"b%d" % (n % books), (form % (n % books, run, n, n % 28 + 1, n // books % 20, n % 977, n % 100)).encode()


RELATIONS = [f"t{group} = " + " + ".join(f"p{group}{part}" for part in range(4)) for group in range(4)]


def reports(books: int, months: range) -> Iterator[Record]:
    """Twenty items a month that obey RELATIONS, the same in every book, each month with its close record."""
    for book in range(books):
        for month in months:
            parts = np.random.default_rng(month).normal(1000, 40, (4, 4)).astype(int).tolist()
            figures = {f"p{group}{n}": part for group, row in enumerate(parts) for n, part in enumerate(row)}
            figures |= {f"t{group}": sum(row) for group, row in enumerate(parts)}
            place = {"ledger": "shop", "book": f"b{book}", "month": f"{2015 + month // 12}-{month % 12 + 1:02}"}
            yield b"b%d" % book, json.dumps([place | {"figures": figures}, place | {"close": True}]).encode()


def produce(producer: Producer, topic: str, records: Iterator[Record]) -> None:
    for key, value in records:
        while True:
            try:
                producer.produce(topic, value, key)
                break
            except BufferError:
                producer.poll(0.05)
    if producer.flush(300):
        raise RuntimeError("Kafka did not take the records")


def backlog(servers: str, topic: str, records: Iterator[Record]) -> Producer:
    """Produce in an open transaction: consumers see nothing until `commit_transaction`, and then everything."""
    options = {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": 900_000, "linger.ms": 50}
    producer = Producer({"bootstrap.servers": servers, "log_level": 3, **options})
    producer.init_transactions()
    producer.begin_transaction()
    produce(producer, topic, records)
    return producer

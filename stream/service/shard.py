"""What every shard keeps, whichever detector it feeds: its place in the log, its sources and its alerts."""

from collections import Counter
from typing import Any, TypeVar

import msgspec
import numpy as np
from aiokafka import TopicPartition
from msgspec import Struct

from state.commit import Lease
from stream import alerts
from stream.alerts import Alert
from stream.dead_letters import Letter, letter_id
from stream.service.census import Census
from stream.service.packs import PLACE_BITS, Progress, Rows, Source
from stream.service.topics import Position

R = TypeVar("R", bound=Rows)

RESOLVED_KEPT = 100  # sensor and silence alerts that stay on show, and open to feedback, after they end


class Sources(Struct, array_like=True):
    """How far each partition of the input topics has come in this shard."""

    known: dict[int, Source] = {}  # by code
    taken: dict[int, int] = {}  # by code: the position of the last row
    clocks: dict[str, list[int]] = {}  # by topic and partition


class Shard:
    def __init__(self, kind: str, partition: TopicPartition, lease: Lease) -> None:
        self.kind, self.partition, self.lease = kind, partition, lease
        self.census = Census()
        self.counts: Counter[Any] = Counter()  # what each of Prometheus's counters gains with the next commit
        self.causes: list[int] = []  # when the readings arrived that raised the pending alerts
        tables = lease.tables
        self.position = _decode(lease.position, Position) if lease.position else None
        sources = tables.get("head", "sources")
        self._sources = _decode(sources, Sources) if sources else Sources()
        self.watermark = self._slowest_clock()  # every row that arrived before this has reached the shard
        stored = sorted((alerts.decode(alert) for _, alert in tables.scan("alerts")), key=lambda alert: alert.at)
        self.alerts: dict[str, Alert] = {}  # the latest revision of each that is firing, or may yet change
        self._resolved: dict[str, None] = {}
        for alert in stored:
            self._remember(alert)
        self.pending_alerts = {key: alerts.decode(alert) for key, alert in sorted(tables.scan("pending-alerts"))}
        self.pending_letters = {key: _decode(letter, Letter) for key, letter in tables.scan("pending-letters")}

    def unseen(self, rows: R, sources: list[Source]) -> R:
        """The rows that no earlier pack held. Ingest repeats some after a crash or a rebalance."""
        position, source, taken = rows.origin["position"], rows.origin["source"], self._sources.taken
        repeat = np.zeros(len(rows), bool)
        for each in sources:
            code = each.code
            own = source == code
            positions, last = position[own], taken.get(code, -1)
            if positions[0] <= last:
                repeat[own] = positions <= last
            self._sources.known[code], taken[code] = each, max(last, int(positions[-1]))
        return rows.take(np.flatnonzero(~repeat)) if repeat.any() else rows

    def note(self, progress: Progress) -> None:
        known = self._sources.clocks
        clocks = {topic: (known.get(topic, []) + [0] * count)[:count] for topic, count in progress.partitions.items()}
        for topic, partition, clock in progress.clocks:
            if partition < len(clocks[topic]):
                clocks[topic][partition] = max(clocks[topic][partition], clock)
        self._sources.clocks = clocks
        self.watermark = self._slowest_clock()

    def move(self, position: Position) -> None:
        self.position, self.lease.position = position, _encode(position)
        self.lease.put("head", "sources", _encode(self._sources))

    def announce(self, alert: Alert) -> None:
        """Publish `alert` once the commit that caused it is safe."""
        key, encoded = alert.key, alerts.encode(alert)
        self.pending_alerts[key] = alert
        self.lease.put("pending-alerts", key, encoded)
        self.lease.put("alerts", alert.id, encoded)
        self._remember(alert)
        if len(self._resolved) > RESOLVED_KEPT:
            self.forget(next(iter(self._resolved)))

    def forget(self, alert_id: str) -> None:
        if self._unlist(alert_id):
            self.lease.drop("alerts", alert_id)

    def refuse(self, origin: Any, data: bytes, reason: str, detail: str) -> None:
        """Dead-letter the row that has this `ORIGIN`."""
        source, position = self._sources.known[int(origin["source"])], int(origin["position"])
        place = source.topic, source.partition, position >> PLACE_BITS, int(origin["arrived"]) // 1000
        self.post(Letter(letter_id(source, position), *place, reason, detail, data))

    def post(self, letter: Letter) -> None:
        self.pending_letters[letter.id] = letter
        self.lease.put("pending-letters", letter.id, _encode(letter))

    def published(self) -> None:
        for table, pending in ("pending-alerts", self.pending_alerts), ("pending-letters", self.pending_letters):
            for key in pending:
                self.lease.drop(table, key)
            pending.clear()

    def _remember(self, alert: Alert) -> None:
        self._unlist(alert.id)
        self.alerts[alert.id] = alert
        if alert.firing:
            self.census.firing[alert.kind] += 1
        elif alert.kind != "ledger":  # a month's alert is kept for as long as the month can be restated
            self._resolved[alert.id] = None

    def _unlist(self, alert_id: str) -> Alert | None:
        self._resolved.pop(alert_id, None)
        if (alert := self.alerts.pop(alert_id, None)) and alert.firing:
            self.census.firing[alert.kind] -= 1
        return alert

    def _slowest_clock(self) -> int:
        return min(map(min, self._sources.clocks.values()), default=0)


_encode = msgspec.msgpack.Encoder().encode
T = TypeVar("T")


def _decode(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind)

"""Every shard's current alerts, kept up to date at the cost of one GET while nothing happens.

A worker that has published alerts raises a count in Redis, and the tables are read again only when that has moved.
"""

import asyncio
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from redis import RedisError

from state.store import Store
from stream import alerts, views
from stream.alerts import Alert
from stream.service import metrics

RING_SECONDS = 0.25
DOUBT_SECONDS = 30  # after which the tables are read anyway: a worker can die before it rings, and alerts retire


class Board:
    def __init__(self, store: Store) -> None:
        self._store, self._bell = store, store.key("alerts-published")
        self._lock = threading.Lock()
        self._rung: bytes | None = None
        self._doubted = 0.0
        self._decoded: dict[bytes, Alert] = {}
        self._alerts: Mapping[str, Alert] = {}

    async def ring(self) -> None:
        """Tell all boards whenever this worker has published. Runs for ever."""
        told = 0.0
        while True:
            await asyncio.sleep(RING_SECONDS)
            published = sum(sample.value for family in metrics.ALERTS.collect() for sample in family.samples)
            if published != told:
                with suppress(RedisError):
                    await asyncio.to_thread(self._store.client.incr, self._bell)
                    told = published

    def look(self) -> Mapping[str, Alert]:
        """By id, the last to change last. It is the same object until something changes. Blocks."""
        with self._lock:
            rung = self._store.client.get(self._bell)
            if rung != self._rung or time.monotonic() > self._doubted:
                self._read()
                self._rung, self._doubted = rung, time.monotonic() + DOUBT_SECONDS
            return self._alerts

    def _read(self) -> None:
        shards = [*views.all_tables(self._store, "sensors"), *views.all_tables(self._store, "books")]
        stored = {data for tables in shards for _, data in tables.scan("alerts")}
        if stored != self._decoded.keys():
            fresh = [(data, alerts.decode(data)) for data in stored - self._decoded.keys()]
            self._decoded = {data: alert for data, alert in self._decoded.items() if data in stored}
            self._decoded.update(sorted(fresh, key=lambda pair: (pair[1].at, pair[1].id)))
            self._alerts = {alert.id: alert for alert in self._decoded.values()}

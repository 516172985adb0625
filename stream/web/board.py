"""Every shard's current alerts, in the order in which they were seen to change."""

from collections.abc import Mapping

from state.store import Store
from stream import alerts, views
from stream.alerts import Alert


class Board:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._decoded: dict[bytes, Alert] = {}
        self._alerts: Mapping[str, Alert] = {}

    def look(self) -> Mapping[str, Alert]:
        """By id, the last to change last. It is the same object until something changes. Blocks."""
        shards = [*views.all_tables(self._store, "sensors"), *views.all_tables(self._store, "books")]
        stored = {data for tables in shards for _, data in tables.scan("alerts")}
        if stored != self._decoded.keys():
            fresh = [(data, alerts.decode(data)) for data in stored - self._decoded.keys()]
            self._decoded = {data: alert for data, alert in self._decoded.items() if data in stored}
            self._decoded.update(sorted(fresh, key=lambda pair: (pair[1].at, pair[1].id)))
            self._alerts = {alert.id: alert for alert in self._decoded.values()}
        return self._alerts

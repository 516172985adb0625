"""A shard's present and past incidents, with their charts, within a limit on age and one on memory.

An incident is JSON, so a new field with a default needs no migration.
"""

import secrets
from collections import OrderedDict
from collections.abc import Sequence

from msgspec import Struct, msgpack

from state.commit import Lease
from state.store import Tables

OVERHEAD = 300  # bytes that an incident's listing and Redis's own bookkeeping take


class Listing(Struct, array_like=True):
    """What finds, orders and expires an incident. The times are the worker's, not the data's."""

    subject: str
    opened: int
    updated: int
    firing: bool
    size: int
    chart: int = 0  # the size of its chart, in bytes


def read_listings(tables: Tables) -> dict[str, Listing]:
    return {alert_id: _decode(data) for alert_id, data in tables.scan("listings")}


def history_stamp(tables: Tables) -> bytes | None:
    """It changes whenever any of the shard's incidents does."""
    return tables.get("head", "history")


def read_incidents(tables: Tables, ids: Sequence[str]) -> list[bytes | None]:
    return tables.lookup("incidents", ids)


def read_chart(tables: Tables, alert_id: str) -> bytes | None:
    return tables.get("charts", alert_id)


class HistoryTables:
    def __init__(self, lease: Lease, most_bytes: float, most_chart_bytes: float, most_age: float) -> None:
        self._lease, self._most_age = lease, most_age
        self._most_bytes, self._most_chart_bytes = most_bytes, most_chart_bytes
        self._listings = dict(sorted(read_listings(lease.tables).items(), key=lambda item: item[1].updated))
        # Both are in the order in which they will be dropped. An incident that is firing is never dropped.
        self._resolved = OrderedDict((key, each) for key, each in self._listings.items() if not each.firing)
        self._charted = OrderedDict((key, each) for key, each in self._listings.items() if each.chart)
        self._bytes = sum(each.size for each in self._listings.values())
        self._chart_bytes = sum(each.chart for each in self._charted.values())

    def __contains__(self, alert_id: str) -> bool:
        return alert_id in self._listings

    def incident(self, alert_id: str) -> bytes | None:
        return self._lease.lookup("incidents", [alert_id])[0] if alert_id in self else None

    def charts(self, ids: Sequence[str]) -> list[bytes | None]:
        return self._lease.lookup("charts", ids)

    def write(self, alert_id: str, subject: str, firing: bool, incident: bytes, now: int) -> None:
        listing = self._listings.setdefault(alert_id, Listing(subject, now, now, firing, 0))
        self._bytes += len(incident) + OVERHEAD - listing.size
        listing.updated, listing.firing, listing.size = now, firing, len(incident) + OVERHEAD
        self._resolved.pop(alert_id, None)
        if not firing:
            self._resolved[alert_id] = listing
        self._lease.put("incidents", alert_id, incident)
        self._lease.put("listings", alert_id, msgpack.encode(listing))
        self._stamp()
        self.trim(now)

    def write_chart(self, alert_id: str, chart: bytes) -> None:
        if listing := self._listings.get(alert_id):
            self._chart_bytes += len(chart) - listing.chart
            listing.chart = len(chart)
            self._charted[alert_id] = listing
            self._charted.move_to_end(alert_id)
            self._lease.put("charts", alert_id, chart)
            self._lease.put("listings", alert_id, msgpack.encode(listing))
            while self._chart_bytes > self._most_chart_bytes:
                self._drop_chart(next(iter(self._charted)))

    def trim(self, now: int) -> None:
        while self._resolved:
            alert_id, oldest = next(iter(self._resolved.items()))
            if now - oldest.updated <= self._most_age and self._bytes <= self._most_bytes:
                break
            if oldest.chart:
                self._drop_chart(alert_id)
            del self._resolved[alert_id], self._listings[alert_id]
            self._bytes -= oldest.size
            self._lease.drop("incidents", alert_id)
            self._lease.drop("listings", alert_id)
            self._stamp()

    def _drop_chart(self, alert_id: str) -> None:
        listing = self._charted.pop(alert_id)
        self._chart_bytes, listing.chart = self._chart_bytes - listing.chart, 0
        self._lease.drop("charts", alert_id)
        self._lease.put("listings", alert_id, msgpack.encode(listing))

    def _stamp(self) -> None:
        self._lease.put("head", "history", secrets.token_bytes(8))


_decode = msgpack.Decoder(Listing).decode

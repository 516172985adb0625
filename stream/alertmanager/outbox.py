"""The inbox, the notes and the lease, in Redis."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

import msgspec
from msgspec import structs
from redis import RedisError

from state.store import Store, Tables
from stream import alerts, views
from stream.alertmanager.notes import SHOWN, Note, Progress, aged, delivered, noted
from stream.alerts import Alert
from stream.ledgers import shelf
from stream.sensors.summary import Summary

LEASE = 12  # seconds for which forwarding pauses when its worker dies
RESEND = 30  # seconds; Alertmanager forgets its alerts when it restarts

# Takes or renews the lease, and says whether it was ours already.
LEAD = """
local holder = redis.call('GET', KEYS[1])
if not holder or holder == ARGV[1] then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return holder == ARGV[1]
"""


def hand_over(store: Store, batch: Sequence[Alert]) -> None:
    """Call it while the alerts are still pending in their shards, so that a crash repeats it."""
    if revisions := {alert.key: alerts.encode(alert) for alert in batch}:
        store.client.hset(_tables(store).key("inbox"), mapping=revisions)


class Outbox:
    """The notes, in memory while this worker leads. Every call blocks."""

    def __init__(self, store: Store) -> None:
        self._store, self._tables, self._token = store, _tables(store), secrets.token_hex(8)
        self._notes: dict[str, Note] = {}
        self._resent = 0.0  # and 0 until the notes have been read

    def lead(self) -> bool:
        """Whether this worker has led without a break since the last call."""
        if self._store.client.eval(LEAD, 1, self._tables.key("leader"), self._token, int(LEASE * 1000)):
            return True
        self._notes, self._resent = {}, 0.0
        return False

    def due(self, now: float) -> dict[str, Note]:
        """What to tell Alertmanager, as the notes that will then hold."""
        if not self._resent:
            self._notes = {key: msgspec.json.decode(note, type=Note) for key, note in self._tables.scan("notes")}
        notes, progress, inbox = self._notes, _progress(self._store), dict(sorted(self._tables.scan("inbox")))
        news: list[tuple[str, Alert | None]] = [(alert.id, alert) for alert in map(alerts.decode, inbox.values())]
        # Only the shards know what fired before Alertmanager was set, and which months have grown too old to resolve.
        if resend := now - self._resent >= RESEND:
            current = {alert.id: alert for alert in views.current_alerts(self._store)}
            news += [(key, current.get(key)) for key in {*notes, *current}]
            self._resent = now
        changes: dict[str, Note | None] = {}
        for key, alert in news:
            changes[key] = noted(changes.get(key, notes.get(key)), alert, now, progress)
        self.keep(changes, [*inbox])
        self.keep({key: older for key, note in notes.items() if (older := aged(note, now, progress))})
        return {key: told for key, note in notes.items() if (told := delivered(note, now, resend))}

    def keep(self, changes: Mapping[str, Note | None], read: Sequence[str] = ()) -> None:
        """Store the notes and, in the same transaction, take what has been `read` out of the inbox."""
        writes, table = self._store.client.pipeline(), self._tables.key("notes")
        if kept := {key: note for key, note in changes.items() if note and note != self._notes.get(key)}:
            writes.hset(table, mapping={key: msgspec.json.encode(note) for key, note in kept.items()})
        if gone := [key for key, note in changes.items() if not note]:
            writes.hdel(table, *gone)
        if read:
            writes.hdel(self._tables.key("inbox"), *read)
        writes.execute()
        self._notes.update(kept)
        for key in gone:
            self._notes.pop(key, None)

    def doubt(self, now: float) -> None:
        """After a failure: Alertmanager may have lost what it took lately, before it notified anyone."""
        lately = {key: note for key, note in self._notes.items() if note.stage == "shown" and now - note.since < SHOWN}
        self._notes, self._resent = {}, 0.0
        with suppress(RedisError):
            self.keep({key: structs.replace(note, stage="owed") for key, note in lately.items()})


def _tables(store: Store) -> Tables:
    return Tables(store.client, store.key("alertmanager"))


def _progress(store: Store) -> Progress:
    @cache
    def times() -> dict[str, int]:
        """In microseconds. A sensor's is that of its last reading, and a book's that of its last record's arrival."""
        found: dict[str, int] = {}
        for summary in filter(None, map(Summary.read, views.all_tables(store, "sensors"))):
            found.update(zip(summary.names, summary.records["time"].tolist(), strict=True))
        for tables in views.all_tables(store, "books"):
            found.update((subject, book.heard) for subject, book in shelf.read_standings(tables).items())
        return found

    return lambda subject: times().get(subject, 0) / 1e6

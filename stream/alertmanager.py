"""Forwards alerts to Alertmanager.

Every worker leaves what it publishes in an inbox in Redis, and one at a time, under a lease, forwards it. What is owed
and what has been shown are in Redis too, so neither an outage nor a change of worker loses an alert or ends one early.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, TypeAlias

import aiohttp
import msgspec
from msgspec import Struct, structs
from prometheus_client import Counter, Gauge
from redis import RedisError

from state.store import Incompatible, Store, Tables
from stream import alerts, views
from stream.alerts import Alert
from stream.ledgers import shelf
from stream.sensors.summary import Summary

log = logging.getLogger(__name__)

# All in seconds.
TURN = 1
RETRY = 4
LEASE = 12  # for which forwarding pauses when its worker dies
ANSWER = 5  # well inside the lease, so that no request outlives it
RESEND = 30  # Alertmanager forgets its alerts when it restarts
VALID = 3600  # it resolves an alert that it has not heard of for this long, so a shorter outage of ours flaps nothing
SKEW = 10  # by which its clock may be behind ours: an end that it sees as still to come would be ignored
SHOWN = 40  # at least: one that resolves within group_wait, 30 by default, notifies nobody
RECENT = 900  # in the data's time; an older alert may come from a backlog that also holds its end
SETTLE = 10  # for which such an alert must go on firing, with its subject no longer racing through a backlog
OWED = 86400  # after its end, for which an incident that Alertmanager missed is still worth a notification

BATCH = 500  # alerts in one request

# Takes or renews the lease, and says whether it was ours already.
LEAD = """
local holder = redis.call('GET', KEYS[1])
if not holder or holder == ARGV[1] then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return holder == ARGV[1]
"""

FAILURES = Counter("offbeat_alertmanager_failures", "Attempts to forward alerts that failed, and will be repeated.")
BACKLOG = Gauge("offbeat_alertmanager_waiting_alerts", "Alerts that Alertmanager has yet to take from this worker.")

Progress: TypeAlias = Callable[[str], float]  # the time that a subject has come to


class Note(Struct, frozen=True):
    """Where one incident stands with Alertmanager."""

    alert: Alert  # its last firing revision, if one was seen: that says what happened
    revision: int  # the latest
    firing: bool
    stage: Literal["waiting", "owed", "shown", "done"]
    since: float  # when it reached this stage or, while owed, when it ended
    progress: float = 0  # the time that its subject had come to then
    sent: int = 0  # the revision that Alertmanager has


def hand_over(store: Store, batch: Sequence[Alert]) -> None:
    """Call it while the alerts are still pending in their shards, so that a crash repeats it."""
    if revisions := {f"{alert.id} {alert.revision:09}": alerts.encode(alert) for alert in batch}:
        store.client.hset(_tables(store).key("inbox"), mapping=revisions)


def noted(note: Note | None, alert: Alert | None, now: float, progress: Progress) -> Note | None:
    """The note after hearing of a revision, or finding that the incident is gone."""
    if note and alert and alert.revision <= note.revision:
        return note
    if note and alert and alert.firing and note.stage != "done":
        return structs.replace(note, alert=alert, revision=alert.revision, firing=True)
    if note and note.stage in ("owed", "shown"):
        since = now if note.stage == "owed" and note.firing else note.since
        return structs.replace(note, revision=alert.revision if alert else note.revision, firing=False, since=since)
    if alert is None:
        return None
    if now - alert.at.timestamp() < RECENT:
        return Note(note.alert if note and not alert.firing else alert, alert.revision, alert.firing, "owed", now)
    if alert.firing:
        return Note(alert, alert.revision, True, "waiting", now, progress(alert.subject))
    return Note(alert, alert.revision, False, "done", now)


def aged(note: Note, now: float, progress: Progress) -> Note | None:
    """What time alone makes of the note; None if nothing."""
    if note.stage == "owed" and not note.firing and now - note.since > OWED:
        return structs.replace(note, stage="done")
    if note.stage == "waiting" and now - note.since >= SETTLE:
        racing = (reached := progress(note.alert.subject)) - note.progress > 2 * (now - note.since)
        return structs.replace(note, stage="waiting" if racing else "owed", since=now, progress=reached)
    return None


def delivered(note: Note, now: float, resend: bool) -> Note | None:
    """What the note becomes once Alertmanager is told; None if there is nothing to tell."""
    if note.stage == "owed":
        return structs.replace(note, stage="shown", since=now, sent=note.alert.revision)
    if note.stage == "shown" and not note.firing and now - note.since >= SHOWN:
        return structs.replace(note, stage="done", since=now)
    if note.stage == "shown" and (resend or note.sent != note.alert.revision):
        return structs.replace(note, sent=note.alert.revision)
    return None


def message(note: Note, now: float) -> dict[str, Any]:
    """Labels are an alert's identity to Alertmanager, so whatever can change is an annotation."""
    alert = note.alert
    labels = {"alertname": f"Offbeat{alert.kind.title()}", "kind": alert.kind, "subject": alert.subject, "id": alert.id}
    findings, past = msgspec.json.encode(alert.findings).decode(), datetime.fromtimestamp(now - SKEW, UTC)
    return {
        "labels": labels | ({"month": alert.month} if alert.month else {}),
        "annotations": {"summary": alert.summary, "score": str(alert.score), "findings": findings},
        "startsAt": min(alert.started_at, past),
        "endsAt": past if note.stage == "done" else datetime.fromtimestamp(now + VALID, UTC),
    }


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


async def forward(url: str, store: Store) -> None:
    """Runs for ever."""
    outbox, trouble = Outbox(store), None
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(ANSWER)) as session:
        while True:
            await asyncio.sleep(TURN)
            try:
                told = await _turn(outbox, session, url.rstrip("/") + "/api/v2/alerts")
            except Exception as error:
                FAILURES.inc()
                await asyncio.to_thread(outbox.doubt, time.time())
                if trouble != (trouble := _explained(error)):
                    log.error("Cannot forward alerts to Alertmanager, and will try again: %s", trouble)
                await asyncio.sleep(RETRY)
            else:
                if trouble and told:
                    trouble = None
                    log.info("Forwarding alerts to Alertmanager again")


async def _turn(outbox: Outbox, session: aiohttp.ClientSession, url: str) -> bool:
    now = time.time()
    due = [*(await asyncio.to_thread(lambda: outbox.due(now) if outbox.lead() else {})).items()]
    BACKLOG.set(len(due))
    for start in range(0, len(due), BATCH):
        if not await asyncio.to_thread(outbox.lead):
            break
        batch = dict(due[start : start + BATCH])
        body = msgspec.json.encode([message(note, now) for note in batch.values()])
        headers = {"Content-Type": "application/json"}
        async with session.post(url, data=body, headers=headers, allow_redirects=False) as response:
            if response.status >= 300:
                raise Refused(f"it answered {response.status} {response.reason}; check alertmanager.url")
        await asyncio.to_thread(outbox.keep, batch)
        BACKLOG.dec(len(batch))
    return bool(due)


class Refused(Exception):
    """Alertmanager, or something in its place, did not take the alerts."""


def _explained(error: Exception) -> str:
    """Most of aiohttp's messages can quote the URL, and with it a password."""
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"no connection ({error.os_error.strerror or type(error.os_error).__name__}); check alertmanager.url"
    if isinstance(error, aiohttp.InvalidURL):
        return "alertmanager.url is not a URL; write it as http://USER:PASSWORD@HOST:PORT, with any @ / ? # as %-codes"
    return str(error) if isinstance(error, Refused | RedisError | Incompatible) else type(error).__name__

"""Forwards alerts to Alertmanager.

One worker at a time does it, under a lease, from the alerts that Redis holds. What it owes and what it has shown are in
Redis too, so neither an outage of Alertmanager nor a change of worker loses an alert or ends one early.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

import aiohttp
import msgspec
from msgspec import Struct, structs
from prometheus_client import Counter, Gauge
from redis import RedisError

from state.store import Store, Tables
from stream import views
from stream.alerts import Alert
from stream.ledgers import shelf
from stream.web.board import Board
from stream.web.reader import Reader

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


class Note(Struct, frozen=True):
    """Where one incident stands with Alertmanager."""

    alert: Alert  # its last firing revision, if one was seen: that says what happened
    revision: int  # the latest
    firing: bool
    stage: Literal["waiting", "owed", "shown", "done"]
    since: float  # when it reached this stage or, while owed, when it ended
    progress: float = 0  # the time that its subject had come to then
    sent: int = 0  # the revision that Alertmanager has


def noted(note: Note | None, alert: Alert | None, now: float, progress: Callable[[str], float]) -> Note | None:
    """The note after a look at the incident's latest revision, or at its absence."""
    if note and note.stage == "owed" and not note.firing and now - note.since > OWED:
        note = structs.replace(note, stage="done")
    if note and note.stage in ("owed", "shown"):
        if alert and alert.firing:
            return structs.replace(note, alert=alert, revision=alert.revision, firing=True)
        since = now if note.stage == "owed" and note.firing else note.since
        return structs.replace(note, revision=alert.revision if alert else note.revision, firing=False, since=since)
    if alert is None:
        return None
    if note is None or note.revision != alert.revision:
        if now - alert.at.timestamp() < RECENT:
            return Note(alert, alert.revision, alert.firing, "owed", now)
        if not alert.firing:
            return Note(alert, alert.revision, False, "done", now)
        return Note(alert, alert.revision, True, "waiting", now, progress(alert.subject))
    if note.stage == "waiting" and now - note.since >= SETTLE:
        racing = (reached := progress(alert.subject)) - note.progress > 2 * (now - note.since)
        return structs.replace(note, stage="waiting" if racing else "owed", since=now, progress=reached)
    return note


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

    def __init__(self, store: Store, board: Board) -> None:
        self._store, self._board, self._token = store, board, secrets.token_hex(8)
        self._tables = Tables(store.client, store.key("alertmanager"))
        self._notes: dict[str, Note] | None = None
        self._alerts: Mapping[str, Alert] | None = None  # at the last look, unless some note waits for the clock
        self._resent = 0.0

    def lead(self) -> bool:
        """Whether this worker has led without a break since the last call."""
        if self._store.client.eval(LEAD, 1, self._tables.key("leader"), self._token, int(LEASE * 1000)):
            return True
        self.reset()
        return False

    def reset(self) -> None:
        self._notes, self._alerts, self._resent = None, None, 0.0

    def due(self, now: float) -> dict[str, Note]:
        """What to tell Alertmanager, as the notes that will then hold."""
        if self._notes is None:
            self._notes = {key: msgspec.json.decode(note, type=Note) for key, note in self._tables.scan("notes")}
        notes, alerts, resend = self._notes, self._board.look(), now - self._resent >= RESEND
        if alerts is self._alerts and not resend:
            return {}
        sensors = cache(lambda: {each.subject: each.last_at for each in views.sensors(self._store)})

        def progress(subject: str) -> float:
            if last := sensors().get(subject):
                return last.timestamp()
            book = shelf.read_standing(views.tables_of(self._store, "books", subject), subject)
            return book.heard / 1e6 if book else 0

        self.keep({key: noted(notes.get(key), alerts.get(key), now, progress) for key in {*notes, *alerts}})
        timed = (
            note.stage in ("waiting", "owed") or (note.stage == "shown" and not note.firing) for note in notes.values()
        )
        self._alerts = None if any(timed) else alerts
        self._resent = now if resend else self._resent
        return {key: told for key, note in notes.items() if (told := delivered(note, now, resend))}

    def keep(self, changes: Mapping[str, Note | None]) -> None:
        if (notes := self._notes) is None:
            return
        writes, table = self._store.client.pipeline(), self._tables.key("notes")
        for key, note in changes.items():
            if note is None:
                del notes[key]
                writes.hdel(table, key)
            elif note != notes.get(key):
                notes[key] = note
                writes.hset(table, key, msgspec.json.encode(note))
        writes.execute()


async def forward(url: str, store: Store, board: Board) -> None:
    """Runs for ever."""
    outbox, reader, trouble = Outbox(store, board), Reader(), None
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(ANSWER)) as session:
        while True:
            await asyncio.sleep(TURN)
            try:
                told = await _turn(outbox, reader, session, url.rstrip("/") + "/api/v2/alerts")
            except Exception as error:
                FAILURES.inc()
                outbox.reset()
                if trouble != (trouble := _explained(error)):
                    log.error("Cannot forward alerts to Alertmanager, and will try again: %s", trouble)
                await asyncio.sleep(RETRY)
            else:
                if trouble and told:
                    trouble = None
                    log.info("Forwarding alerts to Alertmanager again")


async def _turn(outbox: Outbox, reader: Reader, session: aiohttp.ClientSession, url: str) -> bool:
    now = time.time()
    due = [*(await reader.run(lambda: outbox.due(now) if outbox.lead() else {})).items()]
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
    return str(error) if isinstance(error, Refused | RedisError) else type(error).__name__

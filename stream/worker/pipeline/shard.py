"""What every shard keeps, whichever detector it feeds: its place in the log, its sources and its alerts."""

from collections import Counter
from collections.abc import Callable, Container
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from aiokafka import TopicPartition
from msgspec import json, structs

from detectors.readings import SECOND
from state.commit import Lease
from state.history import HistoryTables, history_stamp
from state.incidents import (
    ALERT_OUTBOX,
    COMMAND_OUTBOX,
    LETTER_OUTBOX,
    SCORE_OUTBOX,
    Outbox,
    drop_alert,
    read_alerts,
    write_alert,
)
from state.labels import read_labels, write_labels
from state.packs import PLACE_BITS, Acknowledge, Command, Feedback, Pack, Progress, Rows, Source
from state.positions import Position, read_position, write_position
from stream.clock import now
from stream.records import alerts
from stream.records.alerts import Alert
from stream.records.dead_letters import Letter, letter_id
from stream.records.incidents import Action, Incident, Note
from stream.records.times import moment
from stream.settings import Settings
from stream.worker.pipeline.gauges import Gauges

R = TypeVar("R", bound=Rows)

RESOLVED_KEPT = 100  # This many sensor and silence alerts stay on show, and open to feedback, after they end.
# How history's memory is shared. A chart is far larger than its incident, so an incident outlasts its chart.
INCIDENT_SHARES, CHART_SHARE = {"sensors": 0.17, "books": 0.08}, 0.75


class Shard:
    def __init__(self, kind: str, partition: TopicPartition, lease: Lease, settings: Settings) -> None:
        self.kind, self.partition, self.lease, self._settings = kind, partition, lease, settings
        self.labels = read_labels(lease.tables)  # as each sensor's records last stated them
        self.gauges = Gauges()
        self.counts: Counter[Any] = Counter()  # what each of Prometheus's counters gains with the next commit
        self.causes: list[int] = []  # when the readings arrived that raised the pending alerts
        self.position, self._sources = read_position(lease)
        self.watermark = self._slowest_clock()  # Every row that arrived before this has reached the shard.
        stored = sorted(map(alerts.decode, read_alerts(lease.tables)), key=lambda alert: alert.at)
        self.alerts: dict[str, Alert] = {}  # the latest revision of each that is firing, or may yet change
        self._resolved: dict[str, None] = {}
        room, age = settings.history.megabytes * 1e6 / settings.kafka.shards, settings.history.days * 86400 * SECOND
        self.history = HistoryTables(lease, INCIDENT_SHARES[kind] * room, CHART_SHARE * room, age)
        self.on_alert: Callable[[Alert], None] = lambda _: None
        for alert in stored:
            self._remember(alert)
        if not history_stamp(lease.tables):  # The first release kept no history.
            for alert in stored:
                self._record(Incident((alert,)))
        self._alert_outbox = Outbox(lease, ALERT_OUTBOX, Alert)
        self._letter_outbox = Outbox(lease, LETTER_OUTBOX, Letter)
        self.pending_alerts, self.pending_letters = self._alert_outbox.pending, self._letter_outbox.pending
        self._score_outbox: Outbox[tuple[bytes, bytes]] = Outbox(lease, SCORE_OUTBOX, tuple[bytes, bytes])
        self.pending_scores = self._score_outbox.pending
        self._command_outbox: Outbox[tuple[int, bytes]] = Outbox(lease, COMMAND_OUTBOX, tuple[int, bytes])
        self.pending_commands = self._command_outbox.pending

    def unseen(self, rows: R, sources: list[Source]) -> R:
        """The rows that no earlier pack held. Ingest repeats some after a crash or a rebalance."""
        position, source, taken, new = rows.origin["position"], rows.origin["source"], self._sources.taken, None
        for each in sources:
            self._sources.known[each.code] = each
        changes = ((source[1:] != source[:-1]).nonzero()[0] + 1).tolist()
        for start, end in pairwise([0, *changes, len(rows)]):  # Positions rise within a run from one source.
            last = taken.get(code := source.item(start), -1)
            if position.item(start) <= last:
                new = np.ones(len(rows), bool) if new is None else new
                new[start:end] = position[start:end] > last
            taken[code] = max(last, position.item(end - 1))
        return rows if new is None else rows.take(np.flatnonzero(new))

    def note(self, progress: Progress) -> None:
        known = self._sources.clocks
        clocks = {topic: (known.get(topic, []) + [0] * count)[:count] for topic, count in progress.partitions.items()}
        for topic, partition, clock in progress.clocks:
            if partition < len(clocks[topic]):
                clocks[topic][partition] = max(clocks[topic][partition], clock)
        self._sources.clocks = clocks
        self.watermark = self._slowest_clock()
        self.history.trim(now())

    def move(self, position: Position) -> None:
        self.position = position
        write_position(self.lease, position, self._sources)

    def relabel(self, sensor: str, labels: dict[str, str]) -> None:
        if labels != self.labels.pop(sensor, {}):
            write_labels(self.lease, sensor, labels)
        if labels:
            self.labels[sensor] = labels

    def announce(self, alert: Alert) -> None:
        """Publish `alert` once the commit that caused it is safe."""
        settings, subject = self._settings, alert.subject
        if self.kind == "sensors":
            labels = settings.sensor_labels(subject, self.labels.get(subject))
        else:
            labels = settings.book_labels(subject)
        incident = self._incident(alert.id)
        previous = incident.latest if incident.revisions else None
        if previous and any((note.action, note.revision) == ("normal", previous.revision) for note in incident.notes):
            alert = structs.replace(alert, ending=alert.ending or "dismissed")  # A book's audit answers feedback later.
        alert = alerts.completed(alert, previous, labels, settings.http.link(alert.id))
        self._record(incident.revised(alert))
        self.on_alert(alert)
        self._alert_outbox.add(alert.key, alert)
        write_alert(self.lease, alert.id, alerts.encode(alert))
        self._remember(alert)
        self.gauges.incidents[alert.id] = alert, now()
        if len(self._resolved) > RESOLVED_KEPT:
            self.forget(next(iter(self._resolved)))

    def annotate(self, command: Acknowledge | Feedback) -> None:
        """Keep what a person said of an incident."""
        if not (incident := self._incident(command.alert)).revisions:
            raise LookupError(f"that incident of {command.subject} is no longer kept")
        action: Action = "acknowledged" if isinstance(command, Acknowledge) else "normal" if command.normal else "fault"
        note = Note(moment(command.at or self.watermark), action, command.note, command.by, incident.latest.revision)
        self._record(incident.noted(note))

    def firing(self, subjects: Container[str] | None = None) -> list[Alert]:
        return [each for each in self.alerts.values() if each.firing and (subjects is None or each.subject in subjects)]

    def forget(self, alert_id: str) -> None:
        if self._unlist(alert_id):
            drop_alert(self.lease, alert_id)

    def refuse(self, origin: Any, data: bytes, reason: str, detail: str, stamp: str = "") -> None:
        """Make a dead letter of the row that has this `ORIGIN`."""
        source, position = self._sources.known[int(origin["source"])], int(origin["position"])
        place = source.topic, source.partition, position >> PLACE_BITS, int(origin["arrived"]) // 1000
        self.post(Letter(letter_id(source, position), *place, reason, detail, data, native=True, stamp=stamp))

    def post(self, letter: Letter) -> None:
        self._letter_outbox.add(letter.id, letter)

    def post_scores(self, segment: bytes, incidents: bytes) -> None:
        self._score_outbox.add(f"{len(self.pending_scores):09}", (segment, incidents))

    def send(self, shard: int, command: Command) -> None:
        """That shard of this kind gets the command at least once, after the commit that caused it."""
        self._command_outbox.add(f"{len(self.pending_commands):09}", (shard, Pack(command=command).encode()))

    @property
    def has_pending(self) -> bool:
        return bool(self.pending_alerts or self.pending_letters or self.pending_scores or self.pending_commands)

    def published(self) -> None:
        self._command_outbox.clear()
        self._score_outbox.clear()
        self._alert_outbox.clear()
        self._letter_outbox.clear()

    def _incident(self, alert_id: str) -> Incident:
        if stored := self.history.incident(alert_id):
            return json.decode(stored, type=Incident)
        return Incident((self.alerts[alert_id],) if alert_id in self.alerts else ())

    def _record(self, incident: Incident) -> None:
        alert = incident.latest
        self.history.write(alert.id, alert.subject, alert.firing, json.encode(incident), now())

    def _remember(self, alert: Alert) -> None:
        self._unlist(alert.id)
        self.alerts[alert.id] = alert
        if alert.firing:
            self.gauges.firing[alert.kind] += 1
            self.gauges.incidents[alert.id] = alert, 0
        elif alert.kind != "ledger":  # a month's alert is kept for as long as the month can be restated
            self._resolved[alert.id] = None

    def _unlist(self, alert_id: str) -> Alert | None:
        self._resolved.pop(alert_id, None)
        self.gauges.incidents.pop(alert_id, None)
        if (alert := self.alerts.pop(alert_id, None)) and alert.firing:
            self.gauges.firing[alert.kind] -= 1
        return alert

    def _slowest_clock(self) -> int:
        return min(map(min, self._sources.clocks.values()), default=0)

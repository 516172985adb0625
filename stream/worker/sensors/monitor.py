"""One shard of sensors: it sorts out arriving rows, hands them to the scorer in order, and notices silence."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from detectors.readings import SECOND
from detectors.sensor import Change
from state import reorder
from state.packs import Acknowledge, CheckSilence, Command, Feedback, Forget, Mute, Relearn, SensorRows, Unmute, Use
from state.sensors import STATES, Summary
from state.store import Store
from stream.clock import now
from stream.labels import matches
from stream.outputs import metrics
from stream.records.alerts import silence_alert
from stream.records.dead_letters import as_sent
from stream.records.times import microseconds
from stream.settings import Settings
from stream.worker.pipeline.shard import Shard
from stream.worker.sensors import cadence, late, ordering, timestamps
from stream.worker.sensors.drawn import draw
from stream.worker.sensors.scorer import Scorer

IDLE = 30 * 86400 * SECOND  # A sensor is then forgotten. This outlasts a plant's summer shutdown.
SWEEP = 3600 * SECOND  # Idle sensors are sought this seldom, since forgetting one rewrites the log.
# The time between a shard's summaries grows with its sensors, which keeps their share of the CPU small.
SURVEY, SURVEY_PER_SENSOR = 3 * SECOND, 400
STRAY = "its time is far ahead of the readings sent before and after it; check the producer's clock"


class Monitor:
    def __init__(self, settings: Settings, store: Store, shard: Shard) -> None:
        self.shard, self._settings = shard, settings
        self._capacity = -(-settings.capacity.sensors // settings.kafka.shards)
        self._scorer = Scorer(settings, store, shard)
        self._fleet, self._registry, self._mutes = self._scorer.fleet, self._scorer.registry, self._scorer.mutes
        self._buffer, self._late = reorder.ReorderBuffer(shard.lease, SensorRows), reorder.LateReadings(shard.lease)
        self._silences = lru_cache(1)(lambda names: np.fromiter(map(settings.silence, names), np.float64, len(names)))
        self._surveyed = self._swept = self._decided = 0
        self._listen_from = now() + cadence.LEAST_SILENCE  # After an outage, producers too need time to come back.
        if self._buffer:
            self._buffer.keep(rows := self._scorer.unused(self._buffer.drain()))
            slots = self._scorer.slots(rows)
            ordering.resume(self._registry.records, slots, rows.readings.times)

    def step(self, arrivals: list[SensorRows]) -> None:
        horizon = self.shard.watermark - self._settings.kafka.allowance
        if arrivals:
            self._receive(SensorRows.join(arrivals))
        if self._late and horizon > self._decided:
            # A backlog stops where a live flow would have decided, before the new clock can catch up with the old.
            slots = self._scorer.slots(rows := self._late.rows)
            deadlines = late.deadlines(self._registry.records, slots, rows)
            for moment in *(each for each in deadlines if self._buffer.horizon < each < horizon), horizon:
                self._release(moment)
                if self._late:
                    self._decide(moment)
        self._release(horizon)
        if now() - self._surveyed > SURVEY + SURVEY_PER_SENSOR * len(self._registry):
            self._survey(horizon)

    def execute(self, command: Command) -> None:
        # The next summary comes early, since whoever sent the command is waiting to see its effect.
        self._surveyed = min(self._surveyed, now() - SURVEY + SECOND // 2)
        match command:
            case Acknowledge():
                self.shard.annotate(command)
            case Forget(subjects=names):
                self._forget({name for name in names if name in self._registry.slots})
            case Mute():
                self._mutes.add(command)
                self._begin_mutes(command.at)
            case Unmute():
                self._mutes.lift(command)
            case CheckSilence(horizon=horizon):
                self._raise_silences(horizon)
            case Use() | Relearn() | Feedback():
                self._scorer.announce(self._steer(command), "dismissed")
                self._scorer.save([command.subject])

    def _steer(self, command: Use | Relearn | Feedback) -> list[Change]:
        name = command.subject
        match command:
            case Use(model=version):
                if self._registry.find([name], self._capacity)[0] < 0:
                    raise LookupError(self._full())
                sensor = self._registry[name]
                sensor["arrived"] = sensor["arrived"] or self.shard.watermark or now()  # Else it would never expire.
                return self._fleet.use(name, version)
            case Relearn() if name in self._fleet:
                return self._fleet.relearn(name)
            case Feedback() if name in self._fleet and (alert := self.shard.alerts.get(command.alert)):
                changes = self._fleet.accept(name, microseconds(alert.started_at)) if command.normal else []
                self.shard.annotate(command)
                return changes
        raise LookupError(f"the sensor {name}, or that alert of it, is no longer known")

    def _forget(self, names: set[str]) -> None:
        def forgotten(rows: SensorRows) -> list[bool]:
            return [rows.readings.sensors[code] in names for code in rows.readings.sensor.tolist()]

        self._buffer.discard(forgotten)
        if self._late:
            self._late.replace((rows := self._late.rows).where(np.logical_not(forgotten(rows))))
        self._scorer.forget(names, "forgotten")

    def _begin_mutes(self, time: int) -> None:
        """End the incidents of sensors that are muted at this time, once their earlier readings have been judged."""
        released = self._buffer.horizon
        for window in self._mutes.between(time, time):
            sensors = {each.subject: self._registry[each.subject] for each in self.shard.firing()}
            judged = (
                name
                for name, each in sensors.items()
                if each["arrived"] < window.end and (each["newest"] <= each["time"] or each["heard"] < released)
            )
            self._scorer.mute({name for name in judged if matches(name, [window.pattern])})

    def _judge(self, rows: SensorRows, slots: NDArray[np.int64]) -> None:
        """A mute ends a sensor's incident at its own place among the rows, however they were batched."""
        if self._mutes and (muted := self._mutes.cover(rows)).any():
            first = np.full(len(self._registry), len(rows))
            np.minimum.at(first, slots[muted], np.flatnonzero(muted))
            before = np.arange(len(rows)) < first[slots]
            self._scorer.judge(rows.where(before), slots[before])
            self._scorer.mute({*rows.where(muted).readings.sensors})
            self.shard.counts[metrics.DROPPED.labels("muted")] += int(muted.sum())
            rows, slots = rows.where(~before & ~muted), slots[~before & ~muted]
        self._scorer.judge(rows, slots)

    def _receive(self, rows: SensorRows) -> None:
        slots = self._scorer.slots(rows, self._capacity)
        records = self._registry.records
        if np.count_nonzero(homeless := slots < 0):  # On few rows this is much quicker than `any`.
            rows, slots = self._refuse(rows, homeless, "capacity", self._full()), slots[~homeless]
        if stated := rows.readings.labels:
            for name in [name for name, labels in stated.items() if labels != self.shard.labels.get(name)]:
                self.shard.relabel(name, stated[name])
            rows = replace(rows, readings=replace(rows.readings, labels={}))
        if np.count_nonzero(stray := timestamps.ahead_of_the_clock(records, slots, *rows.timing)):
            rows, slots = self._refuse(rows, stray, "stray", STRAY), slots[~stray]
        newest = records["newest"][slots]
        if np.count_nonzero(waits := ordering.screen(records, slots, *rows.timing)):
            if (behind := rows.readings.times <= records["time"][slots]).any():
                rows = ordering.within_instant(records, slots, rows, newest, self._scorer.weeks.observed)
                behind = rows.readings.times <= records["time"][slots]
            self._set_aside(rows.where(behind), slots[behind])
            self._buffer.add(rows.where(waits & ~behind))
            rows, slots = rows.where(~waits), slots[~waits]
        self._judge(rows, slots)

    def _release(self, horizon: int) -> None:
        if not (held := self._buffer.open(horizon)):
            return
        slots, records = self._scorer.slots(held), self._registry.records
        if (stray := timestamps.ahead_of_their_followers(records, slots, *held.timing)).any():
            held, slots = self._refuse(held, stray, "stray", STRAY), slots[~stray]
        repeats = records["repeats"].sum()
        ready, waiting = ordering.release(records, slots, held, self._buffer.horizon)
        self.shard.counts[metrics.DROPPED.labels("repeat")] += int(records["repeats"].sum() - repeats)
        self._buffer.keep(waiting)
        self._judge(ready, self._scorer.slots(ready))

    def _set_aside(self, rows: SensorRows, slots: NDArray[np.int64]) -> None:
        """Count rows that are no newer than their sensor's latest, hold them against its limits, and keep them."""
        if not len(rows):
            return
        records = self._registry.records
        repeat = rows.readings.times == records["time"][slots]
        for field, reason, counted in ("repeats", "repeat", repeat), ("late", "late", ~repeat):
            np.add.at(records[field], slots[counted], 1)
            self.shard.counts[metrics.DROPPED.labels(reason)] += int(counted.sum())
        excused = late.alerted(rows, self.shard.alerts.values()) | self._mutes.cover(rows)
        changes = self._fleet.check_limits(rows.where(~excused).readings)
        self._scorer.announce(changes)
        self._scorer.save({change.sensor for change in changes})
        self._late.add(rows)

    def _decide(self, horizon: int) -> None:
        """Use the late readings that have turned out to be a new clock or a history, and drop the stale ones."""
        self._decided, rows, records = horizon, self._late.rows, self._registry.records
        slots, times = self._scorer.slots(rows), rows.readings.times
        used, history, dropped = late.decide(records, slots, rows, horizon)
        dropped[: max(len(rows) - reorder.MOST_ROWS, 0)] = True
        if used.any():
            np.subtract.at(records["late"], slots[used & (times < records["time"][slots])], 1)
            starts = np.full(len(records), times.max())
            np.minimum.at(starts, slots[used], times[used])
            names = self._registry.names
            histories = {names[slot] for slot in np.unique(slots[history])}
            self._scorer.rewind({names[slot]: int(starts[slot]) for slot in np.unique(slots[used])}, histories)
            ordering.resume(records, slots[used], times[used])
            self._buffer.add(rows.where(used))
        if (used | dropped).any():
            self._late.replace(rows.where(~used & ~dropped))

    def _refuse(self, rows: SensorRows, refused: NDArray[np.bool_], reason: str, detail: str) -> SensorRows:
        """Make dead letters of the `refused` rows, and give the others."""
        numbers = np.flatnonzero(refused).tolist()
        for row, data in zip(numbers, as_sent(rows.readings, numbers), strict=True):
            self.shard.refuse(rows.origin[row], data, reason, detail)
        return rows.where(~refused)

    def _survey(self, horizon: int) -> None:
        """Look for sensors that have stopped, and write the summary."""
        self._surveyed, registry = now(), self._registry
        self._begin_mutes(horizon)
        if ((muted := self._mutes.fit(registry.names, now(), now())) != registry.records["muted"]).any():
            registry.records["muted"], self._scorer.changed = muted, True
        if horizon > self._listen_from and any(self._overdue(horizon)):
            self.shard.send(self.shard.partition.partition, CheckSilence(horizon))
        if horizon > self._swept + SWEEP:
            self._swept = horizon
            self._expire(horizon)
            self._mutes.expire(horizon)
        if self._scorer.changed:
            self._scorer.changed = False
            self._summarise()

    def _overdue(self, horizon: int) -> Iterator[tuple[str, int]]:
        """The sensors that have newly fallen silent while not muted, each with the time that it was allowed."""
        names = self._registry.names
        for slot, patience in cadence.overdue(self._registry.records, self._silences(tuple(names)), horizon):
            if not self._mutes.fit([names[slot]], horizon - patience, horizon)[0]:
                yield names[slot], patience

    def _raise_silences(self, horizon: int) -> None:
        for name, patience in self._overdue(horizon):
            sensor = self._registry[name]
            self.shard.announce(silence_alert(name, int(sensor["time"]), patience))
            sensor["silent"] = True
            self._scorer.save([name])
        self._summarise()

    def _expire(self, horizon: int) -> None:
        registry, records = self._registry, self._registry.records
        heard = np.maximum(records["arrived"], records["heard"])
        idle = (heard > 0) & (heard + np.maximum(IDLE, 2 * cadence.patience(records)) < horizon)
        idle &= (records["newest"] <= records["time"]) | (not self._buffer)  # Nothing of it may still be waiting.
        idle &= ~self._mutes.fit(registry.names, horizon - IDLE // 30, horizon)
        self._scorer.forget([registry.names[slot] for slot in np.flatnonzero(idle)], "forgotten after a long silence")

    def _summarise(self) -> None:
        names, known = self._registry.names, np.array([name in self._fleet for name in self._registry.names], bool)
        status = self._fleet.status([name for name, judged in zip(names, known.tolist(), strict=True) if judged])
        needed, firing, scores = np.full(len(names), -1), np.zeros_like(known), np.full(len(names), np.nan, np.float32)
        needed[known], firing[known], scores[known] = status.needed, status.firing, status.score
        summary = Summary(names, self._registry.records, needed, firing, scores)
        summary.write(self.shard.lease)
        self.shard.gauges.sensors = dict(
            zip(STATES, np.bincount(summary.states, minlength=len(STATES)).tolist(), strict=True)
        )
        draw(self._settings, self.shard, summary, self._scorer.weeks)

    def _full(self) -> str:
        return f"there is no room for another sensor; raise capacity.sensors above {self._settings.capacity.sensors}"

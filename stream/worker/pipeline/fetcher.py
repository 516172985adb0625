"""Fetches records when the worker's loop asks for them, over aiokafka's connections and with its record reader.

aiokafka's own fetcher runs ahead in the background, in Faust's thread, and names every partition in every request.
Under a light flow that cost more than all the rest of a round.
"""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.consumer.fetcher import READ_COMMITTED
from aiokafka.protocol.fetch import FetchRequest_v11

from stream import kafka
from stream.settings import Settings
from stream.worker.pipeline.batches import Batches
from stream.worker.pipeline.outages import Outage, answered

log = logging.getLogger(__name__)

FETCH_RECORDS = 50_000  # This and FETCH_BYTES bound the memory and the duration of one step.
FETCH_BYTES = 8 * 2**20  # once decompressed
PARTITION_BYTES = FETCH_BYTES // 4
# A record's size shows only once it is unpacked, so records are taken in chunks that grow between these sizes.
CHUNKS = 16, 512
PROMPT_SECONDS = 0.1  # The answer of a broker that takes longer is left for a later fetch.
BACKOFF_SECONDS = 0.1
LASTING_SECONDS = 30  # A partition that fails for this long is reported. A change of leader takes less.
LEADERS_MS = 5000  # how soon a new leader is found, if the old one has stopped answering
UNKNOWN = -1  # Kafka's word for no leader, epoch or offset

_VALUE = attrgetter("value")


@dataclass(slots=True)
class FetchPosition:
    """Where reading stands in a partition."""

    position: int
    end: int | None = None  # None until the broker has answered
    answered_ms: int | None = None
    readable: int = 0  # This is before the end while a transaction is open.


class SentRecord(NamedTuple):
    """A record of this worker's that the broker has acknowledged."""

    partition: TopicPartition
    offset: int
    timestamp: int
    value: bytes


@dataclass
class FetchSession:
    """What a broker remembers of the last request (KIP-227). Requests and answers then hold only what has changed."""

    id: int = 0  # It stays 0 with a broker that keeps no session.
    epoch: int = 0
    offsets: Mapping[TopicPartition, int] = field(default_factory=dict)

    def request(self, offsets: Mapping[TopicPartition, int], wait_ms: int) -> Any:
        moved, dropped = defaultdict(list), defaultdict(list)
        # A broker serves the first partitions best. Within a session it rotates them itself.
        for partition, offset in offsets.items() if self.id else random.sample([*offsets.items()], len(offsets)):
            if self.offsets.get(partition) != offset:
                moved[partition.topic].append((partition.partition, UNKNOWN, offset, UNKNOWN, PARTITION_BYTES))
        for partition in self.offsets.keys() - offsets.keys():
            dropped[partition.topic].append(partition.partition)
        changes = self.id, self.epoch, [*moved.items()], [*dropped.items()]
        return _FetchRequest(UNKNOWN, wait_ms, 1, FETCH_BYTES, READ_COMMITTED, *changes, "")

    def following(self, id: int, offsets: Mapping[TopicPartition, int]) -> "FetchSession":
        return FetchSession(id, self.epoch % (2**31 - 1) + 1, offsets) if id else FetchSession()


class Fetcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Any = None
        self._sessions: dict[int, FetchSession] = {}  # by broker, as are the requests
        self._requests: dict[int, asyncio.Task[None]] = {}
        self._unread: dict[TopicPartition, Batches] = {}
        self._failures: dict[TopicPartition, tuple[float, str]] = {}  # since when each has failed, and why it last did
        self.positions: dict[TopicPartition, FetchPosition] = {}
        self.interrupted = False  # A failed request sets this, since a topic may have been replaced meanwhile.

    async def open(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Read these partitions, from these offsets."""
        await self.close()
        self._failures.clear()
        self.positions = {partition: FetchPosition(offset) for partition, offset in offsets.items()}
        if offsets:
            self._client = AIOKafkaClient(**kafka.connection(self._settings), metadata_max_age_ms=LEADERS_MS)
            async with answered("say which brokers lead the partitions"):
                await self._client.bootstrap()
                await self._client.set_topics({partition.topic for partition in offsets})

    async def close(self) -> None:
        for request in self._requests.values():
            request.cancel()
        await asyncio.gather(*self._requests.values(), return_exceptions=True)
        client, self._client, self._sessions, self._requests, self._unread = self._client, None, {}, {}, {}
        if client:
            await asyncio.gather(client.close(), return_exceptions=True)  # It raises whatever ended its own task.

    def behind(self, partitions: Iterable[TopicPartition]) -> bool:
        """Whether any of these is known to hold more."""
        return any(at.position < at.readable for at in map(self.positions.__getitem__, partitions))

    def blocker(self, partitions: Collection[TopicPartition]) -> str | None:
        """Why one of these has long been impossible to read, if so."""
        for partition, (since, cause) in self._failures.items():
            if time.monotonic() - since >= LASTING_SECONDS and partition in partitions:
                return (
                    f"partition {partition.partition} of {partition.topic} cannot be read ({cause}); see to its broker"
                )
        return None

    async def fetch(self, partitions: Collection[TopicPartition], wait: float) -> dict[TopicPartition, list[Any]]:
        """The next records of these partitions. If there are none, it waits for up to `wait` seconds."""
        self._collect()
        if ready := any(map(self._unread.__contains__, partitions)):
            wait = 0
        if (asked := self._ask(partitions, int(wait * 1000))) and not wait:
            await asyncio.wait(asked, timeout=PROMPT_SECONDS)
        elif self._requests and not ready:
            await asyncio.wait(self._requests.values(), timeout=wait + PROMPT_SECONDS, return_when="FIRST_COMPLETED")
        elif not ready:
            await asyncio.sleep(wait)
        self._collect()
        return self._take(partitions)

    def skip(self, record: SentRecord) -> bool:
        """Pass over a record that the worker already has, if it is the next of its partition."""
        at = self.positions.get(record.partition)
        if at is None or at.position != record.offset:
            return False
        at.position += 1
        self._unread.pop(record.partition, None)
        return True

    def _collect(self) -> None:
        """Raise the error of any request that has ended with one."""
        for broker in [broker for broker, request in self._requests.items() if request.done()]:
            self._requests.pop(broker).result()

    def _ask(self, partitions: Iterable[TopicPartition], wait_ms: int) -> list["asyncio.Task[None]"]:
        """Send a request to each leader that is not still working on one."""
        offsets: dict[int, dict[TopicPartition, int]] = defaultdict(dict)
        for partition in partitions:
            if (broker := self._client.cluster.leader_for_partition(partition)) in (None, UNKNOWN):
                self._reroute({partition: errors.LeaderNotAvailableError()})
            elif broker not in self._requests and partition not in self._unread:
                offsets[broker][partition] = self.positions[partition].position
        for broker, own in offsets.items():
            self._requests[broker] = asyncio.create_task(self._request(broker, own, wait_ms))
        return [self._requests[broker] for broker in offsets]

    async def _request(self, broker: int, offsets: dict[TopicPartition, int], wait_ms: int) -> None:
        session = self._sessions.pop(broker, None) or FetchSession()
        try:
            answer = await self._client.send(broker, session.request(offsets, wait_ms))
            if answer.error_code and session.id:  # The broker has forgotten the session, so a new one begins.
                return
            if answer.error_code:
                raise errors.for_code(answer.error_code)
        except errors.KafkaError as error:
            failures = dict.fromkeys(offsets, error)
        else:
            self._sessions[broker] = session.following(answer.session_id, offsets)
            throttled = answer.throttle_time_ms and not answer.topics  # That does not mean that there are no records.
            failures = {} if throttled else self._receive(answer.topics, offsets)
        if failures:
            log.debug("A fetch from the broker %s failed: %r", broker, failures)
            self._reroute(failures)
            await asyncio.sleep(BACKOFF_SECONDS)

    def _receive(self, topics: list[Any], offsets: dict[TopicPartition, int]) -> dict[TopicPartition, Exception]:
        """Keep what a broker has answered. Gives the errors of the partitions that it could not serve for now."""
        failures = {}
        for topic, partitions in topics:
            for number, code, end, readable, _, aborted, _, data in partitions:
                if (partition := TopicPartition(topic, number)) not in offsets:
                    continue
                at, offset = self.positions[partition], offsets[partition]
                if code:
                    failures[partition], at.readable = _passing_error(code, partition, offset), 0
                    continue
                at.end, at.readable = end, readable
                if data and at.position == offset:
                    self._unread[partition] = Batches(partition, data, aborted or [], offset)
        answered_ms = int(time.time() * 1000)
        for partition in offsets.keys() - failures.keys():
            self.positions[partition].answered_ms = answered_ms
            self._failures.pop(partition, None)
        return failures

    def _reroute(self, failures: Mapping[TopicPartition, Exception]) -> None:
        """Most failures pass once the leaders are known again."""
        for partition, error in failures.items():
            since, _ = self._failures.get(partition, (time.monotonic(), ""))
            self._failures[partition] = since, type(error).__name__
        if self._client._sync_task.done():  # aiokafka does not start it again.
            raise Outage("the Kafka client has stopped following the partitions' leaders")
        self.interrupted = True
        self._client.force_metadata_update()

    def _take(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, list[Any]]:
        """The oldest answers come first, so that no partition starves."""
        records: dict[TopicPartition, list[Any]] = {}
        count, size, wanted = 0, 0, {*partitions}
        for partition in [each for each in self._unread if each in wanted]:
            unread, taken, chunk = self._unread[partition], list[Any](), CHUNKS[0]
            while count < FETCH_RECORDS and size < FETCH_BYTES:
                taken += (more := unread.take(chunk))
                count, size = count + len(more), size + sum(map(len, filter(None, map(_VALUE, more))))
                if len(more) < chunk:
                    del self._unread[partition]
                    break
                chunk = min(4 * chunk, CHUNKS[1])
            self.positions[partition].position = unread.offset
            if taken:
                records[partition] = taken
        return records


def _passing_error(code: int, partition: TopicPartition, offset: int) -> Exception:
    """Raises an error that asking again cannot cure."""
    error: type[Exception] = errors.for_code(code)
    if error is errors.OffsetOutOfRangeError:  # A jump would pass over lost records in silence.
        raise error({partition: offset})
    if error is errors.TopicAuthorizationFailedError:
        raise error(partition.topic)
    return error(partition)


class _FetchRequest(FetchRequest_v11):  # type: ignore[misc]
    """Every broker since Kafka 2.3 takes this version."""

    def prepare(self, _versions: Any) -> "_FetchRequest":
        return self

"""The worker's loop: fetch, hand each agent its part, and wait for all of them.

Every failure has the same cure as a rebalance: drop what is in memory, reload the assigned shards and seek to what
was committed. So nothing is ever skipped, and the rare paths are the ones that every start takes.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Protocol

import aiokafka.errors
import kafka.errors
from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata
from redis import RedisError

from state.commit import Fenced
from state.store import Incompatible, Store
from stream.kafka import Unreachable
from stream.service import metrics
from stream.service.batching import Extent, Fetch, Reader
from stream.service.health import Health
from stream.service.publisher import Publisher
from stream.service.topics import Catalogue, Topic
from stream.settings import Settings

TICK_SECONDS = 0.25  # an agent with no records still gets a turn this often
CHORES_SECONDS = 1  # between looks at the topics
BOOKMARK_SECONDS = 5  # between commits to Kafka; a crash repeats that much of ingest
RETRY_SECONDS = 1.5  # longer than a heartbeat, so that a worker that lost its shards finds out before it retakes them
ANSWER_SECONDS = 30  # for any one request to Kafka


class TopicsChanged(Exception):
    """A topic was replaced or given more partitions."""


OUTAGES = (aiokafka.errors.KafkaError, kafka.errors.KafkaError, RedisError, Unreachable, Fenced, TopicsChanged, OSError)


class Stage(Protocol):
    @property
    def topics(self) -> Collection[str]: ...

    async def assign(
        self, held: Mapping[TopicPartition, range], topics: Mapping[str, Topic], reader: Reader
    ) -> dict[TopicPartition, int]: ...
    def wanted(self) -> list[TopicPartition]: ...
    def holdup(self) -> str | None: ...
    def bookmarks(self) -> dict[TopicPartition, OffsetAndMetadata]: ...


class Feed:
    def __init__(self, settings: Settings, stages: Sequence[Stage], store: Store, publisher: Publisher, health: Health):
        self._settings, self._stages, self._store = settings, stages, store
        self._publisher, self._health = publisher, health
        self._catalogue = Catalogue(settings)
        self._topics: dict[str, Topic] = {}
        self._turn = asyncio.Lock()  # held while memory is ahead of what is committed
        self._reader: Reader | None = None
        self._rebalances = 0
        self._loaded: dict[Stage, list[TopicPartition]] | None = None
        self._turns: dict[Stage, float] = {}
        self._chores_at = self._bookmark_at = 0.0
        self.refusal: asyncio.Future[None] = asyncio.Future()  # fails with what no retry can cure

    async def connect(self) -> None:
        """Wait for Kafka and Redis."""
        while True:
            try:
                return await self._prepare()
            except OUTAGES as error:
                await self._recover(error)

    async def run(self, reader: Reader) -> None:
        self._reader = reader
        while not self.refusal.done():
            rebalances = self._rebalances
            try:
                await (self._load(reader) if self._loaded is None else self._round(reader))
            except Incompatible as error:
                self._loaded = None
                self.refusal.set_exception(error)
            except Exception as error:
                if rebalances == self._rebalances:  # else the rebalance caused it, and cures it
                    await self._recover(error)

    @asynccontextmanager
    async def rebalancing(self) -> AsyncIterator[None]:
        async with self._turn:
            if self._reader and self._loaded is not None:
                with suppress(*OUTAGES):  # the next owner then repeats some rows, which the shards drop
                    await self._bookmark(self._reader, seconds=2)
            self._rebalances += 1
            self._loaded = None
            self._health.wait("rebalancing")
            yield

    async def stop(self) -> None:
        """Finish the round in hand, and begin no other."""
        async with self.rebalancing():
            self.refusal.cancel()
            await self._publisher.close()
            await asyncio.to_thread(self._catalogue.close)

    async def _prepare(self) -> None:
        self._store.prepare(self._settings.kafka.shards)
        self._topics = await asyncio.to_thread(self._catalogue.look)
        await self._publisher.open()

    async def _recover(self, error: Exception) -> None:
        self._loaded = None
        self._health.fail(error, expected=isinstance(error, OUTAGES))
        await self._publisher.close()
        await asyncio.sleep(RETRY_SECONDS)

    async def _load(self, reader: Reader) -> None:
        async with asyncio.timeout(ANSWER_SECONDS * 3):
            assigned, rebalances = await reader.assignment(), self._rebalances
        async with self._turn:
            if rebalances != self._rebalances:
                return
            await self._prepare()
            loaded, offsets = {}, dict[TopicPartition, int]()
            async with asyncio.timeout(ANSWER_SECONDS):
                held = await reader.bounds(assigned) if assigned else {}
            for stage in self._stages:
                loaded[stage] = [partition for partition in assigned if partition.topic in stage.topics]
                offsets |= await stage.assign({each: held[each] for each in loaded[stage]}, self._topics, reader)
            await reader.seek(offsets)
            self._loaded, self._turns = loaded, {}

    async def _round(self, reader: Reader) -> None:
        loaded, wanted = self._loaded or {}, [partition for stage in self._stages for partition in stage.wanted()]
        # With nothing wanted, ask for a partition that does not exist: to aiokafka, none means all.
        async with asyncio.timeout(ANSWER_SECONDS):
            records, extents = await reader.fetch(wanted or [TopicPartition("", 0)], int(TICK_SECONDS * 1000))
        async with self._turn:
            if self._loaded is not loaded:
                return
            try:
                if time.monotonic() > self._chores_at:
                    await self._chores(reader, extents)
                await self._deliver(reader, loaded, records, extents)
            except BaseException:
                self._loaded = None  # before a rebalance can commit offsets for work that failed
                raise
        if holdup := next(filter(None, (stage.holdup() for stage in self._stages)), None):
            self._health.report(holdup)
        else:
            self._health.progress()

    async def _deliver(
        self,
        reader: Reader,
        loaded: Mapping[Stage, list[TopicPartition]],
        records: Mapping[TopicPartition, list[object]],
        extents: dict[TopicPartition, Extent],
    ) -> None:
        outcomes, moment = [], time.monotonic()
        for stage, partitions in loaded.items():
            own = {partition: batch for partition, batch in records.items() if partition.topic in stage.topics}
            if partitions and (own or moment - self._turns.get(stage, 0) >= TICK_SECONDS):
                self._turns[stage], fetch = moment, Fetch(own, extents)
                await reader.deliver(partitions[0], fetch)
                outcomes.append(fetch.done)
        for outcome in await asyncio.gather(*outcomes, return_exceptions=True):
            if outcome:
                raise outcome

    async def _chores(self, reader: Reader, extents: Mapping[TopicPartition, Extent]) -> None:
        """Before the fetch is used, so that records of a replaced topic are not taken for the old one's."""
        if await asyncio.to_thread(self._catalogue.look) != self._topics:
            raise TopicsChanged("a topic was replaced or given more partitions")
        if time.monotonic() > self._bookmark_at:
            self._bookmark_at = time.monotonic() + BOOKMARK_SECONDS
            with suppress(aiokafka.errors.CommitFailedError):  # a rebalance has begun
                await self._bookmark(reader, ANSWER_SECONDS)
        for name in (topic for stage in self._stages for topic in stage.topics):
            lags = (at.end - at.position for (topic, _), at in extents.items() if topic == name and at.end)
            metrics.LAG.labels(name).set(sum(max(lag, 0) for lag in lags))
        self._chores_at = time.monotonic() + CHORES_SECONDS

    async def _bookmark(self, reader: Reader, seconds: float) -> None:
        if offsets := {partition: at for stage in self._stages for partition, at in stage.bookmarks().items()}:
            async with asyncio.timeout(seconds):
                await reader.commit(offsets)

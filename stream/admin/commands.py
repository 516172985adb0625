"""Commands for running workers. They travel through Kafka, so they are ordered, durable and replayed like rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from state.models import ModelInfo, save_model
from state.packs import AdminCommand, Forget, Mute, Pack, Unmute, Use
from state.store import shard_of
from stream import kafka, redis
from stream.books.currencies import holders
from stream.errors import UserError
from stream.kafka import explained
from stream.settings import Settings

if TYPE_CHECKING:
    from detectors.sensor import Model

# One command to forget holds this many bytes of names. Each rewrites its shard's log, so a few large commands are
# best, but each must fit in a Kafka record.
NAMES_BYTES = 400_000


def send_commands(settings: Settings, topic: str, commands: Iterable[AdminCommand]) -> None:
    with redis.visit(settings) as store:
        if not (shards := store.shards()):
            raise UserError(f"no worker named {settings.name} has run yet; start one with `offbeat run`")
    with explained("Kafka did not take the command"), closing(kafka.producer(settings)) as producer:
        receipts = [
            producer.send(topic, Pack(command=part).encode(), partition=shard)
            for command in commands
            for shard, part in routed(command, shards, books=topic == settings.entries_topic)
        ]
        for receipt in receipts:
            receipt.get()


def routed(command: AdminCommand, shards: int, books: bool = False) -> Iterator[tuple[int, AdminCommand]]:
    """Each shard that the command concerns, with its part of it."""
    if isinstance(command, Mute | Unmute):
        yield from ((shard, command) for shard in range(shards))
    elif isinstance(command, Forget):
        owned = defaultdict(list)
        for subject in command.subjects:
            for shard in {shard_of(each, shards) for each in (holders(subject) if books else [subject])}:
                owned[shard].append(subject)
        for shard, names in owned.items():
            size = NAMES_BYTES // max(len(name.encode()) + 3 for name in names)
            yield from ((shard, Forget(names[start : start + size])) for start in range(0, len(names), size))
    else:
        yield shard_of(command.subject, shards), command


def publish_model(settings: Settings, model: "Model", sensors: Sequence[str]) -> None:
    about = ModelInfo(model.version, model.kind, datetime.now(UTC).replace(microsecond=0), list(sensors))
    with redis.visit(settings) as store:
        save_model(store, model.to_bytes(), about)
    send_commands(settings, settings.readings_topic, [Use(sensor, model.version) for sensor in sensors])

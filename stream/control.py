"""Commands for running workers. They travel through Kafka, so they are ordered, durable and replayed like rows."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from state.models import save_model
from stream import kafka, redis
from stream.errors import UserError
from stream.kafka import explained
from stream.service.packs import Command, Pack, Use, shard_of
from stream.settings import Settings

if TYPE_CHECKING:
    from detectors.sensor import Model


class Published(Struct, frozen=True):
    version: str
    kind: str
    at: datetime
    sensors: list[str]  # those it was trained for


def send_commands(settings: Settings, topic: str, commands: Iterable[Command]) -> None:
    with redis.visit(settings) as store:
        if not (shards := store.shards()):
            raise UserError(f"no worker named {settings.name} has run yet; start one with `offbeat run`")
    with explained("Kafka did not take the command"), closing(kafka.producer(settings)) as producer:
        receipts = [
            producer.send(topic, Pack(command=command).encode(), partition=shard_of(command.subject, shards))
            for command in commands
        ]
        for receipt in receipts:
            receipt.get()


def publish_model(settings: Settings, model: "Model", sensors: Sequence[str]) -> None:
    about = Published(model.version, model.kind, datetime.now(UTC).replace(microsecond=0), list(sensors))
    with redis.visit(settings) as store:
        save_model(store, model.version, model.to_bytes(), msgspec.json.encode(about))
    send_commands(settings, settings.readings_topic, [Use(sensor, model.version) for sensor in sensors])

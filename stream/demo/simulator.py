"""Plays the plant and the ledger into Kafka, in real time."""

import heapq
import time
from collections.abc import Iterator

import msgspec

from stream.client import Client
from stream.demo import ledger, plant
from stream.demo.cue import Cue


def play(client: Client, seconds: float | None = None, suffix: str = "") -> Iterator[Cue]:
    """Send each cue when its time comes, and then yield it. `suffix` is added to the books' names."""
    topics, start, began = client.settings.topics, int(time.time()), time.monotonic()
    for cue in heapq.merge(plant.cues(start), ledger.cues(start, suffix=suffix), key=lambda cue: cue.at):
        if seconds is not None and cue.at > seconds:
            return
        if (wait := began + cue.at - time.monotonic()) > 0:
            time.sleep(wait)
        for record in cue.records:
            topic = topics.sensors if "sensor" in record else topics.transactions
            client.produce(topic, msgspec.json.encode(record), cue.subject)
        yield cue

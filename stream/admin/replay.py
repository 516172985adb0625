"""Reading the dead letters, and sending them again once their cause is fixed.

A letter is decoded here, under the present settings, and goes to Offbeat's own input topic in the native form: other
consumers of a mapped topic see nothing twice. Its entries get ids made from the letter's, so a repeat counts once.
Its ledger records keep their first stamps, so they never replace a correction that was sent after them.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition
from msgspec import structs

from detectors.entries import Entry, LedgerRecord
from state.packs import Source
from stream import kafka
from stream.clock import now
from stream.inputs.wire.ledgers import decode_ledger_records
from stream.inputs.wire.readings import decode_readings
from stream.inputs.wire.registry.readers import Readers, readers_for
from stream.kafka import explained
from stream.records.dead_letters import STAMP_HEADER, Letter, as_sent, letter_id, parse_stamp, refused_stamp, stamp_text
from stream.records.ledgers import LETTER_ID, to_json
from stream.records.refusals import Refusal
from stream.settings import Settings
from stream.topics import input_for, ledger_topics, sensor_topics

NATIVE_REASONS = "capacity", "closed"  # A letter of release 0.1.0 shows only by these that it holds the native form.
# These have nothing to send, have been used already, or have a wrong time that would do harm alone.
NOT_REPLAYED = "lost", "command", "order", "stray"
LONG_AGO = 2**50  # Taking this many milliseconds off any time puts it before that of a migrated record.


class _Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    timestamp: int


def waiting(settings: Settings, settle: bool = False) -> Iterator[list[Letter]]:
    """The letters since the last replay, in batches. To `settle` marks each batch once the caller is done with it."""
    topic, seen = settings.topics.dead_letters, set[str]()
    options = {"group_id": settings.replay_group, "auto_offset_reset": "earliest"}
    with explained(f'cannot read the topic "{topic}"'), closing(kafka.consumer(settings, **options)) as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic) or ()]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions) if partitions else {}
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            for partition, records in consumer.poll(1000, max_records=5000).items():
                if records := [record for record in records if record.offset < ends[partition]]:
                    letters = {each.id: each for each in map(Letter.of, records) if each and each.id not in seen}
                    seen.update(letters)
                    yield list(letters.values())
                    if settle:
                        consumer.commit({partition: OffsetAndMetadata(records[-1].offset + 1, "", -1)})


def replay(settings: Settings) -> tuple[int, int]:
    """Gives how many records were sent again, and how many letters were filed anew."""
    sent = refused = 0
    readers = readers_for(settings.registry)
    with explained("Kafka did not take every record"), closing(kafka.producer(settings, linger_ms=20)) as producer:
        for letters in waiting(settings, settle=True):
            receipts = []
            for letter in letters:
                records, still_bad = _reread(settings, letter, readers)
                receipts += [producer.send(**record) for record in records]
                receipts += [producer.send(settings.topics.dead_letters, **each.record()) for each in still_bad]
                sent, refused = sent + len(records), refused + len(still_bad)
            for receipt in receipts:
                receipt.get()
    return sent, refused


def _reread(settings: Settings, letter: Letter, readers: Readers | None) -> tuple[list[dict[str, Any]], list[Letter]]:
    record = [_Record(letter.key, letter.data or None, letter.timestamp)]
    native = letter.native or letter.reason in NATIVE_REASONS
    if letter.reason in NOT_REPLAYED:
        return [], []
    if letter.cut or not input_for(settings, letter.topic):
        return [], [letter]
    if letter.topic in (sensors := sensor_topics(settings)):
        batch, _, refusals = decode_readings(record, now(), None if native else sensors[letter.topic], readers)
        sends = [
            {"topic": settings.topics.sensors, "key": batch.sensors[sensor].encode(), "value": value}
            for sensor, value in zip(batch.sensor, as_sent(batch, range(len(batch))), strict=True)
        ]
    else:
        mapping = None if native else ledger_topics(settings)[letter.topic]
        # An amount that was in doubt stays so until the mapping settles it.
        doubted = {mapping.topic} if mapping and letter.reason == "scale" else set()
        decoded, _, refusals = decode_ledger_records(record, now(), settings.zone, mapping, readers, doubted)
        sends = list(_ledger_records(settings, letter, decoded))
    return sends, [_refile(letter, place, refusal) for place, refusal in enumerate(refusals)]


def _ledger_records(settings: Settings, letter: Letter, decoded: list[LedgerRecord]) -> Iterator[dict[str, Any]]:
    # A letter of release 0.1.0 has no stamp. The record may have been sent again since, so it replaces nothing.
    guessed = refused_stamp(Source(letter.topic, letter.partition, ""), letter.offset, letter.timestamp - LONG_AGO)
    source, position, time, brokered = parse_stamp(letter.stamp) or guessed
    for place, record in enumerate(decoded):
        nameless = isinstance(record, Entry) and record.id is None
        value = to_json(structs.replace(record, id=f"{LETTER_ID}{letter.id}:{place}") if nameless else record)
        headers = [(STAMP_HEADER, stamp_text((source, position + place, time, brokered)).encode())]
        key = (record.ledger or "").encode()
        yield {"topic": settings.topics.transactions, "key": key, "value": value, "headers": headers}


def _refile(letter: Letter, place: int, refusal: Refusal) -> Letter:
    """What is left of a letter that was partly used gets an id of its own, and so do the entries in it."""
    same = refusal.data == letter.data
    story = {"reason": refusal.reason, "detail": refusal.detail, "data": refusal.data}
    return structs.replace(letter, id=letter.id if same else letter_id(letter.id, place), **story)

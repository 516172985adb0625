"""Records in Confluent's frame, which is a zero byte and a schema's id in four more, turned into records of JSON."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from stream import limits
from stream.inputs.errors import Refused
from stream.inputs.wire.registry.encoding import to_json
from stream.inputs.wire.registry.readers import Reader, Readers
from stream.mappings import LedgerMapping, SensorMapping, paths_in, steps
from stream.records.refusals import Record, Refusal

TopicMapping = SensorMapping | LedgerMapping | None


class JsonRecord(msgspec.Struct, gc=False):
    key: bytes | None
    value: bytes | None
    timestamp: int


class ParsedRecord(msgspec.Struct, gc=False):
    """Its JSON is written only if it is asked for."""

    key: bytes | None
    timestamp: int
    document: Any
    framed: bytes
    envelope: bytes
    _json: bytes = b""

    @property
    def value(self) -> bytes:
        try:
            self._json = self._json or self.envelope % to_json(self.document, self.framed)
        except RecursionError:  # A schema that refers to itself allows any depth.
            return self.framed  # The decoders refuse these bytes.
        return self._json


def schema_ids(records: Sequence[Record], mapping: TopicMapping) -> set[int]:
    """The schemas that `as_json` will ask for."""
    frames = {value[:5] for record in records if (value := record.value) and not value[0]}
    if _reads_key(mapping):
        frames |= {key[:5] for record in records if (key := record.key) and not key[0]}
    return {*filter(None, map(_schema_id, frames))}


def as_json(records: Sequence[Record], mapping: TopicMapping, readers: Readers) -> tuple[list[Record], list[Refusal]]:
    """The same records in JSON. One that is refused becomes an empty array, so that the others keep their places."""
    converted, refusals, reads_key = [*records], [], _reads_key(mapping)

    @cache
    def reader_of(frame: bytes) -> tuple[Reader, bytes] | None:
        if not (schema_id := _schema_id(frame)):
            return None
        return (reader := readers.get(schema_id)), _envelope(mapping, reader)

    for index, record in enumerate(records):
        key, value = record.key, record.value
        if value and len(value) > limits.RECORD_BYTES:
            continue
        try:
            if reads_key and key and not key[0] and (found := reader_of(key[:5])):
                key = _key(key, found[0])
            if value and not value[0] and (found := reader_of(value[:5])):
                converted[index] = ParsedRecord(key, record.timestamp, found[0].read(value[5:]), value, found[1])
                continue
        except Refused as refused:
            # Beside plain JSON, the key may be a binary number that only looks framed.
            if not record.value or _schema_id(record.value):
                refusals.append(Refusal(index, record.value or b"", refused.reason, refused.detail))
                value = b"[]"
        converted[index] = JsonRecord(key, value, record.timestamp)
    return converted, refusals


def _schema_id(data: bytes | None) -> int:
    """0, which no registry gives out, if the bytes are not framed."""
    return int.from_bytes(data[1:5]) if data and not data[0] and len(data) >= 5 else 0


def _reads_key(mapping: TopicMapping) -> bool:
    return _is_debezium(mapping) or bool(mapping and mapping.reads_key)


def _is_debezium(mapping: TopicMapping) -> bool:
    return isinstance(mapping, LedgerMapping) and mapping.format == "debezium"


def _key(key: bytes, reader: Reader) -> bytes:
    """A key that is a lone string loses its quotes."""
    document, text = reader.read(key[5:]), key
    try:
        text = to_json(document, key)
        return msgspec.json.decode(text, type=str).encode() if text.startswith(b'"') else text
    except (msgspec.DecodeError, ValueError, RecursionError):
        return text


def _envelope(mapping: TopicMapping, reader: Reader) -> bytes:
    """A template for the JSON. A change event gets Kafka Connect's wrapper, with the types of its date and amounts."""
    if not (isinstance(mapping, LedgerMapping) and _is_debezium(mapping)):
        return b"%s"
    names = [str(steps(path)[-1]) for path in paths_in(mapping.date, mapping.amount, mapping.debit, mapping.credit)]
    flat, after = (
        [column | {"field": name} for name in names if (column := reader.column(*within, name))]
        for within in ((), ("after",))
    )
    schema = msgspec.json.encode({"fields": [*flat, {"field": "after", "fields": after}]})
    return b'{"schema":%s,"payload":%%s}' % schema.replace(b"%", b"%%")

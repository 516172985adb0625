"""InfluxDB's line protocol, which is what Telegraf writes to Kafka by default."""

import re
from functools import lru_cache
from typing import Any

import msgspec
from line_protocol_parser import LineFormatError, parse_line  # type: ignore[import-untyped, unused-ignore]

from stream import limits
from stream.inputs import names, times
from stream.inputs.errors import Refused
from stream.inputs.wire.formats.native import Reading, Stamp, Values
from stream.inputs.wire.formats.values import Decoded, reading, stamp

_ESCAPES = str.maketrans({",": r"\,", "=": r"\="})
_QUOTE, _BACKSLASH = b'"\\'
_values = msgspec.json.Decoder(Values).decode

# The parser takes one line at a time, and no value that is not finite. These patterns work around both limits.
_SERIES = rb"(?:[^ \n\\]++|\\.?)++"
_TEXT = rb'="(?:[^"\\]++|\\[\s\S])*+"(?=[,\s]|\Z)'
_LINE = re.compile(rb"#.*|(?=\S)%s(?:[^\n=\\]++|%s|=|\\.?)*+" % (_SERIES, _TEXT))
_WORD = rb"([-+]?(?i:nan|infinity|inf))"
_NOT_FINITE = re.compile(rb"^%s|\\.|%s|=%s(?=[,\s]|\Z)" % (_SERIES, _TEXT, _WORD))
_STAND_IN = re.compile(f"\x01{_WORD.decode()}")


def lines_of(text: bytes) -> list[bytes]:
    r"""A line break inside a text field does not end the line.

    >>> lines_of(b'log n=1,text="a\nb"\nlog n=2\n')
    [b'log n=1,text="a\nb"', b'log n=2']
    """
    return [line.rstrip() for line in _LINE.findall(text)]


def read(data: bytes) -> list[Decoded]:
    try:
        point = _point(data)
    except Refused:
        point = _point_with_nan(data)
    if not point:
        return []
    return metric(series(point["measurement"], point["tags"]), point["fields"], stamp(point["time"], None), data)


def _point_with_nan(line: bytes) -> dict[str, Any] | None:
    """Each NaN or infinity goes through the parser as marked text."""
    if point := _point(_NOT_FINITE.sub(lambda match: b'="\x01%s"' % match[1] if match[1] else match[0], line)):
        for key, value in point["fields"].items():
            if type(value) is str and (word := _STAND_IN.fullmatch(value)):
                point["fields"][key] = float(word[1])
    return point


def metric(sensor: str, fields: dict[str, Any], time: Stamp, data: bytes | None) -> list[Decoded]:
    """One of Telegraf's metrics, whose text fields are no channels."""
    numbers = {key: value for key, value in fields.items() if type(value) is not str}
    return reading(sensor, time, numbers, data) if numbers else []


def _point(line: bytes) -> dict[str, Any] | None:
    """A line's measurement, tags, fields and time. None for a comment."""
    try:
        found: dict[str, Any] | None = parse_line(line.decode())  # Given bad UTF-8 as bytes, it raises SystemError.
    except (LineFormatError, ValueError) as error:
        raise Refused("syntax", f"The record is neither JSON nor line protocol ({str(error)[:100]})") from None
    return found and found | {"fields": dict(reversed(found["fields"].items()))}  # It lists them backwards.


def plain(record: bytes) -> list[Reading]:
    """A fast path for the usual record: timed lines of numbers, with no escapes. ValueError for any other.

    >>> plain(b"pump,site=a flow=31.2,starts=7i 1700000000000000000")
    [Reading(sensor='pump,site=a', values={'flow': 31.2, 'starts': 7.0}, ts=1700000000000000000, labels=None)]
    """
    if _QUOTE in record or _BACKSLASH in record or len(lines := record.rstrip(b"\n").split(b"\n")) > limits.ELEMENTS:
        raise ValueError
    readings = []
    for line in lines:
        head, fields, time = line.split(b" ")
        if not time.isdigit() or (epoch := int(time)) > times.LARGEST_EPOCH:
            raise ValueError
        fields = (fields + b",").replace(b"i,", b",").replace(b"u,", b",")[:-1]
        values = _values(b'{"%s}' % fields.replace(b"=", b'":').replace(b",", b',"'))
        readings.append(Reading(_sensor(head), values, epoch))
    return readings


@lru_cache(maxsize=2**17)
def _sensor(head: bytes) -> str:
    try:
        found = _point(head + b" v=1") if len(head) <= limits.NAME_LENGTH and head[:1] not in b"[{\xef" else None
        if found:
            return series(found["measurement"], found["tags"])
    except Refused:
        pass
    raise ValueError


def series(measurement: str, tags: dict[str, str]) -> str:
    """The sensor that a measurement and its tags name.

    >>> series("cpu", {"host": "a", "core": "0"})
    'cpu,core=0,host=a'
    """
    return names.checked(joined(measurement, tags), "measurement with its tags")


def joined(measurement: str, tags: dict[str, str]) -> str:
    name = ",".join([measurement, *map("=".join, sorted(tags.items()))])
    if not name.count(",") == name.count("=") == len(tags):
        pairs = (f"{key.translate(_ESCAPES)}={value.translate(_ESCAPES)}" for key, value in sorted(tags.items()))
        name = ",".join([measurement.translate(_ESCAPES), *pairs])
    return name

"""Settings: a TOML file, overridden by `OFFBEAT_SECTION__NAME` variables."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, field, inspect

from stream.errors import UserError
from stream.labels import Labels, merged, tags_of
from stream.mappings import LedgerMapping, SensorMapping, check_zone
from stream.settings.section import Section
from stream.settings.sensors import Limit, SensorRule, Sensors, tuning_of
from stream.settings.servers import Alertmanager, Http, Kafka, Redis, SchemaRegistry
from stream.settings.tree import check_names, override

if TYPE_CHECKING:
    from detectors.sensor import Tuning

__all__ = ["Alertmanager", "Capacity", "History", "Http", "Inputs", "Kafka", "Ledger", "Limit", "Log", "Metrics"]
__all__ += ["Redis", "SchemaRegistry", "Sensors", "Settings", "Topics", "load"]

DEFAULT_FILE = Path("offbeat.toml")

KafkaName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}\Z")]


class Topics(Section):
    sensors: KafkaName = "sensors"
    transactions: KafkaName = "transactions"
    alerts: KafkaName = "alerts"
    dead_letters: KafkaName = "dead-letters"
    scores: KafkaName | None = None

    @property
    def outputs(self) -> list[str]:
        return [*filter(None, [self.alerts, self.dead_letters, self.scores])]


class Inputs(Section):
    sensors: list[SensorMapping] = []
    ledgers: list[LedgerMapping] = []

    def __post_init__(self) -> None:
        for kind, mappings in ("sensors", self.sensors), ("ledgers", self.ledgers):
            if twice := _repeated(mapping.topic for mapping in mappings):
                raise ValueError(f'two [[inputs.{kind}]] sections have the topic "{twice}"; keep only one of them')


class Ledger(Section):
    relations: list[str] = []
    learn: Annotated[int, Meta(ge=0)] = 0
    timezone: str = "UTC"
    fiscal_start: Annotated[int, Meta(ge=1, le=12)] = 1
    grace_days: Annotated[int, Meta(ge=0, le=27)] = 3
    labels: Labels = {}
    materiality: Annotated[float, Meta(ge=0)] | None = None
    sensitivity: Annotated[float, Meta(ge=0.001, le=1000)] = 1.0
    total: Annotated[str, Meta(min_length=1)] | None = None  # the book that is the sum of the others

    def __post_init__(self) -> None:
        check_zone(self.timezone)
        if self.relations:
            from detectors.ledger.relations import parse

            for relation in self.relations:
                parse(relation)


class Capacity(Section):
    sensors: Annotated[int, Meta(ge=1)] = 200_000
    books: Annotated[int, Meta(ge=1)] = 20_000


class History(Section):
    days: Annotated[float, Meta(gt=0, le=36_500)] = 90
    megabytes: Annotated[float, Meta(ge=1, le=10**6)] = 256


class Metrics(Section):
    channels: Annotated[int, Meta(ge=0, le=100_000)] = 1200
    sensors: list[str] = []


class Log(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


UNNAMED_LEDGER = Ledger()


class Settings(Section):
    name: KafkaName = "offbeat"
    kafka: Kafka = field(default_factory=Kafka)
    redis: Redis = field(default_factory=Redis)
    registry: SchemaRegistry = field(default_factory=SchemaRegistry)
    http: Http = field(default_factory=Http)
    topics: Topics = field(default_factory=Topics)
    inputs: Inputs = field(default_factory=Inputs)
    sensors: Sensors = field(default_factory=Sensors)
    ledgers: dict[str, Ledger] = {}
    capacity: Capacity = field(default_factory=Capacity)
    history: History = field(default_factory=History)
    metrics: Metrics = field(default_factory=Metrics)
    alertmanager: Alertmanager = field(default_factory=Alertmanager)
    log: Log = field(default_factory=Log)

    def __post_init__(self) -> None:
        topics = [*self.sensor_inputs, *self.ledger_inputs, *self.topics.outputs]
        topics += [self.readings_topic, self.entries_topic]
        if twice := _repeated(topics):
            raise ValueError(f'the topic "{twice}" has two uses; give each its own')

    @property
    def readings_topic(self) -> str:
        return f"{self.name}-readings"

    @property
    def entries_topic(self) -> str:
        return f"{self.name}-entries"

    @property
    def replay_group(self) -> str:
        """The consumer group whose offset says how far the dead letters have been replayed."""
        return f"{self.name}-replay"

    @property
    def channels_per_shard(self) -> int:
        return -(-self.metrics.channels // self.kafka.shards)

    def internal_topic(self, kind: str) -> str:
        """The topic of the shards of "sensors" or of "books"."""
        return self.readings_topic if kind == "sensors" else self.entries_topic

    @property
    def sensor_inputs(self) -> dict[str, SensorMapping | None]:
        return {self.topics.sensors: None} | {mapping.topic: mapping for mapping in self.inputs.sensors}

    @property
    def ledger_inputs(self) -> dict[str, LedgerMapping | None]:
        return {self.topics.transactions: None} | {mapping.topic: mapping for mapping in self.inputs.ledgers}

    def ledger(self, name: str) -> Ledger:
        return self.ledgers.get(name, UNNAMED_LEDGER)

    def zone(self, ledger: str) -> ZoneInfo:
        return ZoneInfo(self.ledger(ledger).timezone)

    def rules(self, sensor: str) -> list[SensorRule]:
        """`[sensors]`, then each `[sensors.match.PATTERN]` that fits, in the file's order."""
        return [self.sensors, *(rule for pattern, rule in self.sensors.match.items() if fnmatchcase(sensor, pattern))]

    def silence(self, sensor: str) -> float:
        """For how many microseconds the sensor may be quiet. NaN leaves that to its own past."""
        return 1e6 * next(filter(None, (rule.silence_seconds for rule in reversed(self.rules(sensor)))), float("nan"))

    def sensor_labels(self, sensor: str, sent: dict[str, str] | None = None) -> dict[str, str]:
        """The tags in its name, then the labels that it `sent`, then the settings'."""
        return merged(tags_of(sensor), sent or {}, *(rule.labels for rule in self.rules(sensor)))

    def book_labels(self, subject: str) -> dict[str, str]:
        return merged(self.ledger(subject.partition("/")[0]).labels)

    def tuning(self, sensor: str) -> "Tuning":
        return tuning_of(self.rules(sensor))


def load(path: Path | None = None) -> Settings:
    """Read `path`, or offbeat.toml if there is one, and then the environment."""
    path = path or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    try:
        tree = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        override(tree)
        check_names(tree, inspect.type_info(Settings), "")
        return msgspec.convert(tree, Settings, strict=False)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        cause = re.sub(r"(.*) - at `\$\.(.*)`", r"\2: \1", str(error), flags=re.DOTALL)
        raise UserError(f"{path or 'settings'}: {cause}") from None


def _repeated(topics: Iterable[str]) -> str | None:
    return min((topic for topic, count in Counter(topics).items() if count > 1), default=None)

"""One Offbeat installation under test, driven as its users drive it."""

import csv
import io
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path

from kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from stream import kafka, redis, settings
from stream.local import servers
from stream.outputs import views
from stream.records import alerts
from stream.records.dead_letters import Letter


def until(condition, seconds=180):
    """Wait for `condition()` to give something true, and give that."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not so after {seconds} s"
        time.sleep(min(0.05 + waited / 10, 0.4))  # Asking costs CPU, which the servers need.
    return result


def get(worker, path):
    """The status and the text of a page on a worker's port."""
    try:
        with urllib.request.urlopen(f"http://{worker.address}{path}", timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def metric(worker, name, **labels):
    lines = "".join(line for line in get(worker, "/metrics")[1].splitlines(keepends=True) if line.startswith(name))
    samples = (each for family in text_string_to_metric_families(lines) for each in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def ready(worker):
    assert worker.process.poll() is None, worker.last_words()
    return get(worker, "/readyz")[0] == 200


def troubled(worker, words):
    """Wait until the worker is not ready, and says this."""
    until(lambda: (answer := get(worker, "/readyz"))[0] == 503 and words in answer[1])
    assert get(worker, "/healthz")[0] == 200


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


class Site:
    def __init__(self, kafka_address, redis_address, folder, stack, quiet=False):
        self.name, self.folder, self.stack = f"t{uuid.uuid4().hex[:8]}", folder, stack
        self.config = folder / "offbeat.toml"
        self._producer, self._quiet = None, quiet
        self.tree = {
            "name": self.name,
            "kafka": {"servers": kafka_address, "shards": 4, "reorder_seconds": 1},
            "redis": {"url": f"redis://{redis_address}/0"},
            "http": {"url": "http://127.0.0.1/offbeat"},
            "topics": {use: f"{self.name}-{use}" for use in ("sensors", "transactions", "alerts", "dead_letters")},
        }
        self.configure()

    def configure(self, **sections):
        """Merge into the settings file, as in `configure(sensors={"learn": 100})`."""
        for name, section in sections.items():
            self.tree[name] = self.tree.get(name, {}) | section
        self.config.write_text("".join(f"{name} = {toml(value)}\n" for name, value in self.tree.items()))
        self.settings = settings.load(self.config)
        self.topics, self.store = self.settings.topics, redis.connect(self.settings)

    def start(self, wait=True, sabotage=None):
        """A worker, ready unless `wait` is false. It is a `Server`, and its log is printed if the test fails."""
        worker = servers.worker(self.config)
        if sabotage:
            worker.command = [sys.executable, Path(__file__).with_name("saboteur.py"), sabotage, *worker.command[3:]]
            worker.env["PYTHONSAFEPATH"] = "1"  # else this file would hide Python's own `site`
        if not self._quiet:
            self.stack.callback(lambda: print(worker.log.read_text()))
        self.stack.enter_context(worker)
        if wait:
            until(lambda: ready(worker))
        return worker

    def command(self, *arguments, check=True, **options):
        line = [sys.executable, "-m", "stream", *map(str, arguments), "--config", self.config]
        done = subprocess.run(line, capture_output=True, text=True, check=False, timeout=200, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def admin(self):
        return closing(kafka.admin(self.settings))

    def create(self, topic, partitions, configs=None):
        with self.admin() as admin:
            admin.create_topics(
                {topic: {"num_partitions": partitions, "configs": configs or {}}}, wait_for_metadata=True
            )
        self.read(topic)  # The broker lists a partition a moment before it can serve it.

    def reconnect(self):
        """Produce with fresh knowledge of the topics."""
        self._producer = None

    def produce(self, topic, records, key=None, partition=None, **options):
        """Send bytes as they are and anything else as JSON. `key` and `partition` may be functions of the index."""
        self._producer = self._producer or self.stack.enter_context(closing(kafka.producer(self.settings, linger_ms=5)))
        receipts = []
        for index, record in enumerate(records):
            value = record if record is None or isinstance(record, bytes) else json.dumps(record).encode()
            place = {"key": key, "partition": partition}
            place = {name: choice(index) if callable(choice) else choice for name, choice in place.items()}
            receipts.append(self._producer.send(topic, value, **place, **options))
        self._producer.flush()
        assert all(receipt.succeeded() for receipt in receipts)

    def read(self, topic):
        """All the records that a topic now holds."""
        with closing(kafka.consumer(self.settings, fetch_max_wait_ms=20)) as consumer:
            partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic) or ()]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for batch in consumer.poll(100, max_records=10_000).values() for record in batch]
            return records

    def alerts(self):
        """Every revision once, in order; a repeat that differs fails the test."""
        seen = {}
        for record in self.read(self.topics.alerts):
            alert = alerts.decode(record.value)
            assert (
                seen.setdefault((alert.subject, alert.started_at, alert.id, alert.revision), record.value)
                == record.value
            )
        return [alerts.decode(seen[key]) for key in sorted(seen)]

    def letters(self):
        return list({each.id: each for each in map(Letter.of, self.read(self.topics.dead_letters)) if each}.values())

    def sensors(self):
        return {sensor.subject: sensor for sensor in views.sensors(self.store, self.settings)}

    def books(self):
        return {book.subject: book for book in views.books(self.store, self.settings)}

    def exported(self, book):
        rows = csv.DictReader(io.StringIO(self.command("export", book).stdout))
        return {row.pop("month"): {item: text for item, text in row.items() if text} for row in rows}

    def used(self):
        """How many readings have been learned from or scored."""
        return sum(sensor.readings for sensor in self.sensors().values())

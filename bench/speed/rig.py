"""Starting the servers and the contenders, and reading their CPU."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from bench.speed.feeds import Plant, Record, withheld
from stream.local.process import TETHER, Server, scratch
from stream.local.servers import kafka_server, redis_server
from tests.site import Site, metric, ready

PEER = Path(__file__).with_name("peer.py")
PEER_NAME, PEER_PACKAGES = "Quix Streams + River", ["quixstreams==3.28.1", "river==0.28.0"]
STAGES = ["decode", "pack", "sensors", "books", "commit"]
WARM_TICKS = 600  # A sensor has then finished learning.
PATIENCE_SECONDS = 400


@cache
def peer_python() -> Path:
    environment = PEER.parents[1] / ".peers"
    if not (python := environment / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", *PEER_PACKAGES], check=True)
    return python


def family(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def cpu(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def spread(values: Sequence[float], digits: int = 1) -> str:
    middle = f"{statistics.median(values):.{digits}f}"
    return f"{middle} ({min(values):.{digits}f}–{max(values):.{digits}f})" if len(values) > 1 else middle


def wait(done: Callable[[], object]) -> None:
    """Asks seldom, since each scrape costs the worker CPU."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError("the contender has stalled")
        time.sleep(0.5)


@dataclass(frozen=True)
class Lab:
    kafka: Server
    redis: Server
    folder: Path
    scale: float = 1

    def sized(self, full: int, unit: int = 1000) -> int:
        """A size at this run's scale, in whole units."""
        return unit * max(round(full * self.scale / unit), 1)

    @contextmanager
    def site(self, **sections: object) -> Iterator[Site]:
        """An Offbeat with default settings; its data is deleted afterwards."""
        with ExitStack() as stack:
            site = Site(self.kafka.address, self.redis.address, self.folder, stack, quiet=True)
            site.tree["kafka"] = {"servers": self.kafka.address}
            site.config = self.folder / f"{site.name}.toml"
            site.configure(**sections)
            yield site
        site.store.client.flushall(asynchronous=True)
        with site.admin() as admin:
            admin.delete_topics([topic for topic in admin.list_topics() if topic.startswith(site.name)])


@contextmanager
def laboratory(scale: float = 1) -> Iterator[Lab]:
    with (
        scratch() as folder,
        redis_server(folder, options=["--appendonly", "yes"]) as redis,
        kafka_server(folder) as kafka,
    ):
        yield Lab(kafka, redis, folder, scale)


class Offbeat:
    """One worker."""

    def __init__(self, lab: Lab, site: Site) -> None:
        self.lab, self.site, self.worker = lab, site, site.start(wait=False)
        self.topic, self.process = site.topics.sensors, self.worker.process
        wait(lambda: ready(self.worker))

    def metric(self, name: str, **labels: str) -> float:
        return metric(self.worker, f"offbeat_{name}", **labels)

    def warm(self, plant: Plant) -> None:
        self.time(plant.history(WARM_TICKS), plant.sensors * WARM_TICKS)

    def time(self, records: Iterator[Record], count: int) -> dict[str, float]:
        """CPU microseconds for each of `count` readings of a backlog, from idle until all are committed."""
        goal = self.metric("readings_total") + count
        producer = withheld(self.lab.kafka.address, self.topic, records)
        with self.timing(count) as costs:
            producer.commit_transaction()
            wait(lambda: self.metric("readings_total") >= goal)
        return costs

    @contextmanager
    def timing(self, count: int) -> Iterator[dict[str, float]]:
        """Gives the CPU microseconds of each part for one of `count`, once the block has ended."""
        costs, stages = {}, self._stages()  # Scraping these costs the worker CPU, so it lies outside the timing.
        before = stages | self._processes()
        yield costs
        after = self._processes() | self._stages()
        costs.update((part, (after[part] - before[part]) / count * 1e6) for part in before)

    def _stages(self) -> dict[str, float]:
        return {stage: self.metric("stage_cpu_seconds_total", stage=stage) for stage in STAGES}

    def _processes(self) -> dict[str, float]:
        (worker, *others), redis = family(self.process.pid), psutil.Process(self.lab.redis.process.pid)
        return {"total": cpu(worker, *others), "audits": cpu(*others), "redis": cpu(redis)}


class Peer:
    def __init__(self, lab: Lab, site: Site) -> None:
        self.lab, self.topic, self._sent = lab, f"{site.name}-peer", 0
        site.create(self.topic, 6)
        (folder := lab.folder / self.topic).mkdir()
        self._count, self._log = folder / "count", folder / "log"
        line = ["/bin/sh", "-c", TETHER, "sh", peer_python(), PEER, lab.kafka.address, self.topic]
        with self._count.open("w") as count, self._log.open("w") as log:
            options = {"stdin": subprocess.PIPE, "stdout": count, "stderr": log, "start_new_session": True}
            self.process = site.stack.enter_context(subprocess.Popen(line, cwd=folder, **options))

    def warm(self, plant: Plant) -> None:
        self.time(plant.records(plant.sensors * WARM_TICKS), plant.sensors * WARM_TICKS)

    def time(self, records: Iterator[Record], count: int) -> float:
        producer = withheld(self.lab.kafka.address, self.topic, records)
        self._sent, before = self._sent + count, cpu(*family(self.process.pid))
        producer.commit_transaction()
        wait(self._done)
        return (cpu(*family(self.process.pid)) - before) / count * 1e6

    def _done(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(self._log.read_text()[-2000:])
        return str(self._sent) in self._count.read_text().split()

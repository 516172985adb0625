"""The same backlog into one Redis, and into a cluster of three primaries: `python -m bench.redis_cluster`."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from bench.speed.feeds import Plant, withheld
from bench.tables import header, row
from stream.local.process import Server, scratch
from stream.local.servers import kafka_server
from tests import redis_sets
from tests.site import Site, metric, until

SENSORS, SHARDS = 1200, 24
WARM_TICKS, READINGS = 700, 600_000  # The sensors have then finished learning, and their logs are at full length.


def measure(kafka: Server, nodes: list[Server], folder: Path, stack: ExitStack) -> None:
    site, plant = Site(kafka.address, nodes[0].address, folder, stack, quiet=True), Plant(sensors=SENSORS)
    site.configure(kafka={"shards": SHARDS})
    worker = site.start()

    def meters() -> np.ndarray:
        """Each node's CPU seconds and bytes received, and then the worker's CPU seconds."""
        reports = [redis_sets.client(node).info() for node in nodes]
        used = [(each["used_cpu_user"] + each["used_cpu_sys"], each["total_net_input_bytes"]) for each in reports]
        return np.array([*used, (sum(psutil.Process(worker.process.pid).cpu_times()[:2]), 0)])

    for records, count in (plant.history, WARM_TICKS), (plant.records, READINGS):
        producer, before = withheld(kafka.address, site.topics.sensors, records(count)), meters()
        producer.commit_transaction()
        until(lambda: metric(worker, "offbeat_readings_total") == SENSORS * plant.tick, 600)
    *costs, (worker_seconds, _) = (meters() - before) / READINGS
    worker.stop()
    heads = [tables.key("head").encode() for tables in site.store.all_tables("sensors")]
    for node, (seconds, received) in zip(nodes, costs, strict=True):
        client = redis_sets.client(node)
        shards, stored = len({*heads} & {*client.keys()}), client.info()["used_memory"]
        row(len(nodes), shards, f"{seconds * 1e6:.2f}", f"{received:.0f}", f"{stored / 1e6:.0f}")
    print(f"The worker took {worker_seconds * 1e6:.1f} µs a reading.", flush=True)


if __name__ == "__main__":
    header("Primaries", "Shards on the node", "CPU, µs a reading", "Bytes received for a reading", "Memory, MB")
    with scratch() as folder, kafka_server(folder) as kafka, ExitStack() as stack:
        measure(kafka, [redis_sets.start(stack, folder)], folder, stack)
        measure(kafka, redis_sets.cluster(stack, folder, replicas=0), folder, stack)

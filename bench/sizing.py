"""Prints the sizing table of docs/speed.md from measured costs: `python -m bench.sizing --worker-us 10`."""

import argparse
from dataclasses import dataclass, fields
from math import ceil

from detectors.readings import SECOND
from state.windows import ROWS_PER_SENSOR, SPAN

FLEETS = [(10**4, 10**3), (10**5, 10**4), (10**5, 10**5), (10**6, 10**5), (10**6, 10**6), (5 * 10**6, 10**6)]
WORKER_LOAD, REDIS_LOAD = 0.7, 0.5  # of a core; the rest works off backlogs
WORKER_SENSORS = 50_000  # More make each rebalance slow, since a worker then loads them all again.
NODE_GB, SHARDS, SHARDS_A_NODE = 25, 12, 4  # A larger node is slow to replicate, and fewer shards spread unevenly.


@dataclass(frozen=True)
class Costs:
    """Of readings with 8 channels. The costs of a reading are measured with the log at its longest."""

    worker_us: float = 15  # a reading
    redis_us: float = 4.5  # a reading
    snapshot_us: float = 150  # in the worker, to save a snapshot and again to load it
    replay_us: float = 8.7  # a reading of the log
    snapshot_bytes: float = 40_000
    log_bytes: float = 204  # a reading
    redis_overhead: float = 1.5  # the memory that it takes for each byte stored
    pack_bytes: float = 104  # a reading
    sensor_bytes: float = 72_000  # in the worker
    worker_bytes: float = 600e6  # with no sensors, and with its audit process


def size(readings: int, sensors: int, costs: Costs) -> dict[str, str]:
    """What this many readings a second, from this many sensors, need."""
    least, most = ROWS_PER_SENSOR
    rows = min(max(readings / sensors * SPAN / SECOND, least), most)  # of each sensor, between its snapshots
    written, least_written = (costs.log_bytes + costs.snapshot_bytes / each for each in (rows, most))
    worker_cores = readings * (costs.worker_us + costs.snapshot_us * (1 / rows - 1 / most)) / 1e6
    workers = ceil(max(worker_cores / WORKER_LOAD, sensors / WORKER_SENSORS))
    load_seconds = sensors / workers * (costs.snapshot_us + rows / 2 * costs.replay_us) / 1e6
    redis_cores = readings * costs.redis_us * written / least_written / 1e6  # Redis's time goes by the bytes.
    redis_gb = sensors * (costs.snapshot_bytes + rows * costs.log_bytes) * costs.redis_overhead / 1e9
    nodes = ceil(max(redis_cores / REDIS_LOAD, redis_gb / NODE_GB))
    nodes = 3 if nodes == 2 else nodes  # the smallest cluster
    return {
        "Readings a second": f"{readings:,}",
        "Sensors": f"{sensors:,}",
        "Workers, with a core each": f"{workers}",
        "`kafka.shards`": f"{workers * ceil(max(SHARDS, SHARDS_A_NODE * nodes) / workers)}",
        "Memory of a worker, GB": f"{(costs.worker_bytes + sensors / workers * costs.sensor_bytes) / 1e9:.1f}",
        "A worker's time to load, s": f"{load_seconds:.0f}",
        "Redis primaries": f"{nodes}",
        "Redis's CPU in all, cores": f"{redis_cores:.2f}",
        "Redis's memory in all, GB": f"{redis_gb:.1f}",
        "Written to Redis, MB/s": f"{readings * written / 1e6:,.0f}",
        "Written to the internal topic, MB/s": f"{readings * costs.pack_bytes / 1e6:,.0f}",
    }


def table(costs: Costs) -> str:
    columns = [size(readings, sensors, costs) for readings, sensors in FLEETS]
    head, *rows = (f"| {name} | {' | '.join(column[name] for column in columns)} |" for name in columns[0])
    return "\n".join([head, "|---" * (len(columns) + 1) + "|", *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for cost in fields(Costs):
        parser.add_argument(f"--{cost.name.replace('_', '-')}", type=float, default=cost.default, help="%(default)s")
    print(table(Costs(**vars(parser.parse_args()))))

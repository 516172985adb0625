"""CPU per reading while working off a backlog."""

import signal
import sys
import time
from collections import defaultdict
from statistics import median

from psutil import Process

from bench.speed.feeds import Plant, entries
from bench.speed.rig import HERE, PEERS, STAGES, Lab, Offbeat, Peer, family, peers_python, spread, wait
from tests.site import metric, ready

SHAPES = {
    "100 sensors": {},
    "10,000 sensors": {"sensors": 10_000},
    "100 readings a record": {"per_record": 100},
    "one fast sensor": {"sensors": 1},
    "64 channels": {"channels": 64},
    "200 channel lists": {"sensors": 200, "layouts": 200},
    "line protocol": {"lines": True},
}
SLOW_SHARE = 50  # the slow peers get this part of the backlog, since their cost does not depend on the length


def report(name: str, runs: list[dict[str, float]]) -> None:
    parts = {part: median(run[part] for run in runs) for part in [*STAGES, "redis", "kafka", "wall"]}
    rest = median(run["total"] - sum(run[stage] for stage in STAGES) for run in runs)
    detail = ", ".join(
        f"{part} {cost:.2f}" for part, cost in ({"fetch and send": rest} | parts).items() if cost > 0.005
    )
    print(f"{name:28} {spread([run['total'] for run in runs], 2):22} µs   {detail}", flush=True)


def peers(lab: Lab, readings: int, rounds: int) -> None:
    """Offbeat and its peers in turn, on the same records."""
    python, folder, few = peers_python(), HERE / "peers", readings // SLOW_SHARE
    commands = {
        "Bytewax + River": ([python, folder / "with_bytewax.py", "river"], readings),
        "Quix Streams + River": ([python, folder / "with_quix.py", "river"], readings),
        "Quix Streams + Numalogic": ([peers_python(PEERS / "numalogic"), folder / "with_quix.py", "numalogic"], few),
        "Quix Streams + krcf": ([python, folder / "with_quix.py", "forest"], few),
        "per-event Faust": ([sys.executable, folder / "per_event_faust.py"], few),
        "bare consumer": ([sys.executable, folder / "bare_consumer.py"], readings),
    }
    with lab.site() as site:
        offbeat, plant, runs, costs = Offbeat(lab, site), Plant(), [], defaultdict(list)
        offbeat.warm(plant)
        rivals = {name: (Peer(lab, site, command), Plant(), count) for name, (command, count) in commands.items()}
        for peer, its_plant, count in rivals.values():
            peer.time(its_plant.records(min(count, 60_000)), min(count, 60_000))
        for _ in range(rounds):
            runs.append(offbeat.time(plant.records(readings), readings))
            for name, (peer, its_plant, count) in rivals.items():
                costs[name].append(peer.time(its_plant.records(count), count))
    report("Offbeat", runs)
    for name, values in costs.items():
        ratio = median(values) / median(run["total"] for run in runs)
        print(f"{name:28} {spread(values, 2):22} µs   {ratio:.2f} times Offbeat", flush=True)


def shapes(lab: Lab, readings: int, rounds: int, names: tuple[str, ...] = tuple(SHAPES)) -> None:
    """Other numbers of sensors and channels, and other forms of record."""
    for name in names:
        plant = Plant(**SHAPES[name])
        count = readings * 8 // plant.channels
        with lab.site() as site:
            offbeat = Offbeat(lab, site)
            offbeat.warm(plant)
            report(name, [offbeat.time(plant.records(count), count) for _ in range(rounds)])


def ledgers(lab: Lab, readings: int, rounds: int) -> None:
    """Ledger entries with ids."""
    with lab.site() as site:
        offbeat = Offbeat(lab, site)
        report("ledger entries", [offbeat.time(entries(readings), readings, ledgers=True) for _ in range(rounds)])


def pair(lab: Lab, readings: int, rounds: int) -> None:
    """Two workers."""
    with lab.site() as site:
        offbeat, plant = Offbeat(lab, site, workers=2), Plant()
        offbeat.warm(plant)
        report("two workers", [offbeat.time(plant.records(readings), readings) for _ in range(rounds)])
        print(
            f"  shards: {offbeat.each('offbeat_shards', kind='sensors')};",
            f"readings: {offbeat.each('offbeat_readings_total')}",
        )


def fleet(lab: Lab, readings: int, _rounds: int) -> None:
    """Memory and restart time with a twentieth as many sensors as readings: 100,000 by default."""
    plant = Plant(sensors=readings // 20)
    with lab.site() as site:
        offbeat = Offbeat(lab, site)

        def memory() -> int:
            """Without the libraries' pages, which the kernel may drop meanwhile."""
            return sum(
                each.rss - each.shared for each in map(Process.memory_info, family(offbeat.workers[0].process.pid))
            )

        empty = memory()
        offbeat.warm(plant)
        runs = [offbeat.time(plant.records(2 * readings), 2 * readings) for _ in range(2)]
        report(f"{plant.sensors:,} sensors", runs[1:])  # by then the journal has its usual length
        time.sleep(12)  # for the worker to hand back what the backlog took
        used, stored = memory() - empty, site.store.client.info("memory")["used_memory"]
        offbeat.workers[0].stop(signal.SIGTERM)
        start, worker = time.monotonic(), site.start(wait=False)
        wait(lambda: ready(worker))
        seconds, watching = (
            time.monotonic() - start,
            metric(worker, "offbeat_sensors") - metric(worker, "offbeat_sensors", state="learning"),
        )
    print(
        f"  a sensor takes {used / plant.sensors / 1000:.1f} KB in the worker",
        f"and {stored / plant.sensors / 1000:.1f} KB in Redis",
    )
    print(f"  ready {seconds:.1f} s after a restart, with {watching:,.0f} sensors past learning", flush=True)

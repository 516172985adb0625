"""What the console, the forwarder and a report cost: `python -m bench.console`.

A worker on Apache Kafka takes a reading a second from each sensor, while more and more people look at one of them.
"""

import argparse
import json
import shutil
import statistics
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from detectors.readings import SECOND, Readings
from stream.local.process import HOST, Server, free_port, scratch
from stream.local.servers import kafka_server, redis_server
from stream.service.health import Health
from stream.web.report import Traces, sensor_report
from stream.web.server import serving
from tests.site import Site, metric, until

CHANNELS = list("abcdefgh")
HISTORY = 80  # readings of each sensor before anyone looks: enough to fill the journals
REFRESH_SECONDS = 1.5  # as the page's


def feed(site: Site, sensors: int, stop: threading.Event) -> None:
    random, now = np.random.default_rng(0), int(time.time()) - HISTORY
    while not stop.wait(now - time.time()):
        rows = random.normal(size=(sensors, len(CHANNELS))).round(3).tolist()
        values = [dict(zip(CHANNELS, row, strict=True)) for row in rows]
        readings = [{"sensor": f"s{number}", "ts": now, "values": each} for number, each in enumerate(values)]
        site.produce(site.topics.sensors, [readings[at : at + 1000] for at in range(0, sensors, 1000)], key=b"all")
        now += 1


def look(worker: Server, seconds: float, viewer: int) -> list[float]:
    """Do as an open page does, and give the seconds that each refresh took."""
    api, page, waits, end = f"http://{worker.address}/api", 0, [], time.monotonic() + seconds
    with urllib.request.urlopen(f"{api}/alerts"):
        while (began := time.monotonic()) < end:
            urllib.request.urlopen(f"{api}/subjects").read()
            page = json.load(urllib.request.urlopen(f"{api}/sensor?name=s{viewer}&after={page}"))["picture"]["page"]
            waits.append(time.monotonic() - began)
            time.sleep(REFRESH_SECONDS)
    return waits


def cpu_beside_agents(worker: Server) -> float:
    threads = psutil.Process(worker.process.pid).threads()
    return sum(each.user_time + each.system_time for each in threads if each.id != worker.process.pid)


def console(site: Site, sensors: int, seconds: float) -> None:
    site.configure(kafka={"shards": 12}, sensors={"learn": 50})
    worker, stop = site.start(), threading.Event()
    pool = site.stack.enter_context(ThreadPoolExecutor(32))
    site.stack.callback(stop.set)
    pool.submit(feed, site, sensors, stop)
    began, used = time.monotonic(), partial(metric, worker, "offbeat_readings_total")
    until(lambda: time.sleep(1) or used() >= (HISTORY + time.monotonic() - began - 3) * sensors, 240)

    print("viewers  readings/s  CPU beside the agents  median refresh")
    for viewers in 0, 1, 20:
        cpu, readings, began = cpu_beside_agents(worker), used(), time.monotonic()
        waits = [wait for each in pool.map(partial(look, worker, seconds), range(viewers)) for wait in each]
        time.sleep(max(0, began + seconds - time.monotonic()))
        took = time.monotonic() - began
        share, rate = (cpu_beside_agents(worker) - cpu) / took, (used() - readings) / took
        print(f"{viewers:7}  {rate:10,.0f}  {share:21.1%}  {1000 * statistics.median(waits or [0]):11.0f} ms")

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.monotonic()
        page.goto(f"http://{worker.address}/#sensor=s{sensors - 1}")
        page.wait_for_selector(".chart")
        print(f"From opening the page to its chart: {time.monotonic() - began:.2f} s")


def idle(site: Site, seconds: float) -> None:
    site.configure(alertmanager={"url": f"http://{HOST}:{free_port()}"}, http={"bind": f"{HOST}:{free_port()}"})
    site.store.prepare(12)
    with serving(site.settings, Health()):
        began = time.process_time()
        time.sleep(seconds)
        print(f"The web thread and the forwarder, idle: {(time.process_time() - began) / seconds:.2%} of a core")


def report(rows: int, batch: int = 50_000) -> None:
    values, traces = np.random.default_rng(0).normal(size=(rows, len(CHANNELS))).round(3), Traces()
    began = time.process_time()
    for start in range(0, rows, batch):
        part = values[start : start + batch]
        readings = Readings.of("pump", CHANNELS, part, (start + np.arange(len(part))) * SECOND)
        traces.add(readings, part[:, 0].astype("f4"), (0.9 * readings.values).astype("f4"))
    size = len(sensor_report("bench", traces, []))
    print(f"A report of {rows:,} rows: {time.process_time() - began:.1f} s of CPU, {size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensors", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()
    report(1_000_000)
    with scratch() as folder, redis_server(folder) as redis, kafka_server(folder) as kafka, ExitStack() as stack:
        idle(Site(kafka.address, redis.address, folder, stack), options.seconds)
        console(Site(kafka.address, redis.address, folder, stack), options.sensors, options.seconds)


if __name__ == "__main__":
    main()

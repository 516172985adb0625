"""Memory of a worker and of Redis under a long, steady, untidy load: `python -m bench.soak [MINUTES]`."""

import itertools
import sys
import time

from confluent_kafka import Producer

from bench.speed.feeds import RELATIONS, Plant, produce, reports
from bench.speed.rig import Lab, Offbeat, family
from stream.local.process import scratch
from stream.local.servers import kafka_server, redis_server

SENSORS, UNKEYED, TICKS_A_SECOND, BOOKS, SECONDS_A_MONTH, LAST_MONTH = 1000, 50, 10, 20, 10, 130

minutes = int(sys.argv[1]) if len(sys.argv) > 1 else 20
with (
    scratch() as folder,
    redis_server(folder) as redis,
    kafka_server(folder) as kafka,
    Lab(kafka, redis, folder).site(ledgers={"shop": {"relations": RELATIONS}}) as site,
):
    offbeat, plant = Offbeat(Lab(kafka, redis, folder), site), Plant(sensors=SENSORS)
    producer, start = Producer({"bootstrap.servers": kafka.address, "log_level": 0}), time.monotonic()
    print("minute  worker MB  auditor MB  Redis MB    readings  alerts  dead letters")
    for second in range(minutes * 60 + 1):
        readings = (
            (key if int(key[1:]) >= UNKEYED else None, value) for key, value in plant.records(SENSORS * TICKS_A_SECOND)
        )
        produce(producer, site.topics.sensors, itertools.chain(readings, [(None, b"{")] * 10))
        month, into = divmod(second, SECONDS_A_MONTH)
        if not into and month < LAST_MONTH:
            produce(producer, site.topics.transactions, reports(BOOKS, range(month, month + 1)))
        if second and second % 120 == 0:
            worker, *others = (process.memory_info().rss / 1e6 for process in family(offbeat.workers[0].process.pid))
            stored = site.store.client.info("memory")["used_memory"] / 1e6
            [used], [alerts], [letters] = (
                offbeat.each(f"offbeat_{name}_total") for name in ("readings", "alerts", "dead_letters")
            )
            print(
                f"{second // 60:6} {worker:10.0f} {sum(others):11.0f} {stored:9.1f}",
                f"{used:11,.0f} {alerts:7,.0f} {letters:13,.0f}",
                flush=True,
            )
        time.sleep(max(0, start + second + 1 - time.monotonic()))

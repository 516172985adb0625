"""Latency and CPU under a steady flow, and how quickly many books close."""

import threading
import time
from collections.abc import Iterator

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, Producer, TopicPartition

from bench.speed.feeds import RELATIONS, Plant, Record, produce, reports
from bench.speed.rig import Lab, Offbeat, cpu, wait
from stream import alerts

SECONDS = 30
STEP = 0.002  # between the producer's turns
TRAINED_MONTHS = 48


def flow(offbeat: Offbeat, plant: Plant, rate: int, seconds: float = SECONDS) -> str:
    """Each reading carries the time of its sending, and so does any alert that it raises."""
    site, delays, running = offbeat.site, [], True
    servers = {"bootstrap.servers": site.settings.kafka.servers}
    consumer, producer = Consumer(servers | {"group.id": "bench"}), Producer(servers | {"linger.ms": 1})
    consumer.assign([TopicPartition(site.topics.alerts, partition, OFFSET_END) for partition in range(6)])

    def listen() -> None:
        while running:
            if (message := consumer.poll(0.2)) and (alert := alerts.decode(message.value())).kind == "sensor":
                delays.append(time.time() - alert.at.timestamp())

    listener = threading.Thread(target=listen)
    listener.start()
    time.sleep(1)
    pid = offbeat.workers[0].process.pid
    start, before, sent = time.monotonic(), cpu(pid), 0
    while (elapsed := time.monotonic() - start) < seconds:
        for number in range(sent, sent := int(elapsed * rate)):
            tick, sensor = divmod(number, plant.sensors)
            producer.produce(
                site.topics.sensors, plant.reading(sensor, plant.tick + tick, time.time()), b"s%d" % sensor
            )
        producer.poll(0)
        time.sleep(STEP)
    share = (cpu(pid) - before) / seconds
    plant.tick += sent // plant.sensors + 1
    producer.flush()
    time.sleep(1)
    running = False
    listener.join()
    consumer.close()
    latency = "p50 {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(delays, [50, 99]) * 1000) if len(delays) > 20 else ""
    return f"{share:.1%} of a core" + (f"; {latency} over {len(delays)} alerts" if latency else "")


def live(lab: Lab, readings: int, _rounds: int) -> None:
    """Idle, trickling and busy; then busy while a two-thousandth as many books as readings train and close."""
    books, plant = range(readings // 2000), Plant(sensors=1000)
    with lab.site(ledgers={"shop": {"relations": RELATIONS}}) as site:
        offbeat = Offbeat(lab, site)
        offbeat.warm(plant)
        flow(offbeat, plant, 10_000, 10)  # brings the sensors from their history to the present

        def send(records: Iterator[Record]) -> None:
            produce(Producer({"bootstrap.servers": lab.kafka.address}), site.topics.transactions, records)

        def audited(months: int) -> bool:
            return offbeat.each("offbeat_months_audited_total")[0] >= months * len(books)

        for rate in 10_000, 10, 0:
            print(f"{rate:6,} readings a second       {flow(offbeat, plant, rate)}", flush=True)
        flow(offbeat, plant, 10_000, 6)  # readings after a long gap wait, until others bear it out
        send(reports(books, range(TRAINED_MONTHS + 1)))
        print(f"the same while books train     {flow(offbeat, plant, 10_000)}", flush=True)
        wait(lambda: audited(TRAINED_MONTHS + 1))

        send(reports(books, range(TRAINED_MONTHS + 1, TRAINED_MONTHS + 2)))
        sent = time.monotonic()
        done = offbeat.each("offbeat_months_audited_total")
        wait(lambda: offbeat.each("offbeat_audits_waiting")[0] or offbeat.each("offbeat_months_audited_total") != done)
        due = time.monotonic()
        wait(lambda: audited(TRAINED_MONTHS + 2))
        print(
            f"{len(books):,} books close in {time.monotonic() - due:.1f} s,",
            f"after waiting {due - sent:.1f} s for late entries",
        )
        flow(offbeat, plant, 10_000, 6)
        send(reports(books, range(TRAINED_MONTHS + 2, TRAINED_MONTHS + 3)))
        print(f"sensors while months close     {flow(offbeat, plant, 10_000, 15)}", flush=True)

"""A site that holds what the release stored, and runs today's worker ten minutes after the recording began."""

import json
import sys
import time

from stream.local import servers
from tests.release import story
from tests.release.recording import restore_kafka, restore_redis
from tests.site import Site, ready, until

# Were the worker to see the real date, it would rightly forget the sensors as idle and call the books silent.
IN_THE_PAST = """
import runpy, sys, time, time_machine
time_machine.travel(time.time() + float(sys.argv.pop(1))).start()
runpy.run_module("stream", run_name="__main__")
"""


class UpgradedSite(Site):
    def resume(self, with_redis):
        self.configure(**story.SETTINGS)
        recording = restore_kafka(self)
        if with_redis:
            restore_redis(self.store.client, recording)
        self._old = {(each.partition, each.offset) for each in self.read(self.topics.alerts)}
        self._shift = story.RESUMED - time.time()
        worker = servers.worker(self.config)
        worker.command = [sys.executable, "-c", IN_THE_PAST, str(self._shift), *worker.command[3:]]
        self.stack.callback(lambda: print(worker.log.read_text()))
        self.stack.enter_context(worker)
        until(lambda: ready(worker))

    def now(self):
        return time.time() + self._shift

    def sense(self, readings):
        key, stamp = readings[0]["sensor"].encode(), int(self.now() * 1000)
        self.produce(self.topics.sensors, readings, key=key, timestamp_ms=stamp)

    def post(self, *records):
        self.produce(self.topics.transactions, records, partition=0, timestamp_ms=int(self.now() * 1000))

    def news(self):
        """The JSON of each revision that today's worker has published."""
        records = self.read(self.topics.alerts)
        return [json.loads(each.value) for each in records if (each.partition, each.offset) not in self._old]

    def latest(self, **fields):
        """Waits for news with these fields."""
        return until(lambda: [alert for alert in self.news() if fields.items() <= alert.items()])[-1]

    def counts(self):
        return {name: sensor.readings for name, sensor in self.sensors().items()}

"""aiokafka as it comes, reading and doing nothing."""

import sys

import uvloop
from aiokafka import AIOKafkaConsumer

servers, topic, _ = sys.argv[1:]


async def main() -> None:
    options = {"group_id": topic, "auto_offset_reset": "earliest", "isolation_level": "read_committed"}
    async with AIOKafkaConsumer(topic, bootstrap_servers=servers, **options) as consumer:
        count = 0
        while True:
            if batches := await consumer.getmany(timeout_ms=1000):
                count += sum(map(len, batches.values()))
                print(count, flush=True)


uvloop.run(main())

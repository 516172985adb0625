"""The plain way to build Offbeat: for each event, a Redis list for the window and one forward pass in torch."""

import functools
import sys

import aiokafka
import faust
import numpy as np
import redis.asyncio
import torch
import uvloop
from shared import CHANNELS, tally

WINDOW, WIDTH = 20, 32

servers, topic, redis_address = sys.argv[1:]
torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(WIDTH, 1, 2 * WIDTH, batch_first=True)
network = torch.nn.Sequential(torch.nn.Linear(CHANNELS, WIDTH), layer, torch.nn.Linear(WIDTH, CHANNELS)).eval()

# Faust would read the backlog before its transaction is committed, and so before the clock starts.
consumer = aiokafka.AIOKafkaConsumer
aiokafka.AIOKafkaConsumer = functools.wraps(consumer, updated=())(
    lambda **options: consumer(**options | {"isolation_level": "read_committed"})
)


async def main() -> None:
    app = faust.App(topic, broker=f"kafka://{servers}", web_enabled=False, topic_disable_leader=True)
    windows = redis.asyncio.from_url(f"redis://{redis_address}")

    @app.agent(app.topic(topic))
    async def detect(readings: faust.StreamT) -> None:
        async for reading in readings:
            key, row = f"window:{reading['sensor']}", np.float32(list(reading["values"].values())).tobytes()
            *_, rows = await windows.pipeline().rpush(key, row).ltrim(key, -WINDOW, -1).lrange(key, 0, -1).execute()
            window = torch.frombuffer(bytearray().join(rows), dtype=torch.float32).view(1, -1, CHANNELS)
            with torch.inference_mode():
                (network(window) - window)[0, -1].abs().max().item()
            tally()

    await app.start()
    await app.wait_until_stopped()


uvloop.run(main())

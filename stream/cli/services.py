"""`offbeat services`"""

from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from typer import Option

from stream.cli.options import Config
from stream.outputs.terminal import say

KAFKA_PORT, REDIS_PORT = 9092, 6379


def services(
    kafka_port: Annotated[int | None, Option(show_default=f"that of kafka.servers, or {KAFKA_PORT}")] = None,
    redis_port: Annotated[int | None, Option(show_default=f"that of redis.url, or {REDIS_PORT}")] = None,
    config: Config = None,
) -> None:
    """Run Apache Kafka and Redis on loopback until interrupted. Their data goes with them."""
    import time

    from stream.local.process import scratch
    from stream.local.programs import KAFKA_VERSION
    from stream.local.servers import kafka_server, redis_server
    from stream.settings import load

    settings = load(config)
    kafka_port = kafka_port or _local_port("kafka.servers", f"//{settings.kafka.addresses[0]}", KAFKA_PORT)
    redis_port = redis_port or _local_port("redis.url", settings.redis.url, REDIS_PORT)
    say("Starting; the first time, this fetches the servers.")
    with (
        scratch() as folder,
        redis_server(folder, redis_port, ["--appendonly", "yes"]) as redis,
        kafka_server(folder, kafka_port) as kafka,
    ):
        say(f"Apache Kafka {KAFKA_VERSION} is on {kafka.address} and Redis on {redis.address}. Ctrl-C stops both.")
        while True:
            redis.check()
            kafka.check()
            time.sleep(0.5)


def _local_port(setting: str, url: str, default: int) -> int:
    """The port at which the other commands will look for this server, if they will look on loopback."""
    with suppress(ValueError):
        if (address := urlsplit(url)).hostname in ("localhost", "127.0.0.1"):
            return address.port or default
    say(f"{setting} names no port of localhost, so commands with these settings will not use the server on {default}.")
    return default

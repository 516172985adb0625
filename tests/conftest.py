"""Real servers: one Apache Kafka and one Redis for the whole run, and a `Site` of its own for each test."""

import gc
import os
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from state.store import Store
from stream.local import process
from stream.local.programs import Unavailable
from stream.local.servers import kafka_server, redis_server
from tests.site import Site

hypothesis_settings.register_profile(
    "offbeat", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("offbeat")

# Each of pytest's processes has ports of its own, which the commands that it runs do not use either.
_SHARE, _SHARES = int(os.getenv("PYTEST_XDIST_WORKER", "gw0")[2:]), int(os.getenv("PYTEST_XDIST_WORKER_COUNT", "1"))
process.PORTS = range(10_000 + _SHARE, process.PORTS.start, _SHARES)


def pytest_collection_finish():
    """Searching all that was imported takes the collector so long that a producer's records could arrive late."""
    gc.freeze()


def obtain(make, *arguments, **options):
    """Call something that fetches a program. If it cannot be had the test is skipped, except in CI."""
    try:
        return make(*arguments, **options)
    except Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OFFBEAT_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with obtain(kafka_server, tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with obtain(redis_server, tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def store(redis):
    """Keys of the test's own, in the shared Redis."""
    return Store(f"redis://{redis.address}", uuid.uuid4().hex)


@pytest.fixture
def site(kafka, redis, tmp_path, stack):
    """An Offbeat with its own name, topics and keys. No worker runs until `site.start()`."""
    return Site(kafka.address, redis.address, tmp_path, stack)

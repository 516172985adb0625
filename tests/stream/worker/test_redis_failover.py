"""Workers carry on through a change of Redis's primary, and every reading and amount still counts once."""

import signal

import pytest

from state.store import StoreError
from stream.local.process import HOST
from tests import redis_sets
from tests.redis_sets import client
from tests.site import until
from tests.workload import Workload


def answers(store):
    try:
        return store.all_tables("books") and store.client.set("probe", 1)
    except StoreError:
        return store.disconnect()


def test_a_worker_follows_sentinel_to_the_new_primary(site, stack, tmp_path):
    primary, _ = redis_sets.replicated(stack, tmp_path)
    sentinel = redis_sets.sentinel(stack, tmp_path, primary)
    site.configure(redis={"url": "redis://unused/0", "servers": sentinel.address, "sentinel": "Main"})
    workload = Workload(site)
    site.start()
    workload.send()
    workload.settle()
    primary.stop()
    workload.send()
    until(lambda: answers(site.store))
    workload.check()


@pytest.mark.chaos
def test_a_worker_follows_an_address_that_moves_while_the_old_primary_lives_on(site, stack, tmp_path):
    """A link to a socket stands in for the host name that a managed service moves."""
    old, new = (redis_sets.start(stack, tmp_path, "--unixsocket", "socket") for _ in range(2))
    client(new).replicaof(HOST, old.port)
    (link := tmp_path / "primary").symlink_to(old.folder / "socket")
    site.configure(redis={"url": f"unix://{link}"})
    workload = Workload(site)
    site.start()
    workload.send()
    workload.settle()
    until(lambda: redis_sets.in_step(new))
    client(new).replicaof("NO", "ONE")
    client(old).replicaof(HOST, new.port)
    link.unlink()
    link.symlink_to(new.folder / "socket")
    workload.check()


@pytest.mark.chaos
def test_state_moves_to_a_cluster(site, stack, tmp_path):
    single, nodes = redis_sets.start(stack, tmp_path), redis_sets.cluster(stack, tmp_path, replicas=0)
    site.configure(redis={"url": f"redis://{single.address}"})
    workload, worker = Workload(site), site.start()
    workload.send()
    workload.settle()
    worker.stop(signal.SIGTERM)

    redis_sets.cli(single, "import", nodes[0].address, "--cluster-from", single.address, "--cluster-copy")
    site.configure(redis={"url": f"redis://{nodes[0].address}"})
    workload.settle()
    site.start()
    workload.check()

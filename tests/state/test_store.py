"""What must hold on one server, with a replica, and in a cluster."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from state import store as stores
from state.commit import Fenced, Lease, commit
from state.connection import Address
from state.forwarder import ForwarderTables
from state.layout import prepare
from state.store import Store, StoreError
from stream.local.process import HOST
from tests import redis_sets
from tests.redis_sets import client
from tests.site import until


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with ExitStack() as stack:
        yield redis_sets.cluster(stack, tmp_path_factory.mktemp("cluster"), replicas=0)


def test_a_cluster_spreads_the_shards_and_fences_each(nodes):
    store = Store(f"redis://{nodes[0].address}/0", "spread")
    prepare(store, 12)
    leases = [Lease(tables) for tables in store.all_tables("sensors")]
    for lease in leases:
        lease.put("a", "field", b"1")
        lease.put("b", "field", b"2")
    commit(leases)
    assert [lease.tables.get("b", "field") for lease in leases] == [b"2"] * 12
    assert all(client(node).keys("spread:v2:*") for node in nodes)
    Lease(leases[0].tables)
    with pytest.raises(Fenced):
        commit(leases)
    ForwarderTables(store).post({"alert": 1})
    assert ForwarderTables(store).inbox(int) == {"alert": 1}


def test_a_cluster_is_found_through_any_node_that_answers(nodes):
    with ExitStack() as stack:
        gone = stack.enter_context(socket.socket())  # It holds a port on which nothing listens.
        gone.bind((HOST, 0))
        url = "redis://{}:{}".format(*gone.getsockname())
        assert Store(Address(url, servers=[(HOST, nodes[1].port)]), "found").shards() == 0
        with pytest.raises(StoreError):
            Store(Address(url, servers=[gone.getsockname()]), "found").shards()


def test_a_scan_is_whole_though_its_table_moves_to_another_node(nodes):
    lease = Lease(Store(f"redis://{nodes[0].address}", "moving").tables("sensors", 0))
    fields = {f"field {number}": bytes(100) for number in range(2000)}
    lease.writes["table"].update(fields)
    commit([lease])
    scan = lease.tables.scan("table")
    first = [next(scan) for _ in range(1000)]
    redis_sets.move_slot(lease.tables.key("table"), nodes)
    assert sorted([*first, *scan]) == sorted(fields.items())


@pytest.mark.parametrize("clustered", [False, True])
def test_an_error_does_not_quote_what_was_to_be_written(redis, nodes, clustered):
    store = Store(f"redis://{(nodes[0] if clustered else redis).address}", "quiet")
    tables = store.tables("alertmanager")
    store.client.set(tables.key("notes"), "not a hash")
    with pytest.raises(StoreError, match="WRONGTYPE") as caught:
        ForwarderTables(store).update({"private": "private"}, [], [])
    assert "HSET" in str(caught.value)
    assert "private" not in str(caught.value)


def test_an_alert_for_alertmanager_waits_for_a_replica_but_not_for_ever(tmp_path, monkeypatch):
    with ExitStack() as stack:
        primary, replica = redis_sets.replicated(stack, tmp_path)
        store = Store(f"redis://{primary.address}", "safe")
        replica.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(stores, "REPLICA_WAIT_MS", 0)  # To Redis, this means no limit.
        posted = stack.enter_context(ThreadPoolExecutor()).submit(ForwarderTables(store).post, {"first": 1})
        until(lambda: client(primary).info("clients")["blocked_clients"] or posted.done())
        assert not posted.done()
        replica.process.send_signal(signal.SIGCONT)
        posted.result()

        replica.process.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(stores, "REPLICA_WAIT_MS", 200)
        ForwarderTables(store).post({"second": 2})
        assert ForwarderTables(store).inbox(int) == {"first": 1, "second": 2}

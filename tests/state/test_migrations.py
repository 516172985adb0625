"""The mechanism, on made-up tables. tests/release has the release's real state."""

import pytest
from redis import ResponseError

from state import migrations
from state.commit import Lease, commit
from state.layout import prepare
from state.store import Incompatible

FIELDS = {f"field {number}": b"%d" % number for number in range(1500)}


class Crash(Exception):
    pass


def doubled(field, value):
    yield "twice", field, value * 2


@pytest.fixture
def store(store):
    """Two shards in format 1."""
    store.client.hset(store.key("layout"), mapping={"format": 1, "shards": 2})
    lease = Lease(store.tables("books", 1, version=1))
    lease.position = b"7"
    for field, value in FIELDS.items():
        lease.put("once", field, value)
    commit([lease])
    return store


def converting(monkeypatch, convert):
    monkeypatch.setattr(migrations, "STEPS", {1: {"books": {"head": None, "once": convert}}})


def check(store):
    tables = store.tables("books", 1)
    assert dict(tables.scan("twice")) == {field: value * 2 for field, value in FIELDS.items()}
    assert (store.shards(), Lease(tables).position) == (2, b"7")
    assert not store.client.exists(store.tables("books", 1, version=1).key("once"))


@pytest.mark.parametrize("after", [0, 700, 1499])
def test_a_crash_half_way_loses_nothing_and_nobody_reads_the_half(store, monkeypatch, after):
    calls = iter(range(len(FIELDS)))

    def crashing(field, value):
        if next(calls) == after:
            raise Crash
        return doubled(field, value)

    converting(monkeypatch, crashing)
    with pytest.raises(Crash):
        prepare(store, 2)
    with pytest.raises(Incompatible, match="yet to be upgraded"):
        store.shards()
    converting(monkeypatch, doubled)
    prepare(store, 2)
    check(store)


def test_a_slow_migrator_cannot_overwrite_state_that_is_in_use(store, monkeypatch):
    def overtaken(field, value):
        if not store.client.exists(store.tables("books", 1).key("twice")):
            converting(monkeypatch, doubled)
            prepare(store, 2)
        yield "twice", field, b"stale"

    converting(monkeypatch, overtaken)
    prepare(store, 2)
    check(store)


def test_an_old_worker_can_neither_commit_nor_take_a_shard_again(store, monkeypatch):
    running = Lease(store.tables("books", 1, version=1))
    converting(monkeypatch, doubled)
    prepare(store, 2)
    running.put("once", "late", b"1")
    with pytest.raises(ResponseError):
        commit([running])
    for shard in range(2):
        with pytest.raises(ResponseError):
            Lease(store.tables("sensors", shard, version=1))
    check(store)


def test_a_damaged_field_is_named_and_the_upgrade_carries_on_without_it(store):
    head = store.tables("sensors", 0, version=1).key("head")
    store.client.hset(head, "summary", b"\x95")
    with pytest.raises(Incompatible, match=r'"summary" of .*retired-head is damaged'):
        prepare(store, 2)
    store.client.hdel(store.tables("sensors", 0, version=1).key(migrations.RETIRED_HEAD), "summary")
    prepare(store, 2)
    assert store.shards() == 2


def test_a_wrong_number_of_shards_is_refused_before_anything_moves(store):
    with pytest.raises(Incompatible, match="set it to 2"):
        prepare(store, 3)
    assert store.client.hget(store.key("layout"), "format") == b"1"

import pytest
from redis import OutOfMemoryError

from state.commit import Fenced, Lease, commit
from state.store import Store
from stream.local.servers import redis_server


def test_writes_and_positions_land_together_however_many_there_are(store):
    first, second = (Lease(store.tables("sensors", shard)) for shard in range(2))
    fields = {f"field {number}": b"\x00%d" % number for number in range(9001)}
    for field, value in fields.items():
        first.put("table", field, value)
    second.position = b"7"
    commit([first, second])
    assert dict(first.tables.scan("table")) == fields
    assert Lease(second.tables).position == b"7"

    for field in list(fields)[1:]:
        first.drop("table", field)
    first.put("table", "new", b"1")
    staged = first.lookup("table", ["field 0", "field 1", "new"])
    commit([first])
    assert staged == first.tables.lookup("table", ["field 0", "field 1", "new"]) == [b"\x000", None, b"1"]
    assert not first.changed


@pytest.mark.parametrize("cause", ["newer owner", "rolled back", "emptied"])
def test_one_stale_lease_stops_the_whole_commit(store, cause):
    sound, stale = (Lease(store.tables("sensors", shard)) for shard in range(2))
    head = stale.tables.key("head")
    before = store.client.dump(head)
    stale.put("table", "audit", b"done")  # Like the end of an audit, this commit leaves the position where it was.
    commit([stale])
    {
        "newer owner": lambda: Lease(stale.tables),
        "rolled back": lambda: store.client.restore(head, 0, before, replace=True),
        "emptied": lambda: store.client.delete(head),
    }[cause]()
    sound.put("table", "field", b"value")
    sound.position = b"1"
    with pytest.raises(Fenced, match="sensors:1"):
        commit([sound, stale])
    assert (sound.tables.get("table", "field"), sound.tables.get("head", "position")) == (None, None)


def test_a_redis_that_fills_up_takes_a_commit_whole_or_not_at_all(redis, tmp_path):
    with redis_server(tmp_path, options=["--maxmemory", "4mb"]) as small:
        lease = Lease(Store(f"redis://{small.address}", "full").tables("books", 0))
        with pytest.raises(OutOfMemoryError):
            for number in range(100):
                lease.drop("a", "none")
                for table in "abc":
                    lease.put(table, str(number), bytes(100_000))
                lease.position = b"%d" % number
                commit([lease])
        stored = int(lease.tables.get("head", "position")) + 1
        assert [lease.tables.client.hlen(lease.tables.key(table)) for table in "abc"] == [stored] * 3

"""What cannot be used is kept, with its cause, and can be sent again."""

import json
import signal

from kafka import OffsetAndMetadata, TopicPartition

from tests.plant import entry, readings, series
from tests.site import metric, until

FROM_THE_START = OffsetAndMetadata(0, "", -1)


def test_a_bad_record_or_element_costs_only_itself_and_a_flood_stays_out_of_the_log(site):
    worker, good = site.start(), readings("pump", series(4))
    bad = {"sensor": "pump", "ts": "yesterday", "values": {"flow": 1}}
    records = [good[0], b"\xff\xfe", [good[1], bad, good[2]], b"[" * 100_000, *[b"{"] * 2000, good[3]]
    site.produce(site.topics.sensors, records, partition=2)
    until(lambda: site.used() == 4 and metric(worker, "offbeat_dead_letters_total") == 2003)
    until(lambda: len(site.letters()) == 2003)
    letters = {letter.offset: letter for letter in site.letters()}
    assert (letters[1].topic, letters[1].partition, letters[1].data) == (site.topics.sensors, 2, b"\xff\xfe")
    assert (json.loads(letters[2].data), letters[2].reason) == (bad, "time")
    assert len(worker.log.read_text().splitlines()) < 100
    assert f"{site.topics.sensors}[2]@2  time:" in site.command("dead-letters").stdout


def test_letters_replayed_once_the_cause_is_fixed_count_once(site):
    site.configure(kafka={"shards": 1}, capacity={"sensors": 1, "books": 1})
    worker = site.start()
    site.produce(site.topics.sensors, [*readings("first", series(1)), *readings("second", series(3)), b"{"], key=b"k")
    site.produce(site.topics.transactions, [entry(0, "a", 1), *[entry(0, "a", 5, book="second")] * 2], key=b"k")
    until(lambda: len(site.letters()) == 6 and site.used() == 1)
    assert sorted(letter.reason for letter in site.letters()) == ["capacity"] * 5 + ["syntax"]

    worker.stop(signal.SIGTERM)
    site.configure(capacity={"sensors": 2, "books": 2})
    worker = site.start()
    assert "Sent 5 records again; 1 still refused" in site.command("dead-letters", "--replay").stderr
    assert "Sent 0 records again; 1 still refused" in site.command("dead-letters", "--replay").stderr
    with site.admin() as admin:  # as if the first replay had crashed before it could note how far it had come
        admin.alter_group_offsets(f"{site.name}-replay", {TopicPartition(site.topics.dead_letters, 0): FROM_THE_START})
    assert "Sent 5 records again" in site.command("dead-letters", "--replay").stderr
    until(lambda: metric(worker, "offbeat_ledger_records_total") == 4 and site.used() == 4)
    assert site.command("export", "shop/second").stdout.split() == ["month,a", "2020-01,10"]


def test_a_replayed_reading_keeps_its_labels(site):
    mapping = {"topic": (mapped := f"{site.name}-mapped"), "sensor": "$.id", "values": "$.wrong", "labels": "$.tags"}
    site.configure(kafka={"shards": 1}, capacity={"sensors": 1}, inputs={"sensors": [mapping]})
    worker, [crowded_out] = site.start(), readings("second", series(1))
    sent = [*readings("first", series(1)), crowded_out | {"labels": {"site": "north"}}]
    site.produce(site.topics.sensors, sent, key=b"k")
    site.produce(mapped, [{"id": "third", "flow": 1, "tags": {"site": "south"}}], key=b"k")
    until(lambda: sorted(letter.reason for letter in site.letters()) == ["capacity", "shape"])

    worker.stop(signal.SIGTERM)
    site.configure(capacity={"sensors": 3}, inputs={"sensors": [mapping | {"values": "$.flow"}]})
    site.start()
    site.command("dead-letters", "--replay")
    until(lambda: site.used() == 3)
    labels = {name: sensor.labels for name, sensor in site.sensors().items()}
    assert labels == {"first": {}, "second": {"site": "north"}, "third": {"site": "south"}}


def test_a_replay_keeps_the_order_of_its_records_and_yields_to_a_later_correction(site):
    site.configure(kafka={"shards": 1}, capacity={"books": 1})
    worker, void = site.start(), {"ledger": "shop", "book": "b", "id": "0", "void": True}
    sent = [entry(0, "a", amount, book="b", id=str(n)) for amount in (100, 1) for n in range(20)]
    site.produce(site.topics.transactions, [entry(0, "a", 1), *sent, void], key=b"k")
    site.produce(site.topics.dead_letters, [b"another program's"])
    until(lambda: len(site.letters()) == 40)  # A void needs no room for its book.
    worker.stop(signal.SIGTERM)
    site.configure(capacity={"books": 2})
    worker = site.start()
    site.produce(site.topics.transactions, [entry(0, "a", 1001, book="b", id="1")], key=b"k", timestamp_ms=1)
    site.command("dead-letters", "--replay")
    until(lambda: metric(worker, "offbeat_ledger_records_total") == 41)
    assert site.command("export", "shop/b").stdout.split() == ["month,a", "2020-01,1019"]


def test_the_many_bad_elements_of_one_record_share_letters(site):
    site.start()
    bad = [{"n": n} for n in range(30_000)]
    site.produce(site.topics.sensors, [[*bad, *readings("pump", series(1))]])
    until(lambda: [element for letter in site.letters() for element in json.loads(letter.data)] == bad)
    until(lambda: site.used() == 1)
    assert len(site.letters()) < 10

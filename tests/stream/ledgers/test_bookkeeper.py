"""One shard of books on a real Redis, with time in the test's hands."""

from collections import Counter
from contextlib import closing
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from state.commit import commit
from stream.clock import now
from stream.formats.records import Entry, Void
from stream.ledgers import shelf
from stream.ledgers.audits import Audits
from stream.ledgers.book import DAY, SECOND
from stream.ledgers.bookkeeper import EXACT, Bookkeeper
from stream.service.packs import ORIGIN, LedgerRows, Progress
from stream.settings import Settings

MONTH, NOW = 2020 * 12, now()


@pytest.fixture(scope="module")
def audits():
    with closing(Audits()) as audits:
        yield audits


def step(keeper, clock, records=(), arrived=0):
    origin, shard = np.zeros(len(records), ORIGIN), keeper.shard
    origin["arrived"] = arrived
    shard.note(Progress({"in": 1}, [("in", 0, clock)]))
    keeper.step([LedgerRows(list(records), origin)])
    alerts = list(shard.pending_alerts.values())
    shard.published()
    commit([shard.lease])
    return alerts


books, ids = st.sampled_from(["a", "a1"]), st.sampled_from(["1", "11", "2"])
amounts = st.decimals(-(10**17), 10**17, places=12)
entries = st.builds(
    Entry, st.just("l"), books, st.none() | ids, st.integers(MONTH, MONTH + 1), st.sampled_from("xy"), amounts
)
voids = st.builds(Void, st.just("l"), st.none() | books, ids)


@settings(max_examples=60)
@given(st.lists(entries | voids, max_size=25), st.randoms(use_true_random=False))
def test_totals_are_exact_whatever_order_the_partitions_deliver_in(new_shard, audits, records, random):
    load, undelivered = new_shard("books"), list(range(len(records)))
    keeper = Bookkeeper(Settings(), audits, load())
    random.shuffle(undelivered)
    while undelivered:
        row = undelivered.pop()
        step(keeper, NOW + min(undelivered, default=len(records)), [records[row]], NOW + row)
        if random.random() < 0.3:
            keeper = Bookkeeper(Settings(), audits, load())

    standing = {}
    for row, record in enumerate(records):
        if isinstance(record, Entry):
            standing[record.book, record.id or row] = record
        else:
            for book in [record.book] if record.book else ["a", "a1"]:
                standing.pop((book, record.id), None)
    expected, tables = Counter(), keeper.shard.lease.tables
    for each in standing.values():
        expected[f"l/{each.book}", each.month, each.item] += int(each.amount.scaleb(12, EXACT))
    stored = {
        (subject, month, item): int(total.scaleb(12, EXACT))
        for subject, book in shelf.read_standings(tables).items()
        for month, totals in shelf.read_months(tables, subject, book.months).items()
        for item, total in totals.sums.items()
    }
    assert stored == dict(expected)


def test_a_book_that_stops_raises_one_silence_and_old_ids_are_swept(new_shard, audits):
    keeper = Bookkeeper(Settings(), audits, new_shard("books")())
    step(keeper, NOW + SECOND, [Entry("l", "a", str(n), MONTH + n, "x", Decimal(5), 15) for n in range(30)], NOW)
    alerts = [
        alert for days in range(1, 400, 20) for alert in step(keeper, NOW + days * DAY) if alert.kind == "silence"
    ]
    assert [(alert.subject, alert.status) for alert in alerts] == [("l/a", "firing")]
    assert len(dict(keeper.shard.lease.tables.scan("entries"))) == 24
    again = step(keeper, NOW + 401 * DAY, [Entry("l", "a", None, MONTH + 30, "x", Decimal(5))], NOW + 400 * DAY)
    assert [(alert.id, alert.status) for alert in again if alert.kind == "silence"] == [(alerts[0].id, "resolved")]

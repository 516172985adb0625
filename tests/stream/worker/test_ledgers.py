"""Entries and figures in through Kafka, alerts out."""

import csv
import io
import json
import random
import time

from msgspec import structs

from stream.outputs import views
from stream.records import alerts
from tests.plant import RELATIONS, close, entry, figures, month_name, table
from tests.site import metric, until


def audited(site, months, book="shop/main"):
    until(lambda: book in site.books() and site.books()[book].audited == months)


def test_a_table_sent_through_kafka_gives_the_alerts_of_audit(site, tmp_path):
    site.configure(ledgers={"shop": {"relations": RELATIONS}})
    rows, file, relations = table(60), tmp_path / "shop.csv", tmp_path / "shop.relations"
    for month, item in (20, "local"), (41, "stock"), (55, "sales"):
        rows[month][item] += 130
    lines = [["month", *rows[0]], *([month_name(month), *row.values()] for month, row in enumerate(rows))]
    file.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    relations.write_text("\n".join(RELATIONS))
    site.start()
    site.command("send", file, "--ledger", "shop", "--book", "main")
    audited(site, 60)
    backtest = site.command("audit", file, "--relations", relations, "--json").stdout.splitlines()
    published = until(lambda: len(found := site.read(site.topics.alerts)) >= len(backtest) and found)

    def gist(lines):
        return [
            {key: value for key, value in json.loads(line).items() if key not in ("id", "subject", "summary", "url")}
            for line in lines
        ]

    assert gist(record.value for record in published) == gist(backtest)
    blamed = [(alert.month, alert.findings[0].name, alert.findings[0].expected) for alert in site.alerts()]
    assert blamed == [
        (month_name(m), item, rows[m][item] - 130) for m, item in [(20, "local"), (41, "stock"), (55, "sales")]
    ]
    rows_found = csv.DictReader(io.StringIO(site.command("export", "shop/main", "--findings").stdout))
    assert [(row["month"], row["item"], float(row["expected"])) for row in rows_found] == blamed
    assert site.exported("shop/main")[month_name(59)] == {item: str(value) for item, value in rows[59].items()}


def test_unkeyed_entries_close_on_the_next_months_data_and_a_late_one_resolves_the_alert(site):
    site.configure(ledgers={"shop": {"relations": RELATIONS}})
    topic, rows = site.topics.transactions, table(14)
    site.create(topic, 3)  # the last stays idle
    site.start()
    sent = [
        entry(m, item, part) for m, row in enumerate(rows) for item, total in row.items() for part in (100, total - 100)
    ]
    forgotten = sent.pop(sent.index(entry(13, "other", 100)))
    site.produce(topic, [*sent, entry(14, "local", 1, day=3)], partition=lambda index: index % 2)
    audited(site, 13)
    assert site.alerts() == []  # the 3rd is within the grace period

    site.produce(topic, [entry(14, "local", 1, day=4)], partition=0)
    [alert] = until(site.alerts)
    assert (alert.month, [found.name for found in alert.findings]) == (month_name(13), ["other"])
    assert (alert.findings[0].expected, alert.findings[0].relations) == (rows[13]["other"], (RELATIONS[0],))

    site.produce(topic, [forgotten], partition=1)
    until(lambda: len(site.alerts()) == 2)
    assert [(each.id, each.revision, each.status) for each in site.alerts()] == [
        (alert.id, 1, "firing"),
        (alert.id, 2, "resolved"),
    ]


def test_entries_add_up_exactly_and_can_be_replaced_moved_and_voided(site):
    worker, void = site.start(), {"ledger": "shop", "book": "main", "void": True}
    sent = [
        *[entry(0, "dimes", 0.1)] * 3,
        entry(0, "large", "999999999999999999.000000000001"),
        entry(0, "large", "-0.000000000002"),
        entry(0, "sales", "10.50", id="a"),
        entry(0, "sales", "20.25", id="b"),
        entry(0, "returns", 7, id="c"),
        entry(0, "sales", 5, id="a", book="other"),
    ]
    site.produce(site.topics.transactions, sent, partition=0)
    until(lambda: metric(worker, "offbeat_ledger_records_total") == len(sent))
    site.produce(
        site.topics.transactions, [entry(0, "sales", "11.50", id="a"), entry(1, "sales", 3, id="b")], partition=1
    )
    site.produce(site.topics.transactions, [void | {"id": "c"}, void | {"id": "c"}], partition=2)
    until(lambda: metric(worker, "offbeat_ledger_records_total") == len(sent) + 4)
    assert site.exported("shop/main") == {
        "2020-01": {"dimes": "0.3", "large": "999999999999999998.999999999999", "sales": "11.50"},
        "2020-02": {"sales": "3"},
    }
    assert site.exported("shop/other") == {"2020-01": {"sales": "5"}}
    assert "no book" in site.command("export", "shop/none", check=False).stderr


def test_a_crash_of_the_training_process_loses_no_month_and_feedback_settles_one(site):
    site.configure(ledgers={"shop": {"relations": RELATIONS}})
    worker, rows = site.start(sabotage="crashing_audit"), table(30)
    rows[25]["sales"] += 200
    site.produce(site.topics.transactions, [*(figures(month, **row) for month, row in enumerate(rows)), close(29)])
    audited(site, 30)
    [alert] = until(site.alerts)
    assert (alert.month, metric(worker, "offbeat_audit_failures_total")) == (month_name(25), 1)
    site.command("feedback", alert.id, "normal")
    until(lambda: [each.status for each in site.alerts() if each.id == alert.id] == ["firing", "resolved"])


def test_unkeyed_voids_and_a_file_sent_twice_leave_the_exact_book(site, tmp_path):
    worker, file = site.start(), tmp_path / "till.csv"
    void = {"ledger": "shop", "book": "main", "void": True}
    pairs = [each for n in range(1000) for each in (entry(0, "gone", 100, id=str(n)), void | {"id": str(n)})]
    site.produce(site.topics.transactions, pairs)
    file.write_text("date,item,amount\n2020-01-05,tea,2.50\n2020-01-05,tea,2.50\n2020-01-06,tea,3\n")
    site.command("send", file, "--ledger", "shop", "--book", "main")
    file.write_text(file.read_text().replace("2.50", "2.500") + "2020-01-07,tea,10\n")
    assert "sent before counts once" in site.command("send", file, "--ledger", "shop", "--book", "main").stderr
    until(lambda: metric(worker, "offbeat_ledger_records_total") == 2007)
    assert site.exported("shop/main") == {"2020-01": {"tea": "18.000"}}


def test_in_a_backlog_a_fast_clock_keeps_no_entry_from_its_months_audit(site):
    site.configure(ledgers={"shop": {"relations": RELATIONS}})
    topic, sent = site.topics.transactions, int(time.time() * 1000) - 3_600_000
    site.create(topic, 2)
    entries = [entry(month, *each, day=1) for month, row in enumerate(table(8)) for each in row.items()]
    site.produce(topic, entries[:-8], partition=0, timestamp_ms=sent)
    site.produce(topic, [entry(0, "tea", 1, book="unrelated")], partition=0, timestamp_ms=sent + 300_000)
    site.produce(topic, entries[-8:], partition=0, timestamp_ms=sent)
    site.produce(topic, [close(7)], partition=1, timestamp_ms=sent)
    worker = site.start()
    audited(site, 8)
    until(lambda: metric(worker, "offbeat_months_audited_total") == 8)
    assert site.alerts() == []


def test_a_journal_without_ids_gives_the_alerts_of_audit_down_to_the_entry(site, tmp_path):
    rng, file, lines = random.Random(0), tmp_path / "main.csv", ["date,entry,account,debit,credit,party,reference"]
    for number in range(14 * 30):
        date, amount = f"{month_name(number // 30)}-{rng.randint(1, 28):02}", f"{rng.uniform(200, 900):.2f}"
        for entry_ in [f"J{number}", "J-twice"][: 1 + (number == 400)]:
            story = f"supplier {number % 5},inv-{number}"
            lines += [f"{date},{entry_},supplies,{amount},,{story}", f"{date},{entry_},bank,,{amount},{story}"]
    file.write_text("\n".join(lines))
    site.start()
    site.command("send", file, "--ledger", "shop", "--book", "main", "--no-key")
    site.produce(site.topics.transactions, [close(13)])
    audited(site, 14)
    backtest = [*map(alerts.decode, site.command("audit", file, "--ledger", "shop", "--json").stdout.splitlines())]
    published = until(lambda: len(found := site.alerts()) >= len(backtest) and found)
    assert [structs.replace(alert, url=None) for alert in published] == backtest
    blamed = {(line.entry, line.id) for found in backtest[-1].findings for line in found.entries}
    assert ("J-twice", None) in blamed


def test_an_id_that_comes_again_in_another_currency_counts_only_there(site):
    def line(id_, version, amount, currency=None):
        place = {"ledger": "shop", "book": "main", "month": "2020-01", "item": "sales"}
        return place | {"id": id_, "version": version, "amount": amount, "currency": currency}

    def sales():
        books = {book: views.figures(site.store, book) for book in site.books()}
        return {book: months[2020 * 12]["sales"] for book, months in books.items() if months}

    sent = [line("a", 1, 1, "EUR"), line("b", 2, 20, "EUR"), line("c", 1, 100), line("d", 1, 1000, "USD")]
    sent += [line("a", 2, 2, "USD"), line("b", 1, 10, "USD"), line("c", 2, 200, "EUR"), line("d", 2, 2000)]
    site.start()
    site.produce(site.topics.transactions, sent)
    until(lambda: sales() == {"shop/main": 2000, "shop/main.EUR": 220, "shop/main.USD": 2})
    assert not site.letters()

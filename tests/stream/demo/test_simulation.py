"""Each announced fault is caught, and nothing else is."""

from collections import defaultdict
from itertools import groupby, takewhile

from detectors.ledger import Auditor
from detectors.ledger.journal.digest import summarise
from detectors.ledger.months import parse_month
from detectors.ledger.training.journals import totals
from detectors.ledger.verdict import Posting
from detectors.readings import SECOND, Readings
from detectors.sensor import Fleet, Tuning
from stream.demo import ledger, plant
from stream.records.times import microseconds

START = 1_800_000_000
GRACE = 45  # seconds after a repair, for its alert to resolve


def plant_incidents(start, rounds):
    """By sensor, in seconds: when each fault began and ended, and when each alert did."""
    records, faults, alerts = defaultdict(list), defaultdict(list), defaultdict(list)
    for cue in takewhile(lambda cue: cue.at < rounds * plant.ROUND, plant.cues(start)):
        records[cue.subject] += cue.records
        if (cue.fault and cue.records) or (cue.repair and len(faults[cue.subject]) % 2):
            faults[cue.subject].append(cue.at)
    fleet = Fleet(lambda _: Tuning())
    for sensor, rows in records.items():
        values, times = [[*row["values"].values()] for row in rows], [microseconds(row["ts"]) for row in rows]
        for change in fleet.step(Readings.of(sensor, [*plant.MACHINES[sensor]], values, times)).changes:
            alerts[sensor].append((change.firing, change.at / SECOND - start))
    return faults, alerts


def test_the_plant_pages_once_for_each_fault():
    faults, alerts = plant_incidents(START, rounds=8)
    assert any(faults.values())
    for sensor in plant.MACHINES:
        times = [next(revisions)[1] for _, revisions in groupby(alerts[sensor], key=lambda alert: alert[0])]
        for began, ended, fired, resolved in zip(
            *(each[turn::2] for each in (faults[sensor], times) for turn in (0, 1)), strict=True
        ):
            assert began <= fired < ended <= resolved < ended + GRACE, sensor


def ledger_surprises(cues):
    """The announcements with which the auditor's view of a month did not change as promised, and the reverse."""
    auditor, entries, stated, doubts = Auditor(ledger.RELATIONS), {}, defaultdict(dict), {}
    for cue in cues:
        touched = set()
        for record in cue.records:
            if "figures" in record:
                stated[record["month"]] |= record["figures"]
            elif "id" in record:
                entries[record["id"]] = record
            touched.add(record.get("month") or record["id"][:7])
        before = dict(doubts)
        for month in sorted(touched):
            lines = [
                Posting(each["item"], each["amount"], int(each["date"][8:]), each["id"], reference=each["reference"])
                for each in entries.values()
                if each.get("date", "").startswith(month)
            ]
            sums = totals(lines)
            for verdict in auditor.review(parse_month(month), stated[month], sums, summarise(lines)):
                doubts[verdict.month] = [label.item for label in verdict.findings]
        changes = [items for month, items in doubts.items() if items != before.get(month, [])]
        promised = [[item for item in sums | stated[month] if f" {item} is " in cue.fault]] if cue.fault else []
        if cue.fault and "twice" in cue.fault:
            (finding,) = verdict.findings
            assert [each.id.endswith("-again") for each in finding.entries].count(True) == len(finding.entries) / 2 == 1
        if changes != promised + [[]] * bool(cue.repair):
            yield cue.at, cue.news, changes


def test_the_ledger_alerts_on_the_spoiled_item_and_resolves_on_its_correction():
    cues = list(takewhile(lambda cue: cue.at < 35 * ledger.MONTH_SECONDS, ledger.cues(START)))
    assert sum(bool(cue.fault) for cue in cues) == sum(bool(cue.repair) for cue in cues) == 5
    assert list(ledger_surprises(cues)) == []


def test_hours_of_books_never_reach_the_present_or_reuse_a_name():
    months = [
        (cue.subject, cue.records[-1]["month"]) for cue in takewhile(lambda cue: cue.at < 3 * 3600, ledger.cues(START))
    ]
    assert len(set(months)) == len(months)
    assert max(month for _, month in months) == "2026-12"

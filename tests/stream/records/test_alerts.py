from decimal import Decimal

import pytest

from detectors.ledger import Label, Verdict
from detectors.sensor.verdicts import Change, ChannelFinding
from stream.records.alerts import decode, encode, ledger_alert, sensor_alert

MONTH = 2026 * 12 + 2


def verdict(*labels):
    return Verdict(MONTH, "model", labels)


def wrong(item, probability=0.9, suggested=10, relations=("a = b",)):
    return Label(item, Decimal(12), probability, True, Decimal(suggested), relations, "relations")


def test_a_month_gets_a_revision_only_when_its_findings_change():
    assert ledger_alert("shop/main", verdict(), None) is None
    first = ledger_alert("shop/main", verdict(wrong("a")), None)
    assert (first.revision, first.summary) == (1, "shop/main 2026-03: a is 12, expected 10")
    assert ledger_alert("shop/main", verdict(wrong("a", probability=0.8)), decode(encode(first))) is None
    second = ledger_alert("shop/main", verdict(wrong("a", suggested=11)), first)
    third = ledger_alert("shop/main", verdict(), second)
    assert [(each.id, each.revision, each.firing) for each in (second, third)] == [
        (first.id, 2, True),
        (first.id, 3, False),
    ]
    assert ledger_alert("shop/main", verdict(), third) is None


def test_the_largest_verdict_still_fits_a_kafka_record():
    labels = [wrong(f"{n:泵<512}", 1 - n / 1000, relations=("泵" * 20_000,) * 50) for n in range(500)]
    alert = ledger_alert("shop/main", verdict(*labels), None)
    assert len(encode(alert)) < 1_000_000
    assert (alert.findings[0].name, alert.summary[-12:]) == (labels[0].item, "and 497 more")


@pytest.mark.parametrize(
    ("observed", "expected", "words", "published"),
    [
        (24.1234, 31.98765432, "24.1, expected about 32", 31.98765),
        (0, 3200.4, "0, expected about 3200", 3200.4),
        (10231.4, 10229.8, "10231, expected about 10230", 10229.8),
        (12_345_678_950, 12_345_678_901.2, "12345678950, expected about 12345678901", 12_345_678_901),
        (3.4e38, 20, "3.4e+38, expected about 20", 20),
        (5, 5, "5, expected about 5", 5),
    ],
)
def test_a_sensors_numbers_are_spelled_out_and_told_apart(observed, expected, words, published):
    alert = sensor_alert(Change("meter", 0, 0, 1, True, 2.0, "model", (ChannelFinding("total", observed, expected),)))
    assert (alert.summary, alert.findings[0].expected) == (f"meter: total is {words}", published)


@pytest.mark.parametrize(
    ("finding", "words"),
    [
        (ChannelFinding("heat", 59.8, 60.01, "frozen"), "heat is frozen at 59.8"),
        (ChannelFinding("heat", 7.5, 6, "limit"), "heat is 7.5, above its limit of 6"),
        (ChannelFinding("heat", float("nan"), 60, "missing"), "heat has stopped reporting, while other channels go on"),
        (ChannelFinding("power", 0, 2900, "out of step", peer="wind"), "power is 0, expected about 2900 given wind"),
        (
            ChannelFinding("up", 9, 80, "low", (-1, 1)),
            "up has fallen back to 9, though it usually rises by about 3600 an hour",
        ),
        (ChannelFinding("kwh", 9, 8, "high", (0.5, 0.05)), "kwh is rising by 1800 an hour, expected about 180"),
        (
            ChannelFinding("oil", 900, 950, "low", (-0.1, -0.01), reaches=(100, 0), store=True),
            "oil is falling by 360 an hour, expected about 36, to reach its limit of 100 at about 1970-01-01 00:00 UTC",
        ),
        (ChannelFinding("oil", 9, 10, "low", (-0.1, 0), store=True), "oil is falling by 360 an hour, expected about 0"),
        (
            ChannelFinding("oil", 90, 400, "overdue", store=True),
            "oil is 90, though it is usually refilled by about 400",
        ),
        (
            ChannelFinding("vat", 4, 4, "overdue", waits=(180_000, 169_200)),
            "vat has gone 50 hours without its usual rise or fall, which comes after about 47 hours",
        ),
        (ChannelFinding("vat", 61, 4, "overdue"), "vat was overdue, and is now 61"),
        (ChannelFinding("kwh", 9, 8, "high", (0.5, -1e-17)), "kwh is rising by 1800 an hour, expected about 0"),
        (ChannelFinding("kwh", 9, 8, "high", (0.5, 4e-18)), "kwh is rising by 1800 an hour, expected about 0"),
        (ChannelFinding("rain", 2, -3e-14, "high"), "rain is 2, expected about 0"),
        (ChannelFinding("rain", 3e38, 2, "high"), "rain is 3e+38, expected about 2"),
        (
            ChannelFinding("disk", 52, 40, "rising", slope=8 / 86_400, reaches=(95, 86_400_000_000)),
            "disk is 52, expected about 40, and rising by 8 a day, "
            "to reach its limit of 95 at about 1970-01-02 00:00 UTC",
        ),
    ],
)
def test_a_sensors_summary_fits_the_reason(finding, words):
    alert = sensor_alert(Change("plant", 0, 0, 1, True, 2.0, "model", (finding,)))
    assert (alert.summary, alert.findings[0].reason) == (f"plant: {words}", finding.reason)
    assert (alert.findings[0].observed is None) == (finding.reason == "missing")


def test_an_accepted_change_is_not_called_back_to_normal():
    alert = sensor_alert(Change("plant", 0, 9, 2, False, 0.5, "model", (ChannelFinding("flow", 24, 32),), "accepted"))
    assert alert.ending == "accepted"
    assert alert.summary == "plant: not back to normal, but the change in flow has lasted and is now taken as normal"

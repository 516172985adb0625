"""Today's worker takes over from the release's, which was killed with work undone at every step.

record.py shows what had happened by then. If a test here fails, a stored format has changed without a migration.
"""

from datetime import datetime

import pytest

from tests.http_servers import listener
from tests.release.story import BEGAN, RECORDED, close, entry, readings, report, reports, void
from tests.release.upgraded import UpgradedSite
from tests.site import until

# How many readings each sensor had sent, whether they were judged, held, packed or still unread.
SENT = dict.fromkeys(["firing", "excused", "dismissed", "trained", "repaired"], 800)
SENT |= {"healthy": 830, "pending": 815, "unkeyed": 820, "brief": 850, "young": 200, "stopped": 56, "switched": 0}

LARGE = "999999999999999999.000000000001"
NORTH = {
    "2026-01": {"sales": "104.10", "tips": "0.1"},
    "2026-02": {"sales": "50"},
    "2026-03": {"sales": LARGE, "tips": "6", "held": "11", "repeated": "13", "unread": "14"},
}
SOUTH = {"2026-01": {"sales": "10.70"}, "2026-03": {"packed": "12.5"}}

# The ids of the release's alerts.
FIRING, DISMISSED, PENDING, BRIEF = "0f4c78e2c0f14715", "b314bed90418fe21", "7aa06ad956e59061", "8939d898cda9ea86"
STOPPED, IDLE_BOOK, SEPTEMBER, JUNE = "935c54a0111a13de", "168c7ec592ae8d5c", "61e3ad7c5847c1d6", "febbee558d70d437"


@pytest.fixture
def site(kafka, redis, tmp_path, stack):
    return UpgradedSite(kafka.address, redis.address, tmp_path, stack)


@pytest.fixture
def forwarded(site):
    """Gives the ids of the alerts that the site has posted to Alertmanager."""
    with listener() as (address, posts):
        site.configure(alertmanager={"url": f"http://{address}"})
        yield lambda: {alert["labels"]["id"] for _, body in posts for alert in body}


def test_a_worker_carries_on_from_all_that_the_release_stored(site, forwarded):
    site.resume(with_redis=True)
    finishes_what_was_left_undone(site)
    until(lambda: {BRIEF, PENDING, FIRING, SEPTEMBER} <= forwarded())  # only the forwarder's inbox knew of the first
    assert JUNE not in forwarded()
    books_carry_on(site)
    sensors_carry_on(site)
    assert sorted(letter.reason for letter in site.letters()) == ["closed", "stray", "syntax"]


def test_a_worker_rebuilds_an_empty_redis_from_the_packs_of_the_release(site):
    site.resume(with_redis=False)
    assert blamed(site.latest(subject="farm/main", month="2026-02")) == ("sales", 1036, 886)
    until(lambda: SENT.items() - {("switched", 0)} <= site.counts().items())
    until(lambda: site.exported("till/north") == NORTH)
    until(lambda: site.exported("till/south") == SOUTH)
    assert site.latest(subject="firing")["status"] == "firing"
    assert not [alert for alert in site.news() if alert["subject"] in ("healthy", "young", "unkeyed")]


def finishes_what_was_left_undone(site):
    assert blamed(site.latest(id=PENDING, revision=1))[0] == "flow"
    assert site.latest(id=DISMISSED, revision=2)["status"] == "resolved"
    assert blamed(site.latest(subject="shop/main", month="2026-02")) == ("other", 388, 298)  # its audit was queued
    assert blamed(site.latest(subject="farm/main", month="2026-02")) == ("sales", 1036, 886)  # by a learned relation
    until(lambda: site.counts() == SENT)
    until(lambda: site.exported("till/north") == NORTH)
    until(lambda: site.exported("till/south") == SOUTH)

    states = {name: each.state for name, each in (site.sensors() | site.books()).items()}
    expected = {
        "learning": ["young", "repaired", "switched"],
        "watching": ["healthy", "excused", "dismissed", "brief", "trained", "unkeyed"],
        "firing": ["firing", "pending", "shop/main", "farm/main"],
        "silent": ["stopped", "shop/idle"],
    }
    assert {(name, state) for state, names in expected.items() for name in names} <= states.items()
    assert (site.sensors()["healthy"].late, site.sensors()["healthy"].repeats) == (3, 1)


def books_carry_on(site):
    site.post(
        entry("till/north", "2026-01-10", "sales", "1.01", "a"),  # and the other book's "a" stays
        void("till", "both"),
        entry("till/north", "2026-03-14", "sales", "0.000000000002", "c"),  # moved out of an audited month
        void("till/north", "voided"),
        void("till/north", "d"),
        entry("till/south", "2026-03-11", "packed", "2", "f"),
        report("shop/main", "2025-09"),
        report("shop/main", "2026-03"),
        close("shop/main", "2026-03"),
        report("shop/idle", "2025-12"),
    )
    for alert in SEPTEMBER, IDLE_BOOK:
        assert site.latest(id=alert, status="resolved")["revision"] >= 2
    until(lambda: site.books()["shop/main"].audited == 39)
    assert {month: items for month, items in site.exported("till/north").items() if items} == {
        "2026-01": {"sales": "1.01", "tips": "0.1"},
        "2026-03": {"sales": "999999999999999999.000000000003", "held": "11", "repeated": "13", "unread": "14"},
    }
    assert site.exported("till/south") == {"2026-01": {"sales": "7.70"}, "2026-03": {"packed": "2"}}
    true = reports("shop/main")
    true["2025-06"]["sales"] += 200
    true["2026-02"]["other"] += 90
    assert site.exported("shop/main") == {month: {i: str(n) for i, n in row.items()} for month, row in true.items()}

    # June is still wrong, but the user had said that it is normal.
    doubted = {(each["subject"], each.get("month")) for each in site.news() if each["status"] == "firing"}
    assert {each for each in doubted if each[0].startswith(("shop/", "farm/"))} - {("shop/main", "2025-09")} == {
        ("shop/main", "2026-02"),
        ("farm/main", "2026-02"),
    }


def sensors_carry_on(site):
    starts = SENT | {"young": RECORDED, "switched": 700}
    del starts["stopped"]
    for sensor, start in starts.items():
        site.sense(readings(sensor, start, 1400))
    site.sense([{"sensor": "stopped", "ts": site.now(), "values": {"flow": 1}}])
    until(lambda: site.counts() == {name: count + 1400 - starts.get(name, 1399) for name, count in SENT.items()})
    for alert in FIRING, PENDING, STOPPED:
        assert site.latest(id=alert, status="resolved")["revision"] >= 2
    assert {site.sensors()[name].state for name in ("young", "repaired", "excused")} == {"watching"}

    # Each new fault is caught, too soon for the sensor to have learned afresh. The excused sensor's is passed over.
    faults = {"healthy": 1100, "unkeyed": 1000, "trained": 1000, "switched": 1300}
    for sensor, row in faults.items():
        alert = site.latest(subject=sensor, revision=1)
        assert blamed(alert)[0] == "flow"
        assert abs(datetime.fromisoformat(alert["started_at"]).timestamp() - (BEGAN - RECORDED + row)) < 30
    assert [site.latest(subject=name)["model"] for name in ("trained", "switched")] == ["26fa3e0f0526", "86d3fde02684"]
    raised = [each["subject"] for each in site.news() if (each["kind"], each["revision"]) == ("sensor", 1)]
    assert sorted(raised) == sorted([*faults, "pending"])
    assert {each["subject"] for each in site.news() if each["kind"] == "silence"} == {"stopped", "shop/idle"}


def blamed(alert):
    first = alert["findings"][0]
    return first["name"], first["observed"], first["expected"]

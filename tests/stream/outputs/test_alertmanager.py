"""Forwarding, from alerts in a real Redis to a real Alertmanager, with its waits cut short."""

import asyncio
import base64
import json
import threading
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from state.forwarder import ForwarderTables
from state.layout import prepare
from stream.local.process import HOST, free_port
from stream.outputs.alertmanager.deliveries import OWED, SETTLE, SHOWN, VALID, aged, delivered, messages, noted
from stream.outputs.alertmanager.forwarder import forward
from stream.outputs.alertmanager.scheduler import Scheduler
from stream.records import alerts
from tests import plant
from tests.docker.programs import alertmanager, ask
from tests.http_servers import listener
from tests.site import until

NOW = datetime(2026, 3, 1, tzinfo=UTC)
CLOCK = NOW.timestamp()


def firing(subject, at=None, **fields):
    at, findings = at or datetime.now(UTC), (alerts.Finding("flow", 24.1, 32.0),)
    alert = alerts.Alert(f"id-{subject}", 1, "firing", "sensor", subject, at, at, 3.4, "4", "flow is 24.1", findings)
    return replace(alert, **fields)


def resolved(alert, **fields):
    return replace(alert, revision=alert.revision + 1, status="resolved", summary="back to normal", **fields)


def standing_still(_):
    return 0


def test_an_incident_is_shown_for_long_enough_to_notify_and_keeps_its_words():
    alert = firing("pump", NOW)
    note = delivered(noted(None, alert, CLOCK, standing_still), CLOCK, False)
    assert delivered(note, CLOCK + 1, False) is None
    assert messages(delivered(note, CLOCK + 30, True), CLOCK + 30)[0]["endsAt"] == NOW + timedelta(seconds=30 + VALID)
    note = noted(note, resolved(alert), CLOCK + 2, standing_still)
    assert delivered(note, CLOCK + SHOWN - 1, False) is None
    [last] = messages(note := delivered(note, CLOCK + SHOWN, False), CLOCK + SHOWN)
    assert last["startsAt"] <= last["endsAt"] < NOW + timedelta(seconds=SHOWN)
    assert last["annotations"]["summary"] == "flow is 24.1"
    assert delivered(noted(note, resolved(alert), CLOCK + 99, standing_still), CLOCK + 99, True) is None
    assert noted(note, None, CLOCK + 99, standing_still) is None


def test_an_old_alert_waits_while_its_sensor_races_through_a_backlog():
    alert = firing("pump", NOW - timedelta(days=3))
    note = noted(None, alert, CLOCK, standing_still)
    note = aged(note, CLOCK + SETTLE, lambda _: 3600)
    assert delivered(note, CLOCK + SETTLE, True) is None
    assert noted(note, resolved(alert), CLOCK + SETTLE + 1, standing_still).stage == "done"
    # At the pace of the wall clock it is live data with a wrong clock, or the backlog has ended.
    note = noted(note, replace(alert, revision=2), CLOCK + 2 * SETTLE - 1, standing_still)  # which delays nothing
    assert aged(note, CLOCK + 2 * SETTLE, lambda _: 3600 + SETTLE).stage == "owed"


def test_a_repeat_of_an_earlier_revision_changes_nothing():
    note = noted(None, alert := firing("pump", NOW), CLOCK, standing_still)
    note = noted(note, resolved(alert), CLOCK + 1, standing_still)
    assert noted(note, alert, CLOCK + 2, standing_still) == note


@pytest.mark.parametrize("began_in_a_backlog", [False, True])
def test_an_incident_that_ends_before_it_is_shown_still_says_how(began_in_a_backlog):
    alert = firing("pump", NOW - timedelta(days=3))
    note = noted(None, alert, CLOCK, standing_still) if began_in_a_backlog else None
    note = delivered(noted(note, resolved(alert, at=NOW, ending="accepted"), CLOCK, standing_still), CLOCK, False)
    [last] = messages(delivered(note, CLOCK + SHOWN, False), CLOCK + SHOWN)
    assert last["annotations"]["ending"] == "accepted"


def test_what_alertmanager_missed_is_owed_until_a_day_after_it_ends():
    note = noted(None, alert := firing("pump", NOW), CLOCK, standing_still)
    note = noted(note, resolved(alert), CLOCK + 2 * OWED, standing_still)
    note = noted(note, None, CLOCK + 2 * OWED + 1, standing_still)
    assert (note.stage, aged(note, CLOCK + 3 * OWED - 1, standing_still)) == ("owed", None)
    assert aged(note, CLOCK + 3 * OWED + 1, standing_still).stage == "done"


def hurry(monkeypatch, module, **waits):
    for name, seconds in waits.items():
        monkeypatch.setattr(f"stream.outputs.alertmanager.{module}.{name}", seconds)


@pytest.fixture
def store(store, monkeypatch):
    hurry(monkeypatch, "forwarder", POLL_SECONDS=0.05, RETRY_SECONDS=0.05)
    hurry(monkeypatch, "scheduler", LEASE=1, RESEND=0.5)
    hurry(monkeypatch, "deliveries", SHOWN=0, SETTLE=0.3)
    prepare(store, 1)
    return store


@pytest.fixture
def no_outages(monkeypatch):
    monkeypatch.setattr("stream.outputs.alertmanager.outages.OUTAGE", 10**6)


def hand_over(store, batch):
    ForwarderTables(store).post({alert.key: alert for alert in batch})


def put(store, *batch):
    """Into a shard's table alone, as if they had been published before Alertmanager was set."""
    store.client.hset(
        store.tables("sensors", 0).key("alerts"), mapping={each.id: alerts.encode(each) for each in batch}
    )


@contextmanager
def forwarder(store, url):
    stop = Future()

    async def run():
        task = asyncio.create_task(forward(url, store))
        await asyncio.wrap_future(stop)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    (thread := threading.Thread(target=asyncio.run, args=[run()])).start()
    try:
        yield
    finally:
        stop.set_result(None)
        thread.join()


def active(manager):
    return {alert["labels"]["subject"]: alert for alert in ask(manager, "/api/v2/alerts")}


def test_an_alert_is_kept_through_a_change_of_worker_and_notifies_once_each_way(store, tmp_path):
    with ExitStack() as stack, ExitStack() as first:
        address, posts = stack.enter_context(listener())
        route = {"receiver": "hook", "group_by": ["subject"], "group_wait": "100ms", "group_interval": "100ms"}
        receiver = {"name": "hook", "webhook_configs": [{"url": f"http://{address}"}]}
        (config := tmp_path / "alertmanager.yml").write_text(json.dumps({"route": route, "receivers": [receiver]}))
        manager = stack.enter_context(alertmanager(tmp_path, config))
        first.enter_context(forwarder(store, f"http://{manager.address}"))

        name = '泵 "<script>"\n'
        put(store, alert := firing(name), resolved(firing("long over", NOW)))
        shown = until(lambda: posts and active(manager).get(name))
        identity = {"alertname": "OffbeatSensor", "kind": "sensor", "subject": name, "id": alert.id}
        assert shown["labels"] == identity | {"severity": "warning", "burst": shown["labels"]["burst"]}
        assert json.loads(shown["annotations"]["findings"]) == [{"name": "flow", "observed": 24.1, "expected": 32.0}]

        stack.enter_context(forwarder(store, f"http://{manager.address}/"))
        first.close()
        put(store, alert := replace(alert, revision=2, summary="flow is 12"))
        changed = until(lambda: (now := active(manager)[name])["annotations"]["summary"] == "flow is 12" and now)
        assert changed["fingerprint"] == shown["fingerprint"]
        until(lambda: active(manager)[name]["endsAt"] > changed["endsAt"])

        put(store, resolved(alert))
        until(lambda: not active(manager) and len(posts) > 1)
        assert [(body["status"], body["groupLabels"]) for _, body in posts] == [
            (status, {"subject": name}) for status in ("firing", "resolved")
        ]


def test_nothing_is_lost_while_alertmanager_is_down(store, tmp_path, monkeypatch):
    hurry(monkeypatch, "deliveries", SHOWN=3600)
    manager = alertmanager(tmp_path)
    notes = store.tables("alertmanager").key("notes")
    with forwarder(store, f"http://{manager.address}"):
        put(store, firing("lasting"), firing("brief"), firing("shop/main", NOW, kind="ledger", month="2026-02"))
        until(lambda: store.client.hlen(notes) == 3)
    store.client.hdel(store.tables("sensors", 0).key("alerts"), "id-brief")  # over, and pushed out by later ones
    with forwarder(store, f"http://{manager.address}"):
        with manager:
            until(lambda: "brief" in active(manager))
            hurry(monkeypatch, "deliveries", SHOWN=0)
            until(lambda: active(manager).keys() == {"lasting", "shop/main"})
            assert active(manager)["shop/main"]["labels"]["month"] == "2026-02"
        with manager:  # it starts with no alerts
            until(lambda: active(manager).keys() == {"lasting", "shop/main"})


def test_every_incident_that_came_and_went_while_nobody_led_is_shown_in_its_own_words(store, no_outages):
    incidents = [firing(f"pump-{number}") for number in range(300)]
    hand_over(store, incidents + [resolved(alert) for alert in incidents])  # no shard has them any more
    with listener() as (address, posts), forwarder(store, f"http://{address}"):
        until(
            lambda: (
                posts and not store.client.exists(*(store.tables("alertmanager").key(t) for t in ("notes", "inbox")))
            )
        )
    for (_, body), shown in (posts[0], True), (posts[-1], False):
        assert {each["labels"]["id"] for each in body} == {alert.id for alert in incidents}
        assert {each["annotations"]["summary"] for each in body} == {"flow is 24.1"}
        assert {datetime.fromisoformat(each["endsAt"]) > datetime.now(UTC) for each in body} == {shown}


def test_a_worker_that_does_not_lead_hands_over_all_that_it_publishes(site):
    site.configure(alertmanager={"url": f"http://{HOST}:{free_port()}"})
    site.store.client.set(site.store.tables("alertmanager").key("leader"), "another worker")
    site.start()
    site.produce(site.topics.sensors, [plant.readings("pump", values := plant.series(1000))], key=b"pump")
    published = {alerts.encode(alert) for alert in plant.backtest(site.settings, "pump", values)}
    until(lambda: set(site.store.client.hvals(site.store.tables("alertmanager").key("inbox"))) == published)


def test_what_alertmanager_took_just_before_it_failed_is_shown_again(store):
    scheduler, alert = Scheduler(store), firing("pump", NOW)
    hand_over(store, [alert, resolved(alert)])
    scheduler.keep(scheduler.due(CLOCK))
    scheduler.doubt(CLOCK + 1)
    assert scheduler.due(CLOCK + 600)[alert.id].stage == "shown"


def test_a_password_in_the_url_is_used_and_never_logged(store, caplog):
    put(store, firing("pump"))
    with listener(401) as (address, posts), forwarder(store, f"http://ann:hunter2@{address}"):
        until(lambda: len(posts) > 2)
    assert posts[0][0]["Authorization"] == "Basic " + base64.b64encode(b"ann:hunter2").decode()
    assert caplog.text.count("it answered 401") == 1
    for url, words in (f"http://ann:hunter2@{address}", "no connection"), ("http://ann:hunter2@127.0.0.1:port", "URL"):
        with forwarder(store, url):
            until(lambda words=words: words in caplog.text)
    assert "hunter2" not in caplog.text


def test_a_storm_is_sent_in_batches_and_only_by_the_leader(store, monkeypatch, no_outages):
    hurry(monkeypatch, "scheduler", RESEND=3600, LEASE=3600)
    put(store, *(firing(f"pump-{number}") for number in range(1200)))
    with listener() as (address, posts), forwarder(store, f"http://{address}"), forwarder(store, f"http://{address}"):
        until(lambda: len(posts) >= 3)
    assert [len(body) for _, body in posts] == [500, 500, 200]
    assert len({alert["labels"]["id"] for _, body in posts for alert in body}) == 1200

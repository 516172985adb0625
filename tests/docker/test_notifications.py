"""What people are told, by a real Alertmanager with the shipped configuration. All waits are a fifth as long."""

import re
import shutil
import time
import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml
from msgspec.structs import replace

from detectors.readings import SECOND
from state.layout import prepare
from state.store import Store
from stream.clock import now
from stream.outputs.alertmanager import deliveries, forwarder, outages, scheduler
from stream.records.alerts import Finding, completed, ended, silence_alert
from stream.settings import Settings
from tests.docker.programs import DOCKER, alertmanager, ask
from tests.http_servers import listener
from tests.site import until
from tests.stream.outputs.test_alertmanager import firing, hand_over, put
from tests.stream.outputs.test_alertmanager import forwarder as forwarding

pytestmark = pytest.mark.chaos

HASTE = 5
INTERVAL = 30 / HASTE


@pytest.fixture
def team(redis, tmp_path, monkeypatch):
    for module, name in (forwarder, "POLL_SECONDS"), (scheduler, "RESEND"), (deliveries, "SHOWN"), (outages, "GAP"):
        monkeypatch.setattr(module, name, getattr(module, name) / HASTE)
    prepare(store := Store(f"redis://{redis.address}", uuid.uuid4().hex), 1)
    with ExitStack() as stack:
        (hook, hooks), (slack, chats) = stack.enter_context(listener()), stack.enter_context(listener())
        shipped = (DOCKER / "alertmanager/alertmanager.yml").read_text()
        config = yaml.safe_load(re.sub(r": (\d+)s\b", lambda wait: f": {int(wait[1]) * 1000 // HASTE}ms", shipped))
        config["receivers"][0] |= {
            "webhook_configs": [{"url": f"http://{hook}"}],
            "slack_configs": [
                {"api_url": f"http://{slack}", "send_resolved": True, "footer": '{{ template "__subject" . }}'}
            ],
        }
        (tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(config))
        shutil.copy(DOCKER / "alertmanager/offbeat.tmpl", tmp_path)
        manager = stack.enter_context(alertmanager(tmp_path, tmp_path / "alertmanager.yml"))
        stack.enter_context(forwarding(store, f"http://{manager.address}"))

        def publish(*alerts):
            put(store, *alerts)
            hand_over(store, alerts)

        yield SimpleNamespace(
            publish=publish,
            active=lambda: ask(manager, "/api/v2/alerts"),
            told=lambda site: [body for _, body in hooks if body["groupLabels"]["site"] == site],
            chats=lambda: [body["attachments"][0] for _, body in chats],
        )


def at(site, alert, **labels):
    return completed(alert, None, {"site": site, **labels}, Settings().http.link(alert.id))


def test_an_outage_of_500_sensors_notifies_at_most_three_times_and_hides_no_other_fault(team):
    silent = [at("north", silence_alert(f"pump-{number}", now() - 30 * SECOND, 30 * SECOND)) for number in range(500)]
    for start, end in (0, 3), (3, 200), (200, 400), (400, 500):  # They are noticed over several of the intervals.
        team.publish(*silent[start:end])
        time.sleep(INTERVAL / 2)
    team.publish(fault := at("south", firing("<!channel>", id="1", score=1.0, summary="<!channel>: flow is 24.1")))
    until(lambda: team.told("south"))
    for start in range(0, 500, 125):
        team.publish(*(ended(alert, "recovered", "reporting again") for alert in silent[start : start + 125]))
        time.sleep(INTERVAL / 2)
    until(lambda: team.told("north")[-1]["status"] == "resolved")
    time.sleep(INTERVAL)

    assert len(team.told("north")) <= 3
    [[told]] = [body["alerts"] for body in team.told("south")]
    assert (told["labels"]["id"], told["generatorURL"]) == (fault.id, fault.url)
    assert [alert["labels"]["id"] for alert in team.active()] == [fault.id]
    chats = {chat["footer"]: chat["text"] for chat in team.chats()}
    assert "Resolved: Outage at site north: 500 silent (pump-0, pump-1, pump-10 and 497 more)" in chats
    assert chats["Warning: <!channel>: flow is 24.1"] == f"*warning* <{fault.url}|&lt;!channel&gt;: flow is 24.1>\n"


@pytest.mark.parametrize("kind", ["silence", "sensor"])
def test_a_brief_fault_in_the_midst_of_an_outage_at_its_site_is_told(team, kind):
    outage = [at("north", firing(f"pump-{number}", kind=kind)) for number in range(50)]
    team.publish(*outage)
    until(lambda: team.told("north"))
    team.publish(fault := at("north", firing("fan", findings=(Finding("vibration", 9, 2),))))
    team.publish(ended(fault, "recovered", "back to normal"))
    until(lambda: any(body["commonLabels"].get("subject") == "fan" for body in team.told("north")))
    first, second = team.told("north")[:2]
    assert "OffbeatOutage" in {each["labels"]["alertname"] for each in first["alerts"]}
    assert [(each["status"], each["labels"]["subject"]) for each in second["alerts"]] == [("firing", "fan")]


def test_a_warning_that_turns_critical_notifies_again_and_is_not_called_resolved(team):
    team.publish(alert := at("north", firing("pump", score=1.0), **{"k8s.pod": "a", "kind": "pump"}))
    until(lambda: team.told("north"))
    team.publish(replace(alert, revision=2, severity="critical"))
    until(lambda: len(team.told("north")) == 2)
    told = [(each["status"], each["labels"]["severity"]) for body in team.told("north") for each in body["alerts"]]
    assert told == [("firing", "warning"), ("firing", "critical")]
    [labels] = [each["labels"] for each in team.active()]
    assert (labels["k8s_pod"], labels["exported_kind"], labels["kind"]) == ("a", "pump", "sensor")

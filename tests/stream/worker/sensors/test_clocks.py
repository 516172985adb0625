"""A sensor is judged whatever its clock, or its producer's, gets up to."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from detectors.readings import SECOND
from detectors.sensor.network.model import shared_model
from state.models import ModelInfo, save_model
from state.packs import Use
from stream.settings import Limit, Sensors, Settings
from stream.worker.routes import sensor_route
from stream.worker.sensors.registry import Registry
from stream.worker.sensors.timestamps import ahead_of_their_followers
from tests.plant import START, backtest, readings, series
from tests.stream.worker.sensors.rig import NOW, SETTINGS, live, rows

HOUR, DAY = 3600 * SECOND, 86400 * SECOND
LIMITED = Settings(sensors=Sensors(limits={"flow": Limit(high=40)}))


def send(rig, values, times, arrived, step=10, restarts=()):
    for start in range(0, len(times), step):
        part = slice(start, start + step)
        rig.step(int(arrived[part][-1]), rows("pump", values[part], times[part], arrived[part], fresh=True))
        if start in restarts:
            rig.restart(rig.monitor._settings)


def counts(rig):
    [record] = rig.summary.records
    return int(record["readings"]), int(record["late"])


def firing(rig, kind):
    return [alert for alert in rig.alerts if alert.firing and alert.kind == kind]


@pytest.mark.parametrize("restarts", [(), range(590, 650, 10)])
@pytest.mark.parametrize("back", [2 * 60 * SECOND, HOUR, NOW], ids=["two minutes", "an hour", "to 1970"])
def test_a_clock_that_steps_back_is_followed_and_its_faults_and_silence_are_told(rig, back, restarts):
    arrived, values = NOW + np.arange(1100) * SECOND, series(1100)
    send(rig, values, arrived - back * (np.arange(1100) >= 600), arrived, restarts=restarts)
    rig.restart()
    rig.step(int(arrived[-1]) + 60 * SECOND)
    assert counts(rig) == (1100, 0)
    assert 700 <= (firing(rig, "sensor")[0].started_at.timestamp() * SECOND + back - arrived[0]) / SECOND < 710
    assert len(firing(rig, "silence")) == 1


def test_a_clock_that_steps_back_and_catches_up_within_one_backlog_loses_nothing(rig):
    arrived, values = NOW + np.arange(2600) * SECOND, series(2600)
    times = arrived - 900 * SECOND * (np.arange(2600) >= 1200)
    send(rig, values[:1200], times[:1200], arrived[:1200], step=100)
    rig.step(int(arrived[1199]) + 4 * SECOND)
    rig.step(int(arrived[-1]) + 10 * SECOND, rows("pump", values[1200:], times[1200:], arrived[1200:]))
    assert counts(rig) == (2600, 0)


def test_a_device_that_comes_back_in_1970_ends_its_silence(rig):
    arrived = NOW + np.r_[0:100, 400:450] * SECOND
    live(rig, np.r_[arrived[:100], np.arange(50) * SECOND], arrived)
    first, second = rig.alerts
    assert (first.id, first.firing, second.firing, counts(rig)) == (second.id, True, False, (150, 0))


def test_a_sensor_whose_fine_clock_stands_still_is_silent_and_is_held_against_its_limits(rig):
    rig.restart(LIMITED)
    arrived, values = NOW + 1000 + np.arange(300) * SECOND, series(300)
    values[150, 0] = 55
    send(rig, values, arrived.clip(max=arrived[99]), arrived)
    assert len(firing(rig, "silence")) == 1
    assert [(found.name, found.observed) for found in firing(rig, "sensor")[0].findings] == [("flow", 55)]


def test_a_step_back_in_a_burst_is_followed_once_the_burst_ends(rig):
    times, arrived = (START + np.r_[0:600, -3000:-2500]) * SECOND, NOW + np.r_[0:600, 20_000:20_500] * 1000
    send(rig, series(1100)[:600], times[:600], arrived[:600], step=300)
    rig.step(int(arrived[600]) - SECOND)
    send(rig, series(1100)[600:], times[600:], arrived[600:], step=300)
    rig.step(int(arrived[-1]) + 10 * SECOND)
    assert (counts(rig), bool(firing(rig, "sensor"))) == ((1100, 0), True)


@pytest.mark.parametrize("size", [800, 1200])
def test_a_file_that_is_sent_twice_is_judged_once(rig, size):
    rig.restart(LIMITED)
    values, times = series(size), (START + np.arange(size)) * SECOND
    values[300, 0] = 50
    for start in NOW, NOW + 60 * SECOND:
        before = len(rig.alerts)
        send(rig, values, times, start + np.arange(size) * SECOND // 100, step=100)
        rig.step(start + 30 * SECOND)
    assert (counts(rig), len(rig.alerts), rig.size("late")) == ((size, size - 1), before, 0)
    assert before


def test_old_readings_among_live_ones_are_late_but_are_held_against_the_limits(rig):
    rig.restart(LIMITED)
    arrived, values = NOW + np.arange(1200) * SECOND, np.tile(series(600), (2, 1))
    old = (np.arange(1200) >= 1100) & (np.arange(1200) % 2 == 0)
    values[1150, 0] = 55
    send(rig, values, arrived - DAY * old, arrived)
    rig.step(int(arrived[-1]) + 10 * SECOND)
    assert (counts(rig), rig.size("late")) == ((1150, 50), 0)
    assert [(found.name, found.observed) for found in firing(rig, "sensor")[0].findings] == [("flow", 55)]


@pytest.mark.parametrize(("flowing", "settled"), [(False, 9), (True, 9), (False, 2)])
def test_history_warm_starts_a_sensor_that_is_already_live(rig, flowing, settled):
    start, history = NOW, series(1100)
    send(rig, series(3), start + np.arange(3) * SECOND, start + np.arange(3) * SECOND)
    rig.step(start + settled * SECOND)
    for second, part in enumerate(np.split(np.arange(1100), 11), 10):
        at = np.array([start + second * SECOND])
        present = [rows("pump", series(1), at, at)] * flowing
        rig.step(int(at[0]), rows("pump", history[part], (START + part) * SECOND, at[0]), *present)
    rig.step(start + 40 * SECOND)
    rig.restart()
    rig.step(start + 41 * SECOND)
    assert (counts(rig), rig.summary.needed.tolist()) == ((1103 + 11 * flowing, 0), [0])
    expected = backtest(SETTINGS, "pump", history)
    assert rig.alerts == expected if settled > 5 else len(rig.alerts) == len(expected)


@pytest.mark.parametrize(
    ("past", "sent"),
    [
        (NOW - 7 * DAY + np.arange(600) * SECOND, 0),
        (np.array([0]), 0),
        (NOW - DAY + np.arange(600) * SECOND, DAY),
        (NOW - np.arange(300, 0, -1) * DAY, 0),
    ],
    ids=["last week's history", "one reading from 1970", "history that was sent yesterday", "daily history"],
)
def test_a_hole_in_the_past_does_not_lengthen_the_silence_allowance(rig, past, sent):
    start = NOW
    rig.step(start - sent + 5 * SECOND, rows("pump", series(len(past)), past, start - sent))
    times = start + np.arange(10, 70) * SECOND
    assert live(rig, times, times) == []
    rig.step(int(times[-1]) + 65 * SECOND)
    [alert] = firing(rig, "silence")
    assert (alert.at - alert.started_at).total_seconds() <= 50


@pytest.mark.parametrize(("seconds", "alerts"), [(600, [0, 1]), (float("inf"), [0, 0])])
def test_the_settings_can_give_the_silence_allowance(rig, seconds, alerts):
    rig.restart(Settings(sensors=Sensors(silence_seconds=seconds)))
    times = NOW + np.arange(60) * SECOND
    live(rig, times, times)
    for quiet, count in zip((590, 610), alerts, strict=True):
        rig.step(int(times[-1]) + quiet * SECOND)
        assert len(rig.alerts) == count


def test_a_backlog_from_a_producer_with_a_slow_clock_holds_no_strays(rig):
    times = NOW - HOUR + np.arange(200) * SECOND
    live(rig, times[:100], times[:100])
    rig.restart()
    origin = rows("pump", series(100), times[100:], times[99]).origin
    sent = readings("pump", series(100), start=times[100] / SECOND)
    records = [SimpleNamespace(key=b"pump", value=json.dumps(each).encode(), timestamp=0) for each in sent]
    rig.step(int(times[-1]) + 10 * SECOND, sensor_route(SETTINGS).decode("sensors", records, NOW, origin)[0])
    assert (counts(rig), rig.letters) == ((200, 0), [])


def test_rows_that_are_only_ahead_of_a_lagging_partition_are_no_strays():
    times, arrived = (START + np.r_[1000, 0:200]) * SECOND, NOW
    held, registry = rows("pump", series(201), times, arrived, pinned=False), Registry()
    slots = registry.find(["pump"]).repeat(201)
    assert ahead_of_their_followers(registry.records, slots, *held.timing).tolist() == [True] + [False] * 200
    held.origin["source"][0] = 1
    assert not ahead_of_their_followers(registry.records, slots, *held.timing).any()


def test_a_new_limit_is_for_new_readings_only(rig):
    values, times = series(400), (START + np.arange(400)) * SECOND
    values[[200, 299, 350], 0] = 50
    rig.step(times[310], rows("pump", values[:300], times[:300], times[:300]))
    for _ in range(2):
        rig.restart(LIMITED)
        rig.step(times[310])
    assert rig.alerts == []
    rig.step(times[-1] + 10 * SECOND, rows("pump", values[300:], times[300:], times[-1]))
    assert [alert.started_at.timestamp() for alert in firing(rig, "sensor")] == [START + 350]


def test_a_model_that_cannot_be_read_costs_only_its_own_sensor(rig, store):
    rig.store, model = store, shared_model()
    for version, data in (model.version, model.to_bytes()), ("later", b"a later release's model"):
        save_model(rig.store, data, ModelInfo(version, "tst-lite", datetime.now(UTC), []))
    rig.restart(LIMITED)
    with pytest.raises(LookupError, match="later cannot be used"):
        rig.monitor.execute(Use("pump", "later"))
    rig.monitor.execute(Use("pump", model.version))
    times = (START + np.arange(100)) * SECOND
    rig.step(times[-1] + 10 * SECOND, *(rows(name, series(100) * 2, times, times) for name in ("pump", "fan")))

    rig.store.client.hset(rig.store.key("models"), model.version, b"damaged")
    rig.restart(LIMITED)
    rig.step(times[-1] + 20 * SECOND)
    assert [(letter.reason, "pump learns afresh" in letter.detail) for letter in rig.letters] == [("lost", True)]
    assert [alert.subject for alert in rig.alerts if not alert.firing] == ["pump"]
    assert sorted(rig.summary.names) == ["fan", "pump"]


@pytest.mark.parametrize(("resolution", "gap"), [(60, 1), (60, 10), (3600, 5)])
def test_a_sensor_whose_stamps_are_coarser_than_its_readings_loses_none(rig, resolution, gap):
    arrived = (NOW // HOUR + 1) * HOUR + (np.arange(240) - 151) * gap * SECOND
    send(rig, series(240), arrived - arrived % (resolution * SECOND), arrived, step=2, restarts=[100])
    rig.step(int(arrived[-1]) + 10 * SECOND)
    assert (counts(rig), rig.summary.records["repeats"].tolist()) == ((240, 0), [0])


def test_a_last_reading_that_a_gateway_repeats_is_judged_once(rig):
    arrived, last = (NOW // SECOND + np.arange(200)) * SECOND, np.arange(200).clip(max=99)
    send(rig, series(100)[last], arrived[last], arrived, restarts=[150])
    assert (counts(rig), len(firing(rig, "silence"))) == ((100, 0), 1)

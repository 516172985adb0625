"""Labels, links and severity on a shard's alerts."""

from dataclasses import replace

import msgspec
import numpy as np

from detectors.readings import SECOND
from state.packs import SensorRows
from stream.outputs.labels import LabelIndex
from stream.records import alerts
from stream.settings import Capacity, Settings
from tests.plant import START, series
from tests.stream.worker.sensors.rig import rows

NAME, TIMES = "pump,site=north,line=1", (START + np.arange(1000)) * SECOND


def labelled(part, labels):
    return SensorRows.decode(replace(part, readings=replace(part.readings, labels={NAME: labels})).encode())


def test_an_alert_has_the_labels_of_the_name_the_records_and_the_settings_even_after_a_restart(rig):
    tree = {"sensors": {"match": {"pump*": {"labels": {"team": "water"}}}}, "http": {"bind": "0.0.0.0:7000"}}
    rig.restart(settings := msgspec.convert(tree, Settings))
    both = rows(NAME, series(1000), TIMES, TIMES[0])
    rig.step(TIMES[0], labelled(both.take(np.arange(10)), {"room": "3"}))
    rig.step(TIMES[0], labelled(both.take(np.arange(10, 20)), {"line": "2", "team": "none"}))
    rig.restart(settings)
    rig.step(TIMES[10], both.take(np.arange(20, 1000)))
    first, *_, last = rig.alerts
    assert first.labels == last.labels == {"line": "2", "site": "north", "team": "water"}
    assert first.url == f"http://localhost:7000/#incident={first.id}"
    assert (first.ending, last.ending, last.severity) == (None, "recovered", "critical")


def test_a_run_of_refused_readings_states_its_labels_once(rig):
    rig.restart(msgspec.convert({"capacity": {"sensors": 1}}, Settings))
    rig.step(TIMES[0], rows("first", series(1), TIMES[:1], TIMES[0]))
    rig.step(TIMES[0], labelled(rows(NAME, series(3), TIMES[:3], TIMES[0]), {"room": "3"}))
    assert [msgspec.json.decode(letter.data).get("labels") for letter in rig.letters] == [{"room": "3"}, None, None]


def test_a_reader_does_not_keep_the_labels_of_every_sensor_there_ever_was(rig):
    index = LabelIndex(rig.store, Settings(capacity=Capacity(sensors=5)))
    for number in range(100):
        index.refresh()
        assert index.of("sensor", f"job,pid={number}") == {"pid": str(number)}
    assert len(index._merged) <= 11


def test_an_alert_always_states_its_labels_and_severity():
    stated = msgspec.json.decode(alerts.encode(alerts.silence_alert("pump", 0, SECOND)))
    assert (stated["labels"], stated["severity"], "ending" in stated) == ({}, "warning", False)

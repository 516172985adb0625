"""Workers with different settings do not both report ready, and a rolling change of settings can finish."""

import signal

import msgspec
import pytest

from state import workers
from stream.settings import Settings
from stream.worker.pipeline.peers import Peers, digests
from tests.site import metric, ready, troubled, until


def settings(**sections):
    return msgspec.convert(sections, Settings)


def test_the_settings_that_appeared_last_are_right(site, monkeypatch):
    def started(learn):
        (peers := Peers(settings(sensors={"learn": learn}), site.store)).compare()
        return peers

    old, new, old_again = started(100), started(200), started(100)
    assert [each.compare() is None for each in (old, new, old_again)] == [False, True, False]
    assert "other settings for sensors;" in old.compare()
    new.leave()
    assert old.compare() is None
    started(300)  # and killed
    assert old.compare()
    monkeypatch.setattr(workers, "PRESENT_SECONDS", 0)
    assert old.compare() is None


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"redis": {"password": "a"}, "http": {"bind": "a:1"}}, {"log": {"level": "debug"}}, True),
        ({"alertmanager": {"url": "http://a:b@c"}}, {"alertmanager": {"url": "http://a:d@c"}}, True),
        ({"ledgers": {"a": {}, "b": {}}}, {"ledgers": {"b": {}, "a": {}}}, True),
        ({"sensors": {"match": {"a*": {}, "*": {}}}}, {"sensors": {"match": {"*": {}, "a*": {}}}}, False),
        ({"sensors": {"limits": {"a": {"high": 1}}}}, {"sensors": {"limits": {"a": {"high": 2}}}}, False),
        ({"ledgers": {"a": {"timezone": "Asia/Tokyo"}}}, {"ledgers": {"a": {}}}, False),
        ({"inputs": {"sensors": [{"topic": "plant"}]}}, {}, False),
        ({"alertmanager": {"url": "http://c"}}, {}, False),
    ],
)
def test_only_the_settings_that_decide_results_are_compared(one, other, same):
    assert (digests(settings(**one)) == digests(settings(**other))) == same


@pytest.mark.chaos
def test_a_worker_with_outdated_settings_is_not_ready(site):
    old = site.start()
    site.configure(sensors={"learn": 100})
    new = site.start()
    troubled(old, "other settings for sensors")
    assert ready(new)
    assert [metric(each, "offbeat_outdated_settings") for each in (old, new)] == [1, 0]
    new.stop(signal.SIGTERM)
    until(lambda: ready(old))

"""Which of a shard's sensors are shown to Prometheus. Each value costs a series, so only some can be."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from state.sensors import Summary
from stream.labels import matcher
from stream.settings import Settings
from stream.worker.pipeline.shard import Shard
from stream.worker.sensors.weeks import Weeks

LEAST_SCORES = 20  # A shard shows this many sensors' scores, even if it has room for fewer sensors' channels.


def draw(settings: Settings, shard: Shard, summary: Summary, weeks: Weeks) -> None:
    """Those that the settings choose come first, then those firing, those that lately fired, and the oldest."""
    names, records, room = summary.names, summary.records, settings.channels_per_shard
    alerted = {alert.subject for alert in shard.alerts.values()}
    rank = 2 * summary.firing + np.fromiter(map(alerted.__contains__, names), bool, len(names))
    if settings.metrics.sensors:
        rank += 4 * np.fromiter(map(bool, map(matcher(*settings.metrics.sensors), names)), bool, len(names))
    order = np.argsort(-rank, kind="stable")
    reporting = order[~(records["silent"] | records["muted"])[order]][:room].tolist()

    def channels() -> Iterator[tuple[tuple[str, str], tuple[float, ...]]]:
        for name in map(names.__getitem__, reporting):
            yield from (((name, channel), values) for channel, values in weeks.latest(name).items())

    shard.gauges.channels = dict(islice(channels(), room))
    shown = max(len({sensor for sensor, _ in shard.gauges.channels}), LEAST_SCORES)
    watched = order[summary.needed[order] == 0][:shown]
    shard.gauges.scores = {names[slot]: float(summary.scores[slot]) for slot in watched}

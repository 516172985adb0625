"""Drills in which the number of readings says little about how much time has passed."""

import numpy as np
from numpy.random import Generator

from ..scenario import DAY, HOUR, MINUTE, Incident, Scenario, Series
from ..signals import daily_peak, meander, timeline


def by_exception(times: Series, values: Series, deadband: float, heartbeat_s: float) -> list[int]:
    """Pick the readings that have moved by the deadband since the last one sent, or that are due as a heartbeat."""
    sent = [0]
    for index in range(1, times.size):
        if abs(values[index] - values[sent[-1]]) >= deadband or times[index] - times[sent[-1]] >= heartbeat_s:
            sent.append(index)
    return sent


def failed_humidifier(rng: Generator) -> Scenario:
    """An archive's hygrometer reports only on a change, or as a heartbeat. The air dries out for most of a day."""
    times = timeline(33, MINUTE)
    onset_s, duration_s = rng.uniform(27, 30) * DAY, rng.uniform(12, 20) * HOUR
    dry = Incident("no steam", ("humidity_pct",), onset_s, duration_s, notice_s=3 * HOUR, sustained=True)

    humidity = (
        rng.uniform(47, 54) + 0.6 * meander(rng, times, 4 * HOUR) - rng.uniform(0.5, 2) * daily_peak(times, 14, 3)
    )
    # The air dries over about an hour, and recovers within minutes once there is steam again.
    drying = -np.expm1(-np.clip(times - onset_s, 0, duration_s) / HOUR)
    drying *= np.exp(-np.maximum(times - dry.repair_s, 0) / (8 * MINUTE))
    humidity = rng.normal(humidity - rng.uniform(12, 18) * drying, 0.05).round(1)
    sent = by_exception(times, humidity, rng.choice([0.25, 0.45]), rng.choice([0.5, 1]) * HOUR)
    return Scenario(times[sent], {"humidity_pct": humidity[sent]}, (dry,), learning_s=7 * DAY)


def slack_stay(rng: Generator) -> Scenario:
    """A bridge's logger wakes every hour or two and takes a burst of readings. One stay loses much of its tension."""
    wakings = timeline(32, rng.choice([1, 2]) * HOUR)
    times = (wakings[:, None] + rng.choice([1, 2, 5]) * np.arange(rng.integers(20, 60))).ravel()
    onset_s = rng.uniform(29, 31) * DAY
    slipped = Incident("slipped anchor", ("tension_kn",), onset_s, 32 * DAY - onset_s, notice_s=5 * HOUR)

    deck = 14 + 7 * daily_peak(times, 15, 4) + 1.5 * meander(rng, times, 2 * DAY)
    # Traffic shakes the stay, so the readings of a burst scatter more by day than by night.
    traffic = (0.002 + 0.004 * daily_peak(times, 13, 5)) * rng.standard_t(6, times.size)
    share = 1 - 0.002 * (deck - 17) + 0.002 * meander(rng, times, 3 * HOUR) + traffic
    tension = rng.uniform(900, 2500) * (share - rng.uniform(0.12, 0.2) * slipped.covers(times))
    readings = {"tension_kn": tension.round(1), "deck_c": rng.normal(deck, 0.04).round(1)}
    return Scenario(times, readings, (slipped,), learning_s=10 * DAY)


GENERATORS = (failed_humidifier, slack_stay)

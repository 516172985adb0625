"""Drills that should go the same way however often the sensor is read."""

import numpy as np
from numpy.random import Generator

from .scenario import DAY, HOUR, MINUTE, Incident, Scenario, Series
from .signals import daily_peak, meander, timeline


def soft_vacuum(rng: Generator) -> Scenario:
    """A plant room's many unrelated gauges have long tails, and are polled at any pace. One vacuum goes soft."""
    times = timeline(34, rng.choice([120, 600, 1800, 3600]))
    onset_s, duration_s = rng.uniform(30, 32) * DAY, rng.uniform(12, 20) * HOUR
    soft = Incident("perished seal", ("vacuum_pa",), onset_s, duration_s, notice_s=3 * HOUR, sustained=True)

    readings: dict[str, Series] = {}
    for number in range(rng.integers(9, 20)):
        drift = meander(rng, times, rng.uniform(0.5, 10) * HOUR)
        cycle = rng.choice([0, 3]) * daily_peak(times, rng.uniform(9, 17), 4)
        scatter = rng.uniform(0.3, 0.8) * rng.standard_t(rng.uniform(5, 9), times.size)
        share = 1 + rng.uniform(0.005, 0.03) * (drift + cycle + scatter)
        readings[f"gauge_{number + 1:02}"] = (10 ** rng.uniform(1, 3) * share).round(2)

    log_pressure = 0.1 * meander(rng, times, 5 * HOUR) + 0.05 * rng.standard_t(5, times.size)
    softening = -np.expm1(-np.maximum(times - onset_s, 0) / (20 * MINUTE)) * soft.covers(times)
    readings["vacuum_pa"] = (rng.uniform(2, 8) * np.exp(log_pressure) * (1 + rng.uniform(3, 6) * softening)).round(2)
    return Scenario(times, readings, (soft,), learning_s=7 * DAY)


def salted_borehole(rng: Generator) -> Scenario:
    """A new probe in a borehole reports when a satellite passes, a few times a day. Then brine seeps in."""
    gaps = rng.uniform(5, 10) * HOUR * rng.uniform(0.3, 1.7, rng.integers(85, 110))
    passes = np.cumsum(gaps).round()
    times = passes[rng.uniform(size=passes.size) > 0.1]
    onset_s = times[-12] - HOUR
    left_s = times[-1] + HOUR - onset_s
    cracked = Incident("cracked casing", ("conductivity_uscm",), onset_s, left_s, notice_s=times[-9] + HOUR - onset_s)

    salinity = rng.normal(1 + 0.015 * meander(rng, times, 2 * DAY), 0.012)
    salinity *= 1 - rng.uniform(0.6, 1.2) * np.expm1(-np.maximum(times - onset_s, 0) / (5 * HOUR))
    readings = {
        "conductivity_uscm": (rng.uniform(450, 900) * salinity).round(),
        "water_c": rng.normal(rng.uniform(10, 14), 0.06, times.size).round(1),
        "depth_m": rng.normal(rng.uniform(12, 30) + 0.05 * meander(rng, times, 2 * DAY), 0.02).round(2),
    }
    return Scenario(times, readings, (cracked,), learning_s=times[45])


GENERATORS = (soft_vacuum, salted_borehole)

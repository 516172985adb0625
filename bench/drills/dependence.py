"""Drills in which physics ties the channels together, until it seems not to."""

import numpy as np
from numpy.random import Generator

from .scenario import DAY, HOUR, Incident, Scenario
from .signals import daily_peak, meander, timeline


def derated_turbine(rng: Generator) -> Scenario:
    """A turbine gives nothing in light air and its rating in a blow. For some hours its blades are half feathered."""
    times = timeline(36, rng.choice([120, 300, 600]))
    onset_s, duration_s = rng.uniform(30, 33) * DAY, rng.uniform(9, 16) * HOUR
    names = ("power_kw", "wind_ms")
    feathered = Incident("wrong pitch", names, onset_s, duration_s, notice_s=2 * HOUR, sustained=True)

    weather = 7.8 + 6 * np.tanh(0.8 * meander(rng, times, 7 * HOUR))
    # A steady, ordinary breeze is blended in around the fault, which would not show in a calm.
    breeze = np.exp(-(((times - onset_s - duration_s / 2) / (0.8 * duration_s)) ** 6))
    wind = weather + 0.7 * breeze * (10.5 - weather)
    wind *= np.exp(0.06 * meander(rng, times, HOUR / 4))
    share = np.clip((wind**3 - 3**3) / (11.5**3 - 3**3), 0, None) * rng.normal(1, 0.04, times.size)
    share /= (1 + share**8) ** (1 / 8)
    share *= np.where(feathered.covers(times), rng.uniform(0.35, 0.5), 1) * rng.normal(1, 0.005, times.size)
    power = rng.choice([850, 2000, 3000]) * share
    readings = {"power_kw": power.round(), "wind_ms": (wind * rng.normal(1, 0.02, times.size)).round(1)}
    return Scenario(times, readings, (feathered,), learning_s=14 * DAY)


def unseated_probe(rng: Generator) -> Scenario:
    """A heat exchanger's cold side gains what its hot side loses. One of four probes slips from its pocket."""
    times = timeline(26, rng.choice([60, 120, 300]))
    onset_s, duration_s = rng.uniform(21, 24) * DAY, rng.uniform(8, 18) * HOUR
    names = ("hot_in_c", "hot_out_c", "cold_in_c", "cold_out_c")
    unseated = Incident("unseated probe", names, onset_s, duration_s, notice_s=2 * HOUR, sustained=True)

    hot_in = 76 + 7 * daily_peak(times, 7, 4) + 8 * np.tanh(meander(rng, times, 5 * HOUR))
    cold_in = 36 + 7 * np.tanh(meander(rng, times, 3 * HOUR))
    exchanged = (rng.uniform(0.55, 0.65) + 0.05 * np.tanh(meander(rng, times, 2 * HOUR))) * (hot_in - cold_in)
    hot_out = hot_in - exchanged
    cold_out = cold_in + rng.uniform(0.8, 1) * exchanged
    # Out of its pocket, the probe reads part of the way from the pipe's temperature to the room's.
    cold_out -= rng.uniform(0.27, 0.35) * unseated.covers(times) * (cold_out - 22)
    pipes = zip(names, (hot_in, hot_out, cold_in, cold_out), strict=True)
    readings = {name: rng.normal(pipe, 0.15).round(1) for name, pipe in pipes}
    return Scenario(times, readings, (unseated,), learning_s=8 * DAY)


GENERATORS = (derated_turbine, unseated_probe)

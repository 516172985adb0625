"""Drills in which a steady service is upset twice, and recovers each time."""

import numpy as np
from numpy.random import Generator

from .scenario import DAY, HOUR, MINUTE, Incident, Scenario
from .signals import daily_peak, meander, timeline


def flapping_radio(rng: Generator) -> Scenario:
    """A radio link blinks now and then, with a burst of errors. For hours it flaps; days later, one gauge goes mute."""
    times = timeline(30, rng.choice([60, 120, 300]))
    onset_s, duration_s = rng.uniform(22, 24) * DAY, rng.uniform(6, 12) * HOUR
    flapping = Incident("wet connector", ("link_up", "errors"), onset_s, duration_s, 1.5 * HOUR, sustained=True)
    onset_s, duration_s = rng.uniform(27, 28.5) * DAY, rng.uniform(8, 16) * HOUR
    mute = Incident("mute gauge", ("signal_dbm",), onset_s, duration_s, notice_s=3 * HOUR, sustained=True)

    blinks = rng.uniform(size=times.size) < rng.uniform(1, 2) * times[1] / DAY
    down = blinks | (flapping.covers(times) & (rng.uniform(size=times.size) < rng.uniform(0.35, 0.5)))
    errors = rng.poisson(0.01 * times[1] / MINUTE + down * rng.lognormal(3.5, 0.4, times.size))
    signal = rng.normal(rng.uniform(-65, -50) + 0.9 * meander(rng, times, 3 * HOUR), 0.5).round()
    signal[mute.covers(times) | (rng.uniform(size=times.size) < 0.01)] = np.nan

    polled = rng.uniform(size=times.size) > 0.02
    channels = {"link_up": 1.0 - down, "errors": 1.0 * errors, "signal_dbm": signal}
    readings = {name: values[polled] for name, values in channels.items()}
    return Scenario(times[polled], readings, (flapping, mute), learning_s=8 * DAY)


def standby_regulator(rng: Generator) -> Scenario:
    """A gas governor holds its outlet steady. For days its standby runs lower; later its monitor runs higher."""
    times = timeline(36, rng.choice([120, 300, 900]))
    shut_s, open_s = rng.uniform(14, 16) * DAY, rng.uniform(26, 28) * DAY
    # Each change must fire for its first day and may then be accepted. A page at either return counts as false.
    incidents = tuple(
        Incident(label, ("outlet_mbar",), onset_s, 23 * HOUR, notice_s=HOUR, sustained=True)
        for label, onset_s in (("failed shut", shut_s), ("failed open", open_s))
    )

    on_standby = (shut_s <= times) & (times < shut_s + rng.uniform(3, 5) * DAY)
    on_monitor = (open_s <= times) & (times < open_s + rng.uniform(3, 5) * DAY)
    setting = 1 - rng.uniform(0.15, 0.22) * on_standby + rng.uniform(0.15, 0.22) * on_monitor
    demand = (daily_peak(times, 7.5, 1.5) + daily_peak(times, 18.5, 2.2)) * np.exp(0.12 * meander(rng, times, DAY))
    outlet = rng.uniform(30, 55) * rng.normal(setting - 0.025 * demand + 0.004 * meander(rng, times, 2 * HOUR), 0.004)
    inlet = rng.normal(1.9 - 0.15 * demand + 0.025 * meander(rng, times, 4 * HOUR), 0.008)
    readings = {"outlet_mbar": outlet.round(1), "inlet_bar": inlet.round(2)}
    return Scenario(times, readings, incidents, learning_s=6 * DAY)


GENERATORS = (flapping_radio, standby_regulator)

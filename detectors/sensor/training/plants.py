"""Made-up sensors over days and weeks, from which the judge learns how varied health is.

A few hidden drivers move a sensor's channels, each along its own curve, with its own noise and way of measuring.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detectors.sensor.clock import DAY, FEW_DOZEN, HOUR, LEARN_READINGS, LEARN_SECONDS
from detectors.sensor.training.generated import Series, between, smooth, standard

CADENCES = (1, 1, 1, 5, 15, 60, 60, 60, 120, 300, 300, 300, 900, 1800, 3600, 3600, 86_400)  # seconds


def wander(rng: Generator, time: Series) -> Series:
    memory = between(rng, 3, 3 * len(time))
    shocks = rng.standard_t(3, 2 * len(time)) if rng.random() < 0.3 else rng.normal(size=2 * len(time))
    series = smooth(shocks, 1 - 1 / memory)
    return standard(smooth(series, 1 - 1 / between(rng, 1, min(memory, 40)) if rng.random() < 0.5 else 0)[len(time) :])


def weather(rng: Generator, time: Series) -> Series:
    """Wander at several time scales at once, as in most things that are measured."""
    return standard(np.sum([wander(rng, time) * between(rng, 0.2, 1) for _ in range(3)], 0))


def _spells(rng: Generator, time: Series) -> Series:
    """Smooth changes over hours or days, of which a few are far larger than the rest."""
    knots = np.arange(0, time[-1] + 1, max(between(rng, 4 * HOUR, 2 * DAY), 8 * time[1]))
    return np.asarray(np.interp(time, knots, rng.standard_t(3, len(knots)).clip(-6, 6)) + weather(rng, time) / 2)


def _waveform(rng: Generator, phase: Series) -> Series:
    """One shape, repeated at each whole number of the phase."""
    turn = phase % 1
    match rng.integers(6):
        case 0:  # on and off
            return smooth((turn < rng.uniform(0.1, 0.8)) * 1.0, rng.uniform(0, 0.8) * rng.integers(2))
        case 1:  # fill and empty
            return np.asarray(np.interp(turn, [0, rng.uniform(0.5, 1), 1], [0, 1, 0]))
        case 2 | 3:  # a few peaks of unlike widths
            peaks = [(rng.random(), between(rng, 0.006, 0.2), rng.normal(0.7, 1)) for _ in range(rng.integers(1, 6))]
            bumps = [size * np.exp(-((((turn - at + 0.5) % 1 - 0.5) / width) ** 2)) for at, width, size in peaks]
            return np.asarray(np.sum(bumps, 0))
        case _:
            steep, harmonics = rng.uniform(0.7, 2.5), range(1, rng.integers(2, 7))
            return np.asarray(np.sum([np.sin(2 * np.pi * (n * turn + rng.random())) / n**steep for n in harmonics], 0))


def calendar(rng: Generator, time: Series) -> Series:
    """A daily shape, whose size and timing differ from day to day, and often at weekends."""
    days = time / DAY + rng.uniform(0, 7)
    day, count = days.astype(int), int(days[-1]) + 1
    seasons = days * rng.normal(0, 1e-3) * (rng.random() < 0.3)  # Dawn and dusk move by a minute or two a day.
    shape = _waveform(rng, days + seasons + rng.normal(0, between(rng, 1e-4, 0.02), count)[day])
    sizes = rng.lognormal(0, between(rng, 0.005, 0.1), count)
    if rng.random() < 0.45:
        days_off = np.arange(7) >= rng.integers(5, 7) if rng.random() < 0.8 else rng.permutation(7) > rng.integers(4)
        sizes[days_off[np.arange(count) % 7]] *= max(rng.uniform(-0.3, 0.8), 0)
    return np.asarray((shape - shape.min()) * sizes[day])


def schedule(rng: Generator, time: Series) -> Series:
    """Work that starts by the clock, a little late each time."""
    seldom = [rng.integers(2, 5) * DAY, *[7 * DAY] * 3] if time[-1] > 21 * DAY else []
    every = rng.choice([HOUR, 4 * HOUR, DAY, DAY, 7 * DAY, *seldom, between(rng, 20, 500) * (time[1] - time[0])])
    turns = time / every + rng.random()
    turn, count, share = turns.astype(int), int(turns[-1]) + 1, between(rng, 0.005, 0.15)
    into = turns % 1 - share * between(rng, 0.01, 0.5) * rng.random(count)[turn]
    lengths = share * rng.lognormal(0, between(rng, 0.01, 0.25), count)[turn]
    return np.asarray(((into > 0) & (into < lengths)) * rng.lognormal(0, between(rng, 0.01, 0.3), count)[turn])


def cycle(rng: Generator, time: Series) -> Series:
    """A beat of the machine's own, whose pace and strength may waver."""
    period = between(rng, 8, 400)
    beats = np.arange(len(time)) / period
    each = [np.interp(beats, np.arange(beats[-1] + 1), rng.normal(size=len(np.arange(beats[-1] + 1)))) for _ in "ab"]
    pace = np.exp((wander(rng, time) + each[0] * rng.random()) * rng.choice([0, 0, 0.005, 0.02, 0.05, 0.12])) / period
    return np.asarray(_waveform(rng, np.cumsum(pace)) * np.exp(each[1] * between(rng, 0.003, 0.12)))


def regimes(rng: Generator, time: Series) -> Series:
    """A few levels, each held for a while."""
    levels, stay = rng.random(rng.integers(2, 6)), between(rng, 8, max(len(time) / 40, 10))
    ends = np.cumsum(rng.gamma(shape := between(rng, 1, 10), stay / shape, int(3 * len(time) / stay) + 20))
    visits = np.cumsum(rng.integers(1, len(levels), len(ends) + 1)) % len(levels)
    return smooth(levels[visits[np.searchsorted(ends, np.arange(len(time)))]], rng.uniform(0, 0.9) * rng.integers(2))


def bursts(rng: Generator, time: Series) -> Series:
    hits = (rng.random(len(time)) < between(rng, 0.004, 0.1)) * rng.lognormal(0, rng.uniform(0, 0.8), len(time))
    return smooth(hits, rng.uniform(0, 0.9) * rng.integers(2))


def errands(rng: Generator, time: Series) -> Series:
    """Work that comes at no set time, often, and takes about as long each time."""
    apart = between(rng, 20, 400)
    starts = np.cumsum(rng.gamma(shape := between(rng, 1, 5), apart / shape, int(2 * len(time) / apart) + 9))
    series, length, variety = np.zeros(len(time)), between(rng, 1, apart / 5), between(rng, 0.02, 0.5)
    for start in starts[starts < len(time)].astype(int):
        series[start : start + 1 + int(length * between(rng, 0.5, 1.5))] = rng.lognormal(0, variety)
    return series


def store(rng: Generator, time: Series) -> Series:
    """A store that is used up at a pace that wavers, and refilled at once."""
    pace = np.exp(weather(rng, time) * between(rng, 0.02, 0.4)) / between(rng, 15, max(len(time) / 12, 20))
    return np.asarray(-(np.cumsum(pace) % 1))


def growth(rng: Generator, time: Series) -> Series:
    return np.asarray(
        np.linspace(0, 1, len(time)) ** rng.uniform(0.7, 1.3) + wander(rng, time) * between(rng, 1e-3, 0.05)
    )


Driver = Callable[[Generator, Series], Series]
REGULAR: tuple[Driver, ...] = (calendar, schedule, cycle)  # these repeat, so the wrong value at the wrong time shows


def _driver(rng: Generator, time: Series) -> tuple[Series, bool]:
    days = time[-1] / DAY
    choices: list[Driver] = [wander, weather, cycle, cycle, regimes, regimes, bursts, errands, schedule, store, growth]
    choices += [calendar] * (5 if days > 3 and time[1] < DAY else 1) + [cycle] * 2 * int(time[1] <= 1)
    chosen = choices[rng.integers(len(choices))]
    return standard(chosen(rng, time)), chosen in REGULAR and (chosen is cycle or days > 3)


def _noise(rng: Generator, size: int) -> Series:
    match rng.integers(8):
        case 0 | 1:
            shocks = rng.standard_t(rng.uniform(2.5, 8), size)
        case 2:
            shocks = rng.lognormal(0, rng.uniform(0.2, 1), size)
        case _:
            shocks = rng.normal(size=size)
    noise = smooth(shocks, rng.uniform(-0.4, 0.9) * (rng.random() < 0.4))
    if rng.random() < 0.25:  # calm spells and rough ones
        noise *= np.exp(wander(rng, noise).clip(-3, 3) * between(rng, 0.05, 0.5))
    return standard(smooth(noise, rng.uniform(0.5, 0.95) * (rng.random() < 0.2)))


def _timeline(rng: Generator, width: int) -> Series:
    """Seconds. Some sensors have only just been learned, and some have seen enough weeks to trust their profiles."""
    cadence, life = float(rng.choice(CADENCES)), rng.random()
    most = (40_000 if rng.random() < 0.85 else 150_000) / width**0.7  # readings, for the sake of time
    if life < 0.22:
        readings = np.clip(LEARN_SECONDS / cadence, FEW_DOZEN, LEARN_READINGS) * between(rng, 1.5, 5)
    elif life < 0.45:
        seconds = between(rng, 3, 9) * 7 * DAY
        cadence = float(rng.choice([each for each in CADENCES if seconds / most < each < DAY]))
        readings = seconds / cadence
    else:
        most = min(most, 400 * DAY / cadence)
        readings = max(between(rng, min(700, most / 3), most) for _ in range(rng.integers(1, 3)))
    return np.arange(int(readings)) * cadence


def healthy(rng: Generator) -> tuple[Series, NDArray[np.float64], NDArray[np.float64]]:
    """Times in seconds, a table of (channels, readings), and the part of it that cannot be foreseen."""
    width = int(between(rng, 2, 12 if rng.random() < 0.9 else 40)) if rng.random() < 0.5 else 1
    time = _timeline(rng, width)
    shared, tight = [_driver(rng, time) for _ in range(rng.integers(1, min(width // 2 + 2, 4)))], rng.random() < 0.55
    table, unforeseen = np.empty((2, width, len(time)))
    for channel in range(width):
        signal: Series = np.zeros(len(time))
        regular, noisiness = False, between(rng, 0.004 if width == 1 else 0.01, 0.2 if tight else 1.5)
        if rng.random() < 0.85:
            own = width == 1 or rng.random() < (0.1 if tight else 0.4)
            signal, regular = _driver(rng, time) if own else shared[rng.integers(len(shared))]
            regular |= not own and width > len(shared)
            if not own and rng.random() < 0.3:  # it follows its driver with a lag
                signal = standard(smooth(signal - signal[0], 1 - 1 / between(rng, 1.2, 20)))
            if rng.random() < 0.25:
                signal = standard(
                    np.maximum(signal - np.quantile(signal, rng.uniform(0, 0.5)), 0) ** rng.uniform(0.5, 2)
                )
        noise = _noise(rng, len(time)) * noisiness
        if rng.random() < 0.4:  # noise that grows with the signal
            noise *= standard(signal) - standard(signal).min() + between(rng, 0.02, 1)
        elif rng.random() < 0.2 and time[1] < DAY:  # noise that keeps hours of its own
            noise *= standard(hours := calendar(rng, time)) - standard(hours).min() + between(rng, 0.02, 0.7)
        if rng.random() < (0.15 if tight else 0.5):  # busy days and slack ones
            noise += (signal - signal.min() + rng.random()) * _spells(rng, time) * between(rng, 0.02, 0.2)
        if rng.random() < (0.15 if tight else 0.4):
            extra = shared[rng.integers(len(shared))][0] if width > 1 and rng.random() < 0.5 else _driver(rng, time)[0]
            noise += extra * between(rng, 0.02, 1)
        if rng.random() < 0.6:  # no real instrument keeps its level to within its noise
            noise += wander(rng, time) * noisiness * between(rng, 0.05, 3)
        if rng.random() < 0.15:  # it warms up
            noise += np.exp(-np.arange(len(time)) / between(rng, 100, 3000)) * noisiness * rng.normal(0, 4)
        table[channel] = signal + noise
        unforeseen[channel] = noise + signal * (0.1 if regular else 1)
    if width > 2 and rng.random() < 0.2:  # one channel is a sum of others
        unforeseen[0] = _noise(rng, len(time)) * between(rng, 0.01, 0.2)
        table[0] = table[1 : rng.integers(3, 6)].sum(0) + unforeseen[0]
    return time, table, unforeseen


def instrument(rng: Generator, healthy: Series) -> Callable[[Series], Series]:
    """A way of measuring: true, counted, on or off, floored, near nil, rounded, or the other way up."""
    spread, kind, sign = float(healthy.std()), rng.random(), float(rng.choice([-1, 1], p=[0.25, 0.75]))
    if kind < 0.1:
        floor, rate = np.quantile(healthy, 0.01), between(rng, 0.003, 30) / spread
        return lambda series: rng.poisson(np.clip((series - floor) * rate, 0, 1e9)).astype(float)
    if kind < 0.16:
        bar = np.quantile(healthy, 1 - between(rng, 1e-3, 0.5)) + spread * (rng.random() < 0.2)
        return lambda series: (series > bar) * 1.0
    if kind < 0.26:  # exactly nil when it is idle
        floor = np.quantile(healthy, rng.uniform(0.05, 0.6))
        return lambda series: np.maximum(series - floor, 0)
    if kind < 0.44:
        step = spread * between(rng, 0.02, 3)
        return lambda series: np.round(series / step + 0.3) * sign + 1000
    if kind < 0.62:  # an amount, which at times is not far above nil
        floor = healthy.min() - spread * between(rng, 0.01, 2)
        return lambda series: np.maximum(series - floor, 0)
    return lambda series: series * sign + 1000

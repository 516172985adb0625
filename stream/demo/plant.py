"""A small plant. Each machine's channels follow its load, with their own lag and noise."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from stream.demo.cue import Cue

RATE = 4  # readings a second
HISTORY = 200  # seconds sent at the start: enough to learn from, so that nobody waits for the first alert
ROUND = 450  # seconds after which the faults come again
SLACK = 130  # seconds by which a round may be late: what comes like clockwork is learned as a rhythm
SWINGS = ((0.6, 31.0), (0.3, 13.7), (0.1, 5.9))  # of the load: share, and period in seconds


@dataclass(frozen=True)
class Channel:
    level: float
    swing: float  # between usual and full load
    noise: float
    lag: float = 0  # seconds


@dataclass(frozen=True)
class Fault:
    at: int  # seconds into the round
    seconds: int
    sensor: str
    story: str
    shifts: Mapping[str, float] | None  # by channel; None stops the machine, and its readings
    onset: float = 1  # seconds to reach full size


def _pump(size: float) -> dict[str, Channel]:
    return {
        "flow": Channel(32 * size, 2.4 * size, 0.22 * size),
        "pressure": Channel(3.8, -0.21, 0.025),
        "current": Channel(11.5 * size, 0.9 * size, 0.09 * size, lag=0.3),
        "vibration": Channel(2.1, 0.12, 0.05),
    }


MACHINES = {
    "pump-1": _pump(1),
    "pump-2": _pump(1.5),
    "boiler": {
        "fuel": Channel(58, 5, 0.5),
        "steam": Channel(820, 60, 6, lag=1.5),
        "temperature": Channel(184, 1.6, 0.2, lag=3),
    },
    "compressor": {
        "pressure": Channel(7.4, 0.3, 0.03),
        "power": Channel(45, 4, 0.4),
        "oil_temperature": Channel(71, 0.8, 0.12, lag=4),
        "vibration": Channel(3.2, 0.2, 0.07),
    },
    "chiller": {
        "supply": Channel(6.5, 0.25, 0.04, lag=2),
        "return": Channel(12, 0.7, 0.06),
        "power": Channel(88, 7, 0.8, lag=1),
    },
    "outfall": {"ph": Channel(7.2, 0.08, 0.015), "turbidity": Channel(14, 1.5, 0.3, lag=2)},
}

FAULTS = (
    Fault(6, 12, "pump-1", "a valve sticks, so flow falls and pressure rises", {"flow": -9, "pressure": 0.8}),
    Fault(32, 14, "compressor", "a bearing wears, so vibration climbs", {"vibration": 2.2}, onset=4),
    Fault(45, 55, "chiller", "it loses power; half a minute without readings is a silence", None),
    Fault(115, 4, "outfall", "a slug of acid reaches the drain, so ph dips", {"ph": -0.9}),
    Fault(165, 15, "boiler", "a tube leaks, so the same fuel makes less steam", {"steam": -320}, onset=3),
    Fault(225, 12, "pump-2", "the impeller rubs, so current and vibration rise", {"current": 5, "vibration": 0.9}),
    Fault(290, 15, "chiller", "refrigerant leaks, so the supply runs warm", {"supply": 1.8}, onset=4),
)


def cues(start: float) -> Iterator[Cue]:
    """The plant's readings, for ever, and the same in every run. `start` is in seconds since the epoch."""
    dice, began = random.Random(0), 0.0
    for tick in count(-HISTORY * RATE):
        at = tick / RATE
        if at > 0 and at % ROUND == 0:
            began = at + dice.randrange(SLACK)
        into = at - began
        due = {fault.sensor: fault for fault in FAULTS if fault.at <= into <= fault.at + fault.seconds}
        for sensor in MACHINES:
            values, fault = _healthy(sensor, at, dice), due.get(sensor)
            records = [{"sensor": sensor, "ts": datetime.fromtimestamp(start + at, UTC), "values": values}]
            if fault is None:
                yield Cue(at, sensor, records)
            elif into == fault.at + fault.seconds:
                yield Cue(at, sensor, records, repair="the fault is cleared")
            else:
                for name, shift in (fault.shifts or {}).items():
                    values[name] = round(values[name] + shift * min(1, (into - fault.at) / fault.onset), 3)
                yield Cue(at, sensor, records if fault.shifts else [], fault.story if into == fault.at else None)


def _healthy(sensor: str, time: float, dice: random.Random) -> dict[str, float]:
    return {
        name: round(dice.gauss(channel.level + channel.swing * _load(sensor, time - channel.lag), channel.noise), 3)
        for name, channel in MACHINES[sensor].items()
    }


def _load(sensor: str, time: float) -> float:
    """From −1 to 1. Each machine has its own pace."""
    pace = 1 + 0.07 * list(MACHINES).index(sensor)
    return sum(share * math.sin(math.tau * time * pace / period) for share, period in SWINGS)

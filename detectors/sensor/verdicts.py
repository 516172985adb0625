"""What a caller tells the sensor detector, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

QUIET = -(2**63)  # in place of an incident's start: none is firing

Direction = Literal["both", "up", "down"]
Ending = Literal["recovered", "accepted", "dismissed"]
Why = Literal[
    "high", "low", "rising", "falling", "out of step", "frozen", "jump", "noisy", "quiet", "shape",
    "overdue", "missing", "limit",
]  # fmt: skip


@dataclass(frozen=True)
class ChannelTuning:
    """One channel's settings. What is left unset is the sensor's."""

    direction: Direction | None = None
    min_deviation: float | None = None
    ignore: bool = False  # neither judged nor learned from, nor held against a limit


@dataclass(frozen=True)
class Tuning:
    """One sensor's settings. The defaults are meant to be left alone."""

    learn: int | None = None  # readings before it is judged; else 500 or four days, and three dozen readings at least
    sensitivity: float = 1.0  # multiplies the score
    direction: Direction = "both"  # the side that matters; one side drops evidence without a side
    min_deviation: float = 0.0  # the least |observed − expected| worth an alert, in the channel's units
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # low and high; hold while learning
    threshold: float | None = None  # selects the plain rule: |observed − reconstructed| ÷ threshold is the score
    min_duration_seconds: float = 0.0  # for which a fault must last before it fires
    accept_after_seconds: float = 86_400.0  # after which a lasting change is the new normal
    timezone: str | None = None  # in which the sensor's habits keep their hours
    channels: Mapping[str, ChannelTuning] = field(default_factory=dict)


def by_channel(settings: Mapping[str, T], channels: Sequence[str]) -> dict[int, T]:
    """Settings by their channels' places. A name that no channel spells exactly matches in any letter case.

    >>> by_channel({"kWh": 1, "MW": 2}, ["kwh", "mW", "MW"])
    {0: 1, 2: 2}
    """
    loose = {name.casefold(): value for name, value in settings.items() if name not in channels}
    return {
        place: settings[name] if name in settings else loose[name.casefold()]
        for place, name in enumerate(channels if settings else ())
        if name in settings or name.casefold() in loose
    }


@dataclass(frozen=True)
class ChannelFinding:
    name: str
    observed: float  # NaN if the channel is missing
    expected: float
    reason: Why = "high"
    rates: tuple[float, float] | None = None  # of a counter or a store: its rise in a second, observed and expected
    peer: str | None = None  # of a channel that is out of step: the one that it follows most closely
    gradual: bool = False  # its average is what is wrong, and the latest value may not show it
    slope: float | None = None  # of a trend, in a second
    reaches: tuple[float, int] | None = None  # the limit for which a trend heads, and the time when it will get there
    store: bool = False  # it is a tank or the like
    waits: tuple[float, float] | None = None  # of work that is overdue: the seconds without it, now and usually


@dataclass(frozen=True)
class Change:
    """An incident fired, changed, reopened or resolved. `sensor` and `started_at` identify it."""

    sensor: str
    started_at: int
    at: int
    revision: int
    firing: bool
    score: float
    model: str
    findings: tuple[ChannelFinding, ...]  # worst first
    ending: Ending | None = None  # once resolved
    critical: bool = False  # whether its score has ever been high enough to leave little doubt


@dataclass(frozen=True)
class Verdicts:
    scores: NDArray[np.float32]  # (rows,) 1 is the threshold; NaN while learning
    expected: NDArray[np.float32]  # laid out like the readings' values; NaN where there is none
    incident: NDArray[np.int64]  # (rows,) the start of the incident firing at that row, or QUIET
    changes: list[Change]  # in row order
    low: NDArray[np.float32]  # the band in which a healthy reading lies, laid out like `expected`
    high: NDArray[np.float32]


@dataclass(frozen=True)
class Status:
    seen: NDArray[np.int64]  # readings so far
    needed: NDArray[np.int64]  # readings still to learn from; 0 once watching
    firing: NDArray[np.bool_]
    score: NDArray[np.float32]  # the latest

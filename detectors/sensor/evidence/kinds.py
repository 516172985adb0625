"""Every kind of evidence, declared once. The records, the judge's inputs and the findings all follow from this table.

To add a kind, give it a row, set its value in `channel.measure`, and train the judge again.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.sensor.lanes import WIDTH, either
from detectors.sensor.network.model import WINDOW


class Reason(IntEnum):
    """Why a channel is named. A reason with a side is followed by its opposite."""

    NONE = 0
    HIGH = 1
    LOW = 2
    ABOVE_PEERS = 3
    BELOW_PEERS = 4
    FROZEN = 5
    JUMP = 6
    NOISY = 7
    QUIET = 8
    SHAPE = 9
    MISSING = 10
    OVERDUE = 11


@either
def is_out_of_step(reason: Any) -> Any:
    """Of a reason, or of an array of them."""
    return (reason == Reason.ABOVE_PEERS.value) | (reason == Reason.BELOW_PEERS.value)


LENGTH = Reason.NONE.value  # A pattern has a size for each reason, and in this place its length in readings.
INSTANT, SHORT, MEDIUM, LONG = range(4)  # time scales; clock.py says how long each is
SCALES = 4


class Kind(NamedTuple):
    reason: Reason
    scales: tuple[int, ...]  # over which it is averaged
    sided: bool = False  # it counts below zero too, and then for the opposite reason if there is one
    relative: bool = False  # it has no natural unit, so it is measured against its own mean and spread
    lookback: int = 0  # readings that it leans on, for which it is silent after a break


KINDS = {
    # The distance from the baseline, from the plain level, from the recent past, and from what other channels imply.
    "deviation": Kind(Reason.HIGH, (INSTANT, SHORT, MEDIUM, LONG), sided=True),
    "extreme": Kind(Reason.HIGH, (INSTANT, SHORT, MEDIUM, LONG), sided=True),
    "step": Kind(Reason.HIGH, (INSTANT, MEDIUM), sided=True),
    "peers": Kind(Reason.ABOVE_PEERS, (INSTANT, SHORT, MEDIUM, LONG), sided=True),
    # The distance from the last few readings, over their own scatter.
    "jolt": Kind(Reason.JUMP, (INSTANT, SHORT), sided=True, lookback=6),
    # The way that it mostly moves, leaps aside, as a tank's level does between refills.
    "slope": Kind(Reason.SHAPE, (MEDIUM,), sided=True, relative=True, lookback=2),
    # The forecast's error, and how much the channel moves from one reading to the next.
    "surprise": Kind(Reason.JUMP, (INSTANT,), relative=True, lookback=6),
    "roughness": Kind(Reason.NOISY, (SHORT, MEDIUM), relative=True, lookback=6),
    "activity": Kind(Reason.NOISY, (MEDIUM, LONG), relative=True),
    "stillness": Kind(Reason.QUIET, (MEDIUM, LONG), relative=True),
    # The distance from the baseline on either side, and the last reading's quick evidence of all kinds together.
    "swing": Kind(Reason.NOISY, (MEDIUM,), relative=True),
    "unrest": Kind(Reason.SHAPE, (MEDIUM, LONG), relative=True, lookback=2),
    # TST-Lite: the distance from its reconstruction, at once and of late, and from the codes that it has given before.
    "offset": Kind(Reason.SHAPE, (INSTANT,), relative=True, lookback=WINDOW),
    "disturbance": Kind(Reason.SHAPE, (SHORT,), relative=True, lookback=WINDOW),
    "novelty": Kind(Reason.SHAPE, (INSTANT,), relative=True, lookback=WINDOW),
    # The distance from the nearest remembered shape.
    "discord": Kind(Reason.SHAPE, (INSTANT,), relative=True, lookback=WINDOW),
    # Equal readings in a row.
    "stuck": Kind(Reason.FROZEN, (INSTANT,)),
}

_NAMES = [name for name, kind in KINDS.items() for _ in kind.scales]
LANES = len(_NAMES) + -len(_NAMES) % WIDTH  # one for each kind at each of its scales, in whole vectors


def _by_lane(values: list[int]) -> NDArray[np.float32]:
    return np.pad(np.array(values, np.float32), (0, LANES - len(values)))


SOURCE = _by_lane([list(KINDS).index(name) + 1 for name in _NAMES]).astype(np.int64)  # 0 for a spare lane
SCALE = _by_lane([scale for kind in KINDS.values() for scale in kind.scales])
REASON = _by_lane([KINDS[name].reason for name in _NAMES]).astype(np.int64)
SIDED = _by_lane([KINDS[name].sided for name in _NAMES])
RELATIVE = _by_lane([KINDS[name].relative for name in _NAMES])
LOOKBACK = _by_lane([KINDS[name].lookback for name in _NAMES])


def first_lane(name: str) -> int:
    return _NAMES.index(name)


DEVIATION, EXTREME, STEP, PEERS, JOLT = map(first_lane, ("deviation", "extreme", "step", "peers", "jolt"))
STILLNESS, SWING, UNREST = map(first_lane, ("stillness", "swing", "unrest"))
SURPRISE, NOVELTY, DISCORD, STUCK = map(first_lane, ("surprise", "novelty", "discord", "stuck"))


def without(*names: str) -> NDArray[np.float32]:
    """Ones, but for zeros in the lanes of these kinds."""
    return _by_lane([name not in names for name in _NAMES])

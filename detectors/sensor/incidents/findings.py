"""What an incident's news says of each channel that it names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from detectors.readings import SECOND
from detectors.sensor.baseline import line
from detectors.sensor.clock import DAY
from detectors.sensor.evidence.kinds import Reason, is_out_of_step
from detectors.sensor.records import Record
from detectors.sensor.verdicts import ChannelFinding, Why

MAX_FINDINGS = 5
FORESIGHT = 365 * DAY  # a limit further off than this is not worth a date


def findings(sensor: Record, channels: NDArray[np.void], names: Sequence[str]) -> tuple[ChannelFinding, ...]:
    """The channels at fault, worst first and always with those that are news; once resolved, those that were."""
    named = channels["alarm"] | (channels["breach"] > 0)
    if not sensor["firing"]:
        named = (channels["told"] > 0) | channels["told_limit"]
    weight = np.where(channels["breach"] > 0, channels["breach"] + channels["blame"].max(initial=0), channels["blame"])
    weight[is_out_of_step(channels["cause"]) & (channels["breach"] == 0)] /= 4  # Its peer may be the one.
    chosen = sorted(np.flatnonzero(named).tolist(), key=lambda index: (not channels["news"][index], -weight[index]))
    chosen = sorted(chosen[:MAX_FINDINGS], key=lambda index: -weight[index])
    return tuple(_finding(sensor, channels[index], names[index], names) for index in chosen)


def _finding(sensor: Record, channel: Record, name: str, names: Sequence[str]) -> ChannelFinding:
    observed, expected = float(channel["observed"]), float(channel["expected"])
    if channel["breach"] or not (channel["alarm"] or channel["told"]):
        return ChannelFinding(name, observed, expected, "limit")
    reason = Reason(channel["cause"] if sensor["firing"] else channel["told"])
    if reason in (Reason.HIGH, Reason.LOW) and channel["two_sided"] and not channel["direction"]:
        reason = Reason.NOISY
    if reason == Reason.MISSING:
        return ChannelFinding(
            name, math.nan if channel["alarm"] or channel["retired"] else observed, expected, "missing"
        )
    if reason == Reason.OVERDUE:
        return _overdue(sensor, channel, ChannelFinding(name, observed, expected, "overdue"))
    rates = (float(channel["rise_rate"]), float(channel["expected_rate"])) if channel["counter"] else None
    if rates and channel["way"]:
        reaches = _reaches(sensor, channel, rates[0])
        return ChannelFinding(name, observed, expected, _why(reason), rates, reaches=reaches, store=True)
    # The latest reading may not show the fault, unless a threshold judges that reading alone.
    hidden = bool(channel["dormant"] or channel["back"]) and not sensor["threshold"] > 0
    gradual = hidden or bool(channel["gradual"])
    if is_out_of_step(reason):
        peer = names[channel["partner"] - 1] if channel["partner"] else None
        return ChannelFinding(name, observed, expected, _why(reason), rates, peer, gradual)
    if reason not in (Reason.HIGH, Reason.LOW):
        return ChannelFinding(name, observed, expected, _why(reason), rates)
    if channel["trending"] and not (rates or hidden):
        return _trend(sensor, channel, name, observed, expected)
    return ChannelFinding(name, observed, expected, _why(reason), rates, gradual=gradual)


def _why(reason: Reason) -> Why:
    return "out of step" if is_out_of_step(reason) else cast(Why, reason.name.lower())


def _overdue(sensor: Record, channel: Record, found: ChannelFinding) -> ChannelFinding:
    if not (sensor["firing"] and channel["alarm"]):
        return found
    if channel["way"]:
        reaches = _reaches(sensor, channel, float(channel["rise_rate"]))
        return replace(found, expected=float(channel["furthest"] * channel["way"]), reaches=reaches, store=True)
    wait = max(sensor["elapsed"] - channel["swung_at"], channel["lull"] * sensor["cadence"])
    return replace(found, waits=(float(wait), float(channel["interval"])))


def _trend(sensor: Record, channel: Record, name: str, observed: float, expected: float) -> ChannelFinding:
    """The fault's own slope comes on top of the growth that the channel has always had."""
    slope = float(channel["unit"] * (line.slope(channel["trend"]) + line.growth(channel["level"])))
    reaches = _reaches(sensor, channel, slope)
    return ChannelFinding(name, observed, expected, "rising" if slope > 0 else "falling", slope=slope, reaches=reaches)


def _reaches(sensor: Record, channel: Record, slope: float) -> tuple[float, int] | None:
    limit = float(channel["high"] if slope > 0 else channel["low"])
    seconds = (limit - float(channel["observed"])) / slope if slope else math.inf
    return (limit, int(sensor["time"]) + round(seconds * SECOND)) if 0 <= seconds < FORESIGHT else None

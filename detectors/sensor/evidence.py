"""The kinds of evidence against a channel, each held against what that channel has shown before.

A kind's bar combines its mean size, a high quantile and the peak, so one scale fits quiet and spiky channels.
"""

from typing import NamedTuple

import numpy as np

from detectors.sensor.lanes import (
    WIDTH,
    Lanes,
    compiled,
    load,
    magnitude,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where_less,
)
from detectors.sensor.records import INCIDENTS, Record
from detectors.sensor.units import OPENING, SETTLING


class Rule(NamedTuple):
    """How one kind of evidence is weighed. A larger multiple means fewer alerts of that kind, true and false."""

    weight: float  # of the evidence over its bar
    rate: float  # of smoothing: lower sees smaller lasting faults, later
    mean: float  # the bar's multiple of the evidence's mean size,
    quantile: float  # of its quantile,
    peak: float  # of its peak on that side,
    step: float  # of the channel's smallest step,
    floor: float  # and a constant
    drift: float  # how far the bar is raised for a channel that wanders, most while it is young
    cap: float  # the multiple of the bar that one fault can teach the peak
    patience: float  # the age, in readings, at which a new peak is learned only by half


# fmt: off
KINDS = {
    #                   weight  rate mean quant. peak  step floor drift   cap patience
    "surprise":    Rule(1.15,     1,  6.5, 2.54, 1.41, 0.65,    0,    0,  6.2,   7800),  # the forecast's error
    "roughness":   Rule(1.06,  0.34,  7.1, 1.45, 2.17, 0.75,    0,    0, 2.49,   9400),  # the same, smoothed
    "deviation":   Rule(1.57,     1,  7.6, 1.18, 1.26, 1.73,    0, 2.05,  4.1,  16000),  # from the baseline
    "shift":       Rule( 3.4,   0.1,  5.5,  3.0, 1.18, 0.38,    0, 2.12, 1.18,   1700),  # less the partner's part
    "creep":       Rule(2.25,  0.02,  6.6, 0.61,  3.8, 0.16,    0, 0.87, 1.27,   4600),  # the deviation, lasting
    "extreme":     Rule(0.87,     1,  9.4, 1.85, 1.87, 0.89,    0,  4.2, 2.54,  15000),  # from the plain level
    "offset":      Rule( 1.8,     1,  4.9,  9.3,    2,  0.3,    0, 1.13, 1.95,    440),  # from the reconstruction
    "disturbance": Rule(0.72,  0.87,  4.1,  4.5, 1.65, 0.48,    0, 1.81,  4.1,   9700),  # its size of late
    "novelty":     Rule(2.53,     1, 2.61,  2.2,  2.7,    0, 1.16,  3.1, 2.23,    850),  # of the network's code
    "strangeness": Rule( 3.0, 0.036, 1.95,  3.1, 1.35,    0, 1.39,  5.1, 2.14,   2300),  # the same, lasting
    "stuck":       Rule( 1.2,     1,  6.5, 2.47, 2.66,    0, 0.36,    0,  3.0,  59000),  # equal readings in a row
}
# fmt: on
TWO_SIDED = ("deviation", "shift", "creep", "extreme", "offset")  # these take a lane for up and one for down
LANES = [name for name in KINDS for _ in range(1 + (name in TWO_SIDED))]
SIDES = np.array([-1 if name in LANES[:lane] else name in TWO_SIDED for lane, name in enumerate(LANES)], np.float32)
WEIGHT, RATE, MEAN, QUANTILE, PEAK, STEP, FLOOR, DRIFT, CAP, PATIENCE = np.array(
    [KINDS[name] for name in LANES], np.float32
).T.copy()
SHIFTS = LANES.index("shift"), LANES.index("shift") + 1
SLOW = np.array([name in ("creep", "strangeness") for name in LANES], np.float32)
FLAG_WEIGHT = np.array([3.0 * (name == "creep") for name in LANES], np.float32)  # of a 0/1 channel

FLAG_STEP = 1.5  # stands for the smallest step of a 0/1 channel
FLAG_BLIPS = 0.5  # bars of creep that count for nothing on such a channel: it may blip, but not stay
FIRST_STEP = 0.57  # the share of its step that shields a channel that had never moved: a first move alerts
WILDEST = 100.0  # bars: more ranks the wildest faults apart, and takes longer to forget them
RECENT_RATE = 0.19  # of the short mean that shows smoothed evidence to be out of date
FADING, FADING_RATE = 0.82, 0.14  # evidence that falls below this share is let go at this rate, so ends are prompt
YOUNG = 400  # the age around which bars are raised for want of history
YOUNG_MARGIN = 0.24  # at that age
OLD_DRIFT = 0.044  # the share of the allowance for wander that age never takes away
SLOW_DRIFT = 0.66  # a further allowance on the slow kinds, which even mild wander builds up

MEAN_CAP = 0.59  # bars: the most that one reading adds to the mean
TAIL = 0.0081  # the share of readings above the quantile
YOUNG_TAIL = 4.1  # over the age, added to it: an early quantile cannot be far out, and must be able to come down
QUANTILE_GAIN, QUANTILE_RATE = 18, 0.00036  # its step over the readings seen, and its least step
QUANTILE_LEAP, QUANTILE_CAP = 0.59, 16.0  # it may step by a share of the evidence, up to so many bars, to leave zero
DRAFT = 80  # readings before the quantile takes effect, so that a fault does not raise its own bar
DRAFT_SHARE = 0.07  # what is kept of a draft during a fault: more ends long faults sooner, false ones too
BLOCK = 86  # calm readings before a peak takes effect
BLIP = 14  # hot readings; a longer fault teaches the peak no more than the bar, or it would hide its own return
YOUNG_CAP = 340  # the age below which one fault can teach over twice the cap
PEAK_LIFE, PEAK_AGES = 14000, 3.4  # a peak fades over this many readings, or this many times the age if less

NOTABLE = 0.4  # the strength from which a kind counts as part of an incident's pattern
PARDON = 0.5  # the strength left to a pattern that was called normal; about three times its size alerts again


@compiled
def smooth(channel: Record, raw: Lanes, bar: Lanes) -> Lanes:
    if channel.age > OPENING:
        raw = minimum(maximum(raw, bar * -WILDEST), bar * WILDEST)
    smoothed, rate = load(channel.smoothed, 0), load(RATE, 0)
    recent = load(channel.recent, 0) + (raw - load(channel.recent, 0)) * RECENT_RATE
    if channel.hot:
        rate = where_less(recent * smoothed, smoothed * smoothed * FADING, maximum(rate, FADING_RATE), rate)
    smoothed = smoothed * (1 - rate) + raw * rate
    store(channel.recent, 0, _flushed(recent))
    store(channel.smoothed, 0, _flushed(smoothed))
    return smoothed


@compiled
def _flushed(lanes: Lanes) -> Lanes:
    """Numbers that decay for ever would end up subnormal, which is slow."""
    return where_less(magnitude(lanes), 1e-15, 0, lanes)


@compiled
def bars(channel: Record) -> Lanes:
    step = (channel.settled_step or channel.step * FIRST_STEP) if channel.analogue else FLAG_STEP
    floor = load(STEP, 0) * step + load(FLOOR, 0) + 1e-9
    mean, peak = load(MEAN, 0) * load(channel.mean, 0), load(PEAK, 0) * load(channel.peak, 0)
    quantile = load(QUANTILE, 0) * load(channel.quantile, 0)
    youth = np.sqrt(YOUNG / channel.age)
    wander = min((channel.wander / (channel.typical + 1e-30)) ** 2, 1.0)  # near 0 for noise, 1 for a random walk
    allowance = load(DRIFT, 0) * (wander**2 * (youth + OLD_DRIFT)) + load(SLOW, 0) * (wander * SLOW_DRIFT) + 1
    return (
        sqrt(floor * floor + mean * mean + quantile * quantile + peak * peak) * allowance * (1 + YOUNG_MARGIN * youth)
    )


@compiled
def strengths(channel: Record, evidence: Lanes, bar: Lanes) -> Lanes:
    if channel.analogue:
        return minimum(maximum(evidence, 0) / bar * load(WEIGHT, 0), 1e3)
    return maximum(evidence / bar - FLAG_BLIPS, 0) * load(FLAG_WEIGHT, 0)


@compiled
def blames(channel: Record, evidence: Lanes, strength: Lanes, direction: float) -> Lanes:
    """The strengths that the user cares about: on the side that matters, and beyond what they have called normal."""
    notable = where_less(NOTABLE, strength, evidence, 0)
    store(channel.notable, 0, notable)
    if channel.grace:
        channel.grace -= 1
        store(channel.pardoned, 0, maximum(load(channel.pardoned, 0), notable))
    blame = minimum(strength, maximum(evidence, 0) * PARDON / (load(channel.pardoned, 0) + 1e-20))
    return where_less(0, load(SIDES, 0) * direction, blame, 0) if direction else blame


@compiled
def learn(channel: Record, evidence: Lanes, bar: Lanes, rate: float, trusting: bool) -> None:
    """While `trusting`, there is no bar yet worth the name, and all is learned at once and in full."""
    size, bar = magnitude(evidence), splat(1e30) if trusting else bar
    mean = load(channel.mean, 0)
    store(channel.mean, 0, _flushed(mean + (minimum(size, bar * MEAN_CAP) - mean) * rate))
    capped = minimum(evidence, bar * load(CAP, 0) * (1 + YOUNG_CAP / channel.age))
    highest = maximum(load(channel.block_peak, 0), capped)
    store(channel.block_peak, 0, minimum(highest, bar) if channel.held > BLIP else highest)

    draft, step = load(channel.draft, 0), max(min(QUANTILE_GAIN / channel.settled, 0.25), QUANTILE_RATE)
    raised = minimum(size, draft + maximum(draft, minimum(size, bar * QUANTILE_CAP) * QUANTILE_LEAP) * step)
    draft = _flushed(where_less(draft, size, raised, draft * (1 - step * (TAIL + YOUNG_TAIL / (channel.age + 30)))))
    if trusting or channel.age % DRAFT == 0:
        if channel.hot:
            share = 0.0 if channel.held > BLIP and channel.age < SETTLING else DRAFT_SHARE
            draft = load(channel.quantile, 0) * (1 - share) + draft * share
        store(channel.quantile, 0, draft)
    store(channel.draft, 0, draft)

    channel.block += not channel.hot
    if channel.block >= BLOCK:
        peak, fading = load(channel.peak, 0), BLOCK / min(PEAK_LIFE, PEAK_AGES * channel.age)
        change = load(channel.block_peak, 0) - peak
        store(channel.peak, 0, peak + change * where_less(0, change, 1 / (channel.age / load(PATIENCE, 0) + 1), fading))
        store(channel.block_peak, 0, splat(0))
        channel.block = 0


@compiled
def start_over(channel: Record, learning: bool) -> None:
    """The channel has a new normal. The change is learned as a peak, unless it came while learning."""
    store(channel.smoothed, 0, splat(0))
    store(channel.recent, 0, splat(0))
    channel.block = BLOCK
    if learning:
        store(channel.block_peak, 0, load(channel.peak, 0))
        store(channel.draft, 0, load(channel.quantile, 0))


@compiled
def tighten_shift(channel: Record, share: float) -> None:
    """A partner will explain much of the shift from now on, which its bar would take thousands of readings to learn."""
    for lane in SHIFTS:
        for learned in (
            channel.smoothed,
            channel.mean,
            channel.quantile,
            channel.draft,
            channel.peak,
            channel.block_peak,
        ):
            learned[lane] *= share


@compiled
def record_pattern(channel: Record, incident: int, opening: bool) -> None:
    start = incident % INCIDENTS * WIDTH
    store(
        channel.incidents,
        start,
        maximum(splat(0) if opening else load(channel.incidents, start), load(channel.notable, 0)),
    )

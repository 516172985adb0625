"""Each lane of evidence against the channel's own past, so that nothing assumes what its noise is like.

A lane has two peaks on each side. The record is the most that it has reached of late. The usual peak rises only
towards what has been reached twice, so one fault does not hide the next, and what keeps happening becomes normal.
"""

import math

from detectors.sensor import clock
from detectors.sensor.evidence.kinds import DEVIATION, LANES, LONG, LOOKBACK, MEDIUM, RELATIVE, SCALE, SIDED, without
from detectors.sensor.lanes import (
    WIDTH,
    Lanes,
    compiled,
    exp,
    inverse_root,
    least,
    load,
    magnitude,
    maximum,
    minimum,
    octaves,
    splat,
    store,
    where_less,
)
from detectors.sensor.records import Record
from detectors.sensor.scalars import NORMAL, from_half

BEND = 6.0  # standard deviations beyond which a reading adds to an average only by its square root
LEAST_SCATTER = 0.05  # of a relative kind, whose values are about 1: keeps a perfectly steady one from alerting on dust
HABIT = 0.4  # the share of the way, by ratio, that the usual peak goes towards one reached again
FORGETTING = 0.75  # the power of a channel's age by which a peak that never returns shrinks
DRIFT = 0.4  # octaves for each time scale, by which a wandering channel may pass its peaks in its first days
VIEWS = 4
LOWEST, HIGHEST = -3.0, 5.0  # octaves about a peak that the judge can tell apart
OVER_USUAL, OVER_RECORD, USUAL, OVER_MEAN = range(0, VIEWS * LANES, LANES)  # places among the judge's inputs
OF_PEERS = 1 - without("peers")
WILDEST = 1e6  # standard deviations, so that squares stay finite


@compiled
def weigh(design: Record, sensor: Record, channel: Record, turn: Record) -> None:
    """Average the turn's evidence into the channel's lanes, and give the judge four views of each."""
    # A spread from few readings may be far too small, so it cannot make any of them very large.
    early = math.sqrt(channel.studied) * (channel.studied > WIDTH // 2)
    relative_limit = WILDEST if channel.studied > clock.trial(sensor) else early
    plain_limit = WILDEST if channel.age > clock.trial(sensor) else early
    over_usual = over_record = over_mean = splat(LOWEST)
    for start in range(0, LANES, WIDTH):
        raw = load(turn.raw, start)
        relative = (raw - load(channel.centre, start)) / (load(channel.scatter, start) * NORMAL + LEAST_SCATTER)
        value = where_less(0, load(RELATIVE, start), relative, raw) * load(design.used, start)
        limit = where_less(0, load(RELATIVE, start), relative_limit, plain_limit)
        value = where_less(channel.intact, load(LOOKBACK, start), 0, minimum(maximum(value, splat(0) - limit), limit))
        value = where_less(0, load(SCALE, start), value * inverse_root(magnitude(value) * (1 / BEND) + 1), value)
        smoothed = load(channel.smoothed, start)
        smoothed = smoothed + (value + 1e-20 - smoothed) * load(sensor.rates, start)
        store(channel.smoothed, start, smoothed)
        above, below = maximum(smoothed, 0), maximum(splat(0) - smoothed, 0) * load(SIDED, start)
        store(channel.block, start, maximum(load(channel.block, start), above))
        store(channel.block, LANES + start, maximum(load(channel.block, LANES + start), below))

        floor, size = load(sensor.floors, start), octaves(above + below + 1e-9)
        usual = where_less(0, below, load(channel.usual_peak, LANES + start), load(channel.usual_peak, start))
        record = where_less(0, below, load(channel.record_peak, LANES + start), load(channel.record_peak, start))
        usual, record = octaves(maximum(usual, floor)), octaves(maximum(record, floor))
        # A relative kind says nothing until it knows its own mean and spread.
        ready = maximum(load(LOOKBACK, start) * 1.5, load(RELATIVE, start) * clock.trial(sensor))
        size = where_less(channel.studied, ready, -99, size)
        size = where_less(0, load(OF_PEERS, start) * (not turn.explained), -99, size)
        size = size - load(SIDED, start) * load(SCALE, start) * (turn.unproven * DRIFT)
        over_usual, over_record = maximum(over_usual, size - usual), maximum(over_record, size - record)
        mean = octaves(maximum(load(channel.mean_size, start), floor * 0.15))
        over_mean = maximum(over_mean, size - mean)
        store(turn.inputs, OVER_MEAN + start, minimum(maximum(size - mean, 0), 8))
        store(turn.inputs, start, _bounded(size - usual))
        store(turn.inputs, LANES + start, _bounded(size - record))
        store(turn.inputs, 2 * LANES + start, _bounded(usual - octaves(floor)))
    turn.strongest[0], turn.strongest[1] = _most(over_usual), _most(over_record)
    turn.strongest[2] = _most(over_mean)


@compiled
def _most(ratios: Lanes) -> float:
    return float(min(-least(splat(0) - ratios), 1.5 * HIGHEST))


@compiled
def _bounded(ratio: Lanes) -> Lanes:
    return minimum(maximum(ratio, LOWEST), HIGHEST)


@compiled
def usual(sensor: Record, channel: Record, lane: int, below: bool) -> float:
    return float(max(from_half(channel.usual_peak[int(below), lane]), sensor.floors[lane]))


@compiled
def crept(channel: Record) -> float:
    """The longest deviation over its record of some days ago, which a fault that grows slowly has not yet raised."""
    off = channel.smoothed[DEVIATION + LONG]
    return float(abs(off) / max(channel.old_records[int(off < 0)], clock.LEAST_PEAK))


@compiled
def learn(sensor: Record, channel: Record, turn: Record) -> None:
    """Peaks take effect a block or two late, so a fault does not soon raise its own bar. Blocks grow to 90 minutes."""
    channel.studied += 1
    if channel.studied == clock.trial(sensor) and clock.is_new_cadence(sensor):
        channel.studied //= 2  # At a far faster cadence, a trial would be over before the work had come round.
    trusting = channel.studied <= clock.trial(sensor)
    if turn.slack < turn.spread:  # Slack hushes the evidence, and ordinary noise would seem loud after days of that.
        _learn_means(sensor, channel, turn, trusting)
    channel.blocked += 1
    if channel.blocked >= min(sensor.spans[LONG] / 4, channel.studied / 8) + clock.SHORT_SPAN:
        # A fault that grows over days must not raise the bar of the longest scale as it goes.
        _close_block(sensor, channel, trusting, MEDIUM if turn.drifts else LONG)


@compiled
def _learn_means(sensor: Record, channel: Record, turn: Record, trusting: bool) -> None:
    rate = 1 / min(channel.studied / 2 + 0.5, sensor.level_span)
    slow = 1 / min(channel.settled / 2 + 0.5, 4 * sensor.level_span)
    for start in range(0, LANES, WIDTH):
        centre, scatter = load(channel.centre, start), load(channel.scatter, start)
        reach = splat(WILDEST) if trusting else (scatter + LEAST_SCATTER) * (2 * BEND)
        off = minimum(maximum(load(turn.raw, start) - centre, splat(0) - reach), reach)
        pace = where_less(channel.intact, load(LOOKBACK, start), 0, rate)
        store(channel.centre, start, centre + (off + 1e-20) * pace)
        store(channel.scatter, start, scatter + (magnitude(off) + 1e-20 - scatter) * pace)
        mean = load(channel.mean_size, start)
        size = minimum(magnitude(load(channel.smoothed, start)), mean * 4 + load(sensor.floors, start))
        store(channel.mean_size, start, mean + (size + 1e-20 - mean) * slow)


@compiled
def _close_block(sensor: Record, channel: Record, trusting: bool, longest: int) -> None:
    # A half has too few digits to fade a little every block, so it fades by more in a share of the blocks.
    channel.owed += channel.blocked / min(channel.settled + 2 * WIDTH, sensor.horizon)
    fading = channel.owed if channel.owed > 1 / WIDTH else 0.0
    _follow_records(sensor, channel)
    channel.owed, channel.blocked = channel.owed - fading, 0
    for start in range(0, 2 * LANES, WIDTH):
        block, pending = load(channel.block, start), load(channel.pending, start)
        if fading:
            _fade(sensor, channel, start, fading)
        closes = where_less(longest, load(SCALE, start % LANES), 0, 1)
        _raise(sensor, channel, start, (block if trusting else pending) * closes, trusting)
        store(channel.pending, start, where_less(0, closes, block * (not trusting), pending))
        store(channel.block, start, where_less(0, closes, 0, block))


@compiled
def _follow_records(sensor: Record, channel: Record) -> None:
    """Once the channel has seen a week, its old records take days to double."""
    growth = 1 + channel.blocked / (2 * sensor.level_span)
    for side in range(2):
        record = max(from_half(channel.record_peak[side, DEVIATION + LONG]), sensor.floors[DEVIATION + LONG])
        most = channel.old_records[side] * growth if channel.studied > 4 * sensor.level_span else math.inf
        channel.old_records[side] = min(record, most)


@compiled
def _fade(sensor: Record, channel: Record, start: int, fading: float) -> None:
    floor = load(sensor.floors, start % LANES)
    usual, record = maximum(load(channel.usual_peak, start), floor), maximum(load(channel.record_peak, start), floor)
    store(channel.usual_peak, start, usual * (1 - fading * FORGETTING))
    store(channel.record_peak, start, record * _power(usual / record, fading * FORGETTING))


@compiled
def _power(base: Lanes, exponent: float) -> Lanes:
    return exp(octaves(base) * (exponent * math.log(2)))


@compiled
def _raise(sensor: Record, channel: Record, start: int, peak: Lanes, trusting: bool) -> None:
    usual, record = load(channel.usual_peak, start), load(channel.record_peak, start)
    lowest = maximum(usual, load(sensor.floors, start % LANES))
    again = minimum(peak, record)
    raised = where_less(lowest, again, lowest * _power(maximum(again / lowest, 1), HABIT), usual)
    raised = maximum(usual, peak) if trusting else raised
    store(channel.usual_peak, start, raised)
    store(channel.record_peak, start, maximum(maximum(record, peak), raised))


@compiled
def rescale(channel: Record, spread: float) -> None:
    """Peaks are measured in spreads. When the spread has doubled, what happened before it did counts for half."""
    if spread > 2 * channel.peak_spread:
        share = max(channel.peak_spread / spread, 1 / WILDEST)
        for start in range(0, 2 * LANES, WIDTH):
            store(channel.usual_peak, start, load(channel.usual_peak, start) * share)
            store(channel.record_peak, start, load(channel.record_peak, start) * share)
        channel.peak_spread = spread


@compiled
def discard(channel: Record) -> None:
    """What has led up to this reading is neither evidence nor a lesson."""
    for start in range(0, 2 * LANES, WIDTH):
        store(channel.block, start, splat(0))
        store(channel.pending, start, splat(0))
    clear(channel)


@compiled
def clear(channel: Record) -> None:
    """What came before this reading no longer bears on what comes after."""
    channel.intact = channel.suspect = channel.onset = channel.afterglow[0] = channel.afterglow[1] = 0
    for start in range(0, LANES, WIDTH):
        store(channel.smoothed, start, splat(0))


@compiled
def tolerate(channel: Record) -> None:
    """Take the evidence as it stands for usual, on either side, so that its undoing is no fault either."""
    for start in range(0, 2 * LANES, WIDTH):
        present = magnitude(load(channel.smoothed, start % LANES)) * (splat(1) - load(RELATIVE, start % LANES)) * 1.5
        store(channel.usual_peak, start, maximum(load(channel.usual_peak, start), present))
        store(channel.record_peak, start, maximum(load(channel.record_peak, start), present))

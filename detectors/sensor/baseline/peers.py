"""What a channel should read, given the others: along a line through all of them, or along a curve on one.

The line sees a balance among several channels. The curve sees operating modes and a channel that another drives.
Channels are compared in groups of sixteen neighbours.
"""

import math

import numpy as np

from detectors.sensor import clock
from detectors.sensor.baseline import units
from detectors.sensor.evidence import peaks, runs
from detectors.sensor.evidence.kinds import DEVIATION
from detectors.sensor.lanes import WIDTH, allocating, compiled, load, splat, store, total, where_less
from detectors.sensor.records import KNOTS, Record
from detectors.sensor.scalars import NORMAL, TINY, clip, within

REFIT = 256  # readings between solutions: more is cheaper, and slower to follow
USEFUL = 0.7  # peers count once their error is below this share of the baseline's; a new partner must win by as much
STRAY = 1.5  # times its usual peak, beyond which a channel misleads the others
TAME = 6.0  # standard deviations: the most that one channel can move the others' expectations


@compiled
def expect(sensor: Record, channels: np.ndarray, turns: np.ndarray, room: np.ndarray) -> None:
    """Set what the others imply for each turn. Row n of `room` holds group n; an absent channel is as it last was."""
    for group in range(0, sensor.width, WIDTH):
        store(room[group // WIDTH].others, 0, splat(0))
        store(room[group // WIDTH].strays, 0, splat(0))
        store(room[group // WIDTH].blamed, 0, splat(0))
        store(room[group // WIDTH].off_curve, 0, splat(math.inf))
    for place in range(sensor.width):
        channel = channels[sensor.first + place]
        room[place // WIDTH].others[place % WIDTH] = _centred(channel, channel.latest, place)
    for turn in turns:
        channel, shared, lane = channels[sensor.first + turn.place], room[turn.place // WIDTH], turn.place % WIDTH
        shared.others[lane] = _centred(channel, turn.number, turn.place)
        shared.strays[lane] = shared.others[lane] * (_over_peak(sensor, channel, turn) > STRAY)
        turn.staggered, turn.stale, turn.alone = False, False, channel.partner == 0 and channel.joint > REFIT
        if len(turns) < sensor.width and channel.partner:
            _note_absences(sensor, channels, turn)
    worst, mended = 0.0, 0  # The latter has a bit for each group whose relations must be learned afresh.
    for turn in turns:
        channel, shared, lane = channels[sensor.first + turn.place], room[turn.place // WIDTH], turn.place % WIDTH
        _predict(sensor, channels, turn, shared.others)
        if turn.on_curve:
            shared.off_curve[lane] = turn.misfit
        if turn.explained and (channel.held or turn.misfit > TAME):
            shared.blamed[lane], shared.implied[lane] = turn.misfit, _centred(channel, turn.by_peers, turn.place)
            worst = max(worst, turn.misfit)
    for turn in turns:
        shared = room[turn.place // WIDTH]
        if STRAY * turn.misfit < worst:  # A channel that fits far worse is taken to read what it should have.
            implied, read = load(shared.implied, 0), load(shared.others, 0)
            store(turn.corrected, 0, where_less(STRAY * turn.misfit, load(shared.blamed, 0), implied, read))
            _predict(sensor, channels, turn, turn.corrected)
        channel = channels[sensor.first + turn.place]
        channel.residual, channel.counted = turn.residual, turn.number - turn.by_peers
        turn.unrelated = _is_mended(channel, turn)
        channel.former_misfit *= not turn.unrelated
        mended |= turn.unrelated << (turn.place // WIDTH)
        _decide_trust(sensor, channels, turn, shared)
    if mended:
        for turn in turns:
            turn.explained &= not mended & (1 << (turn.place // WIDTH))


@compiled
def _is_mended(channel: Record, turn: Record) -> bool:
    """Whether an accepted change to the channel's relation has just been undone, which is no news."""
    undone = channel.former_misfit != 0 and 0.5 < -turn.residual / channel.former_misfit < 2
    return bool(undone and turn.explained and turn.misfit > TAME / 2)


@compiled
def forget(sensor: Record, channels: np.ndarray, place: int) -> None:
    """Learn the relations in this channel's group afresh."""
    start = place // WIDTH * WIDTH
    for index in range(sensor.first + start, sensor.first + min(start + WIDTH, sensor.width)):
        channels[index].joint = channels[index].partner = 0


@compiled
def _note_absences(sensor: Record, channels: np.ndarray, turn: Record) -> None:
    """A peer that is not in this reading may have moved meanwhile, and one that has gone is no guide at all."""
    channel, start = channels[sensor.first + turn.place], turn.place // WIDTH * WIDTH
    for place in range(start, min(start + WIDTH, sensor.width)):
        peer = channels[sensor.first + place]
        absent = sensor.seen - peer.last_seen
        counts = abs(channel.slopes[place - start]) * peer.amplitude > channel.line_spread
        if absent and (counts or place + 1 == channel.partner):
            turn.staggered = True
            turn.stale |= channel.gap <= absent <= clock.BREAK
            turn.alone |= runs.is_gone(sensor, peer)


@compiled
def _predict(sensor: Record, channels: np.ndarray, turn: Record, group: np.ndarray) -> None:
    channel = channels[sensor.first + turn.place]
    turn.by_line = turn.by_curve = turn.by_peers = channel.mean + total(load(channel.slopes, 0) * load(group, 0))
    turn.peer_spread, turn.knot, turn.on_curve = channel.line_spread, -1, False
    if channel.partner:
        place = channel.partner - 1
        theirs = channels[sensor.first + place].mean + group[place % WIDTH]
        _follow_curve(channel, turn, (theirs - channel.curve_centre) / channel.curve_width + KNOTS / 2)
    turn.by_peers = units.feasible(channel, turn.by_peers)
    turn.residual = channel.residual if turn.stale else turn.number - turn.by_peers
    if turn.stale:
        turn.by_peers = turn.number - channel.counted
    elif turn.staggered:  # The peers may have yet to report the same move, so a misfit counts once it shows twice.
        turn.by_peers = turn.number - clip(turn.residual, min(channel.residual, 0), max(channel.residual, 0))
    useful = min(channel.line_error, channel.curve_error) < USEFUL * channel.typical / NORMAL
    turn.explained = useful and channel.partner > 0 and channel.joint > REFIT // 2 and not (turn.unproven or turn.alone)
    turn.misfit = abs(turn.number - turn.by_peers) / (spread(channel, turn) + TINY)


@compiled
def spread(channel: Record, turn: Record) -> float:
    """Of the channel about what its peers imply. A channel that is rounded cannot fit them closely."""
    return float(turn.peer_spread + channel.settled_step / 3)


@compiled
def _decide_trust(sensor: Record, channels: np.ndarray, turn: Record, shared: Record) -> None:
    """Decide whether the others are to be believed about this reading."""
    channel = channels[sensor.first + turn.place]
    if not turn.explained:
        turn.drives = turn.misled = False
        return
    partner, lane = channels[sensor.first + channel.partner - 1], (channel.partner - 1) % WIDTH
    # Where a curve is flat, as a turbine's is in a gale, the follower says little about the channel that drives it.
    turn.drives = partner.partner == turn.place + 1 and turn.misfit > max(2 * shared.off_curve[lane], 1)
    # A channel that has gone wrong is no guide to one that reads as usual, or that is nearer its own baseline.
    pull = total(load(channel.slopes, 0) * load(shared.strays, 0))
    turn.misled = shared.strays[lane] != 0 or abs(pull) > turn.peer_spread
    if turn.misled and (
        _over_peak(sensor, channel, turn) < 1 or abs(turn.number - turn.by_peers) > abs(turn.deviation)
    ):
        turn.explained, turn.by_peers = False, turn.number


@compiled
def _over_peak(sensor: Record, channel: Record, turn: Record) -> float:
    return float(abs(turn.deviation) / (turn.spread * peaks.usual(sensor, channel, DEVIATION, turn.deviation < 0)))


@compiled
def _centred(channel: Record, number: float, place: int) -> float:
    return within(
        number - channel.mean,
        TAME * max(math.sqrt(channel.covariances[place % WIDTH]), channel.amplitude) + channel.step,
    )


@compiled
def _follow_curve(channel: Record, turn: Record, place: float) -> None:
    turn.knot = clip(place, 0.0, KNOTS - 1.001)
    left = int(turn.knot)
    share = turn.knot - left
    near = left + (share > 0.5)
    if channel.knot_counts[near] > 3:
        turn.by_curve = channel.knots[near]
        if channel.knot_counts[left] and channel.knot_counts[left + 1]:
            turn.by_curve = channel.knots[left] * (1 - share) + channel.knots[left + 1] * share
        # A curve may sharpen the line, but not overrule one that fits the reading far better.
        worse = abs(turn.number - turn.by_curve) > abs(turn.number - turn.by_line) + TAME / 2 * channel.line_spread
        if min(channel.curve_error, channel.knot_errors[near]) < channel.line_error * USEFUL and not worse:
            turn.by_peers, turn.on_curve = turn.by_curve, True
            turn.peer_spread = max(NORMAL * channel.knot_errors[near], channel.curve_error / 2)


@compiled
def learn(sensor: Record, channel: Record, turn: Record, group: np.ndarray) -> None:
    reach = TAME * (channel.amplitude + channel.step)
    channel.joint += 1
    rate, own = 1 / min(channel.joint, 4 * sensor.level_span), group[turn.place % WIDTH]
    channel.mean += rate * (own if channel.joint > 1 else turn.number - channel.mean)
    row = load(channel.covariances, 0)
    store(channel.covariances, 0, row + (load(group, 0) * own + 1e-20 - row) * rate)
    bends = load(channel.bends, 0)
    store(channel.bends, 0, bends + (load(group, 0) * load(group, 0) * own + 1e-20 - bends) * rate)
    if turn.stale or turn.alone:
        return
    rate = 1 / min(channel.joint / 4 + 1, sensor.level_span)
    if turn.explained:  # A fault that has not been noticed yet must not become the relation.
        reach = TAME * max(turn.peer_spread, min(channel.line_error, channel.curve_error)) + channel.step
    by_line, by_curve = within(turn.number - turn.by_line, reach), within(turn.number - turn.by_curve, reach)
    channel.line_error += rate * (abs(by_line) - channel.line_error)
    channel.curve_error += rate * (abs(by_curve) - channel.curve_error)
    channel.line_spread = NORMAL * channel.line_error
    for knot in range(int(turn.knot), int(turn.knot) + 2 * (turn.knot >= 0)):
        share = 1 - abs(turn.knot - knot)
        if share > 0.2:
            count = channel.knot_counts[knot] = min(channel.knot_counts[knot] + 1, 255)
            channel.knots[knot] += (
                share / count * by_curve if count > 4 else (turn.number - channel.knots[knot]) / count
            )
            channel.knot_errors[knot] += (1 / count if count > 32 else min(2 / count, 1)) * (
                abs(by_curve) - channel.knot_errors[knot]
            )


@compiled
def is_due(sensor: Record) -> bool:
    young = 32 <= sensor.age < REFIT and sensor.age & (sensor.age - 1) == 0
    return bool(sensor.width > 1 and (young or sensor.age % REFIT == 0))


@allocating
def refit(sensor: Record, channels: np.ndarray) -> None:
    """Each channel's regression on the rest is a row of the inverse of their correlations."""
    for start in range(0, sensor.width, WIDTH):
        size, first = min(WIDTH, sensor.width - start), sensor.first + start
        spreads, matrix = np.empty(size), np.empty((size, size))
        for row in range(size):
            spreads[row] = math.sqrt(channels[first + row].covariances[row]) + TINY
        for row in range(size):
            for column in range(row + 1):
                one, other = channels[first + row], channels[first + column]
                gone = runs.is_gone(sensor, one) or runs.is_gone(sensor, other)
                both = 0.0 if gone else one.covariances[column] + other.covariances[row]
                matrix[row, column] = matrix[column, row] = within(both / 2 / spreads[row] / spreads[column], 1.0)
            matrix[row, row] = 1 + size / (channels[first + row].joint + 1) + 1e-5
        for row in range(size):
            _choose_partner(channels, first, start, row, matrix, spreads)
            # It has dropped out of the regressions, so it waits for the next ones when it comes back.
            channels[first + row].partner *= not runs.is_gone(sensor, channels[first + row])
        sound = _invert(matrix)
        for row in range(size):
            for column in range(size):
                slope = -matrix[row, column] / matrix[row, row] * spreads[row] / spreads[column]
                channels[first + row].slopes[column] = slope if sound and row != column else 0.0


@compiled
def _choose_partner(
    channels: np.ndarray, first: int, start: int, row: int, correlations: np.ndarray, spreads: np.ndarray
) -> None:
    """The curve starts afresh with a new partner, or with one that has outgrown it."""
    channel, best, least = channels[first + row], -1, math.inf
    for column in range(len(spreads)):
        # A curve that falls and rises again shows only in the correlation with the partner's square.
        straight, skew = correlations[row, column], channels[first + column].bends[column] / spreads[column] ** 3
        bent = channel.bends[column] / (spreads[row] * spreads[column] ** 2) - straight * skew
        left = (1.01 - straight**2) * (1 - min(bent**2 / (2 + skew**2), 0.9))
        left *= USEFUL if channel.partner == start + column + 1 else 1
        if column != row and left < least and spreads[column] > 100 * TINY:
            best, least = column, left
    if best < 0:
        return
    centre, width = channels[first + best].mean, spreads[best] * TAME / KNOTS
    outgrown = not 0.6 < width / (channel.curve_width + 1e-30) < 1.6 or abs(centre - channel.curve_centre) > 4 * width
    if channel.partner != start + best + 1 or outgrown:
        channel.partner, channel.curve_centre, channel.curve_width = start + best + 1, centre, width
        for knot in range(KNOTS):
            channel.knot_counts[knot] = 0


@compiled
def _invert(matrix: np.ndarray) -> bool:
    """Gauss–Jordan in place. Channels learned over different readings can make that impossible, which it returns."""
    for pivot in range(len(matrix)):
        if not matrix[pivot, pivot] > 1e-6:
            return False
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1
        for column in range(len(matrix)):
            matrix[pivot, column] *= scale
        for row in range(len(matrix)):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0
                for column in range(len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]
    return True

"""A channel's episode: from the reading at which it is at fault until it recovers, or its change is accepted."""

import math

from detectors.sensor import clock
from detectors.sensor.baseline import line
from detectors.sensor.channel import RESOLUTION, RESTLESS, ROAM, STRIDES, WARY
from detectors.sensor.evidence import intervals, peaks, runs
from detectors.sensor.evidence.kinds import DEVIATION, LONG, MEDIUM, PEERS, SWING, UNREST, Reason, is_out_of_step
from detectors.sensor.incidents import acceptance
from detectors.sensor.incidents.acceptance import MATERIAL, is_noisy
from detectors.sensor.lanes import compiled
from detectors.sensor.records import Record
from detectors.sensor.scalars import TINY

RELEASE = -2.5  # the log odds down to which an episode holds: lower flaps less, and ends later
CALM = 3  # readings below that before it ends
LINGER = 0.25  # and this share of its length: more flaps less, and ends later
PLAIN_LINGER = 1 / 16  # the same, if the readings are plainly back
ONSET = 2 * CALM  # readings in which a fault may begin with glitches
SMALL = 1.8  # spreads, of a shift
OFTEN = 8  # the fewest brief episodes that can make a channel restless
NIGHT = 18 * clock.HOUR  # the longest that an episode waits for work to start again
GOES_ON, ACCEPTED, OUTGROWN = range(3)  # the last is a trend that has lasted so long that the channel must start again


@compiled
def track(sensor: Record, channel: Record, turn: Record, begins: bool, calm: bool) -> int:
    if not channel.held:
        if not begins:
            return GOES_ON
        # However brief it proves, it counts for some hours, so that trouble twice a day becomes the channel's nature.
        readings = min(sensor.elapsed - channel.began, clock.LONG_SECONDS) / sensor.cadence
        channel.restless += min(readings / min(channel.age, sensor.horizon), RESTLESS / OFTEN)
        channel.began = sensor.elapsed
        channel.largest = channel.largest_distance = channel.glitches = 0
        channel.calm = channel.back = channel.crossings = channel.longest_pause = channel.in_band_for = 0
    elif channel.cause == Reason.OVERDUE and not turn.overdue:
        _end(channel)
        return GOES_ON
    off, spread, band = _distance(sensor, channel, turn)
    woke = channel.dormant > 0
    if _is_dormant(sensor, channel, turn, off, band):
        _follow_echo(sensor, channel, turn)
        return GOES_ON
    channel.held += 1
    # The averages start again after the onset, which may be nothing like what lasts, and when a fault strikes again.
    again = channel.back >= CALM and abs(off) > 2 * band
    if again or channel.held in (1, ONSET):
        channel.trend[line.COUNT] = channel.leapt = 0
        channel.echo[line.COUNT] *= woke
    elif turn.movement > band + STRIDES * channel.episode_pace:
        channel.leapt += turn.number - channel.latest
    if again or not _is_glitch(sensor, channel, turn, off, band):
        _follow_course(sensor, channel, turn, off, spread, band)
    _notice_return(sensor, channel, abs(off), spread, band)
    channel.calm = channel.calm + 1 if calm and not _goes_on(sensor, channel, turn, spread) else 0
    # A fault that has lasted may only be pausing.
    if channel.calm >= CALM + min(channel.held, sensor.spans[LONG]) * (LINGER if channel.back < CALM else PLAIN_LINGER):
        if sensor.age >= sensor.needed and channel.studied <= clock.trial(sensor):  # Its peaks are taken on trust.
            peaks.discard(channel)
        _end(channel)
        return GOES_ON

    lasted, learning = sensor.elapsed - channel.began, sensor.age < sensor.needed
    if channel.held < clock.FEW_DOZEN or not (learning or (lasted >= sensor.accept_after and channel.calm < CALM)):
        return GOES_ON
    if not (learning or acceptance.has_settled(sensor, channel, off, band)):
        return OUTGROWN if lasted > max(clock.HORIZON_SECONDS, sensor.accept_after) else GOES_ON
    if learning and (channel.calm or channel.back):  # What has just gone is no new normal.
        channel.shift = channel.echo[line.VALUE] = 0
        channel.episode_pace = channel.typical_step
    acceptance.accept(sensor, channel, turn)
    _end(channel)
    return ACCEPTED


@compiled
def _is_dormant(sensor: Record, channel: Record, turn: Record, off: float, band: float) -> bool:
    """Whether the fault vanished just as the work changed, as at the end of a shift. It may be there for the next."""
    healthy = turn.number - off if is_out_of_step(channel.cause) else turn.baseline
    moved = min(abs(turn.number - channel.faulty_number), abs(healthy - channel.faulty_expected))
    dormant = channel.held >= clock.FEW_DOZEN and channel.calm < CALM and moved > max(runs.swing(channel) / 2, band)
    shows = 2 * off * channel.shift >= channel.shift**2 or not channel.held
    dormant &= not shows and 2 * abs(channel.shift) > channel.distance
    dormant &= channel.dormant < min(clock.SHORT_SPAN * channel.held, NIGHT / sensor.cadence)
    channel.dormant += dormant
    if shows:
        channel.faulty_number, channel.faulty_expected, channel.dormant = turn.number, healthy, 0
    return bool(dormant)


@compiled
def _is_glitch(sensor: Record, channel: Record, turn: Record, off: float, band: float) -> bool:
    """A few readings far wilder than the rest of a fault say nothing of its course. If they keep coming, they do."""
    leap = max(abs(off) - 2 * channel.distance, turn.movement)
    wild = channel.held >= ONSET and leap > STRIDES * (band + channel.episode_pace)
    channel.glitches += wild + 1e-20 - channel.glitches / sensor.spans[LONG]
    return bool(wild and channel.glitches < clock.BREAK)


@compiled
def _follow_course(sensor: Record, channel: Record, turn: Record, off: float, spread: float, band: float) -> None:
    count = channel.trend[line.COUNT] + 1
    channel.shift += (off - channel.shift) / min(count, sensor.spans[MEDIUM])
    channel.distance += (abs(off) - channel.distance) / min(count, sensor.spans[MEDIUM])
    channel.episode_pace += (turn.movement - channel.episode_pace) / min(count, sensor.spans[LONG])
    _follow_sides(channel, off, band)
    _follow_trend(sensor, channel, turn, off, spread, band)
    _follow_echo(sensor, channel, turn)


@compiled
def _follow_echo(sensor: Record, channel: Record, turn: Record) -> None:
    """Regress the fault on the profile's pull, to tell a change in proportion to the work from a fixed one."""
    span = min(sensor.accept_after, clock.DAY) / sensor.cadence / 3 + 8
    line.learn(channel.echo, turn.pull, turn.number - turn.baseline, span)


@compiled
def _follow_sides(channel: Record, off: float, band: float) -> None:
    """A fault is two-sided once it has often been far out on both. It takes more to call it one-sided again."""
    if abs(off) > band and off * channel.crossings <= 0:  # The count's sign is the side that it is on.
        channel.crossings = math.copysign(min(abs(channel.crossings) + 1, clock.FEW_DOZEN), off)
    centred = abs(channel.shift) < channel.distance * (0.8 if channel.two_sided else 0.4)
    channel.two_sided = centred and abs(channel.crossings) > CALM and channel.cause <= Reason.LOW


@compiled
def _notice_return(sensor: Record, channel: Record, off: float, spread: float, band: float) -> None:
    """A plain fault is over when the readings are back, though its averages and the network's window still show it."""
    channel.largest = max(channel.largest, abs(channel.shift))
    channel.largest_distance = max(channel.largest_distance, channel.distance)
    channel.longest_pause = max(channel.longest_pause, channel.in_band_for * (off >= band))
    channel.in_band_for = channel.in_band_for + 1 if off < band else 0
    # A fault that has come back before may only be passing through, so it must stay away for longer.
    wait = min(CALM * max(channel.longest_pause, sensor.pause * sensor.firing), clock.LONG_SECONDS / sensor.cadence)
    gone = channel.in_band_for > max(wait, CALM * clock.SHORT_SPAN) and band < channel.largest_distance
    intermittent = is_noisy(channel) or (sensor.firing and sensor.pause > CALM)
    # A shift that is small beside the channel's peaks is never plainly gone in one reading, but it is in the average.
    faded = channel.held > sensor.spans[LONG] / 2 and max(8 * abs(channel.shift), SMALL * spread) < channel.largest
    plain = gone if intermittent else faded or 2 * off < band < channel.largest / 2
    unfrozen = channel.cause == Reason.FROZEN and channel.run < clock.SHORT_SPAN
    noise_gone = is_noisy(channel) and channel.pace < MATERIAL * channel.typical_step < channel.episode_pace / 2
    noise_gone &= channel.mean_lull < clock.BREAK or channel.lull > channel.mean_lull
    near = off < band and (plain or unfrozen or noise_gone or channel.back >= CALM)
    channel.back = channel.back + 1 if near else 0
    if channel.back == CALM:
        peaks.clear(channel)
        channel.recent = channel.largest = channel.largest_distance = 0


@compiled
def _goes_on(sensor: Record, channel: Record, turn: Record, spread: float) -> bool:
    """Whether the fault still shows, however used to it the judge has grown."""
    # A sensor in its first days cannot tell a small shift from its own drift, so only the judge holds that.
    young = channel.settled < sensor.level_span
    plain = not young or abs(channel.shift) / spread > max(SMALL, ROAM * channel.wander)
    plain &= 4 * abs(channel.shift) > channel.largest  # What is left after a spike is no reason to go on.
    shifted = (plain and _lasts(channel, turn, DEVIATION)) or (not young and _lasts(channel, turn, PEERS))
    frozen = channel.cause == Reason.FROZEN and channel.run >= channel.held
    noisy = is_noisy(channel) and channel.pace > 2 * MATERIAL * channel.typical_step
    swings = turn.inputs[SWING] > WARY and turn.inputs[UNREST] > -WARY
    return bool(shifted or frozen or noisy or swings)


@compiled
def _lasts(channel: Record, turn: Record, first: int) -> bool:
    """Whether a distance is still beyond its usual peak, and is not merely lingering in an average."""
    for lane in (first + MEDIUM, first + LONG):
        if turn.inputs[lane] > WARY and 2 * channel.smoothed[lane - 1] / channel.smoothed[lane] > 1:
            return True
    return False


@compiled
def _distance(sensor: Record, channel: Record, turn: Record) -> tuple[float, float, float]:
    """How far the reading is from health, by the measure that accuses it; and that measure's spread and usual peak."""
    off, spread, kind = turn.deviation, turn.spread, DEVIATION
    if is_out_of_step(channel.cause):
        off, kind = turn.number - turn.by_peers if turn.explained else channel.shift, PEERS
        spread = turn.peer_spread + RESOLUTION * channel.settled_step + TINY
    return off, spread, spread * peaks.usual(sensor, channel, kind, off < 0)


@compiled
def _follow_trend(sensor: Record, channel: Record, turn: Record, off: float, spread: float, band: float) -> None:
    """Any creep keeps a change from being accepted. The user is told only of one that they could see in a plot."""
    line.learn(channel.trend, sensor.elapsed, channel.shift, sensor.level_span / 2)
    span = math.sqrt(12 * channel.trend[line.TIME_VARIANCE])
    rise = line.slope(channel.trend) * span * math.copysign(1, channel.shift)
    plain = rise > max(spread / 4, abs(channel.shift) / 16) and line.fit(channel.trend) > line.GOOD_FIT
    # A trend too slow to show in a day shows when it creeps on from a change that was accepted.
    creeps_on = channel.gradual and channel.displacement * channel.shift > 0 and rise > 0
    creeps = channel.held > 2 * sensor.spans[MEDIUM] and (plain or creeps_on)
    channel.rise = rise
    # A deviation that mirrors the profile is a loss in proportion to it, and no trend.
    mirrors = -1.2 < line.slope(channel.echo) < 0 and line.fit(channel.echo) > line.GOOD_FIT
    # With its rhythm gone, as when nothing charges a battery, the channel may still sink to one new low after another.
    further = (turn.number - channel.extreme) * math.copysign(1, channel.shift)
    sinks = further > STRIDES * (channel.episode_pace + channel.step)
    if sinks or channel.held <= ONSET:
        channel.extreme = turn.number
    awaited = turn.overdue and (channel.way or intervals.is_awaited(sensor, channel))
    if creeps or awaited or (mirrors and sinks):
        channel.trended_at = sensor.elapsed
    # A line fits a second step too.
    channel.leapt *= 1 - 0.5 / sensor.level_span
    steps = 2 * channel.leapt * math.copysign(1, channel.shift) > rise
    grows = min(4 * rise, 2 * abs(channel.shift)) > channel.distance and not (mirrors or steps)
    recedes = abs(off) + band < abs(channel.shift)
    channel.trending = creeps and (grows or creeps_on or channel.told_trend) and not recedes


@compiled
def _end(channel: Record) -> None:
    channel.restless += min(channel.held / channel.age, 0.7 * RESTLESS)  # one fault, however long, is not restlessness
    channel.held = channel.trending = channel.two_sided = channel.dormant = 0

"""Taking a lasting change as the new normal: for a week on top of what the channel knew, and then for good."""

from detectors.sensor import clock
from detectors.sensor.baseline import line, peers, rhythm
from detectors.sensor.evidence import peaks
from detectors.sensor.evidence.kinds import DEVIATION, LONG, SHORT, Reason, is_out_of_step
from detectors.sensor.lanes import compiled
from detectors.sensor.records import CYCLE_SLOTS, Record
from detectors.sensor.scalars import TINY, from_byte, from_half, to_byte, to_half

MATERIAL = 1.5  # a channel that moves this many times more or less than before has changed its noise
WAY_BACK = 7 * clock.DAY  # for which a return to the old normal is no news


@compiled
def is_noisy(channel: Record) -> bool:
    return bool(channel.cause == Reason.NOISY or channel.two_sided)


@compiled
def has_settled(sensor: Record, channel: Record, off: float, band: float) -> bool:
    """Not if it has just grown, or was a trend of late: wear that follows a daily load seems to pause every day."""
    mean = abs(channel.trend[line.VALUE])
    paused = sensor.elapsed - channel.trended_at > min(sensor.accept_after, clock.DAY) / 2
    paused &= not (is_noisy(channel) and channel.pace < channel.episode_pace / 2)
    # Noise or a daily load may hide a trend for a day, so a change that may well be one is watched for longer.
    paused &= 3 * channel.rise < mean or sensor.elapsed - channel.began > 3 * sensor.accept_after
    return bool(paused and max(abs(channel.shift), abs(off) - band) - mean <= max(band, mean / 3))


@compiled
def accept(sensor: Record, channel: Record, turn: Record) -> None:
    """Take the change as the new normal, and remember the way back."""
    if not channel.former_step:
        channel.former_typical, channel.former_step = channel.typical, channel.typical_step
        channel.former_surprise = channel.typical_surprise
    channel.parked, gain = channel.run >= clock.FEW_DOZEN // 2, channel.episode_pace / (channel.typical_step + TINY)
    channel.displaced_at = sensor.elapsed
    channel.recent = channel.studied = channel.mean_lull = channel.repeats = 0
    turn.unrelated = is_out_of_step(channel.cause) or (turn.explained and turn.misfit > peers.TAME)
    if turn.unrelated:
        channel.former_misfit = channel.shift if is_out_of_step(channel.cause) else turn.residual
    _displace(sensor, channel, turn, turn.spread * max(gain, 1))
    if not (channel.parked or 1 / MATERIAL < gain < MATERIAL) and channel.typical_step > TINY:
        channel.typical_step *= gain
        channel.typical_surprise *= gain
        widen(channel, max(gain, 1.0), True)
    peaks.discard(channel)


@compiled
def _displace(sensor: Record, channel: Record, turn: Record, spread: float) -> None:
    """A change in proportion to the work echoes the profile. A plant that stops mirrors it, and loses its rhythm."""
    swung = channel.echo[line.TIME_VARIANCE] > (channel.amplitude / rhythm.REACH) ** 2 and not channel.lost_rhythm
    echo = line.slope(channel.echo) * (swung and line.fit(channel.echo) > line.GOOD_FIT)
    lost = 1 + channel.stretch + echo < rhythm.DOUBT and echo < 0
    echo = -1 - channel.stretch if lost else echo
    moved = channel.echo[line.VALUE] - echo * channel.echo[line.TIME]
    # A channel that is out of step has moved itself only if its own baseline says much the same.
    unmoved = is_out_of_step(channel.cause) and abs(moved - channel.shift) > abs(channel.shift) / 4
    if unmoved or channel.cause == Reason.FROZEN:
        peaks.tolerate(channel)
    elif echo:
        channel.displacement += moved
        channel.displacement += channel.stretch * (turn.level - channel.pivot)
        channel.lost_rhythm, channel.stretch, channel.pivot = lost, (channel.stretch + echo) * (not lost), turn.level
    elif abs(moved) > peaks.usual(sensor, channel, DEVIATION + LONG, moved < 0) * spread:
        late = abs(channel.shift - moved) > 2 * peaks.usual(sensor, channel, DEVIATION + SHORT, False) * spread
        channel.displacement += channel.shift if late else moved


@compiled
def widen(channel: Record, gain: float, week_too: bool) -> None:
    channel.typical *= gain
    channel.around[rhythm.CYCLE] *= gain
    channel.around[rhythm.WEEK] *= gain if week_too else 1
    channel.amplitude, channel.peak_spread = max(channel.amplitude, channel.typical), channel.peak_spread * gain
    for slot in range(len(channel.spreads) if week_too else CYCLE_SLOTS):
        if channel.spreads[slot]:
            channel.spreads[slot] = to_byte(from_byte(channel.spreads[slot]) * gain + TINY)


@compiled
def make_permanent(sensor: Record, channel: Record) -> None:
    """Forget the way back from an accepted change after a week, or after as long as the old normal had lasted."""
    age = channel.displaced_at - channel.born
    changed = channel.displacement or channel.former_step or channel.former_misfit
    if not changed or sensor.elapsed - channel.displaced_at <= min(WAY_BACK, age):
        return
    if channel.stretch:
        _stretch(channel)
    channel.level[line.VALUE] += channel.displacement
    if age > rhythm.YOUTH:  # Younger profiles have learned the change already.
        channel.offsets[rhythm.CYCLE] += channel.displacement
        channel.offsets[rhythm.WEEK] += channel.displacement
    for tap in range(len(channel.taps)):
        channel.taps[tap] += channel.displacement
    for profile in (rhythm.CYCLE, rhythm.WEEK):
        channel.agreement[profile] *= 1 - channel.lost_rhythm
    channel.displacement = channel.former_step = channel.lost_rhythm = channel.former_misfit = 0


@compiled
def _stretch(channel: Record) -> None:
    """Stretch the level and the profiles themselves, as the baseline has been since the change."""
    gain = 1 + channel.stretch
    channel.amplitude *= gain
    channel.swing_sum, channel.swing_squares = channel.swing_sum * gain, channel.swing_squares * gain**2
    channel.level[line.VALUE] += channel.stretch * (channel.level[line.VALUE] - channel.pivot)
    channel.coarse = _stretched(channel, rhythm.CYCLE, channel.coarse)
    for profile in (rhythm.CYCLE, rhythm.WEEK):
        channel.usual[profile] = _stretched(channel, profile, channel.usual[profile])
        channel.sums[profile] = channel.squares[profile] = channel.counts[profile] = 0
    for slot in range(len(channel.profile)):
        channel.profile[slot] = to_half(_stretched(channel, int(slot >= CYCLE_SLOTS), from_half(channel.profile[slot])))
    channel.stretch = 0


@compiled
def _stretched(channel: Record, profile: int, usual: float) -> float:
    """An empty slot stays empty."""
    return float(usual + channel.stretch * (usual + channel.offsets[profile] - channel.pivot)) if usual else 0.0

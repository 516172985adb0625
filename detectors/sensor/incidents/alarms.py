"""Which of a reading's channels are in alarm, what each should have read, and the reading's score."""

import math

import numpy as np

from detectors.sensor import clock
from detectors.sensor.baseline import units
from detectors.sensor.evidence import runs
from detectors.sensor.evidence.kinds import DEVIATION, STILLNESS, Reason
from detectors.sensor.evidence.peaks import OVER_MEAN, OVER_RECORD, USUAL
from detectors.sensor.incidents import blame, budget, episode, way_back
from detectors.sensor.incidents.episode import RELEASE
from detectors.sensor.incidents.incident import WORSE, eased, odds_of, score_of
from detectors.sensor.lanes import compiled
from detectors.sensor.records import Record
from detectors.sensor.scalars import within

EXPECTED, LOW, HIGH = range(3)  # rows of the bands
SURE = 40.0  # log odds are cut off here, so that their exponentials stay finite
UNHEARD_OF = 2.0  # octaves over its record from which a deviation needs no judge; up to two more if tails are heavy
STILL = 0.8  # standard deviations: the least stillness, over hours, that may need no judge
LARGEST = 1e30  # of a plain score, so that it fits a float32


@compiled
def decide(sensor: Record, channels: np.ndarray, turns: np.ndarray, bands: np.ndarray, start: int) -> float:
    """The channels' odds add up, so several that are each nearly at fault are a fault together."""
    bar, watching = odds_of(1 / sensor.sensitivity), sensor.age >= sensor.needed
    suspicion = blamed = top = math.exp(-SURE)
    for turn in turns:
        channel = channels[sensor.first + turn.place]
        _suspect(sensor, channel, turn, bar)
        odds = math.exp(turn.odds)
        suspicion, top = suspicion + odds, max(top, odds)
        blamed += odds if turn.blame == turn.odds else math.exp(turn.blame)
    at_fault = False
    threshold = math.exp(bar)
    for turn in turns:
        channel = channels[sensor.first + turn.place]
        # To join an incident, a channel must be at fault itself.
        nearly = turn.odds >= bar + RELEASE / 2 and not sensor.firing
        begins = suspicion >= threshold and (nearly or turn.odds >= bar or math.exp(turn.odds) >= top)
        if begins and not turn.suspected:
            blame.explain(sensor, channel, turn)
            turn.suspected = True
        _follow(sensor, channel, turn, begins, bar, watching and blamed >= threshold)
        at_fault |= channel.held > 0
        if watching and channel.age > clock.trial(sensor):
            _report(sensor, channel, turn, bands, start + channel.cell)

    budget.learn(sensor, math.log(suspicion) - bar, at_fault)
    score, breach = (0.0 if sensor.threshold > 0 else eased(sensor, math.log(blamed))), 0.0
    for index in range(sensor.first, sensor.first + sensor.width):
        channel = channels[index]
        if channel.last_seen != sensor.seen:
            _absent(sensor, channel, len(turns) > 0 and watching)
        if sensor.threshold > 0 or (channel.alarm and channel.last_seen != sensor.seen):
            score = max(score, channel.blame)
        breach = max(breach, channel.breach)
    return max(score, breach) if watching else breach or math.nan


@compiled
def _suspect(sensor: Record, channel: Record, turn: Record, bar: float) -> None:
    """Set the turn's odds, and its blame: the odds again, unless the user does not want to hear of this fault."""
    channel.parked &= channel.run > 0
    channel.returning = max(channel.returning - 1, 0)
    turn.odds = within(budget.discount(sensor, channel, turn.odds), SURE)
    turn.overdue = blame.is_overdue(sensor, channel, turn)
    if turn.overdue or _is_unheard_of(channel, turn) or _has_fallen_still(sensor, channel, turn):
        turn.odds = max(turn.odds, bar + 1)
    if channel.parked or channel.age <= clock.trial(sensor):
        turn.odds = -SURE
    elif turn.odds > bar + RELEASE / 2 and not channel.held and way_back.returns(sensor, channel, turn):
        turn.odds = bar + 2 * RELEASE
    turn.suspected, turn.blame, turn.wanted = channel.held > 0 or turn.odds > bar + 2 * RELEASE, turn.odds, True
    if turn.suspected:
        blame.explain(sensor, channel, turn)
        turn.wanted = blame.matters(channel, units.restore(channel, turn, blame.healthy(channel, turn, True)))
        turn.blame = turn.odds if turn.wanted else min(turn.odds, bar + 2 * RELEASE)


@compiled
def _is_unheard_of(channel: Record, turn: Record) -> bool:
    """A record by a wide margin, or one that has crept up by small ones to far more than was last announced."""
    margin = turn.inputs[OVER_RECORD + DEVIATION]
    outgrown = margin > 0 and abs(turn.deviation) > WORSE * channel.told_size > 0
    outgrown = outgrown and turn.inputs[OVER_MEAN + DEVIATION] > 2 * UNHEARD_OF
    return bool(outgrown or margin > UNHEARD_OF + min(turn.inputs[USUAL + DEVIATION] / 2, 2))


@compiled
def _has_fallen_still(sensor: Record, channel: Record, turn: Record) -> bool:
    """Twice as still as ever, for hours. No reading is out of the ordinary then, so the judge is slow to be sure."""
    lane, settled = STILLNESS + 1, channel.studied > 2 * sensor.level_span
    return bool(turn.inputs[OVER_RECORD + lane] > 1 and channel.smoothed[lane] > STILL and settled)


@compiled
def _follow(sensor: Record, channel: Record, turn: Record, begins: bool, bar: float, pages: bool) -> None:
    """An alarm starts when the sensor's odds pass the threshold, and holds while the channel's episode does."""
    outcome = episode.track(sensor, channel, turn, begins, turn.odds < bar + RELEASE - max(sensor.caution, 0) / 2)
    turn.outgrown = outcome == episode.OUTGROWN
    channel.accepted |= outcome != episode.GOES_ON and channel.alarm
    holds = channel.alarm and channel.gap <= runs.patience(channel)
    channel.alarm = channel.held > 0 and turn.wanted and (holds or (pages and begins)) and not turn.outgrown
    channel.blame = sensor.sensitivity * score_of(turn.blame)


@compiled
def _report(sensor: Record, channel: Record, turn: Record, bands: np.ndarray, cell: int) -> None:
    plain, suspected = sensor.threshold > 0, channel.held > 0
    expected = blame.expect(
        channel, turn, turn.number - turn.error if plain else blame.healthy(channel, turn, suspected)
    )
    bands[EXPECTED, cell] = expected
    if plain:  # the paper's rule: the distance from the reconstruction, over a threshold
        off, reach = channel.observed - expected, sensor.threshold / sensor.sensitivity
        matters = off * channel.direction >= 0 and abs(off) >= channel.min_deviation
        channel.blame = min(abs(off) / reach, LARGEST) * matters
        channel.alarm, channel.size = channel.blame >= 1, abs(turn.error)
        channel.cause = Reason.HIGH.value if off > 0 else Reason.LOW.value
        bands[LOW, cell], bands[HIGH, cell] = expected - reach, expected + reach
    else:
        bands[LOW, cell] = expected - blame.band(sensor, channel, turn, suspected, True)
        bands[HIGH, cell] = expected + blame.band(sensor, channel, turn, suspected, False)


@compiled
def _absent(sensor: Record, channel: Record, others_go_on: bool) -> None:
    """A channel keeps its verdict between its readings. If it stays away, that is the fault."""
    absent = sensor.seen - channel.last_seen
    if not (runs.is_gone(sensor, channel) or channel.ignored):
        return
    channel.breach = 0
    missing = blame.is_missing(sensor, channel) and (others_go_on or channel.cause == Reason.MISSING)
    if missing and absent >= clock.FEW_DOZEN and sensor.elapsed - channel.heard_at >= sensor.accept_after:
        channel.accepted |= channel.alarm
        channel.retired, missing = True, False
    if missing:
        channel.cause, channel.size = Reason.MISSING.value, absent
    channel.alarm = (
        missing and absent >= blame.PARDON * channel.pardoned[Reason.MISSING.value] and not sensor.threshold > 0
    )
    channel.blame = 1.0 * channel.alarm

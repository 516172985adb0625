"""All that is remembered of a sensor and of its channels, as fixed-size records. Each starts as zeros.

A channel works in its own units: a reading less `origin`, over `unit`. So nothing depends on what it measures in.
"""

from typing import Any

import numpy as np

from detectors.sensor.evidence.kinds import KINDS, LANES, SCALES, Reason
from detectors.sensor.lanes import WIDTH, Half
from detectors.sensor.network.model import CODE, HEAD, STEPS, WINDOW

Record = Any  # one element of an array below; compiled code reads its fields as attributes

CYCLE_SLOTS, WEEK_SLOTS = 288, 336  # five minutes of a day, and half an hour of a week
CADENCE_READINGS = 16  # gaps from which a sensor's cadence is taken
HISTORY = 1024  # points in which a sensor's period is sought
CODES = 2 * WIDTH  # that a channel remembers
PAGES = 32  # of sixteen shapes each, that a sensor remembers
KNOTS = 24  # of the curve along which a channel follows another
FEATURES = 7  # inputs of the forecast
INPUTS = 4 * LANES + 3 * WIDTH  # of the judge: four views of each lane, and the channel's circumstances
INCIDENTS = 3  # the latest ones, on which feedback can still be given
PLACES = np.arange(CODES, dtype=np.float32)  # lets lanes tell their own places
LINE = 64  # bytes in a cache line


def record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    """Whole cache lines, so that lanes at the front never straddle two."""
    spare = -np.dtype(list(fields), align=True).itemsize % LINE
    return np.dtype([*fields, ("spare", "u1", spare)] if spare else list(fields), align=True)


def offset(dtype: Any, field: str) -> int:
    return int(dtype.fields[field][1])


def _each(kind: Any, names: str, shape: int | tuple[int, ...] = ()) -> list[tuple[Any, ...]]:
    return [(name, kind, shape) for name in names.split()]


SENSOR = record(
    *_each("f4", "rates floors", LANES),  # clock.py: a lane's rate of smoothing, and the peak of plain noise in it
    ("shocks", "f4", WIDTH),  # context.py
    *_each("i8", "shocked_at"),
    *_each("i8", "first width model"),  # where this process keeps its channels and its network
    # Its tuning.
    *_each("i8", "learn"),
    *_each("f8", "sensitivity threshold min_duration accept_after"),
    # clock.py
    *_each("i8", "seen age time needed"),  # readings in all and since it began to learn; the latest one's time
    *_each("i8", "zone zone_until"),  # a hash of its time zone, if any, and when the offset must be asked again
    *_each("i8", "broke"),  # its age at the last break
    *_each("f8", "cadence elapsed gap zone_offset set_back former_cadence retimed_at"),  # in seconds
    *_each("f8", "level_span horizon"),  # in readings
    ("spans", "f8", SCALES),
    *_each("?", "resumed"),
    # slots.py, timing.py and period.py
    *_each("f8", "period pooled"),
    *_each("i8", "filled searches"),
    *_each("f8", "laps lengths shifted shifted_for", 2),
    *_each("i8", "slot slots", 2),
    # incident.py
    *_each("f8", "score lasted pending_since caution doubt block_peak"),
    *_each("i8", "firing started_at revision calm incidents pause block"),
    ("afterglow", "f8", 2),
    *_each("?", "pending critical near"),
    ("remembered", "i8", INCIDENTS),
    ("gaps", "f4", CADENCE_READINGS),
    ("history", "i1", HISTORY),
    ("shape_idle", "u2", PAGES * WIDTH),  # shapes.py
    ("shapes", "i1", (PAGES, WIDTH, WIDTH)),
)

CHANNEL = record(
    # peaks.py: a lane for each kind at each scale. Peaks have a row for each side.
    *_each("f4", "smoothed centre scatter mean_size", LANES),
    *_each(Half, "block usual_peak record_peak", (2, LANES)),
    ("codes", Half, (CODE, CODES)),  # codes.py
    ("products", "f4", (FEATURES + 1, FEATURES + 1)),  # forecast.py
    *_each("f4", "covariances bends slopes", WIDTH),  # peers.py
    *_each("f4", "taps", WIDTH),  # shapes.py
    ("shocks", "f4", WIDTH),  # context.py
    ("window", Half, WINDOW),  # forward.py
    # Its place in the sensor, its tuning and its latest verdict.
    *_each("i4", "route cell"),
    *_each("i8", "key last_seen"),
    *_each("f8", "low high min_deviation observed expected heard_at"),
    *_each("f4", "direction blame breach"),
    *_each("i4", "gap usual_gap longest_gap"),
    *_each("?", "ignored alarm news retired excused accepted"),
    # units.py, counters.py and angles.py
    *_each("f8", "origin unit previous previous_at before_reset circle widest arc"),
    *_each("f8", "rise_rate expected_rate largest_rise"),
    *_each("i4", "rises lone_rises falls resets reset_at longest_life short_lives wraps"),
    *_each("?", "counter gauge restarted fractional negative straight rose"),
    *_each("?", "refilling"),  # stores.py
    *_each("i1", "way refills"),  # 1 for a store that fills, and -1 for one that drains
    # channel.py
    *_each("i8", "age settled studied"),
    *_each("f8", "latest baseline rest born"),
    *_each(
        "f4", "typical typical_step typical_surprise amplitude recent previous_spread peak_spread step settled_step"
    ),
    *_each("i4", "run wary rest_votes intact"),
    *_each("f8", "level trend echo", 6),  # line.py
    *_each("f4", "local_mean local_scatter suspect stride"),
    # runs.py
    *_each("f4", "crest height lull longest_lull mean_lull faulty_lull swing_sum swing_squares"),
    *_each("f4", "swung_at repeated_at interval period jitter repeats"),  # intervals.py
    # context.py
    *_each("f4", "onset shock usual_doubt unrest"),
    *_each("f4", "afterglow doubts", 2),
    *_each("i4", "away shocked_at refill"),
    ("blocked", "i4"),  # peaks.py
    ("owed", "f4"),
    ("old_records", "f4", 2),
    # episode.py, acceptance.py, way_back.py and blame.py
    *_each("f8", "began trended_at displacement displaced_at"),
    *_each("f4", "faulty_number faulty_expected shift largest distance largest_distance glitches rise leapt extreme"),
    *_each("f4", "size told_size pace episode_pace last_move restless wander"),
    *_each("f4", "lost_rhythm stretch pivot former_typical former_step former_surprise former_misfit"),
    *_each("i4", "held dormant calm back returning longest_pause in_band_for crossings cause lead told"),
    *_each("?", "falling parked gradual trending two_sided told_two_sided told_trend told_limit"),
    # peers.py
    *_each("f8", "mean"),
    *_each("f4", "line_error curve_error line_spread curve_centre curve_width residual counted"),
    *_each("i4", "partner joint"),
    # forecast.py
    *_each("f4", "features weights", FEATURES + 1),
    # rhythm.py: the cycle's, then the week's
    *_each("f8", "offsets", 2),
    *_each("f4", "usual unsure around calmer sums squares counts", 2),
    *_each("f4", "agreement variance tested", 5),
    *_each("f4", "coarse"),
    ("clock_gains", "f4", (2, 2)),  # timing.py
    ("leeway", "f4"),
    # codes.py and shapes.py
    *_each("f4", "novelties discords", 2),
    *_each("f4", "discord shape_size"),
    ("candidates", Half, CODE + WIDTH),
    ("idle", "u2", CODES),
    # Seldom read.
    *_each("f4", "knots knot_errors", KNOTS),  # peers.py
    ("knot_counts", "u1", KNOTS),
    ("shape_candidates", "i1", (2, WIDTH)),  # shapes.py
    ("pending", Half, (2, LANES)),  # peaks.py
    ("extremes", "f8", (2, 2)),  # units.py
    *_each("f4", "play furthest margin sampled run_from refilled_at widest_move"),  # stores.py
    ("pardoned", "f4", len(Reason)),  # blame.py
    ("patterns", Half, (INCIDENTS, len(Reason))),
    ("profile", Half, CYCLE_SLOTS + WEEK_SLOTS),  # slots.py
    *_each("u1", "spreads oddities", CYCLE_SLOTS + WEEK_SLOTS),
)

# A channel's part in the reading that is being judged. Nothing in it lasts to the next.
TURN = record(
    *_each("f4", "patches tokens", (STEPS, WIDTH)),  # forward.py
    *_each("f4", "state query code outputs", WIDTH),
    *_each("f4", "others strays blamed implied off_curve corrected", WIDTH),  # peers.py
    ("weights", "f4", STEPS * WIDTH // HEAD),  # attention.py
    ("inputs", "f4", INPUTS),  # judge.py
    ("strongest", "f4", 3),
    ("raw", "f4", LANES),  # peaks.py
    ("evidence", "f4", len(KINDS) + 1),  # by kind, after a zero for spare lanes
    *_each("f8", "scale number level cyclic pull displaced moved baseline deviation spread slack"),  # channel.py
    *_each("f8", "error movement unit shown weekly daily_spread busy lively guess unrest odds blame"),
    *_each("f8", "by_line by_curve by_peers peer_spread knot misfit residual"),  # peers.py
    *_each("f8", "previous seconds"),  # units.py
    ("waited", "f8"),  # seconds since the channel's last reading
    ("place", "i8"),  # of the channel in its sensor
    *_each("?", "explained staggered stale alone on_curve drives misled unrelated"),  # peers.py
    *_each("?", "suspected wanted outgrown teaches wary drifts unproven overdue"),
)

# Parts that a benchmark can switch off, to measure what each is worth.
DESIGN = np.dtype([("used", "f4", LANES), *_each("?", "network rhythm")], align=True)

# The bytes at the front of each record that every reading touches.
SENSOR_IN_USE, CHANNEL_IN_USE = offset(SENSOR, "gaps"), offset(CHANNEL, "knots")

"""One-month forecasts of every item, and how their errors move together.

Each item is a drifting level and slope, plus seasons, plus noise, plus the effect of the calendar. Their shares are
not optimised. A fixed bank of such models is run over all items in one matrix product, and each item
averages them by how well they have predicted it. That needs no state and works from the second month.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import numpy as np
from numba import njit

from detectors.ledger.arrays import Flags, Floats, Singles
from detectors.ledger.months import month_range

WINDOW = 120  # months looked at; more steadies the covariance, and costs state and time

# Variances, in units of the level's monthly step.
NOISES = (0.0, 0.6, 3.0, 30.0)
SLOPES = (0.0, 0.3, 4.0)
SEASONS = ((0.0, 0.0), (0.7, 0.01), (8.0, 0.05), (8.0, 0.6), (150.0, 0.15), (150.0, 2.5))  # pattern, yearly change
SLOPE_MEMORY = 0.9

TEMPER = 0.4  # a value under 1 spreads an item's weight over more models
CALENDAR_RIDGE = 3.0  # months of evidence that the calendar does not matter
RECENT = 0.88  # monthly decay of the errors that say how volatile an item is now
SHRINKAGE = 1.3  # higher trusts the correlations between items less
LEAD_MONTHS, LEADS_AFTER = 3, 36  # how far one item may lead another, and the months it takes to learn that
LEAD_RIDGE = 300.0  # higher trusts such leads less
CLIP = 4.0  # standard deviations; one wild month must not widen the forecasts for years
FIRST_GUESS = 0.4  # relative error expected of an item with no record


@dataclass(frozen=True)
class Forecast:
    mean: Floats  # if it is not nil; NaN for an item with no history
    deviation: Floats
    correlation: Floats
    months: Floats  # how many of the item's errors these rest on
    size: Floats  # the item's usual magnitude


def forecast(history: Floats, month: int) -> Forecast:
    """Predict `month` from the (months, items) table that ends just before it, with NaN for what is unknown."""
    if not len(history):
        history = np.full((1, history.shape[1]), np.nan)
    known = np.abs(history) > 0  # a nil month says nothing of how large the item is when it is not
    levels = filled(history, known)
    size = np.abs(levels[-24:]).mean(axis=0)
    # Logs suit an item that is positive and never comes oddly close to zero.
    least, logs = levels.min(axis=0), np.log(np.maximum(levels, 1e-30))
    logged = (least > 0) & (logs.min(axis=0) + logs.max(axis=0) - 2 * logs.mean(axis=0) > -3)
    scale = np.where(size > 0, size, 1.0)
    series = np.where(logged, logs, levels / scale)
    scored = known[1:] & known[:-1]
    steps = np.diff(series, axis=0)

    effects = _calendar_effects(steps, month)
    step, errors, widening = _average_models(steps - effects[:-1], scored)
    lead, errors = _leads(errors, scored)
    step += lead * widening
    deviation, correlation = _spread(errors, scored)

    ahead = series[-1] + step + effects[-1]
    mean = np.where(logged, levels[-1] * np.exp(np.clip(ahead - series[-1], -5, 5)), ahead * scale)
    stale = known[::-1].argmax(axis=0)
    deviation *= np.where(logged, mean, scale) * widening * np.sqrt(1 + stale)
    return Forecast(np.where(known.any(axis=0), mean, np.nan), deviation, correlation, scored.sum(axis=0) * 1.0, size)


def filled(history: Floats, known: Flags) -> Floats:
    if known.all():
        return history
    rows = np.maximum.accumulate(np.where(known, np.arange(len(history))[:, None], known.argmax(axis=0)), axis=0)
    return np.nan_to_num(np.take_along_axis(history, rows, axis=0))


def _whitener(noise: float, slope: float, pattern: float, change: float) -> tuple[Floats, Floats]:
    """The matrix that turns monthly steps into this model's one-step errors, and the size of each error."""
    time = np.arange(WINDOW + 1)
    apart = np.abs(time - time[:, None])
    seasons = ((apart % 12 == 0) - 1 / 12) * (pattern + change * np.minimum(time, time[:, None]) / 12)
    levels = noise * (apart == 0) + seasons
    steps = np.diff(np.diff(levels, axis=0), axis=1) + (apart == 0)[1:, 1:] + slope * SLOPE_MEMORY ** apart[1:, 1:]
    root = np.linalg.cholesky(steps + 0.05)
    return np.tril(np.linalg.inv(root)), np.diag(root)


@cache
def _bank() -> tuple[Singles, Floats]:
    models = [_whitener(noise, slope, *seasons) for noise, slope, seasons in product(NOISES, SLOPES, SEASONS)]
    return np.array([matrix for matrix, _ in models], np.float32), np.array([sizes for _, sizes in models])


def _average_models(steps: Floats, scored: Flags) -> tuple[Floats, Floats, Floats]:
    """The next step, the past errors on one scale, and how much wider than that scale the next error will be."""
    whiteners, sizes = _bank()
    count = len(steps)
    whitened = whiteners[:, : count + 1, :count] @ steps.astype(np.float32)  # (models, months + 1, items)
    months = scored.sum(axis=0)
    typical = _total_misses(whitened, scored.astype(np.float32, order="C")) + 1e-12
    fit = -months * np.log(typical) - np.log(sizes[:, :count]) @ scored
    trust = np.exp(TEMPER * (fit - fit.max(axis=0)))
    trust /= trust.sum(axis=0)
    errors = _blended(whitened, sizes, trust.astype(np.float32, order="C"))
    widths = sizes[:, : count + 1].T @ trust
    return -errors[-1].astype(float), errors[:-1] / widths[:-1] * scored, widths[-1]


@njit(cache=True)
def _total_misses(whitened: Singles, scored: Singles) -> Singles:
    totals = np.zeros((len(whitened), scored.shape[1]), np.float32)
    for model, month in np.ndindex(len(whitened), len(scored)):
        for item in range(scored.shape[1]):
            totals[model, item] += abs(whitened[model, month, item]) * scored[month, item]
    return totals


@njit(cache=True)
def _blended(whitened: Singles, sizes: Floats, trust: Singles) -> Singles:
    errors = np.zeros(whitened.shape[1:], np.float32)
    for model, month in np.ndindex(whitened.shape[:2]):
        size = np.float32(sizes[model, month])
        for item in range(trust.shape[1]):
            errors[month, item] += whitened[model, month, item] * size * trust[model, item]
    return errors


@lru_cache(maxsize=4096)
def _days(month: int) -> tuple[float, ...]:
    """The month's length, and how many more of each weekday it has than the average."""
    first, length = month_range(month)
    return (length - 30.4375, *((((day - first) % 7 < length - 28) - (length - 28) / 7) for day in range(7)))


@lru_cache(maxsize=64)
def _calendar(month: int, count: int) -> tuple[Floats, Floats, Floats]:
    steps = np.diff([_days(earlier) for earlier in range(month - count - 1, month + 1)], axis=0)
    whitener = _calendar_whitener()[:count, :count]
    design = whitener @ steps[:-1]
    return steps, design, np.linalg.solve(design.T @ design + CALENDAR_RIDGE * np.eye(8) / 4, design.T)


@cache
def _calendar_whitener() -> Floats:
    return _whitener(2.0, 0.1, 100.0, 0.5)[0]


def _calendar_effects(steps: Floats, month: int) -> Floats:
    """What trading days add to each step and the next one, shrunk to nothing for items that ignore them."""
    count = len(steps)
    days, design, solver = _calendar(month, count)
    whitened = _calendar_whitener()[:count, :count] @ steps
    weights = solver @ whitened
    explained = ((design @ weights) ** 2).sum(axis=0)
    by_chance = np.trace(solver @ design) * ((whitened - design @ weights) ** 2).sum(axis=0) / max(count - 18, 1)
    effects: Floats = days @ (weights * np.clip(1 - by_chance / (explained + 1e-30), 0, 1) * (count > 18))
    return effects


def _leads(errors: Floats, scored: Flags) -> tuple[Floats, Floats]:
    """What the last few months' errors of all items foretell of each item's next one, and the errors left over.

    Orders lead shipments, for one. This is ridge regression in its dual form, and the errors are left-one-out.
    """
    months, items = errors.shape
    if months < LEADS_AFTER:
        return np.zeros(items), errors
    usual = 1.25 * np.abs(errors).sum(axis=0) / np.maximum(scored.sum(axis=0), 1) + 1e-12
    clipped = np.clip(errors / usual, -CLIP, CLIP)
    similar = np.pad(clipped @ clipped.T, (LEAD_MONTHS, 0))
    kernel = np.sum([similar[lag : lag + months + 1, lag : lag + months + 1] for lag in range(LEAD_MONTHS)], axis=0)
    inverse = np.linalg.inv(kernel[:-1, :-1] + (LEAD_RIDGE + 5 * items) * np.eye(months))
    dual = inverse @ clipped
    left = dual / np.diag(inverse)[:, None]
    if np.abs(left * scored).sum() >= np.abs(clipped).sum():
        return np.zeros(items), errors
    return kernel[-1, :-1] @ dual * usual, errors - (clipped - left) * usual * scored


def _spread(errors: Floats, scored: Flags) -> tuple[Floats, Floats]:
    """Each item's present standard deviation, and the correlations between items."""
    months, items = scored.sum(axis=0), max(errors.shape[1], 1)
    age = np.arange(len(errors))[::-1, None]
    usual = 1.25 * np.abs(errors).sum(axis=0) / np.maximum(months, 1) + 1e-12
    clipped = np.clip(errors / usual, -CLIP, CLIP)
    weights = RECENT**age * scored
    recent = ((weights * clipped**2).sum(axis=0) + 4) / (weights.sum(axis=0) + 4)
    recent = np.sqrt(recent * recent.sum() / items)
    deviation = np.sqrt(usual**2 * recent * (1 + 6 / np.maximum(months, 1)) + FIRST_GUESS**2 * 0.3**months)

    # Months in which everything jumped would otherwise decide the correlations alone.
    calmed = clipped / np.sqrt(0.5 + (clipped**2).sum(axis=1, keepdims=True) / items)
    calmed /= np.sqrt((calmed**2).sum(axis=0)) + 1e-12
    kept = len(errors) / (len(errors) + SHRINKAGE * items + 4)
    correlation = kept * calmed.T @ calmed
    np.fill_diagonal(correlation, 1.0)
    return deviation, correlation

"""The things that can make a month look wrong, what trace each would leave, and how likely each is.

For every item there are two causes: it is wrong *alone*, or it is off and was *carried* into everything computed
from it, which breaks no relation. The second may be innocent, a real shock. Each past term has the same two.

A trace is a vector over the forecast errors and the relations' gaps, scaled so that noise has unit variance.
"""

from dataclasses import dataclass

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.checks import Checks
from detectors.ledger.outlook import Outlook
from detectors.ledger.rules import INEQUALITY, Rules

# How a wrong figure relates to the true one: share of faults, then mean and deviation of reported / true - 1.
MISSTATED = np.array([(0.28, -0.16, 0.09), (0.25, 0.14, 0.09), (0.14, 0, 0.05), (0.02, 0, 0.005), (0.06, 0, 0.7)])
UNDERREPORTED = np.array([(0.66, -0.17, 0.08), (0.08, 0.14, 0.09), (0.1, -0.04, 0.04), (0, 0, 1), (0.06, 0, 0.7)])
SLIPS = np.array([(0.02, 10), (0.02, 0.1), (0.005, 100), (0.005, 0.01), (0.005, 1e3), (0.005, 1e-3), (0.01, -1)])
SWAPPED, STALE, OMITTED, WILD = 0.06, 0.06, 0.02, 0.01  # shares of faults
CLERICAL_CARRIED = 0.3  # how much rarer those slips are among carried faults, which are mostly incomplete counts
DIGITS = 7  # leading digits that are searched for a swap

# Real surprises: chance per item and month, and size in forecast deviations. Higher means fewer history alerts.
SHOCKS = np.array([(0.008, 2.5), (1e-4, 5.0), (1e-6, 30.0)])
INNOCENT = len(SHOCKS) + 2  # those, a new season, and a new level
UNSEEN_SEASON = 0.05  # chance of a real jump in a calendar month that the item has not been through
DEFINED_CARRIED = 0.03  # a total is seldom overwritten and then built on
PAST_FLOOR = 2e-4  # chance that a past figure which raised no doubt is wrong
CERTAIN = 6.0  # a break that rounding cannot explain counts as at least this many standard deviations
SUSPECT = 30.0  # how much likelier an item is to be wrong if it fails an inequality or differs from its entries


@dataclass(frozen=True)
class Causes:
    """In order: each item alone, each item carried, each past term alone, each past term carried."""

    traces: Floats  # (causes, evidence), per unit of error
    evidence: Floats  # the forecast errors, then the relations' gaps
    forecasts: int  # how many of the evidence are forecast errors
    sizes: Floats  # (causes, components, 3): a mixture of normals over the error, as (chance, mean, deviation)
    innocent: int  # how many of the last components are not faults
    crowding: float  # how much likelier a lone fault becomes once the month has another
    untouched: Flags  # (causes, narrow breaks): the cause has no bearing on that break
    forfeits: Floats  # by narrow break: the log odds lost by leaving it unexplained
    effects: Floats  # (items, causes of this month): what one unit of the cause adds to each item

    @property
    def items(self) -> int:
        return len(self.effects)


def causes_of(rules: Rules, outlook: Outlook, checks: Checks, disputed: Flags) -> Causes:
    count, expected = len(checks.values), outlook.forecast
    carry = rules.carry(checks.slopes)
    effects = np.hstack([np.eye(count), carry])
    past_carry = carry[rules.past_item][:, rules.past_item] * rules.same_months

    # A ratio's own history adds nothing to that of its parts, and is far from linear in them.
    seen = checks.stated & ~np.isnan(expected.mean) & ~rules.quotients(checks.checked)
    deviation = np.hypot(expected.deviation, checks.unit)
    errors = np.column_stack([effects, checks.values - expected.mean])[seen] / deviation[seen, None]
    errors = np.linalg.solve(np.linalg.cholesky(expected.correlation[seen][:, seen]), errors)

    rows = checks.checked & (rules.kinds != INEQUALITY)
    slopes = checks.slopes[rows] / checks.noise[rows, None]
    now, then = slopes[:, :count], slopes[:, count:]
    gaps = np.column_stack([now @ effects, then, then @ past_carry, checks.gaps[rows] / checks.noise[rows]])
    if (computed := now[:, ~checks.stated & now.any(axis=0)]).size:
        # A computed item takes whatever value suits, so the gaps that it can close are no evidence.
        gaps = np.linalg.svd(computed)[0][:, computed.shape[1] :].T @ gaps

    columns = np.vstack([np.insert(errors, [-1] * 2 * len(rules.past), 0.0, axis=1), gaps]).T.copy()
    suspect = disputed | rules.members[checks.broken & (rules.kinds == INEQUALITY)].any(axis=0)
    sizes = np.concatenate(
        [_sizes_now(rules, outlook, checks, deviation, suspect), _sizes_then(rules, outlook, checks)]
    )
    sizes[len(sizes) - len(rules.past) :, :, 0] *= (np.count_nonzero(past_carry, axis=0) > 1)[:, None]
    leaks = np.abs(gaps[:, count : 2 * count]).sum(axis=0) > 1e-6 * np.abs(now).sum(axis=0)
    sizes[count : 2 * count][leaks, -INNOCENT:, 0] = 0.0  # what breaks a relation is not innocent
    # A break just beyond rounding looks like noise to a normal distribution, and yet it must have a cause.
    scaled = checks.gaps[rows] / checks.noise[rows]
    narrow = checks.broken[rows] & (np.abs(scaled) < CERTAIN)
    untouched = np.abs(np.hstack([now[narrow] @ effects, then[narrow], then[narrow] @ past_carry])).T
    untouched = untouched <= 1e-9 * untouched.max(axis=0, initial=0.0)
    forfeits = (CERTAIN**2 - scaled[narrow] ** 2) / 2
    habits = outlook.habits
    crowding = habits.further / (habits.faulty + habits.further) * habits.months / habits.faulty
    return Causes(columns[:-1], columns[-1], len(errors), sizes, INNOCENT, crowding, untouched, forfeits, effects)


def _proportional(table: Floats, values: Floats, unit: Floats) -> Floats:
    """Mixture components for errors that are a share of the true value, seen from the reported one."""
    share, mean, deviation = table.T
    sizes = np.empty((len(values), len(table), 3))
    sizes[..., 0] = share / np.abs(1 + mean)
    sizes[..., 1] = values[:, None] * (mean / (1 + mean))
    sizes[..., 2] = np.abs(values)[:, None] * (deviation / (1 + mean) ** 2) + unit[:, None] / 2
    return sizes


def _clerical(values: Floats, unit: Floats, outlook: Outlook, deviation: Floats) -> Floats:
    """Components for a slipped point or sign, two swapped digits, last month's figure, a zero, or anything at all."""
    slips = _proportional(np.column_stack([SLIPS[:, 0], SLIPS[:, 1] - 1, np.zeros(len(SLIPS))]), values, unit)
    slips[..., 2] /= np.minimum(np.abs(SLIPS[:, 1]), 1)
    slips[values == 0, :, 0] = 0.0

    whole = np.rint(np.abs(values) / unit)[:, None]
    length = np.floor(np.log10(np.maximum(whole, 1)))
    place = 10.0 ** (length - np.arange(DIGITS))
    change = -np.diff(whole // place % 10, axis=1) * (place[:, 1:] >= 1)
    swaps = np.empty((len(values), DIGITS - 1, 3))
    swaps[..., 0] = SWAPPED * (change != 0) / np.maximum(length, 1)
    swaps[..., 1] = 9 * change * place[:, 1:] * (unit * np.sign(values))[:, None]
    swaps[..., 2] = unit[:, None] / 2

    # A repeat or a zero says nothing of the true value. It is telling to the extent that it is rare for the item.
    recent = outlook.recent
    repeats = values == recent[-1] if len(recent) else False
    usual = (np.where(values == 0, recent == 0, np.diff(recent, axis=0, prepend=np.nan) == 0)).sum(axis=0)
    telling = np.where(values == 0, OMITTED, STALE * repeats) * (outlook.forecast.months > 2)
    size = np.maximum(outlook.forecast.size, np.abs(values)) + unit
    broad = np.zeros((len(values), 2, 3))
    broad[:, 0, 0] = telling * 2.5 * size / (unit + 2.5 * deviation * np.maximum(usual - 1, 0) / 6)
    broad[:, 0, 2] = size
    broad[:, 1, 0], broad[:, 1, 2] = WILD, 10 * size
    return np.concatenate([slips, swaps, broad], axis=1)


def _sizes_now(rules: Rules, outlook: Outlook, checks: Checks, deviation: Floats, suspect: Flags) -> Floats:
    values, habits, count = np.nan_to_num(checks.values), outlook.habits, max(checks.stated.sum(), 1)
    clerical = _clerical(values, checks.unit, outlook, deviation)
    shocks = np.zeros((len(values), INNOCENT, 3))
    shocks[:, :-2, 2] = deviation[:, None] * SHOCKS[:, 1]
    shocks[:, -1, 1], shocks[:, -1, 2] = outlook.discounted, deviation
    shocks[:, -2, 2] = np.abs(values) / 2 + outlook.forecast.size / 2 + checks.unit
    alone = np.concatenate([_proportional(MISSTATED, values, checks.unit), clerical, shocks], axis=1)
    clerical[..., 0] *= CLERICAL_CARRIED
    carried = np.concatenate([_proportional(UNDERREPORTED, values, checks.unit), clerical, shocks], axis=1)

    source = np.ones(len(values))
    source[rules.defined[checks.checked[rules.defining]]] = DEFINED_CARRIED
    guarded = rules.members[checks.checked & (rules.kinds != INEQUALITY)].any(axis=0)
    lone_rate = habits.faulty / habits.months / count * np.where(suspect, SUSPECT, guarded)
    alone[..., 0] *= lone_rate[:, None]
    carried[..., 0] *= habits.carried / habits.months / source.sum()
    carried[:, -INNOCENT:-2, 0] = SHOCKS[:, 0]
    carried[:, -1, 0] = outlook.persists * (np.abs(outlook.discounted) > deviation)
    carried[:, -2, 0] = UNSEEN_SEASON * ((outlook.forecast.months < 12) | outlook.commonly_zero)
    carried[..., 0] *= source[:, None]
    sizes = np.concatenate([alone, carried])
    sizes[~np.tile(checks.stated, 2), :, 0] = 0.0
    return sizes


def _sizes_then(rules: Rules, outlook: Outlook, checks: Checks) -> Floats:
    past = outlook.past
    month = np.nan_to_num(np.abs(past.settled)) / np.maximum(past.months, 1) + checks.unit[rules.past_item]
    sizes = np.zeros((len(month), len(MISSTATED) + len(SLIPS) + DIGITS + INNOCENT + 1, 3))
    sizes[..., 2] = 1.0
    sizes[:, 0, 0], sizes[:, 0, 2] = 0.7 * past.doubt, past.reach + checks.unit[rules.past_item]
    sizes[:, 1, 0], sizes[:, 1, 2] = 0.3 * past.doubt + PAST_FLOOR * past.months, 0.1 * month
    sizes[past.months == 0, :, 0] = 0.0
    return np.concatenate([sizes, sizes])

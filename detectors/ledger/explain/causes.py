"""The things that can make a month look wrong, and the trace that each would leave.

For every item there are two causes: it is wrong *alone*, or it is off and was *carried* into everything computed
from it, which breaks no relation. The second may also be a real shock. Each past term has the same two.

A trace is a vector over the forecast errors and the relations' gaps, scaled so that noise has unit variance.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.explain import priors
from detectors.ledger.explain.checks import Checks
from detectors.ledger.forecast.expectation import Expectation
from detectors.ledger.relations.rules import INEQUALITY, Rules

SOFT = 2.0  # how much sharper than its forecasts a softened relation stays; higher heeds history less
CERTAIN = 6.0  # a break that rounding cannot explain counts as at least this many standard deviations


@dataclass(frozen=True)
class Causes:
    """In order: each item alone, each item carried, each past term alone, each past term carried."""

    effects: Floats  # (items, causes of this month): what one unit of the cause adds to each item
    traces: Floats  # (causes, evidence), per unit of error
    evidence: Floats  # the forecast errors, then the relations' gaps
    forecasts: int  # how many of the evidence are forecast errors
    sizes: Floats  # each cause's prior over the size of its error, as `priors` lays it out
    clustering: float  # how much likelier a lone fault becomes once the month has another
    untouched: Flags  # (causes, narrow breaks): the cause has no bearing on that break
    penalties: Floats  # by narrow break: the log odds lost by leaving it unexplained

    @property
    def items(self) -> int:
        return len(self.effects)

    def softened(self) -> "Causes":
        """The same, with no relation sharper than the forecasts of its items."""
        alone = self.traces[: self.items]
        sharpness = np.linalg.norm(alone[:, : self.forecasts], axis=1)
        sharper = np.abs(alone[sharpness > 0, self.forecasts :]) / sharpness[sharpness > 0, None]
        blur = np.append(np.ones(self.forecasts), np.maximum(np.linalg.norm(sharper, axis=0) / SOFT, 1))
        return replace(self, traces=self.traces / blur, evidence=self.evidence / blur)


def causes_of(rules: Rules, expectation: Expectation, checks: Checks, disputed: Flags) -> Causes:
    count, seen = len(checks.values), expectation.fault_counts
    carry = rules.carry(checks.slopes)
    effects = np.hstack([np.eye(count), carry])
    past_carry = carry[rules.past_item][:, rules.past_item] * rules.same_months

    # Both tables have a row per piece of evidence and a column per cause, and last what was observed.
    errors = _forecast_errors(rules, expectation, checks, effects)
    rows = checks.checked & (rules.kinds != INEQUALITY)
    slopes, scaled = checks.slopes[rows] / checks.noise[rows, None], checks.gaps[rows] / checks.noise[rows]
    now, then = slopes[:, :count], slopes[:, count:]
    gaps = np.column_stack([now @ effects, then, then @ past_carry, scaled])
    negligible = 1e-6 * np.abs(now).sum(axis=0)

    # A break just beyond rounding looks like noise to a normal distribution, and yet it must have a cause.
    narrow = checks.broken[rows] & (np.abs(scaled) < CERTAIN) & ~now[:, ~checks.stated].any(axis=1)
    untouched = np.abs(gaps[narrow, :-1].T) <= np.pad(np.tile(negligible, 2), (0, 2 * len(rules.past)))[:, None]

    if (computed := now[:, ~checks.stated & now.any(axis=0)]).size:
        # An item that is computed can take any value, so a gap that it could close is no evidence.
        gaps = np.linalg.qr(computed, mode="complete")[0][:, computed.shape[1] :].T @ gaps
    guarded, leaks = np.abs(gaps[:, : 2 * count]).sum(axis=0).reshape(2, count) > negligible

    suspect = disputed | rules.members[checks.broken & (rules.kinds == INEQUALITY)].any(axis=0)
    present = priors.present(expectation, checks, rules.derived(checks.checked), guarded, suspect)
    present[count:][leaks, -priors.REAL_EVENTS :, 0] = 0.0  # a real event breaks no relation
    earlier = priors.earlier(expectation.past, checks.unit[rules.past_item], present.shape[1])
    sizes = np.concatenate([present, earlier, earlier * (np.count_nonzero(past_carry, axis=0) > 1)[:, None, None]])

    table = np.vstack([errors, gaps]).T.copy()
    clustering = seen.further / (seen.faulty + seen.further) * seen.months / seen.faulty
    penalties = (CERTAIN**2 - scaled[narrow] ** 2) / 2
    return Causes(effects, table[:-1], table[-1], len(errors), sizes, clustering, untouched, penalties)


def _forecast_errors(rules: Rules, expectation: Expectation, checks: Checks, effects: Floats) -> Floats:
    expected = expectation.forecast
    # A ratio's own history adds nothing to that of its parts, and is far from linear in them.
    seen = checks.stated & ~np.isnan(expected.mean) & ~rules.quotients(checks.checked)
    seen &= (checks.values != 0) | expectation.never_nil
    errors = np.column_stack([effects, np.zeros((len(effects), 2 * len(rules.past))), checks.values - expected.mean])
    errors = errors[seen] / np.hypot(expected.deviation, checks.unit)[seen, None]
    root = np.linalg.cholesky(expected.correlation[seen][:, seen])
    return np.asarray(solve_triangular(root, errors, lower=True, check_finite=False), float)

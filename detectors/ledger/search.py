"""Weighs the sets of causes that could explain a month.

Given a set, the sizes of its errors follow by least squares, and its probability from how well they fit and how
usual they are. Sets are explored best first, by adding, dropping or swapping one cause.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from detectors.ledger.arrays import Floats, Ints
from detectors.ledger.causes import Causes
from detectors.ledger.priors import INNOCENT

MAX_CAUSES = 24  # in one month
ROUNDS = 14  # sets whose neighbours are explored; more finds rarer explanations, more slowly
WORTH_EXPLORING = 5.0  # log odds behind the best set
WORTH_KEEPING = 12.0
KEPT = 96
TAILS = 8.0  # degrees of freedom of the forecast errors; fewer forgives months in which everything moves


@dataclass(frozen=True)
class Explanation:
    """By cause."""

    probability: Floats  # that it happened, and is a fault
    size: Floats  # of the error, in the likeliest set that has it
    spread: Floats  # the standard deviation of that size
    confirmed: Floats  # probability that it happened with about that size
    square: Floats  # expected squared size, counting 0 where it did not happen
    faulty: float  # probability that any item is wrong alone


def explain(causes: Causes) -> Explanation:
    found: dict[frozenset[int], tuple[float, list[int], Floats]] = {}
    extended: set[frozenset[int]] = set()
    best = -math.inf

    def extend(base: frozenset[int]) -> None:
        nonlocal best
        if base in extended or len(base) >= MAX_CAUSES:
            return
        extended.add(base)
        members = sorted(base)
        scores, fits = _weigh_additions(
            causes.traces, causes.evidence, causes.forecasts, causes.sizes, INNOCENT, causes.items,
            causes.crowding, np.array(members, np.int64), best - WORTH_KEEPING,
        )  # fmt: skip
        if len(causes.forfeits):
            owed = causes.forfeits * causes.untouched[members].all(axis=0)
            scores -= np.append(causes.untouched @ owed, owed.sum())
        best = max(best, scores.max())
        for added in np.flatnonzero(scores >= best - WORTH_KEEPING).tolist():
            chosen = [*members, added] if added < len(causes.traces) else members
            found.setdefault(frozenset(chosen), (scores[added], chosen, fits[added, : len(chosen)]))

    def ranked() -> list[frozenset[int]]:
        return sorted(found, key=lambda chosen: -found[chosen][0])

    extend(frozenset())
    while (leader := ranked()[0]) not in extended and len(leader) < MAX_CAUSES:
        extend(leader)
    explored = set()
    for _ in range(ROUNDS + len(leader)):
        chosen = max(found.keys() - explored, key=lambda chosen: found[chosen][0], default=None)
        if chosen is None or found[chosen][0] < best - WORTH_EXPLORING:
            break
        explored.add(chosen)
        for base in (chosen, *(chosen - {member} for member in sorted(chosen))):
            extend(base)
    return _summarise([found[chosen] for chosen in ranked()[:KEPT]], causes)


def _summarise(sets: list[tuple[float, list[int], Floats]], causes: Causes) -> Explanation:
    count = len(causes.traces)
    weights = np.exp(np.array([score for score, _, _ in sets]) - sets[0][0])
    weights /= weights.sum()
    owner = np.repeat(np.arange(len(sets)), [len(members) for _, members, _ in sets])
    cause = np.array([member for _, members, _ in sets for member in members], np.int64)
    sizes, spreads, blame = np.concatenate([fits for _, _, fits in sets]).T
    mass = weights[owner] * blame
    size, spread = np.zeros((2, count))
    distinct, first = np.unique(cause, return_index=True)
    size[distinct], spread[distinct] = sizes[first], spreads[first]
    agrees = np.abs(sizes - size[cause]) <= 3 * spread[cause]

    def total(amounts: Floats) -> Floats:
        return np.bincount(cause, amounts, count).astype(float)

    faulty = weights[np.unique(owner[cause < causes.items])].sum()
    return Explanation(total(mass), size, spread, total(mass * agrees), total(mass * (sizes**2 + spreads**2)), faulty)


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")  # type: ignore[untyped-decorator]
def _weigh_additions(
    traces: Floats,
    evidence: Floats,
    forecasts: int,
    sizes: Floats,
    innocent: int,
    items: int,
    crowding: float,
    base: Ints,
    floor: float,
) -> tuple[Floats, Floats]:
    """Log probabilities of `base` plus each cause, and last of `base` itself; then each member's size, spread, blame.

    Gram-Schmidt rather than normal equations: a relation can be 1e10 times sharper than a forecast.
    """
    count, length = traces.shape
    known = len(base)
    scores = np.full(count + 1, -np.inf)
    fits = np.zeros((count + 1, known + 1, 3))
    basis = np.zeros((known + 1, length))
    inverse = np.zeros((known + 1, known + 1))  # of the triangular factor
    along = np.zeros(known + 1)  # the evidence, along each vector of the basis
    members = np.zeros(known + 1, np.int64)
    rest = evidence.copy()
    for step in range(known + count + 1):
        added = step - known
        last = min(step, known)
        misfit = gaps = 0.0
        if added < count:
            cause = members[last] = base[step] if step < known else added
            vector, whole = basis[last], 0.0
            for row in range(length):
                vector[row] = traces[cause, row]
                whole += vector[row] ** 2
            for member in range(last + 1):
                inverse[member, last] = 0.0
            for other in range(last):
                overlap = 0.0
                for row in range(length):
                    overlap += basis[other, row] * vector[row]
                for row in range(length):
                    vector[row] -= overlap * basis[other, row]
                for member in range(other + 1):
                    inverse[member, last] -= inverse[member, other] * overlap
            norm = projection = 0.0
            for row in range(length):
                norm += vector[row] ** 2
                projection += vector[row] * rest[row]
            if step >= known and norm <= 1e-26 * whole:
                continue  # the set can already leave this trace
            shrink = 1 / math.sqrt(norm)
            inverse[last, last], along[last] = 1.0, projection * shrink
            for member in range(last + 1):
                inverse[member, last] *= shrink
            for row in range(length):
                vector[row] *= shrink
            if step < known:
                for row in range(length):
                    rest[row] -= along[last] * vector[row]
                continue
        else:
            along[last] = 0.0
        for row in range(forecasts):
            misfit += (rest[row] - along[last] * basis[last, row]) ** 2
        for row in range(forecasts, length):
            gaps += (rest[row] - along[last] * basis[last, row]) ** 2
        score = -(TAILS + forecasts) / 2 * math.log1p(misfit / TAILS) - gaps / 2
        if score + 8 < floor:
            continue

        size, lone = known + (added < count), 0
        for member in range(size):
            error = variance = 0.0
            for other in range(member, size):
                error += inverse[member, other] * along[other]
                variance += inverse[member, other] ** 2
            density = _weigh_size(error, variance, sizes[members[member]], innocent, fits[added, member])
            score += math.log(density * inverse[member, member]) if density > 0 else -np.inf
            if members[member] < items:
                lone += 1
                score += math.log(lone * crowding) if lone > 1 else 0.0
        scores[added] = score
    return scores, fits


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _weigh_size(error: float, variance: float, mixture: Floats, innocent: int, fit: Floats) -> float:
    """How usual an error of about this size is. Fills `fit` with its size and spread as a fault, and its blame."""
    density = blamed = shift = square = 0.0
    for component in range(len(mixture)):
        chance, mean, deviation = mixture[component, 0], mixture[component, 1], mixture[component, 2]
        if chance == 0:
            continue
        width = deviation**2 + variance
        distance = (error - mean) ** 2 / width
        # Far out, a power law takes over from the normal's tail: no size of fault is impossible.
        weight = chance * (math.exp(-distance / 2) if distance < 40 else 3.3e-6 / distance**2) / math.sqrt(width)
        density += weight
        if component < len(mixture) - innocent:
            pull = (mean - error) * variance / width if distance < 40 else 0.0
            blamed += weight
            shift += weight * pull
            square += weight * (pull**2 + variance * deviation**2 / width)
    if blamed > 0:
        shift /= blamed
        fit[0], fit[1], fit[2] = error + shift, math.sqrt(max(square / blamed - shift**2, 0.0)), blamed / density
    return density

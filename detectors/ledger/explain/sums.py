"""Blames one term of a broken sum, from the terms' labels alone. It serves sums that span sections or books."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.relations import Relation
from detectors.ledger.relations.rounding import places_of
from detectors.ledger.verdict import Label

TAILS = 4.0  # degrees of freedom of a forecast's error
UNKNOWN = 0.5  # relative error of a term that has no forecast
ROUNDING = 3.0  # standard deviations of the terms' rounding that a long sum may be off by


def likeliest_term(terms: Sequence[Label], signs: Sequence[float]) -> tuple[int, Decimal, float] | None:
    """If the signed terms do not cancel: the likeliest wrong one, the value that mends the sum, and the probability."""
    amounts = [term.observed or Decimal(0) for term in terms]
    gap = sum((amount * Decimal(f"{sign:g}") for amount, sign in zip(amounts, signs, strict=True)), Decimal(0))
    places = int(np.quantile([places_of(amount) for amount in amounts], 0.9))
    if abs(gap) <= 10.0**-places * min(len(terms) / 2, ROUNDING * (len(terms) / 12) ** 0.5 + 0.5):
        return None
    values, errors = np.array(amounts, float), float(gap) / np.array(signs)
    mean, deviation = np.array([term.forecast or (np.nan, np.nan) for term in terms]).T

    def fit(values: Floats) -> Floats:
        misses = np.nan_to_num((values - mean) / (deviation + 10.0**-places))
        return np.asarray(-(TAILS + 1) / 2 * np.log1p(misses**2 / TAILS))

    # An error is likelier in a term that it is a modest share of, and that it would bring back to its forecast.
    size = UNKNOWN * np.maximum(np.abs(values), np.abs(values - errors)) + 10.0**-places
    scores = fit(values - errors) - fit(values) - np.log(size) - (errors / size) ** 2 / 2
    scores -= 10 * (values * (values - errors) < 0)
    chances, best = np.exp(scores - scores.max()), int(scores.argmax())
    return best, amounts[best] - gap / Decimal(f"{signs[best]:g}"), float(1 / chances.sum())


def check_spanning(relation: Relation, labels: dict[str, Label]) -> None:
    """Hold the labels of several sections against a sum that none of them could see, and amend them."""
    signs = relation.coefficients
    terms, head = [labels[item] for item in signs], labels.get(relation.defines or "")
    if head and head.observed is None:
        return
    # A term that its own section has mended no longer breaks this sum.
    mended = [replace(term, observed=term.suggested) if term.wrong and term.relations else term for term in terms]
    if likeliest_term(terms, [*signs.values()]) and (found := likeliest_term(mended, [*signs.values()])):
        term, (_, suggested, chance) = terms[found[0]], found
        labels[term.item] = replace(
            term, probability=chance, wrong=True, suggested=suggested, relations=(relation.text,), reason="relations"
        )
    elif head and head.reason == "history":
        labels[head.item] = Label(head.item, head.observed, 0.0, False, forecast=head.forecast)  # it only inherits

"""The CRF's features: the paper's, then those from relations and history."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.crf.graph import Graph
from detectors.ledger.explain.checks import Checks
from detectors.ledger.explain.search import Explanation
from detectors.ledger.forecast.expectation import Expectation
from detectors.ledger.relations.rules import INEQUALITY, Rules

PROBABILITY_FLOOR = 1e-5  # the search drops unlikely explanations, so its zeros and ones mean no more than this

PAPER_ITEM = ("bias", "positive", "fractional", "digits", "sign changed", "fraction changed", "digits changed")
HISTORY_ITEM = ("odds", "near odds", "carried", "surprise", "repeated")
# A wide relation has no edges, so these features tell its items whether it holds.
NEIGHBOURS = ("in a sound relation", "in a broken relation")
RELATION = tuple(f"{state}, {count} wrong" for state in ("holds", "broken", "excused") for count in ("none", "several"))
EDGE = tuple(
    f"{kind} {state}, {who} wrong"
    for kind in ("sum", "roll-forward", "ratio", "growth")
    for state in ("holds", "broken")
    for who in ("head", "part", "both")
)
NAMES = PAPER_ITEM + HISTORY_ITEM + NEIGHBOURS + RELATION + EDGE
PAPER = PAPER_ITEM + NEIGHBOURS + EDGE
WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@cache
def shipped_weights() -> Floats:
    weights = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return np.array([weights[name] for name in NAMES], float)


def features_of(
    rules: Rules, graph: Graph, expectation: Expectation, checks: Checks, explanation: Explanation
) -> Floats:
    """A (potentials, features) table: its product with the weights gives the graph's log potentials."""
    items, relations = len(rules.items), len(rules.relations)
    table = np.zeros((graph.size, len(NAMES)))
    first_relation, first_edge = NAMES.index(RELATION[0]), NAMES.index(EDGE[0])
    table[graph.items, :first_relation] = _item_features(rules, expectation, checks, explanation)

    # A relation is excused to the extent that an earlier month is what broke it.
    earlier = explanation.probability[2 * items :].reshape(2, -1).sum(axis=0)
    excused = np.minimum(rules.mentions[:, items:] @ earlier, 1.0) * checks.broken
    states = np.column_stack([checks.checked & ~checks.broken, checks.broken - excused, excused])
    for count in range(2):
        rows = slice(1 + items + count, 1 + items + 2 * relations, 2)
        table[rows, first_relation + count : first_edge : 2] = states

    edges = np.arange(3 * len(graph.edge_relation))
    relation = graph.edge_relation[edges // 3]
    for state in range(2):
        columns = first_edge + 6 * rules.kinds[relation] + 3 * state + edges % 3
        table[1 + items + 2 * relations + edges, columns] = states[relation, state]
    return table


def _item_features(rules: Rules, expectation: Expectation, checks: Checks, explanation: Explanation) -> Floats:
    values = np.nan_to_num(checks.values)
    last = expectation.recent[-1] if len(expectation.recent) else np.full(len(values), np.nan)
    both = np.array([values, np.where(np.isnan(last), values, last)])
    positive, fractional, digits = both > 0, both % 1 != 0, np.floor(np.log10(np.abs(both) + 0.5)) + 1

    alone, carried = explanation.probability[: 2 * len(values)].reshape(2, -1)
    probability = np.clip(alone + carried, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
    odds = np.log(probability / (1 - probability))
    surprise = np.nan_to_num(
        np.abs(values - expectation.forecast.mean) / np.hypot(expectation.forecast.deviation, checks.unit)
    )
    confirmed = rules.members[checks.checked & ~checks.broken & (rules.kinds != INEQUALITY)].any(axis=0)
    return np.column_stack(
        [
            np.ones(len(values)),
            positive[0],
            fractional[0],
            digits[0] / 10,
            positive[0] != positive[1],
            fractional[0] != fractional[1],
            digits[0] != digits[1],
            odds,
            np.tanh(odds / 2),
            carried,
            np.log1p(np.minimum(surprise, 20)),
            (values == last) & (values != 0),
            confirmed,
            rules.members[checks.broken].any(axis=0),
        ]
    )

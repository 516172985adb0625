"""The CRF's factor graph: a label per item, the paper's edges, and a factor per relation.

Its potentials are laid out as: the neutral one; one per item, for being wrong; two per relation, for having no wrong
item or several; and three per edge, for the head, the part or both being wrong.
"""

from functools import lru_cache
from itertools import count

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.inference import IMPOSSIBLE, NEUTRAL, Factor, TangleError, eliminate
from detectors.ledger.relations import RelationError
from detectors.ledger.rules import Rules

NARROW = 5  # items; a wider relation counts along a chain and has no edges, so that its cost stays linear


class Graph:
    def __init__(self, rules: Rules) -> None:
        self.members = rules.members
        items, relations = len(rules.items), len(rules.relations)
        scopes = [np.flatnonzero(row).tolist() for row in rules.members]
        edges = [
            (row, head, part)
            for row, (head, scope) in enumerate(zip(rules.heads, scopes, strict=True))
            for part in scope
            if head is not None and part != head and len(scope) <= NARROW
        ]
        self.edge_relation, self.edge_head, self.edge_part = np.array(edges, np.int64).reshape(-1, 3).T
        self.items = slice(1, 1 + items)
        self.size = 1 + items + 2 * relations + 3 * len(edges)

        slots, counters = count(1), count(items)
        factors = [Factor((item,), np.array([NEUTRAL, next(slots)])) for item in range(items)]
        for scope in scopes:
            by_count = np.array([next(slots), NEUTRAL, next(slots)])
            if len(scope) <= NARROW:
                factors.append(Factor(tuple(scope), by_count[np.indices([2] * len(scope)).sum(axis=0).clip(0, 2)]))
                continue
            tally, states = scope[0], 2
            for item in scope[1:]:
                before, wrong, after = np.indices((states, 2, 3))
                table = np.where(np.minimum(before + wrong, 2) == after, NEUTRAL, IMPOSSIBLE)
                factors.append(Factor((tally, item, tally := next(counters)), table))
                states = 3
            factors.append(Factor((tally,), by_count))
        for _, head, part in edges:
            factors.append(Factor((part, head), np.array([[NEUTRAL, next(slots)], [next(slots), next(slots)]])))
        try:
            self.circuit = eliminate([Factor((), np.array(NEUTRAL)), *factors], self.size)
        except TangleError as tangle:
            knot = set(tangle.args[0]).union(*(f.variables for f in factors if tangle.args[0] & set(f.variables)))
            names = ", ".join(repr(rules.items[variable]) for variable in sorted(knot)[:4] if variable < items)
            raise RelationError(
                f"the relations around {names} cross each other too often to be solved exactly; "
                "drop those that follow from the others, or split the ledger in two"
            ) from None

    def uses(self, wrong: Flags) -> Floats:
        """Which potentials apply under these labels."""
        counts = (self.members & wrong).sum(axis=1)
        head, part = wrong[self.edge_head], wrong[self.edge_part]
        relations = np.column_stack([counts == 0, counts > 1])
        edges = np.column_stack([head & ~part, part & ~head, head & part])
        return np.concatenate([[0.0], wrong, relations.ravel(), edges.ravel()])


graph_of = lru_cache(maxsize=256)(Graph)

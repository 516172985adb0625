"""The CRF's factor graph: a label per item, the paper's edges, and a factor per relation.

Its potentials are laid out as: the neutral one; one per item, for being wrong; two per relation, for having no wrong
item or several; and three per edge, for the head, the part or both being wrong.
"""

from functools import lru_cache
from itertools import count

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.crf.inference import IMPOSSIBLE, NEUTRAL, Factor, IntractableError, eliminate
from detectors.ledger.relations import RelationError
from detectors.ledger.relations.rules import Rules

NARROW = 5  # items; a wider relation counts along a chain and has no edges, so that its cost stays linear
PREFERRED_WORK, MAX_WORK = 100_000, 5_000_000  # table entries; a million take about 20 ms a month


class Graph:
    def __init__(self, rules: Rules) -> None:
        self.members = rules.members
        place = {item: index for index, item in enumerate(rules.items)}
        scopes = [
            [place[item] for item in relation.items if row[place[item]]]
            for relation, row in zip(rules.relations, rules.members, strict=True)
        ]
        # An order that crosses a table along its short side, and that does not depend on the order of the items.
        across = dict.fromkeys([*(item for scope in sorted(scopes, key=len) for item in scope), *place.values()])
        rank = {item: index for index, item in enumerate(across)}
        scopes = [sorted(scope, key=rank.__getitem__) for scope in scopes]
        edges = [
            (row, head, part)
            for row, (head, scope) in enumerate(zip(rules.heads, scopes, strict=True))
            for part in scope
            if head is not None and part != head and len(scope) <= NARROW
        ]
        self.edge_relation, self.edge_head, self.edge_part = np.array(edges, np.int64).reshape(-1, 3).T
        self.items = slice(1, 1 + len(place))
        self.size = 1 + len(place) + 2 * len(scopes) + 3 * len(edges)

        # A wide sum counts its wrong items up to two. Where such sums cross, as in a table with row and column
        # totals, that can cost too much, and they then count only up to one.
        for wide_count, budget in ((2, PREFERRED_WORK), (1, MAX_WORK)):
            self.counts_to = np.array([2 if len(scope) <= NARROW else wide_count for scope in scopes], np.int64)
            try:
                factors, sweep = self._factors(scopes, rank)
                self.circuit = eliminate(factors, self.size, budget, sweep)
            except IntractableError as error:
                stuck_on = error.args[0]
            else:
                return
        names = [repr(item) for index, item in enumerate(rules.items) if index in stuck_on] or map(repr, rules.items)
        raise RelationError(
            f"the relations around {', '.join(list(names)[:4])} cross each other too often to be solved exactly; "
            "drop those that follow from the others, or split the ledger in two"
        )

    def _factors(self, scopes: list[list[int]], rank: dict[int, int]) -> tuple[list[Factor], list[int]]:
        """The factors, and the variables in the order of `rank`, each counter just after the last item it meets."""
        items, when = len(rank), {item: float(index) for item, index in rank.items()}
        slots, counters = count(1), count(items)
        factors = [Factor((item,), np.array([NEUTRAL, next(slots)])) for item in range(items)]
        for scope, most in zip(scopes, self.counts_to, strict=True):
            by_count = np.array([next(slots), NEUTRAL, next(slots)])[: most + 1]
            if len(scope) <= NARROW:
                factors.append(Factor(tuple(scope), by_count[np.indices([2] * len(scope)).sum(axis=0).clip(0, most)]))
                continue
            so_far, states = scope[0], 2
            for item in scope[1:]:
                before, wrong, after = np.indices((states, 2, most + 1))
                table = np.where(np.minimum(before + wrong, most) == after, NEUTRAL, IMPOSSIBLE)
                factors.append(Factor((so_far, item, counter := next(counters)), table))
                when.setdefault(so_far, rank[item] + 0.5)
                so_far, states = counter, most + 1
            when[so_far] = rank[scope[-1]] + 0.5
            factors.append(Factor((so_far,), by_count))
        for head, part in zip(self.edge_head.tolist(), self.edge_part.tolist(), strict=True):
            factors.append(Factor((part, head), np.array([[NEUTRAL, next(slots)], [next(slots), next(slots)]])))
        return [*factors, Factor((), np.array(NEUTRAL))], sorted(when, key=when.__getitem__)

    def uses(self, wrong: Flags) -> Floats:
        """Which potentials apply under these labels."""
        counts = np.minimum((self.members & wrong).sum(axis=1), self.counts_to)
        head, part = wrong[self.edge_head], wrong[self.edge_part]
        relations = np.column_stack([counts == 0, counts == 2])
        edges = np.column_stack([head & ~part, part & ~head, head & part])
        return np.concatenate([[0.0], wrong, relations.ravel(), edges.ravel()])


graph_of = lru_cache(maxsize=256)(Graph)

"""Proposes totals of any width: from names such as `A:B:C`, and from the way tables set totals beside their parts."""

from collections.abc import Iterator, Sequence

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.hierarchy import ancestors
from detectors.ledger.relations import quote

HOLDS = 0.55  # least share of months; lower survives more faults, and admits relations that are only tendencies
PROBES = 4  # months in which runs of columns are sought, since any one of them may have a fault
LEAST_MONTHS = 3  # A total that the names do not suggest needs this many months to be believed.


def totals(items: Sequence[str], table: Floats, unit: Floats) -> list[dict[str, int]]:
    """Each as the signs of its terms, with the total first. `table` is (months, items)."""
    table = np.nan_to_num(table[np.isfinite(table).any(axis=1)][-24:])
    found = {head: parts for head, parts in _named(items).items() if _holds(table, unit, head, parts)}
    while len(table) >= LEAST_MONTHS:
        # Parts give way to their total, which brings the next level's terms side by side.
        used = {part for parts in found.values() for part in parts}
        tops, before = [column for column in range(len(items)) if column not in used], len(found)
        for head, parts in sorted(_runs(table, unit, tops), key=lambda run: len(run[1])):
            if head not in found and used.isdisjoint([head, *parts]) and _holds(table, unit, head, parts):
                found[head] = parts
                used.update(parts)
        if len(found) == before:
            break
    return [{quote(items[head]): 1} | {quote(items[part]): -1 for part in parts} for head, parts in found.items()]


def _named(items: Sequence[str]) -> dict[int, list[int]]:
    """The parts of each total that the names suggest, by column. An item is a part of its nearest ancestor."""
    place, children = {item: index for index, item in enumerate(items)}, dict[int, list[int]]()
    for index, item in enumerate(items):
        if parent := next((each for each in ancestors(item) if each in place), None):
            children.setdefault(place[parent], []).append(index)
    return children


def _runs(table: Floats, unit: Floats, tops: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Columns that equal, in two months, a run of columns just before or after them, or all the others."""
    slack = unit[tops].max() * (1 + len(tops) ** 0.5)
    for order in (tops, tops[::-1]):
        values = table[-PROBES:, order]
        so_far = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
        for at in np.flatnonzero(np.ptp(table[:, order], axis=0) > 4 * slack).tolist():
            misses = np.abs(so_far[:, at, None] - so_far[:, : max(at - 1, 0)] - values[:, at, None])
            if (misses <= slack).sum(axis=0).max(initial=0) >= 2:
                yield order[at], sorted(order[np.sort(misses, axis=0)[1].argmin() : at])
    twice = np.abs(table[-PROBES:, tops].sum(axis=1, keepdims=True) - 2 * table[-PROBES:, tops]) <= slack
    for at in np.flatnonzero(twice.sum(axis=0) >= 2).tolist() if len(tops) > 2 else ():
        yield tops[at], tops[:at] + tops[at + 1 :]


def _holds(table: Floats, unit: Floats, head: int, parts: list[int]) -> bool:
    allowed = np.sqrt(unit[head] ** 2 + (unit[parts] ** 2).sum()) + 1e-12 * np.abs(table[:, head])
    holds = np.abs(table[:, head] - table[:, parts].sum(axis=1)) <= allowed
    return bool((holds & (table[:, head] != 0)).sum() >= max(HOLDS * np.count_nonzero(table[:, head]), 1))

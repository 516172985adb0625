"""Makes labelled months out of unlabelled ones, by injecting faults into a book's own settled history."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.checks import Checks, check
from detectors.ledger.crf import Example
from detectors.ledger.history import History, Tally
from detectors.ledger.judgement import Case
from detectors.ledger.outlook import Outlook, outlook
from detectors.ledger.rules import Rules

MONTHS = 48  # the latest months are used; the rest serve as their history

# What is done to a month, and how often.
MIX = {"nothing": 0.22, "shock": 0.06, "lone": 0.2, "several": 0.22, "clerical": 0.12, "carried": 0.18}
MIX_HABITS = Tally(months=1.0, faulty=0.54, further=0.44, carried=0.18)  # the same, as a book would have tallied it


def examples(rules: Rules, history: History, fiscal_start: int, count: int, seed: int) -> Iterator[Example]:
    """About `count` of them, from the months that are believed to be right."""
    random = np.random.default_rng(seed)
    months = [month for month in range(history.first, history.end) if _is_sound(history, month)][-MONTHS:]
    for month in months[:: -max(1, len(months) // max(count, 1))]:
        ahead = replace(outlook(rules, history, month, fiscal_start), habits=MIX_HABITS)
        cells = history.at(month)
        true = np.where(np.isnan(cells.reported), np.nan, cells.settled)
        checks = check(rules, ahead, true, cells.places)
        for kind in random.choice(list(MIX), max(1, count // len(months)), p=list(MIX.values())):
            values, wrong = inject(str(kind), rules, ahead, checks, random)
            reported = np.where(np.isnan(true), np.nan, np.rint(values / checks.unit) * checks.unit)
            reported = np.where(values == checks.values, true, reported)
            wrong &= np.abs(reported - true) > checks.unit / 2
            yield Example(Case.open(rules, ahead, reported, cells.places, np.zeros_like(wrong)).features(), wrong)


def _is_sound(history: History, month: int) -> bool:
    cells = history.at(month)
    return bool(np.isfinite(cells.reported).any() and (cells.doubt < 0.3).all())


def inject(
    kind: str, rules: Rules, ahead: Outlook, checks: Checks, random: np.random.Generator
) -> tuple[Floats, Flags]:
    """A month's figures after one kind of mishap, and which items are then to blame."""
    values, wrong = checks.values.copy(), np.zeros(len(checks.values), bool)
    carried = kind in ("shock", "carried")
    eligible = checks.stated & ~np.isin(
        np.arange(len(values)), rules.defined[checks.checked[rules.defining]] if carried else []
    )
    if not carried:
        eligible &= rules.members[checks.checked].any(axis=0)
    candidates = random.permutation(np.flatnonzero(eligible))
    if kind == "nothing" or not len(candidates):
        return values, wrong
    if kind == "shock":
        values[candidates] *= np.exp(random.normal(0, 0.1) + random.normal(0, 0.06, len(candidates)))
    else:
        chosen = candidates[: random.integers(1, 6) if kind == "several" else 1]
        wrong[chosen] = True
        signs = random.choice([-1, 1], len(chosen), p=[0.85, 0.15] if carried else None)
        last = ahead.recent[-1, chosen[0]] if len(ahead.recent) else np.nan
        if kind == "clerical":
            values[chosen] = _slip(values[chosen[0]], last, checks.unit[chosen[0]], random)
        else:
            values[chosen] *= 1 + signs * random.uniform(0.02, 0.3, len(chosen))
    if carried:
        values[rules.defined[checks.checked[rules.defining]]] = np.nan
        values = rules.complete(np.concatenate([values, ahead.past.settled]))[: len(values)]
    return values, wrong


def _slip(value: float, last: float, unit: float, random: np.random.Generator) -> float:
    digits, choice = list(f"{abs(value) / unit:.0f}"), random.random()
    if choice < 0.3 and not np.isnan(last):
        return last
    if choice < 0.6 and len(digits) > 1:
        at = random.integers(len(digits) - 1)
        digits[at : at + 2] = digits[at + 1], digits[at]
        return float(np.copysign(float("".join(digits)) * unit, value))
    return value * float(random.choice([10, 10, 0.1, 0.1, 1000, -1, 0]))

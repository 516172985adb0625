"""Makes labelled months out of unlabelled ones, by injecting faults into a book's own settled history."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from detectors.ledger.arrays import Floats
from detectors.ledger.checks import check
from detectors.ledger.crf import Example
from detectors.ledger.faults import inject
from detectors.ledger.history import History, Tally
from detectors.ledger.judgement import Case
from detectors.ledger.outlook import outlook
from detectors.ledger.rules import Rules

MONTHS = 48  # the latest months are used; the rest serve as their history
SOUND = 0.3  # a month with more doubt than this about any figure cannot stand for the truth

# What is done to a month, and how often.
MIX = {"nothing": 0.26, "shock": 0.02, "lone": 0.2, "several": 0.22, "clerical": 0.12, "hidden": 0.18}
MIX_HABITS = Tally(months=1.0, faulty=0.54, further=0.44, carried=0.18)  # the same, as a book would have tallied it


def examples(rules: Rules, history: History, fiscal_start: int, count: int, seed: int) -> Iterator[Example]:
    """At most `count` of them, the same for the same seed."""
    random = np.random.default_rng(seed)
    months = [month for month in history.reviewed() if history.at(month).doubt.max(initial=0) < SOUND][-MONTHS:]
    for month in months[::-1][:count]:
        ahead = replace(outlook(rules, history, month, fiscal_start), habits=MIX_HABITS)
        cells = history.at(month)
        true = np.where(np.isnan(cells.reported), np.nan, cells.settled)
        checks = check(rules, ahead, true, cells.places)
        if checks.broken.any():
            continue
        last = ahead.recent[-1] if len(ahead.recent) else true
        weighed: dict[bytes, Floats] = {}  # the month as it stands comes up again and again
        for kind in random.choice(list(MIX), max(1, count // len(months)), p=list(MIX.values())):
            reported, wrong = inject(str(kind), rules, true, ahead.past.settled, last, checks.unit, random)
            if (key := reported.tobytes()) not in weighed:
                weighed[key] = Case.open(rules, ahead, reported, cells.places, np.zeros_like(wrong)).features()
            yield Example(weighed[key], wrong)

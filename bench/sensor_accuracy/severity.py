"""Print how often alerts of each severity are right: `python -m bench.sensor_accuracy.severity FOLDER [SET...]`."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from bench.sensor_accuracy import corpus
from bench.sensor_accuracy.figures import SLACK
from bench.tables import header, row
from detectors.sensor import Fleet, Tuning


def incidents(case: corpus.Case) -> list[tuple[bool, bool]]:
    """For each: whether it became critical, and whether it began at a labelled fault."""
    changes = Fleet(lambda _: Tuning(learn=case.learn)).step(case.readings).changes
    critical, truth = {change.started_at: change.critical for change in changes}, case.truth
    starts = np.searchsorted(case.readings.times, [*critical]) - case.learn
    right = (bool(truth[max(start - SLACK, 0) : start + SLACK + 1].any()) for start in starts)
    return [*zip(critical.values(), right, strict=True)]


def main() -> None:
    sets = defaultdict(list)
    for case in corpus.load(Path(sys.argv[1]), sys.argv[2:]):
        sets[case.group] += incidents(case)
    header("Set", "Critical", "Right", "Warnings", "Right")
    for name, found in [*sets.items(), ("All", [each for own in sets.values() for each in own])]:
        parts = ([right for critical, right in found if critical == severe] for severe in (True, False))
        cells = (f"{len(part)} | {f'{np.mean(part):.0%}' if part else ''}" for part in parts)
        row(name, *cells)


if __name__ == "__main__":
    main()

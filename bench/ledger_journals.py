"""Plants mistakes in journals, and prints the tables of docs/accuracy.md: `python -m bench.ledger_journals [FILE...]`.

Without files it uses generated journals. Options for a file follow its name, as in `fund.csv,item=type,amount=trans`.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads; the matrices are tiny

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bench.tables import header, row
from detectors.entries import Entry
from detectors.ledger import Auditor, Label
from detectors.ledger.arrays import Floats
from detectors.ledger.journal.digest import summarise
from detectors.ledger.journal.model import EDGES, NAMES, journal_weights
from detectors.ledger.materiality import OF_TURNOVER
from detectors.ledger.training.journals import MISTAKES, journal, mistake, totals
from detectors.ledger.verdict import Posting
from stream.inputs.files.ledgers import LedgerFile
from stream.inputs.files.options import FileOptions
from stream.records.alerts import CRITICAL_PROBABILITY

Book = Mapping[int, list[Posting]]

SEEDS = range(1000, 1012)  # that the shipped weights have not seen
WARM_UP = 6  # months before the first mistake


def review(auditor: Auditor, month: int, lines: list[Posting]) -> tuple[Label, ...]:
    return auditor.review(month, {}, totals(lines), summarise(lines))[0].findings


def trial(book: Book, tries: int, variants: Mapping[str, Floats]) -> dict[str, Counter[str]]:
    """Each month is audited with a mistake, and then restated as it was, so no mistake stays in the history."""
    random, auditor, last = np.random.default_rng(0), Auditor(), list[Posting]()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for age, (month, lines) in enumerate(book.items()):
        turnover = max(map(abs, _sides(lines).values()), default=0)
        kinds = random.choice(MISTAKES, tries * (age >= WARM_UP), replace=False).tolist()
        planted = [(kind, *mistake(kind, lines, last, random)) for kind in kinds]
        for name, weights in reversed([*variants.items()]):
            with patch("detectors.ledger.judge.journal_weights", weights.copy):
                sound = {finding.item for finding in review(auditor, month, lines)}
                for kind, changed, wrong, entries in (each for each in planted if each[2]):
                    # A finding that the month had anyway is no success.
                    hits = [each for each in review(auditor, month, changed) if each.item in wrong - sound]
                    before, after = _sides(lines), _sides(changed)
                    material = max(abs(after[key] - before[key]) for key in {*before, *after}) >= OF_TURNOVER * turnover
                    traced = any(line.entry in entries for each in hits for line in each.entries)
                    counts[name].update({"planted": 1, "found": bool(hits), kind: 1, f"found {kind}": bool(hits)})
                    counts[name].update(material=material, found_material=material and bool(hits))
                    counts[name].update(traceable=bool(entries and hits), traced=traced)
                    counts[name].update(found_critical=_is_critical(hits))
                alerted = review(auditor, month, lines)
                counts[name].update(months=1, alerted=bool(alerted), alerted_critical=_is_critical(alerted))
        last = lines
    return counts


def _is_critical(findings: Iterable[Label]) -> bool:
    return any(finding.probability >= CRITICAL_PROBABILITY for finding in findings)


def _sides(lines: list[Posting]) -> defaultdict[tuple[str, bool], float]:
    sides: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for line in lines:
        sides[line.item, line.amount > 0] += float(line.amount)
    return sides


def read(argument: str) -> Book:
    name, *options = argument.split(",")
    given = {
        key: [value] if key in ("time", "amount") else value for key, value in (each.split("=") for each in options)
    }
    book = defaultdict(list)
    for number, line in enumerate(LedgerFile(Path(name), "ledger", "book", FileOptions(**given)).records()):
        if isinstance(line, Entry):
            entry = line.entry or f"row {number}"
            book[line.month].append(Posting(line.item, line.amount, line.day, None, entry, line.party, line.reference))
    return book


def show(rows: Mapping[str, Counter[str]]) -> None:
    header("", "Sound months alerted", "Mistakes found", "Material ones found", "Traced, of those found")
    for name, count in rows.items():
        pairs = ("alerted", "months"), ("found", "planted"), ("found_material", "material"), ("traced", "traceable")
        cells = (f"{count[part] / max(count[whole], 1):.1%} of {count[whole]}" for part, whole in pairs)
        row(name, *cells)
    for name, count in rows.items():
        print(f"\n{name}:", ", ".join(f"{kind} {count[f'found {kind}']}/{count[kind]}" for kind in MISTAKES))
        print(f"Critical: {count['found_critical']} of the mistakes found, {count['alerted_critical']} sound months")


def main() -> None:
    shipped = journal_weights()
    if files := sys.argv[1:]:
        books = {Path(file.split(",")[0]).name: read(file) for file in files}
        tries = {name: min(200 // len(book) + 1, len(MISTAKES)) for name, book in books.items()}
        show({name: trial(book, tries[name], {"": shipped})[""] for name, book in books.items()})
        return
    variants = {
        "Offbeat": shipped,
        "Without edges": shipped * ~np.isin(NAMES, EDGES),
        "Equal weights, without edges": np.array([-5.0 if n == "bias" else 1.5 * (n not in EDGES) for n in NAMES]),
    }
    rows: dict[str, Counter[str]] = {name: Counter() for name in variants}
    for seed in SEEDS:
        for name, count in trial(dict(journal(36, seed, mess=(0, 0.3, 0.6)[seed % 3])), 1, variants).items():
            rows[name].update(count)
    show(rows)


if __name__ == "__main__":
    main()

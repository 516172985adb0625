"""Times `offbeat audit` on large books, and the auditor through the library: `python -m bench.ledger_speed`."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from time import monotonic, process_time

import numpy as np
import polars as pl

from bench.tables import header, row
from detectors.ledger import Auditor
from detectors.ledger.training.synthetic import SyntheticBook, generate
from stream.outputs.csv_files import write_months
from stream.warm import warm_auditor

OFFBEAT = Path(sys.executable).with_name("offbeat")
LEARN, JUDGED = 145, 40  # the history is as long as it ever gets, and no training falls among the judged months
FIRST_VERDICT = """
from decimal import Decimal
from detectors.ledger import Auditor
Auditor(["a = b + c"]).review(24312, {"a": Decimal(9), "b": Decimal(2), "c": Decimal(3)})
"""


def seconds(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def close(stored: bytes, relations: Sequence[str], month: int, figures: dict[str, Decimal]) -> bytes:
    """What a worker does when a month closes."""
    auditor = Auditor.from_bytes(stored, relations)
    auditor.review(month, figures)
    return auditor.to_bytes()


def measure(ledger: SyntheticBook, books: int) -> None:
    months = list(ledger.with_faults("several", start=LEARN + 1, seed=0)[0].months())
    auditor = Auditor(ledger.relations, learn=LEARN)
    for month, figures in months[:LEARN]:
        auditor.review(month, figures)
    training = seconds(partial(auditor.review, *months[LEARN]))
    labelling, closes = [], []
    for month, figures in months[LEARN + 1 :]:
        closes.append(partial(close, auditor.to_bytes(), ledger.relations, month, figures))
        labelling.append(seconds(partial(auditor.review, month, figures)))
    closing = sum(seconds(closes[book % len(closes)]) for book in range(books))
    print(
        f"{len(ledger.items)} items: training {training:.2f} s; "
        f"a month {statistics.median(labelling) * 1e3:.1f} ms (slowest {max(labelling) * 1e3:.1f}); "
        f"{books} stored books closing {closing:.1f} s; state {len(auditor.to_bytes()) / 1e3:.0f} KB"
    )


def write_table(path: Path, shape: str, months: int, width: int) -> Path:
    with path.open("w") as file:
        write_months(dict(generate(shape, months, seed=0, width=width).months()), file)
    return path


def write_journal(path: Path, lines: int, accounts: int, months: int) -> Path:
    """Double entry on working days, with parties and references. Each account has its own size and frequency."""
    random, count = np.random.default_rng(0), lines // 2
    days = np.arange(np.datetime64("2021-01"), np.datetime64("2021-01") + months, dtype="datetime64[D]")
    rates = random.lognormal(0, 1, accounts - 4)
    account = random.choice(len(rates), count, p=rates / rates.sum())
    amount = (random.lognormal(5, 1, accounts)[account] * random.lognormal(0, 0.4, count)).round(2)
    entries = pl.DataFrame({"date": np.sort(random.choice(days[np.is_busday(days)], count))}).with_columns(
        entry=pl.format("JE{}", pl.row_index()),
        party=pl.format("Firm {}", pl.Series(account * 5 + random.integers(5, size=count))),
        reference=pl.format("INV-{}", pl.row_index()),
    )
    debits = entries.with_columns(account=pl.format("Cost {}", pl.Series(account)), debit=amount)
    credits = entries.with_columns(account=pl.format("Bank {}", pl.Series(account % 4)), credit=amount)
    pl.concat([debits, credits], how="diagonal").sort("date", "entry").write_csv(path, float_precision=2)
    return path


def command(name: str, *line: str | Path) -> None:
    """Wall time and CPU time, from the start of the process."""
    before, start = os.times(), monotonic()
    subprocess.run(line, check=True, capture_output=True)
    row(name, f"{monotonic() - start:.1f}", f"{sum(os.times()[2:4]) - sum(before[2:4]):.1f}")


def audits(file: Path) -> None:
    for name, write in {
        "20 items, 120 months": partial(write_table, file, "grid", 120, 4),
        "200 items, 120 months": partial(write_table, file, "grid", 120, 49),
        "1,000,000 lines, 200 accounts, 36 months": partial(write_journal, file, 1_000_000, 200, 36),
        "50,000 lines, 500 accounts, 24 months": partial(write_journal, file, 50_000, 500, 24),
        "500,000 lines, 5,000 accounts, 24 months": partial(write_journal, file, 500_000, 5000, 24),
    }.items():
        command(name, OFFBEAT, "audit", write())


def main() -> None:
    warm_auditor()
    measure(generate("grid", LEARN + JUDGED, seed=0, width=4), books=1000)
    measure(generate("grid", LEARN + JUDGED, seed=0, width=49), books=100)
    header("Case", "Wall time, s", "CPU, s")
    command("A new process's first verdict", sys.executable, "-c", FIRST_VERDICT)
    with tempfile.TemporaryDirectory() as folder:
        audits(Path(folder, "book.csv"))


if __name__ == "__main__":
    main()

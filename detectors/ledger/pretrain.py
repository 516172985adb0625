"""Makes the shipped weights, from generated ledgers alone: `python -m detectors.ledger.pretrain`."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from detectors.ledger.crf import model as crf
from detectors.ledger.crf.features import NAMES, WEIGHTS_FILE
from detectors.ledger.crf.graph import graph_of
from detectors.ledger.forecast.history import SOUND, BookHistory
from detectors.ledger.journal import model
from detectors.ledger.journal.digest import summarise
from detectors.ledger.journal.findings import JournalAudit
from detectors.ledger.journal.past import JournalMonth, Panel
from detectors.ledger.materiality import for_entries
from detectors.ledger.relations.rules import rules_of
from detectors.ledger.training.examples import examples
from detectors.ledger.training.journals import CONTROL_ACCOUNTS, MISTAKES, journal, mistake
from detectors.ledger.training.synthetic import FIRST_MONTH, SHAPES, Dynamics, generate
from detectors.ledger.verdict import Posting

BOOKS = 64
EXAMPLES = 200  # from each book
PENALTY = 30.0  # pull towards trusting the search as it stands; lower fits these ledgers better, and others worse
JOURNALS = 80
JOURNAL_PENALTY = 5.0  # pull towards weighing every kind of evidence alike
SOUND_WEIGHT = 2  # sound months for each one with a mistake; higher alerts less often


def pretrain(books: int = BOOKS) -> dict[str, float]:
    random, likelihoods = np.random.default_rng(0), []
    for book in range(books):
        dynamics = Dynamics(
            noise=10 ** random.uniform(-2.5, -0.9),
            seasons=random.choice([0, 0.03, 0.1, 0.25]),
            growth=random.uniform(-0.005, 0.02),
            zeros=random.choice([0, 0, 0, 0.5]),
        )
        ledger = generate(SHAPES[book % len(SHAPES)], random.choice([10, 30, 70, 120]), book, dynamics, 2 + book % 3)
        history = BookHistory.blank(FIRST_MONTH, *ledger.table.shape)
        history.cells[:2], history.cells[2], history.fault_counts[:] = ledger.table, ledger.places, SOUND
        rules = rules_of(ledger.relations, ledger.items)
        likelihoods.append(crf.Likelihood(graph_of(rules), list(examples(rules, history, 1, EXAMPLES, seed=book))))
    weights = crf.fit(likelihoods, np.array([name == "odds" for name in NAMES], float), PENALTY, iterations=200)
    return dict(zip(NAMES, weights.round(4).tolist(), strict=True))


def journal_examples(books: int = JOURNALS) -> Iterator[crf.Example]:
    """Each judged month of each book is seen as it is, and with mistakes that then leave no trace in its history."""
    random = np.random.default_rng(0)
    for book in range(books):
        kept, last = dict[int, JournalMonth](), list[Posting]()
        for month, lines in journal(32, book, int(random.choice([10, 20, 40])), random.choice([0, 0.2, 0.5, 0.9])):
            lines = [line for line in lines if book % 4 or line.item not in CONTROL_ACCOUNTS]  # some are single entry
            tried = [mistake(str(kind), lines, last, random) for kind in random.choice(MISTAKES, int(len(kept) > 6))]
            for changed, wrong, _ in [*(each for each in tried if each[1]), (lines, set[str](), None)]:
                kept[month] = JournalMonth(summarise(changed))
                for pair in JournalAudit.open(kept, Panel.of(kept, month), for_entries(kept, month)).pairs:
                    labels = np.array([*(member.item in wrong for member in pair.members), False][:2])
                    # What a mistake does to other accounts is neither right nor wrong.
                    yield from [crf.Example(pair.features(), labels)] * (int(labels.any()) if wrong else SOUND_WEIGHT)
            last = lines


def pretrain_journal(labelled: Sequence[crf.Example]) -> dict[str, float]:
    prior = np.array([-5.0 if name == "bias" else 1.5 for name in model.NAMES])
    weights = crf.fit([crf.Likelihood(model.PAIR, labelled)], prior, JOURNAL_PENALTY, iterations=200)
    return dict(zip(model.NAMES, weights.round(4).tolist(), strict=True))


if __name__ == "__main__":
    for file, weights in ((WEIGHTS_FILE, pretrain()), (model.WEIGHTS_FILE, pretrain_journal([*journal_examples()]))):
        file.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")

"""When and how a book discovers its relations and trains its weights."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from detectors.ledger.crf import model as crf
from detectors.ledger.crf.features import shipped_weights
from detectors.ledger.crf.graph import graph_of
from detectors.ledger.discovery.selection import SEARCH_WIDTH, discover
from detectors.ledger.hierarchy import SEPARATOR
from detectors.ledger.journal.digest import COUNT
from detectors.ledger.journal.past import is_double_entry
from detectors.ledger.judge import MonthJudge, Policy
from detectors.ledger.relations import parse
from detectors.ledger.storage import AuditorState
from detectors.ledger.training.examples import examples

TRAIN_AT = (24, 48)  # months reviewed
DISCOVER_AT = (4, 6, 9, 15, 18)  # months reviewed
TRAIN_EVERY, DISCOVER_EVERY = 96, 12  # months; shorter follows change sooner, and each run takes about a second
THOROUGH_AT = (12, 36)  # months at which a wide ledger gets a full search, and not just one for totals
FAULTY_RUN = 3  # faulty months running, after which relations are sought again every other month
FEEDBACK_PER_TRAINING = 6  # taught months that bring the next training forward
EXAMPLES = 480  # injected months per training; more steadies the weights and takes longer
YOUNG = 36  # a book with fewer months trains on a quarter of the examples, since it has few months to copy
TRAINING_WORK = 3_000_000  # examples × the size of the graph; a large ledger trains on fewer
LEAST_EXAMPLES = 100  # fewer would not move the weights, so a ledger of over about 150 items learns only from feedback
PENALTY = 150.0  # pull towards the shipped weights; lower lets a book's own quirks, and its noise, count for more


@dataclass(frozen=True)
class Learner:
    state: AuditorState
    policy: Policy
    learn: int

    def update(self) -> None:
        """Discover and train if it is time to. This runs before a new month is added, so it cannot see it."""
        state = self.state
        if state.months < self.learn:
            return

        def is_due(counts: tuple[int, ...], every: int) -> bool:
            return state.months in (self.learn, *counts) or state.months % every == 0

        if not state.given:
            # A run of faulty months may mean that the ledger has changed shape.
            troubled = state.months % 2 == 0 and state.history.fault_counts[-FAULTY_RUN:, 1].min() > 0.9
            hierarchy = state.months == 1 and any(SEPARATOR in item for item in state.items)
            if troubled or hierarchy or is_due(DISCOVER_AT, DISCOVER_EVERY):
                self.discover(thorough=len(state.items) <= SEARCH_WIDTH or state.months in (self.learn, *THOROUGH_AT))
        if is_due(TRAIN_AT, TRAIN_EVERY) or state.untrained_feedback >= FEEDBACK_PER_TRAINING:
            self._train()

    def place_new_items(self, month: int) -> bool:
        """An item that has hardly been seen may belong in a relation that was discovered without it."""
        state = self.state
        if state.given or not state.discovered or not state.history.has_new_item(month):
            return False
        return self.discover(thorough=len(state.items) <= SEARCH_WIDTH)

    def drop_balances(self, month: int) -> None:
        """In double entry, what looked like a relation between accounts only says that debits equal credits."""
        state = self.state
        if state.discovered and is_double_entry(state.journal, month):
            accounts = state.accounts
            state.discovered = tuple(text for text in state.discovered if not accounts.issuperset(parse(text).items))

    def discover(self, thorough: bool = True) -> bool:
        """Search for the relations afresh, and say whether they changed."""
        state, last, accounts = self.state, self.state.history.end - 1, self.state.accounts
        # Accounts with many lines are tied only by their balance, or to stated figures such as a stock count.
        busy = last in state.journal and state.journal[last].digest.table[:, COUNT].max(initial=0) > 1
        is_journal = is_double_entry(state.journal, last) or (
            busy and (len(accounts) > SEARCH_WIDTH or accounts >= {*state.items})
        )
        searched = [not is_journal or state.stated.get(item, True) for item in state.items]
        items, found = tuple(compress(state.items, searched)), tuple[str, ...]()
        if items:
            known = [text for text in state.discovered if set(items).issuperset(parse(text).items)]
            history = state.history.select(np.flatnonzero(searched))
            found = discover(items, history, self.policy.fiscal_start, known, thorough)
        if found == state.discovered:
            return False
        state.discovered = found
        self.reassess()
        return True

    def reassess(self) -> None:
        """Go through the history under new relations, which may show faults in it."""
        state = self.state
        for month in state.history.reviewed():
            undo = MonthJudge(state, self.policy, month, state.feedback.get(month)).reassess()
            if month in state.reports:
                state.reports[month].undo = undo

    def _train(self) -> None:
        """Train the weights on the first section, which in all but the widest books is the only one."""
        state, judge = self.state, MonthJudge(self.state, self.policy, self.state.history.end - 1, None)
        state.untrained_feedback = 0
        for section in judge.layout.sections[:1]:
            rules, graph, history = section.rules, graph_of(section.rules), state.history.select(section.columns)
            wanted = EXAMPLES // 4 if state.months < YOUNG else EXAMPLES
            count = min(wanted, TRAINING_WORK // (len(graph.circuit.left) + len(rules.items) ** 2))
            count *= count >= min(wanted, LEAST_EXAMPLES)
            labelled = list(examples(rules, history, self.policy.fiscal_start, count, seed=state.months))
            for month, wrong in state.feedback.items():
                labelled.append(
                    crf.Example(judge.reopen(section, history, month).features(), np.isin(rules.items, wrong))
                )
            if labelled:
                state.weights = crf.fit([crf.Likelihood(graph, labelled)], shipped_weights(), PENALTY)

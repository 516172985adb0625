"""Assesses one month: checks it, explains it, labels it, and corrects it for later months to build on."""

from dataclasses import dataclass, replace

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.crf import model as crf
from detectors.ledger.crf.features import features_of
from detectors.ledger.crf.graph import graph_of
from detectors.ledger.explain.causes import Causes, causes_of
from detectors.ledger.explain.checks import Checks, check
from detectors.ledger.explain.priors import REAL_EVENTS
from detectors.ledger.explain.search import Explanation, explain
from detectors.ledger.forecast.expectation import Expectation
from detectors.ledger.forecast.history import Cells, FaultCounts
from detectors.ledger.relations.rules import INEQUALITY, LARGEST, Rules

NEGLIGIBLE = 0.01  # a cause less likely than this gives no repair
RULED_OUT = -60.0  # a log potential that no evidence outweighs


@dataclass(frozen=True)
class Assessment:
    """A month's figures, and all the evidence about them."""

    rules: Rules
    expectation: Expectation
    reported: Floats
    places: Floats
    checks: Checks
    causes: Causes
    explanation: Explanation

    @classmethod
    def open(
        cls, rules: Rules, expectation: Expectation, reported: Floats, places: Floats, disputed: Flags
    ) -> "Assessment":
        checks = check(rules, expectation, reported, places)
        causes = causes_of(rules, expectation, checks, disputed)
        return cls(rules, expectation, reported, places, checks, causes, explain(causes))

    def features(self) -> Floats:
        return features_of(self.rules, graph_of(self.rules), self.expectation, self.checks, self.explanation)

    def label(self, weights: Floats) -> tuple[Floats, Flags]:
        """Each item's probability of being wrong, and the jointly likeliest labels."""
        rules, graph = self.rules, graph_of(self.rules)
        potentials = self.features() @ weights
        # When the blame is shared thinly among a broken relation's items, the likeliest must still be named.
        at_fault = (rules.members @ self._fault_probability > 0.5) | (rules.kinds == INEQUALITY)
        potentials[graph.items.stop + 2 * np.flatnonzero(self.checks.broken & at_fault)] = RULED_OUT
        potentials[graph.items][~self.checks.stated] = RULED_OUT / 2  # an absent item is wrong only by an inequality
        probability, wrong = crf.label(graph, potentials)
        if self.explanation.faulty > 0.5 and not wrong.any() and self.checks.broken.any():
            wrong[probability.argmax()] = True  # A fault that breaks a computed total must be named too.
        return probability, wrong

    @property
    def _fault_probability(self) -> Floats:
        alone, carried = self.explanation.probability[: 2 * len(self.reported)].reshape(2, -1)
        return np.asarray(alone + carried)

    def broken_by(self, item: int) -> tuple[str, ...]:
        """The broken relations that mention the item, or a total that was computed from it."""
        count = len(self.reported)
        reaches = (self.causes.effects[:, count + item] != 0) & ~self.checks.stated | (np.arange(count) == item)
        rows = np.flatnonzero(self.checks.broken & (self.rules.members @ reaches))
        return tuple(self.rules.relations[row].text for row in rows)

    def given(self, wrong: Flags) -> "Assessment":
        """The same month, explained again now that it is known which items are wrong."""
        sizes, count, faults = self.causes.sizes.copy(), len(wrong), slice(-REAL_EVENTS)
        sizes[: 2 * count, faults, 0] *= np.tile(np.where(wrong, 1e6, 0.0), 2)[:, None]
        return replace(self, explanation=explain(replace(self.causes, sizes=sizes)))

    def reveals(self, wrong: Flags) -> Floats:
        """Last month's true value of each item, where this month's figures contradict the corrected one; else NaN.

        A fault that was carried into the stock breaks nothing until the next stock figure starts from the truth.
        """
        rules, checks, count = self.rules, self.checks, len(wrong)
        revealed = np.full(count, np.nan)
        trusted = ~(rules.members & (wrong | ~checks.stated)).any(axis=1)
        for row in np.flatnonzero(rules.looks_back_once & checks.beyond & trusted):
            (term,) = np.flatnonzero(rules.mentions[row, count:])
            if slope := checks.slopes[row, count + term]:
                revealed[rules.past_item[term]] = self.expectation.past.corrected[term] - checks.gaps[row] / slope
        return revealed

    def given_values(self, true: Floats) -> "Assessment":
        """The same month, explained again now that some true values are known."""
        causes, known = self.causes, ~np.isnan(true) & self.checks.stated
        traces = np.zeros((len(causes.traces), known.sum()))
        traces[: 2 * len(true)] = causes.effects[known].T / self.checks.unit[known]
        evidence = np.append(causes.evidence, ((self.checks.values - true) / self.checks.unit)[known])
        sizes = causes.sizes.copy()
        sizes[traces.any(axis=1), -REAL_EVENTS:, 0] = 0.0  # a real shock would have moved the true value too
        causes = replace(causes, traces=np.hstack([causes.traces, traces]), evidence=evidence, sizes=sizes)
        return replace(self, explanation=explain(causes))

    def likeliest_wrong(self) -> Flags:
        """The items that the search alone would blame, given that at least one is wrong."""
        blamed: Flags = self._fault_probability >= np.clip(self._fault_probability.max(), NEGLIGIBLE, 0.5)
        return blamed

    def correct(self, wrong: Flags) -> tuple[Cells, FaultCounts]:
        """Repair the wrong items and what inherited from them, and note how much doubt remains."""
        rules, checks, found, effects = self.rules, self.checks, self.explanation, self.causes.effects
        count, now = len(wrong), slice(2 * len(wrong))
        probability, size = found.probability[now], found.size[now]
        alone, carried = probability.reshape(2, count)
        chosen = np.concatenate([wrong & (alone >= carried), wrong & (alone < carried)]) & (probability > NEGLIGIBLE)
        # An estimate from history must not take a figure past zero, away from both itself and its forecast.
        miss, sign = checks.values - self.expectation.forecast.mean, np.sign(checks.values)
        overshoots = (sign * size[count:] > sign * checks.values) & (sign * miss < sign * checks.values)
        size = np.append(size[:count], np.where(overshoots, miss, size[count:]))
        repair = effects @ (size * chosen)
        corrected = np.clip(checks.values - repair, -LARGEST, LARGEST)
        if repair.any():
            # Repairs are linear. What is computed, or is a quotient, is better worked out again.
            again = ~checks.stated | (rules.quotients(checks.checked) & (repair != 0))
            redone = rules.complete(
                np.concatenate([np.where(again, np.nan, corrected), self.expectation.past.corrected])
            )
            corrected = np.where(np.isnan(redone[:count]), corrected, redone[:count])
        corrected[~checks.stated & (np.abs(corrected) < checks.unit / 2)] = 0.0

        unsure = np.where(chosen, np.maximum(1 - found.confirmed[now], 0), probability)
        doubt = (effects != 0) @ unsure
        doubt_size = np.sqrt(effects**2 @ np.where(chosen, unsure * size**2, found.square[now]) / (doubt + 1e-300))
        spread = np.sqrt(effects**2 @ (found.spread[now] * chosen) ** 2)
        bias = -effects @ ((probability - chosen) * size)
        if not checks.stated.all():
            steepness = np.abs(checks.slopes[rules.defining, rules.defined])
            computed = ~checks.stated[rules.defined] & (steepness > 0)
            spread[rules.defined[computed]] += checks.noise[rules.defining[computed]] / steepness[computed]
        counts = FaultCounts(1.0, found.faulty, max(alone.sum() - found.faulty, 0.0), min(carried.sum(), 1.0))
        return Cells(self.reported, corrected, self.places, spread, doubt, doubt_size, bias, self._ytd_error()), counts

    def _ytd_error(self) -> Floats:
        rules, checks, count = self.rules, self.checks, len(self.reported)
        to_date = (rules.past_lag == 0) & (rules.past_year_lag == 0)
        rows, terms = np.nonzero(checks.slopes[:, count:] * to_date * checks.broken[:, None])
        ytd_error = np.zeros(count)
        ytd_error[rules.past_item[terms]] = checks.gaps[rows] / checks.slopes[rows, count + terms]
        return ytd_error

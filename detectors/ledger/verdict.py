"""What the auditor says about a month."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Reason = Literal["relations", "history", "entries", "missing"]


@dataclass(frozen=True, slots=True)
class Label:
    """One item of one month.

    `reason` says what gave a wrong item away: the `relations` that broke, its `history` alone, `entries` that
    add up to something else (`suggested` is then their total), or that it is `missing`.
    """

    item: str
    observed: Decimal | None
    probability: float
    wrong: bool
    suggested: Decimal | None = None
    relations: tuple[str, ...] = ()
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """A label for each item of a month, and the name of the weights that gave them."""

    month: int
    model: str
    labels: tuple[Label, ...]

    @property
    def findings(self) -> tuple[Label, ...]:
        """The wrong items, likeliest first."""
        return tuple(sorted((label for label in self.labels if label.wrong), key=lambda label: -label.probability))

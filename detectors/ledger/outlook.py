"""Everything that can be said of a month before its figures are seen."""

from dataclasses import dataclass

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.forecast import Forecast, forecast
from detectors.ledger.history import Cells, History, Tally
from detectors.ledger.rules import Rules

# A book starts from these habits, worth this many months, and then learns its own.
HABITS = Tally(months=6.0, faulty=0.9, further=0.3, carried=0.12)
HABIT_MEMORY = 0.96  # monthly decay: lower notices a bad spell sooner, and forgets it sooner
COMMONLY = 0.2  # share of recent months in which an item must have been nil for its absence to mean zero


@dataclass(frozen=True)
class Past:
    """The relations' past terms. Values are NaN where a month is absent."""

    settled: Floats
    reported: Floats
    months: Floats  # how many months' figures the term adds up
    spread: Floats
    doubt: Floats
    reach: Floats


@dataclass(frozen=True)
class Outlook:
    forecast: Forecast
    past: Past
    recent: Floats  # (up to 12 months, items), as reported
    places: Floats  # the decimal places that those figures were written with
    commonly_zero: Flags
    habits: Tally


def outlook(rules: Rules, history: History, month: int, fiscal_start: int) -> Outlook:
    cells, tallies = history.before(month)
    reviewed = tallies[-24:, 0] > 0
    started = np.logical_or.accumulate(~np.isnan(cells.settled), axis=0)[-24:][reviewed]
    nil = started & (np.nan_to_num(cells.settled[-24:][reviewed]) == 0)
    return Outlook(
        forecast(cells.settled + cells.lean, month),
        _past(rules, cells, month, fiscal_start),
        cells.reported[-12:],
        cells.places[-12:],
        nil.sum(axis=0) > COMMONLY * started.sum(axis=0),
        Tally(*(HABITS + HABIT_MEMORY ** np.arange(len(tallies))[::-1] @ tallies)),
    )


def _past(rules: Rules, cells: Cells, month: int, fiscal_start: int) -> Past:
    to_date = rules.past_year_lag >= 0
    nearest = rules.past_lag + to_date
    months = np.where(to_date, (month - rules.past_year_lag - fiscal_start + 1) % 12, 1)
    age = np.arange(len(cells.settled), 0, -1)[:, None]
    spanned = (age >= nearest) & (age < nearest + months)  # (months, terms)
    absent = np.where(spanned.sum(axis=0) < months, np.nan, 0.0)

    def total(table: Floats, chosen: Flags = spanned) -> Floats:
        summed: Floats = np.where(chosen, table[:, rules.past_item], 0.0).sum(axis=0)
        return summed

    doubt = total(cells.doubt)
    reach = np.sqrt(total(cells.doubt * cells.reach**2) / (doubt + 1e-300))
    hindsight = total(cells.hindsight, spanned & (age < nearest + months - 1))
    return Past(
        total(cells.settled) + absent,
        total(np.where(np.isnan(cells.reported), cells.settled, cells.reported)) + absent,
        months.astype(float),
        np.sqrt(total(cells.spread**2)),
        np.minimum(doubt + hindsight, 1.0),
        reach,
    )

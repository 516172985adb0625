"""Everything that can be said of a month before its figures are seen."""

from dataclasses import dataclass

import numpy as np

from detectors.ledger.arrays import Flags, Floats
from detectors.ledger.forecast import Forecast, forecast
from detectors.ledger.history import Cells, History, Tally
from detectors.ledger.rules import Rules

# A book starts from these habits, worth this many months, and then learns its own.
HABITS = Tally(months=6.0, faulty=0.9, further=0.3, carried=0.12)
HABIT_MEMORY = 0.94  # monthly decay: lower notices a bad spell sooner, and forgets it sooner
PERSISTS = 0.05  # least chance that a figure blamed on history alone was the start of a new level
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
    echo: Floats


@dataclass(frozen=True)
class Outlook:
    forecast: Forecast
    past: Past
    recent: Floats  # (up to 12 months, items), as reported
    places: Floats  # the decimal places that those figures were written with
    discounted: Floats  # how much of last month's figure the forecast did not believe...
    persists: Floats  # ...and the chance that it was real and goes on
    ever_zero: Flags
    commonly_zero: Flags
    habits: Tally

    @property
    def never_nil(self) -> Flags:
        """The items for which a zero would be a surprise."""
        return ~self.ever_zero & ~self.commonly_zero & (self.forecast.months >= 12)


def outlook(rules: Rules, history: History, month: int, fiscal_start: int) -> Outlook:
    cells, tallies = history.before(month)
    reviewed = tallies[-24:, 0] > 0
    started = np.logical_or.accumulate(~np.isnan(cells.settled), axis=0)[-24:][reviewed]
    nil = started & (np.nan_to_num(cells.settled[-24:][reviewed]) == 0)
    discounted = np.nan_to_num(cells.reported[-1:] - cells.settled[-1:] - cells.lean[-1:]).sum(axis=0)
    return Outlook(
        forecast(np.where(cells.settled == 0, 0.0, cells.settled + cells.lean), month),
        past_of(rules, cells, month, fiscal_start),
        cells.reported[-12:],
        cells.places[-12:],
        discounted,
        cells.doubt[-1:].sum(axis=0) + PERSISTS * (cells.spread[-1:].sum(axis=0) > 0.02 * np.abs(discounted)),
        ((cells.reported == 0) | (cells.settled == 0)).any(axis=0),
        nil.sum(axis=0) > COMMONLY * started.sum(axis=0),
        Tally(*(HABITS + HABIT_MEMORY ** np.arange(len(tallies))[::-1] @ tallies)),
    )


def past_of(rules: Rules, cells: Cells, month: int, fiscal_start: int) -> Past:
    to_date = rules.past_year_lag >= 0
    nearest = rules.past_lag + to_date
    months = np.where(to_date, (month - rules.past_year_lag - fiscal_start + 1) % 12, 1)
    age = np.arange(len(cells.settled), 0, -1)[:, None]
    spanned = (age >= nearest) & (age < nearest + months)  # (months, terms)
    absent = np.where(spanned.sum(axis=0) < months, np.nan, 0.0)

    def total(table: Floats, chosen: Flags = spanned) -> Floats:
        summed: Floats = np.where(chosen, table[:, rules.past_item], 0.0).sum(axis=0)
        return summed

    # All but the newest month of a year to date were checked a month ago, and `echo` is what that showed.
    newest = spanned & (age == nearest)
    reach = np.sqrt(total(cells.doubt * cells.reach**2) / (total(cells.doubt) + 1e-300))
    return Past(
        total(cells.settled) + absent,
        total(np.where(np.isnan(cells.reported), cells.settled, cells.reported)) + absent,
        months.astype(float),
        np.sqrt(total(cells.spread**2)),
        np.minimum(total(cells.doubt, newest), 1.0),
        reach,
        total(cells.echo, newest) * (months > 1),
    )

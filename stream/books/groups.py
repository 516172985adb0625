"""Audits the books of a ledger against each other, from what their own audits have stored."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from detectors.ledger import Label, Verdict
from detectors.ledger.group import LEAST_SIBLINGS, YOUNG, Member, audit_group
from detectors.ledger.hierarchy import roll_ups, rolled_up
from state.books import BookState, Relations, Review, read_judged, read_months
from state.commit import Lease
from state.store import Tables
from stream.settings import Ledger

# By currency and month, a checksum of all that the last audit of the group saw.
Seen = dict[tuple[str, int], int]


def is_group(ledger: Ledger, books: int) -> bool:
    return books > (1 if ledger.total else LEAST_SIBLINGS)


def is_total(total: str | None, subject: str, state: BookState) -> bool:
    """
    >>> is_total("head", "shop/head.KR", BookState(currency="KR")), is_total("head", "shop/head.NYC", BookState())
    (True, False)
    """
    return total in (name := _name(subject), name.removesuffix(f".{state.currency}" if state.currency else ""))


def judged_months(ledger: Ledger, subject: str, state: BookState) -> set[int]:
    """The months in which a book is set against the others: all of the total book's, and the first of any other's."""
    months = state.months if is_total(ledger.total, subject, state) else sorted(state.months)[:YOUNG]
    return (state.checksums.keys() & months) - state.frozen


class Group:
    """`states` has every book of one ledger, and `tables` says where each is stored."""

    def __init__(
        self, ledger: Ledger, states: Mapping[str, BookState], tables: Callable[[str], Tables | Lease], live: bool
    ) -> None:
        self._ledger, self._tables, self._live = ledger, tables, live
        self._currencies: defaultdict[str, dict[str, BookState]] = defaultdict(dict)  # They are never added together.
        for subject in sorted(states):
            self._currencies[states[subject].currency or ""][subject] = states[subject]

    def audit(self, own: Collection[str], seen: Seen) -> Iterator[tuple[str, Verdict]]:
        """Verdicts on the `own` subjects, for each month that has changed. It brings `seen` up to date."""
        for currency, states in self._currencies.items():
            head = next((each for each, state in states.items() if is_total(self._ledger.total, each, state)), None)
            due = defaultdict(set)
            for subject in states.keys() & own:
                for month in judged_months(self._ledger, subject, states[subject]):
                    due[month].add(subject)
            for month, subjects in sorted(due.items()):
                if head in subjects and self._is_early(month, states[head], states):
                    subjects.remove(head)
                books = {subject: state for subject, state in states.items() if _is_closed(month, state)}
                facts = [(subject, state.checksums.get(month, state.heard)) for subject, state in books.items()]
                checksum = zlib.crc32(repr((sorted(subjects), facts)).encode())
                if subjects and seen.get((currency, month)) != checksum:
                    seen[currency, month] = checksum
                    yield from self._judge(month, books, head, subjects)

    def _is_early(self, month: int, head: BookState, states: Mapping[str, BookState]) -> bool:
        """Whether a branch's month is still to come. An empty month is awaited until the total's next is audited."""
        return self._live and any(
            month in state.stale
            or any(not isinstance(job, Review) or job.month == month for job in state.jobs)
            or (max(state.months, default=0) == month - 1 and head.reviewed == month)
            for state in states.values()
        )

    def _judge(
        self, month: int, books: Mapping[str, BookState], head: str | None, subjects: set[str]
    ) -> Iterator[tuple[str, Verdict]]:
        by_shard, judged = defaultdict(list), dict[str, tuple[Verdict | None, Relations]]()
        for subject in books:
            by_shard[self._tables(subject)].append(subject)
        for tables, own in by_shard.items():
            judged.update(zip(own, read_judged(tables, own, month), strict=True))
        members = {_name(each): self._member(each, state, month, *judged[each]) for each, state in books.items()}
        total, only = head and _name(head), {_name(subject) for subject in subjects}
        verdicts = audit_group(members, total, self._ledger.materiality, self._ledger.sensitivity, only)
        for subject in sorted(subjects):
            if verdict := verdicts.get(_name(subject)):
                dismissed = books[subject].dismissed.get(month, ())
                labels = tuple(label for label in verdict.labels if label.item not in dismissed)
                yield subject, replace(verdict, labels=labels)

    def _member(
        self, subject: str, state: BookState, month: int, verdict: Verdict | None, relations: Relations
    ) -> Member:
        """A month that was only learned from, or that is frozen, has no verdict. Its amounts count all the same."""
        if not (verdict and verdict.labels):
            totals = read_months(self._tables(subject), subject, [month])[month]
            amounts = totals.amounts
            amounts |= rolled_up(roll_ups(amounts), amounts, totals.figures)
            verdict = Verdict(month, "", tuple(Label(item, amount, 0.0, False) for item, amount in amounts.items()))
        age = sum(earlier < month for earlier in state.months)
        return Member(verdict, age, state.relations if relations is None else relations)


def _is_closed(month: int, state: BookState) -> bool:
    return month in state.months and month <= state.reviewed


def _name(subject: str) -> str:
    return subject.partition("/")[2]

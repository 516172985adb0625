"""Reads relations such as `stock = prev(stock) + purchases - sales`. Nothing is ever evaluated as Python."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, NoReturn

from detectors.ledger.relations.algebra import ONE, Polynomial, Quotient, Term, add, delayed, multiply

MAX_ITEMS = 5000  # in a book
MAX_LENGTH = 400_000  # characters: room for a sum of them all
MAX_NESTING = 20
MAX_OPERANDS = 6000
MAX_LAG = 60  # months; the history kept must reach this far behind the oldest revisable month

_SPELLINGS = {"−": "-", "–": "-", "×": "*", "÷": "/", "==": "=", "≥": ">=", "≤": "<=", "（": "(", "）": ")", "，": ","}
_LETTER = r"""[^\s\x00-\x1f\x7f-\x9f\ud800-\udfff!-\-/:-@\[-^`{-~−–×÷≥≤≠（），“”‘’]"""
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""(?P<number>(?>{_NUMBER})(?!{_LETTER}))
      | (?P<name>{_LETTER}+)
      | (?P<quoted>"(?:[^"]|"")+"|'(?:[^']|'')+')
      | (?P<symbol>[<>=]=|\S)""",
    re.VERBOSE,
)


class RelationError(ValueError):
    """A relation that cannot be read or used. The message gives the place, the cause and the fix."""


@dataclass(frozen=True)
class Relation:
    """`polynomial = 0`, or `>= 0` or `> 0`, wherever none of the `divisors` is zero."""

    text: str
    items: tuple[str, ...]
    defines: str | None  # the item that stands alone on one side of an equation, the left if both do
    comparison: str
    polynomial: Polynomial
    divisors: tuple[Polynomial, ...]

    @property
    def is_plain_sum(self) -> bool:
        """Whether it is a linear equation in this month's items alone."""
        return self.comparison == "=" and all(len(terms) == 1 and not terms[0].is_past for terms in self.polynomial)

    @property
    def coefficients(self) -> dict[str, float]:
        """Each item's coefficient. Only a plain sum has them."""
        return {term.item: coefficient for (term,), coefficient in self.polynomial.items()}


@lru_cache(maxsize=32768)
def parse(text: str) -> Relation:
    """Read one relation.

    >>> parse('"gross margin" = 1 - costs / sales').items
    ('gross margin', 'costs', 'sales')
    >>> parse("a = b + ")
    Traceback (most recent call last):
    detectors.ledger.relations.parser.RelationError: 'a = b +', column 8: it ends too soon; write an item or a number
    """
    return _Parser(text.strip()).relation()


def quote(item: str) -> str:
    """An item's name as a relation spells it.

    >>> print(quote("sales"), quote("net sales"), quote("4000"))
    sales "net sales" "4000"
    """
    token = _TOKEN.fullmatch(item)
    return item if token and token.lastgroup == "name" else '"' + item.replace('"', '""') + '"'


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def _name(token: _Token) -> str:
    mark = token.text[0]
    return token.text[1:-1].replace(mark * 2, mark) if token.kind == "quoted" else token.text


class _Parser:
    """Recursive descent that does the algebra as it goes."""

    def __init__(self, text: str) -> None:
        self.text = text
        if len(text) > MAX_LENGTH:
            self.fail(MAX_LENGTH, f"it is longer than {MAX_LENGTH:,} characters; split it with subtotals")
        found = (_Token(str(t.lastgroup), _SPELLINGS.get(t[0], t[0]), t.start()) for t in _TOKEN.finditer(text))
        self.tokens = [*found, _Token("end", "", len(text))]
        self.position = self.depth = self.operands = 0
        self.items: dict[str, None] = {}
        self.divisors: list[Polynomial] = []

    def fail(self, start: int, problem: str) -> NoReturn:
        first = max(0, start - 60)
        excerpt = "…" * (first > 0) + self.text[first : start + 40] + "…" * (len(self.text) > start + 40)
        raise RelationError(f"{excerpt!r}, column {start + 1}: {problem}")

    @property
    def next(self) -> _Token:
        return self.tokens[self.position]

    def unexpected(self, fix: str) -> NoReturn:
        kind, text, start = self.next
        if text in ('"', "'"):
            self.fail(start, "this quote is empty or never closed; put a name between two of them")
        self.fail(start, f"it ends too soon; {fix}" if kind == "end" else f"{text[:40]!r} does not belong here; {fix}")

    def take(self, *symbols: str) -> str | None:
        if self.next.text not in symbols:
            return None
        self.position += 1
        return self.tokens[self.position - 1].text

    def relation(self) -> Relation:
        try:
            left = self.sum()
            alone = _name(self.tokens[0]) if self.position == 1 else None
            comparison = self.take("=", ">=", "<=", ">", "<")
            if not comparison:
                self.unexpected('compare two sides with =, >= or <=, and quote a name with spaces: "net sales"')
            middle, right = self.position, self.sum()
            if alone is None and self.position == middle + 1:
                alone = _name(self.tokens[middle])
            if self.next.kind != "end":
                self.unexpected('write one comparison, join terms with + - * /, and quote a name like "net sales"')
            gap = right.plus(left, -1) if "<" in comparison else left.plus(right, -1)
            # A negative denominator would turn an inequality round; multiplying by its square does not.
            polynomial = gap.top if comparison == "=" else multiply(gap.top, gap.bottom)
        except OverflowError:
            self.fail(self.next.start, "it is too large once multiplied out; split it into simpler relations")
        current = {term.item for product in polynomial for term in product if not term.is_past}
        if not current:
            self.fail(0, "it says nothing about this month's figures; use an item outside prev() that does not cancel")
        defines = alone if comparison == "=" and alone in current else None
        comparison = comparison.replace("<", ">")
        return Relation(self.text, tuple(self.items), defines, comparison, polynomial, tuple(self.divisors))

    def sum(self) -> Quotient:
        value = self.product()
        while sign := self.take("+", "-"):
            value = value.plus(self.product(), 1 if sign == "+" else -1)
        return value

    def product(self) -> Quotient:
        value = self.operand()
        while operator := self.take("*", "/"):
            start, factor = self.next.start, self.operand()
            if operator == "/":
                if not factor.top:
                    self.fail(start, "this divides by zero in every month; correct the divisor")
                self.divisors.append(factor.top)
                factor = factor.inverse()
            value = value.times(factor)
        return value

    def operand(self) -> Quotient:
        self.operands += 1
        if self.operands > MAX_OPERANDS:
            self.fail(self.next.start, f"it has more than {MAX_OPERANDS:,} terms; split it with subtotals")
        sign = -1.0 if self.take("+", "-") == "-" else 1.0
        return self.atom().times(Quotient({(): sign}, ONE))

    def atom(self) -> Quotient:
        kind, text, start = self.next
        if self.take("("):
            return self.closed(self.nested())
        if kind not in ("number", "name", "quoted"):
            self.unexpected("write an item or a number")
        self.position += 1
        if kind == "number":
            return Quotient(add({}, {(): float(text)}), ONE)
        if kind == "name" and self.take("("):
            if text not in ("prev", "ytd"):
                self.fail(start, f"there is no function {text[:40]!r}; use prev or ytd, or quote a name with brackets")
            return self.closed(self.prev(start) if text == "prev" else self.ytd(start))
        item = _name(self.tokens[self.position - 1])
        self.items[item] = None
        return Quotient({(Term(item),): 1.0}, ONE)

    def nested(self) -> Quotient:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(self.next.start, f"brackets nest more than {MAX_NESTING} deep; split it into simpler relations")
        value = self.sum()
        self.depth -= 1
        return value

    def closed(self, value: Quotient) -> Quotient:
        if not self.take(")"):
            self.unexpected("close the bracket")
        return value

    def prev(self, start: int) -> Quotient:
        outer, value, months = len(self.divisors), self.nested(), 1
        if self.take(","):
            if not re.fullmatch(r"[1-9][0-9]{0,5}", self.next.text):
                self.unexpected("give a whole number of months, as in prev(sales, 12)")
            months = int(self.next.text)
            self.position += 1
        self.divisors[outer:] = [delayed(divisor, months) for divisor in self.divisors[outer:]]
        top, bottom = delayed(value.top, months), delayed(value.bottom, months)
        if any(term.lag > MAX_LAG for part in (top, bottom, *self.divisors[outer:]) for p in part for term in p):
            self.fail(start, f"it looks back more than {MAX_LAG} months; use a nearer month")
        return Quotient(top, bottom)

    def ytd(self, start: int) -> Quotient:
        value = self.nested()
        if value.bottom != ONE or any(len(product) != 1 or product[0].year_lag >= 0 for product in value.top):
            self.fail(start, "ytd() takes an item or a sum of items; write ytd(a) / ytd(b), or give it an item")
        earlier: Polynomial = {(term._replace(year_lag=0),): weight for (term,), weight in value.top.items()}
        return Quotient(add(value.top, earlier), ONE)

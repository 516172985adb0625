import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.ledger.months import month_name, parse_month
from detectors.ledger.relations.parser import MAX_ITEMS, MAX_LENGTH, MAX_NESTING, RelationError, parse, quote
from detectors.ledger.relations.rules import Rules


@pytest.mark.parametrize(
    ("text", "items", "defines"),
    [
        ("stock = prev(stock) + purchases - sales", ("stock", "purchases", "sales"), "stock"),
        ("share = ytd(other) / ytd(sales)", ("share", "other", "sales"), "share"),
        ("a + b == total", ("a", "b", "total"), "total"),
        ("a + b = c + d", ("a", "b", "c", "d"), None),
        ("stock ≥ 0", ("stock",), None),
        ("库存 = prev（库存，1） + 购进 − 销售", ("库存", "购进", "销售"), "库存"),
        ("बिक्री = मूल्य × मात्रा", ("बिक्री", "मूल्य", "मात्रा"), "बिक्री"),
        ("\"net sales\" = 'Q''s' ÷ \"4000\" + 2024_fees", ("net sales", "Q's", "4000", "2024_fees"), "net sales"),
        ("prev = ytd + sales.eu", ("prev", "ytd", "sales.eu"), "prev"),
    ],
)
def test_reads_the_notation(text, items, defines):
    assert (parse(text).items, parse(text).defines) == (items, defines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1: it ends too soon"),
        ("a + b", "column 6: .* compare two sides"),
        ("net sales = a", "column 5: 'sales' does not belong here; .* quote a name"),
        ("a = b = c", "column 7: .* one comparison"),
        ("a = (b + c", "close the bracket"),
        ('a = "b', "column 5: this quote is empty or never closed"),
        ("a = sum(b)", "no function 'sum'"),
        ("a = __import__('os')", "no function"),
        ("a = b ** 2", "column 8"),
        ("a = b / (c - c)", "divides by zero"),
        ("a = prev(b, 0)", "whole number of months"),
        ("a = prev(b, 1.5)", "whole number of months"),
        ("a = prev(prev(b, 40), 40)", "more than 60 months"),
        ("a = ytd(b * c)", "ytd.. takes an item or a sum"),
        ("a = ytd(ytd(b))", "ytd.. takes an item or a sum"),
        ("a = a", "says nothing"),
        ("1 = 2", "says nothing"),
        ("prev(a) = prev(b)", "says nothing"),
        ("a = 1e999 * b", "too large"),
        ("a = " + "b * " * 9 + "b", "too large"),
        ("a = " + " + ".join(f"b{n} / c{n}" for n in range(40)), "too large"),
        ("a = " + "(" * (MAX_NESTING + 1) + "b" + ")" * (MAX_NESTING + 1), "nest more than"),
        ("a = " + "prev(" * 3000, "nest more than"),
        ("a = " + "-" * 5000 + "b", "does not belong"),
        ("a = " + "b+" * 6000 + "b", "more than 6,000 terms"),
        ("a = " + "b" * MAX_LENGTH, "longer than"),
        ("a = b\x1b[2J", r"'\\x1b' does not belong"),
    ],
    ids=lambda value: value[:30],
)
def test_refuses_with_place_cause_and_fix(text, message):
    with pytest.raises(RelationError, match=message) as refusal:
        parse(text)
    assert len(str(refusal.value)) < 300
    assert str(refusal.value).isprintable()


def test_a_sum_of_every_item_a_book_may_have_fits():
    parts = [f"cost_centre_number_{n}" for n in range(MAX_ITEMS - 1)]
    assert parse(f"total = {' + '.join(parts)}").items == ("total", *parts)


@given(st.text(min_size=1, max_size=30))
def test_any_name_can_be_quoted(name):
    assert parse(f"{quote(name)} >= 0").items == (name,)


PIECES = [*"ab+-*/()=<>,\"' .0e\n\x00é٣²×", "prev(", "ytd(", "12", "1e30", "1e-400", "1e400", " = ", '"x y"', "\ud800"]


def fuzzed(random):
    text = list(random.choice(["a = b / prev(b, 12) - 1", "a = ytd(b) / ytd(c)", "a >= 2 * (b - c)", "a = b", ""]))
    for _ in range(random.randint(1, 6)):
        at = random.randint(0, len(text))
        text[at : at + random.randint(0, 2)] = random.choices(PIECES, k=random.randint(0, 3))
    return "".join(text)


def test_fuzzed_text_is_usable_or_refused():
    generator, accepted = random.Random(0), 0
    for _ in range(10_000):
        try:
            relation = parse(fuzzed(generator))
        except RelationError as refusal:
            assert str(refusal).isprintable()
            continue
        rules = Rules((relation.text,), relation.items)
        gaps, slopes = rules.evaluate(np.full(rules.mentions.shape[1], 1e18))
        assert np.isfinite(slopes).all() and not np.isinf(gaps).any()
        accepted += 1
    assert accepted > 200


def expression(random, values, depth):
    """Random arithmetic, as text and as its exact value."""
    if not depth or random.random() < 0.25:
        name = random.choice([*values, "2", "0.5"])
        return name, Fraction(values.get(name, name))
    (left, a), (right, b) = expression(random, values, depth - 1), expression(random, values, depth - 1)
    operator = random.choice("+-*/" if b else "+-*")
    return f"({left} {operator} {right})", {"+": a + b, "-": a - b, "*": a * b, "/": a / (b or 1)}[operator]


@pytest.mark.parametrize("seed", range(5))
def test_clearing_denominators_keeps_values_and_directions(seed):
    generator = random.Random(seed)
    for _ in range(60):
        values = {name: generator.choice([-1, 1]) * generator.randint(2, 40) for name in "abc"}
        text, exact = expression(generator, values, 3)
        items = ("x", *values)
        solved = Rules((f"x = {text}",), items).complete(np.array([np.nan, *values.values()]))
        assert solved[0] == pytest.approx(float(exact), abs=1e-9)
        gaps, _ = Rules((f"x >= {text}", f"x <= {text}"), items).evaluate(
            np.array([exact + 1, *values.values()], float)
        )
        assert gaps[0] > 0 > gaps[1]


def test_months_round_trip_and_bad_ones_are_refused():
    assert month_name(parse_month("2026-03")) == "2026-03"
    for text in ("2026-13", "2026-3", "2026-03-01", "0000-01", "２０２６-03", "2026-03\n"):
        with pytest.raises(ValueError, match="YYYY-MM"):
            parse_month(text)


def test_months_and_relations_import_without_numpy():
    code = "import sys, detectors.ledger.months, detectors.ledger.relations; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

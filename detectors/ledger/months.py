"""A month is an int, `year * 12 + month - 1`, so that last month is `month - 1`."""

import calendar
import re

REVISABLE = 24  # months before the latest that can be restated; more means a larger state and longer relabelling


def parse_month(text: str) -> int:
    """Read a month written as YYYY-MM.

    >>> parse_month("2026-03") - parse_month("2025-12")
    3
    """
    found = re.fullmatch(r"(?!0000)([0-9]{4})-(0[1-9]|1[0-2])", text)
    if not found:
        raise ValueError(f"{text[:40]!r} is not a month: write it as YYYY-MM, such as 2026-03")
    return int(found[1]) * 12 + int(found[2]) - 1


def month_name(month: int) -> str:
    """Write a month as YYYY-MM.

    >>> month_name(parse_month("2026-12") + 1)
    '2027-01'
    """
    return f"{month // 12:04}-{month % 12 + 1:02}"


def month_range(month: int) -> tuple[int, int]:
    """The weekday on which a month begins, with Monday as 0, and its number of days.

    >>> month_range(parse_month("2028-02"))
    (1, 29)
    """
    # The calendar repeats every 400 years, so this also serves for the months before the year 1.
    return calendar.monthrange(2000 + month // 12 % 400, month % 12 + 1)

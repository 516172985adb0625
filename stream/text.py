"""Text for a terminal or a log."""


def printable(text: str) -> str:
    r"""Spell out control characters, so that a name cannot move the cursor or forge a line.

    >>> print(printable("pump\x1b[2J\n泵"))
    pump\x1b[2J\n泵
    """
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "alert"), counted(1200, "month")
    ('1 alert', '1,200 months')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"

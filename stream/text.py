"""Users' text, made safe to put on a terminal or in a log."""


def printable(text: str) -> str:
    r"""Spell out control characters, so that a name cannot move the cursor or forge a line.

    >>> print(printable("pump\x1b[2J\n泵"))
    pump\x1b[2J\n泵
    """
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)

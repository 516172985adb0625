"""The examples in the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    """The language, the label and the text of each fenced block."""
    return re.findall(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", (DOCS / page).read_text("utf-8"), re.MULTILINE)

"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Config = Annotated[Path | None, Option(help="Settings file.", show_default="offbeat.toml, if present")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]

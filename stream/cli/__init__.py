"""The `offbeat` command. Each subcommand imports what it needs when it runs, so that all of them start quickly."""

import sys
from importlib import import_module

import typer

from stream.cli.output import say
from stream.errors import UserError

COMMANDS = "demo run send watch status export detect audit train models relearn feedback dead_letters services schema"


def main() -> None:
    app = typer.Typer(
        help="Streaming anomaly detection for sensors and ledgers.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS.split():
        app.command()(getattr(import_module(f"stream.cli.{name}"), name))
    app.callback()(lambda: None)
    try:
        app()
    except UserError as error:
        say(f"offbeat: {error}", "red")
        sys.exit(2)

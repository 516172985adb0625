"""`offbeat export`"""

import sys
from typing import Annotated

from typer import Argument

from stream.cli.options import Config


def export(book: Annotated[str, Argument(metavar="LEDGER/BOOK")], config: Config = None) -> None:
    """Print a book's monthly figures, open months included, as the CSV that `audit` reads."""
    from stream import redis, views
    from stream.files.output import write_months
    from stream.settings import load

    with redis.visit(load(config)) as store:
        write_months(views.figures(store, book), sys.stdout)

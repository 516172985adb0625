"""`offbeat schema`"""

from typing import Annotated, Literal

from typer import Argument, echo


def schema(topic: Annotated[Literal["sensors", "transactions", "alerts"], Argument(help="Whose records.")]) -> None:
    """Print the JSON Schema of a topic's records."""
    import json

    from stream import schemas

    echo(json.dumps(schemas.schema(topic), indent=2))

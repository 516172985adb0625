"""A table of cells, which can be read in chunks, and more than once."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import polars as pl

from stream import limits, text
from stream.errors import UserError
from stream.inputs.files import words

LINE = "\nline"  # the column of line numbers; no header can have this name
CELLS = 2**19  # Cells that are read at once. More take more memory, and fewer take more time.
BLOCK = 2**22  # Characters that are read at once.
COLUMNS = 8192


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    read: Callable[[Collection[str]], Iterator[pl.DataFrame]]
    separator: str | None = None
    documents: Callable[[], Iterator[tuple[int, bytes]]] | None = None  # of a JSON file, each with its line
    guessed_encoding: str | None = None  # Only Unicode's encodings can be told for certain.

    def frames(self, floats: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """The rows in chunks, with LINE. Cells are text, but Parquet's numbers and `floats` may come as numbers."""
        for frame in self.read(floats):
            too_long = pl.selectors.string().str.len_bytes() > limits.CELL_LENGTH
            if len(long := frame.filter(pl.any_horizontal(too_long, False))):
                raise self.error(long, 0, f"a cell is over {limits.CELL_LENGTH:,} bytes long; shorten or remove it")
            yield frame

    @cached_property
    def head(self) -> pl.DataFrame:
        for frame in self.frames():
            if (filled := frame.filter(~pl.all_horizontal(pl.exclude(LINE).is_null()))).height:
                return filled
        raise UserError(f"{self.name} has no rows of data")

    def frames_from_head(self) -> Iterator[pl.DataFrame]:
        """As `frames`, but the first comes from memory, for a caller that seldom needs more."""
        yield self.head
        yield from islice(self.frames(), 1, None)

    def find(self, name: str, option: str) -> str:
        for column in (name, *self.columns):
            if column in self.columns and words.folded(column) == words.folded(name):
                return column
        raise UserError(f'{self.name} has no column "{name}" for {option}; it has {listed(self.columns)}')

    def error(self, frame: pl.DataFrame, row: int, problem: str) -> UserError:
        return UserError(f"{self.name} line {frame[LINE][row]}: {problem}")


def listed(names: Iterable[str], most: int = 12) -> str:
    """A message about a file lists more names than others do, since the user may have to choose one."""
    return text.listed([*names], most)


def check_width(columns: list[str], name: str) -> None:
    if len(columns) > COLUMNS:
        raise UserError(f"{name} has {len(columns):,} columns; the limit is {COLUMNS:,}")


def check_expansion(size: int, path: Path, name: str, fix: str) -> None:
    """Refuse a compressed file whose contents take `size` bytes, if that is past the limit."""
    if size > max(limits.EXPANDED_FILE_BYTES, limits.EXPANSION * path.stat().st_size):
        raise UserError(
            f"{name} expands to over {limits.EXPANDED_FILE_BYTES // 2**20} MiB and over {limits.EXPANSION} times its "
            f"size, which is the limit; {fix}"
        )


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame without stray spaces, and with null for each empty cell."""
    cells = pl.selectors.string().str.strip_chars(" \t\r\n\0\xa0\u3000")
    return frame.with_columns(pl.when(cells != "").then(cells))

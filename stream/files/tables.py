"""Any supported file as a table of cells, which can be read in pieces, and more than once."""

import csv
import gzip
import io
import re
import shutil
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import chardet
import polars as pl

from stream.errors import UserError
from stream.files import documents, header, words
from stream.files.hints import Hints

LINE = "\nline"  # the column of line numbers; no header can have this name
BLOCK = 2**22  # characters read at once: memory against the fixed cost of each step
CELLS = 2**19  # likewise, where a file is read by rows
COLUMNS = 4096
_SKIPPED = re.compile(r"\n(#| *\n)")  # a comment, or an empty line
# What spreadsheets write. A longer list means worse guesses.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    frames: Callable[[], Iterator[pl.DataFrame]]  # of text, or of a Parquet file's numbers, and LINE
    separator: str | None = None
    documents: Callable[[], Iterator[tuple[int, bytes]]] | None = None  # of a JSON file, each with its line

    @cached_property
    def sample(self) -> pl.DataFrame:
        for frame in self.frames():
            if (filled := frame.filter(~pl.all_horizontal(pl.exclude(LINE).is_null()))).height:
                return filled
        raise UserError(f"{self.name} has no rows of data")

    def survey(self, column: str) -> Iterator[pl.Series]:
        """A column's cells, from the start of the file to as far as the caller cares to look."""
        yield self.sample[column].drop_nulls()
        for frame in islice(self.frames(), 1, None):
            yield frame[column].drop_nulls()

    def find(self, name: str, option: str) -> str:
        for column in (name, *self.columns):
            if column in self.columns and words.folded(column) == words.folded(name):
                return column
        raise UserError(f'{self.name} has no column "{name}" for {option}; it has {listed(self.columns)}')

    def error(self, frame: pl.DataFrame, row: int, problem: str) -> UserError:
        return UserError(f"{self.name} line {frame[LINE][row]}: {problem}")


def listed(names: Iterable[str], most: int = 12) -> str:
    names = [*names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


@contextmanager
def open_table(path: Path, hints: Hints) -> Iterator[Table]:
    """`-` is standard input. The content tells the format, whatever the file is called."""
    name = "stdin" if str(path) == "-" else str(path)
    with _explained(name), NamedTemporaryFile(prefix="offbeat-") as copy:
        if str(path) == "-" or not path.is_file():  # a pipe can be read only once
            with sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            copy.flush()
            path = Path(copy.name)
        yield _table(path, name, hints)


def stem(path: Path) -> str:
    return "stdin" if str(path) == "-" else Path(path.name.removesuffix(".gz")).stem


def text_of(path: Path) -> str:
    with _explained(str(path)):
        data = path.read_bytes()
        return data.decode(_encoding(data, str(path)))


def _encoding(start: bytes, name: str) -> str:
    if not (encoding := chardet.detect(start, include_encodings=ENCODINGS)["encoding"]):
        raise UserError(f"{name} is not text, Parquet or xlsx")
    return encoding


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise UserError(f"{name} is not in one text encoding throughout; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.ComputeError) as error:
        raise UserError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def _table(path: Path, name: str, hints: Hints) -> Table:
    def binary() -> Any:
        with path.open("rb") as file:
            return gzip.open(path) if file.read(2) == b"\x1f\x8b" else path.open("rb")

    with binary() as file:
        start = file.read(2**16)
    if start.startswith(b"PAR1"):
        return _parquet(path, name)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(path, name, hints.sheet)
    encoding = _encoding(start, name)
    if not (opening := start.decode(encoding, "ignore").strip()):
        raise UserError(f"{name} is empty")

    def text() -> IO[str]:
        return io.TextIOWrapper(binary(), encoding)

    if documents.OPENING.match(opening):
        return _json(text, name)
    return _delimited(text, name)


def _parquet(path: Path, name: str) -> Table:
    scan = pl.scan_parquet(path, glob=False)
    names = scan.collect_schema().names()
    scan = scan.rename(dict(zip(names, header.named(map(str.strip, names)), strict=True)))
    schema = {column: kind for column, kind in scan.collect_schema().items() if not kind.is_nested()}
    scan = scan.select(
        pl.selectors.by_name(column).cast(kind if kind.is_integer() or kind == pl.Float64 else pl.String)
        for column, kind in schema.items()
        if kind not in (pl.Binary, pl.Duration)
    )
    columns = scan.collect_schema().names()

    def frames() -> Iterator[pl.DataFrame]:
        yield from scan.with_row_index(LINE, 1).collect_batches(chunk_size=CELLS // max(len(columns), 1))

    return Table(name, columns, frames)


def _workbook(path: Path, name: str, wanted: str | None) -> Table:
    import fastexcel

    def cells(sheet: str) -> pl.DataFrame:
        text, numbers = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
        # As text, a number has only nine decimals, a date has a midnight, and a time of day has a date.
        return text.select(
            pl.when(pl.col(column).cast(pl.Float64, strict=False).abs() < 1e-3, numbers[column] != 0)
            .then(numbers[column].cast(pl.String))
            .otherwise(pl.col(column).str.replace(r"^1899-12-3\d ", "").str.strip_suffix(" 00:00:00"))
            .alias(column)
            for column in text.columns
        )

    def table(sheet: str) -> Table:
        frame = cells(sheet)
        top = header.find([[cell or "" for cell in row] for row in frame.head(header.ROWS).iter_rows()])
        body = frame.rename(dict(zip(frame.columns, top.names, strict=True))).with_row_index(LINE, 1)[top.rows :]
        return Table(f"{name} [{sheet}]", top.names, lambda: iter([_tidy(body)] if top.names else []))

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if wanted and wanted not in book.sheet_names:
            raise UserError(f'{name} has no sheet "{wanted}"; it has {listed(book.sheet_names)}')
        sheets = {
            sheet: book.load_sheet(sheet, header_row=None) for sheet in ([wanted] if wanted else book.sheet_names)
        }
        # The largest, since a cover or a page of notes often comes first.
        size = {key: (sheet.visible == "visible", sheet.height * sheet.width) for key, sheet in sheets.items()}
        return table(max(size, key=size.__getitem__))
    except fastexcel.FastExcelError as error:
        raise UserError(f"{name} is not a workbook that can be read: {str(error).splitlines()[0]}") from None


def _json(text: Callable[[], IO[str]], name: str) -> Table:
    def found() -> Iterator[tuple[int, bytes]]:
        with text() as file:
            yield from documents.split(file, name)

    def rows() -> Iterator[dict[str, Any]]:
        return (documents.flat(document, f"{name} line {line}") | {LINE: line} for line, document in found())

    keys = [key for key in dict.fromkeys(chain.from_iterable(rows())) if key != LINE]
    columns = header.named(keys)
    _check_width(columns, name)

    def frames() -> Iterator[pl.DataFrame]:
        pending, schema = rows(), dict.fromkeys(keys, pl.String) | {LINE: pl.Int64}
        while batch := [*islice(pending, CELLS // len(schema))]:
            yield _tidy(pl.from_dicts(batch, schema).rename(dict(zip(keys, columns, strict=True))))

    return Table(name, columns, frames, documents=found)


def _delimited(text: Callable[[], IO[str]], name: str) -> Table:
    with text() as file:
        lines = [file.readline(BLOCK // 16) for _ in range(header.ROWS)]
    separator, top, above = _layout([line for line in lines if line], name)
    _check_width(top.names, name)
    schema = dict.fromkeys([*top.names, "\nbeyond"], pl.String)

    def frames() -> Iterator[pl.DataFrame]:
        with text() as file:
            done = sum(1 for _ in islice(file, above))
            while block := file.read(BLOCK) + file.readline(BLOCK):
                if separator == " " or '"' in block or _SKIPPED.search(f"\n{block}"):
                    frame, done = _irregular(block, file, done)
                else:
                    frame = pl.read_csv(
                        f"{separator * len(top.names)}\n{block}".encode(),
                        has_header=False,
                        separator=separator,
                        schema=schema,
                        truncate_ragged_lines=True,
                    ).with_row_index(LINE, done)[1:]
                    done += frame.height
                if (long := frame.filter(pl.col("\nbeyond").str.contains(r"\w"))).height:
                    raise table.error(
                        long,
                        0,
                        f'there are more cells than the {len(top.names)} columns; quote any that holds "{separator}"',
                    )
                yield _tidy(frame.drop("\nbeyond"))

    def _irregular(block: str, rest: IO[str], done: int) -> tuple[pl.DataFrame, int]:
        """The csv module is slower than polars, but exact about quotes and about which line a row is on."""
        lines = block.removesuffix("\n").split("\n")
        reader = _reader(chain(lines, rest), separator, strict=True)
        rows, numbers, padding = [], [], [""] * len(schema)
        while (first := reader.line_num) < len(lines):
            try:
                row = next(reader)
            except csv.Error:
                raise UserError(
                    f'{name} line {done + first + 1}: a cell opens with " and does not end with one; mend its quotes'
                ) from None
            if row and not (len(row) < len(top.names) and row[0].startswith("#")) and not row[0].startswith("# "):
                rows.append((row + padding)[: len(schema)])
                numbers.append(done + first + 1)
        frame = pl.DataFrame([*zip(*rows, strict=True)] or None, schema, orient="col")
        return frame.with_columns(pl.Series(LINE, numbers, pl.Int64)), done + reader.line_num

    table = Table(name, top.names, frames, separator)
    return table


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    return csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(lines: list[str], name: str) -> tuple[str, header.Header, int]:
    """The separator under which the lines best make a table, that table's header, and the lines above its data."""
    options = []
    for separator in "\t;|, ":
        reader = _reader(lines, separator)
        try:
            rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        except csv.Error:
            continue
        top = header.find([*rows])
        body = Counter(len(row) > 1 for row in rows[top.rows :] if row) or Counter([len(top.names) > 1])
        splits = body[True] > body[False] and len(top.names) > 1
        options.append(((splits and top.found, top.found, splits), (separator, top, (0, *ends)[top.rows])))
    if not options:
        raise UserError(f"{name} is not a table: one of its cells holds over {csv.field_size_limit():,} characters")
    return max(options, key=lambda option: option[0])[1]


def _check_width(columns: list[str], name: str) -> None:
    if len(columns) > COLUMNS:
        raise UserError(f"{name} has {len(columns):,} columns; the limit is {COLUMNS:,}")


def _tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Without stray spaces, and with null for an empty cell."""
    cells = pl.exclude(LINE).str.strip_chars(" \t\r\n\0\xa0\u3000")
    return frame.with_columns(pl.when(cells != "").then(cells))

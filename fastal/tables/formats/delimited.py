"""Delimited text as people save it: any usual separator, titles, empty rows."""

import csv
import re
import threading
from array import array
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ...errors import FastalError
from ..cells import SAMPLE_ROWS, Cells, as_text, matches
from ..numbers import is_number
from ..table import Table, unnamed
from ..text import FENCE, FilePath, check_memory, inner_suffix, listing, not_utf8, reading
from .header import Wanted, count_extra_headers, find_header, find_wanted, header_doubt

# Commas come last: they also turn up inside the cells of the other kinds.
SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"  # in no ordinary text, so a line is one cell

ARROW_BYTES, ARROW_COLUMN_BYTES = 2**20, 2**11
"""Arrow repays its start on files of so many bytes, and its set-up on columns of so many."""
BLOCK_BYTES, STRING_BYTES = 2**23, 64
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"]|"")*+$')
_QUOTED = re.compile(rf'(?<![^{SEPARATORS}\n]) *"(?:[^"]|"")*+(?:"(?![^{SEPARATORS}\n])|\Z)')

_LIMIT_LOCK = threading.RLock()

Rows = list[list[str]]


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell for a while, as an item may be a whole document."""
    with _LIMIT_LOCK:
        before = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(before)


class _StrayQuote(FastalError):
    """A file does not follow CSV's rules of quoting."""


@dataclass(frozen=True)
class Layout:
    """How a delimited file is split, and where its header is."""

    path: FilePath
    separator: str
    header: list[str]
    offset: int  # lines above the first row of data
    errors: str = "strict"  # as for `open`
    has_quoting: bool = True

    def rows(self, empty_rows: list[str] | None = None) -> Iterator[tuple[int, list[str]]]:
        """Yield each filled row's line and cells, and list the empty rows between them."""
        width, line, gap = len(self.header), self.offset + 1, list[str]()
        with reading(self.path, self.errors) as stream:
            reader = _reader(
                islice(stream, self.offset, None),
                self.separator,
                strict=True,
                quotechar='"' if self.has_quoting else None,
            )
            try:
                for cells in reader:
                    if len(cells) == 1 and FENCE.fullmatch(cells[0]):
                        cells = []
                    # A lone "" is how a one-column table spells an empty cell.
                    if any(map(str.strip, cells)) or (width == 1 and cells == [""]):
                        if gap and empty_rows is not None:
                            empty_rows += gap
                            gap = []
                        yield line, cells if len(cells) == width else self._fit(line, cells)
                    elif width == 1 or (cells[1:] and self.separator != " "):
                        gap.append(f"line {line}")  # among several columns, a blank line is no row
                    line = self.offset + reader.line_num + 1
            except csv.Error:
                raise _StrayQuote(
                    f"{self.path}, line {line}: a quotation mark is out of place. "
                    'Put the whole cell in "..." and double the marks inside it.'
                ) from None

    @_long_cells()
    def sample(self, n_rows: int = SAMPLE_ROWS) -> Rows:
        """Give the first rows."""
        return [cells for _, cells in islice(self.rows(), n_rows)]

    def read(self) -> Table:
        """Read every cell as text."""
        # Between tabs, a stray quotation mark may happen to close one that opened rows earlier.
        # A sheet of answers, read leniently, is exempt: its items may hold any lines and tabs.
        may_swallow = self.separator == "\t" and self.errors == "strict" and self._has_open_quote()
        if may_swallow and self._is_plain_tsv(True):
            return replace(self, has_quoting=False)._read()
        try:
            table = self._read()
        except _StrayQuote:
            if not self._is_plain_tsv():
                raise
            return replace(self, has_quoting=False)._read()
        for position, column in enumerate(table.columns if may_swallow else ()):
            for row in np.flatnonzero(matches(as_text(column), r"(?s).*\n[^\t\n]+\t.*"))[:1]:
                fault = "opens a quotation that seems to swallow later rows. Delete the mark, or"
                raise table.error(row, position, f"{fault} save the table as CSV.")
        return table

    def _has_open_quote(self) -> bool:
        with reading(self.path, self.errors) as stream:
            return any(line.count('"') % 2 and _OPEN_QUOTE.search(line) for line in stream)

    def _is_plain_tsv(self, is_strict: bool = False) -> bool:
        """Tell whether each line is a whole row, as where quotation marks are only text."""
        if self.separator != "\t" and inner_suffix(self.path) not in (".tsv", ".txt"):
            return False
        with reading(self.path, self.errors) as stream:
            lines = filter(str.strip, islice(stream, self.offset, None))
            return all(
                line.count("\t") == len(self.header) - 1 and not (is_strict and line[0] == "\t")
                for line in lines
            )

    @_long_cells()
    def _read(self) -> Table:
        empty_rows: list[str] = []
        n_extra, lines = count_extra_headers(self.sample(2)), array("q")

        def place(row: int) -> str:
            if not lines:  # Arrow counts none, and only messages need them
                with _long_cells():
                    lines.extend(line for line, _ in islice(self.rows(), n_extra, None))
            return f"line {lines[row]}"

        if not (columns := self._regular_columns(n_extra)):
            width, flat, size = len(self.header), [], 0
            for line, cells in islice(self.rows(empty_rows), n_extra, None):
                lines.append(line)
                flat += cells  # one list spares the garbage collector
                size += sum(map(len, cells)) + STRING_BYTES * width
                if len(lines) % 1024 == 0:
                    check_memory(self.path, size)
            columns = list(np.fromiter(flat, object, len(flat)).reshape(-1, width).T)
        names = list(self.header)
        return Table(
            self.path, names, columns, place, empty_rows, unnamed(names), separator=self.separator
        )

    def _regular_columns(self, n_extra: int) -> list[Cells]:
        """Have Arrow split a long file in which `rows` would find nothing to mend or refuse."""
        width, body = len(self.header), bytearray()
        with reading(self.path, self.errors) as stream:
            deque(islice(stream, self.offset), 0)
            while block := stream.read(BLOCK_BYTES):
                body += block.encode()
                check_memory(self.path, 3 * len(body))
        if len(body) < max(ARROW_BYTES, ARROW_COLUMN_BYTES * width) or width < 2:
            return []
        import pyarrow as pa
        from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

        names, mark = list(map(str, range(width))), f"\\x{ord(self.separator):02x}"
        quoted = '"(?:[^"]|"")*"|' if self.has_quoting else '"[^\\n{0}]*|'
        cell = f'(?:{quoted}[^" \\n{{0}}][^\\n{{0}}]*|)'.format(mark)
        offsets = pa.py_buffer(np.array([0, len(body)], np.int64))
        whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(body)])
        if not matches(whole, f"(?:{cell}[\\n{mark}])*{cell}").all():
            return []
        try:
            table = read_csv(
                pa.BufferReader(pa.py_buffer(body)),
                ReadOptions(column_names=names, block_size=BLOCK_BYTES),
                ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.has_quoting and '"',
                    newlines_in_values=True,
                ),
                ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            ).slice(n_extra)
        except pa.ArrowInvalid:  # a row is short, long, or longer than a block
            return []
        blank = table
        for name in names:
            blank = blank.filter(matches(blank[name], r"[\s\pZ]*")) if len(blank) else blank
        return [] if len(blank) else table.columns

    def _fit(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.header)
        if "".join(cells[width:]).strip():
            raise FastalError(
                f"{self.path}, line {line}: {len(cells)} cells, but the table has {width} "
                f'columns. Put text that contains {self.separator!r} in "...".'
            )
        return (cells + [""] * width)[:width]


def find_layout(
    path: FilePath, wanted: Wanted = (), errors: str = "strict", *, guess: bool = False
) -> Layout:
    """Find the separator and the header: the first row with the wanted names, or the first full.

    With `guess`, a line that could be either a title or a header is taken for a title.
    """
    with reading(path, errors) as stream:
        lines = list(islice(stream, SAMPLE_ROWS))
    if lines and lines[0].count("\0") > 1:  # UTF-16
        raise not_utf8(path)
    splits = {separator: _split(lines, separator) for separator in (*SEPARATORS, NO_SEPARATOR)}
    if not all(any("".join(cells).strip() for cells in rows) for rows, _ in splits.values()):
        raise FastalError(f"{path} is empty.")

    def layout(separator: str, number: int) -> Layout:
        rows, ends = splits[separator]
        return Layout(
            path, separator, [name.strip() for name in rows[number]], ends[number], errors
        )

    found = [(s, find_wanted(splits[s][0], wanted)) for s in reversed(SEPARATORS)]
    if named := [layout(separator, number) for separator, number in found if number is not None]:
        return min(named, key=lambda one: (one.offset, -len(one.header)))
    # A quoted cell is one cell under any separator, whatever its own lines hold.
    bare = _QUOTED.sub("x", "".join(lines)).split("\n")
    shapes = {separator: _commonest_width(_split(bare, separator)[0]) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda s: shapes[s][1] if shapes[s][0] > 1 else 0)
    rows, width = splits[separator][0], shapes[separator][0]
    number = find_header(rows, width)
    if width > 1 and (guess or not _is_one_column(path, rows, number, separator)):
        table = layout(separator, number)
        is_padded = number and len(rows[number - 1]) == width  # like a header with blank names
        if is_padded and not guess and _has_measures_and_words(rows[number]):
            raise header_doubt(f"{path}, line {table.offset}", rows[number])
        if (
            not guess
            and number
            and _may_be_one_column(rows, number, separator, lines[table.offset - 1])
        ):
            raise FastalError(
                f"{path}, line {splits[separator][1][number - 1]}: {listing(rows[number - 1])} "
                f"could be a title, or the header of one column whose cells contain {separator!r}. "
                'Delete a title. Put such cells in "...", or name the file .tsv.'
            )
        return table
    return layout(NO_SEPARATOR, find_header(splits[NO_SEPARATOR][0], 1))


def _has_measures_and_words(cells: list[str]) -> bool:
    return any("." in cell and is_number(cell) for cell in cells) and not all(map(is_number, cells))


def _is_one_column(path: FilePath, rows: Rows, number: int, separator: str) -> bool:
    """Tell whether the separators in a file that begins with a single cell are just its text."""
    widths = [len(cells) for cells in rows if cells]
    if widths[0] > 1:
        return False
    below = [len(cells) for cells in rows[number:] if cells]
    return (inner_suffix(path) == ".tsv" and separator != "\t") or 1 in below or len(below) < 2


def _may_be_one_column(rows: Rows, number: int, separator: str, line: str) -> bool:
    """Tell whether a header under a line of one cell may be a cell of that line's column."""
    above = rows[number - 1]
    if len(above) != 1 or above[0].startswith("#") or separator == "\t":
        return False
    is_name = above[0].isidentifier() and above[0].islower()  # as titles seldom are
    return is_name or f"{separator} " in line or is_number(line)


def _commonest_width(rows: Rows) -> tuple[int, int]:
    widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


@_long_cells()
def _split(lines: list[str], separator: str) -> tuple[Rows, list[int]]:
    """Give the rows of some lines, and the line on which each ends."""
    reader, rows, ends = _reader(lines, separator), [], []
    for cells in reader:
        rows.append([] if len(cells) == 1 and FENCE.fullmatch(cells[0]) else cells)
        ends.append(reader.line_num)
    return rows, ends


def _reader(lines: Any, separator: str, **options: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **options)

"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise, zip_longest
from typing import Any

from ...errors import FastalError
from .._text import FilePath, Target, check_memory, listing, writing
from ..cells.grid import SAMPLE_ROWS, Column, Grid, Wanted, find_header, find_wanted, text_of

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
WIDTHS = 10, 80  # of a column, in characters
# XML cannot hold these characters, so Excel writes them as _x001B_.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|FFF[EF])_")
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, TypeError, ValueError


def read_workbook(path: FilePath, wanted: Wanted) -> Grid:
    """Read the one visible sheet that holds a table, with the values that its formulas had."""
    from openpyxl import load_workbook

    with open(path, "rb") as stream, warnings.catch_warnings(action="ignore"):
        try:
            with zipfile.ZipFile(stream) as archive:
                check_memory(path, 2 * sum(part.file_size for part in archive.infolist()))
            book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            return _read_sheet(path, *_choose_sheet(path, book, wanted))
        except FastalError:
            raise
        except (*_DAMAGE, OSError, NotImplementedError, RuntimeError) as error:
            raise FastalError(
                f"{path} is damaged, has a password, or is not an .xlsx workbook ({error})."
            ) from None


def _choose_sheet(path: FilePath, book: Any, wanted: Wanted) -> tuple[Any, int]:
    """Give the sheet, and the number of rows above its header."""
    ranked: dict[tuple[bool, bool], list[tuple[Any, int]]] = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        rows = [list(map(text_of, cells)) for cells in islice(sheet.values, SAMPLE_ROWS)]
        used = sorted({i for cells in rows for i, cell in enumerate(cells) if cell.strip()})
        if sheet.sheet_state != "visible" or not used:
            continue
        width = used[-1] + 1 - used[0]
        rows = [(cells[used[0] :] + [""] * width)[:width] for cells in rows]
        named = find_wanted(rows, wanted)
        header = find_header(rows, width) if named is None else named
        is_table = width > 1 and len(rows) > header + 1  # rather than a page of notes
        ranked.setdefault((named is not None, is_table), []).append((sheet, header))
    if not ranked:
        raise FastalError(f"{path} is empty.")
    best = ranked[max(ranked)]
    if best[1:]:
        titles = listing(sheet.title for sheet, _ in best)
        raise FastalError(f"{path} has tables on the sheets {titles}. Hide or delete all but one.")
    return best[0]


def _read_sheet(path: FilePath, sheet: Any, above: int) -> Grid:
    numbers, rows, width = [], [], 0
    for number, cells in enumerate(islice(sheet.values, above, MAX_ROWS), above + 1):
        if any(cell is not None and str(cell).strip() for cell in cells):
            numbers.append(number)
            rows.append([_unescape(cell) if type(cell) is str else cell for cell in cells])
            width = max(width, len(cells))
            if len(rows) % 1024 == 0:
                check_memory(path, 16 * len(rows) * width)
    check_memory(path, 16 * len(rows) * width)
    whole = [cells for cells in zip_longest(*rows) if any(cell is not None for cell in cells)]
    names = [text_of(cells[0]).strip() for cells in whole]
    columns: list[Column] = [cells[1:] for cells in whole]
    gaps = [f"row {n + 1}" for n, after in pairwise(numbers) if after > n + 1]
    unnamed = {i for i, name in enumerate(names) if not name}
    return Grid(path, names, columns, lambda row: f"row {numbers[row + 1]}", gaps, unnamed)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def write_workbook(
    target: Target,
    table: Mapping[str, Sequence[Any]],
    choices: Mapping[str, str] | None = None,
    warn: bool = True,
) -> None:
    """Write a table whose text stays text.

    `choices` and their descriptions get a sheet of their own, and a drop-down list in the last
    column. With `warn`, Excel asks before it takes anything else there.
    """
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    n_rows = len(next(iter(table.values())))
    if n_rows >= MAX_ROWS or len(table) > MAX_COLUMNS:
        raise FastalError(
            f"{target}: {n_rows:,} rows of {len(table):,} columns are more than a sheet can hold. "
            "Write a .csv or .parquet file."
        )
    book, top = Workbook(write_only=True), Alignment(wrap_text=True, vertical="top")

    def cells(sheet: Any, values: Iterable[Any], **style: Any) -> Iterator[Any]:
        for value in values:
            is_text = isinstance(value, str)
            if is_text:
                value = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            if not style and not (is_text and value.startswith(("=", "#"))):
                yield value  # a bare value is written much faster
                continue
            cell = WriteOnlyCell(sheet, value or None if is_text else value)
            if is_text:  # never a formula, and what is typed over it is not made a number or date
                cell.data_type, cell.number_format = "s", "@"
            for name, setting in style.items():
                setattr(cell, name, setting)
            yield cell

    def add_sheet(title: str, columns: Mapping[str, Sequence[Any]], **style: Any) -> Any:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, (name, values) in enumerate(columns.items(), 1):
            shown = chain([name], values[:SAMPLE_ROWS], choices or () if name == "label" else ())
            width = max(len(text_of(value)) for value in shown) + 2
            sheet.column_dimensions[get_column_letter(number)].width = sorted([*WIDTHS, width])[1]
        sheet.append(list(cells(sheet, columns, font=Font(bold=True))))
        for row in zip(*columns.values(), strict=True):
            sheet.append(list(cells(sheet, row, **style)))
        return sheet

    with writing(target, None) as stream:
        sheet = add_sheet("items", table, **({} if choices is None else {"alignment": top}))
        if choices:
            add_sheet("classes", {"class": list(choices), "description": list(choices.values())})
            source = f"classes!$A$2:$A${len(choices) + 1}"
            menu = DataValidation("list", source, allow_blank=True, showErrorMessage=warn)
            menu.errorStyle, menu.error = "warning", "That is not one of the classes."
            last = get_column_letter(len(table))
            menu.add(f"{last}2:{last}{max(n_rows, 1) + 1}")
            sheet.data_validations.append(menu)
        book.save(whole := io.BytesIO())  # openpyxl cannot clean up after a failed write
        stream.write(whole.getbuffer())

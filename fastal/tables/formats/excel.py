"""Excel workbooks, through openpyxl."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise, repeat
from operator import is_not
from typing import IO, Any, NamedTuple

from ...errors import FastalError
from ..cells import SAMPLE_ROWS, as_column, text_of
from ..table import HIDDEN, Table, unnamed
from ..text import FilePath, Target, check_memory, listing, writing
from .header import Wanted, count_extra_headers, find_header, find_wanted

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
WIDTHS = 10, 80  # of a column, in characters
# XML cannot hold these characters, so Excel writes them as _x001B_.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff]|FFF[EF])_")
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, TypeError, ValueError


# What openpyxl's quick reader leaves out, as it stands in a sheet's XML.
_ROW = re.compile(rb"<(?:\w+:)?row[ >]")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HIDDEN = re.compile(rb'col (?=[^>]*hidden="(?:1|true)")(?=[^>]*min="(\d+)")[^>]*max="(\d+)"')
_UNSAVED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
BLOCK_BYTES, OVERLAP_BYTES = 2**24, 2**14  # the second is more than a formula may take


class _Markup(NamedTuple):
    """A sheet's merged ranges, hidden columns, and cells whose formula has no saved value."""

    merged: set[str]
    hidden: set[int]
    unsaved: list[str]


def read_workbook(path: FilePath, wanted: Wanted) -> Table:
    """Read the one visible sheet that holds a table, with the values that its formulas had."""
    from openpyxl import load_workbook

    with open(path, "rb") as stream, warnings.catch_warnings(action="ignore"):
        try:
            with zipfile.ZipFile(stream) as archive:
                check_memory(path, 2 * sum(part.file_size for part in archive.infolist()))
                sheets = (name for name in archive.namelist() if "sheet" in name)
                markup = {name: _markup(path, archive.open(name)) for name in sheets}
            book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheet, above = _choose_sheet(path, book, wanted)
            return _read_sheet(path, sheet, above, markup[sheet._worksheet_path])
        except FastalError:
            raise
        except (*_DAMAGE, OSError, NotImplementedError, RuntimeError) as error:
            raise FastalError(
                f"{path} is damaged, has a password, or is not an .xlsx workbook ({error})."
            ) from None


def _markup(path: FilePath, stream: IO[bytes]) -> _Markup:
    found, n_rows, text = _Markup(set(), set(), []), 0, b""
    while block := stream.read(BLOCK_BYTES):
        if (n_rows := n_rows + len(_ROW.findall(block))) > MAX_ROWS:
            raise FastalError(f"{path} has more rows than a sheet can hold. Save it as CSV.")
        text = text[-OVERLAP_BYTES:] + block
        found.merged.update(span.decode() for span in _MERGED.findall(text))
        for first, last in _HIDDEN.findall(text) if b"hidden=" in text else ():
            found.hidden.update(range(int(first) - 1, min(int(last), MAX_COLUMNS)))
        found.unsaved.extend(cell.decode() for cell in _UNSAVED.findall(text * (b"<f" in text))[:1])
    return found


def _rows(sheet: Any, first: int, end: int) -> Iterator[list[Any]]:
    """Yield some rows, without the cells at their ends that have a format and no value."""
    for cells in islice(sheet.values, first, end):
        is_filled = bytes(map(is_not, cells, repeat(None))) if cells and cells[-1] is None else None
        kept = cells if is_filled is None else cells[: is_filled.rfind(1) + 1]
        yield [_unescape(cell) if type(cell) is str else cell for cell in kept]


def _choose_sheet(path: FilePath, book: Any, wanted: Wanted) -> tuple[Any, int]:
    """Give the sheet, and the number of rows above its header."""
    ranked: dict[tuple[bool, bool], list[tuple[Any, int]]] = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state them wrongly
        rows = [list(map(text_of, cells)) for cells in _rows(sheet, 0, SAMPLE_ROWS)]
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


def _read_sheet(path: FilePath, sheet: Any, above: int, markup: _Markup) -> Table:
    from openpyxl.utils import range_boundaries

    if markup.unsaved:
        raise FastalError(
            f"{path}: the formula in {markup.unsaved[0]} has no saved value. Open the workbook in "
            "a spreadsheet, and save it again."
        )
    rows, width = dict[int, list[Any]](), 0
    for number, cells in enumerate(_rows(sheet, above, MAX_ROWS), above + 1):
        if any(cell is not None and str(cell).strip() for cell in cells):
            rows[number], width = cells, max(width, len(cells))
            if len(rows) % 1024 == 0:
                check_memory(path, 16 * len(rows) * width)
    check_memory(path, 16 * len(rows) * width)
    for cells in rows.values():
        cells += [None] * (width - len(cells))
    for left, top, right, bottom in sorted(map(range_boundaries, markup.merged), reverse=True):
        if top == bottom == max(rows) and 1 < width <= right - left + 1:  # a note under the table
            del rows[top]
        for number in range(top, bottom + 1) if top in rows and left <= width else ():
            if cells := rows.get(number, []):
                cells[left - 1 : right] = [rows[top][left - 1]] * (min(right, width) + 1 - left)
    numbers = list(rows)
    del numbers[1 : 1 + count_extra_headers([[*map(text_of, rows[n])] for n in numbers[1:3]])]
    whole = enumerate(zip(*(rows[number] for number in numbers), strict=True))
    used = {i: cells for i, cells in whole if any(cell is not None for cell in cells)}
    names = [text_of(cells[0]).strip() for cells in used.values()]
    hidden = {position: HIDDEN for position, i in enumerate(used) if i in markup.hidden}
    gaps = [f"row {n + 1}" for n, after in pairwise(rows) if after > n + 1]
    columns = [as_column(cells[1:]) for cells in used.values()]
    return Table(
        path, names, columns, lambda row: f"row {numbers[row + 1]}", gaps, unnamed(names) | hidden
    )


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

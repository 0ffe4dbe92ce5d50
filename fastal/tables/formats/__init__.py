"""A module for each format of file and for frames, and the choice among them.

Each gives the same `Table`. `numeric_text` adds what only pools need: text with no header, or
parted by spaces. `arrays` reads NumPy's files.
"""

import os
import re
from collections.abc import Callable
from typing import Any, Literal

from ...errors import FastalError
from ..table import Table
from ..text import FilePath, inner_suffix, listing, reading, suffix_of, unpacking
from .arrow import read_feather, read_parquet
from .delimited import find_layout
from .excel import read_workbook
from .header import (
    Wanted,
    refuse_data_header,
    refuse_repeated_header,
    refuse_second_header,
    refuse_totals,
)
from .records import read_json
from .references import FIRST_TAG, read_references

Format = Literal["delimited", "excel", "json", "parquet", "feather", "references"]

FORMATS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow"], "feather"),
    **dict.fromkeys([".ris", ".nbib"], "references"),
}
_SIGNATURES: dict[bytes, Format] = {b"PK\x03\x04": "excel", b"ARROW1\0": "feather"}
_NOT_READ = {
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "a kind of workbook"),
    **dict.fromkeys([".sav", ".dta", ".sas7bdat", ".rds", ".rdata"], "a statistics program's file"),
    **dict.fromkeys([".tar", ".tgz", ".7z", ".rar"], "an archive"),
    **dict.fromkeys([".db", ".sqlite", ".h5", ".hdf5", ".orc", ".avro"], "a kind of database"),
    **dict.fromkeys([".pkl", ".pickle"], "a pickle"),
    **dict.fromkeys([".pdf", ".doc", ".docx"], "a document"),
}
_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\[\s*\[\s*\[|\{\s*")')
_OTHER_REFERENCES = re.compile(r"\s*(@\w+\{[^\s,]*,\s|%0 \w|FN [^\n]*\nVR 1|<\?xml)")


def format_of(path: FilePath) -> Format:
    """Tell a file's format by how it begins, or else by its name."""
    if os.path.isdir(path):
        return "parquet"
    with unpacking(path) as stream:
        head, suffix = stream.read(1000), inner_suffix(path)
    if suffix in _NOT_READ and (not head.isascii() or b"\0" in head):
        what = _NOT_READ[suffix]
        raise FastalError(f"{path} is {what} that is not read. Save it as .xlsx or .csv.")
    found = next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)
    kind = found or FORMATS.get(suffix, "delimited")
    if kind in ("excel", "parquet", "feather") and suffix != suffix_of(path):
        raise FastalError(f"{path} holds a file that is compressed already. Unpack it.")
    with reading(path, "replace") as stream:
        start = "" if found else stream.read(1000)
    if _OTHER_REFERENCES.match(start):
        raise FastalError(f"{path} is in a format that is not read. Export it as RIS or CSV.")
    return "json" if _JSON_START.match(start) else "references" if FIRST_TAG.match(start) else kind


def read_table(source: Any, wanted: Wanted = (), errors: str = "strict") -> Table:
    """Read a file or a frame. A file's header is the first row with the wanted names, if any."""
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        from .frames import read_frame  # which loads SciPy

        return read_frame(source)
    readers: dict[Format, Callable[[FilePath], Table]] = {
        "delimited": lambda path: find_layout(path, wanted, errors).read(),
        "excel": lambda path: read_workbook(path, wanted),
        "json": read_json,
        "parquet": read_parquet,
        "feather": read_feather,
        "references": read_references,
    }
    return readers[format_of(source)](source)


def read_data(path: FilePath, name: str | None = None, n_rows: int | None = None) -> Table:
    """Read a table of items. It may have a column of this name, and must match any pool's rows."""
    table = read_table(path, [[name]] if name else ())
    if n_rows is None:
        return check_rows(table, may_lack_header=format_of(path) in ("delimited", "excel"))
    return check_length(table, n_rows)


def check_length(table: Table, n_rows: int) -> Table:
    """Match a table to a pool. A count that fits shows that its first and last rows are data."""
    if n_rows != len(table):
        table.refuse_empty_rows()
        raise FastalError(
            f"{table.path} has {len(table):,} rows below its header ({listing(table.names, 3)}), "
            f"but the pool has {n_rows:,}. It needs a header and one row for each row of the pool, "
            "in the same order."
        )
    return table


def check_rows(table: Table, may_lack_header: bool) -> Table:
    """Refuse a table with no rows, or whose first or last row is not data."""
    if not len(table):
        raise FastalError(f"{table.path} has no rows below its header, {listing(table.names, 3)}.")
    if may_lack_header:
        refuse_data_header(table)
        refuse_second_header(table)
    refuse_repeated_header(table)
    refuse_totals(table)
    return table

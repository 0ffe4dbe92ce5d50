"""Tables as JSON Lines, or as one JSON value that holds the records."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import FastalError
from ..cells import as_column
from ..table import MAX_DEPTH, Table
from ..text import FENCE, FilePath, Target, check_memory, inner_suffix, listing, reading, writing

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_PANDAS_KEY = re.compile(r"\d+")

Records = list[tuple[str, dict[str, Any]]]


def read_json(path: FilePath) -> Table:
    """Read a file's records as a table."""
    return records_table(path, read_records(path))


def records_table(path: FilePath, records: Records) -> Table:
    """Do `table_of` for what `read_records` gave."""
    return table_of(path, [record for _, record in records], lambda row: records[row][0])


def read_records(path: FilePath) -> Records:
    """Give each object of a file with its place."""
    with reading(path) as stream:
        head = stream.read(1000).lstrip()
    with reading(path) as stream:
        if head.startswith("[") or _is_one_object(path, head):
            whole = _parse(path, stream.read(), 1)
            records = _numbered(whole if isinstance(whole, list) else [whole])
        else:
            lines = ((number, line.rstrip()) for number, line in enumerate(stream, 1))
            filled = ((n, line) for n, line in lines if line and not FENCE.fullmatch(line))
            records = [(f"line {n}", _parse(path, line, n)) for n, line in filled]
    if not head:
        raise FastalError(f"{path} is empty.")
    is_whole = len(records) == 1 and not head.startswith("[") and inner_suffix(path) == ".json"
    if is_whole and isinstance(records[0][1], dict):
        records = _numbered(_unwrapped(path, records[0][1]))
    for place, record in records:
        if not isinstance(record, dict):
            raise FastalError(f'{path}, {place}: not an object, such as {{"id": 1, "text": "a"}}.')
    return records


def _is_one_object(path: FilePath, head: str) -> bool:
    """Tell an object that spans lines from JSON Lines, whose first line closes its own."""
    line, end, _ = head.partition("\n")
    is_open = bool(end) and line.startswith("{") and not line.rstrip(" ,").endswith("}")
    return is_open and (line == "{" or inner_suffix(path) == ".json")


def _numbered(records: list[Any]) -> Records:
    return [(f"object {number}", record) for number, record in enumerate(records, 1)]


def _unwrapped(path: FilePath, whole: dict[str, Any]) -> list[Any]:
    """Find the records in a file's one object: under a key, or in one of pandas' layouts."""
    values = list(whole.values())
    names, rows = whole.get("columns"), whole.get("data")
    if (
        isinstance(names, list)
        and isinstance(rows, list)
        and all(isinstance(r, list) for r in rows)
    ):
        names = [own.get("name", own) if isinstance(own, dict) else own for own in names]
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if lists := _record_lists({key: own for key, own in whole.items() if key != "schema"}):
        if len(lists) > 1:
            raise FastalError(f"{path} has records under each of {listing(lists)}. Keep one list.")
        return next(iter(lists.values()))
    if values and all(isinstance(own, dict) for own in values):
        return _keyed_rows(whole)
    if all(isinstance(own, list | np.ndarray) for own in values) and len({*map(len, values)}) == 1:
        columns = [own.tolist() if isinstance(own, np.ndarray) else own for own in values]
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    return [whole]


def _keyed_rows(whole: dict[str, dict[str, Any]]) -> list[Any]:
    """Read an object of columns or one of rows. Rows are numbered, or else mix their types."""
    inner = dict.fromkeys(key for own in whole.values() for key in own)
    turned = {key: {name: own.get(key) for name, own in whole.items()} for key in inner}

    def likeness(rows: dict[str, dict[str, Any]]) -> tuple[bool, bool, int]:
        is_mixed = any(
            len({isinstance(c, str) for c in row.values() if c is not None}) > 1
            for row in rows.values()
        )
        return all(map(_PANDAS_KEY.fullmatch, rows)), is_mixed, len(rows)

    rows = max(turned, whole, key=likeness)
    is_numbered = all(map(_PANDAS_KEY.fullmatch, rows))
    return [row if is_numbered else {"index": key, **row} for key, row in rows.items()]


def _record_lists(whole: dict[str, Any]) -> dict[str, list[Any]]:
    found = {}
    for key, own in whole.items():
        if isinstance(own, list) and own and all(isinstance(one, dict) for one in own):
            found[key] = own
        elif isinstance(own, dict) and not all(map(_PANDAS_KEY.fullmatch, own)):
            found |= {f"{key}.{inner}": records for inner, records in _record_lists(own).items()}
    return found


def _parse(path: FilePath, text: str, line: int) -> Any:
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > MAX_DEPTH:
            _check_depth(value)
        if _SURROGATE.search(text):  # half of an emoji, from text cut short, cannot be stored
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        line, fault = line + error.lineno - 1, error.msg
    except RecursionError:
        fault = f"nested more than {MAX_DEPTH} deep"
    except ValueError:
        fault = "a number has thousands of digits"
    else:
        if isinstance(value, dict):  # as arrays, embeddings take a quarter of the memory
            value.update({key: np.array(v) for key, v in value.items() if _is_floats(v)})
        return value
    raise FastalError(f"{path}, line {line}: not valid JSON ({fault}). Export it again.")


def _is_floats(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {float}


def _check_depth(value: Any) -> None:
    level = [[value]]
    for _ in range(MAX_DEPTH + 1):
        nested = (one for values in level for one in values if isinstance(one, list | dict))
        level = [list(one.values()) if isinstance(one, dict) else one for one in nested]
    if level:
        raise RecursionError


def table_of(
    path: FilePath, records: Sequence[Mapping[Any, Any]], place: Callable[[int], str]
) -> Table:
    """Make a column of each key. A record may leave keys out."""
    names = list({name: None for record in records for name in record})
    if not names:
        raise FastalError(f"{path} is empty.")
    check_memory(path, 8 * len(names) * len(records))
    blanks: dict[str, list[Any]] = {name: [None] * len(records) for name in names}
    for row, record in enumerate(records):
        for name, cell in record.items():
            blanks[name][row] = cell
    return Table(path, list(map(str, names)), list(map(as_column, blanks.values())), place)


def write_lines(target: Target, table: Mapping[str, Sequence[Any]]) -> None:
    """Write an object for each row."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    with writing(target) as stream:
        for row in zip(*table.values(), strict=True):
            stream.write(encode(dict(zip(table, row, strict=True))) + "\n")

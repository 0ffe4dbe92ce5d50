"""Writing batches and predictions, in forms that are safe to open in a spreadsheet."""

import csv
import importlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from ..tables.formats.arrow import write_parquet
from ..tables.formats.excel import write_workbook
from ..tables.formats.records import write_lines
from ..tables.formats.references import write_references
from ..tables.text import Target, fold, suffix_of, writing
from .entry import TASK_ID
from .ids import guard_id
from .labels import NO_TAGS, format_label

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".parquet")
"""The formats in which batches and predictions can be written. Predictions can be .ris too."""

BY_COLUMNS = ("by", "annotator", "labeller", "labeler")
_PREDICTION_HEADERS = [
    ["id", "label", "confidence", "source"],
    ["id", "label", "low", "high", "source"],
    ["id", "label", "confidence", "low", "high", "source"],
]

_NEGATIVE = r"-\d+(\.\d+)?(e[+-]?\d+)?"
# Text that only looks guarded is guarded too, or the ids =a and '=a would be written alike.
_FORMULA = re.compile(rf"'*+(?!{_NEGATIVE}\Z)\s*[=+\-@]")
# A spreadsheet set to another separator starts a new cell there, whatever the quotation marks.
_INNER_FORMULA = re.compile(r"(?<=[,;\t])(?='*+(?:=|[+\-@]\w[^,;\t\n]{0,40}[(|]))")
# Wherever either of those may match, in cells that each lie between two line breaks.
_SUSPECT = re.compile(rf"[\n,;\t](?!(?<=\n){_NEGATIVE}\n)'*+[^\S\n]*+[=+\-@]")

Columns = dict[str, Sequence[Any]]
_WRITERS: dict[str, Callable[[Target, Columns], None]] = {
    ".xlsx": write_workbook,
    ".jsonl": write_lines,
    ".parquet": write_parquet,
    ".ris": write_references,
}


def check_writable(target: Target) -> None:
    """Raise ``ModuleNotFoundError`` now if the target's format needs a package that is missing."""
    if suffix_of(target) == ".xlsx":
        importlib.import_module("openpyxl")


def write_batch(
    target: Target,
    ids: Sequence[Any],
    columns: Sequence[str] = (),
    rows: Iterable[Sequence[str]] | None = None,
    *,
    classes: Iterable[Any] | Mapping[Any, str] = (),
    task: str = "classification",
) -> None:
    """Write a sheet for a labeller: the id, the item's columns and an empty label column.

    Parameters
    ----------
    target : path or text stream
        Its suffix, one of `TABLE_SUFFIXES`, gives the format. A file is replaced in one step, so
        ask `holds_labels` first.
    ids : sequence
        The ids, or row positions, of the batch.
    columns : sequence of str, optional
        The names of the item's columns. Those that are also ours get the prefix ``item_``.
    rows : iterable of sequences of str, optional
        The item's cells for each id.
    classes : iterable or mapping, optional
        The classes, or their descriptions by class, for the drop-down list of an .xlsx file.
    task : {"classification", "multilabel", "regression"}, default "classification"
    """
    table = {"id": _plain(ids), **_item_columns(columns, rows, len(ids))}
    if suffix_of(target) != ".xlsx":
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        _write(target, table | {"label": [None] * len(ids)}, {"id": guard_id}, "utf-8-sig")
        return
    choices = descriptions(classes)
    if choices and task == "multilabel":
        choices.setdefault(NO_TAGS, "No tag applies. For several, type them with ; between.")
    if choices:
        choices.setdefault("skip", "Pass over this row.")
    table |= {"id": list(map(str, table["id"])), "label": [""] * len(ids)}
    write_workbook(target, table, choices, warn=task == "classification")


def write_predictions(
    target: Target,
    ids: Iterable[Any],
    labels: Iterable[Any],
    confidence: Iterable[float] | None,
    source: Iterable[str],
    *,
    raw: bool = False,
    interval: tuple[Iterable[float], Iterable[float]] | None = None,
    columns: Sequence[str] = (),
    rows: Iterable[Sequence[str]] | None = None,
) -> None:
    """Write a table of id, label, confidence or interval, source and the item's columns.

    Parameters
    ----------
    target, columns, rows
        As for `write_batch`.
    ids, labels, confidence, source : array-like
        One value for each row. Confidence gets four decimals, and NaN is left blank.
    raw : bool, default False
        Write delimited text for a program to read: with no apostrophe before text that a
        spreadsheet would run as a formula, and no byte-order mark.
    interval : pair of array-like, optional
        The ends of each label's interval. `confidence` may then be None.
    """
    table: Columns = {"id": _plain(ids), "label": _plain(labels)}
    if confidence is not None or interval is None:
        shares = [None] * len(table["id"]) if confidence is None else _floats(confidence)
        table["confidence"] = shares
    if interval is not None:
        table["low"], table["high"] = map(_floats, interval)
    table["source"] = _plain(source)
    table |= _item_columns(columns, rows, len(table["id"]), table)
    guard = str if raw else guard_text
    if not {set, list}.isdisjoint(map(type, table["label"])):  # the cache needs hashable labels
        table["label"] = [tuple(x) if isinstance(x, set | list) else x for x in table["label"]]
    spell: dict[str, Callable[[Any], str] | None] = {
        **dict.fromkeys(["low", "high", "source"]),
        "label": cache(lambda label: guard(format_label(label))),
    }
    if "confidence" in table:
        spell["confidence"] = lambda share: "" if share is None else f"{share:.4f}"
    _write(target, table, spell, raw=raw)


def write_picks(
    target: Target, ids: Iterable[Any], diversity: Iterable[float], *, raw: bool = False
) -> None:
    """Write a table of id and diversity.

    Parameters
    ----------
    target, ids, raw
        As for `write_predictions`.
    diversity : array-like
    """
    _write(target, {"id": _plain(ids), "diversity": _plain(diversity)}, {}, raw=raw)


def has_prediction_header(names: list[str]) -> bool:
    """Tell whether a header begins as that of `write_predictions` does."""
    return any(names[: len(header)] == header for header in _PREDICTION_HEADERS)


def descriptions(classes: Iterable[Any] | Mapping[Any, str]) -> dict[str, str]:
    """Give each class's text with its description, which may be blank."""
    known = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
    return {str(name): text or "" for name, text in known.items()}


def item_names(columns: Iterable[str], ours: Iterable[str] = ()) -> list[str]:
    """Rename the item columns that would be taken for ours, or for one another."""
    taken, uses, names = {"", "id", "label", TASK_ID, *BY_COLUMNS, *ours}, Counter[str](), []
    for column in columns:
        name = column
        while fold(name) in taken:
            uses[fold(column)] += 1
            number = uses[fold(column)]
            name = f"item_{column}" if number == 1 else f"item_{column}_{number}"
        taken.add(fold(name))
        names.append(name)
    return names


def guard_text(value: Any) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    text = "" if value is None else str(value)
    if "\r" in text:  # csv would leave a lone \r unquoted
        text = re.sub(r"\r\n?", "\n", text)
    text = _INNER_FORMULA.sub("'", text)
    return f"'{text}" if _FORMULA.match(text) else text


def _is_harmless(values: Sequence[Any]) -> bool:
    """Tell in one search that `guard_text` would change nothing, as in ids and numbers."""
    if set(map(type, values)) != {str}:
        return False
    text = "\n".join(["", *values, ""])
    return text.count("\n") == len(values) + 1 and "\r" not in text and not _SUSPECT.search(text)


def _plain(column: Any) -> Sequence[Any]:
    if hasattr(column, "tolist"):  # NumPy's scalars format slowly
        return column.tolist()
    return column if isinstance(column, list | range) else list(column)


def _floats(column: Iterable[float]) -> list[float | None]:
    return [value if value == value else None for value in _plain(column)]


def _item_columns(
    columns: Sequence[str],
    rows: Iterable[Sequence[str]] | None,
    n_rows: int,
    ours: Iterable[str] = (),
) -> Columns:
    cells = list(zip(*rows or (), strict=True)) or [("",) * n_rows] * len(columns)
    return dict(zip(item_names(columns, ours), cells, strict=True))


def _write(
    target: Target,
    table: Columns,
    spell: Mapping[str, Callable[[Any], str] | None],
    encoding: str | None = None,
    raw: bool = False,
) -> None:
    """Write a table in the target's format. `spell` overrides `guard_text` in delimited text."""
    suffix = suffix_of(target)
    if suffix in _WRITERS:
        if "label" in table:
            table["label"] = [_native(label, suffix) for label in table["label"]]
        if suffix == ".xlsx":  # its numbers keep only 15 digits
            table["id"] = [i if type(i) is int and abs(i) < 1e15 else str(i) for i in table["id"]]
        _WRITERS[suffix](target, table)
        return
    texts = []
    for name, values in table.items():
        function = spell.get(name, None if raw or isinstance(values, range) else guard_text)
        if function is guard_text and _is_harmless(values):
            function = None
        texts.append(list(map(function, values)) if function else values)
    header = list(table if raw else map(guard_text, table))
    if not encoding:  # a byte-order mark only where Excel needs one, as it trips some programs
        words = (
            "".join(column) for column in [header, *texts] if column and type(column[0]) is str
        )
        encoding = "utf-8" if raw or all(map(str.isascii, words)) else "utf-8-sig"
    with writing(target, encoding) as stream:
        writer = csv.writer(
            stream, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n"
        )
        writer.writerow(header)
        writer.writerows(zip(*texts, strict=True))


def _native(label: Any, suffix: str) -> Any:
    if isinstance(label, set | frozenset | tuple | list):
        return format_label(label) if suffix in (".xlsx", ".ris") else sorted(label, key=str)
    return label.item() if hasattr(label, "item") else label

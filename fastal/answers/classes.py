"""A campaign's classes: reading them, and the spellings that count as one."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from typing import Any

from ..errors import FastalError
from ..tables.formats import format_of, read_table
from ..tables.text import FilePath, fold, inner_suffix, listing, reading

NAME_COLUMNS = ("class", "classes", "label", "name", "tag")
# A comma before three digits may be a thousands mark.
_NUMBER = re.compile(
    r"([+-]?(?:\d{1,40}(?:\.|,(?!\d{3}$))?\d{0,40}|\.\d{1,40})(?:e[+-]?\d\d?)?)(%?)"
)
_ALL_DIGITS = Context(prec=100)


def class_key(text: str) -> str:
    """Spell alike the labels that mean the same: `Cat ` and `cat`, `1.0` and `1`."""
    key = fold(text).removeprefix("'")
    if not (number := _NUMBER.fullmatch(key)):
        return key
    return f"{Decimal(number[1].replace(',', '.')).normalize(_ALL_DIGITS):f}{number[2]}"


def saved_spelling(text: str) -> str:
    """Spell a number or a truth value as a spreadsheet saves it."""
    if text.lower() in ("true", "false"):
        return text.upper()
    return class_key(text) if _NUMBER.fullmatch(text.lower()) else text


def check_classes(classes: Iterable[Any]) -> None:
    """Refuse classes that a spreadsheet would save alike, such as ``1.1`` and ``1.10``.

    Parameters
    ----------
    classes : iterable
    """
    seen: dict[str, str] = {}
    for name in map(str, classes):
        if (other := seen.setdefault(saved_spelling(name), name)) != name:
            raise FastalError(
                f"A spreadsheet saves the classes {listing([other, name])} alike, as "
                f"{saved_spelling(name)}. Add a letter, as in 'c{name}'."
            )


def read_classes(path: FilePath) -> dict[str, str]:
    """Read the classes, and any descriptions of them.

    Parameters
    ----------
    path : path
        Text with a class on each line, and perhaps a tab and its description. Or a table with
        the columns ``class`` and ``description``.

    Returns
    -------
    dict
        Each class with its description, which may be blank, in the file's order.
    """
    pairs = []
    if format_of(path) == "delimited" and not _has_header(path):
        with reading(path) as stream:
            lines = [line.strip() for line in stream]
        if inner_suffix(path) == ".csv":  # a spreadsheet quotes a class that has a comma
            lines = [re.sub(r'^"(.*)"$', r"\1", line).replace('""', '"') for line in lines]
        pairs = [line.partition("\t")[::2] for line in lines]
    else:
        table = read_table(path, [NAME_COLUMNS])
        names = table.texts(next((name for name in NAME_COLUMNS if name in table), "class"))
        texts = table.texts("description") if "description" in table else [""] * len(names)
        pairs = list(zip(names, texts, strict=True))
    classes: dict[str, str] = {}
    for name, description in pairs:
        if name := name.strip():
            classes[name] = classes.get(name) or description.strip()
    if not classes:
        raise FastalError(f"{path} is empty.")
    return classes


def _has_header(path: FilePath) -> bool:
    """Look for a name of the classes' column: alone on the first line, or beside "description"."""
    with reading(path) as stream:
        rows = [{fold(cell).strip('"') for cell in re.split(r"[\t;|,]", line)} for line in stream]
    first = next((row - {""} for row in rows if row - {""}), set())
    # In a plain list, "name" or "tag" may well be a class.
    names = NAME_COLUMNS if inner_suffix(path) in (".csv", ".tsv") else NAME_COLUMNS[:2]
    is_alone = len(first) == 1 and not first.isdisjoint(names)
    return is_alone or any("description" in row and row & {*NAME_COLUMNS} for row in rows)

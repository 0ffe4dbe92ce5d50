"""Bibliographic records, as RIS or in PubMed's format, through rispy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import FastalError
from ..table import Table
from ..text import FilePath, Target, reading, writing
from .records import table_of

FIRST_TAG = re.compile(r"(.*\n){0,12}?(TY {1,2}- |PMID- )")
"""Some databases put a few lines about the export first."""

_LINE = re.compile(r"([A-Z][A-Z0-9] {1,2}|[A-Z]{3}[A-Z ])-(?: (.*)|$)")
_FROM_PUBMED = {"PMID": "AN", "FAU": "AU", "JT": "T2", "MH": "KW", "OT": "KW", "VI": "VL"}
_FROM_PUBMED |= {"IP": "IS", "PG": "SP", "PT": "M3", "TI": "TI", "AB": "AB", "LA": "LA"}
_SYNONYMS = {"T1": "TI", "N2": "AB", "A1": "AU", "Y1": "PY"}
_JOINER = "; "


def read_references(path: FilePath) -> Table:
    """Give a column for each field, such as ``title``, ``abstract`` and ``authors``."""
    import rispy

    with reading(path) as stream:
        fields = _fields(stream.read())
    is_pubmed = bool(fields) and fields[0][0] == "PMID"
    records: list[list[str]] = []
    for tag, text in fields:
        if tag == ("PMID" if is_pubmed else "TY"):
            records.append(["TY  - JOUR"] * is_pubmed)
        tag, text = _as_ris(tag, text) if is_pubmed else (tag, text)
        if records and tag not in ("", "ER"):
            records[-1].append(f"{tag}  - {text}")
    if not records:
        raise FastalError(f"{path} holds no RIS or PubMed records.")
    whole = "\n".join(line for record in records for line in [*record, "ER  - "])
    parsed = rispy.loads(whole, enforce_list_tags=False, skip_unknown_tags=True)
    names = rispy.TAG_KEY_MAPPING
    for record in parsed:
        for other, usual in _SYNONYMS.items():
            if names[other] in record and names[usual] not in record:
                record[names[usual]] = record.pop(names[other])
        record.update({key: _JOINER.join(v) for key, v in record.items() if isinstance(v, list)})
    return table_of(path, parsed, lambda row: f"record {row + 1}")


def _fields(text: str) -> list[tuple[str, str]]:
    """List the tags and their texts from the first record on. rispy would split a wrapped line."""
    fields: list[tuple[str, list[str]]] = []
    for line in text.split("\n"):
        found = _LINE.match(line)
        if found and (fields or found[1].strip() in ("TY", "PMID")):
            fields.append((found[1].strip(), [found[2] or ""]))
        elif fields:
            fields[-1][1].append(line.strip())
    return [(tag, " ".join(lines).strip()) for tag, lines in fields]


def _as_ris(tag: str, text: str) -> tuple[str, str]:
    if tag == "DP":
        return "PY", text[:4]
    if tag == "AID" and text.endswith(" [doi]"):
        return "DO", text.removesuffix(" [doi]")
    return _FROM_PUBMED.get(tag, ""), text


def write_references(target: Target, table: Mapping[str, Sequence[Any]]) -> None:
    """Write a record for each row. Columns that RIS has no tag for become notes."""
    import rispy

    tag_of = {name: tag for tag, name in rispy.TAG_KEY_MAPPING.items() if tag not in ("ID", "LB")}
    records = []
    for row in zip(*table.values(), strict=True):
        record: dict[str, Any] = {"notes": []}
        for column, cell in zip(table, row, strict=True):
            name, text = column.removeprefix("item_"), " ".join(str(cell).split())
            if cell is None or not text:
                continue
            if name not in tag_of:
                record["notes"].append(f"fastal {column}: {text}")
            elif tag_of[name] in rispy.LIST_TYPE_TAGS:
                record[name] = [*record.get(name, ()), *text.split(_JOINER)]
            else:
                record[name] = text
        records.append(record)
    with writing(target) as stream:
        rispy.dump(records, stream)

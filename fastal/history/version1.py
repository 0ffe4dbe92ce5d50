"""Reading the files of format 1, which had SHA-256 checksums and no arrays in their events."""

import hashlib
import json
import sqlite3
from typing import Any

from .records import ids_checksum


def read(connection: sqlite3.Connection) -> tuple[dict[str, Any], list[tuple[Any, ...]]]:
    """Check a file's values and events, and give them as format 2 holds them.

    Its items are the same in both formats. `open_store` reports a DatabaseError as damage.
    """
    execute, values = connection.execute, {}
    for key, value, checksum in execute("SELECT key, value, checksum FROM meta"):
        if _sha256(key, value) != checksum:
            raise sqlite3.DatabaseError(f"its entry {key!r} fails its checksum")
        values[key] = json.loads(value)
    query = "SELECT kind, rows, codes, details, time FROM events ORDER BY number"
    records = execute(query).fetchall()
    if [len(records), _sha256(*(x for r in records for x in r))] != values.pop("history", None):
        raise sqlite3.DatabaseError("its history fails its checksum")
    ids = [id_ for (id_,) in execute("SELECT id FROM items ORDER BY position")]
    if (_sha256(json.dumps(ids, default=repr)) if ids else None) != values.get("ids"):
        raise sqlite3.DatabaseError("its ids fail their checksum")
    if ids:
        values["ids"] = [len(ids), ids_checksum(ids)]
    if "settings" in values:  # a subclass was saved under its own name
        is_staged = "stages" in values.get("summary", ())
        values["settings"]["kind"] = "StagedLearner" if is_staged else "Learner"
    return values, [(*record, b"") for record in records]


def _sha256(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()

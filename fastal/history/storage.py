"""A campaign as one SQLite file. docs/format.md describes it."""

import errno
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, count, islice, repeat
from operator import add
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from ..errors import FastalError
from . import version1
from .events import Event
from .records import as_event, as_record, checksum, checksums, ids_checksum

APPLICATION_ID = int.from_bytes(b"FSTL")
FORMAT_VERSION = 2
WAIT_SECONDS = 600
ROWS_A_STATEMENT = 240
"""One statement for many rows is twice as quick. Older SQLite takes at most 999 values."""

_TABLES = {
    "meta": "key TEXT PRIMARY KEY, value TEXT NOT NULL, crc INTEGER NOT NULL",
    # The checksum comes first, so that it can be read without the long values behind it.
    "events": "number INTEGER PRIMARY KEY, crc INTEGER NOT NULL, kind TEXT NOT NULL,"
    " rows BLOB NOT NULL, codes BLOB NOT NULL, details TEXT NOT NULL, time REAL NOT NULL,"
    " arrays BLOB NOT NULL",
    "items": "position INTEGER PRIMARY KEY, id, cells TEXT, crc INTEGER NOT NULL",
}
# SQLite reports these for a quota, a limit on a file's size, or a share that has run out of room.
_FAILED_WRITES = "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC"
_NOT_DAMAGE = "BUSY", "CANTOPEN", "IOERR", "LOCKED", "NOLFS", "PERM", "PROTOCOL", "READONLY"


class Mark(NamedTuple):
    """A point in a history: the number of events up to it, and their running checksum."""

    n_events: int = 0
    crc: int = 0


class Store:
    """A campaign file, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path

    def get(self, key: str) -> Any:
        """Read a value, or None if it was never set."""
        query = "SELECT key, value, crc FROM meta"
        found = self.connection.execute(f"{query} WHERE key = ?", (key,)).fetchall()
        # If there is none, check them all, or a damaged key would pass for one that was never set.
        for name, value, crc in found or self.connection.execute(query).fetchall():
            if checksum(name, value) != crc or (found and name != key):
                raise self.damaged(f"its entry {name!r} fails its checksum")
            if name == key:
                return json.loads(value)
        return None

    def require(self, key: str) -> Any:
        """Read a value that every campaign has."""
        value = self.get(key)
        if value is None:
            keys = self.connection.execute("SELECT key FROM meta").fetchall()
            raise self.empty() if keys == [("history",)] else self.damaged(f"its {key} is missing")
        return value

    def set(self, key: str, value: Any) -> None:
        """Write a value that JSON can hold."""
        text = json.dumps(value)
        query = "INSERT OR REPLACE INTO meta VALUES (?, ?, ?)"
        self.connection.execute(query, (key, text, checksum(key, text)))

    def mark(self) -> Mark:
        """Give the point at which the file's history ends."""
        return Mark(*self.require("history"))

    def passes(self, mark: Mark) -> bool:
        """Tell whether the file's history goes through a point."""
        return self._crc_at(mark.n_events) == mark.crc

    def events(self, since: int = 0) -> list[Event]:
        """Read the history, but for its first ``since`` events."""
        query = "SELECT * FROM events WHERE number > ? ORDER BY number"
        events, running = [], self._crc_at(since) or 0
        for number, crc, *record in self.connection.execute(query, (since,)):
            running = checksum(number, *record, after=running)
            if running != crc or len(record) != len(Event._fields):
                raise self.damaged(f"its event {number} fails its checksum")
            events.append(as_event(*record))
        if (since + len(events), running) != self.mark():
            raise self.damaged("its history fails its checksum")
        return events

    def extend(self, events: Sequence[Event], saved: Mark) -> bool:
        """Append the events that the file lacks; False if its own are not the first of them.

        ``saved`` is a point that ``events`` are known to go through, which spares reading those
        before it.
        """
        end = self.mark()
        start, running = saved if self.passes(saved) else Mark()
        for number, event in enumerate(events[start : end.n_events], start + 1):
            running = checksum(number, *as_record(event), after=running)
        if len(events) < end.n_events or running != end.crc:
            return False
        if len(events) > end.n_events:
            self._append(map(as_record, events[end.n_events :]), end)
        return True

    def n_items(self) -> int:
        """Count the rows whose ids are stored: none, or all."""
        return (self.get("ids") or [0])[0]

    def write_items(
        self, ids: Sequence[int | str], cells: Iterable[str | None] | None = None
    ) -> None:
        """Store the next rows' ids, and perhaps some text to show with each."""
        first, running = self.get("ids") or (0, 0)
        records = zip(count(first), ids, cells or repeat(None), strict=False)
        try:
            while block := list(islice(records, ROWS_A_STATEMENT)):
                values = ", ".join(["(?, ?, ?, ?)"] * len(block))
                checked = chain.from_iterable(map(add, block, zip(checksums(block))))
                self.connection.execute(f"INSERT INTO items VALUES {values}", list(checked))
            self.connection.execute("CREATE UNIQUE INDEX IF NOT EXISTS item_ids ON items (id)")
        except sqlite3.IntegrityError:
            raise FastalError(f"an id would be on more than one row of {self.path}") from None
        self.set("ids", [first + len(ids), ids_checksum(list(ids), running)])

    def ids(self) -> list[int | str] | None:
        """Read every row's id, if ids were stored."""
        ids = [id_ for (id_,) in self.connection.execute("SELECT id FROM items ORDER BY position")]
        if [len(ids), ids_checksum(ids)] != (self.get("ids") or [0, 0]):
            raise self.damaged("its ids fail their checksum")
        return ids or None

    def item(self, position: int) -> tuple[int | str, str | None]:
        """Read one row's id and text, if ids were stored."""
        query = "SELECT position, id, cells, crc FROM items WHERE position = ?"
        record = self.connection.execute(query, (position,)).fetchone()
        if not record or checksum(record[:3]) != record[3]:
            raise self.damaged(f"its item {position} fails its checksum")
        return record[1:3]

    def position(self, id_: int | str) -> int | None:
        """Find the row that has a stored id, without reading the others."""
        query = "SELECT position FROM items WHERE id = ?"
        for (position,) in self.connection.execute(query, (id_,)):
            if self.item(position)[0] != id_:
                raise self.damaged(f"its index of ids is wrong about {id_!r}")
            return position
        return None

    def damaged(self, cause: object) -> FastalError:
        """Make the error for a damaged file."""
        return FastalError(f"{self.path} is damaged or is not a fastal campaign: {cause}")

    def empty(self) -> FastalError:
        """Make the error for a file in which no campaign was ever committed."""
        return FastalError(
            f"{self.path} is empty: the init or save that began it did not finish. Run that again."
        )

    def _crc_at(self, number: int) -> int | None:
        query = "SELECT max(crc) FROM events WHERE number = ?"
        return self.connection.execute(query, (number,)).fetchone()[0] if number else 0

    def _append(self, records: Iterable[tuple[Any, ...]], after: Mark) -> None:
        number, running = after
        for number, record in enumerate(records, after.n_events + 1):
            running = checksum(number, *record, after=running)
            query = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            self.connection.execute(query, (number, running, *record))
        self.set("history", [number, running])

    def _create(self, *tables: str, schema: str = "main") -> None:
        for table in tables:
            self.connection.execute(f"CREATE TABLE {schema}.{table} ({_TABLES[table]})")
        self.connection.execute(f"PRAGMA {schema}.application_id = {APPLICATION_ID}")
        self.connection.execute(f"PRAGMA {schema}.user_version = {FORMAT_VERSION}")
        self.set("history", Mark())

    def _migrate(self, in_place: bool) -> None:
        """Rewrite format 1 in this transaction, or hide its tables behind temporary ones."""
        values, records = version1.read(self.connection)
        if in_place:
            self.connection.execute("DROP TABLE meta")
            self.connection.execute("DROP TABLE events")
        self._create("meta", "events", schema="main" if in_place else "temp")
        self._append(records, Mark())
        for key, value in values.items():
            self.set(key, value)

    def _check_format(self, mode: str) -> None:
        (application,) = self.connection.execute("PRAGMA application_id").fetchone()
        (version,) = self.connection.execute("PRAGMA user_version").fetchone()
        if self.path.stat().st_size == 0:  # by now, SQLite has rolled back any half commit
            if mode != "create":
                raise self.empty()
            self._create(*_TABLES)
        elif application != APPLICATION_ID or version < 1:
            raise self.damaged("it lacks a campaign's header")
        elif version > FORMAT_VERSION:
            raise FastalError(
                f"{self.path} has format version {version}, and this fastal reads up to "
                f"{FORMAT_VERSION}; upgrade fastal"
            )
        elif version == 1:
            self._migrate(in_place=mode != "read")


@contextmanager
def open_store(
    path: str | os.PathLike[str], mode: Literal["read", "write", "create"]
) -> Iterator[Store]:
    """Hold a transaction that commits if the block ends well. Writers wait for each other.

    "create" is "write", but makes an empty campaign, with no "settings", if there is none.
    """
    path = Path(path)
    if mode != "create" and not path.exists():
        raise FileNotFoundError(f"there is no campaign at {path}")
    # The whole path is escaped: SQLite refuses the file://server/share that `as_uri` would give.
    escaped = quote(os.fsencode(path.resolve()), safe="")
    address = f"file:{escaped}?mode={'rwc' if mode == 'create' else 'rw'}"
    try:
        with closing(sqlite3.connect(address, timeout=WAIT_SECONDS, uri=True)) as connection:
            connection.isolation_level = None
            store = Store(connection, path)
            # EXTRA also syncs the folder, so that a commit outlasts a power cut.
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")  # or macOS leaves it in the drive's cache
            connection.execute("PRAGMA temp_store = MEMORY")
            _begin(connection, "BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            store._check_format(mode)
            yield store
            connection.execute("COMMIT")
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite may quote damaged text
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if name == "SQLITE_FULL":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from None
        if name in _FAILED_WRITES:
            raise OSError(
                f"cannot write {path}, which is unchanged: the disk is full, over a limit or faulty"
            ) from None
        if name.split("_")[1] in _NOT_DAMAGE:
            raise OSError(f"cannot use {path}, which is unchanged: {error}") from None
        raise FastalError(f"{path} is damaged or is not a fastal campaign: {error}") from None


def _begin(connection: sqlite3.Connection, statement: str) -> None:
    """Wait for other writers a second at a time, since SQLite's own wait is deaf to Ctrl-C."""
    connection.execute("PRAGMA busy_timeout = 1000")
    for seconds_left in reversed(range(WAIT_SECONDS)):
        try:
            connection.execute(statement)
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not seconds_left:
                raise
    connection.execute(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS}")

"""Named columns of cells, whichever file or frame they came from."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from ..errors import FastalError
from .cells import Cells, as_column, kind_of, texts_of
from .text import FilePath, MissingName, check_memory, fold, listing, refuse

T = TypeVar("T")

# Why a column is no feature unless it is named. Each follows "it".
UNNAMED = "is a saved index, or has no name"
HIDDEN = "is hidden"
NESTED = "has a column for each of its parts"

MAX_DEPTH = 100  # real records have a handful of levels, and Python's stack ends near 1,000


@dataclass(eq=False)
class Table:
    """Columns, and where each row is in their file.

    Columns that share a name get a number each, and a column of objects such as ``data`` is
    followed by one for each of their keys, such as ``data.text``.
    """

    path: FilePath
    names: list[str]
    columns: list[Cells]
    place: Callable[[int], str] = "row {}".format
    empty_rows: list[str] = field(default_factory=list)  # the places of those left out
    set_aside: dict[int, str] = field(default_factory=dict)  # why, by position
    categorical: set[int] = field(default_factory=set)  # by the container's own type
    separator: str = ""  # of delimited text
    spelling: dict[str, Any] = field(default_factory=dict)  # its decimal mark and order of dates

    def __post_init__(self) -> None:
        self._parts: dict[int, range] = {}
        self._scans: dict[Any, Any] = {}
        for position, _ in enumerate(self.columns):  # which grows meanwhile
            self._add_parts(position)
        counts, seen = Counter(filter(None, self.names)), Counter[str]()
        self._repeated = {fold(name): count for name, count in counts.items() if count > 1}
        self.given_names, self._positions = list(self.names), defaultdict(list)
        for position, name in enumerate(self.given_names):
            while counts[name] > 1 and self.names[position] in counts:
                seen[name] += 1
                self.names[position] = f"{name}_{seen[name]}"
            self._positions[fold(self.names[position])].append(position)

    def _add_parts(self, position: int) -> None:
        column, name = self.columns[position], self.names[position]
        if kind_of(column) != "O" or not isinstance(next(filter(_is_given, column), None), dict):
            return
        if name.count(".") > MAX_DEPTH or not set(map(type, column)) <= {dict, type(None)}:
            return
        keys = list({key: None for cell in column for key in cell or ()})
        check_memory(self.path, 8 * len(column) * (len(keys) + len(self.columns)))
        self._parts[position] = range(len(self.names), len(self.names) + len(keys))
        self.names += [f"{name}.{key}" for key in keys]
        self.columns += [as_column([(cell or {}).get(key) for cell in column]) for key in keys]
        self.set_aside[position] = NESTED

    @property
    def hidden(self) -> list[str]:
        """The columns that a workbook hides."""
        return [self.names[position] for position, why in self.set_aside.items() if why == HIDDEN]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._positions or fold(name) in self._repeated

    def __getitem__(self, name: str) -> Cells:
        return self.columns[self.find(name)]

    def find(self, name: str) -> int:
        """Give the position of the column of this name, or else of it in another letter case."""
        found = self._positions.get(fold(name), [])
        found = [i for i in found if self.names[i] == name] or found
        if len(found) == 1:
            return found[0]
        if count := len(found) or self._repeated.get(fold(name)):
            cause = f"{self.path} has {count} columns called {name!r}. Rename all but one."
            raise FastalError(cause)
        raise MissingName(
            f"{self.path} has no column {name!r}. Its columns are {listing(self.names)}."
        )

    def find_all(self, name: str) -> list[int]:
        """Give the positions of all columns that go by a name, and of their parts."""
        is_repeated = fold(name) in self._repeated
        pairs = enumerate(self.given_names) if is_repeated else ()
        found = [i for i, own in pairs if fold(own) == fold(name)] or [self.find(name)]
        for position in found:  # which grows meanwhile
            found += self._parts.get(position, ())
        return found

    def scan(self, position: int, read: Callable[[Cells], T]) -> T:
        """Apply a function to a column, or give what it gave before."""
        if (read, position) not in self._scans:
            self._scans[read, position] = read(self.columns[position])
        return self._scans[read, position]

    def texts(self, name: str) -> list[str]:
        """Give a column as text. A missing cell is blank."""
        return texts_of(self[name])

    def row_ids(self, name: str | None) -> list[str] | None:
        """Do `ids`, or with no name make sure that positions can serve."""
        if not name:
            self.refuse_empty_rows()
        return self.ids(name) if name else None

    def ids(self, name: str) -> list[str]:
        """Give a column as ids, if each is filled in and unique."""
        ids = list(map(str.strip, self.texts(name)))
        distinct = set(ids)
        if len(distinct) < len(ids) or "" in distinct:
            first: dict[str, int] = {}
            problems = []
            for row, id_ in enumerate(ids):
                if not id_:
                    problems.append(f"{self.place(row)}: the id is blank. Give every row an id.")
                elif first.setdefault(id_, row) != row:
                    problems.append(
                        f"{self.place(row)}: id {id_!r} is also on {self.place(first[id_])}. "
                        "Make ids unique."
                    )
            refuse(self.path, problems)
        return ids

    def is_filler(self, position: int) -> bool:
        """Tell whether a column has neither name nor cells, as after a trailing separator."""
        is_unnamed = self.set_aside.get(position) == UNNAMED
        return is_unnamed and not "".join(texts_of(self.columns[position])).strip()

    def take(self, rows: np.ndarray) -> "Table":
        """Keep some rows, which are still known by their places in the whole."""
        twin = object.__new__(Table)
        vars(twin).update(vars(self), _scans={}, place=lambda row: self.place(int(rows[row])))
        twin.columns = [
            own.take(rows) if kind_of(own) == "T" else own[rows] for own in self.columns
        ]
        return twin

    def refuse_empty_rows(self) -> None:
        """Refuse empty rows among rows that are known by their positions."""
        fault = "the row is empty, so the later rows' positions are in doubt. Fill or delete it."
        refuse(self.path, [f"{place}: {fault}" for place in self.empty_rows])

    def error(self, row: int, position: int, fault: str, **remedies: str) -> FastalError:
        """Word what is wrong with a cell. In ``fault``, "{cell}" stands for its text."""
        cell = listing([texts_of(self.columns[position][row : row + 1])[0].strip()])
        column = f"column {self.names[position]!r} {fault.replace('{cell}', cell)}"
        return FastalError(f"{self.path}, {self.place(int(row))}: {column}", **remedies)


def _is_given(cell: Any) -> bool:
    return cell is not None


def unnamed(names: list[str]) -> dict[int, str]:
    """Set aside the columns whose names are blank."""
    return {position: UNNAMED for position, name in enumerate(names) if not name}

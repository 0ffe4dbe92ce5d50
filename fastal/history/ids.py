"""The user's names for rows."""

from copy import copy
from typing import Any

import numpy as np

from ..errors import FastalError
from ..pools.containers import library_of
from .values import appended, as_array, as_list, check_text


def row_ids(X: Any, ids: Any) -> Any:
    """Give the ids, or else a frame's index, unless that merely counts its rows from 0."""
    if ids is None and "pandas" in library_of(X):
        is_counted = type(X.index).__name__ == "RangeIndex" and X.index.start == 0
        return None if is_counted and X.index.step == 1 else X.index
    return aligned(ids, X.index, "ids") if "pandas" in library_of(X) else ids


def aligned(values: Any, ids: Any, name: str, X: Any = None) -> Any:
    """Put a pandas Series or frame in the order of ``ids``, if its index holds those ids.

    An index that holds most of them is refused. Anything else is paired with them by position, and
    comes back as it is. The index of a frame ``X`` of the same rows comes first, and so does that
    of ``ids`` if it is a Series, as between two columns of a frame.
    """
    index = getattr(values, "index", None) if "pandas" in library_of(values) else None
    if index is None or len(index) != len(ids):
        return values
    import pandas as pd

    frames = [one.index for one in (X, ids) if isinstance(one, pd.Series | pd.DataFrame)]
    own = ids if isinstance(ids, pd.Index) else pd.Index(ids, tupleize_cols=False)
    readings = [(one, *_comparable(index, one)) for one in (*frames, own) if len(one) == len(index)]
    if any(found.equals(keys) for _, found, keys in readings):
        return values
    advice = (
        f"To pair them by that index, pass {name}.loc[ids].to_numpy(); by position, pass "
        f"{name}.to_numpy()"
    )
    refusal = ""
    for given, found, keys in readings:
        is_found = keys.isin(found)
        # An index that counts from 0 may only number the values, and ids that do may be positions.
        counts = any(one.equals(pd.RangeIndex(len(one))) for one in (index, given))
        if is_found.all() and keys.is_unique:
            if not counts:
                return values.iloc[found.get_indexer(keys)]
            raise FastalError(
                f"the index of {name} has the rows' ids in another order, so it is unclear which "
                f"goes with which. {advice}"
            )
        if is_found.mean() > 0.5 and not counts:
            lacking = "".join(f", but not {id_!r}" for id_ in keys[~is_found][:1].tolist())
            refusal = (
                f"the index of {name} has {is_found.sum():,} of the {len(keys):,} ids{lacking}"
            )
    if refusal:
        raise FastalError(f"{refusal}, so it is unclear which goes with which. {advice}")
    return values


def _comparable(*indexes: Any) -> list[Any]:
    """Flatten pandas indexes and, if one holds text, write the others as text too: 17 as "17"."""
    flat = [index.to_flat_index() for index in indexes]
    is_text = any(index.inferred_type == "string" for index in flat)
    return [index.astype(str) for index in flat] if is_text else flat


class Ids:
    """Translates between ids and row positions, which are the ids unless others are given."""

    def __init__(self, X: Any, ids: Any, n_rows: int) -> None:
        self.n_rows = 0
        self.values: np.ndarray | None = None
        self._positions: dict[Any, int] = {}
        self.is_shared = False
        self._extend(X, ids, n_rows)

    def extended(self, X: Any, ids: Any, n_rows: int) -> "Ids":
        """Name more rows: in place, unless another learner shares these ids."""
        own = copy(self)
        if self.is_shared:
            own.values, own._positions = copy(self.values), copy(self._positions)
        own.is_shared = False
        own._extend(X, ids, n_rows)
        return own

    def _extend(self, X: Any, ids: Any, n_rows: int) -> None:
        """Name the next rows by ``ids``, or else by X's index or by position; or change nothing."""
        places = range(self.n_rows, self.n_rows + n_rows)
        ids = row_ids(X, ids)
        if ids is None and self.values is not None:
            raise FastalError(
                "the pool's rows have ids, so new rows need them too", ids="name them"
            )
        if ids is not None and not (
            self.values is None and isinstance(ids, range) and ids == places
        ):
            values = as_list(ids, "ids")
            if len(values) != n_rows:
                raise FastalError(f"there are {len(values)} ids for {n_rows} rows")
            if self.values is not None or type(values[0]) is not int or values != list(places):
                self._name(values, places)
        self.n_rows += n_rows

    def _name(self, values: list[Any], places: range) -> None:
        check_text(values, "the id")
        try:
            new = dict(zip(values, places, strict=True))
        except TypeError as error:
            raise FastalError(f"each id must be one hashable value ({error})") from None
        if len(new) < len(values):
            twice = next(id_ for at, id_ in zip(places, values, strict=True) if new[id_] != at)
            raise FastalError(f"the id {twice!r} is on more than one row; pass distinct ids=")
        old = self._positions or {position: position for position in range(self.n_rows)}
        if old and (known := [id_ for id_ in values if id_ in old]):
            shown = ", ".join(map(repr, known[:5])) + (", ..." if len(known) > 5 else "")
            raise FastalError(f"the pool already has {len(known):,} of these ids: {shown}")
        # Text stays in objects, so that one long id does not widen them all.
        array = (
            np.fromiter(values, object, len(values)) if type(values[0]) is str else as_array(values)
        )
        if old:
            before = np.arange(self.n_rows) if self.values is None else self.values
            array = appended(
                before if before.dtype == array.dtype else before.astype(object, copy=False), array
            )
            old.update(new)
        self.values, self._positions = array, old or new

    def of(self, positions: np.ndarray) -> np.ndarray:
        """Name the rows at ``positions``."""
        return positions.copy() if self.values is None else self.values[positions]

    def check_index(self, labels: Any, rows: np.ndarray) -> None:
        """Refuse a pandas Series or frame that is indexed by the text ids of other rows."""
        if "pandas" not in library_of(labels) or self.values is None:
            return
        names = as_list(getattr(labels, "index", ()), "the index")
        if all(type(name) is str and name in self._positions for name in names):
            for name, row in zip(names, rows.tolist(), strict=False):
                if self._positions[name] != row:
                    raise FastalError(
                        f"the label for id {self.name(row)} has the index {name!r}, which is "
                        "another row's id"
                    )

    def name(self, position: int) -> str:
        """Quote one row's id, for a message."""
        return repr(self.of(np.array([position])).tolist()[0])

    def positions(self, ids: Any) -> np.ndarray:
        """Find the rows with these ids, or name the first id that no row has."""
        is_plain = isinstance(ids, np.ndarray) and ids.dtype.kind in "iu" and ids.ndim == 1
        if is_plain and self.values is None and ((ids >= 0) & (ids < self.n_rows)).all():
            return ids.astype(np.int64)
        return np.array([self._position(id_) for id_ in as_list(ids, "ids")], np.int64)

    def _position(self, id_: Any) -> int:
        if self.values is None:
            if type(id_) in (int, float) and 0 <= id_ < self.n_rows and id_ == int(id_):
                return int(id_)
            raise FastalError(f"unknown id {id_!r}: ids are row positions, 0 to {self.n_rows - 1}")
        if type(id_) is bool and self.values.dtype != bool:  # or a mask would name ids 0 and 1
            raise FastalError(f"unknown id {id_!r}: pass ids, not a mask")
        try:
            return self._positions[id_]
        except (KeyError, TypeError):
            raise FastalError(f"unknown id {id_!r}") from None

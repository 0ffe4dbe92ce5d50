"""Finding what is new in some answers."""

from typing import Any

import numpy as np

from ..errors import FastalError
from .events import Event, new_event
from .ids import Ids
from .ledger import Ledger


def tell_event(
    ledger: Ledger,
    ids: Ids,
    rows: np.ndarray,
    codes: np.ndarray,
    new_labels: list[Any],
    names: list[str | None],
    who: np.ndarray,
    is_due: np.ndarray,
) -> Event:
    """Make the event for answers by ``names[who]``, leaving out those that only repeat.

    The event's rows are distinct, with their last answers. If there are several labellers, its
    array "answers" has the rows, codes and labellers of them all.
    """
    _, first, inverse = np.unique(rows * len(names) + who, return_index=True, return_inverse=True)
    for clash in np.flatnonzero(codes != codes[first][inverse])[:1]:
        one, other = (
            [*ledger.labels, *new_labels][codes[i]] for i in (first[inverse[clash]], clash)
        )
        raise FastalError(f"id {ids.name(rows[clash])} is given two labels, {one!r} and {other!r}")
    if len(names) > 1:
        first = first[np.lexsort((first, rows[first]))]  # a row's answers keep their order
    rows, codes, who, is_due = rows[first], codes[first], who[first], is_due[first]

    # A row has news if its last answer changes its label, or if anyone says something for the
    # first time. The last answer is then kept too, so that it stays the last.
    is_last = np.ones(len(rows), bool)
    is_last[:-1] = rows[:-1] != rows[1:]
    is_new = is_due | (codes != ledger.codes[rows])
    for place, name in enumerate(names):
        if name is not None and (to_check := (who == place) & ~(is_last & is_new) & ~is_due).any():
            is_new[to_check] = ledger.log.latest_codes(rows[to_check], name) != codes[to_check]
    if not is_last.all():
        is_new |= is_last & np.isin(rows, rows[is_new])

    details: dict[str, Any] = {"new_labels": new_labels} if new_labels else {}
    if names != [None]:
        details["by"] = names
    arrays = {"answers": np.array([rows, codes, who])[:, is_new]} if len(names) > 1 else None
    return new_event("tell", rows[is_new & is_last], codes[is_new & is_last], arrays, **details)

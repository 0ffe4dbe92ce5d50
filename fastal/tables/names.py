"""The columns that look like ids or labels, which must not become features."""

import re

import numpy as np

LABEL_NAMES = {"y", "label", "labels", "class", "target", "category", "outcome"}

LEAST_COUNTED = 5
"""Fewer rows than this may run 1, 2, 3 by chance."""
FEW_ROWS = 20
"""In a table of fewer rows, a real feature too may have another value in every row."""

_ID_OR_LABEL = re.compile(
    r"(?i:(.*[\W_])?(ids?|uuid|guid|label|class|target)|id[\W_].*|index|idx|rowid|row|y_true"
    r"|rownames?|level_0|unnamed: \d+(\.\d+)?|__index_level_\d+__)|.*[a-z](Id|ID|Label)"
)
_SERIAL_NAME = re.compile(
    r"(?i:(.*[\W_])?(no|nr|num|number|key|code|ref)\.?|.*#)|.*[a-z](No|Number|Key)"
)


def is_id_or_label(name: str) -> bool:
    """Tell whether ids or labels usually go by this name."""
    return name.strip().casefold() in LABEL_NAMES or bool(_ID_OR_LABEL.fullmatch(name.strip()))


def counts_rows(name: str, values: np.ndarray) -> bool:
    """Tell whether distinct whole numbers, in any order, have few gaps or a serial name."""
    n_rows = len(values)
    if n_rows < LEAST_COUNTED or values.dtype == bool or not _are_distinct_and_whole(values[:1000]):
        return False
    low, span = float(values.min()), float(values.max()) - float(values.min())
    is_serial = n_rows >= FEW_ROWS and (span < 2 * n_rows or _SERIAL_NAME.fullmatch(name))
    is_counter = low in (0, 1) and span == n_rows - 1
    return bool(is_serial or is_counter) and _are_distinct_and_whole(values)


def _are_distinct_and_whole(values: np.ndarray) -> bool:
    is_whole = np.isfinite(values).all() and (values == values.round()).all()
    return bool(is_whole and np.diff(np.sort(values)).all())

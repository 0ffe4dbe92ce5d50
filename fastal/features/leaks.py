"""Noticing a column that gives the labels away, as a copy of them would."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..tables.text import listing

LEAST_LABELS, MOST_LABELS, MOST_COLUMNS = 20, 2000, 2000
"""So many labels show a leak. A wider table is an embedding, whose columns mean nothing alone."""
AGREEMENT, CHANCE = 0.97, 1e-6
"""A leak agrees so often with labellers, who slip, and would so seldom do that by chance."""
CORRELATION = 0.999


def column_spans(encoder: Mapping[str, Any] | None, names: Sequence[Any]) -> dict[str, slice]:
    """Find each column's features: by an encoder's `to_dict`, or else one for each of ``names``."""
    if not encoder:
        return {str(name): slice(i, i + 1) for i, name in enumerate(names)}
    spans, start = {}, 0
    for column in encoder["columns"]:
        if column["kind"] in ("number", "category"):
            spans[column["name"]] = slice(start, start + column["n_features"])
        start += column["n_features"] * column["repeats"]
    return spans


def leak_note(
    spans: dict[str, slice], take: Callable[[np.ndarray], Any], rows: np.ndarray, ledger: Any
) -> str:
    """Name the columns that alone give the labels of some sorted rows, if any do."""
    rows = rows[:: len(rows) // MOST_LABELS + 1]
    if len(rows) < LEAST_LABELS or not 0 < len(spans) <= MOST_COLUMNS:
        return ""
    features, codes = take(rows), ledger.codes[rows]
    if not isinstance(features, np.ndarray):
        return ""
    weights = np.random.default_rng(0).random(features.shape[1])
    keys = {name: (features[:, span] * weights[span]).sum(axis=1) for name, span in spans.items()}
    if ledger.kind.classes_of(ledger.labels[codes[0]]) or ledger.kind.takes_sets:
        leaks = [name for name, key in keys.items() if _decides(key, codes)]
    else:
        values = ledger.decode(codes)
        leaks = [name for name, key in keys.items() if _follows(key, values)]
    if not leaks:
        return ""
    return (
        f"The labels so far can be read from {listing(leaks, 3)} alone. If that is a copy of the "
        "labels, leave it out of the features: new rows will not have it."
    )


def _decides(key: np.ndarray, codes: np.ndarray) -> bool:
    """Tell whether rows that share a value share a label."""
    groups = np.unique(key, return_inverse=True)[1]
    pairs, counts = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)
    largest = np.zeros(groups.max() + 1, int)
    np.maximum.at(largest, pairs // (codes.max() + 1), counts)
    n_repeats, n_agreeing = len(key) - len(largest), int((largest - 1).sum())
    commonest = np.bincount(codes).max() / len(codes)
    beats_guess = 2 * (n_repeats - n_agreeing) < (1 - commonest) * n_repeats
    is_strong = n_agreeing >= AGREEMENT * n_repeats and 2 * n_repeats > len(key)
    return bool(is_strong and beats_guess and commonest**n_agreeing < CHANCE)


def _follows(key: np.ndarray, values: np.ndarray) -> bool:
    """Tell whether numbers rise or fall together, by their ranks."""
    ranks = [np.unique(own, return_inverse=True)[1] for own in (key, values)]
    return (
        all(own.any() for own in ranks) and abs(np.asarray(np.corrcoef(ranks))[0, 1]) > CORRELATION
    )

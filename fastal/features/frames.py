"""The choice between taking a pool as it is and encoding it. Arrays never load pandas."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import FastalError
from ..pools.containers import as_matrix, column_names, library_of
from ..tables.names import counts_rows, is_id_or_label

if TYPE_CHECKING:
    from .encoder import Encoder


def encode(X: Any, encoder: "Encoder | None" = None) -> "tuple[Any, Encoder | None]":
    """Return ``X`` as a pool of numbers, with the encoder that made it, if it needed one.

    Arrays come back as they are, and so do frames whose columns are all features and finite.
    """
    if encoder is None and not needs_encoding(X):
        return X, None
    from ..tables.schema import COUNTER, DISTINCT, MIXED, PROSE
    from .encoder import Encoder

    if encoder is None:
        try:
            encoder = Encoder(X)
        except FastalError as error:
            advice = " or ".join(f"Encoder(X, {argument}=...)" for argument in error.remedies)
            remedies = {"encoder": f"settle that with {advice}"} if advice else {}
            raise FastalError(error.cause, **remedies) from None
        # Nobody reads the description of an encoder that they did not ask for.
        for name, reason in encoder.left_out.items():
            if reason == PROSE:
                raise FastalError(
                    f"column {name!r} holds free text",
                    encoder=f"embed it with Encoder(X, text={name!r}), or do without it with "
                    f"Encoder(X, ignore={name!r})",
                )
            if reason in (COUNTER, DISTINCT, MIXED):
                warnings.warn(f"column {name!r} is left out: it {reason}", stacklevel=3)
    elif not isinstance(encoder, Encoder):
        raise FastalError(f"encoder must be a fastal.Encoder, not {type(encoder).__name__}")
    return encoder.transform(X), encoder


def needs_encoding(X: Any) -> bool:
    """Tell whether ``X`` is a table that holds anything but features that are finite numbers."""
    if isinstance(X, dict) or "datasets" in library_of(X):
        return True
    if hasattr(type(X), "collect") or not (names := list(map(str, column_names(X)))):
        return False
    if any(map(is_id_or_label, names)):
        return True
    try:
        rows = as_matrix(X)
    except FastalError:
        return True
    is_plain = isinstance(rows, np.ndarray) and rows.shape[1] == len(names)
    if is_plain and any(map(counts_rows, names, rows.T)):
        return True
    # A NaN or an infinity reaches the least or the greatest value, and these take no copy.
    values = rows if isinstance(rows, np.ndarray) else np.empty(0)
    return bool(values.size) and not np.isfinite([values.min(), values.max()]).all()

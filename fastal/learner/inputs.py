"""From what users pass to what the model reads: rows of numbers, and hints for them."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import features
from ..errors import FastalError
from ..history.events import Event
from ..pools import Pool, as_pool
from .model.hints import Hints

if TYPE_CHECKING:
    from ..features import Encoder

BLOCK_ROWS = 50_000
"""So many rows of a mapped pool are copied at once, to compare them with the classes' texts."""


def is_encoded(X: Any) -> bool:
    """Tell whether ``X`` is a matrix of numbers already, and not a table with named columns."""
    kind = getattr(getattr(X, "dtype", None), "kind", "O")
    return isinstance(X, Pool) or (kind in "biuf" and X.ndim == 2)


def encode_pool(
    X: Any, encoder: "Encoder | None", saved_at: Path | None = None
) -> tuple[Any, "Encoder | None"]:
    """Give a pool as numbers, and the encoder that made them, if any did.

    The pool of a learner that was saved gets no new encoder. Its embeddings are cached beside the
    file, unless that folder is read-only.
    """
    if is_encoded(X):
        if encoder is not None and encoder.n_features != as_pool(X).n_columns:
            raise FastalError(f"X is not the {encoder.n_features} columns that its encoder gives")
        return X, encoder
    if saved_at is None:
        return features.encode(X, encoder)
    if encoder is None:
        return X, None
    is_cached = {"text", "image"} & {*encoder.kinds.values()} and os.access(
        saved_at.parent, os.W_OK
    )
    cache = Path(f"{saved_at}.features", "vectors.db") if is_cached else False
    return encoder.transform(X, cache=cache), encoder


class Inputs(NamedTuple):
    """How raw rows become numbers and hints.

    ``class_texts`` pairs classes with words for them. A text's likeness to those is its hint.
    """

    encoder: "Encoder | None" = None
    class_texts: tuple[tuple[Any, str], ...] = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Inputs":
        return self  # it never changes

    def rows(self, X: Any) -> Any:
        """Encode ``X``, unless it is numbers already."""
        if self.encoder is None or is_encoded(X):
            return X
        table = self.encoder.read(X)
        self.encoder.check(table, advice=" To go on, pass the rows from encoder.transform.")
        return self.encoder.transform(table)

    def hints(self, pool: Pool) -> Hints | None:
        """Compare encoded rows with the classes' texts, if there are any."""
        if not (self.encoder and self.class_texts and pool.n_rows):
            return None
        if "text" not in self.encoder.kinds.values():
            return None
        names, texts = zip(*self.class_texts, strict=True)
        blocks = np.array_split(np.arange(pool.n_rows), pool.n_rows // BLOCK_ROWS + 1)
        parts: list[Any] = [self.encoder.hints(pool.take(block), texts) for block in blocks]
        chances = np.vstack(parts)
        return replace(Hints.read(dict(enumerate(chances.T)), pool.n_rows), names=names)

    def after(self, event: Event) -> "Inputs":
        """Follow new hints, and a class that is renamed, merged or dropped."""
        if event.kind == "hints":
            return self._replace(class_texts=event.details["class_texts"])
        if event.kind not in ("rename_class", "drop_class"):
            return self
        old, new = event.details["name"], event.details.get("to")
        texts = tuple((new if name == old else name, text) for name, text in self.class_texts)
        return self._replace(class_texts=texts)

"""From what users pass to what the model reads: rows of numbers, and hints for them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..pools import Pool
from .model.hints import Hints

if TYPE_CHECKING:
    from ..features import Encoder

BLOCK_ROWS = 50_000
"""So many rows of a mapped pool are copied at once, to compare them with the classes' texts."""


def is_encoded(X: Any) -> bool:
    """Tell whether ``X`` is a matrix of numbers already, and not a table with named columns."""
    kind = getattr(getattr(X, "dtype", None), "kind", "O")
    return isinstance(X, Pool) or (kind in "biuf" and X.ndim == 2)


class Reading(NamedTuple):
    """How raw rows are read.

    ``class_texts`` pairs classes with words for them. A text's likeness to those is its hint.
    """

    encoder: "Encoder | None" = None
    class_texts: tuple[tuple[Any, str], ...] = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Reading":
        return self  # it never changes

    def rows(self, X: Any, cache: bool = True) -> Any:
        """Encode ``X``, unless it is numbers already."""
        if self.encoder is None or is_encoded(X):
            return X
        return self.encoder.transform(X, cache=cache)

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

    def renamed(self, old: Any, new: Any) -> "Reading":
        """Follow a class that is renamed, merged or, with None, dropped."""
        texts = tuple((new if name == old else name, text) for name, text in self.class_texts)
        return self._replace(class_texts=texts)

"""Rows on their way in, whether as ready-made features or as raw data to encode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import files
from ..notes import note
from .places import features_folder

if TYPE_CHECKING:
    from ..features import Encoder
    from .poolfile import PoolFile


@dataclass(frozen=True)
class Intake:
    """Rows that have been read, but not yet encoded, which may take long.

    Attributes
    ----------
    data : array or frame
        The features, or the cells that ``encoder`` turns into them.
    ids : sequence or None
    table : files.TableFile or None
        The rows' items and hints.
    encoder : Encoder or None
    folder : Path or None
        Where the pictures are, if the ids are their names.
    pool : PoolFile or None
        How to read ready-made features again.
    left_out : list of str
        Their table's columns that were not taken for features.
    """

    data: Any
    ids: Sequence[Any] | None = None
    table: files.TableFile | None = None
    encoder: "Encoder | None" = None
    folder: Path | None = None
    pool: "PoolFile | None" = None
    left_out: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def cache_in(self, campaign: Path) -> Path | bool:
        """Give a campaign's own cache of vectors, or False if these rows embed nothing."""
        if not self.encoder or {"text", "image"}.isdisjoint(self.encoder.kinds.values()):
            return False
        path = features_folder(campaign) / "vectors.db"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.touch()  # with the usual permissions, as a team shares it with the campaign
        return path

    def features(self, rows: np.ndarray | None = None, **options: Any) -> Any:
        """Give the features of some rows or of all, with the options of `Encoder.transform`."""
        if self.encoder is None:
            return self.data if rows is None else self.data[rows]
        cells = self.data if rows is None else self.data.iloc[rows]
        features = self.encoder.transform(cells, **options)
        for text in self.encoder.notes:
            note(f"{text}.")
        return features

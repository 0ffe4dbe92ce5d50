"""Raw data as a campaign's source."""

import os
from pathlib import Path
from typing import Any

from .source import Source


def RawData(
    path: str | os.PathLike[str] | None = None, are_images: bool = False, **options: Any
) -> Source:
    """Describe a table that is both the items and the features, or a folder of images.

    Parameters
    ----------
    path : path, optional
        None stands for a campaign's own items, in `Campaign.replace_features`.
    are_images : bool, default False
        The path is a folder of pictures, whose names are their ids.
    **options
        The other attributes of `Source`.
    """
    return Source(Path(path) if path else None, "images" if are_images else "table", **options)

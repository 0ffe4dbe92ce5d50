"""Ready-made features as a campaign's source."""

import os
from pathlib import Path
from typing import Any

from .source import Source


def PoolFile(path: str | os.PathLike[str] | None = None, **options: Any) -> Source:
    """Describe a file of features.

    Parameters
    ----------
    path : path, optional
        None stands for the pool that a campaign remembers.
    **options
        The other attributes of `Source`.
    """
    return Source(Path(path) if path else None, "features", **options)

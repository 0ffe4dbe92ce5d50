"""Paths that a campaign remembers both ways, so that it can move with a file or without it."""

import os
from pathlib import Path


def remembered(path: Path, campaign: Path) -> list[str]:
    """Write a path as it is seen from the campaign's folder, and then in full."""
    absolute = path.parent.resolve() / path.name
    try:
        relative = Path(os.path.relpath(absolute, campaign.resolve().parent))
    except ValueError:  # on another Windows drive
        relative = absolute
    return [relative.as_posix(), str(absolute)]


def features_folder(campaign: Path) -> Path:
    """Give the folder for what fastal computes from a campaign's rows."""
    return campaign.with_name(f"{campaign.name}.features")


def candidates(paths: list[str], campaign: Path) -> list[Path]:
    """List where a `remembered` file may be, the likeliest place first."""
    return [campaign.resolve().parent / path for path in paths]


def locate(paths: list[str], campaign: Path) -> Path:
    """Give the first such place that exists, or else the last."""
    places = candidates(paths, campaign)
    return next(filter(Path.exists, places), places[-1])

"""Image files: finding them, and reading them in one way for the model and for people."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import FastalError
from ..threads import map_threads

FilePath = TypeVar("FilePath", bound=str | os.PathLike[str])

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "PPM", "JPEG2000")
"""Pillow's other formats are rare, and one of them starts Ghostscript."""
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".j2k", ".jpx"),
    # These are found, so that they are named as unreadable.
    *(".heic", ".heif", ".svg", ".dng", ".jxl", ".psd", ".tga", ".exr", ".dcm"),
}
RAW_SUFFIXES = {".arw", ".cr2", ".nef", ".pef", ".srw"}
"""Cameras' raw files pass for TIFFs, of which only a preview would be read."""
TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
"""What sets a picture upright, for each value of EXIF's Orientation."""


class UnreadableImage(FastalError):
    """A file that is missing, damaged or of another format."""


def list_folder(folder: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """List a folder's images, and then the files and folders that were passed over.

    Both are sorted relative paths, without the hidden ones.
    Links are followed last, and no folder is entered twice, so an image keeps its plainest name.
    """
    root = Path(folder)
    if not root.is_dir():
        raise FastalError(f"{os.fspath(folder)} is not a folder")
    images: list[Path] = []
    others: list[Path] = []
    waiting, entered = deque([root]), {*root.resolve().parents}  # a link upwards is a loop too
    while waiting:
        place = waiting.popleft()
        if (real := place.resolve()) in entered or not os.access(place, os.R_OK | os.X_OK):
            others.append(place)
            continue
        entered.add(real)
        for path in sorted(path for path in place.iterdir() if not path.name.startswith(".")):
            if not os.path.isdir(path):
                (images if _is_image(path) else others).append(path)
            elif not path.is_symlink():
                waiting.appendleft(path)
            elif real.is_relative_to(path.resolve()):
                others.append(path)
            else:
                waiting.append(path)
    found, passed = (sorted(p.relative_to(root).as_posix() for p in ps) for ps in (images, others))
    if not found:
        raise FastalError(f"{os.fspath(folder)} holds no images")
    return found, passed


def _is_image(path: Path) -> bool:
    """Go by a file's name, and else by its first bytes, as downloads often have no suffix."""
    if path.suffix.lower() in SUFFIXES:
        return True
    from PIL import Image

    if path.suffix.lower() in RAW_SUFFIXES or not os.path.isfile(path):
        return False
    try:
        Image.open(path, formats=_formats()).close()
    except Exception:  # see `open_image`
        return False
    return True


def _formats() -> list[str]:
    from PIL import features

    return [name for name in FORMATS if name != "AVIF" or features.check("avif")]


def unreadable_images(
    paths: Iterable[FilePath], n_threads: int | None = None
) -> dict[FilePath, str]:
    """Give the cause for each file that is not a whole image."""

    def fault(path: FilePath) -> str:
        try:
            open_image(path, 1)
        except UnreadableImage as error:
            return error.cause
        return ""

    paths = list(paths)
    causes = map_threads(fault, paths, n_threads)
    return {path: cause for path, cause in zip(paths, causes, strict=True) if cause}


def open_image(path: str | os.PathLike[str], least_side: int) -> Any:
    """Read an image upright and in RGB. A large JPEG is decoded at a fraction of its size."""
    from PIL import Image, UnidentifiedImageError

    if not os.path.isfile(path):
        raise UnreadableImage("no such file")
    try:
        with Image.open(path, formats=_formats()) as file:
            file.draft("RGB", (least_side, least_side))
            file.load()
            turn = _turn(file)
            return _in_rgb(file.transpose(Image.Transpose[turn]) if turn else file)
    except UnidentifiedImageError as cause:
        raise UnreadableImage(f"not an image in {', '.join(_formats())}") from cause
    except MemoryError:
        raise
    except Exception as cause:  # Pillow's parsers raise errors of every kind for a damaged file
        raise UnreadableImage(str(cause) or repr(cause)) from cause


def _turn(image: Any) -> str | None:
    """Read the Orientation alone. Pillow's `exif_transpose` also needs every other tag sound."""
    from PIL import ExifTags

    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation))
    except Exception:  # the pixels are still good, and viewers show them as they lie
        return None


def _in_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode[0] in "IF":  # more than 8 bits of grey, which a conversion would clip
        grey = np.ma.masked_invalid(np.asarray(image, float))
        grey = 255 * (grey - grey.min()) / (grey.ptp() or 1)
        image = Image.fromarray(grey.filled(0).astype(np.uint8))
    if image.has_transparency_data:
        clear = image.convert("RGBA")
        for paper in "white", "black":  # a white drawing needs the second
            image = Image.alpha_composite(Image.new("RGBA", clear.size, paper), clear)
            if image.getcolors(1) is None:  # it has more than one colour
                break
    image = image.convert("RGB")
    image.info.clear()  # or a browser would apply a colour profile that the model never sees
    return image


def shown_image(path: str | os.PathLike[str], longest_side: int) -> Any:
    """Read an image as the model does, and shrink it for people to look at."""
    from PIL import Image

    try:
        image = open_image(path, longest_side)
    except UnreadableImage as error:
        raise FastalError(f"the image {os.fspath(path)} cannot be read: {error.cause}") from error
    scale = min(longest_side / max(image.size), 1)
    size = tuple(max(round(side * scale), 1) for side in image.size)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)

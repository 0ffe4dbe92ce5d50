"""Raw data: a table or a folder of images, and how to take its columns."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import features, files
from ..errors import FastalError
from ..history.storage import Store
from ..notes import note
from .intake import Intake

MOST_DESCRIBED = 40  # columns: more than these fill a screen


@dataclass(frozen=True)
class RawData:
    """A table that is both the items and the features, or a folder of images.

    Attributes
    ----------
    path : path or None
        None stands for a campaign's own items, in `Campaign.replace_features`.
    are_images : bool
        The path is a folder of pictures, whose names are their ids.
    id_column : str, optional
    text, categories, numbers, dates, ignore, keep
        As for `Encoder`.
    embedder : str, optional
        Its ``model``.
    decimal, dayfirst
        As for `files.TableFile.frame`.
    """

    path: str | os.PathLike[str] | None = None
    are_images: bool = False
    id_column: str | None = None
    text: Sequence[str] = ()
    categories: Sequence[str] = ()
    numbers: Sequence[str] = ()
    dates: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    embedder: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None

    def open(self, private: Sequence[str] = ()) -> Intake:
        """Read the data and fit an encoder. ``private`` columns are features only if named so."""
        if self.are_images:
            return self._images(None)
        table = self._table()
        kinds = {"text": [*self.text, *self.categories], "number": self.numbers, "date": self.dates}
        kind_of = {name: kind for kind, names in kinds.items() for name in names}
        named = {name.casefold() for name in [*kind_of, *self.keep]}
        unnamed = {name.casefold() for name in private} - named
        unused = [*self.ignore, *(name for name in table.columns if name.casefold() in unnamed)]
        # What is not used is not parsed, so that no doubt about its spelling can refuse the file.
        kind_of = dict.fromkeys(unused, "text") | kind_of
        frame = table.frame(kinds=kind_of, decimal=self.decimal, dayfirst=self.dayfirst)
        options = {name: getattr(self, name) for name in ("text", "categories", "numbers", "dates")}
        encoder = features.Encoder(
            frame, **options, ignore=unused, keep=self.keep, model=self.embedder
        )
        _describe(encoder)
        return Intake(frame, table.ids, table, encoder)

    def open_for(self, encoder: "features.Encoder") -> Intake:
        """Read further data for an encoder that was fitted before."""
        if list(encoder.kinds.values()) == ["image"] and Path(self.path or "").is_dir():
            return self._images(encoder)
        table = self._table()
        given: dict[str, Any] = {"decimal": self.decimal, "dayfirst": self.dayfirst}
        spelling = encoder.spelling | {k: v for k, v in given.items() if v is not None}
        return Intake(table.frame(**spelling), table.ids, table, encoder)

    def _table(self) -> files.TableFile:
        assert self.path is not None
        return files.read_table(self.path, id_column=self.id_column)

    def _images(self, encoder: "features.Encoder | None") -> Intake:
        from ..features.pictures import list_folder

        folder = Path(self.path or "")
        names, others = list_folder(folder)
        if others:
            note(f"Passed over, as they hold no further images: {files.listing(others)}.")
        name_of = {folder / name: name for name in names}
        faults = features.unreadable_images(name_of)
        if faults:
            lines = [f"  {name_of.pop(Path(path))}: {cause}" for path, cause in faults.items()]
            if not name_of:
                raise FastalError("\n".join([f"No image in {folder} can be read:", *lines[:10]]))
            note("\n".join(["Left out, as they cannot be read:", *lines]), logging.WARNING)
        frame, encoder = image_column(list(name_of), encoder, self.embedder)
        return Intake(frame, list(name_of.values()), encoder=encoder, folder=folder)


def stored_encoder(store: Store) -> "features.Encoder | None":
    """Give the encoder of a campaign's learner, without loading that."""
    saved = (store.get("stored") or {}).get("encoder")
    return features.Encoder.from_dict(saved) if saved else None


def image_column(
    paths: list[Path], encoder: "features.Encoder | None", embedder: str | None
) -> tuple[Any, "features.Encoder"]:
    """Put pictures' paths in a frame for an encoder, which is made if there is none."""
    import pandas as pd

    frame = pd.DataFrame({next(iter(encoder.kinds)) if encoder else "image": list(map(str, paths))})
    if encoder is None:
        _describe(encoder := features.Encoder(frame, images="image", model=embedder))
    return frame, encoder


def _describe(encoder: "features.Encoder") -> None:
    from ..features.kinds import PROSE

    taken = encoder.describe()
    width = min(max(map(len, taken)), 30)
    lines = [f"  {name:{width}}  {words}" for name, words in taken.items()]
    n_used = len(encoder.kinds)  # these come first, and those left out are all named
    if n_used > MOST_DESCRIBED:
        lines[MOST_DESCRIBED:n_used] = [f"  ... and {n_used - MOST_DESCRIBED:,} more"]
    note("\n".join([f"Features: {encoder.n_features:,}, from these columns:", *lines]))
    if prose := [name for name, reason in encoder.left_out.items() if reason == PROSE]:
        note(f"Free text is not used: {files.listing(prose)}.", text="embed it")

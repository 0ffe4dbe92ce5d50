"""A fitted model in one small file, which needs neither its pool nor its campaign."""

import ast
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import features
from ..errors import FastalError
from ..history.base import matching_pool
from ..history.records import literal
from ..history.values import as_array
from ..pools.survey import check_finite
from .inputs import Reading
from .model.predictor import Predictor
from .predicting import Predicting
from .tasks import Task, make_task

if TYPE_CHECKING:
    from ..features import Encoder

FORMAT_VERSION = 2
HEADER = "fastal_model"
FREE_BYTES, MOST_RATIO = 2**26, 100
"""A file may unpack to so many bytes, and so many times its size more. Weights hardly compress."""

_SCALING = ("centre", "slope", "limit", "shift", "scale")


class Model(Predicting):
    """Labels new rows as the learner that exported it did. `load_model` makes one."""

    def __init__(
        self,
        predictor: Predictor,
        classes: list[Any],
        can_judge: bool,
        reading: Reading,
        columns: list[Any],
        n_threads: int | None = None,
    ) -> None:
        self._predictor, self._classes, self._can_judge = predictor, classes, can_judge
        self._reading, self._columns, self._n_threads = reading, columns, n_threads

    @property
    def task(self) -> str:
        """Whether a label is one class, a set or a number, as `Learner` names those."""
        return self._task.name

    @property
    def classes(self) -> np.ndarray:
        """The classes, in the order of `predict_proba`'s columns."""
        return as_array(self._classes)

    @property
    def columns(self) -> list[Any]:
        """The names of the features, if the pool was a table of plain numbers."""
        return list(self._columns)

    @property
    def encoder(self) -> "Encoder | None":
        """What turns raw rows into numbers, if they need that."""
        return self._reading.encoder

    @property
    def _task(self) -> Task:
        return self._predictor.task

    def _class_lists(self) -> tuple[list[Any], list[Any], bool]:
        return self._predictor.classes, self._classes, self._can_judge

    def _over(
        self, X: Any, function: Callable[[np.ndarray], np.ndarray], for_labels: bool = False
    ) -> np.ndarray:
        rows = self._reading.rows(X, cache=False)
        predictor = self._predictor.for_labels() if for_labels else self._predictor
        pool = matching_pool(
            rows, predictor.n_features, self._columns, self._n_threads, "the model"
        )
        check_finite(pool)
        return predictor.apply(pool, function, self._reading.hints(pool))

    def disclosure(self) -> str:
        """Say what a saved model gives away about the data that it was made from."""
        n_rows = self._predictor.landmarks.shape[0]
        kinds = set(self.encoder.kinds.values()) if self.encoder else set()
        parts = [
            f"The file holds the features of up to {n_rows:,} rows of the pool, from which their "
            "numbers and labels can be worked out, and the names of the columns and classes."
        ]
        if "category" in kinds:
            parts.append("Categories are salted hashes, so a value can be checked by guessing it.")
        if kinds & {"text", "image"}:
            parts.append("An embedding reveals much of its text or picture.")
        return " ".join([*parts, "Keep it as private as the data."])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file. It replaces an earlier model, and nothing else."""
        path = Path(path)
        if path.exists() and path.stat().st_size and not _is_model(path):
            raise FileExistsError(f"{path} is not a fastal model, so it is not overwritten")
        values = {
            "classes": self._classes,
            "fitted_classes": self._predictor.classes,
            "class_texts": self._reading.class_texts,
            "columns": self._columns,
        }
        arrays: dict[str, Any] = self._predictor.to_arrays()
        header = {
            "version": FORMAT_VERSION,
            "task": self.task,
            "tolerance": getattr(self._task, "tolerance", None),
            "can_judge": self._can_judge,
            "encoder": self.encoder and self.encoder.concealed().to_dict(),
            "values": literal(values),
            "arrays": list(arrays),
        }
        arrays[HEADER] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        partial = path.with_name(f"{path.name}.{os.getpid()}.part")
        try:
            with partial.open("wb") as stream:
                np.savez_compressed(stream, **arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def load_model(path: str | os.PathLike[str], n_threads: int | None = None) -> Model:
    """Read a model that `Learner.export` or ``fastal export`` wrote. No pickle is loaded.

    Parameters
    ----------
    path : path-like
    n_threads : int, optional

    Returns
    -------
    Model
    """
    arrays = _read_arrays(Path(path))
    try:
        header = json.loads(arrays.pop(HEADER).tobytes())
        if header["version"] > FORMAT_VERSION:
            raise FastalError(f"{path} is from a newer fastal; upgrade this one")
        if header.get("arrays", list(arrays)) != list(arrays):
            raise FastalError(f"{path} is damaged: some of its arrays are missing")
        values, saved = ast.literal_eval(header["values"]), header["encoder"]
        task = make_task(header["task"], tolerance=header["tolerance"])
        predictor = Predictor.from_arrays(arrays, task, list(values["fitted_classes"]))
        reading = Reading(saved and features.Encoder.from_dict(saved), values["class_texts"])
        offered, columns = list(values["classes"]), list(values["columns"])
        return Model(predictor, offered, bool(header["can_judge"]), reading, columns, n_threads)
    except FastalError:
        raise
    except (ValueError, KeyError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise FastalError(f"{path} is damaged: {error!r}") from None


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Unpack a model's file, unless that would take more memory than such a file can need."""
    with path.open("rb") as stream:  # a missing file gets the system's own error
        if not _is_model(path):
            raise FastalError(f"{path} is not a model that fastal exported, or is damaged")
        try:
            with np.load(stream, allow_pickle=False) as archive:
                _check_size(path, {one.filename: one.file_size for one in archive.zip.infolist()})
                return {name: np.asarray(member) for name, member in archive.items()}
        except FastalError:
            raise
        except Exception as error:  # zipfile and its codecs raise many kinds
            raise FastalError(f"{path} is damaged: {error!r}") from None


def _check_size(path: Path, sizes: dict[str, int]) -> None:
    # A wide, sparse pool's scaling is five vectors that do compress well, at 28 bytes a column.
    scaling = 7 * min(sizes.get(f"scaling.{name}.npy", 0) for name in _SCALING)
    if (total := sum(sizes.values())) > FREE_BYTES + MOST_RATIO * path.stat().st_size + scaling:
        raise FastalError(f"{path} unpacks to {total:,} bytes, far more than a model of its size")


def _is_model(path: Path) -> bool:
    with path.open("rb") as stream:
        try:
            return f"{HEADER}.npy" in zipfile.ZipFile(stream).namelist()
        except Exception:  # as above
            return False

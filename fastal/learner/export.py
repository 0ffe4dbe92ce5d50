"""A fitted model in one small file, which needs neither its pool nor its campaign."""

import ast
import json
import os
import zipfile
import zlib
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

FORMAT_VERSION = 1
HEADER = "fastal_model"
MOST_BYTES = 2**33
"""A file that unpacks to more is refused. A model of 2,000 classes takes a few hundred MB."""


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
        header = {
            "version": FORMAT_VERSION,
            "task": self.task,
            "tolerance": getattr(self._task, "tolerance", None),
            "can_judge": self._can_judge,
            "encoder": self.encoder and self.encoder.to_dict(),
            "values": literal(values),
        }
        arrays: dict[str, Any] = self._predictor.to_arrays()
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
    os.stat(path)  # a missing file gets the system's own error
    if not _is_model(Path(path)):
        raise FastalError(f"{path} is not a model that fastal exported")
    try:
        with np.load(path, allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MOST_BYTES:
                raise FastalError(f"{path} unpacks to more than a model may: {MOST_BYTES:,} bytes")
            arrays = {name: np.asarray(member) for name, member in archive.items()}
        header = json.loads(arrays.pop(HEADER).tobytes())
        if header["version"] > FORMAT_VERSION:
            raise FastalError(f"{path} is from a newer fastal; upgrade this one")
        values, saved = ast.literal_eval(header["values"]), header["encoder"]
        task = make_task(header["task"], tolerance=header["tolerance"])
        predictor = Predictor.from_arrays(arrays, task, list(values["fitted_classes"]))
        reading = Reading(saved and features.Encoder.from_dict(saved), values["class_texts"])
        offered, columns = list(values["classes"]), list(values["columns"])
        return Model(predictor, offered, bool(header["can_judge"]), reading, columns, n_threads)
    except FastalError:
        raise
    except _DAMAGE as error:
        raise FastalError(f"{path} is damaged: {error!r}") from None


_DAMAGE = (
    *(ValueError, KeyError, TypeError, SyntaxError, RecursionError, EOFError, MemoryError),
    *(zipfile.BadZipFile, zlib.error),
)


def _is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{HEADER}.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False

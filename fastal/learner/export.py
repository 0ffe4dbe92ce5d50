"""A fitted model in one small file, which needs neither its pool nor its campaign."""

import ast
import json
import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import features
from ..errors import FastalError
from ..history.dataset import matching_pool
from ..history.records import literal
from ..history.values import as_array
from ..pools.survey import check_finite
from .inputs import Inputs
from .model.predictor import Predictor
from .predicting import INTERVAL_COVERAGE, Predictions
from .tasks import make_task

if TYPE_CHECKING:
    from ..features import Encoder

FORMAT_VERSION = 2
HEADER = "fastal_model"
FREE_BYTES, MOST_RATIO = 2**26, 100
"""A file may unpack to so many bytes, and so many times its size more. Weights hardly compress."""

_SCALING = ("centre", "slope", "limit", "shift", "scale")


class Model:
    """Labels new rows as the learner that exported it did. `load_model` makes one."""

    def __init__(
        self,
        predictor: Predictor,
        classes: list[Any],
        can_judge: bool,
        inputs: Inputs,
        columns: list[Any],
        n_threads: int | None = None,
        id_column: str | None = None,
    ) -> None:
        self._id_column = id_column
        self._predictor, self._classes, self._can_judge = predictor, classes, can_judge
        self._inputs, self._columns, self._n_threads = inputs, columns, n_threads

    @property
    def task(self) -> str:
        """Whether a label is one class, a set or a number, as `Learner` names those."""
        return self._predictor.task.name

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
        return self._inputs.encoder

    @property
    def id_column(self) -> str | None:
        """The name of the column that held the rows' ids, if `Learner.export` was given one."""
        return self._id_column

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's label."""
        return self._predictions(X).labels()

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return what `predict` does, and each prediction's probability.

        For a set, that is its expected Jaccard similarity, and for a number, the chance of being
        within the tolerance. It is NaN with no tolerance, and while all training labels are alike.
        """
        return self._predictions(X).with_confidence()

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities, with one column for each of ``classes``."""
        return self._predictions(X).probabilities()

    def predict_interval(
        self, X: Any, coverage: float = INTERVAL_COVERAGE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the low and high ends of a range for each row's number.

        The model expects a ``coverage`` share of labels in their ranges. An audit checks that.
        """
        return self._predictions(X).interval(coverage)

    def _predictions(self, X: Any) -> Predictions:
        rows, n_columns = self._inputs.rows(X), self._predictor.n_features
        pool = matching_pool(rows, n_columns, self._columns, self._n_threads, "the model")
        check_finite(pool)
        hints = self._inputs.hints(pool)
        return Predictions(self._predictor, pool, hints, self._classes, self._can_judge)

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
            "class_texts": self._inputs.class_texts,
            "columns": self._columns,
        }
        arrays: dict[str, Any] = self._predictor.to_arrays()
        header = {
            "version": FORMAT_VERSION,
            "task": self.task,
            "tolerance": getattr(self._predictor.task, "tolerance", None),
            "can_judge": self._can_judge,
            "id_column": self._id_column,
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
        inputs = Inputs(saved and features.Encoder.from_dict(saved), values["class_texts"])
        offered, columns = list(values["classes"]), list(values["columns"])
        can_judge, id_column = bool(header["can_judge"]), header.get("id_column")
        return Model(predictor, offered, can_judge, inputs, columns, n_threads, id_column)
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

"""Tables of labels: a campaign's for its own rows, and an exported model's for new ones."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastal

from ..answers.sheets import TABLE_SUFFIXES, write_predictions
from ..errors import FastalError
from ..history.ledger import LABELLED
from ..notes import note
from ..tables.cells import texts_of
from ..tables.items import shown_columns
from ..tables.text import FilePath, suffix_of
from .record import Record
from .source import Source
from .targets import Target, check_path


class Labels(NamedTuple):
    """The columns of a table of predictions, as `Learner.final_labels` has them."""

    labels: Any
    confidence: Any
    source: Any
    low: Any = None
    high: Any = None

    def write(
        self,
        target: Target,
        ids: Sequence[Any],
        raw: bool,
        columns: Sequence[str] = (),
        cells: Any = None,
    ) -> dict[str, int]:
        """Write them, and count the rows from each source."""
        interval = None if self.low is None else (self.low, self.high)
        # A number has a confidence only under a tolerance, or from a person.
        is_bare = interval and not (self.confidence < 1).any()
        confidence = None if is_bare else self.confidence
        options = {"raw": raw, "interval": interval, "columns": columns, "rows": cells}
        write_predictions(target, ids, self.labels, confidence, self.source, **options)
        counts = Counter(self.source)
        return {s: counts[s] for s in ("human", "audited", "pseudo", "predicted") if counts[s]}


def human_labels(record: Record) -> tuple[np.ndarray, Labels]:
    """List the labelled rows, and what people said of them."""
    rows = record.ledger.rows(LABELLED)
    labels = record.ledger.decode(record.ledger.codes[rows])
    return rows, Labels(labels, np.ones(len(rows)), ["human"] * len(rows))


def final_labels(learner: Any, is_staged: bool) -> Labels:
    """Label every row of a learner's pool."""
    if not is_staged:
        return Labels(*learner.final_labels())
    labels = learner.predict().astype(object)
    source = np.full(len(labels), "predicted", object)
    for name, (rows, own) in {"pseudo": learner.pseudo_labels, "human": learner.labelled}.items():
        labels[rows], source[rows] = own, name
    return Labels(labels, np.full(len(labels), np.nan), source)


def apply_model(
    model_path: FilePath,
    path: FilePath,
    target: Target,
    *,
    id_column: str | None = None,
    with_items: bool = False,
    raw: bool = False,
    force: bool = False,
    embedder: str | None = None,
    array: str | None = None,
    n_threads: int | None = None,
    **spelling: Any,
) -> int:
    """Label new rows with an exported model, and count them.

    Parameters
    ----------
    model_path : path
    path : path
        A table, a folder of images or a file of features: whichever the campaign had.
    target : Path or text stream
        A file that is there already is refused, since no record says that it is unedited.
    id_column : str, optional
        By default, the campaign's, if the table has it.
    with_items : bool, default False
        Copy the table's own columns.
    raw : bool, default False
        As for `files.write_predictions`.
    force : bool, default False
        Take a table even if a column is unlike the first's, as `Encoder.check` has it.
    embedder : str, optional
        Where the pretrained model is now.
    array : str, optional
        As for `files.read_pool`.
    n_threads : int, optional
    **spelling
        ``decimal`` and ``dayfirst``, if the file needs others than the campaign's did.
    """
    check_path(target, "", ".ris", *TABLE_SUFFIXES)
    _check_absent(target)
    model = fastal.load_model(model_path, n_threads)
    with_items = with_items or suffix_of(target) == ".ris"
    if model.encoder and embedder:
        model.encoder.use_model(embedder)
    source = Source(Path(path), id_column=id_column, array=array, **spelling)
    items = source.path if with_items and not (model.encoder or source.is_numpy) else None
    dataset = source.open_like(model.encoder, model.columns, items, model.id_column)
    table, id_column = dataset.table, dataset.source.id_column
    if with_items and table is None:
        raise FastalError(f"{path} has no columns to copy.")
    if not dataset.ids:
        note("Ids are row positions, from 0.", id_column="take them from a column")
    if model.encoder and not force:
        model.encoder.check(dataset.data)
    X = dataset.features(cache=False, n_threads=n_threads)
    with source.named_in_errors():
        interval = model.predict_interval(X) if model.task == "regression" else ()
        found = Labels(*model.predict_with_confidence(X), ["predicted"] * len(dataset), *interval)
    names, cells = [], None
    if with_items and table is not None and (shown := shown_columns(table, [id_column])):
        names = [table.names[i] for i in shown]
        cells = zip(*(texts_of(table.columns[i]) for i in shown), strict=True)
    _check_absent(target)
    found.write(target, dataset.ids or range(len(dataset)), raw, names, cells)
    return len(dataset)


def _check_absent(target: Target) -> None:
    if isinstance(target, Path) and target.is_file() and target.stat().st_size:
        raise FileExistsError(f"{target} exists already. Delete it, or write to another file.")

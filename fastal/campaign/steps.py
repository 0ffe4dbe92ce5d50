"""The steps of a campaign that write batches, read answers, and write labels or a model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .. import files
from ..errors import FastalError, cause_of
from ..history.storage import open_store
from .answers import read_answers
from .growing import GrowingCampaign
from .live import BatchKind
from .predictions import final_labels, human_labels
from .record import Batch, Record
from .targets import Target, check_not_pool, check_path, check_target, checksum, write_batch
from .told import Conflicts, Told, compare, name_labellers, record_told


class BatchNotWritten(OSError):
    """A batch is issued, but its file could not be written. `Campaign.rewrite` writes it."""

    def __init__(self, batch: Batch, cause: object) -> None:
        super().__init__(f"Batch {batch.number} is issued, but could not be written: {cause}.")
        self.batch = batch


class Campaign(GrowingCampaign):
    """A campaign's file, and every step that the commands take on it.

    It may stay open across steps and threads. `LiveCampaign` has its arguments.
    """

    def ask(
        self,
        n: int,
        target: Target,
        audit: bool = False,
        *,
        by: str | None = None,
        kind: BatchKind = "ask",
        of: str | None = None,
    ) -> tuple[int, int]:
        """Do `issue` and write the batch, unless it is empty. Return its number and size.

        The rows are committed before anyone can see them, so none is issued twice.
        """

        def check(record: Record) -> None:
            check_target(record, target, self.pool, ".json")

        with self._session.reading() as record:
            check(record)  # at once, and again at the end: a labeller may be saving that file
        batch = self._issue(n, by, "audit" if audit else kind, of, check)
        try:
            write_batch(record, batch, target)
        except BrokenPipeError:
            raise
        except (OSError, FastalError) as error:
            raise BatchNotWritten(batch, cause_of(error).removesuffix(".")) from None
        return batch.number, len(batch.ids)

    def rewrite(self, target: Target, batch: int | None = None, by: str | None = None) -> int:
        """Write the `pending` rows, if there are any, and count them."""
        with self._session.reading() as record:
            found = record.batch(record.pending(batch, by))
            check_target(record, target, self.pool, ".json")
        write_batch(record, found, target)
        return len(found.ids)

    def tell(
        self,
        path: files.FilePath | Sequence[files.FilePath],
        classes: Sequence[str] = (),
        conflicts: Conflicts = "refuse",
        unasked: bool = False,
        **options: Any,
    ) -> Told:
        """Record the labels and skips of sheets or Label Studio's exports, all or none.

        Parameters
        ----------
        path : path or sequence of paths
        classes : sequence of str, optional
            Labels to accept as new classes.
        conflicts : {"refuse", "correct", "keep"}, default "refuse"
            What to do about an answer that differs from the label told before. With "correct",
            a skip withdraws that label. The answer to a review is always taken.
        unasked : bool, default False
            Accept answers for rows that were never asked for.
        **options
            For `files.read_answers`, such as ``by`` and ``majority``.

        Returns
        -------
        Told
        """
        with self._session.writing() as (record, learner):
            answers = read_answers(record, path, classes, **options)
            name_labellers(record, answers)
            told = compare(record, answers, conflicts, unasked)
            if told.new_classes:
                files.check_classes([*record.classes, *told.new_classes])
            record_told(record, learner, answers, told)
        return told

    def predict(
        self, target: Target, raw: bool = False, with_items: bool = False, human_only: bool = False
    ) -> dict[str, int]:
        """Write a label for every row, and count the rows from each source.

        Parameters
        ----------
        target : Path or text stream
        raw : bool, default False
            As for `files.write_predictions`.
        with_items : bool, default False
            Add the columns that labellers see.
        human_only : bool, default False
            Write only the rows that people have labelled, which needs no pool.
        """
        with self._session.reading() as record:
            check_target(record, target, self.pool)
            rows, found = human_labels(record)
        if not human_only:
            with self._session.fork() as learner:
                found = final_labels(learner, record.is_staged)
            rows = np.arange(len(found.labels))
        with self._session.reading() as record:
            check_target(record, target, self.pool)  # a labeller may have saved it meanwhile
            batch = record.batch(rows) if with_items or human_only else None
            ids = batch.ids if batch else record.all_ids()[: len(rows)]
        items = (batch.columns, batch.cells) if batch and with_items else ()
        counts = found.write(target, ids, raw, *items)
        if isinstance(target, Path) and target.is_file():
            digest = checksum(target)
            # A read-only campaign still predicts; its file then counts as edited.
            with suppress(OSError), open_store(self.path, "write") as store:
                store.set("predictions", [*(store.get("predictions") or ())[-99:], digest])
        return counts

    def export(self, path: files.FilePath) -> None:
        """Write the model and its encoding to an .npz file, for `fastal.load_model`."""
        self._refuse_staged("has no model to export; carry it on to a new campaign first")
        with self._session.reading() as record:
            check_not_pool(record, Path(path), self.pool)
            check_path(Path(path), ".npz")
        with self._session.fork() as learner:
            learner.export(path, columns=self._session.columns or ())

"""`Campaign`: every step that the commands and the page take on a campaign's file."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

import fastal

from ..answers.reading import read_files
from ..errors import FastalError, cause_of
from ..history.events import new_event
from ..history.ledger import LABELLED, PENDING
from ..history.storage import open_store
from ..tables.text import FilePath, suffix_of
from . import building, telling
from .predictions import final_labels, human_labels
from .record import AUDITED, IN_REVIEW, Batch, IdList, Record, Standing
from .session import Session
from .source import Source
from .targets import Target, check_not_pool, check_path, check_target, checksum, write_batch
from .telling import Conflicts, Told

BatchKind = Literal["ask", "audit", "review"]


class BatchNotWritten(OSError):
    """A batch is issued, but its file could not be written. `Campaign.rewrite` writes it."""

    def __init__(self, batch: Batch, cause: object) -> None:
        super().__init__(f"Batch {batch.number} is issued, but could not be written: {cause}.")
        self.batch = batch


class Campaign:
    """A campaign's file, which stays open across steps and threads.

    The pool is read at the first step that needs it, which recording a label does not. Every step
    first catches up with what other processes have done, and is on the disk when it returns. Only
    `issue`, `assess`, `likeliest` and `auto_label` fit a model, and no other step waits for them.

    Parameters
    ----------
    path : path
    pool : Source, optional
        By default, the pool that the file remembers. A step that saves remembers this one.
    n_threads : int, optional
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        pool: Source | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.path, self.pool, self.n_threads = Path(path), pool or Source(), n_threads
        self._session = Session(self.path, self.pool, n_threads)

    def create(
        self,
        items: Path | None = None,
        hide: Sequence[str] = (),
        staged: bool = False,
        *,
        data: Source | None = None,
        hints: Sequence[str] = (),
        **settings: Any,
    ) -> list[str]:
        """Start the campaign, never over another.

        Parameters
        ----------
        items : Path, optional
            The table of what a labeller sees of the pool's rows. It is copied into the file.
        hide : sequence of str, optional
            Columns that labellers do not see. Nor are they features, unless ``data`` names them.
        staged : bool, default False
            Use `StagedLearner` instead of `Learner`.
        data : Source, optional
            What to use instead of a pool and items. Its features are kept beside the campaign.
        hints : sequence of str, optional
            A column with another model's label or probabilities, or a column for each class.
            These are hidden too.
        **settings
            The learner's arguments. ``classes`` may map each to its description.

        Returns
        -------
        list of str
            The pool's columns that were left out of the features unasked.
        """
        source = data or self.pool
        left_out = building.create(self._session, source, items, hide, hints, staged, settings)
        self._reopen(self.pool if self.pool.on_cluster else Source())
        return left_out

    def add(
        self,
        path: FilePath,
        items: Path | None = None,
        id_column: str | None = None,
        only_new: bool = False,
        force: bool = False,
        **spelling: Any,
    ) -> tuple[int, int]:
        """Append the rows of a file, or the images of a folder, read as the first were.

        Parameters
        ----------
        path : path
        items : Path, optional
            For ready-made features, the table of what a labeller sees.
        id_column : str, optional
            By default, the column that the campaign began with.
        only_new : bool, default False
            Pass over the ids that the campaign knows, instead of refusing the file.
        force : bool, default False
            Take a table even if a column is unlike the first's, as `Encoder.check` has it.
        **spelling
            ``decimal`` and ``dayfirst``, if the file needs others than the first did.

        Returns
        -------
        n_added, n_known : int
        """
        self._refuse_staged("takes no new rows")
        options = {"id_column": id_column, **spelling}
        counts = building.add(self._session, Path(path), items, only_new, force, **options)
        self._reopen(self.pool)
        return counts

    def replace_features(self, source: Source) -> None:
        """Move to new features, and keep every label. The old ones need not exist any more.

        Rows are matched by their ids if the source has any, and else by their order.
        """
        self._refuse_staged("keeps its features")
        building.replace_features(self._session, source)
        self._reopen(Source())

    def carry_on(self, path: FilePath, **settings: Any) -> None:
        """Start a `Learner`'s campaign in a new file, with a staged run's rows and answers."""
        building.carry_on(self._session, Path(path), settings)

    def summary(self) -> dict[str, Any]:
        """Give `Record.summary`, which needs neither the pool nor a model."""
        with self._session.reading() as record:
            return record.summary()

    def assess(self) -> dict[str, Any]:
        """Give the `summary`, after working out whatever in it needs a model."""
        if (summary := self.summary())["is_current"]:
            return summary
        return self._session.commit(
            lambda learner: learner.summary(),
            lambda record, found: {**found, **record.summary(), "accuracy": found.get("accuracy")},
        )

    def issue(
        self, n: int, by: str | None = None, kind: BatchKind = "ask", of: str | None = None
    ) -> Batch:
        """Hand out up to ``n`` rows, which wait for an answer from then on.

        Parameters
        ----------
        n : int
        by : str, optional
            Who is to label them.
        kind : {"ask", "audit", "review"}, default "ask"
            The learner's method that chooses them.
        of : str, optional
            For a review, a labeller to doubt from now on.
        """
        return self._issue(n, by, kind, of)

    def pending(self, by: str | None = None, batch: int | None = None) -> Batch:
        """Give the rows that wait for an answer; perhaps only one person's, or one batch's."""
        with self._session.reading() as record:
            return record.batch(record.pending(batch, by))

    def items(self, ids: IdList) -> Batch:
        """Look up what a labeller sees of some rows."""
        with self._session.reading() as record:
            return record.batch(record.rows_of(ids))

    def image(self, id_: int | str) -> Path | None:
        """Give the path of a row's picture, or None if the campaign is not on images."""
        images = self.items([id_]).images
        return images[0] if images else None

    def likeliest(self, ids: IdList, k: int) -> list[list[Any]]:
        """List each row's ``k`` likeliest classes; none for a check, or with no model yet."""
        with self._session.reading() as record:
            rows = np.array(record.rows_of(ids), np.int64)
            is_blind, summary = record.has(AUDITED | IN_REVIEW, rows), record.summary()
        has_model = summary["n_labelled"] > summary.get("n_audited", 0) and summary["classes"]
        if record.is_staged or not has_model or is_blind.all():
            return [[] for _ in rows]
        with self._session.fork() as learner:
            chances = learner.predict_proba(self._session.pool.take(rows))
            best = learner.classes[np.argsort(-chances, axis=1, kind="stable")[:, :k]].tolist()
        return [[] if blind else own for own, blind in zip(best, is_blind, strict=True)]

    def answer(
        self, ids: IdList, labels: Sequence[Any], by: str | None = None, new_classes: bool = False
    ) -> None:
        """Record labels, as `Learner.tell` does. A class may be given as its text."""
        entries = telling.entries_of(ids, labels, by)
        with self._session.writing() as (record, learner):
            telling.answer(record, learner, entries, new_classes)

    def skip(self, ids: IdList) -> None:
        """Give up on rows that cannot be labelled. A row in review keeps its label."""
        with self._session.writing() as (record, learner):
            telling.give_up(record, learner, record.rows_of(ids))

    def withdraw(self, ids: IdList, by: str | None = None) -> None:
        """Take back some rows' labels, or only the latest that one person gave each."""
        with self._session.writing() as (record, learner):
            learner.withdraw(record.rows_of(ids), by)

    def standing(self, id_: int | str, by: str) -> Standing:
        """Say whether a row is "open" to a person's answer, "taken" by another, or "labelled"."""
        with self._session.reading() as record:
            return record.standing(record.rows_of([id_])[0], by)

    def take_back(self, id_: int | str, by: str, was_skip: bool = False) -> None:
        """Undo a person's label or skip, so that the row waits for them again and nobody else."""
        with self._session.writing() as (record, learner):
            (row,), name = record.rows_of([id_]), learner.ledger.log.name_of(by)
            is_theirs = record.issued_to(row) == name
            if not was_skip:
                learner.withdraw([row], name)
            # A skipped second look leaves its row labelled. Any other label is somebody's news.
            elif record.standing(row, by) != "open" and not (is_theirs and record.was_review(row)):
                raise FastalError(f"row {id_} has gone to someone else meanwhile.")
            state = learner.ledger.state[row]
            if not (is_theirs and state == PENDING):
                learner.adopt([new_event("review" if state == LABELLED else "ask", [row], by=name)])

    def release(
        self,
        ids: IdList | None = None,
        batch: int | None = None,
        skipped: bool = False,
        by: str | None = None,
    ) -> int:
        """Free some ids, a batch, a person's rows or the skipped rows, and count them.

        With none of these, it frees every row that waits for an answer.
        """
        with self._session.writing() as (record, learner):
            rows = [] if ids is None else record.rows_of(ids)
            if batch is not None or by is not None or (ids is None and not skipped):
                rows += record.pending(batch, by).tolist()
            if skipped:
                rows += record.ledger.skipped().tolist()
            learner.release(rows)
            return sum(len(event.rows) for event in learner.ledger.events[len(record.history) :])

    def auto_label(self, max_error: float, confidence: float) -> "fastal.AutoLabels":
        """Do `Learner.auto_label`, and keep the result for `predict`. Its ids are positions."""
        self._refuse_staged("has no audit")
        return self._session.commit(
            lambda learner: learner.auto_label(max_error, confidence), lambda _, found: found
        )

    def set_goal(self, **changes: Any) -> None:
        """Change the goal by some of `Learner.set_goal`'s arguments, or with none remove it.

        The rest stay as they are, unless the goal turns from an error rate to a search, or back.
        """
        self._refuse_staged("decides for itself when it is done")
        with self._session.writing() as (record, learner):
            goal = dict(record.summary().get("goal") or {}) if changes else {}
            if changes.keys() & {"max_error", "find"}:
                for name in ("max_error",) if "find" in changes else ("find", "recall"):
                    goal.pop(name, None)
            goal |= changes
            if changes and goal.keys() <= {"confidence"}:
                raise FastalError("There is no goal to be confident of.", max_error="set one")
            learner.set_goal(**goal | {"find": record.class_named(goal.get("find"))})

    def edit_classes(
        self,
        add: Iterable[Any] = (),
        rename: Iterable[tuple[Any, Any]] = (),
        drop: Iterable[Any] = (),
    ) -> None:
        """Add classes, then rename or merge some, then drop some; all of this or none."""
        with self._session.writing() as (record, learner):
            telling.edit_classes(record, learner, add, rename, drop)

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
            check_target(record, target, self._session.features, ".json")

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
            check_target(record, target, self._session.features, ".json")
        write_batch(record, found, target)
        return len(found.ids)

    def tell(
        self,
        path: FilePath | Sequence[FilePath],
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
        with self._session.reading() as record:
            id_column = options.pop("id_column", None) or record.intake.get("id_column")
        label_column, by = options.pop("label_column", "label"), options.pop("by", None)
        entries = read_files(path, label_column, id_column, by)  # before the file is locked
        with self._session.writing() as (record, learner):
            answers = telling.checked(record, entries, classes, **options)
            telling.name_labellers(record, answers)
            return telling.record_answers(record, learner, answers, conflicts, unasked)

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
            check_target(record, target, self._session.features, ".ris")
            with_items = with_items or suffix_of(target) == ".ris"
            rows, found = human_labels(record)
        if not human_only:
            with self._session.fork() as learner:
                found = final_labels(learner, record.is_staged)
            rows = np.arange(len(found.labels))
        with self._session.reading() as record:
            check_target(record, target, self._session.features, ".ris")  # it may be new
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

    def export(self, path: FilePath) -> None:
        """Write the model and its encoding to an .npz file, for `fastal.load_model`."""
        self._refuse_staged("has no model to export; carry it on to a new campaign first")
        with self._session.reading() as record:
            check_not_pool(record, Path(path), self._session.features)
            check_path(Path(path), ".npz")
        with self._session.fork() as learner:
            learner.export(
                path, columns=self._session.columns or (), id_column=record.intake.get("id_column")
            )

    def _issue(
        self,
        n: int,
        by: str | None,
        kind: BatchKind,
        of: str | None = None,
        check: Callable[[Record], None] | None = None,
    ) -> Batch:
        """Issue a batch, unless ``check`` refuses at the last moment."""
        if kind != "ask":
            self._refuse_staged(f"has no {kind}")
        options = {"by": by} if of is None else {"by": by, "of": of}
        return self._session.commit(
            lambda learner: getattr(learner, kind)(n, **options), Record.batch, check
        )

    def _refuse_staged(self, reason: str) -> None:
        with self._session.reading() as record:
            if record.is_staged:
                raise FastalError(f"{self.path} is a staged run, which {reason}.")

    def _reopen(self, pool: Source) -> None:
        self.pool, self._session = pool, Session(self.path, pool, self.n_threads)

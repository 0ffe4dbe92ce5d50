"""The model of the labels so far, fitted when it is first needed."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from functools import partial
from typing import Any, Self

import numpy as np

from ..errors import FastalError
from ..history.events import Event
from ..history.ledger import FREE, LABELLED, PENDING, Ledger
from ..history.values import appended
from ..pools import Pool
from .labelling import Labelling
from .model.hints import Hints
from .model.predictor import Predictor
from .predicting import decide
from .tasks import Classification, Regression, Task
from .trainer import Trainer, Training

BLOCK_OUTPUTS = 2**22
"""The most outputs to hold at once, which is 16 MB."""

_ANSWERS = ("tell", "withdraw")
_CLASS_EDITS = ("add_class", "rename_class", "drop_class")
_NEW_INPUTS = ("add", "features", "hints")


class CurrentModel:
    """Keeps a `Trainer` and its training set in step with a ledger."""

    def __init__(self, ledger: Ledger, pool: Pool, task: Task, n_threads: int | None) -> None:
        self.ledger, self.n_threads = ledger, n_threads
        self.trainer = Trainer(pool, task, n_threads)
        self.hints: Hints | None = None
        self.is_held = np.zeros(ledger.n_rows, bool)
        """The rows whose labels never train it."""
        self._training: Training | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Share the trainer and the training set, and so the fitted model."""
        twin = copy(self)
        twin.ledger, twin.is_held = deepcopy(self.ledger, memo), self.is_held.copy()
        return twin

    @property
    def task(self) -> Task:
        """What a label is."""
        return self.trainer.task

    def hold_none(self) -> None:
        """Let every label train it."""
        self.is_held[:], self._training = False, None

    def read_hints(self, hints: Any, n_rows: int) -> Hints:
        """Check a user's hints for so many rows."""
        if not isinstance(self.task, Classification):
            raise FastalError(f"hints are for one class a row, and the task is {self.task.name}")
        return Hints.read(hints, n_rows, self.ledger.declared)

    def hints_with(self, new: Hints | None, n_new: int) -> Hints | None:
        """Give the hints as they will be with more rows."""
        if self.hints is None and new is None:
            return None
        return (self.hints or Hints.missing(self.ledger.n_rows)).append(new or Hints.missing(n_new))

    def apply_event(self, event: Event, pool: Pool, task: Task) -> None:
        """Follow an event, before the ledger does. ``pool`` and ``task`` are those after it."""
        kind, details, before = event.kind, event.details, self.hints
        if kind == "add":
            self.is_held = appended(self.is_held, np.zeros(len(event.rows)))
            new = self._hints_in(event) if event.arrays else None
            self.hints = self.hints_with(new, len(event.rows))
        elif kind == "hints":
            self.hints = self._hints_in(event)
        elif self.hints and kind in ("rename_class", "drop_class"):
            self.hints = self.hints.renamed(details["name"], details.get("to"), self.ledger.classes)
        if kind in _NEW_INPUTS or self.hints is not before or task is not self.task:
            self.trainer, self._training = Trainer(pool, task, self.n_threads, self.hints), None
        elif kind in _CLASS_EDITS or (kind in _ANSWERS and not self.is_held[event.rows].all()):
            self._training = None

    def _hints_in(self, event: Event) -> Hints:
        """Read an event's hints, which may use the names that classes had before."""
        hints, ledger = Hints.from_arrays(event.arrays), self.ledger
        for old, new in ledger.retired.items():
            hints = hints.renamed(old, new, ledger.classes)
        return hints

    def hint_note(self) -> str:
        """Say how many hints mean no class, if any do."""
        classes = self.ledger.classes
        count, names = self.hints.unmatched(classes) if self.hints and classes else (0, [])
        if not count:
            return ""
        shown = ", ".join(repr(str(name)[:40]) for name in names)
        yet = " yet" * (self.ledger.declared is None)
        return f"Hints that match no class{yet} are not used: {count:,}, such as {shown}."

    def rows(self, state: int) -> np.ndarray:
        """List the rows in a state, except those that are held out."""
        return np.flatnonzero((self.ledger.state == state) & ~self.is_held)

    def has_rows_to_ask(self) -> bool:
        """Tell whether a batch would have any rows."""
        return bool(len(self.rows(FREE)))

    @property
    def training(self) -> Training:
        """The labels that it learns from."""
        if self._training is None:
            ledger, rows = self.ledger, self.rows(LABELLED)
            codes, inverse = np.unique(ledger.codes[rows], return_inverse=True)
            labels = [ledger.labels[code] for code in codes.tolist()]
            used = {name for label in labels for name in self.task.classes_of(label)}
            # Hints can speak for a declared class before its first label.
            is_open = self.hints and ledger.declared
            classes = [name for name in ledger.classes if name in used or is_open]
            self._training = Training(rows, self.task.targets(labels, classes)[inverse], classes)
        return self._training

    def human_labels(self) -> tuple[np.ndarray, Labelling]:
        """List every labelled row, held out or not, and its label."""
        rows = self.ledger.rows(LABELLED)
        return rows, Labelling.from_answers(self.task, self.ledger, rows, self.ledger.classes)

    @property
    def can_judge(self) -> bool:
        """Whether it has seen two different labels, without which its confidence means nothing."""
        targets = self.training.targets
        return bool((targets != targets[:1]).any())

    def outliers(self) -> np.ndarray:
        """List the rows whose numbers are too far out of line to be fitted."""
        if not isinstance(self.task, Regression):
            return np.empty(0, np.int64)
        training = self.training
        return training.rows[self.trainer.cleaned(training).targets != training.targets]

    def batch(self, n: int, rng: np.random.Generator, is_fitted: bool = False) -> np.ndarray:
        """Choose the ``n`` free rows whose labels would teach it the most."""
        free, pending = self.rows(FREE), self.rows(PENDING)
        return self.trainer.batch(self.training, n, free, pending, rng, is_fitted)

    def fitted(self) -> Predictor:
        """Give the predictor."""
        if not len(self.training.rows):
            raise FastalError("there are no labels to predict from yet; ask, and tell some")
        return self.trainer.fit(self.training)

    def apply(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        rows: np.ndarray | None = None,
        for_labels: bool = False,
    ) -> np.ndarray:
        """Apply a function to its outputs for some sorted rows of the pool, or for all."""
        self.fitted()
        return self.trainer.apply(self.training, function, rows, for_labels)

    def outputs_by_block(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield some of the sorted rows at a time, with their outputs."""
        size = BLOCK_OUTPUTS // max(len(self.training.classes), 2)
        for block in np.split(rows, range(size, len(rows), size)):
            yield block, self.apply(np.asarray, block)

    def predict(self, rows: np.ndarray | None = None) -> Labelling:
        """Predict some sorted rows or all."""
        return Labelling(self.apply(self.task.decide, rows, for_labels=True), self.training.classes)

    def predict_with_risks(self, outputs: np.ndarray | None = None) -> tuple[Labelling, np.ndarray]:
        """Predict every row, from any ``outputs`` at hand, and give the loss that it expects."""
        task = self.task
        if outputs is None:
            found = self.apply(partial(decide, task), for_labels=not task.has_loss)
        else:
            found = decide(task, outputs)
        return Labelling(found["target"].copy(), self.training.classes), found["risk"]

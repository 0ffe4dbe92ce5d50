"""Every answer that anyone gave, and who gave it."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import FastalError
from .events import Event
from .values import as_list, check_text, is_missing

UNNAMED = -1


class AnswerTable(NamedTuple):
    """Answers, oldest first, as arrays of one length.

    Attributes
    ----------
    rows, codes : ndarray
    labellers : ndarray
        Each one's place in the ledger's ``labellers``, or -1 if no name was given.
    events : ndarray
        The place of each one's event in the history, from 0.
    """

    rows: np.ndarray
    codes: np.ndarray
    labellers: np.ndarray
    events: np.ndarray

    def take(self, which: np.ndarray) -> "AnswerTable":
        """Keep the answers at some places, or under a mask."""
        return AnswerTable(*(column[which] for column in self))


class AnswerLog:
    """The answers that stand. They are joined into arrays only when they are read."""

    def __init__(self) -> None:
        self.labellers: list[str] = []
        self.number_of: dict[str | None, int] = {None: UNNAMED}
        self._joined = AnswerTable(
            *(np.empty(0, t) for t in (np.int64, np.int32, np.int32, np.int32))
        )
        self._waiting: list[tuple[int, Event]] = []
        self._spellings: dict[str, str] = {}

    def note_name(self, name: str | None) -> None:
        """Remember how a name was first spelled."""
        if name is not None:
            self._spellings.setdefault(name.casefold(), name)

    def name_of(self, by: Any) -> str | None:
        """Do `check_name`, and give a known name as it was first spelled, in any letter case."""
        name = check_name(by)
        return name and self._spellings.get(name.casefold(), name)

    def add(self, number: int, event: Event) -> None:
        """Take the answers of a "tell" event."""
        for name in event.details.get("by", ()):
            if name not in self.number_of:
                self.number_of[name] = len(self.labellers)
                self.labellers.append(name)
                self.note_name(name)
        self._waiting.append((number, event))

    def read(self) -> AnswerTable:
        """Give all the answers."""
        if self._waiting:
            parts = [self._joined, *(self._of(*waiting) for waiting in self._waiting)]
            self.replace(AnswerTable(*map(np.concatenate, zip(*parts, strict=True))))
        return self._joined

    def replace(self, answers: AnswerTable) -> None:
        """Keep only these answers."""
        self._joined, self._waiting = answers, []

    def latest(self, rows: np.ndarray, name: str | None = None) -> np.ndarray:
        """Give the place of each row's latest answer, from one person or anyone, or -1."""
        answers = self.read()
        wanted = np.isin(answers.rows, rows)
        if name is not None:
            wanted &= answers.labellers == self.number_of.get(name, len(self.labellers))
        places = np.flatnonzero(wanted)
        place_of = dict(zip(answers.rows[places].tolist(), places.tolist(), strict=True))
        return np.array([place_of.get(row, -1) for row in rows.tolist()], np.intp)

    def latest_codes(self, rows: np.ndarray, name: str | None = None) -> np.ndarray:
        """Give the codes of those answers, or -1."""
        return np.append(self.read().codes, np.int32(-1))[self.latest(rows, name)]

    def _of(self, number: int, event: Event) -> AnswerTable:
        numbers = np.array([self.number_of[n] for n in event.details.get("by", [None])], np.int32)
        if "answers" in event.arrays:
            rows, codes, who = event.arrays["answers"]
        else:
            rows, codes, who = event.rows, event.codes, np.zeros(len(event.rows), np.intp)
        events = np.full(len(rows), number, np.int32)
        return AnswerTable(rows, codes.astype(np.int32), numbers[who], events)


def check_name(by: Any) -> str | None:
    """Return a labeller's name as text with no space around it, or None for no name."""
    (by,) = as_list([by], "by")
    if not (isinstance(by, str) or type(by) is int or is_missing(by) is True):
        raise FastalError(f"by must be a labeller's name, not {by!r}")
    check_text([by], "the name")
    return None if is_missing(by) else str(by).strip() or None


def labeller_places(log: AnswerLog, by: Any, n_rows: int) -> tuple[list[str | None], np.ndarray]:
    """List the distinct names of one name or of one for each row, and each row's place in them."""
    if by is None or isinstance(by, str | int | np.generic):
        return [log.name_of(by)], np.zeros(n_rows, np.intp)
    places: dict[str | None, tuple[int, str | None]] = {}
    names = map(log.name_of, as_list(by, "by"))
    who = [places.setdefault(name and name.casefold(), (len(places), name))[0] for name in names]
    if len(who) != n_rows:
        raise FastalError(f"by has {len(who)} names for {n_rows} ids; give one, or one for each")
    return [name for _, name in places.values()], np.array(who, np.intp)

"""The error for a user's mistake. Any other exception is a fault of ours, or of the machine."""

import errno
from collections.abc import Callable

_NO_ROOM = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk is full, as far as your quota goes",
    errno.EFBIG: "the disk is full, or allows no file this large",
}


class FastalError(ValueError):
    """Input that fastal refuses. Nothing has been changed.

    Parameters
    ----------
    cause : str
        What went wrong, and where.
    **remedies : str
        For each argument that would help, what it does: ``majority="take a vote"``. Each front
        end names the argument in its own way.
    """

    def __init__(self, cause: str, **remedies: str) -> None:
        super().__init__(cause)
        self.cause, self.remedies = cause, remedies

    def worded(self, spell: Callable[[str], str | None]) -> str:
        """Give the cause, and the remedies whose arguments ``spell`` has a name for."""
        names = {argument: spell(argument) for argument in self.remedies}
        advice = [f"To {self.remedies[key]}, pass {name}." for key, name in names.items() if name]
        if not advice:
            return self.cause
        gap = "\n" if "\n" in self.cause else " "
        return f"{self.cause.removesuffix('.')}.{gap}{' '.join(advice)}"

    def __str__(self) -> str:
        return self.worded("{}=".format)


def cause_of(error: Exception) -> str:
    """Say what went wrong; for an error of the system's, in which file and with no number."""
    if not (isinstance(error, OSError) and error.errno):
        return error.cause if isinstance(error, FastalError) else str(error)
    cause = _NO_ROOM.get(error.errno, error.strerror)
    return f"{error.filename}: {cause}." if error.filename else f"{cause}."

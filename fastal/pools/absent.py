"""The stand-in for a pool that has not been loaded."""

from typing import Any, NoReturn

from ..errors import FastalError
from .base import Pool


class AbsentPool(Pool):
    """Has a shape, and refuses whatever would read a row."""

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self.n_rows, self.n_columns = n_rows, n_columns

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Say that the rows are needed."""
        raise FastalError("this learner was loaded without its pool; load it with X to do that")

    subset = take = map = distribute = refuse

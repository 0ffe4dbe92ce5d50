from typing import Any

from numpy import ndarray

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
def shared_seconds() -> float: ...
def best_tickets(bounds: ndarray, floor: float, size: int, n_threads: int) -> ndarray: ...
def take_rows(matrix: ndarray, positions: ndarray, n_threads: int) -> ndarray: ...
def retire(bounds: ndarray, positions: ndarray, first: int) -> None: ...

class Reader:
    n_rows: int
    width: int
    is_slim: bool
    def __init__(
        self,
        matrix: Any,
        subset: ndarray | None = None,
        shift: ndarray | None = None,
        scale: ndarray | None = None,
        intercept: float = 0,
    ) -> None: ...
    def gather(self, chosen: ndarray) -> ndarray: ...
    def digest(self, keys: ndarray, is_strong: bool = False) -> tuple[ndarray, ndarray]: ...

class Screen:
    def __init__(
        self,
        reader: Reader,
        ridge: float,
        bounds: ndarray,
        cache_bytes: int,
        n_threads: int,
        n_picks: float,
    ) -> None: ...
    def tighten(
        self, floor: float, size: int, now: int, updates: ndarray, factor: ndarray
    ) -> ndarray: ...
    def rescore_slim(self, floor: float, size: int, factor: ndarray) -> ndarray: ...
    def rescore(self, chosen: ndarray, factor: ndarray) -> None: ...

class Tall:
    def load(self, rows: Reader, factor: ndarray, updates: ndarray, n_threads: int) -> None: ...
    def pick(
        self,
        tickets: ndarray,
        cut: int,
        slack: float,
        lowest: float,
        trusted: bool,
        copies: ndarray | None,
        picks: ndarray,
        scores: ndarray,
    ) -> int: ...

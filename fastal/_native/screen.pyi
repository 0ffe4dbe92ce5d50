from typing import Any

from numpy import ndarray

def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str) -> None: ...
def best_tickets(bounds: ndarray, start: int, stop: int, floor: float, size: int) -> ndarray: ...

class Reader:
    n_rows: int
    width: int
    def __init__(
        self,
        matrix: Any,
        subset: ndarray | None = None,
        shift: ndarray | None = None,
        scale: ndarray | None = None,
        intercept: float = 0,
    ) -> None: ...
    def gather(self, chosen: ndarray) -> ndarray: ...
    def digest(self, keys: ndarray) -> tuple[ndarray, ndarray]: ...

class Panel: ...

class Screen:
    def __init__(
        self,
        reader: Reader,
        spread: ndarray,
        ridge: float,
        bounds: ndarray,
        stamps: ndarray,
        cache_bytes: int,
    ) -> None: ...
    def prepare(self, start: int, stop: int) -> None: ...
    def rescore(self, start: int, stop: int, floor: float, factor: ndarray) -> None: ...
    def pack(self, directions: ndarray, triangular: bool) -> Panel: ...
    def tighten(
        self, start: int, stop: int, floor: float, now: int, updates: Panel, factor: Panel
    ) -> None: ...

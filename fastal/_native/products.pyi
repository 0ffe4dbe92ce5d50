from typing import Any

from numpy import ndarray

def add_products(left: Any, right_by_column: Any, out: ndarray) -> None: ...

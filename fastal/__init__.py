"""Fast pool-based batch active learning.

`Learner` spends a labelling budget well, `StagedLearner` runs Gentile, Wang and Zhang's
algorithm, and `select` is the greedy selector under both. Imports run one way: ``_native``,
``pools``, ``selector``, ``models``, ``learners``, then the front ends.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .selector.api import diversity as diversity
    from .selector.api import select as select
    from .selector.driver import Selection as Selection
    from .selector.kernels import RBF as RBF
    from .selector.kernels import Polynomial as Polynomial

# Names load on first use, so that the command line starts without SciPy.
_HOMES = {
    "Polynomial": "selector.kernels",
    "RBF": "selector.kernels",
    "Selection": "selector.driver",
    "diversity": "selector.api",
    "select": "selector.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastal' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastal.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})

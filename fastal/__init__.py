"""Fast pool-based batch active learning.

`Learner` spends a labelling budget well, `StagedLearner` runs Gentile, Wang and Zhang's
algorithm, and `select` is the greedy selector under both. Imports run one way: ``_native``,
``pools``, ``selector``, ``models``, ``learners``, then the front ends.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .learners.audit import Accuracy as Accuracy
    from .learners.audit import AutoLabels as AutoLabels
    from .learners.budgeted import Learner as Learner
    from .learners.guided import next_batch as next_batch
    from .learners.staged import StagedLearner as StagedLearner
    from .learners.stages import Stage as Stage
    from .models.classes import FiniteClass as FiniteClass
    from .models.classes import FunctionClass as FunctionClass
    from .selector.api import diversity as diversity
    from .selector.api import select as select
    from .selector.driver import Selection as Selection
    from .selector.kernels import RBF as RBF
    from .selector.kernels import Polynomial as Polynomial

# Names load on first use, so that the command line starts without SciPy.
_HOMES = {
    "Accuracy": "learners.audit",
    "AutoLabels": "learners.audit",
    "FiniteClass": "models.classes",
    "FunctionClass": "models.classes",
    "Learner": "learners.budgeted",
    "Stage": "learners.stages",
    "StagedLearner": "learners.staged",
    "next_batch": "learners.guided",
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

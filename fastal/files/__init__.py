"""The files of a labelling campaign: pools and items in, batches out, labels back.

These functions keep no state. A reader returns the whole file or raises ``ValueError`` with the
cause, the place and the fix, so a caller never applies half of a file. Sheets and Label Studio
exports are parsed apart and then checked by the same code. pandas, SciPy and pyarrow are
imported only for the pool formats that need them.
"""

from .answers import Answer, Answers, holds_labels, read_answers
from .items import Items, read_items
from .labelstudio import labelling_config, write_tasks
from .pools import Pool, read_pool
from .sheets import write_batch, write_predictions

__all__ = [
    "Answer",
    "Answers",
    "Items",
    "Pool",
    "holds_labels",
    "labelling_config",
    "read_answers",
    "read_items",
    "read_pool",
    "write_batch",
    "write_predictions",
    "write_tasks",
]

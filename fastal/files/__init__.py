"""The files of a labelling campaign: pools and items in, batches out, labels back.

These functions keep no state. A reader returns the whole file or raises ``ValueError`` with the
cause, the place and the fix, so a caller never applies half of a file. Sheets and Label Studio
exports are parsed apart and then checked by the same code. pandas, SciPy and pyarrow are
imported only for the pool formats that need them.
"""

from ._text import FilePath, MissingName, listing, refuse
from .answers import Answer, Answers, find_row, holds_labels, is_predictions, read_answers
from .items import Items, read_classes, read_items, read_labels
from .labelstudio import labelling_config, write_tasks
from .pools import Pool, read_pool
from .sheets import holds_notes, write_batch, write_picks, write_predictions

__all__ = [
    "Answer",
    "Answers",
    "FilePath",
    "Items",
    "MissingName",
    "Pool",
    "find_row",
    "holds_labels",
    "holds_notes",
    "is_predictions",
    "labelling_config",
    "listing",
    "read_answers",
    "read_classes",
    "read_items",
    "read_labels",
    "read_pool",
    "refuse",
    "write_batch",
    "write_picks",
    "write_predictions",
    "write_tasks",
]

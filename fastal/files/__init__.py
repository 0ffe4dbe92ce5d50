"""The files of a labelling campaign: pools and tables in, batches out, labels back.

Every format of table is read into one grid (`formats`), whose numbers, dates and vectors `cells`
parses. `pools`, `tables` and `labels` are views of a grid. Answers are parsed into entries
(`entries`, `labelstudio`), which `ids` and `answers` check whatever their source. `sheets` writes.

Nothing here keeps state. A reader returns the whole file or raises ``FastalError`` with the cause
and the place, so a caller never applies half of one. pandas, SciPy, pyarrow and openpyxl are
imported only for the files that need them.
"""

from ._entry import Entry
from ._text import FilePath, MissingName, listing, refuse, writing
from .answers import Answer, Answers, check_answers, read_answers
from .cells.legacy import LEGACY_READINGS
from .classes import check_classes, read_classes
from .entries import holds_labels, holds_notes, is_predictions, read_entries
from .formats import TABLE_SUFFIXES, check_writable
from .ids import exact_ids, find_row
from .labels import format_label, read_labels
from .labelstudio import labelling_config, write_tasks
from .pools import PoolData, read_pool
from .sheets import write_batch, write_picks, write_predictions
from .tables import Items, TableFile, read_items, read_table

__all__ = [
    "LEGACY_READINGS",
    "TABLE_SUFFIXES",
    "Answer",
    "Answers",
    "Entry",
    "FilePath",
    "Items",
    "MissingName",
    "PoolData",
    "TableFile",
    "check_answers",
    "check_classes",
    "check_writable",
    "exact_ids",
    "find_row",
    "format_label",
    "holds_labels",
    "holds_notes",
    "is_predictions",
    "labelling_config",
    "listing",
    "read_answers",
    "read_classes",
    "read_entries",
    "read_items",
    "read_labels",
    "read_pool",
    "read_table",
    "refuse",
    "write_batch",
    "write_picks",
    "write_predictions",
    "write_tasks",
    "writing",
]

"""An answer as a file or a form spells it."""

from typing import Any, NamedTuple

# Label Studio has an `id` of its own, so ours travels under this name.
TASK_ID = "fastal_id"


class Entry(NamedTuple):
    """One answer, before it is checked.

    Attributes
    ----------
    place : str
        Where it was given, for messages, such as ``batch.csv, line 7``.
    id : str
    label : object
        Text, a number, or a list of tags. Blank text is no answer.
    skipped : bool
    by : str or None
        The labeller's name.
    overrules : bool
        Whether it settles the row whatever others say, as Label Studio's ground truth does.
    source : str
        The file, if any.
    separator : str
        That of a delimited file, whose labels a spreadsheet may have respelled.
    id_form : {"plain", "guarded", "exact"}
        How such a file's ids were written: as they are, or with an apostrophe before fragile ones.
        "exact" ids have not been through a spreadsheet since.
    is_rejected : bool
        Whether a reviewer turned the answer down. Its label is then blank.
    """

    place: str
    id: str
    label: Any
    skipped: bool = False
    by: str | None = None
    overrules: bool = False
    source: str = ""
    separator: str = ""
    id_form: str = "plain"
    is_rejected: bool = False

    @property
    def is_answered(self) -> bool:
        """Whether there is a label or a skip."""
        return self.skipped or self.label != ""

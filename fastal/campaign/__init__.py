"""A labelling campaign kept in a file: the learners joined to pools, items and sheets.

Each step of `steps.Campaign` is one transaction that loads the learner, acts and saves. The learner
deals in row positions, and ids are looked up one by one, so their number does not slow a step.
Only `record` is imported here, so that reading a campaign costs little more than NumPy does.
"""

from .record import Record, read_record

__all__ = ["Record", "read_record"]

"""A labelling campaign kept in a file: a learner joined to its pool, items and sheets.

`steps.Campaign` has every step. It holds a `session`, which keeps the file open, finds its
`features`, and fits models without locking it. `building` puts in rows from a `source`, `telling`
records answers, and `predictions` and `targets` write files. The learner deals in row positions,
and ids are looked up one by one, so their number does not slow a step. Only `record` is imported
here, so that reading a campaign costs little more than NumPy does.
"""

from .record import Record, read_record

__all__ = ["Record", "read_record"]

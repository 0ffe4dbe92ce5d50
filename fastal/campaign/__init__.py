"""A labelling campaign kept in a file: the learners joined to pools, items and sheets.

Each step is one transaction that loads the learner, acts and saves. The learner deals in row
positions, and ids are looked up one by one, so a step does not slow down with their number.
Nothing here imports SciPy until a step needs the pool.
"""

from .poolfile import PoolFile
from .record import Batch, Record, read_record
from .steps import Campaign
from .told import Told

__all__ = ["Batch", "Campaign", "PoolFile", "Record", "Told", "read_record"]

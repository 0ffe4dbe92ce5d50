"""NumPy's side of csrc/heap.pxd: a ticket is a float32 score above a complemented position."""

import struct

import numpy as np

_LOW = np.uint64(2**32 - 1)


def positions_of(tickets: np.ndarray) -> np.ndarray:
    """Read the row positions off tickets."""
    return (~tickets & _LOW).view(np.int64)


def score_of(ticket: int) -> float:
    """Read the score off a ticket."""
    return struct.unpack("<f", struct.pack("<I", ticket >> 32))[0]


def lowest_ticket(score: float) -> int:
    """Return the lowest ticket that a row with this score can hold."""
    return struct.unpack("<I", struct.pack("<f", score))[0] << 32


def best_of(tickets: np.ndarray, size: int) -> np.ndarray:
    """Index the ``size`` highest tickets, in the order of their positions."""
    if len(tickets) <= size:
        return positions_of(tickets).argsort()
    best = tickets.argpartition(-size)[-size:]
    return best[positions_of(tickets[best]).argsort()]

"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) for vectors of responses.

A tree is three arrays over its nodes. A row goes from node i to ``child[i]``, or to the node after
that if its value in column ``feature[i]`` is over ``threshold[i]``. A leaf is its own child, with
an infinite threshold.
"""
import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint64_t

cdef enum:
    WIDTH = 8  # responses a row: one vector instruction adds them all
    LANES = 16  # rows that go down a tree together, so that their loads overlap

N_RESPONSES = WIDTH


cdef inline double uniform(uint64_t *state) noexcept nogil:
    """Draw from [0, 1), with Knuth's linear congruential generator."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return (state[0] >> 11) / 9007199254740992.0


cdef inline double split_gain(
    const float *values, const float *responses, const int32_t *rows, Py_ssize_t size,
    float threshold, const float *total,
) noexcept nogil:
    """Measure the fall in the responses' sum of squares. Neither side may be empty."""
    cdef float above[WIDTH]
    cdef float side, n_above = 0
    cdef const float *response
    cdef double gap, gain = 0
    cdef Py_ssize_t i, k
    for k in range(WIDTH):
        above[k] = 0
    for i in range(size):
        side, response = values[i] > threshold, responses + WIDTH * <Py_ssize_t>rows[i]
        n_above += side
        for k in range(WIDTH):
            above[k] += side * response[k]
    for k in range(WIDTH):
        gap = above[k] - total[k] * n_above / size
        gain += gap * gap
    return gain * size / (n_above * (size - n_above))


def grow(
    const float[:, ::1] columns, const float[:, ::1] responses, const int32_t[::1] labels,
    int32_t[::1] rows, Py_ssize_t n_tried, uint64_t seed, double[::1] gains,
):
    """Split ``rows`` until each leaf has one of ``labels``, or rows that are all the same.

    Each split is the best of ``n_tried`` random ones, and its gain is added to its column's. Gives
    the tree's arrays, and for each node the label of one of its rows.
    """
    cdef Py_ssize_t n_features = columns.shape[0], most = 2 * rows.shape[0]
    cdef int32_t[::1] feature = np.zeros(most, np.int32), child = np.arange(most, dtype=np.int32)
    cdef int32_t[::1] label = np.empty(most, np.int32)
    cdef float[::1] threshold = np.full(most, np.inf, np.float32)
    cdef float[::1] values = np.empty(rows.shape[0], np.float32)
    # A node's first n_constant columns in this order are known not to vary in it.
    cdef int32_t[::1] order = np.arange(n_features, dtype=np.int32)
    cdef Py_ssize_t[:, ::1] stack = np.zeros((most, 4), np.intp)  # node, start, size, n_constant
    cdef Py_ssize_t depth = 1, n_nodes = 1, node, start, size, n_constant, drawn, i, k, n_below
    cdef int32_t *own
    cdef const float *column
    cdef float total[WIDTH]
    cdef float low, high, cut
    cdef double gain, best
    cdef bint is_pure
    stack[0, 2] = rows.shape[0]
    with nogil:
        while depth:
            depth -= 1
            node, start = stack[depth, 0], stack[depth, 1]
            size, n_constant = stack[depth, 2], stack[depth, 3]
            own, is_pure, best = &rows[start], True, -1
            label[node] = labels[own[<Py_ssize_t>(uniform(&seed) * size)]]
            for k in range(WIDTH):
                total[k] = 0
            for i in range(size):
                is_pure &= labels[own[i]] == label[node]
                for k in range(WIDTH):
                    total[k] += responses[own[i], k]
            drawn = n_features if is_pure else n_constant
            while drawn < min(n_features, n_constant + n_tried):
                k = drawn + <Py_ssize_t>(uniform(&seed) * (n_features - drawn))
                order[drawn], order[k] = order[k], order[drawn]
                column, low, high = &columns[order[drawn], 0], INFINITY, -INFINITY
                for i in range(size):
                    values[i] = column[own[i]]
                    low, high = min(low, values[i]), max(high, values[i])
                if low < high:
                    cut = low + uniform(&seed) * (high - low)
                    cut = cut if cut < high else low
                    gain = split_gain(&values[0], &responses[0, 0], own, size, cut, total)
                    if gain > best:
                        best, feature[node], threshold[node] = gain, order[drawn], cut
                else:
                    order[drawn], order[n_constant] = order[n_constant], order[drawn]
                    n_constant += 1
                drawn += 1
            if best < 0:
                continue
            gains[feature[node]] += best
            column, n_below = &columns[feature[node], 0], 0
            for i in range(size):
                own[i], own[n_below] = own[n_below], own[i]
                n_below += not column[own[n_below]] > threshold[node]
            child[node] = n_nodes
            for k in range(2):
                stack[depth, 0], stack[depth, 1] = n_nodes, start + k * n_below
                stack[depth, 2], stack[depth, 3] = size - n_below if k else n_below, n_constant
                depth, n_nodes = depth + 1, n_nodes + 1
    return [array[:n_nodes] for array in (feature.base, threshold.base, child.base, label.base)]


def sum_leaves(
    const float[:, ::1] rows, const int32_t[::1] roots, const int32_t[::1] feature,
    const float[::1] threshold, const int32_t[::1] child, const int32_t[::1] label,
    const float[:, ::1] values, const uint8_t[:, :] votes, float[:, ::1] sums,
):
    """Add to each row's sums the values of its leaf in each tree that has a vote on it."""
    cdef Py_ssize_t row, k, n_outputs = values.shape[1]
    cdef bint has_votes = votes is not None
    cdef const float *value
    cdef float *total
    cdef Py_ssize_t n_rows = rows.shape[0], tree, block, lane, n_lanes
    cdef int32_t nodes[LANES]
    cdef int32_t node, moved
    with nogil:
        for tree in range(roots.shape[0]):
            for block in range((n_rows + LANES - 1) // LANES):
                n_lanes, moved = min(LANES, n_rows - block * LANES), 1
                for lane in range(n_lanes):
                    nodes[lane] = roots[tree]
                while moved:
                    moved = 0
                    for lane in range(n_lanes):
                        node = nodes[lane]
                        nodes[lane] = child[node] + (
                            rows[block * LANES + lane, feature[node]] > threshold[node]
                        )
                        moved |= nodes[lane] ^ node
                for lane in range(n_lanes):
                    row = block * LANES + lane
                    if n_outputs and (not has_votes or votes[tree, row]):
                        value, total = &values[label[nodes[lane]], 0], &sums[row, 0]
                        for k in range(n_outputs):
                            total[k] += value[k]

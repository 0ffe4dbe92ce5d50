"""Loops of the budgeted learner's models, for which NumPy would take several passes."""
import numpy as np

from cython cimport floating


def top_two_gaps(const floating[:, ::1] values):
    cdef float[::1] gaps = np.empty(values.shape[0], np.float32)
    cdef Py_ssize_t i, j
    cdef floating first, second
    with nogil:
        for i in range(values.shape[0]):
            first = second = 0
            for j in range(values.shape[1]):
                second = max(second, min(first, values[i, j]))
                first = max(first, values[i, j])
            gaps[i] = first - second
    return gaps.base


def products_to_kernel(
    floating[:, ::1] products, const floating[::1] left, const floating[::1] right,
    floating height, floating slope, floating offset,
):
    """In place, p becomes height / (left[i] + right[j] - 2p) + slope p + offset."""
    cdef Py_ssize_t i, j, size = right.shape[0]
    cdef floating own, product
    cdef floating *row
    cdef const floating *others = &right[0]
    with nogil:
        for i in range(products.shape[0]):
            own, row = left[i], &products[i, 0]
            for j in range(size):
                product = row[j]
                row[j] = height / (own - product - product + others[j]) + slope * product + offset

"""Products of sparse rows. SciPy would build a sparse result, though nearly all of it is filled."""
import numpy as np

from cython cimport floating


def add_products(left, right_by_column, floating[:, ::1] out):
    """Add the product of two CSR matrices, of `out`'s type, to `out`."""
    kind = out.base.dtype  # a long double that equals a double, as on Windows, keeps its own name
    cdef const floating[::1] values = np.ascontiguousarray(left.data).view(kind)
    cdef const floating[::1] others = np.ascontiguousarray(right_by_column.data).view(kind)
    cdef const Py_ssize_t[::1] starts = left.indptr.astype("p"), columns = left.indices.astype("p")
    cdef const Py_ssize_t[::1] firsts = right_by_column.indptr.astype("p")
    cdef const Py_ssize_t[::1] places = right_by_column.indices.astype("p")
    cdef Py_ssize_t row, entry, other
    cdef floating value
    cdef floating *sums
    with nogil:
        for row in range(out.shape[0] if out.shape[1] else 0):
            sums = &out[row, 0]
            for entry in range(starts[row], starts[row + 1]):
                value = values[entry]
                for other in range(firsts[columns[entry]], firsts[columns[entry] + 1]):
                    sums[places[other]] += value * others[other]

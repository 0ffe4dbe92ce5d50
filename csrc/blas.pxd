# Row-major wrappers around SciPy's column-major BLAS.
from scipy.linalg.cython_blas cimport ddot, dgemv, drot, dsymv, dtrmv

cdef enum:
    SHORT = 32  # up to this length, a call to BLAS costs more than the sums


cdef inline double dot(int size, const double *x, const double *y) noexcept nogil:
    cdef int j, one = 1
    cdef double even = 0, odd = 0
    if size > SHORT:
        return ddot(&size, <double *>x, &one, <double *>y, &one)
    for j in range(size // 2):
        even += x[2 * j] * y[2 * j]
        odd += x[2 * j + 1] * y[2 * j + 1]
    return even + odd + (x[size - 1] * y[size - 1] if size & 1 else 0)


cdef inline void multiply(
    int rows, int columns, const double *matrix, const double *x, double *y
) noexcept nogil:
    """y = M x."""
    cdef int i, one = 1
    cdef double unit = 1, zero = 0
    if columns <= SHORT or rows < 4:
        for i in range(rows):
            y[i] = dot(columns, matrix + <Py_ssize_t>i * columns, x)
        return
    dgemv("T", &columns, &rows, &unit, <double *>matrix, &columns, <double *>x, &one,
          &zero, y, &one)


cdef inline void multiply_symmetric(
    int size, const double *matrix, const double *x, double *y
) noexcept nogil:
    """y = S x, for a symmetric S."""
    cdef int one = 1
    cdef double unit = 1, zero = 0
    dsymv("L", &size, &unit, <double *>matrix, &size, <double *>x, &one, &zero, y, &one)


cdef inline void subtract_combination(
    int rows, int columns, const double *matrix, const double *x, double *y
) noexcept nogil:
    """y -= Mᵀ x."""
    cdef int one = 1
    cdef double unit = 1, minus = -1
    dgemv("N", &columns, &rows, &minus, <double *>matrix, &columns, <double *>x, &one,
          &unit, y, &one)


cdef inline void multiply_lower(int size, const double *matrix, double *x) noexcept nogil:
    """x = L x, for a lower triangular L."""
    cdef int i, one = 1
    if size <= SHORT:
        for i in range(size - 1, -1, -1):
            x[i] = dot(i + 1, matrix + i * size, x)
        return
    dtrmv("U", "T", "N", &size, <double *>matrix, &size, x, &one)


cdef inline void rotate(int size, double *x, double *y, double cos, double sin) noexcept nogil:
    """x, y = cos x + sin y, cos y - sin x."""
    cdef int one = 1
    drot(&size, x, &one, y, &one, &cos, &sin)

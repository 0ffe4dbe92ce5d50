"""Python's view of screen.h: reading rows, and upper bounds on their scores."""
import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from heap cimport keep_highest, make_ticket, ticket_score


cdef extern from "screen.h" nogil:
    enum: BLOCK, TILE, SCAN_ROWS

    ctypedef struct Rows:
        const char *data
        int type
        Py_ssize_t item_size, row_stride, column_stride, columns, width
        const int64_t *subset
        const char *indptr
        const char *indices
        int index_size
        const double *shift
        const double *scale
        double intercept

    ctypedef struct CPanel "Panel":
        int16_t *codes
        float *weights
        float *errors
        Py_ssize_t directions
        int triangular

    ctypedef struct CScreen "Screen":
        Rows rows
        Py_ssize_t padded, cached
        double inverse_ridge
        const float *gain
        float *bounds
        uint32_t *stamps
        int16_t *codes
        float *steps
        int tiled, by_columns

    ctypedef struct CScratch "Scratch":
        double *row
        double *columns
        float *floats
        int16_t *staged
        int16_t *tile
        uint32_t *lists

    ctypedef struct Kernels:
        const char *name
        void (*gather)(const Rows *, const int64_t *, Py_ssize_t, double *) noexcept nogil
        void (*digest)(
            const Rows *, Py_ssize_t, const uint64_t *, double *, uint64_t *, double *
        ) noexcept nogil
        void (*prepare)(const CScreen *, Py_ssize_t, Py_ssize_t, const CScratch *) noexcept nogil
        void (*pack)(
            const CScreen *, const double *, Py_ssize_t, CPanel *, const CScratch *
        ) noexcept nogil
        void (*tighten)(
            const CScreen *, Py_ssize_t, Py_ssize_t, float, uint32_t,
            const CPanel *, const CPanel *, const CScratch *
        ) noexcept nogil
        void (*rescore)(
            const CScreen *, Py_ssize_t, Py_ssize_t, float, const double *, const CScratch *
        ) noexcept nogil
        Py_ssize_t (*reaching)(const float *, Py_ssize_t, float, uint32_t *) noexcept nogil

    const Kernels *supported_kernels(int rank)


cdef const Kernels *kernels = supported_kernels(0)


def instruction_sets():
    names = []
    while supported_kernels(len(names)):
        names.append(supported_kernels(len(names)).name.decode())
    return names


def use_instruction_set(name):
    global kernels
    kernels = supported_kernels(instruction_sets().index(name))


cdef void *address(array) except? NULL:
    """Where an array's data starts. The caller keeps the array alive."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef void *start = view.buf
    PyBuffer_Release(&view)
    return start


cdef class Memory:
    """Uninitialised bytes, aligned to a cache line."""
    cdef void *block
    cdef char *start

    def __cinit__(self, size_t size):
        self.block = malloc(size + 64)
        if not self.block:
            raise MemoryError
        self.start = <char *>self.block + (-<size_t>self.block & 63)

    def __dealloc__(self):
        free(self.block)


cdef Memory new_scratch(Py_ssize_t padded, CScratch *scratch):
    cdef Memory memory = Memory(padded * (8 + 8 * BLOCK + 12 * TILE) + 12 * (SCAN_ROWS + TILE))
    scratch.row = <double *>memory.start
    scratch.columns = scratch.row + padded
    scratch.floats = <float *>(scratch.columns + TILE * padded)
    scratch.staged = <int16_t *>(scratch.floats + 2 * BLOCK * padded)
    scratch.tile = scratch.staged + TILE * padded
    scratch.lists = <uint32_t *>(scratch.tile + TILE * padded)
    memset(scratch.row, 0, 8 * padded)
    return memory


cdef class Reader:
    cdef Rows rows
    cdef object owners
    cdef readonly Py_ssize_t n_rows, width

    def __init__(self, matrix, subset=None, shift=None, scale=None, double intercept=0):
        self.n_rows, self.rows.columns = matrix.shape
        if shift is not None:
            shift, scale = np.array(shift), np.array(scale)  # aligned, wherever they came from
        if isinstance(matrix, np.ndarray):
            self.owners = matrix, subset, shift, scale
            self.rows.data = <char *>address(matrix)
            self.rows.row_stride, self.rows.column_stride = matrix.strides
        else:
            indptr = np.ascontiguousarray(matrix.indptr, matrix.indices.dtype)
            data, indices = map(np.ascontiguousarray, (matrix.data, matrix.indices))
            self.owners = data, indptr, indices, subset, shift, scale
            self.rows.data = <char *>address(data)
            self.rows.indptr = <char *>address(indptr)
            self.rows.indices = <char *>address(indices)
            self.rows.index_size = indices.itemsize
        self.rows.type = ord(matrix.dtype.char)
        self.rows.item_size = matrix.dtype.itemsize
        if subset is not None:
            self.n_rows = len(subset)
        self.rows.subset = <int64_t *>address(subset)
        self.rows.shift = <double *>address(shift)
        self.rows.scale = <double *>address(scale)
        self.rows.intercept = intercept
        self.width = self.rows.width = self.rows.columns + (shift is not None)

    def gather(self, const int64_t[::1] chosen):
        out = np.empty((chosen.shape[0], self.width))
        cdef double *target = <double *>address(out)
        if chosen.shape[0]:
            with nogil:
                kernels.gather(&self.rows, &chosen[0], chosen.shape[0], target)
        return out

    def digest(self, const uint64_t[::1] keys):
        hashes, squares = np.empty(self.n_rows, np.uint64), np.empty(self.n_rows)
        cdef uint64_t *hashes_out = <uint64_t *>address(hashes)
        cdef double *squares_out = <double *>address(squares)
        cdef Memory row = Memory(8 * self.width)
        with nogil:
            kernels.digest(
                &self.rows, self.n_rows, &keys[0], <double *>row.start, hashes_out, squares_out
            )
        return hashes, squares


cdef class Panel:
    cdef CPanel panel
    cdef Memory memory


cdef class Screen:
    cdef CScreen screen
    cdef object owners

    def __init__(
        self, Reader reader, spread, double ridge, bounds, stamps, Py_ssize_t cache_bytes
    ):
        cdef Py_ssize_t j, padded = (reader.width + TILE - 1) // TILE * TILE
        cdef const double[::1] spreads = spread
        cdef double widest = 0
        cdef Memory gains = Memory(4 * padded)
        cdef float *gain = <float *>gains.start
        memset(gain, 0, 4 * padded)
        for j in range(reader.width):
            widest = max(widest, spreads[j])
        for j in range(reader.width):
            # Within these limits nothing overflows in float32. Empty columns count as wide.
            gain[j] = ridge ** -0.5 * (min(widest / spreads[j], 1e12) if spreads[j] > 0 else 1)
        # Short rows, and pools that fit in cache, cost less to update than to gather.
        self.screen.tiled = reader.width <= 48 or reader.n_rows * padded <= 2**19
        self.screen.by_columns = not reader.rows.indptr and (
            reader.width <= 32 or abs(reader.rows.row_stride) < abs(reader.rows.column_stride)
        )
        cdef Py_ssize_t row_bytes = (reader.width + 1) // 2 * 4 if self.screen.tiled else 2 * padded
        self.screen.cached = min(reader.n_rows, cache_bytes // row_bytes) // TILE * TILE
        # NumPy asks for huge pages, which spares most of the page faults.
        codes = np.empty(row_bytes * self.screen.cached + 64, np.uint8)
        steps = np.empty(reader.n_rows, np.float32)
        self.owners = reader, gains, bounds, stamps, codes, steps
        self.screen.rows = reader.rows
        self.screen.padded = padded
        self.screen.inverse_ridge = 1 / ridge
        self.screen.gain = gain
        self.screen.bounds = <float *>address(bounds)
        self.screen.stamps = <uint32_t *>address(stamps)
        self.screen.codes = <int16_t *>((<size_t>address(codes) + 63) & ~<size_t>63)
        self.screen.steps = <float *>address(steps)

    def prepare(self, Py_ssize_t start, Py_ssize_t stop):
        cdef CScratch scratch
        _memory = new_scratch(self.screen.padded, &scratch)
        with nogil:
            kernels.prepare(&self.screen, start, stop, &scratch)

    def pack(self, directions, bint triangular):
        cdef Panel packed = Panel.__new__(Panel)
        cdef Py_ssize_t count = len(directions), lanes = (count + BLOCK - 1) // BLOCK * BLOCK
        if not count:
            return packed
        packed.memory = Memory(lanes * (2 * self.screen.padded + 8))
        packed.panel.codes = <int16_t *>packed.memory.start
        packed.panel.weights = <float *>(packed.panel.codes + lanes * self.screen.padded)
        packed.panel.errors = packed.panel.weights + lanes
        packed.panel.directions = count
        packed.panel.triangular = triangular
        cdef const double *first = <double *>address(directions)
        cdef Py_ssize_t stride = self.screen.rows.width
        if not triangular:  # newest first
            first, stride = first + (count - 1) * stride, -stride
        cdef CScratch scratch
        _memory = new_scratch(self.screen.padded, &scratch)
        with nogil:
            kernels.pack(&self.screen, first, stride, &packed.panel, &scratch)
        return packed

    def tighten(
        self, Py_ssize_t start, Py_ssize_t stop, float floor, uint32_t now,
        Panel updates not None, Panel factor not None,
    ):
        cdef CScratch scratch
        _memory = new_scratch(self.screen.padded, &scratch)
        with nogil:
            kernels.tighten(
                &self.screen, start, stop, floor, now, &updates.panel, &factor.panel, &scratch
            )

    def rescore(self, Py_ssize_t start, Py_ssize_t stop, float floor, const double[:, ::1] factor):
        cdef CScratch scratch
        _memory = new_scratch(self.screen.padded, &scratch)
        with nogil:
            kernels.rescore(&self.screen, start, stop, floor, &factor[0, 0], &scratch)


def best_tickets(bounds, Py_ssize_t start, Py_ssize_t stop, float floor, Py_ssize_t size):
    cdef Py_ssize_t i, row, count = 0, room = 2 * size + 1024
    tickets = np.empty(2 * room, np.uint64)
    cdef uint64_t *kept = <uint64_t *>address(tickets)
    cdef const float *values = <float *>address(bounds)
    cdef uint32_t found[1024 + BLOCK]
    cdef uint64_t least = 0
    with nogil:
        while start < stop:
            for i in range(kernels.reaching(values + start, min(stop - start, 1024), floor, found)):
                row = start + found[i]
                kept[count] = make_ticket(values[row], row)
                count += kept[count] > least
            start += 1024
            if count > (2 * size if start < stop else size):
                least = keep_highest(kept, count, size, kept + room)
                count, floor = size, ticket_score(least)
    return tickets[:count]


def retire(float[::1] bounds, const int64_t[::1] positions, Py_ssize_t first):
    cdef Py_ssize_t i
    for i in range(positions.shape[0]):
        if 0 <= positions[i] - first < bounds.shape[0]:
            bounds[positions[i] - first] = -1

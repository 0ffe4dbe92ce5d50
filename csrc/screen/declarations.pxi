# What screen.h declares.
from libc.stdint cimport int16_t, int64_t, uint32_t, uint64_t

ctypedef Py_ssize_t Size

cdef extern from "screen/screen.h" nogil:
    enum: BLOCK, TILE, SPAN_ROWS

    ctypedef struct Rows:
        const char *data
        int type, index_size, is_slim
        Size item_size, row_stride, column_stride, columns, width
        const int64_t *subset
        const char *indptr
        const char *indices
        const double *shift
        const double *scale
        double intercept

    ctypedef struct Panel:
        int16_t *codes
        double *errors
        float *weights
        float *margins
        uint32_t *excess
        float unit
        Size directions
        int triangular

    ctypedef struct CScreen "Screen":
        Rows rows
        Size padded, cached
        double inverse_ridge
        const float *gain
        float *bounds
        uint32_t *stamps
        int16_t *codes
        float *steps
        int tiled, by_columns

    ctypedef struct Scratch:
        double *row
        double *columns
        float *floats
        int16_t *staged
        int16_t *tile
        uint32_t *lists

    ctypedef struct Kernels:
        const char *name
        void (*gather)(Rows *, const int64_t *, Size, double *) noexcept nogil
        void (*digest)(
            Rows *, Size, const uint64_t *, int, double *, uint64_t *, double *
        ) noexcept nogil
        Size (*reaching)(const float *, Size, float, uint32_t *) noexcept nogil
        void (*prepare)(CScreen *, Size, Size, Scratch *) noexcept nogil
        void (*pack_block)(CScreen *, const double *, Size, Size, Panel *, Scratch *) noexcept nogil
        void (*tighten)(
            CScreen *, Size, Size, float, uint32_t, Panel *, Panel *, Scratch *
        ) noexcept nogil
        void (*rescore)(CScreen *, const int64_t *, Size, const double *, Scratch *) noexcept nogil
        void (*rescore_run)(CScreen *, Size, Size, float, const double *, Scratch *) noexcept nogil
        void (*whiten)(Rows *, Size, Size, const double *, double *, Scratch *) noexcept nogil
        double (*plan_rotation)(const double *, Size, double *) noexcept nogil
        float (*rotate_rows)(double *, Size, Size, const double *, float *) noexcept nogil
        void (*rotate_factor)(
            double *, Size, Size, const double *, Size, double *, Scratch *
        ) noexcept nogil

    const Kernels *supported_kernels(int rank)

"""Upper bounds on the scores of a pool's rows, and all else that uses the kernels of screen.h."""
import numpy as np

from libc.math cimport fmax, fmin, hypot, sqrt
from libc.stdint cimport int16_t, int64_t, uint32_t
from libc.string cimport memset

include "screen/declarations.pxi"

cdef const Kernels *kernels = supported_kernels(0)

include "rows/reader.pxi"
include "screen/jobs.pxi"
include "rows/taking.pxi"
include "screen/ranking.pxi"
include "greedy/tall.pxi"

cdef enum:
    # Rows this short, and pools of this few values, cost less to update than to gather.
    TILED_COLUMNS = 48
    TILED_VALUES = 1 << 19
    SAMPLED_VALUES = 1 << 17
    SHORT_ROW = 32  # columns; such rows fill no vectors, so they are read a tile at a time


def instruction_sets():
    names = []
    while supported_kernels(len(names)):
        names.append(supported_kernels(len(names)).name.decode())
    return names


def use_instruction_set(name):
    global kernels
    kernels = supported_kernels(instruction_sets().index(name))


cdef class Screen:
    cdef CScreen screen
    cdef object owners
    cdef Size n_rows
    cdef int n_threads

    def __init__(
        self, Reader reader, double ridge, bounds, Size cache_bytes, int n_threads,
        double n_picks,
    ):
        cdef CScreen *screen = &self.screen
        cdef Size width = reader.width, padded = round_up(width, TILE)
        self.n_rows, self.n_threads = reader.n_rows, n_threads
        screen.rows, screen.padded, screen.inverse_ridge = reader.rows, padded, 1 / ridge
        screen.tiled = width <= TILED_COLUMNS or self.n_rows * padded <= TILED_VALUES
        screen.by_columns = not reader.rows.indptr and (
            width <= SHORT_ROW or abs(reader.rows.row_stride) < abs(reader.rows.column_stride)
        )
        cdef Size row_bytes = 2 * (round_up(width, 2) if screen.tiled else padded)
        screen.cached = min(self.n_rows, cache_bytes // row_bytes) // TILE * TILE
        cdef Memory codes = Memory(row_bytes * screen.cached), steps = Memory(4 * self.n_rows)
        cdef Memory gains = even_out(reader, ridge, n_picks, padded)
        stamps = np.zeros(self.n_rows, np.uint32)
        self.owners = reader, bounds, codes, steps, gains, stamps
        screen.codes, screen.steps = <int16_t *>codes.start, <float *>steps.start
        screen.gain = <float *>gains.start
        screen.bounds, screen.stamps = <float *>address(bounds), <uint32_t *>address(stamps)
        cdef Preparing job = Preparing.__new__(Preparing)
        job.screen = screen
        job.plan(self.n_rows, width + ROW_WORK, width, n_threads, TILE, SPAN_ROWS)
        job.run()

    def tighten(self, float floor, Size size, uint32_t now, updates, factor):
        """Bring the bounds that reach `floor` up to date, and return the best tickets."""
        cdef Tightening job = Tightening.__new__(Tightening)
        job.packed, job.now = Packing(self, updates, factor if now > len(updates) else None), now
        return self.rank(job, floor, size)

    def rescore_slim(self, float floor, Size size, factor):
        """Do the same with exact scores, for slim rows."""
        cdef RescoringSlim job = RescoringSlim.__new__(RescoringSlim)
        job.factor = <double *>address(factor)
        return self.rank(job, floor, size)

    cdef rank(self, Updating job, float floor, Size size):
        cdef Size width = self.screen.rows.width
        job.screen = &self.screen
        job.plan(self.n_rows, width + ROW_WORK, width, self.n_threads, TILE, SPAN_ROWS)
        return job.best(self.screen.bounds, floor, size)

    def rescore(self, chosen, factor):
        """Replace the chosen rows' bounds with their scores."""
        cdef Size width = self.screen.rows.width
        cdef Rescoring job = Rescoring.__new__(Rescoring)
        job.screen = &self.screen
        job.chosen, job.factor = <int64_t *>address(chosen), <double *>address(factor)
        job.plan(len(chosen), whitening_work(width), width, self.n_threads, TILE, SPAN_ROWS)
        job.run()


cdef Memory even_out(Reader reader, double ridge, double n_picks, Size padded):
    """Choose gains that even out the diagonal of A, as `n_picks` average rows would leave it."""
    cdef Size j, width = reader.width
    cdef Size n_sampled = min(reader.n_rows // 64, SAMPLED_VALUES // width, 1024) + 16
    cdef Memory memory = Memory(20 * padded)
    cdef float *gains = <float *>memory.start
    cdef double *spreads = <double *>(gains + padded)
    cdef double *row = spreads + padded
    cdef double widest = 0, narrowest = 1e308
    cdef int64_t at = 0
    memset(gains, 0, 12 * padded)
    while at < reader.n_rows:
        kernels.gather(&reader.rows, &at, 1, row)
        for j in range(width):
            spreads[j] += row[j] * row[j]
        at += reader.n_rows // n_sampled | 1
    for j in range(width):
        if spreads[j] > 0:
            spreads[j] += ridge * n_sampled / n_picks
            widest, narrowest = max(widest, spreads[j]), min(narrowest, spreads[j])
    for j in range(width):
        # A column that seems empty is most likely a rare flag. The limits keep float32 in range.
        gains[j] = ridge ** -0.5 * fmin(fmax(sqrt(widest / fmax(spreads[j], narrowest)), 1), 1e12)
    return memory


cdef class Preparing(Job):
    cdef CScreen *screen

    cdef void task(self, Size start, Size stop, int _, Scratch *scratch) noexcept nogil:
        kernels.prepare(self.screen, start, stop, scratch)


cdef class Packing(Job):
    """Rounds the updates, newest first, and the factor. An item is a block of either panel."""
    cdef CScreen *screen
    cdef Panel updates, factor
    cdef const double *newest
    cdef const double *top_row
    cdef Size n_update_blocks
    cdef list memories

    def __init__(self, Screen screen, updates, factor):
        cdef Size width = screen.screen.rows.width
        self.screen, self.memories, self.factor.triangular = &screen.screen, [], True
        self.n_update_blocks = self.allocate(&self.updates, len(updates))
        self.newest = <double *>address(updates) + max(self.updates.directions - 1, 0) * width
        self.top_row = <double *>address(factor)
        n_blocks = self.n_update_blocks + self.allocate(
            &self.factor, 0 if factor is None else len(factor)
        )
        self.plan(n_blocks, BLOCK * BLOCK * width, width, screen.n_threads, 1, 1)
        self.run()
        finish_panel(&self.updates)
        finish_panel(&self.factor)

    cdef Size allocate(self, Panel *panel, Size directions) except -1:
        cdef Size lanes = round_up(directions, BLOCK), n_blocks = lanes // BLOCK
        if directions:
            self.memories.append(Memory(lanes * (2 * self.screen.padded + 8) + 12 * n_blocks))
            panel.codes = <int16_t *>(<Memory>self.memories[len(self.memories) - 1]).start
            panel.errors = <double *>(panel.codes + lanes * self.screen.padded)
            panel.weights = <float *>(panel.errors + n_blocks)
            panel.excess = <uint32_t *>(panel.weights + lanes)
            panel.margins, panel.directions = panel.weights + 2 * lanes, directions
        return n_blocks

    cdef void task(self, Size block, Size _, int __, Scratch *scratch) noexcept nogil:
        cdef Size width = self.screen.rows.width
        if block < self.n_update_blocks:
            kernels.pack_block(self.screen, self.newest, -width, block, &self.updates, scratch)
        else:
            block -= self.n_update_blocks
            kernels.pack_block(self.screen, self.top_row, width, block, &self.factor, scratch)


cdef void finish_panel(Panel *panel) noexcept:
    """Add up the blocks' margins, in a unit that keeps every product under 1."""
    cdef Size i
    cdef double margin = 0
    for i in range(panel.directions):
        panel.unit = max(panel.unit, panel.weights[i] * 2.0 ** 31)
    for i in range(panel.directions):
        panel.weights[i] /= panel.unit
    for i in range(round_up(panel.directions, BLOCK) // BLOCK):
        margin = hypot(margin, panel.errors[i])
        panel.margins[i] = margin / panel.unit


cdef class Updating(Ranking):
    cdef CScreen *screen


cdef class Tightening(Updating):
    cdef Packing packed
    cdef uint32_t now

    cdef void update(self, Size start, Size stop, Scratch *scratch) noexcept nogil:
        if self.now:
            kernels.tighten(
                self.screen, start, stop, self.floor, self.now,
                &self.packed.updates, &self.packed.factor, scratch,
            )


cdef class RescoringSlim(Updating):
    cdef const double *factor

    cdef void update(self, Size start, Size stop, Scratch *scratch) noexcept nogil:
        kernels.rescore_run(self.screen, start, stop, self.floor, self.factor, scratch)


cdef class Rescoring(Job):
    cdef CScreen *screen
    cdef const int64_t *chosen
    cdef const double *factor

    cdef void task(self, Size start, Size stop, int _, Scratch *scratch) noexcept nogil:
        kernels.rescore(self.screen, self.chosen + start, stop - start, self.factor, scratch)

# Jobs of many tasks, and the threads that share them. A round of a selection may last a
# millisecond, so the helpers never take the GIL: waiting for it would outlast their tasks.
import os
from time import perf_counter

import numpy as np

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free, malloc
from libc.string cimport memset


cdef extern from *:
    """
    #define take_next(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    #define set_next(counter, value) __atomic_store_n(counter, value, __ATOMIC_RELAXED)
    """
    Size take_next(Size *counter) nogil
    void set_next(Size *counter, Size value) nogil

cdef extern from "pythread.h":
    long PyThread_start_new_thread(void (*function)(void *) noexcept nogil, void *argument)

cdef enum:
    SHARED_WORK = 1 << 18  # values read, some 20 µs; less than this is not worth waking a helper
    TASKS_PER_THREAD = 4  # so that threads that start late, or have slow rows, finish together
    POLLS = 20000  # about 0.2 ms, which covers the pause between two jobs of a selection
    SIGNAL_WORK = 1 << 23  # values between two looks for Ctrl-C


cdef inline Size round_up(Size count, Size multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef bint wait_for(PyThread_type_lock lock) noexcept nogil:
    """Take a lock. Poll it at first, since to sleep and wake takes longer than most waits."""
    cdef int _
    for _ in range(POLLS):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return True
    return PyThread_acquire_lock(lock, WAIT_LOCK)


cdef class Memory:
    """Uninitialised bytes, aligned to a cache line."""
    cdef object owner
    cdef char *start
    cdef Size size

    def __cinit__(self, Size size):
        self.size = size
        if size > 1 << 20:  # NumPy is slower to call, but asks for huge pages
            self.owner = np.empty(size + 64, np.uint8)
        else:
            self.owner = PyBytes_FromStringAndSize(NULL, size + 64)
        self.start = <char *>round_up(<Size>address(self.owner), 64)


cdef void *new_scratch(Size padded, Scratch *scratch) noexcept nogil:
    """Point `scratch` into new memory, and return what to free."""
    cdef void *block = malloc(padded * (8 + 8 * BLOCK + 12 * TILE) + 12 * (SPAN_ROWS + TILE) + 64)
    if block:
        scratch.row = <double *>round_up(<Size>block, 64)
        scratch.columns = scratch.row + padded
        scratch.floats = <float *>(scratch.columns + TILE * padded)
        scratch.staged = <int16_t *>(scratch.floats + 2 * BLOCK * padded)
        scratch.tile = scratch.staged + TILE * padded
        scratch.lists = <uint32_t *>(scratch.tile + TILE * padded)
        memset(scratch.row, 0, 8 * padded)
    return block


cdef class Job:
    """Work on consecutive items, in tasks of `step` items each."""
    cdef Size n_items, step, next_task, tasks_per_look, padded
    cdef int n_workers

    cdef void task(self, Size start, Size stop, int worker, Scratch *scratch) noexcept nogil:
        pass

    cdef void plan(
        self, Size n_items, Size item_work, Size width, int n_threads, Size least, Size most
    ) noexcept:
        """Make tasks of a multiple of `least` items, and of no more than `most`."""
        if n_items * item_work < SHARED_WORK:
            n_threads = 1
        cdef Size n_tasks = TASKS_PER_THREAD * n_threads if n_threads > 1 else 1
        self.step = min(n_items // n_tasks, SIGNAL_WORK // item_work) + 1
        self.step = min(round_up(self.step, least), most)
        self.tasks_per_look = SIGNAL_WORK // (self.step * item_work) + 1
        self.n_items, self.padded = n_items, round_up(width, TILE)
        self.n_workers = max(min(n_threads, round_up(n_items, self.step) // self.step), 1)

    cdef bint work(self, int worker, Scratch *scratch, Size n_tasks) noexcept nogil:
        """Do up to `n_tasks` of the tasks that no thread has begun; tell if any may be left."""
        cdef Size _, start
        for _ in range(n_tasks):
            start = take_next(&self.next_task) * self.step
            if start >= self.n_items:
                return False
            self.task(start, min(start + self.step, self.n_items), worker, scratch)
        return True

    cdef int run(self) except -1:
        """Do every task, as worker 0 beside any helpers."""
        global shared_time
        cdef double started = perf_counter() if self.n_workers > 1 else 0
        cdef Scratch scratch
        cdef Helper helper
        cdef bint is_left = True
        cdef list helpers = []
        cdef void *memory = new_scratch(self.padded, &scratch)
        if not memory:
            raise MemoryError
        try:
            for worker in range(1, self.n_workers):
                helper = idle_helpers.pop() if idle_helpers else Helper()
                helper.job, helper.worker = <void *>self, worker
                helpers.append(helper)
                PyThread_release_lock(helper.called)
            while is_left:
                with nogil:
                    is_left = self.work(0, &scratch, self.tasks_per_look)
                PyErr_CheckSignals()
        finally:
            set_next(&self.next_task, self.n_items)
            free(memory)
            for helper in helpers:
                # A helper that has not woken yet is let sleep on.
                if not PyThread_acquire_lock(helper.called, NOWAIT_LOCK):
                    with nogil:
                        wait_for(helper.finished)
            idle_helpers.extend(helpers)
        if helpers:
            shared_time += perf_counter() - started
        return 0


cdef class Helper:
    """A thread that waits until it is called to a job. It lasts as long as the process."""
    cdef PyThread_type_lock called, finished
    cdef void *job
    cdef int worker

    def __cinit__(self):
        self.called, self.finished = PyThread_allocate_lock(), PyThread_allocate_lock()
        if not self.called or not self.finished:
            raise MemoryError
        PyThread_acquire_lock(self.called, WAIT_LOCK)
        PyThread_acquire_lock(self.finished, WAIT_LOCK)
        Py_INCREF(self)
        # If no thread can start, this helper never wakes, and the others do its share.
        PyThread_start_new_thread(serve, <void *>self)


cdef void serve(void *helper) noexcept nogil:
    cdef Scratch scratch
    cdef void *job
    cdef void *memory
    while wait_for((<Helper>helper).called):
        job = (<Helper>helper).job
        memory = new_scratch((<Job>job).padded, &scratch)
        if memory:
            (<Job>job).work((<Helper>helper).worker, &scratch, (<Job>job).n_items)
        free(memory)
        PyThread_release_lock((<Helper>helper).finished)


def shared_seconds():
    """Add up how long the jobs that threads shared have lasted, in this process."""
    return shared_time


cdef double shared_time = 0
cdef list idle_helpers = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=idle_helpers.clear)  # a child has none of the threads

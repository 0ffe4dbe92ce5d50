"""Threads of our own, with BLAS held to one thread meanwhile so that the two do not compete."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cached_property
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401 - loads SciPy's BLAS, for the controller to find
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class _SerialBlas(ContextDecorator):
    """Limits BLAS to one thread until the last of any concurrent users has left."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.counts: list[int] = []

    @cached_property
    def libraries(self) -> list[Any]:
        return ThreadpoolController().select(user_api="blas").lib_controllers

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.counts = [library.get_num_threads() for library in self.libraries]
                for library in self.libraries:
                    library.set_num_threads(1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                for library, count in zip(self.libraries, self.counts, strict=True):
                    library.set_num_threads(count)


serial_blas = _SerialBlas()
_executor: ThreadPoolExecutor


def _start_afresh() -> None:
    global _executor
    _executor = ThreadPoolExecutor(1024, "fastal")  # threads start on demand
    serial_blas.lock = threading.Lock()


_start_afresh()
os.register_at_fork(after_in_child=_start_afresh)  # a child has none of its parent's threads


def available_cpus() -> int:
    """Count the processors that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None
) -> list[Result]:
    """Apply ``function`` to each item, and return the results in order.

    The calling thread takes part, so it sees Ctrl-C after its current item.
    """
    if len(items) < 2 or n_threads == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(range(len(items)))[::-1]

    def work() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        finally:
            waiting.clear()

    n_helpers = min(n_threads or available_cpus(), len(items)) - 1
    helpers = [_executor.submit(work) for _ in range(n_helpers)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results

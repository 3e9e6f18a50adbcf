"""How many cores a call may use, and threads to use them with."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController, threadpool_limits

from gxebridge.errors import muted

_MOST_THREADS = 4  # each holds a model in memory, and more would mostly wait for Python's lock
_one_core = ContextVar("one_core", default=False)
_libraries = cache(ThreadpoolController)


def machine_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cores() -> int:
    """The cores that one call may use."""
    return 1 if _one_core.get() else machine_cores()


@contextmanager
def one_core() -> Iterator[None]:
    """For a job that shares the machine with others."""
    token = _one_core.set(True)
    try:
        yield
    finally:
        _one_core.reset(token)


def one_blas_thread(*, unless: bool = False) -> AbstractContextManager[Any]:
    """On small matrices, BLAS's threads would only get in each other's way."""
    return _libraries().limit(limits=None if unless else 1)


@contextmanager
def threads(count: int, *, limit_blas: bool = True) -> Iterator[Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]]:
    """Yield a function that runs tasks without warnings or progress bars, and gives their results in order.

    Limiting BLAS to one thread takes some milliseconds, which a caller that has set its own limit can spare.
    """

    def quietly(task: Callable[[], Any]) -> Any:
        with muted(), one_core() if count > 1 else nullcontext():
            return task()

    pool = ThreadPoolExecutor(min(count, _MOST_THREADS))
    with threadpool_limits(1) if limit_blas else nullcontext():
        try:
            yield lambda tasks: (map if count == 1 else pool.map)(quietly, tasks)
        finally:
            pool.shutdown(cancel_futures=True)

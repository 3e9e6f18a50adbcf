"""Call our R functions. Workers are reused, and each thread that is calling has one to itself."""

import atexit
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gxebridge.backends.r.locate import require_r
from gxebridge.backends.r.process import OnLine, Worker
from gxebridge.errors import BackendError
from gxebridge.support.cores import machine_cores


@dataclass(frozen=True)
class Reply:
    value: Any
    warnings: tuple[str, ...]
    versions: dict[str, str]


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._room = threading.Semaphore(machine_cores())

    @contextmanager
    def lend(self) -> Iterator[Worker]:
        with self._room:
            worker = self._take()
            try:
                yield worker
            except BaseException:  # Ctrl-C too: the worker is in mid-job, and only a kill stops R
                self._drop(worker)
                raise
            with self._lock:
                self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._idle.clear()
        for worker in list(self._workers):
            self._drop(worker)

    def _take(self) -> Worker:
        install = require_r()
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.alive and worker.install == install:
                    return worker
                self._drop(worker)
        worker = Worker(install)
        self._workers.add(worker)
        return worker

    def _drop(self, worker: Worker) -> None:
        self._workers.discard(worker)
        worker.stop()


_pool = _Pool()
stop_workers = _pool.close
atexit.register(stop_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def call(
    function: str, arguments: dict[str, Any], *, packages: Sequence[str] = (), on_line: OnLine | None = None
) -> Reply:
    """Run a function from `r/`. The reply holds the versions of R and of `packages`."""
    with _pool.lend() as worker:
        answer = worker.exchange(function, {"arguments": arguments, "packages": list(packages)}, on_line)
    if answer["error"] is not None:
        raise BackendError(f"R stopped with an error: {answer['error'][0].strip()}")
    versions = {name: str(version[0]) for name, version in answer["versions"].items()}
    warnings = tuple(dict.fromkeys(" ".join(text.split()) for text in answer["warnings"]))
    return Reply(answer["value"], warnings, versions | {"rpy2": worker.rpy2_version})

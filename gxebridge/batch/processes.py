"""Local worker processes, of which one can die without harm to the others."""

import contextlib
import multiprocessing
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from gxebridge.errors import BackendError
from gxebridge.support.memory import collect_rarely
from gxebridge.support.watcher import Watcher


def _serve(owner: Connection) -> None:
    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = owner.recv()
            owner.send(function(*arguments))


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,))
        with far_end:
            self._process.start()
        assert self._process.pid
        self.watcher = Watcher(self._process.pid)

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        self._pipe.send((function, arguments))
        return self._pipe.recv()

    def stop(self) -> None:
        self.watcher.end_child()
        self._process.join()
        self._pipe.close()


class LocalProcesses(ThreadPoolExecutor):
    """Each thread feeds one process. In a shared pool, one death would fail every waiting job.

    A job returns its errors, as `jobs.do` does: one that it raises ends its process.
    """

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._workers: dict[int, _Worker] = {}  # by thread
        self._lock = threading.Lock()
        self._is_open = True

    def submit(self, fn: Callable[..., Any], /, *args: Any) -> Future[Any]:  # type: ignore[override]
        return super().submit(self._run, fn, args)

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        thread = threading.get_ident()
        for _ in range(2):
            with self._lock:
                if not self._is_open:
                    break
                if thread not in self._workers:
                    self._workers[thread] = _Worker()
            try:
                return self._workers[thread].call(function, arguments)
            except (EOFError, OSError):
                with self._lock:
                    self._workers.pop(thread).stop()
        raise BackendError("The job's process was killed twice. It may need more memory: lower --jobs or --ess.")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_open = False
            for worker in self._workers.values():
                worker.watcher.end_child()
        self.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.stop()

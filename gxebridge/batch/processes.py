"""Local worker processes, of which one can die without harm to the others."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any

from gxebridge.errors import BackendError
from gxebridge.support.memory import collect_rarely


def _follow_the_parent(alive: Connection) -> None:
    """End this worker when the parent closes its end of the pipe, or dies."""

    def watch() -> None:
        alive.poll(None)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalProcesses(ThreadPoolExecutor):
    """Each thread feeds one process. In a shared pool, one death would fail every waiting job."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._own = threading.local()
        self._context = multiprocessing.get_context("spawn")
        self._alive, self._keeping_alive = self._context.Pipe(duplex=False)
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any) -> Future[Any]:  # type: ignore[override]
        return super().submit(self._run, fn, args)

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        for _ in range(2):
            if self._keeping_alive.closed:
                break
            if getattr(self._own, "pool", None) is None:
                self._own.pool = ProcessPoolExecutor(1, self._context, _follow_the_parent, (self._alive,))
                self._pools.append(self._own.pool)
            try:
                return self._own.pool.submit(function, *arguments).result()
            except BrokenProcessPool:
                self._own.pool = None
        raise BackendError("The job's process was killed twice. It may need more memory: lower --jobs or --ess.")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            self._keeping_alive.close()
        self.shutdown(cancel_futures=True)
        for pool in self._pools:
            pool.shutdown()
        self._keeping_alive.close()

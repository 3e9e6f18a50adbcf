"""What the benchmarks share: the published trials, clocks, and a command's time and memory."""

import contextlib
import math
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import psutil

DATA = Path(os.environ.get("GXEBRIDGE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
ROLES = ["--genotype=gen", "--environment=env", "--block=rep", "--trait=yield", "--seed=1"]
T = TypeVar("T")


def hardware() -> str:
    name = platform.processor()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next(line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{name}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def cpu_seconds(job: Callable[[], T]) -> tuple[T, float]:
    """A job's value, and the CPU time that it took in this process and in R's."""

    def clock() -> float:
        return time.process_time() + sum(sum(p.cpu_times()[:4]) for p in psutil.Process().children(recursive=True))

    start = clock()
    value = job()
    return value, clock() - start


def command(arguments: Sequence[object], *, memory: bool = False, limit: float | None = None) -> tuple[float, float]:
    """Wall seconds of a Python command and, if asked, the peak GB of all its processes together.

    One that passes the time `limit` is stopped, and its time is infinite.
    """
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as said:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=said, stderr=said)
        while memory and process.poll() is None:
            # The proportional set size counts a page that forked chains share once.
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(p.memory_full_info().pss for p in (process, *process.children(recursive=True))))
            time.sleep(0.2)
        try:
            status = process.wait(limit)
        except psutil.TimeoutExpired:
            process.terminate()
            process.wait()
            return math.inf, peak / 1e9
        if status:
            said.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{said.read().decode(errors='replace')}")
    return time.perf_counter() - start, peak / 1e9

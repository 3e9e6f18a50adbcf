"""What the benchmarks share: the published trials, clocks, and a command's time and memory."""

import contextlib
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import psutil

DATA = Path(os.environ.get("GXEBRIDGE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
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


def command(arguments: Sequence[object], *, memory: bool = False) -> tuple[float, float]:
    """Wall seconds of a Python command and, if asked, the peak GB of all its processes together."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL)
    while memory and process.poll() is None:
        # The proportional set size counts a page that forked chains share once.
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(p.memory_full_info().pss for p in (process, *process.children(recursive=True))))
        time.sleep(0.2)
    if process.wait():
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, peak / 1e9

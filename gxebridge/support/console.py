"""Notes, and progress bars, which are shown on a terminal or in a notebook once a job has run for a moment."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from gxebridge.errors import MUTED

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY = 1.0  # seconds; shorter jobs stay quiet
_hidden = ContextVar("hidden", default=False)
_screen = threading.Lock()  # one bar at a time


@contextmanager
def progress_shown(wanted: bool) -> Iterator[None]:
    """Unless it is `wanted`, no bar appears in this thread. Warnings still do."""
    token = _hidden.set(_hidden.get() or not wanted)
    try:
        yield
    finally:
        _hidden.reset(token)


def tell(note: str) -> None:
    """For a function whose result has no report to carry its notes."""
    if not MUTED.get():
        print(f"note: {note}", file=sys.stderr)


def _watched() -> bool:
    if MUTED.get() or _hidden.get():
        return False
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share of the job that is done."""
    started = time.monotonic()
    watched = _watched()  # updates may come from another thread
    bar: Progress | None = None

    def update(share: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - started < _DELAY or not watched or not _screen.acquire(blocking=False):
                return
            bar = _start(label)
        bar.update(bar.task_ids[0], completed=min(share, 1.0))

    try:
        yield update
    finally:
        if bar is not None:
            bar.stop()
            _screen.release()


def _start(label: str) -> "Progress":
    from rich import progress as rich
    from rich.console import Console

    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    bar.add_task(label, total=1.0)
    bar.start()
    return bar

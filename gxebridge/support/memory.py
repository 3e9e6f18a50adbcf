"""Memory: refuse work that would not fit before starting it, and spend little time on freeing it."""

import contextlib
import gc
from pathlib import Path

from gxebridge.errors import InputError

_COPIES = 3  # draws are held once as an array, and copied while they are summarised or saved


def total_memory() -> int:
    """The machine's memory, or the smaller share that a container allows."""
    import psutil

    total = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def check_draws(draws: float, quantities: float, remedy: str) -> None:
    needed = 8 * _COPIES * draws * quantities
    total = total_memory()
    if needed > total:
        raise InputError(
            f"{draws:,.0f} draws of {quantities:,.0f} quantities would need about {needed / 1e9:,.1f} GB of memory, "
            f"and this machine has {total / 1e9:,.1f} GB. {remedy}"
        )


def collect_rarely() -> None:
    """For processes of our own. At its usual pace, Python searches for garbage hundreds of times during imports."""
    gc.set_threshold(30_000, 5, 5)

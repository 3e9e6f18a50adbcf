"""End a child process, and all that it has started, when its owner ends: even if the owner is killed.

A watcher is this file run as a script, so it imports nothing from gxebridge. It waits for the end of a pipe that only
the owner holds. The child can't be trusted with that: R hears nothing while it samples.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

_watchers: set["subprocess.Popen[bytes]"] = set()


class Watcher:
    """Watches from its start until `end_child`.

    Parameters
    ----------
    child
        A process's id. If it leads a process group, the whole group ends with it.
    scratch
        A folder to remove after it.
    hears_ctrl_c
        Whether Ctrl-C ends the child at once. Python tells only its main thread, which may not be the child's owner.
    """

    def __init__(self, child: int, *, scratch: Path | None = None, hears_ctrl_c: bool = False) -> None:
        self._child = child
        self._scratch = str(scratch or "")
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(child), self._scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=not hears_ctrl_c,
        )
        _watchers.add(self._process)

    def end_child(self) -> None:
        """Only the first call acts, as the child's id may later be another process's."""
        try:
            _watchers.remove(self._process)
        except KeyError:
            return
        _end(self._child, self._scratch)
        self._process.kill()
        self._process.communicate()


def _end(child: int, scratch: str) -> None:
    for target in (child,) if sys.platform == "win32" else (-child, child):  # a negative id is a group's
        with contextlib.suppress(OSError):
            os.kill(target, getattr(signal, "SIGKILL", signal.SIGTERM))
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


def _disown() -> None:
    """A forked Python must let go of the pipes, or no watcher would see its owner go."""
    while _watchers:
        pipe = _watchers.pop().stdin
        assert pipe
        pipe.close()


def _watch(child: int, scratch: str) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        # An owner that ignores a signal (under nohup, say) wants its work to go on.
        if number and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        sys.stdin.buffer.read()
    finally:
        _end(child, scratch)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), sys.argv[2])
elif hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)

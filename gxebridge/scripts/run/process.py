"""Rscript as a child process whose output is shown and kept, and that can't outlive its owner."""

import codecs
import contextlib
import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from gxebridge.errors import BackendError
from gxebridge.support.watcher import Watcher

_GRACE = 2.0  # seconds for R to close its plots after an interrupt


@contextlib.contextmanager
def r_process(
    command: Sequence[str], *, folder: Path, environment: Mapping[str, str], log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Start R. However the block ends, R and all that it has started end with it."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL if os.isatty(0) else None,  # only the foreground group may read a terminal
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=environment,
            process_group=0,
        )
    except OSError as error:
        raise BackendError(f"{command[0]} can't be started: {error.strerror}. Run `gxebridge doctor`.") from error
    watcher = Watcher(process.pid)
    ended = threading.Event()
    relay = threading.Thread(target=_relay, args=(process, log, ended), daemon=True)
    with process:
        try:
            relay.start()
            yield process
        finally:
            try:
                _interrupt(process)
            finally:
                watcher.end_child()
                ended.set()
                relay.join()


def _interrupt(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE)


def _relay(process: subprocess.Popen[bytes], log: Path, ended: threading.Event) -> None:
    """Copy R's two streams to ours, and both to the log."""
    assert process.stdout
    assert process.stderr
    with selectors.DefaultSelector() as selector, log.open("wb", buffering=0) as kept:
        for pipe, stream in ((process.stdout, sys.stdout), (process.stderr, sys.stderr)):
            selector.register(pipe, selectors.EVENT_READ, _Echo(stream))
        while selector.get_map():
            ready = selector.select(timeout=0.1)
            if not ready and ended.is_set():  # a daemon of the script's may hold the pipes open
                return
            for key, _ in ready:
                chunk = os.read(key.fd, 1 << 16)
                if not chunk:
                    selector.unregister(key.fileobj)
                key.data.write(chunk)
                with contextlib.suppress(OSError):  # with a full disk, R must not be left waiting on its pipe
                    kept.write(chunk)


class _Echo:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write(self, chunk: bytes) -> None:
        with contextlib.suppress(OSError, ValueError):  # the reader has gone, as after `| head`; the log goes on
            self._stream.write(self._decoder.decode(chunk))
            self._stream.flush()

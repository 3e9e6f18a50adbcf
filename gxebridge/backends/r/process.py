"""One R worker process: start it, exchange a message, stop it."""

import json
import os
import selectors
import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gxebridge.backends.r import wire
from gxebridge.backends.r.locate import RInstall
from gxebridge.backends.r.rcode import r_sources
from gxebridge.errors import BackendError
from gxebridge.support.watcher import Watcher

OnLine = Callable[[str], None]


class Worker:
    def __init__(self, install: RInstall) -> None:
        self.install = install
        self._replies = bytearray()
        self._console = b""
        self._last_lines: deque[str] = deque(maxlen=8)
        self._scratch = Path(tempfile.mkdtemp(prefix="gxebridge-"))
        try:
            self._process: Any = subprocess.Popen(
                [install.python, "-I", Path(__file__).with_name("worker.py"), r_sources(), self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=self._scratch,
                env=install.environment() | {"TMPDIR": str(self._scratch)},
                process_group=0,  # which R's forked chains share
            )
        except OSError as error:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise BackendError(
                f"The Python for R, {install.python} ({install.source}), can't be started: {error.strerror}. "
                "Run `gxebridge doctor`."
            ) from error
        self._watcher = Watcher(self._process.pid, scratch=self._scratch, hears_ctrl_c=True)
        try:
            self.rpy2_version: str = self._receive(None)["rpy2"]
        except BaseException:
            self.stop()
            raise

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, function: str, arguments: dict[str, Any], on_line: OnLine | None) -> Any:
        self._last_lines.clear()
        try:
            request = json.dumps({"function": function, "arguments": wire.encode(arguments, self._scratch)})
            unsent = memoryview(request.encode() + b"\n")
            while unsent:
                unsent = unsent[self._process.stdin.write(unsent) :]
            return wire.decode(self._receive(on_line)["reply"], self._scratch)
        except OSError as error:
            raise self._failure(f"could not be reached ({error.strerror})") from error

    def stop(self) -> None:
        self._watcher.end_child()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _receive(self, on_line: OnLine | None) -> Any:
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ, "reply")
            selector.register(self._process.stderr, selectors.EVENT_READ, "console")
            while b"\n" not in self._replies:
                was_alive = self.alive
                if not was_alive:
                    self._watcher.end_child()  # its chains could talk on
                events = selector.select(timeout=0.1)
                for key, _ in events:
                    chunk = os.read(key.fd, 1 << 16)
                    if not chunk:
                        selector.unregister(key.fileobj)
                    elif key.data == "reply":
                        self._replies += chunk
                    else:
                        self._hear(chunk, on_line)
                if not was_alive and not events:
                    raise self._failure(f"ended without a reply (status {self._process.returncode})")
        line, _, self._replies = self._replies.partition(b"\n")
        try:
            return json.loads(line)
        except ValueError:
            raise self._failure(f"answered {bytes(line[:200])!r}, which is no reply") from None

    def _hear(self, chunk: bytes, on_line: OnLine | None) -> None:
        *lines, self._console = (self._console + chunk).split(b"\n")
        for raw in lines:
            line = raw.decode("utf-8", "replace").strip()
            if line:
                self._last_lines.append(line)
                if on_line is not None:
                    on_line(line)

    def _failure(self, what: str) -> BackendError:
        said = "".join(f"\n  {line}" for line in self._last_lines)
        return BackendError(
            f"The R worker {what}. It may have been killed, or have run out of memory; the next call starts "
            "a new one. If this repeats, run `gxebridge doctor`." + (f" Its last words:{said}" if said else "")
        )

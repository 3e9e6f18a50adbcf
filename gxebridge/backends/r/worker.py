"""The R worker: a script run by whichever Python has rpy2, so it imports nothing from gxebridge.

    python -I worker.py SOURCES SCRATCH

Requests come as JSON lines on stdin and replies go as JSON lines on the original stdout; all that R prints
goes to stderr. Arrays travel as .npy files in SCRATCH. `wire.py` describes the values.

The process splits in two. The child runs R, in a process group of its own that holds R's forked chains too.
The parent stays in the caller's group and kills the child's on Ctrl-C, on SIGTERM, when stdin closes or when
the child dies. R can't be trusted with that: embedded, it ignores signals while it samples.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import sys
import traceback
import uuid
from importlib import metadata
from pathlib import Path
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36


def supervise(child: int, scratch: Path, stop: list[int]) -> None:
    hangup = select.poll()
    hangup.register(0, select.POLLHUP)
    status = 0
    while not stop and not hangup.poll(50):
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            break
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-child, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    code = -stop[0] if stop else os.waitstatus_to_exitcode(status)
    os._exit(128 - code if code < 0 else code)


class Session:
    """Embedded R with our functions loaded."""

    def __init__(self, sources: Path, scratch: Path) -> None:
        import numpy
        import rpy2.rinterface as ri
        from rpy2.rinterface_lib import callbacks, embedded

        callbacks.consolewrite_print = callbacks.consolewrite_warnerror = self._print
        embedded.set_initoptions(("gxebridge", "--vanilla", "--no-echo"))
        ri.initr(interactive=False)
        self.np = numpy
        self.ri = ri
        self.scratch = scratch
        for path in sorted(sources.glob("*.R")):
            ri.baseenv["sys.source"](str(path), envir=ri.globalenv)

    @staticmethod
    def _print(text: str) -> None:
        os.write(2, text.encode("utf-8", "replace"))

    def call(self, function: str, arguments: Any) -> Any:
        return self.from_r(self.ri.globalenv["gx_call"](function, self.to_r(arguments)))

    def to_r(self, node: Any) -> Any:
        ri = self.ri
        if node is None:
            return ri.NULL
        kind = node["type"]
        if kind == "list":
            value = ri.ListSexpVector([self.to_r(item) for item in node["values"]])
        elif kind == "character":
            value = ri.StrSexpVector(node["values"])
        else:
            array = self._take(node["file"])
            vector = ri.FloatSexpVector if kind == "double" else ri.IntSexpVector
            value = vector.from_memoryview(memoryview(array)) if array.size else vector([])
            if kind == "logical":
                value = ri.baseenv["as.logical"](value)
        for name, attribute in node["attributes"].items():
            value = ri.baseenv["attr<-"](value, name, self.to_r(attribute))
        return value

    def from_r(self, value: Any) -> Any:
        ri = self.ri
        types = self.ri.RTYPES
        if value.typeof == types.NILSXP:
            return None
        kept = [name for name in value.list_attrs() if name in ("names", "dim", "levels", "class")]
        node: dict[str, Any] = {"attributes": {name: self.from_r(value.do_slot(name)) for name in kept}}
        if value.typeof == types.VECSXP:
            return node | {"type": "list", "values": [self.from_r(item) for item in value]}
        if value.typeof == types.STRSXP:
            texts = [None if item is ri.NA_Character else item for item in value]
            return node | {"type": "character", "values": texts}
        kind = {types.REALSXP: "double", types.INTSXP: "integer", types.LGLSXP: "logical"}[value.typeof]
        flat = ri.baseenv["as.double" if kind == "double" else "as.integer"](ri.baseenv["unclass"](value))
        name = f"{uuid.uuid4().hex}.npy"
        self.np.save(self.scratch / name, self.np.asarray(flat.memoryview() if len(flat) else []))
        return node | {"type": kind, "file": name}

    def _take(self, name: str) -> Any:
        array = self.np.load(self.scratch / name, allow_pickle=False)
        (self.scratch / name).unlink()
        return array


def serve(sources: Path, scratch: Path) -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    print(json.dumps({"pid": os.getpid()}), file=replies)
    session = Session(sources, scratch)
    print(json.dumps({"rpy2": metadata.version("rpy2")}), file=replies)
    for line in requests:
        request = json.loads(line)
        print(json.dumps({"reply": session.call(request["function"], request["arguments"])}), file=replies)


def main() -> None:
    sources, scratch = map(Path, sys.argv[1:])
    if sys.platform == "linux":  # so that chains whose parent was killed are reaped here
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stop: list[int] = []
    signals = [signal.SIGTERM]
    # A caller that ignores these (under nohup, say) wants its fit to go on.
    signals += [n for n in (signal.SIGINT, signal.SIGHUP) if signal.getsignal(n) is not signal.SIG_IGN]
    for number in signals:
        signal.signal(number, lambda received, _: stop.append(received))
    child = os.fork()
    with contextlib.suppress(OSError):  # both sides set it, so neither can run ahead of it
        os.setpgid(child, child)
    if child:
        supervise(child, scratch, stop)
    for number in signals:
        signal.signal(number, signal.SIG_DFL)
    try:
        serve(sources, scratch)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()

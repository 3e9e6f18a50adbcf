"""The R worker: a script run by whichever Python has rpy2, so it imports nothing from gxebridge.

    python -I worker.py SOURCES SCRATCH

Requests come as JSON lines on stdin and replies go as JSON lines on the original stdout; all that R prints
goes to stderr. Arrays travel as .npy files in SCRATCH. `wire.py` describes the values.
"""

import json
import os
import sys
import uuid
from importlib import metadata
from pathlib import Path
from typing import Any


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
    session = Session(sources, scratch)
    print(json.dumps({"rpy2": metadata.version("rpy2")}), file=replies)
    for line in requests:
        request = json.loads(line)
        print(json.dumps({"reply": session.call(request["function"], request["arguments"])}), file=replies)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))

"""Read what R's `saveRDS` writes (R Internals, "Serialization Formats"). Code in the file is skipped, never run.

The `rdata` library stops at the environments and raw vectors that every Stan fit holds.
"""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.errors import InputError
from gxebridge.trials import limits

_ARRAYS = {10: ("logical", ">i4"), 13: ("integer", ">i4"), 14: ("numeric", ">f8"), 15: ("complex", ">c16")}
_ARRAYS |= {24: ("raw", "u1")}
_CELLS = {2: "pairlist", 3: "function", 5: "promise", 6: "call", 17: "pairlist"}
_MARKERS = (241, 242, 250, 251, 252, 253)  # the standard environments, and missing or unbound values
_NULL, _NA_INTEGER, _LATIN1 = 254, -(2**31), 1 << 14


@dataclass(eq=False)
class RObject:
    """`value` is an array, a list of texts or objects, a symbol's name, or the (tag, object) pairs of a call."""

    type: str
    value: Any = None
    attributes: dict[str, "RObject"] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.type != "NULL"

    def __getitem__(self, name: str) -> "RObject":
        """A list's element, or else an attribute or S4 slot. As in R, what is not there is NULL."""
        names = self.attributes["names"].value if self.type == "list" and "names" in self.attributes else []
        return self.value[names.index(name)] if name in names else self.attributes.get(name, RObject("NULL", []))

    @property
    def classes(self) -> list[str]:
        return self.attributes["class"].value if "class" in self.attributes else [self.type]

    def array(self) -> np.ndarray:
        """Floats in R's shape, with NaN for NA."""
        values = np.asarray(self.value, dtype=float)
        if self.type != "numeric":
            values[values == _NA_INTEGER] = np.nan
        return values.reshape(self["dim"].value, order="F") if self["dim"] else values

    def labels(self, axis: int) -> list[str]:
        return self["dimnames"].value[axis].value if self["dimnames"] else []

    def table(self) -> pd.DataFrame:
        """A data frame's plain columns."""
        columns: dict[str, Any] = {}
        for name, column in zip(self.attributes["names"].value, self.value, strict=True):
            if "factor" in column.classes:
                codes = np.maximum(column.value, 0) - 1
                columns[name] = pd.Categorical.from_codes(codes, column["levels"].value, "ordered" in column.classes)
            elif column.type == "character":
                columns[name] = column.value
            elif column.type in ("logical", "integer", "numeric") and column.array().size == len(column.array()):
                values = pd.Series(column.array().ravel())
                columns[name] = values.astype("boolean") if column.type == "logical" else values
        return pd.DataFrame(columns)


def is_rds(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".rds", ".rdata", ".rda")


def read_rds(path: PathLike) -> RObject:
    content = limits.file_bytes(path)
    if content.startswith(b"X\n"):
        try:
            return _Reader(content[2:]).item()
        except (EOFError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). Save it again from R.") from error
    what = "is a workspace from save()" if content.startswith(b"RD") else "is not in R's usual rds format"
    raise InputError(f"{path} {what}. In R, write the one object with saveRDS(fit, 'fit.rds'), with no other options.")


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.stream = io.BytesIO(content)
        self.seen: list[RObject] = []
        self.unpacked = 0
        version, _, _ = self.integer(), self.integer(), self.integer()
        native = self.take(self.integer()).decode() if version == 3 else "UTF-8"
        self.encoding = "cp1252" if native.upper() in ("CP1252", "LATIN1", "ISO-8859-1", "ISO8859-1") else "utf-8"

    def take(self, size: int) -> bytes:
        if len(found := self.stream.read(size)) != size:
            raise EOFError("it ends too soon")
        return found

    def integer(self) -> int:
        return int.from_bytes(self.take(4), "big", signed=True)

    def attributes(self) -> dict[str, RObject]:
        return dict(self.item().value)

    def remember(self, found: RObject) -> RObject:
        self.seen.append(found)
        return found

    def item(self, flags: int | None = None) -> RObject:
        flags = self.integer() if flags is None else flags
        kind = flags & 255
        if kind == _NULL:
            return RObject("NULL", [])
        if kind in _MARKERS:
            return RObject("environment")
        if kind == 255:
            return self.seen[(flags >> 8 or self.integer()) - 1]
        if kind == 1:
            return self.remember(RObject("symbol", self.item().value))
        if kind in _CELLS:
            return self.cells(flags)
        if kind in (247, 248, 249):  # a package or a namespace, by name
            self.integer()
            return self.remember(RObject("environment", [self.item() for _ in range(self.integer())]))
        if kind == 4:
            found = self.remember(RObject("environment", self.integer()))
            for _ in ("enclosure", "frame", "hash table", "attributes"):
                self.item()
            return found
        if kind == 238:
            return self.compact()
        found = self.body(kind, flags)
        if flags & 512:
            found.attributes = self.attributes()
        return found

    def body(self, kind: int, flags: int) -> RObject:
        if kind in _ARRAYS:
            name, code = _ARRAYS[kind]
            return RObject(name, np.frombuffer(self.take(self.integer() * np.dtype(code).itemsize), code))
        if kind in (7, 8, 9):  # a built-in function's name, or one text
            size = self.integer()
            encoding = "cp1252" if flags & _LATIN1 else "utf-8" if flags & _LATIN1 << 1 else self.encoding
            return RObject("text", None if size < 0 else self.take(size).decode(encoding, "replace"))
        if kind in (16, 19, 20):
            items = [self.item() for _ in range(self.integer())]
            return RObject("character", [item.value for item in items]) if kind == 16 else RObject("list", items)
        if kind == 21:
            self.integer()
            self.skip_byte_code()
        elif kind in (22, 23):
            pointer = self.remember(RObject("pointer"))
            pointer.value = (self.item(), self.item()) if kind == 22 else None
        elif kind != 25:
            raise ValueError(f"it has an item of the unknown type {kind}")
        return RObject("object")

    def cells(self, flags: int) -> RObject:
        found = RObject(_CELLS[flags & 255], [])
        while flags & 255 in _CELLS:
            attributes = self.attributes() if flags & 512 else {}
            found.attributes = found.attributes or attributes
            found.value.append((self.item().value if flags & 1024 else None, self.item()))
            flags = self.integer()
        self.item(flags)
        return found

    def compact(self) -> RObject:
        """R stores sequences, and texts made from numbers, as recipes."""
        recipe, state, attributes = self.item().value[0][1].value, self.item(), self.attributes()
        if recipe in ("compact_intseq", "compact_realseq"):
            size, start, step = state.value
            self.unpacked += 8 * size
            limits.check_bytes(self.unpacked, "It")
            return RObject("integer" if "int" in recipe else "numeric", start + step * np.arange(size), attributes)
        if recipe == "deferred_string":
            return RObject("character", [f"{value:.15g}" for value in state.value[0][1].array().ravel("F")], attributes)
        if recipe.startswith("wrap_"):
            inner = state.value[0][1] if state.type == "pairlist" else state.value[0]
            return RObject(inner.type, inner.value, attributes)
        return RObject("object")

    def skip_byte_code(self) -> None:
        self.item()
        for _ in range(self.integer()):
            if (kind := self.integer()) == 21:
                self.skip_byte_code()
            else:
                self.skip_constant(kind)

    def skip_constant(self, kind: int) -> None:
        while kind in (2, 6, 239, 240, 244):
            if kind == 244:  # a cell that is used again later
                _, kind = self.integer(), self.integer()
            if kind in (239, 240):
                self.item()
            self.item()
            self.skip_constant(self.integer())
            kind = self.integer()
        if kind == 243:
            self.integer()
        else:
            self.item()

"""Read what R's `saveRDS` and `save` write (R Internals, "Serialization Formats"). Code is skipped, never run.

The `rdata` library stops at the environments and raw vectors that every Stan fit holds.
"""

import codecs
import io
import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, warn
from gxebridge.formats import limits
from gxebridge.formats.decoding import decode
from gxebridge.support.files import PathLike

_START = re.compile(rb"(RD[XAB][23]\r?\n)?(?P<format>X\n(?=\0\0\0)|B\n(?=[\2\3]\0)|A\r?\n(?=[23]\r?\n\d{6}))")
_NA_INTEGER = -(2**31)
_HAS_ATTRIBUTES = 1 << 9
_HAS_TAG = 1 << 10
_IN_LATIN1 = 1 << 14
_IN_UTF8 = 1 << 15


class _Kind(IntEnum):
    """R's numbers for the items of a stream."""

    SYMBOL = 1
    PAIRLIST = 2
    FUNCTION = 3
    ENVIRONMENT = 4
    PROMISE = 5
    CALL = 6
    SPECIAL = 7
    BUILTIN = 8
    TEXT = 9
    LOGICAL = 10
    INTEGER = 13
    NUMERIC = 14
    COMPLEX = 15
    CHARACTER = 16
    DOTS = 17
    LIST = 19
    EXPRESSION = 20
    BYTE_CODE = 21
    POINTER = 22
    WEAK_REFERENCE = 23
    RAW = 24
    S4 = 25
    COMPACT = 238
    PAIRLIST_WITH_ATTRIBUTES = 239
    CALL_WITH_ATTRIBUTES = 240
    REUSED_CELL = 243
    CELL_TO_REUSE = 244
    NULL = 254
    REFERENCE = 255


ATOMIC = ("logical", "integer", "numeric", "character")
_STANDARD_ENVIRONMENTS = (241, 242, 250, 251, 252, 253)  # and missing or unbound values
_NAMED_ENVIRONMENTS = (247, 248, 249)  # a package or a namespace
_ARRAYS = {_Kind.LOGICAL: "i4", _Kind.INTEGER: "i4", _Kind.NUMERIC: "f8", _Kind.COMPLEX: "c16", _Kind.RAW: "u1"}
_CELLS = (_Kind.PAIRLIST, _Kind.FUNCTION, _Kind.PROMISE, _Kind.CALL, _Kind.DOTS)
_CELLS_WITH_ATTRIBUTES = (_Kind.PAIRLIST_WITH_ATTRIBUTES, _Kind.CALL_WITH_ATTRIBUTES)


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
        values = np.array(self.value, dtype=float)
        # R's own NA is a NaN that signals, so NumPy would warn at any sum with it.
        values[np.isnan(values) if self.type == "numeric" else values == _NA_INTEGER] = np.nan
        return values.reshape(self["dim"].value, order="F") if self["dim"] else values

    def labels(self, axis: int) -> list[str]:
        return self["dimnames"].value[axis].value if self["dimnames"] else []

    def series(self) -> pd.Series:
        """The values of a factor or a plain vector. A date is its number of days, as it is in R's models."""
        if "factor" in self.classes:
            codes = np.maximum(self.value, 0).astype(int) - 1
            return pd.Series(pd.Categorical.from_codes(codes, self["levels"].value, "ordered" in self.classes))
        if self.type == "character":
            return pd.Series(self.value, dtype=object)
        numbers = pd.Series(self.array().ravel("F"))
        return numbers.astype("boolean") if self.type == "logical" else numbers

    def row_names(self) -> pd.Index:
        """Of a data frame."""
        names = self.attributes["row.names"]
        if names.type == "character":
            return pd.Index(names.value)
        if np.isnan(names.array()[:1]).any():  # R's short form of 1:n
            return pd.RangeIndex(1, abs(int(names.value[1])) + 1)
        return pd.Index(names.array().astype(int))

    def table(self) -> pd.DataFrame:
        """A data frame's plain columns, with its rows counted from 0. Lists and wide matrices are left out."""
        rows = pd.RangeIndex(len(self.row_names()))
        columns = zip(self.attributes["names"].value, self.value, strict=True)
        plain = [(name, item) for name, item in columns if item.type in ATOMIC and len(item.value) == len(rows)]
        table = pd.DataFrame({place: item.series() for place, (_, item) in enumerate(plain)}, rows)
        return table.set_axis([name for name, _ in plain], axis=1)  # R's names may be alike


def is_r_data(content: bytes) -> bool:
    return _START.match(content) is not None


def is_workspace(content: bytes) -> bool:
    """Whether `save` wrote it, so that it holds a pairlist of named objects."""
    return content.startswith(b"RD") and is_r_data(content)


def parse(content: bytes, path: PathLike) -> RObject:
    start = _START.match(content)
    if start is None:
        raise InputError(f"{path} is not in R's rds format. In R, write the one object with saveRDS().")
    body = content[start.end() :]
    form = start["format"][:1]
    stream = _TextStream(body) if form == b"A" else _BinaryStream(body, ">" if form == b"X" else "<")
    try:
        reader = _Reader(stream, path)
        top = reader.item()
    except InputError:
        raise
    except (EOFError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise damaged(path, error) from error
    if reader.guessed:
        warn(
            f"{path} does not state its encoding. Check these labels, which rest on a guess: "
            f"{listing(reader.guessed.values())}. In R, enc2utf8() settles them."
        )
    return top


def damaged(path: PathLike, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({type(error).__name__}: {error}). Save it again from R.")


class _BinaryStream:
    def __init__(self, content: bytes, byte_order: str) -> None:
        self._content = io.BytesIO(content)
        self._byte_order = byte_order

    def integer(self) -> int:
        return int.from_bytes(self.text(4), "big" if self._byte_order == ">" else "little", signed=True)

    def array(self, code: str, size: int) -> np.ndarray:
        return np.frombuffer(self.text(size * np.dtype(code).itemsize), self._byte_order + code)

    def text(self, size: int) -> bytes:
        content = self._content.read(size)
        if len(content) != size:
            raise EOFError("it ends too soon")
        return content


class _TextStream:
    """What `ascii = TRUE` writes: a value to a line."""

    def __init__(self, content: bytes) -> None:
        self._lines = io.BytesIO(content)

    def integer(self) -> int:
        line = self._line()
        return _NA_INTEGER if line == b"NA" else int(line)

    def array(self, code: str, size: int) -> np.ndarray:
        if code == "c16":
            return self.array("f8", 2 * size).view(code)
        read = {"i4": self.integer, "f8": self._real, "u1": lambda: int(self._line(), 16)}[code]
        return np.array([read() for _ in range(size)], dtype=code)

    def text(self, size: int) -> bytes:
        escaped = self._line().replace(rb"\?", b"?")  # the one escape of C that Python lacks
        return escaped.decode("unicode_escape").encode("latin-1")

    def _real(self) -> float:
        line = self._line().decode()
        if line == "NA":
            return np.nan
        return float.fromhex(line) if "0x" in line else float(line)

    def _line(self) -> bytes:
        line = self._lines.readline()
        if not line:
            raise EOFError("it ends too soon")
        return line.rstrip(b"\r\n")


class _Reader:
    def __init__(self, stream: _BinaryStream | _TextStream, path: PathLike) -> None:
        self.guessed: dict[bytes, str] = {}  # the texts whose encoding is neither stated nor Unicode
        self._stream = stream
        self._integer = stream.integer
        self._path = path
        self._seen: list[RObject] = []
        self._unpacked_bytes = 0
        version = self._integer()
        stream.array("i4", 2)  # the R that wrote it, and the oldest that can read it
        self._native_encoding = _known(stream.text(self._integer()).decode()) if version == 3 else None

    def item(self, flags: int | None = None) -> RObject:
        flags = self._integer() if flags is None else flags
        kind = flags & 255
        if kind == _Kind.NULL:
            return RObject("NULL", [])
        if kind in _STANDARD_ENVIRONMENTS:
            return RObject("environment")
        if kind == _Kind.REFERENCE:
            return self._seen[(flags >> 8 or self._integer()) - 1]
        if kind == _Kind.SYMBOL:
            return self._remember(RObject("symbol", self.item().value))
        if kind in _CELLS:
            return self._cells(flags)
        if kind in _NAMED_ENVIRONMENTS:
            self._integer()
            return self._remember(RObject("environment", self._items()))
        if kind == _Kind.ENVIRONMENT:
            environment = self._remember(RObject("environment", self._integer()))
            for _ in ("enclosure", "frame", "hash table", "attributes"):
                self.item()
            return environment
        if kind == _Kind.COMPACT:
            return self._compact()
        body = self._body(_Kind(kind), flags)
        if flags & _HAS_ATTRIBUTES:
            body.attributes = self._attributes()
        return body

    def _items(self) -> list[RObject]:
        return [self.item() for _ in range(self._integer())]

    def _attributes(self) -> dict[str, RObject]:
        return dict(self.item().value)

    def _remember(self, item: RObject) -> RObject:
        self._seen.append(item)
        return item

    def _body(self, kind: _Kind, flags: int) -> RObject:
        if kind in _ARRAYS:
            return RObject(kind.name.lower(), self._stream.array(_ARRAYS[kind], self._integer()))
        if kind in (_Kind.TEXT, _Kind.SPECIAL, _Kind.BUILTIN):
            size = self._integer()
            return RObject("text", None if size < 0 else self._decoded(self._stream.text(size), flags))
        if kind == _Kind.CHARACTER:
            return RObject("character", [item.value for item in self._items()])
        if kind in (_Kind.LIST, _Kind.EXPRESSION):
            return RObject("list", self._items())
        if kind == _Kind.BYTE_CODE:
            self._integer()
            self._skip_byte_code()
        elif kind == _Kind.POINTER:
            pointer = self._remember(RObject("pointer"))
            pointer.value = [self.item(), self.item()]
        elif kind == _Kind.WEAK_REFERENCE:
            self._remember(RObject("pointer"))
        elif kind != _Kind.S4:
            raise ValueError(f"it has an item of the type {kind.name} out of place")
        return RObject("object")

    def _decoded(self, content: bytes, flags: int) -> str:
        if flags & _IN_LATIN1:
            return content.decode("cp1252", "backslashreplace")  # which is what R means by latin1
        encoding = "utf-8" if flags & _IN_UTF8 or content.isascii() else self._native_encoding
        if encoding is not None:
            return content.decode(encoding, "backslashreplace")
        if content in self.guessed:
            return self.guessed[content]
        decoded = decode(content, self._path)
        if decoded.is_a_guess:
            self.guessed[content] = decoded.text
        return decoded.text

    def _cells(self, flags: int) -> RObject:
        kind = _Kind(flags & 255)
        chain = RObject("pairlist" if kind == _Kind.DOTS else kind.name.lower(), [])
        while flags & 255 in _CELLS:
            attributes = self._attributes() if flags & _HAS_ATTRIBUTES else {}
            chain.attributes = chain.attributes or attributes
            tag = self.item().value if flags & _HAS_TAG else None
            chain.value.append((tag, self.item()))
            flags = self._integer()
        self.item(flags)
        return chain

    def _compact(self) -> RObject:
        """R stores sequences, and texts made from numbers, as recipes."""
        recipe = self.item().value[0][1].value
        state = self.item()
        attributes = self._attributes()
        if recipe in ("compact_intseq", "compact_realseq"):
            size, start, step = state.value
            self._unpacked_bytes += 8 * size  # three numbers can ask for any amount of memory
            limits.check_bytes(self._unpacked_bytes, self._path)
            return RObject("integer" if "int" in recipe else "numeric", start + step * np.arange(size), attributes)
        if recipe == "deferred_string":
            numbers = state.value[0][1].array().ravel("F")
            return RObject("character", [None if np.isnan(x) else f"{x:.15g}" for x in numbers], attributes)
        if recipe.startswith("wrap_"):
            inner = state.value[0][1] if state.type == "pairlist" else state.value[0]
            return RObject(inner.type, inner.value, attributes)
        return RObject("object")

    def _skip_byte_code(self) -> None:
        self.item()
        for _ in range(self._integer()):
            kind = self._integer()
            if kind == _Kind.BYTE_CODE:
                self._skip_byte_code()
            else:
                self._skip_constant(kind)

    def _skip_constant(self, kind: int) -> None:
        while kind in (_Kind.PAIRLIST, _Kind.CALL, _Kind.CELL_TO_REUSE, *_CELLS_WITH_ATTRIBUTES):
            if kind == _Kind.CELL_TO_REUSE:
                self._integer()
                kind = self._integer()
            if kind in _CELLS_WITH_ATTRIBUTES:
                self.item()
            self.item()
            self._skip_constant(self._integer())
            kind = self._integer()
        if kind == _Kind.REUSED_CELL:
            self._integer()
        else:
            self.item()


def _known(encoding: str) -> str | None:
    """None for a name that Python does not know, and for the ASCII of a session with no locale, which says nothing."""
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        return None
    return None if name == "ascii" else name

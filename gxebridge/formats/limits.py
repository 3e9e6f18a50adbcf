"""The sizes past which a file is refused. All are far above any real trial."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from pathlib import Path

from gxebridge.errors import InputError
from gxebridge.support.files import PathLike

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PACKERS = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\0": lzma, b"\x28\xb5\x2f\xfd": zstd}
MOST_BYTES = 1_000_000_000  # of a file, and of what it unpacks to
MOST_ROWS = 5_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000


def check_bytes(size: int, path: PathLike, most: int | None = None) -> None:
    most = most or MOST_BYTES
    if size > most:
        raise InputError(
            f"{path} holds more than {most / 1e6:,.0f} MB when unpacked, which is the limit. "
            "Save only the trial's own rows and columns in a new file."
        )


def check_shape(rows: int, columns: int, path: PathLike) -> None:
    sizes = {"rows": (rows, MOST_ROWS), "columns": (columns, MOST_COLUMNS), "cells": (rows * columns, MOST_CELLS)}
    for what, (size, most) in sizes.items():
        if size > most:
            raise InputError(
                f"{path} reaches row {rows:,} and column {columns:,}, and the limit is {most:,} {what}. "
                "Delete stray cells and unused columns, or split the trial."
            )


def file_bytes(path: PathLike, most: int | None = None) -> bytes:
    """The file's content, unpacked if it is gzip, bzip2, xz or zstd."""
    try:
        check_bytes(Path(path).stat().st_size, path, most)
        with Path(path).open("rb") as file:
            content = _limited(file, path, most)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    for magic, packer in _PACKERS.items():
        if content.startswith(magic):
            try:
                with packer.open(io.BytesIO(content)) as file:
                    return _limited(file, path, most)
            except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
                raise InputError(f"{path} is damaged and can't be unpacked ({error}). Save it again.") from error
    return content


def _limited(file: io.BufferedIOBase, path: PathLike, most: int | None) -> bytes:
    content = io.BytesIO()
    while chunk := file.read(1 << 22):
        content.write(chunk)
        check_bytes(content.tell(), path, most)
    return content.getvalue()

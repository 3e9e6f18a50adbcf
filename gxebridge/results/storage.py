"""The `.gxe` file: a zip of a JSON manifest, JSON tables, netCDF draws and arrays. docs/interface.md has the format."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.results.draws import draws_array, draws_table
from gxebridge.support.files import PathLike
from gxebridge.support.output import replacing_file
from gxebridge.support.version import __version__

FORMAT_VERSION = 3
MOST_GROWTH = 4_000_000_000  # bytes that unpacking may add; draws are stored as they are, and add none
_MANIFEST = "manifest.json"
LARGE_ARRAY = 10_000  # numbers, from which an array is a member of its own


@dataclass(frozen=True, eq=False)
class Draws:
    """Marks a table as draws, to be stored as netCDF."""

    table: pd.DataFrame


def array_member(array: np.ndarray) -> str:
    """An array is named by its content. So fits that share it store it once, and an R script can find it."""
    return f"arrays/{hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()[:16]}.npy"


def _npy(array: np.ndarray) -> memoryview:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getbuffer()


def write(path: PathLike, kind: str, content: Mapping[str, Any]) -> None:
    with replacing_file(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:

        def member(value: Draws | pd.DataFrame | np.ndarray) -> object:
            number = len(archive.namelist())
            if isinstance(value, Draws):
                # Draws hardly compress, and trying would take most of the time.
                name = f"draws/{number}.nc"
                archive.writestr(name, _netcdf(value.table), zipfile.ZIP_STORED)
            elif isinstance(value, pd.DataFrame):
                name = f"tables/{number}.json"
                archive.writestr(name, json.dumps(_typed(value), allow_nan=False))
            elif value.size >= LARGE_ARRAY:
                name = array_member(value)
                if name not in archive.namelist():
                    archive.writestr(name, _npy(value), zipfile.ZIP_STORED)
            else:
                return value.tolist()  # NumPy's numbers and small arrays
            return {"$member": name}

        manifest = {"format": "gxe", "format_version": FORMAT_VERSION, "gxebridge": __version__, "type": kind}
        archive.writestr(_MANIFEST, json.dumps(manifest | {"content": content}, default=member, indent=1))


def read(path: PathLike) -> tuple[int, str, dict[str, Any]]:
    """The format, the type of what was saved, and its content with tables and draws as DataFrames."""
    try:
        with zipfile.ZipFile(path) as archive:
            room = Path(path).stat().st_size + MOST_GROWTH

            def unpack(name: str) -> bytes:
                nonlocal room
                member = archive.getinfo(name)
                room -= member.file_size
                if room < 0:
                    raise InputError(
                        f"{path} unpacks to over {MOST_GROWTH / 1e9:g} GB more than its own size, which is the limit. "
                        "No analysis writes such a file: run it again."
                    )
                with archive.open(member) as file:
                    return file.read(member.file_size)

            def resolve(entry: dict[str, Any]) -> Any:
                if list(entry) != ["$member"] or not str(entry["$member"]).startswith(("tables/", "draws/", "arrays/")):
                    return entry
                stored = unpack(entry["$member"])
                if entry["$member"].endswith(".npy"):
                    return np.load(io.BytesIO(stored), allow_pickle=False)
                return _from_netcdf(stored) if entry["$member"].endswith(".nc") else _table(json.loads(stored))

            text = unpack(_MANIFEST)
            header = json.loads(text)
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} was saved by gxebridge {header.get('gxebridge')} in format {header['format_version']}, "
                    f"and this version reads up to format {FORMAT_VERSION}. Upgrade gxebridge."
                )
            return header["format_version"], header["type"], json.loads(text, object_hook=resolve)["content"]
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except Exception as error:  # zipfile, zlib, json and HDF5 each have their own ways to fail
        raise damaged(path, error) from error


def outline(path: PathLike) -> dict[str, Any]:
    """The content without its tables, draws and arrays. Empty if the file is not there, or does not open."""
    try:
        with zipfile.ZipFile(path) as archive:
            return dict(json.loads(archive.read(_MANIFEST))["content"])
    except Exception:  # as in `read`
        return {}


def damaged(path: PathLike, error: Exception) -> InputError:
    return InputError(f"{path} is damaged, or is not a .gxe file ({type(error).__name__}: {error}).")


def _netcdf(table: pd.DataFrame) -> memoryview:
    import h5netcdf
    import h5py

    values, names = draws_array(table)
    odd = [name for name in names if re.search("[\0\ud800-\udfff]", name)]
    if odd:
        raise InputError(f"The names {listing(odd)} hold characters that a file can't. Correct those labels.")
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        file.dimensions = dict(zip(("parameter", "chain", "draw"), values.shape, strict=True))
        file.create_variable("parameter", ("parameter",), h5py.string_dtype(), np.array(names, dtype=object))
        file.create_variable("value", ("parameter", "chain", "draw"), data=values)
    return buffer.getbuffer()


def _from_netcdf(stored: bytes) -> pd.DataFrame:
    import h5py

    with h5py.File(io.BytesIO(stored), "r") as file:

        def plain(name: str) -> h5py.Dataset:
            # HDF5 can also point into other files, and load compression plug-ins.
            if isinstance(file.get(name, getlink=True), h5py.HardLink):
                data = file[name]
                if not (data.chunks or data.external or data.is_virtual or data.nbytes > len(stored)):
                    return data
            raise ValueError(f"{name} is not a plain array")

        return draws_table(plain("value")[...], list(plain("parameter").asstr()[...]))


def _column(column: pd.Series) -> dict[str, Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = {"levels": column.cat.categories.tolist(), "ordered": bool(column.cat.ordered)}
        return {"type": "category", **levels, "values": column.cat.codes.tolist()}
    kind = str(column.dtype) if column.dtype.kind in "biuf" else "text"
    values = column.astype(object).where(column.notna(), None).tolist()
    as_text = [v is not None and (kind == "text" or v in (np.inf, -np.inf)) for v in values]
    return {"type": kind, "values": [str(v) if text else v for v, text in zip(values, as_text, strict=True)]}


def _series(column: dict[str, Any]) -> pd.api.extensions.ExtensionArray:
    if column["type"] == "category":
        return pd.Categorical.from_codes(column["values"], column["levels"], ordered=column["ordered"])
    if column["type"] == "text":
        return pd.Series(column["values"], dtype=object).infer_objects().array
    return pd.Series([float(v) if isinstance(v, str) else v for v in column["values"]], dtype=column["type"]).array


def _typed(table: pd.DataFrame) -> dict[str, Any]:
    index = None if table.index.equals(pd.RangeIndex(len(table))) else table.index.to_flat_index().to_series()
    return {
        "index": None if index is None else {"name": table.index.name} | _column(index),
        "columns": [{"name": name} | _column(column) for name, column in table.items()],
    }


def _table(stored: dict[str, Any]) -> pd.DataFrame:
    index = stored["index"] and pd.Index(_series(stored["index"]), name=stored["index"]["name"])
    return pd.DataFrame({column["name"]: _series(column) for column in stored["columns"]}, index=index)

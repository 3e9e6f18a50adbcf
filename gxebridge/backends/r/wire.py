"""Values on their way to and from the R worker.

A node is null, or a typed R vector with its attributes. Numbers go through .npy files, so none is rounded.

| Python | R |
|---|---|
| None | NULL |
| bool, int, float, str | a vector of length one |
| ndarray | a vector, matrix or array |
| Categorical | a factor |
| list, tuple | a list |
| dict | a named list |
| DataFrame | a data frame |

From R, every atomic vector comes back as an array, whatever its length. Integers and logicals with missing
values come back as pandas' nullable arrays.
"""

import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_NA_INTEGER = np.iinfo(np.int32).min


def encode(value: Any, folder: Path) -> Any:
    def node(kind: str, content: dict[str, Any], attributes: dict[str, Any]) -> dict[str, Any]:
        return {"type": kind, **content, "attributes": {k: encode(v, folder) for k, v in attributes.items()}}

    def numbers(kind: str, array: np.ndarray, attributes: dict[str, Any]) -> dict[str, Any]:
        name = f"{uuid.uuid4().hex}.npy"
        np.save(folder / name, array.astype(np.float64 if kind == "double" else np.int32).ravel(order="F"))
        return node(kind, {"file": name}, attributes)

    if value is None:
        return None
    if isinstance(value, pd.DataFrame | dict):
        items = dict(value.items())
        attributes: dict[str, Any] = {"names": np.array(list(items), dtype=str)}
        if isinstance(value, pd.DataFrame):
            attributes |= {"class": "data.frame", "row.names": np.arange(1, len(value) + 1)}
        return node("list", {"values": [encode(item, folder) for item in items.values()]}, attributes)
    if isinstance(value, list | tuple):
        return node("list", {"values": [encode(item, folder) for item in value]}, {})
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(value)
        codes = np.where(factor.codes < 0, _NA_INTEGER, factor.codes.astype(np.int32) + 1)
        classes = np.array(["ordered", "factor"] if factor.ordered else ["factor"])
        return numbers("integer", codes, {"levels": factor.categories.to_numpy(dtype=str), "class": classes})
    array = np.asarray(value)
    if array.dtype.kind in "UO":
        return node("character", {"values": array.ravel().tolist()}, {})
    kind = {"b": "logical", "i": "integer", "u": "integer", "f": "double"}[array.dtype.kind]
    return numbers(kind, array, {"dim": np.array(array.shape)} if array.ndim > 1 else {})


def decode(node: Any, folder: Path) -> Any:
    if node is None:
        return None
    attributes = {name: decode(item, folder) for name, item in node["attributes"].items()}
    if node["type"] == "list":
        items = [decode(item, folder) for item in node["values"]]
        if "names" not in attributes:
            return items
        named = dict(zip(attributes["names"], items, strict=True))
        return pd.DataFrame(named) if "data.frame" in attributes.get("class", ()) else named
    if node["type"] == "character":
        return np.array(node["values"], dtype=object)
    array = np.load(folder / node["file"], allow_pickle=False)
    (folder / node["file"]).unlink()
    if node["type"] != "double":
        missing = array == _NA_INTEGER
        if "levels" in attributes:
            codes = np.where(missing, 0, array).astype(int) - 1
            ordered = "ordered" in attributes["class"]
            return pd.Categorical.from_codes(codes, list(attributes["levels"]), ordered=ordered)
        array = array.astype(bool if node["type"] == "logical" else np.int64)
        if missing.any():
            nullable = pd.array(array)
            nullable[missing] = pd.NA
            return nullable
    return array.reshape(attributes["dim"], order="F") if "dim" in attributes else array

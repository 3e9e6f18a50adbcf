"""Pieces of stand-alone R scripts."""

import math
import re
import textwrap
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.models.rsyntax import r_name, r_string


def literal(value: Any) -> str:
    """R code for a value. Text is always an escaped string."""
    if value is None:
        return "NULL"
    if type(value) is float and math.isfinite(value):  # most values, so first
        return _number(value)
    if isinstance(value, str):
        return r_string(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, Mapping):
        return f"list({arguments(value)})"
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return f"matrix({_wrapped(value.ravel(order='F'))}, {len(value)})"
    if isinstance(value, list | tuple | np.ndarray | pd.Series | pd.Index):
        return f"c({', '.join(map(literal, value))})"
    if pd.isna(value):
        return "NA"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return _number(float(value))


def _number(value: float) -> str:
    """R reads numbers in extended precision, which rounds a few of the shortest forms to the wrong double."""
    text = repr(value)
    return (text if float(np.longdouble(text)) == value else f"{value:.17g}").removesuffix(".0")


def arguments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{r_name(name)} = {literal(value)}" for name, value in values.items())


def _wrapped(values: Any) -> str:
    """A long vector over several lines; R's console reads at most 4,095 characters of one."""
    lines = [""]
    spelt = lru_cache(None, typed=True)(literal)  # codes and labels repeat
    for item in map(spelt, values.tolist() if hasattr(values, "tolist") else values):
        if len(lines[-1]) + len(item) > 100 and lines[-1]:
            lines.append("")
        lines[-1] += f"{item}, "
    body = "\n    ".join(line.rstrip() for line in lines).removesuffix(",")
    return f"c({body})" if len(lines) == 1 else f"c(\n    {body}\n  )"


def data_frame(name: str, table: pd.DataFrame) -> str:
    """R code that makes a data frame, with the same levels in the same order."""
    columns = []
    for label, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            make = "ordered" if column.cat.ordered else "factor"
            codes = _wrapped((column.cat.codes + 1).where(column.notna()))
            count = len(column.cat.categories)
            code = f"{make}({codes}, levels = 1:{count}, labels = {_wrapped(column.cat.categories)})"
        else:
            code = _wrapped(column)
        columns.append(f"  {r_string(str(label))} = {code},\n")
    return f"{name} <- data.frame(\n{''.join(columns)}  check.names = FALSE\n)"


def comment(text: str) -> str:
    return textwrap.fill(re.sub(r"\s", " ", text), 110, initial_indent="# ", subsequent_indent="# ")


def r_sources() -> Path:
    """The folder of our R functions: in the checkout, or inside an installed wheel."""
    package = Path(__file__).resolve().parents[2]
    packaged = package / "_r"
    return packaged if packaged.is_dir() else package.parent / "r"


def functions(*files: str) -> str:
    """The text of files in `r/`, so that a script runs the very code that the R backend does."""
    return "\n".join((r_sources() / name).read_text(encoding="utf-8") for name in files).rstrip()

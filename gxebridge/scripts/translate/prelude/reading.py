"""Tables as R reads them."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.factors import R_INTEGERS, r_factor

R_LOGICALS = {"TRUE": True, "true": True, "True": True, "T": True}
R_LOGICALS |= {"FALSE": False, "false": False, "False": False, "F": False}
R_KEYWORDS = "if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA"


def r_make_names(names: Any) -> list[str]:
    """Column names as R mends them: `plant height` becomes plant.height, and a second `id` becomes id.1."""
    valid = [name if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X" + name for name in names]
    valid = [re.sub(r"[^\w.]", ".", name) + "." * (name in R_KEYWORDS.split()) for name in valid]
    mended = list(valid)
    wanted = set(valid)
    taken: set[str] = set()
    for i in sorted(range(len(names)), key=lambda i: names[i] != valid[i]):
        copy = 0
        while mended[i] in taken or (copy and mended[i] in wanted):
            copy += 1
            mended[i] = f"{valid[i]}.{copy}"
        taken.add(mended[i])
    return mended


def r_fields(lines: list[str], sep: str, quote: str, comment: str) -> list[list[str]]:
    """The cells of each line that is not blank. Without `sep`, any white space parts them."""
    quoted = "".join(f"{re.escape(mark)}[^{re.escape(mark)}]*{re.escape(mark)}|" for mark in quote)
    if comment:
        lines = [re.sub(rf"({quoted}(?!))|{re.escape(comment)}.*", r"\1", line) for line in lines]
    if sep:
        marks: dict[str, Any] = {"quotechar": quote[0]} if quote else {"quoting": csv.QUOTE_NONE}
        rows = list(csv.reader((line + "\n" for line in lines), delimiter=sep, **marks))
    else:
        words = (re.findall(rf"{quoted}\S+", line) for line in lines)
        rows = [[word[1:-1] if word[0] in quote else word for word in row] for row in words]
    return [row for row in rows if row]


def r_typed(cells: pd.Series, kind: Any, dec: str, factors: bool, integers: bool) -> pd.Series:
    """A column of text as logicals or numbers, if all of it reads so. `kind` is its entry in colClasses."""
    if kind in ("character", "factor"):
        return r_factor(cells) if kind == "factor" else cells
    if isinstance(kind, str) and kind not in ("numeric", "double", "integer", "logical"):
        raise ValueError(f"The translation does not cover colClasses = {kind!r}. Use `gxebridge run`.")
    filled = cells.dropna().str.strip().loc[lambda text: text != ""]
    if len(filled) and filled.isin(R_LOGICALS).all():
        return filled.map(R_LOGICALS).reindex(cells.index).astype("boolean")
    digits = filled.map(lambda cell: cell.translate({ord("."): "?", ord(dec): "."})).to_numpy(str)
    try:  # R reads numbers in extended precision, which now and then changes the last bit
        numbers = pd.Series(digits.astype(np.longdouble).astype(float), filled.index)
    except ValueError:
        if isinstance(kind, str):
            raise
        return r_factor(cells) if factors else cells
    is_whole = filled.astype(str).str.fullmatch(r"[+-]?\d+").all() and (numbers.abs() < 2**31).all()
    if integers and is_whole and kind not in ("numeric", "double"):
        R_INTEGERS.extend(numbers[numbers % 100_000 == 0].unique())
    return numbers.reindex(cells.index)


def r_doubles(table: pd.DataFrame) -> pd.DataFrame:
    """A workbook gives R no integers."""
    return table.astype({name: float for name, column in table.items() if column.dtype.kind in "iu"})


def r_read_table(
    file: str | None = None,
    header: bool | None = True,
    sep: str = ",",
    quote: str = '"',
    dec: str = ".",
    na_strings: Any = ("NA",),
    factors: bool = False,
    check_names: bool = True,
    row_names: Any = None,
    col_names: Any = None,
    classes: Any = None,
    skip: int = 0,
    nrows: int = -1,
    strip_white: bool = False,
    comment: str = "",
    encoding: str = "utf-8-sig",
    text: str = "",
    integers: bool = True,
) -> pd.DataFrame:
    """R's read.csv and read.table, with their rules for names, missing values and types. Rows count from 1."""
    if file is not None:
        text = Path(file).expanduser().read_text(encoding, "backslashreplace")
    rows = r_fields(text.split("\n")[int(skip) :], sep, quote, comment)
    width = max(map(len, rows))
    unnamed_first = header is not False and len(rows[0]) == width - 1
    names = [name.strip() for name in rows.pop(0)] if header or unnamed_first else [f"V{i + 1}" for i in range(width)]
    names = names if col_names is None else list(col_names)
    names = ["row.names"] * unnamed_first + (r_make_names(names) if check_names else names)
    rows = [row + [""] * (width - len(row)) for row in (rows if nrows < 0 else rows[: int(nrows)])]
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), names, dtype=object)
    if strip_white:
        cells = cells.map(str.strip)
    kinds = pd.Series([None] if classes is None else classes, dtype=object)
    if kinds.index.inferred_type != "string":
        kinds = pd.Series(np.resize(kinds, len(names)), names)
    labels = cells.index
    if row_names or (unnamed_first and row_names is None):
        labels = pd.Index(cells.pop(row_names if isinstance(row_names, str) else names[int(row_names or 1) - 1]))
    missing = [cell if isinstance(cell, str) else f"{cell:g}" for cell in na_strings]
    cells = cells.drop(columns=kinds.index[kinds == "NULL"])
    kind_of = kinds.to_dict()
    columns = [
        r_typed(cell.mask(cell.isin(missing)), kind_of.get(name), dec, factors, integers)
        for name, cell in cells.items()
    ]
    return pd.concat(columns, axis=1).set_axis(cells.columns, axis=1).set_axis(labels).rename_axis(None)

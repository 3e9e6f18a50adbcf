"""Tables as R reads them."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.migrate.prelude.factors import (
    r_factor,
)

R_LOGICALS = {"TRUE": True, "true": True, "True": True, "T": True}
R_LOGICALS |= {"FALSE": False, "false": False, "False": False, "F": False}
R_KEYWORDS = "if else repeat while function for next break in TRUE FALSE NULL Inf NaN NA"


def r_make_names(names: Any) -> list[str]:
    """Column names as R mends them: `plant height` becomes plant.height."""
    valid = [name if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X" + name for name in names]
    valid = [re.sub(r"[^\w.]", ".", name) + "." * (name in R_KEYWORDS.split()) for name in valid]
    found: dict[int, str] = {}
    for i in sorted(range(len(names)), key=lambda i: names[i] != valid[i]):
        copies = (f"{valid[i]}.{k}" for k in range(1, 2 * len(names)) if f"{valid[i]}.{k}" not in valid)
        found[i] = next(name for name in (valid[i], *copies) if name not in found.values())
    return [found[i] for i in range(len(names))]


def r_read_table(
    file: str,
    header: bool | None = True,
    sep: str = ",",
    dec: str = ".",
    na_strings: Any = ("NA",),
    factors: bool = False,
    check_names: bool = True,
    row_names: Any = None,
    skip: int = 0,
    comment: str = "",
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """R's read.csv and read.table, with their rules for names, missing values and types. Rows count from 1."""
    lines = Path(file).read_text(encoding).split("\n")[skip:]
    if comment:
        lines = [re.sub(rf'("[^"]*")|{re.escape(comment)}.*', lambda found: found[1] or "", line) for line in lines]
    words = (re.findall(r""""([^"]*)"|'([^']*)'|(\S+)""", line) for line in lines)
    split = csv.reader((line + "\n" for line in lines), delimiter=sep) if sep else (map("".join, w) for w in words)
    rows = [row for row in map(list, split) if row]
    width = max(map(len, rows))
    unnamed_first = header is not False and len(rows[0]) == width - 1
    names = [name.strip() for name in rows.pop(0)] if header or unnamed_first else [f"V{i + 1}" for i in range(width)]
    names = ["row.names"] * unnamed_first + (r_make_names(names) if check_names else names)
    table = pd.DataFrame(rows, range(1, len(rows) + 1), names, dtype=object).fillna("")
    if unnamed_first or row_names is not None:
        table = table.set_index(row_names if isinstance(row_names, str) else names[(row_names or 1) - 1])
    for name, column in table.items():
        text = column.mask(column.isin(na_strings))
        filled = text.dropna().str.strip().loc[lambda cells: cells != ""]
        if len(filled) and filled.isin(R_LOGICALS).all():
            table[name] = filled.map(R_LOGICALS).reindex(table.index).astype("boolean")
            continue
        try:  # R reads numbers in extended precision, which now and then changes the last bit
            digits = filled.map(lambda cell: cell.translate({ord("."): "?", ord(dec): "."})).to_numpy(str)
            table[name] = pd.Series(digits.astype(np.longdouble).astype(float), filled.index)
        except ValueError:
            table[name] = r_factor(text) if factors else text
    return table.rename_axis(None)

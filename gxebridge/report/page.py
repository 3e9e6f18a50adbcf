"""The parts that a report is made of. Their text is escaped when the page is rendered."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gxebridge.results.result import Result

MOST_ROWS = 1500


@dataclass(frozen=True)
class Table:
    headers: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    caption: str
    folded: bool


@dataclass(frozen=True)
class FigureOf:
    """Stands for the named figure of a trait, or of all traits together."""

    name: str
    trait: str | None = None


Part = str | Table | FigureOf


@dataclass(frozen=True)
class Section:
    title: str
    parts: list[Part] = field(default_factory=list)


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if value == 0 or math.isinf(value) or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}".replace("-", "−")
    decimals = min(max(3 - math.floor(math.log10(abs(value))), 0), 3 if abs(value) >= 0.1 else 6)
    return f"{value:,.{decimals}f}".replace("-", "−")


def p_cell(p: float) -> str:
    return "" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def table(frame: pd.DataFrame, headers: Mapping[str, str], caption: str, *, folded: bool = False) -> Table:
    """The columns in `headers` that the frame has, under those headers."""
    frame = frame[[name for name in headers if name in frame]]
    if len(frame) > MOST_ROWS:
        caption += f" The first {MOST_ROWS:,} of {len(frame):,} rows; the spreadsheet has all."
    rows = [[cell(value) for value in row] for row in frame.head(MOST_ROWS).astype(object).itertuples(index=False)]
    numeric = [all(not row[i] or row[i][0] in "0123456789<>−" for row in rows) for i in range(frame.shape[1])]
    numeric = [
        is_number and name not in ("genotype", "environment") for is_number, name in zip(numeric, frame, strict=True)
    ]
    return Table([headers[name] for name in frame], numeric, rows, caption, folded)


def of_trait(result: Result, trait: str) -> dict[str, pd.DataFrame]:
    """The result's tables that have rows on one trait, cut to those rows."""
    cut = {name: t[t["trait"] == trait].reset_index(drop=True) for name, t in result.tables.items()}
    return {name: t for name, t in cut.items() if len(t)}

"""Tables as CSV in which no label is a spreadsheet's formula, and the way back to the labels as typed."""

import re
from collections.abc import Callable

import pandas as pd

# Apostrophes count too, so that a label that begins with one is not taken for an escaped one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER_OR_GAP = re.compile(r"[-+]?[\d.,]*(?:[eE][-+]?\d+)?")


def csv_text(table: pd.DataFrame, float_format: Callable[[float], str] | None = None) -> str:
    """A label that begins with =, +, - or @ gets an apostrophe before it."""
    harmless = table.copy(deep=False)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biuf" and _needs_escapes(column):
            harmless.isetitem(position, column.astype(object).map(_escaped))
    header = list(map(_escaped, table.columns))
    return harmless.to_csv(index=False, header=header, lineterminator="\n", float_format=float_format)


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _needs_escapes(column: pd.Series) -> bool:
    """A column of numbers stays one, even if they are held as text."""
    texts = [cell for cell in column.unique() if isinstance(cell, str)]
    return any(map(_FORMULA.match, texts)) and not all(map(_NUMBER_OR_GAP.fullmatch, texts))

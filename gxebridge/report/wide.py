"""Tables with a column for each year, site or environment, cut into pieces that fit a laptop's screen."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gxebridge.report import page

_LINE = 118  # characters that the page holds across
_PADDING = 1.7  # characters between columns
_FEWEST = 30  # characters that are left to the columns, however long the keys


def tables(
    keys: pd.DataFrame, headers: Mapping[str, str], columns: pd.DataFrame, caption: str, *, folded: bool = False
) -> list[page.Table]:
    """Each piece has the `keys` that `headers` names, and then some of `columns`, row for row under their labels."""
    keys = keys[[name for name in headers if name in keys]].reset_index(drop=True)
    # Users' labels may be anything, so the columns go by number.
    labels = {str(number): str(label) for number, label in enumerate(columns.columns)}
    frame = keys.join(columns.set_axis(list(labels), axis=1).reset_index(drop=True))
    names = {**headers, **labels}
    room = max(_LINE - sum(_width(names[name], frame[name]) for name in keys), _FEWEST)
    pieces = _pieces(np.array([_width(label, frame[name]) for name, label in labels.items()]), room)
    parts = []
    for number, piece in enumerate(pieces, start=1):
        shown = {name: names[name] for name in [*keys, *map(str, piece)]}
        place = f" Part {number} of {len(pieces)}." if len(pieces) > 1 else ""
        parts.append(page.table(frame, shown, caption + place, folded=folded))
    return parts


def _width(header: str, values: pd.Series) -> float:
    """Text wraps, so it needs the room of its longest word."""
    words = " ".join([header, *map(page.cell, values.drop_duplicates().astype(object))]).split()
    return max(map(len, words), default=0) + _PADDING


def _pieces(widths: np.ndarray, room: float) -> list[np.ndarray]:
    """The fewest runs of columns, about equal in number, that each fit."""
    positions = np.arange(len(widths))
    for count in range(max(math.ceil(widths.sum() / room), 1), len(widths)):
        pieces = np.array_split(positions, count)
        if all(widths[piece].sum() <= room for piece in pieces):
            return pieces
    return np.array_split(positions, max(len(widths), 1))

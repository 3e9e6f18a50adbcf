"""Turn a column of a trial into labels or numbers."""

import unicodedata

import numpy as np
import pandas as pd

from gxebridge._labels import NUMBER, as_factor, label
from gxebridge.errors import InputError

MISSING = ("", "NA", "na", "N/A", "NaN", "nan", ".", "*", "-")


def labels(column: pd.Series) -> pd.Series:
    """A factor of the labels as typed, apart from outer spaces and Unicode form. Blanks are missing."""
    factor = as_factor(column)
    tidy = [unicodedata.normalize("NFC", level).strip() or None for level in factor.cat.categories]
    values = pd.Series(np.array([*tidy, None], dtype=object)[factor.cat.codes], column.index, name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return values.astype(pd.CategoricalDtype(list(dict.fromkeys(filter(None, tidy)))))
    return as_factor(values, numeric_text=True)


def numbers(column: pd.Series) -> pd.Series:
    """The column as floats. Anything but a finite number or a usual mark for missing is an error."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(values)
    else:
        codes, distinct = pd.factorize(column)
        texts = [label(value).strip() for value in distinct] + [""]
        parsed = np.array([float(text) if NUMBER.fullmatch(text) else np.nan for text in texts])
        values = parsed[codes]
        wrong = (~np.isfinite(parsed) & ~np.isin(texts, MISSING))[codes]
    if wrong.any():
        found = label(column[wrong].iloc[0])
        others = f" (and {wrong.sum() - 1} more like it)" if wrong.sum() > 1 else ""
        comma = NUMBER.fullmatch(found.replace(",", "."))
        remedy = "Write decimals with a point" if comma else "Correct it, or leave it blank for a lost plot"
        raise InputError(
            f"The column {column.name!r} must hold numbers, but row {column.index[wrong][0]} has the text "
            f"{found!r}{others}. {remedy}."
        )
    return pd.Series(values, column.index, name=column.name)


def numbers_where_possible(column: pd.Series) -> pd.Series:
    """For a column with no role: numbers if all of it is numbers, and otherwise the text as it is."""
    try:
        return numbers(column)
    except InputError:
        return column

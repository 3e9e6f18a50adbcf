"""Text, factors and their order."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.support.labels import collation_key

R_INTEGERS: list[float] = []  # round numbers that a file gave R as integers


class RLevel(str):
    """One value of a factor. It is its label, but as an index it is its level's number."""

    number: int


def r_element(x: pd.Series, place: int) -> Any:
    value = x.iloc[place]
    if r_is_factor(x) and isinstance(value, str):
        value = RLevel(value)
        value.number = x.cat.categories.get_loc(value) + 1
    return value


def r_elements(x: pd.Series) -> list[Any]:
    return [r_element(x, place) for place in range(len(x))]


def r_text(value: Any, digits: int = 15) -> str:
    """One value as R writes it. A number that is no integer takes a power of ten where that is shorter: 1e+05."""
    if pd.isna(value):
        return "NA"
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str | int | np.integer):
        return str(value)
    if np.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0:.{digits - 1}e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    plain = f"{value + 0:.{max(0, len(mantissa.partition('.')[2]) - int(exponent))}f}"
    return plain if value in R_INTEGERS else min(plain, f"{mantissa}e{exponent}", key=len)


def r_keys(a: Any, b: Any) -> tuple[list[Any], list[Any]]:
    """What R compares to match the values of two vectors: their numbers, unless either has text."""
    a, b = list(a), list(b)
    as_key = r_text if any(isinstance(value, str) for value in a + b) else float
    first, second = ([None if pd.isna(value) else as_key(value) for value in values] for values in (a, b))
    return first, second


def r_character(x: pd.Series) -> pd.Series:
    return x.astype(object).map(r_text, na_action="ignore").astype(object)


def r_numeric(x: pd.Series) -> pd.Series:
    """As in R, a factor gives the positions of its levels, not their labels."""
    if x.dtype == "category":
        return (x.cat.codes + 1.0).where(x.notna())
    return pd.to_numeric(x, errors="coerce").astype(float)


def r_is_factor(x: Any) -> bool:
    return isinstance(x, pd.Series) and x.dtype == "category"


def r_codes(x: Any) -> Any:
    """What R sees of a factor where it ignores the levels. Anything else stays as it is."""
    if isinstance(x, RLevel):
        return x.number
    return r_numeric(x) if r_is_factor(x) else x


def r_labels(x: pd.Series) -> pd.Series:
    return r_character(x) if r_is_factor(x) else x


def r_levels(x: pd.Series) -> list[str]:
    """Text has none."""
    return list(x.cat.categories) if r_is_factor(x) else []


def r_sort(x: pd.Series, decreasing: bool = False) -> pd.Series:
    """Text sorts as in R's English locale: a A b B Ébano Z."""
    x = x.dropna()
    if x.dtype == "category" or x.dtype.kind in "biuf":
        return x.sort_values(ascending=not decreasing, kind="stable")
    return x.iloc[sorted(range(len(x)), key=lambda i: collation_key(x.iloc[i]), reverse=decreasing)]


def r_order(*keys: pd.Series, decreasing: bool = False) -> np.ndarray:
    """Positions from 1, with NA last."""
    ranks = [r_numeric(key if key.dtype.kind in "biuf" else r_as_factor(key)) for key in keys[::-1]]
    return np.lexsort([-rank if decreasing else rank for rank in ranks]) + 1


def r_arranged(*keys: pd.Series) -> np.ndarray:
    """As r_order, but text goes by its character codes, as in dplyr: A B Z a b."""
    return r_order(*(key if key.dtype.kind in "biuf" else key.astype("category") for key in keys))


def r_factor(x: pd.Series, levels: Any = None, labels: Any = None, ordered: bool | None = None) -> pd.Series:
    ordered = bool(x.dtype == "category" and x.cat.ordered) if ordered is None else ordered
    levels = r_sort(x.drop_duplicates()) if levels is None else pd.Series(list(levels)).dropna()
    levels = [r_text(level) for level in levels]
    labels = levels if labels is None else [r_text(label) for label in labels]
    names = r_character(x).map(dict(zip(levels, labels, strict=True)))
    return names.astype(pd.CategoricalDtype(list(dict.fromkeys(labels)), ordered))


def r_as_factor(x: pd.Series) -> pd.Series:
    return x if x.dtype == "category" else r_factor(x)


def r_relevel(x: pd.Series, first: Any) -> pd.Series:
    first = first if isinstance(first, str) else x.cat.categories[int(first) - 1]
    return x.cat.reorder_categories([first, *x.cat.categories.drop(first)])


def r_interaction(*columns: pd.Series, sep: str = ".") -> pd.Series:
    """In the levels, the first factor changes fastest."""
    factors = [r_as_factor(column) for column in columns]
    levels = pd.MultiIndex.from_product([factor.cat.categories for factor in factors[::-1]])
    labels = [None if pd.isna(list(row)).any() else sep.join(row) for row in zip(*factors, strict=True)]
    return r_factor(pd.Series(labels, columns[0].index), dict.fromkeys(sep.join(level[::-1]) for level in levels))


def r_droplevels(x: Any) -> Any:
    if isinstance(x, pd.DataFrame):
        return x.assign(**{name: r_droplevels(column) for name, column in x.items()})
    return x.cat.remove_unused_categories() if x.dtype == "category" else x


def r_equal(a: Any, b: Any) -> Any:
    """R's ==: NA where either side is, and by label if either is text or a factor."""
    if not isinstance(a, pd.Series):
        return r_equal(b, a) if isinstance(b, pd.Series) else r_equal(pd.Series([a]), b).iloc[0]
    b = pd.Series(b.array if isinstance(b, pd.Series) else b, a.index)
    x, y = (a, b) if a.dtype.kind in "biuf" and b.dtype.kind in "biuf" else (r_character(a), r_character(b))
    return (x == y).astype("boolean").mask(a.isna() | b.isna())


def r_in(x: pd.Series, values: Any) -> pd.Series:
    keys, known = r_keys(x, values)
    return pd.Series(map(set(known).__contains__, keys), x.index, bool)

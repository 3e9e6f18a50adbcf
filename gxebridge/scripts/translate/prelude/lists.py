"""R's lists. One without names is a Python list. Any other is a dict, in which a position stands for a missing name."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.building import r_c, r_cbind
from gxebridge.scripts.translate.prelude.factors import r_codes
from gxebridge.scripts.translate.prelude.parts import r_positions

R_NULL: list[str] = []  # the names of what has none


def r_is_null(x: Any) -> bool:
    return x is None or x is R_NULL


def r_labels_of(labels: pd.Index) -> list[str]:
    """The names of a vector, or of a matrix's rows or columns."""
    if any(isinstance(label, str) for label in labels):
        return [str(label) for label in labels]
    if list(labels) != list(range(len(labels))):
        raise ValueError("The translation can't tell whether R has names here. Set them, or use `gxebridge run`.")
    return R_NULL


def r_values(x: Any) -> list[Any]:
    return [value for _, value in r_pairs(x)]


def r_names(x: Any) -> list[str]:
    return [key if isinstance(key, str) else "" for key in x] if isinstance(x, dict) else R_NULL


def r_pairs(x: Any) -> list[tuple[Any, Any]]:
    if x is None:
        return []
    return list(x.items()) if isinstance(x, dict | pd.DataFrame) else list(enumerate(x, 1))


def r_list(pairs: Any) -> Any:
    entries: dict[Any, Any] = {}
    for position, (key, value) in enumerate(pairs, 1):
        is_name = isinstance(key, str) and key and key not in entries
        entries[key if is_name else position] = value
    return entries if any(isinstance(key, str) for key in entries) else list(entries.values())


def r_offset(position: float) -> int:
    if position < 1:
        raise IndexError(f"The translation covers a list's positions from 1, not {position}. Use `gxebridge run`.")
    return int(position) - 1


def r_item(x: Any, index: Any, partial: bool = False) -> Any:
    """R's x[[index]]. With `partial` it is x$index, for which the start of a name will do."""
    index = r_codes(index)
    if not isinstance(index, str):
        return r_values(x)[r_offset(index)]
    if index in r_names(x):
        return x[index]
    begun = [name for name in r_names(x) if partial and name.startswith(index)]
    return x[begun[0]] if len(begun) == 1 else None


def r_items(x: Any, index: Any) -> Any:
    """R's x[index], which is a list again."""
    pairs = r_pairs(x)
    places = r_positions(pd.Index([key if isinstance(key, str) else "" for key, _ in pairs]), index)
    return r_list(pairs[place] if place >= 0 else ("", None) for place in places)


def r_with_item(x: Any, index: Any, value: Any) -> Any:
    """The list after R's x[[index]] <- value, which may lengthen it. NULL takes the element out."""
    index = r_codes(index)
    pairs = r_pairs(x)
    keys = [key for key, _ in pairs]
    place = [*keys, index].index(index) if isinstance(index, str) else r_offset(index)
    if value is None:
        return r_list(pairs[:place] + pairs[place + 1 :])
    pairs += [(index, None)] * (place + 1 - len(pairs))
    pairs[place] = (pairs[place][0], value)
    return r_list(pairs)


def r_named_like(results: list[Any], x: Any) -> Any:
    """lapply() keeps the names of what it runs over."""
    keys = x.index if isinstance(x, pd.Series) else [key for key, _ in r_pairs(x)]
    return r_list(zip(keys, results, strict=True))


def r_named_by_text(results: Any, x: Any) -> Any:
    """sapply() names its results after the texts that it runs over."""
    is_text = getattr(x, "dtype", "") != "category" and all(isinstance(value, str) for value in x)
    return r_list(zip(x, results, strict=True)) if is_text and isinstance(results, list) else results


def r_arguments(x: Any) -> list[Any]:
    """A list's elements as the arguments of r_c, r_cbind or r_rbind."""
    return [{key: value} if isinstance(key, str) else value for key, value in r_pairs(x)]


def r_simplify(results: Any) -> pd.Series:
    return r_c(*r_arguments(results))


def r_side_by_side(results: Any) -> pd.DataFrame:
    """sapply() makes a column of each result."""
    columns = r_list((key, r_c(value)) for key, value in r_pairs(results))
    if len({np.size(column) for column in r_values(columns)}) > 1:
        raise ValueError("The translation expects results of one length here. R would give a list of them.")
    return r_cbind(*r_arguments(columns), matrix=True)

"""Draws as a labelled table and as an array, and the way between the two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.numerics.estimates import ESTIMATE, estimates


def draws_table(values: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """From (parameters, chains, draws) to a table indexed by chain and draw. No copy is made."""
    index = pd.MultiIndex.from_product([range(size) for size in values.shape[1:]], names=["chain", "draw"])
    return pd.DataFrame(values.reshape(len(values), -1).T, index=index, columns=list(names), copy=False)


def draws_array(source: Any) -> tuple[np.ndarray, list[str]]:
    """An array (parameters, chains, draws) and the parameters' names.

    The source is a Fit, a DataFrame, a Series, a dict of arrays (draws or chains × draws), an array (draws,
    draws × parameters or chains × draws × parameters), or a list of those with one chain each. A table's
    chains are told by an index level or a column named `chain`.
    """
    source = source if isinstance(source, pd.DataFrame) else getattr(source, "draws", source)
    if isinstance(source, pd.Series):
        source = source.to_frame("var1" if source.name is None else source.name)
    try:
        values, names = _convert(source)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Draws must be a Fit, a DataFrame, a dict or an array of numbers, in chains of one length: {error}"
        ) from error
    if values.size == 0:
        raise InputError("There are no draws.")
    if len(set(names)) < len(names):
        raise InputError(f"Parameters share a name: {listing({n for n in names if names.count(n) > 1})}.")
    broken = [name for name, row in zip(names, values, strict=True) if not np.isfinite(row).all()]
    if broken:
        raise InputError(f"The draws of {listing(broken)} hold missing or infinite values. Leave those out.")
    return values, names


def _convert(source: Any) -> tuple[np.ndarray, list[str]]:
    if isinstance(source, pd.DataFrame):
        return _from_table(source)
    if isinstance(source, Mapping):
        stacked = np.stack([np.atleast_2d(np.asarray(value, dtype=float)) for value in source.values()])
        if stacked.ndim > 3:
            raise InputError("Each entry of a dict of draws must be one parameter: draws, or chains × draws.")
        return stacked, [str(name) for name in source]
    if isinstance(source, list | tuple) and source and hasattr(source[0], "__len__"):
        chains = [draws_array(chain) for chain in source]
        if any(names != chains[0][1] for _, names in chains):
            raise InputError("The chains in the list must have the same parameters in the same order.")
        return np.concatenate([values for values, _ in chains], axis=1), chains[0][1]
    array = np.asarray(source, dtype=float)
    if not 1 <= array.ndim <= 3:
        raise InputError(f"An array of draws has 1 to 3 axes (chains, draws, parameters), not {array.ndim}.")
    array = array[:, None] if array.ndim == 1 else array
    values = np.moveaxis(array[None] if array.ndim == 2 else array, 2, 0)
    return values, [f"var{i + 1}" for i in range(len(values))]


def _from_table(table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    if "chain" in table.columns and "chain" not in table.index.names:
        table = table.set_index([name for name in ("chain", "draw") if name in table.columns])
    text = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    if text:
        raise InputError(f"Draws must be numbers, but {listing(text)} are not. Leave those columns out.")
    values = table.to_numpy(dtype=float, na_value=np.nan).T
    chains = 1
    if "chain" in table.index.names and len(table):
        codes = pd.factorize(table.index.get_level_values("chain"))[0]
        lengths = np.bincount(codes)
        if np.ptp(lengths):
            raise InputError(f"Chains must be of one length, but have {listing(lengths, quote=False)} draws.")
        chains = len(lengths)
        if (np.diff(codes) < 0).any():
            values = values[:, np.argsort(codes, kind="stable")]
    return values.reshape(len(values), chains, len(table) // chains), [str(name) for name in table.columns]


def estimate_table(values: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Mean, SD, median, 95% HPD interval, bulk ESS and R-hat of each parameter."""
    return pd.DataFrame(estimates(values), index=pd.Index(names, name="parameter"), columns=list(ESTIMATE))


def is_established(table: pd.DataFrame) -> pd.Series:
    """Whether each HPD interval leaves out zero."""
    return (table["lower"] > 0) | (table["upper"] < 0)

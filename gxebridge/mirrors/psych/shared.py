"""The data that psych's functions take, and the table of variance that they give."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import psych as _native
from gxebridge.backends.r import psych as _r
from gxebridge.errors import InputError, listing
from gxebridge.numerics import factors as _factors
from gxebridge.trials.values import numbers


@dataclass(frozen=True, eq=False)
class Data:
    table: pd.DataFrame
    values: np.ndarray
    observed: bool
    correlations: np.ndarray

    def factored(self, *, covar: bool) -> np.ndarray:
        """The correlations, or the covariances of the complete pairs."""
        if not covar:
            return self.correlations
        return pd.DataFrame(self.values).cov().to_numpy() if self.observed else self.values

    def for_the_engine(self, *, covar: bool) -> tuple[np.ndarray, bool]:
        """Values, and whether they are observations. With covar, psych 2.6 would still correlate observations."""
        return (self.factored(covar=True), False) if covar else (self.values, self.observed)

    def centred_scores(self, weights: np.ndarray | None) -> np.ndarray | None:
        """For weights that come from covariances."""
        if weights is None or not self.observed:
            return None
        return (self.values - np.nanmean(self.values, axis=0)) @ weights

    def trouble(self) -> str:
        """Why the correlations can't be inverted, if they can't."""
        rows, columns = self.table.shape
        smallest = _factors.eigenvalues(self.correlations)[-1]
        if smallest >= _factors.SINGULAR:
            return ""
        if self.observed and rows <= columns:
            return f"With {columns} variables and only {rows} rows, the correlation matrix is singular."
        if smallest < -_factors.SINGULAR:
            return "The correlation matrix has a negative eigenvalue, which rounding or missing values can cause."
        names = listing(self.table.columns[_factors.dependent(self.correlations)], 20)
        return f"The correlation matrix is singular, because {names} are linearly dependent."


def read(source: Any) -> Data:
    if not isinstance(source, pd.DataFrame) and np.ndim(source) != 2:
        raise InputError(f"Give a DataFrame or a two-dimensional array, not {type(source).__name__}.")
    table = pd.DataFrame(source)
    if min(table.shape) < 2:
        raise InputError(f"This needs at least two rows and two columns, not {table.shape[0]} by {table.shape[1]}.")
    x = np.column_stack([numbers(column) for _, column in table.items()])
    observed = x.shape[0] != x.shape[1] or not np.allclose(x, x.T, rtol=1e-8, atol=0, equal_nan=True)
    flat = ~(np.fmax.reduce(x) > np.fmin.reduce(x) if observed else x.diagonal() > 0)
    if flat.any():
        raise InputError(f"{listing(table.columns[flat])}: no variation, so no correlations. Leave these columns out.")
    correlations = _factors.correlations(x, observed)
    undefined = np.argwhere(np.isnan(correlations))
    if undefined.size:
        raise InputError(
            f"The correlation of {listing(table.columns[undefined[0]])} is missing, or rests on too few complete "
            "pairs. Leave one of them out."
        )
    return Data(table, x, observed, correlations)


def invertible(source: Any, purpose: str) -> Data:
    data = read(source)
    trouble = data.trouble()
    if trouble:
        raise InputError(f"{trouble} {purpose} needs its inverse: use fewer variables.")
    return data


def engine(backend: str) -> ModuleType:
    return _r if choose_backend(backend) == "r" else _native


def variance_table(squares: pd.Series, total: float) -> pd.DataFrame:
    """psych's `Vaccounted`, from the variance that each component or factor accounts for."""
    shares = {"SS loadings": squares, "Proportion Var": squares / total}
    if len(squares) > 1:
        shares["Cumulative Var"] = shares["Proportion Var"].cumsum()
        shares["Proportion Explained"] = squares / squares.sum()
        shares["Cumulative Proportion"] = shares["Proportion Explained"].cumsum()
    return pd.DataFrame(shares).T

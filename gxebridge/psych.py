"""R's psych package: principal components with varimax rotation, and two tests of whether data suit them.

Each function takes a DataFrame or an array. A square symmetric one is a correlation or covariance matrix; any other
has a row per observation, and its correlations come from the complete pairs.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.pymc import psych as _native
from gxebridge.backends.r import psych as _r
from gxebridge.errors import InputError, UnsupportedError, check_count, listing, warn
from gxebridge.fitting.choice import choose_backend
from gxebridge.numerics import factors as _factors
from gxebridge.trials.values import numbers

__all__ = ["KMO", "cortest_bartlett", "principal"]


@dataclass(frozen=True, eq=False, repr=False)
class _Principal:
    values: np.ndarray
    loadings: pd.DataFrame
    communality: pd.Series
    uniquenesses: pd.Series
    Vaccounted: pd.DataFrame
    weights: pd.DataFrame | None
    scores: pd.DataFrame | None

    def __repr__(self) -> str:
        table = self.loadings.assign(h2=self.communality, u2=self.uniquenesses)
        return f"Principal components\n{table.round(2)}\n\n{self.Vaccounted.round(2)}"


@dataclass(frozen=True, eq=False)
class _Adequacy:
    MSA: float
    MSAi: pd.Series


@dataclass(frozen=True)
class _Sphericity:
    chisq: float
    p_value: float
    df: int


def principal(r: Any, nfactors: int = 1, *, rotate: str = "varimax", backend: str = "auto") -> _Principal:
    """Principal components of the correlations: eigenvectors·√eigenvalues, rotated by "varimax" or "none".

    The result has all eigenvalues as `values`, and `loadings`, `communality`, `uniquenesses`, `Vaccounted`,
    `weights` (R⁻¹L) and, from observations, `scores`. Singular correlations give neither weights nor scores.
    """
    data = _read(r)
    if rotate not in ("varimax", "none"):
        raise UnsupportedError(f"The rotation {rotate!r} is not supported. Use 'varimax' or 'none'.")
    rank = int((_factors.eigenvalues(data.correlations) > _factors.SINGULAR).sum())
    if (nfactors := check_count("nfactors", nfactors)) > rank:
        raise InputError(f"nfactors must be at most {rank}, the rank of the correlation matrix, not {nfactors}.")
    if trouble := data.trouble():
        warn(f"{trouble} The loadings stand, but there are no weights or scores.")
    found = _engine(backend).principal(data.values, data.observed, nfactors, rotate, not trouble)
    # Where a column sums to zero, R leaves its sign to rounding.
    signs, names = _factors.signs(found["loadings"]), list(found["names"])

    def table(name: str, index: pd.Index) -> Any:
        return None if found[name] is None else pd.DataFrame(found[name] * signs, index, names)

    loadings = table("loadings", data.table.columns)
    squares, communality = (loadings**2).sum(), (loadings**2).sum(axis=1)
    shares = {"SS loadings": squares, "Proportion Var": squares / len(loadings)}
    if nfactors > 1:
        shares["Cumulative Var"] = shares["Proportion Var"].cumsum()
        shares["Proportion Explained"] = squares / squares.sum()
        shares["Cumulative Proportion"] = shares["Proportion Explained"].cumsum()
    weights, scores = table("weights", data.table.columns), table("scores", data.table.index)
    return _Principal(found["values"], loadings, communality, 1 - communality, pd.DataFrame(shares).T, weights, scores)


def KMO(r: Any, *, backend: str = "auto") -> _Adequacy:
    """Kaiser, Meyer and Olkin's sampling adequacy: `MSA` over all, and `MSAi` by variable.

    It is Σr²/(Σr² + Σa²) over the correlations r and the partial correlations a.
    """
    data = _invertible(r, "KMO")
    overall, each = _engine(backend).kmo(data.values, data.observed)
    return _Adequacy(float(overall), pd.Series(each, data.table.columns))


def cortest_bartlett(R: Any, n: int | None = None, *, backend: str = "auto") -> _Sphericity:
    """Bartlett's test that all correlations are zero: `chisq` = −(n − 1 − (2p + 5)/6)·ln|R|, `p_value` and `df`.

    `n` is the number of observations behind a matrix.
    """
    data = _invertible(R, "Bartlett's test")
    if data.observed and n not in (None, len(data.table)):
        raise InputError(f"n is {n!r}, but the data have {len(data.table)} rows. Give n with a matrix only.")
    if n is None and not data.observed:
        warn("n was not given, so 100 observations are assumed, as in R.")
    n = len(data.table) if data.observed else check_count("n", 100 if n is None else n, len(data.table) + 1)
    statistic, p, df = _engine(backend).bartlett(data.values, data.observed, n)
    return _Sphericity(float(statistic), float(p), int(df))


@dataclass(frozen=True, eq=False)
class _Data:
    table: pd.DataFrame
    values: np.ndarray
    observed: bool
    correlations: np.ndarray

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


def _read(source: Any) -> _Data:
    if not isinstance(source, pd.DataFrame) and np.ndim(source) != 2:
        raise InputError(f"Give a DataFrame or a two-dimensional array, not {type(source).__name__}.")
    table = pd.DataFrame(source)
    if min(table.shape) < 2:
        raise InputError(f"This needs at least two rows and two columns, not {table.shape[0]} by {table.shape[1]}.")
    x = np.column_stack([numbers(column) for _, column in table.items()])
    observed = x.shape[0] != x.shape[1] or not np.allclose(x, x.T, rtol=1e-8, atol=0, equal_nan=True)
    if (flat := ~(np.fmax.reduce(x) > np.fmin.reduce(x) if observed else x.diagonal() > 0)).any():
        raise InputError(f"{listing(table.columns[flat])}: no variation, so no correlations. Leave these columns out.")
    correlations = _factors.correlations(x, observed)
    if (undefined := np.argwhere(np.isnan(correlations))).size:
        raise InputError(
            f"The correlation of {listing(table.columns[undefined[0]])} is missing, or rests on too few complete "
            "pairs. Leave one of them out."
        )
    return _Data(table, x, observed, correlations)


def _invertible(source: Any, purpose: str) -> _Data:
    data = _read(source)
    if trouble := data.trouble():
        raise InputError(f"{trouble} {purpose} needs its inverse: use fewer variables.")
    return data


def _engine(backend: str) -> ModuleType:
    return _r if choose_backend(backend) == "r" else _native

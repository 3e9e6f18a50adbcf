"""Principal components, and two tests of whether data suit them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, UnsupportedError, check_count, warn
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.psych.shared import engine, invertible, read, variance_table
from gxebridge.numerics import factors as _factors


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


@mirror
def principal(
    r: Any, nfactors: int = 1, *, rotate: str = "varimax", covar: bool = False, backend: str = "auto"
) -> _Principal:
    """Principal components of the correlations, as `psych::principal`: eigenvectors·√eigenvalues, rotated.

    Parameters
    ----------
    r
        Observations, or a correlation or covariance matrix.
    nfactors
        The number of components to keep.
    rotate
        "varimax" or "none".
    covar
        Take the components of the covariances. Plain psych 2.6 does so only if it is given their matrix.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    object
        With all eigenvalues as `values`, and `loadings`, `communality`, `uniquenesses`, `Vaccounted`, `weights` (R⁻¹L)
        and, from observations, `scores`. Singular correlations give neither weights nor scores.

    Examples
    --------
    >>> traits = gx.examples.simulate_coffee().trial.data.select_dtypes("number")
    >>> gx.psych.principal(traits, 2, backend="pymc").loadings.shape
    (7, 2)
    """
    data = read(r)
    if rotate not in ("varimax", "none"):
        raise UnsupportedError(f"The rotation {rotate!r} is not supported. Use 'varimax' or 'none'.")
    rank = int((_factors.eigenvalues(data.correlations) > _factors.SINGULAR).sum())
    nfactors = check_count("nfactors", nfactors)
    if nfactors > rank:
        raise InputError(f"nfactors must be at most {rank}, the rank of the correlation matrix, not {nfactors}.")
    trouble = data.trouble()
    if trouble:
        warn(f"{trouble} The loadings stand, but there are no weights or scores.")
    solution = engine(backend).principal(*data.for_the_engine(covar=covar), nfactors, rotate, not trouble, bool(covar))
    if covar:
        solution["scores"] = data.centred_scores(solution["weights"])
    variances = data.factored(covar=covar).diagonal()
    # Where a column sums to zero, R leaves its sign to rounding.
    signs = _factors.signs(solution["loadings"])
    names = list(solution["names"])

    def table(name: str, index: pd.Index) -> Any:
        return None if solution[name] is None else pd.DataFrame(solution[name] * signs, index, names)

    loadings = table("loadings", data.table.columns)
    communality = (loadings**2).sum(axis=1)
    shares = variance_table((loadings**2).sum(), variances.sum())
    weights = table("weights", data.table.columns)
    scores = table("scores", data.table.index)
    return _Principal(solution["values"], loadings, communality, variances - communality, shares, weights, scores)


@mirror
def KMO(r: Any, *, backend: str = "auto") -> _Adequacy:
    """Kaiser, Meyer and Olkin's sampling adequacy: `MSA` over all, and `MSAi` by variable.

    It is Σr²/(Σr² + Σa²) over the correlations r and the partial correlations a.

    Parameters
    ----------
    r
        Observations, or a correlation or covariance matrix.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    object
        With `MSA` and `MSAi`. Below 0.5, the data suit a factor analysis poorly.

    Examples
    --------
    >>> traits = gx.examples.simulate_coffee().trial.data.select_dtypes("number")
    >>> gx.psych.KMO(traits, backend="pymc").MSA > 0.5
    True
    """
    data = invertible(r, "KMO")
    overall, each = engine(backend).kmo(data.values, data.observed)
    return _Adequacy(float(overall), pd.Series(each, data.table.columns))


@mirror
def cortest_bartlett(R: Any, n: int | None = None, *, backend: str = "auto") -> _Sphericity:
    """Bartlett's test that all correlations are zero: `chisq` = −(n − 1 − (2p + 5)/6)·ln|R|, `p_value` and `df`.

    Parameters
    ----------
    R
        Observations, or a correlation or covariance matrix.
    n
        The number of observations behind a matrix.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    object
        With `chisq`, `p_value` and `df`.

    Examples
    --------
    >>> traits = gx.examples.simulate_coffee().trial.data.select_dtypes("number")
    >>> gx.psych.cortest_bartlett(traits, backend="pymc").df
    21
    """
    data = invertible(R, "Bartlett's test")
    if data.observed and n not in (None, len(data.table)):
        raise InputError(f"n is {n!r}, but the data have {len(data.table)} rows. Give n with a matrix only.")
    if n is None and not data.observed:
        warn("n was not given, so 100 observations are assumed, as in R.")
    n = len(data.table) if data.observed else check_count("n", 100 if n is None else n, len(data.table) + 1)
    statistic, p, df = engine(backend).bartlett(data.values, data.observed, n)
    return _Sphericity(float(statistic), float(p), int(df))

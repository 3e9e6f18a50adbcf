"""Common factors, and how many of them the data support."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, UnsupportedError, check_between, check_choice, check_count, listing, warn
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.psych.shared import Data, engine, invertible, variance_table
from gxebridge.numerics import common_factors
from gxebridge.support.seeds import choose_seed

_ROTATIONS = ("oblimin", "promax", "varimax", "none")


@dataclass(frozen=True, eq=False, repr=False)
class _Factors:
    loadings: pd.DataFrame
    Phi: pd.DataFrame | None
    Structure: pd.DataFrame
    communality: pd.Series
    uniquenesses: pd.Series
    Vaccounted: pd.DataFrame
    values: np.ndarray
    e_values: np.ndarray
    weights: pd.DataFrame
    scores: pd.DataFrame | None
    dof: int
    STATISTIC: float
    PVAL: float

    def __repr__(self) -> str:
        table = self.loadings.assign(h2=self.communality, u2=self.uniquenesses)
        parts = [f"Factor analysis\n{table.round(2)}", str(self.Vaccounted.round(2))]
        if self.Phi is not None:
            parts.append(f"Correlations of the factors\n{self.Phi.round(2)}")
        return "\n\n".join(parts)


@dataclass(frozen=True, eq=False, repr=False)
class _Parallel:
    nfact: int | None
    ncomp: int | None
    fa_values: np.ndarray
    pc_values: np.ndarray
    fa_sim: np.ndarray
    pc_sim: np.ndarray
    seed: int

    def __repr__(self) -> str:
        columns = {name: getattr(self, name) for name in ("fa_values", "fa_sim", "pc_values", "pc_sim")}
        table = pd.DataFrame(columns, range(1, len(self.pc_values) + 1))
        return f"Parallel analysis: nfact = {self.nfact}, ncomp = {self.ncomp}\n{table.round(2)}"


@mirror
def fa(
    r: Any,
    nfactors: int = 1,
    n_obs: int | None = None,
    *,
    rotate: str = "oblimin",
    fm: str = "minres",
    covar: bool = False,
    backend: str = "auto",
) -> _Factors:
    """Exploratory factor analysis, as `psych::fa`: the correlations as LΦLᵀ plus a diagonal of uniquenesses.

    Parameters
    ----------
    r
        Observations, or a correlation or covariance matrix.
    nfactors
        The number of factors.
    n_obs
        The number of observations behind a matrix, for the test of fit.
    rotate
        "oblimin" or "promax", which let the factors correlate; "varimax"; or "none".
    fm
        "minres" or "uls" for least squares, "ml" or "mle" for maximum likelihood, or "pa" for principal axes. Or "wls",
        psych's weighted search, which stops short of any optimum: without R its loadings can differ by 0.02.
    covar
        Factor the covariances, by any method but "wls". The results are plain psych's only for the loadings of "pa":
        its other searches then stall, and its weights are those for correlations.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    object
        With psych's `loadings` (L), `Phi` (None for uncorrelated factors), `Structure` (LΦ), `communality`,
        `uniquenesses`, `Vaccounted`, the eigenvalues `values` and `e_values`, the regression `weights` and, from
        observations, `scores`. `STATISTIC`, `dof` and `PVAL` test whether these factors are enough.

    Examples
    --------
    >>> traits = gx.examples.simulate_coffee().trial.data.select_dtypes("number")
    >>> gx.psych.fa(traits, 2, rotate="varimax", backend="pymc").loadings.shape
    (7, 2)
    """
    data = invertible(r, "Factor analysis")
    method = _method(fm)
    _check_covered("rotation", rotate, _ROTATIONS)
    if covar and method == "wls":
        raise UnsupportedError("fm='wls' is not supported with covar, where psych's search stalls. Use 'minres'.")
    size = data.table.shape[1]
    nfactors = check_count("nfactors", nfactors)
    if nfactors >= size:
        raise InputError(f"nfactors must be less than the number of variables, {size}, not {nfactors}.")
    rows = _observations(data, n_obs)
    dof = common_factors.degrees_of_freedom(size, nfactors)
    if dof < 0:
        warn(f"{size} variables can't determine {nfactors} factors: many solutions fit as well. Ask for fewer.")
    request = common_factors.Request(nfactors, rotate, method, rows, bool(covar))
    solution = engine(backend).fa(*data.for_the_engine(covar=covar), request)
    matrix = data.factored(covar=covar)
    scores = data.centred_scores(solution.weights) if covar else solution.scores
    traits = data.table.columns
    names = solution.names
    loadings = pd.DataFrame(solution.loadings, traits, names)
    phi = None if solution.phi is None else pd.DataFrame(solution.phi, names, names)
    structure = loadings if phi is None else loadings @ phi
    communality = (loadings * structure).sum(axis=1)
    heywood = communality.index[communality / matrix.diagonal() >= 0.99 - common_factors.LEAST_UNIQUENESS]
    if len(heywood):
        warn(
            f"The factors explain all of {listing(heywood)} (a Heywood case), so the solution is not to be trusted. "
            "Try fewer factors or variables."
        )
    elif method == "pa" or (covar and method != "ml"):
        change = common_factors.next_change(matrix, communality.to_numpy(), nfactors)
        if change > 2 * common_factors.iteration_for(matrix, method).change:
            warn("The principal axes were still changing in their last round. Try another fm, or fewer factors.")
    return _Factors(
        loadings=loadings,
        Phi=phi,
        Structure=structure,
        communality=communality,
        uniquenesses=matrix.diagonal() - communality,
        Vaccounted=variance_table((loadings * structure).sum(), np.trace(matrix)),
        values=solution.values,
        e_values=np.linalg.eigvalsh(matrix)[::-1],
        weights=pd.DataFrame(solution.weights, traits, names),
        scores=None if scores is None else pd.DataFrame(scores, data.table.index, names),
        dof=dof,
        STATISTIC=solution.statistic,
        PVAL=solution.p_value,
    )


@mirror
def fa_parallel(
    x: Any,
    n_obs: int | None = None,
    *,
    fm: str = "minres",
    fa: str = "both",
    n_iter: int = 20,
    quant: float = 0.95,
    seed: int | None = None,
    backend: str = "auto",
) -> _Parallel:
    """Horn's (1965) parallel analysis, as `psych::fa.parallel`: how many eigenvalues exceed those of random data?

    Parameters
    ----------
    x
        Observations, or a correlation or covariance matrix.
    n_obs
        The number of observations behind a matrix.
    fm
        One of `fa`'s methods, for the one factor whose communalities give the factors' eigenvalues.
    fa
        What to count: "fa" for factors, "pc" for components, or "both".
    n_iter
        The number of random tables. With psych's 20, a close case can go either way.
    quant
        An eigenvalue counts if it exceeds this quantile of the random ones, and all before it do.
    seed
        On R, the result is that which follows `set.seed(seed)` on one core.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    object
        The counts `nfact` and `ncomp`, the data's eigenvalues `fa_values` and `pc_values`, their means in random
        normal data `fa_sim` and `pc_sim`, and the `seed`.

    Examples
    --------
    >>> traits = gx.examples.simulate_coffee().trial.data.select_dtypes("number")
    >>> gx.psych.fa_parallel(traits, n_iter=100, seed=1, backend="pymc").ncomp
    1
    """
    data = invertible(x, "Parallel analysis")
    method = _method(fm)
    check_choice("fa", fa, ("both", "fa", "pc"))
    rows = _observations(data, n_obs)
    if rows is None:
        warn("n_obs was not given, so 100 observations are assumed, as in R.")
    seed = choose_seed(seed)
    settings = common_factors.Simulation(
        rows=rows or 100,
        method=method,
        tables=check_count("n_iter", n_iter, least=2),
        quantile=check_between("quant", quant, 0, 1),
        seed=seed,
    )
    counted = engine(backend).parallel(data.values, data.observed, settings)
    return _Parallel(
        nfact=None if fa == "pc" else counted.factors.count,
        ncomp=None if fa == "fa" else counted.components.count,
        fa_values=counted.factors.values,
        pc_values=counted.components.values,
        fa_sim=counted.factors.random_means,
        pc_sim=counted.components.random_means,
        seed=seed,
    )


def _method(fm: str) -> str:
    _check_covered("method", fm, (*common_factors.PREFIXES, "mle"))
    return "ml" if fm == "mle" else fm


def _check_covered(what: str, choice: str, covered: tuple[str, ...]) -> None:
    if choice not in covered:
        raise UnsupportedError(f"The {what} {choice!r} is not supported. Use one of {listing(covered)}.")


def _observations(data: Data, n_obs: int | None) -> int | None:
    rows, columns = data.table.shape
    if not data.observed:
        return None if n_obs is None else check_count("n_obs", n_obs, least=columns + 1)
    if n_obs not in (None, rows):
        raise InputError(f"n_obs is {n_obs!r}, but the data have {rows} rows. Give n_obs with a matrix only.")
    return rows

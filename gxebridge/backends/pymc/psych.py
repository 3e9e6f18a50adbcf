"""psych's results without R. `x` holds observations if `observed`, and otherwise covariances."""

from typing import Any

import numpy as np

from gxebridge.numerics import common_factors, factors
from gxebridge.numerics.common_factors import Request, Scree, Screes, Simulation, Solution

_OBLIQUE = {"oblimin": common_factors.oblimin, "promax": common_factors.promax}


def principal(
    x: np.ndarray, observed: bool, nfactors: int, rotate: str, invertible: bool, covar: bool
) -> dict[str, Any]:
    r = x if covar else factors.correlations(x, observed)
    loadings, order = factors.components(r, nfactors, rotate=rotate == "varimax")
    prefix = "RC" if rotate == "varimax" and nfactors > 1 else "PC"
    weights = factors.score_weights(loadings) if invertible else None
    scores = None
    if observed and weights is not None:
        scores = _standardised(x) @ weights
    names = [f"{prefix}{place + 1}" for place in order]
    return {
        "values": factors.eigenvalues(r),
        "loadings": loadings,
        "names": names,
        "weights": weights,
        "scores": scores,
    }


def kmo(x: np.ndarray, observed: bool) -> tuple[float, np.ndarray]:
    return factors.sampling_adequacy(factors.correlations(x, observed))


def bartlett(x: np.ndarray, observed: bool, n: int) -> tuple[float, ...]:
    return factors.sphericity(factors.correlations(x, observed), n)


def fa(x: np.ndarray, observed: bool, request: Request) -> Solution:
    nfactors, rotate, rows = request.nfactors, request.rotate, request.rows
    r = x if request.covar else factors.correlations(x, observed)
    unrotated = common_factors.extract(r, nfactors, request.method, covar=request.covar)
    is_oblique = nfactors > 1 and rotate in _OBLIQUE
    if is_oblique:
        loadings, phi = _OBLIQUE[rotate](unrotated)
    else:
        loadings = factors.varimax(unrotated) if nfactors > 1 and rotate == "varimax" else unrotated
        phi = np.eye(nfactors)
    order = np.argsort(-(loadings * (loadings @ phi)).sum(axis=0), kind="stable")
    arrangement = np.diag(factors.signs(loadings))[:, order]
    loadings = loadings @ arrangement
    phi = arrangement.T @ phi @ arrangement
    weights = np.linalg.solve(r, loadings @ phi)
    statistic, p_value = common_factors.lack_of_fit(r, unrotated, rows) if rows else (np.nan, np.nan)
    return Solution(
        names=[f"{common_factors.PREFIXES[request.method]}{place + 1}" for place in order],
        loadings=loadings,
        phi=phi if is_oblique else None,
        values=common_factors.reduced_eigenvalues(r, unrotated),
        weights=weights,
        scores=_standardised(x) @ weights if observed else None,
        statistic=float(statistic),
        p_value=float(p_value),
    )


def parallel(x: np.ndarray, observed: bool, settings: Simulation) -> Screes:
    def eigenvalues(r: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        one_factor = common_factors.extract(r, 1, settings.method)
        return common_factors.reduced_eigenvalues(r, one_factor), factors.eigenvalues(r)

    def scree(values: np.ndarray, random: np.ndarray) -> Scree:
        return Scree(values, random.mean(axis=0), common_factors.leading_count(values, random, settings.quantile))

    rng = np.random.default_rng(settings.seed)
    tables = (rng.normal(size=(settings.rows, x.shape[1])) for _ in range(settings.tables))
    random = np.array([eigenvalues(factors.correlations(table, observed=True)) for table in tables])
    of_factors, of_components = eigenvalues(factors.correlations(x, observed))
    return Screes(factors=scree(of_factors, random[:, 0]), components=scree(of_components, random[:, 1]))


def _standardised(x: np.ndarray) -> np.ndarray:
    return (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0, ddof=1)

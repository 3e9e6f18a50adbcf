"""The common factor model R = LΦLᵀ + Ψ: its fit, its rotations, and parallel analysis."""

from dataclasses import dataclass

import numpy as np
import scipy  # scipy.optimize is slow to import, and loads on first use
from scipy import special

from gxebridge.numerics import factors

LEAST_UNIQUENESS = 0.005  # psych's bound
#: Each method, and how its factors' names start.
PREFIXES = {"minres": "MR", "uls": "ULS", "wls": "WLS", "pa": "PA", "ml": "ML"}


@dataclass(frozen=True, eq=False)
class Solution:
    names: list[str]
    loadings: np.ndarray
    phi: np.ndarray | None
    values: np.ndarray  # the eigenvalues of the correlations, with the communalities on their diagonal
    weights: np.ndarray
    scores: np.ndarray | None
    statistic: float
    p_value: float


@dataclass(frozen=True)
class Request:
    nfactors: int
    rotate: str
    method: str
    rows: int | None
    covar: bool  # factor covariances, which are then given as their matrix


@dataclass(frozen=True)
class Simulation:
    rows: int
    method: str
    tables: int
    quantile: float
    seed: int


@dataclass(frozen=True, eq=False)
class Scree:
    values: np.ndarray
    random_means: np.ndarray
    count: int


@dataclass(frozen=True, eq=False)
class Screes:
    factors: Scree
    components: Scree


def degrees_of_freedom(variables: int, count: int) -> int:
    return ((variables - count) ** 2 - variables - count) // 2


@dataclass(frozen=True)
class Iteration:
    """Principal axes end after so many rounds, or when the total of the communalities changes by less."""

    rounds: int = 50
    change: float = 0.001


def iteration_for(r: np.ndarray, method: str) -> Iteration:
    """psych's for "pa". Taken to their limit, the axes are the least-squares solution."""
    return Iteration() if method == "pa" else Iteration(10_000, 1e-10 * float(np.trace(r)))


def extract(r: np.ndarray, count: int, method: str, *, covar: bool = False) -> np.ndarray:
    """Unrotated loadings, of correlations or else of covariances."""
    if method == "ml":  # which units don't change
        sd = np.sqrt(r.diagonal())
        loadings = sd[:, None] * _best_fitting(r / np.outer(sd, sd), count, method)
    elif method == "pa" or covar:
        loadings = _principal_axes(r, count, iteration_for(r, method))
    elif method == "wls":
        loadings = _weighted(r, count)
    else:
        loadings = _best_fitting(r, count, method)
    return loadings * factors.signs(loadings)


def _principal_axes(r: np.ndarray, count: int, iteration: Iteration) -> np.ndarray:
    """Each round puts the last one's communalities on the diagonal, starting from what the other variables explain."""
    uniquenesses = 1 / np.linalg.inv(r).diagonal()
    for _ in range(iteration.rounds):
        loadings = _minres_loadings(uniquenesses, r, count)
        before, uniquenesses = uniquenesses, r.diagonal() - (loadings**2).sum(axis=1)
        if abs(before.sum() - uniquenesses.sum()) <= iteration.change:
            break
    return loadings


def next_change(r: np.ndarray, communalities: np.ndarray, count: int) -> float:
    """What one more round of principal axes would do to the total of the communalities."""
    return abs((_minres_loadings(r.diagonal() - communalities, r, count) ** 2).sum() - communalities.sum())


def _weighted(r: np.ndarray, count: int) -> np.ndarray:
    """psych's "wls", as comparisons with its results show it.

    A squared residual is weighted by the shares of its two variables that the others leave unexplained. The search
    heads for the maximum of the likelihood, and ends where that way no longer lowers the weighted sum. So the result
    depends on the start and the settings, which are those of R's optim().
    """
    unexplained = 1 / np.linalg.inv(r).diagonal()

    def misfit_in_percent(percent: np.ndarray) -> tuple[float, np.ndarray]:
        uniquenesses = percent / 100
        loadings = _minres_loadings(uniquenesses, r, count)
        residuals = r - loadings @ loadings.T - np.diag(uniquenesses)
        return unexplained @ residuals**2 @ unexplained, _ml_misfit(uniquenesses, r, count)[1] / 100

    end = scipy.optimize.minimize(
        misfit_in_percent,
        100 * (1 - unexplained).clip(LEAST_UNIQUENESS),
        jac=True,
        method="L-BFGS-B",
        bounds=[(100 * LEAST_UNIQUENESS, 100)] * len(r),
        options={"maxcor": 5, "gtol": 0, "maxiter": 100},
    )
    return _minres_loadings(end.x / 100, r, count)


def _best_fitting(r: np.ndarray, count: int, method: str) -> np.ndarray:
    """Given the uniquenesses, the loadings follow from an eigendecomposition (Jöreskog 1967)."""
    loadings_at, misfit = (_ml_loadings, _ml_misfit) if method == "ml" else (_minres_loadings, _minres_misfit)
    unexplained = 1 / np.linalg.inv(r).diagonal()

    # In percent, the search begins with a short step, and so stays near its start where there are several minima.
    def misfit_in_percent(percent: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = misfit(percent / 100, r, count)
        return value, gradient / 100

    best = scipy.optimize.minimize(
        misfit_in_percent,
        100 * unexplained.clip(LEAST_UNIQUENESS),
        jac=True,
        method="L-BFGS-B",
        bounds=[(100 * LEAST_UNIQUENESS, 100)] * len(r),
        options={"ftol": 1e-14, "gtol": 1e-11},
    )
    return loadings_at(best.x / 100, r, count)


def _leading(matrix: np.ndarray, count: int, less: float = 0) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt((values - less).clip(0)))[:, ::-1][:, :count]


def _minres_loadings(uniquenesses: np.ndarray, r: np.ndarray, count: int) -> np.ndarray:
    return _leading(r - np.diag(uniquenesses), count)


def _minres_misfit(uniquenesses: np.ndarray, r: np.ndarray, count: int) -> tuple[float, np.ndarray]:
    """The sum of squared residuals, and its gradient."""
    loadings = _minres_loadings(uniquenesses, r, count)
    residuals = r - loadings @ loadings.T - np.diag(uniquenesses)
    return (residuals**2).sum(), -2 * residuals.diagonal()


def _ml_loadings(uniquenesses: np.ndarray, r: np.ndarray, count: int) -> np.ndarray:
    sd = np.sqrt(uniquenesses)
    return sd[:, None] * _leading(r / np.outer(sd, sd), count, less=1)


def _ml_misfit(uniquenesses: np.ndarray, r: np.ndarray, count: int) -> tuple[float, np.ndarray]:
    """The discrepancy, and its gradient."""
    loadings = _ml_loadings(uniquenesses, r, count)
    implied = loadings @ loadings.T + np.diag(uniquenesses)
    return _discrepancy(r, implied), (implied - r).diagonal() / uniquenesses**2


def _discrepancy(r: np.ndarray, implied: np.ndarray) -> float:
    """tr(Σ⁻¹R) − ln|Σ⁻¹R| − p."""
    ratio = np.linalg.solve(implied, r)
    return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(r)


def lack_of_fit(r: np.ndarray, loadings: np.ndarray, rows: int) -> tuple[float, float]:
    """The likelihood-ratio χ² with Bartlett's correction, and its p-value. The loadings are unrotated."""
    size, count = loadings.shape
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, r.diagonal())
    statistic = max((rows - 1 - (2 * size + 5) / 6 - 2 * count / 3) * _discrepancy(r, implied), 0)
    dof = degrees_of_freedom(size, count)
    return statistic, special.chdtrc(dof, statistic) if dof > 0 else np.nan


def reduced_eigenvalues(r: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    return factors.eigenvalues(r - np.diag(r.diagonal() - (loadings**2).sum(axis=1)))


def oblimin(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pattern and Φ that minimise the quartimin criterion, by gradient projection (Jennrich 2002)."""

    def criterion(axes: np.ndarray) -> tuple[float, np.ndarray]:
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        squares = pattern**2
        others = squares.sum(axis=1, keepdims=True) - squares
        return (squares * others).sum() / 4, -(pattern.T @ (pattern * others) @ inverse).T

    axes = np.eye(loadings.shape[1])
    value, gradient = criterion(axes)
    step = 1.0
    for _ in range(10_000):
        direction = gradient - axes * (axes * gradient).sum(axis=0)
        slope = (direction**2).sum()
        if slope < 1e-14:
            break
        step *= 2
        for _ in range(40):
            tried = axes - step * direction
            tried /= np.linalg.norm(tried, axis=0)
            new_value, gradient = criterion(tried)
            if value - new_value > step * slope / 2:
                break
            step /= 2
        axes = tried
        value = new_value
    return loadings @ np.linalg.inv(axes).T, axes.T @ axes


def promax(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hendrickson and White's (1964) fit to the fourth power of the varimax loadings, on normalised rows."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    rows = factors.varimax(loadings / lengths)
    turn = np.linalg.lstsq(rows, rows * np.abs(rows) ** 3)[0]
    turn *= np.sqrt(np.linalg.inv(turn.T @ turn).diagonal())
    return lengths * (rows @ turn), np.linalg.inv(turn.T @ turn)


def leading_count(values: np.ndarray, random_values: np.ndarray, quantile: float) -> int:
    """How many eigenvalues in a row exceed that quantile of the random ones."""
    return int(np.cumprod(values > np.quantile(random_values, quantile, axis=0)).sum())

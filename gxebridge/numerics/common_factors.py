"""The common factor model R = LΦLᵀ + Ψ: its fit, its rotations, and parallel analysis."""

from dataclasses import dataclass

import numpy as np
import scipy  # scipy.optimize is slow to import, and loads on first use
from scipy import special

from gxebridge.numerics import factors

LEAST_UNIQUENESS = 0.005  # psych's bound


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


def extract(r: np.ndarray, count: int, method: str) -> np.ndarray:
    """Unrotated loadings. Given the uniquenesses they follow from an eigendecomposition (Jöreskog 1967)."""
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
    loadings = loadings_at(best.x / 100, r, count)
    return loadings * factors.signs(loadings)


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
    np.fill_diagonal(implied, 1)
    statistic = max((rows - 1 - (2 * size + 5) / 6 - 2 * count / 3) * _discrepancy(r, implied), 0)
    dof = degrees_of_freedom(size, count)
    return statistic, special.chdtrc(dof, statistic) if dof > 0 else np.nan


def reduced_eigenvalues(r: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    return factors.eigenvalues(r - np.diag(1 - (loadings**2).sum(axis=1)))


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

"""Principal components of a correlation matrix, their varimax rotation, and whether the matrix suits them."""

import numpy as np
import pandas as pd
from scipy import special

SINGULAR = 1e-8  # an eigenvalue below it is taken for zero


def correlations(x: np.ndarray, observed: bool) -> np.ndarray:
    """From the complete pairs of observations, or from covariances."""
    return pd.DataFrame(x).corr().to_numpy() if observed else x / np.sqrt(np.outer(x.diagonal(), x.diagonal()))


def eigenvalues(r: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(r)[::-1]


def varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's (1958) rotation of the normalised rows. It stops where R's does: at a relative gain under 1e-5."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    rows = loadings / np.where(lengths > 0, lengths, 1)
    rotation = np.eye(rows.shape[1])
    criterion = 0.0
    for _ in range(1000):
        turned = rows @ rotation
        squares = turned * turned
        left, sizes, right = np.linalg.svd(rows.T @ (turned * (squares - squares.mean(axis=0))))
        rotation = left @ right
        before = criterion
        criterion = sizes.sum()
        if criterion < before * (1 + 1e-5):
            break
    return loadings @ rotation


def signs(loadings: np.ndarray) -> np.ndarray:
    """What turns each column to a positive sum or, where that is zero, to a positive first loading."""
    first = loadings[np.argmax(np.abs(loadings) > 1e-6, axis=0), np.arange(loadings.shape[1])]
    sums = loadings.sum(axis=0)
    return np.where(np.where(np.abs(sums) > 1e-10, sums, first) < 0, -1.0, 1.0)


def components(r: np.ndarray, count: int, *, rotate: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Loadings, from the largest sum of squares down, and the place that each column had before that sorting."""
    values, vectors = np.linalg.eigh(r)
    loadings = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, :count]
    order = np.arange(count)
    if rotate and count > 1:
        loadings = varimax(loadings * signs(loadings))
        order = np.argsort(-(loadings**2).sum(axis=0), kind="stable")
    return (loadings * signs(loadings))[:, order], order


def score_weights(loadings: np.ndarray) -> np.ndarray:
    """R⁻¹L. For principal components that is L(LᵀL)⁻¹, which also exists when R is singular."""
    return np.linalg.solve(loadings.T @ loadings, loadings.T).T


def dependent(r: np.ndarray) -> np.ndarray:
    """Which variables take part in an exact linear relation."""
    values, vectors = np.linalg.eigh(r)
    return np.linalg.norm(vectors[:, values < SINGULAR], axis=1) > 1e-3


def sampling_adequacy(r: np.ndarray) -> tuple[float, np.ndarray]:
    """Kaiser, Meyer and Olkin's Σr²/(Σr² + Σa²), a being the partial correlations: over all, and by variable."""
    inverse = np.linalg.inv(r)
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    plain, rest = ((m**2 * (1 - np.eye(len(m)))).sum(axis=0) for m in (r, partial))
    with np.errstate(invalid="ignore"):
        return plain.sum() / (plain + rest).sum(), plain / (plain + rest)


def sphericity(r: np.ndarray, n: int) -> tuple[float, float, float]:
    """Bartlett's χ² = −(n − 1 − (2p + 5)/6)·ln|R|, its p-value and its degrees of freedom."""
    p = len(r)
    statistic = -(n - 1 - (2 * p + 5) / 6) * np.linalg.slogdet(r)[1]
    df = p * (p - 1) / 2
    return statistic, special.chdtrc(df, max(statistic, 0)), df

"""Selection indices. `values` are genotypes × traits, with signs such that higher is better in every trait."""

import numpy as np
from scipy.spatial import distance

from gxebridge.numerics import factors

_TIE = 1e-9  # of the range: what rounding leaves between equal values


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks down each column, from 1 for the highest. Ties share their average."""
    order = np.argsort(-values, axis=0)
    descending = np.take_along_axis(values, order, axis=0)
    gaps = -np.diff(descending, axis=0) > _TIE * (descending[0] - descending[-1])
    places = np.indices(values.shape)[0] + 1
    first = np.maximum.accumulate(np.where(np.insert(gaps, 0, True, axis=0), places, 0))
    last = np.minimum.accumulate(np.where(np.insert(gaps, len(gaps), True, axis=0), places, len(values))[::-1])[::-1]
    ranked = np.empty(values.shape)
    np.put_along_axis(ranked, order, (first + last) / 2, axis=0)
    return ranked


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def best_first(merit: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The genotypes in order of merit. A tie goes to the higher sum of standardised values, then to the first."""
    return np.lexsort(ranks(np.column_stack([standardised(values).sum(axis=1), merit])).T)


def mulamba_mock(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of ranks (Mulamba & Mock 1978). The smallest is best."""
    return ranks(values) @ weights


def factor_count(values: np.ndarray) -> int:
    """How many of the correlation matrix's eigenvalues are at least 1."""
    return int((factors.eigenvalues(np.corrcoef(values.T)) > 1 - 1e-12).sum())


def _factors(values: np.ndarray, count: int, *, rotate: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    z = standardised(values)
    loadings, _ = factors.components(z.T @ z / (len(z) - 1), count, rotate=rotate)
    return z, loadings, factors.score_weights(loadings)


def fai_blup(values: np.ndarray, count: int) -> np.ndarray:
    """Closeness to the best of 2^count ideotypes, as a share of the closeness to all. The largest is best.

    Rocha, Machado & Carneiro (2018). In an ideotype, each factor's traits are all at their best or all at their worst.
    """
    z, loadings, weights = _factors(values, count, rotate=True)
    worst = (np.arange(2**count)[:, None] >> np.abs(loadings).argmax(axis=1)) & 1
    scores = np.vstack([z, np.where(worst, z.min(axis=0), z.max(axis=0))]) @ weights
    scores /= scores.std(axis=0, ddof=1)
    distances = distance.cdist(scores[: len(z)], scores[len(z) :])
    distances += 1e-14  # a genotype may be the ideotype itself
    closeness = np.reciprocal(distances, out=distances)
    return closeness[:, 0] / closeness.sum(axis=1)


def mgidi(values: np.ndarray, count: int, ideal: np.ndarray | None = None) -> np.ndarray:
    """The distance, in factor scores, to the `ideal` values: by default, the best in every trait. The smallest is best.

    Olivoto & Nardino (2020). Their rescaling to 0–100 and their rotation change no distance, and are left out.
    """
    _, _, weights = _factors(values, count, rotate=False)
    ideal = values.max(axis=0) if ideal is None else ideal
    return np.linalg.norm((values - ideal) / values.std(axis=0, ddof=1) @ weights, axis=1)

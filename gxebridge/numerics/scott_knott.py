"""Scott and Knott's (1974) grouping of means, Biometrics 30:507."""

import numpy as np
from scipy import special


def best_cut(means: np.ndarray, variances: np.ndarray, df: float) -> tuple[int, float]:
    """For sorted means: how many lie before the cut with the largest sum of squares B between its sides, and λ.

    λ = πB/(2(π − 2)σ₀²), where σ₀² pools the means' spread with their error `variances`, on `df` degrees of freedom.
    """
    k = len(means)
    deviations = means - means.mean()
    sizes = np.arange(1, k)
    between = np.cumsum(deviations)[:-1] ** 2 * k / (sizes * (k - sizes))
    pooled = (deviations @ deviations + df * variances.mean()) / (k + df)
    return int(between.argmax()) + 1, np.pi * between.max() / (2 * (np.pi - 2) * pooled) if pooled > 0 else 0.0


def scott_knott(means: np.ndarray, variances: np.ndarray, df: float, level: float = 0.05) -> np.ndarray:
    """Each mean's group, from 1 for the highest."""
    order = np.argsort(-means, kind="stable")
    starts = np.zeros(len(means), dtype=int)
    pending = [(0, len(means))]
    while pending:
        first, end = pending.pop()
        starts[first] = 1
        members = order[first:end]
        if len(members) > 1:
            cut, statistic = best_cut(means[members], variances[members], df)
            if special.chdtrc(len(members) / (np.pi - 2), statistic) < level:
                pending += [(first, first + cut), (first + cut, end)]
    return np.cumsum(starts)[np.argsort(order)]

"""psych's results without R. `x` holds observations if `observed`, and otherwise covariances."""

from typing import Any

import numpy as np

from gxebridge.numerics import factors


def principal(x: np.ndarray, observed: bool, nfactors: int, rotate: str, invertible: bool) -> dict[str, Any]:
    r = factors.correlations(x, observed)
    loadings, order = factors.components(r, nfactors, rotate=rotate == "varimax")
    prefix = "RC" if rotate == "varimax" and nfactors > 1 else "PC"
    weights = factors.score_weights(loadings) if invertible else None
    scores = None
    if observed and weights is not None:
        scores = (x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0, ddof=1) @ weights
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

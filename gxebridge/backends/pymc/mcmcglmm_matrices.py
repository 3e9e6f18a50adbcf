"""What MCMCglmm's rIW and posterior.evals give, without R."""

import numpy as np

from gxebridge.numerics import small_matrices
from gxebridge.numerics.streams import Streams


def inverse_wishart(v: np.ndarray, nu: float, held: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """(count, size, size), with the scale nu·v. The last rows and columns may be `held` at a matrix."""
    streams = Streams([np.random.default_rng(seed)], count)
    scales = np.broadcast_to(nu * v, (count, *v.shape))
    if held is None:
        return small_matrices.inverse_wishart(nu, scales, streams)
    free = len(v) - len(held)
    given_the_held, slopes = small_matrices.inverse_wishart_regression(nu, scales, free, streams)
    across = slopes @ held
    first = given_the_held + across @ slopes.swapaxes(1, 2)
    return np.block([[first, across], [across.swapaxes(1, 2), np.broadcast_to(held, (count, *held.shape))]])


def eigenvalues(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(matrices)[:, ::-1]

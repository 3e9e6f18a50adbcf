"""The functions rIW and posterior_evals."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import mcmcglmm_matrices as native
from gxebridge.backends.r import mcmcglmm_matrices as in_r
from gxebridge.errors import InputError, check_between, check_count
from gxebridge.mirrors.arguments import mirror
from gxebridge.results.draws import draws_array, draws_table
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed


def covariance_matrix(name: str, value: ArrayLike) -> np.ndarray:
    try:
        matrix = np.atleast_2d(np.asarray(value, dtype=float))
        is_symmetric = matrix.ndim == 2 and matrix.shape == matrix.T.shape and np.allclose(matrix, matrix.T, atol=0)
        if is_symmetric and matrix.size and np.isfinite(np.linalg.cholesky(matrix)).all():
            return matrix
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a variance, or a matrix that is symmetric and positive definite.")


@mirror
def rIW(
    V: ArrayLike,
    nu: float,
    fix: int | None = None,
    n: int = 1,
    CM: ArrayLike | None = None,
    *,
    seed: int | None = None,
    backend: str = "auto",
) -> np.ndarray:
    """Draws from an inverse Wishart, as `MCMCglmm::rIW` makes them. They show what a prior means.

    Parameters
    ----------
    V, nu
        As in a prior: the scale matrix is nu·V, and nu is the degrees of freedom.
    fix
        The row, from 1, from which on the matrix is held.
    n
        How many draws.
    CM
        What that last block is held at. By default it is V's.
    seed
        On R, the draws are those that follow `set.seed(seed)`.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    ndarray
        A matrix like V or, for several draws, a row for each with the matrix's columns in turn.

    Examples
    --------
    >>> gx.rIW(np.eye(2), 5, fix=2, n=3, backend="pymc")[:, 3].tolist()
    [1.0, 1.0, 1.0]
    """
    v = covariance_matrix("V", V)
    count = check_count("n", n)
    check_between("nu", nu, len(v) - 1, np.inf)
    check_draws(count, v.size, "Lower n.")
    held = None
    if fix is not None:
        if check_count("fix", fix) > len(v):
            raise InputError(f"fix must be a row of V, from 1 to {len(v)}.")
        held = v[fix - 1 :, fix - 1 :]
    if CM is not None:
        if held is None or covariance_matrix("CM", CM).shape != held.shape:
            raise InputError("CM needs fix, and must be as large as the block of V from that row on.")
        held = covariance_matrix("CM", CM)
    engine = in_r if choose_backend(backend) == "r" else native
    if held is not None and fix == 1:
        draws = np.tile(held, (count, 1, 1))
    else:
        draws = engine.inverse_wishart(v, float(nu), held, count, choose_seed(seed))
    return draws[0] if count == 1 else draws.reshape(count, -1)


@mirror
def posterior_evals(x: object, *, backend: str = "auto") -> pd.DataFrame:
    """The eigenvalues of each draw of a covariance matrix, as `MCMCglmm::posterior.evals` gives them.

    Parameters
    ----------
    x
        Draws with a column for each cell of one matrix, such as some columns of a fit's `VCV`.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        By chain and draw, with the columns var1, var2, … from the largest eigenvalue down.

    Examples
    --------
    >>> gx.posterior_evals(np.array([[2, 1, 1, 2], [1, 0, 0, 5]]), backend="pymc").round(6).to_numpy().tolist()
    [[3.0, 1.0], [5.0, 1.0]]
    """
    values, _ = draws_array(x)
    size = math.isqrt(len(values))
    matrices = values[: size**2].reshape(size, size, -1).T
    if size**2 != len(values) or not np.allclose(matrices, matrices.swapaxes(1, 2), atol=0):
        raise InputError(
            f"The {len(values)} columns of x are not the cells of one symmetric matrix. Choose one term's."
        )
    engine = in_r if choose_backend(backend) == "r" else native
    eigenvalues = engine.eigenvalues(matrices).T.reshape(size, *values.shape[1:])
    return draws_table(eigenvalues, [f"var{number + 1}" for number in range(size)])

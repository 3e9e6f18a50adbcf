"""Stacks of small covariance matrices, (count, size, size).

NumPy spends most of its time on each call to LAPACK, and stops at a matrix that is not positive definite. Here such a
matrix gives NaN, which a sampler then refuses.
"""

import numpy as np

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.streams import Streams


@compiled
def _cholesky(matrices: np.ndarray) -> np.ndarray:
    roots = np.zeros_like(matrices)
    for m in range(len(matrices)):
        for i in range(matrices.shape[1]):
            for j in range(i + 1):
                rest = matrices[m, i, j]
                for k in range(j):
                    rest -= roots[m, i, k] * roots[m, j, k]
                roots[m, i, j] = np.sqrt(rest) if i == j else rest / roots[m, j, j]
    return roots


@compiled
def _lower_inverse(roots: np.ndarray) -> np.ndarray:
    inverses = np.zeros_like(roots)
    for m in range(len(roots)):
        for i in range(roots.shape[1]):
            reciprocal = 1 / roots[m, i, i]
            inverses[m, i, i] = reciprocal
            for j in range(i):
                total = 0.0
                for k in range(j, i):
                    total += roots[m, i, k] * inverses[m, k, j]
                inverses[m, i, j] = -total * reciprocal
    return inverses


@compiled
def _cross_product(matrices: np.ndarray) -> np.ndarray:
    products = np.empty_like(matrices)
    for m in range(len(matrices)):
        for i in range(matrices.shape[1]):
            for j in range(i + 1):
                total = 0.0
                for k in range(matrices.shape[1]):
                    total += matrices[m, k, i] * matrices[m, k, j]
                products[m, i, j] = total
                products[m, j, i] = total
    return products


def diagonals(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=1, axis2=2)


def cholesky(matrices: np.ndarray) -> np.ndarray:
    """The lower triangular roots."""
    return _cholesky(np.array(matrices, dtype=float, order="C"))


def inverse(matrices: np.ndarray) -> np.ndarray:
    return _cross_product(_lower_inverse(cholesky(matrices)))


def inverse_and_log_determinant(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    roots = cholesky(matrices)
    return _cross_product(_lower_inverse(roots)), 2 * np.log(diagonals(roots)).sum(axis=1)


def inverse_wishart(df: float, scales: np.ndarray, streams: Streams) -> np.ndarray:
    """A draw for each lane's scale matrix, by Bartlett's decomposition."""
    size = scales.shape[1]
    bartlett = streams.normal(size, size)  # only its lower triangle is read
    bartlett[:, range(size), range(size)] = np.sqrt(streams.chisquare(df - np.arange(size)))
    return _cross_product(_lower_inverse(bartlett) @ cholesky(scales).swapaxes(1, 2))

"""Stacks of small covariance matrices, (count, size, size).

NumPy spends most of its time on each call to LAPACK, and stops at a matrix that is not positive definite. Here such a
matrix gives NaN, which a sampler then refuses.
"""

import numpy as np

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.streams import Streams


@compiled
def cholesky_kernel(matrices: np.ndarray) -> np.ndarray:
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
def lower_inverse_kernel(roots: np.ndarray) -> np.ndarray:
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
def cross_product_kernel(matrices: np.ndarray) -> np.ndarray:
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


@compiled
def _triangles(below: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    count, size = diagonal.shape
    matrices = np.zeros((count, size, size))
    for m in range(count):
        for i in range(size):
            matrices[m, i, i] = diagonal[m, i]
            for j in range(i):
                matrices[m, i, j] = below[m, i * (i - 1) // 2 + j]
    return matrices


def diagonals(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=1, axis2=2)


def cholesky(matrices: np.ndarray) -> np.ndarray:
    """The lower triangular roots."""
    return cholesky_kernel(np.array(matrices, dtype=float, order="C"))


def inverse(matrices: np.ndarray) -> np.ndarray:
    return cross_product_kernel(lower_inverse_kernel(cholesky(matrices)))


def inverse_and_log_determinant(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    roots = cholesky(matrices)
    return cross_product_kernel(lower_inverse_kernel(roots)), 2 * np.log(diagonals(roots)).sum(axis=1)


def inverse_wishart(df: float, scales: np.ndarray, streams: Streams) -> np.ndarray:
    """A draw for each lane's scale matrix, by Bartlett's decomposition."""
    size = scales.shape[1]
    bartlett = _triangles(streams.normal(size * (size - 1) // 2), np.sqrt(streams.chisquare(df - np.arange(size))))
    return cross_product_kernel(lower_inverse_kernel(bartlett) @ cholesky(scales).swapaxes(1, 2))


def inverse_wishart_regression(
    df: float, scales: np.ndarray, free: int, streams: Streams
) -> tuple[np.ndarray, np.ndarray]:
    """Of such a draw, the first `free` rows' covariance given the others, and their slopes on those.

    Neither depends on the others' own covariance (Korsgaard et al. 1999, Genet Sel Evol 31:177).
    """
    spread = inverse(scales[:, free:, free:])
    slopes = scales[:, :free, free:] @ spread
    covariance = inverse_wishart(df, scales[:, :free, :free] - slopes @ scales[:, free:, :free], streams)
    noise = streams.normal(free, scales.shape[1] - free)
    return covariance, slopes + cholesky(covariance) @ noise @ cholesky(spread).swapaxes(1, 2)

"""Correlation matrices from unconstrained numbers."""

import numpy as np


def correlation_root(coordinates: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Lower Cholesky roots from the atanh of partial correlations, and the log Jacobian of the correlations.

    The method is that of Lewandowski, Kurowicka & Joe (2009), J Multivar Anal 100:1989.
    """
    rows, columns = np.tril_indices(size, -1)
    partials = np.zeros((len(coordinates), size, size))
    partials[:, rows, columns] = np.tanh(np.clip(coordinates, -12, 12))
    unexplained = 1 - partials**2
    root = (partials + np.eye(size)) * np.sqrt(np.cumprod(unexplained, axis=2) / unexplained)
    jacobian = np.log(unexplained[:, rows, columns]) @ (size - columns) / 2
    return root, np.where((np.abs(coordinates) < 12).all(axis=1), jacobian, -np.inf)

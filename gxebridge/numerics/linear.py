"""Least squares."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray
    covariance: np.ndarray
    rss: float
    df: int
    r2: float

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())


def regress(x: np.ndarray, y: np.ndarray) -> Regression:
    """Ordinary least squares on a full-rank design that holds a column of ones."""
    q, r = np.linalg.qr(x)
    inverse = linalg.solve_triangular(r, np.eye(len(r)))
    coefficients = inverse @ (q.T @ y)
    rss = float(((y - x @ coefficients) ** 2).sum())
    df = len(y) - x.shape[1]
    total = float(((y - y.mean()) ** 2).sum())
    return Regression(coefficients, rss / df * inverse @ inverse.T, rss, df, 1 - rss / total if total > 0 else np.nan)


def one_way(y: np.ndarray, groups: np.ndarray) -> tuple[float, int]:
    """The residual sum of squares about group means, and the number of groups."""
    levels, codes = np.unique(groups, return_inverse=True)
    means = np.bincount(codes, y) / np.bincount(codes)
    return float(((y - means[codes]) ** 2).sum()), len(levels)


@dataclass(frozen=True)
class TwoWay:
    """The fit of y = row effect + column effect. Only differences within a connected part are estimable."""

    column_effects: np.ndarray
    column_parts: np.ndarray
    rss: float
    rank: int


def two_way(y: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> TwoWay:
    """Fit two crossed factors by absorbing the rows, which should be the factor with more levels."""
    rows = np.unique(rows, return_inverse=True)[1]
    columns = np.unique(columns, return_inverse=True)[1]
    counts = sparse.csr_array((np.ones(len(y)), (rows, columns)))
    per_row = np.bincount(rows)

    def within_rows(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(rows, values) / per_row)[rows]

    shared = counts.T @ sparse.diags_array(1 / per_row) @ counts
    information = np.diag(np.bincount(columns)) - shared.toarray()
    count, parts = csgraph.connected_components(shared, directed=False)
    # Adding each part's constant vector makes the effects in it sum to zero.
    same_part = parts[:, None] == parts
    effects = linalg.solve(information + same_part, np.bincount(columns, within_rows(y)), assume_a="pos")
    residuals = within_rows(y - effects[columns])
    return TwoWay(effects, parts, float(residuals @ residuals), len(per_row) + len(effects) - count)


def independent_columns(x: np.ndarray) -> np.ndarray:
    """Which columns are not combinations of earlier ones, to the tolerance of R's `lm`."""
    gram = x.T @ x
    lengths = np.sqrt(gram.diagonal())
    if lengths.all() and np.linalg.eigvalsh(gram / np.outer(lengths, lengths)).min(initial=1) > 1e-8:
        return np.ones(len(lengths), dtype=bool)  # the usual case, and much quicker than QR
    r = np.asarray(np.linalg.qr(x, mode="r"))
    norms = np.linalg.norm(r, axis=0)
    if len(r) == len(norms) and (np.abs(r.diagonal()) > 1e-7 * norms).all():
        return np.ones(len(norms), dtype=bool)
    basis = np.empty((len(r), 0))
    kept = np.zeros(len(norms), dtype=bool)
    for j, column in enumerate(r.T):
        for _ in range(2):  # once more removes what rounding left
            column = column - basis @ (basis.T @ column)
        length = np.linalg.norm(column)
        if length > 1e-7 * norms[j]:
            basis = np.column_stack([basis, column / length])
            kept[j] = True
    return kept

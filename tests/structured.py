"""Simulated trials for structured models, and the dense algebra that they are checked against."""

import numpy as np
import pandas as pd


def labelled(matrix, prefix):
    names = [f"{prefix}{number:02}" for number in range(len(matrix))]
    return pd.DataFrame(matrix, names, names)


def relationships(size, dimensions, prefix, seed=0):
    """With fewer dimensions than levels, it is singular."""
    root = np.random.default_rng(seed).normal(size=(size, dimensions))
    return labelled(root @ root.T / dimensions, prefix)


def ar1_matrix(positions, rho):
    return rho ** np.abs(np.subtract.outer(positions, positions))


def same(column):
    return np.equal.outer(np.asarray(column), np.asarray(column)).astype(float)


def between(matrix, column):
    return matrix.loc[column, column].to_numpy()


def series(genotypes=30, sites=12, blocks=2, kept=0.8, seed=0, kinship=None):
    """Two factors, and an interaction beyond them."""
    rng = np.random.default_rng(seed)
    root = np.eye(genotypes) if kinship is None else np.linalg.cholesky(kinship + 1e-9 * np.eye(genotypes))
    loadings = np.array([1 + 0.3 * rng.normal(size=sites), 0.7 * rng.normal(size=sites)])
    cells = root @ rng.normal(size=(genotypes, 2)) @ loadings + 0.5 * rng.normal(size=(genotypes, sites))
    g, e, b = np.indices((genotypes, sites, blocks)).reshape(3, -1)
    plots = pd.DataFrame({"gen": [f"G{i:02}" for i in g], "site": [f"S{i:02}" for i in e], "rep": b + 1})
    plots["y"] = 10 + rng.normal(size=sites)[e] + cells[g, e] + 0.6 * rng.normal(size=len(g))
    return plots[(rng.random(cells.shape) < kept)[g, e]].reset_index(drop=True)


def field(rows=10, columns=8, lost=0.1, nugget=0.0, seed=0, genetic_sd=1.0):
    rng = np.random.default_rng(seed)
    row, col = np.indices((rows, columns)).reshape(2, -1) + 1
    covariance = ar1_matrix(row, 0.7) * ar1_matrix(col, -0.4) + nugget * np.eye(len(row))
    gen = rng.permutation(len(row)) % 16
    y = rng.normal(0, genetic_sd, 16)[gen] + np.linalg.cholesky(covariance) @ rng.normal(size=len(row))
    plots = pd.DataFrame({"row": row, "col": col, "gen": [f"G{i:02}" for i in gen], "y": y})
    return plots[rng.random(len(plots)) > lost].reset_index(drop=True)


def restricted_likelihood(y, x, covariance):
    inverse = np.linalg.inv(covariance)
    information = x.T @ inverse @ x
    left = y - x @ np.linalg.solve(information, x.T @ inverse @ y)
    determinants = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    return -(determinants + left @ inverse @ left + (len(y) - x.shape[1]) * np.log(2 * np.pi)) / 2


def blups(y, x, covariance, with_rows, own):
    """Of effects that have the covariance `with_rows` with the rows, and the variances `own`. Then their errors."""
    inverse = np.linalg.inv(covariance)
    projection = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    return with_rows @ projection @ y, np.sqrt(own - (with_rows @ projection * with_rows).sum(axis=1))

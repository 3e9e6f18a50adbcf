"""Rounding, sets and linear algebra."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from gxebridge.scripts.translate.prelude.building import r_c
from gxebridge.scripts.translate.prelude.factors import r_in, r_keys


def r_round(x: Any, digits: float = 0) -> Any:
    """R takes the nearer of the two neighbours as they are stored, and the even one in a tie: 0.15 gives 0.1."""
    if isinstance(x, pd.DataFrame):
        return x.apply(r_round, digits=digits)
    values = x.to_numpy(float, na_value=np.nan) if isinstance(x, pd.Series) else np.asarray(x, float)
    scale = 10.0 ** int(digits)
    steps = np.floor(values * scale)
    lower = steps / scale
    upper = np.ceil(values * scale) / scale
    with np.errstate(invalid="ignore"):
        lead = (upper - values) - (values - lower)
        rounded = np.where((lead > 0) | ((lead == 0) & (steps % 2 == 0)), lower, upper)
    return pd.Series(rounded, x.index) if isinstance(x, pd.Series) else rounded[()]


def r_power(base: float, exponent: float) -> float:
    """A root of a negative number is NaN, where Python's is complex."""
    with np.errstate(all="ignore"):
        return float(np.float_power(base, exponent))


def r_or_na(number: Any) -> Any:
    """A comparison with NaN is false, where R's is NA."""
    return pd.NA if pd.isna(number) else number


def r_distinct(*vectors: Any) -> pd.Series:
    """R's union(), in the order of first appearance."""
    values = [value for vector in vectors for value in pd.Series(vector)]
    return r_c(values).drop_duplicates().reset_index(drop=True)


def r_intersect(a: Any, b: Any) -> pd.Series:
    values = r_distinct(a)
    return values[r_in(values, b)].reset_index(drop=True)


def r_setdiff(a: Any, b: Any) -> pd.Series:
    values = r_distinct(a)
    return values[~r_in(values, b)].reset_index(drop=True)


def r_match(x: pd.Series, table: Any) -> pd.Series:
    keys, known = r_keys(x, table)
    places: dict[Any, int] = {}
    for place, key in enumerate(known, 1):
        places.setdefault(key, place)
    return pd.Series([places.get(key, np.nan) for key in keys], x.index, float)


def r_diag(x: Any) -> np.ndarray:
    """R takes a vector of one number for the size of an identity matrix."""
    values = np.asarray(x, float)
    return np.eye(int(values[0])) if len(values) == 1 else np.diag(values)


def r_solve(a: pd.DataFrame, b: Any = None) -> Any:
    """R refuses a matrix that is singular to working precision, where NumPy would return noise."""
    square = a.to_numpy(float)
    if 1 / np.linalg.cond(square, 1) < np.finfo(float).eps:
        raise ValueError("The matrix is singular, so solve() stops in R too.")
    if b is None:
        return pd.DataFrame(np.linalg.inv(square), a.columns, a.index)
    solution = np.linalg.solve(square, np.asarray(b, float))
    if solution.ndim == 1:
        return pd.Series(solution, a.columns)
    return pd.DataFrame(solution, a.columns, pd.DataFrame(b).columns)


def r_product(a: Any, b: Any) -> pd.DataFrame:
    """R's %*%, in which a vector is a row or a column, whichever fits."""
    left, right = pd.DataFrame(a), pd.DataFrame(b)
    if np.ndim(a) == 1 and len(left) == len(right):
        left = left.T.reset_index(drop=True)
    elif np.ndim(b) == 1 and left.shape[1] != len(right):
        right = right.T
    names = right.columns if np.ndim(b) == 2 else None
    return pd.DataFrame(left.to_numpy(float) @ right.to_numpy(float), left.index, names)


def r_eigen(x: Any, symmetric: bool = False) -> SimpleNamespace:
    """From the largest eigenvalue down. With R's routines of LAPACK, the eigenvectors mostly have R's signs."""
    square = np.asarray(x, float)
    if symmetric or np.allclose(square, square.T, rtol=1e-12, atol=0):
        values, vectors = scipy.linalg.eigh(square, driver="evr")
        order = np.arange(len(values))[::-1]
    else:
        values, vectors = np.linalg.eig(square)
        order = np.argsort(-np.abs(values), kind="stable")
    return SimpleNamespace(values=pd.Series(values[order]), vectors=pd.DataFrame(vectors[:, order]))

"""The sparse factorisation against NumPy's dense one."""

import numpy as np
import pytest

from gxebridge.numerics.ldl import SparseFactoriser
from gxebridge.numerics.linear_matrix import LinearMatrix

pytestmark = pytest.mark.quick


def problem(seed):
    """Two bordered matrices: a design with dense and crossed sparse columns, and a ridge."""
    rng = np.random.default_rng(seed)
    n, dense = 300, rng.integers(1, 20)
    factors = [np.eye(levels)[rng.integers(levels, size=n)] for levels in rng.integers(2, 60, size=3)]
    w = np.hstack([rng.normal(size=(n, dense)), *factors, rng.normal(size=(n, 1))])
    matrices = [w.T @ w, np.diag(np.r_[np.ones(w.shape[1] - 1), 0])]
    return np.array(matrices), SparseFactoriser(LinearMatrix.total(list(map(LinearMatrix.constant, matrices))))


@pytest.mark.parametrize("seed", range(8))
def test_the_log_determinant_and_quadratic_form(seed):
    matrices, factoriser = problem(seed)
    coefficients = np.random.default_rng(seed).lognormal(size=(37, 2))
    whole = np.tensordot(coefficients, matrices, 1)
    expected = np.linalg.slogdet(whole[:, :-1, :-1])[1] + 1 / np.linalg.inv(whole)[:, -1, -1]
    np.testing.assert_allclose(factoriser.evaluate(coefficients.T), expected, rtol=1e-9)


def test_draws_have_the_mean_and_covariance_of_the_equations():
    matrices, factoriser = problem(0)
    whole, count = matrices.sum(axis=0), 20_000
    rng = np.random.default_rng(1)
    pulls = rng.normal(0, 10, (len(whole) - 1, count))
    draws, _ = factoriser.draw(np.ones((2, count)), rng.normal(size=(len(whole), count)), pulls)
    mean = np.linalg.solve(whole[:-1, :-1], whole[:-1, -1:] + pulls)
    white = np.linalg.cholesky(whole[:-1, :-1]).T @ (draws - mean)
    assert np.abs(white.mean(axis=1)).max() < 5 / count**0.5
    assert np.abs(np.cov(white) - np.eye(len(white))).max() < 7 / count**0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_matrix_that_is_not_positive_definite_spoils_no_other(seed):
    _, factoriser = problem(seed)
    coefficients = np.random.default_rng(seed).lognormal(size=(2, 48))
    expected = factoriser.evaluate(coefficients)
    coefficients[1, 3], expected[3] = -1000, np.nan
    np.testing.assert_array_equal(factoriser.evaluate(coefficients), expected)

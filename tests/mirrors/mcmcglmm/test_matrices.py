import numpy as np
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx

V = np.eye(3) + 1


def test_inverse_wishart_draws_are_scipys():
    expected = stats.invwishart(14, 14 * V).rvs(10_000, random_state=1).reshape(-1, 9)
    assert gx.crosscheck(gx.rIW(V, 14, n=10_000, seed=1, backend="pymc"), expected).verdict == "agree"
    assert gx.crosscheck(gx.rIW(V, 11, n=10_000, seed=1, backend="pymc"), expected).verdict == "disagree"
    assert gx.rIW(V, 14, backend="pymc").shape == (3, 3)


@pytest.mark.r
def test_draws_with_a_held_block_and_their_eigenvalues_are_plain_mcmcglmms(tmp_path):
    code = """library(MCMCglmm); set.seed(1); w <- rIW(diag(3) + 1, 14, 3, 6000, matrix(8))
        out <- cbind(w, unclass(posterior.evals(mcmc(w))))"""
    draws, eigenvalues = np.split(r_table(code, tmp_path).to_numpy(), [9], axis=1)
    assert_allclose(gx.rIW(V, 14, 3, 6000, 8, seed=1, backend="r"), draws)
    assert gx.crosscheck(gx.rIW(V, 14, 3, 6000, 8, seed=1, backend="pymc"), draws).verdict == "agree"
    for backend in ("r", "pymc"):
        assert_allclose(gx.posterior_evals(draws[:50], backend=backend), eigenvalues[:50])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gx.rIW([[1, 2], [2, 1]], 5), "positive definite"),
        (lambda: gx.rIW(V, 1), "nu"),
        (lambda: gx.rIW(V, 5, fix=4), "from 1 to 3"),
        (lambda: gx.rIW(V, 5, fix=2, CM=1), "as large as"),
        (lambda: gx.posterior_evals(np.ones((10, 5))), "one symmetric matrix"),
        (lambda: gx.posterior_evals(np.arange(40).reshape(10, 4)), "one symmetric matrix"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(gx.InputError, match=words):
        call()

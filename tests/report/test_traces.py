import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx

pytestmark = pytest.mark.quick


def titles(figure):
    return [ax.get_title(loc="left") for ax in figure.axes[::2]]


def test_a_fit_shows_each_chain_of_its_fixed_effects_and_variances():
    data = pd.DataFrame({"y": [1.0, 3, 2, 6, 4, 5], "line": list("aabbcc")})
    prior = {"R": {"V": 1, "fix": 1}, "G": {"G1": {"V": 1, "nu": 2}}}
    fit = gx.MCMCglmm(
        "y ~ 1", "~line", data=data, prior=prior, pr=True, chains=2, nitt=4000, thin=2, seed=1, backend="pymc"
    )
    figure = gx.plot(fit)
    assert titles(figure) == ["(Intercept)", "line", "units"]
    assert_allclose(np.concatenate([line.get_ydata() for line in figure.axes[2].lines]), fit.VCV["line"])
    assert titles(gx.plot(fit, "line.b")) == ["line.b"]


def test_the_density_is_that_of_the_draws():
    draws = np.random.default_rng(1).normal(3, 2, 100_000)
    (curve,) = gx.plot(draws).axes[1].lines
    assert_allclose(curve.get_ydata(), stats.norm(3, 2).pdf(curve.get_xdata()), atol=0.005)


def test_too_many_parameters_are_cut_with_a_warning():
    with pytest.warns(gx.GxEWarning, match="first 40 of 41"):
        assert len(titles(gx.plot(np.random.default_rng(1).normal(size=(20, 41))))) == 40

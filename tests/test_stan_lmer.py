import numpy as np
import pytest
from helpers import nuts_draws, r_table
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.rstanarm import bayes_R2, exponential, stan_lmer

FORMULA = "yield ~ nitrogen + (1 | variety) + (1 | block/variety)"
pytestmark = pytest.mark.filterwarnings("ignore:R. :gxebridge.GxEWarning")


@pytest.fixture(scope="module")
def oats():
    return gx.examples.oats().data.iloc[2:]


@pytest.mark.r
def test_the_backends_agree_on_crossed_and_nested_intercepts(oats):
    in_r = stan_lmer(FORMULA, data=oats, iter=4000, warmup=1000, adapt_delta=0.99, seed=1, backend="r")
    native = stan_lmer(FORMULA, data=oats, iter=8000, seed=1, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    assert "b[(Intercept) variety:Golden Rain]" in native.draws
    assert gx.crosscheck(in_r, native).verdict == "agree"
    other = stan_lmer(FORMULA, data=oats, prior_aux=exponential(2), seed=1, backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"


@pytest.mark.r
def test_random_slopes_run_on_r_and_predict_as_r_does(oats, tmp_path):
    data, formula = oats.astype({"nitrogen": float}), "yield ~ nitrogen + (1 + nitrogen | block)"
    fit = stan_lmer(formula, data=data, chains=1, iter=400, seed=1, backend="r")
    expected = r_table(fit.r_script() + "out <- cbind(bayes_R2(fit), posterior_epred(fit)[, 1:3])", tmp_path).to_numpy()
    assert_allclose(bayes_R2(fit), expected[:, 0], rtol=1e-8)
    assert_allclose(fit.predict(data.head(3))["mean"], expected[:, 1:].mean(axis=0), rtol=1e-8)
    with pytest.raises(gx.UnsupportedError, match=r"random slopes.*backend='r'"):
        stan_lmer(formula, data=data, backend="pymc")


@pytest.mark.slow
def test_nuts_on_the_pymc_model_finds_the_same_posterior(oats):
    fit = stan_lmer(FORMULA, data=oats, iter=8000, seed=1, backend="pymc")
    names = [name for name in fit.draws if not name.startswith("b[")]
    assert (
        gx.crosscheck(fit, nuts_draws(fit.pymc_model, ["beta", "sigma", "Sigma"], names, draws=5000)).verdict == "agree"
    )


def test_the_fit_saves_and_feeds_arviz(oats, tmp_path):
    import arviz

    fit = stan_lmer("yield ~ (1 | block) - 1 + nitrogen", data=oats, seed=1, backend="pymc")
    fit.save(tmp_path / "fit.gxe")
    copy = gx.load(tmp_path / "fit.gxe")
    assert len(arviz.summary(copy.idata)) == 4 + 6 + 2
    assert np.corrcoef(copy.predict()["mean"], oats["yield"])[0, 1] > 0.75


def test_what_it_refuses(oats):
    with pytest.raises(gx.InputError, match="no group term"):
        stan_lmer("yield ~ nitrogen", data=oats, backend="pymc")
    with pytest.raises(gx.InputError, match="can't be a grouping factor"):
        stan_lmer("yield ~ (1 | system('ls'))", data=oats, backend="pymc")

import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge.models.mixed.covariances.decov import DecovMatrix
from gxebridge.models.mixed.priors import DecovPrior
from gxebridge.rstanarm import bayes_R2, decov, exponential, stan_lmer

FORMULA = "yield ~ nitrogen + (1 | variety) + (1 | block/variety)"
pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:(R|NUTS). :gxebridge.GxEWarning")]


@pytest.fixture(scope="module")
def oats():
    return gx.examples.oats().data.iloc[2:]


@pytest.mark.slow
@pytest.mark.r
def test_the_backends_agree_on_crossed_and_nested_intercepts(oats):
    in_r = stan_lmer(FORMULA, data=oats, iter=4000, warmup=1000, adapt_delta=0.99, seed=1, backend="r")
    native = stan_lmer(FORMULA, data=oats, iter=8000, seed=1, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    assert "b[(Intercept) variety:Golden Rain]" in native.draws
    assert gx.crosscheck(in_r, native).verdict == "agree"
    other = stan_lmer(FORMULA, data=oats, prior_aux=exponential(2), seed=1, backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.r
def test_random_slopes_run_on_r_and_predict_as_r_does(oats, tmp_path):
    data, formula = oats.astype({"nitrogen": float}), "yield ~ nitrogen + (1 + nitrogen | block)"
    fit = stan_lmer(formula, data=data, chains=1, iter=400, seed=1, backend="r")
    expected = r_table(fit.r_script() + "out <- cbind(bayes_R2(fit), posterior_epred(fit)[, 1:3])", tmp_path).to_numpy()
    assert_allclose(bayes_R2(fit), expected[:, 0], rtol=1e-8)
    assert_allclose(fit.predict(data.head(3))["mean"], expected[:, 1:].mean(axis=0), rtol=1e-8)


@pytest.fixture(scope="module")
def lines():
    """Simulated: so few groups that the prior on their covariance matters."""
    rng = np.random.default_rng(0)
    line, x, z = np.arange(40) % 5, rng.normal(size=40), rng.normal(size=40)
    effects = rng.normal(size=(3, 5)) * [[1.5], [0.5], [1.0]]
    y = effects[0, line] + (1 + effects[1, line]) * x + effects[2, line] * z + rng.normal(size=40)
    table = pd.DataFrame({"line": [f"L{k}" for k in line], "x": x, "z": z, "y": y, "w": rng.uniform(0.5, 2, 40)})
    return table.assign(site=np.repeat(list("abcdefgh"), 5)).round(3)


SLOPES = {
    "correlated": ("y ~ x + (x | line)", {"prior_covariance": decov(3, 2, 2, 0.3)}),
    "uncorrelated": ("y ~ x + (1 | site) + (x + z || line)", {}),
    "three columns": ("y ~ x + (x + z | line)", {}),
    "four columns": ("y ~ x + (x * z | line)", {"prior_covariance": decov(regularization=2, concentration=3)}),
    "weights": ("y ~ x + (x | line)", {"weights": "w", "prior_covariance": decov(shape=50, scale=0.02)}),
}


@pytest.mark.r
@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "correlated")) for n in SLOPES])
def test_the_backends_agree_on_random_slopes(name, lines):
    formula, options = SLOPES[name]
    in_r = stan_lmer(formula, data=lines, **options, chains=2, iter=5000, warmup=500, seed=1, backend="r")
    native = stan_lmer(formula, data=lines, **options, chains=2, iter=8000, seed=1, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, native)
    assert check.verdict == "agree", check
    other = stan_lmer(formula, data=lines, prior_covariance=decov(scale=0.02), seed=1, backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"


def prior_of_three_columns(source, lines, tmp_path):
    """Draws of the covariance's lower triangle under decov(2, 1, 3, 0.5), with a dispersion of 1."""
    if source == "r":
        lines.assign(k=np.arange(40) % 3).to_csv(tmp_path / "d.csv")
        code = """library(rstanarm)
        fit <- stan_glmer(k ~ (x + z | line), read.csv("d.csv"), poisson, prior_covariance = decov(2, 1, 3, 0.5),
                          prior_PD = TRUE, chains = 1, iter = 9000, warmup = 1000, seed = 1, refresh = 0)
        out <- as.matrix(fit, regex_pars = "Sigma")"""
        return r_table(code, tmp_path).to_numpy()
    import pymc as pm

    from gxebridge.backends.pymc.mixed.nuts.covariances import variable

    with pm.Model():
        matrices = pm.draw(variable(DecovMatrix("line", np.ones(3), DecovPrior(2, 1, 3, 0.5)), "G", 1.0), 8000, 1)
    return matrices[:, *np.triu_indices(3)]


@pytest.mark.r
@pytest.mark.slow
def test_the_prior_of_three_columns_is_rstanarms_and_not_a_plain_lkj(lines, tmp_path):
    def shapes(cells):
        """Exchangeable columns would give the last two the same distribution."""
        first, second, third = cells[:, [0, 3, 5]].T
        correlations = {"12": cells[:, 1] / np.sqrt(first * second), "13": cells[:, 2] / np.sqrt(first * third)}
        return {"trace": np.log(first + second + third), "third": np.log(third / first), **correlations}

    in_r, native = (shapes(prior_of_three_columns(source, lines, tmp_path)) for source in ("r", "pymc"))
    assert gx.crosscheck(in_r, native, margin=0.12).verdict == "agree"
    assert gx.crosscheck({"r": in_r["12"]}, {"r": in_r["13"]}, margin=0.12).verdict == "disagree"


@pytest.mark.slow
def test_nuts_finds_the_same_covariance_of_three_columns(lines):
    call = {"data": lines, "prior_covariance": decov(2, 2), "chains": 2, "iter": 6000, "seed": 1, "backend": "pymc"}
    fast, by_nuts = (stan_lmer("y ~ x + (x + z | line)", **call, sampler=name) for name in ("auto", "nuts"))
    assert "Metropolis" in fast.provenance["sampler"]
    assert gx.crosscheck(fast, by_nuts).verdict == "agree"


def test_double_bars_are_short_for_separate_terms(lines):
    formulas = ("y ~ (x || line)", "y ~ (1 | line) + (0 + x | line)")
    short, long = (stan_lmer(formula, data=lines, iter=100, seed=1, backend="pymc") for formula in formulas)
    pd.testing.assert_frame_equal(short.draws, long.draws)
    with pytest.raises(gx.InputError, match=r"both hold \(Intercept\)"):
        stan_lmer("y ~ (1 | line) + (x | line)", data=lines, backend="pymc")


def test_an_aliased_column_is_dropped_and_named(backend):
    data = gx.examples.oats().data
    data = data.assign(region=np.where(data["block"].isin(data["block"].unique()[:3]), "north", "south"))
    with pytest.warns(gx.GxEWarning, match="dropped, as lme4 drops them: 'block"):
        fit = stan_lmer("yield ~ region + block + (1 | variety)", data=data, chains=1, seed=1, backend=backend)
    assert sum(name.startswith("block") for name in fit.draws) == 4
    assert fit.draws["regionsouth"].std() < 15  # the prior alone, which a kept column would have, is far wider
    assert_allclose(fit.predict()["mean"].mean(), data["yield"].mean(), atol=1)
    assert 0.2 < bayes_R2(fit).median() < 0.5
    assert fit.idata.posterior["beta"].shape[-1] == 6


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


def test_a_fit_that_was_saved_with_its_aliased_column_still_predicts():
    """Of y ~ x + twin + offset(w) + (1 | line), where twin = 2x. Today's fits drop such a column."""
    fit = gx.load(TESTS / "saved" / "format_2" / "aliased_column.gxe")
    means, data = fit.draws.mean(), fit.data
    of_lines = means[[f"b[(Intercept) line:{line}]" for line in data["line"]]].to_numpy()
    expected = means["(Intercept)"] + means["x"] * data["x"] + means["twin"] * data["twin"] + of_lines
    assert_allclose(fit.predict()["mean"], expected + data["w"])

"""rstanarm's families other than the Gaussian, with and without group terms."""

import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table, stan_model
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.backends.pymc.rstanarm import build
from gxebridge.rstanarm import bayes_R2, cauchy, decov, exponential, normal, stan_glm, stan_glmer, student_t

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:(R|NUTS). :gxebridge.GxEWarning")]


@pytest.fixture(scope="module")
def plots():
    """Simulated, and so few that the priors matter."""
    rng, n = np.random.default_rng(0), 24
    x, block = rng.normal(size=n).round(2), np.arange(n) % 6
    eta = 0.4 * x + rng.normal(0, 0.5, 6)[block]
    sick = rng.binomial(8, stats.logistic.cdf(eta - 0.5))
    columns = {
        "x": x,
        "wet": np.arange(n) % 4 == 0,
        "block": [f"B{number}" for number in block],
        "w": rng.uniform(0.5, 2, n).round(2),
        "n": 8,
        "sick": sick,
        "share": sick / 8,
        "lodged": np.where(sick > 3, "yes", "no"),
        "worms": rng.poisson(rng.gamma(4, np.exp(1.5 + eta) / 4)),
        "days": rng.gamma(6, np.exp(eta) / 6).round(3),
    }
    return pd.DataFrame(columns)


COUNTED = "cbind(sick, n - sick) ~ x + wet"
HEAVY = {"prior": student_t([1, 7], 0.2, 0.3), "prior_intercept": cauchy(1, 0.3)}
REGRESSIONS = {
    "logit": (COUNTED, "binomial", {}),
    "probit": (COUNTED, "binomial(link = 'probit')", {"prior": normal(0, 0.1)}),
    "cauchit": (COUNTED, "binomial(link = 'cauchit')", {}),
    "cloglog, offset": (COUNTED, "binomial(link = 'cloglog')", {"offset": "w"}),
    "binomial log": (COUNTED, "binomial(link = 'log')", {"prior_intercept": normal(-1, 0.2)}),
    "two levels, weights, t priors": ("lodged ~ x + wet", "binomial", {"weights": "w", **HEAVY}),
    "proportion": ("share ~ x", "binomial", {"weights": "n", "prior": None, "prior_intercept": None}),
    "poisson": ("worms ~ 0 + block + offset(log(w))", "poisson", {}),
    "poisson identity": ("worms ~ x + wet", "poisson(link = 'identity')", {}),
    "poisson sqrt": ("worms ~ x", "poisson(link = 'sqrt')", {"weights": "w"}),
    "negative binomial": ("worms ~ x + wet", "neg_binomial_2", {}),
    "negative binomial identity": ("worms ~ x", "neg_binomial_2(link = 'identity')", {"prior_aux": normal(2, 1)}),
    "Gamma inverse": ("days ~ x + wet", "Gamma", {"prior_intercept": normal(1, 0.2)}),
    "Gamma log": ("days ~ x", "Gamma(link = 'log')", {"weights": "w", "prior_aux": exponential(0.1)}),
    "Gamma identity": ("days ~ x", "Gamma(link = 'identity')", {}),
}
QUICK = ("probit", "negative binomial", "Gamma inverse")


def assert_same_priors(in_r, native):
    for which, prior in in_r.provenance["priors"].items():
        ours = native.provenance["priors"][which]
        assert (ours is None) == (prior is None)
        for key in prior or ():
            assert ours[key] == (prior[key] if key == "distribution" else pytest.approx(prior[key], rel=1e-9))


@pytest.mark.r
@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in REGRESSIONS])
def test_the_backends_agree_on_regressions(name, plots):
    formula, family, options = REGRESSIONS[name]
    call = {"data": plots, "family": family, "seed": 1, **options}
    in_r = stan_glm(formula, **call, chains=2, iter=9000, warmup=1000, backend="r")
    native = stan_glm(formula, **call, iter=6000, backend="pymc")
    assert "Metropolis" in native.provenance["sampler"]
    assert list(native.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, native, margin=0.15)
    assert check.verdict == "agree", check
    assert_same_priors(in_r, native)
    other = stan_glm(formula, **call | {"prior": normal(1, 0.05)}, backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"


def test_a_flat_prior_on_a_log_rate_gives_a_gamma_posterior(plots):
    fit = stan_glm("worms ~ 1", data=plots, family="poisson", offset=np.log(plots["w"]), prior_intercept=None,
                   iter=8000, seed=1, backend="pymc")  # fmt: skip
    rates = np.random.default_rng(0).gamma(plots["worms"].sum(), 1 / plots["w"].sum(), 50_000)
    assert gx.crosscheck(fit, {"(Intercept)": np.log(rates)}, margin=0.1).verdict == "agree"


def test_separated_outcomes_follow_their_prior(plots):
    """The exact posterior comes from a grid."""
    data = plots.assign(high=plots["x"] > 0)
    fit = stan_glm("high ~ 0 + x", data=data, family="binomial", prior=normal(0, 10), iter=8000, seed=1, backend="pymc")
    grid = np.linspace(0, 70, 7001)
    density = stats.norm.pdf(grid, 0, 10) * stats.logistic.cdf(np.outer(data["x"].abs(), grid)).prod(axis=0)
    exact = np.random.default_rng(0).choice(grid, 50_000, p=density / density.sum())
    assert gx.crosscheck(fit, {"x": exact}, margin=0.1).verdict == "agree"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["binomial log", "two levels, weights, t priors", "Gamma inverse", "probit"])
def test_nuts_on_the_pymc_model_finds_the_same_posterior(name, plots):
    formula, family, options = REGRESSIONS[name]
    fit = stan_glm(formula, data=plots, family=family, **options, iter=8000, seed=1, backend="pymc")
    variables = ["beta", *(["shape"] if family == "Gamma" else [])]
    assert gx.crosscheck(fit, nuts_draws(fit.pymc_model, variables, fit.draws.columns, draws=4000)).verdict == "agree"


MIXED = {
    "binomial": ("cbind(sick, n - sick) ~ x + (x | block)", "binomial", {}),
    "poisson": ("worms ~ x + (x || block)", "poisson", {"prior_covariance": decov(shape=3, scale=0.2)}),
    # With a tight prior on τ, these two agree only if the groups' SD is τ times the auxiliary parameter itself.
    "negative binomial": ("worms ~ x + (1 | block)", "neg_binomial_2", {"prior_covariance": decov(1, 1, 50, 0.004)}),
    "Gamma": ("days ~ x + (1 | block)", "Gamma(link = 'log')", {"prior_covariance": decov(1, 1, 50, 0.004)}),
    "Gamma inverse": ("days ~ x + (1 | block)", "Gamma", {"prior_covariance": decov(shape=3, scale=0.05)}),
}


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", MIXED)
def test_the_backends_agree_with_group_terms(name, plots):
    formula, family, options = MIXED[name]
    call = {"data": plots, "family": family, "chains": 2, "seed": 1, **options}
    in_r = stan_glmer(formula, **call, iter=9000, warmup=1000, backend="r")
    native = stan_glmer(formula, **call, iter=8000, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, native)
    assert check.verdict == "agree", check
    other = stan_glmer(formula, **call | {"prior_covariance": decov(shape=50, scale=0.0002)}, backend="r")
    assert gx.crosscheck(other, native).verdict == "disagree"


@pytest.mark.parametrize("name", MIXED)
def test_a_model_with_group_terms_has_a_pymc_model_with_r_names(name, plots):
    formula, family, _ = MIXED[name]
    model = build(stan_model(formula, plots.astype({"block": "category"}), family))
    assert model.coords["coefficient"] == ("(Intercept)", "x")
    assert model.coords["group"][0] == "Sigma[block:(Intercept),(Intercept)]"


@pytest.mark.r
def test_proportions_are_counted_as_r_counts_them(plots, tmp_path):
    data = plots.assign(n=50, p=(plots["sick"] * 5 + 4) / 50)
    assert 0.58 in set(data["p"])  # 50 times which is just under 29
    with pytest.warns(gx.GxEWarning, match="rounded down.*cbind"):
        fit = stan_glm("p ~ x", data=data, family="binomial", weights="n", chains=1, iter=400, seed=1, backend="r")
    expected = r_table(fit.r_script() + "out <- cbind(bayes_R2(fit), log_lik(fit))", tmp_path).to_numpy()
    assert_allclose(bayes_R2(fit), expected[:, 0], rtol=1e-8)
    assert_allclose(fit.idata.log_likelihood["y"][0], expected[:, 1:], rtol=1e-8)


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("days ~ x", "poisson", "needs counts, but days has others in rows 0, 1"),
        ("x ~ w", "Gamma", "needs positive values"),
        ("sick ~ x", "binomial", "needs values from 0 to 1"),
        ("share ~ x", "binomial", "number of trials as weights"),
        ("block ~ x", "binomial", "two levels, but block has 'B0'"),
        ("cbind(sick, 2 - sick) ~ x", "binomial", "needs counts, but 2 - sick"),
        ("cbind(sick, n) ~ x", "poisson", "only the binomial"),
        ("days ~ 0 + x", "Gamma", "needs an intercept"),
    ],
)
def test_a_response_outside_the_family_is_named(formula, family, message, plots, no_r):
    with pytest.raises(gx.InputError, match=message):
        stan_glm(formula, data=plots, family=family, backend="r")


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("days ~ x", "inverse.gaussian", "the family 'inverse.gaussian'"),
        ("days ~ x", "gaussian(link = 'log')", "the family 'gaussian' with the log link"),
        ("worms ~ 0 + w", "poisson(link = 'sqrt')", "the sqrt link without an intercept"),
    ],
)
def test_pymc_refuses_the_rest_by_name(formula, family, message, plots):
    with pytest.raises(gx.UnsupportedError, match=f"{message}.*backend='r'"):
        stan_glm(formula, data=plots, family=family, backend="pymc")

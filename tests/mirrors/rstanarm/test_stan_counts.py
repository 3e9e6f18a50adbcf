"""stan_glmer's fast sampler on the PyMC backend, against quadrature, NUTS and rstanarm."""

import deserves
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import gxebridge as gx
from gxebridge.backends.pymc.mixed.working_model import WorkingModel
from gxebridge.rstanarm import cauchy, decov, normal, stan_glmer
from gxebridge.validation.calibration.counts import Counts

VARIANCE = "Sigma[g:(Intercept),(Intercept)]"


def simulated(genotypes, sites, plots, sd=0.5, level=1.0):
    rng = np.random.default_rng(0)
    g, e, _ = np.indices((genotypes, sites, plots)).reshape(3, -1)
    x = rng.normal(size=len(g))
    own, slope = rng.normal(0, sd, (2, genotypes))[:, g]
    eta = own + (0.3 + slope / 3) * x + rng.normal(0, sd / 2, (genotypes, sites))[g, e] + rng.normal(0, 0.3, sites)[e]
    mean = np.exp(level + eta)
    responses = {
        "count": rng.poisson(mean),
        "clumped": rng.poisson(rng.gamma(3, mean / 3)),
        "sick": rng.binomial(10, special.expit(eta)),
        "lodged": rng.binomial(1, special.expit(eta)),
    }
    return pd.DataFrame({"g": g.astype(str), "e": e.astype(str), "x": x, "w": rng.uniform(0.5, 2, len(g)), **responses})


MODELS = {
    "nested": ("cbind(sick, 10 - sick) ~ e + (1 | g/e)", "binomial", simulated(8, 3, 2), {}),
    "crossed": ("clumped ~ x + (1 | g) + (1 | e)", "neg_binomial_2", simulated(10, 4, 1), {"weights": "w"}),
    "slopes": ("count ~ x + (x | g)", "poisson", simulated(10, 3, 2), {"offset": "w", "prior": cauchy(0, 0.1)}),
    "binary": ("lodged ~ x + (1 | g)", "binomial(link = 'probit')", simulated(30, 3, 1, sd=2), {}),
    "mostly zeros": ("count ~ x + (1 | g)", "poisson", simulated(20, 2, 2, sd=2, level=-2), {}),
}


def fit_of(name, **changes):
    formula, family, data, options = MODELS[name]
    return stan_glmer(formula, data=data, family=family, seed=1, **options | changes)


def by_quadrature(data):
    """Draws of the intercept and the variance of count ~ (1 | g), from a grid. The priors are N(0, 1) and decov()."""
    intercepts, sds, nodes = np.linspace(-5, 3, 161), np.linspace(0.0125, 7.9875, 320), np.linspace(-6, 6, 121)
    eta = intercepts[:, None, None] + sds[:, None] * nodes
    density = stats.norm.logpdf(intercepts)[:, None] - sds
    for (total, plots), groups in data.groupby("g")["count"].agg(["sum", "size"]).value_counts().items():
        density += groups * special.logsumexp(total * eta - plots * np.exp(eta) - nodes**2 / 2, axis=2)
    rng = np.random.default_rng(0)
    rows, columns = np.divmod(rng.choice(density.size, 100_000, p=special.softmax(density).ravel()), len(sds))
    jitter = rng.uniform(-0.5, 0.5, (2, len(rows)))
    return {"(Intercept)": intercepts[rows] + 0.05 * jitter[0], VARIANCE: (sds[columns] + 0.025 * jitter[1]) ** 2}


def test_rare_counts_have_the_posterior_of_quadrature_and_not_that_of_the_approximation(monkeypatch):
    data = simulated(14, 2, 1, sd=1.5, level=-1.5)
    call = {"data": data, "family": "poisson", "prior_intercept": normal(0, 1), "seed": 1, "backend": "pymc"}
    exact = by_quadrature(data)
    fit = stan_glmer("count ~ (1 | g)", **call, iter=10_000)
    assert "carry the effects along" in fit.provenance["sampler"]
    assert "pymc" not in fit.provenance["versions"]
    check = gx.crosscheck(fit.draws[list(exact)], exact, margin=0.12)
    assert check.verdict == "agree", check

    monkeypatch.setattr(WorkingModel, "misfit", lambda self, effects, auxiliary: np.zeros(len(auxiliary)))
    monkeypatch.setattr(WorkingModel, "misfit_gradient", lambda self, effects, auxiliary: np.zeros(effects.shape))
    approximate = stan_glmer("count ~ (1 | g)", **call, iter=4000)
    assert gx.crosscheck(approximate.draws[list(exact)], exact).verdict == "disagree"


def test_large_counts_mix_well_and_a_seed_repeats_the_draws():
    call = {
        "data": simulated(12, 3, 2, level=9),
        "family": "neg_binomial_2",
        "chains": 3,
        "iter": 700,
        "backend": "pymc",
    }
    one, other = (stan_glmer("count ~ x + (1 | g/e)", **call, seed=1) for _ in range(2))
    assert one.draws.equals(other.draws)
    assert len(one.draws) == 3 * 350
    assert one.draws["reciprocal_dispersion"].median() > 5  # the counts are Poisson
    assert one.summary()["ess"].min() > 300


@deserves.DIVERGENCES
@deserves.SHORT_STAN_RUN
@deserves.warning("Examine the pairs")
@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_it_agrees_with_rstanarm(name):
    in_r = fit_of(name, chains=2, iter=5000, warmup=1000, backend="r")
    native = fit_of(name, iter=6000, backend="pymc")
    assert "carry the effects along" in native.provenance["sampler"]
    check = gx.crosscheck(in_r, native)
    assert check.verdict == "agree", check
    other = fit_of(name, prior_covariance=decov(shape=20, scale=0.005), backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"


@deserves.DIVERGENCES
@pytest.mark.slow
@pytest.mark.parametrize("name", ["crossed", "mostly zeros"])
def test_it_agrees_with_nuts(name):
    check = gx.crosscheck(fit_of(name, iter=6000, backend="pymc"), fit_of(name, chains=2, iter=5000, sampler="nuts"))
    assert check.verdict == "agree", check


@pytest.mark.slow
@pytest.mark.parametrize("family", ["poisson", "binomial", "neg_binomial_2"])
def test_it_is_calibrated(family):
    calibration = gx.calibrate("pymc", family, seed=1)
    print(calibration)
    assert calibration.verdict == "agree"


def test_the_calibration_catches_another_prior():
    def mistaken(data, prior, seed):
        prior["prior_covariance"] = {"shape": 30.0, "scale": 0.003}
        return Counts("poisson").sample(data, prior, seed, "pymc")

    calibration = gx.calibrate(mistaken, "poisson", simulations=15, seed=1)
    assert calibration.verdict == "disagree"
    assert "(Intercept)]' are too low" in " ".join(calibration.notes)

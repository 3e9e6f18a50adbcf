"""Simulation-based calibration of rstanarm's models on the PyMC backend. The simulations share no code with it."""

import numpy as np
import pandas as pd
import pytest
from helpers import calibration_verdict
from scipy import special, stats

from gxebridge.rstanarm import decov, normal, stan_glm, stan_lmer

pytestmark = pytest.mark.slow
X = np.linspace(-1, 1, 20)
GROUP = np.arange(20) % 5
RUN = {"chains": 1, "iter": 198, "backend": "pymc"}
PRIORS = {"prior_intercept": normal(1, 0.5), "prior": normal(0, 0.7)}
AUXILIARY = {"prior_aux": normal(1, 3)}

# The response, the name of any auxiliary parameter, and how to simulate from η and that parameter.
FAMILIES = {
    "binomial": ("cbind(y, 4 - y)", None, lambda eta, aux, rng: rng.binomial(4, special.expit(eta))),
    "poisson": ("y", None, lambda eta, aux, rng: rng.poisson(np.exp(eta))),
    "neg_binomial_2": (
        "y",
        "reciprocal_dispersion",
        lambda eta, aux, rng: rng.negative_binomial(aux, aux / (aux + np.exp(eta))),
    ),
    "Gamma(link = 'log')": ("y", "shape", lambda eta, aux, rng: rng.gamma(aux, np.exp(eta) / aux)),
    "Gamma": ("y", "shape", lambda eta, aux, rng: rng.gamma(aux, 1 / eta / aux)),
}


def regression(family, **other_priors):
    response, auxiliary, observe = FAMILIES[family]

    def simulate(rng, seed):
        intercept, slope, aux = rng.normal(1, 0.5), rng.normal(0, 0.7), 1 + abs(rng.normal(0, 3))
        if family == "Gamma":  # the prior is on the least η, which must be positive
            intercept = stats.truncnorm.rvs(-2, np.inf, 1, 0.5, random_state=rng) + abs(slope)
        data = pd.DataFrame({"x": X, "y": observe(intercept + slope * X, aux, rng)})
        priors = PRIORS | (AUXILIARY if auxiliary else {}) | other_priors
        fit = stan_glm(f"{response} ~ x", data=data, family=family, **priors, **RUN, seed=seed)
        return {"(Intercept)": intercept, "x": slope} | ({auxiliary: aux} if auxiliary else {}), fit

    return simulate


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_calibrated(family):
    assert calibration_verdict(regression(family)) == "agree"


def test_another_prior_is_not():
    assert calibration_verdict(regression("binomial", prior=normal(0.7, 0.4)), simulations=60) == "disagree"


def test_correlated_slopes_are_calibrated():
    def simulate(rng, seed):
        intercept, slope, sigma = rng.normal(1, 0.5), rng.normal(0, 0.7), 1 + abs(rng.normal(0, 3))
        variances = 2 * (sigma * rng.gamma(3, 0.3)) ** 2 * rng.dirichlet([2, 2])
        covariance = (2 * rng.beta(2, 2) - 1) * np.sqrt(variances.prod())
        effects = rng.multivariate_normal([0, 0], [[variances[0], covariance], [covariance, variances[1]]], 5)
        y = rng.normal(intercept + effects[GROUP, 0] + (slope + effects[GROUP, 1]) * X, sigma)
        priors = PRIORS | AUXILIARY | {"prior_covariance": decov(2, 2, 3, 0.3)}
        fit = stan_lmer("y ~ x + (x | g)", data=pd.DataFrame({"x": X, "g": GROUP, "y": y}), **priors, **RUN, seed=seed)
        truth = {"(Intercept)": intercept, "x": slope, "sigma": sigma, "b[x g:0]": effects[0, 1]}
        return truth | {"Sigma[g:x,x]": variances[1], "Sigma[g:x,(Intercept)]": covariance}, fit

    assert calibration_verdict(simulate) == "agree"

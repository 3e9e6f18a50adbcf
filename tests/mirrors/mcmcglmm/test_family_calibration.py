"""Simulation-based calibration of MCMCglmm's families, mev and corg on PyMC. The simulations share no code with it."""

import numpy as np
import pandas as pd
import pytest
from helpers import calibration_verdict
from scipy import special, stats

import gxebridge as gx

pytestmark = pytest.mark.slow
X = np.linspace(-1, 1, 30)
GROUP = np.arange(30) % 6
KNOWN_VARIANCES = np.linspace(0.1, 1, 30)
RUN = {"nitt": 495, "burnin": 0, "thin": 5, "backend": "pymc"}
VARIANCE = {"V": 0.4, "nu": 8}
HELD = {"V": 1, "fix": 1}

# The response, the residual's prior, and how to simulate from the latent values. Scores are cut afterwards.
FAMILIES = {
    "poisson": ("y", VARIANCE, lambda latent, rng: rng.poisson(np.exp(latent))),
    "multinomial2": ("cbind(y, 6 - y)", VARIANCE, lambda latent, rng: rng.binomial(6, special.expit(latent))),
    "categorical": ("y", HELD, lambda latent, rng: rng.binomial(1, special.expit(latent))),
    "threshold": ("y", HELD, lambda latent, rng: latent),
    "ordinal": ("y", HELD, lambda latent, rng: rng.normal(latent)),
    "gaussian": ("y", VARIANCE, lambda latent, rng: rng.normal(latent, np.sqrt(KNOWN_VARIANCES))),
}


def variance_from(prior, rng):
    return prior["V"] if prior.get("fix") else prior["nu"] * prior["V"] / rng.chisquare(prior["nu"])


def mixed_model(family, levels=2, **other_priors):
    """Data without every level are drawn again, with their parameters. A choice by the data leaves ranks uniform."""
    response, residual, observe = FAMILIES[family]
    prior = {"B": {"mu": [0.4, 0], "V": 0.25 * np.eye(2)}, "G": [VARIANCE], "R": residual} | other_priors
    mev = KNOWN_VARIANCES if family == "gaussian" else None

    def simulate(rng, seed):
        intercept, slope = rng.normal([0.4, 0], 0.5)
        between = variance_from(VARIANCE, rng)
        within = variance_from(residual, rng)
        effects = rng.normal(0, np.sqrt(between), 6)
        latent = rng.normal(intercept + slope * X + effects[GROUP], np.sqrt(within))
        truth = {"(Intercept)": intercept, "x": slope, "g": between}
        if residual is not HELD:
            truth["units"] = within
        y = observe(latent, rng)
        if levels == 3:
            # The cutpoint's prior is flat. Beyond 8, next to no data have the top level.
            truth["cutpoint.traity.1"] = cutpoint = rng.uniform(0, 8)
            y = np.digitize(y, [0, cutpoint])
        if len(set(y)) < levels:
            return simulate(rng, seed)
        data = pd.DataFrame({"x": X, "g": GROUP.astype(str), "y": y})
        fit = gx.MCMCglmm(f"{response} ~ x", "~g", family=family, data=data, prior=prior, mev=mev, **RUN, seed=seed)
        return truth, fit

    return simulate


@pytest.mark.parametrize("family", ["poisson", "multinomial2", "categorical"])
def test_counts_and_successes_are_calibrated(family):
    assert calibration_verdict(mixed_model(family)) == "agree"


@pytest.mark.parametrize("family", ["threshold", "ordinal"])
def test_scores_are_calibrated(family):
    assert calibration_verdict(mixed_model(family, levels=3)) == "agree"


def test_known_error_variances_are_calibrated():
    assert calibration_verdict(mixed_model("gaussian")) == "agree"


def test_the_correlation_of_two_thresholds_is_calibrated():
    prior = {"B": {"mu": [0, 0], "V": 0.25 * np.eye(2)}, "R": {"V": np.eye(2), "nu": 5}}
    model = {"fixed": "cbind(a, b) ~ 0 + trait", "rcov": "~corg(trait):units", "family": ["threshold"] * 2}

    def simulate(rng, seed):
        means = rng.normal(0, 0.5, 2)
        covariance = stats.invwishart.rvs(5, np.eye(2), random_state=rng)
        r = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
        data = pd.DataFrame(rng.multivariate_normal(means, [[1, r], [r, 1]], 30) > 0, columns=["a", "b"]).astype(int)
        if data.nunique().min() < 2:
            return simulate(rng, seed)
        truth = {"traita": means[0], "traitb": means[1], "traitb:traita.units": r}
        return truth, gx.MCMCglmm(**model, data=data, prior=prior, **RUN, seed=seed)

    assert calibration_verdict(simulate) == "agree"


def test_another_prior_is_not():
    assert calibration_verdict(mixed_model("poisson", G=[{"V": 2, "nu": 8}]), simulations=30) == "disagree"

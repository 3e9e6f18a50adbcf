"""Each family's posterior of its intercepts, against quadrature on scipy's distributions."""

import deserves
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import gxebridge as gx

DATA = pd.DataFrame(
    {
        "k": [0, 0, 0, 1, 2, 4, 7],
        "m": [3, 5, 1, 1, 2, 1, 4],
        "j": [1, 0, 2, 2, 0, 3, 1],
        "c": list("abcabcc"),
        "lo": [-np.inf, 0, 1, 1, 2, 3, 3],
        "hi": [1, 2, 1, 3, np.inf, 3, np.inf],
        "yes": [1, 1, 1, 1, 1, 1, 0],
    }
)
K, M, J, LO, HI = (DATA[name].to_numpy()[:, None, None] for name in ("k", "m", "j", "lo", "hi"))
LEVEL = DATA["c"].to_numpy()[:, None, None]
DRAWS = {"nitt": 3000, "burnin": 0, "thin": 1, "seed": 1, "backend": "pymc"}
STEPS = np.linspace(-6, 6, 61)


def positive(counts, log_rate):
    return stats.poisson.pmf(counts, np.exp(log_rate)) / stats.poisson.sf(0, np.exp(log_rate))


def inflated(chances, log_odds):
    return special.expit(log_odds) * (K == 0) + special.expit(-log_odds) * chances


def between(distribution):
    return np.where(LO == HI, distribution.pdf(LO), distribution.cdf(HI) - distribution.cdf(LO))


# The response, and each row's likelihood at the latent values a and b.
FAMILIES = {
    "ztpoisson": ("m", lambda a, b: positive(M, a)),
    "exponential": ("m", lambda a, b: stats.expon.pdf(M, scale=np.exp(-a))),
    "geometric": ("k", lambda a, b: stats.geom.pmf(K + 1, special.expit(a))),
    "cenexponential": ("cbind(lo, hi)", lambda a, b: between(stats.expon(scale=np.exp(-a)))),
    "cenpoisson": (
        "cbind(lo, hi)",
        lambda a, b: stats.poisson.cdf(HI, np.exp(a)) - stats.poisson.cdf(LO - 1, np.exp(a)),
    ),
}
TWO_TRAITS = {
    "zipoisson": ("k", lambda a, b: inflated(stats.poisson.pmf(K, np.exp(a)), b)),
    "zibinomial": ("cbind(k, m)", lambda a, b: inflated(stats.binom.pmf(K, K + M, special.expit(a)), b)),
    "hupoisson": ("k", lambda a, b: inflated(positive(K, a) * (K > 0), b)),
    "zapoisson": ("k", lambda a, b: np.where(K, -np.expm1(-np.exp(b)) * positive(K, a), np.exp(-np.exp(b)))),
    "multinomial3": ("cbind(k, m, j)", lambda a, b: np.exp(K * a + M * b) / (1 + np.exp(a) + np.exp(b)) ** (K + M + J)),
    "categorical": ("c", lambda a, b: np.exp((LEVEL == "b") * a + (LEVEL == "c") * b) / (1 + np.exp(a) + np.exp(b))),
}


def assert_moments(draws, values, weights):
    """Within five Monte Carlo errors, if half of the draws are effective."""
    mean = np.average(values, weights=weights, axis=0)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=weights, axis=0))
    error = np.sqrt(2 / len(draws))
    assert np.abs((np.mean(draws, axis=0) - mean) / sd).max() < 5 * error
    assert_allclose(np.std(draws, axis=0), sd, rtol=5 * error / np.sqrt(2))


@pytest.mark.parametrize("family", [*FAMILIES, *TWO_TRAITS])
def test_the_intercepts_and_the_deviance_are_those_of_quadrature(family):
    response, likelihood = (FAMILIES | TWO_TRAITS)[family]
    size = 1 + (family in TWO_TRAITS)
    residual = np.array([[0.8, 0.4], [0.4, 0.6]])[:size, :size]
    latent = np.stack(np.meshgrid(*[STEPS] * size), axis=-1).reshape(-1, size)
    means = latent[(np.abs(latent) < 4).all(axis=1)][:: 2 * size - 1]
    errors = stats.multivariate_normal(cov=residual).pdf(latent[:, None] - means)
    of_rows = likelihood(latent[:, 0], latent[:, -1])[:, 0] @ errors
    weights = of_rows.prod(axis=0) * stats.norm.pdf(means).prod(axis=1)

    prior = {"B": {"mu": np.zeros(size), "V": np.eye(size)}, "R": {"V": residual, "fix": 1}}
    fixed, rcov = ("trait - 1", "~us(trait):units") if size > 1 else ("1", "~units")
    fit = gx.MCMCglmm(f"{response} ~ {fixed}", None, rcov, family, data=DATA, prior=prior, pl=True, **DRAWS)
    assert_moments(fit.Sol, means, weights)

    def deviance(values):
        by_trait = values.T.reshape(size, len(DATA), 1, -1)
        return -2 * np.log(likelihood(by_trait[0], by_trait[-1])).sum(axis=0)

    draws = deviance(fit.Liab.to_numpy())
    expected = 2 * draws.mean() - deviance(fit.Liab.mean().to_numpy()[None]).item()
    assert pytest.approx(expected, abs=10 * draws.std() / np.sqrt(draws.size / 2)) == fit.DIC


def test_a_censored_gaussian_is_that_of_quadrature_and_keeps_to_its_limits(tmp_path):
    prior = {"B": {"mu": 0, "V": 4}, "R": {"V": 1, "nu": 20}}
    fit = gx.MCMCglmm("cbind(lo, hi) ~ 1", family="cengaussian", data=DATA, prior=prior, pl=True, **DRAWS)
    mean, variance = (axis.ravel() for axis in np.meshgrid(STEPS, np.linspace(0.2, 6, 80)))
    weights = between(stats.norm(mean, np.sqrt(variance))).prod(axis=0)[0]
    weights *= stats.norm.pdf(mean, 0, 2) * stats.invgamma.pdf(variance, 10, scale=10)
    assert_moments(np.column_stack([fit.Sol, np.log(fit.VCV)]), np.column_stack([mean, np.log(variance)]), weights)
    fit.save(tmp_path / "fit.gxe")
    saved = gx.load(tmp_path / "fit.gxe")
    assert saved.data["hi"].tolist() == DATA["hi"].tolist()
    assert (saved.Liab.to_numpy() >= LO.ravel()).all()
    assert (saved.Liab.to_numpy() <= HI.ravel()).all()


@pytest.mark.parametrize(
    ("family", "limit", "chance"), [("threshold", 7, lambda latent: latent > 0), ("categorical", 20, special.expit)]
)
def test_trunc_ends_the_latent_values(family, limit, chance):
    """The prior pulls them beyond the limit."""
    latent = np.linspace(-limit, limit, 2000)[:, None]
    means = np.linspace(-2 * limit, 2 * limit, 400)
    errors = stats.norm.pdf(latent, means, limit / 3)
    weights = (chance(latent) * errors).sum(axis=0) ** 6 * ((1 - chance(latent)) * errors).sum(axis=0)
    weights *= stats.norm.pdf(means, 2 * limit, limit / 5)
    prior = {"B": {"mu": 2 * limit, "V": (limit / 5) ** 2}, "R": {"V": (limit / 3) ** 2, "fix": 1}}
    fit = gx.MCMCglmm("yes ~ 1", family=family, data=DATA, prior=prior, trunc=True, pl=True, **DRAWS)
    assert_moments(fit.Sol, means[:, None], weights)
    assert 0.99 * limit < fit.Liab.to_numpy().max() <= limit


def test_a_missing_response_has_its_latent_value_given_the_other_trait():
    data = pd.DataFrame({"a": [2.0, np.nan, 1.0, 0.5], "b": [np.nan, np.nan, 0.0, 1.0]})
    prior = {"B": {"mu": [1, -1], "V": 1e-10 * np.eye(2)}, "R": {"V": [[1, 0.6], [0.6, 1]], "fix": 1}}
    fit = gx.MCMCglmm("cbind(a, b) ~ trait - 1", rcov="~us(trait):units", data=data, prior=prior, pl=True, **DRAWS)
    assert_allclose(fit.Liab.mean(), [2, 1, 1, 0.5, -0.4, -1, 0, 1], atol=0.1)
    assert_allclose(fit.Liab.std(), [0, 1, 0, 0, 0.8, 1, 0, 0], rtol=0.07)


def test_beside_such_a_family_idh_has_two_more_degrees_of_freedom():
    """As in MCMCglmm. Here the data say next to nothing, as the variances are tiny."""
    prior = {"B": {"mu": [0, 0], "V": 1e-10 * np.eye(2)}, "R": {"V": 1e-4 * np.eye(2), "nu": 4}}
    fit = gx.MCMCglmm("k ~ trait - 1", None, "~idh(trait):units", "hupoisson", data=DATA, prior=prior, **DRAWS)
    assert_allclose((4e-4 / fit.VCV).mean(), 6, rtol=0.08)


@deserves.LOW_ESS
@pytest.mark.parametrize(
    ("family", "mean"),
    [
        ("ztpoisson", lambda latent: np.exp(latent) / -np.expm1(-np.exp(latent))),
        ("exponential", lambda latent: np.exp(-latent)),
        ("geometric", lambda latent: 1 / special.expit(latent) - 1),
    ],
)
def test_a_prediction_averages_over_the_residual(family, mean):
    prior = {"B": {"mu": 0.5, "V": 1e-10}, "R": {"V": 0.8, "fix": 1}}
    fit = gx.MCMCglmm("m ~ 1", family=family, data=DATA, prior=prior, **DRAWS | {"nitt": 20})
    assert_allclose(fit.predict()["mean"], stats.norm(0.5, np.sqrt(0.8)).expect(mean, lb=-10, ub=12), rtol=1e-4)


@pytest.mark.parametrize(
    ("fixed", "family", "more", "error", "words"),
    [
        ("k ~ 1", "ztpoisson", {}, gx.InputError, "counts from 1.*rows 0, 1"),
        ("cbind(hi, lo) ~ 1", "cengaussian", {}, gx.InputError, "lower limits that are not above"),
        ("cbind(k, m) ~ 1", "multinomial3", {}, gx.InputError, "2 responses but 1 families, which take 3"),
        ("hi ~ 1", "gaussian", {}, gx.InputError, "infinite in rows"),
        ("k ~ 1", "zipoisson", {}, gx.InputError, "the same residual"),
        ("yes ~ 1", "ordinal", {"trunc": True}, gx.UnsupportedError, "trunc with the family 'ordinal'"),
        ("yes ~ 1", "threshold", {"start": {"R": 2}}, gx.UnsupportedError, "holds the variances at their start"),
    ],
)
def test_what_is_wrong_or_not_supported_is_named(fixed, family, more, error, words):
    with pytest.raises(error, match=words):
        gx.MCMCglmm(fixed, family=family, data=DATA, prior={"R": {"V": 1, "fix": 1}}, **DRAWS, **more)

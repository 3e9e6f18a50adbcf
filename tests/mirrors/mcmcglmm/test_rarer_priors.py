"""Flat priors, full expansion, antedependence and covu, against closed forms and direct simulation."""

import numpy as np
import pandas as pd
import pytest
from helpers import fit_by
from scipy import stats

import gxebridge as gx

RNG = np.random.default_rng
DRAWS = 4000
CLOSE = np.array([[1, 0.8], [0.8, 1]])


def assert_alike(draws, expected):
    """On a scale on which heavy tails don't count."""
    check = gx.crosscheck(np.arcsinh(np.asarray(draws)), np.arcsinh(expected.reshape(len(expected), -1)))
    assert check.verdict == "agree", check


def prior_draws(sampler, function, size, prior):
    """The errors are so large that the data say nothing."""
    data = pd.DataFrame({"y": RNG(1).normal(size=size), "e": list("abcd")[:size], "g": "one"})
    prior = {"R": {"V": 1e8, "fix": 1}, "G": [prior]}
    return fit_by(sampler, fixed="y ~ 1", random=f"~{function}(e):g", data=data, prior=prior).VCV.iloc[:, :-1]


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs"])
@pytest.mark.parametrize(("size", "nu"), [(1, -1), (1, -2), (2, -3)])
def test_a_negative_nu_takes_degrees_of_freedom_away(size, nu, sampler):
    y = RNG(1).normal(size=(12, size))
    fixed, rcov = ("cbind(a, b) ~ trait - 1", "~us(trait):units") if size > 1 else ("a ~ 1", "~units")
    prior = {"R": {"V": 1e-16 * np.eye(size), "nu": nu}}
    fit = fit_by(sampler, fixed=fixed, rcov=rcov, data=pd.DataFrame(y, columns=list("ab")[:size]), prior=prior)
    assert_alike(fit.VCV, stats.invwishart(11 + nu, 11 * np.cov(y.T)).rvs(5 * DRAWS, random_state=1))


def test_a_negative_nu_with_a_real_v_is_refused():
    with pytest.raises(gx.UnsupportedError, match="negative nu with a V that is not next to 0"):
        gx.MCMCglmm("y ~ 1", data={"y": [1.0, 2, 4, 3, 7]}, prior={"R": {"V": 1, "nu": -1}}, backend="pymc")


@pytest.mark.parametrize(
    "prior",
    [
        {"V": CLOSE, "alpha.mu": [0, 0], "alpha.V": np.diag([1, 2])},
        pytest.param({"V": CLOSE, "alpha.mu": [1.5, -1], "alpha.V": 0.3 * CLOSE}, marks=pytest.mark.slow),
        {"V": CLOSE, "alpha.mu": [0, 0], "alpha.V": np.eye(2), "fix": 2},
    ],
)
def test_an_expanded_matrix_is_alpha_eta_alpha(prior):
    eta = gx.rIW(prior["V"], 6, prior.get("fix"), 5 * DRAWS, seed=2, backend="pymc").reshape(-1, 2, 2)
    alpha = RNG(2).multivariate_normal(prior["alpha.mu"], prior["alpha.V"], len(eta))
    assert_alike(prior_draws("gibbs", "us", 2, prior | {"nu": 6}), eta * alpha[:, None] * alpha[:, :, None])


@pytest.mark.slow
def test_the_signs_of_alpha_get_their_weights_where_the_data_keep_alpha_from_zero():
    """MCMCglmm seldom crosses between those modes. The oracle is draws of the prior, resampled by their likelihood."""
    rng = RNG(5)
    y = np.repeat(rng.multivariate_normal([0, 0], [[1, 0.2], [0.2, 1]], 20), 8, axis=0) + rng.normal(size=(160, 2))
    means = y.reshape(20, 8, 2).mean(axis=1)
    alpha = rng.normal(size=(1_000_000, 2))
    matrices = stats.invwishart(8, 8 * CLOSE).rvs(len(alpha), random_state=rng) * alpha[:, None] * alpha[:, :, None]
    of_means = matrices + np.eye(2) / 8
    deviances = 20 * np.linalg.slogdet(of_means)[1] + (np.linalg.inv(of_means) * (means.T @ means)).sum(axis=(1, 2))
    expected = matrices[rng.exponential(size=len(alpha)) > (deviances - deviances.min()) / 2]
    assert 0.05 < (expected[:, 0, 1] < 0).mean() < 0.45

    prior = {"B": {"mu": [0, 0], "V": 1e-10 * np.eye(2)}, "R": {"V": np.eye(2), "fix": 1}}
    prior["G"] = [{"V": CLOSE, "nu": 8, "alpha.V": np.eye(2)}]
    data = pd.DataFrame(y, columns=["a", "b"]).assign(g=np.arange(160) // 8)
    formulas = {"fixed": "cbind(a, b) ~ trait - 1", "random": "~us(trait):g", "rcov": "~us(trait):units"}
    assert_alike(fit_by("gibbs", **formulas, data=data, prior=prior, draws=2500).VCV.iloc[:, :4], expected)


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs"])
@pytest.mark.parametrize(
    ("function", "v", "means", "slope_of_cell"),
    [("ante2", [1, 2, 4], [0.5, -1, 2], [0, 1, 2]), ("antec2v", [2], [0.5, -1], [0, 0, 1])],
)
def test_antedependence_has_normal_slopes_lag_by_lag(function, v, means, slope_of_cell, sampler):
    rng = RNG(3)
    innovations = 10 * np.array(v) / rng.chisquare(10, (5 * DRAWS, len(v))) * np.ones(3)
    triangles = np.tile(np.eye(3), (len(innovations), 1, 1))
    triangles[:, [1, 2, 2], [0, 1, 0]] = -rng.normal(means, 0.3, (len(innovations), len(means)))[:, slope_of_cell]
    expected = np.linalg.inv(triangles.swapaxes(1, 2) @ (triangles / innovations[:, :, None]))
    prior = {"V": np.diag(v), "nu": 10, "beta.mu": means, "beta.V": 0.09 * np.eye(len(means))}
    assert_alike(prior_draws(sampler, function, 3, prior), expected)


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs"])
def test_with_covu_an_effect_and_a_residual_share_a_matrix(sampler):
    """The repeated trait has next to no error, so that the effects are seen, and the matrix is conjugate."""
    pairs = RNG(4).multivariate_normal([0, 0], CLOSE, 15)
    data = pd.DataFrame({"y": pairs.T.ravel(), "kind": np.repeat(["often", "once"], 15), "id": [*range(15)] * 2})
    residual = [{"V": np.eye(2), "nu": 3, "covu": True}, {"V": 1e-6, "fix": 1}]
    fit = fit_by(
        sampler,
        fixed="y ~ 1",
        random="~us(at.level(kind, 'often')):id",
        rcov="~us(at.level(kind, 'once')):id + us(at.level(kind, 'often')):units",
        data=data.sample(frac=1, random_state=1),
        prior={"B": {"mu": 0, "V": 1e-10}, "R": residual},
    )
    assert_alike(
        fit.VCV.iloc[:, :4], stats.invwishart(18, 3 * np.eye(2) + pairs.T @ pairs).rvs(5 * DRAWS, random_state=1)
    )


def test_the_comparison_notices_two_degrees_of_freedom():
    with pytest.raises(AssertionError, match="disagree"):
        assert_alike(*(stats.invwishart(df, 10).rvs(DRAWS, random_state=df)[:, None] for df in (9, 11)))

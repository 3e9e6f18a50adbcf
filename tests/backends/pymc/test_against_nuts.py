"""Each fast sampler against NUTS, with which it shares no algebra. The samplers of one model share one run of NUTS."""

import numpy as np
import pytest
from helpers import assert_same_posterior, fit_by, sampled_by
from small_models import PLOTS, TWO_TRAITS, expanded, simulated, wishart
from structured import field, relationships, series

import gxebridge as gx
from gxebridge.backends.pymc.mixed.gibbs.sampler import GIBBS
from gxebridge.backends.pymc.mixed.gibbs.stretching import Stretching
from gxebridge.backends.pymc.mixed.metropolis.glm import GLM
from gxebridge.backends.pymc.mixed.metropolis.regression import REGRESSION
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.assembly import assemble

KINSHIP = {"gen": (np.linalg.inv(0.6 * np.eye(10) + 0.4), sorted(set(PLOTS["gen"])))}
MIXED = {
    "balanced": {
        "fixed": "y ~ site",
        "random": "~gen + gen:site",
        "data": simulated(genotypes=20, sites=3),
        "prior": {"R": wishart(1), "G": [expanded(4), wishart(1)]},
    },
    "related traits": TWO_TRAITS
    | {
        "fixed": "cbind(y, z) ~ 0 + trait",
        "ginverse": KINSHIP,
        "data": PLOTS[::3],
        "prior": {"R": wishart(2) | {"nu": 6}, "G": [wishart(2) | {"nu": 6}]},
    },
}


def assert_agrees(fast, by_nuts):
    check = gx.crosscheck(fast, by_nuts)
    assert check.verdict == "agree", check
    assert "NUTS" not in fast.provenance["sampler"]
    assert "NUTS" in by_nuts.provenance["sampler"]


@pytest.mark.parametrize(
    ("name", "samplers"),
    [
        ("balanced", ["strata", "metropolis", "sieve", "gibbs"]),
        ("related traits", ["canonical", "metropolis", "gibbs"]),
    ],
    ids=["balanced", "related traits"],
)
def test_the_samplers_of_mixed_models(name, samplers):
    by_nuts = fit_by("nuts", **MIXED[name], chains=2, draws=1500, pr=True)
    for sampler in samplers:
        fast = fit_by(sampler, **MIXED[name], draws=3000, pr=True)
        assert_agrees(fast, by_nuts)
        assert pytest.approx(fast.DIC, abs=1.5) == by_nuts.DIC
    assert gx.crosscheck(fast.VCV, 1.3 * by_nuts.VCV).verdict == "disagree"
    assert by_nuts.provenance["sampler"] == "NUTS (nutpie, through pm.sample)"
    assert {"pymc", "nutpie", "numba"} <= set(by_nuts.provenance["versions"])


@pytest.mark.parametrize(
    ("sampler", "formula", "family"),
    [(REGRESSION, "y ~ x", "gaussian"), (GLM, "count ~ x", "poisson")],
    ids=["regression", "glm"],
)
def test_the_samplers_of_regressions(sampler, formula, family):
    """The plots are so few that the priors matter."""
    data = PLOTS[:8].assign(count=[0, 2, 1, 4, 0, 3, 1, 1])
    call = {"data": data, "family": family, "prior": gx.rstanarm.normal(0, 0.5), "seed": 1, "backend": "pymc"}
    fast = gx.rstanarm.stan_glm(formula, **call, iter=8000)
    by_nuts = gx.rstanarm.stan_glm(formula, **call, chains=2, iter=4000, sampler="nuts")
    assert fast.provenance["sampler"] == sampler.method
    assert_agrees(fast, by_nuts)
    assert gx.crosscheck(fast, 1.3 * by_nuts.draws).verdict == "disagree"


@pytest.mark.slow
def test_rank_two_over_twelve_sites():
    point = gx.reml("y ~ site", "~fa(site, 2):gen", data=series())
    fast = point.sample(draws=3000, seed=1)
    assert (fast.provenance["sampler"], list(fast.notes)) == (GIBBS.method, [])
    by_nuts = point.sample(seed=1, sampler="nuts")
    assert_agrees(fast, by_nuts)
    assert gx.crosscheck(fast.VCV, 1.3 * by_nuts.VCV).verdict == "disagree"


@pytest.mark.slow
def test_a_field_with_lost_plots():
    point = gx.reml("y ~ 1", "~gen", "~ar1(row):ar1(col)", data=field(lost=0.1))
    gibbs, metropolis = (sampled_by(sampler, point, draws=5000) for sampler in ("gibbs", "metropolis"))
    assert_same_posterior(gibbs, metropolis)
    by_nuts = sampled_by("nuts", point)
    assert_agrees(gibbs, by_nuts)
    assert_agrees(metropolis, by_nuts)


@pytest.mark.slow
def test_rank_one_with_a_dense_kinship():
    kinship = relationships(50, 80, "G")
    data = series(45, 4, 1, kinship=kinship.to_numpy()[:45, :45])
    point = gx.reml("y ~ site", "~rr(site, 1):vm(gen, K)", data=data, matrices={"K": kinship})
    assert_agrees(sampled_by("gibbs", point, draws=3000), sampled_by("nuts", point))


@pytest.mark.slow
@pytest.mark.parametrize("levels", [3, 5])
def test_scores_whose_intervals_are_stretched(levels):
    plots = simulated(genotypes=15, sites=3)
    plots["score"] = np.digitize(plots["y"], plots["y"].quantile(np.arange(1, levels) / levels)) + 1
    prior = {"R": {"V": 1, "fix": 1}, "G": [{"V": 1, "nu": 4}]}
    model = {"fixed": "score ~ site", "random": "~gen", "family": "threshold", "data": plots, "prior": prior}
    assert Stretching.of(assemble(describe(**model)), None, None) is not None
    assert_agrees(fit_by("gibbs", **model, draws=3000, pr=True), fit_by("nuts", **model, pr=True))

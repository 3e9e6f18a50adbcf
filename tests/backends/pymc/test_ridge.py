"""An animal model's two matrices, in the coordinates of their sum and its split."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_posterior, fit_by
from small_models import expanded, wishart

from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.mixed.ridge import Ridge
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.run import Run

NEAR_ZERO = {"V": 0.001 * np.eye(2), "nu": 2}


def animal_model(traits, genetic, records=1):
    """Simulated: 6 families of 5 full sibs."""
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(6), 5)
    pedigree = pd.DataFrame({"animal": np.arange(30) + 12, "dam": family, "sire": family + 6}).astype(str)
    values = rng.normal(size=(6, len(traits)))[family] + rng.normal(size=(30, len(traits)))
    data = pedigree.assign(**dict(zip(traits, values.T, strict=True)))
    return {
        "fixed": f"cbind({', '.join(traits)}) ~ trait - 1",
        "random": "~us(trait):animal",
        "rcov": "~us(trait):units",
        "data": pd.concat([data] * records, ignore_index=True),
        "pedigree": pedigree,
        "prior": {"R": wishart(len(traits)), "G": [genetic]},
    }


@pytest.mark.parametrize(
    ("records", "genetic", "has_ridge"),
    [(1, wishart(2), True), (2, wishart(2), False), (1, expanded(2, size=2), False), (1, NEAR_ZERO, False)],
)
def test_it_takes_single_records_and_a_prior_that_keeps_off_zero(records, genetic, has_ridge):
    system = assemble(describe(**animal_model("yz", genetic, records)))
    assert (Ridge.of(system, typical_share=0.5) is not None) == has_ridge


def test_the_jacobian_is_that_of_differences():
    system = assemble(describe(**animal_model("xyz", wishart(3))))
    problem = Problem(system, Run(1, 1, 0, 1, 1), wants_dic=False)
    steps = 1e-6 * np.eye(system.dimension)

    def cells(coordinates):
        return np.hstack([value[:, *np.tril_indices(3)] for value in problem.decode(coordinates)[0]])

    points = np.random.default_rng(0).normal(0, 0.6, (5, system.dimension))
    values, densities = problem.decode(points)
    priors = sum(own.log_prior(value, None) for own, value in zip(system.covariances, values, strict=True))
    jacobians = [np.linalg.slogdet(cells(point + steps) - cells(point - steps))[1] for point in points]
    assert np.ptp(densities - priors - jacobians) < 1e-5


def test_metropolis_agrees_with_gibbs():
    model = animal_model("yz", {"V": 0.5 * np.eye(2), "nu": 3})
    assert_same_posterior(*(fit_by(name, **model, draws=4000) for name in ("metropolis", "gibbs")))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
def test_the_funnel_of_a_weak_prior_is_covered(seed):
    """Its stuck chains put the 90% quantile of the second trait's genetic variance at 0.035, where Gibbs has 0.09."""
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(30), 5)
    pedigree = pd.DataFrame({"animal": np.arange(150) + 60, "dam": family, "sire": family + 30}).astype(str)
    values = rng.normal(size=(30, 2))[family] * [0.7, 0] + rng.normal(size=(150, 2)) @ [[1, 0.5], [0, 1]]
    values /= values.std(axis=0, ddof=1)
    weak = {"V": np.eye(2) * 0.002 / 1.002, "nu": 1.002}
    model = animal_model("yz", weak) | {"data": pedigree.assign(y=values[:, 0], z=values[:, 1]), "pedigree": pedigree}
    model["prior"]["R"] = weak
    found, by_gibbs = (fit_by(name, **model, seed=seed).VCV.iloc[:, 3].quantile(0.9) for name in ("auto", "canonical"))
    assert found == pytest.approx(by_gibbs, rel=0.35)

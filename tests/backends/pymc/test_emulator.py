"""The sampler for kinships that fill the equations, against samplers that use the exact likelihood."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_posterior, fit_by
from small_models import MIDSIZE, RESIDUAL, expanded

import gxebridge as gx
from gxebridge.backends.pymc.mixed import filled, plan
from gxebridge.backends.pymc.mixed.metropolis import emulator
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.kinship import from_inverse, from_pedigree
from gxebridge.models.run import Run
from gxebridge.numerics.interpolation import Interpolant


def mated_at_random(cohort, generations):
    """The pedigree, with some selfing and some unknown parents, and its relationships by the tabular method."""
    rng, size = np.random.default_rng(0), cohort * generations
    parents = (np.arange(size)[:, None] // cohort - 1) * cohort + rng.integers(cohort, size=(size, 2))
    parents[::17, 0] = parents[::17, 1]
    parents[(parents < 0) | (rng.random(parents.shape) < 0.05)] = -1
    matrix = np.zeros((size + 1, size + 1))
    for animal, (dam, sire) in enumerate(parents):
        matrix[animal] = matrix[:, animal] = (matrix[dam] + matrix[sire]) / 2
        matrix[animal, animal] = 1 + matrix[dam, sire] / 2
    names = np.array([*(f"a{number}" for number in range(size)), None])
    return pd.DataFrame({"animal": names[:-1], "dam": names[parents[:, 0]], "sire": names[parents[:, 1]]}), matrix[
        :-1, :-1
    ]


def animal_model(cohort=30, generations=5, records=3):
    """The pens have no effect, so the posterior of their variance reaches down to zero."""
    pedigree, matrix = mated_at_random(cohort, generations)
    rng = np.random.default_rng(1)
    animal = np.repeat(np.arange(cohort, len(matrix)), records)
    pen, sex = rng.integers(15, size=len(animal)), animal % 2
    y = sex + (np.linalg.cholesky(matrix) @ rng.normal(size=len(matrix)))[animal] + rng.normal(0, 1 + sex / 2)
    data = pd.DataFrame({"animal": pedigree["animal"].to_numpy()[animal], "pen": pen.astype(str), "y": y})
    return {
        "fixed": "y ~ sex",
        "random": "~animal + pen",
        "rcov": "~idh(sex):units",
        "data": data.assign(sex=np.array(["f", "m"])[sex]),
        "pedigree": pedigree,
        "prior": {"R": {"V": np.eye(2), "nu": 0.002}, "G": [RESIDUAL, expanded(4)]},
    }


@pytest.mark.quick
def test_a_pedigree_has_the_relationships_of_the_tabular_method():
    pedigree, matrix = mated_at_random(20, 6)
    kinship = from_pedigree(pedigree)
    assert kinship.levels == list(pedigree["animal"])
    assert kinship.inverse @ matrix == pytest.approx(np.eye(len(matrix)), abs=1e-9)
    assert kinship.mean_variance == pytest.approx(matrix.diagonal().mean())
    assert kinship.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
    as_sparse, as_dense = (from_inverse("a", (inverse, kinship.levels)) for inverse in (kinship.inverse, matrix))
    assert (as_sparse.is_dense, as_dense.is_dense) == (False, True)
    for each in (kinship, as_sparse, as_dense):
        assert abs(each.inverse_root @ each.inverse_root.T - each.inverse).max() < 1e-9


@pytest.mark.quick
def test_an_interpolant_spends_its_points_where_the_function_bends():
    asked = []

    def function(points):
        asked.extend(points)
        return (np.log(2 + points[:, 0] + points[:, 1] / 2) + points[:, 2])[:, None]

    points = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    interpolant = Interpolant(function, 3)
    interpolant.refine(points, np.ones(1), 1e-6)
    assert len(np.unique(np.array(asked)[:, 2])) == 3
    assert interpolant(points) == pytest.approx(function(points), abs=1e-3)


@pytest.mark.parametrize("fixed_prior", [{}, {"B": {"mu": [1, 0], "V": 0.05 * np.eye(2)}}], ids=["vague", "tight"])
def test_it_agrees_with_metropolis_in_every_effect_and_in_dic(fixed_prior):
    model = animal_model()
    model["prior"] |= fixed_prior
    exact, emulated = (fit_by(name, **model, draws=4000, pr=True) for name in ("metropolis", "emulator"))
    assert "DIC" in set(assert_same_posterior(exact, emulated).table["parameter"])


def test_it_agrees_with_metropolis_on_a_given_inverse_with_a_variance_for_each_sex():
    model = animal_model()
    kinship = from_pedigree(model.pop("pedigree"))
    model |= {"random": "~idh(sex):animal", "rcov": "~units", "ginverse": {"animal": (kinship.inverse, kinship.levels)}}
    model["prior"] = {"R": RESIDUAL, "G": [expanded(4, size=2)]}
    assert_same_posterior(*(fit_by(name, **model, draws=4000, pr=True) for name in ("metropolis", "emulator")))


def test_it_agrees_with_the_strata():
    assert_same_posterior(*(fit_by(name, **MIDSIZE, draws=4000) for name in ("strata", "emulator")))


def test_conjugate_gradients_reach_the_exact_effects(monkeypatch):
    problem = Problem(assemble(describe(**animal_model())), Run(1, 100, 0, 1, 1), wants_dic=False)
    values, _ = problem.decode(problem.dispersed_starts(20, np.random.default_rng(0)))
    bordered = problem.equations.bordered
    monkeypatch.setattr(filled.FilledEquations, "_noise", lambda *arguments: 0)
    ((_, effects),) = filled.FilledEquations(bordered).drawn(values, np.random.default_rng(0))
    effects[:2] -= problem.system.least_squares[:, None]
    for found, coefficients in zip(effects.T, bordered.coefficients(bordered.ingredients(values)).T, strict=True):
        matrix = bordered.matrix.at(coefficients).toarray()
        error = found - np.linalg.solve(matrix[:-1, :-1], matrix[:-1, -1])
        assert error @ matrix[:-1, :-1] @ error < 0.01**2


def test_polynomials_that_miss_the_likelihood_are_not_used(monkeypatch):
    monkeypatch.setattr(Interpolant, "refine", lambda *arguments: None)
    monkeypatch.setattr(emulator, "_MOST_BOXES", 4)
    with pytest.raises(gx.BackendError, match="no polynomial fits"):
        fit_by("emulator", **animal_model())


@pytest.mark.parametrize(("cohort", "sampler"), [(30, "metropolis"), (400, "emulator")])
def test_it_is_chosen_where_a_pedigree_fills_the_equations(cohort, sampler):
    system = assemble(describe(**animal_model(cohort, generations=7, records=1)))
    assert plan.choose(Problem(system, Run(4, 1000, 0, 1, 1), wants_dic=True)).sampler.name == sampler

"""mm(), str() and mult.memb(): factors that name the same individuals."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table, wishart
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx

pytestmark = deserves.LOW_ESS
DIALLEL = TESTS / "cases" / "mirrors" / "diallel.csv"
SHORT = {"nitt": 60, "burnin": 10, "thin": 1, "seed": 1, "pr": True}
SIZES = {"mm(mother + father)": 1, "idv(mult.memb(~mother + father))": 1, "str(mother + father)": 2}


def fit_diallel(term, backend, **more):
    prior = {"R": wishart(1), "G": [wishart(SIZES[term])]}
    arguments = {"data": pd.read_csv(DIALLEL), "prior": prior} | SHORT | more
    return gx.MCMCglmm("y ~ 1", f"~{term}", **arguments, backend=backend)


@pytest.mark.r
@pytest.mark.parametrize("term", SIZES)
def test_a_diallel_has_plain_rs_draws_and_names(term, tmp_path):
    size = SIZES[term]
    code = f"""library(MCMCglmm); d <- read.csv("{DIALLEL.as_posix()}"); parents <- sort(unique(c(d$mother, d$father)))
        d$mother <- factor(d$mother, parents); d$father <- factor(d$father, parents)
        prior <- list(R = list(V = 1, nu = 3), G = list(list(V = diag({size}), nu = {size + 2}))); set.seed(1)
        m <- MCMCglmm(y ~ 1, ~{term}, data = d, prior = prior, nitt = 60, burnin = 10, thin = 1, pr = TRUE)
        out <- cbind(m$Sol, m$VCV)"""
    expected = r_table(code, tmp_path)
    in_r = fit_diallel(term, "r")
    assert_allclose(in_r.draws, expected)
    assert list(in_r.draws) == list(fit_diallel(term, "pymc").draws) == list(expected)


@pytest.mark.parametrize("is_related", [False, True])
@pytest.mark.parametrize("link", ["mm", "str"])
def test_with_known_variances_the_effects_solve_the_equations(link, is_related):
    """One individual has no rows, one row has no father, and one is a selfing."""
    rng = np.random.default_rng(1)
    mother, father = rng.integers(44, size=(2, 150))
    father[:2] = -1, mother[1]
    levels = [f"P{number:02}" for number in range(45)]
    data = pd.DataFrame({"y": rng.normal(size=150)})
    data["mother"], data["father"] = (pd.Categorical.from_codes(codes, levels) for codes in (mother, father))
    kinship = np.eye(45) + is_related * np.cov(rng.normal(size=(45, 5)))
    of_mother, of_father = np.eye(46, 45)[[mother, father]]
    g = np.array([[2.0]] if link == "mm" else [[2, -1], [-1, 1.5]])
    z = of_mother + of_father if link == "mm" else np.hstack([of_mother, of_father])
    covariance = np.linalg.inv(z.T @ z + np.linalg.inv(np.kron(g, kinship)))
    with pytest.warns(gx.GxEWarning, match="'father' is missing in rows 0"):
        fit = gx.MCMCglmm(
            "y ~ 1",
            f"~{link}(mother + father)",
            data=data,
            prior={"B": {"mu": 0, "V": 1e-10}, "R": {"V": 1, "fix": 1}, "G": [{"V": g, "fix": 1}]},
            ginverse={"father": (np.linalg.inv(kinship), levels)} if is_related else None,
            **SHORT | {"nitt": 4010},
            backend="pymc",
        )
    effects, sd = fit.Sol.to_numpy()[:, 1:], np.sqrt(covariance.diagonal())
    assert np.abs((effects.mean(axis=0) - covariance @ z.T @ data["y"]) / sd).max() < 5 / np.sqrt(4000)
    assert_allclose(effects.std(axis=0), sd, rtol=5 / np.sqrt(8000))


@pytest.mark.parametrize("term", SIZES)
def test_a_saved_fit_predicts_a_new_cross(term, tmp_path):
    fit_diallel(term, "pymc").save(tmp_path / "fit.gxe")
    fit = gx.load(tmp_path / "fit.gxe")
    parents = list(fit.data["mother"].cat.categories)
    means = fit.Sol.mean().to_numpy()
    expected = means[0] + means[1 + 2] + means[1 + (SIZES[term] - 1) * len(parents)]
    cross = pd.DataFrame({"mother": [parents[2]], "father": [parents[0]]})
    assert fit.predict(cross, marginal=None)["mean"].item() == pytest.approx(expected)


def test_the_roles_have_a_correlation_but_no_one_heritability():
    fit = fit_diallel("str(mother + father)", "pymc")
    v = fit.VCV
    expected = (v["mother.father"] / np.sqrt(v["mother.mother"] * v["father.father"])).mean()
    assert fit.correlations("mother").loc["mother:father", "mean"] == pytest.approx(expected)
    with pytest.raises(gx.UnsupportedError, match="how its members are related"):
        fit.heritability("mother")


def test_members_with_different_matrices_are_refused():
    parents = sorted({*pd.read_csv(DIALLEL)[["mother", "father"]].to_numpy().ravel()})
    ginverse = {"mother": (np.eye(len(parents)), parents), "father": (2 * np.eye(len(parents)), parents)}
    with pytest.raises(gx.InputError, match="one matrix"):
        fit_diallel("mm(mother + father)", "pymc", ginverse=ginverse)

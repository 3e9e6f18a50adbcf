"""With no backend named, MCMCglmm gives no number that is known to be wrong. The inputs are simulated."""

import deserves
import numpy as np
import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx

pytestmark = [pytest.mark.quick, deserves.R_IS_HIDDEN]

CASES = TESTS / "cases" / "mirrors"
WEAK = {"V": 1, "nu": 0.002}
HELD = {"V": 1, "fix": 1}


def fit(name, *formulas, **options):
    return gx.MCMCglmm(*formulas, **{"data": pd.read_csv(CASES / f"{name}.csv"), "seed": 1, "verbose": False} | options)


FAULTS = {
    "dic": ("y ~ 1", {"prior": {"R": {"V": 9, "fix": 1}}}),
    "corg": ("cbind(a, b) ~ trait - 1", {"rcov": "~corg(trait):units", "prior": {"R": {"V": np.eye(2), "nu": 3}}}),
    "cutpoints": (
        "cbind(a, b) ~ trait - 1",
        {"rcov": "~idh(trait):units", "family": ["threshold"] * 2, "prior": {"R": {"V": np.eye(2), "fix": 1}}},
    ),
    "date_covariate": ("y ~ I(date)", {}),
}


@deserves.warning("are so large that the default prior, with its SD of")
@deserves.warning("So it was widened")
@deserves.warning("never move, so this fit is wrong")
@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "figure", "right", "within"),
    [
        ("dic", lambda fit: fit.DIC, 301.5, 0.3),
        ("corg", lambda fit: fit.VCV.iloc[:, 1].mean(), 0.29, 0.02),
        ("cutpoints", lambda fit: fit.draws.iloc[:, -1].std(), 0.30, 0.03),
        ("date_covariate", lambda fit: fit.Sol["I(date)"].mean(), 0.52, 0.01),
    ],
)
def test_pymc_fits_what_r_gets_wrong_and_says_so(name, figure, right, within):
    formula, options = FAULTS[name]
    with pytest.warns(gx.GxEWarning, match="The PyMC backend fitted this model, as R would get it wrong"):
        by_default = fit(name, formula, **options)
    assert by_default.provenance["backend"] == "pymc"
    assert figure(by_default) == pytest.approx(right, abs=within)
    with pytest.warns(gx.GxEWarning, match="R: .*MCMCglmm"):
        in_r = fit(name, formula, **options, backend="r")
    assert figure(in_r) != pytest.approx(right, abs=within)


@pytest.mark.r
def test_a_call_that_neither_backend_gets_right_is_refused():
    with pytest.raises(gx.UnsupportedError, match=r"Neither backend fits this call rightly.*DIC is wrong.*start"):
        fit("dic", "y ~ 1", prior={"R": {"V": 9, "fix": 1}}, start={"R": 9})


@pytest.mark.parametrize("has_r", [pytest.param(True, marks=pytest.mark.r), False])
def test_a_trapped_variance_is_refused_with_a_prior_that_works(has_r, request):
    if not has_r:
        request.getfixturevalue("no_r")
    with pytest.raises(gx.InputError, match="Draws of 'gen' come near zero") as refusal:
        fit("default_prior", "y ~ 1", "~gen")
    variances = fit("default_prior", "y ~ 1", "~gen", prior=str(refusal.value).split('"')[1]).VCV
    assert (variances["gen"] / variances.sum(axis=1)).median() == pytest.approx(0.38, abs=0.05)  # REML's


@deserves.LOW_ESS
@pytest.mark.parametrize("has_r", [pytest.param(True, marks=pytest.mark.r), False])
def test_a_response_beyond_the_default_prior_gets_its_mean(has_r, request):
    if not has_r:
        request.getfixturevalue("no_r")
    with pytest.warns(gx.GxEWarning, match="So it was widened"):
        found = fit("large_response", "y ~ 1", "~gen", prior={"R": WEAK, "G": {"G1": WEAK}})
    assert found.Sol["(Intercept)"].median() == pytest.approx(2_634_370, rel=0.005)


@deserves.warning("These fixed effects are not estimable and were removed")
def test_a_covariate_that_would_pass_for_a_constant_is_refused(no_r):
    data = pd.read_csv(CASES / "date_covariate.csv")
    with pytest.raises(gx.InputError, match="pass for a constant"):
        fit("date_covariate", "y ~ I(date)", data=data.assign(date=data["date"] + 1e9))


def test_scores_in_words_need_their_order(no_r):
    model = {"family": "threshold", "prior": {"R": HELD}}
    data = pd.read_csv(CASES / "scores_as_words.csv")
    data["number"] = data["variety"].str[1:].astype(float)
    with pytest.raises(gx.InputError, match=r"alphabetical order: 'MR', 'MS', 'R', 'S'.*pd.Categorical"):
        fit("scores_as_words", "rust ~ I(number)", data=data, **model)
    data["rust"] = pd.Categorical(data["rust"], ["R", "MR", "MS", "S"])
    assert fit("scores_as_words", "rust ~ I(number)", data=data, **model).Sol.iloc[:, 1].mean() == pytest.approx(
        1.3, abs=0.1
    )


def test_scores_with_a_free_residual_under_the_default_prior_are_refused(no_r):
    with pytest.raises(gx.InputError, match="can't tell the residual variance of 'b'"):
        fit("cutpoints", "b ~ 1", family="threshold")


@pytest.fixture(scope="module")
def groups():
    rng = np.random.default_rng(3)
    group = np.repeat(range(12), 4)
    return pd.DataFrame({"g": group.astype(str), "y": 3 * rng.normal(size=12)[group] + rng.normal(size=48) + 2})


@pytest.mark.parametrize("pinned", [1e-16, 1e-20])
def test_a_pinned_intercept_leaves_the_variances_of_quadrature(groups, pinned):
    term = {"V": 1, "nu": 1}
    prior = {"B": {"mu": 0, "V": pinned}, "R": term, "G": {"G1": term}}
    draws = gx.MCMCglmm("y ~ 1", "~g", data=groups, prior=prior, thin=1, seed=1, backend="pymc").VCV
    values, vectors = np.linalg.eigh(np.equal.outer(*[groups["g"].to_numpy()] * 2).astype(float))
    grid = np.exp(np.linspace(-3, 5, 200))
    log_prior = -np.log(grid) / 2 - 0.5 / grid
    totals = grid[:, None, None] * values + grid[:, None]
    density = (
        log_prior[:, None] + log_prior - (np.log(totals) + (vectors.T @ groups["y"]) ** 2 / totals).sum(axis=2) / 2
    )
    weights = np.exp(density - density.max())
    exact = [np.log(grid) @ weights.sum(axis=axis) / weights.sum() for axis in (1, 0)]
    np.testing.assert_allclose(np.log(draws).mean(), exact, atol=0.02)


def test_a_residual_pinned_too_near_zero_is_refused(groups):
    prior = {"R": {"V": 1e-16, "fix": 1}, "G": {"G1": WEAK}}
    with pytest.raises(gx.InputError, match="fixed too near zero"):
        gx.MCMCglmm("y ~ 1", "~units", data=groups, prior=prior, backend="pymc")

"""What MCMCglmm does at the edge of a model: empty cells, missing levels, loosely written priors and long data."""

import warnings
from dataclasses import replace

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import assert_agree, r_table
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge.backends import dispatch
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.models.run import Run

pytestmark = pytest.mark.quick

CASES = TESTS / "cases"
PROPER = {"V": 1, "nu": 1}
EXPANDED = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": 25}
PRIOR = {"R": {"V": 1, "nu": 0.002}, "G": {"G1": EXPANDED}}


@pytest.fixture(scope="module")
def plots():
    """Simulated."""
    rng = np.random.default_rng(0)
    gen, site, _ = np.indices((12, 3, 2)).reshape(3, -1)
    value = rng.normal(size=12)[gen]
    columns = {"gen": [f"G{i}" for i in gen], "site": [f"S{i}" for i in site], "worms": rng.poisson(np.exp(1 + value))}
    return pd.DataFrame(columns).assign(y=(site + value + rng.normal(size=72)).round(2))


@deserves.CODES_AS_A_SLOPE
@deserves.warning("lie far from 0 for their spread")
@pytest.mark.parametrize(("column", "slope"), [("northing", 0.035), ("yyyymmdd", 0.141)])
def test_a_covariate_far_from_zero_gets_a_remedy_that_works(column, slope, backend):
    call = {"data": pd.read_csv(CASES / f"{column}.csv"), "prior": PRIOR, "seed": 1, "backend": backend}
    with pytest.warns(gx.GxEWarning, match=f"'{column}' are so large.*Centre"):
        gx.MCMCglmm(f"y ~ env + {column}", "~gen", **call)
    centred = gx.MCMCglmm(f"y ~ env + scale({column}, scale = FALSE)", "~gen", **call)
    assert not any("Centre" in note for note in centred.notes)
    assert centred.Sol.iloc[:, -1].mean() == pytest.approx(slope, abs=0.003)


def test_effects_beyond_the_default_prior_are_named(plots):
    with pytest.warns(gx.GxEWarning, match=r"effects of '\(Intercept\)'.* are so large"):
        gx.MCMCglmm("I(y * 1e5 + 5e6) ~ site", data=plots, backend="pymc")


@pytest.fixture(scope="module")
def barley():
    data = gx.examples.barley().data.astype({"year": str})
    return data[(data["site"] != "Morris") | (data["year"] != "1932")]


def test_an_empty_cell_has_no_variance(barley, backend):
    prior = {"R": {"V": 20 * np.eye(11), "nu": 2}}
    fit = gx.MCMCglmm(
        "yield ~ variety", rcov="~idh(site:year):units", data=barley, prior=prior, seed=1, backend=backend
    )
    assert fit.VCV.shape[1] == 11
    assert "siteMorris:year1932.units" not in fit.VCV
    assert fit.VCV.median().max() < 1000


def test_a_fit_that_was_saved_with_the_empty_cell_is_still_whole(barley, tmp_path):
    model = describe("yield ~ 1", "~idh(site:year):variety", data=barley)
    whole = replace(model, terms=(model.terms[0].changed(keeps_empty_columns=True),))
    run = Run(1, 20, 0, 1, 1, keep_effects=True)
    as_fit(whole, run, "pymc", dispatch.sample_mixed(whole, run, "pymc"), ()).save(tmp_path / "old.gxe")
    assert len(gx.load(tmp_path / "old.gxe").pymc_model.coords["component"]) == 13


@deserves.warning("missing values in random predictors")
@pytest.mark.r
def test_a_row_with_a_missing_level_gets_no_effect(plots):
    data = plots.assign(gen=plots["gen"].mask(plots.index % 9 == 0))
    prior = {"R": PROPER, "G": [PROPER, PROPER]}
    with pytest.warns(gx.GxEWarning, match="'gen' is missing in rows 0, 9"):
        _, native = assert_agree(20_000, fixed="y ~ site", random="~gen + gen:site", data=data, prior=prior, pr=True)
    assert_allclose(native.predict(marginal=None).iloc[0], native.predict().iloc[0])


@deserves.warning("As in R, they get none of its effects")
def test_a_missing_level_of_a_related_factor(plots):
    data = plots.assign(gen=plots["gen"].mask(plots.index % 9 == 0))
    call = {"data": data, "prior": PRIOR, "nitt": 8000, "burnin": 0, "thin": 1, "seed": 1, "backend": "pymc"}
    unrelated = {"gen": (np.eye(12), [f"G{i}" for i in range(12)])}
    fits = [gx.MCMCglmm("y ~ site", "~gen", **call, ginverse=ginverse) for ginverse in (None, unrelated)]
    assert gx.crosscheck(*fits).verdict == "agree"


FIRST, SECOND = "list(V = 1, nu = 1)", "list(V = 1, nu = 1, alpha.mu = 0, alpha.V = 25)"


@pytest.mark.parametrize(
    ("g", "warning"),
    [
        ([PROPER, {"V": 1, "nu": 1, "alpha.V": 25}], None),
        ({"V1": PROPER, "V2": EXPANDED}, None),
        (f"list(G1 = {FIRST}, G1 = {SECOND})", None),
        (f"list(G1 = {FIRST}, {SECOND})", None),
        ({"G2": PROPER, "G1": EXPANDED}, "As in R.*by position"),
        (f"list(`gen:site` = {FIRST}, gen = {SECOND})", "As in R.*by position"),
        ({"gen:site": EXPANDED, "gen": {"V": 1, "n": 1}}, "by name.*R goes by position"),
    ],
)
def test_loosely_written_priors_reach_their_terms(g, warning, plots):
    def draws(prior):
        return gx.MCMCglmm("y ~ site", "~gen + gen:site", data=plots, prior=prior, seed=1, backend="pymc").draws

    expected = draws({"G": [PROPER, EXPANDED]})
    with pytest.warns(gx.GxEWarning, match=warning) if warning else warnings.catch_warnings(action="error"):
        assert draws(f"list(G = {g})" if isinstance(g, str) else {"G": g}).equals(expected)


@pytest.fixture(scope="module")
def long(plots):
    data = plots.melt(["gen", "site"], var_name="trait")
    return data.assign(family=data["trait"].map({"y": "gaussian", "worms": "poisson"}))


@deserves.LOW_ESS
@pytest.mark.r
@pytest.mark.parametrize("counts", ["gaussian", pytest.param("poisson", marks=pytest.mark.slow)])
def test_long_data_give_plain_rs_draws_and_the_backends_agree(counts, long, tmp_path):
    data = long.replace({"poisson": counts})
    prior = {"R": {"V": np.eye(2), "nu": 3}, "G": [{"V": np.eye(2), "nu": 6}]}
    call = {"fixed": "value ~ trait - 1", "random": "~us(trait):gen", "rcov": "~idh(trait):units", "family": None}
    assert_agree(60_000, thin=6, **call, data=data, prior=prior)
    short = gx.MCMCglmm(**call, data=data, prior=prior, nitt=50, burnin=0, thin=1, seed=1, backend="r")
    data.to_csv(tmp_path / "d.csv", index=False)
    by_hand = """
    set.seed(1)
    prior <- list(R = list(V = diag(2), nu = 3), G = list(G1 = list(V = diag(2), nu = 6)))
    plain <- MCMCglmm(value ~ trait - 1, ~us(trait):gen, ~idh(trait):units, family = NULL, prior = prior,
                      data = read.csv("d.csv", stringsAsFactors = TRUE), nitt = 50, burnin = 0, thin = 1)
    out <- rbind(as.matrix(plain$VCV), as.matrix(fit$VCV))"""
    expected = r_table(short.r_script() + by_hand, tmp_path)
    assert list(expected.columns) == list(short.VCV.columns)
    assert_allclose(np.vstack([short.VCV, short.VCV]), expected, rtol=1e-6)


def test_long_data_that_cannot_be_fitted_are_refused_by_name(long):
    call = {"fixed": "value ~ trait", "family": None, "backend": "pymc"}
    with pytest.raises(gx.UnsupportedError, match=r"not 'threshold'.*cbind"):
        gx.MCMCglmm(**call, data=long.replace({"poisson": "threshold"}))
    with pytest.raises(gx.InputError, match="the columns 'family' and 'trait'"):
        gx.MCMCglmm(**call, data=long.drop(columns="family"))

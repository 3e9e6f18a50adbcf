"""MCMCglmm without R: closed forms, the fit, and the guards."""

import pickle

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.backends.dialects.prior_text import read_prior_text

PROPER = {"V": 1, "nu": 1}
EXPANDED = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": 4}
MANY = {"nitt": 20_000, "burnin": 0, "thin": 1}


@pytest.fixture(scope="module")
def plots():
    """A simulated balanced trial: 10 genotypes × 4 sites × 2 blocks."""
    rng = np.random.default_rng(0)
    g, e, b = np.indices((10, 4, 2)).reshape(3, -1)
    y = e + rng.normal(size=10)[g] + rng.normal(0, 0.7, (10, 4))[g, e] + rng.normal(size=80)
    table = {"gen": [f"G{i}" for i in g], "site": [f"S{i}" for i in e], "rep": b + 1, "year": 2020 + e}
    return pd.DataFrame(table | {"x": rng.normal(size=80), "y": y, "z": y + rng.normal(size=80)})


def fit(plots, fixed="y ~ site", random="~gen + gen:site", **options):
    prior = {"R": PROPER, "G": [EXPANDED] * len(random.split("+"))} if random else None
    return gx.MCMCglmm(fixed, random, data=plots, **{"prior": prior, "seed": 1, "backend": "pymc"} | options)


def one_way_grid(plots, log_prior, lowest):
    """Draws from the one-way model's posterior of (gen, units), tabulated from its two sums of squares."""
    means = plots.groupby("gen")["y"].transform("mean")
    within, between = ((plots["y"] - means) ** 2).sum(), ((means - means.mean()) ** 2).sum()
    a, e = np.meshgrid(np.geomspace(lowest, 500, 1500), np.geomspace(0.3, 12, 600))
    log_density = -35 * np.log(e) - within / (2 * e) - 4.5 * np.log(e + 8 * a) - between / (2 * (e + 8 * a))
    weights = np.exp(log_density + log_prior(a, e) - log_density.max()).ravel()
    chosen = np.random.default_rng(0).choice(a.size, 100_000, p=weights / weights.sum())
    return {"gen": a.ravel()[chosen], "units": e.ravel()[chosen]}


@pytest.mark.quick
def test_the_one_way_model_matches_quadrature(plots):
    exact = one_way_grid(plots, lambda a, e: np.log(np.sqrt(a) / (1 + a / 4)) - np.log(e) / 2 - 0.5 / e, 1e-9)
    assert gx.crosscheck(fit(plots, "y ~ 1", "~gen", **MANY), exact, margin=0.07).verdict == "agree"
    wrong = fit(plots, "y ~ 1", "~gen", prior={"R": PROPER, "G": [{"V": 1, "nu": 10}]}, **MANY)
    assert gx.crosscheck(wrong, exact, margin=0.07).verdict == "disagree"


@pytest.mark.parametrize("genetic", [0.0, 0.5, 0.75])
def test_the_improper_default_has_its_shelf_down_to_the_cut_off(genetic, plots):
    means = plots.groupby("gen")["y"].transform("mean")
    data = plots.assign(y=plots["y"] - (1 - genetic) * means)
    with pytest.warns(gx.GxEWarning) as caught:
        found = fit(data, "y ~ 1", "~gen", prior=None, **MANY)
    assert "improper" in str(caught[0].message)
    assert genetic > 0 or "come near zero" in str(caught[-1].message)
    floor = 1e-8 * data["y"].var()
    exact = one_way_grid(data, lambda a, e: 0, floor)
    assert found.VCV["gen"].min() >= floor
    assert (found.VCV["gen"] < 1e-3).mean() == pytest.approx((exact["gen"] < 1e-3).mean(), abs=0.015)


@deserves.warning("come near zero, where an improper prior")
def test_two_improper_variances_share_their_time_on_the_shelves_rightly():
    oats = gx.examples.oats().data
    found = fit(oats, "yield ~ nitrogen * variety", "~block + block:variety", prior=None, nitt=6000, burnin=0, thin=1)
    # Yates's split-plot sums of squares: blocks 15875.3 (5 df), whole plots 6013.3 (10), sub-plots 7968.8 (45).
    shelf = np.geomspace(1e-8 * oats["yield"].var(), 1e5, 200)
    a, b, e = np.meshgrid(shelf, shelf, np.geomspace(70, 1500, 80), sparse=True)
    strata = ((e + 4 * b + 12 * a, 15875.3, 5), (e + 4 * b, 6013.3, 10), (e, 7968.8, 45))
    log_density = -sum(df * np.log(variance) + ss / variance for variance, ss, df in strata) / 2
    weights = np.exp(log_density - log_density.max())
    for name, grid in (("block", a), ("block:variety", b)):
        assert (found.VCV[name] < 1).mean() == pytest.approx((weights * (grid < 1)).sum() / weights.sum(), abs=0.025)


@pytest.mark.quick
def test_known_variances_give_the_normal_posterior(plots):
    prior = {"R": {"V": 2, "fix": 1}, "G": [{"V": 0.5, "fix": 1}], "B": {"mu": [1, 0], "V": np.diag([1, 0.01])}}
    found = fit(plots, "y ~ x", "~gen", prior=prior, pr=True, **MANY)
    w = np.column_stack([np.ones(80), plots["x"], pd.get_dummies(plots["gen"])])
    covariance = np.linalg.inv(w.T @ w / 2 + np.diag([1, 100, *[2] * 10]))
    mean = covariance @ (w.T @ plots["y"] / 2 + np.eye(12)[0])
    exact = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal(mean, covariance, 50_000), None, found.Sol.columns
    )
    assert gx.crosscheck(found.Sol, exact, margin=0.08).verdict == "agree"
    at_mean = -2 * stats.norm.logpdf(plots["y"], w @ mean, np.sqrt(2)).sum()
    assert pytest.approx(at_mean + np.trace(w @ covariance @ w.T), abs=0.3) == found.DIC


def test_a_wrong_dic_disagrees(plots):
    a, b = fit(plots, **MANY), fit(plots, **MANY | {"seed": 2})
    b._call["dic"]["value"] += 3
    assert gx.crosscheck(a, b).table.query("verdict == 'disagree'")["parameter"].tolist() == ["DIC"]


@pytest.mark.slow
def test_the_pymc_model_has_the_fits_posterior(plots):
    expanded = {"V": np.eye(2), "nu": 4, "alpha.mu": [2, 2], "alpha.V": np.eye(2) / 4}
    prior = {"G": [expanded], "R": {"V": np.eye(2) * 2 + 1, "nu": 3, "fix": 2}}
    data = plots.assign(z=plots["z"].mask(plots.index % 5 == 0))
    fitted = fit(data, "cbind(y, z) ~ trait", "~us(trait):gen", rcov="~us(trait):units", prior=prior, **MANY)
    draws = nuts_draws(fitted.pymc_model, ["Sol", "VCV"], fitted.draws.columns, draws=4000)
    assert gx.crosscheck(fitted.draws.round(9), {name: x.round(9) for name, x in draws.items()}).verdict == "agree"


def test_heritability_and_correlations(plots):
    one = fit(plots)
    v = one.VCV
    assert one.heritability("gen")["mean"].item() == pytest.approx((v["gen"] / v.sum(axis=1)).mean())
    of_means = one.heritability("gen", divisors={"gen:site": 4, "units": 8})
    assert of_means["median"].item() == pytest.approx((v["gen"] / (v @ [1, 1 / 4, 1 / 8])).median())
    prior = "list(R = list(V = diag(2), nu = 2), G = list(G1 = list(V = diag(2), nu = 2)))"
    two = fit(plots, "cbind(y, z) ~ trait:site - 1", "~us(trait):gen", rcov="~idh(trait):units", prior=prior)
    v = two.VCV
    expected = v["traitz:traitz.gen"] / (v["traitz:traitz.gen"] + v["traitz.units"])
    assert two.heritability("gen").loc["traitz", "mean"] == pytest.approx(expected.mean())
    r = v["traity:traitz.gen"] / np.sqrt(v["traity:traity.gen"] * v["traitz:traitz.gen"])
    found = two.correlations("gen").loc["traity:traitz"]
    assert_allclose(found[["lower", "upper"]], gx.coda.HPDinterval(r, backend="pymc").iloc[0])
    assert len(two.predict(plots.head(3)).loc["z"]) == 3
    with pytest.raises(gx.InputError, match="no correlations"):
        two.correlations("units")


def test_predictions_for_some_rows_equal_those_for_all(plots):
    data = plots.query("not (gen == 'G1' and site == 'S2')")
    found = fit(data, "y ~ site + scale(x)", pr=True)
    some = data.query("site == 'S3'").iloc[::-3].drop(columns="y")
    for marginal in (..., None, "~gen:site"):
        pd.testing.assert_frame_equal(
            found.predict(some, marginal=marginal), found.predict(marginal=marginal).loc[some.index]
        )
    with pytest.raises(gx.InputError, match=r"gen:site for 'G1:S2'.*marginal='~gen:site'"):
        found.predict(plots, marginal=None)
    assert len(found.predict(plots, marginal="~gen:site")) == 80
    with pytest.raises(gx.InputError, match="not fitted to: 'S9'"):
        found.predict(some.assign(site="S9"))
    with pytest.raises(gx.InputError, match="pr=True"):
        fit(data).predict(marginal=None)


@pytest.mark.parametrize("pr", [False, True])
def test_arviz_saving_and_pickling(pr, plots, tmp_path):
    import arviz
    import matplotlib

    matplotlib.use("agg")
    pedigree = pd.DataFrame({"id": ["G1", "G2"], "dam": ["G0", "G1"], "sire": ["old", "G1"]})
    data = plots.query("gen in ['G0', 'G1', 'G2']").rename(columns={"gen": "animal"})
    found = fit(data, "y ~ x", "~animal", pedigree=pedigree, pr=pr, chains=2)
    assert len(arviz.summary(found.idata)) == found.draws.shape[1] == 4 + 4 * pr
    assert arviz.plot_trace(found.idata, var_names=["VCV"]) is not None
    loo = arviz.loo(found.idata)
    assert -2 * (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == pytest.approx(found.DIC, abs=3)
    found.save(tmp_path / "fit.gxe")
    for copy in (gx.load(tmp_path / "fit.gxe"), pickle.loads(pickle.dumps(found))):
        pd.testing.assert_frame_equal(copy.summary(), found.summary())
        assert (copy.DIC, copy.r_script(), copy.provenance) == (found.DIC, found.r_script(), found.provenance)


def test_awkward_names_just_work(plots, backend):
    data = plots.rename(columns={"gen": "family", "site": "trait", "y": "produção total"})
    data["family"] = data["family"].replace({"G0": "A.1", "G1": "A"})
    data["trait"] = data["trait"].replace({"S0": "B", "S1": "1.B"})
    found = fit(data, "`produção total` ~ trait", "~family + family:trait", pr=True, nitt=6000, thin=2, backend=backend)
    assert list(found.VCV.columns) == ["family", "family:trait", "units"]
    assert found.Sol.shape[1] == 4 + 10 + 40
    assert {"traitB", "family:trait.A.1.B", "family:trait.A.1.B#2"} <= set(found.Sol.columns)


def test_prior_text_is_read_as_r_would():
    text = (
        "list(a = diag(c(1, 2))/2, b = matrix(c(1, 2, 3, 4), 2, byrow = TRUE), c = rep(0, 3), d = diag(5, 2), e = -2^2)"
    )
    found = {key: np.asarray(value).tolist() for key, value in read_prior_text(text).items()}
    assert found == {"a": [[0.5, 0], [0, 1]], "b": [[1, 2], [3, 4]], "c": [0, 0, 0], "d": [[5, 0], [0, 5]], "e": -4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": "y ~ year"}, "'year' holds 4 whole numbers"),
        ({"nitt": 3500}, r"\(ESS\) is low"),
        ({"fixed": "y ~ site + I(year)"}, r"not estimable.*I\(year\)"),
    ],
)
def test_rs_silent_traps_warn(options, message, plots):
    with pytest.warns(gx.GxEWarning, match=message):
        fit(plots, **options)


LEVELS = [f"G{i}" for i in range(10)]
LOOP = pd.DataFrame({"id": ["a", "b", "c"], "dam": ["c", "a", "b"], "sire": None})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": {"G": [PROPER, {"V": 1, "Nu": 1}]}}, "term 'gen:site'.*unknown key 'Nu'. Did you mean 'nu'"),
        ({"prior": {"r": PROPER}}, "unknown key 'r'"),
        ({"prior": {"G": [PROPER]}}, "1 entries, but the model has 2"),
        ({"prior": {"G": {"gen:site": PROPER, "gne": PROPER}}}, "each term's own name once"),
        ({"random": "~us(site):gen", "prior": {"G": [PROPER]}}, r"'us\(site\):gen', V is 1 × 1 but must be 4 × 4"),
        ({"prior": {"R": {"V": -1, "nu": 1}}}, "positive definite"),
        ({"prior": {"B": {"mu": [0, 0], "V": np.eye(2)}}}, "2 means, but there are 4"),
        ({"prior": "list(R = list(V = system('ls'), nu = 1))"}, "calls 'system'"),
        ({"random": "~system('ls')"}, "calls 'system'"),
        ({"random": "~us(system('ls')):gen"}, "calls 'system'"),
        ({"fixed": "y ~ at.level(site, system('ls'))"}, "by position or in quotes"),
        ({"fixed": "y ~ at.level(site, 'S7')"}, "no level 'S7'"),
        ({"random": "~site/rep"}, "a \\+ a:b"),
        ({"random": "~gne"}, "Did you mean 'gen'"),
        ({"fixed": "y ~ gaps"}, "'gaps' is missing in rows 3"),
        ({"family": "normal"}, "no family 'normal'"),
        ({"random": "~animal", "pedigree": LOOP}, "loop.*'a' ← 'c' ← 'b' ← 'a'"),
        ({"ginverse": {"gen": (np.eye(10), LEVELS)}}, "related factor 'gen' in the interaction gen:site"),
        ({"random": "~gen", "pedigree": LOOP}, "named 'animal'"),
        (
            {"random": "~gen", "ginverse": {"gen": (np.ones((10, 10)), LEVELS)}},
            r"ginverse\['gen'\] is not.*positive definite",
        ),
        ({"random": "~gen", "ginverse": {"gen": (np.eye(10) - 0.3, LEVELS)}}, "positive definite"),
        ({"random": "~gen", "ginverse": {"gen": (np.eye(9), LEVELS[1:])}}, "lacks these levels of 'gen': 'G0'"),
    ],
)
def test_bad_input_is_refused_before_r_is_needed(options, message, plots, no_r):
    data = plots.assign(animal=plots["gen"], gaps=plots["x"].mask(plots.index == 3))
    with pytest.raises(gx.InputError, match=message):
        fit(data, **options, backend="r")


@pytest.mark.parametrize(
    ("options", "feature"),
    [
        ({"random": "~cors(site):gen", "prior": None}, "cors"),
        ({"prior": {"G": [PROPER, EXPANDED | {"nu": -1}]}}, "a negative nu together with parameter expansion"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*improper")
def test_pymc_refuses_the_rest_by_name(options, feature, plots):
    with pytest.raises(gx.UnsupportedError, match=f"{feature}.*backend='r'"):
        fit(plots, **options)

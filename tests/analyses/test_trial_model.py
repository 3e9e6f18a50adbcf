"""blup, select and recommend take one model of a trial."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from pipeline import pipeline, trial_of
from places import TESTS
from scipy import stats

import gxebridge as gx

CASES = TESTS / "cases" / "answers"
QUICK = {"sampling": gx.Sampling(ess=200), "seed": 1}
SINGLE_FIELDS = [
    "wheat_stroup1994_field",
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in (
            "wheat_gilmour1997_field",
            "wheat_slatehall1978_field",
            "burgueno2000_unreplicated",
            "burgueno2000_alpha_field",
        )
    ),
]


def values_of(result):
    return result.tables["blups"].set_index("genotype")["value"]


def variances_of(result):
    return result.tables["variances"].set_index("component")["estimate"]


@pytest.mark.parametrize("backend", [pytest.param("both", marks=pytest.mark.r), "pymc"])
def test_the_best_variety_of_a_sloping_field(backend):
    """Its likelihood has two peaks: the slope may be the columns' or the surface's."""
    trial = gx.Trial.read(CASES / "sloping_field.csv")
    result = gx.select(trial, "yield", backend=backend, **QUICK)
    assert values_of(result).idxmax() == "V01"
    assert set(result.tables["ranking"].query("rank == 1")["genotype"]) == {"V01"}
    assert ("PyMC: agree" in result.conclusion) == (backend == "both")
    assert values_of(gx.blup(trial, "yield", field="none")).rank(ascending=False)["V01"] == 10


@deserves.ONE_YEAR
@deserves.ONE_ENVIRONMENT
@pytest.mark.parametrize("name", SINGLE_FIELDS)
def test_blup_and_recommend_agree_on_a_single_field(name, shared):
    trial = gx.Trial.read(shared(f"{name}.csv"))
    by_reml, sampled = gx.blup(trial, "yield"), gx.recommend(trial, "yield", sensitivity=False, seed=1).tables
    correlation = values_of(by_reml).corr(sampled["decisions"].set_index("genotype")["mean"])
    print(name, correlation)
    assert correlation > 0.98
    (row,) = sampled["environments"].itertuples()
    assert row.heritability == pytest.approx(by_reml.tables["parameters"]["h2"][0], abs=0.05)


@deserves.ONE_YEAR
@deserves.ONE_ENVIRONMENT
def test_a_trials_lsd_allows_for_its_covariate():
    """The analysis of covariance gives the errors of the adjusted differences in closed form."""
    rng = np.random.default_rng(0)
    entry, block = np.indices((12, 4)).reshape(2, -1)
    weeds = rng.normal(0, 1, 48)
    y = 50 + rng.normal(0, 2, 12)[entry] + 6.0 * block - 5 * weeds + rng.normal(0, 1, 48)
    trial = gx.Trial(pd.DataFrame({"gen": entry, "rep": block, "weeds": weeds, "y": y}), genotype="gen", block="rep")
    x = np.column_stack([np.eye(12)[entry], np.eye(4)[block, 1:], weeds])
    covariance = np.linalg.inv(x.T @ x)[:12, :12] * np.linalg.lstsq(x, y)[1] / (48 - 16)
    sed = np.sqrt(2 * (covariance.diagonal().mean() - covariance.mean()) * 12 / 11)
    table = gx.recommend(trial, "y", adjust_for="weeds", sensitivity=False, **QUICK).tables["environments"]
    assert table["lsd"][0] == pytest.approx(stats.t.ppf(0.975, 33) * sed, rel=0.03)
    assert gx.blup(trial, "y", adjust_for="weeds").tables["parameters"]["h2"][0] == pytest.approx(
        table["heritability"][0], abs=0.005
    )


@deserves.SUSPECT_VALUES
@deserves.UNEQUAL_ERRORS
def test_the_components_of_the_californian_series_are_lme4s(shared):
    found = variances_of(gx.blup(gx.Trial.read(shared("wheat_george2019_years.csv")), "yield"))
    expected = {"genotype": 518_996, "genotype:site": 115_261, "genotype:year": 105_681}
    expected |= {"genotype:environment": 349_179, "block": 69_286, "residual": 407_577}
    assert found.to_dict() == pytest.approx(expected, rel=1e-3)


def test_the_heritability_of_a_balanced_series_is_the_usual_ratio():
    result = gx.blup(trial_of(pipeline(0, cohort=30, years=3).query("gen < 'G030'")), "yield")
    genotype, site, year, trial, _, error = variances_of(result)
    expected = genotype / (genotype + site / 4 + year / 3 + trial / 12 + error / 24)
    assert result.tables["parameters"]["h2"][0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.r
@pytest.mark.slow
def test_zones_count_alike_on_both_backends_and_in_the_script(tmp_path):
    plots = pipeline(2, years=3, sites="ABCDE").query("not (gen < 'G003' and site in ['A', 'B'])")
    is_north = plots["site"] < "C"
    plots = plots.assign(zone=np.where(is_north, "north", "south"))
    plots["yield"] += is_north * np.random.default_rng(0).normal(0, 4, 24)[plots["gen"].str[1:].astype(int)]
    result = gx.blup(trial_of(plots, zone="zone"), "yield", backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    plots.to_csv(tmp_path / "d.csv", index=False)
    code = """d <- read.csv("d.csv"); d$env <- paste(d$site, d$year)
    fit <- lme4::lmer(
      yield ~ env + (1|gen) + (1|gen:zone) + (1|gen:site) + (1|gen:year) + (1|gen:env) + (1|env:rep), d)
    effects <- lme4::ranef(fit)
    in_zones <- tapply(effects$`gen:zone`[[1]], substr(rownames(effects$`gen:zone`), 1, 4), sum) / 2
    out <- data.frame(plain = effects$gen[[1]] + in_zones, script = fits$yield$blups$blup, h2 = parameters$h2)"""
    in_r = r_table(result.r_script() + code, tmp_path)
    assert_allclose(result.tables["blups"]["blup"], in_r["plain"], atol=5e-3)
    assert_allclose(result.tables["blups"]["blup"], in_r["script"], atol=1e-6)
    assert result.tables["parameters"]["h2"][0] == pytest.approx(in_r["h2"].iloc[0])


def dense_errors(plots, result):
    """G − GZᵀPZG, where G has the markers' part and the unrelated one."""
    names, variances = result.tables["blups"]["genotype"], variances_of(result)
    kinship = gx.kinship(CASES / "small_panel_markers.csv").loc[names, names].to_numpy()
    genetic = variances["genotype"] * kinship + variances["other genetic"] * np.eye(len(names))
    z = plots["line"].astype(str).to_numpy()[:, None] == names.to_numpy()
    weights = np.linalg.inv(z @ genetic @ z.T + variances["residual"] * np.eye(len(z)))
    x = pd.get_dummies(plots["rep"]).to_numpy(dtype=float)
    projection = weights - weights @ x @ np.linalg.solve(x.T @ weights @ x, x.T @ weights)
    return np.sqrt((genetic - genetic @ z.T @ projection @ z @ genetic).diagonal())


def test_markers_predict_the_untested_lines():
    trial = gx.Trial.read(CASES / "small_panel_trial.csv")
    result = gx.blup(trial, "yield", markers=CASES / "small_panel_markers.csv")
    truth = pd.read_csv(CASES / "small_panel_truth.csv", index_col=0).iloc[:, 0]
    untested = result.tables["blups"].query("observations == 0").set_index("genotype")
    errors = untested["blup"] - result.tables["blups"].query("observations > 0")["blup"].mean() - truth[untested.index]
    assert len(untested) == 60
    assert np.sqrt((errors**2).mean()) == pytest.approx(1.13, abs=0.02)
    assert_allclose(result.tables["blups"]["se"], dense_errors(trial.data, result), rtol=1e-3)
    ranked = gx.select(trial, "yield", markers=CASES / "small_panel_markers.csv", prices={"yield": 1}, **QUICK)
    assert set(ranked.tables["ranking"]["genotype"]).isdisjoint(untested.index)


def test_each_environment_may_have_its_own_error():
    plots = pipeline(0, cohort=30, years=1, replicates=3, noisy="C")
    errors = variances_of(gx.blup(trial_of(plots), "yield", residual="environment")).filter(like="residual[")
    assert_allclose(errors, [4, 4, 36, 4], rtol=0.5)


@pytest.mark.r
@pytest.mark.parametrize(
    ("options", "feature"), [({"field": "ar1"}, "AR1 field trend"), ({"kinship": True}, "pedigree, kinship or markers")]
)
def test_lme4_refuses_by_name(options, feature):
    trial = gx.Trial.read(CASES / "sloping_field.csv")
    if "kinship" in options:
        names = sorted(set(trial.data["gen"]))
        options = {"kinship": pd.DataFrame(np.eye(12) + 0.1, names, names)}
    with pytest.raises(gx.UnsupportedError, match=f"lme4 can fit no {feature}"):
        gx.blup(trial, "yield", backend="r", **options)
    assert feature in gx.blup(trial, "yield", **options).r_script()


@pytest.mark.quick
def test_the_papers_model_takes_no_further_terms():
    with pytest.raises(gx.InputError, match="is the paper's, and takes no 'adjust_for'"):
        gx.blup(gx.examples.simulate_coffee().trial, "vigour", adjust_for="branches")


def test_an_unrandomised_layout_takes_none_of_the_genetic_variance():
    rng = np.random.default_rng(0)
    row, column = np.indices((4, 30)).reshape(2, -1)
    plots = pd.DataFrame({"gen": column, "rep": row, "row": row, "col": column})
    plots["y"] = 50 + np.sort(rng.normal(0, 2, 30))[column] + rng.normal(size=120)
    result = gx.blup(gx.Trial(plots, genotype="gen", block="rep", row="row", column="col"), "y")
    assert "column" not in variances_of(result)
    assert result.tables["parameters"]["h2"][0] > 0.8
    assert any("replicates all lie in one column" in note for note in result.notes)

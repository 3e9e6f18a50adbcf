import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from scipy import stats

import gxebridge as gx

pytestmark = [pytest.mark.quick, deserves.SUSPECT_VALUES]

ROLES = {"genotype": "gen", "environment": "env", "block": "rep", "treatment": "nitrogen"}
QUICK = gx.Sampling(ess=100)


@pytest.fixture
def wheat(shared):
    return gx.Trial.read(shared("wheat_briwecs_gxnxe.csv"), **ROLES)


def slopes(result):
    return result.tables["slopes"].query("parameter == 'slope'").set_index("treatment")


def test_slopes_have_the_least_squares_posterior(wheat, backend):
    """Under flat priors a slope is Student t about its estimate, and the difference is that of paired means."""
    result = gx.progress(wheat, "yield", sampling=gx.Sampling(ess=4000), seed=1, backend=backend)
    means = result.tables["means"].pivot(index=["genotype", "release_year"], columns="treatment", values="mean")
    years = means.index.get_level_values("release_year")
    paired = stats.linregress(years, means["high"] - means["low"])
    expected = {"high": (0.3278, 0.0332), "low": (0.2853, 0.0365), "difference": (paired.slope, paired.stderr)}
    for level, (slope, error) in expected.items():
        assert slopes(result)["mean"][level] == pytest.approx(slope, abs=0.002)
        assert slopes(result)["sd"][level] == pytest.approx(error * np.sqrt(40 / 38), rel=0.05)
    line = stats.linregress(years - 1966, means["high"])
    assert result.tables["intercepts"]["mean"][0] == pytest.approx(line.intercept, abs=0.07)
    assert result.tables["intercepts"]["sd"][0] == pytest.approx(line.intercept_stderr * np.sqrt(40 / 38), rel=0.05)
    percent = result.tables["slopes"].query("parameter == 'percent'")["median"].iloc[0]
    assert percent == pytest.approx(100 * line.slope / line.intercept, rel=0.01)
    assert result.tables["comparisons"]["intervals_overlap"].tolist() == [True]


@pytest.mark.r
def test_backends_agree(wheat):
    result = gx.progress(wheat, "yield", seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    other = gx.progress(gx.Trial(wheat.data.query("env != env.iloc[0]"), **ROLES), "yield", seed=1, backend="pymc")
    assert gx.crosscheck(result.fits["yield"], other.fits["yield"]).verdict == "disagree"


def test_the_interval_covers_perrys_gain(shared):
    trial = gx.Trial.read(shared("wheat_perry1989_release.csv"), genotype="gen", environment="env")
    result = gx.progress(trial, "yield", seed=1, backend="pymc")
    assert slopes(result)["lower"]["all"] < 5.8 < slopes(result)["upper"]["all"]
    plots = trial.data.dropna(subset="yield")
    x = np.hstack([pd.get_dummies(plots["gen"], dtype=float), pd.get_dummies(plots["env"], dtype=float)])
    effects = np.linalg.lstsq(x, plots["yield"])[0]
    assert result.tables["means"]["mean"].to_numpy() == pytest.approx(effects[:28] + effects[28:].mean())


def test_pairing_finds_a_difference_that_overlap_misses():
    rng, year = np.random.default_rng(0), np.arange(1980, 2010)
    base = 100 + (year - 1980) + rng.normal(0, 8, 30)
    values = {
        "dry": base,
        "wet": base + 0.2 * (year - 1980) + rng.normal(0, 1, 30),
        "_mid": base + rng.normal(0, 1, 30),
    }
    plots = pd.DataFrame({"gen": year, "release_year": year, **values}).melt(["gen", "release_year"], var_name="water")
    result = gx.progress(gx.Trial(plots, genotype="gen", treatment="water"), "value", seed=1, backend="pymc")
    row = result.tables["comparisons"].set_index("contrast").loc["dry − wet"]
    assert (row["established"], row["intervals_overlap"]) == (True, True)
    assert row["lower"] < -0.2 < row["upper"]
    assert len(gx.plot(result, "trend").legends[0].texts) == 3


def test_two_release_years_are_named(wheat):
    plots = wheat.data
    name, year = plots["gen"].iloc[5], plots["release_year"].iloc[5]
    plots.loc[plots.index[5], "release_year"] = 2020
    with pytest.raises(gx.InputError, match=rf"'{name}' \({year:g}, 2020\)"):
        gx.progress(gx.Trial(plots, **ROLES), "yield", backend="pymc")


@deserves.warning("is not clearly above zero, so there is no percentage")
def test_undated_genotypes_and_percentages_of_nothing(wheat):
    plots = wheat.data
    name = plots["gen"].iloc[0]
    plots.loc[plots["gen"] == name, "release_year"] = np.nan
    plots["yield"] -= 62
    with pytest.warns(gx.GxEWarning, match=f"no release year.*{name}"):
        result = gx.progress(gx.Trial(plots, **ROLES), "yield", sampling=QUICK, backend="pymc")
    assert result.tables["means"]["genotype"].nunique() == 41
    assert set(result.tables["slopes"]["parameter"]) == {"slope"}
    assert any("no percentage" in note for note in result.notes)


def test_bad_years_are_explained(wheat):
    with pytest.raises(gx.InputError, match="no column 'released'"):
        gx.progress(wheat, "yield", release_year="released", backend="pymc")
    with pytest.raises(gx.InputError, match="two release years"):
        gx.progress(gx.Trial(wheat.data.assign(release_year=2000), **ROLES), "yield", backend="pymc")


@pytest.mark.r
def test_the_script_gives_the_backends_numbers(wheat, tmp_path):
    result = gx.progress(wheat, "yield", sampling=QUICK, seed=1, backend="r")
    code = 'out <- data.frame(mean = colMeans(do.call(rbind, lapply(results[[1]], `[[`, "Sol"))))'
    assert r_table(result.r_script() + code, tmp_path)["mean"][2:].tolist() == pytest.approx(
        slopes(result)["mean"][:2].tolist()
    )

"""The models of the interaction, and the advice that follows from them."""

import deserves
import numpy as np
import pandas as pd
import pytest
from programmes import series

import gxebridge as gx
from gxebridge.analyses.recommend.site_groups import site_groups
from gxebridge.analyses.trial_model.options import Options
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.results.provenance import Unheard

pytestmark = [deserves.ONE_VALUE_PER_CELL, deserves.ONE_YEAR]
QUICK = {"sampling": gx.Sampling(ess=100), "seed": 1, "sensitivity": False}
GENOTYPES = pd.Index([f"G{number:02}" for number in range(30)])
SITES = pd.Index([f"S{number:02}" for number in range(10)])


def programme(kind, seed=0):
    """A table of means with a third of its cells empty, every true cell, and the sites' weather."""
    rng = np.random.default_rng(seed)
    weather = pd.DataFrame(rng.normal(size=(len(SITES), 2)), SITES.rename("env"), ["rain", "wind"])
    levels = rng.normal(0, 5, len(SITES))
    loadings = {
        "simple": np.zeros(len(SITES)),
        "slopes": levels / 2.5,
        "factors": np.resize([2, -2], len(SITES)),
        "covariates": 2 * weather["rain"].to_numpy(),
    }[kind]
    merit, response = rng.normal(size=(2, len(GENOTYPES), 1))
    truth = pd.DataFrame(50 + levels + 2 * merit + response * loadings, GENOTYPES.rename("gen"), weather.index)
    table = (truth + rng.normal(size=truth.shape)).stack().rename("y").reset_index()
    return table[rng.random(len(table)) > 1 / 3], truth, weather


def run(table, **options):
    return gx.recommend(gx.Trial(table, genotype="gen", environment="env"), "y", **(QUICK | options))


def error_in_empty_cells(result, truth):
    cells = result.tables["predictions"].query("predicted").set_index(["genotype", "environment"])
    return np.sqrt(((cells["mean"] - truth.stack()[cells.index]) ** 2).mean())


def chosen(result):
    return result.tables["interaction_models"].query("chosen")["model"].item()


@pytest.mark.parametrize("kind", ["slopes", "factors", "covariates"])
def test_auto_finds_the_simulated_pattern_and_predicts_better_with_it(kind):
    table, truth, weather = programme(kind)
    result = run(table, covariates=weather if kind == "covariates" else None)
    assert chosen(result) == kind
    assert error_in_empty_cells(result, truth) < 0.7 * error_in_empty_cells(run(table, interaction="simple"), truth)


def test_auto_stays_simple_where_the_interaction_is_noise():
    table, _, weather = programme("simple")
    result = run(table, covariates=weather)
    assert chosen(result) == "simple"
    assert "No covariate" in result.conclusion


def test_covariates_predict_environments_without_plots():
    table, truth, weather = programme("covariates")
    wettest = weather["rain"].idxmax()
    result = run(table[table["env"] != wettest], covariates=weather)
    cells = result.tables["predictions"].query("environment == @wettest").set_index("genotype")
    true = truth[wettest] - truth[wettest].mean() + cells["mean"].mean()
    assert cells["mean"].corr(true) > 0.9 > truth.mean(axis=1).corr(true)
    assert true.between(cells["lower"], cells["upper"]).mean() >= 0.9
    shares = result.tables["covariate_shares"].set_index("covariate")
    assert shares.loc["rain", "p"] < 0.05 < shares.loc["wind", "p"]


@pytest.mark.parametrize("kind", ["simple", "slopes", "factors", "covariates"])
@pytest.mark.parametrize("source", [pytest.param("markers", marks=pytest.mark.slow), "pedigree"])
def test_relatives_predict_an_untested_twin_under_each_model(kind, source):
    rng = np.random.default_rng(1)
    _, _, weather = programme(kind)
    family = np.arange(len(GENOTYPES)) % 6
    merit = 3 * np.linspace(-1, 1, 6)[family] + rng.normal(0, 0.5, len(family))
    cells = merit[:, None] + rng.normal(size=6)[family, None] * weather["rain"].to_numpy() + rng.normal(0, 5, 10)
    cells = pd.DataFrame(50 + cells + rng.normal(size=cells.shape), GENOTYPES.rename("gen"), weather.index)
    calls = np.where(rng.random((30, 200)) < 0.9, rng.integers(3, size=(6, 200))[family], 1)
    parents = {"id": GENOTYPES, "dam": [f"D{own}" for own in family], "sire": [f"P{own}" for own in family]}
    relatives = {source: pd.DataFrame(calls, GENOTYPES) if source == "markers" else pd.DataFrame(parents)}
    table = cells.iloc[6:].stack().rename("y").reset_index()
    result = run(table, interaction=kind, covariates=weather if kind == "covariates" else None, **relatives)
    values = result.tables["decisions"].set_index("genotype")["mean"]
    assert np.corrcoef(values[GENOTYPES[:6]], merit[:6])[0, 1] > 0.9


@pytest.mark.parametrize("kind", ["slopes", "factors", "covariates"])
def test_refits_keep_a_clear_winner(kind):
    table, _, weather = programme(kind)
    table = table.assign(y=table["y"] + 15 * (table["gen"] == "G07"))
    result = run(table, interaction=kind, covariates=weather, sensitivity=True, top=1)
    assert set(result.tables["scenarios"]["genotype"]) == {"G07"}


@pytest.mark.parametrize("kind", ["slopes", "factors"])
def test_counts_take_a_pattern_too(kind):
    table, truth, _ = programme(kind)
    table = table.assign(y=np.random.default_rng(0).poisson(np.exp(table["y"] / 10 - 1)))
    values = run(table, family="poisson", interaction=kind).tables["decisions"].set_index("genotype")["mean"]
    assert values.corr(np.exp(truth / 10).mean(axis=1)) > 0.85


@pytest.mark.r
def test_r_chooses_among_the_models_that_it_can_fit():
    table, truth, _ = programme("slopes")
    result = run(table, backend="r")
    assert list(result.tables["interaction_models"]["model"]) == ["simple", "slopes"]
    assert any("MCMCglmm can fit" in note for note in result.notes)
    assert error_in_empty_cells(result, truth) == pytest.approx(error_in_empty_cells(run(table), truth), rel=0.05)
    with pytest.raises(gx.UnsupportedError, match="factors"):
        run(table, backend="r", interaction="factors")


def test_a_plot_covariate_is_adjusted_for():
    clean = series(sites="AB", years=[2023])
    weeds = np.random.default_rng(0).uniform(0, 10, len(clean)) + 8 * (clean["gen"] == "G1")
    table = clean.assign(weeds=weeds, **{"yield": clean["yield"] - 0.7 * weeds})
    roles = {"genotype": "gen", "environment": "site", "block": "rep"}
    adjusted = gx.recommend(gx.Trial(table, **roles), "yield", adjust_for="weeds", **QUICK)
    slope = adjusted.tables["adjustments"].iloc[0]
    assert slope["lower"] < -0.7 < slope["upper"] < -0.4
    values = [
        own.tables["decisions"].set_index("genotype")["mean"]
        for own in (adjusted, gx.recommend(gx.Trial(clean, **roles), "yield", **QUICK))
    ]
    assert (values[0] - values[1]).std() < 0.4


@deserves.SUSPECT_VALUES
def test_a_mean_with_a_large_standard_error_counts_for_little():
    table, _, _ = programme("simple")
    table = table.assign(se=0.5)
    spoilt = table.index[table["gen"] == "G03"][0]
    table.loc[spoilt, "se"] = 50
    worse = table.assign(y=table["y"] + 40 * (table.index == spoilt))
    values = [
        run(own, standard_error="se").tables["decisions"].set_index("genotype").loc["G03", "mean"]
        for own in (table, worse)
    ]
    assert values[1] == pytest.approx(values[0], abs=0.15)


def test_zones_weigh_as_their_areas():
    table, _, _ = programme("factors")
    table = table.assign(zone=np.where(table["env"].isin(SITES[::2]), "hills", "plain"))
    trial = gx.Trial(table, genotype="gen", environment="env", zone="zone")
    result = gx.recommend(trial, "y", zone_weights={"hills": 100, "plain": 300}, **QUICK)
    values = result.tables["decisions"].pivot(index="genotype", columns="zone", values="mean")
    np.testing.assert_allclose(values["all"], values["hills"] / 4 + 3 * values["plain"] / 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interaction": "covariates"}, "--covariates"),
        ({"field": "ar1"}, "--row and --column"),
        ({"zone_weights": {"hills": 1}}, "--zone"),
        ({"adjust_for": "y"}, "adjusted for itself"),
        ({"covariates": pd.DataFrame({"env": SITES[1:], "rain": range(9)})}, "lack the environments 'S00'"),
        ({"covariates": pd.DataFrame({"env": SITES, "rain": [None, *range(9)]})}, "'rain' in 'S00'"),
    ],
)
def test_what_can_not_be_fitted_is_refused(options, message):
    with pytest.raises(gx.InputError, match=message):
        run(programme("simple")[0], **options)


@deserves.ONE_ENVIRONMENT
def test_an_autoregressive_field_has_the_correlations_that_reml_finds(shared):
    path = shared("wheat_gilmour1997_field.csv")
    result = gx.recommend(gx.Trial.read(path), "yield", field="ar1", **QUICK)
    correlations = result.tables["variances"].set_index("component").filter(like="correlation", axis=0)
    plots = pd.read_csv(path).assign(
        r=lambda own: "r" + own["row"].astype(str), c=lambda own: "c" + own["col"].astype(str)
    )
    fit = gx.reml("yield ~ 1", random="~ gen + rep + r + c", residual="~ ar1(row):ar1(col) + units", data=plots)
    by_reml = fit.variances["estimate"].to_numpy()[-2:]
    assert (correlations["lower"] < by_reml).all()
    assert (correlations["upper"] > by_reml).all()


def test_waasb_is_metans(shared):
    trial = gx.Trial.read(shared("oat_olivoto_metan.csv"), genotype="gen", environment="env", block="rep")
    found = gx.recommend(trial, "GY", **QUICK).tables["stability"].set_index(["parameter", "genotype"])["mean"]
    assert list(found["waasb"][["G3", "G8"]]) == pytest.approx([0.0988956, 0.2648966], abs=1e-6)
    assert list(found["waasby"][["G3", "G8"]]) == pytest.approx([95.4647, 77.3031], abs=1e-3)


def crossover(shared, name):
    trial = gx.Trial.read(shared(f"../cases/answers/crossover_{name}.csv"))
    return gx.recommend(trial, "yield", check="Check", **QUICK)


def test_a_release_for_one_zone_is_no_release_overall(shared):
    result = crossover(shared, "zones")
    decisions = result.tables["decisions"].query("genotype == 'A'").set_index("zone")["decision"]
    assert decisions.to_dict() == {"all": "by zone", "North": "drop", "South": "release"}
    assert "South" in result.conclusion.splitlines()[0]
    assert result.tables["stability"].query("parameter == 'rmsd'").set_index("genotype")["mean"].idxmax() == "A"


def test_groups_of_sites_are_found_without_a_zone_column(shared):
    result = crossover(shared, "no_zone")
    assert list(result.tables["site_groups"]["group"].value_counts()) == [4, 4]
    assert "2 groups" in result.conclusion


def groups_in(table):
    trial = gx.Trial(table, genotype="gen", site="site", year="year", block="rep")
    model = trial_models(trial, "yield", Options(), Unheard()).by_trait["yield"]
    return site_groups(Survey.of(model))["group"]


def test_no_groups_are_found_where_there_are_none():
    found = [groups_in(series(seed, sites="ABCDEF", blocks=2)).max() > 1 for seed in range(20)]
    assert sum(found) <= 2  # a rate of 2.5% passes this 99 times in 100


def test_a_blatant_crossover_is_found_among_five_genotypes():
    table = series(sites="ABCDEFGH", genotypes=5, blocks=2)
    table["yield"] += 16 * (table["gen"] == "G1") * np.where(table["site"] < "E", 1, -1)
    assert list(groups_in(table)) == [1, 1, 1, 1, 2, 2, 2, 2]

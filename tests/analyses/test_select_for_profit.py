"""Prices, desired gains, limits and MTSI."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main

PRICES = TESTS / "cases" / "answers" / "prices.csv"
QUICK = gx.Sampling(ess=200)
GENETIC = np.array([[1, -0.4, 0.7], [-0.4, 1, 0], [0.7, 0, 1]])
UNITS = np.array([400, 0.8, 5])
TRAITS = ["yield", "protein", "height"]
MONEY = {"yield": 0.2, "protein": 60}


def simulated(seed, genotypes=40, genetic=GENETIC, noise=(2, 1, 0.4)):
    """The plots and the true values. By default yield is hard to measure, and height tells of it."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(genotypes, 3)) @ np.linalg.cholesky(genetic).T * UNITS
    entry, block = np.indices((genotypes, 3)).reshape(2, -1)
    errors = rng.normal(size=(len(entry), 3)) * np.array(noise) + rng.normal(0, 0.5, (3, 3))[block]
    plots = pd.DataFrame([6000, 12, 90] + truth[entry] + errors * UNITS, columns=TRAITS)
    names = np.array([f"G{number:03}" for number in range(genotypes)])
    return plots.assign(gen=names[entry], rep=block + 1), pd.DataFrame(truth, names, TRAITS)


def select(plots, traits=TRAITS, **options):
    return gx.select(gx.Trial(plots, genotype="gen", block="rep"), traits, **{"sampling": QUICK, "seed": 1} | options)


def kept(result, method):
    return list(result.tables["ranking"].query("method == @method and selected")["genotype"])


@pytest.fixture(scope="module")
def plots():
    return simulated(0)[0]


@pytest.fixture(scope="module")
def result(plots):
    return select(plots, prices=MONEY, desired={"yield": 300, "protein": 0.3})


def test_prices_choose_the_profitable_in_any_units():
    data = pd.read_csv(PRICES)
    in_kg = select(data, TRAITS[:2], prices={"yield": 0.2, "protein": 10}, fraction=0.25)
    other_units = data.assign(**{"yield": data["yield"] / 1000, "protein": data["protein"] * 10})
    in_tonnes = select(other_units, TRAITS[:2], prices={"yield": 200, "protein": 1}, fraction=0.25)
    tables = [each.tables["recommended"].drop_duplicates("genotype") for each in (in_kg, in_tonnes)]
    assert list(tables[0]["genotype"]) == list(tables[1]["genotype"]) == ["V12", "V11", "V10"]
    assert_allclose(tables[0]["index"], tables[1]["index"], rtol=0.01)
    # Heritability is near 1, so the worth is that of the plain means.
    worth = data.groupby("gen")[TRAITS[:2]].mean() @ [0.2, 10]
    assert_allclose(tables[0]["index"], (worth - worth.mean()).nlargest(3), rtol=0.02)


def test_the_economic_index_is_smith_and_hazels():
    """Theirs takes the covariances from mean squares and products as known. With many genotypes they nearly are."""
    plots = simulated(0, genotypes=300)[0]
    result = select(plots, prices=MONEY, sampling=gx.Sampling(ess=100))
    cells = plots[TRAITS].to_numpy().reshape(300, 3, 3)
    means = cells.mean(axis=1) - cells.mean(axis=(0, 1))
    errors = (cells - cells.mean(axis=0) - means[:, None]).reshape(-1, 3)
    phenotypic = np.cov(means.T)
    genetic = phenotypic - errors.T @ errors / (299 * 2) / 3
    expected = means @ np.linalg.solve(phenotypic, genetic @ [0.2, 60, 0])
    found = result.tables["ranking"].query("method == 'economic'").sort_values("genotype")
    assert np.corrcoef(found["value"], expected)[0, 1] > 0.98
    assert found["value"].std() == pytest.approx(expected.std(ddof=1), rel=0.1)
    assert found["p_selected"].sum() == pytest.approx(60)
    assert set(result.tables["recommended"]["method"]) == {"economic"}


def test_desired_gains_come_in_the_desired_proportions(result):
    values = result.tables["joint_values"].pivot(index="genotype", columns="trait", values="mean")
    index = result.tables["ranking"].query("method == 'desired_gains'").set_index("genotype")["value"]
    responses = [np.polyfit(index[values.index], values[trait], 1)[0] for trait in TRAITS[:2]]
    assert_allclose(responses, [300, 0.3], rtol=1e-6)


def test_the_report_leads_with_money(result, tmp_path):
    page = gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert "Recommended, by the economic index" in page
    assert "Worth is the money above" in page
    assert gx.load(tmp_path / "result.gxe").tables.keys() == result.tables.keys()


@pytest.mark.slow
def test_the_economic_index_earns_most_and_its_intervals_hold():
    """Each trial has its own correlations, heritabilities and prices. Any fixed index is the best for some of them."""
    earnings, held, chances = [], [], []
    rng = np.random.default_rng(0)
    for seed in range(100):
        genetic = np.corrcoef(rng.normal(size=(3, 6)))
        plots, truth = simulated(seed, genetic=genetic, noise=rng.uniform(0.5, 2, 3))
        prices = dict(zip(TRAITS, rng.uniform(10, 100, 3) / UNITS, strict=True))
        weights = dict(zip(TRAITS, list(prices.values()) * UNITS, strict=True))  # for each genetic SD
        result = select(plots, prices=prices, desired=dict(zip(TRAITS, UNITS, strict=True)), weights=weights, seed=seed)
        worth = truth @ list(prices.values())
        worth -= worth.mean()
        ranking = result.tables["ranking"].assign(worth=lambda table, worth=worth: table["genotype"].map(worth))
        direct = result.tables["direct"].query("selected").groupby("trait")["genotype"]
        by_method = ranking.query("selected").groupby("method")["worth"].mean()
        earnings.append(pd.concat([by_method, direct.agg(lambda names, worth=worth: worth[names].mean())]))
        economic = ranking.query("method == 'economic'")
        held.append(economic["worth"].between(economic["lower"], economic["upper"]).mean())
        chances.append(economic.assign(deserves=economic["worth"].rank(ascending=False) <= 8))
    mean, likely = pd.DataFrame(earnings).mean(), pd.concat(chances).query("p_selected > 0.6")
    print(mean.round(1).to_dict(), np.mean(held), likely[["p_selected", "deserves"]].mean().to_dict())
    assert mean.idxmax() == "economic"
    assert 0.92 < np.mean(held) < 0.98
    assert likely["deserves"].mean() == pytest.approx(likely["p_selected"].mean(), abs=0.07)


@pytest.mark.r
@pytest.mark.slow
def test_the_backends_agree_on_a_field_with_a_trend(plots, tmp_path):
    field = plots.sample(frac=1, random_state=0).sort_values("rep", kind="stable")
    field = field.assign(row=np.arange(120) // 10, col=np.arange(120) % 10)
    field["yield"] += 200 * field["col"]
    trial = gx.Trial(field, genotype="gen", block="rep", row="row", column="col")
    result = gx.select(trial, TRAITS[:2], prices=MONEY, seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}


@pytest.mark.parametrize("prices", [None, MONEY])
def test_limits_cull_under_every_method(prices, plots):
    limits = {"at_most": {"height": "checks+1"}, "at_least": {"protein": 11.5}}
    result = select(plots, TRAITS[:2], prices=prices, check=["G000", "G001"], **limits)
    name, column = ("joint_values", "mean") if prices else ("blups", "value")
    values = result.tables[name].pivot(index="genotype", columns="trait", values=column)
    meets = (values["protein"] >= 11.5) & (values["height"] <= values["height"][:2].mean() + 1)
    assert 8 < meets.sum() < 30
    for name in ("ranking", "direct"):
        assert meets[result.tables[name].query("selected")["genotype"]].all()
    ranking = result.tables["ranking"].query("method == 'mulamba_mock' and not check")
    assert kept(result, "mulamba_mock") == list(ranking["genotype"][~ranking["culled"]][:8])
    assert result.provenance["traits"] == TRAITS[:2]
    hopeless = result.tables["thresholds"].query("p_meets == 0")["genotype"]
    assert (ranking.set_index("genotype")["p_selected"].reindex(hopeless).dropna() < 0.05).all()


def test_weights_are_said_to_count_ranks(plots):
    conclusion = select(plots, weights=MONEY).conclusion
    assert "Mulamba-Mock counts ranks" in conclusion
    assert "economic" not in conclusion.lower()


def test_a_cost_lowers_its_trait_in_every_method(tmp_path, no_r):
    flags = ["--trait=yield", "--trait=protein", "--price", "protein", "-10", "--fraction=0.25", "--ess=100"]
    assert main(["select", str(PRICES), *flags, f"--out={tmp_path}"]) == 0
    result = gx.load(tmp_path / "result.gxe")
    assert kept(result, "economic") == kept(result, "mulamba_mock") == ["V12", "V11", "V10"]


@pytest.fixture(scope="module")
def oats(shared):
    return gx.Trial.read(shared("oat_olivoto_metan.csv"), genotype="gen", environment="env", block="rep")


def test_metans_mtsi_of_the_oats(oats):
    printed = {"G8": 0.7679, "G3": 1.008, "G6": 1.606, "G1": 2.173, "G4": 2.369}
    printed |= {"G5": 2.425, "G7": 2.587, "G9": 3.016, "G2": 3.208, "G10": 4.046}
    found = gx.select(oats, ["GY", "HM"], sampling=QUICK).tables["ranking"].query("method == 'mtsi'")
    assert dict(zip(found["genotype"], found["value"].map("{:.4g}".format).astype(float), strict=True)) == printed
    assert list(found["genotype"]) == list(printed)


@pytest.mark.r
@pytest.mark.slow
def test_the_script_of_a_series_of_sites(oats, tmp_path):
    result = gx.select(oats, ["GY", "HM"], lower="HM", at_least={"GY": 2.6}, sampling=gx.Sampling(ess=10))
    rscript(result.r_script() + 'write.csv(selection$ranking, "ranking", row.names = FALSE)', tmp_path)
    columns = ["method", "genotype", "rank", "value", "selected"]
    in_r = pd.read_csv(tmp_path / "ranking")[columns]
    pd.testing.assert_frame_equal(in_r, result.tables["ranking"][columns], check_dtype=False, rtol=1e-5)


@pytest.mark.quick
@deserves.warning("failed, and has no results")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prices": {"yeild": 1}}, "'yeild' is given a price.*Did you mean 'yield'"),
        ({"prices": {"height": 2}, "lower": "height"}, "its price is positive.*give -2"),
        ({"prices": {"height": 2}, "desired": {"height": -5}}, "its price is positive"),
        ({"prices": {"yield": 0}}, "Every price is 0"),
        ({"prices": {"yield": float("nan")}}, "price of 'yield' must be a number"),
        ({"desired": [1, 2]}, "must map traits"),
        ({"at_least": {"protein": 120}}, "No candidate meets all the limits"),
        ({"at_least": {"protein": "95%"}}, "relative to the checks"),
        ({"at_least": {"flat": 1}}, "'flat' could not be fitted"),
    ],
)
def test_bad_input(options, message, plots):
    with pytest.raises(gx.InputError, match=message):
        select(plots.assign(flat=1), **options)

import runpy

import deserves
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pipeline import VARIANCES, pipeline, realised_gain, trial_of
from places import TESTS

import gxebridge as gx
from gxebridge.analyses.plan.networks import SIZES, Components
from gxebridge.cli.main import main

QUICK = gx.Sampling(ess=200)
COSTS = {"plot": 30, "site": 2000, "year": 500}


def plan(plots, **options):
    return gx.plan(trial_of(plots), "yield", **{"sampling": QUICK, "seed": 1} | options)


@pytest.fixture(scope="module")
def result():
    return plan(pipeline(0, cohort=15), costs=COSTS, budget=30_000)


def george_reference(shared):
    return pd.read_csv(shared("reference/network_george.csv")).rename(columns={"reps": "replicates"})


@pytest.mark.quick
def test_the_networks_of_georges_components(shared):
    expected = george_reference(shared)
    variances = Components(*np.array([[518_996, 115_261, 105_681, 349_179, 407_577]], dtype=float).T)
    assert_allclose(variances.of_a_mean(expected)[:, 0], expected["error"], rtol=1e-5)
    assert_allclose(variances.heritability(expected)[:, 0], expected["h2"], rtol=1e-5)
    assert_allclose(variances.lsd(expected)[:, 0], 1.959964 * expected["sed"], rtol=1e-5)
    assert_allclose(variances.gain(expected, 0.1)[:, 0], expected["gain_top10pct"], rtol=1e-4)


@pytest.mark.slow
def test_the_californian_series(shared):
    """Its genetic variance is a twentieth smaller within cohorts than the reference's, which holds the trend."""
    found = gx.plan(gx.Trial.read(shared("wheat_george2019_years.csv")), "yield", seed=1).tables["networks"]
    both = found.merge(george_reference(shared), on=SIZES)
    assert_allclose(both["heritability"], both["h2"], atol=0.015)
    assert_allclose(both["gain"], both["gain_top10pct"], rtol=0.05)


def test_the_networks_hold_the_truth(result):
    networks = result.tables["networks"]
    assert list(networks)[:7] == ["trait", *SIZES, "heritability", "gain", "cost"]
    assert len(networks) == 12 * 4 * 4
    variances = result.tables["variances"]
    assert (abs(variances["mean"] - list(VARIANCES.values())) < 3.5 * variances["sd"]).all()
    row = networks.set_index(SIZES).loc[4, 1, 2]
    assert row["present"]
    assert row["cost"] == 500 + 4 * (2000 + 2 * 45 * 30)
    assert row["heritability_lower"] < row["heritability"] < row["heritability_upper"]
    assert "the present network, 4 sites × 1 year × 2 replicates" in result.conclusion


def test_the_best_networks_are_the_best_that_the_budget_covers(result):
    affordable = result.tables["networks"].query("cost <= 30_000")
    best = result.tables["best"]
    assert list(best["gain"]) == list(affordable.groupby("years")["gain"].max())
    assert (best["cost"] <= 30_000).all()
    assert best["p_best"].between(0.3, 1).all()


def test_a_twin_site_is_named_and_a_noisy_one_adds_least():
    sites = plan(pipeline(1, cohort=25, sites="ABCDEF", twins="BE", noisy="C")).tables["sites"].set_index("site")
    assert list(sites.loc[["B", "E"], "repeated_by"]) == ["E", "B"]
    assert sites.loc["B", "correlation"] > 0.85 > sites["correlation"].drop(["B", "E"]).max()
    assert list(sites.index[sites["p"] < 0.01].sort_values()) == ["B", "E"]
    assert sites["accuracy"].idxmin() == "C"
    assert sites.loc["C", "gain_lost"] < sites.loc[["A", "D", "F"], "gain_lost"].min()


@pytest.mark.slow
def test_the_predicted_gain_is_realised():
    sizes, rng = [(2, 1, 2), (6, 1, 1), (4, 2, 2), (10, 3, 1)], np.random.default_rng(0)
    results = [plan(pipeline(seed, cohort=20), seed=seed) for seed in range(30)]
    false_pairs = ["No two sites" not in each.conclusion for each in results]
    plans = [each.tables["networks"].set_index(SIZES) for each in results]
    predicted = np.mean([each.loc[sizes, "gain"] for each in plans], axis=0)
    realised = [np.mean([realised_gain(rng, *size) for _ in range(400)]) for size in sizes]
    held = [
        each.loc[size, "gain_lower"] < gain < each.loc[size, "gain_upper"]
        for each in plans
        for size, gain in zip(sizes, realised, strict=True)
    ]
    print(f"a false pair in {np.mean(false_pairs):.0%}")
    assert np.mean(false_pairs) < 0.2
    print(f"predicted over realised: {predicted / realised}; intervals held {np.mean(held):.0%}")
    assert_allclose(predicted, realised, rtol=0.1)
    assert np.mean(held) > 0.8


def test_a_table_of_means_has_one_kind_of_trial():
    with pytest.warns(gx.GxEWarning, match="nothing shows what a replicate adds"):
        networks = plan(pipeline(0, replicates=1)).tables["networks"]
    assert set(networks["replicates"]) == {1}


@pytest.mark.r
@pytest.mark.slow
def test_the_backends_agree():
    assert set(plan(pipeline(0), backend="both").tables["crosscheck"]["verdict"]) == {"agree"}


@pytest.mark.quick
@deserves.DISCONNECTED
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d[d["year"] == 2012], {}, "only one year. One year's data can't tell genotype × year"),
        (lambda d: d[d["site"] == "A"], {}, "only one site"),
        (lambda d: d.assign(gen=d["gen"] + d["year"].astype(str)), {}, "can't tell genotype × year from the genotype"),
        (lambda d: d, {"costs": {"plots": 3}}, "must be one of 'plot', 'site', 'year'"),
        (lambda d: d, {"costs": {"plot": -3}}, "cost of a plot must be a number above 0"),
        (lambda d: d, {"costs": {"year": 3}}, "Give the cost of a plot or of a site"),
        (lambda d: d, {"costs": COSTS, "budget": 100}, "does not cover one trial of 24 entries"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(gx.InputError, match=message):
        plan(change(pipeline(0)), **options)


def test_the_command_in_a_batch(tmp_path, no_r):
    regions = [pipeline(seed, years=4).assign(region=name) for seed, name in enumerate(["north", "south"])]
    regions[1] = regions[1].query("year == 2012")
    pd.concat(regions).to_csv(tmp_path / "series.csv", index=False)
    flags = ["--by=region", "--trait=yield", "--cost", "plot", "30", "--budget=9000", "--ess=100", "--jobs=1"]
    assert main(["plan", str(tmp_path / "series.csv"), *flags, f"--out={tmp_path / 'out'}"]) == 2
    (saved,) = (tmp_path / "out").rglob("result.gxe")
    assert "The best networks within 9,000" in gx.load(saved).conclusion
    assert saved.with_name("report.html").read_text(encoding="utf-8").count("<img") >= 3
    assert "only one year" in (tmp_path / "out" / "index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_example_makes_one_dossier(shared, tmp_path):
    example = runpy.run_path(str(TESTS.parent / "examples" / "californian_series.py"))
    example["main"](shared("wheat_george2019_years.csv"), tmp_path)
    page = (tmp_path / "dossier.html").read_text(encoding="utf-8")
    for answer in ("Which variety where", "by the economic index", "Breeding changes yield", "The best networks"):
        assert answer in page


def test_a_saved_plan_opens(tmp_path):
    saved = gx.load(TESTS / "saved" / "format_3" / "plan.gxe")
    assert len(saved.tables["networks"]) == 192
    assert "Within the budget" in gx.write_report(saved, tmp_path / "report.html").read_text(encoding="utf-8")

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.analyses.select import certainty
from gxebridge.backends.pymc import psych as native_psych
from gxebridge.cli.main import main
from gxebridge.numerics import indices

ROLES = {"genotype": "genotype", "environment": "harvest", "block": "block"}
LOWER, CHECKS = ["litres_per_bag", "cercospora"], ["Check1", "Check2"]
TRAITS = ["productivity", "vigour", "stem_diameter", "branches", "high_screen", *LOWER]
SIGNS = np.array([1, 1, 1, 1, 1, -1, -1])
METHODS = ["mulamba_mock", "mulamba_mock_cvg", "fai_blup", "mgidi", "z_index", "graphical"]


def select(data, traits=TRAITS, roles=ROLES, draws=10, **options):
    options = {"lower": [t for t in LOWER if t in traits], "check": CHECKS, "seed": 1, "backend": "pymc"} | options
    return gx.select(gx.Trial(data, **roles), traits, sampling=gx.Sampling(ess=draws), **options)


def rows(result, method):
    return result.tables["ranking"].query("method == @method").set_index("genotype")


def noted(result, text):
    return any(text in note for note in result.notes)


def without_variance(data, trait):
    return data[trait] - data.groupby("genotype")[trait].transform("mean") + 50


@pytest.fixture(scope="module")
def coffee():
    return gx.examples.simulate_coffee().trial.data.astype(dict.fromkeys(ROLES.values(), str))


@pytest.fixture(scope="module")
def result(coffee):
    return select(coffee, weights={"vigour": 0.8}, draws=200)


@pytest.fixture(scope="module")
def means(coffee):
    """In a balanced trial, BLUPs are means in other units, and no index can tell."""
    return coffee.groupby("genotype")[TRAITS].mean()


def test_the_ranking(result):
    ranking = result.tables["ranking"]
    assert list(ranking)[:5] == ["method", "genotype", "rank", "value", "selected"]
    assert list(ranking["method"].unique()) == METHODS
    for method in METHODS:
        table = rows(result, method)
        assert list(table["rank"]) == list(range(1, 31))
        assert list(table.index[table["selected"]]) == list(table.index.drop(CHECKS)[:6])


def test_direct_selection_and_mulamba_mock(result, means):
    direct = result.tables["direct"].query("selected").groupby("trait")["genotype"].agg(list)
    assert direct["vigour"] == list(means["vigour"].drop(CHECKS).nlargest(6).index)
    assert direct["cercospora"] == list(means["cercospora"].drop(CHECKS).nsmallest(6).index)
    places = (means * SIGNS).rank(ascending=False)
    weights = {
        "mulamba_mock": [1, 0.8, 1, 1, 1, 1, 1],
        "mulamba_mock_cvg": result.tables["parameters"]["cv_g"].tolist(),
    }
    for method, each in weights.items():
        assert_allclose(rows(result, method)["value"], (places @ each).sort_values())


def test_mgidi_by_the_published_steps(result, means):
    signed = means * SIGNS
    rescaled = 100 * (signed - signed.min()) / (signed.max() - signed.min())
    count = (np.linalg.eigvalsh(rescaled.corr()) >= 1).sum()
    weights = np.linalg.solve(rescaled.corr(), gx.psych.principal(rescaled, count, backend="pymc").loadings)
    distances = np.linalg.norm((rescaled - 100) / rescaled.std() @ weights, axis=1)
    assert_allclose(rows(result, "mgidi")["value"][means.index], distances)
    assert rows(result, "mgidi")["value"].is_monotonic_increasing


def test_the_z_index(result, coffee):
    z = coffee.groupby(["harvest", "block"])[TRAITS].transform(lambda y: stats.zscore(y, ddof=1)) @ SIGNS
    table = rows(result, "z_index")
    assert_allclose(table["value"], z.groupby(coffee["genotype"]).mean().sort_values(ascending=False))
    assert table["group"].is_monotonic_increasing
    assert table["group"].max() > 1


def test_individual_heritabilities(result, coffee):
    cells = coffee.pivot_table("vigour", "genotype", "block").to_numpy()
    errors = 30 * ((cells - cells.mean(0) - cells.mean(1)[:, None] + cells.mean()) ** 2).sum(1) / (29 * 2)
    genetic = result.tables["parameters"].set_index("trait")["var_genotype"]["vigour"]
    assert_allclose(result.tables["heritabilities"].query("trait == 'vigour'")["h2"], genetic / (genetic + errors / 3))


@pytest.mark.parametrize(("traits", "factors"), [(2, 1), (4, 2), (7, 4)])
def test_the_graphical_rule_for_any_number_of_factors(traits, factors, coffee):
    result = select(coffee, TRAITS[:traits])
    h2 = result.tables["heritabilities"].pivot(index="genotype", columns="trait", values="h2")[TRAITS[:traits]]
    scores = gx.psych.principal(h2, factors, backend="pymc").scores
    assert (np.linalg.eigvalsh(h2.corr()) > 1).sum() == result.tables["adequacy"]["factors"][0] == factors
    pairs = [(i, j) for j in range(factors) for i in range(j)] or [(0, 0)]
    times = sum((scores.iloc[:, i] > 0) & (scores.iloc[:, j] > 0) for i, j in pairs)
    expected = pd.DataFrame({"times": times, "sum": scores.sum(axis=1)}).sort_values(["times", "sum"], ascending=False)
    assert list(rows(result, "graphical").index) == list(expected.index)
    assert_allclose(rows(result, "graphical")[["quadrant_one", "value"]].astype(float), expected)
    assert len(gx.plot(result, "quadrants").axes) == len(pairs)


def test_gains_and_the_words_on_losses(result, means):
    h2 = result.tables["parameters"]["h2"].to_numpy()
    kept = means.loc[rows(result, "graphical").query("selected").index].mean()
    gains = result.tables["gains"].query("method == 'graphical'")
    for column, base in (("gain", means.drop(CHECKS).mean()), ("gain_over_checks", means.loc[CHECKS].mean())):
        assert_allclose(gains[column], 100 * h2 * (kept - base) / base)
    assert list(gains["loses_ground"]) == list(gains["gain"] * SIGNS < 0)
    assert list(gains["behind_checks"]) == list(gains["gain_over_checks"] * SIGNS < 0)
    line = next(line for line in result.conclusion.split("\n") if line.startswith("Graphical"))
    lost = line.partition("loses ground in")[2].partition("behind")[0]
    assert [trait in lost for trait in TRAITS] == list(gains["loses_ground"])
    assert gains["loses_ground"].any()


def test_spearmans_correlations(result, means):
    row = result.tables["spearman"].set_index(["a", "b"]).loc["mulamba_mock", "direct:cercospora"]
    expected = stats.spearmanr(rows(result, "mulamba_mock")["value"][means.index].round(9), means["cercospora"])
    assert_allclose(row[["rho", "p"]].astype(float), expected)


@pytest.mark.quick
def test_equal_means_tie_whatever_the_rounding(coffee, backend):
    scores = coffee.assign(vigour=coffee["vigour"].round())
    expected = scores.groupby("genotype")["vigour"].sum().rank(ascending=False)
    places = expected.drop(CHECKS).sort_values()
    count = places.duplicated().argmax()
    result = select(scores, "vigour", fraction=count / 28, backend=backend)
    assert_allclose(rows(result, "mulamba_mock")["value"][expected.index], expected)
    assert rows(result, "mulamba_mock")["selected"].sum() == count
    assert noted(result, "tie for the last place")


def test_row_order_and_dtypes_change_nothing(coffee):
    data = coffee.iloc[7:]
    other = data.sample(frac=1, random_state=0).astype({"genotype": "category", "vigour": object})
    first, second = select(data, TRAITS[:3]), select(other, TRAITS[:3])
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


def test_a_lowered_trait_is_a_raised_one_upside_down(coffee):
    traits = ["productivity", "vigour", "cercospora"]
    turned = select(coffee.assign(cercospora=1000 - coffee["cercospora"]), traits, lower=None).tables["ranking"]
    tables = (t.query("method != 'mulamba_mock_cvg'") for t in (select(coffee, traits).tables["ranking"], turned))
    pd.testing.assert_frame_equal(*tables, rtol=1e-5)


def test_probabilities_sum_to_the_number_selected(result):
    chances = result.tables["ranking"].groupby("method")["p_selected"]
    assert_allclose(chances.sum()[METHODS[:4]], 6)
    assert list(chances.count()[METHODS]) == [28] * 4 + [0, 0]


def test_the_probability_of_beating_one_rival_in_closed_form(coffee):
    rivals = ["P01", "P02"]
    result = select(coffee, "vigour", check=set(coffee["genotype"]) - set(rivals), fraction=0.5, draws=1500)
    row, values = result.tables["parameters"].iloc[0], result.tables["blups"].set_index("genotype")["blup"]
    expected = stats.norm.cdf((values["P01"] - values["P02"]) / np.sqrt(2 * row["var_genotype"] * (1 - row["h2"])))
    error = np.sqrt(expected * (1 - expected) / 1500)
    assert abs(rows(result, "mulamba_mock")["p_selected"]["P01"] - expected) < 4 * error


@deserves.warning("Graphical analysis was not run")
@deserves.warning("are linearly dependent")
def test_a_copy_of_a_trait_adds_no_certainty(coffee):
    """With errors independent between traits, two copies would average theirs away."""
    data = coffee.assign(copy=100 - 2 * coffee["vigour"])
    one, two = select(data, "vigour", draws=600), select(data, ["vigour", "copy"], lower="copy", draws=600)
    doubt = [(p := rows(r, "mulamba_mock")["p_selected"]).mul(1 - p).sum() for r in (one, two)]
    assert doubt[1] == pytest.approx(doubt[0], rel=0.08)
    assert "'vigour', 'copy' are linearly dependent" in two.tables["skipped"]["reason"][0]


@pytest.mark.slow
@pytest.mark.parametrize("independent", [False, True])
def test_probabilities_are_calibrated_on_correlated_traits(independent, monkeypatch):
    if independent:
        monkeypatch.setattr(certainty, "error_correlations", lambda pool, traits: np.eye(5))
    root, (g, b), found = np.linalg.cholesky(0.6 + 0.4 * np.eye(5)), np.indices((60, 3)).reshape(2, -1), []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        truth = rng.normal(size=(60, 5)) @ root.T
        data = pd.DataFrame(20 + truth[g] + 1.4 * rng.normal(size=(180, 5)) @ root.T, columns=list("abcde"))
        roles = {"genotype": "genotype", "block": "block"}
        result = select(data.assign(genotype=g, block=b), list(data), roles, 100, check=None, seed=seed)
        table, best = rows(result, "mulamba_mock"), np.argsort(indices.mulamba_mock(truth, np.ones(5)))[:12]
        found.append(table.assign(right=table.index.astype(int).isin(best)).query("p_selected > 0.7"))
    stated, right = (likely := pd.concat(found))[["p_selected", "right"]].mean()
    assert (abs(stated - right) < 3 * np.sqrt(stated * (1 - stated) / len(likely))) != independent


@deserves.warning("No trait has genetic variance")
@deserves.warning("FAI-BLUP was not run")
@deserves.warning("Mulamba-Mock by CVg was not run")
@deserves.warning("Mulamba-Mock was not run")
@deserves.warning("With no genetic variance")
@deserves.warning("flat has no genetic variance")
def test_a_trait_with_no_genetic_variance(coffee):
    data = coffee.assign(flat=without_variance(coffee, "vigour"))
    result, plain = select(data, ["flat", *TRAITS[:3]]), select(data, TRAITS[:3])
    assert noted(result, "With no genetic variance, 'flat' can gain nothing")
    tables = (r.tables["ranking"].query("method != 'z_index'") for r in (result, plain))
    pd.testing.assert_frame_equal(*tables, rtol=1e-5)
    assert list(result.tables["gains"].query("trait == 'flat'")["gain"]) == [0] * 6
    alone = select(data, "flat")
    assert list(alone.tables["ranking"]["method"].unique()) == ["z_index"]
    assert {"gains"} == gx.plot(alone).keys() & {"gains", "probabilities", "coincidence", "correlations", "scree"}


def test_an_empty_quadrant_one(tmp_path):
    """Two uncorrelated kinds of consistency, and no genotype that is above average in both."""
    rng = np.random.default_rng(0)
    g, b = np.indices((40, 3)).reshape(2, -1)
    data = pd.DataFrame({"genotype": g, "block": b})
    kinds = np.repeat([[1, -0.056], [-0.056, 1], [-0.118, -0.118]], [4, 4, 32], axis=0)
    for trait, kind in zip("abcde", [0, 0, 0, 1, 1], strict=True):
        spread = np.sqrt(1.1 - kinds[:, kind] + rng.normal(0, 0.002, 40))
        data[trait] = 500 + rng.normal(0, 30, 40)[g] + (-1) ** g * spread[g] * (b - 1)
    with pytest.warns(gx.GxEWarning, match="Quadrant I is empty: no genotype is above average on 2"):
        result = select(data, list("abcde"), {"genotype": "genotype", "block": "block"}, check=None)
    assert list(result.tables["ranking"].groupby("method")["selected"].sum()[METHODS]) == [8] * 5 + [0]
    assert "not merit, keeps none." in gx.write_report(result, tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_thin_quadrant_one_is_not_filled_from_outside(coffee):
    result = select(coffee, TRAITS[:4], fraction=0.6)
    table = rows(result, "graphical").drop(CHECKS)
    assert list(table["selected"]) == list(table["quadrant_one"] == 1)
    assert noted(result, f"selects {table['selected'].sum()}, not 17")


@deserves.warning("vigour has values of both signs, so percentages of its")
@deserves.warning("Mulamba-Mock by CVg was not run")
def test_a_centred_trait_has_no_cvg(coffee):
    result = select(coffee.assign(vigour=coffee["vigour"] - coffee["vigour"].mean()), TRAITS[:2], check=None)
    assert list(result.tables["skipped"]["method"]) == ["mulamba_mock_cvg"]
    assert result.tables["gains"].query("trait == 'vigour'")["gain"].isna().all()


@pytest.fixture(scope="module")
def ragged(coffee):
    """Lost plots, a trait from one harvest, one with no variance, and genotypes short of values."""
    data = coffee.sample(frac=0.93, random_state=3).replace("P05", 'Catuaí "144" <b>$x$')
    data["cercospora"] = data["cercospora"].where((data["harvest"] == "H2") & (data["genotype"] != "P02"))
    data["vigour"] = data["vigour"].mask((data["genotype"] == "P03") & (data["block"] != "B1"))
    return data.assign(branches=without_variance(data, "branches"))


@deserves.warning("The graphical analysis leaves out")
@deserves.warning("so no strategy ranks them or compares with them")
@deserves.warning("branches has no genetic variance")
@deserves.warning("no values for the genotypes")
@deserves.warning("With no genetic variance")
@pytest.mark.r
@pytest.mark.parametrize("design", ["harvests", "randomised"])
def test_the_script_and_both_backends_agree(design, ragged, tmp_path):
    if design == "harvests":
        result = select(ragged, weights={"vigour": 2}, draws=200, backend="both")
        assert "P02" not in set(result.tables["ranking"]["genotype"])
        assert "P03" in rows(result, "mgidi").index.difference(rows(result, "graphical").index)
    else:
        data = ragged[ragged["harvest"] == "H1"]
        result = select(data, TRAITS[:3], {"genotype": "genotype"}, 200, check=None, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    assert {"lme4", "psych"} <= set(result.provenance["versions"])
    saving = "for (name in names(selection)) write.csv(selection[[name]], name, row.names = FALSE)"
    rscript(result.r_script() + saving, tmp_path)
    for name in ("ranking", "direct", "gains", "coincidence", "spearman"):
        in_r, ours = pd.read_csv(tmp_path / name), result.tables[name]
        exact = in_r.columns.intersection(ours.columns).drop("p_selected", errors="ignore")
        ours = ours.astype({"group": float}) if name == "ranking" else ours
        pd.testing.assert_frame_equal(in_r[exact], ours[exact], check_dtype=False, rtol=1e-6)
    # Five times the largest Monte Carlo error of a difference.
    chances = pd.read_csv(tmp_path / "ranking")["p_selected"]
    assert_allclose(chances, result.tables["ranking"]["p_selected"], atol=5 * np.sqrt(0.5 / 200))


@pytest.mark.r
def test_a_different_selection_disagrees(coffee, monkeypatch):
    principal = native_psych.principal
    monkeypatch.setattr(native_psych, "principal", lambda *a: (found := principal(*a)) | {"scores": -found["scores"]})
    table = select(coffee, TRAITS[:2], backend="both").tables["crosscheck"]
    assert list(table.query("verdict == 'disagree'")["parameter"]) == ["selected[graphical]", "value[graphical]"]


@deserves.warning("The graphical analysis leaves out")
@deserves.warning("so no strategy ranks them or compares with them")
@deserves.warning("no values for the genotypes")
def test_the_command(ragged, tmp_path, no_r, capsys):
    ragged.to_csv(tmp_path / "trial.csv", index=False)
    flags = [f"--{role}={name}" for role, name in ROLES.items()] + [f"--trait={trait}" for trait in TRAITS[4:]]
    flags += ["--lower=Cercospora", "--check=Check1", "--weight", "high_screen", "2", "--fraction=0.1", "--ess=10"]
    command = ["select", str(tmp_path / "trial.csv"), *flags, "--backend=pymc", "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert "Selecting 3 of 28" in capsys.readouterr().out
    saved = gx.load(tmp_path / "out" / "result.gxe")
    options = {"lower": "cercospora", "check": "Check1", "weights": {"high_screen": 2}, "fraction": 0.1}
    expected = select(ragged, TRAITS[4:], seed=saved.provenance["seed"], **options)
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(saved.tables[name], table, rtol=1e-5)
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    with pytest.raises(SystemExit):
        main([*command, "--weight", "2", "high_screen"])
    assert "give a column and a number" in capsys.readouterr().err


def test_one_list_with_its_values_comes_before_the_comparison(tmp_path):
    plots = gx.examples.simulate_coffee().trial.data
    result = select(plots, weights={"cercospora": 1000})
    table = result.tables["recommended"]
    values = result.tables["blups"].set_index(["genotype", "trait"])["value"]
    healthiest = values.xs("cercospora", level="trait").drop(CHECKS).nsmallest(6)
    assert list(table["genotype"].unique()) == list(healthiest.index)
    assert list(table["value"]) == list(values[zip(table["genotype"], table["trait"], strict=True)])
    report = gx.write_report(result, tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (result.conclusion, report):
        assert text.index("Recommended") < text.index("These ignore them: Mulamba-Mock by CVg, FAI-BLUP")
    assert "ignore" not in select(plots).conclusion


def test_direct_traits_are_counted_and_genetic_correlations_have_their_closed_form():
    plots = gx.examples.simulate_coffee().trial.data
    tables = select(plots).tables
    chosen = tables["direct"].query("selected")["genotype"].tolist()
    assert list(tables["ranking"]["direct_traits"]) == [chosen.count(name) for name in tables["ranking"]["genotype"]]
    cells = plots.groupby(["genotype", "block"], observed=True)[["productivity", "cercospora"]].mean()
    cells = cells.to_numpy().reshape(30, 3, 2)
    errors = (cells - cells.mean(0) - cells.mean(1, keepdims=True) + cells.mean((0, 1))).reshape(-1, 2)
    genetic = np.cov(cells.mean(1).T) - errors.T @ errors / (29 * 2) / 3
    row = tables["trait_correlations"].set_index(["x", "y"]).loc["productivity", "cercospora"]
    assert row["genetic"] == pytest.approx(genetic[0, 1] / np.sqrt(genetic[0, 0] * genetic[1, 1]), abs=1e-4)
    h2 = tables["heritabilities"].pivot(index="genotype", columns="trait", values="h2")
    assert row["heritability"] == pytest.approx(h2["productivity"].corr(h2["cercospora"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower": "vigor"}, "'vigor' is to be lowered.*Did you mean 'vigour'"),
        ({"lower": "branches"}, "not among the traits analysed"),
        ({"check": "check1"}, "Did you mean 'Check1'"),
        ({"check": [*CHECKS, *(f"P{k:02}" for k in range(2, 29))]}, "two of them not checks"),
        ({"fraction": 20}, "between 0 and 1"),
        ({"weights": {"vigour": -1}}, "direction is set by --lower"),
        ({"weights": [1, 2]}, "must map traits"),
    ],
)
def test_bad_input(options, message, coffee):
    with pytest.raises(gx.InputError, match=message):
        select(coffee, TRAITS[:2], **options)

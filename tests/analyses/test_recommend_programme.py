"""recommend on what a breeding programme has: years, fields, early stages, scores and markers."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from scipy import special, stats

import gxebridge as gx
from gxebridge.analyses.wording import chance
from gxebridge.cli.main import main

pytestmark = deserves.ONE_YEAR

QUICK = {"sampling": gx.Sampling(ess=100), "seed": 1, "backend": "pymc", "sensitivity": False}
SERIES = {"genotype": "gen", "site": "site", "year": "year", "block": "rep"}
FIELDS = {"genotype": "gen", "environment": "site", "row": "row", "column": "col"}
SITES = {"genotype": "gen", "environment": "site", "block": "rep"}


def run(table, roles, trait="y", **options):
    return gx.recommend(gx.Trial(table, **roles), trait, **QUICK | options)


def overall(result):
    return result.tables["decisions"].query("zone == 'all'").set_index("genotype")


def series(seed=0, genotypes=12, sites=3, years=2):
    """Simulated, with each genotype's true value."""
    rng = np.random.default_rng(seed)
    g, s, y, r = np.indices((genotypes, sites, years, 2)).reshape(4, -1)
    trials, truth = 50 + rng.normal(0, 3, (sites, years)), rng.normal(0, 2, genotypes)
    values = trials[s, y] + truth[g] + rng.normal(0, 1, (genotypes, sites))[g, s] + rng.normal(size=len(g))
    values += rng.normal(0, 1.2, (genotypes, years))[g, y] + rng.normal(0, 1, (genotypes, sites, years))[g, s, y]
    values += rng.normal(0, 0.5, (sites, years, 2))[s, y, r]
    table = {"gen": [f"G{n:02}" for n in g], "site": [f"S{n}" for n in s], "year": 2020 + y, "rep": r + 1, "y": values}
    return pd.DataFrame(table), truth + trials.mean()


def fields():
    """Two simulated fields with a slope and a hump, and a third without positions."""
    rng = np.random.default_rng(0)
    site, row, column = np.indices((3, 6, 5)).reshape(3, -1)
    g = np.concatenate([rng.permutation(30) % 15 for _ in range(3)])
    y = 20 + site + rng.normal(size=15)[g] + rng.normal(0, 0.5, 90) + (site < 2) * (0.6 * row + np.sin(column))
    table = pd.DataFrame(
        {"gen": g.astype(str), "site": site.astype(str), "row": row + 1.0, "col": column + 1.0, "y": y}
    )
    table.loc[site == 2, ["row", "col"]] = np.nan
    return table


def scores():
    table, rng = series(years=1)[0].drop(columns="year"), np.random.default_rng(1)
    latent = (table["y"] - table["y"].mean()) / 3
    return table.assign(
        count=rng.poisson(np.exp(1.5 + latent)),
        plants=20 + table["rep"],
        sick=rng.binomial(20 + table["rep"], special.expit(latent)),
        score=np.array([1, 3, 5, 9])[np.digitize(latent + rng.normal(0, 0.5, len(table)), [-0.7, 0, 0.7])],
        percent=100 * special.expit(latent),
    )


def marked(lines=60):
    """Simulated lines at three sites, each grown at two. The last six have no plots."""
    rng = np.random.default_rng(0)
    markers = pd.DataFrame(rng.binomial(2, 0.4, (lines, 15)), index=[f"L{n:02}" for n in range(lines)])
    truth = (markers - markers.mean()) @ (rng.normal(size=(15, 1)) + 0.5 * rng.normal(size=(15, 3))) / 2.5
    truth = truth.set_axis(list("ABC"), axis=1).rename_axis(index="gen", columns="site").stack() + 10
    plots = (truth + rng.normal(0, 0.5, len(truth))).rename("y").reset_index()
    return plots[(plots.index % 3 != plots.index // 3 % 3) & (plots.index < 3 * (lines - 6))], markers, truth


FAMILIES = {
    "poisson": {"trait": "count"},
    "binomial": {"trait": "sick", "total": "plants"},
    "ordinal": {"trait": "score"},
    "proportion": {"trait": "percent"},
}


# Years


def test_a_release_needs_years_and_a_current_entry(tmp_path):
    table = series(years=3)[0]
    table.loc[table["gen"].isin(["G01", "G02", "G03"]), "y"] += 25
    newcomer, retired = (
        (table["gen"] == "G02") & (table["year"] < 2022),
        (table["gen"] == "G03") & (table["year"] > 2021),
    )
    table = table[~newcomer & ~retired]
    result = run(table, SERIES, check="G00", top=2, sensitivity=True)
    decided = overall(result).loc[["G01", "G02", "G03"]]
    assert decided["decision"].tolist() == ["release", "retest", "not current"]
    assert decided["years"].tolist() == [3, 1, 2]
    assert decided["reason"]["G02"].endswith("but it has 1 year of the 2 needed.")
    assert decided["reason"]["G03"] == "Last grown in 2021."
    assert overall(result)["p_top"].drop("G03").sum() == pytest.approx(2)
    assert overall(run(table, SERIES, check="G00", min_years=1))["decision"]["G02"] == "release"
    components = ["genotype", "genotype:site", "genotype:year", "genotype:environment", "block"]
    assert result.tables["variances"]["component"][:5].tolist() == components
    left_out = result.tables["scenarios"].groupby("kind")["scenario"].nunique()
    assert left_out.to_dict() == {"prior": 1, "residual model": 1, "site": 3, "year": 3}

    means = table.pivot_table("y", index="gen", columns="year")
    by_year = result.tables["by_year"].pivot(index="genotype", columns="year", values="percent")
    assert_allclose(by_year, 100 * means / means.loc["G00"])
    winners = result.tables["winners"].set_index("environment")
    grown = set(table["gen"] + table["site"] + " / " + table["year"].astype(str))
    assert [name + place not in grown for place, name in winners["genotype"].items()] == list(winners["predicted"])
    assert {name + place for place, name in winners["best_grown"].items()} <= grown
    page = gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert all(text in page for text in ("The record", "By year.", "By site.", "LSD, 5%", "Last grown in 2021."))


def test_a_term_that_the_design_cannot_tell_apart_is_left_out_with_a_note():
    result = run(series(sites=1, years=3)[0], SERIES)
    assert "genotype:year" not in set(result.tables["variances"]["component"])
    assert any("can't tell genotype × year from genotype × environment" in note for note in result.notes)


@pytest.mark.slow
def test_the_californian_variances_cover_lme4s(shared):
    result = gx.recommend(gx.Trial.read(shared("wheat_george2019_years.csv")), "yield", residual="pooled", **QUICK)
    limits = result.tables["variances"]
    lme4 = [518_996, 115_261, 105_681, 349_179, 69_286, 407_577]
    assert ((limits["lower"] < lme4) & (limits["upper"] > lme4)).all()


# Fields


@deserves.ONE_ENVIRONMENT
@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("wheat_stroup1994_field", "Buckskin"),
        ("wheat_gilmour1997_field", "WI221"),
        ("burgueno2000_unreplicated", "G224"),
    ],
)
def test_a_single_field_gets_the_values_of_spats(name, best, shared, tmp_path):
    spats = pd.read_csv(shared(f"{name}_spats.csv"), index_col="gen")["blup"]
    result = gx.recommend(gx.Trial.read(shared(f"{name}.csv")), "yield", **QUICK)
    assert overall(result)["mean"].corr(spats) >= 0.97
    assert overall(result).index[0] == best
    assert overall(result)["raw_mean"].corr(spats) < overall(result)["mean"].corr(spats)
    assert "The field" in gx.write_report(result, tmp_path).read_text(encoding="utf-8")


@pytest.mark.quick
@deserves.ONE_ENVIRONMENT
def test_in_complete_blocks_the_adjusted_means_and_the_lsd_are_the_classical_ones():
    table = series(genotypes=40, sites=1, years=1)[0]
    result = run(table, {"genotype": "gen", "block": "rep"})
    wide = table.pivot(index="gen", columns="rep", values="y")
    error = (wide[1] - wide[2]).var() / 2
    assert_allclose(result.tables["adjusted_means"]["mean"], wide.mean(axis=1))
    assert_allclose(result.tables["adjusted_means"]["se"], np.sqrt(error / 2), rtol=0.08)
    assert result.tables["environments"]["lsd"].item() == pytest.approx(stats.t.ppf(0.975, 39) * np.sqrt(error))


@deserves.ONE_ENVIRONMENT
def test_a_field_with_no_replicate_at_all_runs():
    table = fields().query("site == '0'").assign(gen=np.arange(30).astype(str))
    assert len(overall(run(table, FIELDS))) == 30


def test_blocks_that_are_whole_environments_do_not_widen_the_intervals():
    table = series(sites=6, years=1)[0].query("rep == 1 or site == 'S0'")
    blocked, plain = (overall(run(table, roles))["sd"].mean() for roles in (SITES, SITES | {"block": None}))
    assert blocked == pytest.approx(plain, rel=0.1)


# Early stages


def test_keep_advances_the_best_within_a_limit_relative_to_the_checks(tmp_path, capsys):
    table = series(years=1)[0].assign(days=series(seed=1, years=1)[0]["y"] / 10 + 60)
    table.loc[table["gen"].isin(["G00", "G01", "G02"]), "y"] += 20
    table.loc[table["gen"] == "G02", "days"] += 9
    table.to_csv(tmp_path / "stage.csv", index=False)
    flags = ["--trait=y", "--check=G00", "--keep=4", "--at-most", "days", "checks+4", "--ess=100", "--backend=pymc"]
    assert (
        main(["recommend", str(tmp_path / "stage.csv"), *flags, "--no-sensitivity", f"--out={tmp_path / 'out'}"]) == 0
    )
    assert "advance G01" in capsys.readouterr().out
    result = gx.load(tmp_path / "out" / "result.gxe")
    decided = overall(result)
    assert list(decided.index[decided["decision"] == "advance"]) == list(decided.index.drop(["G00", "G02"])[:4])
    assert decided["reason"]["G02"] == "The chance that its days is at most the checks' mean plus 4 is < 1%."
    limits = result.tables["thresholds"].set_index("genotype")
    assert limits["threshold"]["G05"] == pytest.approx(limits["mean"]["G00"] + 4)


@pytest.mark.parametrize(
    ("p", "shown"), [(0.8, "80%"), (0.7984, "79.8%"), (0.79996, "79.996%"), (0.1996, "19.96%"), (0.42, "42%")]
)
def test_a_rounded_chance_stays_on_its_side_of_the_rule(p, shown):
    assert chance(p, [0.2, 0.8]) == shown


# Scores


@deserves.SUSPECT_VALUES
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_reports_on_the_traits_own_scale(family, tmp_path):
    table = scores()
    result = run(table, SITES, family=family, check="G00", **FAMILIES[family])
    own = table[FAMILIES[family]["trait"]] / (table["plants"] if family == "binomial" else 1)
    means, values = own.groupby(table["gen"]).mean(), overall(result)["mean"]
    assert values.mean() == pytest.approx(means.mean(), rel=0.15)
    assert values.corr(means, method="spearman") > 0.9
    assert_allclose(overall(result)["raw_mean"][means.index], means)
    assert gx.write_report(result, tmp_path).exists()


@deserves.warning("every plot has the same value in")
@deserves.SUSPECT_VALUES
@pytest.mark.parametrize(("family", "end"), [("poisson", 0), ("binomial", 0), ("ordinal", 1)])
def test_a_site_without_disease_is_left_out(family, end):
    table = scores()
    table.loc[table["site"] == "S0", FAMILIES[family]["trait"]] = end
    with pytest.warns(gx.GxEWarning, match="every plot in 'S0' is at one end of the scale"):
        result = run(table, SITES, family=family, **FAMILIES[family])
    assert result.tables["environments"]["environment"].tolist() == ["S1", "S2"]


@deserves.warning("the genotypes differ most in")
@deserves.warning("severity looks like a share, often near")
def test_the_leaf_spot_needs_a_family(shared):
    trial = gx.Trial.read(shared("maize_acorsi2017_leafspot.csv"))
    notes = " ".join(gx.recommend(trial, "severity", lower="severity", **QUICK).notes)
    assert "proportion family" in notes
    assert "differ most in 'CM', but its own large error variance silences it" in notes
    values = overall(gx.recommend(trial, "severity", lower="severity", family="proportion", **QUICK))
    assert values["mean"]["G17"] > 1.25 * values["mean"]["G10"]
    assert values["rank"]["G10"] <= 3


@deserves.warning("Analyse it in the ordinal family")
def test_scores_are_warned_of_and_a_yield_is_not():
    assert any("ordinal family" in note for note in run(scores(), SITES, "score").notes)
    assert not any("family" in note for note in run(scores(), SITES).notes)


# Markers


@deserves.ONE_VALUE_PER_CELL
def test_markers_predict_lines_where_they_were_not_grown(tmp_path):
    plots, markers, truth = marked()
    with pytest.warns(gx.GxEWarning, match="have plots but no markers, and count as unrelated: 'L01'"):
        result = run(plots, {"genotype": "gen", "environment": "site"}, markers=markers.drop("L01"), check="L00")
    predictions = result.tables["predictions"].set_index(["genotype", "environment"])
    assert set(predictions.index[~predictions["predicted"]]) == set(zip(plots["gen"], plots["site"], strict=True))
    unsown = predictions[predictions["predicted"]]
    # The closed form of the best linear prediction, at the posterior means of the variances.
    variances, sites = result.fits["y"].VCV.mean().to_numpy(), result.fits["y"].Sol.mean().to_numpy()[:3]
    kinship = gx.kinship(markers.drop("L01")).reindex(index=markers.index, columns=markers.index, fill_value=0.0)
    kinship.loc["L01", "L01"] = np.trace(kinship) / 59
    genetic, site = np.kron(kinship, variances[:9].reshape(3, 3)), plots.index % 3
    genetic += variances[9] * np.kron(np.eye(60), np.ones((3, 3)))
    seen = genetic[np.ix_(plots.index, plots.index)] + np.diag(variances[10:][site])
    best = np.tile(sites, 60) + genetic[:, plots.index] @ np.linalg.solve(seen, plots["y"] - sites[site])
    assert np.corrcoef(predictions["mean"][truth.index], best)[0, 1] > 0.99
    assert ((unsown["lower"] < truth[unsown.index]) & (truth[unsown.index] < unsown["upper"])).mean() > 0.85
    assert list(overall(result).query("predicted").sort_index().index) == list(markers.index[-6:])
    assert (result.tables["genetic_correlations"]["median"] > 0).all()
    assert "Predicted: not grown there" in gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    with pytest.raises(gx.InputError, match="Most genotypes with plots have no markers"):
        run(plots, {"genotype": "gen", "environment": "site"}, markers=markers.add_prefix("DNA", axis=0))


@deserves.ONE_ENVIRONMENT
@pytest.mark.r
def test_the_script_of_a_marker_model_reads_its_kinship_from_the_result(tmp_path):
    plots, markers, _ = marked(110)
    result = run(plots.query("site == 'A'"), {"genotype": "gen"}, markers=markers)
    result.save(tmp_path / "result.gxe")
    preamble = result.r_script().partition("prior <-")[0]
    kinship = r_table(f"{preamble}\nout <- solve(as.matrix(inverse_genotype))", tmp_path)
    assert_allclose(kinship, gx.kinship(markers), atol=2e-4)


@pytest.mark.slow
def test_a_large_fit_is_saved_without_its_many_effects(tmp_path):
    result = run(series(genotypes=500, sites=8, years=1)[0], SITES, residual="pooled")
    result.save(tmp_path / "result.gxe")
    saved = gx.load(tmp_path / "result.gxe")
    assert (result.fits["y"].Sol.shape[1], saved.fits["y"].Sol.shape[1]) == (8 + 500 + 4000 + 16, 8 + 500)
    pd.testing.assert_frame_equal(saved.fits["y"].VCV, result.fits["y"].VCV)
    assert all(saved.tables[name].shape == table.shape for name, table in result.tables.items())
    with pytest.raises(gx.InputError, match="saved without the effects of block"):
        saved.fits["y"].predict(marginal=None)


# Both backends


def cases():
    plots, markers, _ = marked()
    roles = {"genotype": "gen", "environment": "site"}
    yield "series", series()[0], SERIES, {}
    yield "fields", fields(), FIELDS, {}
    yield "one field", fields().query("site == '0'"), FIELDS, {}
    yield "whole blocks", series(years=1)[0].query("rep == 1 or site == 'S0'"), SITES, {"residual": "pooled"}
    yield "markers", plots, roles, {"markers": markers}
    for family, options in FAMILIES.items():
        yield family, scores(), SITES, {"family": family, **options}
    names = sorted(set(series()[0]["gen"]))
    yield "markers in a series", series()[0], SERIES, {"markers": markers[:12].set_axis(names), "residual": "pooled"}


@deserves.SUSPECT_VALUES
@pytest.mark.r
@pytest.mark.parametrize(
    ("table", "roles", "options"),
    [pytest.param(*case, id=name, marks=() if name == "whole blocks" else pytest.mark.slow) for name, *case in cases()],
)
def test_the_backends_agree(table, roles, options):
    verdicts = run(table, roles, backend="both", **options).tables["crosscheck"]
    assert set(verdicts["verdict"]) == {"agree"}, verdicts.query("verdict != 'agree'")

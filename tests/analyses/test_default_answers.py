"""With default settings, the analyses give the right answer or none. The inputs are simulated."""

import deserves
import numpy as np
import pandas as pd
import pytest
from places import TESTS
from scipy import optimize
from simulator import Programme, Scenario

import gxebridge as gx
from gxebridge.analyses import job, sampling
from gxebridge.analyses.ammi.design import model_of
from gxebridge.analyses.ammi.evidence import axis_test, established_axes
from gxebridge.cli.main import main
from gxebridge.trials.trial import book_of

pytestmark = deserves.ONE_YEAR

CASES = TESTS / "cases" / "answers"


def recommend(source, trait="yield", **options):
    trial = source if isinstance(source, gx.Trial) else gx.Trial.read(CASES / f"{source}.csv")
    return gx.recommend(trial, trait, **{"seed": 1, "sensitivity": False, "sampling": gx.Sampling(ess=200)} | options)


def overall(result):
    return result.tables["decisions"].query("zone == 'all'").set_index("genotype")


def holds(table, truth):
    return (table["lower"] < truth) & (truth < table["upper"])


# The engine


@deserves.SUSPECT_VALUES
@pytest.mark.r
def test_an_analysis_takes_pymc_although_r_is_there():
    result = recommend("two_modes", check="Check")
    assert result.provenance["backend"] == "pymc"
    assert overall(result).index[0] == "G5"
    assert overall(result)["median"]["G5"] == pytest.approx(451, abs=40)
    assert any("3940 in row 22" in note for note in result.notes)
    assert job.Job(gx.Sampling(protocol="paper"), 1, "auto", job.Notes()).backend == "r"
    assert gx.anova(gx.examples.barley(), "yield").provenance["backend"] == "pymc"


@pytest.mark.r
def test_chains_that_fall_far_short_give_no_advice(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(job, "ATTEMPTS", 1)  # MCMCglmm's cutpoints would not get there in four
    flags = ["--trait=score", "--family=ordinal", "--check=Check", "--backend=r", "--ess=100", "--seed=1"]
    assert main(["recommend", str(CASES / "scores.csv"), *flags, f"--out={tmp_path}"]) == 3
    assert "no conclusion and no advice" in capsys.readouterr().out
    saved = gx.load(tmp_path / "result.gxe")
    assert saved.provenance["unconverged"] == ["score"]
    assert set(saved.tables["decisions"]["decision"]) == {"no advice"}
    assert saved.tables["convergence"]["ess"].item() < 100
    assert "release" not in saved.conclusion
    assert "The decision" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("analysis", ["bisegmented", "ammi", "pca"])
def test_every_sampled_analysis_and_its_batch_conclude_nothing_from_such_chains(analysis, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_HIGHEST_RHAT", 0.9)
    barley = gx.examples.barley()
    trial = gx.Trial(barley.data.assign(root=np.sqrt(barley.data["yield"]) + np.sin(range(120))), **barley.roles)
    traits = ["yield", "root"] if analysis == "pca" else ["yield"]
    jobs = gx.run_many(analysis, trial, traits, out=tmp_path, sampling=gx.Sampling(ess=100), seed=1)
    assert jobs["error"].tolist() == ["BackendError"]
    saved = gx.load(tmp_path / jobs["folder"].item() / "result.gxe")
    assert saved.provenance["unconverged"] == traits
    assert "no conclusion" in saved.conclusion
    assert "\n" not in saved.conclusion


@pytest.mark.parametrize(
    ("name", "trait"),
    [
        pytest.param("scores", "score", marks=pytest.mark.slow),
        pytest.param("scores_0357", "rust", marks=pytest.mark.slow),
        ("s_ord_unused", "rust"),
    ],
)
def test_scores_with_clear_differences_converge_at_the_first_try(name, trait):
    result = recommend(name, trait, family="ordinal", sampling=None)
    assert result.tables["convergence"]["draws"].item() == 2500
    assert not any("modes" in note for note in result.notes)
    np.testing.assert_allclose(overall(result)["mean"], overall(result)["raw_mean"], atol=0.5)


def test_clean_fields_get_no_warning_of_modes_and_a_blank_position_costs_little():
    clean, blank = recommend("clean_fields"), recommend("two_positions_blank")
    assert not any("modes" in note for note in clean.notes + blank.notes)
    errors = [
        each.tables["variances"].set_index("component").filter(like="residual", axis=0) for each in (clean, blank)
    ]
    np.testing.assert_allclose(errors[1]["median"], errors[0]["median"], rtol=0.3)
    assert overall(blank).index[0] == overall(clean).index[0] == "L16"


# Markers


@deserves.ONE_ENVIRONMENT
def test_a_small_panel_leaves_room_for_what_it_misses():
    values = overall(recommend("small_panel_trial", markers=CASES / "small_panel_markers.csv")).query("predicted")
    truth = pd.read_csv(CASES / "small_panel_truth.csv", index_col="line")["true"][values.index]
    truth += pd.read_csv(CASES / "small_panel_trial.csv")["yield"].mean()
    assert np.sqrt(((values["mean"] - truth) ** 2).mean()) == pytest.approx(1.13, abs=0.03)  # REML's
    assert holds(values, truth).sum() >= 48  # 24 without the term. The simulated programmes measure it closely


@deserves.ONE_ENVIRONMENT
@pytest.mark.parametrize("as_matrix", [False, True])
def test_fewer_markers_than_lines_give_the_variances_of_reml(as_matrix):
    markers = CASES / "few_markers.csv"
    relatives = {"kinship": gx.kinship(markers)} if as_matrix else {"markers": markers}
    variances = recommend("few_markers_trial", keep=8, **relatives).tables["variances"].set_index("component")
    medians = variances["median"][["genotype", "other genetic", "residual"]]
    np.testing.assert_allclose(medians, [0.20, 0.93, 0.28], atol=0.1)


@deserves.ONE_VALUE_PER_CELL
def test_markers_relate_the_interaction_at_many_sites():
    rng = np.random.default_rng(0)
    markers = pd.DataFrame(rng.binomial(2, 0.5, (40, 12)), [f"L{number:02}" for number in range(40)])
    truth = ((markers - 1) @ rng.normal(0, 0.8, (12, 9))).add_prefix("S").rename_axis(index="gen", columns="site")
    truth = truth.stack() + 50
    plots = (truth + rng.normal(0, 0.7, len(truth))).rename("yield").sample(frac=0.5, random_state=0).reset_index()
    result = recommend(gx.Trial(plots, genotype="gen", environment="site"), markers=markers, residual="pooled")
    unseen = result.tables["predictions"].set_index(["genotype", "environment"]).query("predicted")
    assert np.corrcoef(unseen["mean"], truth[unseen.index])[0, 1] > 0.8
    assert holds(unseen, truth[unseen.index]).mean() > 0.9


@pytest.mark.slow
def test_unseen_cells_at_nine_sites_are_those_of_gblup_with_a_related_interaction():
    markers = CASES.parent / "markers" / "markers40.csv"
    cells = recommend("nine_sites", markers=markers).tables["predictions"]
    y = cells.merge(pd.read_csv(CASES / "nine_sites.csv").rename(columns={"site": "environment"}), how="left")["yield"]
    seen, sites = y.notna().to_numpy(), pd.get_dummies(cells["environment"]).to_numpy(float)
    kinship = gx.kinship(markers).loc[cells["genotype"], cells["genotype"]].to_numpy()
    same_site, y = sites @ sites.T, (y - y.mean())[seen].to_numpy()

    def covariance(logs):
        main, interaction, error = np.exp(logs)
        return kinship * (main + interaction * same_site) + error * np.eye(len(cells)) + 1e4 * same_site

    def deviance(logs):
        of_seen = covariance(logs)[seen][:, seen]
        return np.linalg.slogdet(of_seen)[1] + y @ np.linalg.solve(of_seen, y)

    by_reml = covariance(optimize.minimize(deviance, np.zeros(3), method="Nelder-Mead").x)
    weights = np.linalg.solve(by_reml[seen][:, seen], by_reml[seen][:, ~seen]).T
    sds = np.sqrt(np.diag(by_reml[~seen][:, ~seen] - weights @ by_reml[seen][:, ~seen]))
    unseen = cells[~seen]
    gaps = (unseen["mean"] - cells["mean"][seen].mean() - weights @ y) / sds
    assert np.sqrt((gaps**2).mean()) < 0.2
    assert (unseen["sd"] / sds).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_hidden_wheat_lines_are_predicted_as_well_as_by_gblup_of_their_means(shared):
    plots = pd.read_csv(shared("wheat_crossa2010_genomic.csv"), dtype={"gen": str}).query("env != 'E1'")
    markers = shared("wheat_crossa2010_markers.csv.gz")
    means = plots.groupby("gen")["yield"].mean()
    kinship = gx.kinship(markers)
    gaps = []
    for split in range(3):
        hidden = means.sample(frac=0.3, random_state=split).index
        seen = means.drop(hidden)
        values, vectors = np.linalg.eigh(kinship.loc[seen.index, seen.index])
        turned, ratios = vectors.T @ (seen - seen.mean()), np.geomspace(0.01, 100, 200)[:, None]
        deviances = np.log(values + ratios).sum(axis=1) + len(seen) * np.log(
            (turned**2 / (values + ratios)).sum(axis=1)
        )
        gblup = kinship.loc[hidden, seen.index] @ (vectors @ (turned / (values + ratios[deviances.argmin()])))
        trial = gx.Trial(plots[plots["gen"].isin(seen.index)], genotype="gen", environment="env")
        ours = overall(recommend(trial, markers=markers))["mean"][hidden]
        print(f"ours {ours.corr(means):.3f}, GBLUP {gblup.corr(means):.3f}")
        gaps.append(ours.corr(means) - gblup.corr(means))
    assert np.mean(gaps) > -0.01


# Stability


def test_an_entry_at_few_sites_gets_its_own_slope():
    slopes = recommend("slope_of_new_entry").tables["stability"].query("parameter == 'slope'").set_index("genotype")
    assert holds(slopes.loc["NEW"], 1.5)
    assert slopes["lower"]["NEW"] > 1.3


@deserves.UNEQUAL_ERRORS
def test_an_erratic_entry_is_not_drawn_to_the_average():
    programme = Programme(Scenario(genotypes=20, sites=16, years=1), seed=0)
    swings = pd.Series(np.tile([4.0, -4.0], 8), programme.table["site"].unique())
    programme.table["y"] += programme.table["site"].map(swings) * (programme.table["genotype"] == "G005")
    cells = programme.cells.to_numpy() + np.outer(programme.genotypes == "G005", swings)
    wricke = 15 * (cells - cells.mean(axis=0)).var(axis=1, ddof=1)
    table = recommend(programme.trial, "y", residual="pooled").tables["stability"].query("parameter == 'ecovalence'")
    assert holds(table, wricke).iloc[5]
    assert table["lower"].iloc[5] > 2 * table["upper"].median()


# Tables of means


@deserves.warning("no genotype × environment interaction was detected")
def test_an_additive_table_has_no_adaptations():
    for options in ({}, {"axes": 8}):
        result = gx.ammi(gx.Trial.read(CASES / "additive_means.csv"), "yield", seed=1, **options)
        assert not result.tables["adaptations"]["adapted"].any()
        assert "does not clearly stand out from noise" in result.conclusion
    assert gx.ammi(gx.Trial.read(CASES / "additive_means.csv"), "yield", seed=1).tables["axes"]["axis"].max() == 1


def test_the_test_of_an_axis_has_its_level_and_finds_real_axes():
    def model(table):
        long = pd.DataFrame(table).rename_axis(index="g", columns="e").stack().rename("y").reset_index()
        return model_of(book_of(gx.Trial(long, genotype="g", environment="e")).plots("y"), 1, None)

    rng = np.random.default_rng(0)
    of_noise = np.array([axis_test(model(rng.normal(size=(9, 6))), 0) for _ in range(150)])
    np.testing.assert_allclose(np.quantile(of_noise, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.09)
    two_axes = rng.normal(size=(20, 2)) * [6, 3] @ rng.normal(size=(2, 10)) + rng.normal(size=(20, 10))
    assert established_axes(model(two_axes), most=8) == 2


@deserves.ONE_VALUE_PER_CELL
def test_a_full_table_of_means_has_the_standard_errors_of_least_squares_for_its_slopes():
    programme = Programme(Scenario(sites=20, years=1, replicates=1, slope_sd=0.2), seed=0)
    cells = programme.table.pivot(index="site", columns="genotype", values="y")
    (slopes, _), covariance = np.polyfit(cells.mean(axis=1), cells, 1, cov=True)
    tables = recommend(programme.trial, "y").tables
    found = tables["stability"].query("parameter == 'slope'")
    np.testing.assert_allclose(found["mean"], slopes, atol=0.01)
    assert found["sd"].mean() == pytest.approx(np.sqrt(covariance[0, 0]).mean(), rel=0.1)
    assert tables["winners"]["p_best"].median() < 0.9


@deserves.ONE_VALUE_PER_CELL
def test_the_smaller_group_of_sites_keeps_its_say_in_a_table_of_means():
    rng = np.random.default_rng(0)
    main, swing = rng.normal(0, 2, (2, 30, 1))
    cells = pd.DataFrame(50 + main + swing * [1, 1, 1, 1, 1, -1, -1] + rng.normal(0, 0.5, (30, 7)))
    table = cells.rename_axis(index="gen", columns="env").stack().rename("yield").reset_index()
    values = overall(recommend(gx.Trial(table, genotype="gen", environment="env")))
    assert values["mean"].corr(values["raw_mean"]) > 0.999


@deserves.warning("some rows repeat a genotype within a cell")
@deserves.ONE_VALUE_PER_CELL
def test_one_repeated_row_leaves_a_table_of_means():
    tables = recommend("means_one_duplicate").tables
    tests = tables["anova"].set_index("source")
    assert tests["df"].tolist() == [7, 9, 63]
    assert tests["f"]["genotype"] == pytest.approx(36, abs=1)
    assert tables["environments"]["cv"].isna().all()
    assert not tables["environments"]["lost"].any()


# Fields or harvests


def test_environments_are_fields_by_default():
    found = gx.blup(gx.Trial.read(CASES / "environments_not_harvests.csv"), "yield").tables["parameters"]
    assert found[["h2", "p"]].round(2).to_numpy().tolist() == [[0.09, 0.82]]
    means = gx.Trial.read(CASES / "env_means.csv")
    pd.testing.assert_frame_equal(
        gx.blup(means, "yield").tables["blups"], gx.blup(means, "yield", model="sites").tables["blups"]
    )


def test_plots_that_plainly_repeat_are_harvests():
    table = pd.read_csv(CASES / "environments_not_harvests.csv")
    plots = table.groupby(["genotype", "block"]).ngroup()
    lasting = table.assign(y=table["yield"] + np.random.default_rng(0).normal(0, 3, plots.max() + 1)[plots])
    roles = {"genotype": "genotype", "environment": "environment", "block": "block"}
    assert gx.blup(gx.Trial(lasting, **roles), "y").provenance["options"]["model"] == "repeatability"
    one_plan_at_three_farms = gx.Trial(table.assign(plot=plots), **roles, plot="plot")
    assert gx.blup(one_plan_at_three_farms, "yield").provenance["options"]["model"] == "sites"


# The rule


@deserves.ONE_ENVIRONMENT
def test_one_field_releases_nothing_unless_one_year_is_enough():
    table = pd.read_csv(CASES / "one_field.csv")
    two_treatments = pd.concat(
        [table.assign(n="low"), table.assign(n="high", **{"yield": table["yield"] + np.sin(range(24))})]
    )
    roles = {"genotype": "genotype", "block": "block"}
    trials = [
        gx.Trial.read(CASES / "one_field.csv"),
        gx.Trial(table, **roles),
        gx.Trial(two_treatments, **roles, treatment="n"),
    ]
    for trial in trials:
        assert overall(recommend(trial, check="Check"))["decision"]["G1"] == "retest"
    assert overall(recommend("one_field", check="Check", min_years=1))["decision"]["G1"] == "release"


def test_years_in_labels_count_towards_a_release():
    decisions = overall(recommend(gx.Trial.read(CASES.parent / "year_in_label.csv"), check="Check", sampling=None))
    assert decisions["decision"][["G1", "G2"]].tolist() == ["retest", "retest"]
    np.testing.assert_allclose(decisions["p_beats_check"][["G1", "G2"]], [0.85, 0.72], atol=0.04)


@deserves.warning("no chain of shared trials links")
@deserves.DISCONNECTED
def test_lines_that_never_met_a_check_get_no_advice(tmp_path):
    result = recommend("disconnected", check="Check")
    unlinked = overall(result).iloc[4:]
    assert sorted(unlinked.index) == ["H1", "H2", "H3", "H4"]
    assert set(unlinked["decision"]) == {"no advice"}
    assert unlinked[["p_top", "p_beats_check", "percent"]].isna().all(axis=None)
    assert "No advice on H1" in gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    with_their_own = overall(recommend("disconnected", check=["Check", "H4"]))
    assert with_their_own["percent"][["Check", "H4"]].tolist() == pytest.approx([100, 100])

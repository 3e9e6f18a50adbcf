import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table

import gxebridge as gx
from gxebridge.analyses import mixed
from gxebridge.analyses.recommend import posterior, sensitivity, stability
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.cli.main import main
from gxebridge.models.run import Run
from gxebridge.trials.trial import book_of

pytestmark = deserves.ONE_YEAR

ROLES = {"genotype": "gen", "environment": "env", "block": "rep", "zone": "zone"}
QUICK = {"sampling": gx.Sampling(ess=100), "seed": 1, "backend": "pymc", "sensitivity": False}
# From long MCMCglmm runs.
PER_SITE = {("all", "G28949"): 0.97, ("all", "G28128"): 0.67, ("all", "G28950"): 0.36, ("north", "G28950"): 0.72}
PER_SITE |= {("north", "G28949"): 0.66}
POOLED = {("all", "G28949"): 0.92, ("all", "G28128"): 0.69, ("all", "G27599"): 0.41, ("north", "G28949"): 0.78}
POOLED |= {("north", "G28128"): 0.55}


def simulated(g=10, a=6, r=2, seed=0, error=1.0):
    """A trial in two zones, and the genotypes' true values in each."""
    rng = np.random.default_rng(seed)
    i, j, k = np.indices((g, a, r)).reshape(3, -1)
    zone, sites = np.arange(a) % 2, 50 + rng.normal(0, 3, a)
    truth = rng.normal(0, 1.5, (g, 1)) + rng.normal(0, 0.7, (g, 2))
    y = sites[j] + truth[i, zone[j]] + rng.normal(0, 1, (g, a))[i, j] + rng.normal(0, 0.5, (a, r))[j, k]
    y += error * rng.uniform(0.7, 1.5, a)[j] * rng.normal(size=len(y))
    table = pd.DataFrame({"gen": [f"G{n:02}" for n in i], "env": [f"E{n}" for n in j], "rep": k, "y": y})
    return table.assign(zone=np.array(["dry", "wet"])[zone[j]]), truth + [sites[zone == z].mean() for z in (0, 1)]


def run(table, roles=ROLES, **options):
    return gx.recommend(gx.Trial(table, **roles), "y", **(QUICK | options))


def overall(result):
    return result.tables["decisions"].query("zone == 'all'").set_index("genotype")


@pytest.fixture
def wheat(shared):
    return gx.Trial.read(shared("wheat_buntaran2020_zones.csv"), **ROLES, subblock="subblock")


def check_wheat(result):
    found = result.tables["decisions"].set_index(["zone", "genotype"])["p_top"]
    assert found[list(PER_SITE)].to_dict() == pytest.approx(PER_SITE, abs=0.05)
    pooled = result.tables["scenarios"].query("kind == 'residual model'").set_index(["zone", "genotype"])["p_top"]
    assert pooled[list(POOLED)].to_dict() == pytest.approx(POOLED, abs=0.05)
    assert "place 3 depends on the residual model: with pooled residuals, G27599 replaces G28950" in result.conclusion
    assert result.tables["scenarios"]["scenario"].nunique() == 20
    assert any("only one year" in note for note in result.notes)


@deserves.warning("the genotypes differ most in")
@pytest.mark.slow
def test_the_swedish_wheat(wheat):
    result = gx.recommend(wheat, "yield", seed=1, backend="pymc")
    check_wheat(result)
    assert "no release can be advised" in result.conclusion
    assert set(result.tables["decisions"]["decision"]) == {"no advice"}
    assert result.tables["environments"]["lost"].sum() == 18 * 60 - 1069 - 2  # an empty cell was never sown


@pytest.mark.slow
@pytest.mark.r
def test_the_swedish_wheat_on_both(wheat):
    result = gx.recommend(wheat, "yield", seed=1, backend="both")
    check_wheat(result)
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}


def test_the_refits_sampler_agrees_with_the_main_one():
    plots = book_of(gx.Trial(simulated()[0], **ROLES)).plots("y")
    model = TrialModel(plots, plots["genotype"].cat.categories, False, None).described
    exact = mixed.fit(model, Run(1, 6000, 0, 1, 1, keep_effects=True), "pymc").fit
    rough = mixed.fit(model, Run(2, 12_003, 0, 1, 1, keep_effects=True, rough=True), "pymc").fit
    assert rough.provenance["sampler"].startswith("Gibbs")
    names = [*exact.draws.columns[:16], *exact.VCV.columns]
    assert gx.crosscheck(exact.draws[names], rough.draws).verdict == "agree"
    assert gx.crosscheck(1.2 * exact.VCV, rough.draws).verdict == "disagree"


def test_refits_in_threads_are_those_made_in_turn(monkeypatch):
    found = []
    for count in (1, 3):
        monkeypatch.setattr(sensitivity, "cores", lambda count=count: count)
        found.append(run(simulated(a=4)[0], sensitivity=True).tables["scenarios"])
    pd.testing.assert_frame_equal(*found, check_exact=True)


def test_the_convergence_table_is_of_the_values_and_variances():
    tables = run(simulated()[0]).tables
    reported = pd.concat([tables[name] for name in ("decisions", "variances")])
    assert tables["convergence"].loc[0, ["ess", "rhat"]].tolist() == [reported["ess"].min(), reported["rhat"].max()]


def test_the_views_must_converge_too(monkeypatch):
    def apart(*arguments):
        views = stability.stability_of(*arguments)
        views.estimates["rhat"] = 1.5
        return views

    monkeypatch.setattr(posterior, "stability_of", apart)
    with pytest.warns(gx.GxEWarning, match="did not converge"):
        assert run(simulated()[0]).provenance["unconverged"] == ["y"]


@deserves.UNEQUAL_ERRORS
def test_precise_data_give_the_classical_views():
    table = simulated(error=0.003)[0]
    result = run(table, residual="pooled", check="G00")
    cells = table.groupby(["gen", "env"])["y"].mean().unstack()
    centred = cells - cells.mean()
    wricke = (centred.sub(centred.mean(axis=1), axis=0) ** 2).sum(axis=1)
    found = result.tables["stability"].pivot(index="genotype", columns="parameter", values="mean")
    assert found["ecovalence"].to_numpy() == pytest.approx(wricke, abs=0.03)
    assert found["shukla"].to_numpy() == pytest.approx(10 * wricke / (8 * 5) - wricke.sum() / (9 * 8 * 5), abs=0.01)
    assert found["slope"].to_numpy() == pytest.approx(np.polyfit(cells.mean(), cells.T, 1)[0], abs=0.03)
    assert overall(result)["p_stable"][wricke.nsmallest(3).index].min() > 0.9
    assert result.tables["winners"]["genotype"].tolist() == cells.idxmax().tolist()
    u, values, v = np.linalg.svd(centred, full_matrices=False)
    g, e = (
        own.pivot(index="level", columns="axis", values="mean")
        for own in (result.tables["gge"].query("kind == @k") for k in ("genotype", "environment"))
    )
    assert g.to_numpy() @ e.to_numpy().T == pytest.approx(u[:, :2] * values[:2] @ v[:2], abs=0.02)
    assert overall(result)["raw_mean"].sort_index().to_numpy() == pytest.approx(cells.mean(axis=1))


def test_the_rule_follows_the_probabilities():
    table = simulated()[0]
    table.loc[table["gen"] == "G01", "y"] += 12
    table.loc[table["gen"] == "G02", "y"] -= 12
    result = run(table, check=["G00", "G03"], top=2)
    found = overall(result)
    assert found["decision"][["G00", "G01", "G02"]].tolist() == ["check", "release", "drop"]
    others = found.query("decision != 'check'")
    assert (others["decision"] == "retest").equals(others["p_beats_check"].between(0.2, 0.8, inclusive="left"))
    assert found["p_top"].sum() == pytest.approx(2)
    assert found["percent"]["G01"] == pytest.approx(
        100 * found["mean"]["G01"] / found["mean"][["G00", "G03"]].mean(), abs=0.3
    )
    zones = result.tables["decisions"].query("zone != 'all'").groupby("genotype")["mean"].mean()
    assert found["mean"].sort_index().to_numpy() == pytest.approx(zones)
    assert "release G01" in result.conclusion
    assert overall(run(table, check="G00", margin=50))["decision"]["G01"] == "drop"
    lowered = overall(run(table, check="G00", lower="y"))
    assert (lowered.index[0], lowered["decision"]["G02"], lowered["decision"]["G01"]) == ("G02", "release", "drop")


def test_a_new_site_is_less_sure_and_pairs_match_the_check():
    result = run(simulated()[0], check="G00")
    found = overall(result).drop("G00")
    pairs = result.tables["pairwise"].query("zone == 'all' and other == 'G00'").set_index("genotype")["p_better"]
    assert pairs[found.index].to_numpy() == pytest.approx(found["p_beats_check"])
    assert (found["p_beats_check_new_site"] - 0.5).abs().mean() < (found["p_beats_check"] - 0.5).abs().mean() - 0.03


def test_a_threshold_on_another_trait_blocks_a_release(tmp_path):
    table = simulated()[0].assign(protein=simulated(seed=1)[0]["y"].where(lambda _: simulated()[0]["zone"] == "dry"))
    table.loc[table["gen"].isin(["G01", "G02"]), "y"] += 12
    table.loc[table["gen"] == "G02", "protein"] -= 25
    result = run(table, check="G00", at_least={"protein": 38})
    chosen = result.tables["decisions"].pivot(index="genotype", columns="zone", values="decision")
    assert (set(chosen.loc["G01"]), set(chosen.loc["G02"])) == ({"release"}, {"drop"})
    assert "its protein is at least 38" in result.conclusion
    assert "The other traits" in gx.write_report(result, tmp_path).read_text(encoding="utf-8")


def twins():
    names = [f"G{n:02}" for n in range(10)] + ["twin", "stranger"]
    matrix = np.eye(12)
    matrix[1, 10] = matrix[10, 1] = 1
    return pd.DataFrame(matrix, names, names)


@pytest.mark.parametrize("backend", ["pymc", pytest.param("r", marks=[pytest.mark.r, pytest.mark.slow])])
def test_kinship_predicts_the_untested(backend, tmp_path):
    table = simulated(a=4)[0]
    table.loc[table["gen"] == "G01", "y"] += 12
    twins().to_csv(tmp_path / "kinship.csv")
    result = run(
        table, check="G00", kinship=tmp_path / "kinship.csv", backend=backend, sampling=gx.Sampling(ess=50, chains=2)
    )
    found = overall(result)
    assert found["mean"]["twin"] == pytest.approx(found["mean"]["G01"], abs=1.5)
    assert found["mean"]["stranger"] == pytest.approx(table["y"].mean(), abs=1)
    assert found["decision"][["G01", "twin"]].tolist() == ["release", "retest"]
    assert found["p_top"].drop(["twin", "stranger"]).sum() == pytest.approx(3)
    assert any("added to its diagonal" in note for note in result.notes)
    if backend == "r":
        code = 'out <- data.frame(mean = colMeans(do.call(rbind, lapply(results[[1]], `[[`, "VCV"))))'
        assert r_table(result.r_script() + code, tmp_path)["mean"].tolist() == pytest.approx(
            result.tables["variances"]["mean"].tolist()
        )


def test_a_cross_lies_midway_between_its_parents():
    table = simulated()[0]
    table.loc[table["gen"] == "G01", "y"] += 12
    rows = [(name, None, None) for name in table["gen"].unique()] + [("cross", "G01", "G02")]
    found = overall(run(table, {**ROLES, "zone": None}, pedigree=pd.DataFrame(rows)))["mean"]
    assert found["cross"] == pytest.approx(found[["G01", "G02"]].mean(), abs=0.3)


@deserves.SUSPECT_VALUES
def test_one_environment_can_carry_a_selection():
    table = simulated(a=4, error=0.3)[0]
    worst = table.groupby("gen")["y"].mean().idxmin()
    table.loc[(table["gen"] == worst) & (table["env"] == "E2"), "y"] += 60
    changes = run(table, top=1, residual="pooled", sensitivity=True).tables["sensitivity"]
    changes = changes.query("kind == 'environment' and zone == 'all' and change == 'leaves'")
    assert changes[["scenario", "genotype"]].to_numpy().tolist() == [["without E2", worst]]


@deserves.ONE_VALUE_PER_CELL
def test_a_table_of_means(tmp_path):
    table = simulated()[0].groupby(["gen", "env"], as_index=False)["y"].mean().iloc[1:]
    result = run(table, {"genotype": "gen", "environment": "env"}, residual="pooled", check="G00")
    assert result.tables["variances"]["component"].tolist() == ["genotype", "residual"]
    assert overall(result)["p_stable"].sum() == pytest.approx(3)
    assert any("The data name no year" in note for note in result.notes)
    assert gx.write_report(result, tmp_path).exists()


def moved(table):
    return table.assign(zone=table["zone"].mask(table.index == 0, "wet"))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"check": "G0l"}, "'G0l' is named as a check"),
        (moved, {}, r"listed in several: 'E0' \('wet', 'dry'\)"),
        (None, {"top": 10}, "Lower --top"),
        (None, {"margin": 3}, "Add --check"),
        (None, {"drop_below": 0.9}, "drop_below must be"),
        (None, {"at_least": {"oil": 3}}, "no column 'oil'"),
        (None, {"lower": "z"}, "'z' is to be lowered"),
        (None, {"kinship": twins().iloc[1:, 1:]}, "lacks the genotypes 'G00'"),
        (None, {"kinship": 1 - twins()}, "not distances"),
        (None, {"kinship": twins().iloc[1:]}, "one side only: 'G00'"),
        (None, {"sampling": gx.Sampling(protocol="paper")}, "no protocol"),
        (None, {"keep": 11}, "Lower --keep"),
        (None, {"at_least": {"y": "95%"}}, "relative to the checks"),
        (None, {"at_least": {"y": "high"}}, "must be a number, a percentage"),
        (None, {"family": "poisson"}, r"'y' is no count for G00 in E0 \(5"),
        (None, {"family": "ordinal"}, "120 distinct values"),
        (None, {"family": "binomial"}, "needs --total"),
        (lambda t: t.round(), {"family": "binomial", "total": 50}, "less than 'y'"),
        (lambda t: t.assign(y=3 * t["y"]), {"family": "proportion"}, "no proportion or percentage"),
        (lambda t: t.replace({"wet": "all"}), {}, "Rename that zone"),
    ],
)
def test_bad_input_is_named(change, options, message):
    table = simulated()[0]
    with pytest.raises(gx.InputError, match=message):
        run(change(table) if change else table, **options)


@pytest.mark.quick
def test_a_site_in_two_zones_in_different_years():
    table = pd.concat([simulated()[0].assign(year=2020), simulated(seed=1)[0].assign(year=2021)], ignore_index=True)
    table.loc[(table["env"] == "E1") & (table["year"] == 2021), "zone"] = "dry"
    with pytest.raises(gx.InputError, match="listed in several: 'E1'"):
        run(table, ROLES | {"environment": ["year", "env"]})


def test_the_command_and_the_dossier(tmp_path, capsys):
    table = simulated(a=4)[0].replace({"G01": "<script>alert(1)</script>"})
    table.to_csv(tmp_path / "trial.csv", index=False)
    flags = [str(tmp_path / "trial.csv"), *(text for role, name in ROLES.items() for text in (f"--{role}", name))]
    flags += ["--trait", "y", "--backend", "pymc", "--ess", "100", "--out"]
    assert main(["recommend", *flags, str(tmp_path / "a"), "--check", "G00", "--at-most", "y", "99"]) == 0
    assert "The rule: release" in capsys.readouterr().out
    assert main(["anova", *flags, str(tmp_path / "b")]) == 0
    saved = [str(tmp_path / name / "result.gxe") for name in "ab"]
    assert main(["report", *saved, "--out", str(tmp_path / "all.html")]) == 0
    pages = [path.read_text(encoding="utf-8") for path in (tmp_path / "all.html", *tmp_path.glob("?/report.html"))]
    assert pages[0].count("<img") == pages[1].count("<img") + pages[2].count("<img")
    assert "1. Release decision: y" in pages[0]
    assert "<script>" not in pages[0]
    gx.load(saved[0]).fits["y"].save(tmp_path / "fit.gxe")
    assert main(["report", str(tmp_path / "fit.gxe")]) == 2


@deserves.UNEQUAL_ERRORS
def test_a_new_trial_compiles_nothing():
    from gxebridge.backends.pymc.ammi_kernel import sweeps
    from gxebridge.numerics.ldl import _run

    for size in ({"g": 5, "a": 3}, {"g": 200, "a": 4, "r": 3}):
        trial = gx.Trial(simulated(**size)[0].iloc[1:], **ROLES)
        gx.ammi(trial, "y", axes=size["a"] - 2, sampling=gx.Sampling(ess=10), backend="pymc")
        gx.recommend(trial, "y", residual="pooled", **QUICK)
    assert (len(sweeps._dispatcher.signatures), len(_run._dispatcher.signatures)) == (1, 1)

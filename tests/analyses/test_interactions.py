import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table

import gxebridge as gx
from gxebridge.analyses import job as job_module

QUICK = gx.Sampling(ess=100)
ROLES = {"genotype": "genotype", "environment": "environment", "block": "block", "treatment": "nitrogen"}
LONG_RUNS = {"full": 10938, "gen_environment": 10999, "gen_treatment": 11096, "additive": 11095}


def small(**sizes):
    return gx.examples.simulate_bean(**({"genotypes": 8, "environments": 3, "blocks": 2} | sizes)).trial.data


def briwecs(shared):
    roles = {"genotype": "gen", "environment": "env", "block": "rep", "treatment": "nitrogen"}
    return gx.Trial.read(shared("wheat_briwecs_gxnxe.csv"), **roles)


def check_briwecs(result):
    assert result.tables["dic"].set_index("model")["dic"].to_dict() == pytest.approx(LONG_RUNS, abs=4)
    full = result.tables["variances"].query("model == 'full'").set_index("component")
    reml = {"genotype": 22.121, "genotype:environment": 4.175, "genotype:treatment": 0.031, "block": 8.588}
    for name, value in (reml | {"genotype:environment:treatment": 5.890, "residual": 32.001}).items():
        assert full["lower"][name] < value < full["upper"][name]
    means = result.tables["treatment_means"].set_index("treatment")["mean"]
    cells = result.fits["yield: full"].data.groupby("experiment", observed=True)["y"].mean()
    assert means["high"] == pytest.approx(cells[cells.index.str.endswith("high")].mean(), abs=0.15)
    assert "favours the model full" in result.conclusion


@deserves.SUSPECT_VALUES
@pytest.mark.slow
def test_dic_matches_long_mcmcglmm_runs(shared):
    result = gx.interactions(briwecs(shared), "yield", seed=1, backend="pymc")
    check_briwecs(result)
    assert result.tables["dic"]["mcse"].max() < 1.5
    assert result.tables["dic"].set_index("model")["gap"]["gen_environment"] == "highly significant"
    assert result.tables["heidel"]["stationary"].mean() > 0.9
    assert result.tables["genotype_means"]["ess"].min() >= 1000


@pytest.mark.slow
@pytest.mark.r
def test_backends_agree_on_the_wheat_trial(shared):
    result = gx.interactions(briwecs(shared), "yield", seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    check_briwecs(result)


@pytest.mark.slow
@pytest.mark.r
def test_backends_agree_with_an_empty_cell():
    plots = small().drop(index=[0, 8, 20, 41])
    result = gx.interactions(gx.Trial(plots, **ROLES), "yield", seed=1, backend="both")
    check = result.tables["crosscheck"]
    assert set(check["verdict"]) == {"agree"}
    assert (check["parameter"] == "DIC").sum() == 4
    assert gx.crosscheck(result.fits["yield: full"], result.fits["yield: additive (pymc)"]).verdict == "disagree"


def test_genotype_means_follow_precise_data():
    plots = small()
    cells = plots.groupby(["genotype", "environment", "nitrogen"], observed=True)["yield"]
    plots["yield"] = cells.transform("mean") + np.random.default_rng(0).normal(size=len(plots))
    result = gx.interactions(gx.Trial(plots, **ROLES), "yield", sampling=QUICK, seed=1, backend="pymc")
    observed = plots.groupby(["nitrogen", "genotype"], observed=True)["yield"].mean()
    assert result.tables["genotype_means"]["mean"].to_numpy() == pytest.approx(observed, abs=0.2)
    differences = result.tables["genotype_differences"]["mean"].to_numpy()
    assert differences == pytest.approx(observed["high"] - observed["low"], abs=0.3)
    holed = gx.interactions(
        gx.Trial(plots.drop(index=[0, 8]), **ROLES), "yield", sampling=QUICK, seed=1, backend="pymc"
    )
    spread = holed.tables["genotype_means"]["sd"]
    assert spread[0] > 20 * spread[1:].max()


@pytest.mark.quick
@deserves.SUSPECT_VALUES
def test_without_a_treatment_two_models_are_compared(shared):
    trial = gx.Trial.read(shared("sorghum_omer2015.csv"), genotype="gen", environment="env", block="rep")
    result = gx.interactions(trial, "yield", sampling=QUICK, seed=1, backend="pymc")
    assert result.tables["dic"]["model"].tolist() == ["gen_environment", "additive"]
    interaction = result.tables["variances"].set_index("component").loc["genotype:environment"]
    assert interaction["lower"] < 21340 < interaction["upper"]
    assert result.tables["treatment_means"]["treatment"].tolist() == ["all"]


def test_a_trial_with_no_interaction_gets_the_additive_model():
    plots, rng = small(genotypes=15), np.random.default_rng(0)
    noise = pd.Series(rng.normal(size=len(plots)))
    # Half of each cell's mean error goes, so that chance can't pass for an interaction.
    noise -= (
        noise.groupby([plots["genotype"], plots["environment"], plots["nitrogen"]], observed=True).transform("mean") / 2
    )
    plots["yield"] = 3 * rng.normal(size=15)[plots["genotype"].cat.codes] + noise
    result = gx.interactions(gx.Trial(plots, **ROLES), "yield", sampling=QUICK, seed=1, backend="pymc")
    assert "favours the model additive (no interaction)" in result.conclusion


@pytest.mark.parametrize("engine", ["pymc", pytest.param("r", marks=[pytest.mark.r, pytest.mark.slow])])
def test_units_do_not_matter(engine):
    plots = small().query("nitrogen == 'high'")
    trial = gx.Trial(plots.assign(big=plots["yield"] * 1e4, tiny=plots["yield"] * 1e-6), **ROLES)
    means = gx.interactions(trial, ["big", "tiny"], sampling=QUICK, seed=1, backend=engine).tables["treatment_means"]
    assert (means["mean"] / [1e4, 1e-6]).tolist() == pytest.approx([plots["yield"].mean()] * 2, rel=0.01)


def test_one_environment_or_one_value_per_cell():
    one = gx.interactions(gx.Trial(small(environments=1), **ROLES), "yield", sampling=QUICK, backend="pymc")
    assert one.tables["dic"]["model"].tolist() == ["gen_treatment", "additive"]
    with pytest.warns(gx.GxEWarning, match="can't be told from error"):
        means = gx.interactions(gx.Trial(small(blocks=1), **ROLES), "yield", sampling=QUICK, backend="pymc")
    assert not {"block", "genotype:environment:treatment"} & set(means.tables["variances"]["component"])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("plots", "message"),
    [
        (small(environments=1).query("nitrogen == 'high'"), "no two environments or treatments"),
        (small(blocks=1).query("nitrogen == 'high'"), "one value per cell"),
        (small().query("(environment == 'E1') == (nitrogen == 'high')"), "can't be told apart"),
    ],
)
def test_impossible_designs_are_explained(plots, message):
    with pytest.raises(gx.InputError, match=message):
        gx.interactions(gx.Trial(plots, **ROLES), "yield", backend="pymc")


def test_a_short_protocol_warns_of_its_precision(monkeypatch):
    monkeypatch.setattr("gxebridge.analyses.interactions.analysis.PAPER", job_module.Run(1, 300, 100, 1, 0))
    with pytest.warns(gx.GxEWarning, match="reached the paper's chain length"):
        result = gx.interactions(
            gx.Trial(small(), **ROLES), "yield", sampling=gx.Sampling(protocol="paper"), backend="pymc"
        )
    assert result.fits["yield: full"].draws.index.levshape == (1, 300)


@deserves.NOT_STATIONARY
@deserves.warning("coda's stationarity test passes")
def test_a_drifting_chain_fails_the_stationarity_test():
    notes = job_module.Notes()
    index = pd.MultiIndex.from_product([[0], range(500)], names=["chain", "draw"])
    noise = np.random.default_rng(0).normal(size=500)
    draws = pd.DataFrame({"steady": noise, "drifting": noise + 2 * (np.arange(500) < 240)}, index)
    table = job_module.Job(None, 1, "pymc", notes)._stationarity("fit", draws, "pymc")
    assert table["stationary"].tolist() == [True, False]
    assert "the draws of 1 estimate had not settled" in notes[0]


@pytest.mark.r
def test_the_script_gives_the_backends_numbers(tmp_path):
    trial = gx.Trial(small(genotypes=5, environments=2), **ROLES)
    result = gx.interactions(trial, "yield", sampling=gx.Sampling(ess=50, chains=2), seed=1, backend="r")
    code = 'out <- data.frame(dic = sapply(results[1:4], function(chains) mean(sapply(chains, `[[`, "DIC"))))'
    assert r_table(result.r_script() + code, tmp_path)["dic"].tolist() == pytest.approx(
        result.tables["dic"]["dic"].tolist()
    )

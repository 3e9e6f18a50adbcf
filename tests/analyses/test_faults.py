"""Faults that users of similar tools have met, tried on every analysis and both backends."""

import base64
import html
import re
from xml.etree import ElementTree

import deserves
import numpy as np
import openpyxl
import pandas as pd
import pytest
from every_analysis import ANALYSES, ROLES, analyse, plain_result, simulated
from helpers import rscript

import gxebridge as gx
from gxebridge.analyses import common
from gxebridge.cli.main import main

EXACT = ("anova", "blup")
QUICK = (*EXACT, "bisegmented", "ammi", "pca", "select")
JOINT = ("correlations", "pca")
every = pytest.mark.parametrize("name", ANALYSES)


def cases(engine, quick):
    """Only the `quick` analyses run by default."""
    marks = [pytest.mark.r] * (engine == "r")
    return [pytest.param(name, engine, marks=marks + [pytest.mark.slow] * (name not in quick)) for name in ANALYSES]


on_both = pytest.mark.parametrize(("name", "engine"), [*cases("pymc", QUICK), *cases("r", ["anova"])])
mostly_slow = pytest.mark.parametrize(("name", "engine"), [*cases("pymc", EXACT), *cases("r", ["anova"])])
GENOTYPES = ["$x_$", "'); stop(\"`\\", "<script>x</script>", "=1+1", "A", "A 1", "A.1", "A_1"]
AWKWARD = {"gen": GENOTYPES, "env": ["$<b>_$", "1.B", "B"], "nitrogen": ["<i>$_$", "=N()"]}


def awkward():
    """The same trial under awkward labels in the same order, with unused levels and other types of column."""
    data = simulated()
    for role, labels in AWKWARD.items():
        data[role] = pd.Categorical.from_codes(pd.factorize(data[role])[0] + 1, ["unused", *labels])
    data["yield"] = data["yield"].astype("Int64").astype("string").fillna(".")
    types = {"height": "int64[pyarrow]", "rep": "string[pyarrow]", "release_year": "Int64"}
    return data.astype(types).set_axis([7] * len(data))


def assert_same_numbers(result, expected, *, exactly):
    """Table by table; or else each estimate within Monte Carlo error."""
    assert result.tables.keys() == expected.tables.keys()
    pairs = {name: (table, expected.tables[name]) for name, table in result.tables.items()}
    sampled = {name: pair for name, pair in pairs.items() if {"median", "sd", "ess"} <= set(pair[0])}
    assert exactly or sampled
    for name, (a, b) in (pairs if exactly else sampled).items():
        if exactly:
            pd.testing.assert_frame_equal(a.select_dtypes("number"), b.select_dtypes("number"), obj=name)
        else:
            # The median of n normal draws has a standard error of 1.25 sd/√n. A constant has no ESS.
            error = 1.25 * np.hypot(a["sd"] / np.sqrt(a["ess"]), b["sd"] / np.sqrt(b["ess"]))
            assert ((a["median"] - b["median"]).abs() <= 5 * error.fillna(1e-9)).all(), name


@on_both
def test_labels_and_types_change_no_number_and_stay_text(name, engine, tmp_path):
    result = analyse(name, awkward(), engine)
    # correlations derives each pair's seed from its labels.
    assert_same_numbers(result, plain_result(name, engine), exactly=name != "correlations")
    page = gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert not re.search("<(script|b|i)>", page)
    figures = [ElementTree.fromstring(base64.b64decode(text)) for text in re.findall(r'base64,([^"]+)', page)]
    assert set(GENOTYPES) <= {text for figure in figures for text in figure.itertext()}
    assert not [node for figure in figures for node in figure.iter() if node.tag.endswith("script")]
    assert "8 genotypes × 3 environments × 2 treatments" in html.unescape(page)
    book = openpyxl.load_workbook(tmp_path / "tables.xlsx")
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}
    for table, saved in gx.load(tmp_path / "result.gxe").tables.items():
        assert saved.to_csv() == result.tables[table].to_csv()
    if engine == "r":
        assert rscript('source("analysis.R"); cat("\\nthe end")', tmp_path).endswith("the end")


@mostly_slow
def test_row_order_changes_nothing_beyond_monte_carlo_error(name, engine):
    result = analyse(name, simulated().sample(frac=1, random_state=1), engine)
    assert_same_numbers(result, plain_result(name, engine), exactly=name in (*EXACT, "select"))


@mostly_slow
def test_blocks_that_restart_their_numbers_are_distinct(name, engine):
    data = simulated()
    data["sub"] = (pd.factorize(data["gen"])[0] // data["rep"]) % 3 + 1
    place = data["env"] + data["nitrogen"]
    unique = data.assign(sub=place + data["rep"].astype(str) + data["sub"].astype(str))
    restarting, distinct = (analyse(name, d, engine, roles=ROLES | {"subblock": "sub"}) for d in (data, unique))
    assert "36 sub-blocks" in restarting.provenance["data"]["design"]
    assert_same_numbers(restarting, distinct, exactly=True)
    if name == "anova":
        assert restarting.tables["anova"].set_index("source")["df"][["block", "subblock"]].tolist() == [6, 24]


@every
def test_a_constant_trait_is_named_before_any_sampling(name, no_r):
    data, traits = simulated().assign(flat=3), ["yield", "height", "flat"]
    if name in ("blup", "select"):  # REML takes no time, so these go on without it
        with pytest.warns(gx.GxEWarning, match="'flat' is constant"):
            assert list(analyse(name, data, "pymc", traits=traits).provenance["failed"]) == ["flat"]
    else:
        with pytest.raises(gx.InputError, match="'flat' is constant"):
            analyse(name, data, "r", traits=traits)  # there is no R, so sampling would raise another error


@pytest.mark.quick
@every
@pytest.mark.parametrize("value", [np.inf, "12o4"])
def test_a_bad_value_is_reported_with_its_row_and_column(name, value):
    data = simulated().astype({"yield": object})
    data.loc[17, "yield"] = value
    with pytest.raises(gx.InputError, match=f"'yield'.* row 17 .*'{value}'"):
        analyse(name, data, "pymc")


@mostly_slow
def test_a_disconnected_design_is_explained(name, engine):
    data = simulated()
    data["env"] += np.where(data["gen"] < "G4", "a", "b")

    def notes_or_refusal():
        try:
            return analyse(name, data, engine).notes
        except gx.InputError as error:
            return [str(error)]

    with pytest.warns(gx.GxEWarning, match="disconnected: it falls into 2 parts.*'E0a', 'E1a', 'E2a'"):
        said = notes_or_refusal()
    assert any(re.search("disconnected|share no genotype|empty", text) for text in said)


@pytest.mark.parametrize(("name", "engine"), [case for case in cases("pymc", QUICK) if case.values[0] not in JOINT])
def test_a_trait_that_fails_costs_the_others_nothing(name, engine, tmp_path, monkeypatch, capsys):
    def each_trait(subjects, work, notes, real=common.each_trait):
        def faulty(trait, subject):
            if trait == "doomed":
                raise gx.BackendError("The sampler died.")
            return work(trait, subject)

        return real(subjects, faulty, notes)

    monkeypatch.setattr(common, "each_trait", each_trait)
    simulated().eval("doomed = height * 2").to_csv(tmp_path / "trial.csv", index=False)
    traits, options = ANALYSES[name]
    flags = [f"--trait={trait}" for trait in ("doomed", *traits)] + [f"--{k}={v}" for k, v in options.items()]
    flags += [f"--backend={engine}", "--ess=100", "--seed=1", f"--out={tmp_path}"]
    monkeypatch.setattr("gxebridge.report.output.render", lambda result: result.conclusion)  # figures are slow
    assert main([name, str(tmp_path / "trial.csv"), *flags]) == 3
    assert "doomed failed, and has no results. The sampler died." in capsys.readouterr().err
    written = gx.load(tmp_path / "result.gxe")
    assert (written.provenance["traits"], list(written.provenance["failed"])) == (traits, ["doomed"])
    assert written.tables.keys() == plain_result(name, engine).tables.keys()


@deserves.ONE_YEAR
@pytest.mark.parametrize("name", [name for name in ANALYSES if name not in (*EXACT, "select")])  # those keep no draws
def test_draws_that_cannot_fit_are_refused(name, backend):
    with pytest.raises(gx.InputError, match=r"GB of memory.*ess"):
        analyse(name, simulated(), backend, ess=10**11)


def mixed_fit(backend):
    prior = {"R": {"V": 100, "nu": 1}, "G": {"G1": {"V": 100, "nu": 1}}}
    return gx.MCMCglmm(
        "height ~ env", "~ gen", data=simulated(), prior=prior, nitt=4000, pr=True, seed=1, backend=backend
    )


def lmer_fit(backend):
    return gx.rstanarm.stan_lmer(
        "height ~ env + (1 | gen)", data=simulated(), chains=1, iter=400, seed=1, backend=backend
    )


@pytest.mark.quick
@deserves.LOW_ESS
@pytest.mark.parametrize("fit", [mixed_fit, pytest.param(lmer_fit, marks=pytest.mark.slow)])
def test_a_mirror_predicts_a_subset_as_it_does_the_whole(fit, backend):
    check_subset(fit(backend), simulated(), "env")


@pytest.mark.parametrize("name", ["bisegmented", "interactions", "ammi"])
def test_an_analysis_predicts_a_subset_as_it_does_the_whole(name):
    fit = next(iter(plain_result(name, "pymc").fits.values()))
    check_subset(fit, fit.data, "experiment" if name == "interactions" else "environment")


def check_subset(fit, rows, site):
    last = (rows[site] == rows[site].iloc[-1]).to_numpy()
    subset = rows[last].astype({site: str})[::-1]
    np.testing.assert_allclose(fit.predict(subset)["mean"], fit.predict(rows)["mean"][last][::-1], rtol=1e-12)
    with pytest.raises(gx.InputError, match="Atlantis"):
        fit.predict(subset.assign(**{site: "Atlantis"}))

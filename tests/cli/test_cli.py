import base64
import json
import re
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from every_analysis import simulated

import gxebridge as gx
from gxebridge.analyses import sampling
from gxebridge.backends import dispatch
from gxebridge.backends.pymc import stability
from gxebridge.backends.r import stability as r_stability
from gxebridge.cli.main import main
from gxebridge.examples import simulate_bisegmented
from gxebridge.report import spreadsheet

ROLES = ["--genotype", "gen", "--environment", "env", "--block", "rep"]
LABELS = ["=1+1", "<script>alert(1)</script>", "$x_$", 'a "b"', "稲 1", "NA"]


@pytest.fixture
def plots():
    data = simulate_bisegmented(genotypes=6, environments=8, seed=3).trial.data
    data = data.rename(columns={"genotype": "gen", "environment": "env", "block": "rep"})
    return data.assign(gen=data["gen"].cat.rename_categories(LABELS), height=data["yield"] ** 0.5)


def run(plots, folder, *flags, analysis="bisegmented"):
    plots.to_csv(folder / "trial.csv", index=False)
    usual = {"--backend": "pymc", "--seed": "1", "--out": folder / "out"}
    common = ["--trait=yield", *(f"{flag}={value}" for flag, value in usual.items() if flag not in flags)]
    return main([analysis, str(folder / "trial.csv"), *ROLES, *common, *flags])


@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "trait"),
    [
        ("rice_maciel2025.csv", "yield"),
        ("maize_olivoto_metan_traits.csv", "PH"),
    ],
)
@pytest.mark.slow
def test_both_backends_agree_on_a_published_trial(name, trait, shared, tmp_path, capsys):
    flags = ["--trait", trait, "--backend", "both", "--seed", "1", "--out", str(tmp_path)]
    assert main(["bisegmented", str(shared(name)), *ROLES, *flags]) == 0
    assert "Crosscheck of R and PyMC: agree" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "tables" / "crosscheck.csv")
    assert list(table.columns[:4]) == ["parameter", "difference", "bound", "verdict"]
    assert set(table["verdict"]) == {"agree"}


def test_everything_is_written_and_labels_stay_text(plots, tmp_path, capsys):
    assert run(plots, tmp_path, "--trait", "height", "--compare-priors") == 0
    out = tmp_path / "out"
    assert {path.name for path in out.iterdir()} == {
        ".gxebridge.json",
        "report.html",
        "tables.xlsx",
        "tables",
        "result.gxe",
        "analysis.R",
    }
    result = gx.load(out / "result.gxe")
    assert result.conclusion in capsys.readouterr().out
    written = pd.read_csv(out / "tables" / "coefficients.csv", dtype=str, keep_default_na=False)
    assert [float(text) for text in written["mean"]] == result.tables["coefficients"]["mean"].tolist()
    cells = [row[1] for row in openpyxl.load_workbook(out / "tables.xlsx")["classes"].iter_rows(min_row=2)]
    assert {(cell.value, cell.data_type) for cell in cells} == {(label, "s") for label in LABELS}
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    places = [
        page.index(f">{title}<") for title in ("Conclusion", "Model", "Priors", "Convergence", "Data and versions")
    ]
    assert places == sorted(places)
    figures = [ElementTree.fromstring(base64.b64decode(text)) for text in re.findall(r'base64,([^"]+)', page)]
    assert len(figures) == 15
    assert set(LABELS) <= {text.strip() for text in figures[0].itertext()}


@pytest.mark.parametrize("earlier", ["trial.csv", "out/result.gxe", "out/tables/ols.csv"])
def test_each_kind_of_earlier_file(earlier, plots, tmp_path):
    assert run(plots, tmp_path) == 0
    before = gx.load(tmp_path / "out" / "result.gxe").tables["coefficients"].query("parameter == 'b1'")
    flags = ["--prior", "frequentist", "--earlier", str(tmp_path / earlier)]
    if earlier.startswith("out"):
        assert run(plots, tmp_path, *flags) == 2  # it would replace its own input
    assert run(plots, tmp_path, *flags, "--out", str(tmp_path / "later")) == 0
    after = gx.load(tmp_path / "later" / "result.gxe").tables["coefficients"].query("parameter == 'b1'")
    assert (after["sd"] < 0.8 * before["sd"]).all()


@pytest.mark.parametrize(("analysis", "flags"), [("anova", []), ("bisegmented", ["--model", "eberhart_russell"])])
def test_three_environments_suit_the_simpler_analyses(analysis, flags, plots, tmp_path):
    assert run(plots[plots["env"].isin(["E1", "E2", "E3"])], tmp_path, *flags, analysis=analysis) == 0
    figures = gx.plot(gx.load(tmp_path / "out" / "result.gxe"))
    assert all(figure.axes for figure in figures.values())


@pytest.mark.quick
@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda d: d.drop(columns="rep"), [], "no column 'rep' (given as the block)"),
        (
            lambda d: d.assign(height=d["height"].astype(object).mask(d.index == 5, "tall")),
            ["--trait", "height"],
            "row 7 has the text 'tall'",
        ),
        (lambda d: d.assign(height=2), ["--trait", "height"], "'height' is constant"),
        (lambda d: d[d["env"].isin(["E1", "E2", "E3"])], [], "Too few environments"),
        (lambda d: d, ["--ess", "0"], "ess must be a whole number"),
        (lambda d: d, ["--earlier", "absent.csv"], "Can't read absent.csv"),
        (lambda d: d, ["--out", __file__], "--out must be a folder"),
    ],
)
def test_bad_input_exits_with_2_before_sampling(change, flags, message, plots, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(dispatch, "sample_stability", lambda *_: pytest.fail("sampled"))
    assert run(change(plots), tmp_path, *flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.quick
def test_a_missing_backend_exits_with_3(plots, tmp_path, no_r):
    assert run(plots, tmp_path, "--backend", "r") == 3


@pytest.mark.r
@pytest.mark.parametrize(("status", "fault"), [(4, lambda v: v * 1.5), (5, lambda v: v[..., :120])])
def test_the_verdict_sets_the_exit_status(status, fault, plots, tmp_path, monkeypatch):
    def faulty(*arguments):
        return [type(s)(fault(s.values), [], s.sampler, s.versions) for s in stability.sample(*arguments)]

    monkeypatch.setattr(r_stability, "sample", faulty)
    monkeypatch.setattr(sampling, "_ROUNDS", 2)
    assert run(plots, tmp_path, "--backend", "both") == status
    assert "R and PyMC" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_help_imports_nothing_heavy():
    code = "import sys, gxebridge.cli.main; print({'numpy', 'pandas', 'pymc', 'rpy2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["progress", "pca", "anova"])
def test_a_small_command_imports_no_slow_library_that_it_can_do_without(name, tmp_path):
    simulated().to_csv(tmp_path / "trial.csv", index=False)
    flags = [name, "trial.csv", "--genotype=gen", "--environment=env", "--trait=yield", "--trait=height", "--out=out"]
    code = (
        "import sys; from gxebridge.cli.main import main; "
        "print(main(), {'numba', 'pymc', 'scipy.stats', 'xarray'} & set(sys.modules))"
    )
    said = subprocess.check_output([sys.executable, "-c", code, *flags, "--backend=pymc"], cwd=tmp_path, text=True)
    assert said.endswith("0 set()\n")


def test_the_workbook_keeps_each_value_and_says_when_a_table_is_too_long(tmp_path, monkeypatch):
    texts = ["=1+1", "{=A1}", "<r><t>x</t></r>", "https://example.org", "007", " a "]
    table = pd.DataFrame(
        {
            "text": texts,
            "number": [0.1, float("nan"), float("inf"), -2.5e-300, 3, 4],
            "whole": pd.array([1, None, 3, 4, 5, 6], "Int64"),
            "flag": [True, False] * 3,
        }
    )
    result = gx.Result("anova", "Done.", {"table": table}, {}, (), {}, "")
    spreadsheet.write_workbook(result, tmp_path / "a.xlsx")
    columns = list(openpyxl.load_workbook(tmp_path / "a.xlsx")["table"].iter_cols(min_row=2, values_only=True))
    assert columns == [tuple(texts), (0.1, None, "inf", -2.5e-300, 3, 4), (1, None, 3, 4, 5, 6), (True, False) * 3]
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 5)
    with pytest.warns(gx.GxEWarning, match="first 5 rows of 'table'"):
        spreadsheet.write_workbook(result, tmp_path / "a.xlsx")


def test_every_public_name_loads():
    assert all(getattr(gx, name) is not None for name in gx.__all__)


@pytest.mark.quick
def test_a_damaged_or_newer_file_is_refused(plots, tmp_path):
    run(plots, tmp_path, analysis="anova")
    saved = (tmp_path / "out" / "result.gxe").read_bytes()
    (tmp_path / "cut.gxe").write_bytes(saved[: len(saved) // 2])
    with pytest.raises(gx.InputError, match="damaged"):
        gx.load(tmp_path / "cut.gxe")
    with zipfile.ZipFile(tmp_path / "new.gxe", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format_version": 99, "gxebridge": "9.0"}))
    with pytest.raises(gx.InputError, match="Upgrade gxebridge"):
        gx.load(tmp_path / "new.gxe")

"""gxebridge replaces only what it wrote, and a folder holds one run's results."""

import errno
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from places import TESTS
from sheets import ROWS, text

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.report import output
from gxebridge.support.output import claim, csv_text
from gxebridge.trials.reading import read_table

SAVED = TESTS / "saved"
CASES = TESTS / "cases"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(output, "render", lambda result: f"<!DOCTYPE html>{result.conclusion}")  # figures are slow
    Path("trial.csv").write_text(text(ROWS), encoding="utf-8")


def run(command, *flags, file="trial.csv", out="out"):
    return main([command, str(file), "--backend=pymc", f"--out={out}", *flags])


def files(folder="out"):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def write(path, content="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content, encoding="utf-8")


def denied(*_):
    raise PermissionError(errno.EACCES, "Permission denied")


def no_work(monkeypatch):
    monkeypatch.setattr("gxebridge.analyses.common.plots_by_trait", lambda *_, **__: pytest.fail("work was begun"))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((name, []) for name in ("analysis.R", "report.html", "result.gxe", "tables.xlsx", "tables/anova.csv")),
        *(
            (name, ["--by=env"])
            for name in ("index.csv", "index.html", "batch.json", "Patos+310d9e30/yield/analysis.R")
        ),
    ],
)
def test_a_users_file_is_named_before_any_work(name, flags, monkeypatch, capsys):
    write(f"out/{name}")
    no_work(monkeypatch)
    assert run("anova", *flags) == 2
    assert str(Path("out", name)) in capsys.readouterr().err
    assert files() == {name: b"mine"}


@pytest.mark.quick
@pytest.mark.parametrize("name", ["analysis.R", "report.html", "tables/anova.csv"])
def test_a_file_that_was_edited_is_the_users(name, capsys):
    assert run("anova") == 0
    with Path("out", name).open("a") as file:
        file.write("# mine")
    before = files()
    assert run("anova") == 2
    assert Path(name).name in capsys.readouterr().err.splitlines()[-1]
    assert files() == before


def test_an_input_outlives_the_run_even_if_gxebridge_wrote_it(capsys):
    assert run("blup", "--model=sites") == 0
    before = files()
    assert run("anova", "--trait=blup", file="out/tables/blups.csv") == 2
    assert "their own input" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize("batch", [[], ["--by=env"]])
def test_another_analysis_is_refused_before_any_work(batch, monkeypatch, capsys):
    assert run("anova", *batch) == 0
    before = files()
    no_work(monkeypatch)
    assert run("blup", *batch) == 2
    assert " of anova" in capsys.readouterr().err
    with pytest.raises(gx.InputError, match="holds the results of"):
        gx.write_report(gx.load(SAVED / "format_2/blup.gxe"), "out")
    assert files() == before


def test_a_rerun_may_add_a_trait_but_not_lose_one(monkeypatch, capsys):
    plots = gx.examples.simulate_bean(genotypes=5, environments=2, blocks=2).trial.data.query("nitrogen == 'low'")
    plots.to_csv("trial.csv", index=False)
    assert (run("anova", "--trait=yield"), run("anova", "--trait=YIELD", "--trait=straw")) == (0, 0)
    before = files()
    assert run("anova", "--trait=yield") == 2
    assert "anova for 'straw', which would be lost" in capsys.readouterr().err
    monkeypatch.setattr(gx, "anova", lambda trial, traits, real=gx.anova, **options: real(trial, traits[0], **options))
    assert run("anova", "--trait=yield", "--trait=straw") == 2  # as if straw had failed
    (rescued,) = Path("out").glob("result-*.gxe")
    assert files() == before | {rescued.name: rescued.read_bytes()}


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("locked", ["tables.xlsx", "report.html"])
def test_a_file_that_is_locked_meanwhile_leaves_the_old_results_whole(locked, has_links, monkeypatch, capsys):
    def replace(old, new, real=Path.replace):
        return denied() if new.name == locked else real(old, new)

    assert run("anova") == 0
    Path("out/tables/hartley.csv").unlink()
    before = files()
    Path("trial.csv").write_text(text(ROWS[:-1]), encoding="utf-8")
    monkeypatch.setattr(Path, "replace", replace)
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", denied)
    assert run("anova") == 2
    (rescued,) = Path("out").glob("result-*.gxe")
    assert files() == before | {rescued.name: rescued.read_bytes()}
    assert "close the program that has it open" in capsys.readouterr().err


def test_a_workbook_that_is_open_is_named_before_any_work(monkeypatch, capsys):
    def opened(path, mode="r", *others, real=Path.open, **named):
        return denied() if (path.name, mode) == ("tables.xlsx", "r+b") else real(path, mode, *others, **named)

    assert run("anova") == 0
    monkeypatch.setattr(Path, "open", opened)
    no_work(monkeypatch)
    assert run("anova") == 2
    assert "tables.xlsx is open in another program" in capsys.readouterr().err


def test_labels_that_a_spreadsheet_would_run_stay_text_and_come_back_as_typed():
    assert run("blup", file=CASES / "formula_label.csv") == 0
    written = pd.read_csv("out/tables/blups.csv")
    assert {"'=1+1", "'+N-12", "'@home"} <= set(written["genotype"])
    assert written.select_dtypes("number").min().min() < 0
    as_typed = gx.load("out/result.gxe").tables["blups"]["genotype"]
    assert list(read_table("out/tables/blups.csv")["genotype"]) == list(as_typed)


def test_every_label_and_header_survives_the_escape():
    labels = ["=A1", "'=A1", "'t Hof", "-5", "a-b", "@x"]
    table = pd.DataFrame({"line": pd.Categorical(labels), "=cmd": ["-1.5", "2", "-", "+3", "1e-3", "4"]})
    write("table.csv", csv_text(table))
    assert Path("table.csv").read_text().split()[:4] == ["line,'=cmd", "'=A1,-1.5", "''=A1,2", "'t"]
    assert read_table("table.csv").to_dict("list") == table.to_dict("list")


@pytest.mark.quick
def test_a_report_names_no_absolute_path():
    write("a/draws.csv", "a\n" + "\n".join(str(i * 37 % 101) for i in range(200)))
    shutil.copytree("a", "b")
    assert main(["crosscheck", *(str(Path(side, "draws.csv").absolute()) for side in "ab"), "--out=out"]) == 5
    assert b"a: a/draws.csv; b: b/draws.csv" in files()["report.html"]


@pytest.mark.parametrize(("first", "second"), [([], ["--by=env"]), (["--by=env"], [])])
def test_a_batch_and_a_single_run_do_not_share_a_folder(first, second, capsys):
    assert (run("anova", *first), run("anova", *second)) == (0, 2)
    assert "holds the results of" in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--by=env"]])
def test_a_folder_in_use_is_refused_and_a_claim_leaves_no_trace(flags, capsys):
    with claim("new/out", "a script", ["fits/*.gxe"]):
        assert run("anova", *flags, out="new/out") == 2
    assert "Another run is writing" in capsys.readouterr().err
    assert not Path("new").exists()


def test_a_file_that_appears_during_the_work_costs_no_result(monkeypatch, capsys):
    monkeypatch.setattr(output, "render", lambda _: write("out/analysis.R") or "")
    assert run("anova") == 2
    (rescued,) = Path("out").glob("result-*.gxe")
    assert rescued.name in capsys.readouterr().err
    assert (files()["analysis.R"], gx.load(rescued).analysis) == (b"mine", "anova")


def test_single_files_replace_only_their_own_kind():
    result = gx.load(SAVED / "format_1/bisegmented.gxe")
    savers = {"a.gxe": result.save, "b.gxe": result.fits["yield"].save}
    for name, save in (savers | {"c.html": lambda path: gx.write_report(result, path)}).items():
        Path(name).touch()  # as a temporary file is
        save(name)
        save(name)
        write(name)
        with pytest.raises(gx.InputError, match=f"replace '{name}'"):
            save(name)
        assert Path(name).read_text() == "mine"


def test_the_other_commands_are_guarded(capsys):
    write("draws.csv", "a\n" + "\n".join(str(i * 37 % 101) for i in range(200)))
    write("out/report.html")
    assert main(["crosscheck", "draws.csv", "draws.csv", "--out=out"]) == 2
    assert main(["report", str(SAVED / "format_1/anova.gxe"), "--out=out"]) == 2
    assert main(["demo", "--out=out"]) == 2
    assert capsys.readouterr().out == ""
    assert files() == {"report.html": b"mine"}


def test_nitrogen_indices_replace_only_their_own_table():
    command = ["nitrogen_indices", "trial.csv", "--out=n.csv", "--seed-mass", "yield", "kg/ha"]
    command += ["--n-supply", "rep", "kg/ha"]
    assert (main(command), main([*command, "--prefix=n_"])) == (0, 0)
    for content in (Path("n.csv").read_text("utf-8") + "Lavras,new,1,2,3\n", "mine"):
        write("n.csv", content)
        assert (main(command), Path("n.csv").read_text("utf-8")) == (2, content)


def test_a_record_cannot_reach_outside_its_folder():
    assert run("anova") == 0
    shutil.copy("out/analysis.R", "mine.R")
    record = json.loads(files()[".gxebridge.json"])
    record["files"]["../mine.R"] = record["files"]["analysis.R"]
    write("out/.gxebridge.json", json.dumps(record))
    assert run("anova") == 2
    assert Path("mine.R").exists()


def test_a_folder_with_no_record_is_refused_and_its_results_still_open(capsys):
    with zipfile.ZipFile(SAVED / "first_release_folders.zip") as archive:
        archive.extractall()
    before = files(".")
    assert run("anova", out="analysis") == 2
    assert run("anova", "--by=trial", out="batch") == 2
    assert main(["crosscheck", "draws.csv", "draws.csv", "--out=crosscheck"]) == 2
    assert capsys.readouterr().err.count("has no record of writing") == 3
    assert files(".") == before
    assert [gx.load(path).analysis for path in Path().rglob("result.gxe")] == ["anova"] * 3

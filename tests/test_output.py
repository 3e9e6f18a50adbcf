"""gxebridge replaces only what it wrote, and a folder holds one run's results."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from every_analysis import ANALYSES
from sheets import ROWS, text

import gxebridge as gx
from gxebridge._output import claim
from gxebridge.cli.main import main
from gxebridge.report import output

pytestmark = pytest.mark.filterwarnings("ignore::gxebridge.GxEWarning")
SAVED = Path(__file__).with_name("saved")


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


def no_work(monkeypatch):
    monkeypatch.setattr("gxebridge.analyses.common.plots_by_trait", lambda *_, **__: pytest.fail("work was begun"))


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


def test_a_second_analysis_leaves_nothing_of_the_first_but_what_was_edited(capsys):
    assert (run("blup", "--model=sites"), run("anova", out="fresh")) == (0, 0)
    write("out/tables/blups.csv")
    assert run("anova") == 0
    assert files().keys() == {*files("fresh"), "tables/blups.csv"}
    assert "blups.csv" in capsys.readouterr().err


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
    Path(".n.csv.gxebridge.json").unlink()  # the first release kept no record
    assert main(command) == 0
    for content in (Path("n.csv").read_text("utf-8") + "Lavras,new,1,2,3\n", "mine"):
        write("n.csv", content)
        assert (main(command), Path("n.csv").read_text("utf-8")) == (2, content)


def test_a_record_cannot_reach_outside_its_folder():
    assert run("anova") == 0
    shutil.copy("out/analysis.R", "mine.R")
    record = json.loads(files()[".gxebridge.json"])
    record["files"]["../mine.R"] = record["files"]["analysis.R"]
    write("out/.gxebridge.json", json.dumps(record))
    assert run("anova") == 0
    assert Path("mine.R").exists()


@pytest.mark.parametrize("name", ANALYSES)
def test_every_table_is_known_again_without_a_record(name):
    gx.write_report(gx.load(SAVED / f"format_1/{name}.gxe"), "out")
    Path("out/.gxebridge.json").unlink()
    gx.write_report(gx.load(SAVED / "format_1/blup.gxe"), "out")
    assert {path.stem for path in Path("out/tables").iterdir()} == {"parameters", "blups", "assumptions"}


@pytest.fixture
def released():
    """Folders that the first release wrote for a simulated trial. Never rewrite them."""
    with zipfile.ZipFile(SAVED / "first_release_folders.zip") as archive:
        archive.extractall()


def test_the_first_releases_folders_count_as_ours(released):
    assert run("blup", "--model=sites", out="analysis") == 0
    assert "tables/anova.csv" not in files("analysis")
    assert main(["crosscheck", "draws.csv", "draws.csv", "--out=crosscheck"]) == 0
    Path("batch/+5e42855d/y/result.gxe").write_bytes(bytes(3103))
    assert run("anova", "--by=trial", out="batch") == 0
    assert {path.name for path in Path("batch").glob("*+*")} == {"实验+5e42855d", "试验+c72763fe"}
    assert json.loads(files("batch")["batch.json"])["seed"] == 1


@pytest.mark.parametrize(
    ("name", "old", "new"), [("analysis.R", b"anova", b"ANOVA"), ("tables/anova.csv", b"4.", b"5.")]
)
def test_an_edit_in_the_first_releases_folder_is_noticed(name, old, new, released):
    Path("analysis", name).write_bytes(files("analysis")[name].replace(old, new))
    assert run("anova", out="analysis") == 2

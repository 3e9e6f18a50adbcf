"""Limits, and output that survives a full disk, Ctrl-C and a kill."""

import errno
import gzip
import io
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import pytest
from places import TESTS
from sheets import HEADER, PLOTS, ROWS, saved, text, xlsx

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.formats import limits
from gxebridge.report import output
from gxebridge.results import storage

MAIN = "from gxebridge.cli.main import main; sys.exit(main())"
FORMAT_1 = TESTS / "format1.gxe"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("limit", "size", "content", "message"),
    [
        ("MOST_ROWS", 30, text(ROWS), "limit is 30 rows"),
        ("MOST_ROWS", 30, xlsx(ROWS), "limit is 30 rows"),
        ("MOST_COLUMNS", 3, text(ROWS), "limit is 3 columns"),
        ("MOST_CELLS", 100, text(ROWS), "limit is 100 cells"),
        ("MOST_BYTES", 600, text(ROWS), "when unpacked"),
        ("MOST_BYTES", 600, gzip.compress(text(ROWS).encode()), "when unpacked"),
        ("MOST_BYTES", 10_000, xlsx(ROWS), "when unpacked"),
    ],
    ids=range(7),
)
def test_a_file_past_a_limit_is_refused(limit, size, content, message, tmp_path, monkeypatch):
    assert len(gx.Trial.read(saved(content, tmp_path)).data) == 30
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(gx.InputError, match=message):
        gx.Trial.read(saved(content, tmp_path))


def test_a_stray_cell_in_the_far_corner_is_explained(tmp_path):
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(xlsx(ROWS)))
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(gx.InputError, match="stray cells"):
        gx.Trial.read(tmp_path / "far.xlsx")


@pytest.mark.slow
def test_a_million_and_a_half_rows(tmp_path):
    lines = (f"E{i // 15_000};G{i % 5000};{i // 5000 % 3};{i},5\n" for i in range(1_500_000))
    data = gx.Trial.read(saved("env;gen;rep;yield\n" + "".join(lines), tmp_path)).data
    assert (len(data), data["yield"].mean(), data["gen"].nunique()) == (1_500_000, 750_000, 5000)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fit", "remedy"),
    [
        (lambda data: gx.MCMCglmm("yield ~ env", "~ gen", data=data, nitt=1e13, pr=True), "Raise thin.*pr=False"),
        (lambda data: gx.rstanarm.stan_glm("yield ~ env", data=data, iter=1e12), "Lower iter"),
        (lambda data: gx.rstanarm.stan_lmer("yield ~ (1 | gen)", data=data, iter=1e12), "Lower iter"),
    ],
)
def test_draws_that_cannot_fit_are_refused(fit, remedy, tmp_path):
    with pytest.raises(gx.InputError, match=f"GB of memory.*{remedy}"):
        fit(gx.Trial.read(saved(text(ROWS), tmp_path)).data)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def rerun(tmp_path):
    """The flags for a second run, on other data, into a folder with results and the user's own files."""
    out = tmp_path / "out"
    flags = ["anova", str(saved(text(ROWS), tmp_path)), "--backend", "pymc", "--out", str(out)]
    assert main(flags) == 0
    (out / "notes.txt").write_text("mine")
    (out / "tables" / "mine.csv").write_text("mine")
    saved(text([HEADER, *PLOTS[1:]]), tmp_path)
    return flags, out, files(out)


@pytest.mark.quick
def test_a_second_run_replaces_only_its_own_files(rerun, capsys):
    flags, out, before = rerun
    assert main(flags) == 0
    after = files(out)
    assert after.keys() == before.keys()
    assert {path.name for path in after if after[path] == before[path]} == {"notes.txt", "mine.csv"}
    assert "also holds 'mine.csv'" in capsys.readouterr().err


@pytest.mark.parametrize("where", [(output, "write_workbook"), (os, "fsync"), (zipfile.ZipFile, "writestr")])
@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_fault_while_writing_changes_nothing(where, fault, status, rerun, monkeypatch, capsys):
    def fail(*_, **__):
        raise fault

    flags, out, before = rerun
    monkeypatch.setattr(*where, fail)
    assert main(flags) == status
    assert files(out) == before
    assert ("No space left" in capsys.readouterr().err) == (status == 2)


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("output.write_workbook = lambda *_: os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
        pytest.param(
            "output.write_workbook = lambda *_: signal.raise_signal(signal.SIGTERM)", 130, marks=pytest.mark.slow
        ),
        ("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))", 2),
    ],
)
def test_a_real_kill_or_write_error_leaves_the_earlier_results(fault, status, rerun):
    flags, out, before = rerun
    code = f"import os, signal, sys; from gxebridge.report import output; {fault}; {MAIN}"
    assert subprocess.run([sys.executable, "-Bc", code, *flags], capture_output=True).returncode == status
    left = (".part", ".lock")
    assert {path: content for path, content in files(out).items() if status > 0 or path.suffix not in left} == before


def test_ctrl_c_among_the_renames_waits_for_the_last(rerun, monkeypatch, request):
    flags, out, before = rerun
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore Ctrl-C
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    replace = Path.replace
    monkeypatch.setattr(
        Path,
        "replace",
        lambda old, new: (new.name == "result.gxe" and signal.raise_signal(signal.SIGINT), replace(old, new)),
    )
    assert main(flags) == 130
    assert {path.name for path, content in files(out).items() if content == before[path]} == {"notes.txt", "mine.csv"}


def test_a_result_outlives_a_fault_in_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "render", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError, match="was saved as"):
        gx.write_report(gx.load(FORMAT_1), tmp_path)
    (kept,) = tmp_path.iterdir()
    assert gx.load(kept).analysis == "bisegmented"


def test_a_file_of_format_1_opens_and_renders(tmp_path):
    result = gx.load(FORMAT_1)  # a simulated trial, saved with no description of its data
    assert result.tables["coefficients"]["mean"][:2].tolist() == [89.97382810708089, 0.6552726734509658]
    assert result.fits["yield"].draws["sigma2[G2]"].iloc[-1] == 56.41274813105477
    page = gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert "Above the trial mean of 100.3" in page
    assert "Who was tested where" not in page


def with_draws(content, folder):
    with zipfile.ZipFile(FORMAT_1) as source, zipfile.ZipFile(folder / "edited.gxe", "w") as target:
        for name in source.namelist():
            target.writestr(name, content if name.endswith(".nc") else source.read(name))
    return folder / "edited.gxe"


def test_loading_runs_no_pickle(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    for path in (saved(pickle.dumps(Touch()), tmp_path), with_draws(pickle.dumps(Touch()), tmp_path)):
        with pytest.raises(gx.InputError, match="damaged"):
            gx.load(path)
    assert not (tmp_path / "ran").exists()


def test_draws_cannot_point_into_another_file(tmp_path):
    (tmp_path / "other").write_bytes(bytes(80))
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.create_dataset("value", (1, 2, 5), "f8", external=[(str(tmp_path / "other"), 0, 80)])
        file["parameter"] = ["a"]
    with pytest.raises(gx.InputError, match="not a plain array"):
        gx.load(with_draws(buffer.getvalue(), tmp_path))


def test_a_result_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(storage, "MOST_GROWTH", 1000)
    with pytest.raises(gx.InputError, match="the limit"):
        gx.load(FORMAT_1)

"""Set-up and `doctor`, with a stand-in for the download."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import gxebridge as gx
from gxebridge.backends.r import locate, setup
from gxebridge.cli.main import main


@pytest.fixture
def installs(monkeypatch, tmp_path):
    done = []

    async def install(prefix, specs):
        done.append(prefix)
        time.sleep(0.1)
        for name in (spec.split()[0].removeprefix("r-") for spec in specs if spec.startswith("r-")):
            (prefix / "lib/R/library" / name).mkdir(parents=True)
            (prefix / "lib/R/library" / name / "DESCRIPTION").touch()
        return {}

    monkeypatch.setenv("GXEBRIDGE_HOME", str(tmp_path / "my home"))
    monkeypatch.delenv("GXEBRIDGE_R", raising=False)
    monkeypatch.setattr(locate, "_LINKS", tmp_path)
    monkeypatch.setattr(setup, "_install", install)
    monkeypatch.setattr(setup, "_check", lambda prefix, packages: None)
    return done


def offline(*_):
    raise RuntimeError("no network")


def doctor(capsys):
    assert main(["doctor", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_two_set_ups_at_once_install_once_and_avoid_the_space(installs):
    said = []
    with ThreadPoolExecutor(2) as pool:
        prefixes = set(pool.map(setup.setup_r, [said.append] * 2))
    assert len(installs) == len(prefixes) == 1
    assert " " not in str(installs[0])
    assert any("520 MB" in line for line in said)
    assert locate.find_r().source == "private"


def test_a_failed_set_up_is_explained_and_done_again(installs, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(setup, "_install", offline)
        assert main(["setup-r"]) == 3
    assert "no network" in capsys.readouterr().err
    assert "did not finish" in doctor(capsys)["problems"][0]
    assert main(["setup-r"]) == 0
    assert locate.private_is_ready()


def test_a_folder_that_is_not_ours_is_left_alone(installs):
    mine = locate.home() / "r" / "thesis.R"
    mine.parent.mkdir(parents=True)
    mine.touch()
    with pytest.raises(gx.BackendError, match="not ours"):
        setup.setup_r(print)
    assert mine.exists()


def test_the_demo_goes_on_with_pymc_when_set_up_fails(installs, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(setup, "_install", offline)
    assert main(["demo", "--out", str(tmp_path / "demo")]) == 0
    assert "no network" in capsys.readouterr().err
    assert gx.load(tmp_path / "demo" / "result.gxe").provenance["backend"] == "pymc"


def test_a_library_call_downloads_nothing(installs):
    with pytest.raises(gx.BackendError, match="gxebridge setup-r"):
        gx.r_data("mtcars")
    assert not installs


@pytest.mark.parametrize("python", [sys.executable, "absent-python"])
def test_doctor_explains_a_python_without_rpy2(python, monkeypatch, capsys):
    monkeypatch.setenv("GXEBRIDGE_R", python)
    monkeypatch.setenv("R_HOME", "broken")
    found = doctor(capsys)
    assert found["rscript"] is None
    assert "GXEBRIDGE_R must be" in found["problems"][0]


@pytest.mark.r
def test_doctor_finds_a_working_r(capsys):
    found = doctor(capsys)
    assert found["problems"] == []
    assert found["rscript"].endswith("Rscript")
    assert found["r_packages"]["rstanarm"].startswith("2.")


def interrupted(*_):
    raise KeyboardInterrupt


def broken(*_):
    raise gx.BackendError("R does not start")


@pytest.mark.parametrize(
    ("step", "fault", "status"), [("_install", interrupted, 130), ("_install", offline, 3), ("_check", broken, 3)]
)
def test_the_working_r_outlives_a_rebuild_that_fails(step, fault, status, installs, monkeypatch):
    working = setup.setup_r(print)
    with monkeypatch.context() as patch:
        patch.setattr(setup, step, fault)
        assert main(["setup-r", "--force"]) == status
    assert locate.find_r().r_home == working / "lib" / "R"
    assert (working / "lib/R/library/coda").exists()
    rebuilt = setup.setup_r(print, force=True)
    assert rebuilt != working
    assert [build.name for build in locate.builds()] == [rebuilt.name]


def test_a_rebuild_replaces_the_r_of_the_first_release(installs):
    old = locate.home() / "r"
    (old / "conda-meta").mkdir(parents=True)
    (old / locate.READY_MARKER).write_text('{"specs": [], "installed": {}}')
    assert locate.private_prefix().name == "r"
    rebuilt = setup.setup_r(print, force=True)
    assert locate.find_r().r_home == rebuilt / "lib" / "R"
    assert len(locate.builds()) == 1


def test_a_package_is_added_once_and_outlives_a_rebuild(installs):
    assert main(["setup-r", "--with", "rrBLUP", "coda", "--with", "boa"]) == 0
    assert main(["setup-r", "--with", "rrBLUP"]) == 0
    assert installs == [locate.private_prefix()] * 2
    assert main(["setup-r", "--force"]) == 0
    assert (locate.private_prefix() / "lib/R/library/rrblup").exists()


def test_a_package_that_cannot_be_added_is_named_and_r_stays(installs, monkeypatch, capsys):
    assert main(["setup-r", "--with", "bioconda::r-x"]) == 2
    assert not installs
    setup.setup_r(print)
    monkeypatch.setattr(setup, "_install", offline)
    assert main(["setup-r", "--with", "rrBLUP"]) == 3
    assert "'rrBLUP' could not be added" in capsys.readouterr().err
    assert locate.private_is_ready()


def test_a_killed_set_up_frees_its_lock(installs):
    code = (
        "import os, pathlib; from gxebridge.backends.r import locate, setup;"
        f"locate._LINKS = pathlib.Path({str(locate._LINKS)!r});"
        "setup._install = lambda *_: os.kill(os.getpid(), 9); setup.setup_r(print)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == -9
    assert not locate.private_is_ready()
    assert main(["setup-r"]) == 0
    assert locate.private_is_ready()


@pytest.mark.parametrize("hidden", [True, pytest.param(False, marks=pytest.mark.r)])
def test_a_broken_r_home_stops_nothing_and_doctor_names_it(hidden, tmp_path):
    env = os.environ | {"R_HOME": str(tmp_path / "gone")} | ({"GXEBRIDGE_R": "none"} if hidden else {})
    code = "import gxebridge as gx; gx.MCMCglmm; from gxebridge.cli.main import main; main()"
    found = json.loads(subprocess.check_output([sys.executable, "-c", code, "doctor", "--json"], env=env))
    assert "holds no R. Unset it" in found["problems"][-1]
    assert (found["r"] is None) == hidden

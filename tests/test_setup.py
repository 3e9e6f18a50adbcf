"""Set-up and `doctor`, with a stand-in for the download."""

import json
import os
import shutil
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

    async def install(prefix, downloads):
        done.append(prefix)
        time.sleep(0.2)
        (prefix / "file").touch()
        return {}

    monkeypatch.setenv("GXEBRIDGE_HOME", str(tmp_path / "my home"))
    monkeypatch.delenv("GXEBRIDGE_R", raising=False)
    monkeypatch.setattr(locate, "_LINKS", tmp_path)
    monkeypatch.setattr(setup, "_install", install)
    monkeypatch.setattr(setup, "_check", lambda prefix: None)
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


@pytest.mark.parametrize("step", ["_install", "rmtree"])
def test_an_interrupted_set_up_recovers(step, installs, monkeypatch):
    def interrupted(path, *_):
        if step == "rmtree":
            remove(path)
        raise KeyboardInterrupt

    remove = shutil.rmtree
    assert main(["setup-r"]) == 0
    for name in ("a", "lib", "z"):
        (locate.private_prefix() / name).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(setup if step == "_install" else shutil, step, interrupted)
        assert main(["setup-r", "--force"]) == 130
    assert locate.find_r() is None
    assert main(["setup-r"]) == 0
    assert {path.name for path in locate.private_prefix().iterdir()} == {"conda-meta", "file", locate.READY_MARKER}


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

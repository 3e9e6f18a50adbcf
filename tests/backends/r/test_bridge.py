import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import deserves
import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_array_equal

import gxebridge as gx
from gxebridge.backends.r.client import call, stop_workers
from gxebridge.backends.r.locate import require_r
from gxebridge.support import console

pytestmark = pytest.mark.r
DATA = pd.DataFrame({"x": np.arange(20.0), "y": np.sin(np.arange(20.0))})
LONG_FIT = """
import sys, numpy as np, gxebridge as gx
from concurrent.futures import ThreadPoolExecutor
data = {"x": np.arange(20.0), "y": np.sin(np.arange(20.0))}
if sys.argv[1] == "thread":
    with ThreadPoolExecutor() as pool:
        pool.submit(gx.MCMCglmm, "y ~ x", data=data, nitt=10**8, thin=10**5, chains=2, backend="r").result()
elif sys.argv[1] == "MCMCglmm":
    gx.MCMCglmm("y ~ x", data=data, nitt=10**8, thin=10**5, chains=2, backend="r")
else:
    gx.rstanarm.stan_glm("y ~ x", data=data, iter=10**7, thin=10**4, backend="r")
"""


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition, seconds):
    end = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < end:
        time.sleep(0.02)
    return found


def sampling_processes(parent):
    """The worker's processes, once it has forked its chains."""

    def forked():
        found = parent.children(recursive=True)
        try:
            chains = [p for p in found if "worker.py" in " ".join(p.cmdline()) and sum(p.cpu_times()[:2]) > 0.5]
        except psutil.Error:
            return None
        return found if len(chains) >= min(os.cpu_count(), 2) else None

    return wait_for(forked, 180)


def test_values_survive_the_round_trip():
    frame = pd.DataFrame({"f": pd.Categorical(["b", None, "a"], ["b", "a"]), "x": [0.1, np.nan, -np.inf]})
    cube = np.arange(24.0).reshape(2, 3, 4)
    sent = {"frame": frame, "cube": cube, "text": "Ébano", "none": None, "flags": np.array([True, False])}
    back = call("identity", {"x": sent}).value
    pd.testing.assert_frame_equal(back["frame"], frame)
    assert_array_equal(back["cube"], cube)
    assert (back["text"][0], back["none"], back["flags"].tolist()) == ("Ébano", None, [True, False])
    assert call("nrow", {"x": frame}).value[0] == 3
    assert_array_equal(call("rowSums", {"x": cube}).value, cube.sum(axis=(1, 2)))


def test_r_data():
    plodia = gx.r_data("PlodiaPO", package="MCMCglmm")
    assert plodia.shape == (511, 3)
    assert plodia["FSfamily"].dtype == "category"
    ozone = gx.r_data("airquality")["Ozone"]
    assert (ozone.isna().sum(), round(ozone.mean(), 2)) == (37, 42.13)
    assert gx.r_data("mtcars").loc["Fiat 128", "mpg"] == 32.4
    assert gx.r_data("Harman74.cor").shape == (24, 24)
    with pytest.raises(gx.InputError, match="Did you mean 'PlodiaPO'"):
        gx.r_data("plodiapo", package="MCMCglmm")
    with pytest.raises(gx.InputError, match="not installed"):
        gx.r_data("x", package="absent")


@deserves.SHORT_STAN_RUN
def test_rs_warnings_and_errors_reach_python():
    with pytest.warns(gx.GxEWarning, match="R: .*Effective Samples Size") as caught:
        fit = gx.rstanarm.stan_glm("y ~ x", data=DATA, iter=60, chains=2, seed=1, backend="r")
    assert caught[0].filename == __file__
    assert any("Effective Samples Size" in note for note in fit.notes)
    with pytest.raises(gx.BackendError, match=r"R stopped with an error: .*error structures"):
        gx.MCMCglmm("y ~ x", data=DATA.assign(y=DATA["y"].abs().round()), family="zipoisson", backend="r")


def test_a_long_fit_moves_a_progress_bar(monkeypatch, capsys):
    monkeypatch.setattr(console, "_DELAY", 0)
    monkeypatch.setattr(console, "_watched", lambda: True)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    gx.rstanarm.stan_glm("y ~ x", data=DATA, seed=1, backend="r")
    shown = capsys.readouterr().err
    assert "stan_glm" in shown
    assert "100%" in shown


def test_threads_get_their_own_answers():
    def mean(k):
        return gx.coda.summary(np.arange(100.0) + k, backend="r")["Mean"].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mean, range(16))) == [49.5 + k for k in range(16)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_python_gets_a_worker_of_its_own():
    ours = call("Sys.getpid", {}).value[0]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(call, ("Sys.getpid", {})).value[0] != ours
    assert call("Sys.getpid", {}).value[0] == ours


def test_a_killed_worker_is_an_error_and_the_next_call_works():
    r = psutil.Process(int(call("Sys.getpid", {}).value[0]))
    threading.Timer(0.5, r.kill).start()
    with pytest.raises(gx.BackendError, match="without a reply"):
        call("Sys.sleep", {"time": 60})
    assert not running(r)
    assert len(gx.r_data("mtcars")) == 32


def test_a_worker_that_exits_cleanly_without_a_reply_has_failed():
    with pytest.raises(gx.BackendError, match="without a reply"):
        call("quit", {"save": "no", "status": 0})


@pytest.mark.parametrize(
    ("where", "stop"),
    [
        ("stan_glm", lambda pid: os.kill(pid, signal.SIGINT)),
        ("thread", lambda pid: os.killpg(pid, signal.SIGINT)),
        ("MCMCglmm", lambda pid: os.kill(pid, signal.SIGKILL)),
    ],
    ids=["Ctrl-C", "Ctrl-C with the fit in a thread", "Python killed"],
)
def test_a_stopped_fit_leaves_nothing_behind(where, stop, tmp_path):
    python = psutil.Popen(
        [sys.executable, "-c", LONG_FIT, where],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        workers = sampling_processes(python)
        assert workers
        stop(python.pid)
        assert wait_for(lambda: not any(map(running, [python, *workers])), 2)
    finally:
        python.kill()
        python.wait()
    assert not list(tmp_path.iterdir())


def test_the_users_start_up_files_are_ignored(monkeypatch, tmp_path):
    profile = tmp_path / ".Rprofile"
    profile.write_text('options(contrasts = c("contr.sum", "contr.poly"))\n')
    monkeypatch.setenv("GXEBRIDGE_R", str(require_r().python))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("R_PROFILE_USER", str(profile))
    monkeypatch.setenv("R_HOME", str(tmp_path / "broken"))
    assert call("getOption", {"x": "contrasts"}).value[0] == "contr.treatment"
    stop_workers()

"""Shared data, R on demand, and the rule that CI skips nothing."""

import os
from pathlib import Path

import pytest

from gxebridge import BackendError
from gxebridge.backends.r import locate
from gxebridge.backends.r.setup import setup_r

SHARED = Path(os.environ.get("GXEBRIDGE_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Tests run side by side, and BLAS's own threads would only take turns from them. Workers and commands inherit this.
os.environ.setdefault("OMP_NUM_THREADS", "1")
STRICT = bool(os.environ.get("GXEBRIDGE_NO_SKIPS"))


def lacking(reason):
    (pytest.fail if STRICT else pytest.skip)(reason)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    return min(os.cpu_count() or 1, 4)


def pytest_configure(config):
    if config.option.markexpr == "quick":  # a whole file may carry the mark
        config.option.markexpr = "quick and not r and not slow"


def pytest_collection_modifyitems(items):
    """Among the many trials of a long simulation, some earn a warning by chance. So there it is only listed."""
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.filterwarnings("default::gxebridge.GxEWarning"), append=False)


def pytest_sessionstart(session):
    config = session.config
    wanted = not hasattr(config, "workerinput") and "not r" not in config.option.markexpr
    if wanted and locate.find_r() is None and not locate.why_unavailable():
        try:
            setup_r(print)
        except BackendError as error:
            print(f"{error}\nThe tests that need R will be skipped.")


def pytest_runtest_setup(item):
    if item.get_closest_marker("r") and locate.find_r() is None:
        lacking(locate.why_unavailable() or "R is not installed")


@pytest.fixture(params=[pytest.param("r", marks=pytest.mark.r), "pymc"], scope="session")
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The path of a published trial, read in place."""

    def path(name):
        if not (SHARED / name).exists():
            lacking(f"the published trial {name} is not in {SHARED}")
        return SHARED / name

    return path


@pytest.fixture
def no_r(monkeypatch):
    monkeypatch.setenv("GXEBRIDGE_R", "none")

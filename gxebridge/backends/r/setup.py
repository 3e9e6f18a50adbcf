"""Build the private R from conda-forge."""

import asyncio
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from gxebridge.backends.r import locate
from gxebridge.errors import BackendError

# The R packages are pinned because their exact draws are part of what we promise.
SPECS = (
    "python 3.12.*",
    "numpy",
    "rpy2 3.6.*",
    "r-base 4.5.*",
    "r-mcmcglmm ==2.36",
    "r-rstanarm ==2.32.2",
    "r-coda ==0.19_4.1",
    "r-psych ==2.6.1",
    "r-lme4 ==2.0_6",
)
R_PACKAGES = ("MCMCglmm", "rstanarm", "coda", "psych", "lme4")


def setup_r(say: Callable[[str], None], *, force: bool = False) -> Path:
    """Install the private R unless it is ready, and return its folder.

    The marker is written last, so a set-up that was cut short is simply done again.
    """
    if sys.platform == "win32":
        raise BackendError("conda-forge has no rpy2 for Windows. Use the backend 'pymc', or WSL.")
    home = locate.home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(home / "setup.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say("Another set-up of R is running. Waiting for it to end.")
            lock.acquire()
        try:
            prefix = locate.private_prefix()
            if force or not locate.private_is_ready():
                say(
                    f"Setting up a private R in {home}. This downloads R 4.5, rpy2 and "
                    f"{', '.join(R_PACKAGES)} (all GPL) from conda-forge: about 520 MB, and 2.2 GB on disk."
                )
                _build(prefix)
            return prefix
        finally:
            lock.release()
    except OSError as error:
        raise BackendError(
            f"R could not be set up in {home}: {error}. Set GXEBRIDGE_HOME to a folder with 3 GB free."
        ) from error


def _build(prefix: Path) -> None:
    marker = prefix / locate.READY_MARKER
    marker.unlink(missing_ok=True)
    if (prefix / "conda-meta").is_dir():
        # conda-meta shows that the folder is ours, so it stays until the rest is gone.
        for entry in sorted(prefix.iterdir(), key=lambda entry: entry.name == "conda-meta"):
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
    elif prefix.exists() and any(prefix.iterdir()):
        raise BackendError(
            f"{prefix} holds files that are not ours. Set GXEBRIDGE_HOME to a folder for gxebridge alone."
        )
    (prefix / "conda-meta").mkdir(parents=True)
    downloads = prefix.parent / "gxebridge-downloads"
    try:
        installed = asyncio.run(_install(prefix, downloads))
    except Exception as error:  # rattler's errors share no base class
        raise BackendError(
            f"R could not be installed from conda-forge: {error}\n"
            "Check the network and the free disk space, then run `gxebridge setup-r` again."
        ) from error
    _check(prefix)
    shutil.rmtree(downloads, ignore_errors=True)
    marker.write_text(json.dumps({"specs": SPECS, "installed": installed}, indent=1), encoding="utf-8")


async def _install(prefix: Path, downloads: Path) -> dict[str, str]:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        SPECS,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        execute_link_scripts=False,
        show_progress=sys.stderr.isatty(),
    )
    return {record.name.normalized: str(record.version) for record in records}


def _check(prefix: Path) -> None:
    install = locate.RInstall(prefix / "bin" / "python", "private", prefix / "lib" / "R")
    code = "import sys, rpy2.rinterface as r; r.initr(); [r.baseenv['loadNamespace'](p) for p in sys.argv[1:]]"
    done = subprocess.run(
        [install.python, "-I", "-c", code, *R_PACKAGES],
        env=install.environment(),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BackendError(f"R was installed in {prefix} but does not start:\n{done.stderr[-2000:]}")

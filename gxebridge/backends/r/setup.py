"""Build the private R from conda-forge, and add packages to it.

Conda writes an installation's path into its files, so a finished R can't be moved. Each build therefore has a folder
of its own, and the link `r` is turned to it once it is known to start.
"""

import asyncio
import json
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gxebridge.backends.r import locate
from gxebridge.errors import BackendError, InputError, listing
from gxebridge.support.files import write_text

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
    "r-knitr",  # these two run documents
    "r-yaml",
)
R_PACKAGES = ("MCMCglmm", "rstanarm", "coda", "psych", "lme4")
PACKAGE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9.]*[A-Za-z0-9]")  # R's rule
_DOWNLOADS = "gxebridge-downloads"

Say = Callable[[str], None]


def setup_r(say: Say, *, force: bool = False, packages: Sequence[str] = ()) -> Path:
    """Install the private R unless it is ready, add those R `packages` that it lacks, and return its folder."""
    if sys.platform == "win32":
        raise BackendError("conda-forge has no rpy2 for Windows. Use the backend 'pymc', or WSL.")
    for name in packages:
        if not PACKAGE_NAME.fullmatch(name):
            raise InputError(f"{name!r} is not the name of an R package. Write it as in library(), such as rrBLUP.")
    home = locate.home()
    try:
        with _turn(home, say):
            if force or not locate.private_is_ready():
                say(
                    f"Setting up a private R in {home}. This downloads R 4.5, rpy2 and "
                    f"{', '.join(R_PACKAGES)} (all GPL) from conda-forge: about 520 MB, and 2.2 GB on disk."
                )
                _build()
            prefix = locate.private_prefix()
            lacking = [name for name in dict.fromkeys(packages) if name.lower() not in _library(prefix)]
            if lacking:
                say(f"Adding {', '.join(lacking)} from conda-forge. No installed package changes.")
                _add(prefix, lacking)
            shutil.rmtree(home / _DOWNLOADS, ignore_errors=True)
            return prefix
    except OSError as error:
        raise BackendError(
            f"R could not be set up in {home}: {error}. Set GXEBRIDGE_HOME to a folder with 3 GB free."
        ) from error


@contextmanager
def _turn(home: Path, say: Say) -> Iterator[None]:
    """One set-up at a time."""
    home.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home / "setup.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Another set-up of R is running. Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _build() -> None:
    """Install a new R beside the one in use, which stays as it is until the new one has started."""
    link = locate.home() / "r"
    if link.exists() and any(link.iterdir()) and not (link / "conda-meta").is_dir():
        raise BackendError(f"{link} holds files that are not ours. Set GXEBRIDGE_HOME to a folder for gxebridge alone.")
    _remove_unused_builds()
    added = _added_packages(link)
    prefix = _new_build_path()
    (prefix / "conda-meta").mkdir(parents=True)
    try:
        installed = asyncio.run(_install(prefix, [*SPECS, *map(_conda_name, added)]))
    except Exception as error:  # rattler's errors share no base class
        raise BackendError(
            f"R could not be installed from conda-forge: {error}\n"
            "Check the network and the free disk space, then run `gxebridge setup-r` again."
        ) from error
    _check(prefix, R_PACKAGES)
    _mark_ready(prefix, installed, added)
    new_link = _new_build_path()
    new_link.symlink_to(prefix.name)
    if link.is_dir() and not link.is_symlink():  # version 0.1 installed R right there
        link.rename(_new_build_path())
    new_link.replace(link)
    _remove_unused_builds()


def _new_build_path() -> Path:
    return locate.reachable_home() / f"{locate.BUILD_STEM}{secrets.token_hex(4)}"


def _remove_unused_builds() -> None:
    in_use = locate.private_prefix().name
    for build in locate.builds():
        if build.is_symlink():
            build.unlink()
        elif build.name != in_use:
            shutil.rmtree(build)


def _add(prefix: Path, packages: list[str]) -> None:
    conda_names = [_conda_name(name) for name in packages]
    try:
        installed = asyncio.run(_install(prefix, conda_names))
    except Exception as error:  # rattler's errors share no base class
        raise BackendError(
            f"{listing(packages)} could not be added from conda-forge: {error}\n"
            f"Check the spelling and the network. It is looked for as {listing(conda_names)}, and must suit the "
            "installed R. For a package that conda-forge lacks, use your own R, through GXEBRIDGE_R."
        ) from error
    library = _library(prefix)
    _check(prefix, [library.get(name.lower(), name) for name in packages])
    _mark_ready(prefix, installed, [*_added_packages(prefix), *packages])


def _conda_name(package: str) -> str:
    return f"r-{package.lower()}"


def _library(prefix: Path) -> dict[str, str]:
    """The installed R packages, by their names in lower case."""
    descriptions = (prefix / "lib" / "R" / "library").glob("*/DESCRIPTION")
    return {path.parent.name.lower(): path.parent.name for path in descriptions}


def _added_packages(prefix: Path) -> list[str]:
    """What the user has added, which a new build keeps. A damaged R may have lost that list."""
    try:
        return json.loads((prefix / locate.READY_MARKER).read_text(encoding="utf-8")).get("added", [])
    except (OSError, ValueError):
        return []


def _mark_ready(prefix: Path, installed: dict[str, str], added: list[str]) -> None:
    content = {"specs": SPECS, "added": added, "installed": installed}
    write_text(prefix / locate.READY_MARKER, json.dumps(content, indent=1))


async def _install(prefix: Path, specs: list[str]) -> dict[str, str]:
    """Install `specs`, with all that is there already held as it is. Returns each package's version."""
    import rattler

    downloads = prefix.parent / _DOWNLOADS
    present = [rattler.PrefixRecord.from_path(path) for path in (prefix / "conda-meta").glob("*.json")]
    records = await rattler.solve(
        ["conda-forge"],
        [*specs, *(record.name.normalized for record in present)],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        pinned_packages=present,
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


def _check(prefix: Path, packages: Sequence[str]) -> None:
    install = locate.RInstall(prefix / "bin" / "python", "private", prefix / "lib" / "R")
    code = "import sys, rpy2.rinterface as r; r.initr(); [r.baseenv['loadNamespace'](p) for p in sys.argv[1:]]"
    done = subprocess.run(
        [install.python, "-I", "-c", code, *packages],
        env=install.environment(),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise BackendError(f"R in {prefix} does not start with {', '.join(packages)}:\n{done.stderr[-2000:]}")

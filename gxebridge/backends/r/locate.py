"""Find the R to use: the one GXEBRIDGE_R names, then the private one, then the user's own."""

import importlib.util
import os
import shutil
import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import platformdirs

from gxebridge.errors import BackendError

READY_MARKER = "gxebridge-ready.json"
BUILD_STEM = "gxebridge-r-"
_LINKS = Path("/tmp")  # not TMPDIR: R remembers the path it was installed under, so the link must never move


@dataclass(frozen=True)
class RInstall:
    """A Python that has rpy2, and the R that it embeds."""

    python: Path
    source: str
    r_home: Path | None  # None leaves the search to rpy2

    @property
    def rscript(self) -> Path | None:
        program = self.r_home / "bin" / "Rscript" if self.r_home else shutil.which("Rscript")
        return Path(program) if program and Path(program).exists() else None

    def environment(self) -> dict[str, str]:
        """The variables to run this R with, free of the user's start-up files."""
        env = dict(os.environ)
        if self.r_home is not None:
            env = {name: value for name, value in env.items() if not name.startswith(("R_", "RPY2_"))}
            env |= {"R_HOME": str(self.r_home), "R_LIBS_USER": "NULL"}
            env["PATH"] = f"{self.python.parent}{os.pathsep}{env.get('PATH', '')}"
        # Chains get the cores, so BLAS must not. English keeps R's messages recognisable.
        return env | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LANGUAGE": "en"}


def home() -> Path:
    """The folder that holds the private R."""
    chosen = os.environ.get("GXEBRIDGE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("gxebridge")


def builds() -> list[Path]:
    """The folders of the private R in use, and of any whose set-up was cut short."""
    return list(home().glob(BUILD_STEM + "[0-9a-f]" * 8))


def private_prefix() -> Path:
    """Where the private R lives, by the path that it was installed under."""
    link = reachable_home() / "r"
    return link.parent / link.readlink() if link.is_symlink() else link


def reachable_home() -> Path:
    """A space in its path breaks R, so such a home is reached by a link."""
    folder = home()
    if " " not in str(folder):
        return folder
    link = _LINKS / f"gxebridge-{os.getuid()}-{sha256(bytes(folder)).hexdigest()[:12]}"
    try:
        link.symlink_to(folder)
    except FileExistsError:
        # Anyone can write to the temporary folder, and we run the programs behind this link.
        if not link.is_symlink() or link.readlink() != folder or link.lstat().st_uid != os.getuid():
            raise BackendError(
                f"{link} should be your link to {folder}, and is something else. "
                "Remove it, or set GXEBRIDGE_HOME to a path without spaces."
            ) from None
    return link


def private_is_ready() -> bool:
    return (home() / "r" / READY_MARKER).is_file()


def why_unavailable() -> str | None:
    """The reason R is ruled out, where installing it would not help."""
    if os.environ.get("GXEBRIDGE_R", "").lower() == "none":
        return "R is hidden by GXEBRIDGE_R=none"
    if sys.platform == "win32":
        return "the R backend does not run on Windows"
    return None


def find_r() -> RInstall | None:
    """The R to use, or None where there is none. It is not started."""
    if why_unavailable():
        return None
    named = os.environ.get("GXEBRIDGE_R")
    if named:
        python = Path(shutil.which(named) or named).expanduser().absolute()
        beside = python.parent.parent / "lib" / "R"
        return RInstall(python, "GXEBRIDGE_R", beside if beside.is_dir() else None)
    if private_is_ready():
        prefix = private_prefix()
        return RInstall(prefix / "bin" / "python", "private", prefix / "lib" / "R")
    if importlib.util.find_spec("rpy2") is not None:
        return RInstall(Path(sys.executable), "rpy2 in this Python", None)
    return None


def require_r() -> RInstall:
    install = find_r()
    if install is not None:
        return install
    reason = why_unavailable()
    if reason:
        raise BackendError(f"This needs R, but {reason}. Use the backend 'pymc' where there is a choice.")
    raise BackendError(
        "This needs R, which is not installed. Run `gxebridge setup-r`, "
        "or use the backend 'pymc' where there is a choice."
    )

"""The commands `setup-r` and `doctor`."""

import json
import os
import platform
from argparse import Namespace
from importlib import metadata
from pathlib import Path
from typing import Any

from gxebridge._version import __version__
from gxebridge.backends.r import locate
from gxebridge.backends.r.setup import R_PACKAGES, setup_r
from gxebridge.cli.main import say
from gxebridge.errors import BackendError

_LIBRARIES = ("pymc", "arviz", "numpy", "scipy", "pandas", "numba")


def setup(arguments: Namespace) -> int:
    print(f"R is ready in {setup_r(say, force=arguments.force)}")
    if chosen := os.environ.get("GXEBRIDGE_R"):
        say(f"GXEBRIDGE_R is set to {chosen!r}. Unset it to use this R.")
    return 0


def doctor(arguments: Namespace) -> int:
    """Exits with 0 whatever it finds: having no R is no failure."""
    found: dict[str, Any] = {"gxebridge": __version__, "python": platform.python_version(), "problems": []}
    for name in _LIBRARIES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = None
            found["problems"].append(f"{name} is missing. Install gxebridge again, with its dependencies.")
    found |= {
        "home": str(locate.home()),
        "r": None,
        "r_source": None,
        "rscript": None,
        "rpy2": None,
        "r_packages": {},
    }
    found["problems"] += _examine_r(found)
    if (r_home := os.environ.get("R_HOME")) and not Path(r_home, "library", "base").is_dir():
        harmless = " gxebridge's R does not depend on it." if found["r"] else ""
        found["problems"].append(
            f"R_HOME is {r_home!r}, which holds no R. Unset it, or set it to what `R RHOME` prints.{harmless}"
        )
    print(json.dumps(found, indent=2) if arguments.json else _described(found))
    return 0


def _examine_r(found: dict[str, Any]) -> list[str]:
    from gxebridge.backends.r.client import call

    install = None
    try:
        if reason := locate.why_unavailable():
            return [f"No R: {reason}. The PyMC backend works without it."]
        if (install := locate.find_r()) is None:
            state = "The set-up of R did not finish" if (locate.home() / "r").exists() else "R is not installed"
            return [f"{state}. Run `gxebridge setup-r` (520 MB to download), or use the PyMC backend."]
        found["r_source"] = install.source
        reply = call("gx_versions", {"packages": R_PACKAGES})
    except BackendError as error:
        remedy = {
            "private": "Run `gxebridge setup-r --force`.",
            "GXEBRIDGE_R": "GXEBRIDGE_R must be the path of a Python that has rpy2 and numpy. Correct or unset it.",
        }.get(
            install.source if install else "",
            f"Check R_HOME ({os.environ.get('R_HOME', 'not set')}), or run `gxebridge setup-r`.",
        )
        return [f"R does not start. {remedy}\n  {str(error).replace(' If this repeats, run `gxebridge doctor`.', '')}"]
    versions = {name: str(version[0]) for name, version in reply.value.items()}
    found |= {
        "r": versions["R"],
        "rpy2": reply.versions["rpy2"],
        "rscript": install.rscript and str(install.rscript),
    }
    found["r_packages"] = {name: versions.get(name) for name in R_PACKAGES}
    return [
        f'The R package {name} is missing. Run install.packages("{name}") in that R, or `gxebridge setup-r`.'
        for name in R_PACKAGES
        if name not in versions
    ]


def _described(found: dict[str, Any]) -> str:
    lines = [
        f"gxebridge {found['gxebridge']} on Python {found['python']}",
        "PyMC backend: " + ", ".join(f"{name} {found[name] or 'missing'}" for name in _LIBRARIES),
    ]
    if found["r"]:
        packages = ", ".join(f"{name} {version or 'missing'}" for name, version in found["r_packages"].items())
        lines += [f"R backend ({found['r_source']}): R {found['r']}, rpy2 {found['rpy2']}, {packages}"]
        lines += [f"Rscript: {found['rscript']}"]
    return "\n".join([*lines, *([f"Problem: {text}" for text in found["problems"]] or ["No problems found."])])

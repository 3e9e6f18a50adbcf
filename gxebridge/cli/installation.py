"""The commands `setup-r` and `doctor`."""

import json
import os
import platform
from argparse import Namespace
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from gxebridge.backends.r import locate
from gxebridge.backends.r.setup import R_PACKAGES, setup_r
from gxebridge.cli.common import say
from gxebridge.errors import BackendError
from gxebridge.support.version import __version__

_LIBRARIES = ("pymc", "arviz", "numpy", "scipy", "pandas", "numba")


@dataclass
class _RFindings:
    """The fields are keys of `doctor --json`."""

    r: str | None = None
    r_source: str | None = None
    rscript: str | None = None
    rpy2: str | None = None
    r_packages: dict[str, str | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def setup(arguments: Namespace) -> int:
    print(f"R is ready in {setup_r(say, force=arguments.force, packages=arguments.packages)}")
    chosen = os.environ.get("GXEBRIDGE_R")
    if chosen:
        say(f"GXEBRIDGE_R is set to {chosen!r}. Unset it to use this R.")
    return 0


def doctor(arguments: Namespace) -> int:
    """Exits with 0 whatever it finds: having no R is no failure."""
    libraries = {name: _version(name) for name in _LIBRARIES}
    missing = [name for name, version in libraries.items() if version is None]
    findings = _examine_r()
    findings.problems[:0] = [f"{name} is missing. Install gxebridge again, with its dependencies." for name in missing]
    r_home = os.environ.get("R_HOME")
    if r_home and not Path(r_home, "library", "base").is_dir():
        harmless = " gxebridge's R does not depend on it." if findings.r else ""
        findings.problems.append(
            f"R_HOME is {r_home!r}, which holds no R. Unset it, or set it to what `R RHOME` prints.{harmless}"
        )
    if arguments.json:
        versions = {"gxebridge": __version__, "python": platform.python_version(), **libraries}
        print(json.dumps({**versions, "home": str(locate.home()), **asdict(findings)}, indent=2))
    else:
        print(_described(libraries, findings))
    return 0


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _examine_r() -> _RFindings:
    from gxebridge.backends.r.client import call

    reason = locate.why_unavailable()
    if reason:
        return _RFindings(problems=[f"No R: {reason}. The PyMC backend works without it."])
    source = None
    try:
        install = locate.find_r()
        if install is None:
            begun = locate.builds() or (locate.home() / "r").exists()
            state = "The set-up of R did not finish" if begun else "R is not installed"
            advice = "Run `gxebridge setup-r` (520 MB to download), or use the PyMC backend."
            return _RFindings(problems=[f"{state}. {advice}"])
        source = install.source
        reply = call("gx_versions", {"packages": R_PACKAGES})
    except BackendError as error:
        cause = str(error).replace(" If this repeats, run `gxebridge doctor`.", "")
        return _RFindings(r_source=source, problems=[f"R does not start. {_remedy(source)}\n  {cause}"])
    versions = {name: str(version[0]) for name, version in reply.value.items()}
    return _RFindings(
        r=versions["R"],
        r_source=source,
        rscript=str(install.rscript) if install.rscript else None,
        rpy2=reply.versions["rpy2"],
        r_packages={name: versions.get(name) for name in R_PACKAGES},
        problems=[
            f'The R package {name} is missing. Run install.packages("{name}") in that R, or `gxebridge setup-r`.'
            for name in R_PACKAGES
            if name not in versions
        ],
    )


def _remedy(source: str | None) -> str:
    if source == "private":
        return "Run `gxebridge setup-r --force`."
    if source == "GXEBRIDGE_R":
        return "GXEBRIDGE_R must be the path of a Python that has rpy2 and numpy. Correct or unset it."
    return f"Check R_HOME ({os.environ.get('R_HOME', 'not set')}), or run `gxebridge setup-r`."


def _described(libraries: dict[str, str | None], findings: _RFindings) -> str:
    def listed(versions: dict[str, str | None]) -> str:
        return ", ".join(f"{name} {version or 'missing'}" for name, version in versions.items())

    lines = [f"gxebridge {__version__} on Python {platform.python_version()}", f"PyMC backend: {listed(libraries)}"]
    if findings.r:
        versions = {"R": findings.r, "rpy2": findings.rpy2, **findings.r_packages}
        lines += [f"R backend ({findings.r_source}): {listed(versions)}", f"Rscript: {findings.rscript}"]
    lines += [f"Problem: {text}" for text in findings.problems] or ["No problems found."]
    return "\n".join(lines)

"""Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gxebridge._version import __version__
from gxebridge.errors import BackendError, GxEError, GxEWarning, InputError, UnsupportedError

if TYPE_CHECKING:
    from gxebridge import coda, examples, rstanarm
    from gxebridge._loading import load
    from gxebridge.analyses.anova import anova
    from gxebridge.analyses.bisegmented.analysis import bisegmented
    from gxebridge.analyses.sampling import Sampling
    from gxebridge.backends.r.datasets import r_data
    from gxebridge.mcmcglmm.call import MCMCglmm
    from gxebridge.report.output import plot, write_report
    from gxebridge.results.fit import Fit
    from gxebridge.results.result import Result
    from gxebridge.trials.trial import Trial
    from gxebridge.validation.crosscheck import Crosscheck, crosscheck

# Names are loaded on first use, so that importing the package and `--help` stay instant.
_MODULES = ("coda", "examples", "rstanarm")
_HOMES = {
    "Crosscheck": "validation.crosscheck",
    "Fit": "results.fit",
    "MCMCglmm": "mcmcglmm.call",
    "Result": "results.result",
    "Sampling": "analyses.sampling",
    "Trial": "trials.trial",
    "anova": "analyses.anova",
    "bisegmented": "analyses.bisegmented.analysis",
    "crosscheck": "validation.crosscheck",
    "load": "_loading",
    "plot": "report.output",
    "r_data": "backends.r.datasets",
    "write_report": "report.output",
}

__all__ = [
    "BackendError",
    "Crosscheck",
    "Fit",
    "GxEError",
    "GxEWarning",
    "InputError",
    "MCMCglmm",
    "Result",
    "Sampling",
    "Trial",
    "UnsupportedError",
    "__version__",
    "anova",
    "bisegmented",
    "coda",
    "crosscheck",
    "examples",
    "load",
    "plot",
    "r_data",
    "rstanarm",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

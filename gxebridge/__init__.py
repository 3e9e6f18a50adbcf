"""Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gxebridge._version import __version__
from gxebridge.errors import BackendError, GxEError, GxEWarning, InputError, UnsupportedError

if TYPE_CHECKING:
    from gxebridge import coda, examples, psych, rstanarm, testing
    from gxebridge._loading import load
    from gxebridge._pedigree import inverseA
    from gxebridge.analyses.ammi.analysis import ammi
    from gxebridge.analyses.anova import anova
    from gxebridge.analyses.audpc import audpc
    from gxebridge.analyses.bisegmented.analysis import bisegmented
    from gxebridge.analyses.blup.analysis import blup
    from gxebridge.analyses.correlations.analysis import correlations
    from gxebridge.analyses.interactions.analysis import interactions
    from gxebridge.analyses.kinship import kinship
    from gxebridge.analyses.nitrogen import nitrogen_indices
    from gxebridge.analyses.pca.analysis import pca
    from gxebridge.analyses.progress.analysis import progress
    from gxebridge.analyses.recommend.analysis import recommend
    from gxebridge.analyses.sampling import Sampling
    from gxebridge.analyses.select.analysis import select
    from gxebridge.backends.r.datasets import r_data
    from gxebridge.batch.run import run_many
    from gxebridge.calibration.run import calibrate
    from gxebridge.mcmcglmm.call import MCMCglmm
    from gxebridge.report.output import plot, write_report
    from gxebridge.results.fit import Fit
    from gxebridge.results.result import Result
    from gxebridge.running.script import run_script
    from gxebridge.trials.trial import Trial
    from gxebridge.validation.crosscheck import Crosscheck, crosscheck

# Names are loaded on first use, so that importing the package and `--help` stay instant.
_MODULES = ("coda", "examples", "psych", "rstanarm", "testing")
_HOMES = {
    "Crosscheck": "validation.crosscheck",
    "Fit": "results.fit",
    "MCMCglmm": "mcmcglmm.call",
    "Result": "results.result",
    "Sampling": "analyses.sampling",
    "Trial": "trials.trial",
    "ammi": "analyses.ammi.analysis",
    "anova": "analyses.anova",
    "audpc": "analyses.audpc",
    "bisegmented": "analyses.bisegmented.analysis",
    "blup": "analyses.blup.analysis",
    "calibrate": "calibration.run",
    "correlations": "analyses.correlations.analysis",
    "crosscheck": "validation.crosscheck",
    "interactions": "analyses.interactions.analysis",
    "inverseA": "_pedigree",
    "kinship": "analyses.kinship",
    "load": "_loading",
    "nitrogen_indices": "analyses.nitrogen",
    "pca": "analyses.pca.analysis",
    "plot": "report.output",
    "progress": "analyses.progress.analysis",
    "r_data": "backends.r.datasets",
    "recommend": "analyses.recommend.analysis",
    "run_many": "batch.run",
    "run_script": "running.script",
    "select": "analyses.select.analysis",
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
    "ammi",
    "anova",
    "audpc",
    "bisegmented",
    "blup",
    "calibrate",
    "coda",
    "correlations",
    "crosscheck",
    "examples",
    "interactions",
    "inverseA",
    "kinship",
    "load",
    "nitrogen_indices",
    "pca",
    "plot",
    "progress",
    "psych",
    "r_data",
    "recommend",
    "rstanarm",
    "run_many",
    "run_script",
    "select",
    "testing",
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

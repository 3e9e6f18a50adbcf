"""Each analysis's report is the module of its name.

It has TITLE, FIGURES, `sections(result, trait)` and `methods(result)`. A figure's function returns None where the
result has nothing for it to show. With `JOINT = True` the traits share one chapter, and `trait` is None.
"""

from importlib import import_module
from types import ModuleType

from gxebridge.errors import InputError
from gxebridge.results.result import Result

ANALYSES = (
    "anova", "bisegmented", "interactions", "progress", "ammi", "correlations", "pca", "blup", "select", "recommend",
)  # fmt: skip


def report_of(result: Result) -> ModuleType:
    if not isinstance(result, Result):
        raise InputError(
            f"This takes the Result of an analysis, not {type(result).__name__}. For a Fit, use ArviZ on fit.idata."
        )
    if result.analysis not in ANALYSES:
        raise InputError(f"This version has no report for {result.analysis!r}. Upgrade gxebridge.")
    return import_module(f"gxebridge.report.{result.analysis}")


def is_joint(analysis: str) -> bool:
    return getattr(import_module(f"gxebridge.report.{analysis}"), "JOINT", False)

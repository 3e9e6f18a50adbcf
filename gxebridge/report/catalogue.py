"""Each analysis's report: a module with TITLE, FIGURES, `sections(result, trait)` and `methods(result)`."""

from types import ModuleType

from gxebridge.errors import InputError
from gxebridge.report import anova, bisegmented
from gxebridge.results.result import Result

_REPORTS = {"anova": anova, "bisegmented": bisegmented}


def report_of(result: Result) -> ModuleType:
    if not isinstance(result, Result):
        raise InputError(
            f"This takes the Result of an analysis, not {type(result).__name__}. For a Fit, use ArviZ on fit.idata."
        )
    if result.analysis not in _REPORTS:
        raise InputError(f"This version has no report for {result.analysis!r}. Upgrade gxebridge.")
    return _REPORTS[result.analysis]

"""Each analysis's report is the module of its name.

It has TITLE, TABLES, FIGURES, `sections(result, trait)` and `methods(result)`. A figure's function returns None
where the result has nothing for it to show.
With `JOINT = True` the traits share one chapter, and `trait` is None.
With `SIGNED = True` it is a committee's document: `scope(result)` stands under its title, and it has a place to sign.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

import gxebridge
from gxebridge import report
from gxebridge.errors import InputError
from gxebridge.results.result import Result

# A report module that bears a public name is an analysis's.
ANALYSES = tuple(module.name for module in pkgutil.iter_modules(report.__path__) if module.name in dir(gxebridge))


def _module_of(analysis: str) -> ModuleType:
    return import_module(f"gxebridge.report.{analysis}")


def tables_of(analysis: str) -> list[str]:
    """Every table that it may write, so that a command can refuse to replace a user's file before it starts."""
    return [*_module_of(analysis).TABLES, "crosscheck"]


def report_of(result: Result) -> ModuleType:
    if not isinstance(result, Result):
        raise InputError(
            f"This takes the Result of an analysis, not {type(result).__name__}. For a Fit, use ArviZ on fit.idata."
        )
    if result.analysis not in ANALYSES:
        raise InputError(f"This version has no report for {result.analysis!r}. Upgrade gxebridge.")
    return _module_of(result.analysis)


def is_signed(analysis: str) -> bool:
    return getattr(_module_of(analysis), "SIGNED", False)


def is_joint(analysis: str) -> bool:
    return getattr(_module_of(analysis), "JOINT", False)

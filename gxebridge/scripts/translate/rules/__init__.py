"""A rule for each R function that has a translation. Importing a module registers its rules."""

from gxebridge.scripts.translate.rules import (
    algebra,
    diagnostics,
    factors,
    files,
    fits,
    formulas,
    indexing,
    lists,
    names,
    operators,
    printing,
    regressions,
    saved,
    statistics,
    tables,
    vectors,
)

__all__ = [
    "algebra",
    "diagnostics",
    "factors",
    "files",
    "fits",
    "formulas",
    "indexing",
    "lists",
    "names",
    "operators",
    "printing",
    "regressions",
    "saved",
    "statistics",
    "tables",
    "vectors",
]

"""Each analysis's report is the module of its name.

It has TITLE, FIGURES, `sections(result, trait)` and `methods(result)`. A figure's function returns None where the
result has nothing for it to show. With `JOINT = True` the traits share one chapter, and `trait` is None.
"""

from importlib import import_module
from types import ModuleType

from gxebridge.errors import InputError
from gxebridge.results.result import Result

# Every table that each may write, so that a command can refuse to replace a user's file before it starts.
_ANOVA, _SAMPLED = "anova anova_by_environment environments hartley", "convergence heidel"
_TABLES = {
    "anova": _ANOVA,
    "bisegmented": f"coefficients classes ols cell_means geweke left_out priors {_ANOVA}",
    "interactions": "dic variances treatment_means treatment_differences genotype_means genotype_differences "
    f"{_SAMPLED}",
    "progress": f"slopes intercepts comparisons means trend {_SAMPLED}",
    "ammi": f"axes effects scores stability adaptations variances classical {_ANOVA} {_SAMPLED}",
    "correlations": f"correlations genotype_correlations between_treatments {_SAMPLED}",
    "pca": f"components loadings scores {_SAMPLED}",
    "blup": "parameters blups assumptions",
    "select": "recommended ranking gains direct coincidence spearman trait_correlations skipped heritabilities "
    "adequacy eigenvalues loadings scores parameters blups assumptions",
    "recommend": "decisions pairwise stability gge winners variances thresholds sensitivity scenarios "
    "adjusted_means by_year by_site field predictions genetic_correlations "
    f"{_ANOVA} {_SAMPLED}",
}
ANALYSES = tuple(_TABLES)


def tables_of(analysis: str) -> list[str]:
    return [*_TABLES[analysis].split(), "crosscheck"]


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

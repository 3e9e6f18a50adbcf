"""Warnings that a Gaussian model does not suit a trait."""

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.results.provenance import Notes

_FEW_SCORES = 10
_PILED_UP = 0.15  # the share of the plots at one end of the scale
_NEAR_AN_END = 0.02  # of the scale
_SILENCED = 0.15  # of the mean weight


def warn_of_the_family(y: pd.Series, trait: str, notes: Notes) -> None:
    advice = _family_needed(y)
    if advice:
        notes.warn(f"{trait} {advice}: a Gaussian model can misjudge such a trait badly.")


def _family_needed(y: pd.Series) -> str | None:
    if y.min() < 0:
        return None
    if y.nunique() <= _FEW_SCORES and len(y) > 3 * y.nunique() and (2 * y % 1 == 0).all():
        return (
            f"has only {y.nunique()} distinct values. "
            "Analyse it in the ordinal family if those are scores, or in the Poisson if counts"
        )
    whole = 1 if y.max() <= 1 else 100
    at_an_end = max((y <= _NEAR_AN_END * y.max()).mean(), y.between((1 - _NEAR_AN_END) * whole, whole).mean())
    if at_an_end < _PILED_UP:
        return None
    if (y % 1 == 0).all():
        return (
            "looks like counts or percentages, many at one end. "
            "Analyse it in the Poisson, binomial or proportion family"
        )
    advice = "looks like a share, often near 0 or the whole. Analyse it in the proportion family"
    return advice if y.max() <= 100 else None


def warn_of_a_silenced_environment(
    plots: pd.DataFrame, variances: pd.DataFrame, classical: Tables, trait: str, notes: Notes
) -> None:
    """A large error variance takes away an environment's weight, even where its genotypes differ most."""
    cells = plots.groupby(["environment", "genotype"], observed=True)["y"].agg(["mean", "size"]).groupby("environment")
    spread = cells["mean"].std().rename(str)
    medians = variances.set_index("component")["median"]
    errors = medians[[f"residual[{name}]" for name in spread.index]].to_numpy()
    interaction = medians[medians.index.str.startswith("genotype:")].mean() if len(medians) > len(errors) + 1 else 0
    weights = pd.Series(1 / (np.nan_to_num(interaction) + errors / cells["size"].mean().to_numpy()), spread.index)
    loudest = spread.fillna(0).idxmax()
    tests = classical["anova_by_environment"].query("source == 'genotype'").set_index("environment")["p"].rename(str)
    share = weights[loudest] / weights.mean()
    if share < _SILENCED and not tests.get(loudest, np.nan) > 0.01:
        notes.warn(
            f"{trait}: the genotypes differ most in {loudest!r}, but its own large error variance silences it: it has "
            f"{share:.1%} of an average environment's weight. If the error grows with the trait, as with disease, use "
            "a family other than the Gaussian. Otherwise compare with an analysis that pools the error variances."
        )

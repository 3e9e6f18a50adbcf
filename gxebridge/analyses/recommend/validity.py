"""Was each trial sound?"""

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.common import Tables
from gxebridge.trials.factors import combined
from gxebridge.trials.trial import Trial, book_of


def validity(trial: Trial, plots: pd.DataFrame, classical: Tables) -> pd.DataFrame:
    """Each environment's summary, with the heritability of its genotype means, 1 − 1/F, its lost plots and its LSD.

    The least significant difference is at 5%, for genotypes with the median number of plots.
    """
    table = classical["environments"].set_index("environment")
    tests = classical["anova_by_environment"].query("source == 'genotype'").set_index("environment")["f"]
    table["heritability"] = (1 - 1 / tests).clip(lower=0)
    replicated = bool(plots.duplicated(["environment", "genotype"]).any())
    table["lost"] = (_sown(trial, replicated=replicated) - table["plots"]).reindex(table.index).astype(int)
    replicates = plots.groupby(["environment", "genotype"], observed=True).size().groupby("environment").median()
    t = special.stdtrit(table["residual_df"].to_numpy(dtype=float), 0.975)
    table["lsd"] = t * np.sqrt(2 * table["residual_ms"] / replicates.rename(str))
    if "zone" in plots:
        table.insert(0, "zone", plots.groupby("environment", observed=True)["zone"].first().astype(str).to_numpy())
    return table.reset_index()


def _sown(trial: Trial, *, replicated: bool) -> pd.Series:
    """A genotype that was sown has at least the usual number of plots, whether or not the lost ones have rows."""
    layout = book_of(trial).layout
    places = [layout[role] for role in ("environment", "treatment") if role in layout]
    place = np.asarray(combined(places)) if places else np.full(len(layout), "all")
    rows = layout.groupby([place, "genotype"], observed=True).size()
    usual = rows.groupby(level=0).transform(lambda own: own.mode().max())
    if not replicated:  # the few repeated rows of a table of means were averaged
        rows = usual
    return np.maximum(rows, usual).groupby(level=0).sum()

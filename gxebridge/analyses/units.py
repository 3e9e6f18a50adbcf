"""Traits side by side, on plots or on genotype means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of

ALL = "all"  # stands for the treatment in a trial that has none
UNITS = ("plot", "genotype")


def by_treatment(plots: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if "treatment" not in plots:
        return {ALL: plots}
    return {str(level): own for level, own in plots.groupby("treatment", observed=True)}


def genotype_means(plots: pd.DataFrame, trait: str) -> pd.Series:
    """Each genotype's mean of cell means or, where cells are empty, its least-squares mean."""
    cells = plots.groupby([name for name in ("genotype", "environment") if name in plots], observed=True)["y"].mean()
    cells = cells.reset_index()
    if "environment" in cells:
        levels, codes = np.unique(cells["environment"].cat.codes, return_inverse=True)
        fitted = two_way(cells["y"].to_numpy(), cells["genotype"].cat.codes.to_numpy(), codes)
        if fitted.column_parts.any():
            apart = cells["environment"].cat.categories[levels[fitted.column_parts > 0]]
            raise InputError(
                f"The trial of {trait!r} falls into disconnected parts: no genotype links {listing(apart)} with the "
                "other environments, so their genotypes can't be compared. Analyse the parts separately."
            )
        cells["y"] -= fitted.column_effects[codes]
    means = cells.groupby("genotype", observed=True)["y"].mean()
    return means.set_axis(means.index.astype(str))


def spans_environments(by_trait: Mapping[str, pd.DataFrame]) -> bool:
    return any("environment" in plots and plots["environment"].nunique() > 1 for plots in by_trait.values())


def side_by_side(
    trial: Trial, by_trait: Mapping[str, pd.DataFrame], unit: str, notes: Notes
) -> dict[str, pd.DataFrame]:
    """For each treatment, a column per trait and a row per unit, indexed by genotype. Gaps are NaN."""
    columns: dict[str, dict[str, pd.Series]] = {}
    for trait, plots in by_trait.items():
        rows = np.flatnonzero(book_of(trial).numbers(trait).notna())
        for level, own in by_treatment(plots.set_axis(rows)).items():
            values = own["y"].set_axis([own["genotype"].astype(str), own.index])
            columns.setdefault(level, {})[trait] = genotype_means(own, trait) if unit == "genotype" else values
    if unit == "plot" and spans_environments(by_trait):
        notes.add(
            "Plots are pooled over environments, so differences between environments count too, and the intervals "
            "treat a genotype's plots as independent. For how the genotypes vary, use --unit genotype."
        )
    tables = {level: pd.DataFrame(own).reindex(columns=list(by_trait)) for level, own in columns.items()}
    return {level: table.set_axis(table.index.get_level_values(0)) for level, table in tables.items()}

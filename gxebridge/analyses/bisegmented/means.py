"""Genotype means per environment, the environmental index, and the least-squares lines through them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.models.stability import predictors
from gxebridge.numerics.linear import Regression, regress, two_way

SEGMENTS = {"bisegmented": 2, "eberhart_russell": 1}
_ONE_SLOPE = "The one-slope model needs only three environments: --model eberhart_russell."


@dataclass(frozen=True, eq=False)
class Line:
    """One genotype's data and least-squares fit."""

    x: np.ndarray
    y: np.ndarray
    replicates: float  # the harmonic mean of the plots in its cells
    ols: Regression


@dataclass(frozen=True, eq=False)
class Means:
    cells: pd.DataFrame  # genotype, environment, index, mean, plots
    index: pd.Series  # by environment
    grand_mean: float
    segments: int
    lines: dict[str, Line]
    unfit: dict[str, str]  # the reason, by genotype

    @property
    def unit(self) -> float:
        return float(self.cells["mean"].abs().mean()) / 100

    @property
    def coefficients(self) -> list[str]:
        return ["b0", "b1", "b2"][: self.segments + 1]

    def predictors(self, index: np.ndarray) -> np.ndarray:
        return predictors(index, self.segments, self.index[self.index > 0].mean())


def means_of(plots: pd.DataFrame, segments: int, trait: str) -> Means:
    """The index is the least-squares environment effect: with no empty cell, its mean less the grand mean."""
    grouped = plots.groupby(["genotype", "environment"], observed=True)["y"]
    cells = grouped.agg(mean="mean", plots="size").reset_index()
    environment = cells["environment"].cat.remove_unused_categories()
    names = environment.cat.categories
    codes = environment.cat.codes.to_numpy()
    y = cells["mean"].to_numpy()
    if len(names) < segments + 2:
        model = "Bisegmented regression needs at least 4" if segments == 2 else "This regression needs at least 3"
        raise InputError(
            f"Too few environments: {trait!r} has values in {len(names)} ({listing(names)}). {model}. "
            + (_ONE_SLOPE if segments == 2 else "The command `anova` works with fewer.")
        )
    additive = two_way(y, cells["genotype"].cat.codes.to_numpy(), codes)
    if additive.column_parts.max() > 0:
        apart = additive.column_parts == additive.column_parts[0]
        raise InputError(
            f"For {trait!r}, the environments {listing(names[apart])} share no genotype with "
            f"{listing(names[~apart])}, so they can't be put on one index. Analyse the parts separately."
        )
    # An environment exactly at the mean is unfavourable, whatever rounding makes of its zero.
    index = np.where(np.abs(additive.column_effects) > 1e-12 * np.abs(y).max(), additive.column_effects, 0.0)
    if not index.any():
        raise InputError(f"{trait!r} has the same mean in every environment, so there is no index to regress on.")
    reason = _obstacle(index, segments)
    if reason:
        raise InputError(f"Bisegmented regression can't be fitted to {trait!r}: the trial has {reason}. {_ONE_SLOPE}")
    cells.insert(2, "index", index[codes])
    x = predictors(index, segments, index[index > 0].mean())[codes]
    lines = {}
    unfit = {}
    for genotype, rows in cells.groupby("genotype", observed=True).indices.items():
        reason = _obstacle(x[rows, 1], segments)
        if reason:
            unfit[genotype] = reason
        else:
            replicates = 1 / (1 / cells["plots"].to_numpy()[rows]).mean()
            lines[genotype] = Line(x[rows], y[rows], replicates, regress(x[rows], y[rows]))
    if not lines:
        raise InputError(
            f"No genotype has values of {trait!r} in enough environments for its own line. "
            + (
                f"Each needs four, with two favourable and one not. {_ONE_SLOPE}"
                if segments == 2
                else "Each needs three."
            )
        )
    grand_mean = float((cells["mean"] - cells["index"]).groupby(cells["genotype"], observed=True).mean().mean())
    cells = cells.astype({"genotype": str, "environment": str})
    return Means(cells, pd.Series(index, names), grand_mean, segments, lines, unfit)


def _obstacle(index: np.ndarray, segments: int) -> str | None:
    if len(index) < segments + 2:
        return f"too few environments ({len(index)})"
    telling = index[index > 0] if segments == 2 else index
    if len(telling) < 2:
        return "too few favourable environments (two are needed)"
    if np.ptp(telling) <= 1e-9 * np.abs(index).max():
        return "the same index in all its " + ("favourable environments" if segments == 2 else "environments")
    if segments == 2 and len(telling) == len(index):
        return "no unfavourable environment"
    return None


def ols_table(means: Means) -> pd.DataFrame:
    """The table that `earlier` also takes."""
    rows = [
        [genotype, *line.ols.coefficients, *line.ols.standard_errors, line.ols.rss, line.ols.df, line.ols.r2]
        for genotype, line in means.lines.items()
    ]
    names = means.coefficients
    return pd.DataFrame(rows, columns=["genotype", *names, *(f"se_{name}" for name in names), "rss", "df", "r2"])

"""The sample variogram of a field's residuals (Gilmour, Cullis & Verbyla 1997, JABES 2:269)."""

import numpy as np
import pandas as pd
import scipy  # scipy.signal is slow to import, and loads on first use

from gxebridge.analyses.reml.description import POSITIONS
from gxebridge.errors import InputError
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.structures.ar1 import AR1
from gxebridge.models.rsyntax import Name


def axes_of(model: MixedModel) -> tuple[str, str] | None:
    """The columns of the positions: by their usual names, or else those of a term with two that are correlated."""
    named = [[name for name in model.frame if name.lower() in usual] for usual in POSITIONS.values()]
    if all(named):
        return named[0][0], named[1][0]
    for term in (*model.residual, *model.terms):
        if len(term.factors) == 2 and any(isinstance(own, AR1) for own in term.correlations):
            return term.factors[0], term.factors[1]
    return None


def has_fields(model: MixedModel) -> bool:
    """Whether the model tells where each plot lies, and in which field."""
    axes = axes_of(model)
    sections = {term.within for term in (*model.residual, *model.terms) if term.within}
    return axes is not None and not model.frame[list({*axes, *sections})].dropna().duplicated().any()


def fields(model: MixedModel, residuals: np.ndarray, within: str | None) -> dict[str, np.ndarray]:
    """Each field's residuals as a grid, with NaN where there is no plot. A field has one trait."""
    axes = axes_of(model)
    if axes is None:
        raise InputError("A variogram needs positions. Give the data the columns `row` and `column`.")
    evaluator = model.evaluator
    within = within or next((term.within for term in (*model.residual, *model.terms) if term.within), None)
    if within is not None and within not in model.frame:
        raise InputError(f"within must be a factor of the model, and {within!r} is none.")
    names = [*(["trait"] if len(model.traits) > 1 else []), *([within] if within else [])]
    sections = pd.DataFrame({name: evaluator.factor(Name(name)).astype(str).to_numpy() for name in names})
    labels = sections.agg(", ".join, axis=1).to_numpy() if names else np.full(len(residuals), "all")
    is_placed = evaluator.frame[list(axes)].notna().all(axis=1).to_numpy()
    grids = {}
    for label in pd.unique(labels[is_placed]):
        is_own = (labels == label) & is_placed
        positions = [evaluator.factor(Name(name))[is_own] for name in axes]
        rows, columns = (AR1(name).axis(own, own).membership for name, own in zip(axes, positions, strict=True))
        if (rows.T @ columns).max() > 1:
            raise InputError("Several plots share a position. Name the factor that tells the fields apart as `within`.")
        grids[label] = np.full((rows.shape[1], columns.shape[1]), np.nan)
        grids[label][rows.indices, columns.indices] = residuals[is_own]
    return grids


def variogram(grid: np.ndarray) -> pd.DataFrame:
    """Half the mean square of the differences at each distance, on either diagonal."""
    is_there = (~np.isnan(grid)).astype(float)
    values = np.nan_to_num(grid)
    rows, columns = grid.shape

    def by_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        sums = scipy.signal.correlate(first, second)
        sums = sums[rows - 1 :] + sums[rows - 1 :: -1]
        return sums[:, columns - 1 :] + sums[:, columns - 1 :: -1]

    counts = by_distance(is_there, is_there).round()
    halves = by_distance(values**2, is_there) - by_distance(values, values)
    row, column = np.nonzero(counts)
    repeats = 2 * (1 + (row == 0)) * (1 + (column == 0))
    table = {"rows_apart": row, "columns_apart": column, "pairs": (counts[row, column] / repeats).astype(int)}
    return pd.DataFrame(table | {"semivariance": halves[row, column] / counts[row, column]})[1:]

"""From plots to an AMMI model that they can support."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses.ammi.evidence import established_axes
from gxebridge.errors import InputError, listing
from gxebridge.models.ammi import AmmiModel
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes

MOST_AXES = 8  # by default


def model_of(plots: pd.DataFrame, axes: int, error_variance: float | None) -> AmmiModel:
    factors = (plots["genotype"], plots["environment"], plots.get("block", plots["environment"]))
    genotype, environment, block = (factor.cat.codes.to_numpy(dtype=np.int64) for factor in factors)
    return AmmiModel(plots["y"].to_numpy(), genotype, environment, block, axes, error_variance)


def checked_model(
    plots: pd.DataFrame, trait: str, axes: int | None, error_variance: float | None, notes: Notes
) -> AmmiModel:
    g = plots["genotype"].nunique()
    a = plots["environment"].nunique()
    if a < 2:
        raise InputError(f"{trait!r} has values in one environment only, so there is no interaction to describe.")
    full = min(g, a) - 1
    if axes is not None and axes > full:
        raise InputError(
            f"{g} genotypes in {a} environments have at most {full} {'axis' if full == 1 else 'axes'} of interaction "
            f"for {trait!r}, not {axes}. Lower --axes."
        )
    model = model_of(plots, axes or min(full, MOST_AXES), error_variance)
    _check_cells(model, plots, trait, notes)
    if model.counts.max() > 1 and error_variance is not None:
        raise InputError(f"{trait!r} has replicates, which give its error. --error-variance is for a table of means.")
    if error_variance is None and axes is None and model.counts.max() == 1:
        # Fitting axes of noise would leave only its smallest part to stand for the error.
        model = replace(model, axes=max(established_axes(model, model.axes), 1))
    if error_variance is None:
        _check_error(model, trait, notes)
    return model


def _check_cells(model: AmmiModel, plots: pd.DataFrame, trait: str, notes: Notes) -> None:
    g, a = model.shape
    empty = int((model.counts == 0).sum())
    for role in (role for role in ("environment", "block") if role in plots):
        parts = two_way(model.y, model.genotype, getattr(model, role)).column_parts
        if parts.any():
            raise InputError(
                f"The trial of {trait!r} falls into disconnected parts: no genotype links the {role}s "
                f"{listing(plots[role].cat.categories[parts > 0])} with the others. Analyse the parts separately."
            )
    if 2 * empty >= (g - 1) * (a - 1) and empty:
        raise InputError(
            f"{empty:,} of the {g * a:,} cells of {trait!r} are empty, which hides over half of the interaction. Keep "
            "the genotypes and environments that were mostly tested together, or use recommend."
        )
    if empty:
        say = notes.warn if empty > 0.1 * g * a else notes.add
        say(f"{trait}: {empty} of {g * a} cells are empty. The model fills them in, and the intervals allow for that.")


def _check_error(model: AmmiModel, trait: str, notes: Notes) -> None:
    """With no error left once all is fitted, σ² would have no posterior."""
    g, a = model.shape
    empty = int((model.counts == 0).sum())
    scale = 1e-20 * float(model.y @ model.y)
    within = two_way(model.y, model.genotype * a + model.environment, model.block)
    if within.rank < len(model.y):
        if within.rss <= scale:
            raise InputError(
                f"The replicates of {trait!r} agree exactly, so they show no error. If they are copies of a mean, "
                "keep one row per cell and give --error-variance."
            )
        return
    spent = empty + len(model.block_environment) - a
    possible = sum((g - 1 - t) * (a - 1 - t) > spent for t in range(1, min(g, a)))
    if model.axes > possible:
        fewer = f", or fit at most {possible} with --axes" if possible else ""
        raise InputError(
            f"{trait!r} has no replicates, and {model.axes} {'axis leaves' if model.axes == 1 else 'axes leave'} "
            f"nothing to estimate the error from. Give the error variance of a mean with --error-variance{fewer}."
        )
    if np.sum(model.least_squares.singular_values[model.axes :] ** 2) <= scale:
        raise InputError(
            f"The means of {trait!r} have no interaction beyond the fitted axes, if any, so they show no error. "
            "Give the error variance of a mean with --error-variance."
        )
    notes.add(f"{trait}: with no replicates, the interaction beyond the fitted axes serves as the error.")

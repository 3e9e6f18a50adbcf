"""Which values are paired, and which pairs the model can't take."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

LEAST_PAIRS = 4


def between_treatments(plots: pd.DataFrame, unit: str) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    """Each environment, two treatments, and a genotype's values under both.

    Plots pair up by the order of their blocks. Without blocks, nothing says which belong together: means are used.
    """
    plots = plots if "environment" in plots else plots.assign(environment="all")
    keys = ["genotype"]
    if unit == "plot" and "block" in plots:
        within = [plots["environment"], plots["treatment"]]
        plots = plots.assign(place=plots["block"].cat.codes.groupby(within, observed=True).rank(method="dense"))
        keys.append("place")
    for environment, own in plots.groupby("environment", observed=True):
        wide = own.groupby([*keys, "treatment"], observed=True)["y"].mean().unstack()
        for x, y in combinations(own["treatment"].cat.categories.intersection(wide.columns, sort=False), 2):
            yield str(environment), str(x), str(y), wide[[x, y]]


def obstacle(pairs: np.ndarray) -> str | None:
    """Why the pairs have no usable posterior. With many ties, a t shrinks onto them without limit."""
    n = len(pairs)
    if n < LEAST_PAIRS:
        return f"there are {n} complete pairs, and {LEAST_PAIRS} are needed"
    if max(np.unique(column, return_counts=True)[1].max() for column in pairs.T) > 0.6 * n:
        return "over 60% of one side's values are the same, which the model for continuous values can't take"
    if np.unique(pairs, axis=0, return_counts=True)[1].max() > max(0.3 * n, 1):
        return "over 30% of the pairs are the same, which the model for continuous values can't take"
    return None


def exact(pairs: np.ndarray) -> float | None:
    """±1 if one side is a linear function of the other."""
    r = np.corrcoef(pairs.T)[0, 1]
    return float(np.sign(r)) if 1 - abs(r) < 1e-10 else None

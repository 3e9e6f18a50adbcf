"""Environments or plots whose values are in other units than the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import place_of
from gxebridge.trials.table import row_list

# No yield of the published trials comes near these: see the sweep in tests/trials/test_no_false_alarms.py.
_SURE_GAP = 25  # between the sizes of two groups of places, with no place between them
_LIKELY_GAP = 6  # the same, where that is twice the span of the others, and the odd ones are no more variable
_USUAL_SPAN = 4  # from the poorest site to the best, where there is only one other to go by
_FEWEST = 3  # distinct values on either side of a gap between plots
_SKEWED = 0.8  # a CV above which sizes differ by nature, as a disease's do from site to site


def other_units(plots: pd.DataFrame) -> Iterator[Finding]:
    """Treatments may differ by any amount, so each is compared with itself."""
    parts = plots.groupby("treatment", observed=True) if "treatment" in plots else [("", plots)]
    for _, part in parts:
        found = _places_apart(part["y"], place_of(part)) or _plots_apart(part["y"], place_of(part))
        if found is not None:
            yield found


def _places_apart(y: pd.Series, group: pd.Categorical) -> Finding | None:
    by_group = y.abs().groupby(group, observed=True)
    table = pd.DataFrame({"size": by_group.quantile(0.75), "cv": by_group.std() / by_group.mean()})
    table = table[(table["size"] > 0) & (by_group.size() > 1)].sort_values("size")
    if len(table) < 2:
        return None
    gaps = table["size"].to_numpy()[1:] / table["size"].to_numpy()[:-1]
    cut = int(gaps.argmax()) + 1
    odd, rest = sorted((table[cut:], table[:cut]), key=len)
    cvs = sorted((odd["cv"].median(), rest["cv"].median()))
    if y.min() >= 0 and cvs[1] > _SKEWED and (cvs[1] > 2 * cvs[0] or gaps.max() < 2 * _SURE_GAP):
        return None
    span_of_rest = rest["size"].max() / rest["size"].min() if len(rest) > 1 else _USUAL_SPAN
    is_likely = gaps.max() >= max(_LIKELY_GAP, 2 * span_of_rest) and cvs[1] < min(2 * cvs[0], _SKEWED / 2)
    if gaps.max() < _SURE_GAP and not is_likely:
        return None
    return _finding(y, np.asarray(group.isin(odd.index)), group)


def _plots_apart(y: pd.Series, place: pd.Categorical) -> Finding | None:
    """A block, a genotype or a page of the field book. A lone value is a slip, and is left to the check of outliers."""
    sizes = np.unique(y[y > 0])
    gaps = (sizes[1:] / sizes[:-1])[_FEWEST - 1 : 1 - _FEWEST]
    if y.min() < 0 or gaps.max(initial=0) < _SURE_GAP:
        return None
    large = (y >= sizes[gaps.argmax() + _FEWEST]).to_numpy()
    return _finding(y, large if 2 * large.sum() <= len(y) else ~large & (y > 0).to_numpy(), place)


def _finding(y: pd.Series, odd: np.ndarray, group: pd.Categorical) -> Finding:
    return Finding(
        "units",
        f"the values in {listing(group[odd].unique())} ({row_list(y.index[odd].unique())}) are about "
        f"{y[odd].abs().median():.4g}, and elsewhere about {y[~odd].abs().median():.4g}. If they are in other units, "
        "convert them.",
    )

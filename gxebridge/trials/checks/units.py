"""Environments or blocks whose values are in other units than the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import groups, place_of
from gxebridge.trials.table import row_list

# No yield of the published trials comes near these: see the sweep in tests/test_no_false_alarms.py.
_SURE_GAP = 25  # between the sizes of two groups of places, with no place between them
_LIKELY_GAP = 6  # the same, where that is twice the span of the others, and the odd ones are no more variable
_USUAL_SPAN = 4  # from the poorest site to the best, where there is only one other to go by
_SKEWED = 0.8  # a CV above which sizes differ by nature, as a disease's do from site to site


def other_units(plots: pd.DataFrame) -> Iterator[Finding]:
    """Treatments may differ by any amount, so each is compared with itself."""
    parts = plots.groupby("treatment", observed=True) if "treatment" in plots else [("", plots)]
    for _, part in parts:
        found = _apart(part["y"], place_of(part))
        if found is None and "block" in part:
            found = _blocks_apart(part)
        if found is not None:
            yield found


def _apart(y: pd.Series, group: pd.Categorical) -> Finding | None:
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


def _blocks_apart(plots: pd.DataFrame) -> Finding | None:
    """Those with no value anywhere near those of the typical block in their place."""
    y = plots["y"]
    if y.min() <= 0:
        return None
    block = plots["block"].array
    place = groups(plots, [role for role in ("environment",) if role in plots])
    by_block = y.groupby(block, observed=True)
    ratio = by_block.transform("median") / y.groupby(place).transform("quantile", 0.5, interpolation="lower")
    is_even = by_block.transform("max") < _LIKELY_GAP * by_block.transform("min")
    odd = ((np.abs(np.log(ratio)) > np.log(_SURE_GAP)) & is_even & (by_block.transform("size") > 3)).to_numpy()
    return _finding(y, odd, block) if odd.any() else None


def _finding(y: pd.Series, odd: np.ndarray, group: pd.Categorical) -> Finding:
    return Finding(
        "units",
        f"the values in {listing(group[odd].unique())} ({row_list(y.index[odd].unique())}) are about "
        f"{y[odd].abs().median():.4g}, and elsewhere about {y[~odd].abs().median():.4g}. If they are in other units, "
        "convert them.",
    )

"""Values that are probably slips: of the pen, of the decimal mark, or a code for a lost plot."""

import numpy as np
import pandas as pd

from gxebridge.trials.checks import codes
from gxebridge.trials.factors import groups, places

_FAR = 6  # robust standard deviations
_LEAST_VALUES = 12
_REPEATED_DIGITS = [sign * code for sign in (1, -1) for code in (88, 99, 99.9, 99.99, 777, 888, 7777, 8888)]


def suspects(plots: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which values may stand for a lost plot, and which others are far from what their genotype and place suggest."""
    if len(plots) < _LEAST_VALUES:
        return np.zeros(len(plots), dtype=bool), np.zeros(len(plots), dtype=bool)
    plots = plots.reset_index(drop=True)
    stand_ins = _stand_ins(plots)
    # Those are set aside, so that they can't hide other slips, or make their genotype's sound values look odd.
    outliers = _outliers(_distances(plots, plots["y"].mask(stand_ins)).mask(stand_ins, 0))
    return stand_ins.to_numpy(), outliers.to_numpy()


def described(plots: pd.DataFrame, most: int) -> list[str]:
    """The first few values, each with its row, genotype and place."""
    labels = plots[["genotype", *places(plots)]]
    return [
        f"{plots['y'].iloc[i]:g} in row {plots.index[i]} ({', '.join(labels.iloc[i])})"
        for i in range(min(len(plots), most))
    ]


def _distances(plots: pd.DataFrame, trusted: pd.Series) -> pd.Series:
    """Each value's distance from what the trusted ones suggest, in robust standard deviations."""
    place = groups(plots, places(plots))
    expected = trusted.groupby(place).transform("median").fillna(trusted.median())
    by_genotype = (trusted - expected).groupby(plots["genotype"].cat.codes.to_numpy())
    expected += by_genotype.transform("median").where(by_genotype.transform("count") > 2, 0)
    sizes = (trusted - expected).abs()
    # The 90% quantile copes with scores that are mostly zero, where the median deviation is zero too.
    within = sizes.groupby(place).quantile(0.9, interpolation="lower").to_numpy()[place]
    spread = pd.Series(np.maximum(within, sizes.quantile(0.9, interpolation="lower")) / 1.645, plots.index)
    return ((plots["y"] - expected).abs() / spread).where(spread > 0, 0)


def _stand_ins(plots: pd.DataFrame) -> pd.Series:
    """A zero or a code is often typed for a lost plot. However many there are, they are judged by the others alone."""
    y = plots["y"]
    zero = y.isin([0, -1])
    coded = y.isin([*codes.NEGATIVE, *codes.POSITIVE])
    others = y[~zero & ~coded & ~y.isin(_REPEATED_DIGITS)]
    # 88 may well be a value, but hardly in several plots that are far above all others.
    coded |= y.isin(_REPEATED_DIGITS) & y.duplicated(keep=False) & (y.abs() > 2 * others.abs().max())
    coded |= y.isin(_REPEATED_DIGITS) & (y < 0) & (others.min() > 0)
    rest = y[~zero & ~coded]
    # In a count or a score, small values lead up to zero.
    relative = rest / rest.groupby(groups(plots, places(plots))[rest.index]).transform("median").abs()
    zero &= bool(2 * zero.sum() < len(y) and relative.quantile(0.05) > 1 / 3)
    if not (zero | coded).any():
        return zero
    # That the very least or greatest value should be 999 by chance is too unlikely.
    beyond_the_rest = coded & (y.abs() >= 99) & ~y.between(rest.min(), rest.max())
    return beyond_the_rest | ((zero | coded) & (_distances(plots, y.mask(zero | coded)) > _FAR))


def _outliers(distances: pd.Series) -> pd.Series:
    """Many far values are the tail of a skewed trait, unless a wide gap parts them from the rest."""
    far = distances > _FAR
    few = 20 * far.sum() <= max(len(distances), 40)
    return far & (few or distances[far].min() > 2 * distances[~far].max())

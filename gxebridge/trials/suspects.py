"""Values that are probably slips: of the pen, of the decimal mark, or a code for a lost plot."""

import numpy as np
import pandas as pd

from gxebridge.trials.factors import groups, places

_FAR = 6  # robust standard deviations
_LEAST_VALUES = 12
_STAND_INS = (-9, -99, -999, -9999, 999, 9999, 99999)  # codes that some programs use for a missing value


def suspects(plots: pd.DataFrame) -> np.ndarray:
    """Which values lie far from what their genotype and place suggest, or look like codes for a missing one."""
    y = plots["y"]
    coded = y.isin(_STAND_INS)
    rest = y[~coded]
    coded &= (y > 3 * rest.max()) | ((y < 0) & (rest.min() >= 0))
    if len(y) < _LEAST_VALUES:
        return coded.to_numpy()
    slips = coded | _stray_zeros(plots)
    # Those are set aside, so that they can't hide other slips, or make their genotype's sound values look odd.
    return (slips | _outliers(_distances(plots, y.mask(slips)))).to_numpy()


def _distances(plots: pd.DataFrame, trusted: pd.Series) -> pd.Series:
    """Each value's distance from what the trusted ones suggest, in robust standard deviations."""
    place = groups(plots, places(plots))
    expected = trusted.groupby(place).transform("median")
    by_genotype = (trusted - expected).groupby(plots["genotype"].cat.codes.to_numpy())
    expected += by_genotype.transform("median").where(by_genotype.transform("count") > 2, 0)
    sizes = (trusted - expected).abs()
    # The 90% quantile copes with scores that are mostly zero, where the median deviation is zero too.
    within = sizes.groupby(place).quantile(0.9, interpolation="lower").to_numpy()[place]
    spread = pd.Series(np.maximum(within, sizes.quantile(0.9, interpolation="lower")) / 1.645, plots.index)
    return ((plots["y"] - expected).abs() / spread).where(spread > 0, 0)


def _stray_zeros(plots: pd.DataFrame) -> pd.Series:
    """A zero is often typed for a lost plot. However many there are, they are judged by the other values alone."""
    y = plots["y"]
    zero = y == 0
    if not zero.any() or 2 * zero.sum() >= len(y) or y.min() < 0:
        return zero & False
    stands_apart = y[~zero].quantile(0.05) > y[~zero].median() / 3  # in a count or a score, small values lead up to it
    return zero & stands_apart & (_distances(plots, y.mask(zero)) > _FAR)


def _outliers(distances: pd.Series) -> pd.Series:
    """Many far values are the tail of a skewed trait, unless a wide gap parts them from the rest."""
    far = distances > _FAR
    few = 20 * far.sum() <= max(len(distances), 40)
    return far & (few or distances[far].min() > 2 * distances[~far].max())

"""Sequential sums of squares without R."""

import numpy as np
import pandas as pd

from gxebridge.backends.pymc.versions import versions
from gxebridge.numerics.linear import one_way, two_way


def _sequential(plots: pd.DataFrame, nested: list[str]) -> pd.DataFrame:
    """Factors that each nest in the one before, then genotypes."""
    y = plots["y"].to_numpy()
    groups = [np.zeros(len(y), dtype=int), *(plots[name].cat.codes.to_numpy() for name in nested)]
    fits = [one_way(y, codes) for codes in groups]
    pair = sorted((groups[-1], plots["genotype"].cat.codes.to_numpy()), key=lambda codes: -len(np.unique(codes)))
    crossed = two_way(y, *pair)
    rss, rank = np.transpose([*fits, (crossed.rss, crossed.rank), (0.0, len(y))])
    return pd.DataFrame({"source": [*nested, "genotype", "residual"], "df": np.diff(rank), "ss": -np.diff(rss)})


def sums_of_squares(plots: pd.DataFrame) -> tuple[pd.DataFrame, list[pd.DataFrame], dict[str, str]]:
    """The joint table, one table per environment, and versions.

    The full model is separate in each environment, so its residual is the sum of theirs.
    """
    blocks = [name for name in ("block", "subblock") if name in plots]
    within = [_sequential(part, blocks) for _, part in plots.groupby("environment", observed=True)]
    joint = _sequential(plots, ["environment", *blocks])
    df, ss = (sum(table[name].iloc[-1] for table in within) for name in ("df", "ss"))
    last = len(joint) - 1
    joint.loc[last] = ["genotype:environment", joint["df"][last] - df, joint["ss"][last] - ss]
    joint.loc[last + 1] = ["residual", df, ss]
    return joint, within, versions()

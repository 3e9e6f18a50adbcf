"""The variance components of lmer's fit, under lme4's names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.mirrors.rstanarm.groups import Covariances
from gxebridge.models.mixed.term import Term


class Components(Covariances):
    """The covariance matrix of each group term. `sc` is the residual SD."""

    sc: float

    def to_frame(self) -> pd.DataFrame:
        """As R's `as.data.frame`: `grp, var1, var2, vcov, sdcor`, with rows numbered from 1."""
        rows = []
        for name, correlations in self.correlation.items():
            matrix = self[name]
            rows += [(name, own, np.nan, matrix.at[own, own], sd) for own, sd in self.stddev[name].items()]
            pairs = combinations(matrix.columns, 2)
            rows += [(name, *pair, matrix.at[pair], correlations.at[pair]) for pair in pairs]
        rows.append(("Residual", np.nan, np.nan, self.sc**2, self.sc))
        return pd.DataFrame(rows, range(1, len(rows) + 1), ["grp", "var1", "var2", "vcov", "sdcor"])


def factor_name(term: Term) -> str:
    """A column's name has backticks only within an interaction."""
    return term.factors[0] if len(term.factors) == 1 else lme4_names.group_label(term)


def term_names(terms: Sequence[Term]) -> list[str]:
    """Once a factor has two terms, every name is made a variable's name in R, and repeats are numbered."""
    names = [factor_name(term) for term in terms]
    if len(set(names)) == len(names):
        return names
    plain = [re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}") for name in names]
    unique: list[str] = []
    repeats: Counter[str] = Counter()
    for stem in plain:
        name = stem
        while name in unique or (name != stem and name in plain):
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        unique.append(name)
    return unique

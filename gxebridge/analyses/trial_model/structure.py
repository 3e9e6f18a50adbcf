"""Which terms a trial's design can tell apart."""

from itertools import pairwise

import numpy as np
import pandas as pd

from gxebridge.analyses.trial_model.field import Design
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.mixed.term import Term
from gxebridge.numerics.linear import two_way

_MOST_FREE = 8  # environments, between which markers get a free covariance
_LEAST_FILLED = 0.25  # of their cells


def cells(plots: pd.DataFrame, *roles: str) -> int:
    """The number of combinations of a genotype with these roles."""
    return plots.groupby(["genotype", *roles], observed=True).ngroups


def is_replicated(plots: pd.DataFrame, *roles: str) -> bool:
    """Whether some such combination has several plots, so that its effect can be told from error."""
    return cells(plots, *roles) < len(plots)


def interacting(plots: pd.DataFrame, *, by_kinship: bool) -> list[str]:
    """The roles whose interaction with the genotypes is a term. Kinship can tell it from error without replicates."""
    roles = ["zone"] if "zone" in plots and plots["zone"].nunique() > 1 else []
    for role in ("site", "year"):
        if role in plots and confounder(plots, role, roles) is None:
            roles.append(role)
    if plots["environment"].nunique() > 1 and (by_kinship or is_replicated(plots, "environment")):
        roles.append("environment")
    return roles


def confounder(plots: pd.DataFrame, role: str, others: list[str]) -> str | None:
    """The term from which the data can't tell genotype × role."""
    if not _degrees_of_freedom(plots, role):
        return "the genotype effect"
    count = cells(plots, role)
    for other in (*others, "environment"):
        if count == cells(plots, other) == cells(plots, role, other):
            return f"genotype × {other}"
    return None


def _degrees_of_freedom(plots: pd.DataFrame, role: str) -> int:
    """Of genotype × role. It has some only if two genotypes, or a ring of them, meet at two levels."""
    genotypes, levels = (plots[name].cat.codes.to_numpy() for name in ("genotype", role))
    parts = len(np.unique(two_way(plots["y"].to_numpy(), genotypes, levels).column_parts))
    return cells(plots, role) - cells(plots) - plots[role].nunique() + parts


def linked_parts(plots: pd.DataFrame) -> pd.Series:
    """By genotype, a number that is the same wherever a chain of shared environments leads from one to another."""
    genotypes, environments = (plots[name].cat.codes.to_numpy() for name in ("genotype", "environment"))
    of_environments = two_way(plots["y"].to_numpy(), genotypes, environments).column_parts
    return pd.Series(of_environments[environments], plots.index).groupby(plots["genotype"], observed=True).first()


def has_free_covariance(plots: pd.DataFrame) -> bool:
    count = plots["environment"].nunique()
    return count <= _MOST_FREE and cells(plots, "environment") >= _LEAST_FILLED * count * cells(plots)


def blocks(plots: pd.DataFrame) -> Design:
    """A block that is its whole environment would only blur that environment's mean, so its plots get no effect."""
    design = Design({}, {})
    for outer, role in pairwise(role for role in ("environment", "block", "subblock") if role in plots):
        by_outer = plots.groupby(outer, observed=True)[role]
        count = by_outer.transform("nunique")
        divided = (count > 1).to_numpy()
        if not divided.any() or plots[role].nunique() == len(plots):
            continue
        if divided.all():
            design.terms[role] = Term(role)
        else:
            design.columns[f"in_{role}"] = np.where(divided, 1.0, 0.0)
            design.terms[role] = Term(Diagonal(f"in_{role}"), role)
    return design

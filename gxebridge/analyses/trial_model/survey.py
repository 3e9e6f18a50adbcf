"""The trial as a table of cell means with known errors, from a quick fit by REML."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.trial_model import structure
from gxebridge.analyses.trial_model.model import KNOWN_ERROR, TrialModel
from gxebridge.analyses.trial_model.patterns import Pattern
from gxebridge.analyses.trial_model.scales import GAUSSIAN
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.term import UNITS, Term

_POOLED_DF = 4  # with which the series' error variance counts in each environment's
_KNOWN_ERRORS = Term("units", prior=WishartPrior(np.eye(1), fix=1))


@dataclass(frozen=True, eq=False)
class Survey:
    """`cells` has the genotype, the environment with its site, year and zone, `y`, and the `variance` of its error.

    That is 0 where the error can't be told from the interaction. `roles` are those that interact with the genotypes.
    """

    cells: pd.DataFrame
    roles: list[str]

    @classmethod
    def of(cls, model: TrialModel) -> "Survey":
        plots = model.plots.assign(y=freed_of_the_field(model))
        by_cell = plots.groupby(["genotype", "environment"], observed=True)
        places = {role: (role, "first") for role in ("site", "year", "zone") if role in plots}
        cells = by_cell.agg(y=("y", "mean"), plots=("y", "size"), **places).reset_index()
        cells["variance"] = 0.0
        if KNOWN_ERROR in plots:
            cells["variance"] = by_cell[KNOWN_ERROR].mean().to_numpy()
        elif len(cells) < len(plots):
            squares = ((plots["y"] - by_cell["y"].transform("mean")) ** 2).groupby(plots["environment"]).sum()
            df = (cells["plots"] - 1).groupby(cells["environment"]).sum()
            variances = (squares + _POOLED_DF * squares.sum() / df.sum()) / (df + _POOLED_DF)
            cells["variance"] = variances[cells["environment"]].to_numpy() / cells["plots"]
        roles = [role for role in structure.interacting(plots, by_kinship=False) if role != "environment"]
        return cls(cells, roles)

    def model(self, cells: pd.DataFrame, pattern: Pattern | None = None) -> MixedModel:
        """Of some of its cells. The genotypes are taken as unrelated."""
        cells = cells.assign(
            **{name: cells[name].cat.remove_unused_categories() for name in ("genotype", "environment")}
        )
        terms = [Term("genotype", role) for role in self.roles]
        if pattern is None or not pattern.holds_the_main_effect:
            terms.append(Term("genotype"))
        if pattern is not None:
            cells = cells.assign(**pattern.columns(cells["environment"]))
            terms.append(pattern.term("genotype", cells["environment"].nunique()))
        fixed = mixed.formula(["y"], "environment")
        if not (self.cells["variance"] > 0).all():
            return MixedModel(cells, fixed, tuple(terms), (UNITS,))
        terms.append(Term("genotype", "environment"))
        return MixedModel(cells, fixed, tuple(terms), (_KNOWN_ERRORS,), relative_variances=cells["variance"].to_numpy())


def freed_of_the_field(model: TrialModel) -> np.ndarray:
    """The plots on the model's scale, less their blocks, trend and covariates."""
    plain = replace(model, pooled=True, kinship=None, by_markers=False, pattern=None)
    y = plain.described.response
    if not plain.layout_terms and not plain.adjusted_for:
        return y
    plain = replace(plain, plots=plain.plots.assign(y=y), scale=GAUSSIAN)
    described = plain.described
    of_covariates = described.design.values * pd.Index(described.design.names).isin(list(plain.adjusted_for))
    of_the_field = Combinations(of_covariates, {term: described.layouts[term].design for term in plain.layout_terms})
    return y - Solution.of(described, rough=True).estimates(of_the_field)

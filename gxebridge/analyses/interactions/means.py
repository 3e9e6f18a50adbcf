"""Means of treatments and genotypes, from the effects of the fullest model."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.interactions.design import FIXED, complete_environments
from gxebridge.analyses.units import by_treatment
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term


@dataclass(frozen=True, eq=False)
class Means:
    plots: pd.DataFrame
    terms: list[Term]

    @cached_property
    def model(self) -> MixedModel:
        return mixed.model_of(self.plots, FIXED, self.terms)

    @cached_property
    def _compared(self) -> dict[str, pd.DataFrame]:
        plots = self.plots
        if "environment" in plots and "treatment" in plots:
            plots = plots[plots["environment"].isin(complete_environments(plots))]
        return by_treatment(plots)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """What each of `draws` is: its table, treatment and genotype, and a name."""
        genotypes = self.plots["genotype"].cat.categories
        rows = [("treatment_means", level, "") for level in self._compared]
        rows += [("treatment_differences", f"{a} − {b}", "") for a, b in combinations(self._compared, 2)]
        rows += [("genotype_means", level, genotype) for level in self._compared for genotype in genotypes]
        first, *others = self._compared
        rows += [("genotype_differences", f"{first} − {other}", name) for other in others for name in genotypes]
        names = [f"{table.removesuffix('s')}[{', '.join(map(repr, filter(None, rest)))}]" for table, *rest in rows]
        return pd.DataFrame(rows, names, ["table", "treatment", "genotype"])

    def draws(self, draws: LabelledDraws, rng: np.random.Generator) -> np.ndarray:
        """(rows, draws). A genotype's mean is over the trial's environments, its interactions with them included."""
        experiments = draws.by_level("experiment")
        genetic = [term for term in self.model.terms if "genotype" in term.factors]
        specific = [term for term in genetic if "treatment" in term.factors]
        # All treatments are compared in the same environments, so these effects cancel in a genotype's differences.
        any_plots = next(iter(self._compared.values()))
        shared = sum(self._averaged(term, any_plots, draws, rng) for term in genetic if term not in specific)
        treatments = []
        genotypes = []
        for plots in self._compared.values():
            treatments.append(experiments[np.unique(plots["experiment"].cat.codes)].mean(axis=0))
            own = sum(self._averaged(term, plots, draws, rng) for term in specific)
            genotypes.append(treatments[-1] + shared + own)
        differences = [a - b for a, b in combinations(treatments, 2)]
        responses = [genotypes[0] - other for other in genotypes[1:]]
        return np.vstack([*treatments, *differences, *genotypes, *responses])

    def _averaged(self, term: Term, plots: pd.DataFrame, draws: LabelledDraws, rng: np.random.Generator) -> np.ndarray:
        """Each genotype's mean effect over the settings of these plots. Where it was not grown, its effect is fresh."""
        genotypes = self.plots["genotype"].cat.categories
        cells = pd.DataFrame({"genotype": genotypes})
        settings = [role for role in term.factors if role != "genotype"]
        if settings:
            cells = cells.merge(plots[settings].drop_duplicates(), how="cross")
        effects = draws.effects(term)
        places = effects.places(cells).reshape(len(genotypes), -1)
        totals = np.array([effects.draws[row[row >= 0]].sum(axis=0) for row in places])
        lacking = (places < 0).sum(axis=1)
        if lacking.any():
            totals += np.sqrt(lacking[:, None] * draws.covariance(term)) * rng.standard_normal(totals.shape)
        return totals / places.shape[1]

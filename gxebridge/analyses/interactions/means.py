"""Means of treatments and genotypes, from the effects of the fullest model."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.interactions.design import complete_environments
from gxebridge.analyses.units import by_treatment
from gxebridge.mcmcglmm.fit import MixedFit
from gxebridge.trials.factors import combined


@dataclass(frozen=True, eq=False)
class Means:
    plots: pd.DataFrame
    terms: list[str]

    @cached_property
    def call(self) -> mixed.Mixed:
        """Each interaction is a factor of its own here, so its effects come in the order of its levels."""
        joined = {term.replace(":", "_"): combined([self.plots[r] for r in term.split(":")]) for term in self.terms}
        data = self.plots.assign(**joined)
        prior = mixed.default_prior(data["y"].to_numpy(), data["experiment"].nunique(), len(joined))
        return mixed.Mixed("y ~ 0 + experiment", list(joined), "~ units", data, prior, effects=True)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {name: self.call.data[name].nunique() for name in ("experiment", *self.call.random)}

    @cached_property
    def _compared(self) -> dict[str, pd.DataFrame]:
        data = self.call.data
        if "environment" in data and "treatment" in data:
            data = data[data["environment"].isin(complete_environments(data))]
        return by_treatment(data)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """What each of `draws` is: its table, treatment and genotype, and a name."""
        rows = [("treatment_means", level, "") for level in self._compared]
        rows += [("treatment_differences", f"{a} − {b}", "") for a, b in combinations(self._compared, 2)]
        rows += [
            ("genotype_means", level, g) for level in self._compared for g in self.plots["genotype"].cat.categories
        ]
        names = [f"{table.removesuffix('s')}[{', '.join(map(repr, filter(None, rest)))}]" for table, *rest in rows]
        return pd.DataFrame(rows, names, ["table", "treatment", "genotype"])

    def draws(self, fit: MixedFit, rng: np.random.Generator) -> np.ndarray:
        """(rows, draws). A genotype's mean is over the trial's environments, its interactions with them included."""
        parts = np.split(fit.Sol.to_numpy().T, np.cumsum(list(self.sizes.values()))[:-1])
        effects, variances = dict(zip(self.sizes, parts, strict=True)), fit.VCV
        genotypes, treatments, values = self.plots["genotype"].cat.categories, [], []
        for own in self._compared.values():
            treatments.append(effects["experiment"][np.unique(own["experiment"].cat.codes)].mean(axis=0))
            values.append(np.tile(treatments[-1], (len(genotypes), 1)))
            for term in (name for name in self.call.random if name.startswith("genotype")):
                roles = term.split("_")
                settings = own[[role for role in roles if role != "genotype"]].drop_duplicates()
                cells = self.call.data[list(dict.fromkeys([*roles, term]))].drop_duplicates()
                cells = cells.merge(settings) if len(roles) > 1 else cells
                wanted, who = len(settings) if len(roles) > 1 else 1, cells["genotype"].cat.codes.to_numpy()
                np.add.at(values[-1], who, effects[term][cells[term].cat.codes] / wanted)
                # Where a genotype was not grown, its interaction is a fresh one.
                if (lacking := wanted - np.bincount(who, minlength=len(genotypes))).any():
                    spread = np.sqrt(np.outer(lacking, variances[term])) / wanted
                    values[-1] += spread * rng.standard_normal(spread.shape)
        return np.vstack([*treatments, *(a - b for a, b in combinations(treatments, 2)), *values])

"""Where and when each genotype was tested."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.trial_model.structure import linked_parts
from gxebridge.analyses.units import ALL


@dataclass(frozen=True, eq=False)
class Standing:
    """Each array has an entry for each of the model's genotypes."""

    environments: dict[str, np.ndarray]  # in how many it has plots, overall and in each zone
    years: np.ndarray | None  # None where the trial names no years
    last_year: np.ndarray  # in which it was grown, or ""
    series: list[str]  # all the years
    trials: np.ndarray  # in how many it has plots, however many treatments each has
    part: np.ndarray  # equal for those that shared trials link, and −1 for the untested

    @classmethod
    def of(cls, model: TrialModel) -> "Standing":
        def by_genotype(values: pd.Series, absent: object) -> np.ndarray:
            return values.rename(str).reindex(model.genotypes, fill_value=absent).to_numpy()

        def count(plots: pd.DataFrame, role: str) -> np.ndarray:
            return by_genotype(plots.groupby("genotype", observed=True)[role].nunique(), absent=0)

        plots = model.plots
        environments = {ALL: count(plots, "environment")}
        environments |= {zone: count(plots[plots["zone"] == zone], "environment") for zone in model.zones}
        trials = count(plots, "trial" if "trial" in plots else "environment")
        part = by_genotype(linked_parts(plots), absent=-1)
        if "year" not in plots:
            return cls(environments, None, np.full(len(model.genotypes), ""), [], trials, part)
        series = list(plots["year"].cat.categories)
        years = plots["year"].cat.as_ordered()
        last = years.groupby(plots["genotype"], observed=True).max().astype(str)
        return cls(environments, count(plots, "year"), by_genotype(last, absent=""), series, trials, part)

    @property
    def tested(self) -> np.ndarray:
        return self.environments[ALL] > 0

    @property
    def retired(self) -> np.ndarray:
        """Tested, but not in the last year."""
        return self.tested & (self.last_year != self.series[-1]) if self.series else self.tested & False

    @property
    def current(self) -> np.ndarray:
        return self.tested & ~self.retired

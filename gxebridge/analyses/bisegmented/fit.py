"""All genotypes' regressions for one trait, as one Fit."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses.bisegmented import script
from gxebridge.analyses.bisegmented.means import Means, means_of
from gxebridge.backends import dispatch
from gxebridge.errors import InputError, listing
from gxebridge.models.frame import as_table
from gxebridge.models.stability import StabilityModel, StabilityPrior
from gxebridge.numerics.estimates import ESTIMATE, estimates
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import inference_data
from gxebridge.trials.values import labels, numbers


class StabilityFit(Fit):
    _kind = "bisegmented"

    @cached_property
    def _means(self) -> Means:
        return means_of(self.data, self._call["segments"], self._call["trait"])

    @cached_property
    def pymc_model(self) -> Any:
        means = self._means
        models = {}
        for row in self._call["settings"]:
            location, scale = (tuple(row[f"{part}_{b}"] for b in means.coefficients) for part in ("location", "scale"))
            line = means.lines[row["genotype"]]
            prior = StabilityPrior(location, scale, row["shape"], row["rate"])
            models[row["genotype"]] = StabilityModel(line.x, line.y, prior, means.unit)
        return dispatch.pymc_model(models)

    @cached_property
    def idata(self) -> Any:
        genotypes = list(self._means.lines)
        names = [*self._means.coefficients, "sigma2"]
        posterior = {name: self._chains([f"{name}[{genotype}]" for genotype in genotypes]) for name in names}
        return inference_data({"posterior": posterior}, {"genotype": genotypes}, {n: ["genotype"] for n in names})

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each genotype's line in each environment where it grew, or at the rows of `newdata`.

        `newdata` has a column `genotype`, and either `environment` or, for a new one, its `index`.
        """
        means = self._means
        if newdata is None:
            cells = means.cells[means.cells["genotype"].isin(means.lines)]
            rows = cells.set_index(["genotype", "environment"], drop=False).drop(columns="environment")
        else:
            rows = as_table(newdata)
        if rows.empty or "genotype" not in rows or ("index" in rows) == ("environment" in rows):
            raise InputError("newdata needs rows with the column 'genotype' and one of 'environment' and 'index'.")
        genotypes = _known(rows["genotype"], means.lines)
        index = numbers(rows["index"]) if "index" in rows else means.index[_known(rows["environment"], means.index)]
        if index.isna().any():
            raise InputError("newdata has rows with no index. Fill or remove them.")
        values = [
            estimates((self._chains([f"{name}[{genotype}]" for name in means.coefficients]) @ x)[None])
            for genotype, x in zip(genotypes, means.predictors(index.to_numpy()), strict=True)
        ]
        return pd.DataFrame(np.concatenate(values), rows.index, list(ESTIMATE))

    def r_script(self) -> str:
        return script.whole([section_of(self)])

    def _title(self) -> str:
        return f"Stability regression of {self._call['trait']}, {len(self._call['settings'])} genotypes"


def section_of(fit: StabilityFit) -> str:
    """The part of an R script that samples this fit's trait."""
    return script.section(fit._call["trait"], fit.data, fit._call["settings"])


def _known(column: pd.Series, known: Any) -> list[str]:
    names = labels(column).tolist()
    unseen = [name for name in dict.fromkeys(names) if name not in known]
    if unseen:
        raise InputError(f"The fit has no {column.name} {listing(unseen)}. It has {listing(known.keys())}.")
    return names

"""The mixed model behind a recommendation, and the genotypes' values in its draws."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge import rcode
from gxebridge.analyses import mixed
from gxebridge.analyses.units import ALL
from gxebridge.backends.r import mcmcglmm as in_r
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.trials.factors import combined

ZONE, CELL = "genotype_zone", "genotype_environment"


@dataclass(frozen=True, eq=False)
class Model:
    plots: pd.DataFrame
    genotypes: pd.Index  # all that get a value, with or without plots
    pooled: bool
    kinship: Kinship | None
    inverse_gamma: bool = False  # on the random terms, in place of the half-Cauchy
    rough: bool = False

    def without(self, environment: str) -> "Model":
        plots = self.plots[self.plots["environment"] != environment].reset_index(drop=True)
        factors = {name: plots[name].cat.remove_unused_categories() for name in plots.columns.drop("y")}
        return replace(self, plots=plots.assign(**factors))

    @cached_property
    def zones(self) -> dict[str, np.ndarray]:
        """The environments' positions in each zone."""
        if "zone" not in self.plots:
            return {}
        return {str(z): np.unique(own.cat.codes) for z, own in self.plots.groupby("zone", observed=True)["environment"]}

    @cached_property
    def call(self) -> mixed.Mixed:
        plots, environments = self.plots, self.plots["environment"].nunique()
        # An interaction that is a factor of its own stays independent when the genotypes are related.
        joined = {ZONE: combined([plots["genotype"], plots["zone"]])} if len(self.zones) > 1 else {}
        if plots.duplicated(["genotype", "environment"]).any():
            joined[CELL] = combined([plots["genotype"], plots["environment"]])
        data, terms, outer = plots.assign(**joined), ["genotype", *joined], environments
        for role in ("block", "subblock"):
            if role in plots and outer < (outer := plots[role].nunique()) < len(plots):
                terms.append(role)
        prior = mixed.default_prior(plots["y"].to_numpy(), environments, len(terms), 1 if self.pooled else environments)
        if self.inverse_gamma:
            prior["G"] = {name: {"V": plots["y"].var(), "nu": mixed.RESIDUAL_NU} for name in prior["G"]}
        related = None
        if self.kinship:
            data["genotype"] = data["genotype"].cat.set_categories(self.kinship.levels)
            related = {"genotype": (self.kinship.inverse, self.kinship.levels)}
        rcov = "~ units" if self.pooled else "~ idh(environment):units"
        return mixed.Mixed("y ~ 0 + environment", terms, rcov, data, prior, True, related, self.rough)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {name: len(self.call.data[name].cat.categories) for name in ("environment", *self.call.random)}

    def script_data(self) -> str:
        """R code that leaves `data` and, with kinship, `ginverse`."""
        lines = [rcode.data_frame("data", self.call.data)]
        if self.kinship:
            inverse = "with(entries, sparseMatrix(i, j, x = x, dimnames = rep(list(levels(data$genotype)), 2)))"
            lines += [
                rcode.data_frame("entries", in_r.entries_of(self.kinship)),
                f"ginverse <- list(genotype = {inverse})",
            ]
        return "\n".join(lines)


class Effects:
    """A model's draws by term, from an array (parameters, draws). An effect that has no plots is drawn afresh."""

    def __init__(self, model: Model, draws: np.ndarray, rng: np.random.Generator) -> None:
        self.model, self._rng = model, rng
        *parts, variances = np.split(draws, np.cumsum(list(model.sizes.values())))
        self._effects, terms = dict(zip(model.sizes, parts, strict=True)), model.call.random
        self.variances, self.residuals = dict(zip(terms, variances, strict=False)), variances[len(terms) :]
        self.environments = self._effects["environment"]
        self.genotypes = self._of_genotypes("genotype", model.call.data)
        self.in_zones = {zone: self._of_genotypes(ZONE, self._rows(zone)) for zone in model.zones if ZONE in terms}

    def _rows(self, zone: str) -> pd.DataFrame:
        return self.model.call.data[self.model.call.data["zone"] == zone]

    def _of_genotypes(self, term: str, rows: pd.DataFrame) -> np.ndarray:
        if term == "genotype":
            names, places = rows[term].cat.categories, np.arange(self.model.sizes[term])
        else:
            rows = rows.drop_duplicates(term)
            names, places = pd.Index(rows["genotype"].astype(str)), rows[term].cat.codes.to_numpy()
        found = names.get_indexer(self.model.genotypes)
        values = self._effects[term][places[found]]
        values[found < 0] = np.sqrt(self.variances[term]) * self._rng.standard_normal(values[found < 0].shape)
        return values

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """(genotypes, draws) overall and in each zone. Overall, the zones weigh alike."""
        zones = {
            zone: self.environments[own].mean(axis=0) + self.genotypes + self.in_zones.get(zone, 0)
            for zone, own in self.model.zones.items()
        }
        overall = sum(zones.values()) / len(zones) if zones else self.environments.mean(axis=0) + self.genotypes
        return {ALL: np.asarray(overall), **zones}

    @cached_property
    def interaction_sd(self) -> np.ndarray:
        """(environments, draws). Without replicates, the residual is the interaction."""
        variance = self.variances.get(CELL, self.residuals)
        return np.broadcast_to(np.sqrt(variance), self.environments.shape)

    @cached_property
    def interactions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The genotype and environment of each tested cell, and the draws of its interaction."""
        data = self.model.call.data
        cells = data.drop_duplicates(["genotype", "environment"])
        if CELL in self._effects:
            draws = self._effects[CELL][cells[CELL].cat.codes]
        else:
            draws = data[["y"]].to_numpy() - sum(own[data[term].cat.codes] for term, own in self._effects.items())
        return (
            self.model.genotypes.get_indexer(cells["genotype"].astype(str)),
            cells["environment"].cat.codes.to_numpy(),
            draws,
        )

"""The mixed model behind a recommendation, and the genotypes' values in its draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.units import ALL
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.labelled import LabelledDraws
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.term import UNITS, Term

GENOTYPE, ZONE, CELL = ("genotype",), ("genotype", "zone"), ("genotype", "environment")


@dataclass(frozen=True, eq=False)
class Model:
    plots: pd.DataFrame
    genotypes: pd.Index  # all that get a value, with or without plots
    pooled: bool
    kinship: Kinship | None
    inverse_gamma: bool = False  # on the random terms, in place of the half-Cauchy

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

    def _interacting(self) -> list[str]:
        """The roles whose interaction with the genotypes can be told from the other terms."""
        roles = ["zone"] if len(self.zones) > 1 else []
        return [*roles, "environment"] if self.plots.duplicated(list(CELL)).any() else roles

    def _blocks(self) -> list[str]:
        """The roles that divide the environments further, without being single plots."""
        counts = {
            role: self.plots[role].nunique() for role in ("environment", "block", "subblock") if role in self.plots
        }
        return [inner for outer, inner in pairwise(counts) if counts[outer] < counts[inner] < len(self.plots)]

    @cached_property
    def described(self) -> MixedModel:
        terms = [Term.of("genotype", related_by=self.kinship)]
        # An interaction that is a factor of its own stays independent when the genotypes are related.
        terms += [Term.of("genotype", role, alias=f"genotype_{role}") for role in self._interacting()]
        terms += [Term.of(role) for role in self._blocks()]
        if self.inverse_gamma:
            prior = WishartPrior(np.array([[self.plots["y"].var()]]), mixed.RESIDUAL_NU)
            terms = [replace(term, prior=prior) for term in terms]
        residual = UNITS if self.pooled else mixed.residuals_by("environment")
        return mixed.gaussian_model(self.plots, mixed.formula(["y"], "environment"), terms, residual)


class Effects:
    """A model's draws by genotype, zone and environment. An effect that has no plots is drawn afresh."""

    def __init__(self, model: Model, draws: LabelledDraws, rng: np.random.Generator) -> None:
        self.model = model
        self._draws = draws
        self._rng = rng
        self._terms = {term.factors: term for term in model.described.terms}
        self.environments = draws.by_level("environment")
        self.genotypes = self._of_genotypes(GENOTYPE)
        self.in_zones = {zone: self._of_genotypes(ZONE, zone=zone) for zone in model.zones if ZONE in self._terms}

    def _of_genotypes(self, factors: tuple[str, ...], **levels: str) -> np.ndarray:
        effects = self._draws.effects(self._terms[factors])
        places = effects.places(pd.DataFrame({"genotype": self.model.genotypes, **levels}))
        values, untested = effects.draws[places], places < 0
        spread = np.sqrt(self._draws.covariance(self._terms[factors]))
        values[untested] = spread * self._rng.standard_normal(values[untested].shape)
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
        variance = self._draws.covariance(self._terms.get(CELL, self.model.described.residual[0]))
        return np.broadcast_to(np.sqrt(variance), self.environments.shape)

    def _at(self, term: Term, plots: pd.DataFrame) -> np.ndarray:
        effects = self._draws.effects(term)
        return effects.draws[effects.places(plots[list(term.factors)])]

    @cached_property
    def interactions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The genotype and environment of each tested cell, and the draws of its interaction."""
        cells = self.model.plots.drop_duplicates(list(CELL))
        environments = cells["environment"].cat.codes.to_numpy()
        if CELL in self._terms:
            draws = self._at(self._terms[CELL], cells)
        else:
            fitted = self.environments[environments] + sum(self._at(term, cells) for term in self._terms.values())
            draws = cells[["y"]].to_numpy() - fitted
        return self.model.genotypes.get_indexer(cells["genotype"].astype(str)), environments, draws

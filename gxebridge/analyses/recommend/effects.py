"""The genotypes' values and interactions in a model's draws. The draws are on the last axis of every array."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.analyses.recommend.model import IN_EACH_ENVIRONMENT, OUTSIDE, Model
from gxebridge.analyses.units import ALL
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.models.mixed.families.base import Normal
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.term import Term
from gxebridge.numerics.estimates import batches

_LEAST_SHARED = 0.01  # of the genetic variance within environments


@dataclass(frozen=True, eq=False)
class Interaction:
    """Of the genotypes with the levels of a role."""

    role: str
    draws: np.ndarray
    places: np.ndarray  # genotypes × levels: the row of `draws`, or −1
    variance: np.ndarray  # of each level, or one for all
    level_of_environment: np.ndarray
    kinship: Kinship | None = None

    def table(self, genotypes: np.ndarray | slice, part: slice, rng: np.random.Generator | None) -> np.ndarray:
        """(genotypes, levels, draws). An effect that has no plots is drawn afresh or, without `rng`, 0."""
        places = self.places[genotypes]
        table = self.draws[:, part][places]
        unknown = places < 0
        sd = np.sqrt(self.variance[:, part])
        sd = sd if len(sd) == 1 else sd[np.nonzero(unknown)[1]]
        table[unknown] = 0 if rng is None else sd * rng.standard_normal((unknown.sum(), table.shape[2]))
        return table


def averaging(groups: np.ndarray) -> sparse.csr_array:
    """(groups, rows): takes the mean of each group's rows."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))


class Effects:
    """On the model's scale, but for `values`."""

    def __init__(self, model: Model, draws: LabelledDraws, rng: np.random.Generator) -> None:
        self.model = model
        self.draws = draws
        self._rng = rng
        self._environment_of_plot = model.plots["environment"].cat.codes.to_numpy(dtype=int)
        self.fixed = draws.fixed(*model.described.design.names)
        #: With the mean of their blocks and field trend, which the data can hardly tell from their own effects.
        self.environments = self.fixed + self.of_layout(averaging(self._environment_of_plot))
        self._interactions = {name: self._interaction(name) for name in model.genetic_terms if ":" in name}
        if IN_EACH_ENVIRONMENT in model.terms:
            self.genotypes = self._split(model.terms[IN_EACH_ENVIRONMENT])
        else:
            self.genotypes = self._main_effects(model.terms["genotype"])
        if OUTSIDE in model.terms:
            self.genotypes += self._main_effects(model.terms[OUTSIDE])
        of_zones = [
            part.table(slice(None), slice(None), rng) for part in self._interactions.values() if part.role == "zone"
        ]
        self._in_zones = np.sum(of_zones, axis=0) if of_zones else None

    def of_layout(self, combinations: sparse.csr_array) -> np.ndarray:
        """Combinations (combinations, plots) of what the blocks and the field trend add to each plot."""
        total = np.zeros((combinations.shape[0], self.fixed.shape[1]))
        for term in self.model.layout_terms:
            total += (combinations @ self.model.described.layouts[term].design) @ self.draws.of(term)
        return total

    def mean_at_plots(self, terms: list[Term]) -> np.ndarray:
        """The posterior mean of what some terms add to each plot."""
        parts = [self.model.described.layouts[term].design @ self.draws.of(term).mean(axis=1) for term in terms]
        return np.sum([np.zeros(len(self.model.plots)), *parts], axis=0)

    @property
    def mean_errors(self) -> np.ndarray:
        fitted = self.fixed.mean(axis=1)[self._environment_of_plot] + self.mean_at_plots([*self.model.terms.values()])
        return self.model.described.response - fitted

    @cached_property
    def error_variance(self) -> np.ndarray:
        """Of each environment."""
        return np.broadcast_to(self.draws.covariance(self.model.described.residual[0]), self.environments.shape)

    def _main_effects(self, term: Term) -> np.ndarray:
        places = self.draws.effects(term).places(pd.DataFrame({"genotype": self.model.genotypes}))
        effects = Interaction("", self.draws.of(term), places[:, None], self.draws.covariance(term), np.zeros(0))
        return effects.table(slice(None), slice(None), self._rng)[:, 0]

    def _places(self, term: Term, role: str) -> np.ndarray:
        levels = self.model.plots[role].cat.categories
        key, names = (role, levels) if term.columns is None else ("column", role + levels)
        wanted = pd.MultiIndex.from_product([self.model.genotypes, names], names=["genotype", key])
        return self.draws.effects(term).places(wanted.to_frame(index=False)).reshape(-1, len(levels))

    def _interaction(self, name: str) -> Interaction:
        term, role = self.model.terms[name], name.partition(":")[2]
        places, levels = self._places(term, role), self.model.levels_of_environments(role)
        return Interaction(role, self.draws.of(term), places, self.draws.covariance(term), levels, term.kinship)

    def _noise(self, kinship: Kinship | None, rng: np.random.Generator) -> np.ndarray:
        """(genotypes, draws) of unit variance, or with that kinship."""
        count = self.fixed.shape[1]
        if kinship is None:
            return rng.standard_normal((len(self.model.genotypes), count))
        related = kinship.root @ rng.standard_normal((len(kinship.levels), count))
        return related[pd.Index(kinship.levels).get_indexer(self.model.genotypes)]

    def _split(self, term: Term) -> np.ndarray:
        """Draw main effects, given the effects in each environment, and keep what is left as the interaction.

        The environments are taken as a sample, with their mean covariance as the variance of the main effects. So the
        main effects are less sure than the mean over the environments, just as in the model without markers.
        """
        places, matrix = self._places(term, "environment"), self.draws.covariance(term)
        within, count = self.draws.of(term)[places], len(matrix)
        total = np.trace(matrix) / count
        shared = np.maximum((matrix.sum(axis=(0, 1)) / count - total) / (count - 1), _LEAST_SHARED * total)
        reliability = shared / (shared + (total - shared) / count)
        noise = self._noise(term.kinship, self._rng)
        main = reliability * within.mean(axis=1) + np.sqrt(shared * (1 - reliability)) * noise
        within -= main[:, None]
        in_order = np.arange(places.size).reshape(places.shape)
        left = within.reshape(places.size, -1)
        self._interactions["genotype:environment"] = Interaction(
            "environment", left, in_order, (total - shared)[None], np.arange(count), term.kinship
        )
        self._shared_variance = shared
        return main

    @property
    def variances(self) -> dict[str, np.ndarray]:
        """By the names that the table of variances gives them."""
        model, variances = self.model, {}
        for name, term in model.terms.items():
            draws = self.draws.covariance(term)
            if name == IN_EACH_ENVIRONMENT:
                variances["genotype"] = self._shared_variance
                variances["genotype:environment"] = self._interactions["genotype:environment"].variance[0]
                variances |= {f"genotype[{level}]": draws[at, at] for at, level in enumerate(model.environments)}
            else:
                variances[name] = draws[0]
        if model.has_one_residual:
            return variances | {"residual": self.error_variance[0]}
        pairs = zip(model.environments, self.error_variance, strict=True)
        return variances | {f"residual[{level}]": own for level, own in pairs}

    @cached_property
    def _errors_as_interaction(self) -> Interaction:
        """Without replicates, the residual is the interaction."""
        model = self.model
        errors = model.described.response[:, None] - self.fixed[self._environment_of_plot]
        for term in model.terms.values():
            errors -= model.described.layouts[term].design @ self.draws.of(term)
        places = np.full((len(model.genotypes), len(self.environments)), -1)
        rows = model.genotypes.get_indexer(model.plots["genotype"].astype(str))
        places[rows, self._environment_of_plot] = np.arange(len(errors))
        return Interaction("environment", errors, places, self.error_variance, np.arange(len(self.environments)))

    def _of_places(self, *, with_errors: bool) -> list[Interaction]:
        """The interactions that are no part of a value."""
        interactions = [part for part in self._interactions.values() if part.role != "zone"]
        has_errors = with_errors and self.model.confounds_interaction
        return [*interactions, self._errors_as_interaction] if has_errors else interactions

    def cells(
        self, genotypes: np.ndarray | slice, part: slice, rng: np.random.Generator | None, *, with_errors: bool = True
    ) -> np.ndarray:
        """(genotypes, environments, draws): the main effects with all interactions. `rng` fills the empty cells."""
        cells = np.repeat(self.genotypes[genotypes, None, part], len(self.environments), axis=1)
        if self._in_zones is not None:
            cells += self._in_zones[genotypes, :, part][:, self.model.levels_of_environments("zone")]
        for interaction in self._of_places(with_errors=with_errors):
            cells += interaction.table(genotypes, part, rng)[:, interaction.level_of_environment]
        return cells

    @cached_property
    def _interaction_variance(self) -> np.ndarray:
        """Of a genotype in a new trial, about its value."""
        variances = [
            part.variance.mean(axis=0) * (part.kinship.mean_variance if part.kinship else 1)
            for part in self._of_places(with_errors=False)
        ]
        return np.sum([np.zeros(self.fixed.shape[1]), *variances], axis=0)

    def on_own_scale(self, means: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        """The expected value of a plot, whose latent value has this variance beside its error's."""
        latent = Normal(means, variance + self.error_variance[0])
        return self.model.scale.expected(latent, self.draws.cutpoints, self.model.plots)

    def _over_environments(self, genetic: np.ndarray, environments: np.ndarray, variance: np.ndarray) -> np.ndarray:
        if self.model.is_gaussian:
            return genetic + environments.mean(axis=0)
        parts = batches(len(genetic), environments.size)
        return np.vstack([self.on_own_scale(genetic[own, None] + environments, variance).mean(axis=1) for own in parts])

    def _by_zone(self, genetic: np.ndarray, variance: np.ndarray) -> dict[str, np.ndarray]:
        zones = {}
        for position, (zone, own) in enumerate(self.model.zones.items()):
            in_zone = genetic if self._in_zones is None else genetic + self._in_zones[:, position]
            zones[zone] = self._over_environments(in_zone, self.environments[own], variance)
        if not zones:
            return {ALL: self._over_environments(genetic, self.environments, variance)}
        return {ALL: np.mean(list(zones.values()), axis=0), **zones}

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """(genotypes, draws) on the trait's own scale, overall and in each zone. Overall, the zones weigh alike."""
        return self._by_zone(self.genotypes, self._interaction_variance)

    def values_in_a_new_trial(self, rng: np.random.Generator) -> dict[str, np.ndarray] | None:
        """With fresh interactions. None where a single environment says nothing of those."""
        if len(self.environments) == 1:
            return None
        in_a_new_trial = self.genotypes.copy()
        for part in self._of_places(with_errors=True):
            in_a_new_trial += np.sqrt(part.variance.mean(axis=0)) * self._noise(part.kinship, rng)
        return self._by_zone(in_a_new_trial, np.zeros(self.fixed.shape[1]))

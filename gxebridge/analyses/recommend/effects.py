"""The genotypes' values and interactions in a model's draws. The draws are on the last axis of every array."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.analyses.trial_model.model import IN_EACH_ENVIRONMENT, OUTSIDE, PATTERN, TrialModel
from gxebridge.analyses.trial_model.patterns import COVARIATES, PatternDraws, sampling_weights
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

    def __init__(self, model: TrialModel, draws: LabelledDraws, rng: np.random.Generator) -> None:
        self.model = model
        self.draws = draws
        self._rng = rng
        self._environment_of_plot = model.plots["environment"].cat.codes.to_numpy(dtype=int)
        fixed = draws.fixed(*model.described.design.names)
        self.fixed = fixed[: len(model.environments)]
        #: The slopes on the plots' covariates.
        self.adjustments = fixed[len(model.environments) :]
        #: What the blocks, the field trend and the covariates add to the plots: designs, with their effects.
        self.layout = [(model.described.layouts[term].design, draws.of(term)) for term in model.layout_terms]
        if model.adjusted_for:
            covariates = model.described.design.values[:, len(model.environments) :]
            self.layout.append((sparse.csr_array(covariates), self.adjustments))
        #: With the mean of their blocks and field trend, which the data can hardly tell from their own effects.
        self.environments = self.fixed + self.of_layout(averaging(self._environment_of_plot))
        self._interactions = {name: self._interaction(name) for name in model.genetic_terms if ":" in name}
        if IN_EACH_ENVIRONMENT in model.terms:
            self.genotypes = self._split(model.terms[IN_EACH_ENVIRONMENT])
        elif "genotype" in model.terms:
            self.genotypes = self._main_effects(model.terms["genotype"])
        else:
            self.genotypes = np.zeros((len(model.genotypes), self.fixed.shape[1]))
        self.pattern = self._pattern(model.terms[PATTERN]) if PATTERN in model.terms else None
        if OUTSIDE in model.terms:
            self.genotypes += self._main_effects(model.terms[OUTSIDE])
        of_zones = [
            part.table(slice(None), slice(None), rng) for part in self._interactions.values() if part.role == "zone"
        ]
        self._in_zones = np.sum(of_zones, axis=0) if of_zones else None

    def of_layout(self, combinations: sparse.csr_array) -> np.ndarray:
        """Combinations (combinations, plots) of what the `layout` adds to each plot."""
        total = np.zeros((combinations.shape[0], self.fixed.shape[1]))
        for design, effects in self.layout:
            total += (combinations @ design) @ effects
        return total

    @property
    def mean_trend(self) -> np.ndarray:
        """The posterior mean of what the blocks and the field trend add to each plot."""
        parts = [design @ effects.mean(axis=1) for design, effects in self.layout[: len(self.model.layout_terms)]]
        return np.sum([np.zeros(len(self.model.plots)), *parts], axis=0)

    @cached_property
    def mean_errors(self) -> np.ndarray:
        model = self.model
        fitted = self.fixed.mean(axis=1)[self._environment_of_plot]
        for design, effects in self.layout:
            fitted += design @ effects.mean(axis=1)
        for term in (model.terms[name] for name in model.genetic_terms if name != PATTERN):
            fitted += model.described.layouts[term].design @ self.draws.of(term).mean(axis=1)
        if self.pattern is not None:
            genotypes = model.genotypes.get_indexer(model.plots["genotype"].astype(str))
            fitted += self.pattern.mean_cells[genotypes, self._environment_of_plot]
        return model.described.response - fitted

    @cached_property
    def error_variance(self) -> np.ndarray:
        """Of each environment."""
        return np.broadcast_to(self._variance(self.model.described.residual[0]), self.environments.shape)

    def _variance(self, term: Term) -> np.ndarray:
        """Without any further parameters."""
        return self.draws.covariance(term)[: self.model.described.size(term)]

    def _pattern(self, term: Term) -> PatternDraws:
        model, numbers = self.model, self.draws.covariance(term)
        assert model.pattern is not None
        effects = self.draws.effects(term)
        names = effects.levels["column"].unique()
        identity = np.eye(len(names))[:, :, None]
        if model.pattern.loadings is None:
            loadings = numbers[: len(names) * len(model.environments)].reshape(len(names), len(model.environments), -1)
            roots = identity * np.ones(numbers.shape[1])
        else:
            loadings = model.pattern.loadings.loc[model.environments, names].to_numpy().T[:, :, None]
            is_matrix = numbers.ndim == 3
            roots = np.linalg.cholesky(numbers.T).transpose(1, 2, 0) if is_matrix else identity * np.sqrt(numbers)
        wanted = pd.MultiIndex.from_product([model.genotypes, names], names=["genotype", "column"])
        places = effects.places(wanted.to_frame(index=False)).reshape(len(model.genotypes), -1)
        scores = effects.draws[places]
        if (is_new := (places < 0).any(axis=1)).any():
            fresh = np.einsum("kld,gld->gkd", roots, self._rng.standard_normal(scores[is_new].shape))
            scores[is_new] = np.where(places[is_new, :, None] < 0, fresh, scores[is_new])
        return PatternDraws(scores, loadings, roots)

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
        return Interaction(role, self.draws.of(term), places, self._variance(term), levels, term.kinship)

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

    @cached_property
    def _variances_of_the_pattern(self) -> dict[str, np.ndarray]:
        """What all the environments share of it, and the rest."""
        assert self.pattern is not None
        assert self.model.pattern is not None
        loadings = self.pattern.standard_loadings
        shared = (
            {"genotype": (loadings.mean(axis=1) ** 2).sum(axis=0)} if self.model.pattern.holds_the_main_effect else {}
        )
        return shared | {f"genotype:{self.model.pattern.name}": loadings.var(axis=1).sum(axis=0)}

    def genetic_covariance(self, part: slice) -> np.ndarray:
        """(environments, environments, draws). Without replicates, the residual counts as interaction."""
        model = self.model
        count = len(model.environments)
        matrix = np.zeros((count, count, self.fixed[:, part].shape[1]))
        for name, term in model.terms.items():
            size = term.kinship.mean_variance if term.kinship else 1
            if name == IN_EACH_ENVIRONMENT:
                matrix += size * self.draws.covariance(term)[:, :, part]
            elif name == PATTERN and self.pattern is not None:
                loadings = self.pattern.standard_loadings[:, :, part]
                matrix += size * np.einsum("ked,kfd->efd", loadings, loadings)
            elif name in model.genetic_terms:
                role = name.partition(":")[2]
                levels = model.levels_of_environments(role) if role else np.zeros(count)
                matrix += (levels[:, None] == levels)[:, :, None] * size * self._variance(term)[:, part]
        if model.confounds_interaction:
            matrix[range(count), range(count)] += self.error_variance[:, part]
        return matrix

    @property
    def variances(self) -> dict[str, np.ndarray]:
        """By the names that the table of variances gives them."""
        model = self.model
        variances: dict[str, np.ndarray] = {}
        for name, term in model.terms.items():
            draws = self.draws.covariance(term)
            if name == PATTERN:
                variances |= self._variances_of_the_pattern
            elif name == IN_EACH_ENVIRONMENT:
                variances["genotype"] = self._shared_variance
                variances["genotype:environment"] = self._interactions["genotype:environment"].variance[0]
                variances |= {f"genotype[{level}]": draws[at, at] for at, level in enumerate(model.environments)}
            else:
                variances[name] = self._variance(term).mean(axis=0)
                variances |= {
                    f"{name} correlation[{own.factor.removesuffix('_step')}]": rho
                    for own, rho in zip(term.correlations, draws[1:], strict=False)
                }
        if model.has_one_residual:
            return variances | {"residual": self.error_variance[0]}
        pairs = zip(model.environments, self.error_variance, strict=True)
        return variances | {f"residual[{level}]": own for level, own in pairs}

    @cached_property
    def _errors_as_interaction(self) -> Interaction:
        """Without replicates, the residual is the interaction."""
        model = self.model
        described = model.described
        plots = sparse.eye_array(len(model.plots), format="csr")
        errors = np.empty((len(model.plots), self.fixed.shape[1]))
        for part in batches(*errors.shape):
            errors[part] = described.response[part, None] - self.fixed[self._environment_of_plot[part]]
            errors[part] -= self.of_layout(plots[part])
            for term in (model.terms[name] for name in model.genetic_terms):
                errors[part] -= self.draws.combined(term, described.layouts[term].design[part])
        if model.has_known_errors:
            errors -= self.draws.known_errors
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
        if self.pattern is not None:
            cells += self.pattern.cells(genotypes, part)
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
        if self.pattern is not None:
            variances.append(self.pattern.standard_loadings.var(axis=1).sum(axis=0))
        return np.sum([np.zeros(self.fixed.shape[1]), *variances], axis=0)

    def on_own_scale(self, means: np.ndarray, variance: np.ndarray | float, part: slice = slice(None)) -> np.ndarray:
        """The expected value of a plot, whose latent value has this variance beside its error's."""
        latent = Normal(means, variance + self.error_variance[0, part])
        return self.model.scale.expected(latent, self.draws.cutpoints[:, part], self.model.plots)

    def _over_environments(self, genetic: np.ndarray, environments: np.ndarray, variance: np.ndarray) -> np.ndarray:
        if self.model.is_gaussian:
            return genetic + environments.mean(axis=0)
        parts = batches(len(genetic), environments.size)
        return np.vstack([self.on_own_scale(genetic[own, None] + environments, variance).mean(axis=1) for own in parts])

    def _by_zone(
        self, genetic: np.ndarray, variance: np.ndarray, weights: Callable[[np.ndarray], np.ndarray]
    ) -> dict[str, np.ndarray]:
        """`weights` gives the weights (environments, draws) with which some environments' loadings count."""
        model, zones = self.model, {}
        for position, (zone, own) in enumerate((model.zones or {ALL: np.arange(len(model.environments))}).items()):
            in_zone = genetic if self._in_zones is None else genetic + self._in_zones[:, position]
            if self.pattern is not None:
                in_zone = in_zone + self.pattern.at(own, weights(own))
            zones[zone] = self._over_environments(in_zone, self.environments[own], variance)
        if not model.zones:
            return zones
        areas = [model.zone_weights[zone] for zone in zones] if model.zone_weights else None
        return {ALL: np.average(list(zones.values()), axis=0, weights=areas)} | zones

    def _sampling_weights(self, environments: np.ndarray) -> np.ndarray:
        model = self.model
        roles = [role for role in ("site", "year") if role in model.plots and model.plots[role].nunique() > 1]
        roles = roles if len(roles) == 2 else ["environment"]
        places = pd.DataFrame({role: model.levels_of_environments(role)[environments] for role in roles})
        return sampling_weights(places, self.fixed.shape[1], self._rng)

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """(genotypes, draws) on the trait's own scale, overall and in each zone."""
        return self._by_zone(self.genotypes, self._interaction_variance, self._sampling_weights)

    def lasting_values(self, environments: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(genotypes, draws) at the sites of these environments: with all but the interactions of single years."""
        model, genetic = self.model, self.genotypes.copy()
        if self._in_zones is not None:
            genetic += self._in_zones[:, model.levels_of_environments("zone")[environments]].mean(axis=1)
        for part in (part for part in self._interactions.values() if part.role == "site"):
            sites = np.unique(part.level_of_environment[environments])
            genetic += replace(part, places=part.places[:, sites]).table(slice(None), slice(None), rng).mean(axis=1)
        if self.pattern is not None:
            genetic += self.pattern.at(environments, self._sampling_weights(environments))
        return self._over_environments(genetic, self.environments[environments], self._interaction_variance)

    def _fresh(self, part: Interaction, rng: np.random.Generator) -> np.ndarray:
        """(genotypes, draws) at a new level, which is like any of the known ones."""
        count = self.fixed.shape[1]
        variance = part.variance[rng.integers(len(part.variance), size=count), np.arange(count)]
        return np.sqrt(variance) * self._noise(part.kinship, rng)

    def _like_any_of(self, environments: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Weights that pick one of them in each draw."""
        return np.arange(len(environments))[:, None] == rng.integers(len(environments), size=self.fixed.shape[1])

    def values_in_a_new_trial(self, rng: np.random.Generator) -> dict[str, np.ndarray] | None:
        """With fresh interactions. None where a single environment says nothing of those."""
        if len(self.environments) == 1:
            return None
        genetic = self.genotypes + sum(self._fresh(part, rng) for part in self._of_places(with_errors=True))
        return self._by_zone(genetic, np.zeros(self.fixed.shape[1]), lambda own: self._like_any_of(own, rng))

    def in_a_new_environment(self, name: str, rng: np.random.Generator) -> np.ndarray:
        """(genotypes, draws) on the model's scale. What is known of its site and its year counts."""
        model, genetic = self.model, self.genotypes.copy()
        place = {} if model.places is None else model.places.loc[name].to_dict()
        if "site" in place and "zone" in model.plots:
            place["zone"] = dict(zip(model.plots["site"], model.plots["zone"], strict=True)).get(place["site"])
        for part in (
            *(own for own in self._interactions.values() if own.role == "zone"),
            *self._of_places(with_errors=True),
        ):
            level = model.plots[part.role].cat.categories.get_indexer([place.get(part.role)])
            if level[0] < 0:
                genetic += self._fresh(part, rng)
            else:
                genetic += replace(part, places=part.places[:, level]).table(slice(None), slice(None), rng)[:, 0]
        if self.pattern is None or model.pattern is None:
            return genetic
        if model.pattern.name == COVARIATES and model.pattern.loadings is not None:
            return genetic + model.pattern.loadings.loc[name].to_numpy() @ self.pattern.scores
        every = np.arange(len(model.environments))
        return genetic + self.pattern.at(every, self._like_any_of(every, rng))

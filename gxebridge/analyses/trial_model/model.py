"""The terms that a trial's design calls for."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.trial_model import field, structure
from gxebridge.analyses.trial_model.patterns import FACTORS, Pattern
from gxebridge.analyses.trial_model.scales import GAUSSIAN, Scale
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.structures.diagonal import Identical
from gxebridge.models.mixed.structures.factor_analytic import Specific
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.prediction import GeneticModel

IN_EACH_ENVIRONMENT = "genotype in each environment"  # a term that stands for the genotype and its interaction
OUTSIDE = "other genetic"  # what the markers miss
PATTERN = "pattern"
FILE_ROW = "file_row"  # the column that holds each plot's position among the trial's rows
KNOWN_ERROR = "known_error"  # the column of a table of means that holds each one's error variance


def only(plots: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    """Some plots, without the levels of the others."""
    plots = plots[kept].reset_index(drop=True)
    return plots.assign(
        **{name: plots[name].cat.remove_unused_categories() for name in plots.select_dtypes("category")}
    )


@dataclass(frozen=True, eq=False)
class TrialModel:
    """Environments are fixed. The genotypes, their interactions and the layout of the fields are random.

    Attributes
    ----------
    genotypes
        All that get a value, with or without plots.
    by_markers
        The kinship relates the interactions too.
    may_covary_freely
        Between a few environments, the markers' effects may then have any covariance.
    inverse_gamma
        The prior of the random terms, in place of the half-Cauchy.
    pattern
        The rule that part of the interaction follows, if any.
    covariates, places
        By environment, with plots or without: its covariates, and its site and year where those are known.
    adjusted_for
        The plots' covariates: the user's name for each column.
    field_trend
        "spline", "ar1" or "none".
    zone_weights
        By default the zones weigh alike.
    """

    plots: pd.DataFrame
    genotypes: pd.Index
    pooled: bool = False
    kinship: Kinship | None = None
    by_markers: bool = False
    may_covary_freely: bool = False
    scale: Scale = GAUSSIAN
    inverse_gamma: bool = False
    pattern: Pattern | None = None
    covariates: pd.DataFrame | None = None
    places: pd.DataFrame | None = None
    adjusted_for: Mapping[str, str] = dataclasses.field(default_factory=dict)
    field_trend: str = "spline"
    zone_weights: Mapping[str, float] | None = None

    def without(self, role: str, level: str) -> "TrialModel":
        return replace(self, plots=only(self.plots, self.plots[role] != level))

    @property
    def environments(self) -> pd.Index:
        return self.plots["environment"].cat.categories

    @property
    def new_environments(self) -> pd.Index:
        """Those that have covariates, but no plots."""
        return pd.Index([]) if self.covariates is None else self.covariates.index.difference(self.environments, False)

    @property
    def has_known_errors(self) -> bool:
        return KNOWN_ERROR in self.plots

    @property
    def has_factors(self) -> bool:
        return self.pattern is not None and self.pattern.name == FACTORS

    @property
    def is_gaussian(self) -> bool:
        return self.scale.name == "gaussian"

    @property
    def has_one_residual(self) -> bool:
        return self.pooled or len(self.environments) == 1 or not self.is_gaussian

    @cached_property
    def zones(self) -> dict[str, np.ndarray]:
        """The environments' positions in each zone."""
        if "zone" not in self.plots:
            return {}
        by_zone = self.plots.groupby("zone", observed=True)["environment"]
        return {str(zone): np.unique(own.cat.codes) for zone, own in by_zone}

    @cached_property
    def interacting(self) -> list[str]:
        return structure.interacting(self.plots, by_kinship=self.by_markers)

    @property
    def confounds_interaction(self) -> bool:
        """Whether genotype × environment is inside the residual."""
        return len(self.environments) > 1 and "environment" not in self.interacting

    def levels_of_environments(self, role: str) -> np.ndarray:
        levels = np.empty(len(self.environments), dtype=int)
        levels[self.plots["environment"].cat.codes] = self.plots[role].cat.codes
        return levels

    @cached_property
    def genetic_terms(self) -> dict[str, Term]:
        terms = self._without_a_pattern()
        if self.pattern is None:
            return terms
        if self.pattern.holds_the_main_effect:
            del terms["genotype"]
        if self.has_factors and "genotype:environment" in terms and not self.by_markers:
            terms["genotype:environment"] = Term(Specific("environment"), "genotype", alias=self._alias)
        genotypes = "genotype" if self.kinship is None else Known("genotype", self.kinship)
        return {PATTERN: self.pattern.term(genotypes, len(self.environments))} | terms

    @property
    def _alias(self) -> str | None:
        return "line" if self.kinship else None

    def _without_a_pattern(self) -> dict[str, Term]:
        """Markers never explain all. So each term that they relate has an unrelated twin, if it has replicates."""
        if self.kinship is None:
            return self._unrelated("genotype", self.interacting)
        main = {"genotype": Term(Known("genotype", self.kinship))}
        covers_all_genes = not self.by_markers and self.kinship.is_of_a_pedigree
        outside = {} if covers_all_genes or not structure.is_replicated(self.plots) else self._unrelated(OUTSIDE, [])
        if not self.by_markers:
            return self._unrelated("genotype", self.interacting) | main | outside
        replicated = [role for role in self.interacting if structure.is_replicated(self.plots, role)]
        outside = self._unrelated(OUTSIDE, replicated) if outside else {}
        is_plain = self.pattern is None and self.interacting == ["environment"]
        if self.may_covary_freely and is_plain and structure.has_free_covariance(self.plots):
            return {IN_EACH_ENVIRONMENT: self._related("environment", Unstructured)} | outside
        return main | {f"genotype:{role}": self._related(role, Identical) for role in self.interacting} | outside

    def _related(self, role: str, covariance: type[Identical | Unstructured]) -> Term:
        assert self.kinship is not None
        return Term(covariance(role), Known("genotype", self.kinship))

    def _unrelated(self, name: str, roles: list[str]) -> dict[str, Term]:
        """As factors of their own, they stay independent where the genotypes are related."""
        main = Term("genotype", alias=self._alias)
        return {name: main} | {f"{name}:{role}": Term("genotype", role, alias=f"genotype_{role}") for role in roles}

    @cached_property
    def trend(self) -> field.Design:
        if self.has_one_residual:
            return field.trend(self.plots, np.ones(len(self.plots)), self.field_trend)
        variance = self.plots.groupby("environment", observed=True)["y"].transform("var").fillna(0).to_numpy()
        return field.trend(self.plots, np.sqrt(variance / (variance.mean() or 1)), self.field_trend)

    @property
    def adjusts_within_blocks(self) -> bool:
        """Whether it sees more in a field than its replicates."""
        return bool(self.trend.terms or self.adjusted_for) or "subblock" in self._layout.terms

    @cached_property
    def _layout(self) -> field.Design:
        blocks = structure.blocks(self.plots)
        return field.Design(blocks.terms | self.trend.terms, blocks.columns | self.trend.columns)

    @cached_property
    def described(self) -> MixedModel:
        responses = self.scale.responses(self.plots)
        of_the_pattern = self.pattern.columns(self.plots["environment"]) if self.pattern else {}
        data = pd.DataFrame(dict(self.plots.items()) | responses | self._layout.columns | of_the_pattern)
        by_environment = ["environment"] if len(self.environments) > 1 else []
        model = mixed.model_of(
            data,
            mixed.formula(list(responses), *by_environment, *self.adjusted_for, intercept=not by_environment),
            terms=list((self.genetic_terms | self._layout.terms).values()),
            residual=self._residual,
            family=self.scale.in_mcmcglmm,
            inverse_gamma=self.inverse_gamma,
        )
        return replace(model, error_variances=self.plots[KNOWN_ERROR].to_numpy()) if self.has_known_errors else model

    @property
    def _residual(self) -> Term:
        if self.has_one_residual:
            return UNITS
        if self.has_factors and self.confounds_interaction:
            return Term(Specific("environment"), "units")
        return mixed.residuals_by("environment")

    @cached_property
    def terms(self) -> dict[str, Term]:
        """Those of `described`, by the names of their variances."""
        return dict(zip(self.genetic_terms | self._layout.terms, self.described.terms, strict=True))

    @property
    def layout_terms(self) -> list[Term]:
        """The blocks and the field trend."""
        return [self.terms[name] for name in self._layout.terms]

    @cached_property
    def genetic_model(self) -> GeneticModel:
        """Without a pattern or a free covariance, a value is the main effects and the mean over the zones."""
        main = [name for name in self.genetic_terms if ":" not in name]
        of_zones = [name for name in self.genetic_terms if name.endswith(":zone")]
        averaged = dict.fromkeys(main, 1) | dict.fromkeys(of_zones, len(self.zones))
        genotypes = self.genotypes if self.kinship else self.plots["genotype"].cat.categories
        return GeneticModel(self.described, self.terms, averaged, genotypes)

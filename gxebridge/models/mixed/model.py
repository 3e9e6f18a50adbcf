"""A mixed model: y ~ family(Xβ + Σ Z·u + e), with a covariance and a prior for each u and e."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Literal

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.models.design import Columns, Evaluator, design_matrix, offset
from gxebridge.models.formula import Formula, columns_of
from gxebridge.models.mixed import families
from gxebridge.models.mixed.families.base import LatentResponse
from gxebridge.models.mixed.family import BY_ROW, Family
from gxebridge.models.mixed.glm import FAMILIES
from gxebridge.models.mixed.glm.base import Observations
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.layout import Layout, columns_of_term, layout_of, spelling_of
from gxebridge.models.mixed.priors import FixedPrior
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.rsyntax import Call, Node, r_name
from gxebridge.numerics.linear import independent_columns

OFFSET = "(offset)"  # the column of a frame that holds rstanarm's argument `offset`
# MCMCglmm's families in which one response column makes one level of `trait`.
_ONE_TO_ONE = ("gaussian", "poisson", "exponential", "geometric", "ordinal", "threshold", "ztpoisson")


def responses_of(formula: Formula) -> list[Node]:
    response = formula.response
    return list(response.arguments) if isinstance(response, Call) and response.function == "cbind" else [response]


def reserved_names(formula: Formula, families: Sequence[Family], columns: Sequence[str]) -> set[str]:
    """MCMCglmm's own variables. A column of the data takes their place wherever they would be of no use."""
    one_trait = len(responses_of(formula)) == 1 and families[0].name in (*_ONE_TO_ONE, BY_ROW)
    reserved = {"trait", "units"} - set(columns)
    return reserved if one_trait else reserved | {"trait"}


@dataclass(frozen=True, eq=False)
class MixedModel:
    """Several responses are stacked, trait after trait, and the factors `trait` and `units` tell their rows apart.

    Attributes
    ----------
    fixed
        The responses and the fixed effects.
    fixed_prior
        None is MCMCglmm's default.
    package
        The R package that fits the model on the R backend. Both backends follow it in which columns they drop, and in
        the names and the order of the parameters.
    error_variances
        Known variances of the rows, on top of the residual.
    weights
        Powers of the rows' likelihoods.
    keep_aliased
        Keep fixed effects that are combinations of others.
    """

    frame: pd.DataFrame
    fixed: Formula
    terms: tuple[Term, ...] = ()
    residual: tuple[Term, ...] = (UNITS,)
    families: tuple[Family, ...] = (Family(),)
    fixed_prior: FixedPrior | None = None
    package: Literal["MCMCglmm", "rstanarm", "lme4"] = "MCMCglmm"
    error_variances: np.ndarray | None = None
    weights: np.ndarray | None = None
    keep_aliased: bool = False

    @property
    def is_gaussian(self) -> bool:
        return all(family.is_gaussian for family in self.families)

    @property
    def has_families_by_row(self) -> bool:
        return self.families[0].name == BY_ROW

    @cached_property
    def _kinds(self) -> list[type[LatentResponse] | None]:
        known = families.by_name() if self.package == "MCMCglmm" else {}
        return [known.get(family.name) for family in self.families]

    @cached_property
    def responses(self) -> list[list[Node]]:
        """Of each family, from among those in cbind(). Only where the traits are plain."""
        columns = responses_of(self.fixed)
        if self.package != "MCMCglmm":
            return [columns]
        ends = np.cumsum([0, *(kind.columns if kind else 1 for kind in self._kinds)])
        if ends[-1] != len(columns):
            raise InputError(
                f"There are {len(columns)} responses but {len(self.families)} families, which take {ends[-1]}. Give "
                "one each; 'multinomial2' takes two columns, the successes and the failures."
            )
        return [columns[start:end] for start, end in pairwise(ends)]

    @cached_property
    def has_plain_traits(self) -> bool:
        """Whether each family makes one level of `trait`."""
        if not all(kind or family.name in _ONE_TO_ONE for kind, family in zip(self._kinds, self.families, strict=True)):
            return False
        pairs = zip(self._kinds, self.responses, strict=True)
        return all(kind.is_one_trait(columns, Evaluator(self.frame)) for kind, columns in pairs if kind)

    @cached_property
    def latent_responses(self) -> list[LatentResponse | None]:
        """Of each trait. None where it is Gaussian, or only R knows the family."""
        if not self.has_plain_traits:
            return [None] * len(self.families)
        pairs = zip(self._kinds, self.responses, strict=True)
        return [kind(columns, Evaluator(self.frame)) if kind else None for kind, columns in pairs]

    @cached_property
    def observations(self) -> Observations:
        """The response of one of rstanarm's models."""
        (family,) = self.families
        return FAMILIES[family.name](family.link, responses_of(self.fixed), self.evaluator, self.weights)

    @property
    def cutpoint_names(self) -> list[str]:
        return [
            f"cutpoint.trait{r_name(trait)}.{number + 1}"
            for trait, family in zip(self.traits, self.latent_responses, strict=False)
            for number in range(len(family.start.cutpoints) if family else 0)
        ]

    @property
    def kinships(self) -> dict[str, Kinship]:
        return {name: term.related_by for term in self.terms for name in term.groups if term.related_by is not None}

    @property
    def reserved(self) -> set[str]:
        if self.package != "MCMCglmm":
            return set()
        return reserved_names(self.fixed, self.families, list(self.frame.columns))

    @cached_property
    def traits(self) -> list[str]:
        firsts = [columns[0] for columns in self.responses] if self.has_plain_traits else responses_of(self.fixed)
        columns = [columns_of(response)[:1] for response in firsts]
        if not all(columns) or len({own[0] for own in columns}) < len(columns):
            raise InputError("Each response in cbind() must start with a column of its own, which names the trait.")
        names = [own[0] for own in columns]
        for trait, family in enumerate(self.latent_responses):
            if family is not None:
                names[trait] = family.trait_name(names[trait], alone=len(names) == 1)
        return names

    def stacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.package != "MCMCglmm":
            return frame
        long = frame.iloc[np.tile(np.arange(len(frame)), len(self.traits))].reset_index(drop=True)
        if "trait" in self.reserved:
            long["trait"] = pd.Categorical.from_codes(long.index // len(frame), list(map(r_name, self.traits)))
        if "units" in self.reserved:
            long["units"] = (long.index % len(frame) + 1).astype(float)
        return long

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.stacked(self.frame))

    @cached_property
    def response(self) -> np.ndarray:
        """Trait after trait, with NaN where it is missing. A rough guess stands for latent values."""
        parts: list[np.ndarray] = []
        for columns, family in zip(self.responses, self.latent_responses, strict=True):
            if family is None:
                parts += map(Evaluator(self.frame).numbers, columns)
            else:
                parts.append(np.full(len(self.frame), np.nan))
                parts[-1][family.observed] = family.start.values[:, 0]
        return np.concatenate(parts)

    @cached_property
    def offset(self) -> np.ndarray:
        return self.offset_in(self.evaluator)

    def offset_in(self, evaluator: Evaluator) -> np.ndarray:
        return offset(self.fixed, evaluator) + np.asarray(evaluator.frame.get(OFFSET, 0.0))

    @cached_property
    def full_design(self) -> Columns:
        return design_matrix(self.fixed, self.evaluator)

    @cached_property
    def estimable(self) -> np.ndarray:
        """Which fixed effects stay. Of those that are combinations of each other, the later ones go."""
        x = self.full_design.values
        if self.package == "rstanarm":
            varying = np.ptp(x, axis=0) > 0
            is_mean = np.arange(x.shape[1]) == 0 if self.fixed.intercept else x[0] == 1
            # stan_glm leaves aliased columns to their priors. With group terms, lme4 has dropped them first.
            return (varying | is_mean) & (independent_columns(x) if self.terms and not self.keep_aliased else True)
        if self.keep_aliased:
            return np.ones(x.shape[1], dtype=bool)
        observed = ~np.isnan(self.response)
        return independent_columns(x if observed.all() else x[observed])

    @cached_property
    def design(self) -> Columns:
        """The columns of the estimable fixed effects."""
        if self.estimable.all():
            return self.full_design
        names = list(compress(self.full_design.names, self.estimable))
        return Columns(self.full_design.values[:, self.estimable], names)

    @cached_property
    def layouts(self) -> dict[Term, Layout]:
        every_column = self.package != "MCMCglmm"
        return {term: layout_of(term, self.evaluator, every_column=every_column) for term in self.terms}

    @cached_property
    def _columns(self) -> dict[Term, Columns]:
        return {}

    def columns(self, term: Term) -> Columns:
        if term not in self._columns:
            self._columns[term] = columns_of_term(term, self.evaluator)
        return self._columns[term]

    def size(self, term: Term) -> int | None:
        """The rows of the term's covariance matrix, or None where only R can tell."""
        by_trait = term.columns is not None and "trait" in self.reserved.intersection(columns_of(term.columns))
        if term.r_only or (by_trait and not self.has_plain_traits):
            return None
        return int(term.covariance.variance_of(len(self.columns(term).names)).max()) + 1

    def variance_names(self, term: Term) -> list[str]:
        return term.covariance.names(spelling_of(term, self.columns(term)))

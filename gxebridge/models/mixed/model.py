"""A mixed model: y ~ family(Xβ + Σ Z·u + e), with a covariance and a prior for each u and e."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.models.design import Columns, Evaluator, design_matrix, offset
from gxebridge.models.formula import Formula, columns_of
from gxebridge.models.mixed.distribution import BY_ROW, Distribution
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.mixed.families.smooth import SmoothFamily
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.layout import Layout, columns_of_term, layout_of
from gxebridge.models.mixed.priors import FixedPrior, WishartPrior
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.rsyntax import Call, Name, Node, r_name
from gxebridge.numerics.linear import independent_columns

OFFSET = "(offset)"  # the column of a frame that holds an offset from outside the formula


def responses_of(formula: Formula) -> list[Node]:
    response = formula.response
    return list(response.arguments) if isinstance(response, Call) and response.function == "cbind" else [response]


@dataclass(frozen=True, eq=False)
class Source:
    """Where a trait comes from. It has a `family` if its values are latent."""

    distribution: Distribution
    responses: list[Node]
    family: Family | None

    @property
    def is_measured(self) -> bool:
        """Whether its values have the units of the data."""
        return self.family is None or not self.family.hidden_variance


@dataclass(frozen=True, eq=False)
class MixedModel:
    """Several responses are stacked, trait after trait, and the factors `trait` and `units` tell their rows apart.

    Attributes
    ----------
    fixed
        The responses and the fixed effects.
    terms, residual
        A term that is a sum, or has several sections, is held as its parts. Only a response that is not Gaussian may
        have no residual.
    fixed_prior
        None is a normal one with the variance 1e10.
    error_variances
        Known variances of the rows, on top of the residual.
    relative_variances
        Known factors on the rows' residual variances.
    weights
        Powers of the rows' likelihoods.
    left_out
        The fixed effects that are not fitted. By default, those that are combinations of earlier ones.
    """

    frame: pd.DataFrame
    fixed: Formula
    terms: tuple[Term, ...] = ()
    residual: tuple[Term, ...] = (UNITS,)
    distributions: tuple[Distribution, ...] = (Distribution(),)
    fixed_prior: FixedPrior | None = None
    error_variances: np.ndarray | None = None
    relative_variances: np.ndarray | None = None
    weights: np.ndarray | None = None
    left_out: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        def levels_of(factor: str) -> list[str]:
            return list(self.evaluator.factor(Name(factor)).cat.remove_unused_categories().cat.categories)

        for name in ("terms", "residual"):
            parts = tuple(part for term in getattr(self, name) for part in term.parts(levels_of))
            object.__setattr__(self, name, parts)

    @property
    def is_gaussian(self) -> bool:
        return all(distribution.is_gaussian for distribution in self.distributions)

    @property
    def has_families_by_row(self) -> bool:
        return self.distributions[0].name == BY_ROW

    @cached_property
    def responses(self) -> list[list[Node]]:
        """Of each distribution, from among those in cbind(). Only where the traits are known."""
        columns = responses_of(self.fixed)
        ends = np.cumsum([0, *(distribution.columns or len(columns) for distribution in self.distributions)])
        if ends[-1] != len(columns):
            raise InputError(
                f"There are {len(columns)} responses but {len(self.distributions)} families, which take {ends[-1]}. "
                "Give one each; 'multinomial2' takes two columns, the successes and the failures."
            )
        return [columns[start:end] for start, end in pairwise(ends)]

    @property
    def has_known_traits(self) -> bool:
        """Whether every family is ours. Otherwise only another program can tell the levels of `trait`."""
        return all(distribution.family for distribution in self.distributions)

    @cached_property
    def sources(self) -> list[Source]:
        """Of each trait. A distribution with several latent values to a row makes a trait of each."""
        if not self.has_known_traits:
            return []
        sources = []
        for distribution, columns in zip(self.distributions, self.responses, strict=True):
            is_latent = self.residual and not distribution.is_gaussian
            families = distribution.of_traits(columns, Evaluator(self.frame)) if is_latent else [None]
            sources += [Source(distribution, columns, family) for family in families]
        return sources

    @cached_property
    def latent_responses(self) -> list[Family | None]:
        """Of each trait. None where it is Gaussian, has no residual, or the traits are not known."""
        return [source.family for source in self.sources] or [None] * len(self.distributions)

    @cached_property
    def observations(self) -> SmoothFamily:
        """The response of a model with one trait."""
        (distribution,) = self.distributions
        assert distribution.family is not None
        assert issubclass(distribution.family, SmoothFamily)
        return distribution.family(distribution.link, responses_of(self.fixed), Evaluator(self.frame), self.weights)

    @property
    def kinships(self) -> dict[str, Kinship]:
        """By factor. A link's is listed under its members that no other term has unrelated."""
        kinships = {known.factor: known.kinship for term in self.terms if not term.link for known in term.knowns}
        unrelated = {name for term in self.terms if not term.knowns for name in term.members}
        for term in self.terms:
            if term.link and term.kinship:
                kinships |= {name: term.kinship for name in term.members if name not in unrelated}
        return kinships

    @property
    def joined(self) -> tuple[Term, Term] | None:
        """The last random term and the first residual one, where the prior of that gives them one covariance."""
        prior = self.residual[0].prior if self.residual else None
        is_shared = isinstance(prior, WishartPrior) and prior.others.get("covu")
        return (self.terms[-1], self.residual[0]) if is_shared and self.terms else None

    @property
    def reserved(self) -> set[str]:
        """The model's own variables. A column of the data takes their place wherever they would be of no use."""
        return ({"trait", "units"} - set(self.frame)) | ({"trait"} if len(self.distributions) > 1 else set())

    @cached_property
    def traits(self) -> list[str]:
        firsts = [columns[0] for columns in self.responses] if self.has_known_traits else responses_of(self.fixed)
        columns = [columns_of(response)[:1] for response in firsts]
        if not all(columns) or len({own[0] for own in columns}) < len(columns):
            raise InputError("Each response in cbind() must start with a column of its own, which names the trait.")
        names = []
        for source in self.sources:
            column = columns_of(source.responses[0])[0]
            names.append(source.family.trait_name(column, alone=len(columns) == 1) if source.family else column)
        return names or [own[0] for own in columns]

    def stacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        trait, unit = np.divmod(np.arange(len(frame) * len(self.traits)), len(frame))
        own = {"trait": pd.Categorical.from_codes(trait, list(map(r_name, self.traits))), "units": unit + 1.0}
        long = frame if len(self.traits) == 1 else frame.iloc[unit].reset_index(drop=True)
        return long.assign(**{name: own[name] for name in sorted(self.reserved)})

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.stacked(self.frame))

    @cached_property
    def response(self) -> np.ndarray:
        """Trait after trait, with NaN where it is missing. A rough guess stands for latent values."""
        numbers = Evaluator(self.frame).numbers
        parts: list[np.ndarray] = []
        for source in self.sources:
            parts += [source.family.rough_values()] if source.family else map(numbers, source.responses)
        return np.concatenate(parts or list(map(numbers, responses_of(self.fixed))))

    @cached_property
    def is_recorded(self) -> np.ndarray:
        """The rows whose response is not missing."""
        is_recorded = ~np.isnan(self.response)
        for trait, family in enumerate(self.latent_responses):
            if family is not None:
                is_recorded.reshape(-1, len(self.frame))[trait] = family.recorded
        return is_recorded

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
        """Which fixed effects stay."""
        if self.left_out is not None:
            return ~pd.Index(self.full_design.names).isin(self.left_out)
        x = self.full_design.values
        return independent_columns(x if self.is_recorded.all() else x[self.is_recorded])

    @cached_property
    def design(self) -> Columns:
        """The columns of the estimable fixed effects."""
        if self.estimable.all():
            return self.full_design
        names = list(compress(self.full_design.names, self.estimable))
        return Columns(self.full_design.values[:, self.estimable], names)

    @cached_property
    def layouts(self) -> dict[Term, Layout]:
        return {term: layout_of(term, self.evaluator) for term in self.terms}

    @cached_property
    def _columns(self) -> dict[Term, Columns]:
        return {}

    def columns(self, term: Term) -> Columns:
        if term not in self._columns:
            self._columns[term] = columns_of_term(term, self.evaluator)
        return self._columns[term]

    def size(self, term: Term) -> int | None:
        """How many variances the term has, or None where only another program can tell."""
        by_trait = term.columns is not None and "trait" in self.reserved.intersection(columns_of(term.columns))
        if term.foreign or (by_trait and not self.has_known_traits):
            return None
        return int(term.variance.variance_of(len(self.columns(term).names)).max()) + 1

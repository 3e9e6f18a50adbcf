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
from gxebridge.models.mixed.priors import FixedPrior
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.rsyntax import Call, Name, Node, r_name
from gxebridge.numerics.linear import independent_columns

OFFSET = "(offset)"  # the column of a frame that holds an offset from outside the formula


def responses_of(formula: Formula) -> list[Node]:
    response = formula.response
    return list(response.arguments) if isinstance(response, Call) and response.function == "cbind" else [response]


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
        """Of each distribution, from among those in cbind(). Only where the traits are plain."""
        columns = responses_of(self.fixed)
        families = [distribution.family for distribution in self.distributions]
        ends = np.cumsum([0, *((family.columns or len(columns)) if family else 1 for family in families)])
        if ends[-1] != len(columns):
            raise InputError(
                f"There are {len(columns)} responses but {len(families)} families, which take {ends[-1]}. Give "
                "one each; 'multinomial2' takes two columns, the successes and the failures."
            )
        return [columns[start:end] for start, end in pairwise(ends)]

    @cached_property
    def has_plain_traits(self) -> bool:
        """Whether each distribution makes one level of `trait`."""
        if not all(distribution.has_one_latent_value for distribution in self.distributions):
            return False
        pairs = zip(self.distributions, self.responses, strict=True)
        return all(own.family.is_one_trait(columns, Evaluator(self.frame)) for own, columns in pairs if own.family)

    @cached_property
    def latent_responses(self) -> list[Family | None]:
        """Of each trait. None where it is Gaussian, has no residual, or has a family that is not ours."""
        if not self.has_plain_traits or not self.residual:
            return [None] * len(self.distributions)
        return [
            own.family(own.link, columns, Evaluator(self.frame)) if own.family and not own.is_gaussian else None
            for own, columns in zip(self.distributions, self.responses, strict=True)
        ]

    @cached_property
    def observations(self) -> SmoothFamily:
        """The response of a model with one trait."""
        (distribution,) = self.distributions
        assert distribution.family is not None
        assert issubclass(distribution.family, SmoothFamily)
        return distribution.family(distribution.link, responses_of(self.fixed), Evaluator(self.frame), self.weights)

    @property
    def kinships(self) -> dict[str, Kinship]:
        return {known.factor: known.kinship for term in self.terms for known in term.knowns}

    @property
    def reserved(self) -> set[str]:
        """The model's own variables. A column of the data takes their place wherever they would be of no use."""
        return ({"trait", "units"} - set(self.frame)) | ({"trait"} if len(self.distributions) > 1 else set())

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
        """Which fixed effects stay."""
        if self.left_out is not None:
            return ~pd.Index(self.full_design.names).isin(self.left_out)
        x = self.full_design.values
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
        if term.foreign or (by_trait and not self.has_plain_traits):
            return None
        return int(term.variance.variance_of(len(self.columns(term).names)).max()) + 1

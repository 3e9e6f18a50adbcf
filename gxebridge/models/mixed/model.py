"""The description of an MCMCglmm model, checked once for both backends."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.models.design import Columns, Evaluator, design_matrix
from gxebridge.models.formula import Formula, columns_of
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.priors import Prior
from gxebridge.models.mixed.terms import VarianceTerm
from gxebridge.models.rsyntax import Call, Node, r_name
from gxebridge.numerics.linear import independent_columns

# The families in which one response column makes one level of `trait`.
_ONE_TO_ONE = ("gaussian", "poisson", "exponential", "geometric", "ordinal", "threshold", "ztpoisson")


def responses_of(formula: Formula) -> list[Node]:
    response = formula.response
    return list(response.arguments) if isinstance(response, Call) and response.function == "cbind" else [response]


def reserved_names(formula: Formula, families: list[str], columns: list[str]) -> set[str]:
    """MCMCglmm's own variables. A column of the data takes their place wherever they would be of no use."""
    one_trait = len(responses_of(formula)) == 1 and families[0] in _ONE_TO_ONE
    return {name for name, idle in (("trait", one_trait), ("units", True)) if not idle or name not in columns}


@dataclass(frozen=True, eq=False)
class MixedModel:
    fixed: Formula
    random: list[VarianceTerm]
    residual: list[VarianceTerm]
    families: list[str]
    frame: pd.DataFrame
    kinships: dict[str, Kinship]
    prior: Prior
    singular_ok: bool = False

    @property
    def reserved(self) -> set[str]:
        return reserved_names(self.fixed, self.families, list(self.frame.columns))

    @property
    def is_gaussian(self) -> bool:
        return set(self.families) == {"gaussian"}

    @property
    def has_plain_traits(self) -> bool:
        return set(self.families) <= set(_ONE_TO_ONE)

    @cached_property
    def traits(self) -> list[str]:
        names = [columns_of(response)[:1] for response in responses_of(self.fixed)]
        if not all(names) or len({name[0] for name in names}) < len(names):
            raise InputError("Each response in cbind() must start with a column of its own, which names the trait.")
        return [name[0] for name in names]

    def stacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows once for each trait in turn, with MCMCglmm's `trait` and `units`."""
        count = len(self.traits)
        long = frame.iloc[np.tile(np.arange(len(frame)), count)].reset_index(drop=True)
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
        """Trait after trait, with NaN where it is missing."""
        return np.concatenate(list(map(Evaluator(self.frame).numbers, responses_of(self.fixed))))

    @cached_property
    def full_design(self) -> Columns:
        return design_matrix(self.fixed, self.evaluator)

    @cached_property
    def estimable(self) -> np.ndarray:
        """Which fixed effects stay. Of those that are combinations of each other, the later ones go."""
        x = self.full_design.values[~np.isnan(self.response)]
        return np.ones(x.shape[1], dtype=bool) if self.singular_ok else independent_columns(x)

    def inside(self, term: VarianceTerm) -> Columns:
        return term.columns(self.evaluator)

    def size(self, term: VarianceTerm) -> int | None:
        """The rows of the term's V, or None where only R can tell."""
        if term.linking or term.function in ("idv", "idvm"):
            return None
        if term.inside is not None and "trait" in columns_of(term.inside.right) and not self.has_plain_traits:
            return None
        return len(self.inside(term).names)

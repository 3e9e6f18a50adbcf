"""The four kinds of structure.

A term's covariance is Σ ⊗ K₁ ⊗ K₂ ⊗ …. One `Variance` gives Σ, between the term's columns. Each K is between the levels
of a factor: a `Grouping` gives one that is known, and a `Correlation` one that has parameters. A `Link` lets several
factors share those levels.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.models.design import Columns
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.priors import TermPrior
from gxebridge.models.rsyntax import Call, Name, Node


@dataclass(frozen=True)
class Structure(ABC):
    """Its fields are its arguments in a formula, and are saved with a fit."""

    keyword: ClassVar[str] = ""

    @property
    @abstractmethod
    def tree(self) -> Node:
        """As a formula writes it."""


@dataclass(frozen=True)
class Variance(Structure):
    """The variances and covariances of a group's effects in the columns of `variables`.

    Those are a sum such as `site` or `1 + x`, which has an intercept only if it says so. A text is one column's name.
    """

    variables: Node

    #: Whether the columns covary, so that a group with an effect in one has an effect in all.
    couples_columns: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if isinstance(self.variables, str):
            object.__setattr__(self, "variables", Name(self.variables))

    @property
    def tree(self) -> Node:
        return Call(self.keyword, (self.variables,))

    @property
    def summands(self) -> tuple["Variance", ...]:
        """Independent parts that add up to it, each of which becomes a term."""
        return (self,)

    def variance_of(self, columns: int) -> np.ndarray:
        """For each column, which variance it has."""
        return np.arange(columns)

    def prior_size(self, columns: int) -> int:
        """The rows of its prior's V."""
        return int(self.variance_of(columns).max()) + 1

    def effect_columns(self, columns: Sequence[str]) -> list[str]:
        """What a group has an effect in."""
        return list(columns)

    @abstractmethod
    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        """For sampling. `scale` is the value at which each variance would explain all of the response's."""

    @abstractmethod
    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        """For a likelihood's maximum, where there is no prior."""

    @abstractmethod
    def parameters(self, columns: Sequence[str]) -> list[str]:
        """A name for each number that its covariances report."""


@dataclass(frozen=True, eq=False)
class Axis:
    """The levels of a factor that all have effects, because they are related. `membership` is rows × levels.

    Where the effects are not simply those of the factor's levels, `every_level` has those as its labels and rows.
    """

    labels: list[str]
    membership: sparse.csr_array
    every_level: "Axis | None" = None

    @property
    def itself(self) -> "Axis":
        return Axis.of(self.labels, np.arange(len(self.labels)))

    @classmethod
    def of(cls, labels: Sequence[str], codes: np.ndarray) -> "Axis":
        """From each row's position among the labels, or −1."""
        rows = np.flatnonzero(codes >= 0)
        return cls(list(labels), sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), len(labels))))


@dataclass(frozen=True)
class Grouping(Structure):
    factor: str


@dataclass(frozen=True)
class Parameter:
    """Its prior is uniform between its limits. A search for the likelihood's maximum begins at `start`."""

    name: str
    lowest: float
    highest: float
    start: float


@dataclass(frozen=True)
class Correlation(Grouping):
    """Correlations between a factor's levels, stated by their inverse: Σₘ coefficientₘ·patternₘ.

    `coefficients` and `log_determinant` get each parameter as an array of draws, which may be complex, or as a variable
    of PyMC's. Arithmetic, `np.log` and `np.exp` serve for all three.
    """

    @property
    def tree(self) -> Node:
        return Call(self.keyword, (Name(self.factor),))

    def axis(self, values: pd.Series, fitted: pd.Series) -> Axis:
        """From the factor in some rows, and in the rows that the term was fitted to."""
        labels = list(fitted.cat.remove_unused_categories().cat.categories)
        return Axis.of(labels, pd.Index(labels).get_indexer(values))

    @abstractmethod
    def parameters(self, size: int) -> list[Parameter]: ...

    @abstractmethod
    def patterns(self, size: int) -> list[sparse.sparray]:
        """Symmetric matrices, size × size."""

    @abstractmethod
    def coefficients(self, size: int, *values: Any) -> list[Any]: ...

    @abstractmethod
    def log_determinant(self, size: int, *values: Any) -> Any:
        """Of the correlations themselves."""


@dataclass(frozen=True)
class Link(Structure):
    """Several factors that have the same levels, and draw on one set of effects. The term's grouping is the first."""

    members: tuple[str, ...]

    @property
    def tree(self) -> Node:
        return Call(self.keyword, (reduce(lambda left, right: Call("+", (left, right)), self._names),))

    @property
    def _names(self) -> list[Node]:
        return [Name(member) for member in self.members]

    @property
    @abstractmethod
    def variance(self) -> Variance:
        """Of a term that names none."""

    def columns(self, columns: Columns) -> Columns:
        """The term's, from those of its variance's variables."""
        return columns

    @abstractmethod
    def design(self, columns: np.ndarray, memberships: Sequence[sparse.csr_array]) -> sparse.csr_array:
        """Rows × effects, from the term's columns and each member's rows × levels."""

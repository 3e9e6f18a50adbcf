"""`rr` and `fa`: Σ = ΛΛᵀ, and ΛΛᵀ + diag(ψ) (Piepho 1997, Biometrics 53:761).

A group has a score on each of a few factors, and a column has a loading on each. Only the scores are effects, and the
loadings stand in their design. So Σ is never formed, and may be singular.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import InputError
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.free import FreeLoadings
from gxebridge.models.mixed.covariances.loadings import PooledLoadings
from gxebridge.models.mixed.priors import TermPrior
from gxebridge.models.mixed.structures.base import Variance
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.rsyntax import Call, Node


@dataclass(frozen=True)
class ReducedRank(Variance):
    rank: int = 1

    keyword: ClassVar[str] = "rr"
    couples_columns = True

    @property
    def tree(self) -> Node:
        return Call(self.keyword, (self.variables, float(self.rank)))

    def effect_columns(self, columns: Sequence[str]) -> list[str]:
        return [f"factor{number}" for number in range(1, self.rank + 1)]

    def _check_rank(self, label: str, columns: int) -> None:
        if not 1 <= self.rank <= columns:
            raise InputError(f"The rank of {label} must lie between 1 and its {columns} columns.")

    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        self._check_rank(label, len(scale))
        return PooledLoadings(label, scale, self.rank)

    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        self._check_rank(label, len(scale))
        return FreeLoadings(label, scale, self.rank)

    def parameters(self, columns: Sequence[str]) -> list[str]:
        return [f"loading{number}[{column}]" for number in range(1, self.rank + 1) for column in columns]


@dataclass(frozen=True)
class Specific(Diagonal):
    """ψ: what the factors leave of each column's variance."""

    keyword: ClassVar[str] = "specific"

    def parameters(self, columns: Sequence[str]) -> list[str]:
        return [f"specific variance[{column}]" for column in columns]


@dataclass(frozen=True)
class FactorAnalytic(ReducedRank):
    keyword: ClassVar[str] = "fa"

    @property
    def summands(self) -> tuple[Variance, ...]:
        return ReducedRank(self.variables, self.rank), Specific(self.variables)

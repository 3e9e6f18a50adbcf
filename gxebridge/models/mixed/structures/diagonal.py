"""`idh` and `idv`: independent effects in every column, with a variance for each or with one for all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.expanded import under_wishart
from gxebridge.models.mixed.covariances.free import FreeResidualVariances, FreeVariances
from gxebridge.models.mixed.covariances.pooled import PooledVariances
from gxebridge.models.mixed.covariances.residual_sd import ResidualSd
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.priors import AuxiliaryPrior, PooledPrior, TermPrior, wishart_or_flat
from gxebridge.models.mixed.structures.base import Variance
from gxebridge.models.rsyntax import Node


@dataclass(frozen=True)
class Diagonal(Variance):
    keyword: ClassVar[str] = "idh"

    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        if isinstance(prior, AuxiliaryPrior):
            return ResidualSd(label, scale, prior)
        if isinstance(prior, PooledPrior):
            return PooledVariances(label, scale)
        return under_wishart(Variances, label, scale, wishart_or_flat(prior, len(scale)))

    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        return (FreeResidualVariances if of_residuals else FreeVariances)(label, scale)

    def parameters(self, columns: Sequence[str]) -> list[str]:
        return [f"variance[{column}]" for column in columns]


@dataclass(frozen=True)
class Identical(Diagonal):
    keyword: ClassVar[str] = "idv"

    def variance_of(self, columns: int) -> np.ndarray:
        return np.zeros(columns, dtype=int)

    def parameters(self, columns: Sequence[str]) -> list[str]:
        return ["variance"]


@dataclass(frozen=True)
class Scalar(Identical):
    """What a term has that names no other: one column of ones."""

    variables: Node = 1.0

    keyword: ClassVar[str] = ""

"""`us`: any covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.decov import Decov, DecovMatrix
from gxebridge.models.mixed.covariances.expanded import under_wishart
from gxebridge.models.mixed.covariances.free import FreeMatrix, FreeResidualMatrix
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.priors import DecovPrior, TermPrior, wishart_or_flat
from gxebridge.models.mixed.structures.base import Variance
from gxebridge.models.mixed.structures.diagonal import Scalar


@dataclass(frozen=True)
class Unstructured(Variance):
    keyword: ClassVar[str] = "us"
    couples_columns = True

    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        if isinstance(prior, DecovPrior):
            return (Decov if len(scale) == 1 else DecovMatrix)(label, scale, prior)
        if len(scale) == 1:
            return Scalar().covariance(label, scale, prior)
        return under_wishart(WishartMatrix, label, scale, wishart_or_flat(prior, len(scale)))

    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        if len(scale) == 1:
            return Scalar().free_covariance(label, scale, of_residuals=of_residuals)
        return (FreeResidualMatrix if of_residuals else FreeMatrix)(label, scale)

    def parameters(self, columns: Sequence[str]) -> list[str]:
        pairs = [(i, j) for i in range(len(columns)) for j in range(i + 1)]
        return [f"variance[{columns[i]}]" if i == j else f"covariance[{columns[j]}, {columns[i]}]" for i, j in pairs]

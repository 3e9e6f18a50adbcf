"""`corg` and `corgh`: free correlations, with the variances held at 1 or at those of the prior's V."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import UnsupportedError, not_on_pymc
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.correlation import CorrelationMatrix
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.priors import TermPrior, WishartPrior, wishart_or_flat
from gxebridge.models.mixed.structures.unstructured import Unstructured


@dataclass(frozen=True)
class HeldVariances(Unstructured):
    keyword: ClassVar[str] = "corgh"

    def variances(self, prior: WishartPrior) -> np.ndarray:
        return prior.V.diagonal()

    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        prior = wishart_or_flat(prior, len(scale))
        if prior.fix > 1 or prior.alpha_variance is not None or prior.others or prior.nu < 0:
            raise not_on_pymc(f"a prior with more than V, nu ≥ 0 and fix = 1 for {label}")
        if len(scale) == 1:
            return Variances(label, scale, WishartPrior(np.diag(self.variances(prior)), fix=1))
        if prior.fix:
            return WishartMatrix(label, scale, prior)
        return CorrelationMatrix(label, scale, prior.nu, self.variances(prior))

    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        raise UnsupportedError(f"REML can't hold the variances of {label}. Write us(), which has free ones.")


@dataclass(frozen=True)
class UnitVariances(HeldVariances):
    keyword: ClassVar[str] = "corg"

    def variances(self, prior: WishartPrior) -> np.ndarray:
        return np.ones(len(prior.V))

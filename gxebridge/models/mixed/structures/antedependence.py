"""`ante`: each column is a regression on some columns before it, as a harvest is on the last one."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.regressions import Regressions
from gxebridge.models.mixed.priors import TermPrior, wishart_or_flat
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.rsyntax import Call, Node


@dataclass(frozen=True)
class Antedependence(Unstructured):
    """A column depends on the `order` columns before it. Each lag may have one slope, and all may have one variance."""

    order: int = 1
    equal_slopes: bool = False
    equal_variances: bool = False

    keyword: ClassVar[str] = "ante"

    @property
    def tree(self) -> Node:
        return Call(f"ante{'c' * self.equal_slopes}{self.order}{'v' * self.equal_variances}", (self.variables,))

    def prior_size(self, columns: int) -> int:
        return 1 if self.equal_variances else columns

    def covariance(self, label: str, scale: np.ndarray, prior: TermPrior | None) -> Covariance:
        prior = wishart_or_flat(prior, self.prior_size(len(scale)))
        return Regressions(label, scale, prior, self.order, equal_slopes=self.equal_slopes)

    def free_covariance(self, label: str, scale: np.ndarray, *, of_residuals: bool) -> Covariance:
        raise UnsupportedError(f"REML can't fit {label}. Write us(), which has free covariances.")

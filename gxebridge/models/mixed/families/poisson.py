"""Counts with the mean exp(l)."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.families.base import Latent, Normal, counts
from gxebridge.models.mixed.families.smooth import SmoothResponse
from gxebridge.models.rsyntax import Node


class Poisson(SmoothResponse):
    name = "poisson"

    def __init__(self, responses: Sequence[Node], evaluator: Evaluator) -> None:
        values = counts(responses[0], evaluator, self.name)
        self.observed = ~np.isnan(values)
        self._counts = values[self.observed, None]
        self.start = Latent(np.log(self._counts + 0.5), np.empty((0, 1)))

    def kernel(self, values: np.ndarray) -> np.ndarray:
        return self._counts * values - np.exp(values)

    def slope_and_information(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(values)
        return self._counts - mean, mean

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return self.kernel(latent.values).sum(axis=0) - special.gammaln(self._counts + 1).sum()

    def variable(self, name: str, mean: Tensor, sd: Tensor, places: np.ndarray, cutpoints: Tensor) -> Tensor:
        import pymc as pm

        values = mean + sd * pm.Normal(f"{name}_standard", shape=len(places))
        pm.Poisson(name, pm.math.exp(values), observed=self._counts[places, 0])
        return values

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return np.exp(prior.mean + prior.variance / 2)

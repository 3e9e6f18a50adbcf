"""Counts with no upper limit."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.glm.base import FREE, POSITIVE, Distribution, Observations
from gxebridge.models.rsyntax import Node


class _Counts(Observations):
    links: ClassVar[Mapping[str, int]] = {"log": FREE, "identity": POSITIVE, "sqrt": POSITIVE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return self._counts(response, evaluator)

    def rough_means(self) -> np.ndarray:
        return self.y + 0.5


class Poisson(_Counts):
    name = "poisson"

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean

    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        y = self.y[rows, None]
        return y * self.link.log_mean(eta) - self.link.mean(eta) - special.gammaln(y + 1)

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(mean)

    def distribution(self, mean: Tensor, aux: Tensor) -> Distribution:
        import pymc as pm

        return Distribution(pm.Poisson, {"mu": mean})


class NegativeBinomial(_Counts):
    """A Poisson whose mean is gamma, with the auxiliary parameter as its shape."""

    name = "neg_binomial_2"
    auxiliary = "reciprocal_dispersion"

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean + mean**2 / aux

    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        y = self.y[rows, None]
        distinct, which = np.unique(self.y[rows], return_inverse=True)  # most counts recur
        arrangements = -np.log(distinct[:, None] + aux) - special.betaln(distinct[:, None] + 1, aux)
        log_odds = self.link.log_mean(eta) - np.log(aux)
        return arrangements[which] + y * log_odds - (y + aux) * np.log1p(np.exp(log_odds))

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(rng.gamma(aux, mean / aux))

    def distribution(self, mean: Tensor, aux: Tensor) -> Distribution:
        import pymc as pm

        return Distribution(pm.NegativeBinomial, {"mu": mean, "alpha": aux})

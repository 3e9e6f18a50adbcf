"""Counts with no upper limit."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, POSITIVE, Normal
from gxebridge.models.mixed.families.smooth import ALL, NO_AUXILIARY, SmoothFamily
from gxebridge.models.rsyntax import Node


class _Counts(SmoothFamily):
    links: ClassVar[Mapping[str, int]] = {"log": FREE, "identity": POSITIVE, "sqrt": POSITIVE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return self._counts(response, evaluator)

    def rough_means(self) -> np.ndarray:
        return self.y + 0.5


class Poisson(_Counts):
    name = "poisson"

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        return self.y[rows, None] * self.link.log_mean(eta) - self.link.mean(eta)

    @cached_property
    def constant(self) -> np.ndarray:
        return -special.gammaln(self.y + 1)

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return np.exp(prior.mean + prior.variance / 2)

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(mean)

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "Poisson", {"mu": mean}


class NegativeBinomial(_Counts):
    """A Poisson whose mean is gamma, with the auxiliary parameter as its shape."""

    name = "neg_binomial_2"
    auxiliary = "reciprocal_dispersion"

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean + mean**2 / aux

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        y = self.y[rows, None]
        distinct, which = np.unique(self.y[rows], return_inverse=True)  # most counts recur
        arrangements = -np.log(distinct[:, None] + aux) - special.betaln(distinct[:, None] + 1, aux)
        log_odds = self.link.log_mean(eta) - np.log(aux)
        return arrangements[which] + y * log_odds - (y + aux) * np.log1p(np.exp(log_odds))

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.poisson(rng.gamma(aux, mean / aux))

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "NegativeBinomial", {"mu": mean, "alpha": aux}

"""Measurements."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, POSITIVE
from gxebridge.models.mixed.families.smooth import ALL, NO_AUXILIARY, SmoothFamily
from gxebridge.models.rsyntax import Node
from gxebridge.numerics.density import normal_log_density


class Gaussian(SmoothFamily):
    """With the identity link, the samplers take it as a model with a residual, and need none of this."""

    name = "gaussian"
    links: ClassVar[Mapping[str, int]] = {"identity": FREE, "log": FREE, "inverse": FREE}
    auxiliary = "sigma"
    has_sampler = False

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return np.ones_like(mean) * aux**2

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        return normal_log_density(self.y[rows, None] - self.link.mean(eta), aux**2)

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(mean, aux)

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "Normal", {"mu": mean, "sigma": aux}


class _Positive(SmoothFamily):
    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        values = evaluator.numbers(response)
        self._refuse(values <= 0, "positive values", response, evaluator)
        return values


class Gamma(_Positive):
    name = "Gamma"
    links: ClassVar[Mapping[str, int]] = {"inverse": POSITIVE, "identity": POSITIVE, "log": FREE}
    auxiliary = "shape"

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean**2 / aux

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        log_y = np.log(self.y[rows, None])
        log_ratio = log_y - self.link.log_mean(eta)
        return aux * (log_ratio - np.exp(log_ratio)) + (aux * np.log(aux) - special.gammaln(aux)) - log_y

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.gamma(aux, mean / aux)

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "Gamma", {"alpha": aux, "beta": aux / mean}


class InverseGaussian(_Positive):
    name = "inverse.gaussian"
    links: ClassVar[Mapping[str, int]] = {"1/mu^2": POSITIVE, "inverse": POSITIVE, "identity": POSITIVE, "log": FREE}
    auxiliary = "lambda"
    has_sampler = False

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean**3 / aux

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        y = self.y[rows, None]
        return (np.log(aux / (2 * np.pi * y**3)) - aux * (y / self.link.mean(eta) - 1) ** 2 / y) / 2

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.wald(mean, aux)

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "Wald", {"mu": mean, "lam": aux}

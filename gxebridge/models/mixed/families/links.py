"""Links between the mean μ of a response and its linear predictor η."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

_LEAST_LOG = -1e300  # stands for log 0, so that an outcome that did not occur adds nothing


class Link(ABC):
    name: ClassVar[str]
    #: The scales of the coefficients' priors are multiplied by this.
    prior_factor: ClassVar[float] = 1.0

    @abstractmethod
    def predictor(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray: ...

    def log_mean(self, eta: np.ndarray) -> np.ndarray:
        return np.log(self.mean(eta))

    def log_chances(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log μ and log(1 − μ), where μ is a probability."""
        return np.maximum(self.log_mean(eta), _LEAST_LOG), np.maximum(np.log1p(-self.mean(eta)), _LEAST_LOG)


class Identity(Link):
    name = "identity"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta


class Log(Link):
    name = "log"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta)

    def log_mean(self, eta: np.ndarray) -> np.ndarray:
        return eta


class Inverse(Link):
    name = "inverse"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return 1 / mean

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return 1 / eta


class InverseSquare(Link):
    name = "1/mu^2"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return mean**-2.0

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta**-0.5


class SquareRoot(Link):
    name = "sqrt"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta**2


class Logit(Link):
    name = "logit"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-eta))

    def log_chances(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        of_success = np.minimum(eta, 0) - np.log(1 + np.exp(-np.abs(eta)))
        return of_success, of_success - eta


class Probit(Link):
    name = "probit"
    prior_factor = 4 / (2 * np.pi) ** 0.5  # the normal density at 0, over the logistic one

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return special.ndtri(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return special.ndtr(eta)

    def log_chances(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return special.log_ndtr(eta), special.log_ndtr(-eta)


class Cauchit(Link):
    name = "cauchit"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return np.tan(np.pi * (mean - 0.5))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return 0.5 + np.arctan(eta) / np.pi


class ComplementaryLogLog(Link):
    name = "cloglog"

    def predictor(self, mean: np.ndarray) -> np.ndarray:
        return np.log(-np.log1p(-mean))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return -np.expm1(-np.exp(eta))

    def log_chances(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(self.log_mean(eta), _LEAST_LOG), np.maximum(-np.exp(eta), _LEAST_LOG)


LINKS: dict[str, Link] = {
    link.name: link()
    for link in (Identity, Log, Inverse, InverseSquare, SquareRoot, Logit, Probit, Cauchit, ComplementaryLogLog)
}

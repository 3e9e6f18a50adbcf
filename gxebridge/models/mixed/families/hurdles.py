"""Counts whose zeros have a cause of their own, or can't be seen.

A hurdle's likelihood is a product: of whether the count is 0, and of its size if it is not. So its two traits are two
families that know nothing of each other.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, Family, Latent, Normal
from gxebridge.models.mixed.families.binomial import Binomial
from gxebridge.models.mixed.families.intervals import TINY
from gxebridge.models.mixed.families.kernel import KernelFamily, without_cutpoints
from gxebridge.models.rsyntax import Node


def _chance_of_any(rate: np.ndarray) -> np.ndarray:
    """That a Poisson count is not 0."""
    return -np.expm1(-rate)


def _rate(eta: np.ndarray) -> np.ndarray:
    return np.exp(eta) + TINY


class TruncatedPoisson(KernelFamily):
    """A Poisson count, given that it is not 0."""

    name = "ztpoisson"
    links: ClassVar[Mapping[str, int]] = {"log": FREE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        counts = self._counts(response, evaluator)
        self._refuse(counts == 0, "counts from 1", response, evaluator)
        return counts

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(np.log(self.y - 0.5))

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        rate = _rate(eta)
        return (self.y[:, None] - 1) * eta - rate + np.log(rate / _chance_of_any(rate))

    @cached_property
    def constant(self) -> np.ndarray:
        return -special.gammaln(self.y + 1)

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rate = _rate(eta)
        mean = rate / _chance_of_any(rate)
        return self.y[:, None] - mean, mean * (1 - (mean - rate))

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        rate = np.exp(prior.mean + prior.variance / 2)
        return rate + prior.average(lambda eta: 1 / special.exprel(np.exp(eta)))


class IsZero(Binomial):
    """A zero is the success."""

    name = ""

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return 1 - np.sign(self._counts(response, evaluator))

    def trait_name(self, column: str, *, alone: bool) -> str:
        return f"hu_{column}"


class IsPositive(KernelFamily):
    """Whether a Poisson count is above 0."""

    links: ClassVar[Mapping[str, int]] = {"log": FREE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return np.sign(self._counts(response, evaluator))

    def trait_name(self, column: str, *, alone: bool) -> str:
        return f"za_{column}"

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(np.log(-np.log1p(-(self.y + 0.5) / 2)))

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        rate = _rate(eta)
        return np.where(self.y[:, None], np.log(_chance_of_any(rate)), -rate)

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rate = _rate(eta)
        mean = rate / _chance_of_any(rate)  # of a count that is positive
        slope = self.y[:, None] * mean - rate
        return slope, np.where(self.y[:, None], slope * (mean - 1), rate)


class HurdlePoisson(TruncatedPoisson):
    """An instance is the trait of the positive counts. The second trait is the log odds of a zero."""

    name = "hupoisson"

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        return [cls(link, responses, evaluator), IsZero("logit", responses, evaluator)]

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        counts = self._counts(response, evaluator)
        self._recorded = ~np.isnan(counts)
        return np.where(counts > 0, counts, np.nan)

    @property
    def recorded(self) -> np.ndarray:
        return self._recorded


class AlteredPoisson(HurdlePoisson):
    """The second trait is the log mean of a Poisson that gives the zeros. Equal traits make a plain Poisson."""

    name = "zapoisson"

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        return [cls(link, responses, evaluator), IsPositive(link, responses, evaluator)]

"""Counts with extra zeros. The first trait is the count's, and the second is the log odds of an extra zero.

With p that chance and f the count's own distribution, P(0) = p + (1 − p)·f(0), and P(y) = (1 − p)·f(y) above 0.
"""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, Family, Latent, Normal
from gxebridge.models.mixed.families.binomial import Binomial
from gxebridge.models.mixed.families.counts import Poisson
from gxebridge.models.mixed.families.intervals import TINY
from gxebridge.models.mixed.families.kernel import KernelFamily, softplus, without_cutpoints
from gxebridge.models.mixed.families.smooth import SmoothFamily
from gxebridge.models.rsyntax import Node

_LARGEST_LOG = 700  # of a float


class Inflated(KernelFamily):
    """The first trait. Its `counts` have no extra zeros."""

    counted: ClassVar[type[SmoothFamily]]
    _odds: np.ndarray | float = 0.0  # of an extra zero, in the rows that have a zero

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        first = cls(link, responses, evaluator)
        return [first, ExtraZeros(first.counts)]

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        self.counts = self.counted(self.link.name, responses, evaluator)
        self._zeros = np.flatnonzero(self.counts.y == 0)
        y = np.full(len(evaluator.frame), np.nan)
        y[self.counts.observed] = self.counts.y
        return y

    @property
    def start(self) -> Latent:
        return self.counts.start

    def given(self, latents: Sequence[Latent], place: int) -> Family:
        family = copy.copy(self)
        family._odds = np.exp(np.minimum(latents[place + 1].values[self._zeros], _LARGEST_LOG)) + TINY
        return family

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        kernel = self.counts.kernel(eta)
        kernel[self._zeros] = np.log(self._odds + np.exp(kernel[self._zeros]))
        return kernel

    @cached_property
    def constant(self) -> np.ndarray:
        return self.counts.constant

    def _approximation(self, prior: Normal) -> Normal:
        """A zero may well be an extra one, which says nothing. So it gets the prior."""
        approximation = super()._approximation(prior)
        approximation.mean[self._zeros] = prior.mean[self._zeros]
        approximation.variance[self._zeros] = np.broadcast_to(prior.variance, prior.mean.shape)[self._zeros]
        return approximation

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.counts.slope_and_information(eta)


class InflatedPoisson(Inflated):
    name = "zipoisson"
    links: ClassVar[Mapping[str, int]] = {"log": FREE}
    counted = Poisson


class InflatedBinomial(Inflated):
    name = "zibinomial"
    links: ClassVar[Mapping[str, int]] = {"logit": FREE}
    columns = 2
    counted = Binomial
    takes_limit = False


class ExtraZeros(KernelFamily):
    """The second trait. Its `log_likelihood` has what the first one's lacks."""

    _unexplained: np.ndarray | float = 1.0  # f(0) in the rows that have a zero

    def __init__(self, counts: SmoothFamily) -> None:
        self._counted = counts
        self._zeros = np.flatnonzero(counts.y == 0)
        self.observed = counts.observed
        self.y = (counts.y == 0).astype(float)

    def trait_name(self, column: str, *, alone: bool) -> str:
        return f"zi_{column}"

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(special.logit((self.y + 0.5) / 2))

    def given(self, latents: Sequence[Latent], place: int) -> Family:
        family = copy.copy(self)
        family._unexplained = np.exp(self._counted.kernel(latents[place - 1].values)[self._zeros]) + TINY
        return family

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        odds = np.exp(np.minimum(eta, _LARGEST_LOG))
        chances = np.ones(eta.shape)
        chances[self._zeros] = odds[self._zeros] + self._unexplained
        return np.log(chances / (1 + odds))

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As if every zero were an extra one."""
        chance = special.expit(eta)
        return self.y[:, None] - chance, chance * (1 - chance)

    def _approximation(self, prior: Normal) -> Normal:
        """One row says little, and its likelihood is bounded."""
        return prior

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return -softplus(np.minimum(latent.values, _LARGEST_LOG)).sum(axis=0)

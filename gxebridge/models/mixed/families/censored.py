"""Values known only to lie between two limits, cbind(lower, upper). A limit may be infinite. Equal ones are exact."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, Family, Latent, Normal
from gxebridge.models.mixed.families.counts import Poisson
from gxebridge.models.mixed.families.intervals import TINY, Intervals
from gxebridge.models.mixed.families.kernel import KernelFamily, without_cutpoints
from gxebridge.models.mixed.families.waiting import Exponential
from gxebridge.models.rsyntax import Name, Node
from gxebridge.numerics.streams import Streams


def _limit(response: Node, evaluator: Evaluator) -> np.ndarray:
    column = evaluator.frame[response.text] if isinstance(response, Name) else None
    return column.to_numpy() if column is not None and column.dtype == float else evaluator.numbers(response)


class Censored(Family):
    """`y` is a value between each observation's limits."""

    columns: ClassVar[int | None] = 2
    lowest: ClassVar[float] = 0.0  # that a value can be

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        lower, upper = (_limit(response, evaluator) for response in responses)
        lower = np.maximum(lower, self.lowest)
        is_empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
        self._refuse(is_empty, "lower limits that are not above the upper ones", responses[0], evaluator)
        self._limits = np.array([lower, upper])
        finite = np.where(np.isinf(self._limits), self._limits[::-1], self._limits)
        finite[np.isinf(finite)] = np.nan  # no limit on either side is no observation
        return finite.mean(axis=0)

    @cached_property
    def limits(self) -> np.ndarray:
        """(2, observations)."""
        return self._limits[:, self.observed]


class CensoredGaussian(Censored):
    """Its observations are the censored rows. The others are plain Gaussian responses."""

    name = "cengaussian"
    links: ClassVar[Mapping[str, int]] = {"identity": FREE}
    lowest = -np.inf
    hidden_variance = 0.0

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        self._within = super()._read(responses, evaluator)
        return np.where(self._limits[0] == self._limits[1], np.nan, self._within)

    @property
    def recorded(self) -> np.ndarray:
        return ~np.isnan(self._within)

    def rough_values(self) -> np.ndarray:
        return self._within

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(self.y)

    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        sd = np.sqrt(prior.variance)
        intervals = Intervals.between(*((limit[:, None] - prior.mean) / sd for limit in self.limits))
        return Latent(prior.mean + sd * intervals.draw(streams), latent.cutpoints)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """A deviance takes the censored rows for missing."""
        return np.zeros(latent.values.shape[1])

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return prior.mean


class CensoredExponential(Censored, Exponential):
    name = "cenexponential"

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        lower, upper = self.limits
        rate = np.exp(eta) + TINY
        kernel = (lower == upper)[:, None] * eta - lower[:, None] * rate
        bounded = np.flatnonzero((lower < upper) & (upper < np.inf))
        kernel[bounded] += np.log(-np.expm1((lower - upper)[bounded, None] * rate[bounded]))
        return kernel

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As if an event with two limits were midway between them."""
        exposure = self.y[:, None] * np.exp(eta)
        return np.isfinite(self.limits[1])[:, None] - exposure, exposure


class CensoredPoisson(Censored, KernelFamily):
    """The count may equal either limit."""

    name = "cenpoisson"
    links: ClassVar[Mapping[str, int]] = {"log": FREE}

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        within = super()._read(responses, evaluator)
        is_fraction = np.abs(np.modf(self._limits)[0]).max(axis=0) > 0
        self._refuse(is_fraction, "counts", responses[0], evaluator)
        return within

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(np.log(self.y + 0.5))

    @cached_property
    def _censored(self) -> np.ndarray:
        return np.flatnonzero(self.limits[0] < self.limits[1])

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        rate = np.exp(eta)
        kernel = self.y[:, None] * eta - rate - special.gammaln(self.y + 1)[:, None]
        rate = rate[self._censored]
        lower, upper = (np.broadcast_to(limit[self._censored, None], rate.shape) for limit in self.limits)
        chance = np.empty(rate.shape)
        high = rate > upper  # each tail is exact on its own side
        chance[high] = special.gammaincc(upper[high] + 1, rate[high]) - special.gammaincc(lower[high], rate[high])
        chance[~high] = special.gammainc(lower[~high], rate[~high]) - special.gammainc(upper[~high] + 1, rate[~high])
        kernel[self._censored] = np.log(chance + TINY)
        return kernel

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As if the count were the nearest to the mean that its limits allow."""
        lower, upper = self.limits[:, :, None]
        rate = np.exp(eta)
        slope = np.clip(rate, lower, upper) - rate
        return slope, np.where((slope == 0) & (upper - lower > 2 * np.sqrt(rate)), 0, rate)

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return Poisson.expected(prior, cutpoints)

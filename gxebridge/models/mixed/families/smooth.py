"""The families whose likelihood is a smooth function of the latent value, with or without a residual in it."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gxebridge.models.mixed.families.base import Family, Latent, Normal
from gxebridge.numerics.streams import Streams

_LOGISTIC_SCALE = 0.58  # at which a logistic curve is nearest to the standard normal
_LONGEST_STEP = 2.0  # of Newton's
ALL = slice(None)
NO_AUXILIARY = np.ones(1)


class SmoothFamily(Family):
    """`eta` holds latent values (rows, draws). The auxiliary parameter `aux` has a value for each draw, or is 1.

    The steps for a latent residual assume the canonical link, and no auxiliary parameter.
    """

    auxiliary: ClassVar[str | None] = None  # its name
    has_sampler: ClassVar[bool] = True

    def rough_means(self) -> np.ndarray:
        """Near the observations, and within the range of every link."""
        return self.y

    @abstractmethod
    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        """Of one trial."""

    @abstractmethod
    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        """Each observation's log-likelihood, but for the `constant`."""

    @cached_property
    def constant(self) -> np.ndarray:
        return np.zeros(len(self.y))

    @abstractmethod
    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New observations."""

    @abstractmethod
    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        """PyMC's name for it, and its arguments there."""

    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = ALL) -> np.ndarray:
        """Of each observation, before its weight."""
        return self.kernel(eta, aux, rows) + self.constant[rows, None]

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return self.kernel(latent.values).sum(axis=0) + self.constant.sum()

    @cached_property
    def start(self) -> Latent:
        return Latent(self.link.predictor(self.rough_means())[:, None], np.empty((0, 1)))

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernel's first derivative, and its second with the sign changed."""
        mean = self.link.mean(eta)
        trials = self.trials[:, None]
        return self.y[:, None] - trials * mean, trials * self.variance(mean, NO_AUXILIARY)

    def _approximation(self, prior: Normal) -> Normal:
        """Of each latent value given its observation, by two of Newton's steps."""
        precision = 1 / prior.variance
        guess = self.start.values
        slope, information = self.slope_and_information(guess)
        mode = guess + (slope + precision * (prior.mean - guess)) / (information + precision)
        slope, information = self.slope_and_information(mode)
        variance = 1 / (information + precision)
        mode += np.clip((slope + precision * (prior.mean - mode)) * variance, -_LONGEST_STEP, _LONGEST_STEP)
        return Normal(mode, variance)

    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        mode = self._approximation(fitted).mean
        slope, information = self.slope_and_information(mode)
        return Normal(mode + slope / information, 1 / information + fitted.variance)

    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        """Independence Metropolis, from a logistic curve about each mode. Its tails are heavier than the target's."""
        precision = 1 / prior.variance
        approximation = self._approximation(prior)
        mode, scale = approximation.mean, _LOGISTIC_SCALE * np.sqrt(approximation.variance)
        now = latent.values
        share = streams.uniform(len(now)).T
        offer = mode + scale * np.log(share / (1 - share))
        gain = self.kernel(offer) - self.kernel(now) - precision * (offer - now) * ((offer + now) / 2 - prior.mean)
        odds = np.exp(-np.abs(now - mode) / scale)
        gain += np.log(np.maximum(odds, 1e-300) / ((1 + odds) ** 2 * share * (1 - share)))
        return Latent(np.where(streams.accepts(gain.T).T, offer, now), latent.cutpoints)

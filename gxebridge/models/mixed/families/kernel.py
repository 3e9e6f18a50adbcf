"""The families in which each observation's log-likelihood, its kernel, is a smooth function of its latent value."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from gxebridge.models.mixed.families.base import Family, Latent, Normal
from gxebridge.numerics.streams import Streams

_LOGISTIC_SCALE = 0.58  # at which a logistic curve is nearest to the standard normal
_LONGEST_STEP = 2.0  # of Newton's


def softplus(values: np.ndarray) -> np.ndarray:
    """log(1 + eˣ). NumPy's logaddexp and SciPy's log_expit take several times as long."""
    return np.maximum(values, 0) + np.log(1 + np.exp(-np.abs(values)))


def without_cutpoints(values: np.ndarray) -> Latent:
    """One draw."""
    return Latent(values[:, None], np.empty((0, 1)))


class KernelFamily(Family):
    """`eta` holds latent values (observations, draws)."""

    takes_limit = True

    @abstractmethod
    def kernel(self, eta: np.ndarray) -> np.ndarray:
        """Each observation's log-likelihood, but for the `constant`."""

    @cached_property
    def constant(self) -> np.ndarray:
        return np.zeros(len(self.y))

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return self.kernel(latent.values).sum(axis=0) + self.constant.sum()

    @abstractmethod
    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernel's first derivative, and its second with the sign changed. They may be rough."""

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
        if self.limit < np.inf:
            mode = np.clip(mode, -self.limit, self.limit)
        now = latent.values
        share = streams.uniform(len(now)).T
        offer = mode + scale * np.log(share / (1 - share))
        gain = self.kernel(offer) - self.kernel(now) - precision * (offer - now) * ((offer + now) / 2 - prior.mean)
        odds = np.exp(-np.abs(now - mode) / scale)
        gain += np.log(np.maximum(odds, 1e-300) / ((1 + odds) ** 2 * share * (1 - share)))
        if self.limit < np.inf:
            gain[np.abs(offer) > self.limit] = -np.inf
        return Latent(np.where(streams.accepts(gain.T).T, offer, now), latent.cutpoints)

"""What the families share whose log-likelihood is smooth and concave in the latent value."""

from abc import abstractmethod

import numpy as np

from gxebridge.models.mixed.families.base import Latent, LatentResponse, Normal
from gxebridge.numerics.streams import Streams

_LOGISTIC_SCALE = 0.58  # at which a logistic curve is nearest to the standard normal
_LONGEST_STEP = 2.0  # of Newton's


class SmoothResponse(LatentResponse):
    @abstractmethod
    def kernel(self, values: np.ndarray) -> np.ndarray:
        """Each observation's log-likelihood, but for terms that are free of its latent value."""

    @abstractmethod
    def slope_and_information(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The kernel's first derivative, and its second with the sign changed."""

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

"""The families in which each observation's log-likelihood, its kernel, is a smooth function of its latent value."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from gxebridge.models.mixed.families.base import Family, Latent, Normal
from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.elementary import exp, log
from gxebridge.numerics.streams import Streams

_LOGISTIC_SCALE = 0.58  # at which a logistic curve is nearest to the standard normal
_LONGEST_STEP = 2.0  # of Newton's
_LEAST_LOG = -690.0
_LEAST_SHARE = 2.0**-54  # in place of a uniform deviate of 0


@compiled
def _softplus(values: np.ndarray) -> np.ndarray:
    results = np.empty(len(values))
    for i in range(len(values)):
        results[i] = (0.0 if values[i] < 0 else values[i]) + log(1 + exp(max(-abs(values[i]), _LEAST_LOG)))
    return results


def softplus(values: np.ndarray) -> np.ndarray:
    """log(1 + eˣ). NumPy's logaddexp and SciPy's log_expit take many times as long."""
    return _softplus(np.ravel(values).astype(float, copy=False)).reshape(np.shape(values))


@compiled
def _logistic_offers(
    mode: np.ndarray, variance: np.ndarray, now: np.ndarray, shares: np.ndarray, slacks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Offers from two uniform deviates each, and what each must gain in log density to be taken."""
    offers, hurdles = np.empty(len(now)), np.empty(len(now))
    for i in range(len(now)):
        scale, share = _LOGISTIC_SCALE * np.sqrt(variance[i]), max(shares[i], _LEAST_SHARE)
        offers[i] = mode[i] + scale * log(share / (1 - share))
        log_odds = max(-abs(now[i] - mode[i]) / scale, _LEAST_LOG)
        hurdles[i] = log((1 - slacks[i]) * (1 + exp(log_odds)) ** 2 * share * (1 - share)) - log_odds
    return offers, hurdles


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
        approximation = self._approximation(prior)
        mode, now = approximation.mean, latent.values
        if self.limit < np.inf:
            mode = np.clip(mode, -self.limit, self.limit)
        deviates = (streams.uniform(len(now)).T.ravel() for _ in range(2))
        variance = np.broadcast_to(approximation.variance, now.shape).flatten()
        offer, hurdle = _logistic_offers(mode.ravel(), variance, now.ravel(), *deviates)
        offer = offer.reshape(now.shape)
        gain = self.kernel(offer) - self.kernel(now)
        gain -= (offer - now) * ((offer + now) / 2 - prior.mean) * (1 / prior.variance)
        if self.limit < np.inf:
            gain[np.abs(offer) > self.limit] = -np.inf
        return Latent(np.where(gain > hurdle.reshape(now.shape), offer, now), latent.cutpoints)

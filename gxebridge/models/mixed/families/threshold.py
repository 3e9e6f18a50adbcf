"""Ordered scores: the interval between cutpoints in which l lies. The first cutpoint is 0, and the others are flat."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.errors import InputError
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, Family, Latent, Normal
from gxebridge.models.mixed.families.intervals import FAR, TINY, Intervals
from gxebridge.models.rsyntax import Node, deparse
from gxebridge.numerics.streams import Streams


class Threshold(Family):
    name: ClassVar[str] = "threshold"
    links: ClassVar[Mapping[str, int]] = {"probit": FREE}
    decisive: ClassVar[bool] = True
    takes_limit: ClassVar[bool] = True

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        factor = evaluator.factor(response)
        if len(factor.cat.categories) < 2:
            raise InputError(f"The response {deparse(response)} is constant or all missing: nothing to model.")
        self.scores = factor.dropna().cat.codes.to_numpy(dtype=int)
        self._frequencies = np.bincount(self.scores)
        return np.where(factor.isna(), np.nan, factor.cat.codes)

    @cached_property
    def start(self) -> Latent:
        shares = np.cumsum(self._frequencies) / len(self.scores)
        cutpoints = special.ndtri(shares[:-1])
        middles = special.ndtri(shares - self._frequencies / len(self.scores) / 2)
        return Latent(middles[self.scores, None] - cutpoints[0], cutpoints[1:, None] - cutpoints[0])

    @property
    def levels(self) -> int:
        return len(self._frequencies)

    def stretch(self, latent: Latent, score: int) -> tuple[Latent, int]:
        """What doubling one score's interval would add, and how many free numbers that scales.

        The first cutpoint stays at 0. Beyond the outer cutpoints, it is the excess over them that is doubled.
        """
        edges = np.vstack([np.zeros(latent.values.shape[1]), latent.cutpoints])
        inside = self.scores == score
        values = np.zeros(latent.values.shape)
        values[inside] = latent.values[inside] - edges[max(score - 1, 0)]
        moved = np.zeros(edges.shape)
        is_bounded = 0 < score < len(edges)
        if is_bounded:
            moved[score:] = values[self.scores > score] = edges[score] - edges[score - 1]
        return Latent(values, moved[1:]), int(inside.sum()) + is_bounded

    def _intervals(self, cutpoints: np.ndarray, mean: np.ndarray, sd: np.ndarray | float) -> Intervals:
        edge = np.ones((1, cutpoints.shape[1]))
        edges = np.vstack([-self.limit * edge, 0 * edge, np.minimum(cutpoints, self.limit), self.limit * edge])
        return Intervals.between((edges[self.scores] - mean) / sd, (edges[self.scores + 1] - mean) / sd)

    def _new_cutpoints(self, cutpoints: np.ndarray, prior: Normal, streams: Streams) -> tuple[np.ndarray, Intervals]:
        """Metropolis with the latent values integrated out, as they would hold the cutpoints fast (Cowles 1996).

        It walks on the log of each interval's width, which is about as precise as the log of its frequency.
        """
        sd = np.sqrt(prior.variance)
        intervals = self._intervals(cutpoints, prior.mean, sd)
        if not len(cutpoints):
            return cutpoints, intervals
        precision = self._frequencies[1:-1, None] * len(cutpoints)
        steps = 2 * streams.normal(len(cutpoints)).T / np.sqrt(precision)
        offer = np.cumsum(np.diff(cutpoints, axis=0, prepend=0) * np.exp(steps), axis=0)
        offered = self._intervals(offer, prior.mean, sd)
        taken = streams.accepts(offered.log_probability() - intervals.log_probability() + steps.sum(axis=0))
        chosen = (np.where(taken, new, old) for new, old in zip(offered, intervals, strict=True))
        return np.where(taken, offer, cutpoints), Intervals(*chosen)

    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        cutpoints, intervals = self._new_cutpoints(latent.cutpoints, prior, streams)
        return Latent(prior.mean + np.sqrt(prior.variance) * intervals.draw(streams), cutpoints)

    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        sd = np.sqrt(fitted.variance)
        intervals = self._intervals(cutpoints, fitted.mean, sd)
        ends = np.clip([intervals.lower, intervals.upper], -FAR, FAR)
        at_lower, at_upper = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi) / np.maximum(intervals.inside, TINY)
        slope = at_lower - at_upper
        information = np.clip(slope**2 + ends[1] * at_upper - ends[0] * at_lower, 1e-6, 1)
        return Normal(fitted.mean + sd * intervals.side * slope / information, fitted.variance / information)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return self._intervals(latent.cutpoints, prior.mean, np.sqrt(prior.variance)).log_probability()

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        """The mean score, where the lowest is 0."""
        sd = np.sqrt(prior.variance)
        return special.ndtr(prior.mean / sd) + sum(special.ndtr((prior.mean - cut) / sd) for cut in cutpoints)

"""Waiting times. A larger latent value is a shorter wait."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.base import FREE, Latent, Normal
from gxebridge.models.mixed.families.kernel import KernelFamily, softplus, without_cutpoints
from gxebridge.models.rsyntax import Node


class _Wait(KernelFamily):
    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return np.exp(prior.variance / 2 - prior.mean)


class Exponential(_Wait):
    """The latent value is the log of the rate."""

    name = "exponential"
    links: ClassVar[Mapping[str, int]] = {"log": FREE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        times = evaluator.numbers(response)
        self._refuse(times < 0, "times from 0", response, evaluator)
        return times

    @cached_property
    def start(self) -> Latent:
        shortest = self.y[self.y > 0].min(initial=1.0)
        return without_cutpoints(-np.log(np.maximum(self.y, shortest)))

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        return eta - self.y[:, None] * np.exp(eta)

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exposure = self.y[:, None] * np.exp(eta)
        return 1 - exposure, exposure


class Geometric(_Wait):
    """The failures before the first success. The latent value is the log odds of a success."""

    name = "geometric"
    links: ClassVar[Mapping[str, int]] = {"logit": FREE}

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return self._counts(response, evaluator)

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(-np.log(self.y + 0.5))

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        return eta - (self.y[:, None] + 1) * softplus(eta)

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = 1 / (1 + np.exp(-eta))
        mean = (self.y[:, None] + 1) * chance
        return 1 - mean, mean * (1 - chance)

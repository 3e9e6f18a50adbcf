"""The families of generalised linear models, with or without a residual in the latent value."""

from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.families.kernel import KernelFamily, without_cutpoints

ALL = slice(None)
NO_AUXILIARY = np.ones(1)


class SmoothFamily(KernelFamily):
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

    @abstractmethod
    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New observations."""

    @abstractmethod
    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        """PyMC's name for it, and its arguments there."""

    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = ALL) -> np.ndarray:
        """Of each observation, before its weight."""
        return self.kernel(eta, aux, rows) + self.constant[rows, None]

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(self.link.predictor(self.rough_means()))

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.link.mean(eta)
        trials = self.trials[:, None]
        return self.y[:, None] - trials * mean, trials * self.variance(mean, NO_AUXILIARY)

"""What a family tells the samplers. Each observation depends on a latent value l = Xβ + Zu + e, as in MCMCglmm."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.rsyntax import Node, deparse
from gxebridge.numerics.streams import Streams


@dataclass(frozen=True, eq=False)
class Latent:
    """One trait's latent values (observations, draws), and its free cutpoints (cutpoints, draws)."""

    values: np.ndarray
    cutpoints: np.ndarray

    def of_draws(self, draws: np.ndarray | slice) -> "Latent":
        return Latent(self.values[:, draws], self.cutpoints[:, draws])


@dataclass(frozen=True, eq=False)
class Normal:
    """The distribution of latent values before their own observations are seen."""

    mean: np.ndarray
    variance: np.ndarray


class LatentResponse(ABC):
    """The observations of one trait.

    Attributes
    ----------
    observed
        Which rows of the data have one.
    start
        A rough guess at the latent values and the cutpoints, as one draw.
    """

    name: ClassVar[str | None] = None
    columns: ClassVar[int] = 1  # that it takes of the responses in cbind()
    #: Whether the latent value fixes the observation, so that a likelihood must integrate it out.
    decisive: ClassVar[bool] = False

    observed: np.ndarray
    start: Latent

    @abstractmethod
    def __init__(self, responses: Sequence[Node], evaluator: Evaluator) -> None: ...

    @classmethod
    def is_one_trait(cls, responses: Sequence[Node], evaluator: Evaluator) -> bool:
        """Whether one latent value serves for each observation."""
        return True

    def trait_name(self, column: str, *, alone: bool) -> str:
        return column

    @abstractmethod
    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        """A step that leaves their distribution, given the observations, as it is."""

    @abstractmethod
    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        """Normal observations of the `fitted` means that, near those, say as much as the real ones."""

    @abstractmethod
    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """Of all the observations, for each draw, as MCMCglmm's deviance has it."""

    @abstractmethod
    def variable(self, name: str, mean: Tensor, sd: Tensor, places: np.ndarray, cutpoints: Tensor) -> Tensor:
        """In the open PyMC model: the latent values of the observations at these places, with their likelihood."""

    def cutpoint_variable(self, name: str) -> Tensor:
        """In the open PyMC model."""
        import pymc as pm

        return pm.math.constant(np.empty(0))

    @classmethod
    @abstractmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        """The mean of one trial, for each row and draw."""

    @classmethod
    def trials(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        """How many each row has."""
        return 1.0


def counts(response: Node, evaluator: Evaluator, family: str) -> np.ndarray:
    """With NaN where they are missing."""
    values = evaluator.numbers(response)
    wrong = (values < 0) | (values % 1 > 0)
    if wrong.any():
        raise InputError(
            f"The family {family!r} needs counts, but {deparse(response)} is negative or a fraction in rows "
            f"{listing(evaluator.frame.index[wrong], quote=False)}. Correct those, or choose another family."
        )
    return values

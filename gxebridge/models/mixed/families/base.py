"""What a family tells the samplers. Each observation depends on a latent value l = Xβ + Zu, plus any residual."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.links import LINKS
from gxebridge.models.rsyntax import Node, deparse
from gxebridge.numerics.streams import Streams

_NODES = np.linspace(-6, 6, 31)  # of a standard normal. The trapezium rule converges fast on them
FREE, POSITIVE, NEGATIVE = 0, 1, -1  # the sign that a link needs of l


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

    def average(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        weights, sd = np.exp(-(_NODES**2) / 2), np.sqrt(self.variance)
        total = np.zeros(self.mean.shape)
        for node, weight in zip(_NODES, weights / weights.sum(), strict=True):
            total += weight * function(self.mean + node * sd)
        return total


class Family(ABC):
    """The observations of one trait, under one link.

    Attributes
    ----------
    observed
        Which rows of the data have one.
    y, trials, weights
        For each observation. Only a binomial one has other than one trial. Weights are powers of the likelihood.
    limit
        How far from 0 an observation's latent value may lie.
    """

    name: ClassVar[str] = ""
    #: Each link, the default first, and the sign that it needs.
    links: ClassVar[Mapping[str, int]]
    #: How many of the responses in cbind() it takes. None is all.
    columns: ClassVar[int | None] = 1
    #: Whether the latent value fixes the observation, so that a likelihood must integrate it out.
    decisive: ClassVar[bool] = False
    #: Whether its steps keep to a `limit`.
    takes_limit: ClassVar[bool] = False
    #: The variance of latent values that the data may hide.
    hidden_variance: ClassVar[float] = 1.0
    limit = np.inf

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list["Family"]:
        """A family for each latent value that an observation has."""
        return [cls(link, responses, evaluator)]

    def __init__(
        self, link: str, responses: Sequence[Node], evaluator: Evaluator, weights: np.ndarray | None = None
    ) -> None:
        self.link = LINKS[link]
        self.sign = self.links[link]
        self.trials = np.ones(len(evaluator.frame))
        self.weights = np.ones(len(evaluator.frame)) if weights is None else weights
        self.warnings: list[str] = []
        y = self._read(responses, evaluator)
        self.observed = ~np.isnan(y + self.trials)
        self.y = y[self.observed]
        self.trials = self.trials[self.observed]
        self.weights = self.weights[self.observed]

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        """For each row, with NaN where it is missing."""
        if len(responses) > 1:
            raise InputError("The response has several columns, which only the binomial family takes.")
        return self._values(responses[0], evaluator)

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return evaluator.numbers(response)

    @classmethod
    def _refuse(cls, wrong: np.ndarray, needed: str, response: Node, evaluator: Evaluator) -> None:
        if wrong.any():
            raise InputError(
                f"The family {cls.name!r} needs {needed}, but {deparse(response)} has others in rows "
                f"{listing(evaluator.frame.index[wrong], quote=False)}. Correct those, or choose another family."
            )

    @classmethod
    def _counts(cls, response: Node, evaluator: Evaluator) -> np.ndarray:
        values = evaluator.numbers(response)
        cls._refuse((values < 0) | (np.abs(values - values.round()) > 1e-8), "counts", response, evaluator)
        return values.round()

    @classmethod
    def trials_in(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        """How many each of some rows has."""
        return 1.0

    def trait_name(self, column: str, *, alone: bool) -> str:
        return column

    @property
    def recorded(self) -> np.ndarray:
        """The rows whose response is not missing, though it may not depend on this trait."""
        return self.observed

    def rough_values(self) -> np.ndarray:
        """For each row of the data: a guess at its latent value, or NaN."""
        values = np.full(len(self.observed), np.nan)
        values[self.observed] = self.start.values[:, 0]
        return values

    def allows(self, values: np.ndarray) -> np.ndarray | bool:
        """For each draw, whether its latent values are all within the limit."""
        return self.limit == np.inf or np.abs(values).max(axis=0) <= self.limit

    def given(self, latents: Sequence[Latent], place: int) -> "Family":
        """Its likelihood while its response's other traits keep their values. It has this `place` among `latents`."""
        return self

    @property
    @abstractmethod
    def start(self) -> Latent:
        """A rough guess at the latent values and the cutpoints, as one draw."""

    @abstractmethod
    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        """A step that leaves their distribution, given the observations, as it is."""

    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        """Normal observations of the `fitted` means that, near those, say as much as the real ones."""
        raise NotImplementedError

    @abstractmethod
    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """Of all the observations, for each draw, as a deviance counts it."""

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        """The mean of one trial under the usual link, for each row and draw."""
        raise UnsupportedError(f"predict covers the family {cls.name!r} only with type='terms'.")

"""What a family tells the samplers. Each observation depends on a latent value l = Xβ + Zu, plus any residual."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.families.links import LINKS
from gxebridge.models.rsyntax import Node, deparse
from gxebridge.numerics.streams import Streams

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


class Family(ABC):
    """The observations of one trait, under one link.

    Attributes
    ----------
    observed
        Which rows of the data have one.
    y, trials, weights
        For each observation. Only a binomial one has other than one trial. Weights are powers of the likelihood.
    """

    name: ClassVar[str] = ""
    #: Each link, the default first, and the sign that it needs.
    links: ClassVar[Mapping[str, int]]
    #: How many of the responses in cbind() it takes. None is all.
    columns: ClassVar[int | None] = 1
    #: Whether the latent value fixes the observation, so that a likelihood must integrate it out.
    decisive: ClassVar[bool] = False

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
    def is_one_trait(cls, responses: Sequence[Node], evaluator: Evaluator) -> bool:
        """Whether one latent value serves for each observation."""
        return True

    @classmethod
    def trials_in(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        """How many each of some rows has."""
        return 1.0

    def trait_name(self, column: str, *, alone: bool) -> str:
        return column

    @property
    @abstractmethod
    def start(self) -> Latent:
        """A rough guess at the latent values and the cutpoints, as one draw."""

    @abstractmethod
    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        """A step that leaves their distribution, given the observations, as it is."""

    @abstractmethod
    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        """Normal observations of the `fitted` means that, near those, say as much as the real ones."""

    @abstractmethod
    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """Of all the observations, for each draw, as a deviance counts it."""

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        """The mean of one trial under the usual link, for each row and draw."""
        raise NotImplementedError

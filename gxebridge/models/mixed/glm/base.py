"""What each of rstanarm's families tells the samplers and the summaries of a fit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.glm.links import LINKS
from gxebridge.models.rsyntax import Node, deparse

FREE, POSITIVE, NEGATIVE = 0, 1, -1  # the sign that the linear predictor must have


@dataclass(frozen=True, eq=False)
class Distribution:
    """A PyMC distribution and its parameters."""

    kind: Any
    parameters: Mapping[str, Tensor]


class Observations(ABC):
    """A response under one family and link.

    The linear predictor `eta` is an array (rows, draws), for the `rows` that are given. The auxiliary parameter `aux`
    has a value for each draw, which is 1 in a family that has none.

    Attributes
    ----------
    y, trials
        For each row. Only a binomial row has other than one trial.
    weights
        The powers of the rows' likelihoods.
    """

    name: ClassVar[str]
    #: Each link, the default first, and the sign that it needs of η.
    links: ClassVar[Mapping[str, int]]
    auxiliary: ClassVar[str | None] = None  # rstanarm's name for it
    on_pymc: ClassVar[bool] = True

    def __init__(self, link: str, responses: Sequence[Node], evaluator: Evaluator, weights: np.ndarray | None) -> None:
        self.link = LINKS[link]
        self.sign = self.links[link]
        self.trials = np.ones(len(evaluator.frame))
        self.weights = np.ones(len(evaluator.frame)) if weights is None else weights
        self.warnings: list[str] = []
        self.y = self._read(responses, evaluator)

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        if len(responses) > 1:
            raise InputError("The response has several columns, which only the binomial family takes.")
        return self._values(responses[0], evaluator)

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        return evaluator.numbers(response)

    def _refuse(self, wrong: np.ndarray, needed: str, response: Node, evaluator: Evaluator) -> None:
        if wrong.any():
            raise InputError(
                f"The family {self.name!r} needs {needed}, but {deparse(response)} has others in rows "
                f"{listing(evaluator.frame.index[wrong], quote=False)}. Correct those, or choose another family."
            )

    def _counts(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        values = evaluator.numbers(response)
        self._refuse((values < 0) | (np.abs(values - values.round()) > 1e-8), "counts", response, evaluator)
        return values.round()

    def rough_means(self) -> np.ndarray:
        """Near the observations, and within the range of every link."""
        return self.y

    @abstractmethod
    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        """Of one trial."""

    @abstractmethod
    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Of each observation, before its weight."""

    @abstractmethod
    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New observations."""

    @abstractmethod
    def distribution(self, mean: Tensor, aux: Tensor) -> Distribution: ...

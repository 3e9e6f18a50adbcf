"""Unordered categories. Each but a baseline has a latent value: the log of its odds against that baseline."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from gxebridge.errors import InputError
from gxebridge.models.design import Evaluator
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.families.base import FREE, Family, Latent, Normal
from gxebridge.models.mixed.families.binomial import Binomial
from gxebridge.models.mixed.families.kernel import KernelFamily, softplus, without_cutpoints
from gxebridge.models.rsyntax import Name, Node, deparse


def _trait_names(response: Node, evaluator: Evaluator, level: int) -> tuple[str, str]:
    """Of a level's trait: where the response is alone, and where cbind() has turned its levels into numbers."""
    label = evaluator.factor(response).cat.categories[level]
    was_factor = isinstance(response, Name) and is_factor(evaluator.frame[response.text])
    column = columns_of(response)[0]
    return f"{column}.{label}", f"{column}.{level + 1 if was_factor else label.replace('TRUE', '1')}"


class Multinomial(KernelFamily):
    """Counts in a column for each category, the last being the baseline.

    An instance is one category's trait. Given the others, its count is binomial, with log odds less an offset.
    """

    name = "multinomial"
    links: ClassVar[Mapping[str, int]] = {"logit": FREE}
    columns: ClassVar[int | None] = None
    _offset: np.ndarray | float = 0.0
    _of_the_others: np.ndarray | float = 0.0  # their counts times their latent values

    def __init__(self, link: str, responses: Sequence[Node], evaluator: Evaluator, category: int) -> None:
        self.category = category
        super().__init__(link, responses, evaluator)
        #: (observations, categories)
        self.table = self._table[self.observed]

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        if len(responses) < 2:
            raise InputError("A multinomial response has a column for each of two categories or more.")
        return [cls(link, responses, evaluator, category) for category in range(len(responses) - 1)]

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        self._table, self._names = self._tabulate(responses, evaluator)
        self.trials = self._table.sum(axis=1)
        return self._table[:, self.category]

    def _tabulate(self, responses: Sequence[Node], evaluator: Evaluator) -> tuple[np.ndarray, tuple[str, str]]:
        """The counts in each row, and the trait's names."""
        name = columns_of(responses[self.category])[0]
        return np.column_stack([self._counts(response, evaluator) for response in responses]), (name, name)

    def trait_name(self, column: str, *, alone: bool) -> str:
        return self._names[not alone]

    @cached_property
    def start(self) -> Latent:
        return without_cutpoints(np.log((self.y + 0.5) / (self.table[:, -1] + 0.5)))

    def given(self, latents: Sequence[Latent], place: int) -> Family:
        first = place - self.category
        others = {k: latents[first + k].values for k in range(self.table.shape[1] - 1) if k != self.category}
        family = copy.copy(self)
        family._offset = np.log(reduce(np.add, map(np.exp, others.values()), np.ones(1)))
        if not self.category:
            family._of_the_others = sum(self.table[:, k] @ values for k, values in others.items())
        return family

    def kernel(self, eta: np.ndarray) -> np.ndarray:
        return self.y[:, None] * eta - self.trials[:, None] * softplus(eta - self._offset)

    def slope_and_information(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = 1 / (1 + np.exp(self._offset - eta))
        mean = self.trials[:, None] * chance
        return self.y[:, None] - mean, mean * (1 - chance)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """The first trait has all of it. A deviance leaves out the multinomial coefficients."""
        if self.category:
            return np.zeros(latent.values.shape[1])
        return (self.kernel(latent.values) - self.trials[:, None] * self._offset).sum(axis=0) + self._of_the_others


class _Levels(Multinomial):
    """One trial in each row. The baseline is the first level."""

    name = ""

    def _tabulate(self, responses: Sequence[Node], evaluator: Evaluator) -> tuple[np.ndarray, tuple[str, str]]:
        factor = evaluator.factor(responses[0]).cat
        table = np.roll(np.eye(len(factor.categories)), -1, axis=1)[factor.codes]
        table[factor.codes < 0] = np.nan
        return table, _trait_names(responses[0], evaluator, self.category + 1)


class Categorical(Binomial):
    """The levels of a factor. An instance has two, of which the second is the success."""

    name = "categorical"
    columns = 1

    @classmethod
    def of_traits(cls, link: str, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        levels = len(evaluator.factor(responses[0]).cat.categories)
        if levels < 2:
            raise InputError(f"The response {deparse(responses[0])} is constant or all missing: nothing to model.")
        if levels == 2:
            return [cls(link, responses, evaluator)]
        return [_Levels(link, responses, evaluator, category) for category in range(levels - 1)]

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        factor = evaluator.factor(response)
        self._names = _trait_names(response, evaluator, 1)
        return np.where(factor.isna(), np.nan, factor.cat.codes)

    def trait_name(self, column: str, *, alone: bool) -> str:
        return self._names[not alone]

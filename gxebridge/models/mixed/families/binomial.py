"""Successes with the probability logit⁻¹(l): counted ones in `multinomial2`, and single ones in `categorical`."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.models.design import Evaluator
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.families.base import Latent, Normal, counts
from gxebridge.models.mixed.families.smooth import SmoothResponse
from gxebridge.models.rsyntax import Name, Node

_NODES = np.linspace(-6, 6, 31)  # of a standard normal. The trapezium rule converges fast on them


class Binomial(SmoothResponse):
    name: ClassVar[str] = "multinomial2"
    columns = 2

    def __init__(self, responses: Sequence[Node], evaluator: Evaluator) -> None:
        self._observe(counts(responses[0], evaluator, self.name), self.trials(responses, evaluator))

    def _observe(self, successes: np.ndarray, trials: np.ndarray | float) -> None:
        self.observed = ~np.isnan(successes + trials)
        self._successes = successes[self.observed, None]
        self._trials = np.broadcast_to(trials, successes.shape)[self.observed, None]
        self.start = Latent(special.logit((self._successes + 0.5) / (self._trials + 1)), np.empty((0, 1)))

    @classmethod
    def trials(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        return counts(responses[0], evaluator, cls.name) + counts(responses[1], evaluator, cls.name)

    def kernel(self, values: np.ndarray) -> np.ndarray:
        softplus = np.maximum(values, 0) + np.log(1 + np.exp(-np.abs(values)))
        return self._successes * values - self._trials * softplus

    def slope_and_information(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = 1 / (1 + np.exp(-values))
        mean = self._trials * chance
        return self._successes - mean, mean * (1 - chance)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """MCMCglmm leaves out the binomial coefficients."""
        return self.kernel(latent.values).sum(axis=0)

    def variable(self, name: str, mean: Tensor, sd: Tensor, places: np.ndarray, cutpoints: Tensor) -> Tensor:
        import pymc as pm

        values = mean + sd * pm.Normal(f"{name}_standard", shape=len(places))
        pm.Binomial(name, self._trials[places, 0].astype(int), logit_p=values, observed=self._successes[places, 0])
        return values

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        weights, sd = special.softmax(-(_NODES**2) / 2), np.sqrt(prior.variance)
        total = np.zeros(prior.mean.shape)
        for node, weight in zip(_NODES, weights, strict=True):
            total += weight * special.expit(prior.mean + node * sd)
        return total


class Binary(Binomial):
    """The second of two levels is the success."""

    name = "categorical"
    columns = 1

    def __init__(self, responses: Sequence[Node], evaluator: Evaluator) -> None:
        (response,) = responses
        factor = evaluator.factor(response)
        self._observe(np.where(factor.isna(), np.nan, factor.cat.codes), 1.0)
        self._success = factor.cat.categories[1]
        was_factor = isinstance(response, Name) and is_factor(evaluator.frame[response.text])
        #: R's cbind() turns levels into their numbers.
        self._success_as_number = "2" if was_factor else self._success.replace("TRUE", "1")

    @classmethod
    def is_one_trait(cls, responses: Sequence[Node], evaluator: Evaluator) -> bool:
        return len(evaluator.factor(responses[0]).cat.categories) == 2

    @classmethod
    def trials(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        return 1.0

    def trait_name(self, column: str, *, alone: bool) -> str:
        return f"{column}.{self._success if alone else self._success_as_number}"

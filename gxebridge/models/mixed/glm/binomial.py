"""Successes out of a number of trials."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.glm.base import FREE, NEGATIVE, Distribution, Observations
from gxebridge.models.rsyntax import Node, deparse

_LEAST_LOG = -1e300  # stands for log 0, so that an outcome that did not occur adds nothing


class Binomial(Observations):
    """The response is cbind(successes, failures), two levels, 0 and 1, or a proportion with its trials as weights."""

    name = "binomial"
    links: ClassVar[Mapping[str, int]] = {
        "logit": FREE,
        "probit": FREE,
        "cauchit": FREE,
        "log": NEGATIVE,
        "cloglog": FREE,
    }

    def _read(self, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray:
        if len(responses) > 2:
            raise InputError("A binomial response has at most two columns, as in cbind(successes, failures).")
        if len(responses) == 1:
            return self._values(responses[0], evaluator)
        successes, failures = (self._counts(response, evaluator) for response in responses)
        self.trials = successes + failures
        return successes

    def _values(self, response: Node, evaluator: Evaluator) -> np.ndarray:
        variable = evaluator.variable(response)
        if not isinstance(variable, Columns):
            factor = variable.cat
            if len(factor.categories) != 2:
                raise InputError(
                    f"A binomial response has two levels, but {deparse(response)} has {listing(factor.categories)}."
                )
            return factor.codes.to_numpy(dtype=float)
        values = evaluator.numbers(response)
        self._refuse((values < 0) | (values > 1), "values from 0 to 1", response, evaluator)
        return self._successes(values, response, evaluator) if (values % 1).any() else values

    def _successes(self, proportions: np.ndarray, response: Node, evaluator: Evaluator) -> np.ndarray:
        label = deparse(response)
        remedy = "write the response as cbind(successes, failures)"
        trials = self.weights.round()
        if (trials < 1).any() or (trials == 1).all() or not np.allclose(trials, self.weights, rtol=0, atol=1e-8):
            raise InputError(f"{label} holds proportions. Give each row's number of trials as weights, or {remedy}.")
        successes = np.floor(proportions * self.weights)
        short = successes != np.round(proportions * self.weights)
        if short.any():
            self.warnings.append(
                f"As in rstanarm, {label} × weights is rounded down, which loses a success in rows "
                f"{listing(evaluator.frame.index[short], quote=False)}. To keep them, {remedy}."
            )
        self.trials = trials
        self.weights = np.ones(len(trials))
        return successes

    def rough_means(self) -> np.ndarray:
        return (self.y + 0.5) / (self.trials + 1)

    def variance(self, mean: np.ndarray, aux: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    @cached_property
    def _log_arrangements(self) -> np.ndarray:
        return -np.log1p(self.trials) - special.betaln(self.y + 1, self.trials - self.y + 1)

    def log_density(self, eta: np.ndarray, aux: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        of_success, of_failure = (np.maximum(log, _LEAST_LOG) for log in self.link.log_chances(eta))
        successes = self.y[rows, None]
        trials = self.trials[rows, None]
        return successes * of_success + (trials - successes) * of_failure + self._log_arrangements[rows, None]

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(trials.astype(int), mean)

    def distribution(self, mean: Tensor, aux: Tensor) -> Distribution:
        import pymc as pm

        return Distribution(pm.Binomial, {"n": self.trials.astype(int), "p": mean})

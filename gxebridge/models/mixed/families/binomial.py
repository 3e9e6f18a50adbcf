"""Successes out of a number of trials."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import special

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator
from gxebridge.models.mixed.families.base import FREE, NEGATIVE, Latent, Normal
from gxebridge.models.mixed.families.kernel import softplus
from gxebridge.models.mixed.families.smooth import ALL, NO_AUXILIARY, SmoothFamily
from gxebridge.models.rsyntax import Node, deparse


class Binomial(SmoothFamily):
    """The response is cbind(successes, failures), two levels, 0 and 1, or a proportion with its trials as weights."""

    name: ClassVar[str] = "binomial"
    columns: ClassVar[int | None] = None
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
    def constant(self) -> np.ndarray:
        return -np.log1p(self.trials) - special.betaln(self.y + 1, self.trials - self.y + 1)

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        of_success, of_failure = self.link.log_chances(eta)
        successes = self.y[rows, None]
        trials = self.trials[rows, None]
        return successes * of_success + (trials - successes) * of_failure

    def simulate(self, mean: np.ndarray, aux: np.ndarray, trials: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.binomial(trials.astype(int), mean)

    def distribution(self, mean: Any, aux: Any, rows: np.ndarray | slice = ALL) -> tuple[str, dict[str, Any]]:
        return "Binomial", {"n": self.trials[rows].astype(int), "p": mean}

    @classmethod
    def trials_in(cls, responses: Sequence[Node], evaluator: Evaluator) -> np.ndarray | float:
        return sum(cls._counts(response, evaluator) for response in responses) if len(responses) == 2 else 1.0

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return prior.average(special.expit)


class Successes(Binomial):
    """Always two columns, so that other traits may follow in cbind()."""

    name = "multinomial2"
    columns = 2
    links: ClassVar[Mapping[str, int]] = {"logit": FREE}

    def kernel(self, eta: np.ndarray, aux: np.ndarray = NO_AUXILIARY, rows: slice = ALL) -> np.ndarray:
        return self.y[rows, None] * eta - self.trials[rows, None] * softplus(eta)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        """Its deviance leaves out the binomial coefficients, as that of a multinomial does."""
        return self.kernel(latent.values).sum(axis=0)

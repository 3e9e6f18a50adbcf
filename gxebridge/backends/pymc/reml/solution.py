"""A model at its likelihood's maximum: its parameters, and any combination of its effects, with their errors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.reml.likelihood import Likelihood, Point
from gxebridge.backends.pymc.reml.maximum import maximum, refuse_a_vanished_residual, refuse_the_confounded
from gxebridge.models.mixed.assembly import assemble_without_priors
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.numerics.estimates import batches
from gxebridge.support.cores import one_blas_thread

_AS_GOOD_AS_ZERO = 1e-8  # of a variance's unit
_NUDGE = 1e-4  # of a standard error, for slopes in the parameters


@dataclass(frozen=True, eq=False)
class Combinations:
    """Each is a row of `fixed` times the fixed effects, plus for some terms a row times their layout's effects."""

    fixed: np.ndarray
    random: Mapping[Term, sparse.csr_array] = field(default_factory=dict)


class Solution:
    """`Solution.of` searches for the maximum. The constructor takes a point that is known to be it."""

    def __init__(self, model: MixedModel, point: Point) -> None:
        self.model = model
        self._point = point
        self._likelihood = point.likelihood
        self._system = point.likelihood.system
        #: All that `at` needs to give this again.
        self.numbers = point.numbers
        #: On lme4's scale.
        self.log_likelihood = -point.deviance / 2

    @classmethod
    def of(
        cls, model: MixedModel, *, restricted: bool = True, checked: bool = False, rough: bool = False
    ) -> "Solution":
        """If it is `checked`, terms that the data can't tell apart are refused."""
        with one_blas_thread(unless=any(kinship.is_dense for kinship in model.kinships.values())):
            likelihood = Likelihood(assemble_without_priors(model), restricted=restricted)
            if checked:
                refuse_the_confounded(likelihood)
            return cls(model, maximum(likelihood, rough=rough))

    @classmethod
    def at(cls, model: MixedModel, numbers: np.ndarray, *, restricted: bool = True) -> "Solution":
        return cls(model, Likelihood(assemble_without_priors(model), restricted=restricted).at(numbers))

    def check_residual(self) -> None:
        """Refuse a residual variance that is given as 0 only because the search can go no lower."""
        refuse_a_vanished_residual(self._point)

    # The covariances

    def _index(self, term: Term) -> int:
        if term in self.model.terms:
            return self.model.terms.index(term)
        return len(self._system.random) + self.model.residual.index(term)

    def covariance_of(self, term: Term) -> Covariance:
        return self._system.covariances[self._index(term)]

    @cached_property
    def _at_zero(self) -> np.ndarray:
        likelihood = self._likelihood
        return (likelihood.lowest > 0) & (self.numbers <= np.maximum(likelihood.lowest, 1e-12 * likelihood.units))

    @cached_property
    def _values(self) -> list[np.ndarray]:
        return self._likelihood.values(np.where(self._at_zero, 0, self.numbers)[None])

    def parameters(self, term: Term) -> np.ndarray:
        """What its covariance reports."""
        return self.covariance_of(term).reported(self._values[self._index(term)])[0]

    def matrix(self, term: Term) -> np.ndarray:
        """Between its columns."""
        matrix = self.covariance_of(term).matrices(self._values[self._index(term)])[0]
        if term.variance.couples_columns:
            return matrix
        return np.diag(matrix.diagonal()[term.variance.variance_of(len(self.model.columns(term).names))])

    @property
    def free_parameters(self) -> int:
        """How many the covariances have, for AIC. Turning factors makes no other model."""
        return len(self.numbers) - sum(covariance.turns for covariance in self._system.covariances)

    @cached_property
    def _uncertain_directions(self) -> np.ndarray:
        """(directions, numbers): a root of the numbers' covariance. One that is at a limit is taken as known."""
        likelihood = self._likelihood
        is_inside = ~self._at_zero & (self.numbers > likelihood.lowest) & (self.numbers < likelihood.highest)
        units = likelihood.units[is_inside]
        information = self._point.information[np.ix_(is_inside, is_inside)] / 2 if is_inside.any() else np.eye(0)
        sizes = np.sqrt(information.diagonal() + _AS_GOOD_AS_ZERO / units**2)
        strengths, directions = np.linalg.eigh(information / np.outer(sizes, sizes))
        is_seen = strengths > 1e-8
        root = np.zeros((is_seen.sum(), len(self.numbers)))
        root[:, is_inside] = (directions[:, is_seen] / np.sqrt(strengths[is_seen])).T / sizes
        return root

    def _nudged(self) -> np.ndarray:
        likelihood = self._likelihood
        return np.clip(self.numbers + _NUDGE * self._uncertain_directions, likelihood.lowest, likelihood.highest)

    def standard_errors(self, term: Term) -> np.ndarray:
        """Of `parameters`, by the delta method. NaN for one that is held, or at a limit."""
        covariance, index = self.covariance_of(term), self._index(term)
        values = self._likelihood.values(np.vstack([self.numbers, self._nudged()]))[index]
        reported = covariance.reported(covariance.identified(values, None))
        errors = np.linalg.norm(reported[1:] - reported[0], axis=0) / _NUDGE
        return np.where(errors > 0, errors, np.nan)

    def _nearby(self) -> Iterator["Solution"]:
        return (Solution(self.model, self._likelihood.at(numbers)) for numbers in self._nudged())

    def degrees_of_freedom(self, variances: Callable[["Solution"], np.ndarray]) -> np.ndarray:
        """Of some estimated `variances`, by Satterthwaite's rule (Giesbrecht & Burns 1985, Biometrics 41:477)."""
        here = variances(self)
        spread = sum((((variances(near) - here) / _NUDGE) ** 2 for near in self._nearby()), np.zeros(here.shape))
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * here**2 / spread

    # The effects

    @property
    def fixed(self) -> np.ndarray:
        return self._system.least_squares + self._point.solution[: self._system.fixed.count]

    @property
    def residuals(self) -> np.ndarray:
        """For each row of the model, with NaN where its response is missing."""
        residuals = np.full(len(self.model.response), np.nan)
        residuals[~np.isnan(self.model.response)] = self._point.errors[~self._system.hidden]
        return residuals

    def of_term(self, term: Term) -> Combinations:
        """Each of the effects in its layout."""
        count = len(self.model.layouts[term].column)
        return Combinations(np.broadcast_to(0.0, (count, 0)), {term: sparse.eye_array(count, format="csr")})

    def _in_the_equations(self, combinations: Combinations) -> sparse.csr_array:
        system, count = self._system, len(combinations.fixed)
        parts = [sparse.csr_array(combinations.fixed if combinations.fixed.size else (count, system.fixed.count))]
        for term, effects, value in zip(self.model.terms, system.random, self._point.values, strict=False):
            design = combinations.random.get(term, sparse.csr_array((count, len(effects.variance))))
            loaded = effects.covariance.loaded(sparse.csr_array(design), effects.variance)
            parts.append(loaded.at(effects.covariance.loadings(value)[:, 0]))
        joined = sparse.csr_array(sparse.hstack(parts, "csr"))
        joined.resize(count, self._likelihood.size)
        return joined

    def estimates(self, combinations: Combinations) -> np.ndarray:
        solution = self._point.solution.copy()
        solution[: self._system.fixed.count] = self.fixed
        return self._in_the_equations(combinations) @ solution

    def error_variances(self, combinations: Combinations) -> np.ndarray:
        """Of `estimates`, which are prediction errors where random effects take part."""
        rows, factor = self._in_the_equations(combinations), self._point.factor
        if np.diff(rows.indptr).max(initial=0) <= 1:
            return rows.power(2) @ factor.inverse_diagonal
        parts = (factor.whitened(rows[part].T.toarray()) for part in batches(rows.shape[0], rows.shape[1]))
        return np.concatenate([(part**2).sum(axis=0) for part in parts])

    def error_covariance(self, combinations: Combinations, others: Combinations | None = None) -> np.ndarray:
        """Between the combinations, or between them and some `others`."""
        rows = self._in_the_equations(combinations)
        columns = rows if others is None else self._in_the_equations(others)
        parts = batches(columns.shape[0], columns.shape[1])
        return np.hstack([rows @ self._point.factor.solve(columns[part].T.toarray()) for part in parts])

    def error_draws(self, combinations: Combinations, count: int, rng: np.random.Generator) -> np.ndarray:
        """(combinations, count), with the covariance `error_covariance`."""
        rows, size = self._in_the_equations(combinations), self._likelihood.size
        parts = (rng.standard_normal((size, len(range(count)[part]))) for part in batches(count, size))
        return np.hstack([rows @ self._point.factor.coloured(part) for part in parts])

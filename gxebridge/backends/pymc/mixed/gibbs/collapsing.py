"""The Gibbs step that moves an animal model's covariances with the animals' effects integrated out.

One score says little about an animal, so its effect and the genetic variance would hold each other fast. After a
rotation, the responses less their fixed effects are independent vectors rᵢ ~ N(0, λᵢG + R), and that likelihood is so
cheap that a random walk can take many steps in each sweep. A threshold trait's latent values would still fix the sum of
its two variances, one of which is held. So the walk also scales them by a factor c.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.backends.pymc.mixed.gibbs.latent import Latents
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.mixed.rotation import is_animal_model_of_scores
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import System
from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.streams import Streams

_STEP = 2.4  # SDs: the best for a random walk in one dimension
_STEPS_FOR_A_NUMBER = 2  # in each sweep. The animal models of benchmarks/mixed.py set it
_TUNING_SWEEPS = (1, 3, 6, 12, 20, 30)  # all before any draw is kept
_SWEEPS_BETWEEN_TURNINGS = 32  # over thousands, the factors c could multiply a rounding error into a real one
_BLOCK = 32  # pivots that share one logarithm


@compiled
def _log_likelihood(
    matrices: np.ndarray, eigenvalues: np.ndarray, left: np.ndarray, latent: np.ndarray, growth: np.ndarray
) -> np.ndarray:
    """Of left + growth·latent (lanes, traits, lines), by LDLᵀ of all lines at once. `matrices` holds G and R."""
    lanes, traits, lines = left.shape
    work, rest, slopes = np.empty((traits, traits, lines)), np.empty((traits, lines)), np.empty(lines)
    deviances = np.zeros(lanes)
    for lane in range(lanes):
        for a in range(traits):
            factor = growth[lane, a]
            for i in range(lines):
                rest[a, i] = left[lane, a, i] + factor * latent[lane, a, i]
            for b in range(a + 1):
                genetic, residual = matrices[lane, 0, a, b], matrices[lane, 1, a, b]
                for i in range(lines):
                    work[a, b, i] = eigenvalues[i] * genetic + residual
        for a in range(traits):
            pivots, typical = work[a, a], work[a, a, lines // 2]
            distance, unit = 0.0, 1 / typical
            for i in range(lines):
                distance += rest[a, i] ** 2 / pivots[i]
            deviances[lane] += distance + lines * np.log(typical)
            for first in range(0, lines, _BLOCK):
                block, product = pivots[first : first + _BLOCK], 1.0
                for i in range(len(block)):
                    product *= block[i] * unit
                deviances[lane] += np.log(product)
            for b in range(a + 1, traits):
                for i in range(lines):
                    slopes[i] = work[b, a, i] / pivots[i]
                    rest[b, i] -= slopes[i] * rest[a, i]
                for c in range(a + 1, b + 1):
                    for i in range(lines):
                        work[b, c, i] -= slopes[i] * work[c, a, i]
    return -deviances / 2


@dataclass(frozen=True)
class _Scaled:
    """A threshold trait whose residual variance is held."""

    outcome: int
    trait: int
    count: int  # of its latent values and free cutpoints


class Collapsing:
    """It leaves the animals' effects behind, so they must be drawn next.

    The walk's numbers are the free cells of G and R, and then the log of each c.
    """

    def __init__(self, system: System, covariances: list[WishartCovariance], latents: Latents) -> None:
        kinship = system.random[0].kinship
        assert kinship is not None
        self._system = system
        self._covariances = covariances
        self._latents = latents
        self._eigenvalues = 1 / kinship.inverse.diagonal()
        self._shape = traits, lines = covariances[0].size, len(self._eigenvalues)
        self._scaled = []
        for index, outcome in enumerate(system.outcomes):
            trait = int(outcome.rows[0]) // lines
            if outcome.family.decisive and trait >= covariances[1].free:
                self._scaled.append(_Scaled(index, trait, len(outcome.rows) + len(outcome.family.start.cutpoints)))
        self._is_complete = all(len(system.outcomes[scaled.outcome].rows) == lines for scaled in self._scaled)
        cells = [(k, a, b) for k, own in enumerate(covariances) for b in range(own.free) for a in range(b, traits)]
        #: What each number adds to G and R, and to each trait's log c.
        self._to_matrices = np.zeros((len(cells) + len(self._scaled), 2, traits, traits))
        self._to_logs = np.zeros((len(self._to_matrices), traits))
        self._counts = np.zeros(traits)
        for number, (k, a, b) in enumerate(cells):
            self._to_matrices[number, k, a, b] = self._to_matrices[number, k, b, a] = 1
        for number, scaled in enumerate(self._scaled, start=len(cells)):
            self._to_logs[number, scaled.trait] = 1
            self._counts[scaled.trait] = scaled.count

    @classmethod
    def of(cls, problem: Problem, latents: Latents) -> "Collapsing | None":
        """For a rotated model with scores, in which each row has an effect of its own."""
        system = problem.unrotated
        if problem.rotation is None or not is_animal_model_of_scores(system):
            return None
        identity = sparse.eye_array(len(system.y))
        design, rows = system.random[0].design, system.residuals[0].rows
        if design.shape != identity.shape or (design != identity).nnz or (np.diff(rows.T.ravel()) != 1).any():
            return None
        covariances = [own for own in system.covariances if isinstance(own, WishartCovariance)]
        return cls(system, covariances, latents) if covariances[0].free else None

    def _by_lane(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(rows.T).reshape(-1, *self._shape)

    def _values(self, matrices: np.ndarray) -> list[np.ndarray]:
        return [matrices[:, k].reshape(-1, *own.shape) for k, own in enumerate(self._covariances)]

    def _tuned(self, matrices: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """A root of the steps' covariance, from the expected information at the lanes' mean."""
        mean = matrices.mean(axis=0)
        weights = np.column_stack([self._eigenvalues, np.ones(len(self._eigenvalues))])
        precisions = np.linalg.inv(np.tensordot(weights, mean, 1))
        shrinking = self._to_logs[:, None, :, None] + self._to_logs[:, None, None, :]
        slopes = precisions[:, None] @ np.tensordot(weights, self._to_matrices - shrinking * mean, (1, 1))
        information = np.tensordot(slopes, slopes, ((0, 2, 3), (0, 3, 2))) / 2
        of_the_mean = ((fitted**2).mean(axis=0) * precisions.diagonal(axis1=1, axis2=2).T).sum(axis=1)
        sds = np.sqrt(mean.sum(axis=0).diagonal())
        widest = (self._to_matrices / np.outer(sds, sds)).max(axis=(1, 2, 3)) ** 2  # where the data say nothing
        information += np.diag(widest + self._to_logs @ (of_the_mean + 1))
        return _STEP / np.sqrt(len(information)) * np.linalg.inv(np.linalg.cholesky(information))

    def _turned_latents(self, state: State, left: np.ndarray) -> np.ndarray:
        """Turning them is dear. Where none is missing they are `left` plus the fixed effects, but for rounding."""
        fixed = self._system.fixed
        implied = left + fixed.design @ state.effects[: fixed.count]
        if self._is_complete and state.sweeps % _SWEEPS_BETWEEN_TURNINGS:
            return implied
        turned = np.zeros(left.shape)
        for scaled in self._scaled:
            turned += self._latents.as_errors(scaled.outcome, state.latents[scaled.outcome].values)
            if self._is_complete:
                rows = self._system.outcomes[scaled.outcome].rows
                state.errors[rows] += turned[rows] - implied[rows]
        return turned

    def apply(self, state: State, streams: Streams) -> None:
        with_effects = state.errors + state.effects[self._system.places[0]]
        shift = self._turned_latents(state, with_effects)
        left, latent = self._by_lane(with_effects), self._by_lane(shift)
        start = np.stack([own.matrices(value) for own, value in zip(self._covariances, state.values, strict=True)], 1)
        if state.sweeps in _TUNING_SWEEPS:
            state.walk = self._tuned(start, latent - left)
        assert state.walk is not None
        matrices, logs = self._walk(start, left, latent, state.walk, streams)

        taken = np.ones(streams.lanes, dtype=bool)
        for own, value in zip(self._covariances, self._values(matrices), strict=True):
            taken &= own.is_in_range(value)
        for scaled in self._scaled:
            family = self._system.outcomes[scaled.outcome].family
            if family.limit < np.inf:
                taken &= family.allows(state.latents[scaled.outcome].values * np.exp(logs[:, scaled.trait]))
        state.values[:] = self._values(np.where(taken[:, None, None, None], matrices, start))
        factors = np.exp(logs.T * taken)
        state.errors += (shift.reshape(*self._shape, -1) * (factors[:, None] - 1)).reshape(shift.shape)
        for scaled in self._scaled:
            old, factor = state.latents[scaled.outcome], factors[scaled.trait]
            state.latents[scaled.outcome] = Latent(old.values * factor, old.cutpoints * factor)

    def _walk(
        self, start: np.ndarray, left: np.ndarray, latent: np.ndarray, root: np.ndarray, streams: Streams
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where G and R end, and each trait's log c. It is reversible as a whole, so limits can be checked after it."""

        def log_density(numbers: np.ndarray) -> np.ndarray:
            matrices, logs = start + (numbers @ flat).reshape(start.shape), numbers @ self._to_logs
            density = _log_likelihood(matrices, self._eigenvalues, left, latent, np.expm1(logs)) + logs @ self._counts
            for own, value in zip(self._covariances, self._values(matrices), strict=True):
                if own.free:
                    density += own.log_prior(value, dispersion)  # NaN unless it is positive definite
            return density

        size, flat, dispersion = len(root), self._to_matrices.reshape(len(root), -1), np.ones(streams.lanes)
        steps = streams.normal(_STEPS_FOR_A_NUMBER * size, size) @ root
        slacks = streams.exponential(steps.shape[1])
        numbers = np.zeros((streams.lanes, size))
        level = log_density(numbers)
        for step, slack in zip(steps.swapaxes(0, 1), slacks.T, strict=True):
            offered_level = log_density(numbers + step)
            taken = (offered_level + slack > level) & (offered_level < np.inf)
            numbers += step * taken[:, None]
            level = np.where(taken, offered_level, level)
        return start + (numbers @ flat).reshape(start.shape), numbers @ self._to_logs

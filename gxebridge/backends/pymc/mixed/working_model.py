"""A generalised linear mixed model as a normal model, the working model, times what that leaves out.

Given the variances, the effects x have the log density Σ fᵢ(tᵢ) − xᵀG⁻¹x/2, with t = Dx. A site i is a row of the
data, whose t is its linear predictor, or a fixed effect, whose f is its prior. The working model puts a parabola,
bᵢ·t − aᵢ·t²/2, in the place of each f. So it has x ~ N(C⁻¹Dᵀb, C⁻¹), where C = Dᵀ·diag(a)·D + G⁻¹. The misfit is the
sum of the f less their parabolas. Any parabolas give the same posterior, and good ones make it quick to sample.

Effects, sites and coefficients have a column for each lane. Coordinates have a row for each.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.metropolis.coefficients import log_prior_of_slopes
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.priors import CentredPrior
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_matrix import LinearMatrix

_NUDGE = 1e-3  # for differences: on the link's scale, or in units of a coefficient's prior scale
_LONGEST_REACH = 100  # from t to a parabola's peak, in those units. A flatter one would lose the rest in rounding


@dataclass(frozen=True, eq=False)
class Variances:
    """The group terms' covariances and the family's auxiliary parameter, in each lane."""

    values: list[np.ndarray]
    auxiliary: np.ndarray
    log_prior: np.ndarray  # of the coordinates


class Sites:
    """The model itself. Its coordinates are those of each covariance, and any auxiliary parameter's log excess."""

    def __init__(self, system: System) -> None:
        assert system.glm is not None
        assert isinstance(system.fixed.prior, CentredPrior)
        self.system = system
        self._glm = system.glm
        self._prior = system.fixed.prior
        self._rows = len(system.y)
        predictor = sparse.hstack([sparse.csr_array(system.fixed.design), *(term.design for term in system.random)])
        self.design = sparse.vstack([predictor, sparse.eye_array(system.fixed.count, predictor.shape[1])], "csr")
        self.transposed = self.design.T.tocsr()
        self.of_effects = Precision.of_effects(system.random)
        self.dimension = system.dimension + (system.glm.auxiliary_prior is not None)
        precisions = system.fixed.precision.diagonal()
        self._units = np.r_[np.ones(self._rows), np.where(precisions > 0, precisions, 1) ** -0.5][:, None]

    @property
    def rough_values(self) -> np.ndarray:
        """Of t: near the data, and at the priors' centres."""
        return np.r_[self.system.y, self.system.fixed.mean][:, None]

    def decode(self, coordinates: np.ndarray) -> Variances:
        auxiliary = np.ones(len(coordinates))
        log_prior = np.zeros(len(coordinates))
        if prior := self._glm.auxiliary_prior:
            excess = np.exp(coordinates[:, -1])
            auxiliary = prior.location + excess
            log_prior += prior.log_density(excess) + coordinates[:, -1]
        values = []
        first = 0
        for covariance in self.system.covariances:
            value, jacobian = covariance.decode(coordinates[:, first : first + covariance.dimension])
            log_prior += jacobian + covariance.log_prior(value, auxiliary)
            values.append(value)
            first += covariance.dimension
        return Variances(values, auxiliary, log_prior)

    def log_densities(self, t: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
        """Each site's f."""
        family = self._glm.observations
        first_slope = self._rows + self._prior.has_intercept
        of_rows = family.weights[:, None] * family.kernel(t[: self._rows] + self._glm.offset[:, None], auxiliary)
        of_intercept = self._prior.log_density_of_intercept(t[self._rows : first_slope])
        return np.vstack([of_rows, of_intercept, log_prior_of_slopes(self._prior, t[first_slope:].T).T])

    def slopes(self, t: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
        """By differences, which serve every family and link. They only steer proposals."""
        step = _NUDGE * self._units
        return (self.log_densities(t + step, auxiliary) - self.log_densities(t - step, auxiliary)) / (2 * step)

    def parabolas(self, t: np.ndarray, auxiliary: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """a and b, with the mean slope and curvature that each f has at these values."""
        step = _NUDGE * self._units
        below, at, above = (self.log_densities(t + side * step, auxiliary) for side in (-1, 0, 1))
        slope = ((above - below) / (2 * step)).mean(axis=1, keepdims=True)
        curvature = ((2 * at - above - below) / step**2).mean(axis=1, keepdims=True)
        a = np.maximum(curvature, np.abs(slope) / (_LONGEST_REACH * self._units))
        return a, slope + a * t.mean(axis=1, keepdims=True)


class WorkingModel:
    """Its parabolas are fitted to some values of t. Its methods take the coefficients of C."""

    def __init__(self, sites: Sites, t: np.ndarray, auxiliary: np.ndarray) -> None:
        from gxebridge.numerics.ldl import SparseFactoriser  # numba is slow to import

        self.sites = sites
        self.a, self.b = sites.parabolas(t, auxiliary)
        if not np.isfinite(self.a + self.b).all():
            raise np.linalg.LinAlgError("the likelihood vanishes at the working model's effects")
        peaks = np.divide(self.b, self.a, out=np.zeros(self.b.shape), where=self.a > 0)
        weighted = sparse.hstack([sites.design, peaks]).multiply(np.sqrt(self.a)).tocsr()
        self._size = weighted.shape[1]
        corner = sparse.coo_array(([1.0], ([self._size - 1], [self._size - 1])))  # keeps the last pivot positive
        of_sites = LinearMatrix.constant(weighted.T @ weighted + corner)
        of_effects = sites.of_effects.matrix.shifted(sites.system.fixed.count)
        self._factoriser = SparseFactoriser(LinearMatrix.total([of_sites, of_effects]))
        self.cost = self._factoriser.cost

    def equations(self, variances: Variances) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of C, and the log of the coordinates' posterior in the working model."""
        lanes = len(variances.auxiliary)
        of_effects, log_determinant = self.sites.of_effects.coefficients(variances.values, lanes)
        coefficients = np.vstack([np.ones(lanes), of_effects])
        return coefficients, variances.log_prior - (log_determinant + self._factoriser.evaluate(coefficients)) / 2

    def solve(self, coefficients: np.ndarray, pull: np.ndarray | None = None) -> np.ndarray:
        """C⁻¹(Dᵀb + pull)."""
        return self._factoriser.draw(coefficients, np.zeros((self._size, coefficients.shape[1])), pull)[0]

    def draw(self, coefficients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._factoriser.draw(coefficients, rng.standard_normal((self._size, coefficients.shape[1])))[0]

    def misfit(self, effects: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
        t = self.sites.design @ effects
        return (self.sites.log_densities(t, auxiliary) - t * (self.b - self.a / 2 * t)).sum(axis=0)

    def misfit_gradient(self, effects: np.ndarray, auxiliary: np.ndarray) -> np.ndarray:
        t = self.sites.design @ effects
        return self.sites.transposed @ (self.sites.slopes(t, auxiliary) - self.b + self.a * t)

    def laplace_density(self, coordinates: np.ndarray) -> np.ndarray:
        """The log of the coordinates' posterior, roughly: with the misfit taken at the working model's mean."""
        variances = self.sites.decode(coordinates)
        coefficients, density = self.equations(variances)
        density += self.misfit(self.solve(coefficients), variances.auxiliary)
        return np.where(np.isfinite(density), density, -np.inf)

"""Two exact moves for a generalised linear mixed model, in many lanes at once. `working_model.py` has the notation.

The effects move given the variances by split Hamiltonian Monte Carlo (Shahbaba et al. 2014, Stat Comput 24:339). With C
as the mass, the working model's part of the path is a plain rotation, and only the misfit needs steps.

The variances move together with the effects. A draw from the working model is x = C⁻¹(Dᵀb + Dᵀ√a·e + R⁻ᵀz), where e and
z are standard normal and RRᵀ = G. So e and z are drawn given x, and then held while the variances change. The ratio of
Metropolis is that of the working model's posterior of the variances, times that of exp(misfit). If the model were
normal, this would be the move with the effects integrated out.
"""

import numpy as np

from gxebridge.backends.pymc.mixed.working_model import Variances, WorkingModel

_SHORT_PATHS = 0.15  # their share. They free a lane from where the likelihood is far steeper than its parabolas
_SHORTENING = 0.25


class Lanes:
    """The state of independent runs. It starts with the effects at the working model's mean, unless they are given."""

    def __init__(
        self, model: WorkingModel, coordinates: np.ndarray, effects: np.ndarray | None, rng: np.random.Generator
    ) -> None:
        self.model = model
        self.coordinates = coordinates
        self._rng = rng
        variances = model.sites.decode(coordinates)
        self.auxiliary = variances.auxiliary
        self._coefficients, self._log_density = model.equations(variances)
        self.effects = model.solve(self._coefficients) if effects is None else effects
        self._misfit = model.misfit(self.effects, self.auxiliary)

    def _accepts(self, log_ratio: np.ndarray) -> np.ndarray:
        return np.isfinite(log_ratio) & (log_ratio + self._rng.standard_exponential(len(log_ratio)) > 0)

    def move_effects(self, steps: int) -> float:
        """About a quarter turn, which would give an independent draw of a normal posterior. Returns the share moved."""
        model, lanes = self.model, len(self.coordinates)
        angle = np.pi / 2 / steps * self._rng.uniform(0.7, 1.3, lanes)
        angle[self._rng.random(lanes) < _SHORT_PATHS] *= _SHORTENING
        cosine, sine = np.cos(angle / 2), np.sin(angle / 2)

        def turned(position: np.ndarray, velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return cosine * position + sine * velocity, cosine * velocity - sine * position

        mean = model.solve(self._coefficients)
        position = self.effects - mean
        velocity = model.draw(self._coefficients, self._rng) - mean
        work = np.zeros(lanes)  # the kinetic energy that the kicks add
        for _ in range(steps):
            position, velocity = turned(position, velocity)
            impulse = angle * model.misfit_gradient(mean + position, self.auxiliary)
            kick = model.solve(self._coefficients, impulse) - mean
            work += (impulse * (velocity + kick / 2)).sum(axis=0)
            position, velocity = turned(position, velocity + kick)
        misfit = model.misfit(mean + position, self.auxiliary)
        accepted = self._accepts(misfit - self._misfit - work)
        self.effects = np.where(accepted, mean + position, self.effects)
        self._misfit = np.where(accepted, misfit, self._misfit)
        return float(accepted.mean())

    def noise(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """Dᵀ√a·e, and each term's z (lanes, columns, groups). Fresh values are corrected so as to give the effects."""
        model, sites, lanes = self.model, self.model.sites, len(self.coordinates)
        system = sites.system
        of_sites = sites.transposed @ (np.sqrt(model.a) * self._rng.standard_normal((len(model.a), lanes)))
        shapes = [(lanes, term.covariance.width, term.count // term.covariance.width) for term in system.random]
        of_terms = [self._rng.standard_normal(shape) for shape in shapes]
        inverse_roots = self._inverse_roots(sites.decode(self.coordinates))
        gap = self.effects - model.solve(self._coefficients, self._pull(of_sites, of_terms, inverse_roots))
        for z, inverse_root, places in zip(of_terms, inverse_roots, system.places, strict=True):
            z += inverse_root @ gap[places].T.reshape(z.shape)
        return of_sites + sites.transposed @ (model.a * (sites.design @ gap)), of_terms

    def move_variances(
        self, offers: np.ndarray, log_odds: np.ndarray | float, noise: tuple[np.ndarray, list[np.ndarray]]
    ) -> None:
        """`log_odds` are those of proposing the way back, against the way there."""
        model = self.model
        variances = model.sites.decode(offers)
        coefficients, log_density = model.equations(variances)
        effects = model.solve(coefficients, self._pull(*noise, self._inverse_roots(variances)))
        misfit = model.misfit(effects, variances.auxiliary)
        accepted = self._accepts(log_density + misfit - self._log_density - self._misfit + log_odds)
        self.coordinates = np.where(accepted[:, None], offers, self.coordinates)
        self.auxiliary = np.where(accepted, variances.auxiliary, self.auxiliary)
        self.effects = np.where(accepted, effects, self.effects)
        self._coefficients = np.where(accepted, coefficients, self._coefficients)
        self._log_density = np.where(accepted, log_density, self._log_density)
        self._misfit = np.where(accepted, misfit, self._misfit)

    def _inverse_roots(self, variances: Variances) -> list[np.ndarray]:
        pairs = zip(self.model.sites.system.covariances, variances.values, strict=True)
        return [np.linalg.inv(covariance.roots(value)) for covariance, value in pairs]

    def _pull(self, of_sites: np.ndarray, of_terms: list[np.ndarray], inverse_roots: list[np.ndarray]) -> np.ndarray:
        pull = of_sites.copy()
        for z, inverse_root, places in zip(of_terms, inverse_roots, self.model.sites.system.places, strict=True):
            pull[places] += (inverse_root.swapaxes(1, 2) @ z).reshape(len(z), -1).T
        return pull

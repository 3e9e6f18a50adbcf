"""The Bayesian correlation without R."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.covariation import MEAN_EXCESS_DF, CorrelationModel
from gxebridge.models.run import Run
from gxebridge.numerics import metropolis, peaks
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.streams import chain_generators
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress

if TYPE_CHECKING:
    import pymc as pm

SAMPLER = "independence Metropolis"
_SCOUTS = 4  # beside the chains, to look for other peaks


class _Posterior:
    """The pairs are whitened, and the second is regressed on the first, so that even ρ = 0.999999 is harmless.

    The coordinates are the first's mean and log scale, the regression's intercept, slope and log scale, and log(ν−1).
    """

    def __init__(self, model: CorrelationModel) -> None:
        self._model = model
        self._origin = model.pairs.mean(axis=0)
        q, r = np.linalg.qr(model.pairs - self._origin)
        scale = np.sign(r.diagonal()) * np.sqrt(len(q))
        self._root = (r / scale[:, None]).T
        u, v = (q * scale).T
        self._monomials = np.array([np.ones(len(u)), u, v, u * u, u * v, v * v])

    def parameters(self, x: np.ndarray) -> np.ndarray:
        mean, log_scale, intercept, slope, log_residual, log_excess = x.T
        (a, _), (b, c) = self._root
        along, across = (b + c * slope) * np.exp(log_scale), c * np.exp(log_residual)
        sigma = np.hypot(along, across)
        mu = self._origin[:, None] + self._root @ [mean, intercept + slope * mean]
        return np.array([along / sigma, *mu, a * np.exp(log_scale), sigma, 1 + np.exp(log_excess)])

    def log_density(self, x: np.ndarray) -> np.ndarray:
        mean, log_scale, intercept, slope, log_residual, log_excess = x.T
        n = self._monomials.shape[1]
        low, high = self._model.sigma_limits
        centre, sd = self._model.mu_prior
        with np.errstate(all="ignore"):
            values = self.parameters(x)
            mu = values[1:3]
            sigma = values[3:5]
            nu = values[5]
            p, q = np.exp(-2 * log_scale), np.exp(-2 * log_residual)
            # The squared distance is a quadratic in the pair, so one product gives it for all pairs and points.
            linear = [2 * (q * intercept * slope - p * mean), -2 * q * intercept]
            quadratic = np.array([p * mean**2 + q * intercept**2, *linear, p + q * slope**2, -2 * q * slope, q]) / nu
            sums = [np.log1p(quadratic[:, part].T @ self._monomials).sum(axis=1) for part in batches(len(x), 16 * n)]
            density = -n * (log_scale + log_residual) - (nu / 2 + 1) * np.concatenate(sums)
            density -= nu / MEAN_EXCESS_DF + (((mu - centre) / sd) ** 2).sum(axis=0) / 2
            density += 2 * (log_scale + log_residual - np.log(sigma[1])) + log_excess  # the Jacobian
            allowed = ((sigma > low) & (sigma < high)).all(axis=0) & np.isfinite(density)
        return np.where(allowed, density, -np.inf)


def _dispersed_starts(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.r_[np.zeros(5), np.log(MEAN_EXCESS_DF) - 1.5] + rng.uniform(-1, 1, (count, 6)) * [1, 1, 1, 1, 1, 2.5]


def sample(model: CorrelationModel, run: Run, label: str) -> Sampled:
    if run.sampler == "nuts":
        names = ["rho", "mu", "sigma", "nu"]
        trace = nuts.sample(build(model), names, run)
        return trace.as_sampled(trace.stacked(names))
    posterior = _Posterior(model)
    generators = chain_generators(run.seed, run.chains)
    shared = np.random.default_rng(run.seed)
    starts = [_dispersed_starts(1, generator) for generator in generators]
    survey = peaks.survey(posterior.log_density, np.vstack([*starts, _dispersed_starts(_SCOUTS, shared)]))
    with progress(label) as report:
        tuned = metropolis.tune(posterior.log_density, survey, run.chains * run.draws, shared, report)
        chains = metropolis.sample(posterior.log_density, tuned, survey.summits, generators, run.draws, report)
    values = posterior.parameters(np.concatenate(chains)).reshape(-1, run.chains, run.draws)
    warnings = []
    if len(tuned.peaks) > 1:
        warnings.append("The posterior has separate modes, as some pairs may or may not be outliers. Plot the pairs.")
    return Sampled(values, [], SAMPLER, versions(), warnings)


def build(model: CorrelationModel) -> "pm.Model":
    import pymc as pm

    with pm.Model() as built:
        rho = pm.Uniform("rho", -1, 1)
        mu = pm.Normal("mu", *model.mu_prior, shape=2, initval=model.pairs.mean(axis=0))
        sigma = pm.Uniform("sigma", *model.sigma_limits, shape=2, initval=model.pairs.std(axis=0))
        nu = pm.Deterministic("nu", 1 + pm.Exponential("excess", 1 / MEAN_EXCESS_DF))
        # A bivariate t is a t for the first value, times a t for the second given the first.
        z = (model.pairs[:, 0] - mu[0]) / sigma[0]
        pm.StudentT("x", nu=nu, mu=mu[0], sigma=sigma[0], observed=model.pairs[:, 0])
        spread = sigma[1] * pm.math.sqrt((1 - rho**2) * (nu + z**2) / (nu + 1))
        pm.StudentT("y", nu=nu + 1, mu=mu[1] + rho * sigma[1] * z, sigma=spread, observed=model.pairs[:, 1])
    return built

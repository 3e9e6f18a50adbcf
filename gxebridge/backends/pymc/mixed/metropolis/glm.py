"""A generalised linear model, by independence Metropolis on all its parameters. `glmm.py` takes group terms."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from gxebridge.backends.pymc.mixed.metropolis import coefficients, glmm
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem, Sampler
from gxebridge.models.mixed.priors import CentredPrior
from gxebridge.models.mixed.system import System
from gxebridge.numerics import metropolis, mixing, peaks
from gxebridge.numerics.metropolis import Report
from gxebridge.numerics.proposal import LogDensity

# benchmarks/samplers.py varies these.
_MOST_COEFFICIENTS = 100
_LEAST_EFFICIENCY = 0.004  # effective draws for each proposal
_ENOUGH = 0.4  # effective draws for each that is kept
_DRAWS_TO_JUDGE = 400
_SCOUTS = 8
_VALUES_AT_ONCE = 30_000  # which stay in the processor's cache
_SCORING_STEPS = 25

_STEP_LENGTHS = np.append(0.5 ** np.arange(12), 0)
_LOG_EXCESSES = np.arange(-12, 16, 0.25)  # of the auxiliary parameter over its prior's location


class _Posterior:
    """A point is the coefficients of the centred design and, if there is one, the auxiliary parameter's log excess."""

    def __init__(self, system: System) -> None:
        assert system.glm is not None
        assert isinstance(system.fixed.prior, CentredPrior)
        self._glm = system.glm
        self._family = system.glm.observations
        self._fixed = system.fixed
        self._prior = system.fixed.prior
        self.count = system.fixed.count

    def auxiliary(self, points: np.ndarray) -> np.ndarray:
        prior = self._glm.auxiliary_prior
        return np.ones(len(points)) if prior is None else prior.location + np.exp(points[:, self.count])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        step = max(_VALUES_AT_ONCE // len(self._family.y), 4)
        with np.errstate(all="ignore"):
            parts = [self._given_the_predictors(points[start : start + step]) for start in range(0, len(points), step)]
            density = np.concatenate(parts) + self._log_prior_of_slopes(points)
            if self._glm.auxiliary_prior is not None:
                density += self._glm.auxiliary_prior.log_density(np.exp(points[:, -1])) + points[:, -1]
        return np.where(np.isfinite(density), density, -np.inf)

    def _given_the_predictors(self, points: np.ndarray) -> np.ndarray:
        """The likelihood and the intercept's prior. Where η has a bound, that prior is on the η nearest to it."""
        family, sign = self._family, self._family.sign
        eta = self._fixed.design @ points[:, : self.count].T + self._glm.offset[:, None]
        density = family.weights @ family.log_density(eta, self.auxiliary(points))
        if not sign:
            return density + self._prior.log_density_of_intercept(points[:, 0])
        margin = (sign * eta).min(axis=0)
        return np.where(margin > 0, density + self._prior.log_density_of_intercept(sign * margin), -np.inf)

    def _log_prior_of_slopes(self, points: np.ndarray) -> np.ndarray:
        slopes = points[:, int(self._prior.has_intercept) : self.count]
        return coefficients.log_prior_of_slopes(self._prior, slopes).sum(axis=1)

    def approximation(self) -> tuple[np.ndarray, np.ndarray]:
        """A point near the mode, by Fisher's scoring, and a root of the covariance about it."""
        point = self._flat_start()
        for _ in range(_SCORING_STEPS):
            point = self._with_the_best_auxiliary(point)
            target, information = self._scored(point)
            candidates = np.tile(point, (len(_STEP_LENGTHS), 1))
            candidates[:, : self.count] += np.outer(_STEP_LENGTHS, target - point[: self.count])
            heights = self.log_density(candidates)
            point = candidates[heights.argmax()]
            if heights.max() < heights[-1] + 0.01:
                break
        root = linalg.solve_triangular(np.linalg.cholesky(information).T, np.eye(self.count))
        if self._glm.auxiliary_prior is not None:
            root = linalg.block_diag(root, 0.5)
        return point, root

    def _flat_start(self) -> np.ndarray:
        """No slopes, and an intercept that keeps every row within the link's bound."""
        family, offset = self._family, self._glm.offset
        point = np.zeros(self.count + (self._glm.auxiliary_prior is not None))
        if self._prior.has_intercept:
            level = family.link.predictor(family.rough_means().mean(keepdims=True))[0]
            point[0] = level - (offset[(family.sign * offset).argmin()] if family.sign else offset.mean())
        return point

    def _with_the_best_auxiliary(self, point: np.ndarray) -> np.ndarray:
        if self._glm.auxiliary_prior is None:
            return point
        candidates = np.column_stack([np.tile(point[:-1], (len(_LOG_EXCESSES), 1)), _LOG_EXCESSES])
        return candidates[self.log_density(candidates).argmax()]

    def _scored(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients after one step of weighted least squares, and their information."""
        family, fixed, beta = self._family, self._fixed, point[: self.count]
        eta = fixed.design @ beta + self._glm.offset
        mean, nudge = family.link.mean(eta), 1e-6 * (np.abs(eta) + (not family.sign))
        slope = (family.link.mean(eta + nudge) - family.link.mean(eta - nudge)) / (2 * nudge)
        variance = np.maximum(family.variance(mean, self.auxiliary(point[None])), 1e-300)
        pull = family.weights * slope / variance
        information = fixed.design.T @ ((pull * slope * family.trials)[:, None] * fixed.design) + fixed.precision
        score = fixed.design.T @ (pull * (family.y - family.trials * mean))
        score += fixed.precision @ (fixed.mean - beta)
        return beta + np.linalg.solve(information, score), information


def _obstacle(problem: Problem) -> str | None:
    system, prior = problem.system, problem.system.fixed.prior
    if system.glm is None or not isinstance(prior, CentredPrior):
        return "the model has a residual"
    if system.random:
        return glmm.obstacle(system) or coefficients.obstacle(prior)
    if system.fixed.count > _MOST_COEFFICIENTS:
        return f"{system.fixed.count} coefficients are too many for one proposal"
    return coefficients.obstacle(prior)


def _sample(problem: Problem, report: Report) -> Draws:
    return glmm.sample(problem, report) if problem.system.random else _without_groups(problem, report)


def _without_groups(problem: Problem, report: Report) -> Draws:
    """The coordinates are those in which the normal approximation is standard."""
    posterior, run, rng = _Posterior(problem.system), problem.run, problem.tuning_generator

    def density(coordinates: np.ndarray) -> np.ndarray:
        return posterior.log_density(centre + coordinates @ root.T)

    try:
        centre, root = posterior.approximation()
        starts = [2 * generator.standard_normal(len(centre)) for generator in problem.generators]
        scouts = 3 * rng.standard_normal((max(_SCOUTS - run.chains, 1), len(centre)))
        surveyed = peaks.survey(density, np.vstack([*starts, scouts, np.zeros(len(centre))]))
        tuned = metropolis.tune(density, surveyed, run.chains * run.draws, rng, report)
    except np.linalg.LinAlgError as error:
        raise PoorFitError("the posterior has no clear peak") from error
    chains = _nearly_independent(problem, density, tuned, surveyed, report)
    points = centre + chains.reshape(-1, len(centre)) @ root.T
    return Draws(points[:, : posterior.count].T, [], auxiliary=posterior.auxiliary(points))


def _nearly_independent(
    problem: Problem, density: LogDensity, tuned: metropolis.Tuned, surveyed: peaks.Survey, report: Report
) -> np.ndarray:
    """A long tail, as separated outcomes have, can hold a chain up in ways that the tuning did not meet."""
    run = problem.run
    while tuned.efficiency >= _LEAST_EFFICIENCY:
        chains = metropolis.sample(density, tuned, surveyed.summits, problem.generators, run.draws, report)
        if run.chains * run.draws < _DRAWS_TO_JUDGE:
            return chains
        sizes, _ = mixing.ess_and_rhat(np.moveaxis(chains, 2, 0))
        share = sizes.min() / (run.chains * run.draws)
        if share > _ENOUGH:
            return chains
        tuned = replace(tuned, efficiency=tuned.efficiency * max(share / 2, 0.1))
    raise PoorFitError("no proposal could be fitted to this posterior")


GLM = Sampler(
    name="glm",
    method="independence Metropolis on all the parameters of a generalised linear model",
    merit="Given any variances, the posterior is near enough to normal for that approximation to guide Metropolis.",
    libraries=(),
    obstacle=_obstacle,
    sample=_sample,
)

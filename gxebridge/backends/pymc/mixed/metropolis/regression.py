"""A regression with no random terms, whose draws are independent."""

import numpy as np

from gxebridge.backends.pymc import regression
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.models.mixed.covariances.residual_sd import ResidualSd
from gxebridge.numerics.metropolis import Report


def _obstacle(problem: Problem) -> str | None:
    system = problem.system
    if system.random or not isinstance(system.covariances[0], ResidualSd):
        return "the model is no regression with a prior on σ"
    return None if system.fixed.prior.is_normal else "the fixed effects have a t prior"


def _sample(problem: Problem, report: Report) -> Draws:
    system, fixed = problem.system, problem.system.fixed
    (residual,) = system.covariances
    assert isinstance(residual, ResidualSd)
    with np.errstate(divide="ignore"):
        scale = fixed.precision.diagonal() ** -0.5
    posterior = regression.CollapsedRegression(
        fixed.design, system.y, fixed.mean, scale, residual.prior.log_density, system.weights, residual.prior.location
    )
    draws = np.hstack([posterior.draw(problem.run.draws, generator) for generator in problem.generators])
    return Draws(draws[:-1], [draws[-1][:, None] ** 2])


REGRESSION = Sampler(
    name="regression",
    method=regression.SAMPLER,
    merit="With normal or flat priors, the coefficients integrate out and leave σ alone.",
    libraries=(),
    obstacle=_obstacle,
    sample=_sample,
)

"""Independent draws from rstanarm's priors, with no regard to the response."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.models.mixed.covariances.decov import Decov
from gxebridge.models.mixed.priors import CentredPrior, t_quantile
from gxebridge.numerics.metropolis import Report

Numbers = Mapping[str, Any]


def _sample(problem: Problem, report: Report) -> Draws:
    system, prior, rng = problem.system, problem.system.fixed.prior, problem.tuning_generator
    assert isinstance(prior, CentredPrior)
    count = problem.run.chains * problem.run.draws
    auxiliary = _shifted(prior.auxiliary, count, rng, folded=True) if prior.auxiliary else np.ones(count)
    parts, values = [], []
    if prior.intercept:
        parts.append(_shifted(prior.intercept, count, rng)[None])
    if prior.slopes:
        parts.append(_slopes(prior.slopes, np.ones(count) if system.glm else auxiliary, rng).T)
    for term in system.random:
        assert isinstance(term.covariance, Decov)
        values.append(term.covariance.from_the_prior(auxiliary, rng))
        variances, axes = np.linalg.eigh(term.covariance.matrices(values[-1]))
        noise = rng.standard_normal((count, term.covariance.width, term.count // term.covariance.width))
        parts.append((axes * np.sqrt(variances.clip(0))[:, None] @ noise).reshape(count, -1).T)
    effects = np.vstack(parts)
    if system.glm is None:
        return Draws(effects, [*values, auxiliary[:, None] ** 2])
    return Draws(effects, values, auxiliary=auxiliary)


def _shifted(numbers: Numbers, count: int, rng: np.random.Generator, *, folded: bool = False) -> np.ndarray:
    """Of one parameter. A `folded` prior lies all above its location."""
    if numbers["distribution"] == "exponential":
        standard = rng.standard_exponential(count)
    else:
        standard = rng.standard_t(numbers["df"][0], count) if "df" in numbers else rng.standard_normal(count)
    return numbers["location"][0] + numbers["scale"][0] * (np.abs(standard) if folded else standard)


def _slopes(numbers: Numbers, sigma: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(draws, slopes). `nuts/horseshoe.py` states that prior."""
    z = rng.standard_normal((len(sigma), len(numbers["scale"])))
    if numbers["distribution"] == "hs":
        overall = sigma * numbers["global_scale"] * rng.standard_t(numbers["global_df"], len(sigma))
        slab = numbers["slab_scale"] ** 2 * numbers["slab_df"] / rng.chisquare(numbers["slab_df"], (len(sigma), 1))
        return z / np.sqrt((overall[:, None] * rng.standard_t(numbers["df"], z.shape)) ** -2.0 + 1 / slab)
    standard = t_quantile(z, np.array(numbers["df"])) if "df" in numbers else z
    return np.array(numbers["location"]) + np.array(numbers["scale"]) * standard


PRIOR_ALONE = Sampler(
    name="prior",
    method="independent draws from the prior",
    merit="With prior_PD, there is no likelihood.",
    libraries=(),
    obstacle=lambda problem: None,
    sample=_sample,
)

"""`stan_lmer` with random intercepts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.backends.pymc import glm, runtime
from gxebridge.backends.pymc.mixed import graph, posterior
from gxebridge.backends.pymc.mixed.variances import Values, Variance
from gxebridge.models.design import Evaluator
from gxebridge.models.glm import Glm
from gxebridge.models.mixed.assembly import unsupported
from gxebridge.models.mixed.system import RandomEffects, Residuals, Structure, System
from gxebridge.models.rsyntax import deparse
from gxebridge.results.sampled import Sampled


def _system(model: Glm, x: np.ndarray, priors: dict[str, Any]) -> System:
    y, random = model.response - model.offset, []
    scale = np.array([y.var(ddof=1)])
    for term in model.groups:
        if term.inside.terms:
            raise unsupported(f"random slopes in stan_lmer, as in {deparse(term.tree)}")
        z, names = term.design(Evaluator(model.frame))
        structure = Structure(term.label, 1, False, [f"Sigma[{term.label}:(Intercept),(Intercept)]"], scale)
        random.append(RandomEffects(structure, z, np.zeros(len(names), dtype=int), names, None))
    sizes = np.array([len(term.names) for term in random])
    if (np.diff(sizes) > 0).any():  # lme4 puts the largest first
        random = [random[i] for i in np.argsort(sizes, kind="stable")[::-1]]
    location, spread = glm.normal_priors(model, priors)
    residual = Residuals(Structure("sigma", 1, False, ["sigma"], scale), np.arange(len(y))[:, None])
    return System(y, x, model.design.names, location, np.diag(spread**-2.0), random, [residual])


def sample(model: Glm, control: Mapping[str, Any]) -> Sampled:
    """Under rstanarm's default `decov()`, each group's SD is σ·τ with τ ~ Exponential(1)."""
    x, centres, priors = glm.prepared(model)
    if glm.has_heavy_tails(priors):
        raise unsupported("student_t and cauchy priors on the coefficients of stan_lmer")
    system, aux = _system(model, x, priors), priors["prior_aux"]

    def log_prior(values: Values) -> np.ndarray:
        sds = np.sqrt(np.hstack(values))
        sigma = sds[:, -1]
        excess = sigma - (aux["location"][0] if aux else 0)
        groups = -sds[:, :-1].sum(axis=1) / sigma - len(system.random) * np.log(sigma)
        return np.where(excess > 0, glm.aux_log_density(aux, excess) + groups - np.log(sds).sum(axis=1), -np.inf)

    chains, kept = control["chains"], math.ceil((control["iter"] - control["warmup"]) / control["thin"])
    variances = [Variance(structure, {"V": [[1.0]], "nu": 1.0}) for structure in system.structures]  # for their scale
    draws = posterior.sample(system, variances, log_prior, chains * kept, random_effects=True, seed=control["seed"])
    values = np.vstack([draws.effects, np.sqrt(draws.variances[-1]), draws.variances[:-1]])
    values[0] -= centres @ values[: len(centres)]
    names = [*system.effect_names, "sigma", *system.variance_names[:-1]]
    warnings = glm.remarks(model, control, uses_nuts=False)
    return Sampled(
        values.reshape(-1, chains, kept), names, draws.sampler, runtime.versions(), warnings, {"priors": priors}
    )


def build(model: Glm) -> Any:
    """The posterior as a `pm.Model`, with the variables `beta`, `sigma` and `Sigma`."""
    import pymc as pm

    x, centres, priors = glm.prepared(model)
    system = _system(model, x, priors)
    with pm.Model(coords={"coefficient": model.design.names, "group": system.variance_names[:-1]}) as built:
        mean, sigma = glm.fixed_part(model, x, centres, priors)
        variances = pm.Deterministic("Sigma", (sigma * pm.Exponential("tau", 1, dims="group")) ** 2, dims="group")
        graph.observe(system, mean, [*(variances[i : i + 1] for i in range(len(system.random))), sigma[None] ** 2])
    return built

"""Bayesian AMMI without R."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, sparse

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.ammi import AmmiModel, uniform_frame
from gxebridge.models.run import Run
from gxebridge.numerics.streams import chain_generators
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress

if TYPE_CHECKING:
    import pymc as pm

SAMPLER = "Gibbs with the additive effects in one block, and joint rotations of pairs of axes"
_WORK_PER_CALL = 20_000_000  # compiled code does not hear Ctrl-C


def _contrasts(model: AmmiModel) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal coordinates of the additive model, as effects of genotypes and blocks, and as μ, τ and δ."""
    g, a = model.shape
    home = model.block_environment
    within = []
    for environment in range(a):
        own = np.eye(len(home))[home == environment]
        within.append(linalg.helmert(len(own)) @ own)
    reported = linalg.block_diag(1.0, linalg.helmert(g), linalg.helmert(a))
    effects = np.hstack([reported[:, 1 : 1 + g], reported[:, :1] + reported[:, 1 + g + home]])
    blocks = np.vstack(within)
    return np.vstack([effects, np.pad(blocks, ((0, 0), (g, 0)))]), np.pad(reported, ((0, len(blocks)), (0, 0)))


def _additive(model: AmmiModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those coordinates, turned so that the observed plots inform each one separately."""
    effects, reported = _contrasts(model)
    n = len(model.y)
    columns = np.r_[model.genotype, model.shape[0] + model.block]
    design = sparse.csr_array((np.ones(2 * n), (np.tile(np.arange(n), 2), columns)))
    information, turn = np.linalg.eigh(effects @ ((design.T @ design) @ effects.T))
    return information, np.ascontiguousarray(turn.T @ effects), np.ascontiguousarray(turn.T @ reported)


def sample(model: AmmiModel, run: Run, label: str = "AMMI") -> Sampled:
    return _by_nuts(model, run) if run.sampler == "nuts" else _by_gibbs(model, run, label)


def _dispersed_state(model: AmmiModel, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Axes that point anywhere, and singular values and an error variance of the data's order, but far apart."""
    frames = [np.vstack([uniform_frame(model.axes, size, rng), np.full(size, size**-0.5)]) for size in model.shape]
    singular_values = model.least_squares.singular_values[: model.axes] * rng.lognormal(0, 1, model.axes)
    variance = model.error_variance or np.var(model.y) * rng.lognormal(0, 1)
    return *frames, singular_values, np.array([variance], dtype=float)


def _by_gibbs(model: AmmiModel, run: Run, label: str) -> Sampled:
    from gxebridge.backends.pymc import ammi_kernel as kernel  # numba is slow to import

    most = model.counts.max()
    plots = kernel.Plots(
        y=np.array(model.y, dtype=float),
        genotype=np.array(model.genotype, dtype=np.int64),
        environment=np.array(model.environment, dtype=np.int64),
        block=np.array(model.block, dtype=np.int64),
        lacking=np.ascontiguousarray(most - model.counts.T),
        most=most,
    )
    additive = kernel.Additive(*_additive(model))
    prior = kernel.Prior(
        effect_precision=model.prior.effect_sd**-2.0,
        singular_precision=model.prior.singular_sd**-2.0,
        shape=float(model.prior.shape),
        rate=float(model.prior.rate),
        variance_is_known=model.error_variance is not None,
    )
    towards = kernel.Towards(
        genotypes=np.ascontiguousarray(model.least_squares.genotypes[: model.axes]),
        environments=np.ascontiguousarray(model.least_squares.environments[: model.axes]),
    )
    step = max(1, _WORK_PER_CALL // (run.thin * (model.axes * model.size + len(model.y))))
    values = np.empty((model.size, run.chains, run.draws))
    skipped = -(-run.warmup // run.thin)
    with progress(label) as update:
        for chain, rng in enumerate(chain_generators(run.seed, run.chains)):
            state = kernel.State(*_dispersed_state(model, rng))
            for first in (*range(-skipped, 0, step), *range(0, run.draws, step)):
                out = np.zeros((min(step, -first if first < 0 else run.draws - first), model.size))
                kernel.sweeps(plots, additive, prior, towards, state, run.thin, out, rng)
                if first >= 0:
                    values[:, chain, first : first + step] = out.T
                update((chain + (skipped + first) / (skipped + run.draws)) / run.chains)
    return Sampled(values, [], SAMPLER, versions("numba"))


def _by_nuts(model: AmmiModel, run: Run) -> Sampled:
    genotypes, environments = ([str(level) for level in range(size)] for size in model.shape)
    effects = ["mean", "genotype", "environment", "sigma2", "singular_value"]
    trace = nuts.sample(build(model, genotypes, environments), [*effects, "genotype_axes", "environment_axes"], run)
    alpha, gamma = trace.variables["genotype_axes"], trace.variables["environment_axes"]
    scale = model.facing(alpha, gamma) * np.sqrt(trace.variables["singular_value"])
    trace.variables["genotype_score"] = scale[..., None] * alpha
    trace.variables["environment_score"] = scale[..., None] * gamma
    return trace.as_sampled(trace.stacked(list(model.parts)))


def build(model: AmmiModel, genotypes: Sequence[str], environments: Sequence[str]) -> "pm.Model":
    """The posterior under the flat priors as a `pm.Model`. The signs of the axes are not aligned in it."""
    import pymc as pm
    import pytensor.tensor as pt

    g, a = model.shape
    start = model.least_squares
    effects, reported = _contrasts(model)
    x = (effects[:, model.genotype] + effects[:, g + model.block]).T
    coords = {"genotypes": list(genotypes), "environments": list(environments), "axes": range(1, model.axes + 1)}

    def frame(name: str, begin: np.ndarray) -> pt.TensorVariable:
        """Gram-Schmidt on normal vectors gives uniform orthonormal ones."""
        basis = linalg.helmert(begin.shape[1])
        rows: list[pt.TensorVariable] = []
        raw = pm.Normal(name, shape=(model.axes, len(basis)), initval=begin[: model.axes] @ basis.T)
        for k in range(model.axes):
            row = raw[k] - sum((raw[k] @ earlier) * earlier for earlier in rows)
            rows.append(row / pt.sqrt(row @ row))
        return pt.stack(rows) @ basis

    with pm.Model(coords=coords) as built:
        additive = pm.Flat("additive", shape=len(effects), initval=np.linalg.lstsq(x, model.y)[0])
        named = additive @ reported
        pm.Deterministic("mean", named[0])
        pm.Deterministic("genotype", named[1 : 1 + g], dims="genotypes")
        pm.Deterministic("environment", named[1 + g :], dims="environments")
        steps = -np.diff(np.r_[start.singular_values[: model.axes], 0]) + 1e-3 * np.std(model.y)
        gaps = pm.HalfFlat("gaps", shape=model.axes, initval=steps)
        values = pm.Deterministic("singular_value", pt.cumsum(gaps[::-1])[::-1], dims="axes")
        alpha = pm.Deterministic("genotype_axes", frame("alpha", start.genotypes), dims=("axes", "genotypes"))
        gamma = pm.Deterministic("environment_axes", frame("gamma", start.environments), dims=("axes", "environments"))
        cells = pm.Deterministic("interaction", (alpha.T * values) @ gamma, dims=("genotypes", "environments"))
        if model.error_variance is None:
            variance = pm.Deterministic("sigma2", pt.exp(pm.Flat("log_sigma2", initval=np.log(np.var(model.y)))))
        else:
            variance = pm.Deterministic("sigma2", pt.as_tensor(np.float64(model.error_variance)))
        expected = pt.dot(x, additive) + cells.reshape((g * a,))[model.genotype * a + model.environment]
        pm.Normal("y", expected, pt.sqrt(variance), observed=model.y)
    return built

"""A mixed model as a `pm.Model`, with every effect explicit. It shares no algebra with the fast sampler."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg

from gxebridge.backends.pymc.mixed.variances import Variance
from gxebridge.models.mixed.system import RandomEffects, System


def structure_variable(name: str, variance: Variance) -> Any:
    """In the open model: a vector of variances, or a covariance matrix."""
    import pymc as pm

    structure, free = variance.structure, variance.free
    if not free:
        return pm.math.constant(variance.v if structure.full else variance.v.diagonal())
    if structure.full:
        value = _inverse_wishart(name, variance)
    elif variance.improper:
        low, high = np.log(variance.floor), np.log(structure.scale[:free])
        return _padded(pm.math.exp(pm.Uniform(f"{name}_log", low, high + 28, shape=free, initval=high - 2)), variance)
    elif variance.alpha is not None and not variance.alpha[0].any():
        scale = np.sqrt(variance.v.diagonal() * variance.alpha[1].diagonal())
        return pm.HalfStudentT(f"{name}_sd", nu=variance.nu, sigma=scale, initval=np.sqrt(structure.scale) / 3) ** 2
    else:
        rate, start = variance.nu * variance.v.diagonal()[:free] / 2, structure.scale[:free] / 4
        value = _padded(pm.InverseGamma(f"{name}_variance", variance.nu / 2, rate, initval=start), variance)
    if variance.alpha is None:
        return value
    alpha = pm.Normal(f"{name}_alpha", variance.alpha[0], np.sqrt(variance.alpha[1].diagonal()), initval=np.ones(free))
    return value * (alpha[:, None] * alpha if structure.full else alpha**2)


def _padded(free: Any, variance: Variance) -> Any:
    import pymc as pm

    return pm.math.concatenate([free, variance.v.diagonal()[variance.free :]])


def _inverse_wishart(name: str, variance: Variance) -> Any:
    """Σ = UUᵀ with U upper triangular, so that a fixed last block of Σ is a fixed last block of U."""
    import pymc as pm
    import pytensor.tensor as pt

    size, free, scale = variance.structure.size, variance.free, np.sqrt(variance.structure.scale)
    rows, columns = (index[np.triu_indices(size, 1)[0] < free] for index in np.triu_indices(size, 1))
    held = np.zeros((size, size))
    held[free:, free:] = np.linalg.cholesky(variance.v[free:, free:][::-1, ::-1])[::-1, ::-1]
    low, high = np.log(variance.floor) / 2, np.log(scale[:free])
    log_diagonal = pm.Uniform(f"{name}_log_root", low, high + 14, shape=free, initval=high - 1)
    root = pt.as_tensor(held)[np.arange(free), np.arange(free)].set(pt.exp(log_diagonal))
    root = root[rows, columns].set(scale[rows] * pm.Flat(f"{name}_root", shape=len(rows)))
    pull = pt.linalg.solve_triangular(root, np.linalg.cholesky(variance.v), lower=False)
    powers = np.arange(free) + 2 - (variance.nu + size + 1)  # the Jacobian's, less the determinant's
    pm.Potential(f"{name}_prior", pt.dot(powers, log_diagonal) - variance.nu / 2 * (pull**2).sum())
    return root @ root.T


def _random_part(name: str, term: RandomEffects, value: Any) -> Any:
    """The term's contribution to each observation."""
    import pymc as pm
    import pytensor.tensor as pt

    size = term.structure.size
    effects = pm.Normal(f"{name}_standard", shape=len(term.column))
    if term.kinship is not None:
        root = linalg.solve_triangular(
            linalg.cholesky(term.kinship.inverse.toarray()), np.eye(len(term.kinship.levels))
        )
        effects = (effects.reshape((size, -1)) @ root.T).ravel()
    if term.structure.full:
        effects = (pt.linalg.cholesky(value) @ effects.reshape((size, -1))).ravel()
    else:
        effects = pt.sqrt(value)[term.column] * effects
    effects, z = pm.Deterministic(name, effects), term.design.tocoo()
    return pt.zeros(z.shape[0])[z.row].inc(z.data * effects[z.col])


def observe(system: System, mean: Any, values: Sequence[Any]) -> None:
    """In the open model: the random effects `u1`, `u2`, … and the likelihood."""
    import pymc as pm

    for number, (term, value) in enumerate(zip(system.random, values, strict=False), start=1):
        mean = mean + _random_part(f"u{number}", term, value)
    for number, (residual, value) in enumerate(
        zip(system.residuals, values[len(system.random) :], strict=True), start=1
    ):
        if not residual.structure.full:
            present = residual.rows >= 0
            rows = residual.rows[present]
            pm.Normal(f"y{number}", mean[rows], pm.math.sqrt(value)[np.nonzero(present)[1]], observed=system.y[rows])
            continue
        for pattern, rows in residual.patterns:
            places = np.flatnonzero(pattern)
            label = f"y{number}_{'_'.join(map(str, places + 1))}"
            pm.MvNormal(label, mean[rows], cov=value[places][:, places], observed=system.y[rows])

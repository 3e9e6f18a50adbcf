"""The likelihood of each family in the open `pm.Model`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gxebridge.backends.pymc.mixed.nuts.covariances import Tensor
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.mixed.families.smooth import ALL, SmoothFamily
from gxebridge.models.mixed.families.threshold import FAR, TINY, Threshold

_MEANS = {"logit": pm.math.sigmoid, "probit": pm.math.invprobit}  # the other links are plain arithmetic


def observe(family: SmoothFamily, name: str, eta: Tensor, aux: Tensor, rows: np.ndarray | slice = ALL) -> None:
    kind, arguments = family.distribution(_MEANS.get(family.link.name, family.link.mean)(eta), aux, rows)
    distribution = getattr(pm, kind)
    if np.all(family.weights == 1):
        distribution(name, **arguments, observed=family.y[rows])
    else:
        pm.Potential(name, family.weights[rows] * pm.logp(distribution.dist(**arguments), family.y[rows]))


def cutpoints(family: Family, name: str) -> Tensor:
    widths = np.diff(family.start.cutpoints[:, 0], prepend=0)
    if not len(widths):
        return pm.math.constant(widths)
    return pm.HalfFlat(f"{name} widths", shape=len(widths), initval=widths).cumsum()


def latent_values(family: Family, name: str, mean: Tensor, sd: Tensor, rows: np.ndarray, cuts: Tensor) -> Tensor:
    """Of the observations in these rows, whose likelihood is added too."""
    if isinstance(family, SmoothFamily):
        values = mean + sd * pm.Normal(f"{name} standard", shape=len(rows))
        observe(family, name, values, 1.0, rows)
        return values
    assert isinstance(family, Threshold)
    if family.decisive:
        return mean + sd * _within_intervals(name, family.scores[rows], mean, sd, cuts)
    total_sd = pm.math.sqrt(sd**2 + 1)
    cut = _within_intervals(name, family.scores[rows], mean, total_sd, cuts)
    return mean + sd / total_sd * (sd * cut + pm.Normal(f"{name} standard", shape=len(rows)))


def _within_intervals(name: str, scores: np.ndarray, mean: Tensor, sd: Tensor, cuts: Tensor) -> Tensor:
    """Add the scores' likelihood, and give a standard normal deviate that is held to each one's interval."""
    edges = pt.concatenate([np.array([-FAR, 0]), cuts, np.array([FAR])])
    lower, upper = (edges[scores] - mean) / sd, (edges[scores + 1] - mean) / sd
    side = pt.switch(lower > -upper, -1.0, 1.0)
    below = pt.erfc(-pt.minimum(lower, -upper) / np.sqrt(2)) / 2
    inside = pt.erfc(-pt.minimum(upper, -lower) / np.sqrt(2)) / 2 - below
    pm.Potential(name, pt.log(inside + TINY).sum())
    position = pm.Uniform(f"{name} position", shape=len(scores))
    share = below + inside * pt.switch(side > 0, position, 1 - position)
    return -side * np.sqrt(2) * pt.erfcinv(2 * pt.clip(share, TINY, 1 - 1e-16))

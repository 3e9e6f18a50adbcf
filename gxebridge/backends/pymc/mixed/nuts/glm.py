"""The likelihood of one of rstanarm's families in a `pm.Model`."""

import numpy as np

from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.covariances.residual_sd import auxiliary_variable
from gxebridge.models.mixed.system import Glm


def auxiliary(glm: Glm) -> Tensor:
    """In the open model. It is 1 in a family that has none."""
    name = glm.observations.auxiliary
    if name is None or glm.auxiliary_prior is None:
        return 1.0
    return auxiliary_variable(name, glm.auxiliary_prior, start=1.0)


def bounded_shift(glm: Glm, eta: Tensor, intercept: Tensor) -> Tensor:
    """What must be added to η for its row nearest to the link's bound to equal `intercept`, which has the prior."""
    sign = glm.observations.sign
    return intercept - sign * (sign * eta).min()


def observe(glm: Glm, eta: Tensor, aux: Tensor) -> None:
    import pymc as pm

    family = glm.observations
    distribution = family.distribution(family.link.mean_variable(eta), aux)
    if np.all(family.weights == 1):
        distribution.kind("y", **distribution.parameters, observed=family.y)
    else:
        pm.Potential("y", family.weights * pm.logp(distribution.kind.dist(**distribution.parameters), family.y))

"""rstanarm's families and links. Unlike MCMCglmm's, they have no latent residual: the mean is link⁻¹(Xβ + Zu)."""

from gxebridge.models.mixed.glm.base import Observations
from gxebridge.models.mixed.glm.binomial import Binomial
from gxebridge.models.mixed.glm.continuous import Gamma, Gaussian, InverseGaussian
from gxebridge.models.mixed.glm.counts import NegativeBinomial, Poisson

FAMILIES: dict[str, type[Observations]] = {
    family.name: family for family in (Gaussian, Binomial, Poisson, NegativeBinomial, Gamma, InverseGaussian)
}

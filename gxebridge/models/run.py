"""How a model is to be sampled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gxebridge.numerics.mixing import NEARLY_INDEPENDENT

SAMPLERS = ("auto", "nuts")  # that users choose between


@dataclass(frozen=True)
class Run:
    """For a sampler whose draws are nearly independent, the lengths fix only the number of draws that are kept.

    Attributes
    ----------
    draws
        Kept, in each chain.
    sampler
        On the PyMC backend: "auto" for the plan's choice, or a sampler's name.
    keep_effects
        Keep the random effects.
    keep_latents
        Keep every row's latent value.
    rough
        Only the effects need to mix well, which spares the PyMC backend its thinning.
    effective_share
        Of the kept draws, for the slowest parameter: how far Gibbs on the PyMC backend thins.
    adapt_delta
        The acceptance rate that NUTS aims for.
    exact_iterations
        The user's own count, which need not be a whole number of thinning steps.
    r_only
        Arguments that steer R's sampler and leave the posterior as it is, such as `start`.
    """

    chains: int
    draws: int
    warmup: int
    thin: int
    seed: int
    sampler: str = "auto"
    keep_effects: bool = False
    keep_latents: bool = False
    rough: bool = False
    effective_share: float = NEARLY_INDEPENDENT
    adapt_delta: float | None = None
    exact_iterations: int | None = None
    r_only: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def iterations(self) -> int:
        return self.exact_iterations or self.warmup + self.draws * self.thin

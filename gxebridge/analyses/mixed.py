"""The analyses' calls to MCMCglmm, under priors that are proper and free of units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge import rcode
from gxebridge.backends.r import mcmcglmm as in_r
from gxebridge.mcmcglmm import fitting
from gxebridge.mcmcglmm.description import describe
from gxebridge.mcmcglmm.fit import MixedFit
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled

PRIORS = (
    "Flat on the fixed effects. Half-Cauchy, with the trait's SD as its scale, on the SD of each random term. "
    "Inverse gamma (V = the trait's variance, nu = 0.002) on residual variances."
)
RESIDUAL_NU = 0.002
PREAMBLE = """library(MCMCglmm)

# A list of fits, one for each chain.
fit_chains <- function(seeds, ...) {
  lapply(seeds, function(seed) {
    set.seed(seed)
    MCMCglmm(..., verbose = FALSE)
  })
}"""


def flat(effects: int, y: np.ndarray) -> dict[str, Any]:
    """MCMCglmm's own variance of 1e10 is not flat for a trait in the hundred thousands."""
    return {"mu": np.zeros(effects), "V": 1e10 * np.nanmean(y**2) * np.eye(effects)}


def default_prior(y: np.ndarray, effects: int, terms: int, residuals: int = 1) -> dict[str, Any]:
    variance = float(np.var(y, ddof=1))
    half_cauchy = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": variance}
    return {
        "B": flat(effects, y),
        "G": {f"G{i + 1}": half_cauchy for i in range(terms)},
        "R": {"V": variance * np.eye(residuals), "nu": RESIDUAL_NU},
    }


@dataclass(frozen=True, eq=False)
class Mixed:
    """A call whose formulas and column names are ours, so that they are safe to write into an R script."""

    fixed: str
    random: list[str]
    rcov: str
    data: pd.DataFrame
    prior: dict[str, Any]
    effects: bool = False  # whether to keep the random effects
    ginverse: dict[str, Any] | None = None
    rough: bool = False  # whether only the effects need to mix well, which spares PyMC its thinning

    @cached_property
    def model(self) -> MixedModel:
        random = "~ " + " + ".join(self.random) if self.random else None
        return describe(self.fixed, random, self.rcov, "gaussian", self.data, self.prior, None, self.ginverse, False)

    def _control(self, run: Run) -> dict[str, Any]:
        lengths = {"nitt": run.iterations, "thin": run.thin, "burnin": run.warmup}
        return lengths | {"pr": self.effects, "chains": run.chains, "seed": run.seed, "rough": self.rough}

    def sample(self, run: Run, backend: str) -> Sampled:
        return fitting.sample(self.model, self._control(run), {}, backend)

    def fit(self, run: Run, backend: str) -> MixedFit:
        sampled = self.sample(run, backend)
        return fitting.as_fit(self.model, self._control(run), {}, backend, sampled, sampled.warnings)

    def script(self, name: str, run: Run) -> str:
        """R code that fits the model to the data frame `data`, and keeps the chains in `results`."""
        control, place = self._control(run), f"results[[{rcode.literal(name)}]]"
        options = in_r.options_of(self.model, control, {})
        fixed_prior = options["prior"].pop("B")
        parts = [rcode.literal(in_r.seeds_of(control)), f"fixed = {self.fixed}"]
        parts += [f"random = ~ {' + '.join(self.random)}"] if self.random else []
        parts += [f"rcov = {self.rcov}", "data = data", "prior = prior"]
        parts += ["ginverse = ginverse"] if self.ginverse else []
        parts.append(rcode.arguments({key: value for key, value in options.items() if key != "prior"}))
        size, variance = len(fixed_prior["mu"]), rcode.literal(fixed_prior["V"][0, 0])
        return "\n".join(
            [
                rcode.comment(name),
                f"prior <- {rcode.literal(options['prior'])}",
                f"prior$B <- list(mu = rep(0, {size}), V = diag({size}) * {variance})",
                f"{place} <- fit_chains(\n  " + ",\n  ".join(parts) + "\n)",
                f"print(summary({place}[[1]]))",
            ]
        )

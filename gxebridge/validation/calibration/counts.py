"""Counts on eight genotypes at four doses, less three lost plots: stan_glmer's y ~ dose + (1 | genotype)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from scipy import special

from gxebridge.errors import muted
from gxebridge.mirrors.rstanarm.calls import stan_glmer
from gxebridge.models.stan_priors import decov, normal

TRIALS = 6  # of each binomial count
_GENOTYPE, _LEVEL = np.delete(np.indices((8, 4)).reshape(2, -1), [0, 1, 22], axis=1)
_DOSE = np.array([-1.5, -0.5, 0.5, 1.5])[_LEVEL]
_DOSE -= _DOSE.mean()  # so that the intercept is the one at the predictor's mean, on which rstanarm has its prior
_VARIANCE = "Sigma[genotype:(Intercept),(Intercept)]"
_DISPERSION = "reciprocal_dispersion"
_NODES = np.linspace(-5, 5, 101)  # of a standard normal, over which a genotype's effect is integrated out


@dataclass(frozen=True)
class Counts:
    """It offers `calibrate` what the other models' modules do."""

    family: str

    @property
    def PRIOR(self) -> dict[str, Any]:
        prior = {
            "prior_intercept": {"location": 0.0 if self.family == "binomial" else 1.0, "scale": 0.5},
            "prior": {"location": 0.0, "scale": 0.4},
            "prior_covariance": {"shape": 2.0, "scale": 0.4},
        }
        if self.family == "neg_binomial_2":  # its genotypes' SD is in units of the dispersion
            prior |= {"prior_aux": {"location": 1.0, "scale": 3.0}, "prior_covariance": {"shape": 2.0, "scale": 0.08}}
        return prior

    def _distribution(self, eta: np.ndarray, dispersion: np.ndarray | float) -> Any:
        if self.family == "binomial":
            return scipy.stats.binom(TRIALS, special.expit(eta))
        if self.family == "poisson":
            return scipy.stats.poisson(np.exp(eta))
        return scipy.stats.nbinom(dispersion, dispersion / (dispersion + np.exp(eta)))

    def simulate(self, prior: dict[str, Any], rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
        intercept, slope = (rng.normal(*prior[name].values()) for name in ("prior_intercept", "prior"))
        auxiliary = prior.get("prior_aux")
        dispersion = auxiliary["location"] + abs(rng.normal(0, auxiliary["scale"])) if auxiliary else 1.0
        sd = dispersion * rng.gamma(**prior["prior_covariance"])
        eta = intercept + slope * _DOSE + rng.normal(0, sd, _GENOTYPE.max() + 1)[_GENOTYPE]
        data = pd.DataFrame({"genotype": [f"G{i + 1}" for i in _GENOTYPE], "dose": _DOSE})
        data["y"] = self._distribution(eta, dispersion).rvs(random_state=rng)
        truth = {"(Intercept)": intercept, "dose": slope, _VARIANCE: sd**2}
        return data, pd.Series(truth | ({_DISPERSION: dispersion} if auxiliary else {}))

    def log_likelihood(self, data: pd.DataFrame, values: np.ndarray) -> np.ndarray:
        """With the genotypes' effects integrated out, so that a sampler need not return them."""
        intercept, slope, variance, *dispersion = values.T[:, :, None, None]
        eta = intercept + np.sqrt(variance) * _NODES[:, None] + slope * _DOSE
        by_plot = self._distribution(eta, dispersion[0] if dispersion else 1.0).logpmf(data["y"].to_numpy())
        by_genotype = np.add.reduceat(by_plot, np.unique(_GENOTYPE, return_index=True)[1], axis=2)
        return special.logsumexp(by_genotype + special.log_softmax(-(_NODES**2) / 2)[:, None], axis=1).sum(axis=1)

    def sample(self, data: pd.DataFrame, prior: dict[str, Any], seed: int, backend: str) -> pd.DataFrame:
        response = f"cbind(y, {TRIALS} - y)" if self.family == "binomial" else "y"
        arguments: dict[str, Any] = {
            name: (decov if name == "prior_covariance" else normal)(**numbers) for name, numbers in prior.items()
        }
        # Stan's draws are the less independent, so more of them are kept.
        arguments |= {"chains": 1, "iter": 1300, "warmup": 300, "thin": 1 if backend == "r" else 3, "seed": seed}
        formula = f"{response} ~ dose + (1 | genotype)"
        with muted():  # a low ESS is allowed for when the draws are thinned
            fit = stan_glmer(formula, data=data, family=self.family, backend=backend, **arguments)
        return fit.draws.loc[:, ~fit.draws.columns.str.startswith("b[")]

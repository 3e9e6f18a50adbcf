"""R's rstanarm package: Bayesian regression with R's formulas, priors and parameter names."""

from gxebridge.models.stan_priors import cauchy, decov, exponential, normal, student_t
from gxebridge.rstanarm._calls import stan_glm, stan_glmer, stan_lmer
from gxebridge.rstanarm._groups import VarCorr, ranef
from gxebridge.rstanarm._loo import loo
from gxebridge.rstanarm._predictive import posterior_predict
from gxebridge.rstanarm._summaries import bayes_R2, posterior_interval, prior_summary

__all__ = [
    "VarCorr",
    "bayes_R2",
    "cauchy",
    "decov",
    "exponential",
    "loo",
    "normal",
    "posterior_interval",
    "posterior_predict",
    "prior_summary",
    "ranef",
    "stan_glm",
    "stan_glmer",
    "stan_lmer",
    "student_t",
]

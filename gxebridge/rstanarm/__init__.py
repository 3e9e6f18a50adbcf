"""R's rstanarm package: Bayesian regression with R's formulas, priors and parameter names."""

from gxebridge.models.stan_priors import cauchy, exponential, normal, student_t
from gxebridge.rstanarm._calls import stan_glm, stan_lmer
from gxebridge.rstanarm._summaries import bayes_R2, posterior_interval

__all__ = ["bayes_R2", "cauchy", "exponential", "normal", "posterior_interval", "stan_glm", "stan_lmer", "student_t"]

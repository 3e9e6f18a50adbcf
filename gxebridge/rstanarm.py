"""R's rstanarm package: Bayesian regression with R's formulas, priors and parameter names."""

from gxebridge.mirrors.rstanarm.calls import stan_glm, stan_glmer, stan_lmer
from gxebridge.mirrors.rstanarm.checks import pp_check
from gxebridge.mirrors.rstanarm.comparison import loo_compare
from gxebridge.mirrors.rstanarm.groups import VarCorr, ranef
from gxebridge.mirrors.rstanarm.kfold import kfold
from gxebridge.mirrors.rstanarm.loo import loo
from gxebridge.mirrors.rstanarm.predictive import posterior_predict
from gxebridge.mirrors.rstanarm.summaries import bayes_R2, posterior_interval, prior_summary
from gxebridge.models.stan_priors import cauchy, decov, exponential, hs, normal, student_t

__all__ = [
    "VarCorr",
    "bayes_R2",
    "cauchy",
    "decov",
    "exponential",
    "hs",
    "kfold",
    "loo",
    "loo_compare",
    "normal",
    "posterior_interval",
    "posterior_predict",
    "pp_check",
    "prior_summary",
    "ranef",
    "stan_glm",
    "stan_glmer",
    "stan_lmer",
    "student_t",
]

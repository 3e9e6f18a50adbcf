"""REML and BLUP by lme4."""

from typing import Any

import numpy as np

from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import UnsupportedError, warn
from gxebridge.models.formula import columns_of
from gxebridge.models.prediction import GeneticModel, Prediction


def refusal(genetic: GeneticModel) -> str | None:
    """Why lme4 can't fit it, if it can't."""
    lacking = {
        "pedigree, kinship or markers": bool(genetic.model.kinships),
        "AR1 field trend": any(term.correlations for term in genetic.terms.values()),
        "error variance for each environment": genetic.model.residual[0].columns is not None,
    }
    for feature, is_needed in lacking.items():
        if is_needed:
            return f"lme4 can fit no {feature}. The PyMC backend can."
    return None


def description(genetic: GeneticModel) -> dict[str, Any]:
    """The model as `gx_reml` takes it."""
    terms = {
        name: {
            "groups": np.array(term.factors, dtype=str),
            "loadings": np.array(columns_of(term.variance.variables), dtype=str),
            "averaged": genetic.averaged.get(name, 0),
        }
        for name, term in genetic.terms.items()
    }
    return {"fixed": np.array(columns_of(genetic.model.fixed.right), dtype=str), "terms": terms}


def predict(genetic: GeneticModel, draws: int, seed: int) -> Prediction:
    if reason := refusal(genetic):
        raise UnsupportedError(reason)
    frame = genetic.model.frame
    plots = Aliases(frame, keep=list(frame)).frame
    arguments = {"plots": plots, "model": description(genetic), "draws": draws, "seed": seed}
    reply = call("gx_reml", arguments, packages=["lme4"])
    for text in reply.warnings:
        warn(f"R: {text}")
    fitted = reply.value
    return Prediction(
        variances={term: value[0] for term, value in fitted["variances"].items()},
        **{name: fitted[name][0] for name in ("log_likelihood", "null_log_likelihood", "error_of_the_mean")},
        **{name: fitted[name] for name in ("effects", "error_variances", "adjusted", "residuals")},
        error_draws=fitted["error_draws"].reshape(len(genetic.genotypes), draws),
        versions=reply.versions,
    )

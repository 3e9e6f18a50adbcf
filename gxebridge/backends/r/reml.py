"""REML and BLUP by lme4."""

import numpy as np

from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import warn
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.prediction import Prediction


def predict(model: MixedModel) -> Prediction:
    """Fit fixed blocks, random genotypes, and the model's other terms."""
    others = [term.label for term in model.terms if term.factors != ("genotype",)]
    arguments = {"plots": Aliases(model.frame, keep=list(model.frame)).frame, "terms": np.array(others, dtype=str)}
    reply = call("gx_reml", arguments, packages=["lme4"])
    for text in reply.warnings:
        warn(f"R: {text}")
    fitted = reply.value
    return Prediction(
        variances={term: value[0] for term, value in fitted["variances"].items()},
        **{name: fitted[name][0] for name in ("log_likelihood", "null_log_likelihood", "mean")},
        **{name: fitted[name] for name in ("effects", "own", "shared", "adjusted", "residuals")},
        versions=reply.versions,
    )

"""REML and BLUP by lme4."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import warn
from gxebridge.models.prediction import Prediction


def predict(plots: pd.DataFrame, terms: Sequence[str]) -> Prediction:
    """Fit fixed blocks, random genotypes, and the other `terms`: plot or interaction, and subblock."""
    arguments = {"plots": Aliases(plots, keep=list(plots)).frame, "terms": np.array(terms, dtype=str)}
    reply = call("gx_reml", arguments, packages=["lme4"])
    for text in reply.warnings:
        warn(f"R: {text}")
    found = reply.value
    return Prediction(
        variances={term: value[0] for term, value in found["variances"].items()},
        **{name: found[name][0] for name in ("log_likelihood", "null_log_likelihood", "mean")},
        **{name: found[name] for name in ("effects", "own", "shared", "adjusted", "residuals")},
        versions=reply.versions,
    )

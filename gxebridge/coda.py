"""R's coda package: convergence diagnostics and posterior summaries.

Each function takes a Fit, a DataFrame, an array (draws, draws × parameters or chains × draws × parameters)
or a list of chains, and returns a DataFrame with a row per parameter. Where coda answers chain by chain and
there are several, the columns get a second level, `chain`. Draws count from 1, whatever the thinning.
"""

from gxebridge.mirrors.coda import (
    HPDinterval,
    autocorr,
    autocorr_diag,
    batchSE,
    crosscorr,
    effectiveSize,
    gelman_diag,
    geweke_diag,
    heidel_diag,
    raftery_diag,
    summary,
)

__all__ = [
    "HPDinterval",
    "autocorr",
    "autocorr_diag",
    "batchSE",
    "crosscorr",
    "effectiveSize",
    "gelman_diag",
    "geweke_diag",
    "heidel_diag",
    "raftery_diag",
    "summary",
]

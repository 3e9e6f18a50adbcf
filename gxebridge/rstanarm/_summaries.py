"""rstanarm's summaries of a fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, UnsupportedError, check_between, listing
from gxebridge.results.draws import draws_array
from gxebridge.results.fit import Fit
from gxebridge.rstanarm._fit import GlmFit


def posterior_interval(object: Fit, prob: float = 0.9, pars: Sequence[str] | None = None) -> pd.DataFrame:
    """Central intervals, in columns named as R names them: `5%` and `95%` by default."""
    tail = (1 - check_between("prob", prob, 0, 1)) / 2
    values, names = draws_array(object)
    limits = np.quantile(values, [tail, 1 - tail], axis=(1, 2)).T
    table = pd.DataFrame(limits, pd.Index(names, name="parameter"), [f"{100 * q:.10g}%" for q in (tail, 1 - tail)])
    wanted = names if pars is None else [pars] if isinstance(pars, str) else list(pars)
    if unknown := [name for name in wanted if name not in names]:
        raise InputError(f"The fit has no parameter {listing(unknown)}. It has {listing(names)}.")
    return table.loc[wanted]


def bayes_R2(object: Fit) -> pd.Series:
    """Draws of var(μ)/(var(μ) + σ²), the R² of Gelman et al. (2019), Am Stat 73:307.

    For a 0/1 response, σ² is the mean of μ(1 − μ).
    """
    if not isinstance(object, GlmFit):
        raise InputError("bayes_R2 takes a fit from gxebridge.rstanarm.")
    family = object._model.families[0].name
    if family not in ("gaussian", "binomial") or object._call["formula"].startswith("cbind("):
        raise UnsupportedError("bayes_R2 covers the gaussian family, and the binomial with a 0/1 response.")
    n, centre, total, squares = len(object.data), next(object._expected(None))[0], 0, 0
    for means in object._expected(None):
        total, squares = total + (means - centre).sum(axis=0), squares + ((means - centre) ** 2).sum(axis=0)
    explained, mean = np.ravel((squares - total**2 / n) / (n - 1)), np.ravel(centre + total / n)
    if family == "gaussian":
        residual = object.draws["sigma"].to_numpy() ** 2
    else:
        residual = mean * (1 - mean) - explained * (n - 1) / n
    return pd.Series(explained / (explained + residual), object.draws.index, name="R2")

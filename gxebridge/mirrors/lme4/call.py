"""The function lmer."""

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.backends.choice import choose_backend
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.errors import InputError
from gxebridge.mirrors.arguments import mirror_advising
from gxebridge.mirrors.lme4.description import describe
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.mirrors.rstanarm.rows import ByRow, RowValues
from gxebridge.models.frame import as_table
from gxebridge.results.provenance import Notes

_REMEDIES = {
    "subset": "Choose the rows first, as in data[data['year'] > 2020].",
    "na_action": "Incomplete rows are always left out.",
    "contrasts": "Factors have R's default contrasts; for others, make the columns yourself.",
} | dict.fromkeys(("control", "start", "verbose", "devFunOnly"), "Each backend runs its own search as it stands.")


@mirror_advising(_REMEDIES)
def lmer(
    formula: str,
    data: pd.DataFrame,
    REML: bool = True,
    *,
    weights: RowValues = None,
    offset: RowValues = None,
    backend: str = "auto",
) -> LmerFit:
    """Fit a linear mixed model, as `lme4::lmer` does.

    Parameters
    ----------
    formula
        With group terms such as "(1 | genotype)", "(1 | site/block)", "(dose | genotype)" for a slope that is
        correlated with the intercept, or "(dose || genotype)" for one that is not. It is parsed, never evaluated.
    data
        A row for each observation. Rows that lack a value of the model are left out, with a warning.
    REML
        False maximises the plain likelihood.
    weights
        A column's name, or a positive number for each row, whose residual variance is then σ²/weight.
    offset
        Added to the linear predictor: a column's name, or a number for each row.
    backend
        "r" for lme4 itself, "pymc" for our own search, which needs no R, or "auto" for R where it is installed.

    Returns
    -------
    LmerFit
        Print it for R's summary.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.lme4.lmer("yield ~ variety + nitrogen + (1 | block/variety)", oats, backend="pymc")
    >>> gx.lme4.VarCorr(fit).to_frame()["vcov"].round().tolist()
    [110.0, 214.0, 163.0]
    """
    if not isinstance(REML, bool | np.bool_):
        raise InputError(f"REML must be True or False, not {REML!r}.")
    table = as_table(data)
    fixed, terms = parse_grouped(formula, list(table.columns))
    if not terms:
        raise InputError("The formula has no group term, such as (1 | genotype). Add one, or use gxebridge.lm.")
    notes = Notes()
    model = describe(fixed, terms, table, ByRow(weights, offset), notes)
    if len(model.frame) <= len(model.design.names):
        raise InputError(f"The fixed effects alone fit all {len(model.frame)} rows. Remove some of them.")
    backend = choose_backend(backend)
    peak = dispatch.lmer(model, backend, restricted=bool(REML))
    return LmerFit._of(model, peak, restricted=bool(REML), backend=backend, notes=notes)

"""lme4's functions that take one part of a fit."""

import pandas as pd

from gxebridge.errors import InputError
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.lme4.covariances import Components
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.mirrors.lme4.linear import LinearFit


def lmer_fit(given: object, function: str) -> LmerFit:
    if not isinstance(given, LmerFit):
        raise InputError(f"{function} takes a fit from gxebridge.lme4.lmer, not a {type(given).__name__}.")
    return given


@mirror
def fixef(object: LmerFit) -> pd.Series:
    """The fixed effects, as `lme4::fixef` gives them.

    Parameters
    ----------
    object
        A fit of `lmer`.

    Returns
    -------
    Series
        Under R's names, without any that were dropped as aliased.

    Examples
    --------
    >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
    >>> list(gx.lme4.fixef(fit).index)
    ['(Intercept)', 'varietyMarvellous', 'varietyVictory']
    """
    return lmer_fit(object, "fixef")._peak.fixed.copy()


@mirror
def ranef(object: LmerFit) -> dict[str, pd.DataFrame]:
    """The BLUPs of the groups, as `lme4::ranef` gives them.

    Parameters
    ----------
    object
        A fit of `lmer`.

    Returns
    -------
    dict of DataFrame
        For each grouping factor, a row for each level and a column for the intercept and each slope. The factor with
        the most levels comes first.

    Examples
    --------
    >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
    >>> gx.lme4.ranef(fit)["block"].shape
    (6, 1)
    """
    return lmer_fit(object, "ranef")._by_factor()


@mirror
def VarCorr(x: LmerFit) -> Components:
    """The variances and covariances of the group terms, as `lme4::VarCorr` gives them.

    Parameters
    ----------
    x
        A fit of `lmer`.

    Returns
    -------
    dict of DataFrame
        A matrix for each term. R's attributes `stddev`, `correlation` and `sc` are attributes of the dict, and its
        `to_frame()` is R's `as.data.frame`.

    Examples
    --------
    >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
    >>> gx.lme4.VarCorr(fit).to_frame()["grp"].tolist()
    ['block', 'Residual']
    """
    return lmer_fit(x, "VarCorr").varcor


@mirror
def logLik(object: LmerFit | LinearFit) -> float:
    """The log-likelihood that was maximised, as R's `logLik` gives it.

    Parameters
    ----------
    object
        A fit of `lmer` or `gxebridge.lm`.

    Returns
    -------
    float
        The restricted one for a fit by REML. R's `df` is the fit's `npar`.

    Examples
    --------
    >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
    >>> gx.lme4.logLik(fit) == fit.npar - fit.AIC / 2
    True
    """
    return (object if isinstance(object, LinearFit) else lmer_fit(object, "logLik"))._log_likelihood

"""R's anova, of the fits of lmer and lm."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.backends import dispatch
from gxebridge.backends.choice import choose_backend
from gxebridge.errors import InputError, listing
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.lme4.extractors import lmer_fit
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.mirrors.lme4.linear import LinearFit
from gxebridge.models.mixed.sequential import sequential_contrasts
from gxebridge.results.provenance import Notes

AnyFit = LmerFit | LinearFit


@mirror
def anova(
    object: AnyFit, *others: AnyFit, refit: bool = True, model_names: Sequence[str] | None = None
) -> pd.DataFrame:
    """The table of R's `anova`: of one fit's fixed terms, each given those before it, or of several fits.

    Parameters
    ----------
    object, others
        Fits of `lmer` or `gxebridge.lm` to the same responses.
    refit
        Fits by REML are first made again by ML, on their own backend. With False they must share their fixed effects.
    model_names
        The labels of several fits. By default they are MODEL1, MODEL2 and so on, or numbers if all are of `lm`.

    Returns
    -------
    DataFrame
        For one fit of `lmer`: `npar, Sum Sq, Mean Sq, F value`. For several, from the fewest parameters to the most,
        each with its likelihood-ratio test against the one above. Fits of `lm` alone have F tests.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> small = gx.lme4.lmer("yield ~ 1 + (1 | block)", oats, backend="pymc")
    >>> large = gx.lme4.lmer("yield ~ variety + (1 | block)", oats, backend="pymc")
    >>> gx.lme4.anova(large)["npar"].tolist()
    [2]
    >>> gx.lme4.anova(large, small, model_names=["large", "small"])["npar"].to_dict()
    {'small': 3, 'large': 5}
    """
    fits = [fit if isinstance(fit, LinearFit) else lmer_fit(fit, "anova") for fit in (object, *others)]
    if not others:
        return _terms_of_lm(object) if isinstance(object, LinearFit) else _terms_of_lmer(object)
    _check_responses(fits)
    if model_names is not None and (isinstance(model_names, str) or len(model_names) != len(fits)):
        raise InputError(f"model_names must be a list of {len(fits)} names, one for each fit.")
    linear = [fit for fit in fits if isinstance(fit, LinearFit)]
    if len(linear) == len(fits):
        return _f_tests(linear).set_axis(model_names or range(1, len(fits) + 1))
    if refit:
        fits = [_by_ml(fit) if isinstance(fit, LmerFit) and fit.REML else fit for fit in fits]
    _check_likelihoods(fits)
    return _likelihood_ratios(fits, model_names or [f"MODEL{place + 1}" for place in range(len(fits))])


def _terms_of_lmer(fit: LmerFit) -> pd.DataFrame:
    contrasts = sequential_contrasts(fit._model, fit.vcov.to_numpy())
    counts = pd.Series({term: len(rows) for term, rows in contrasts.items()}, dtype=int)
    f = pd.Series({term: np.mean((rows @ fit._peak.fixed) ** 2) for term, rows in contrasts.items()}, dtype=float)
    mean_squares = f * fit.sigma**2
    return pd.DataFrame({"npar": counts, "Sum Sq": counts * mean_squares, "Mean Sq": mean_squares, "F value": f})


def _terms_of_lm(fit: LinearFit) -> pd.DataFrame:
    by_term = fit._sequential_squares().drop("", errors="ignore").groupby(level=0, sort=False)
    terms = pd.DataFrame({"Df": by_term.size(), "Sum Sq": by_term.sum(), "Mean Sq": by_term.mean()})
    terms["F value"] = terms["Mean Sq"] / fit.sigma**2
    terms["Pr(>F)"] = special.fdtrc(terms["Df"], fit.df_residual, terms["F value"])
    residuals = pd.DataFrame({"Df": fit.df_residual, "Sum Sq": fit.deviance, "Mean Sq": fit.sigma**2}, ["Residuals"])
    return pd.concat([terms, residuals])


def _check_responses(fits: Sequence[AnyFit]) -> None:
    sizes = [fit.nobs for fit in fits]
    if len(set(sizes)) > 1:
        raise InputError(
            f"The fits have {listing(sizes, quote=False)} rows, so they can't be compared. Drop the rows that any of "
            "the models lacks a value for, and fit them again."
        )
    first = np.sort(fits[0]._model.response)
    if not all(np.allclose(np.sort(fit._model.response), first, rtol=1e-10, atol=0) for fit in fits):
        raise InputError("The fits have different responses, so they can't be compared.")


def _check_likelihoods(fits: Sequence[AnyFit]) -> None:
    criteria = {(fit.REML, frozenset(fit._model.design.names) if fit.REML else None) for fit in fits}
    if len(criteria) > 1:
        raise InputError("A fit by REML compares only with others that have its fixed effects. Leave out refit=False.")


def _by_ml(fit: LmerFit) -> LmerFit:
    backend = choose_backend(fit.provenance["backend"])
    peak = dispatch.lmer_again_by_ml(fit._model, backend)
    return LmerFit._of(fit._model, peak, restricted=False, backend=backend, notes=Notes(fit.notes))


def _likelihood_ratios(fits: Sequence[AnyFit], names: Sequence[str]) -> pd.DataFrame:
    rows = [(fit.npar, fit.AIC, fit.BIC, fit._log_likelihood) for fit in fits]
    table = pd.DataFrame(rows, list(names), ["npar", "AIC", "BIC", "logLik"]).sort_values("npar", kind="stable")
    table["-2*log(L)"] = -2 * table["logLik"]
    table["Chisq"] = 2 * table["logLik"].diff().clip(lower=0)
    table["Df"] = table["npar"].diff()
    table["Pr(>Chisq)"] = special.chdtrc(table["Df"].where(table["Df"] > 0), table["Chisq"])
    return table


def _f_tests(fits: Sequence[LinearFit]) -> pd.DataFrame:
    """Each against the one above, with the error of the largest model."""
    table = pd.DataFrame([(fit.df_residual, fit.deviance) for fit in fits], columns=["Res.Df", "RSS"])
    largest = min(fits, key=lambda fit: fit.df_residual)
    table["Df"] = -table["Res.Df"].diff()
    table["Sum of Sq"] = -table["RSS"].diff()
    f = table["Sum of Sq"] / table["Df"] / largest.sigma**2
    table["F"] = f.where((table["Df"] != 0) & (f >= 0))
    table["Pr(>F)"] = special.fdtrc(table["Df"].abs(), largest.df_residual, table["F"])
    return table

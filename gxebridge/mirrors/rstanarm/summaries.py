"""rstanarm's summaries of a fit."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.rstanarm_call import decov_of, stated_priors_of, units_of
from gxebridge.errors import InputError, UnsupportedError, check_between, listing
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.fit import stan_fit
from gxebridge.mirrors.rstanarm.linear import linear_predictor
from gxebridge.models.stan_priors import described_priors
from gxebridge.results.draws import draws_array
from gxebridge.results.fit import Fit


@mirror
def posterior_interval(object: Fit, prob: float = 0.9, pars: Sequence[str] | None = None) -> pd.DataFrame:
    """Central intervals, in columns named as R names them: `5%` and `95%` by default.

    Parameters
    ----------
    object
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.
    prob
        The probability that each interval holds.
    pars
        The parameters wanted. By default, all.

    Returns
    -------
    DataFrame
        A row for each parameter.

    Examples
    --------
    >>> fit = gx.examples.reference("oats_regression")
    >>> list(gx.rstanarm.posterior_interval(fit, 0.95, pars=["sigma"]))
    ['2.5%', '97.5%']
    """
    tail = (1 - check_between("prob", prob, 0, 1)) / 2
    values, names = draws_array(object)
    limits = np.quantile(values, [tail, 1 - tail], axis=(1, 2)).T
    table = pd.DataFrame(limits, pd.Index(names, name="parameter"), [f"{100 * q:.10g}%" for q in (tail, 1 - tail)])
    wanted = names if pars is None else [pars] if isinstance(pars, str) else list(pars)
    unknown = [name for name in wanted if name not in names]
    if unknown:
        raise InputError(f"The fit has no parameter {listing(unknown)}. It has {listing(names)}.")
    return table.loc[wanted]


@mirror
def bayes_R2(object: Fit) -> pd.Series:
    """Draws of var(μ)/(var(μ) + σ²), the R² of Gelman et al. (2019), Am Stat 73:307.

    For a binomial response, μ is the expected number of successes, and σ² the mean of their variances.

    Parameters
    ----------
    object
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.

    Returns
    -------
    Series
        A value for each draw.

    Examples
    --------
    >>> fit = gx.examples.reference("oats_regression")
    >>> gx.rstanarm.bayes_R2(fit).median().round(1).item()
    0.4
    """
    fit = stan_fit(object, "bayes_R2")
    family = fit._model.observations
    aux = fit._auxiliary(fit.draws)
    count = len(fit.data)
    if family.name not in ("gaussian", "binomial"):
        raise UnsupportedError("bayes_R2 covers the gaussian and binomial families, as in R.")
    total, squares, residual = np.zeros((3, len(fit.draws)))
    for rows, eta in linear_predictor(fit._model, fit.draws).parts():
        mean = family.link.mean(eta)
        trials = family.trials[rows, None]
        departures = trials * mean - family.y.mean()  # spares the sums a large mean
        total += departures.sum(axis=0)
        squares += (departures**2).sum(axis=0)
        residual += (trials * family.variance(mean, aux)).sum(axis=0) / count
    explained = (squares - total**2 / count) / (count - 1)
    return pd.Series(explained / (explained + residual), fit.draws.index, name="R2")


@mirror
def prior_summary(object: Fit) -> dict[str, dict[str, Any] | None]:
    """The priors that a fit used, as `rstanarm::prior_summary` lists them.

    Parameters
    ----------
    object
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.

    Returns
    -------
    dict
        `prior`, `prior_intercept`, `prior_aux` and `prior_covariance`, where the model has such parameters. A flat
        prior is None. Any other has its `dist` and its numbers: for `prior`, a list with one for each slope. Where
        autoscaling changed it, `adjusted_scale` is the scale that took effect.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_glm("yield ~ nitrogen", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> gx.rstanarm.prior_summary(fit)["prior_intercept"]["scale"]
    2.5
    """
    model = stan_fit(object, "prior_summary")._model
    stated = stated_priors_of(model)
    units = units_of(model)
    present = {"prior": units.slopes.shape[1], "prior_intercept": units.has_intercept, "prior_aux": units.has_auxiliary}
    described = described_priors(stated, units)
    summary = {name: _as_r_lists_it(prior, name) for name, prior in described.items() if present[name]}
    if model.terms:
        summary["prior_covariance"] = {"dist": "decov"} | asdict(decov_of(stated))
    return summary


def _as_r_lists_it(prior: dict[str, Any] | None, name: str) -> dict[str, Any] | None:
    if prior is None:
        return None
    entries = {"dist": prior["distribution"]}
    entries |= {key: value if name == "prior" else value[0] for key, value in prior.items() if key != "distribution"}
    if entries.get("adjusted_scale") == entries["scale"]:
        del entries["adjusted_scale"]
    if entries["dist"] == "exponential":
        del entries["location"]
        entries["rate"] = 1 / entries.pop("scale")
    return entries

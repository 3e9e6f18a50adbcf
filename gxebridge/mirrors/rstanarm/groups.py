"""Summaries of a fit's group terms."""

from collections import Counter

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.errors import InputError
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.fit import GlmFit, stan_fit
from gxebridge.mirrors.rstanarm.linear import covariance_draws
from gxebridge.results.fit import Fit


class Covariances(dict[str, pd.DataFrame]):
    """The covariance matrix of each group term. A factor's second term is named as in `site.1`.

    Attributes
    ----------
    sc
        The posterior mean of the residual SD, or None in a family that has none.
    """

    sc: float | None = None

    @property
    def stddev(self) -> dict[str, pd.Series]:
        """The roots of each matrix's diagonal."""
        return {name: pd.Series(np.sqrt(np.diag(matrix)), matrix.index) for name, matrix in self.items()}

    @property
    def correlation(self) -> dict[str, pd.DataFrame]:
        return {name: self[name] / np.outer(sd, sd) for name, sd in self.stddev.items()}

    def __repr__(self) -> str:
        rows = []
        for name, correlations in self.correlation.items():
            for place, (column, sd) in enumerate(self.stddev[name].items()):
                earlier = " ".join(f"{value:.3f}" for value in correlations.iloc[place, :place])
                rows.append(("" if place else name, column, sd, earlier))
        if self.sc is not None:
            rows.append(("Residual", "", self.sc, ""))
        table = pd.DataFrame(rows, columns=["Groups", "Name", "Std.Dev.", "Corr"])
        return table.to_string(index=False, float_format="{:.5g}".format)


@mirror
def ranef(object: Fit) -> dict[str, pd.DataFrame]:
    """The posterior medians of the group effects, as `rstanarm::ranef` gives them.

    Parameters
    ----------
    object
        A fit of `stan_lmer` or `stan_glmer`.

    Returns
    -------
    dict of pandas.DataFrame
        For each grouping factor, a row for each level and a column for the intercept and each slope.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_lmer("yield ~ (1 | block)", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> gx.rstanarm.ranef(fit)["block"].shape
    (6, 1)
    """
    fit = _grouped(object, "ranef")
    tables: dict[str, list[pd.DataFrame]] = {}
    for term in lme4_names.in_order(fit._model):
        layout = fit._model.layouts[term]
        order = lme4_names.effect_order(layout)
        columns = layout.columns.names
        medians = fit.draws[lme4_names.effects(layout)].median().to_numpy()[order]
        levels = [":".join(layout.groups.levels[group]) for group in layout.group[order][:: len(columns)]]
        table = pd.DataFrame(medians.reshape(-1, len(columns)), levels, columns)
        tables.setdefault(lme4_names.group_label(term), []).append(table)
    return {factor: pd.concat(parts, axis=1) for factor, parts in tables.items()}


@mirror
def VarCorr(x: Fit) -> Covariances:
    """The posterior means of the group terms' covariance matrices, as `rstanarm::VarCorr` gives them.

    Parameters
    ----------
    x
        A fit of `stan_lmer` or `stan_glmer`.

    Returns
    -------
    dict of pandas.DataFrame
        A matrix for each term. R's attributes `stddev`, `correlation` and `sc` are attributes of the dict.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_lmer("yield ~ (1 | block)", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> list(gx.rstanarm.VarCorr(fit).stddev["block"].index)
    ['(Intercept)']
    """
    fit = _grouped(x, "VarCorr")
    model = fit._model
    covariances = Covariances()
    earlier: Counter[str] = Counter()
    for term in lme4_names.in_order(model):
        factor = lme4_names.group_label(term)
        columns = model.columns(term).names
        name = f"{factor}.{earlier[factor]}" if earlier[factor] else factor
        earlier[factor] += 1
        covariances[name] = pd.DataFrame(covariance_draws(model, term, fit.draws).mean(axis=0), columns, columns)
    if model.observations.auxiliary == "sigma":
        covariances.sc = float(fit.draws["sigma"].mean())
    return covariances


def _grouped(given: Fit, function: str) -> GlmFit:
    fit = stan_fit(given, function)
    if not fit._model.terms:
        raise InputError(f"{function} needs a model with group terms, from stan_lmer or stan_glmer.")
    return fit

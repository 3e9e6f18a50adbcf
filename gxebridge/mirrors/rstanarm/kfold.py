"""K-fold cross-validation, by fitting the model again."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.dialects.rstanarm_call import run_of, stan_model, stated_priors_of, with_priors
from gxebridge.errors import InputError, check_count
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.description import check_design
from gxebridge.mirrors.rstanarm.fit import GlmFit, fitted, stan_fit
from gxebridge.mirrors.rstanarm.linear import linear_predictor
from gxebridge.mirrors.rstanarm.loo import totals
from gxebridge.models.frame import drop_unused_levels
from gxebridge.models.mixed.model import OFFSET, MixedModel
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes
from gxebridge.support.seeds import choose_seed, derived_seed


@dataclass(frozen=True, eq=False, repr=False)
class Kfold:
    """The outcome of `kfold`.

    Attributes
    ----------
    estimates
        The `Estimate` and the `SE` of `elpd_kfold`, `p_kfold` and `kfoldic`.
    pointwise
        Those three for each row of the data.
    folds
        Each row's fold.
    seed
        That of the call, or the one chosen.
    """

    estimates: pd.DataFrame
    pointwise: pd.DataFrame
    folds: pd.Series
    seed: int
    _response: np.ndarray

    def __repr__(self) -> str:
        table = self.estimates.to_string(float_format="{:.1f}".format)
        return f"Based on {self.folds.nunique()}-fold cross-validation.\n{table}"


@mirror
def kfold(
    x: Fit, K: int = 10, *, folds: ArrayLike | None = None, seed: int | None = None, backend: str | None = None
) -> Kfold:
    """How well a model predicts each fold of the rows when it is fitted to the others, as `rstanarm::kfold`.

    Use it where `loo` is unreliable, or to leave out whole groups. A group that a fit has not seen gets effects drawn
    from its term's covariance. Default priors are scaled anew for each fit, as in R.

    Parameters
    ----------
    x
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.
    K
        The number of folds, which are random and of equal size.
    folds
        In place of `K`: a fold's label for each row of the fit's `data`. To compare models, give all the same.
    seed
        Makes the folds and the fits repeatable.
    backend
        "r" or "pymc". By default, the one that made the fit.

    Returns
    -------
    Kfold
        With the tables `estimates` and `pointwise`, and the `folds`. A higher `elpd_kfold` is better.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_glm("yield ~ nitrogen", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> list(gx.rstanarm.kfold(fit, 4, seed=1).estimates.index)
    ['elpd_kfold', 'p_kfold', 'kfoldic']
    """
    fit = stan_fit(x, "kfold")
    seed = choose_seed(seed)
    rng = np.random.default_rng(seed)
    labels = _random_folds(fit, K, rng) if folds is None else _checked_folds(fit, folds)
    backend = choose_backend(fit.provenance["backend"] if backend is None else backend, r_has_nuts=True)
    run = run_of(fit._call["control"])
    if backend != fit.provenance["backend"] or "NUTS" not in fit.provenance["sampler"]:
        run = replace(run, adapt_delta=None)
    left_out = np.empty(len(labels))
    for number, label in enumerate(labels.unique()):
        is_held = (labels == label).to_numpy()
        try:
            model = _without(fit._model, is_held)
            refit = fitted(model, replace(run, seed=derived_seed(seed, number)), backend, Notes())
            left_out[is_held] = _log_predictive_densities(refit, fit._model, np.flatnonzero(is_held), rng)
        except InputError as error:
            raise InputError(
                f"Fold {label} can't be predicted from the others, so choose other folds. {error}"
            ) from error
    left_in = np.concatenate([_log_means(part) for part in fit._log_likelihoods()])
    columns = {"elpd_kfold": left_out, "p_kfold": left_in - left_out, "kfoldic": -2 * left_out}
    pointwise = pd.DataFrame(columns, fit.data.index)
    return Kfold(totals(pointwise), pointwise, labels, seed, fit._model.observations.y)


def _random_folds(fit: GlmFit, count: int, rng: np.random.Generator) -> pd.Series:
    rows = len(fit.data)
    if check_count("K", count, least=2) > rows:
        raise InputError(f"K is {count}, but the fit has only {rows} rows.")
    return pd.Series(rng.permutation(rows) % int(count) + 1, fit.data.index, name="fold")


def _checked_folds(fit: GlmFit, folds: ArrayLike) -> pd.Series:
    if isinstance(folds, pd.Series) and not folds.index.equals(fit.data.index):
        raise InputError("folds is a Series whose index is not that of the fit's data. Align it, or pass an array.")
    if np.shape(folds) != (len(fit.data),):
        raise InputError(f"There are {np.size(folds)} values of folds for the fit's {len(fit.data)} rows.")
    labels = pd.Series(np.asarray(folds), fit.data.index, name="fold")
    if labels.isna().any() or labels.nunique() < 2:
        raise InputError("folds must give every row a fold, and name two folds or more.")
    return labels


def _without(model: MixedModel, is_held: np.ndarray) -> MixedModel:
    weights = None if model.weights is None else model.weights[~is_held]
    frame = drop_unused_levels(model.frame[~is_held])
    smaller = stan_model(frame, model.fixed, model.terms, model.distributions[0], weights)
    check_design(smaller, stated_priors_of(model))
    return with_priors(smaller, stated_priors_of(model))


def _log_predictive_densities(
    refit: GlmFit, whole: MixedModel, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    held = whole.frame.iloc[rows]
    offset = held.get(OFFSET)
    family, auxiliary = whole.observations, refit._auxiliary(refit.draws)
    densities = []
    for part, eta in linear_predictor(refit._model, refit.draws, held, offset=offset, rng=rng).parts():
        with np.errstate(all="ignore"):
            by_draw = family.log_density(eta, auxiliary, rows[part])  # type: ignore[arg-type]
        by_draw[family.sign * eta < 0] = -np.inf  # beyond the link's bound
        densities.append(_log_means(family.weights[rows[part], None] * by_draw))
    return np.concatenate(densities)


def _log_means(log_values: np.ndarray) -> np.ndarray:
    return special.logsumexp(log_values, axis=1) - np.log(log_values.shape[1])

"""Leave-one-out cross-validation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.errors import InputError, listing, warn
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.fit import stan_fit
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import smoothed_log_weights

_HIGHEST_K = 0.7
_FEWEST_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """The outcome of `loo`.

    Attributes
    ----------
    estimates
        The `Estimate` and the `SE` of `elpd_loo`, `p_loo` and `looic`.
    pointwise
        Those three for each row of the data, and its `influence_pareto_k`.
    """

    estimates: pd.DataFrame
    pointwise: pd.DataFrame
    _response: np.ndarray

    def __repr__(self) -> str:
        highest = self.pointwise["influence_pareto_k"].max()
        return f"{self.estimates.to_string(float_format='{:.1f}'.format)}\nThe highest Pareto k is {highest:.2f}."


@mirror
def loo(x: Fit) -> Loo:
    """How well a model predicts each row from the others, by Pareto-smoothed importance sampling.

    The method is that of Vehtari, Gelman and Gabry (2017), Stat Comput 27:1413, and the layout that of `rstanarm::loo`.
    The likelihood is conditional on the group effects. A warning names the rows whose estimate is unreliable.

    Parameters
    ----------
    x
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.

    Returns
    -------
    Loo
        With the tables `estimates` and `pointwise`. Of two models of the same rows, the higher `elpd_loo` is better.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_glm("yield ~ nitrogen", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> list(gx.rstanarm.loo(fit).estimates.index)
    ['elpd_loo', 'p_loo', 'looic']
    """
    fit = stan_fit(x, "loo")
    if len(fit.draws) < _FEWEST_DRAWS:
        raise InputError(f"loo needs {_FEWEST_DRAWS} draws or more, and the fit has {len(fit.draws)}. Raise iter.")
    chains = fit.draws.index.levshape[0]
    parts = [_pointwise(log_likelihoods, chains) for log_likelihoods in fit._log_likelihoods()]
    pointwise = pd.concat(parts).set_axis(fit.data.index)
    unreliable = pointwise["influence_pareto_k"] > _HIGHEST_K
    if unreliable.any():
        warn(
            f"loo is unreliable for rows {listing(pointwise.index[unreliable], quote=False)}, whose Pareto k is above "
            f"{_HIGHEST_K}. Each has much influence: check it, or fit the model without it."
        )
    return Loo(totals(pointwise[["elpd_loo", "p_loo", "looic"]]), pointwise, fit._model.observations.y)


def totals(pointwise: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"Estimate": pointwise.sum(), "SE": np.sqrt(len(pointwise) * pointwise.var())})


def _pointwise(log_likelihoods: np.ndarray, chains: int) -> pd.DataFrame:
    """From an array (rows, draws). A row that no draw affects, such as one of weight 0, needs no smoothing."""
    rows, draws = log_likelihoods.shape
    log_weights = np.full((rows, draws), -np.log(draws))
    shapes = np.zeros(rows)
    varying = np.ptp(log_likelihoods, axis=1) > 0
    if varying.any():
        sizes, _ = ess_and_rhat(log_likelihoods[varying].reshape(varying.sum(), chains, -1))
        efficiency = float(np.median(sizes)) / draws
        log_weights[varying], shapes[varying] = smoothed_log_weights(-log_likelihoods[varying], efficiency)
    left_out = special.logsumexp(log_weights + log_likelihoods, axis=1)
    left_in = special.logsumexp(log_likelihoods, axis=1) - np.log(draws)
    columns = {"elpd_loo": left_out, "p_loo": left_in - left_out, "looic": -2 * left_out, "influence_pareto_k": shapes}
    return pd.DataFrame(columns)

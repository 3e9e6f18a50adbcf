"""The mirror of coda. Its public face is `gxebridge.coda`."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.pymc import coda as _native
from gxebridge.backends.r import coda as _r
from gxebridge.errors import InputError, check_between, check_count, listing, warn
from gxebridge.mirrors.arguments import mirror
from gxebridge.numerics.convergence import raftery_minimum, stationary
from gxebridge.results.draws import draws_array

_MOST_CORRELATIONS = 50_000_000


@mirror
def geweke_diag(x: object, frac1: float = 0.1, frac2: float = 0.5, *, backend: str = "auto") -> pd.DataFrame:
    """Geweke's `z`, comparing the mean of the first `frac1` of each chain with that of its last `frac2`.

    Parameters
    ----------
    x
        A Fit, or draws as a DataFrame, an array or a list of chains.
    frac1, frac2
        The shares of the chain, at its start and at its end, that are compared.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter. In a settled chain, `z` is standard normal. With several chains, the columns have a
        second level, `chain`.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.geweke_diag(draws, backend="pymc")["z"].abs().item() < 2
    True
    """
    if check_between("frac1", frac1, 0, 1) + check_between("frac2", frac2, 0, 1) > 1:
        raise InputError("The two windows overlap: frac1 + frac2 must be at most 1.")
    draws, names, engine = _prepare(x, backend, least=10)
    return _by_chain(engine.geweke(draws, frac1, frac2), names, ["z"])


@mirror
def heidel_diag(x: object, eps: float = 0.1, pvalue: float = 0.05, *, backend: str = "auto") -> pd.DataFrame:
    """Heidelberger and Welch's tests: `stest, start, pvalue, htest, mean, halfwidth`, with 1 for passed.

    coda's series for the p-value fails on a grossly drifting chain, which then passes. `stest` is coda's
    verdict, and `stest_corrected` is the one to trust.

    Parameters
    ----------
    x
        A Fit, or draws as a DataFrame, an array or a list of chains.
    eps
        The half-width test passes if the half-width is at most this share of the mean.
    pvalue
        The level of the test of stationarity.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter. With several chains, the columns have a second level, `chain`.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.heidel_diag(draws + 10, backend="pymc")[["stest_corrected", "htest"]].all(axis=None).item()
    True
    """
    check_between("eps", eps, 0, np.inf)
    check_between("pvalue", pvalue, 1e-5, 1)
    draws, names, engine = _prepare(x, backend, least=10)
    table, statistics = engine.heidel(draws, eps, pvalue)
    corrected = stationary(statistics, pvalue)
    wrong = (table[..., 0] > corrected).any(axis=1)
    if wrong.any():
        warn(
            f"coda's stationarity test passes {listing(np.array(names)[wrong])} only because the drift is too "
            "large for its p-value. Read the column 'stest_corrected'."
        )
    columns = ["stest", "start", "pvalue", "htest", "mean", "halfwidth", "stest_corrected"]
    return _by_chain(np.dstack([table, corrected]), names, columns)


@mirror
def raftery_diag(
    data: object,
    q: float = 0.025,
    r: float = 0.005,
    s: float = 0.95,
    converge_eps: float = 0.001,
    *,
    backend: str = "auto",
) -> pd.DataFrame:
    """Raftery and Lewis's burn-in `M`, run length `N`, its minimum `Nmin` and the dependence factor `I`.

    They are for estimating the quantile `q` within ±`r` with probability `s`, and count kept draws.

    Parameters
    ----------
    data
        A Fit, or draws as a DataFrame, an array or a list of chains.
    q
        The quantile to estimate.
    r
        The accuracy wanted, as a probability.
    s
        The probability of reaching that accuracy.
    converge_eps
        How close to stationary the chain must be after the burn-in.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter. With several chains, the columns have a second level, `chain`.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.raftery_diag(draws, backend="pymc")["Nmin"].item() == 3746
    True
    """
    for name, value in (("q", q), ("r", r), ("s", s), ("converge_eps", converge_eps)):
        check_between(name, value, 0, 1)
    draws, names, engine = _prepare(data, backend, least=10)
    needed = raftery_minimum(q, r, s)
    if draws.shape[-1] < needed:
        raise InputError(
            f"With q={q}, r={r} and s={s}, each chain needs at least {needed} draws, but has "
            f"{draws.shape[-1]}. Sample longer, or allow a larger r."
        )
    return _by_chain(engine.raftery(draws, q, r, s, converge_eps), names, ["M", "N", "Nmin", "I"])


@mirror
def gelman_diag(
    x: object,
    confidence: float = 0.95,
    transform: bool = False,
    autoburnin: bool = True,
    multivariate: bool = True,
    *,
    backend: str = "auto",
) -> pd.DataFrame:
    """Gelman and Rubin's scale reduction factor: `Point est.` and `Upper C.I.`.

    With `multivariate` and several parameters, the column `mpsrf` repeats the factor for all of them.

    Parameters
    ----------
    x
        A Fit or draws, with two chains or more.
    confidence
        The level of the upper limit.
    transform
        Take logs of positive parameters, and logits of those between 0 and 1.
    autoburnin
        Use only the second half of each chain.
    multivariate
        Add the factor for all parameters together.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter. Values near 1 mean that the chains agree.

    Examples
    --------
    >>> chains = np.random.default_rng(1).normal(size=(4, 1000, 1))
    >>> gx.coda.gelman_diag(chains, backend="pymc")["Point est."].round(2).item()
    1.0
    """
    check_between("confidence", confidence, 0, 1)
    draws, names, engine = _prepare(x, backend, least=4)
    if draws.shape[1] < 2:
        raise InputError("gelman_diag compares chains, and there is only one. Fit with chains=2 or more.")
    multivariate = bool(multivariate) and len(names) > 1
    factors, joint = engine.gelman(draws, confidence, bool(transform), bool(autoburnin), multivariate)
    table = _table(factors, names, ["Point est.", "Upper C.I."])
    return table.assign(mpsrf=joint) if multivariate else table


@mirror
def effectiveSize(x: object, *, backend: str = "auto") -> pd.DataFrame:
    """The effective sample size `ess`, from each chain's spectral density at zero, summed over chains.

    Parameters
    ----------
    x
        A Fit, or draws as a DataFrame, an array or a list of chains.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.effectiveSize(draws, backend="pymc")["ess"].round(-3).item()
    4000.0
    """
    draws, names, engine = _prepare(x, backend, least=3)
    return _table(engine.effective_size(draws), names, ["ess"])


@mirror
def HPDinterval(obj: object, prob: float = 0.95, *, backend: str = "auto") -> pd.DataFrame:
    """The shortest interval, `lower` to `upper`, that holds `prob` of the draws. Chains are pooled.

    Parameters
    ----------
    obj
        A Fit, or draws as a DataFrame, an array or a list of chains.
    prob
        The share of the draws that the interval holds.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.HPDinterval(draws, 0.9, backend="pymc").round(1).to_numpy().tolist()
    [[-1.6, 1.7]]
    """
    check_between("prob", prob, 0, 1)
    draws, names, engine = _prepare(obj, backend, least=2)
    return _table(engine.hpd(draws, prob), names, ["lower", "upper"])


@mirror
def autocorr_diag(mcmc_obj: object, lags: Sequence[int] = (0, 1, 5, 10, 50), *, backend: str = "auto") -> pd.DataFrame:
    """Autocorrelations, averaged over chains, as `Lag 0`, `Lag 1`, … Lags past a chain's end are left out.

    Parameters
    ----------
    mcmc_obj
        A Fit, or draws as a DataFrame, an array or a list of chains.
    lags
        In kept draws.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter, and a column for each lag.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.autocorr_diag(draws, [0, 1], backend="pymc").columns.tolist()
    ['Lag 0', 'Lag 1']
    """
    draws, names, engine = _prepare(mcmc_obj, backend, least=2)
    kept = _lags_within(lags, draws.shape[-1])
    return _table(engine.autocorrelation(draws, np.array(kept)), names, [f"Lag {lag}" for lag in kept])


@mirror
def autocorr(x: object, lags: Sequence[int] = (0, 1, 5, 10, 50), *, backend: str = "auto") -> pd.DataFrame:
    """The correlation of each parameter with earlier draws of each, as `coda::autocorr`.

    Parameters
    ----------
    x
        A Fit, or draws.
    lags
        In kept draws. Those past a chain's end are left out.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        R's array, with a row for each `lag` and `parameter`, and a column for each parameter that many draws earlier.

    Examples
    --------
    >>> draws = pd.DataFrame(np.random.default_rng(1).normal(size=(4000, 2)), columns=["mu", "tau"])
    >>> gx.coda.autocorr(draws, lags=[1], backend="pymc").loc["Lag 1"].shape
    (2, 2)
    """
    draws, names, engine = _prepare(x, backend, least=2)
    kept = _lags_within(lags, draws.shape[-1])
    _check_pairs(len(names), len(kept) * draws.shape[1])
    rows = pd.MultiIndex.from_product([[f"Lag {lag}" for lag in kept], names], names=["lag", "parameter"])
    values = engine.lagged_correlations(draws, np.array(kept))
    return pd.DataFrame(values.reshape(len(rows), -1), rows, _chain_columns(names, draws.shape[1]))


@mirror
def crosscorr(x: object, *, backend: str = "auto") -> pd.DataFrame:
    """The correlations between parameters, as `coda::crosscorr`. Chains are pooled.

    Parameters
    ----------
    x
        A Fit, or draws.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        A row and a column for each parameter.

    Examples
    --------
    >>> fit = gx.examples.reference("oats_mixed")
    >>> gx.coda.crosscorr(fit.VCV, backend="pymc").shape
    (3, 3)
    """
    draws, names, engine = _prepare(x, backend, least=2)
    _check_pairs(len(names), 1)
    return _table(engine.correlations(draws), names, names)


@mirror
def batchSE(x: object, batchSize: int = 100, *, backend: str = "auto") -> pd.DataFrame:
    """The Monte Carlo error of each posterior mean, from the means of consecutive batches, as `coda::batchSE`.

    Parameters
    ----------
    x
        A Fit, or draws.
    batchSize
        The draws in a batch: enough that the batches' means are nearly independent.
    backend
        "r", "pymc" or "auto".

    Returns
    -------
    DataFrame
        The column `batchSE`, with a row for each parameter.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.batchSE(draws, batchSize=50, backend="pymc")["batchSE"].round(2).item()
    0.02
    """
    size = check_count("batchSize", batchSize)
    draws, names, engine = _prepare(x, backend, least=2)
    _, chains, length = draws.shape
    if chains * (length // size) < 2:
        raise InputError(f"Chains of {length} draws don't give two batches of {size}. Choose a smaller batchSize.")
    return _table(engine.batch_error(draws, size), names, ["batchSE"])


@mirror
def summary(
    object: object, quantiles: Sequence[float] = (0.025, 0.25, 0.5, 0.75, 0.975), *, backend: str = "auto"
) -> pd.DataFrame:
    """`Mean`, `SD`, `Naive SE`, `Time-series SE` and the quantiles (`2.5%`, …) over all chains.

    Parameters
    ----------
    object
        A Fit, or draws as a DataFrame, an array or a list of chains.
    quantiles
        The probabilities at which quantiles are given.
    backend
        "r", "pymc", or "auto" for R where it is installed.

    Returns
    -------
    DataFrame
        A row for each parameter.

    Examples
    --------
    >>> draws = pd.DataFrame({"mu": np.random.default_rng(1).normal(size=4000)})
    >>> gx.coda.summary(draws, backend="pymc")["SD"].round(1).item()
    1.0
    """
    shares = np.ravel(quantiles).astype(float)
    if not shares.size or not ((shares >= 0) & (shares <= 1)).all():
        raise InputError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
    draws, names, engine = _prepare(object, backend, least=3)
    columns = ["Mean", "SD", "Naive SE", "Time-series SE", *(f"{100 * share:.7g}%" for share in shares)]
    return _table(engine.summary(draws, shares), names, columns)


def _prepare(source: object, backend: str, least: int) -> tuple[np.ndarray, list[str], ModuleType]:
    draws, names = draws_array(source)
    if draws.shape[-1] < least:
        raise InputError(
            f"This needs at least {least} draws in each chain, and there are {draws.shape[-1]}. "
            "A two-dimensional array is read as draws × parameters."
        )
    return draws, names, _r if choose_backend(backend) == "r" else _native


def _lags_within(lags: Sequence[int], length: int) -> list[int]:
    whole = [check_count("Each lag", lag, 0) for lag in np.ravel(lags)]
    kept = [lag for lag in whole if lag < length]
    if not kept:
        raise InputError(f"No lag is below the length of the chains, {length}.")
    return kept


def _check_pairs(parameters: int, matrices: int) -> None:
    if parameters**2 * matrices > _MOST_CORRELATIONS:
        raise InputError(
            f"{parameters:,} parameters give over {_MOST_CORRELATIONS:,} correlations. Choose some, such as fit.VCV."
        )


def _table(values: np.ndarray, names: list[str], columns: Any) -> pd.DataFrame:
    return pd.DataFrame(values.reshape(len(names), -1), pd.Index(names, name="parameter"), columns)


def _by_chain(values: np.ndarray, names: list[str], columns: list[str]) -> pd.DataFrame:
    return _table(values.swapaxes(1, 2), names, _chain_columns(columns, values.shape[1]))


def _chain_columns(columns: list[str], chains: int) -> pd.Index:
    if chains == 1:
        return pd.Index(columns)
    return pd.MultiIndex.from_product([columns, range(chains)], names=[None, "chain"])

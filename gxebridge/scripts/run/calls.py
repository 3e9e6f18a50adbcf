"""From the arguments that R has handed over to a call of the mirror of the same name."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from gxebridge import rstanarm
from gxebridge.errors import InputError, UnsupportedError
from gxebridge.mirrors.mcmcglmm.call import MCMCglmm
from gxebridge.results.fit import Fit

SAMPLER_ONLY = ("start", "tune", "slice")  # they steer MCMCglmm's own sampler, and leave the posterior as it is
_DRAWS_TO_COMPARE = 5000  # so that PyMC's share of a crosscheck's Monte Carlo error is small
_MOST_VALUES_TO_COMPARE = 20_000_000

Arguments = dict[str, Any]


def mixed_arguments(given: Mapping[str, Any]) -> Arguments:
    arguments = {name.replace(".", "_"): value for name, value in given.items() if name not in SAMPLER_ONLY}
    arguments["data"] = given["data"].set_axis(range(1, len(given["data"]) + 1))  # as R counts the rows
    if "ginverse" in given:
        arguments["ginverse"] = {name: _inverse(entries) for name, entries in given["ginverse"].items()}
    if "pr" in given:
        arguments["pr"] = bool(given["pr"])
    return arguments


def _inverse(entries: Mapping[str, Any]) -> tuple[sparse.csr_array, list[str]]:
    rows, columns = (np.atleast_1d(entries[axis]).astype(int) for axis in ("rows", "columns"))
    size = len(entries["levels"])
    return sparse.csr_array((np.atleast_1d(entries["values"]), (rows, columns)), (size, size)), entries["levels"]


def with_draws_to_compare(arguments: Arguments, *, parameters: int) -> Arguments:
    """The script does not get these draws, so their number is ours to choose."""
    draws = min(_DRAWS_TO_COMPARE, max(1000, _MOST_VALUES_TO_COMPARE // parameters))
    return arguments | {"nitt": draws, "burnin": 0, "thin": 1}


def fit_mixed(arguments: Arguments, seed: int) -> Fit:
    return _on_pymc(MCMCglmm, arguments, seed)


def fit_stan(name: str, given: Mapping[str, Any], seed: int) -> Fit:
    arguments = {key: _stan_prior(value) if key.startswith("prior") else value for key, value in given.items()}
    arguments["data"] = given["data"].set_axis(range(1, len(given["data"]) + 1))  # as R counts the rows
    return _on_pymc(_of_rstanarm(name.removesuffix(".nb")), arguments, seed)


def _of_rstanarm(name: str) -> Callable[..., Any]:
    if name not in rstanarm.__all__:
        raise UnsupportedError(f"The PyMC backend has no {name}().")
    return getattr(rstanarm, name)


def _stan_prior(prior: Any) -> Any:
    """rstanarm's priors are lists. Each has all keys, with NA for those that its distribution lacks."""
    if not isinstance(prior, dict):
        return prior
    make = _of_rstanarm("student_t" if prior["dist"] == "t" else prior["dist"])
    if prior["dist"] == "exponential":
        prior = prior | {"rate": 1 / prior["scale"]}
    return make(**{name: prior[name] for name in inspect.signature(make).parameters if name in prior})


def _on_pymc(function: Callable[..., Fit], arguments: Arguments, seed: int) -> Fit:
    for name in arguments:
        if name not in inspect.signature(function).parameters:
            raise UnsupportedError(f"The PyMC backend does not support the argument {name}.")
    try:
        return function(**arguments, seed=seed, backend="pymc")
    except (UnsupportedError, InputError) as error:  # R has accepted this call, so what we refuse is our limit
        raise UnsupportedError(re.sub(r" Use backend=.r.\.", "", str(error))) from error

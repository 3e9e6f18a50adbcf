"""What every PyMC model family needs: versions, and PyMC's own NUTS."""

import logging
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from gxebridge._console import progress
from gxebridge.errors import BackendError

_compiling = threading.Lock()  # PyTensor's compiler and settings are not thread-safe


@cache
def _version(package: str) -> str:
    return metadata.version(package)


def versions() -> dict[str, str]:
    return {package: _version(package) for package in ("pymc", "numpy", "scipy")}


def nuts(
    model: Any,
    variables: Sequence[str],
    *,
    chains: int,
    draws: int,
    thin: int,
    target_accept: float,
    seed: int,
) -> tuple[np.ndarray, list[str]]:
    """Kept draws (parameters, chains, draws) of the flattened variables, and warnings."""
    import pymc as pm

    tune, steps = 1000, iter(range(1, 2**62))
    log = logging.getLogger("pymc")
    with _compiling, progress("PyMC") as update, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # numba brings its own
        level = log.level
        log.setLevel(logging.ERROR)
        try:
            trace = pm.sample(
                draws * thin,
                tune=tune,
                chains=chains,
                cores=1,
                model=model,
                random_seed=seed,
                nuts_sampler="pymc",
                target_accept=target_accept,
                progressbar=False,
                compile_kwargs={"mode": "NUMBA"},  # needs no C compiler or BLAS on the user's machine
                compute_convergence_checks=False,
                callback=lambda **_: update(next(steps) / (chains * (tune + draws * thin))),
            )
        except pm.exceptions.SamplingError as error:
            raise BackendError(f"PyMC could not sample: {error}") from error
        finally:
            log.setLevel(level)
    diverging = np.asarray(trace.sample_stats["diverging"])
    if diverging.shape != (chains, draws * thin):
        raise KeyboardInterrupt  # pm.sample swallows Ctrl-C and returns what it has
    arrays = [np.asarray(trace.posterior[name])[:, ::thin].reshape(chains, draws, -1) for name in variables]
    trouble = [f"PyMC: {diverging.sum()} transitions diverged. Raise adapt_delta."] if diverging.any() else []
    return np.moveaxis(np.concatenate(arrays, axis=2), 2, 0), trouble

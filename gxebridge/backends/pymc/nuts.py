"""PyMC's own sampling: NUTS on a `pm.Model`, by nutpie where that is installed."""

import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from gxebridge.backends.pymc.versions import versions
from gxebridge.errors import BackendError
from gxebridge.models.run import Run
from gxebridge.numerics.metropolis import Report
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress
from gxebridge.support.cores import cores

if TYPE_CHECKING:
    import pymc as pm

_TUNING = 1000
_THINNING = 3  # which leaves the kept draws of most models nearly independent, as the other samplers' are
_ADAPT_DELTA = 0.95
_compiling = threading.Lock()  # PyTensor's compiler and settings are not thread-safe


@dataclass(frozen=True, eq=False)
class Trace:
    variables: dict[str, np.ndarray]  # chains × draws × the variable's own shape
    warnings: list[str]

    def stacked(self, names: Sequence[str]) -> np.ndarray:
        """The flattened variables, as (parameters, chains, draws)."""
        parts = [self.variables[name].reshape(*self.variables[name].shape[:2], -1) for name in names]
        return np.ascontiguousarray(np.moveaxis(np.concatenate(parts, axis=2), 2, 0))

    def as_sampled(self, values: np.ndarray) -> Sampled:
        return Sampled(values, [], method(), versions(*libraries()), self.warnings, plan="It was asked for.")


def _has_nutpie() -> bool:
    return find_spec("nutpie") is not None


def method() -> str:
    return "NUTS (nutpie, through pm.sample)" if _has_nutpie() else "NUTS (PyMC's own, through pm.sample)"


def libraries() -> tuple[str, ...]:
    return ("pymc", "pytensor", "numba", *(["nutpie"] if _has_nutpie() else []))


def sample(model: "pm.Model", names: Sequence[str], run: Run, report: Report | None = None) -> Trace:
    """Each chain starts from its own jittered point, and adapts on its own."""
    import pymc as pm

    length = run.draws * _THINNING
    with _compiling, _quiet(), progress("NUTS") as own_report:
        steps = count(1)
        tell = report or own_report
        options: dict[str, Any] = {"nuts_sampler": "nutpie", "cores": min(cores(), run.chains)}
        if not _has_nutpie():
            options = {
                "nuts_sampler": "pymc",
                "cores": 1,
                "compile_kwargs": {"mode": "NUMBA"},  # needs no C compiler or BLAS on the user's machine
                "callback": lambda **_: tell(next(steps) / (run.chains * (_TUNING + length))),
            }
        try:
            trace = pm.sample(
                length,
                tune=_TUNING,
                chains=run.chains,
                model=model,
                random_seed=run.seed,
                target_accept=run.adapt_delta or _ADAPT_DELTA,
                progressbar=False,
                compute_convergence_checks=False,
                **options,
            )
        except (pm.exceptions.SamplingError, RuntimeError) as error:
            raise BackendError(f"NUTS could not sample: {error}") from error
    diverging = np.asarray(trace.sample_stats["diverging"])
    if diverging.shape != (run.chains, length):
        raise KeyboardInterrupt  # pm.sample swallows Ctrl-C and returns what it has
    variables = {name: np.asarray(trace.posterior[name])[:, ::_THINNING] for name in names}
    return Trace(variables, _divergences(diverging))


def _divergences(diverging: np.ndarray) -> list[str]:
    if not diverging.any():
        return []
    return [
        f"NUTS: {diverging.sum():,} of {diverging.size:,} transitions diverged, so the draws may miss part of the "
        "posterior. Raise adapt_delta where the call has it, or compare with another sampler."
    ]


@contextmanager
def _quiet() -> Iterator[None]:
    log = logging.getLogger("pymc")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")  # numba brings its own
            warnings.filterwarnings("ignore", ".*is faster on contiguous arrays")
            yield
    finally:
        log.setLevel(level)

"""psych, run in R. `x` holds observations if `observed`, and otherwise covariances."""

from typing import Any

import numpy as np

from gxebridge.backends.r.client import call


def _run(function: str, x: np.ndarray, observed: bool, **arguments: Any) -> Any:
    # psych's warnings concern singular matrices, which the mirror reports itself, and statistics that it leaves out.
    return call(function, {"x": x, "observed": observed, **arguments}, packages=["psych"]).value


def principal(x: np.ndarray, observed: bool, nfactors: int, rotate: str, invertible: bool) -> dict[str, Any]:
    return _run("gx_psych_principal", x, observed, nfactors=nfactors, rotate=rotate, invertible=invertible)


def kmo(x: np.ndarray, observed: bool) -> tuple[float, np.ndarray]:
    found = _run("gx_psych_kmo", x, observed)
    return found["MSA"][0], found["MSAi"]


def bartlett(x: np.ndarray, observed: bool, n: int) -> tuple[float, ...]:
    return tuple(_run("gx_psych_bartlett", x, observed, n=n))


def versions() -> dict[str, str]:
    return call("invisible", {}, packages=["psych"]).versions

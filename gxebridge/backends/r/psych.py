"""psych, run in R. `x` holds observations if `observed`, and otherwise covariances."""

from dataclasses import asdict
from string import ascii_uppercase
from typing import Any

import numpy as np

from gxebridge.backends.r.client import call
from gxebridge.numerics.common_factors import PREFIXES, Request, Scree, Screes, Simulation, Solution, iteration_for


def _run(function: str, x: np.ndarray, observed: bool, **arguments: Any) -> Any:
    # psych's warnings concern singular matrices, which the mirror reports itself, and statistics that it leaves out.
    return call(function, {"x": x, "observed": observed, **arguments}, packages=["psych"]).value


def principal(
    x: np.ndarray, observed: bool, nfactors: int, rotate: str, invertible: bool, covar: bool
) -> dict[str, Any]:
    return _run("gx_psych_principal", x, observed, nfactors=nfactors, rotate=rotate, invertible=invertible, covar=covar)


def kmo(x: np.ndarray, observed: bool) -> tuple[float, np.ndarray]:
    adequacy = _run("gx_psych_kmo", x, observed)
    return adequacy["MSA"][0], adequacy["MSAi"]


def bartlett(x: np.ndarray, observed: bool, n: int) -> tuple[float, ...]:
    return tuple(_run("gx_psych_bartlett", x, observed, n=n))


def versions() -> dict[str, str]:
    return call("invisible", {}, packages=["psych"]).versions


def fa(x: np.ndarray, observed: bool, request: Request) -> Solution:
    arguments = {"nfactors": request.nfactors, "rotate": request.rotate, "fm": request.method, "rows": request.rows}
    if request.covar:
        fit = _run("gx_psych_fa_of_covariances", x, observed, **arguments, **asdict(iteration_for(x, request.method)))
        fit["weights"] = np.linalg.solve(x, fit["loadings"] if fit["phi"] is None else fit["loadings"] @ fit["phi"])
        fit["values"] = np.linalg.eigvalsh(x - np.diag(fit.pop("uniquenesses")))[::-1]
    else:
        fit = _run("gx_psych_fa", x, observed, **arguments)
    statistic, p_value = map(float, fit.pop("test"))
    names = [PREFIXES[request.method] + name.lstrip(ascii_uppercase) for name in fit.pop("names")]
    return Solution(names, **fit, statistic=statistic, p_value=p_value)


def parallel(x: np.ndarray, observed: bool, settings: Simulation) -> Screes:
    result = _run("gx_psych_parallel", x, observed, **asdict(settings))
    return Screes(
        factors=Scree(result["fa.values"], result["fa.sim"], int(result["nfact"][0])),
        components=Scree(result["pc.values"], result["pc.sim"], int(result["ncomp"][0])),
    )

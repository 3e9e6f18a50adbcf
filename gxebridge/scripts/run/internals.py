"""All that running a script needs of a fit beyond its public members."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_call import run_of
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.results.fit import Fit
from gxebridge.results.sampled import Sampled


def mixed_parts(fit: Fit) -> dict[str, pd.DataFrame]:
    """The draws as MCMCglmm's object holds them, under its labels, of which some may be alike."""
    assert isinstance(fit, MixedFit)
    labels = fit._call["names"]
    parts = {part: fit._columns(part) for part in ("Sol", "VCV", "CP", "Liab")}
    return {part: fit.draws.iloc[:, columns].set_axis(labels[columns], axis=1) for part, columns in parts.items()}


def deviance(fit: Fit) -> dict[str, np.ndarray]:
    """MCMCglmm's `DIC` and `Deviance`. The backend also works out the deviance of draws that it thins away."""
    assert isinstance(fit, MixedFit)
    dic = fit._call["dic"]
    kept = len(fit.draws)
    draws = np.array(dic["deviance"]) if dic else np.full(kept, np.nan)
    return {"DIC": np.array(fit.DIC), "Deviance": draws[:: len(draws) // kept][:kept]}


def with_model(saved: Fit, arguments: Mapping[str, Any], seed: int) -> Fit:
    """R's own MCMCglmm fit, joined with the data and the prior that R does not keep in it."""
    names = ("fixed", "random", "rcov", "family", "data", "prior", "ginverse", "singular_ok", "mev")
    model = describe(**{name: arguments[name] for name in names if name in arguments})
    defaults = {"nitt": 13000, "thin": 10, "burnin": 3000}
    control = {name: int(arguments.get(name, default)) for name, default in defaults.items()}
    run = run_of(control | {"pr": bool(arguments.get("pr")), "chains": 1, "seed": seed})
    run = replace(run, r_only={"trunc": arguments["trunc"]} if "trunc" in arguments else {})
    details = {name: saved._call[name] for name in ("counts", "dic")}
    values = saved.draws.to_numpy().T[:, None]
    sampled = Sampled(values, saved._call["names"], saved.provenance["sampler"], {}, details=details)
    fit = as_fit(model, run, "r", sampled, saved.notes[1:])
    return replace(fit, provenance=fit.provenance | {"seed": None})  # the draws came from the script's own stream

"""Run rstanarm."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge._console import progress
from gxebridge.backends.choice import cores
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.backends.sampled import Sampled
from gxebridge.errors import BackendError
from gxebridge.models.glm import Glm

PACKAGES = ("rstanarm", "rstan")
_ITERATION = re.compile(r"Chain (\d+): Iteration: +(\d+) / (\d+)")


def stan_glm(model: Glm, control: Mapping[str, Any]) -> Sampled:
    aliases = Aliases(model.frame)
    arguments = {
        "formula": aliases.formula(model.formula.tree),
        "data": aliases.frame,
        "family": dict(model.family),
        "priors": dict(model.priors),
        "weights": model.weights,
        "control": {name: value for name, value in control.items() if value is not None},
        "cores": min(cores(), control["chains"]),
    }
    done: dict[str, float] = {}
    with progress("stan_glm") as update:

        def follow(line: str) -> None:
            for chain, iteration, total in _ITERATION.findall(line):
                done[chain] = int(iteration) / int(total)
                update(sum(done.values()) / control["chains"])

        try:
            reply = call("gx_stan_glm", arguments, packages=PACKAGES, on_line=follow)
        except BackendError as error:
            raise BackendError(aliases.restore(str(error))) from None
    values = np.ascontiguousarray(reply.value["draws"].T)
    if values.shape[1] != control["chains"]:
        raise BackendError(f"Only {values.shape[1]} of Stan's {control['chains']} chains finished.")
    return Sampled(
        values,
        aliases.restore_all(reply.value["names"]),
        "rstanarm::stan_glm (NUTS)",
        reply.versions,
        [f"R: {text}" for text in aliases.restore_all(reply.warnings)],
        {"priors": {name: _used(prior) for name, prior in reply.value["priors"].items()}},
    )


def _used(prior: dict[str, Any] | None) -> dict[str, Any] | None:
    """One prior as `prior_summary` reports it, in the form that the PyMC backend records."""
    if not prior or not isinstance(prior["dist"][0], str):
        return None
    scale = prior.get("adjusted_scale", 1 / prior["rate"] if "rate" in prior else prior.get("scale"))
    numbers = {"location": prior.get("location", 0.0), "scale": scale}
    if prior["dist"][0] in ("student_t", "cauchy"):
        numbers["df"] = prior.get("df", 1.0)
    return {"distribution": prior["dist"][0]} | {
        name: np.broadcast_to(value, np.shape(scale)).astype(float).tolist()
        for name, value in numbers.items()
    }

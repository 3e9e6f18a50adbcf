"""Run rstanarm."""

import re
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.backends.dialects.rstanarm_call import control_of, decov_of, function_of, stated_priors_of, with_priors
from gxebridge.backends.r import rcode
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import BackendError
from gxebridge.models.mixed.model import OFFSET, MixedModel
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run
from gxebridge.models.stan_priors import SWITCHES, decov, exponential
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress
from gxebridge.support.cores import cores

PACKAGES = ("rstanarm", "rstan")
_NEGLIGIBLE = 1e-300
_SAID_ALREADY = ("Dropped empty interaction levels", "fixed-effect model matrix is rank deficient")
_ITERATION = re.compile(r"Chain (\d+): Iteration: +(\d+) / (\d+)")


def with_working_weights(model: MixedModel) -> tuple[MixedModel, float]:
    """The model to give rstanarm so that its weights count, and the factor by which its σ is then too large.

    rstanarm 2.32 ignores Gaussian weights unless there is an offset. With one, a row contributes
    σ^(−w/2)·exp(−w·r²/2σ²), where the normal density has σ^(−w). So a negligible offset and weights of 2w
    give exactly the weighted likelihood, of σ·√2.
    """
    if model.weights is None or model.distributions[0].name != "gaussian":
        return model, 1.0
    factor = 2**0.5
    aux = stated_priors_of(model).get("prior_aux", exponential(autoscale=True).plain())
    if aux is not None and "rate" in aux:
        aux = {**aux, "rate": aux["rate"] / factor}
    elif aux is not None:
        aux = {**aux, "location": aux["location"] * factor, "scale": aux.get("scale", 1.0) * factor}
    stated = {**stated_priors_of(model), "prior_aux": aux}
    if (stated.get("prior") or {}).get("distribution") == "hs":  # its global scale is in units of σ
        stated["prior"] = {**stated["prior"], "global_scale": stated["prior"]["global_scale"] / factor}
    if model.terms:  # their SDs are in units of σ
        covariance = decov_of(stated)
        stated["prior_covariance"] = decov(**asdict(covariance) | {"scale": covariance.scale / factor}).plain()
    weights = 2 * model.weights
    if (weights == 1).all():  # rstanarm would take those for no weights
        weights = weights + 1e-12
    return with_priors(replace(model, weights=weights), stated), factor


def _offset_argument(model: MixedModel) -> np.ndarray | None:
    given = model.frame[OFFSET].to_numpy() if OFFSET in model.frame else None
    if model.weights is None or model.distributions[0].name != "gaussian":
        return given
    return np.full(len(model.frame), _NEGLIGIBLE) if given is None else given + _NEGLIGIBLE


def sample(model: MixedModel, run: Run) -> Sampled:
    model, sigma_factor = with_working_weights(model)
    aliases = Aliases(model.frame)
    arguments = {
        "name": function_of(model),
        "formula": aliases.formula(whole_formula(model.fixed, model.terms)),
        "data": aliases.frame,
        "family": {"name": model.distributions[0].name, "link": model.distributions[0].link},
        "priors": dict(stated_priors_of(model)),
        "weights": model.weights,
        "offset": _offset_argument(model),
        "control": {name: value for name, value in control_of(run).items() if value is not None},
        "cores": min(cores(), run.chains),
    }
    done: dict[str, float] = {}
    with progress(function_of(model)) as update:

        def follow(line: str) -> None:
            for chain, iteration, total in _ITERATION.findall(line):
                done[chain] = int(iteration) / int(total)
                update(sum(done.values()) / run.chains)

        try:
            reply = call("gx_stan", arguments, packages=PACKAGES, on_line=follow)
        except BackendError as error:
            raise BackendError(aliases.restore(str(error))) from None
    values = np.ascontiguousarray(reply.value["draws"].T)
    if values.shape[1] != run.chains:
        raise BackendError(f"Only {values.shape[1]} of Stan's {run.chains} chains finished.")
    names = aliases.restore_all(reply.value["names"])
    values[np.array(names) == "sigma"] /= sigma_factor
    priors = {name: _used(prior) for name, prior in reply.value["priors"].items()}
    aux = priors["prior_aux"]
    if aux:
        aux |= {key: [aux[key][0] / sigma_factor] for key in ("location", "scale")}
    return Sampled(
        values,
        names,
        f"rstanarm::{function_of(model)} (NUTS)",
        reply.versions,
        [f"R: {text}" for text in aliases.restore_all(reply.warnings) if not text.startswith(_SAID_ALREADY)],
        {"priors": priors},
    )


def _used(prior: dict[str, Any] | None) -> dict[str, Any] | None:
    """One prior as `prior_summary` reports it, in the form that the PyMC backend records."""
    if not prior or not isinstance(prior["dist"][0], str):
        return None
    scale: Any = prior.get("adjusted_scale", 1 / prior["rate"] if "rate" in prior else prior.get("scale"))
    numbers = {"location": prior.get("location", 0.0), "scale": scale}
    if prior["dist"][0] in ("student_t", "cauchy", "hs"):
        numbers["df"] = prior.get("df", 1.0)
    return {"distribution": prior["dist"][0]} | {
        name: np.broadcast_to(value, np.shape(scale)).astype(float).tolist() for name, value in numbers.items()
    }


def _written(prior: dict[str, Any] | None) -> str:
    if prior is None:
        return "NULL"
    numbers = {key: value for key, value in prior.items() if key != "distribution"}
    return f"{prior['distribution']}({rcode.arguments(numbers)})"


def stand_alone(model: MixedModel, run: Run, title: str) -> str:
    """The same call for plain R. It leaves `fit` and `draws`."""
    model, sigma_factor = with_working_weights(model)
    family = f"{model.distributions[0].name}(link = {rcode.literal(model.distributions[0].link)})"
    parts = [deparse(whole_formula(model.fixed, model.terms)), "data = data"]
    if function_of(model) != "stan_lmer":
        parts.append(f"family = {family}")
    lines = [rcode.comment(title), "library(rstanarm)", rcode.data_frame("data", model.frame)]
    closing = ["draws <- as.matrix(fit)"]
    given = {"weights": model.weights, "offset": _offset_argument(model)}
    by_row = {name: values for name, values in given.items() if values is not None}
    if by_row:
        lines.append(rcode.data_frame("gx_rows", pd.DataFrame(by_row)))
        parts += [f"{name} = gx_rows${name}" for name in by_row]
    if sigma_factor != 1:
        lines.append(
            rcode.comment(
                "rstanarm 2.32 ignores Gaussian weights without an offset, and halves their effect on sigma with "
                "one. So the weights are doubled, and sigma and its prior are sqrt(2) times too large in `fit`."
            )
        )
        closing.append('draws[, "sigma"] <- draws[, "sigma"] / sqrt(2)')
    for name, prior in stated_priors_of(model).items():
        parts.append(f"{name} = {'TRUE' if name in SWITCHES else _written(prior)}")
    parts.append(rcode.arguments({name: value for name, value in control_of(run).items() if value is not None}))
    lines.append(f"fit <- {function_of(model)}(\n  " + ",\n  ".join(parts) + "\n)")
    return "\n\n".join([*lines, "\n".join([*closing, "print(summary(draws))\n"])])

"""Run lme4's lmer."""

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.backends.r import rcode
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import BackendError
from gxebridge.models.mixed.model import OFFSET, MixedModel
from gxebridge.models.rsyntax import deparse, r_name
from gxebridge.results.peak import Peak

_SAID_ALREADY = ("fixed-effect model matrix is rank deficient", "boundary (singular) fit")


def _by_row(model: MixedModel) -> dict[str, np.ndarray | None]:
    return {
        "weights": None if model.relative_variances is None else 1 / model.relative_variances,
        "offset": model.frame[OFFSET].to_numpy() if OFFSET in model.frame else None,
    }


def fit(model: MixedModel, *, restricted: bool) -> Peak:
    return _run(model, restricted=restricted, refit=False)


def refit_by_ml(model: MixedModel) -> Peak:
    return _run(model, restricted=True, refit=True)


def _run(model: MixedModel, *, restricted: bool, refit: bool) -> Peak:
    aliases = Aliases(model.frame)
    formula = aliases.formula(whole_formula(model.fixed, model.terms))
    arguments = {"formula": formula, "data": aliases.frame, "REML": restricted, "refit": refit} | _by_row(model)
    try:
        reply = call("gx_lme4", arguments, packages=["lme4"])
    except BackendError as error:
        raise BackendError(aliases.restore(str(error))) from None

    def table(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        cells = values.reshape(len(rows), len(columns))
        return pd.DataFrame(cells, aliases.restore_all(rows), aliases.restore_all(columns))

    fitted = reply.value
    return Peak(
        log_likelihood=float(fitted["log_likelihood"][0]),
        sigma=float(fitted["sigma"][0]),
        fixed=pd.Series(fitted["fixed"], aliases.restore_all(fitted["names"])),
        vcov=table(fitted["vcov"], fitted["names"], fitted["names"]),
        covariances=[table(term["covariance"], term["columns"], term["columns"]) for term in fitted["terms"]],
        effects=[table(term["effects"], term["levels"], term["columns"]) for term in fitted["terms"]],
        versions=reply.versions,
        warnings=[f"R: {text}" for text in aliases.restore_all(reply.warnings) if not text.startswith(_SAID_ALREADY)],
    )


def stand_alone(model: MixedModel, title: str, *, restricted: bool) -> str:
    """The same call for plain R. It leaves `fit`."""
    by_row = {name: values for name, values in _by_row(model).items() if values is not None}
    data = model.frame.drop(columns=OFFSET, errors="ignore")
    data = data.assign(**{f".{name}": values for name, values in by_row.items()})
    parts = [deparse(whole_formula(model.fixed, model.terms)), "data = data", f"REML = {rcode.literal(restricted)}"]
    parts += [f"{name} = {r_name(f'.{name}')}" for name in by_row]
    fitting = "fit <- lmer(\n  " + ",\n  ".join(parts) + "\n)"
    lines = [rcode.comment(title), "library(lme4)", rcode.data_frame("data", data), fitting, "print(summary(fit))\n"]
    return "\n\n".join(lines)

"""The Bayesian correlation and covariance, by the Gibbs samplers in `r/covariation.R`."""

from typing import Any

import numpy as np

from gxebridge.backends.r import chains, rcode
from gxebridge.models.covariation import CorrelationModel, CovarianceModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled


def _call(model: CorrelationModel | CovarianceModel) -> tuple[str, dict[str, Any]]:
    if isinstance(model, CovarianceModel):
        return "gx_covariance", {"rows": model.rows}
    priors = {"sigma_limits": np.array(model.sigma_limits), "mu_prior": np.array(model.mu_prior)}
    return "gx_correlation", {"pairs": model.pairs, **priors}


def sample(model: CorrelationModel | CovarianceModel, run: Run, label: str) -> Sampled:
    return chains.sample(*_call(model), run, label)


def script_section(model: CorrelationModel | CovarianceModel, names: list[str], run: Run) -> str:
    """R code that leaves the matrix `draws`, with named columns."""
    function, arguments = _call(model)
    lines = [f"arguments <- {rcode.literal(arguments)}", chains.script_line(function, run)]
    return "\n".join([*lines, f"colnames(draws) <- {rcode.literal(names)}"])

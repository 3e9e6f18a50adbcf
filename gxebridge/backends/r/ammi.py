"""Bayesian AMMI by the Gibbs sampler in `r/ammi.R`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.r import chains, rcode
from gxebridge.models.ammi import AmmiModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled


def _towards(model: AmmiModel) -> dict[str, Any]:
    classical = model.least_squares
    kept = slice(model.axes)
    return {
        "lambda": classical.singular_values[kept],
        "alpha": classical.genotypes[kept].T,
        "gamma": classical.environments[kept].T,
    }


def _factor(codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, [f"L{code}" for code in range(codes.max() + 1)])


def sample(model: AmmiModel, run: Run, label: str = "AMMI") -> Sampled:
    factors = {name: _factor(getattr(model, name)) for name in ("genotype", "environment", "block")}
    arguments = {"plots": pd.DataFrame({"y": model.y, **factors}), "towards": _towards(model)}
    arguments |= {"error_variance": model.error_variance, "prior": asdict(model.prior)}
    return chains.sample("gx_ammi", arguments, run, label)


def script_section(model: AmmiModel, plots: pd.DataFrame, run: Run) -> str:
    """R code that leaves the matrix `draws`, with named columns. `plots` are the model's, with their labels."""
    factors = plots.assign(block=plots.get("block", plots["environment"]))[["genotype", "environment", "block", "y"]]
    return "\n".join(
        [
            rcode.data_frame("plots", factors),
            "# The least-squares axes: the chains start from them, and each draw is turned to face them.",
            f"towards <- {rcode.literal(_towards(model))}",
            f"arguments <- list(plots, towards, error_variance = {rcode.literal(model.error_variance)})",
            chains.script_line("gx_ammi", run),
            f"colnames(draws) <- gx_ammi_names(plots, axes = {model.axes})",
        ]
    )

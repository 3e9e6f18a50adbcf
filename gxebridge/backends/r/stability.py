"""Stability regressions by rstanarm, the genotypes side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gxebridge.backends.r.client import call
from gxebridge.backends.r.rstanarm import PACKAGES
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress
from gxebridge.support.cores import cores

SAMPLER = "rstanarm::stan_glm (NUTS, adapt_delta 0.99)"
_VALUES_PER_CALL = 4_000_000  # R holds a call's draws several times over, so long runs go in batches


def _job(model: StabilityModel, run: Run) -> dict[str, Any]:
    scaled = model.in_units()
    return {
        "x": scaled.x,
        "y": scaled.y,
        "location": np.array(scaled.prior.location),
        "scale": np.array(scaled.prior.scale),
        "shape": scaled.prior.shape,
        "rate": scaled.prior.rate,
        "chains": run.chains,
        "iter": run.iterations,
        "warmup": run.warmup,
        "thin": run.thin,
        "seed": run.seed,
    }


def sample(models: Sequence[StabilityModel], runs: Sequence[Run], label: str) -> list[Sampled]:
    """Each model's draws of its coefficients and σ²."""
    step = max(cores(), _VALUES_PER_CALL // max(4 * run.chains * run.draws for run in runs))
    done = 0
    sampled = []
    with progress(label) as update:

        def follow(line: str) -> None:
            nonlocal done
            done += line.count("job done")
            update(done / len(models))

        for start in range(0, len(models), step):
            batch = models[start : start + step]
            jobs = list(map(_job, batch, runs[start:]))
            reply = call(
                "gx_stability_regressions",
                {"jobs": jobs, "cores": cores()},
                packages=PACKAGES,
                on_line=follow,
            )
            for model, outcome in zip(batch, reply.value, strict=True):
                values = np.multiply(outcome["value"].T, model.to_trait_units[:, None, None], order="C")
                warnings = [f"R: {text.splitlines()[0]}" for text in (*outcome["warnings"], *reply.warnings)]
                sampled.append(Sampled(values, [], SAMPLER, reply.versions, warnings))
    return sampled

"""Run the samplers that we wrote in R, in the worker or from a stand-alone script."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.backends.r import rcode
from gxebridge.backends.r.client import call
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress
from gxebridge.support.cores import cores
from gxebridge.support.seeds import derived_seed


def _lengths(run: Run) -> dict[str, Any]:
    seeds = [derived_seed(run.seed, chain) for chain in range(run.chains)]
    return {"seeds": seeds, "draws": run.draws, "warmup": run.warmup, "thin": run.thin}


def sample(function: str, arguments: Mapping[str, Any], run: Run, label: str) -> Sampled:
    request = {"sampler": function, "arguments": dict(arguments), **_lengths(run), "cores": cores(), "announce": True}
    done = 0
    with progress(label) as update:

        def follow(line: str) -> None:
            nonlocal done
            done += 1000 * line.count("1000 sweeps")
            update(done / (run.chains * (run.warmup + run.draws * run.thin)))

        reply = call("gx_sample", request, on_line=follow)
    chains = [outcome["value"].T for outcome in reply.value]
    said = dict.fromkeys([*reply.warnings, *(text for outcome in reply.value for text in outcome["warnings"])])
    values = np.stack(chains, axis=1) if len(chains) > 1 else chains[0][:, None]  # a long chain is not copied
    return Sampled(values, [], f"{function} (Gibbs, in R)", reply.versions, [f"R: {text}" for text in said])


def script_line(function: str, run: Run) -> str:
    """R code that samples with the list `arguments`, and leaves the matrix `draws`."""
    return (
        f"chains <- gx_sample({function}, arguments, {rcode.arguments(_lengths(run))})\n"
        'draws <- do.call(rbind, lapply(chains, `[[`, "value"))'
    )

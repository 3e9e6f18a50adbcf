"""The PyMC backend's samplers against each other, on one core.

    python benchmarks/samplers.py [MODEL ...]              every sampler that takes each model
    python benchmarks/samplers.py --vary [CONSTANT ...]    a tuned constant, halved and doubled

The figure is the smallest bulk ESS, over variances and fixed effects, per CPU second. It is shown as a ratio to that of
the plan's own choice in the same run. NUTS's time includes compiling the model, which every fit must do anew. The
other samplers' does not include loading their compiled code.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from common import hardware
from mixed_cases import CASES

import gxebridge as gx
from gxebridge.analyses.mixed import with_default_priors
from gxebridge.backends import dispatch
from gxebridge.backends.dialects import rstanarm_call
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.pymc.mixed import plan
from gxebridge.backends.pymc.mixed.metropolis.glm import GLM
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.support.cores import one_core
from gxebridge.validation.comparison import bulk_ess

SAMPLERS = ("regression", "glm", "strata", "metropolis", "sieve", "emulator", "canonical", "gibbs", "nuts")
CHAINS = 4
NUTS_SHARE = 0.25  # of the draws
WARM_UP_DRAWS = 8


@dataclass(frozen=True)
class Case:
    """NUTS is tried only where it ends within a minute."""

    model: Callable[[], MixedModel]
    package: str = "mcmcglmm"
    with_nuts: bool = False


@dataclass(frozen=True)
class Speed:
    sampler: str
    ess_per_second: float


def simulated(genotypes: int, sites: int, blocks: int = 2, kept: float = 1.0) -> pd.DataFrame:
    """A series with two factors of interaction, in which a share of the genotype × site cells is `kept`."""
    rng = np.random.default_rng(0)
    loadings = np.array([1 + 0.3 * rng.normal(size=sites), 0.7 * rng.normal(size=sites)])
    cells = rng.normal(size=(genotypes, 2)) @ loadings + 0.5 * rng.normal(size=(genotypes, sites))
    gen, site, block = np.indices((genotypes, sites, blocks)).reshape(3, -1)
    y = rng.normal(size=sites)[site] + cells[gen, site] + 0.6 * rng.normal(size=len(gen))
    plots = pd.DataFrame({"gen": gen, "site": site, "block": block}).astype(str).astype("category")
    plots = plots.assign(y=y, count=rng.poisson(np.exp(1 + y / 3)))
    return plots[(rng.random(cells.shape) < kept)[gen, site]].reset_index(drop=True)


def published(name: str, **options: Any) -> Case:
    return Case(lambda: describe(**CASES[name].model()), **options)


def of_rstanarm(formula: str, family: str, genotypes: int = 20) -> Case:
    def model() -> MixedModel:
        parts = *parse_grouped(formula, []), rstanarm_call.parse_family(family)
        return rstanarm_call.with_priors(rstanarm_call.stan_model(simulated(genotypes, 6), *parts, None), {})

    return Case(model, "rstanarm", with_nuts=True)


def under_default_priors(random: str, plots: pd.DataFrame, residual: str | None = None, **more: Any) -> MixedModel:
    return with_default_priors(gx.reml("y ~ site", random, residual, data=plots, **more)._model)


def series(genotypes: int, sites: int, residual: str | None = None) -> Case:
    return Case(lambda: under_default_priors("~gen + gen:site", simulated(genotypes, sites, kept=0.9), residual))


def with_incomplete_blocks() -> MixedModel:
    plots = simulated(120, 6)
    plots["block"] = np.random.default_rng(0).integers(240, size=len(plots)).astype(str)
    return under_default_priors("~gen + gen:site + block", plots, "~diag(site):units")


def with_kinship(lines: int, kept: float) -> MixedModel:
    markers = np.random.default_rng(0).normal(size=(lines, 2 * lines))
    names = np.arange(lines).astype(str)
    kinship = pd.DataFrame(markers @ markers.T / (2 * lines), names, names)
    return under_default_priors("~vm(gen, K)", simulated(lines, 8, blocks=1, kept=kept), matrices={"K": kinship})


MODELS = {
    "regression": of_rstanarm("y ~ site + gen", "gaussian"),
    "Poisson regression": of_rstanarm("count ~ site + block", "poisson"),
    "Poisson with 65 coefficients": of_rstanarm("count ~ site + gen", "poisson", genotypes=60),
    "Poisson with groups": of_rstanarm("count ~ site + (1 | gen)", "poisson"),
    "balanced maize": published("maize_dasilva2015"),
    "small series": replace(series(20, 6), with_nuts=True),
    "error for each of 8 sites": series(20, 8, "~diag(site):units"),
    "error for each of 24 sites": series(20, 24, "~diag(site):units"),
    "error for each of 40 sites": series(40, 40, "~diag(site):units"),
    "a matrix of 4 sites": Case(lambda: under_default_priors("~us(site):gen", simulated(40, 4))),
    "middling series": series(100, 20),
    "large series": series(200, 40),
    "incomplete blocks": Case(with_incomplete_blocks),
    "six traits": published("six traits"),
    "six traits with gaps": published("six traits, 10% missing"),
    "rank 2 over 12 sites": Case(
        lambda: under_default_priors("~fa(site, 2):gen", simulated(30, 12, kept=0.8)), with_nuts=True
    ),
    "counts of worms": published("beet_beall1940_worms"),
    "kinship of 60 lines": Case(lambda: with_kinship(60, kept=1)),
    "kinship in sparse testing": Case(lambda: with_kinship(200, kept=0.3)),
}

#: Each constant of backends/pymc/mixed that was tuned for speed, under a model whose speed it can change.
CONSTANTS = {
    "Poisson regression": [
        "metropolis.glm._LEAST_EFFICIENCY",
        "metropolis.glm._ENOUGH",
        "metropolis.glm._DRAWS_TO_JUDGE",
        "metropolis.glm._SCOUTS",
        "metropolis.glm._SCORING_STEPS",
        "metropolis.glm._VALUES_AT_ONCE",
    ],
    "Poisson with 65 coefficients": ["metropolis.glm._MOST_COEFFICIENTS"],
    "a matrix of 4 sites": ["metropolis.collapsed._MOST_IN_MATRICES"],
    "small series": ["metropolis.collapsed._RANDOM_SCOUTS", "metropolis.collapsed._LEAST_EFFICIENCY"],
    "error for each of 24 sites": ["metropolis.collapsed.MOST_PARAMETERS"],
    "middling series": ["metropolis.sieve._DEAR", "equations._WORK_PER_CALL"],
    "large series": [
        "metropolis.sieve._LEAST_CHANCE",
        "metropolis.sieve._TRIAL",
    ],
    "incomplete blocks": [
        "metropolis.collapsed._DEAREST_DRAW",
        "gibbs.partition._COST_OF_A_ROW",
        "gibbs.partition._LEAST_SAVING",
        "gibbs.partition._LARGEST_SHARE",
    ],
    "six traits": ["gibbs.canonical._PILOT_DRAWS"],
    "six traits with gaps": [
        "gibbs.sweeps._MOST_LANES",
        "gibbs.sweeps._BURN_IN",
        "gibbs.sweeps._WATCHED_FIXED",
        "gibbs.sampler._FIRST_SWEEPS",
        "gibbs.sampler._PILOT_DRAWS",
    ],
    "error for each of 40 sites": [
        "gibbs.sweeps._CACHE",
        "gibbs.sweeps._DRAWS_FOR_A_LANE",
        "gibbs.sweeps._ROWS_FOR_TWO_TEAMS",
        "gibbs.sweeps._DRAWS_FOR_TWO_TEAMS",
    ],
    "rank 2 over 12 sites": [
        "gibbs.loadings._TRADES",
        "gibbs.pilot._SETTLED",
        "gibbs.sweeps._HEAD_START",
        "gibbs.sweeps._WAITING_SHARE",
    ],
    "counts of worms": ["gibbs.error_scaling._STEP", "gibbs.sweeps._NEARLY_FREE"],
    "kinship of 60 lines": ["rotation._FEWEST_LINES"],
    "kinship in sparse testing": ["grid._LEAST_FILLED"],
}
MODEL_OF = {constant: model for model, constants in CONSTANTS.items() for constant in constants}


@cache
def model_of(name: str) -> MixedModel:
    return MODELS[name].model()


def speed(name: str, sampler: str, draws: int, least_seconds: float) -> Speed:
    """Over as many seeds as fill the time."""
    model, package = model_of(name), MODELS[name].package
    length = max(int(draws * NUTS_SHARE), WARM_UP_DRAWS) if sampler == "nuts" else draws
    run = Run(CHAINS, length, 0, 1, seed=0, sampler=sampler)
    if sampler != "nuts":
        dispatch.sample_mixed(model, replace(run, draws=WARM_UP_DRAWS), "pymc", package)
    seconds = ess = 0.0
    while not ess or seconds < least_seconds:
        run = replace(run, seed=run.seed + 1)
        start = time.process_time()
        sampled = dispatch.sample_mixed(model, run, "pymc", package)
        seconds += time.process_time() - start
        ess += bulk_ess(sampled.values).min()
    return Speed(sampler_of(sampled.sampler), ess / seconds)


def sampler_of(method: str) -> str:
    return next(sampler.name for sampler in (GLM, *plan.SAMPLERS) if method.startswith(sampler.method))


def compare(names: list[str], draws: int, least_seconds: float) -> None:
    print(row("Model", "Chosen", "Its ESS/s", *SAMPLERS), row(*["---"] * (3 + len(SAMPLERS))), sep="\n")
    for name in names:
        is_glm = MODELS[name].package == "rstanarm" and not model_of(name).is_gaussian
        chosen = speed(name, "auto", draws, least_seconds)
        cells = dict.fromkeys(SAMPLERS, "") | {chosen.sampler: "**1**"}
        for sampler in ("glm", "nuts") if is_glm else (own.name for own in plan.SAMPLERS):
            if sampler == chosen.sampler:
                continue
            if sampler == "nuts" and not MODELS[name].with_nuts:
                cells[sampler] = "not run"
                continue
            try:
                ratio = speed(name, sampler, draws, least_seconds).ess_per_second / chosen.ess_per_second
            except gx.UnsupportedError:
                continue
            except gx.BackendError:
                cells[sampler] = "gave up"
            else:
                cells[sampler] = f"{ratio:.2g}"
        print(row(name, chosen.sampler, f"{chosen.ess_per_second:,.0f}", *cells.values()), flush=True)
    print("\nA blank cell is a sampler that can't take the model.")


def vary(constants: list[str], draws: int, least_seconds: float) -> None:
    """The plan chooses each time, and the sampler is named where it changes. Gibbs's partition aside."""
    print(row("Constant", "Value", "Model", "Chosen", "Halved", "Doubled"), row(*["---"] * 6), sep="\n")
    as_it_stands = cache(lambda name, sampler: speed(name, sampler, draws, least_seconds))
    for constant in constants:
        path, _, attribute = constant.rpartition(".")
        module, name = import_module(f"gxebridge.backends.pymc.mixed.{path}"), MODEL_OF[constant]
        sampler = "gibbs" if path == "gibbs.partition" else "auto"
        value, usual = getattr(module, attribute), as_it_stands(name, sampler)
        cells = []
        for factor in (0.5, 2):
            with mock.patch.object(module, attribute, type(value)(factor * value)):
                varied = speed(name, sampler, draws, least_seconds)
            change = "" if varied.sampler == usual.sampler else f" ({varied.sampler})"
            cells.append(f"{varied.ess_per_second / usual.ess_per_second:.2f}{change}")
        print(row(f"`{constant}`", f"{value:,}", name, usual.sampler, *cells), flush=True)


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of: {'; '.join(MODELS)}")
    parser.add_argument("--vary", nargs="*", metavar="CONSTANT", choices=list(MODEL_OF), help="of: %(choices)s")
    parser.add_argument("--draws", type=int, default=1000, help="in each chain")
    parser.add_argument("--seconds", type=float, default=1.5, help="the least CPU time behind a figure")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.models if name not in MODELS]:
        parser.error(f"there is no model {unknown[0]!r}; --help lists them")
    print(hardware(), end="\n\n")
    with one_core():
        if arguments.vary is None:
            import_module("pymc")  # so that the first model does not pay for it
            compare(arguments.models or list(MODELS), arguments.draws, arguments.seconds)
        else:
            vary(arguments.vary or list(MODEL_OF), arguments.draws, arguments.seconds)


if __name__ == "__main__":
    main()

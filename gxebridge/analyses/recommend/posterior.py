"""Sample the model until every value and variance is precise enough."""

import numpy as np
import pandas as pd

from gxebridge.analyses.job import Drawn, Findings, Job
from gxebridge.analyses.recommend.model import Effects, Model
from gxebridge.analyses.units import ALL
from gxebridge.results.draws import draws_table, estimate_table
from gxebridge.results.fit import Fit

_SWEEPS, _SWEEPS_WITH_ZONES = 25, 70  # of MCMCglmm for each effective draw; genotype × zone is slow to mix
_MOST_COMPARED = 300  # genotypes, in a crosscheck


def _effects(model: Model, fit: Fit, job: Job) -> Effects:
    return Effects(model, fit.draws.to_numpy().T, np.random.default_rng(job.seed))


def sample(found: Findings, name: str, model: Model, job: Job) -> tuple[Effects, pd.DataFrame, pd.DataFrame]:
    """The effects, and estimates of the values and of the variances."""
    terms, size = [term.replace("_", ":") for term in model.call.random], sum(model.sizes.values())
    components = [
        *terms,
        *(["residual"] if model.pooled else [f"residual[{e}]" for e in model.plots["environment"].cat.categories]),
    ]
    names = [f"value[{zone!r}, {genotype!r}]" for zone in (ALL, *model.zones) for genotype in model.genotypes]
    compared = [
        *np.flatnonzero(np.arange(len(names)) % len(model.genotypes) < _MOST_COMPARED),
        *range(-len(components), 0),
    ]
    in_r = _SWEEPS_WITH_ZONES if len(model.zones) > 1 else _SWEEPS
    found.scripts.append(model.script_data())

    def draw(backend: str, ess: int) -> Drawn:
        runs = {
            on: job.run(sweeps * ess, None, size, most_thin=most)
            for on, sweeps, most in (("r", in_r, 1000), ("pymc", 2.5, 1))
        }
        fit = model.call.fit(runs[backend], backend)
        values = np.vstack([*_effects(model, fit, job).values.values(), fit.VCV.to_numpy().T])
        values = values.reshape(len(values), *fit.draws.index.levshape)
        draws, table = draws_table(values, names + components), estimate_table(values, names + components)
        return Drawn(fit, table, draws.iloc[:, compared], draws[terms], model.call.script(name, runs["r"]))

    drawn = job.posterior(found, name, draw, len(components))
    values, variances = drawn.estimates.iloc[: len(names)], drawn.estimates.iloc[len(names) :]
    return _effects(model, drawn.fit, job), values.reset_index(drop=True), variances.reset_index(names="component")

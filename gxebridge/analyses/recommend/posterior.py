"""Sample the model until every reported quantity is precise enough."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.recommend.decisions import environments_tested
from gxebridge.analyses.recommend.model import Effects, Model
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.recommend.views import Views, views
from gxebridge.analyses.units import ALL
from gxebridge.fitting import scripts
from gxebridge.results.draws import draws_table, estimate_table

_SWEEPS, _SWEEPS_WITH_ZONES = 25, 70  # of MCMCglmm for each effective draw; genotype × zone is slow to mix
_MOST_COMPARED = 300  # genotypes, in a crosscheck


@dataclass(frozen=True, eq=False)
class Posterior:
    effects: Effects
    values: pd.DataFrame  # estimates, zone by zone
    variances: pd.DataFrame
    views: Views | None


def sample(found: Findings, name: str, model: Model, job: Job, rule: Rule | None = None) -> Posterior:
    """With a rule, the views of stability are worked out too."""
    described = model.described
    terms = [":".join(term.factors) for term in described.terms]
    size = len(described.design.names) + sum(len(layout.column) for layout in described.layouts.values())
    environments = model.plots["environment"].cat.categories
    components = [*terms, *(["residual"] if model.pooled else [f"residual[{e}]" for e in environments])]
    names = [f"value[{zone!r}, {genotype!r}]" for zone in (ALL, *model.zones) for genotype in model.genotypes]
    compared = [
        *np.flatnonzero(np.arange(len(names)) % len(model.genotypes) < _MOST_COMPARED),
        *range(-len(components), 0),
    ]
    in_r = _SWEEPS_WITH_ZONES if len(model.zones) > 1 else _SWEEPS
    tested = environments_tested(model)[ALL] > 0
    found.scripts.append(scripts.mixed_data_section(described))

    def draw(attempt: Attempt) -> Drawn:
        runs = {
            on: replace(attempt.run(sweeps * attempt.ess, None, size, most_thin=most), keep_effects=True)
            for on, sweeps, most in (("r", in_r, 1000), ("pymc", 2.5, 1))
        }
        fitted = mixed.fit(described, runs[attempt.backend], attempt.backend)
        fit, rng = fitted.fit, np.random.default_rng(job.seed)
        effects, shape = Effects(model, fitted.draws, rng), fit.draws.index.levshape
        values = np.vstack([*effects.values.values(), fit.VCV.to_numpy().T]).reshape(-1, *shape)
        draws, table = draws_table(values, names + components), estimate_table(values, names + components)
        posterior = Posterior(
            effects,
            table.iloc[: len(names)].reset_index(drop=True),
            table.iloc[len(names) :].reset_index(names="component"),
            views(effects, rule, tested, shape[0], rng) if rule else None,
        )
        table = pd.concat([table, posterior.views.estimates]) if posterior.views else table
        return Drawn(
            fit,
            table,
            draws.iloc[:, compared],
            draws[terms],
            scripts.mixed_section(described, runs["r"], name),
            posterior,
        )

    return job.posterior(found, name, draw, len(components)).derived

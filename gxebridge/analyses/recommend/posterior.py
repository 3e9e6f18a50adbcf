"""Sample the model until every reported quantity is precise enough."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.recommend.stability import Stability, stability_of
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.units import ALL
from gxebridge.backends import scripts
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.models.run import Run
from gxebridge.results.draws import draws_table, estimate_table

_R_SWEEPS = 25  # of MCMCglmm for each effective draw
_R_SWEEPS_IF_SLOW = 70  # with terms that nest within each other
_PYMC_DRAWS = 2.5
_MARGIN = 1.6  # times the ESS that is asked, which leaves room for chance
_ESS_FOR_RHAT = 600  # with less, R-hat often passes its limit
_FOR_VARIANCES_OF_FACTORS = 0.15  # of that ESS. They mix some ten times more slowly than the values
_MOST_COMPARED = 300  # genotypes, in a crosscheck
_MOST_SAVED = 7_000_000  # draws of random effects


@dataclass(frozen=True, eq=False)
class Posterior:
    effects: Effects
    values: pd.DataFrame  # estimates, zone by zone
    variances: pd.DataFrame
    stability: Stability | None


def sample(findings: Findings, name: str, model: TrialModel, job: Job, rule: Rule | None = None) -> Posterior:
    """With a rule and several environments, the measures of stability are worked out too."""
    described = model.described
    size = len(described.design.names) + sum(layout.count for layout in described.layouts.values())
    names = [f"value[{zone!r}, {genotype!r}]" for zone in (ALL, *model.zones) for genotype in model.genotypes]
    leading = np.flatnonzero(np.arange(len(names)) % len(model.genotypes) < _MOST_COMPARED)
    mixes_slowly = len(model.interacting) > 1 or model.trend.terms or model.kinship or not model.is_gaussian
    r_sweeps = _R_SWEEPS_IF_SLOW if mixes_slowly else _R_SWEEPS
    refusal = scripts.mixed_refusal(described, name)
    if refusal is None:
        findings.scripts.append(scripts.mixed_data_section(described))

    def run_of(attempt: Attempt, backend: str) -> Run:
        if backend == "r":
            return replace(attempt.run(r_sweeps * attempt.ess, None, size), keep_effects=True)
        run = attempt.run(_PYMC_DRAWS * attempt.ess, None, size, most_thin=1)
        of_the_slowest = max(attempt.ess, _ESS_FOR_RHAT) * (_FOR_VARIANCES_OF_FACTORS if model.has_factors else 1)
        share = _MARGIN * of_the_slowest / (run.chains * run.draws)
        return replace(run, keep_effects=True, effective_share=share)

    def draw(attempt: Attempt) -> Drawn:
        run, rng = run_of(attempt, attempt.backend), np.random.default_rng(job.seed)
        fitted = mixed.fit(described, run, attempt.backend)
        effects = Effects(model, fitted.draws, rng)
        variances = effects.variances
        reported = np.vstack([*effects.values.values(), *variances.values()]).reshape(-1, run.chains, run.draws)
        draws = draws_table(reported, [*names, *variances])
        table = estimate_table(reported, [*names, *variances])
        seen = None
        if rule and len(model.environments) > 1:
            seen = stability_of(effects, rule, run.chains, attempt.target, rng)
        values = table.iloc[: len(names)].reset_index(drop=True)
        posterior = Posterior(effects, values, table.iloc[len(names) :].reset_index(names="component"), seen)
        needed = len(names) if model.has_factors else len(table)
        return Drawn(
            fit=_lighter_to_save(fitted.fit, model, name, job),
            estimates=table.iloc[:needed],
            compared=draws.iloc[:, np.r_[leading, len(names) : len(reported)]],
            watched=draws[[component for component in variances if not component.startswith("residual")]],
            script=refusal or scripts.mixed_section(described, run_of(attempt, "r"), name),
            derived=posterior,
            incidental=pd.concat([table.iloc[needed:], *([seen.estimates] if seen else [])]),
        )

    return job.posterior(findings, name, draw, len(model.terms) + len(model.environments)).derived


def _lighter_to_save(fit: MixedFit, model: TrialModel, name: str, job: Job) -> MixedFit:
    """A large fit is saved with the effects of as many leading terms as there is room for."""
    ends = np.cumsum([layout.count for layout in model.described.layouts.values()])
    fitting = ends * len(fit.draws) <= _MOST_SAVED
    if fitting.all():
        return fit
    left_out = ", ".join(np.array(list(model.terms))[~fitting])
    job.notes.add(f"{name}: a saved result has every table, but no draws of the many effects of {left_out}.")
    return fit._saving_effects(int(ends[fitting].max(initial=0)))

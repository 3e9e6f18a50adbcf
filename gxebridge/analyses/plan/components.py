"""The variances behind a plan, from the model of the past series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.blup.reliability import unit_spread
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.plan.networks import Components
from gxebridge.analyses.trial_model.cohorts import FIRST_YEAR
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.backends import scripts
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.results.draws import draws_table, estimate_table

_R_SWEEPS = 25  # of MCMCglmm for each effective draw
_PYMC_DRAWS = 2
_OF_THE_INTERACTIONS = ("genotype:site", "genotype:year", "genotype:environment")


def within_cohorts(model: TrialModel) -> TrialModel:
    """With a slope on each genotype's first year, which takes up the genetic trend, if old and new ever met."""
    first_years = model.plots[FIRST_YEAR]
    if (first_years.groupby(model.plots["environment"], observed=True).nunique() == 1).all():
        return model
    plots = model.plots.assign(**{FIRST_YEAR: first_years - first_years.mean()})
    return replace(model, plots=plots, adjusted_for={**model.adjusted_for, FIRST_YEAR: "first year"})


def sample(findings: Findings, name: str, model: TrialModel, job: Job) -> tuple[Components, pd.DataFrame]:
    """The draws, and their estimates."""
    described = model.described
    refusal = scripts.mixed_refusal(described, name)
    if refusal is None:
        findings.scripts.append(scripts.mixed_data_section(described))

    def draw(attempt: Attempt) -> Drawn:
        size = len(described.design.names)
        in_r = attempt.run(_R_SWEEPS * attempt.ess, None, size)
        run = in_r if attempt.backend == "r" else attempt.run(_PYMC_DRAWS * attempt.ess, None, size, most_thin=1)
        fitted = mixed.fit(described, run, attempt.backend)
        variances = _variances(model, fitted.draws)
        by_chain = np.reshape(list(variances.values()), (len(variances), run.chains, run.draws))
        draws = draws_table(by_chain, list(variances))
        script = refusal or scripts.mixed_section(described, in_r, name)
        return Drawn(fitted.fit, estimate_table(by_chain, list(variances)), draws, None, script, variances)

    drawn = job.posterior(findings, name, draw, len(_OF_THE_INTERACTIONS) + 2)
    variances = drawn.derived
    with_site, with_year, with_trial = (variances.get(term, np.zeros(1)) for term in _OF_THE_INTERACTIONS)
    components = Components(variances["genotype"], with_site, with_year, with_trial, variances["residual"])
    return components, drawn.estimates.reset_index(names="component")


def _variances(model: TrialModel, draws: LabelledDraws) -> dict[str, np.ndarray]:
    """With relatives, the genotypes' is the variance that the tested ones are expected to show."""
    genetic = model.genetic_model
    main = np.sum(
        [
            draws.covariance(term)[0] * unit_spread(term.kinship, genetic.genotypes, genetic.is_tested).among_the_tested
            for term in (model.terms[name] for name in genetic.main_effects)
        ],
        axis=0,
    )
    interactions = {
        name: draws.covariance(model.terms[name])[0] for name in _OF_THE_INTERACTIONS if name in model.terms
    }
    return {"genotype": main, **interactions, "residual": draws.covariance(model.described.residual[0])[0]}

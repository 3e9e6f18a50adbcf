"""The economic index and that of desired gains: weighted sums of the genetic values from one model of all traits."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.blup.layout import Layout
from gxebridge.analyses.common import Tables
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.select.certainty import chance_of_a_place
from gxebridge.analyses.select.comparison import selected
from gxebridge.analyses.select.culling import Draws
from gxebridge.analyses.select.joint_model import joint_model
from gxebridge.analyses.select.pool import Pool
from gxebridge.backends import scripts
from gxebridge.backends.r import rcode
from gxebridge.errors import InputError, listing
from gxebridge.models.run import Run
from gxebridge.numerics.estimates import hpd
from gxebridge.results.draws import draws_table, estimate_table

ECONOMIC, DESIRED_GAINS = "economic", "desired_gains"
_FIT = "all traits"
_R_SWEEPS = 10  # of MCMCglmm for each effective draw
_PYMC_DRAWS = 2.5
_FOR_VARIANCES = 0.05  # of the kept draws. Only the values are reported, and they mix far better
_MOST_COMPARED = 100  # genotypes, in a crosscheck
_DEPENDENT = 1e-9  # the least eigenvalue of the correlations between traits


@dataclass(frozen=True, eq=False)
class JointValues:
    """The posterior of the pool's genetic values. `estimates` has a row for each trait and genotype."""

    draws: Draws
    estimates: pd.DataFrame

    @property
    def means(self) -> pd.DataFrame:
        genotypes = pd.Index(self.estimates["genotype"].unique())
        return pd.DataFrame({trait: each.mean(axis=1) for trait, each in self.draws.items()}, genotypes)


def sample(findings: Findings, layout: Layout, pool: Pool, job: Job) -> JointValues:
    joint = joint_model(layout, pool.fitted)
    described, genotypes = joint.described, pool.values.index
    size = len(described.design.names) + sum(layout.count for layout in described.layouts.values())
    keys = pd.MultiIndex.from_product([pool.fitted, genotypes], names=["trait", "genotype"])
    names = [f"value[{trait!r}, {genotype!r}]" for trait, genotype in keys]
    leading = np.flatnonzero(np.arange(len(names)) % len(genotypes) < _MOST_COMPARED)
    refusal = scripts.mixed_refusal(described, _FIT)
    if refusal is None:
        legend = "; ".join(f"y{i} is {trait} over {sd:.6g}" for i, (trait, sd) in enumerate(joint.sd.items(), start=1))
        heading = rcode.comment(f"The model behind the economic index and that of desired gains. Centred, {legend}.")
        findings.scripts.append(f"{heading}\n{scripts.mixed_data_section(described)}")

    def run_of(attempt: Attempt, backend: str) -> Run:
        if backend == "r":
            return replace(attempt.run(_R_SWEEPS * attempt.ess, None, size), keep_effects=True)
        run = attempt.run(_PYMC_DRAWS * attempt.ess, None, size, most_thin=1)
        return replace(run, keep_effects=True, effective_share=_FOR_VARIANCES)

    def draw(attempt: Attempt) -> Drawn:
        run = run_of(attempt, attempt.backend)
        fitted = mixed.fit(described, run, attempt.backend)
        effects = joint.effects(fitted.draws, genotypes, np.random.default_rng(job.seed))
        values = {trait: effects[trait] + mean for trait, mean in pool.genetic_values.mean().items()}
        stacked = np.vstack(list(values.values())).reshape(len(names), run.chains, run.draws)
        return Drawn(
            fit=fitted.fit._saving_effects(joint.effects_of_values),
            estimates=estimate_table(stacked, names),
            compared=draws_table(stacked[leading], [names[place] for place in leading]),
            watched=None,
            script=refusal or scripts.mixed_section(described, run_of(attempt, "r"), _FIT),
            derived=values,
        )

    drawn = job.posterior(findings, _FIT, draw, len(leading))
    return JointValues(drawn.derived, drawn.estimates.set_axis(keys).reset_index())


def weights_of(pool: Pool, joint: JointValues) -> dict[str, pd.Series]:
    """By method, what a unit of each trait adds to its index."""
    weights = {}
    if pool.goal.prices:
        weights[ECONOMIC] = pd.Series(pool.goal.prices)
    if pool.goal.desired:
        weights[DESIRED_GAINS] = _for_desired_gains(joint.means[pool.candidates], pd.Series(pool.goal.desired))
    return weights


def _for_desired_gains(values: pd.DataFrame, desired: pd.Series) -> pd.Series:
    """V⁻¹d (Pesek & Baker 1969), scaled so that a genotype with the index 1 is expected to have just the gains d."""
    sd, correlations = values[desired.index].std(), values[desired.index].corr()
    if np.linalg.eigvalsh(correlations)[0] < _DEPENDENT:
        raise InputError(
            f"Among these candidates, the values of {listing(desired.index)} follow from each other, so no index can "
            "give each a gain of its own. Ask for gains in fewer traits."
        )
    weights = np.linalg.solve(correlations, desired / sd) / sd
    return weights / (weights @ desired)


def ranking(pool: Pool, joint: JointValues, weights: pd.Series) -> pd.DataFrame:
    """The index is measured from the candidates' mean."""
    index = np.sum([weight * joint.draws[trait] for trait, weight in weights.items()], axis=0)
    index -= index[pool.candidates.to_numpy()].mean(axis=0)
    value = pd.Series(index.mean(axis=1), pool.values.index)
    limits = pd.DataFrame(hpd(index), pool.values.index, ["lower", "upper"])
    return pool.ranking(value, value).join(limits).assign(p_selected=chance_of_a_place(pool, index, joint.draws))


def weights_table(pool: Pool, joint: JointValues, weights: dict[str, pd.Series], rankings: Tables) -> pd.DataFrame:
    """Each index's weights, and the change that its selection is expected to bring in each trait."""
    means = joint.means
    parts = []
    for method, by_trait in weights.items():
        columns = {
            "method": method,
            "weight": by_trait.reindex(means.columns, fill_value=0.0),
            "desired": pd.Series(pool.goal.desired if method == DESIRED_GAINS else {}, dtype=float),
            "gain": means.loc[selected(rankings[method])].mean() - means[pool.candidates].mean(),
        }
        parts.append(pd.DataFrame(columns, means.columns.rename("trait")).reset_index())
    return pd.concat(parts, ignore_index=True)[["method", "trait", "weight", "desired", "gain"]]

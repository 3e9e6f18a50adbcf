"""Which genotypes should be kept, all traits considered, and what does each strategy gain?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.blup.analysis import fit_traits
from gxebridge.analyses.blup.layout import layout_of
from gxebridge.analyses.common import Tables
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.limits import Limits, limits_of
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.analyses.select import certainty, comparison, culling, joint_model, linear_indices, script, strategies
from gxebridge.analyses.select.associations import trait_correlations
from gxebridge.analyses.select.blup_indices import warn_of_redundancy
from gxebridge.analyses.select.culling import Draws
from gxebridge.analyses.select.findings import findings
from gxebridge.analyses.select.goal import goal_of
from gxebridge.analyses.select.pool import Pool, pool_of
from gxebridge.analyses.select.shortlist import shortlist
from gxebridge.analyses.trial_model.options import RELATIVES, Options
from gxebridge.backends import dispatch, scripts
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.support.memory import check_draws
from gxebridge.trials.trial import Trial

_RANKING = ["genotype", "rank", "value", "selected", "check"]
_EXTRAS = {"p_selected": float, "group": "Int64", "quadrant_one": "Int64", "lower": float, "upper": float}


@Reads(columns=("at_least", "at_most", "adjust_for"), files=RELATIVES)
def select(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    lower: str | Sequence[str] | None = None,
    check: str | Sequence[str] | None = None,
    fraction: float = 0.2,
    weights: Mapping[str, float] | None = None,
    prices: Mapping[str, float] | None = None,
    desired: Mapping[str, float] | None = None,
    at_least: Limits | None = None,
    at_most: Limits | None = None,
    model: str = "auto",
    residual: str = "pooled",
    adjust_for: str | Sequence[str] | None = None,
    field: str = "auto",
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    markers: pd.DataFrame | PathLike | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Rank the genotypes on several traits for profit or for desired gains, and by the published indices.

    Those are direct selection, Mulamba-Mock with `weights` and with CVg, FAI-BLUP, MGIDI, MTSI, the Z index and the
    graphical analysis of Piza et al. (2023), Agronomy 13:2033. The result has `blup`'s tables too.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The columns to select on.
    lower
        The traits in which less is better.
    check
        The genotypes to compare with. They are ranked, but never selected. By default, those that the file marks.
    fraction
        The share of the other genotypes to keep.
    weights
        What each trait's ranks count in Mulamba-Mock. A trait not named has 1. The other strategies ignore them.
    prices
        What one more unit of a trait is worth, for the economic index. A cost is negative. A trait with no price only
        informs the others.
    desired
        The change that is wanted in some traits, in their own units, for the index of desired gains.
    at_least, at_most
        Limits that cull under every strategy, on these traits or others: {"protein": 11.5}, or relative to the checks'
        mean, "95%" or "checks+2".
    model, residual, adjust_for, field, pedigree, kinship, markers
        As in `blup`. Only genotypes that have plots are ranked.
    sampling
        Its `ess` is the number of independent draws behind the probabilities of selection.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "auto" or "pymc" for our own code, "r" for lme4, psych and MCMCglmm, or "both" for R's tables and a crosscheck.

    Returns
    -------
    Result
        Its table `recommended` is the list to keep, with each genotype's genetic values: by `prices`, or else by
        `desired`, or else by Mulamba-Mock. `ranking`, `gains`, `coincidence` and `spearman` compare the strategies.

    Examples
    --------
    >>> coffee = gx.examples.simulate_coffee().trial
    >>> traits = ["productivity", "cercospora"]
    >>> result = gx.select(coffee, traits, lower="cercospora", check=["Check1", "Check2"], seed=1, backend="pymc")
    >>> result.tables["recommended"].pivot(index="genotype", columns="trait", values="value").shape
    (6, 2)
    """
    sampling = checked(sampling)
    notes = Notes()
    options = Options(
        residual=residual, adjust_for=adjust_for, field=field, pedigree=pedigree, kinship=kinship, markers=markers
    )
    goal = goal_of(
        trial,
        common.as_list(traits),
        lower=lower,
        weights=weights,
        prices=prices,
        desired=desired,
        limits=limits_of(at_least, at_most),
        fraction=fraction,
    )
    layout = layout_of(trial, goal.every_trait, model, options, notes)
    tested = list(layout.design["genotype"].cat.categories)
    goal = goal.against(common.checks_of(trial, check, tested, notes), tested)
    is_sampled = bool(goal.prices or goal.desired)
    if sampling.protocol or (sampling != Sampling(ess=sampling.ess) and not is_sampled):
        notes.add("The draws of genetic values are independent, so chains and the paper's protocol play no part.")
    job = Job(replace(sampling, protocol=None) if is_sampled else Sampling(ess=sampling.ess), seed, backend, notes)
    check_draws(sampling.ess, len(tested) * len(goal.every_trait), "Ask for a smaller --ess.")

    fitted = fit_traits(layout, job.backend, notes, sampling.ess, job.seed)
    pool = pool_of(fitted.traits, goal, layout.blocked, notes)
    warn_of_redundancy(pool, layout.values, notes)
    found = Findings(versions=fitted.versions | ({} if job.backend == "pymc" else dispatch.psych_versions()))
    of_reml = certainty.genetic_draws(pool)
    joint = linear_indices.sample(found, layout, pool, job) if is_sampled else None
    values, draws = (joint.means, joint.draws) if joint else (pool.genetic_values, of_reml)
    pool = culling.culled(pool, values, notes)
    index_weights = linear_indices.weights_of(pool, joint) if joint else {}
    linear = {method: linear_indices.ranking(pool, joint, each) for method, each in index_weights.items() if joint}
    outcome = strategies.run(pool, layout, linear, "pymc" if job.backend == "pymc" else "r", notes)

    tables = _tables(pool, outcome, values, of_reml)
    if joint:
        tables["index_weights"] = linear_indices.weights_table(pool, joint, index_weights, linear)
        tables["joint_values"] = joint.estimates
    if goal.limits:
        tables["thresholds"] = culling.thresholds(pool, values, draws)
    of_sampling, found.tables = found.tables, tables | fitted.tables
    if job.backend == "both":
        native = replace(pool_of(fitted.native, goal, layout.blocked, Unheard()), meets_limits=pool.meets_limits)
        other = strategies.run(native, layout, {}, "pymc", Unheard())
        found.append("crosscheck", strategies.compare(outcome, other).assign(trait="all"))
    for name, rows in of_sampling.items():
        found.append(name, rows.assign(trait="all"))
    found.lines = findings(pool, found.tables, layout.retired)
    found.scripts.insert(0, script.section(layout, pool, outcome.rankings, sampling.ess, job.seed))
    return job.result(
        "select",
        trial,
        found,
        preamble=scripts.MIXED_PREAMBLE if joint else "",
        priors=joint_model.PRIORS if joint else None,
        options=goal.options | {"model": layout.model, **layout.options},
        failed=fitted.failed,
        traits=list(pool.traits),
    )


def _tables(pool: Pool, outcome: strategies.Outcome, values: pd.DataFrame, draws: Draws) -> Tables:
    chances = certainty.probabilities(pool, outcome.indices, draws) if outcome.indices else pd.DataFrame()
    rankings = {
        method: table.assign(p_selected=chances[method]) if method in chances else table
        for method, table in outcome.rankings.items()
    }
    ranking = _stacked(rankings, "method", [*_RANKING, *_EXTRAS]).astype(_EXTRAS)
    chosen_directly = Counter(name for own in outcome.direct.values() for name in comparison.selected(own))
    ranking["direct_traits"] = [chosen_directly[name] for name in ranking["genotype"]]
    ranking = ranking[[*ranking.columns.drop(["lower", "upper"]), "lower", "upper"]]
    ranking["culled"] = ~pool.meets_limits[ranking["genotype"]].to_numpy()
    tables = {
        "recommended": shortlist(pool, ranking, values),
        "ranking": ranking,
        "gains": comparison.gains(pool, outcome.rankings, outcome.direct),
    }
    if outcome.direct:
        tables["direct"] = _stacked(outcome.direct, "trait", _RANKING)
        everything = outcome.everything
        tables["coincidence"] = comparison.coincidence({name: comparison.selected(t) for name, t in everything.items()})
        tables["spearman"] = comparison.spearman(everything)
    if pool.values.shape[1] > 1:
        tables["trait_correlations"] = trait_correlations(pool, outcome.tables.get("heritabilities"))
    if outcome.skipped:
        tables["skipped"] = pd.DataFrame(outcome.skipped.items(), columns=["method", "reason"])
    return tables | outcome.tables


def _stacked(rankings: Tables, key: str, columns: list[str]) -> pd.DataFrame:
    return pd.concat(rankings, names=[key]).reset_index().reindex(columns=[key, *columns])

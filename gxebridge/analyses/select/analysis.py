"""Which genotypes should be kept, all traits considered, and what does each strategy gain?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.blup.analysis import fit_traits
from gxebridge.analyses.blup.layout import layout_of
from gxebridge.analyses.common import Tables
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.analyses.select import certainty, comparison, script, strategies
from gxebridge.analyses.select.associations import trait_correlations
from gxebridge.analyses.select.blup_indices import warn_of_redundancy
from gxebridge.analyses.select.findings import findings
from gxebridge.analyses.select.goal import goal_of
from gxebridge.analyses.select.pool import Pool, pool_of
from gxebridge.analyses.select.shortlist import shortlist
from gxebridge.backends import dispatch
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.results.result import Result
from gxebridge.support.seeds import choose_seed
from gxebridge.trials.trial import Trial

_RANKING = ["genotype", "rank", "value", "selected", "check"]
_EXTRAS = {"p_selected": float, "group": "Int64", "quadrant_one": "Int64"}


def select(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    lower: str | Sequence[str] | None = None,
    check: str | Sequence[str] | None = None,
    fraction: float = 0.2,
    weights: Mapping[str, float] | None = None,
    model: str = "auto",
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Rank the genotypes on several traits by every strategy of Piza et al. (2023), Agronomy 13:2033, and by MGIDI.

    The strategies are direct selection, Mulamba-Mock with `weights` and with CVg, FAI-BLUP, MGIDI, the Z index and
    the graphical analysis of individual heritabilities. The result has `blup`'s tables too.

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
        Mulamba-Mock's economic weights, by trait. A trait not named has 1. The other strategies ignore them.
    model
        As in `blup`.
    sampling
        Its `ess` is the number of independent draws behind the probabilities of selection.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "auto" or "pymc" for our own code, "r" for lme4 and psych, or "both" for R's tables and a crosscheck.

    Returns
    -------
    Result
        Its table `recommended` is the list to keep, by Mulamba-Mock with `weights`, with each genotype's genetic
        values. `ranking`, `gains`, `coincidence` and `spearman` compare the strategies.

    Examples
    --------
    >>> coffee = gx.examples.simulate_coffee().trial
    >>> traits = ["productivity", "cercospora"]
    >>> result = gx.select(coffee, traits, lower="cercospora", check=["Check1", "Check2"], seed=1, backend="pymc")
    >>> result.tables["recommended"].pivot(index="genotype", columns="trait", values="value").shape
    (6, 2)
    """
    sampling = checked(sampling)
    seed = choose_seed(seed)
    notes = Notes()
    layout = layout_of(trial, traits, model, notes)
    check = common.checks_of(trial, check, layout.design["genotype"].cat.categories, notes)
    goal = goal_of(trial, layout, lower, weights, check, fraction)
    backend = backend_of_analysis(backend)
    if sampling != Sampling(ess=sampling.ess):
        notes.add("The draws of genetic values are independent, so chains and the paper's protocol play no part.")
    fitted = fit_traits(layout, backend, notes)
    pool = pool_of(fitted.traits, goal, layout.blocked, notes)
    warn_of_redundancy(pool, layout.values, notes)
    outcome = strategies.run(pool, "pymc" if backend == "pymc" else "r", notes)
    tables = _tables(pool, outcome, sampling.ess, seed) | fitted.tables
    if backend == "both":
        other = strategies.run(pool_of(fitted.native, goal, layout.blocked, Unheard()), "pymc", Unheard())
        checks = [tables["crosscheck"], strategies.compare(outcome, other).assign(trait="all")]
        tables["crosscheck"] = pd.concat(checks, ignore_index=True)
    made = common.describe(
        trial,
        list(fitted.traits),
        backend=backend,
        versions=fitted.versions | ({} if backend == "pymc" else dispatch.psych_versions()),
        seed=seed,
        options=asdict(goal) | {"model": layout.model, "ess": sampling.ess},
        failed=fitted.failed,
    )
    conclusion = "\n".join(findings(pool, tables) + common.crosscheck_sentence(tables))
    code = script.whole(layout, pool, outcome.rankings, sampling.ess, seed)
    return Result("select", conclusion, tables, {}, tuple(notes), made, code)


def _tables(pool: Pool, outcome: strategies.Outcome, draws: int, seed: int) -> Tables:
    chances = certainty.probabilities(pool, outcome.indices, draws, seed) if outcome.indices else pd.DataFrame()
    rankings = {
        method: table.assign(p_selected=chances.get(method, float("nan"))) for method, table in outcome.rankings.items()
    }
    ranking = _stacked(rankings, "method", [*_RANKING, *_EXTRAS]).astype(_EXTRAS)
    chosen_directly = Counter(name for own in outcome.direct.values() for name in comparison.selected(own))
    ranking["direct_traits"] = [chosen_directly[name] for name in ranking["genotype"]]
    tables = {
        "recommended": shortlist(pool, ranking),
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

"""Limits on traits, which cull under every strategy."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses.select.pool import Pool
from gxebridge.analyses.wording import counted
from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes

Draws = Mapping[str, np.ndarray]  # by trait, the genetic values (genotypes, draws) in its own units


def meets_limits(pool: Pool, draws: Draws) -> np.ndarray:
    """(genotypes, draws), or (genotypes, 1) if there is no limit."""
    meets = np.ones((len(pool.values), 1), dtype=bool)
    for limit in pool.goal.limits:
        meets = meets & limit.is_met(draws[limit.trait], _checks(pool))
    return meets


def _checks(pool: Pool) -> np.ndarray:
    return np.flatnonzero(~pool.candidates)


def _as_one_draw(values: pd.DataFrame) -> Draws:
    return {trait: values[[trait]].to_numpy() for trait in values}


def culled(pool: Pool, values: pd.DataFrame, notes: Notes) -> Pool:
    """The pool in which no genotype can be selected whose `values` miss a limit."""
    for limit in pool.goal.limits:
        if limit.share and pool.candidates.all():
            raise InputError(f"The limit on {limit.trait!r} is relative to the checks, but none has every trait.")
    meets = pd.Series(meets_limits(pool, _as_one_draw(values))[:, 0], pool.values.index)
    left = (meets & pool.candidates).sum()
    if not left:
        limits = listing(map(str, pool.goal.limits), quote=False)
        raise InputError(f"No candidate meets all the limits: {limits}. Check their units, or loosen them.")
    if left < pool.count:
        notes.warn(f"The limits leave only {counted(left, 'candidate')}, so fewer than {pool.count} are selected.")
    return replace(pool, meets_limits=meets)


def thresholds(pool: Pool, values: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    """Each genotype against each limit, with the chance that its true value meets it."""
    parts = []
    for limit in pool.goal.limits:
        estimates = _as_one_draw(values)[limit.trait]
        columns = {
            "genotype": values.index,
            "trait": limit.trait,
            "side": limit.side,
            "threshold": limit.threshold(estimates, _checks(pool)).item(),
            "value": estimates[:, 0],
            "meets": limit.is_met(estimates, _checks(pool))[:, 0],
            "p_meets": limit.is_met(draws[limit.trait], _checks(pool)).mean(axis=1),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)

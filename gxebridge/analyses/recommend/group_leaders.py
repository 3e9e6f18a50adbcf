"""The best genotypes in each group of sites."""

import numpy as np
import pandas as pd

from gxebridge.analyses.recommend.decisions import Judge
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import RELEASE
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance
from gxebridge.errors import listing
from gxebridge.numerics.estimates import hpd


def leaders(effects: Effects, groups: pd.DataFrame, judge: Judge, rng: np.random.Generator) -> pd.DataFrame:
    """The current genotypes' values at each group's sites, over the years, from the best down."""
    model, rule = effects.model, judge.rule
    sites = model.plots["site"].cat.categories[model.levels_of_environments("site")]
    group_of_environment = groups.set_index("site")["group"][sites].to_numpy()
    parts = []
    for group in np.unique(group_of_environment):
        environments = np.flatnonzero(group_of_environment == group)
        values = effects.lasting_values(environments, rng)
        lower, upper = hpd(values).T
        is_there = np.isin(model.plots["environment"].cat.codes, environments)
        trials = model.plots[is_there].groupby("genotype", observed=True)["environment"].nunique().rename(str)
        table = pd.DataFrame({"group": group, "genotype": model.genotypes, "mean": values.mean(axis=1)})
        table = table.assign(lower=lower, upper=upper, p_best=rule.p_among_the_best(values, judge.rivals, 1))
        table["p_beats_check"] = np.where(model.genotypes.isin(rule.checks), np.nan, judge.p_beats_check(values))
        table["environments"] = trials.reindex(model.genotypes, fill_value=0).to_numpy()
        parts.append(table[judge.rivals].sort_values("mean", ascending=rule.sign < 0))
    return pd.concat(parts, ignore_index=True)


def findings(groups: pd.DataFrame, table: pd.DataFrame, decisions: pd.DataFrame, drop_below: float) -> list[str]:
    released = decisions.loc[(decisions["zone"] == ALL) & (decisions["decision"] == RELEASE), "genotype"]
    lines = [
        f"The sites fall into {groups['group'].nunique()} groups that rank the genotypes differently, year after year."
    ]
    for group, own in table.groupby("group"):
        sites = listing(groups.loc[groups["group"] == group, "site"], 8, quote=False)
        best = own.loc[own["p_best"].idxmax()]
        line = f"Group {group} ({sites}): {best['genotype']} is most likely the best ({chance(best['p_best'])})"
        if not np.isnan(best["p_beats_check"]):
            line += f", and the chance that it beats the best check there is {chance(best['p_beats_check'])}"
        failing = own.loc[own["genotype"].isin(released) & (own["p_beats_check"] < drop_below), "genotype"]
        lines.append(
            f"{line}." + f" The release of {listing(failing, quote=False)} does not hold there." * (len(failing) > 0)
        )
    return lines

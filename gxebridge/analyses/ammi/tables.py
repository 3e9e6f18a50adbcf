"""The tables of an AMMI analysis, and what they say."""

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.ammi.fit import KINDS, AmmiFit, draws_of, interaction_draws, levels_of, model_behind
from gxebridge.analyses.anova import INTERACTION
from gxebridge.analyses.common import Tables
from gxebridge.analyses.wording import interval
from gxebridge.errors import listing
from gxebridge.models.ammi import AmmiModel
from gxebridge.numerics.estimates import ESTIMATE, estimates
from gxebridge.results.draws import estimate_table, is_established

RULE_AXES = 2  # that the rule for stability looks at


def shares(fit: AmmiFit) -> dict[str, np.ndarray]:
    squares = draws_of(fit, "singular_value") ** 2
    return {f"share[{k + 1}]": own for k, own in enumerate(squares / squares.sum(axis=0))}


def all_estimates(fit: AmmiFit) -> pd.DataFrame:
    """Of the parameters, then the shares, then the interaction in each cell."""
    derived = shares(fit)
    cells = np.indices(model_behind(fit).shape).reshape(2, -1)
    values = np.concatenate([estimates(own) for _, own in interaction_draws(fit, *cells)])
    names = [f"interaction[{g}, {e}]" for g in levels_of(fit, "genotype") for e in levels_of(fit, "environment")]
    parts = [fit.summary(), estimate_table(np.array(list(derived.values())), list(derived))]
    return pd.concat([*parts, pd.DataFrame(values, names, list(ESTIMATE))])


def tables_of(fit: AmmiFit, estimated: pd.DataFrame, *, interacts: bool) -> Tables:
    """Among many cells some stand out by chance. So none counts unless the trial as a whole `interacts`."""
    model = model_behind(fit)
    levels = {kind: levels_of(fit, kind) for kind in KINDS}
    axes = range(1, model.axes + 1)
    cells_start = model.size + model.axes
    parts = model.parts | {"share": slice(model.size, cells_start), "cells": slice(cells_start, None)}

    def labelled(names: list[str], columns: list[str], keys: list[tuple[object, ...]]) -> pd.DataFrame:
        return pd.DataFrame(keys, columns=columns).join(
            pd.concat([estimated.iloc[parts[n]] for n in names], ignore_index=True)
        )

    parameters = ["singular_value", "share"]
    by_axis = labelled(parameters, ["axis", "parameter"], [(k, name) for name in parameters for k in axes])
    effects = labelled(
        ["mean", *KINDS], ["kind", "level"], [("mean", "all"), *((kind, n) for kind in KINDS for n in levels[kind])]
    )
    scores = labelled(
        [f"{kind}_score" for kind in KINDS],
        ["kind", "level", "axis"],
        [(kind, name, k) for kind in KINDS for k in axes for name in levels[kind]],
    )
    cells = labelled(["cells"], list(KINDS), [(g, e) for g in levels["genotype"] for e in levels["environment"]])
    cells = cells.assign(plots=model.counts.ravel().astype(int), adapted=interacts & (cells["lower"] > 0))
    tables = {"axes": by_axis.sort_values("axis", kind="stable", ignore_index=True), "effects": effects}
    tables |= {
        "scores": scores,
        "stability": _stability(effects, scores, cells, interacts=interacts),
        "adaptations": cells,
    }
    if model.error_variance is None:
        tables["variances"] = labelled(["sigma2"], ["component"], [("residual",)])
    return tables


def _stability(effects: pd.DataFrame, scores: pd.DataFrame, cells: pd.DataFrame, *, interacts: bool) -> pd.DataFrame:
    parts = []
    for kind in KINDS:
        own = effects[effects["kind"] == kind].set_index("level")
        leading = scores[(scores["kind"] == kind) & (scores["axis"] <= RULE_AXES)]
        columns = {
            "effect": own["median"],
            "above_mean": own["lower"] > 0,
            "stable": ~(interacts & is_established(leading)).groupby(leading["level"]).any(),
            "interaction_sd": np.sqrt((cells["mean"] ** 2).groupby(cells[kind]).mean()),
            "clear_interactions": (interacts & is_established(cells)).groupby(cells[kind]).sum(),
        }
        parts.append(pd.DataFrame(columns).loc[own.index].sort_values("effect", ascending=False))
    return pd.concat(parts, keys=KINDS, names=["kind", "level"]).reset_index()


def classical(model: AmmiModel, anova: pd.DataFrame) -> pd.DataFrame:
    """The ANOVA with its interaction split over the least-squares axes, on Gollob's (1968) degrees of freedom."""
    values = model.least_squares.singular_values
    sources = anova.set_index("source")
    axis = np.arange(1, len(values) + 1)
    total = sources["ss"].get(INTERACTION, 0.0)
    share = values**2 / (values @ values) if total else np.zeros(len(values))
    rows = pd.DataFrame(
        {"source": [f"PC{k}" for k in axis], "df": sum(model.shape) - 1 - 2 * axis, "ss": total * share}
    )
    error_ms = model.error_variance or np.nan
    error_df = 1e9
    if "residual" in sources.index:
        error_ms, error_df = sources.loc["residual", ["ms", "df"]]
    rows["ms"] = rows["ss"] / rows["df"]
    rows["f"] = rows["ms"] / error_ms
    rows = rows.assign(p=special.fdtrc(rows["df"], error_df, rows["f"]), singular_value=values, share=share)
    last = anova["source"] == "residual"
    return pd.concat([anova[~last], rows, *([anova[last]] if last.any() else [])], ignore_index=True)


def findings(tables: Tables) -> list[str]:
    share = tables["axes"][tables["axes"]["parameter"] == "share"]
    lines = []
    if len(share) > 1:
        first, second = (interval(share.iloc[k], ".0%") for k in range(2))
        lines.append(
            f"Of the interaction on the {len(share)} fitted axes, the first holds {first}, the second {second}."
        )
    genotypes = tables["stability"][tables["stability"]["kind"] == "genotype"]
    good = genotypes[genotypes["stable"] & genotypes["above_mean"]]["level"]
    which = "the first two axes" if len(share) > 1 else "the one axis"
    lines.append(
        f"{genotypes['stable'].sum()} of {len(genotypes)} genotypes are stable, with intervals that cover zero on "
        + f"{which}. Of those, {listing(good, quote=False) or 'none'} {'are' if len(good) > 1 else 'is'} clearly above "
        + "the trial mean."
    )
    doubtful = (genotypes["stable"] & (genotypes["clear_interactions"] > 0)).sum()
    if doubtful:
        lines[-1] += f" By all axes together, {doubtful} of the stable ones still clearly interact with an environment."
    adapted = tables["adaptations"].query("adapted").sort_values("median", ascending=False)
    pairs = [f"{row.genotype} in {row.environment}" for row in adapted.itertuples()]
    lines.append(
        f"Specific adaptations, from the largest: {listing(pairs, 4, quote=False)}."
        if pairs
        else "No specific adaptation is established."
    )
    return lines

"""The report on a release decision."""

import pandas as pd

from gxebridge.analyses.recommend.rule import ADVANCE, RELEASE
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance, counted
from gxebridge.errors import listing
from gxebridge.report import (
    anova,
    field_maps,
    page,
    recommend_indices,
    recommend_methods,
    recommend_where_figures,
    sampled,
)
from gxebridge.report import recommend_committee as committee
from gxebridge.report import recommend_figures as figures
from gxebridge.report import recommend_where as where
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.recommend_rows import PREDICTED, Tables
from gxebridge.results.result import Result

TITLE = "Release decision"
SIGNED = True
TABLES = (
    "decisions",
    "pairwise",
    "stability",
    "gge",
    "winners",
    "variances",
    "thresholds",
    "sensitivity",
    "scenarios",
    "adjusted_means",
    "by_year",
    "by_site",
    "field",
    "predictions",
    "genetic_correlations",
    "adjustments",
    "interaction_models",
    "covariate_shares",
    "site_groups",
    "group_leaders",
    *anova.TABLES,
    *sampled.TABLES,
)
FIGURES = {
    "ranking": figures.ranking,
    "zones": figures.zones,
    "fields": field_maps.fields,
    "pairwise": figures.pairwise,
    "raw_means": figures.raw_means,
    "stability": figures.stability,
    "which_won_where": figures.which_won_where,
    "site_groups": recommend_where_figures.site_groups,
    "genetic_correlations": recommend_where_figures.genetic_correlations,
    "fast": recommend_indices.fast,
    "waasb": recommend_indices.waasb,
}
methods = recommend_methods.methods
_MOST_CHANGES = 25
_INDICES = {"fast": "op", "waasb": "waasb"}  # the figure, and a measure that it needs
_REFITS = {"residual model": "with the other residual model", "prior": "with another prior"}


def _changes(result: Result, clear: pd.DataFrame) -> pd.DataFrame:
    options = result.provenance["options"]
    selections = {"top": f"top {options['top']}", RELEASE: "released", ADVANCE: "advanced"}
    rows = []
    for (scenario, zone, selection), own in clear.groupby(["scenario", "zone", "selection"], sort=False):
        limits = [options["release_at"]] if selection == RELEASE else []
        row = {"scenario": scenario, "zone": zone, "selection": selections[selection]}
        for change, moves in own.groupby("change"):
            texts = [
                f"{move.genotype} ({chance(move.p_main, limits)} → {chance(move.p_scenario, limits)})"
                for move in moves.itertuples()
            ]
            row[change] = listing(texts, 2, quote=False)
        rows.append(row)
    return pd.DataFrame(rows)


def _sensitivity(result: Result, tables: Tables) -> Section:
    section = Section("Does the decision hold?")
    if "scenarios" not in tables:
        section.parts.append("This was not examined: the refits were switched off.")
        return section
    ways = [_REFITS.get(kind, f"without each {kind} in turn") for kind in tables["scenarios"]["kind"].unique()]
    section.parts.append(
        f"The model was fitted {counted(tables['scenarios']['scenario'].nunique(), 'more time')}: {'; '.join(ways)}. "
        f"The top {result.provenance['options']['top']} are the genotypes most likely to be in it. A change is listed "
        "if it exceeds the refit's Monte Carlo error."
    )
    changes = tables.get("sensitivity", pd.DataFrame(columns=["clear"]))
    if not changes["clear"].any():
        section.parts.append("No genotype clearly enters or leaves the selection.")
        return section
    table = _changes(result, changes[changes["clear"]])
    headers = {"scenario": "Refit", "zone": "Zone", "selection": "Selection", "enters": "Enters", "leaves": "Leaves"}
    caption = "In brackets: the probability, in the main fit and in the refit, of being chosen or of beating the check."
    overall = table[table["zone"] == ALL].drop(columns="zone")
    first = overall.head(_MOST_CHANGES)
    section.parts.append(page.table(first, headers, caption) if len(first) else "Overall, nothing changes.")
    if len(first) < len(table):
        section.parts.append(page.table(table, headers, f"All {len(table)} changes, zone by zone.", folded=True))
    return section


def _validity(tables: Tables) -> Section:
    table = tables["environments"].dropna(axis=1, how="all")
    headers = {"environment": "Environment", "zone": "Zone", "genotypes": "Genotypes", "plots": "Plots"}
    headers |= {"lost": "Lost plots", "mean": "Mean", "cv": "CV, %", "lsd": "LSD, 5%", "heritability": "Heritability"}
    caption = "Each trial on its own. The CV is that of its classical analysis."
    if "heritability" in table:
        caption += (
            " The LSD and the heritability are those of its genotype means, adjusted as in the model for blocks, field "
            "trend and covariates. Where heritability is low, the trial says little."
        )
    section = Section("Were the trials sound?", [page.table(table, headers, caption, folded=len(table) > 40)])
    if len(table) == 1:
        return section
    if "heritability" in table:
        summary = f"Over {len(table)} environments, the median CV is {table['cv'].median():.1f}% and the median "
        summary += f"heritability {table['heritability'].median():.2f}. Lost plots: {table['lost'].sum():,}."
        section.parts.insert(0, summary)
    grown = table["genotypes"].sum()
    possible = len(table) * (tables["decisions"].query(f"zone == {ALL!r}")["environments"] > 0).sum()
    tested = f"{grown:,} of {possible:,} combinations of genotype and environment were tested."
    if grown < possible:
        tested += " The model predicts the rest, which are white under “Who was tested where”."
    section.parts.append(tested)
    return section


def _winners(winners: pd.DataFrame) -> page.Table:
    shown = winners.assign(**winners.filter(like="p_best").map(chance))
    shown["genotype"] = (shown["genotype"] + PREDICTED).where(winners["predicted"], shown["genotype"])
    headers = {"environment": "Environment", "best_grown": "Best of those grown there", "p_best_grown": "Chance"}
    if not winners["best_grown"].equals(winners["genotype"]) or winners["p_best_grown"].isna().any():
        headers |= {"genotype": "Best of all", "p_best": "Chance"}
    key = f" {PREDICTED} Predicted: not grown there." if winners["predicted"].any() else ""
    return page.table(shown, headers, f"Winners, on all axes.{key}", folded=True)


def _stability(trait: str, tables: Tables) -> list[Section]:
    if "stability" not in tables:
        return []
    keys = {"genotype": "Genotype", "parameter": "Measure"}
    measures = sampled.estimates(tables["stability"], keys, "All measures.", folded=True)
    who_won: list[page.Part] = [FigureOf("which_won_where", trait), _winners(tables["winners"])]
    parameters = set(tables["stability"]["parameter"])
    indices = [FigureOf(figure, trait) for figure, needed in _INDICES.items() if needed in parameters]
    return [Section("Stability, and who won where", [FigureOf("stability", trait), *indices, measures, *who_won])]


def _zones(result: Result, trait: str, decisions: pd.DataFrame) -> list[Section]:
    zones = decisions["zone"].unique()[1:]
    if len(zones) < 2:
        return []
    tables = [table for zone in zones for table in committee.in_a_zone(result, decisions, zone)]
    return [Section("Zone by zone", [FigureOf("zones", trait), *tables])]


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    classical = page.table(anova.tests(tables["anova"]), anova.COLUMNS, "The classical ANOVA, with all effects fixed.")
    return [
        committee.the_decision(result, trait, tables),
        *where.which_variety_where(result, trait, tables),
        *_zones(result, trait, tables["decisions"]),
        *committee.the_record(result, trait, tables),
        *where.the_interaction(result, trait, tables),
        *committee.the_predictions(tables),
        _validity(tables),
        *committee.the_field(trait, tables),
        *committee.the_adjustments(tables),
        Section("Beside the classical analysis", [FigureOf("raw_means", trait), classical]),
        _sensitivity(result, tables),
        Section("Head to head", [FigureOf("pairwise", trait)]),
        *_stability(trait, tables),
    ]


def scope(result: Result) -> str:
    """What the decision rests on, for the head of the page."""
    tables = result.tables
    decisions = tables["decisions"]
    genotypes = decisions.loc[decisions["environments"] > 0, "genotype"].nunique()
    text = f"{counted(genotypes, 'genotype')} in {counted(tables['environments']['environment'].nunique(), 'trial')}"
    if "by_year" in tables:
        text += f", over {counted(tables['by_year']['year'].nunique(), 'year')}"
    return f"{text}."

"""The report on a release decision."""

import pandas as pd

from gxebridge.analyses.recommend.rule import ADVANCE, RELEASE
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance, counted
from gxebridge.errors import listing
from gxebridge.report import anova, field_maps, page, sampled
from gxebridge.report import recommend_committee as committee
from gxebridge.report import recommend_figures as figures
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.recommend_committee import Tables
from gxebridge.results.result import Result

TITLE = "Release decision"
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
}
_MOST_CHANGES = 25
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
    caption = "Each trial by its own classical analysis."
    if "heritability" in table:
        caption += " Heritability is that of its genotype means. Where it is low, the trial says little."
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
    shown["genotype"] = (shown["genotype"] + figures.PREDICTED).where(winners["predicted"], shown["genotype"])
    headers = {"environment": "Environment", "best_grown": "Best of those grown there", "p_best_grown": "Chance"}
    if not winners["best_grown"].equals(winners["genotype"]) or winners["p_best_grown"].isna().any():
        headers |= {"genotype": "Best of all", "p_best": "Chance"}
    key = f" {figures.PREDICTED} Predicted: not grown there." if winners["predicted"].any() else ""
    return page.table(shown, headers, f"Winners, on all axes.{key}", folded=True)


def _stability(trait: str, tables: Tables) -> list[Section]:
    if "stability" not in tables:
        return []
    keys = {"genotype": "Genotype", "parameter": "Measure"}
    measures = sampled.estimates(tables["stability"], keys, "All measures.", folded=True)
    who_won: list[page.Part] = [FigureOf("which_won_where", trait), _winners(tables["winners"])]
    return [Section("Stability, and who won where", [FigureOf("stability", trait), measures, *who_won])]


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
        *_zones(result, trait, tables["decisions"]),
        *committee.the_record(result, trait, tables),
        *committee.the_predictions(tables),
        _validity(tables),
        *committee.the_field(trait, tables),
        Section("Beside the classical analysis", [FigureOf("raw_means", trait), classical]),
        _sensitivity(result, tables),
        Section("Head to head", [FigureOf("pairwise", trait)]),
        *_stability(trait, tables),
    ]


def methods(result: Result) -> list[Section]:
    options, components = result.provenance["options"], result.tables["variances"]["component"]
    terms = dict.fromkeys(name.partition("[")[0].replace(":", " × ") for name in components)
    model = f"Environments are fixed. These are random: {', '.join(term for term in terms if term != 'residual')}. "
    by_environment = components.str.startswith("residual[").any()
    model += "Each environment has its own error variance." if by_environment else "All plots share one error variance."
    if options["kinship"]:
        model += f" The genotype effects are related by the given {options['kinship']}."
    values = (
        "A genotype's value in a zone is the mean of that zone's environments, plus its own effect and its "
        "interaction with the zone. Overall, the zones weigh alike. In a new trial each genotype gets fresh "
        "interactions. Probabilities are shares of the draws; the steadiest have the least ecovalence."
    )
    parts = sampled.methods(result, [model, values])
    for trait in result.provenance["traits"]:
        table = page.of_trait(result, trait)["variances"]
        caption = f"Variances of {trait}."
        parts[0].parts.append(sampled.estimates(table, {"component": "Variance"}, caption, folded=len(table) > 8))
    return parts

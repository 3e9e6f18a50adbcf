"""Which variety where: by zone, by group of sites and in untried environments, and what the interaction follows."""

import pandas as pd

from gxebridge.analyses.recommend import explanation
from gxebridge.analyses.recommend.rule import CHECK, NO_ADVICE, NOT_CURRENT
from gxebridge.analyses.trial_model.patterns import COVARIATES, FACTORS, SIMPLE, SLOPES
from gxebridge.analyses.wording import chance
from gxebridge.report import page, sampled, wide
from gxebridge.report import recommend_rows as rows
from gxebridge.report.page import FigureOf, Part, Section
from gxebridge.report.recommend_methods import interaction_of
from gxebridge.report.recommend_rows import PREDICTED, Tables
from gxebridge.results.result import Result

_CONTENDERS = 10
_BEST = 5  # genotypes in a group of sites, or in an environment without plots
_MOST_OPEN = 20  # rows of a table that is not folded
_MOST_PAIRS = 200  # beyond which the correlations are left to the spreadsheet
_ASSUMPTIONS = {
    SIMPLE: "Each zone, site, year or trial changes the ranking in a way of its own",
    SLOPES: "Some genotypes gain more than others from a good environment",
    FACTORS: "Some environments rank the genotypes alike",
    COVARIATES: "Genotypes differ in how they respond to the measured conditions",
}


def _by_zone(decisions: pd.DataFrame) -> list[page.Table]:
    zones = decisions["zone"].unique()[1:]
    if len(zones) < 2 or decisions["decision"].isin([NO_ADVICE, NOT_CURRENT, CHECK]).all():
        return []
    overall = rows.with_the_chosen(rows.in_zone(decisions), _CONTENDERS)
    entries = overall[overall["decision"] != CHECK]
    cells = decisions["decision"].where(decisions["environments"] > 0, decisions["decision"] + PREDICTED)
    grid = decisions.assign(cell=cells).pivot(index="genotype", columns="zone", values="cell")
    grid = grid.loc[entries["genotype"], zones]
    caption = "The decision on the contenders in each zone."
    if grid.stack().str.endswith(PREDICTED).any():
        caption += f" {PREDICTED} Predicted: not grown there."
    return wide.tables(entries, {"genotype": "Genotype", "decision": "Overall"}, grid, caption)


def _sites(groups: pd.DataFrame) -> page.Table:
    sites = groups["site"].astype(str) + " (" + groups["probability"].map(chance) + ")"
    table = sites.groupby(groups["group"]).agg(", ".join).rename("sites").reset_index()
    caption = "In brackets: the probability that a site belongs to its group, and not to another."
    return page.table(table, {"group": "Group", "sites": "Sites"}, caption)


def _group_leaders(table: pd.DataFrame) -> list[page.Table]:
    shown = table.dropna(axis=1, how="all").assign(genotype=rows.marked(table))
    shown = shown.assign(**shown.filter(like="p_").map(chance))
    headers = {"group": "Group", "genotype": "Genotype", "mean": "Value", "lower": "95% from", "upper": "to"}
    headers |= {"environments": "Trials", "p_best": "Is the best", "p_beats_check": "Beats best check"}
    likeliest = table.groupby("group")["p_best"].idxmax()
    first = shown[(table.groupby("group").cumcount() < _BEST) | table.index.isin(likeliest)]
    caption = "The best genotypes at each group's sites, over the years. Percentages are probabilities."
    if (table["environments"] == 0).any():
        caption += f" {PREDICTED} Predicted: not grown there."
    tables = [page.table(first, headers, caption)]
    if len(first) < len(shown):
        tables.append(page.table(shown, headers, "All current genotypes in each group.", folded=True))
    return tables


def _groups(trait: str, tables: Tables) -> list[Part]:
    if "site_groups" not in tables:
        return ["Groups of sites were not looked for. That needs the same sites in more than one year."]
    if "group_leaders" not in tables:
        return [
            "No groups of sites were found that rank the genotypes differently year after year. That is no proof that "
            "there are none: with few sites, or few years at each, even a strong pattern can't be told from chance."
        ]
    groups = tables["site_groups"]
    found = (
        f"The sites fall into {groups['group'].nunique()} groups that rank the genotypes differently, year after year. "
        "The groups come from the results alone. The rule decides for a group only once it is made a zone."
    )
    return [found, _sites(groups), *_group_leaders(tables["group_leaders"]), FigureOf("site_groups", trait)]


def _without_plots(tables: Tables) -> pd.DataFrame:
    """The predictions for environments that have only covariates."""
    predictions = tables.get("predictions", pd.DataFrame(columns=["environment"]))
    return predictions[~predictions["environment"].isin(tables["environments"]["environment"].astype(str))]


def _untried(result: Result, trait: str, tables: Tables) -> list[Part]:
    predictions = _without_plots(tables)
    if predictions.empty:
        return []
    overall = rows.in_zone(tables["decisions"])
    current = predictions[predictions["genotype"].isin(overall.loc[overall["decision"] != NOT_CURRENT, "genotype"])]
    is_lowered = trait in result.provenance["options"]["lower"]
    ordered = current.sort_values(["environment", "mean"], ascending=[True, is_lowered])
    is_check = ordered["genotype"].isin(result.provenance["options"]["check"])
    is_shown = (ordered.groupby("environment").cumcount() < _BEST) | is_check
    best = ordered.assign(genotype=ordered["genotype"].mask(is_check, ordered["genotype"] + " (check)"))[is_shown]
    if interaction_of(tables["variances"]) == COVARIATES:
        text = "Environments that have no plots are predicted from their covariates."
    else:
        text = "The model in use leaves the covariates out, so they don't shape the predictions for environments "
        text += "that have no plots."
    text += " Nothing tells how good such an environment is, so compare the genotypes within it."
    headers = {"environment": "Environment", "genotype": "Genotype", "mean": "Predicted", "lower": "95% from"}
    caption = "The best genotypes in each environment without plots. The spreadsheet has all."
    return [text, page.table(best, headers | {"upper": "to"}, caption, folded=len(best) > _MOST_OPEN)]


def which_variety_where(result: Result, trait: str, tables: Tables) -> list[Section]:
    if len(tables["environments"]) == 1:
        return []
    parts = [*_by_zone(tables["decisions"]), *_groups(trait, tables), *_untried(result, trait, tables)]
    return [Section("Which variety where", parts)]


def _models(result: Result, tables: Tables) -> list[Part]:
    used = interaction_of(tables["variances"])
    in_use = f"The model in use is “{used}”: {_ASSUMPTIONS[used].lower()}."
    if "interaction_models" not in tables:
        is_asked = result.provenance["options"]["interaction"] != "auto"
        why = "It was set in advance, and" if is_asked else "These data allow no fair test, so it was"
        return [f"{in_use} {why} not compared with others."]
    table = tables["interaction_models"]
    hidden = "Some results were" if _without_plots(tables).empty else "Whole environments were"
    verdict = f"{'None did' if used == SIMPLE else 'The best did'} clearly better than the simple one."
    text = f"{hidden} hidden in turn, and each model had to predict them from the rest. {verdict} {in_use}"
    change = table["rmse"] / table.loc[table["model"] == SIMPLE, "rmse"].item() - 1
    shown = table.assign(
        assumes=table["model"].map(_ASSUMPTIONS),
        change=[f"{abs(own):.1%} {'less' if own < 0 else 'more'}" for own in change],
        chosen=table["chosen"].map({True: "yes", False: ""}),
    )
    shown.loc[shown["model"] == SIMPLE, "change"] = ""
    headers = {"model": "Model", "assumes": "What it assumes", "rmse": "Typical error", "change": "Against simple"}
    headers |= {"r": "Agreement", "chosen": "Used"}
    caption = (
        "The typical error is the root mean square. Agreement is the correlation of predicted with measured within an "
        "environment, where 1 is perfect. The simple model is left only for a gain that is beyond chance."
    )
    return [text, page.table(shown, headers, caption)]


def _covariates(tables: Tables) -> list[Part]:
    if "covariate_shares" not in tables:
        return []
    table = tables["covariate_shares"]
    shown = table.assign(**table[["share", "shuffled"]].map("{:.0%}".format), p=table["p"].map(page.p_cell))
    headers = {"covariate": "Covariate", "share": "Explains", "shuffled": "The best by chance", "p": "p"}
    caption = (
        "Each covariate's share of the interaction, taken alone, so the shares don't add up. The best of several "
        "always explains something: p is how often the best did as well when the environments were shuffled."
    )
    return [explanation.findings(table), page.table(shown, headers, caption, folded=len(table) > _MOST_OPEN)]


def _correlations(trait: str, tables: Tables) -> list[Part]:
    if "genetic_correlations" not in tables:
        return []
    table, figure = tables["genetic_correlations"], FigureOf("genetic_correlations", trait)
    if len(table) > _MOST_PAIRS:
        return [figure]
    pairs = {"environment": "Environment", "other": "With"}
    return [figure, sampled.estimates(table, pairs, "The genetic correlations, pair by pair.", folded=True)]


def the_interaction(result: Result, trait: str, tables: Tables) -> list[Section]:
    if len(tables["environments"]) == 1:
        return []
    parts = [*_models(result, tables), *_covariates(tables), *_correlations(trait, tables)]
    return [Section("Why the ranking changes between trials", parts)]

"""The report on a multi-trait selection."""

from typing import Any

import pandas as pd

from gxebridge.analyses.select.findings import basis, ignored_weights, losses, signed
from gxebridge.analyses.select.graphical import COMMUNALITY
from gxebridge.analyses.select.linear_indices import ECONOMIC
from gxebridge.analyses.select.strategies import TITLES
from gxebridge.analyses.wording import chance, p_text
from gxebridge.report import blup, page, sampled
from gxebridge.report import select_factors as factors
from gxebridge.report import select_figures as figures
from gxebridge.report.page import FigureOf, Section
from gxebridge.results.result import Result

TITLE = "Multi-trait selection"
TABLES = (
    "recommended",
    "ranking",
    "gains",
    "direct",
    "coincidence",
    "spearman",
    "trait_correlations",
    "skipped",
    "heritabilities",
    "adequacy",
    "eigenvalues",
    "loadings",
    "scores",
    "index_weights",
    "joint_values",
    "thresholds",
    "convergence",
    *blup.TABLES,
)
JOINT = True
FIGURES = {
    "worth": figures.worth,
    "gains": figures.gains,
    "probabilities": figures.probabilities,
    "coincidence": figures.coincidence,
    "correlations": figures.correlations,
    "scree": factors.scree,
    "loadings": factors.loadings,
    "quadrants": factors.quadrants,
}
_RANKING = {
    "rank": "Rank",
    "genotype": "Genotype",
    "value": "Value",
    "lower": "95% from",
    "upper": "to",
    "selected": "Selected",
    "check": "Check",
    "culled": "Culled",
    "direct_traits": "Traits selected for directly",
    "p_selected": "Probability",
    "group": "Scott-Knott group",
    "quadrant_one": "Times in quadrant I",
}
_RULES = {
    "economic": "the sum of price × genetic value, less the candidates' mean. The values come from one Bayesian model "
    "of all traits, with a free covariance between them in each genetic term and in the error.",
    "desired_gains": "the same values, weighted so that the expected gains are in the desired proportions (Pesek and "
    "Baker 1969). The largest is best.",
    "mulamba_mock": "the weighted sum of a genotype's ranks in the traits' BLUPs. The smallest is best.",
    "mulamba_mock_cvg": "the same, with each trait's coefficient of genetic variation as its weight.",
    "fai_blup": "closeness, in factor scores of the BLUPs, to the best ideotype, as a share of the closeness to all "
    "ideotypes. The largest is best.",
    "mgidi": "the distance, in those scores, to the ideotype that is best in every trait. The smallest is best.",
    "mtsi": "MGIDI's distance, on each trait's blend of performance and stability (WAASBY), to an ideotype with 100 in "
    "all. The smallest is best.",
    "z_index": "the sum of the plots' values, standardised within blocks. The largest is best, and the genotypes of "
    "one Scott-Knott group do not differ at 5%.",
    "graphical": "the sum of factor scores of the individual heritabilities, among the genotypes most often in "
    "quadrant I. It follows Agronomy 13:2033 (2023), doi:10.3390/agronomy13082033.",
}


def _recommended(table: pd.DataFrame, weights: dict[str, float]) -> Section:
    traits = list(table["trait"].unique())
    genotypes = table.drop_duplicates("genotype")
    references = table.drop_duplicates("trait")
    # The columns go by position, as a trait may have any name.
    listed = pd.DataFrame(table["value"].to_numpy().reshape(-1, len(traits))).assign(
        place=genotypes["place"].astype(str).to_numpy(),
        genotype=genotypes["genotype"].to_numpy(),
        chance=genotypes["p_selected"].map(chance).to_numpy(),
    )
    method = table["method"].iloc[0]
    of_the_index = {}
    if "index" in table:
        of_the_index = {"index": "Worth" if method == ECONOMIC else "Index", "lower": "95% from", "upper": "to"}
        listed = listed.assign(**{name: genotypes[name].to_numpy() for name in of_the_index})
    means = pd.DataFrame(references[["candidates_value", "checks_value"]].to_numpy().T)
    means = means.assign(genotype=["Candidates' mean", "Checks' mean"]).dropna()
    positions: dict[Any, str] = dict(enumerate(traits))
    headers = {"place": "Place", "genotype": "Genotype"} | of_the_index | positions
    headers |= {"chance": "Probability of deserving it"}
    caption = f"Genetic values of the genotypes to keep, by {basis(method, weights)}."
    if method == ECONOMIC:
        caption += " Worth is the money above the candidates' mean, at your prices."
    section = Section("Recommended", [page.table(pd.concat([listed, means]), headers, caption)])
    if of_the_index:
        section.parts.append(FigureOf("worth"))
    return section


def _index_weights(table: pd.DataFrame) -> page.Table:
    headers = {"method": "Index", "trait": "Trait", "weight": "Weight of a unit", "desired": "Desired gain"}
    shown = table.assign(method=table["method"].map(TITLES)).dropna(axis=1, how="all")
    caption = "What each index's selection is expected to gain over the candidates' mean, in the traits' own units."
    return page.table(shown, headers | {"gain": "Expected gain"}, caption)


def _limits(table: pd.DataFrame) -> Section:
    headers = {"genotype": "Genotype", "trait": "Trait", "side": "Must be", "threshold": "Limit"}
    headers |= {"value": "Genetic value", "p_meets": "Probability of meeting it"}
    missed = table[~table["meets"]].sort_values("p_meets", ascending=False)
    if missed.empty:
        return Section("Limits", ["Every genotype meets the limits."])
    shown = missed.assign(p_meets=missed["p_meets"].map(chance))
    caption = "The genotypes that miss a limit, from the nearest miss down."
    return Section("Limits", [page.table(shown, headers, caption, folded=len(missed) > 20)])


def _associations(table: pd.DataFrame) -> Section:
    headers = {"x": "Trait", "y": "With", "genetic": "Genetic", "blup": "Of BLUPs"}
    headers |= {"heritability": "Of individual heritabilities", "heritability_p": "Its p"}
    caption = (
        "Correlations between traits. The genetic one discounts the errors that two traits share in a plot. It is "
        "imprecise where heritability is low, and can then lie beyond ±1."
    )
    shown = table.assign(heritability_p=table["heritability_p"].map(page.p_cell))
    return Section("How the traits go together", [page.table(shown, headers, caption, folded=len(table) > 12)])


def _kept(ranking: pd.DataFrame) -> page.Table:
    cells = ranking["rank"].astype(str) + ranking["selected"].map({True: " ✓", False: ""})
    wide = ranking.assign(cell=cells).pivot(index="genotype", columns="method", values="cell")
    merit = ranking[ranking["method"] != "graphical"].groupby("genotype")
    summary = merit.agg(times=("selected", "sum"), rank=("rank", "mean"), check=("check", "any"))
    table = wide.join(summary).sort_values(["times", "rank"], ascending=[False, True])
    table = table[table["check"] | table.index.isin(ranking.loc[ranking["selected"], "genotype"])].reset_index()
    table["genotype"] += table["check"].map({True: " (check)", False: ""})
    caption = "The rank of each genotype that some strategy keeps (✓), and of the checks."
    return page.table(table, {"genotype": "Genotype"} | TITLES, caption, folded=len(table) > 60)


def _gains(gains: pd.DataFrame, column: str, flag: str, caption: str) -> page.Table:
    cells = gains[column].map(signed) + gains[flag].map({True: " ✗", False: ""})
    wide = gains.assign(cell=cells).pivot(index="trait", columns="method", values="cell")
    headers = {"trait": "Trait", "direct": "Direct"} | TITLES
    return page.table(wide.loc[gains["trait"].unique()].reset_index(), headers, caption, folded=column == "gain")


def _gains_sections(gains: pd.DataFrame) -> list[Section]:
    section = Section("What each strategy gains", [FigureOf("gains")])
    for method, rows in gains[gains["method"] != "direct"].groupby("method", sort=False):
        if rows["loses_ground"].any():
            section.parts.append(losses(rows, TITLES[method]))
    section.parts.append(_gains(gains, "gain", "loses_ground", "Gains over the candidates' mean; ✗ marks a loss."))
    if gains["check_mean"].isna().all():
        return [section]
    caption = "Gains over the checks' mean; ✗ marks a selection that is worse than the checks."
    return [section, Section("Against the checks", [_gains(gains, "gain_over_checks", "behind_checks", caption)])]


def _graphical(tables: dict[str, pd.DataFrame]) -> Section:
    tests = tables["adequacy"].iloc[0]
    loadings = tables["loadings"]
    meaning = (
        "A genotype's individual heritability is high when its plots agree with each other, whether they are good "
        "or bad. This strategy therefore selects for consistency, not merit: judge it by its gains. "
        f"KMO = {tests['kmo']:.2f} (0.5 is the least that is adequate); Bartlett's χ² = {tests['chisq']:.1f} on "
        f"{tests['df']:.0f} df ({p_text(tests['p'])})."
    )
    wide = loadings.pivot(index="trait", columns="factor", values="loading")
    wide = wide.map(lambda loading: f"{loading:.2f}".replace("-", "−"))
    table = loadings.drop_duplicates("trait").join(wide, on="trait")
    headers = {"trait": "Trait"} | {k: f"Factor {k}" for k in wide}
    headers |= {"communality": "Communality", "explained": f"At least {COMMUNALITY}"}
    shown = page.table(table, headers, "Varimax loadings.")
    return Section(
        "Graphical analysis", [meaning, FigureOf("scree"), FigureOf("loadings"), shown, FigureOf("quadrants")]
    )


def sections(result: Result, trait: None) -> list[Section]:
    tables = result.tables
    ranking = result.tables["ranking"]
    weights = result.provenance["options"]["weights"]
    chapter = [_recommended(tables["recommended"], weights)] if "recommended" in tables else []
    if "index_weights" in tables:
        chapter[0].parts.append(_index_weights(tables["index_weights"]))
    if "thresholds" in tables:
        chapter.append(_limits(tables["thresholds"]))
    chapter.append(
        Section("Who each strategy keeps", [*ignored_weights(weights, ranking["method"].unique()), _kept(ranking)])
    )
    chapter += _gains_sections(tables["gains"])
    if ranking["p_selected"].notna().any():
        chapter.append(Section("How sure is the selection?", [FigureOf("probabilities")]))
    if "coincidence" in tables:
        chapter.append(Section("Do the strategies agree?", [FigureOf("coincidence"), FigureOf("correlations")]))
    if "trait_correlations" in tables:
        chapter.append(_associations(tables["trait_correlations"]))
    if "scores" in tables:
        chapter.append(_graphical(tables))
    rankings = Section("Full rankings")
    for method, rows in ranking.groupby("method", sort=False):
        shown = rows if "thresholds" in tables else rows.drop(columns="culled", errors="ignore")
        rankings.parts.append(page.table(shown.dropna(axis=1, how="all"), _RANKING, TITLES[method], folded=True))
    if "direct" in tables:
        direct = tables["direct"][tables["direct"]["selected"]]
        headers = {"trait": "Trait", "rank": "Rank", "genotype": "Genotype", "value": "Genetic value"}
        rankings.parts.append(page.table(direct, headers, "Direct selection on each trait.", folded=True))
    return [*chapter, Section("Genetic parameters", [blup.parameters(tables["parameters"])]), rankings]


def methods(result: Result) -> list[Section]:
    options = result.provenance["options"]
    traits = result.provenance["traits"]
    rules = [f"{TITLES[method]}: {_RULES[method]}" for method in result.tables["ranking"]["method"].unique()]
    weights = ", ".join(f"{trait} {options['weights'][trait]:g}" for trait in traits)
    gains = (
        "A gain is 100·h²·(selected mean − base)/base, from means adjusted for blocks. Checks are ranked but never "
        f"selected. Mulamba-Mock's weights, which count ranks: {weights}."
    )
    draws = (
        f"Each BLUP-based index is applied to {options['ess']:,} draws of the true genetic values, given the data and "
        "the estimated variances. A probability is the share of draws in which it selects the genotype."
    )
    of_sampling = sampled.methods(result, [])[1:] if result.fits else []
    return [*blup.methods(result), Section("Strategies", [*rules, gains, draws]), *of_sampling]

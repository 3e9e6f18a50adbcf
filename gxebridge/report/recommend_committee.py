"""The parts of a release decision's report that a committee reads first: the decisions, and the record behind them."""

import pandas as pd

from gxebridge.analyses.recommend.rule import CHECK, DROP, LIKELY, NOT_CURRENT
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance
from gxebridge.report import page, sampled, wide
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.recommend_rows import PREDICTED, Tables, in_words, in_zone, leaders, marked, with_the_chosen
from gxebridge.results.result import Result

_CONTENDERS = 10
_MOST_COLUMNS = 32
_MOST_OPEN_COLUMNS = 16
_ROWS_OF_RECORD = 25
_NO_CHECK = "−"


def _limits(result: Result) -> list[float]:
    options = result.provenance["options"]
    return [LIKELY] if options["keep"] else [options["drop_below"], options["release_at"]]


def _decisions(result: Result, table: pd.DataFrame, caption: str, *, folded: bool = False) -> page.Table:
    options = result.provenance["options"]
    shown = table.dropna(axis=1, how="all").assign(genotype=marked(table), decision=in_words(table))
    is_check = shown["decision"] == CHECK
    for name in shown.columns[shown.columns.str.startswith("p_")]:
        limits = _limits(result) if name in ("p_beats_check", "p_thresholds") else []
        shown[name] = [chance(p, limits) for p in shown[name].mask(is_check & ("check" in name or "keep" in name))]
    if "percent" in shown:
        shown["percent"] = shown["percent"].map("{:.1f}".format)
    advised = options["check"] or options["keep"] or (table["decision"] == NOT_CURRENT).any()
    headers = {"genotype": "Genotype"} | ({"decision": "Decision"} if advised else {})
    headers |= {"median": "Value", "lower": "95% from", "upper": "to", "percent": "% of checks", "raw_mean": "Raw mean"}
    headers |= {"environments": "Trials", "years": "Years", "p_top": f"In top {options['top']}"}
    headers |= {"p_keep": f"In best {options['keep']}", "p_beats_check": "Beats best check"}
    headers |= {"p_beats_check_new_site": "…in a new trial", "p_thresholds": "Meets limits"}
    headers |= {"p_stable": f"Among {options['top']} steadiest"}
    if (table["environments"] == 0).any():
        caption += f" {PREDICTED} Predicted: not grown there."
    return page.table(shown, headers, caption, folded=folded)


def _contenders(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    options = result.provenance["options"]
    worth = (table["decision"] != DROP) | (table["rank"] <= options["top"]) | (table["only_in"] != "")
    return with_the_chosen(table[worth], _CONTENDERS)


def in_a_zone(result: Result, table: pd.DataFrame, zone: str) -> list[page.Table]:
    own = in_zone(table, zone)
    name = "the whole trial" if table["zone"].nunique() == 1 else "all zones" if zone == ALL else zone
    first = _contenders(result, own)
    tables = [_decisions(result, first, f"The contenders in {name}. Percentages on the right are probabilities.")]
    if len(first) < len(own):
        tables.append(_decisions(result, own, f"All {len(own):,} genotypes in {name}.", folded=True))
    if "reason" in own and (result.provenance["options"]["check"] or result.provenance["options"]["keep"]):
        headers = {"genotype": "Genotype", "decision": "Decision", "reason": "Reason"}
        if zone == ALL and not result.provenance["options"]["keep"]:
            entries = first.assign(decision=in_words(first))[first["decision"] != CHECK]
            tables.insert(1, page.table(entries, headers, "The reasons for those decisions."))
        tables.append(
            page.table(
                own.assign(decision=in_words(own)), headers, f"The reason for each decision in {name}.", folded=True
            )
        )
    return tables


def the_decision(result: Result, trait: str, tables: Tables) -> Section:
    section = Section("The decision", [*in_a_zone(result, tables["decisions"], ALL), FigureOf("ranking", trait)])
    if "thresholds" in tables:
        limits = tables["thresholds"].copy()
        limits["p_meets"] = [chance(p, _limits(result)) for p in limits["p_meets"]]
        headers = {"zone": "Zone", "genotype": "Genotype", "other_trait": "Trait", "side": "Must be"}
        headers |= {"threshold": "Limit", **sampled.INTERVAL, "p_meets": "Meets it"}
        section.parts.append(page.table(limits, headers, "The other traits.", folded=True))
    return section


def _other_traits(result: Result, trait: str, tables: Tables) -> pd.DataFrame:
    """Their overall values, by genotype."""
    decided = result.tables["decisions"]
    parts = [decided[decided["trait"] != trait]]
    if "thresholds" in tables:
        parts.append(tables["thresholds"].assign(trait=tables["thresholds"]["other_trait"]))
    values = pd.concat([part[["trait", "zone", "genotype", "median"]] for part in parts])
    values = values[(values["zone"] == ALL) & (values["trait"] != trait)].drop_duplicates(["trait", "genotype"])
    return values.pivot(index="genotype", columns="trait", values="median")


def _record_by(role: str, record: pd.DataFrame, decisions: pd.DataFrame, others: pd.DataFrame) -> list[page.Table]:
    in_percent = record["percent"].notna().any()
    cells = (
        record["percent"].map("{:.0f}".format, na_action="ignore").fillna(_NO_CHECK) if in_percent else record["mean"]
    )
    grid = record.assign(cell=cells).pivot(index="genotype", columns=role, values="cell")
    tested = decisions[decisions["environments"] > 0]
    shown = with_the_chosen(tested, _ROWS_OF_RECORD)

    def pieces(rows: pd.DataFrame, caption: str, *, folded: bool = False) -> list[page.Table]:
        own = grid.reindex(rows["genotype"]).dropna(axis=1, how="all")
        if own.shape[1] > _MOST_COLUMNS:
            caption += f" The last {_MOST_COLUMNS} of {own.shape[1]} columns; the spreadsheet has all."
        further = pd.concat([own.iloc[:, -_MOST_COLUMNS:], others.reindex(rows["genotype"])], axis=1)
        headers = {"genotype": "Genotype", "decision": "Decision", "years": "Years", "environments": "Trials"}
        keys = rows.dropna(axis=1, how="all").assign(decision=in_words(rows))
        return wide.tables(keys, headers, further, caption, folded=folded)

    beside = "" if others.empty else " The last columns are the values of the other traits."
    tables = pieces(shown, f"By {role}.{beside}")
    if len(shown) < len(tested):
        tables += pieces(tested, f"All {len(tested):,} genotypes by {role}.", folded=True)
    return tables


def the_record(result: Result, trait: str, tables: Tables) -> list[Section]:
    roles = [role for role in ("year", "site") if f"by_{role}" in tables]
    if not roles:
        return []
    standard = "the checks" if result.provenance["options"]["check"] else "the mean of all entries"
    percents = pd.concat([tables[f"by_{role}"]["percent"] for role in roles])
    unit = f"in percent of {standard} in the same trials" if percents.notna().any() else "as means"
    section = Section("The record", [f"What was measured, {unit}. Nothing here is predicted, and a blank is a gap."])
    if percents.notna().any() and percents.isna().any():
        section.parts.append(f"A {_NO_CHECK} stands where a genotype was grown, but never beside a check.")
    decisions, others = in_zone(tables["decisions"]), _other_traits(result, trait, tables)
    for role in roles:
        section.parts.extend(_record_by(role, tables[f"by_{role}"], decisions, others))
    return [section]


def the_field(trait: str, tables: Tables) -> list[Section]:
    if "field" not in tables:
        return []
    headers = {"environment": "Environment", "genotype": "Genotype", "plots": "Plots", "mean": "Adjusted mean"}
    caption = "Means less the field's trend. Unlike the values, they are not drawn towards the average."
    means = page.table(tables["adjusted_means"], headers | {"se": "Standard error"}, caption, folded=True)
    return [Section("The field", [FigureOf("fields", trait), means])]


def the_adjustments(tables: Tables) -> list[Section]:
    if "adjustments" not in tables:
        return []
    text = "The genotypes are compared as if all plots of an environment had been alike in these respects."
    caption = (
        "The change in the trait for each unit of the covariate, on the model's scale. If a genotype itself causes a "
        "difference in one, as in its stand, that part of its merit or fault is taken out too."
    )
    table = page.table(tables["adjustments"], {"covariate": "Covariate", **sampled.INTERVAL}, caption)
    return [Section("What the plots were adjusted for", [text, table])]


def the_predictions(tables: Tables) -> list[Section]:
    if "predictions" not in tables or tables["predictions"]["environment"].nunique() == 1:
        return []
    shown = leaders(in_zone(tables["decisions"]), _ROWS_OF_RECORD)
    predictions = tables["predictions"][tables["predictions"]["genotype"].isin(shown["genotype"])]
    cells = predictions["mean"].map(page.cell) + predictions["predicted"].map({True: PREDICTED, False: ""})
    grid = predictions.assign(cell=cells).pivot(index="genotype", columns="environment", values="cell")
    caption = "The leaders' values in each environment."
    if grid.shape[1] > _MOST_COLUMNS:
        caption = f"The leaders' values in the first {_MOST_COLUMNS} of {grid.shape[1]} environments."
    text = f"The model's values. {PREDICTED} Predicted: not grown there. The spreadsheet has all, with intervals."
    if "genotype:environment" not in set(tables["variances"]["component"]):
        text += " Without replicates, what is peculiar to one cell counts as error: see the record for that."
    columns = grid.loc[shown["genotype"]].iloc[:, :_MOST_COLUMNS]
    pieces = wide.tables(shown, {"genotype": "Genotype"}, columns, caption, folded=grid.shape[1] > _MOST_OPEN_COLUMNS)
    return [Section("Environment by environment", [text, *pieces])]

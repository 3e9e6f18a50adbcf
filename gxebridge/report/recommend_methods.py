"""The model behind a release decision, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gxebridge.analyses.trial_model.patterns import COVARIATES, FACTORS, INTERACTIONS, SIMPLE, SLOPES
from gxebridge.report import page, sampled
from gxebridge.report.page import Section
from gxebridge.results.result import Result

Options = Mapping[str, Any]
_PATTERNS = {
    SIMPLE: "The interaction is simple: it follows no pattern beyond those terms.",
    SLOPES: "Part of the interaction follows slopes: each genotype has its own on the environment's mean.",
    FACTORS: "Part of the interaction follows a few factors, on which the environments' loadings are pooled.",
    COVARIATES: "Part of the interaction follows the environments' covariates: each genotype has its own slopes.",
}


def interaction_of(variances: pd.DataFrame) -> str:
    """The model that was fitted to a trait, whichever was asked for."""
    components = set(variances["component"])
    return next((name for name in INTERACTIONS if f"genotype:{name}" in components), SIMPLE)


def _terms(components: pd.Series, options: Options) -> str:
    variances = components[~components.str.contains(" correlation[", regex=False)]
    terms = dict.fromkeys(name.partition("[")[0].replace(":", " × ") for name in variances)
    text = f"Environments are fixed. These are random: {', '.join(term for term in terms if term != 'residual')}."
    if options["kinship"]:
        text += f" The genotype effects are related by the given {options['kinship']}."
    return text


def _interaction(variances: pd.DataFrame, options: Options) -> str:
    name = interaction_of(variances)
    covariates = f" The covariates are {', '.join(options['covariates'])}." if name == COVARIATES else ""
    return _PATTERNS[name] + covariates


def _field(components: pd.Series, options: Options) -> str:
    if "surface" not in set(components):
        return "No field trend was fitted."
    surface = "an AR1 × AR1 process, with the error as its nugget" if options["field"] == "ar1" else "a smooth spline"
    return f"The surface of the field trend is {surface}."


def _errors(components: pd.Series, options: Options) -> str:
    is_by_environment = components.str.startswith("residual[").any()
    if options["standard_error"] is not None:
        rest = "a variance for each environment" if is_by_environment else "one variance"
        return (
            f"Each mean's error is known, from the column {options['standard_error']!r}. The residual is the "
            f"interaction beyond that, and has {rest}."
        )
    return (
        "Each environment has its own error variance." if is_by_environment else "All plots share one error variance."
    )


def _model(tables: dict[str, pd.DataFrame], options: Options) -> str:
    variances = tables["variances"]
    components = variances["component"]
    sentences = [_terms(components, options)]
    if len(tables["environments"]) > 1:
        sentences.append(_interaction(variances, options))
    if "adjustments" in tables:
        sentences.append(f"Within environments, the plots are adjusted for {', '.join(options['adjust_for'])}.")
    return " ".join([*sentences, _field(components, options), _errors(components, options)])


def _values(options: Options) -> str:
    weights = "the zones weigh alike"
    if given := options["zone_weights"]:
        shares = (f"{zone} {weight / sum(given.values()):.0%}" for zone, weight in given.items())
        weights = f"the zones have these weights: {', '.join(shares)}"
    return (
        "A genotype's value in a zone is the mean of that zone's environments, plus its own effect, its interaction "
        f"with the zone, and the mean there of any pattern that the interaction follows. Overall, {weights}. In a new "
        "trial each genotype gets fresh interactions. Probabilities are shares of the draws; the steadiest have the "
        "least ecovalence."
    )


def methods(result: Result) -> list[Section]:
    options, traits = result.provenance["options"], result.provenance["traits"]
    by_trait = {trait: page.of_trait(result, trait) for trait in traits}
    models = {trait: _model(tables, options) for trait, tables in by_trait.items()}
    distinct = set(models.values())
    texts = list(distinct) if len(distinct) == 1 else [f"For {trait}: {text}" for trait, text in models.items()]
    sections = sampled.methods(result, [*texts, _values(options)])
    for trait, tables in by_trait.items():
        table = tables["variances"]
        caption = f"Variances of {trait}"
        caption += ", and the surface's correlations between neighbours." if options["field"] == "ar1" else "."
        sections[0].parts.append(sampled.estimates(table, {"component": "Variance"}, caption, folded=len(table) > 8))
    return sections

"""Settle a trait's model of the interaction, and say what was taken."""

from dataclasses import dataclass, replace

import pandas as pd

from gxebridge.analyses.recommend.comparison import Comparison, compare
from gxebridge.analyses.trial_model import patterns, structure
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.trial_model.patterns import COVARIATES, FACTORS, INTERACTIONS, SIMPLE, SLOPES, Pattern
from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.errors import InputError, UnsupportedError
from gxebridge.results.provenance import Notes

_IN_WORDS = {
    SLOPES: "Genotypes differ in how they respond to good and poor environments",
    FACTORS: "The interaction follows a pattern, as some environments rank the genotypes alike",
    COVARIATES: "The interaction follows the environments' covariates",
}


@dataclass(frozen=True, eq=False)
class Choice:
    model: TrialModel
    survey: Survey | None  # of a trial with several environments
    comparison: Comparison | None = None

    @property
    def findings(self) -> list[str]:
        if self.comparison is None or self.comparison.chosen == SIMPLE:
            return []
        hidden = "whole environments" if self.comparison.of_environments else "cells"
        return [
            f"{_IN_WORDS[self.comparison.chosen]}. A model of that predicts hidden {hidden} with "
            f"{self.comparison.gain:.0%} less error, and is the one used."
        ]


def choose(model: TrialModel, interaction: str, residual: str, backend: str, trait: str, notes: Notes) -> Choice:
    """`model` is the simple one."""
    count = len(model.environments)
    survey = Survey.of(model) if count > 1 else None
    if interaction != "auto":
        if count < patterns.FEWEST_ENVIRONMENTS[interaction]:
            fewest = patterns.FEWEST_ENVIRONMENTS[interaction]
            raise InputError(f"The interaction {interaction!r} needs {fewest} environments, and {trait!r} has {count}.")
        if interaction not in _possible(model, backend):
            raise UnsupportedError(f"MCMCglmm can't fit the interaction {interaction!r} here. The PyMC backend can.")
        return Choice(_with(model, interaction, residual), survey)
    has_free_covariance = model.by_markers and structure.has_free_covariance(model.plots)
    if survey is None or (has_free_covariance and model.covariates is None):
        return Choice(model, survey)
    comparison = compare(survey, _possible(model, backend), model.covariates)
    if comparison is None:
        return Choice(model, survey)
    if backend != "pymc" and not comparison.of_environments and count > patterns.FEWEST_ENVIRONMENTS[FACTORS]:
        notes.add(
            "The interaction was chosen among the models that MCMCglmm can fit. The PyMC backend has factors too."
        )
    return Choice(_with(model, comparison.chosen, residual), survey, comparison)


def _possible(model: TrialModel, backend: str) -> list[str]:
    lacking = {COVARIATES} if model.covariates is None else set()
    if backend != "pymc":
        lacking |= {FACTORS} if model.kinship is None else {FACTORS, COVARIATES}
    return [name for name in INTERACTIONS if name not in lacking]


def _with(model: TrialModel, interaction: str, residual: str) -> TrialModel:
    if interaction == SIMPLE:
        return model
    loadings: pd.DataFrame | None = None
    if interaction == SLOPES:
        loadings = patterns.index_of(model.plots, model.described.response)
    if interaction == COVARIATES and model.covariates is not None:
        loadings = patterns.axes_of(model.covariates, model.environments)
    # In a table of means, the residual is what the factors leave of each environment.
    pooled = model.pooled and not (interaction == FACTORS and residual == "auto")
    return replace(model, pattern=Pattern(interaction, loadings), pooled=pooled)

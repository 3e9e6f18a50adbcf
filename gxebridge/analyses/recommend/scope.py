"""Warnings of what a trial is too narrow to show."""

from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of


def warn_of_environments(model: TrialModel, trait: str, notes: Notes) -> None:
    if len(model.environments) == 1:
        notes.warn(f"{trait} has one environment. The values hold for it alone: they include the interaction with it.")
    elif not model.has_known_errors and not model.plots.duplicated(["genotype", "environment"]).any():
        notes.warn(f"{trait}: with one value per cell, the interaction includes plot error, and so does ecovalence.")


def warn_of_years(trial: Trial, notes: Notes) -> None:
    book = book_of(trial)
    risk = "may rank differently in another year, which the probabilities don't allow for"
    if "year" not in book.roles:
        notes.warn(f"The data name no year, so they may hold only one year. If so: genotypes {risk}.")
    elif len(book.factor("year", rows=book.labelled).categories) == 1:
        notes.warn(f"The trial has only one year, so genotype × year is inside the genotype effect. Genotypes {risk}.")

"""The models that a trial's design allows."""

import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.term import Term
from gxebridge.results.provenance import Notes
from gxebridge.trials.factors import combined

FIXED = mixed.formula(["y"], "experiment")
GE = Term("genotype", "environment")
GT = Term("genotype", "treatment")
GET = Term("genotype", "environment", "treatment")


def prepared(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    """The plots without factors of one level, and with `experiment`: the environment × treatment."""
    if "zone" in plots:
        notes.add("This analysis does not use the zones.")
    for role in ("environment", "treatment"):
        if role in plots and plots[role].nunique() == 1:
            notes.add(f"{trait}: there is one {role} only, so it takes no part in the models.")
            plots = plots.drop(columns=role)
    fixed = [role for role in ("environment", "treatment") if role in plots]
    if not fixed:
        raise InputError(
            f"{trait!r} has no two environments or treatments for the genotypes to interact with. Name their column "
            "with --environment or --treatment."
        )
    if plots["genotype"].nunique() < 2:
        raise InputError(f"{trait!r} has values for one genotype only, and this analysis needs two or more.")
    plots = plots.assign(experiment=combined([plots[role] for role in fixed]))
    if len(fixed) == 2 and not len(complete_environments(plots)):
        raise InputError(
            f"No environment has {trait!r} under all the treatments ({listing(plots['treatment'].cat.categories)}), "
            "so the two can't be told apart. Give the treatment as a second --environment instead."
        )
    idle = [role for role in ("block", "subblock") if role in plots and not _varies(plots, role)]
    for role in idle:
        notes.add(f"{trait}: the {role}s coincide with other parts of the design, so they are left out of the models.")
    return plots.drop(columns=["zone", *idle], errors="ignore")


def _varies(plots: pd.DataFrame, role: str) -> bool:
    outer = "experiment" if role == "block" else "block"
    return plots[outer].nunique() < plots[role].nunique() < len(plots)


def complete_environments(plots: pd.DataFrame) -> pd.Index:
    """Those with every treatment. Treatments are compared in these alone."""
    counts = plots.groupby("environment", observed=True)["treatment"].nunique()
    return counts.index[counts == plots["treatment"].nunique()]


def models(plots: pd.DataFrame, trait: str, notes: Notes) -> dict[str, list[Term]]:
    """Each model's random terms, from the fullest down."""
    base = [Term(role) for role in ("genotype", "block", "subblock") if role in plots]
    replicated = plots.duplicated(["genotype", "experiment"]).any()
    if not plots.drop_duplicates(["genotype", "experiment"]).duplicated("genotype").any():
        raise InputError(
            f"No genotype has {trait!r} in two environments or treatments: the trial falls into disconnected parts, "
            "and shows no interaction."
        )
    if "environment" in plots and "treatment" in plots:
        if not replicated:
            notes.warn(
                f"{trait}: with one value per cell, {GET.label} can't be told from error. The full model has the two "
                "other interactions, and its residual holds the third."
            )
        terms = {"full": [GT, GE, GET] if replicated else [GT, GE], "gen_treatment": [GT], "gen_environment": [GE]}
    elif not replicated:
        raise InputError(
            f"{trait!r} has one value per cell, so the interaction can't be told from error. Give the plots rather "
            "than their means, or use ammi."
        )
    else:
        terms = {"gen_environment": [GE]} if "environment" in plots else {"gen_treatment": [GT]}
    return {name: [*base, *own] for name, own in terms.items()} | {"additive": base}

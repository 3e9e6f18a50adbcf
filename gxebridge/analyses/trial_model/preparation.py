"""From a trial and the user's options to each trait's model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.common import Failures
from gxebridge.analyses.relatives import relatives_of
from gxebridge.analyses.trial_model import field
from gxebridge.analyses.trial_model.model import FILE_ROW, TrialModel, only
from gxebridge.analyses.trial_model.options import Options
from gxebridge.analyses.trial_model.plot_columns import plot_columns, with_plot_columns
from gxebridge.analyses.trial_model.scales import GAUSSIAN, SCALES, Scale
from gxebridge.analyses.units import ALL
from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.values import numbers

_FURTHER_ROLES = ("site", "year", "row", "column")


@dataclass(frozen=True, eq=False)
class Models:
    """`by_trait` has the `analysed` traits, and then any that only have limits. `options` is for the provenance."""

    by_trait: dict[str, TrialModel]
    analysed: list[str]
    failed: Failures
    options: dict[str, object]


def trial_models(
    trial: Trial, traits: str | Sequence[str], options: Options, notes: Notes, *, limited: Sequence[str] = ()
) -> Models:
    """One of the `traits` may fail alone. All the `limited` ones are needed: they are Gaussian, and not adjusted."""
    if own_covariates := set(options.covariates) & set(common.as_list(traits)):
        raise InputError(f"{listing(own_covariates)} can't be adjusted for itself.")
    further = plot_columns(trial, options.covariates, options.standard_error)
    covariates = dict(zip(further, map(str, options.covariates), strict=False))
    prepared, analysed, failed = _prepare(trial, traits, limited, options, further, notes)
    if options.field in ("spline", "ar1") and not {"row", "column"} & set(trial.roles):
        raise InputError(
            f"The field trend {options.field!r} needs the plots' positions: name them with --row and --column."
        )
    tested = pd.Index(dict.fromkeys(name for own in prepared.values() for name in own.plots["genotype"].cat.categories))
    relatives = relatives_of(tested, notes, pedigree=options.pedigree, matrix=options.kinship, markers=options.markers)

    def model_of(trait: str) -> TrialModel:
        adjusted_for = covariates if trait in analysed else {}
        model = TrialModel(
            with_plot_columns(prepared[trait].plots, adjusted_for, trait, notes),
            relatives.genotypes,
            pooled=options.residual == "pooled",
            kinship=relatives.kinship,
            by_markers=options.markers is not None,
            scale=prepared[trait].scale,
            adjusted_for=adjusted_for,
            field_trend="spline" if options.field == "auto" else options.field,
        )
        for axis in (axis for axis in field.AXES if axis in model.plots and options.field != "none"):
            if field.is_unrandomised(model.plots, axis):
                notes.add(
                    f"Each genotype's replicates all lie in one {axis}. A trend across the {axis}s can't be told from "
                    "the genotypes, so it is not fitted, and any that there is counts as genetic."
                )
        # With the interaction in the error, environments that disagree with the majority would pass for noisy ones.
        return replace(model, pooled=model.confounds_interaction) if options.residual == "auto" else model

    used = {"adjust_for": list(covariates.values()), "field": options.field, "residual": options.residual}
    models = {trait: model_of(trait) for trait in prepared}
    return Models(models, analysed, failed, used | {"kinship": relatives.source})


def _check_zones(trial: Trial) -> None:
    """Some column of the environment, which is the site, must keep to one zone at each of its levels."""
    book = book_of(trial)
    if "zone" not in book.roles or "environment" not in book.roles:
        return
    zones = book.data[trial.roles["zone"]]
    if ALL in zones.cat.categories:
        raise InputError(f"The table of decisions keeps the zone {ALL!r} for the whole trial. Rename that zone.")
    candidates = [
        zones.astype(object).groupby(book.data[name], observed=True).agg(lambda own: tuple(own.dropna().unique()))
        for name in book.roles["environment"]
    ]
    zones_of_sites = min(candidates, key=lambda own: own.map(len).gt(1).mean())
    strays = zones_of_sites[zones_of_sites.map(len) > 1]
    if len(strays):
        cases = listing((f"{site!r} ({listing(own)})" for site, own in strays.items()), quote=False)
        raise InputError(f"A site lies in one zone, but these are listed in several: {cases}. Correct their zones.")


@dataclass(frozen=True, eq=False)
class _Trait:
    plots: pd.DataFrame
    scale: Scale


def _prepare(
    trial: Trial,
    traits: str | Sequence[str],
    limited: Sequence[str],
    options: Options,
    further: Mapping[str, pd.Series],
    notes: Notes,
) -> tuple[dict[str, _Trait], list[str], Failures]:
    family, total = options.family, options.total
    if (family == "binomial") != (total is not None):
        raise InputError("The family 'binomial' needs --total, the number out of which it counts. No other takes it.")
    by_trait = common.plots_by_trait(trial, traits, notes, also=_FURTHER_ROLES)
    others = [name for name in dict.fromkeys(limited) if name not in by_trait]
    of_others = common.plots_by_trait(trial, others, notes, also=_FURTHER_ROLES) if others else {}
    _check_zones(trial)

    def prepared(trait: str, plots: pd.DataFrame) -> _Trait:
        has_a_value = book_of(trial).numbers(trait).notna()
        plots = plots.assign(**{FILE_ROW: np.flatnonzero(has_a_value)})
        if trait in by_trait:
            plots = plots.assign(**{name: column[has_a_value].to_numpy() for name, column in further.items()})
        plots = _across_environments(plots, trait, notes)
        if trait in of_others:
            return _Trait(plots, GAUSSIAN)
        if total is not None:
            plots["total"] = _totals(trial, trait, total)
        scale = SCALES[family].of(plots, trait)
        return _Trait(_telling_plots(plots.assign(y=scale.own_values(plots)), scale, trait, notes), scale)

    needed = {name: prepared(name, (by_trait | of_others)[name]) for name in dict.fromkeys(limited)}
    ready, failed = common.each_trait(by_trait, lambda name, plots: needed.get(name) or prepared(name, plots), notes)
    return ready | needed, list(ready), failed


def _telling_plots(plots: pd.DataFrame, scale: Scale, trait: str, notes: Notes) -> pd.DataFrame:
    """Leave out environments in which the disease never came, or took everything."""
    by_environment = plots.groupby("environment", observed=True)["y"]
    silent = (by_environment.transform("nunique") == 1) & plots["y"].isin(scale.ends(plots["y"]))
    if silent.all():
        raise InputError(f"{trait!r} is the same in all plots of each environment, so it can't compare genotypes.")
    if silent.any():
        names = listing(plots.loc[silent, "environment"].unique())
        notes.warn(
            f"{trait}: every plot in {names} is at one end of the scale. The values are of the other environments."
        )
    return only(plots, ~silent)


def _totals(trial: Trial, trait: str, total: str | int) -> np.ndarray | float:
    book = book_of(trial)
    if not (isinstance(total, str) and total in book.data) and str(total).isdecimal():
        return float(total)
    return numbers(book.column(total, "given as the total"))[book.numbers(trait).notna()].to_numpy()


def _across_environments(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    if "environment" not in plots and "treatment" not in plots:
        plots = plots.assign(environment=pd.Categorical(["all"] * len(plots)))
    if "treatment" in plots:
        plots = plots.assign(trial=plots.get("environment", pd.Categorical(["all"] * len(plots))))
    own = common.across_environments(plots.drop(columns="zone", errors="ignore"), trait, notes)
    if "treatment" in plots and "row" in plots and "column" in plots:
        notes.add("The field trend is fitted within each treatment.")
    return own.assign(zone=plots["zone"][own.index].array) if "zone" in plots else own

"""How much of each trait's variation is genetic, and what is each genotype worth?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.blup import agreement, script
from gxebridge.analyses.blup.genetics import Genetics, estimate_all
from gxebridge.analyses.blup.layout import Layout, layout_of
from gxebridge.analyses.common import Failures, Tables
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.analyses.trial_model.options import RELATIVES, Options
from gxebridge.analyses.wording import p_text
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.errors import BackendError, listing
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.trials.trial import Trial


@Reads(columns=("adjust_for",), files=RELATIVES)
def blup(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    model: str = "auto",
    residual: str = "pooled",
    adjust_for: str | Sequence[str] | None = None,
    field: str = "auto",
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    markers: pd.DataFrame | PathLike | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Variance components by REML, heritability, and each genotype's predicted value (BLUP), trait by trait.

    The model is `recommend`'s, with the simple interaction. Harvests of the same plots, and one plain field in complete
    blocks, have that of Piza et al. (2023), Agronomy 13:2033: harvest × block is fixed; genotype and plot are random.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    model
        "repeatability": the environments are harvests of the same plots. "sites": they are different fields.
        "auto" takes "sites", unless a column names harvests or the plots plainly repeat.
    residual
        "pooled" for one error variance, "environment" for one in each, or "auto" for `recommend`'s choice.
    adjust_for, field, pedigree, kinship, markers
        As in `recommend`. Genotypes that only the last three have are predicted.
    sampling, seed
        Not used, as nothing is sampled. They are accepted so that all analyses can be called alike.
    backend
        "auto" or "pymc" for our own REML, "r" for lme4, or "both" for lme4's tables and a crosscheck.

    Returns
    -------
    Result
        With the tables `parameters`, `variances`, `blups` and `assumptions`.

    Examples
    --------
    >>> coffee = gx.examples.simulate_coffee().trial
    >>> result = gx.blup(coffee, "vigour", backend="pymc")
    >>> result.tables["parameters"]["h2"].round(2).item()
    0.71
    """
    notes = Notes()
    checked(sampling)
    options = Options(
        residual=residual, adjust_for=adjust_for, field=field, pedigree=pedigree, kinship=kinship, markers=markers
    )
    layout = layout_of(trial, traits, model, options, notes)
    backend = backend_of_analysis(backend)
    if sampling is not None or seed is not None:
        notes.add("REML draws no samples, so the sampling settings and the seed play no part.")
    fitted = fit_traits(layout, backend, notes)
    lines = [f"{trait}: {_findings(each.parameters)}" for trait, each in fitted.traits.items()]
    made = common.describe(
        trial,
        list(fitted.traits),
        backend=backend,
        versions=fitted.versions,
        options={"model": layout.model, **layout.options},
        failed=fitted.failed,
    )
    conclusion = "\n".join(lines + common.crosscheck_sentence(fitted.tables))
    return Result("blup", conclusion, fitted.tables, {}, tuple(notes), made, script.whole(layout, fitted.traits))


@dataclass(frozen=True, eq=False)
class Fitted:
    """All traits' fits. With both backends, `traits` are R's and `native` the other's."""

    traits: Mapping[str, Genetics]
    native: Mapping[str, Genetics]
    failed: Failures
    tables: Tables
    versions: dict[str, str]


def fit_traits(layout: Layout, backend: str, notes: Notes, draws: int = 0, seed: int = 0) -> Fitted:
    """With so many `draws` of each trait's prediction errors."""
    by_trait, failed = estimate_all(layout, backend, notes, draws, seed)
    native: dict[str, Genetics] = {}
    tables = {trait: dict(each.tables) for trait, each in by_trait.items()}
    if backend == "both":
        native, _ = estimate_all(layout, "pymc", Unheard())
        missing = by_trait.keys() - native.keys()
        if missing:
            raise BackendError(f"Only R could fit {listing(sorted(missing))}, so there is no crosscheck.")
        native = {trait: native[trait] for trait in by_trait}
        for trait, each in by_trait.items():
            tables[trait]["crosscheck"] = agreement.compare(each.prediction, native[trait].prediction)
    versions = {k: v for each in (*by_trait.values(), *native.values()) for k, v in each.prediction.versions.items()}
    return Fitted(by_trait, native, {**layout.failed, **failed}, common.stacked(tables), versions)


def _findings(parameters: pd.Series) -> str:
    if parameters["var_genotype"] == 0:
        return "No genetic variance was found, so selection can gain nothing."
    what = "Genotypes differ" if parameters["p"] < 0.05 else "Genetic variance was not established"
    return (
        f"{what} ({p_text(parameters['p'])}). The heritability of a genotype's mean is "
        f"{parameters['h2']:.2f}, and the accuracy of selection {parameters['accuracy']:.2f}."
    )

"""What every analysis does before and after its statistics."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from gxebridge.errors import GxEError, InputError, listing, suggestion
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import WARNING, Notes, provenance
from gxebridge.trials.checks.examination import examine, refuse_copied_replicates, refuse_pooled_traits
from gxebridge.trials.checks.findings import OF_THE_FILE, Outcome, stop_at
from gxebridge.trials.factors import combined
from gxebridge.trials.roles import NONE
from gxebridge.trials.summary import incidence, summarise
from gxebridge.trials.trial import Trial, book_of, warnings_raised
from gxebridge.trials.values import labels
from gxebridge.validation.crosscheck import overall

Tables = dict[str, pd.DataFrame]
Failures = dict[str, str]  # the class of each failed trait's error
_FEWEST_REPEATS = 8  # degrees of freedom for error, if there is not one for each environment
_STRAY_SHARE = 0.1  # of the rows
_Subject = TypeVar("_Subject")
_Outcome = TypeVar("_Outcome")


def as_list(names: object) -> list[Any]:
    """None, one name or several."""
    if names is None:
        return []
    return [names] if isinstance(names, str) or not hasattr(names, "__iter__") else list(names)


def known_names(given: object, known: Collection[str], role: str, among: str) -> list[str]:
    """The names, each once and spelt as a trial's labels are. One that is not known is an error."""
    names = list(dict.fromkeys(labels(pd.Series(as_list(given), dtype=object)).astype(object)))
    for name in names:
        if name not in known:
            raise InputError(
                f"{name!r} {role}, but is not among the {among}.{suggestion(name, known)} "
                f"They are {listing(known, 20)}."
            )
    return names


def plots_by_trait(
    trial: Trial, traits: str | Sequence[str], notes: Notes, *, also: Collection[str] = ()
) -> dict[str, pd.DataFrame]:
    """Each trait's plots, as `Book.plots` gives them. All traits are checked here, before any is analysed."""
    book = book_of(trial)
    names = as_list(traits)
    if not names:
        raise InputError("Name at least one trait.")
    by_trait = {str(name): book.plots(name, also=also) for name in names}
    for name in names:
        refuse_pooled_traits(book, name)
    findings = examine(book, names, also)
    stop_at(findings)
    for finding in findings:
        if finding.outcome is Outcome.WARNING and finding not in warnings_raised(trial):
            notes.warn(str(finding))
        elif finding.kind not in OF_THE_FILE:
            notes.add((WARNING if finding.outcome is Outcome.WARNING else "") + str(finding))
    for name, plots in by_trait.items():
        if lost := len(book.data) - len(plots):
            notes.add(f"{name}: {lost} of {len(book.data)} rows have no value and count as lost plots.")
    return by_trait


def checks_of(trial: Trial, check: object, tested: Collection[str], notes: Notes) -> list[Any]:
    """The checks that were named or, if `check` is None, those of the tested genotypes that the file marks."""
    if check is not None:
        return [] if as_list(check) == [NONE] and NONE not in tested else as_list(check)
    marked = [name for name in book_of(trial).checks if name in tested]
    if len(marked) == len(tested):
        return []
    if marked:
        notes.add(f"The checks are those that the file marks: {listing(marked)}. Others can be named, or none.")
    return marked


def across_environments(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    """The plots for an analysis of genotypes × environments, in which a treatment multiplies the environments."""
    if "treatment" in plots:
        notes.add("Each combination of environment and treatment counts as an environment.")
        plots = plots.assign(environment=combined([plots[r] for r in ("environment", "treatment") if r in plots]))
    if "environment" not in plots:
        raise InputError("This analysis compares environments. Name their column with --environment.")
    if "zone" in plots:
        notes.add("This analysis does not use the zones.")
    if plots["genotype"].nunique() < 2:
        raise InputError(f"{trait!r} has values for one genotype only, and this analysis needs two or more.")
    refuse_copied_replicates(plots, trait)
    return _without_stray_repeats(plots.drop(columns=["treatment", "zone"], errors="ignore"), trait, notes)


def _without_stray_repeats(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    """A few repeated rows don't make a table of means a replicated trial: no error could be estimated from them."""
    cell = ["genotype", "environment"]
    is_repeat = plots.duplicated(cell)
    environments = plots["environment"].nunique()
    are_few = 0 < is_repeat.sum() < min(max(environments, _FEWEST_REPEATS), _STRAY_SHARE * len(plots))
    has_layout = any(plots[role].nunique() > environments for role in ("block", "subblock") if role in plots)
    if not are_few or has_layout or environments == 1:
        return plots
    places = listing((f"{row.genotype} in {row.environment}" for row in plots[is_repeat].itertuples()), quote=False)
    notes.add(f"{trait}: this is a table of means, in which the repeated values of {places} were averaged.")
    return plots.assign(y=plots.groupby(cell, observed=True)["y"].transform("mean"))[~is_repeat]


def each_trait(
    subjects: Mapping[str, _Subject], analyse: Callable[[str, _Subject], _Outcome], notes: Notes
) -> tuple[dict[str, _Outcome], Failures]:
    """Analyse the traits in turn. One that fails costs the others nothing; if all do, the first error is raised."""
    analysed = {}
    errors = {}
    for trait, subject in subjects.items():
        try:
            analysed[trait] = analyse(trait, subject)
        except GxEError as error:
            errors[trait] = error
    if not analysed:
        raise next(iter(errors.values()))
    for trait, failure in errors.items():
        notes.warn(f"{trait} failed, and has no results. {failure}")
    return analysed, {trait: type(failure).__name__ for trait, failure in errors.items()}


def stacked(by_trait: Mapping[str, Tables]) -> Tables:
    """One table per name over all traits, each starting with a `trait` column."""
    tables = {}
    for name in dict.fromkeys(name for own in by_trait.values() for name in own):
        parts = [own[name].assign(trait=trait) for trait, own in by_trait.items() if name in own]
        table = pd.concat(parts, ignore_index=True)
        # A crosscheck table starts with its own four columns, whatever it came from.
        tables[name] = table if name == "crosscheck" else table[["trait", *table.columns.drop("trait")]]
    return tables


def describe(
    trial: Trial,
    traits: Sequence[str],
    *,
    backend: str,
    versions: Mapping[str, str],
    priors: object = None,
    seed: int | None = None,
    options: Mapping[str, object] | None = None,
    failed: Failures | None = None,
) -> dict[str, Any]:
    """The provenance of a Result."""
    book = book_of(trial)
    roles = {role: [str(name) for name in names] for role, names in book.roles.items()}
    columns = [trait for trait in traits if book.has(trait)]  # an analysis may derive traits of its own
    used = book.only_columns([book.name(trait) for trait in columns])
    record = provenance(backend=backend, versions=versions, priors=priors, seed=seed, data=used.data)
    record["data"] = summarise(book, columns) | {"incidence": incidence(book, columns)}
    return record | {"traits": list(traits), "roles": roles, "options": dict(options or {}), "failed": failed or {}}


def samplers_of(fits: Mapping[str, Fit]) -> dict[str, str]:
    """For the provenance of a Result: what sampled its fits, and why."""
    samplers = dict.fromkeys(fit.provenance["sampler"] for fit in fits.values())
    reasons = dict.fromkeys(fit.provenance["plan"] for fit in fits.values() if "plan" in fit.provenance)
    return {"sampler": "; ".join(samplers), "plan": " ".join(reasons)}


def crosscheck_sentence(tables: Tables) -> list[str]:
    if "crosscheck" not in tables:
        return []
    table = tables["crosscheck"]
    verdict = overall(table)
    count = (table["verdict"] == verdict).sum()
    detail = f"all {count} quantities" if verdict == "agree" else f"{count} of {len(table)} quantities"
    return [f"Crosscheck of R and PyMC: {verdict} ({detail})."]

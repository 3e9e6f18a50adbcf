"""Which rows are the same plot, and which model each trait gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.blup.harvests import harvest_columns, model_of_trial
from gxebridge.analyses.blup.papers_model import papers_model
from gxebridge.analyses.blup.separability import OR_SITES, separable_terms
from gxebridge.analyses.common import Failures
from gxebridge.analyses.trial_model.model import FILE_ROW, TrialModel, only
from gxebridge.analyses.trial_model.options import Options
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.errors import InputError, check_choice, listing
from gxebridge.models.prediction import GeneticModel
from gxebridge.results.provenance import Notes
from gxebridge.trials.book import Book
from gxebridge.trials.trial import Trial, book_of

MODELS = ("auto", "repeatability", "sites")
_PAPERS = "repeatability"
_INTERACTION = "genotype:environment"


@dataclass(frozen=True, eq=False)
class Layout:
    """The trial's rows, in an order that does not depend on the file's. They are indexed by their places in the file.

    Attributes
    ----------
    design
        The factors genotype, environment, block (nested in environments), replicate and perhaps subblock.
        Replicates are what repeats a genotype independently: the blocks in the field, or the sites.
    values
        A column per trait.
    model
        "repeatability" for the paper's model. The model of a trial is "sites" or, in one environment, "field".
    blocked
        False if the plots are completely randomised, so that `replicate` only numbers each genotype's plots.
    trial_models
        By trait, with their plots in this order. The paper's model has none.
    options
        Those of the model of a trial, for the provenance.
    """

    design: pd.DataFrame
    values: pd.DataFrame
    model: str
    blocked: bool
    trial_models: Mapping[str, TrialModel]
    options: Mapping[str, object]
    failed: Failures

    @property
    def is_the_papers(self) -> bool:
        return self.model == _PAPERS

    @property
    def retired(self) -> set[str]:
        """The genotypes of a series that were not grown in its last year."""
        series = [model.plots for model in self.trial_models.values() if "year" in model.plots]
        last_years = (plots[plots["year"] == plots["year"].cat.categories[-1]] for plots in series)
        current = {name for plots in last_years for name in plots["genotype"]}
        return set(self.design["genotype"]) - current if series else set()

    def plots(self, trait: str) -> pd.DataFrame:
        """The rows with a value, `y`."""
        y = self.values[trait].dropna()
        if trait in self.trial_models:  # which averages a stray repeat in a table of means
            y = self.trial_models[trait].plots.set_index(FILE_ROW)["y"]
        return self._in_rows(y)

    def _in_rows(self, y: pd.Series) -> pd.DataFrame:
        used = {name: factor.loc[y.index].cat.remove_unused_categories() for name, factor in self.design.items()}
        return pd.DataFrame(used | {"y": y})

    def genetic_model(self, trait: str, notes: Notes) -> GeneticModel:
        plots = self.plots(trait)
        if plots["y"].nunique() < 2:
            raise InputError(f"{trait!r} is constant or empty, so it has no genetic variance to estimate.")
        if self.is_the_papers:
            return papers_model(plots, separable_terms(plots, trait, self.model, notes))
        model = self.trial_models[trait]
        if model.kinship is not None or "interaction" in separable_terms(plots, trait, self.model, notes):
            return model.genetic_model
        return model.genetic_model.without(_INTERACTION)

    def shared_model(self, of_traits: Mapping[str, GeneticModel], *, of_cells: bool) -> tuple[GeneticModel, pd.Index]:
        """The model for the plots that have any of these traits, and those plots' rows. Its response means nothing.

        In a model `of_cells`, one plot stands for each genotype's mean in each environment.
        """
        if self.is_the_papers:
            plots = self._in_rows(self.values[list(of_traits)].mean(axis=1).dropna())
            return papers_model(plots, {name for each in of_traits.values() for name in each.terms}), plots.index
        models = [self.trial_models[trait] for trait in of_traits]
        plots = pd.concat([model.plots for model in models], ignore_index=True).drop_duplicates(FILE_ROW)
        factors = models[0].plots.select_dtypes("category").columns
        model = replace(models[0], pooled=True, plots=plots.astype(dict.fromkeys(factors, "category")))
        plots = _in_order(model.plots, self.design.index)
        if of_cells:
            cells = plots.filter(["genotype", "environment", "site", "year", "zone", FILE_ROW, "y"])
            plots = only(cells, ~cells.duplicated(["genotype", "environment"]))
            model = replace(model, adjusted_for={})
        return replace(model, plots=plots).genetic_model, pd.Index(plots[FILE_ROW])


def _in_order(plots: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
    plots = plots.iloc[np.argsort(rows.get_indexer(plots[FILE_ROW]))]
    return only(plots, plots["y"].notna())


def layout_of(trial: Trial, traits: str | Sequence[str], model: str, options: Options, notes: Notes) -> Layout:
    check_choice("model", model, MODELS)
    book = book_of(trial)
    names = common.as_list(traits)
    # A constant or empty trait fails by itself, later, and so does not stop the others.
    varying = [name for name in names if book.numbers(name).nunique() > 1] or names
    common.plots_by_trait(trial, varying, notes)
    values = pd.DataFrame({str(name): book.numbers(name).to_numpy() for name in names})
    used = book.labelled & values.notna().any(axis=1).to_numpy()
    values = values[used]
    factor = partial(book.factor, rows=used)
    factors = {
        "genotype": factor("genotype"),
        "environment": factor("environment", "treatment"),
        "block": factor("environment", "treatment", "block"),
    }
    has_harvests = len(factor("environment").categories) > 1
    if model == "auto":
        model = model_of_trial(book.only_rows(used), values, notes)
        if not has_harvests and _outgrows_the_paper(book, factors, options):
            model = "sites" if len(factors["environment"].categories) > 1 else "field"
    factors["replicate"] = factor("environment", "treatment") if model == "sites" else factor("treatment", "block")
    if "subblock" in book.roles:
        factors["subblock"] = factor("environment", "treatment", "block", "subblock")
    design = pd.DataFrame(factors, values.index)

    if model == "sites":
        _check_sites(book, design, notes)
    elif model == _PAPERS:
        _check_the_papers_model(book, options, notes)
        if has_harvests:
            _check_harvests(book, design, notes)
        elif "block" not in book.roles:
            notes.add("No block column was named, so the plots count as completely randomised.")
    order = np.lexsort([*values.to_numpy().T, *(column.cat.codes for _, column in design.iloc[:, ::-1].items())])
    design, values = design.iloc[order], values.iloc[order]
    blocked = model == "sites" or "block" in book.roles
    if not blocked:
        numbers = design.groupby("genotype", observed=True).cumcount() + 1
        design = design.assign(replicate=numbers.astype(str).astype("category"))
    if model == _PAPERS:
        return Layout(design, values, model, blocked, {}, {}, {})

    models = trial_models(trial, varying, options, notes)
    ordered = {
        trait: replace(each, plots=_in_order(each.plots, design.index)) for trait, each in models.by_trait.items()
    }
    values = values.drop(columns=list(models.failed))
    return Layout(design, values, model, blocked, ordered, models.options, models.failed)


def _outgrows_the_paper(book: Book, factors: Mapping[str, pd.Categorical], options: Options) -> bool:
    """Whether one field has more to it than the paper's model sees, whose fixed blocks must be complete."""
    has_positions = options.field != "none" and bool({"row", "column"} & set(book.roles))
    blocks = pd.DataFrame(factors).groupby("genotype", observed=True)["block"].nunique()
    has_incomplete_blocks = blocks.median() <= len(factors["block"].categories) / 2
    return bool(options.asked) or has_positions or has_incomplete_blocks


def _check_the_papers_model(book: Book, options: Options, notes: Notes) -> None:
    if options.asked:
        raise InputError(
            f"The model 'repeatability' is the paper's, and takes no {listing(options.asked)}. Leave that out, or sum "
            f"each plot's harvests. {OR_SITES}"
        )
    if unused := [role for role in ("zone", "row", "column") if role in book.roles and options.field != "none"]:
        notes.add(f"The model 'repeatability' is the paper's, and does not use the roles {listing(unused)}.")
    if "treatment" in book.roles:
        notes.add("Each treatment counts as further blocks, so genetic values are averages over the treatments.")


def _check_sites(book: Book, design: pd.DataFrame, notes: Notes) -> None:
    if design["environment"].nunique() < 2:
        raise InputError("The model 'sites' needs two or more environments. Name their column with --environment.")
    if "site" in book.roles and harvest_columns(book):
        notes.warn(
            "Each harvest at each site counts as a field of its own. If the same plots were harvested, that overstates "
            "the heritability: sum their harvests, or analyse each site with --by."
        )


def _check_harvests(book: Book, design: pd.DataFrame, notes: Notes) -> None:
    if "block" not in book.roles:
        raise InputError(f"To follow a plot from harvest to harvest, name the blocks with --block. {OR_SITES}")
    if design["block"].nunique() == design["replicate"].nunique():
        raise InputError(
            f"No label in {book.roles['block'][0]!r} occurs in two harvests, so no plot can be followed. Give each "
            f"block the same label at every harvest. {OR_SITES}"
        )
    notes.add(f"A genotype in blocks of the same label is taken to be the same plot in every environment. {OR_SITES}")

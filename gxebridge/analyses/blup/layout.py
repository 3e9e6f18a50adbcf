"""Which rows are the same plot, and which random terms a trait's rows can support."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.blup.harvests import harvest_columns, model_of_trial
from gxebridge.errors import InputError, check_choice, listing
from gxebridge.numerics.linear import one_way, two_way
from gxebridge.results.provenance import Notes
from gxebridge.trials.book import Book
from gxebridge.trials.trial import Trial, book_of

MODELS = ("auto", "repeatability", "sites")
_OR_SITES = "If the environments are different fields, not harvests of the same plots, use --model sites."


@dataclass(frozen=True, eq=False)
class Layout:
    """The trial's rows, in an order that does not depend on the file's.

    Attributes
    ----------
    design
        The factors genotype, environment, block (nested in environments), replicate and perhaps subblock.
        Replicates are what repeats a genotype independently: the blocks in the field, or the sites.
    values
        A column per trait.
    blocked
        False if the plots are completely randomised, so that `replicate` only numbers each genotype's plots.
    """

    design: pd.DataFrame
    values: pd.DataFrame
    model: str
    blocked: bool

    def plots(self, trait: str) -> pd.DataFrame:
        """The rows with a value, `y`."""
        rows = self.values[trait].notna()
        used = {name: factor[rows].cat.remove_unused_categories() for name, factor in self.design.items()}
        return pd.DataFrame(used | {"y": self.values[trait][rows]})


def layout_of(trial: Trial, traits: str | Sequence[str], model: str, notes: Notes) -> Layout:
    check_choice("model", model, MODELS)
    book = book_of(trial)
    names = common.as_list(traits)
    # A constant or empty trait fails by itself, later, and so does not stop the others.
    varying = [name for name in names if book.numbers(name).nunique() > 1]
    common.plots_by_trait(trial, varying or names, notes)
    values = pd.DataFrame({str(name): book.numbers(name).to_numpy() for name in names})
    used = book.labelled & values.notna().any(axis=1).to_numpy()
    values = values[used].reset_index(drop=True)
    factor = partial(book.factor, rows=used)
    if model == "auto":
        model = model_of_trial(book.only_rows(used), values, notes)
    design = pd.DataFrame(
        {
            "genotype": factor("genotype"),
            "environment": factor("environment", "treatment"),
            "block": factor("environment", "treatment", "block"),
            "replicate": factor("environment", "treatment") if model == "sites" else factor("treatment", "block"),
        }
    )
    if "subblock" in book.roles:
        design["subblock"] = factor("environment", "treatment", "block", "subblock")
    _remark_on_roles(book, model, notes)
    if model == "sites":
        _check_sites(book, design, notes)
    elif len(factor("environment").categories) > 1:
        _check_harvests(book, design, notes)
    elif "block" not in book.roles:
        notes.add("No block column was named, so the plots count as completely randomised.")
    order = np.lexsort([*values.to_numpy().T, *(column.cat.codes for _, column in design.iloc[:, ::-1].items())])
    design, values = (table.iloc[order].reset_index(drop=True) for table in (design, values))
    blocked = model == "sites" or "block" in book.roles
    if not blocked:
        design["replicate"] = pd.Categorical((design.groupby("genotype", observed=True).cumcount() + 1).astype(str))
    return Layout(design, values, model, blocked)


def _remark_on_roles(book: Book, model: str, notes: Notes) -> None:
    if "zone" in book.roles:
        notes.add("This analysis does not use the zones.")
    if "treatment" in book.roles:
        what = "an environment" if model == "sites" else "further blocks"
        notes.add(f"Each treatment counts as {what}, so genetic values are averages over the treatments.")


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
        raise InputError(f"To follow a plot from harvest to harvest, name the blocks with --block. {_OR_SITES}")
    if design["block"].nunique() == design["replicate"].nunique():
        raise InputError(
            f"No label in {book.roles['block'][0]!r} occurs in two harvests, so no plot can be followed. Give each "
            f"block the same label at every harvest. {_OR_SITES}"
        )
    notes.add(f"A genotype in blocks of the same label is taken to be the same plot in every environment. {_OR_SITES}")


def random_terms(plots: pd.DataFrame, trait: str, model: str, notes: Notes) -> list[str]:
    """The random terms beside the genotype. Data that can't separate the variances are refused."""
    y = plots["y"].to_numpy()
    if plots["y"].nunique() < 2:
        raise InputError(f"{trait!r} is constant or empty, so it has no genetic variance to estimate.")
    block, genotype = (plots[name].cat.codes.to_numpy() for name in ("block", "genotype"))
    cells = plots.groupby(["genotype", "replicate"], observed=True)
    spread, blocks = one_way(y, block)
    fit = two_way(y, genotype, block)
    if fit.rank == blocks:
        raise InputError(f"No block has values of {trait!r} for two genotypes, so they can't be compared.")
    terms = []
    if (cells.size() if model == "sites" else cells["block"].nunique()).max() > 1:
        finer = two_way(y, cells.ngroup().to_numpy(), block)
        if model == "repeatability":
            _check_plots(plots, trait, separable=finer.rank > fit.rank)
        if finer.rank > fit.rank:
            terms = ["interaction" if model == "sites" else "plot"]
            fit = finer
        else:
            notes.warn(f"{trait}: with genotypes at one site only, their variance includes the interaction with it.")
    elif model == "sites":
        notes.add(f"{trait}: with one value of a genotype at each site, the residual includes the interaction.")
    if fit.rank == len(y):
        raise InputError(f"{trait!r} has too few repeated plots to tell genetic differences from error.")
    if fit.rss <= 1e-9 * spread or spread <= 1e-20 * y.var() * len(y):
        copied = " If it was measured once and copied, keep it at one harvest only." if "plot" in terms else ""
        raise InputError(f"{trait!r} repeats exactly, so it has no error variance and REML has no solution.{copied}")
    if "subblock" in plots and blocks < plots["subblock"].nunique() < len(y):
        terms.append("subblock")
    elif "subblock" in plots:
        notes.add(f"{trait}: the sub-blocks are whole blocks or single plots, so they are left out of the model.")
    return terms


def _check_plots(plots: pd.DataFrame, trait: str, *, separable: bool) -> None:
    twice = plots["genotype"][plots.duplicated(["genotype", "block"])]
    if not twice.empty:
        raise InputError(
            f"{listing(twice.unique())} have several values of {trait!r} in one block and harvest, so their plots "
            f"can't be followed. Average those rows. {_OR_SITES}"
        )
    if not separable:
        raise InputError(
            f"{trait!r} was measured on one plot of each genotype, so genetic and plot effects can't be told apart. "
            f"That needs two or more blocks. {_OR_SITES}"
        )

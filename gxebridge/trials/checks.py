"""The checks of the data. `read` shows what they find, and every analysis gets them through `plots_by_trait`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from gxebridge.errors import InputError, listing
from gxebridge.trials import exports, observations, positions, repeats, words
from gxebridge.trials.book import Book
from gxebridge.trials.factors import combined, groups, places
from gxebridge.trials.guessing import is_entry_code
from gxebridge.trials.roles import ColumnName, columns_of, design_of
from gxebridge.trials.table import row_list
from gxebridge.trials.values import is_missing

_LEAST_DISTINCT = 4  # values that two lists must share before their being equal is more than chance
_CHANCE = 1e-6  # below which replicates that agree are taken for copies


# What stops an analysis


def refuse_contradictions(book: Book, trait: ColumnName) -> None:
    """A trait that is several, and a guessed design in which most plots repeat a genotype in a block."""
    y = book.numbers(trait)
    valued = y.notna().to_numpy() & book.labelled
    _refuse_pooled_traits(book, y.name, valued)
    if book.reading.design_stated or "block" not in book.roles:
        return
    cells = _cells(book, valued)
    if not repeats.are_the_rule(cells[valued]):
        return
    block = book.roles["block"][0]
    explanation = _explanation(book, cells, y) or " No other column tells them apart."
    raise InputError(
        f"Most rows with a value of {y.name!r} repeat a genotype within a block ({block!r}), so the guessed design "
        f"can't be right.{explanation} If the rows are plants or samples of one plot, "
        f"--plot {[*book.columns.of_kind('plot'), block][0]} averages them. If each is a plot, state the design with "
        "--genotype, --block and the other roles."
    )


def _refuse_pooled_traits(book: Book, column: ColumnName, valued: np.ndarray) -> None:
    long = observations.find(book.columns)
    if long is None or long.value != column or long.trait in columns_of(book.roles):
        return
    coded = book.columns.coded(long.trait)
    traits = coded.texts[np.unique(coded.codes[valued])]
    if len(traits) > 1:
        raise InputError(
            f"The column {column!r} holds several traits, as {long.trait!r} says: {listing(traits)}. Name those as the "
            "traits. (In Python, Trial.read spreads such a table, and so does Trial(data) with no genotype named.)"
        )


def refuse_copied_replicates(plots: pd.DataFrame, trait: str) -> None:
    """For an analysis that tests against the error between replicates."""
    by_cell = plots["y"].groupby(groups(plots, ["genotype", *places(plots)]))
    if by_cell.size().max() > 1 and by_cell.nunique().max() == 1:
        raise InputError(
            f"The replicates of {trait!r} agree exactly, so they show no error to test against. If they are copies "
            "of a mean, keep one row of each."
        )


def _cells(book: Book, rows: np.ndarray) -> np.ndarray:
    """For each of some rows, the number of its genotype in its block or place; -1 for the others."""
    roles = [role for role in design_of(book.roles) if role != "subblock"]
    return np.where(rows, book.columns.groups(*columns_of(book.roles, *roles)), -1)


def _explanation(book: Book, cells: np.ndarray, y: pd.Series | None = None) -> str:
    """A sentence, with its leading space, on what tells the rows of a cell apart. Empty if nothing does."""
    if y is not None and y[cells >= 0].groupby(cells[cells >= 0]).nunique().max() == 1:
        return " The repeats have the same values: if rows were pasted twice, delete the copy."
    names = [name for name in repeats.candidates(book.columns, book.roles, cells) if y is None or name != y.name]
    return f" The repeats differ in {listing(names, 5)}. {repeats.NAME_IT}" if names else ""


def columns_checked(book: Book) -> list[ColumnName]:
    """The columns, beside the roles and traits, on which the checks and their messages depend."""
    if not book.labelled.any():
        return []
    long = observations.find(book.columns)
    cells = _cells(book, book.labelled)
    if "block" in book.roles or _duplicates(book.layout).any():
        explaining = repeats.candidates(book.columns, book.roles, cells)
    else:
        explaining = repeats.crossed_factors(book.columns, book.roles, cells)
    explaining += book.columns.of_kind("treatment")
    return [*explaining, *exports.entry_types(book.columns), *([long.trait] if long else [])]


# Doubts about the labels and the design


def label_doubts(role: str, name: ColumnName, column: pd.Series) -> Iterator[str]:
    """Warnings on labels that may be slips. They all stay as typed."""
    called = words.called(role, name)
    levels = column.cat.categories
    alike = defaultdict(list)
    for level in levels:
        key = words.fold(level).replace(" ", "").rstrip(".")
        alike[re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key) if role != "genotype" else key].append(level)
    near_twins = [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]
    if near_twins:
        yield (
            f"Labels of the {called} ({name!r}) differ only in case, accents, spaces or the like, and are kept apart: "
            f"{listing(near_twins, quote=False)}. If they are the same, spell them alike."
        )
    marks = [level for level in levels if is_missing(level) and not (role != "block" and level.isalpha())]
    dates = [level for level in levels if role == "genotype" and re.fullmatch(r"\d{4}-\d\d-\d\d", level)]
    for odd, what in ((marks, "a mark for a missing value"), (dates, "a name that a spreadsheet made a date")):
        if odd:
            rows = row_list(column.index[column.isin(odd)].unique())
            yield f"The {called} {listing(odd)} ({rows}) counts as a label, but looks like {what}."


def duplicate_rows(book: Book) -> pd.Index:
    return book.data.index[book.labelled][_duplicates(book.layout)]


def _duplicates(layout: pd.DataFrame) -> np.ndarray:
    """Which plots repeat a genotype within a block or, where all other cells have one value, within a cell."""
    again = pd.Index(groups(layout, [role for role in layout if role != "zone"])).duplicated()
    return again if "block" in layout or 10 * again.sum() < len(layout) else again & False


def design_doubts(book: Book) -> Iterator[str]:
    yield from book.reading.analysis_warnings
    cells = _cells(book, book.labelled)
    blocked = "block" in book.roles
    duplicates = duplicate_rows(book)
    if len(duplicates):
        yield (
            f"Duplicate plots: some rows repeat a genotype within a {'block' if blocked else 'cell'} "
            f"({row_list(duplicates)}). Each counts as another plot.{_explanation(book, cells)}"
        )
    elif blocked and repeats.are_the_rule(cells[book.labelled]):
        yield f"Most genotypes are in several sub-blocks of one block.{_explanation(book, cells)}"
    if not blocked and not book.reading.design_stated:
        factors = repeats.crossed_factors(book.columns, book.roles, cells)
        if factors:
            yield f"A genotype's rows count as replicates, but they differ in {listing(factors)}. {repeats.NAME_IT}"
    for name in book.roles.get("treatment", []):
        if book.columns.levels(name) > 1 and is_entry_code(book.columns, name, book.roles):
            yield f"Each treatment in {name!r} has one genotype, as an entry code does. If it is one, leave it out."
    if "row" in book.roles and "column" in book.roles:
        clashes = book.data.index[positions.shared(book.columns, book.roles)]
        if len(clashes):
            yield (
                f"Some plots have the row and column of another in their environment ({row_list(clashes)}). Number "
                "the positions across the whole field, and give each field an environment of its own."
            )


def copied_traits(values: Mapping[str, pd.Series]) -> Iterator[str]:
    by_content = defaultdict(list)
    for trait, y in values.items():
        if y.nunique() >= _LEAST_DISTINCT:
            by_content[y.fillna(np.inf).to_numpy().tobytes()].append(trait)
    for traits in by_content.values():
        if len(traits) > 1:
            yield f"The traits {listing(traits)} have the same value in every plot. Is one a pasted copy?"


# Doubts about a trait


def trait_doubts(plots: pd.DataFrame, layout: pd.DataFrame) -> Iterator[str]:
    """Each is worded to follow the trait's name and a colon."""
    absent = layout["genotype"].cat.categories.difference(plots["genotype"].cat.categories).tolist()
    if absent:
        yield f"no values for the genotypes {listing(absent)}, which are left out."
    if plots["y"].nunique() == 1:
        yield f"it is constant ({plots['y'].iloc[0]:g} in every plot), so it can't be analysed."
        return
    outer = [plots[role] for role in places(plots)]
    place = pd.Series(combined(outer) if outer else pd.Categorical(["the trial"] * len(plots)), plots.index)
    yield from _constant_places(plots, place)
    yield from _copied_replicates(plots, place)
    yield from _pasted_copies(plots, place)
    yield from _disconnected_parts(plots)


def _constant_places(plots: pd.DataFrame, place: pd.Series) -> Iterator[str]:
    sizes = plots["y"].groupby(place, observed=True).agg(["size", "min", "max"])
    constant = sizes[(sizes["size"] > 2) & (sizes["min"] == sizes["max"])]
    if len(constant):
        cases = listing((f"{name!r} ({value:g})" for name, value in constant["min"].items()), quote=False)
        yield (
            f"every plot has the same value in {cases}, which shrinks the differences between genotypes. If the trait "
            "was not measured or not expressed there, leave those values blank."
        )


def _copied_replicates(plots: pd.DataFrame, place: pd.Series) -> Iterator[str]:
    """Scores agree by chance, so the chance counts: that of two of the place's values agreeing, for every repeat."""
    table = pd.DataFrame({"place": place, "genotype": plots["genotype"], "y": plots["y"]})
    repeated = table.duplicated(["place", "genotype"]).groupby(place, observed=True).sum()
    agreeing = table.duplicated().groupby(place, observed=True).sum()
    shares = table.groupby("place", observed=True)["y"].value_counts(normalize=True)
    log_chance = repeated * np.log((shares**2).groupby("place", observed=True).sum())
    everywhere = agreeing.sum() == repeated.sum() and log_chance.sum() < np.log(_CHANCE)
    copied = repeated.index[(agreeing == repeated) & (log_chance < np.log(_CHANCE))]
    if everywhere or len(copied):
        where = "" if everywhere else f" in {listing(copied)}"
        yield (
            f"a genotype's replicates agree exactly{where}, as copies would, so the error looks smaller than it is. "
            "If they are copies of one value, keep it in one row only."
        )


def _pasted_copies(plots: pd.DataFrame, place: pd.Series) -> Iterator[str]:
    """Places, or blocks, whose values are another's: genotype by genotype, or in the order of the rows."""
    copies = _equal_groups(plots, place)
    if not copies and "block" in plots:
        by_cell = plots["y"].groupby(groups(plots, ["genotype", *places(plots)]))
        all_agree = (by_cell.transform("nunique") == 1).groupby(place, observed=True).transform("all")
        copies = _equal_groups(plots[~all_agree], plots["block"][~all_agree], "the blocks ")
    if copies:
        yield (
            f"the values are the same in {listing(copies, 4, quote=False)}. If one is a pasted copy, delete it: it "
            "counts as further evidence."
        )


def _equal_groups(plots: pd.DataFrame, group: pd.Series, what: str = "") -> list[str]:
    by_group = plots["y"].groupby(group, observed=True)
    distinct = by_group.nunique()
    # Whole scores on a short scale recur by chance in small groups.
    telling = (distinct >= _LEAST_DISTINCT) & (by_group.size() * np.log(plots["y"].nunique() or 1) > -np.log(_CHANCE))
    equal = set()
    for order in (plots["genotype"].cat.codes, by_group.cumcount()):
        hashes = pd.util.hash_pandas_object(pd.DataFrame({"order": order, "y": plots["y"]}), index=False)
        prints = hashes.groupby(group, observed=True).sum()[telling]
        recurring = prints[prints.duplicated(keep=False)]
        equal |= {tuple(same.index) for _, same in recurring.groupby(recurring)}
    return [what + " and ".join(map(repr, names[:4])) for names in sorted(equal)]


def _disconnected_parts(plots: pd.DataFrame) -> Iterator[str]:
    """Groups of environments that share no genotype with each other."""
    if "environment" not in plots:
        return
    names = plots["environment"].cat.categories
    environment, genotype = (plots[role].cat.codes.to_numpy().astype(int) for role in ("environment", "genotype"))
    size = len(names) + genotype.max() + 1
    links = sparse.coo_array((np.ones(len(plots)), (environment, len(names) + genotype)), shape=(size, size))
    part = csgraph.connected_components(links, directed=False)[1][: len(names)]
    parts = [f"({listing(group, 4)})" for _, group in pd.Series(names).groupby(part)]
    if len(parts) > 1:
        yield (
            f"the design is disconnected: it falls into {len(parts)} parts that share no genotype, namely the "
            f"environments {listing(parts, 4, quote=False)}. The data can't compare genotypes across parts. Analyse "
            "each part alone, or link them with a common check."
        )

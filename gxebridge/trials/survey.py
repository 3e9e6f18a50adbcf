"""What a trial holds and lacks: its design, lost plots, empty cells, duplicate plots and suspect values."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from gxebridge.errors import listing
from gxebridge.trials import words
from gxebridge.trials.factors import groups, places
from gxebridge.trials.roles import ColumnName
from gxebridge.trials.table import row_list
from gxebridge.trials.values import is_missing

_COMPLETE = 0.75  # blocks with a smaller share of their genotypes are incomplete by design
_FAR = 6  # robust standard deviations
_STAND_INS = (-9, -99, -999, -9999, 999, 9999, 99999)  # codes that some programs use for a missing value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label_doubts(role: str, name: ColumnName, column: pd.Series) -> Iterator[str]:
    """Warnings on labels that may be slips. They all stay as typed."""
    levels = column.cat.categories
    alike = defaultdict(list)
    for level in levels:
        key = words.fold(level).replace(" ", "").rstrip(".")
        alike[re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key) if role != "genotype" else key].append(level)
    if near_twins := [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]:
        yield (
            f"Labels of the {role} ({name!r}) differ only in case, accents, spaces or the like, and are kept apart: "
            f"{listing(near_twins, quote=False)}. If they are the same, spell them alike."
        )
    marks = [level for level in levels if is_missing(level) and not (role != "block" and level.isalpha())]
    dates = [level for level in levels if role == "genotype" and re.fullmatch(r"\d{4}-\d\d-\d\d", level)]
    for odd, what in ((marks, "a mark for a missing value"), (dates, "a name that a spreadsheet made a date")):
        if odd:
            rows = row_list(column.index[column.isin(odd)].unique())
            yield f"The {role} {listing(odd)} ({rows}) counts as a label, but looks like {what}."


def design(plots: pd.DataFrame) -> str:
    """The design in a sentence, from all labelled rows, with or without values."""
    outer = places(plots)
    sizes = " × ".join(counted(plots[role].nunique(), role) for role in ("genotype", *outer))
    per_cell = np.bincount(groups(plots, ["genotype", *outer]))
    if per_cell.max() == 1 and "block" not in plots:
        return f"{sizes}, with one value per cell and no replicates."
    each = f"{_span(per_cell)} per {'cell' if outer else 'genotype'}"
    if "block" not in plots:
        return f"{sizes}, with {each} and no blocks."
    place, block = groups(plots, outer), plots["block"].cat.codes.to_numpy()
    first = np.unique(block, return_index=True)[1]

    def genotypes_in(units: np.ndarray) -> np.ndarray:
        return plots["genotype"].groupby(units).nunique().to_numpy()

    share = genotypes_in(block).sum() / genotypes_in(place)[place[first]].sum()
    kind = "complete" if share == 1 else "nearly complete" if share >= _COMPLETE else "incomplete"
    blocks = f"{_span(np.bincount(place[first]), f'{kind} block')}{' in each ' + ' × '.join(outer) if outer else ''}"
    inner = f", divided into {counted(plots['subblock'].nunique(), 'sub-block')} in all" if "subblock" in plots else ""
    return f"{sizes}, with {blocks}{inner}; {each}."


def _span(counts: np.ndarray, noun: str = "plot") -> str:
    return (f"{counts.min():,} to " if counts.min() < counts.max() else "") + counted(int(counts.max()), noun)


def empty_cells(plots: pd.DataFrame, layout: pd.DataFrame) -> tuple[int, int]:
    """How many combinations of genotype and place have no value, and how many there are."""
    outer = places(plots)
    cells = layout["genotype"].nunique() * (int(groups(layout, outer).max()) + 1)
    return cells - int(groups(plots, ["genotype", *outer]).max()) - 1, cells


def absent_plots(layout: pd.DataFrame) -> int:
    """Plots with no row: a genotype is in some blocks of a place and not in the others."""
    if "block" not in layout:
        return 0
    outer = places(layout)
    place = groups(layout, outer)
    blocks, genotypes = (layout[role].groupby(place).nunique() for role in ("block", "genotype"))
    whole, present = int((blocks * genotypes).sum()), int(groups(layout, ["genotype", "block"]).max()) + 1
    return whole - present if present >= _COMPLETE * whole else 0


def duplicates(layout: pd.DataFrame) -> np.ndarray:
    """Which plots repeat a genotype within a block or, where all other cells have one value, within a cell."""
    repeats = pd.Index(groups(layout, [role for role in layout if role != "zone"])).duplicated()
    return repeats if "block" in layout or 10 * repeats.sum() < len(layout) else repeats & False


def suspects(plots: pd.DataFrame) -> np.ndarray:
    """Which values lie far from what their genotype and place suggest, or look like codes for a missing one."""
    y, place = plots["y"], groups(plots, places(plots))
    residuals = y - y.groupby(place).transform("median")
    by_genotype = residuals.groupby(plots["genotype"].cat.codes.to_numpy())
    sizes = (residuals - by_genotype.transform("median").where(by_genotype.transform("size") > 2, 0)).abs()
    # The 90% quantile copes with scores that are mostly zero, where the median deviation is zero too.
    within = sizes.groupby(place).quantile(0.9, interpolation="lower").to_numpy()[place]
    spread = np.maximum(within, sizes.quantile(0.9, interpolation="lower")) / 1.645
    far = (sizes > _FAR * spread) & (spread > 0) & (len(y) >= 12)
    coded = y.isin(_STAND_INS)
    rest = y[~coded]
    coded &= (y > 3 * rest.max()) | ((y < 0) & (rest.min() >= 0))
    return ((far & (20 * far.sum() <= max(len(y), 40))) | coded).to_numpy()


def parts(plots: pd.DataFrame) -> list[list[str]]:
    """The groups of environments that share no genotype with each other. A connected trial has one."""
    if "environment" not in plots:
        return []
    names = plots["environment"].cat.categories
    environment, genotype = (plots[role].cat.codes.to_numpy().astype(int) for role in ("environment", "genotype"))
    size = len(names) + genotype.max() + 1
    links = sparse.coo_array((np.ones(len(plots)), (environment, len(names) + genotype)), shape=(size, size))
    part = csgraph.connected_components(links, directed=False)[1][: len(names)]
    return [group.tolist() for _, group in pd.Series(names).groupby(part)]

"""A trial's design in a sentence, and what it lacks."""

import numpy as np
import pandas as pd

from gxebridge.trials.factors import groups, places

_COMPLETE = 0.75  # blocks with a smaller share of their genotypes are incomplete by design


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
    place = groups(plots, outer)
    block = plots["block"].cat.codes.to_numpy()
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
    whole = int((blocks * genotypes).sum())
    present = int(groups(layout, ["genotype", "block"]).max()) + 1
    return whole - present if present >= _COMPLETE * whole else 0

"""Lay a model's rows out on a grid of plots × lines, where the lines are the levels of a kinship."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.system import RandomEffects, Residuals, System

# benchmarks/samplers.py varies this.
_LEAST_FILLED = 0.2  # share of the grid: with fewer real plots, filling in the others would mix too slowly


@dataclass(frozen=True, eq=False)
class Nested:
    """A term none of whose effects spans two lines. On the grid, each line has an effect in each of its columns."""

    column: np.ndarray  # of each effect
    line: np.ndarray  # of each effect, or −1 if its line has no plots
    variance: np.ndarray  # of each column
    related: bool


@dataclass(frozen=True, eq=False)
class Grid:
    """Plot p of line i is row p·lines + i."""

    levels: np.ndarray  # of the kinship: those that have plots, which are the lines
    nested: dict[int, Nested]  # by the term's position
    place: np.ndarray  # of each of the system's rows
    example: np.ndarray  # for each plot, one of the system's rows
    residuals: tuple[Residuals, ...]


def grid_of(system: System, kinship: Kinship) -> Grid | None:
    """None if some row belongs to no line or to several, or if the lines' plots are too unlike."""
    if system.has_linked_groups or not all(
        _has_plain_groups(term) for term in system.random if term.kinship is kinship
    ):
        return None
    level_of_row = _levels_of_rows(system, kinship)
    if level_of_row is None:
        return None
    levels, line_of_row = np.unique(level_of_row, return_inverse=True)
    nestings = (_nesting(term, kinship, levels, line_of_row) for term in system.random)
    nested = {index: nesting for index, nesting in enumerate(nestings) if nesting is not None}
    return _lay_out(system, levels, nested, line_of_row)


def _has_plain_groups(term: RandomEffects) -> bool:
    """Whether its groups are the kinship's levels, or independent copies of those in single columns."""
    assert term.kinship is not None
    covariance = term.covariance
    is_coupled = covariance.width > 1 or term.loaded.loadings
    return covariance.span == 1 and (not is_coupled or len(term.variance) == covariance.size * len(term.kinship.levels))


def _owners(members: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray | None:
    """From pairs, the one owner of each of `count` members, or −1. None if any has two."""
    owner = np.full(count, -1)
    owner[members] = owners
    return owner if (owner[members] == owners).all() else None


def _units(residual: Residuals) -> np.ndarray:
    """(units, columns): the sets of rows whose residuals are independent of all others. −1 is no row."""
    if residual.links_rows:
        return residual.rows
    groups, columns = np.nonzero(residual.rows >= 0)
    units = np.full((len(groups), residual.rows.shape[1]), -1)
    units[np.arange(len(groups)), columns] = residual.rows[groups, columns]
    return units


def _levels_of_rows(system: System, kinship: Kinship) -> np.ndarray | None:
    """Which of the kinship's levels each row belongs to. None unless each unit belongs to just one."""
    unit_of_row = np.empty(len(system.y), dtype=int)
    count = 0
    for residual in system.residuals:
        units = _units(residual)
        unit_of_row[units[units >= 0]] = count + np.nonzero(units >= 0)[0]
        count += len(units)
    entries = sparse.hstack([term.design for term in system.random if term.kinship is kinship]).tocoo()
    level_of_unit = _owners(unit_of_row[entries.row], entries.col % len(kinship.levels), count)
    return None if level_of_unit is None or (level_of_unit < 0).any() else level_of_unit[unit_of_row]


def _rank_within(*keys: np.ndarray) -> np.ndarray:
    return pd.Series(keys[0]).groupby(list(keys)).cumcount().to_numpy()


def _nesting(term: RandomEffects, kinship: Kinship, levels: np.ndarray, line_of_row: np.ndarray) -> Nested | None:
    if term.kinship is kinship:
        column, level = np.divmod(np.arange(len(term.variance)), len(kinship.levels))
        line = pd.Index(levels).get_indexer(level)
        return Nested(column, line, term.variance[:: len(kinship.levels)], related=True)
    if term.kinship is not None or term.covariance.span > 1:
        return None
    size, count = term.covariance.size, len(term.variance)
    is_coupled = term.covariance.width > 1 or term.loaded.loadings
    groups = count // size if is_coupled else count
    entries = term.design.tocoo()
    line = _owners(entries.col % groups, line_of_row[entries.row], groups)
    if line is None:
        return None
    line[line < 0] = np.arange((line < 0).sum()) % len(levels)  # an effect with no rows may be any line's
    # A line's effects with one variance are exchangeable, so any order of them will do.
    rank = _rank_within(line) if is_coupled else _rank_within(line, term.variance)
    ranks, group = rank.max() + 1, np.arange(count) % groups
    return Nested(term.variance * ranks + rank[group], line[group], np.repeat(np.arange(size), ranks), related=False)


def _kinds_of_rows(system: System, nested: dict[int, Nested]) -> np.ndarray:
    """Equal numbers for rows that load alike on their own line's effects."""
    rng = np.random.default_rng(0)
    digest = np.zeros(len(system.y))  # different loadings give different sums of random weights
    for index, term in nested.items():
        digest += system.random[index].design @ rng.uniform(1, 2, len(term.variance))[term.column]
    return np.unique(digest, return_inverse=True)[1]


def _lay_out(system: System, levels: np.ndarray, nested: dict[int, Nested], line_of_row: np.ndarray) -> Grid | None:
    """Units that are alike in all their rows, one from each line, share the same plots of the grid."""
    kind_of_row = np.append(_kinds_of_rows(system, nested), -1)
    lines = len(levels)
    place = np.empty(len(system.y), dtype=int)
    examples = []
    residuals = []
    plots = 0
    for residual in system.residuals:
        units = _units(residual)
        line = line_of_row[units.max(axis=1)]
        kind = np.unique(kind_of_row[units], axis=0, return_inverse=True)[1].ravel()
        keys = np.column_stack([kind, _rank_within(kind, line)])
        _, first, slot = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        present = units[first] >= 0
        plot = plots + np.cumsum(present).reshape(present.shape) - 1
        plots += present.sum()
        if plots * lines * _LEAST_FILLED > len(system.y):
            return None
        place[units[units >= 0]] = (plot[slot.ravel()] * lines + line[:, None])[units >= 0]
        examples.append(units[first][present])
        rows = np.where(present[:, None], plot[:, None] * lines + np.arange(lines)[:, None], -1)
        residuals.append(replace(residual, rows=rows.reshape(-1, units.shape[1])))
    return Grid(levels, nested, place, np.concatenate(examples), tuple(residuals))

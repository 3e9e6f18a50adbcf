"""The familiar measures of stability, computed in each draw of the full table of genotypes × environments.

They ask how genotypes differ in slope and in variance, which the model of the decision takes to be alike. So the table
comes from a second stage on the cells' means, `numerics.stability`, which follows that model's draws of the
blocks, the field trend and the error variances.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.recommend.cell_means import CellMeans
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.indices import Fast, waasb_table
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.recommend.standing import Standing
from gxebridge.analyses.sampling import imprecise
from gxebridge.analyses.units import ALL
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.stability import Cells, StabilitySampler
from gxebridge.results.draws import estimate_table

_BURN_IN = 30  # draws
_FEW_CELLS = 300  # up to which further lanes cost little
_TABLES_FOR_WAASB = 40
_SWEEPS = (4, 12)  # for each draw: at first, and if that falls short


@dataclass(frozen=True, eq=False)
class Stability:
    estimates: pd.DataFrame  # of all that is in the tables `stability` and `gge`, by name
    tables: Tables
    p_stable: dict[str, np.ndarray]  # by zone, for the tested genotypes


class _SecondStage:
    """Each lane follows a stretch of the main fit's draws."""

    def __init__(self, effects: Effects, sweeps: int, rng: np.random.Generator) -> None:
        model = effects.model
        self._means = means = CellMeans(effects)
        self._environments = effects.environments
        self.cells_grown = np.bincount(means.genotype)  # of each genotype
        self._sweeps = sweeps
        lanes = 4 * LANES if len(means.genotype) <= _FEW_CELLS else LANES
        self._count = effects.environments.shape[1]
        self._length = math.ceil(self._count / lanes)
        self._firsts = np.arange(lanes) * self._length
        index = effects.environments.mean(axis=1)
        groups = [model.levels_of_environments(role) for role in model.interacting if role != "environment"]
        scale = 2 * means.at(self._draws(0))[0].std()
        cells = Cells(means.genotype, means.environment, index - index.mean(), groups)
        self._sampler = StabilitySampler(cells, scale, lanes, rng)

    def _draws(self, step: int) -> np.ndarray:
        return (self._firsts + step) % self._count

    def mean_table(self) -> np.ndarray:
        """It burns the sampler in."""
        total = 0.0
        for step in range(-2 * _BURN_IN, 0):
            self._sampler.advance(*self._means.at(self._draws(step)), sweeps=2)
            if step >= -_BURN_IN:
                total += self._sampler.table(noisy=False).mean(axis=2)
        return np.asarray(total) / _BURN_IN

    def tables(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some positions among the draws, and their tables (genotypes, environments, draws)."""
        for step in range(self._length):
            self._sampler.advance(*self._means.at(self._draws(step)), self._sweeps)
            wanted = np.searchsorted(self._firsts + step, self._count)
            draws = self._draws(step)[:wanted]
            yield draws, self._sampler.table()[:, :, :wanted] + self._environments[:, draws]

    def with_unknown_errors(self, cells: np.ndarray) -> np.ndarray:
        """The latest tables. Without replicates their grown cells look exact, though all their scatter may be error."""
        if self._means.is_replicated:
            return cells
        doubted = cells.copy()
        doubted[self._means.genotype, self._means.environment] += self._sampler.fresh_scatter()[:, : cells.shape[2]]
        return doubted


@dataclass(frozen=True, eq=False)
class _Axes:
    """The first two of the mean table. Every draw is projected on them, so that its scores are comparable."""

    of_genotypes: np.ndarray  # genotypes × 2
    of_environments: np.ndarray  # 2 × environments
    shares: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, sign: int) -> "_Axes":
        left, values, right = np.linalg.svd(sign * (table - table.mean(axis=0)), full_matrices=False)
        turn = sign * np.where(right[:2].sum(axis=1) < 0, -1, 1)  # the environments point to the right, and up
        scale = turn / np.sqrt(np.maximum(values[:2], 1e-12 * values[0]))  # both sides share each singular value
        return cls(left[:, :2] * scale, right[:2] * scale[:, None], values[:2] ** 2 / (values @ values))

    def scores(self, centred: np.ndarray) -> list[np.ndarray]:
        of_genotypes = (self.of_environments @ centred).swapaxes(0, 1)
        return [*of_genotypes, *np.tensordot(self.of_genotypes.T, centred, 1)]


def _ecovalence(centred: np.ndarray) -> np.ndarray:
    """Wricke's (1962), from tables that are centred in each environment."""
    return np.einsum("ijd,ijd->id", centred, centred) - centred.sum(axis=1) ** 2 / centred.shape[1]


def _slopes(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """On the environments' means, in which a genotype weighs as much as it was grown."""
    index = np.tensordot(weights / weights.sum(), cells, 1)
    index -= index.mean(axis=0)
    return np.einsum("ijd,jd->id", cells, index) / (index**2).sum(axis=0)


def _measures(centred: np.ndarray) -> dict[str, np.ndarray]:
    genotypes, environments, _ = centred.shape
    wricke = _ecovalence(centred)
    measures = {"ecovalence": wricke}
    if genotypes > 2:
        excess = genotypes * (genotypes - 1) * wricke - wricke.sum(axis=0)
        measures["shukla"] = excess / ((genotypes - 1) * (genotypes - 2) * (environments - 1))
    return measures


def stability_of(effects: Effects, rule: Rule, chains: int, ess: int, rng: np.random.Generator) -> Stability:
    """A second stage that falls short of `ess` is run again by itself, as the main fit costs far more."""
    for sweeps in _SWEEPS:
        stability = _measured(_SecondStage(effects, sweeps, rng), effects, rule, chains)
        if imprecise(stability.estimates, ess).empty:
            break
    return stability


def _measured(stage: _SecondStage, effects: Effects, rule: Rule, chains: int) -> Stability:
    model, count = effects.model, effects.environments.shape[1]
    genotypes, environments = model.genotypes[Standing.of(model).tested], model.environments
    mean_table = stage.mean_table()
    axes, fast = _Axes.of(mean_table, rule.sign), Fast.of(mean_table)
    zones = {zone: members for zone, members in model.zones.items() if len(members) > 1}
    p_stable = {zone: np.zeros(len(genotypes)) for zone in (ALL, *zones)}
    in_order = np.empty((0, count))
    some_tables: list[np.ndarray] = []
    for draws, cells in stage.tables():
        doubted = stage.with_unknown_errors(cells)
        measures = {"slope": _slopes(doubted, stage.cells_grown)}
        cells, doubted = cells - cells.mean(axis=0), doubted - doubted.mean(axis=0)
        measures |= _measures(cells) | fast.measures(cells)
        if len(some_tables) < _TABLES_FOR_WAASB:
            some_tables.append(cells[:, :, len(some_tables) % len(draws)].copy())
        part = np.vstack([*measures.values(), *axes.scores(cells)])
        if not len(in_order):
            in_order = np.empty((len(part), count))
        in_order[:, draws] = part
        for zone, p in p_stable.items():
            spread = _ecovalence(doubted if zone == ALL else doubted[:, zones[zone]])
            p += (spread <= np.partition(spread, rule.top - 1, axis=0)[rule.top - 1]).sum(axis=1) / count

    stability = pd.MultiIndex.from_product([measures, genotypes], names=["parameter", "genotype"]).to_frame(index=False)
    kinds = {"genotype": genotypes, "environment": environments}
    keys = [(kind, level, axis) for kind, levels in kinds.items() for axis in (1, 2) for level in levels]
    names = [f"{measure}[{genotype}]" for measure, genotype in stability.itertuples(index=False)]
    names += [f"gge{axis}[{level}]" for _, level, axis in keys]
    estimates = estimate_table(in_order.reshape(len(names), chains, -1), names)
    gge = pd.DataFrame(keys, columns=["kind", "level", "axis"])
    gge = gge.join(estimates.iloc[len(stability) :].reset_index(drop=True))
    measured = stability[["genotype", "parameter"]].join(estimates.reset_index(drop=True))
    tables = {
        "stability": pd.concat(
            [measured, waasb_table(model, genotypes, np.dstack(some_tables), rule.sign)], ignore_index=True
        ),
        "gge": gge.assign(axis_share=axes.shares[gge["axis"] - 1]),
    }
    return Stability(estimates, tables, p_stable)

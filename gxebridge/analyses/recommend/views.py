"""The familiar views of stability, computed in each draw on the full table of genotypes × environments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.units import ALL
from gxebridge.numerics.estimates import batches
from gxebridge.results.draws import estimate_table


@dataclass(frozen=True, eq=False)
class Views:
    estimates: pd.DataFrame  # of all that is in the tables `stability` and `gge`, by name
    tables: Tables
    p_stable: dict[str, np.ndarray]  # by zone, for the tested genotypes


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


def _measures(centred: np.ndarray, levels: np.ndarray) -> dict[str, np.ndarray]:
    """`levels` are the environments' means."""
    genotypes, environments, _ = centred.shape
    index = levels - levels.mean(axis=0)
    wricke = _ecovalence(centred)
    measures = {"slope": 1 + np.einsum("ijd,jd->id", centred, index) / (index**2).sum(axis=0), "ecovalence": wricke}
    if genotypes > 2:
        excess = genotypes * (genotypes - 1) * wricke - wricke.sum(axis=0)
        measures["shukla"] = excess / ((genotypes - 1) * (genotypes - 2) * (environments - 1))
    return measures


def views(effects: Effects, rule: Rule, tested: np.ndarray, chains: int, rng: np.random.Generator) -> Views:
    model, count = effects.model, effects.environments.shape[1]
    genotypes, environments = model.genotypes[tested], model.environments
    parts = batches(count, len(genotypes) * len(environments))
    axes = _Axes.of(sum(effects.cells(tested, part, None).sum(axis=2) for part in parts) / count, rule.sign)
    zones = {zone: own for zone, own in model.zones.items() if len(own) > 1}
    p_stable = {zone: np.zeros(len(genotypes)) for zone in (ALL, *zones)}
    winners = _Winners(model.plots, genotypes)
    draws = []
    for part in parts:
        cells = effects.cells(tested, part, rng)
        levels = cells.mean(axis=0)
        cells -= levels
        measures = _measures(cells, effects.environments[:, part] + levels)
        draws.append(np.vstack([*measures.values(), *axes.scores(cells)]))
        for zone, p in p_stable.items():
            spread = measures["ecovalence"] if zone == ALL else _ecovalence(cells[:, zones[zone]])
            p += (spread <= np.partition(spread, rule.top - 1, axis=0)[rule.top - 1]).sum(axis=1) / count
        winners.add(cells if rule.sign > 0 else -cells)

    stability = pd.MultiIndex.from_product([measures, genotypes], names=["parameter", "genotype"]).to_frame(index=False)
    kinds = {"genotype": genotypes, "environment": environments}
    keys = [(kind, level, axis) for kind, levels in kinds.items() for axis in (1, 2) for level in levels]
    names = [f"{measure}[{genotype}]" for measure, genotype in stability.itertuples(index=False)]
    names += [f"gge{axis}[{level}]" for _, level, axis in keys]
    estimates = estimate_table(np.hstack(draws).reshape(len(names), chains, -1), names)
    gge = pd.DataFrame(keys, columns=["kind", "level", "axis"])
    gge = gge.join(estimates.iloc[len(stability) :].reset_index(drop=True))
    tables = {
        "stability": stability[["genotype", "parameter"]].join(estimates.reset_index(drop=True)),
        "gge": gge.assign(axis_share=axes.shares[gge["axis"] - 1]),
        "winners": winners.table(),
    }
    return Views(estimates, tables, p_stable)


class _Winners:
    """Counts who is best in each environment: of all the tested genotypes, and of those that grew there."""

    def __init__(self, plots: pd.DataFrame, genotypes: pd.Index) -> None:
        self._genotypes = genotypes
        self._environments = plots["environment"].cat.categories
        self._grown = np.zeros((len(genotypes), len(self._environments)), dtype=bool)
        self._grown[genotypes.get_indexer(plots["genotype"].astype(str)), plots["environment"].cat.codes] = True
        self._of_all, self._of_the_grown = np.zeros((2, *self._grown.shape))

    def add(self, merit: np.ndarray) -> None:
        each = np.arange(len(self._environments))[:, None]
        np.add.at(self._of_all, (merit.argmax(axis=0), each), 1)
        np.add.at(self._of_the_grown, (np.where(self._grown[:, :, None], merit, -np.inf).argmax(axis=0), each), 1)

    def table(self) -> pd.DataFrame:
        best = self._of_all.argmax(axis=0)
        columns = {
            "environment": self._environments,
            "genotype": self._genotypes[best],
            "p_best": self._of_all.max(axis=0) / self._of_all.sum(axis=0),
            "predicted": ~self._grown[best, np.arange(len(best))],
            "best_grown": self._genotypes[self._of_the_grown.argmax(axis=0)],
            "p_best_grown": self._of_the_grown.max(axis=0) / self._of_the_grown.sum(axis=0),
        }
        return pd.DataFrame(columns)

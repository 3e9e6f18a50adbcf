"""FAST and WAASB: how good a genotype is on the whole, and how far it strays from that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.waasb import published_interaction, waasb, waasby

_FAST_AXES = 3
_LEAST_LIKE_THE_MEAN = 0.8  # the first axis's cosine with it


@dataclass(frozen=True, eq=False)
class Fast:
    """Overall performance, and the root mean square deviation from it (Smith & Cullis 2018, Euphytica 214:143).

    The `axes` (axes, environments) are the first of the mean table, which is centred in each environment. FAST
    needs a first axis that ranks the genotypes alike everywhere. Where it is a crossover, the mean takes its place.
    """

    axes: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "Fast":
        centred = table - table.mean(axis=0)
        axes = np.linalg.svd(centred, full_matrices=False)[2][:_FAST_AXES]
        of_the_mean = np.full(table.shape[1], table.shape[1] ** -0.5)
        if abs(axes[0] @ of_the_mean) >= _LEAST_LIKE_THE_MEAN:
            return cls(axes)
        others = np.linalg.svd(centred - centred.mean(axis=1, keepdims=True), full_matrices=False)[2]
        return cls(np.vstack([of_the_mean, others[: len(axes) - 1]]))

    def measures(self, centred: np.ndarray) -> dict[str, np.ndarray]:
        """From tables (genotypes, environments, draws)."""
        scores = self.axes @ centred
        rmsd = np.sqrt((scores[:, 1:] ** 2).sum(axis=1) / self.axes.shape[1])
        return {"op": scores[:, 0] * self.axes[0].mean(), "rmsd": rmsd}


def waasb_table(model: TrialModel, genotypes: pd.Index, tables: np.ndarray, sign: int) -> pd.DataFrame:
    """`tables` are some draws (genotypes, environments, draws), which stand in where the published model can't."""
    interaction = published_interaction(model)
    if interaction is None:
        centred = tables - tables.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        stability = np.mean([waasb(draw) for draw in np.moveaxis(centred, 2, 0)], axis=0)
        merit = tables.mean(axis=(1, 2))
    else:
        stability = waasb(interaction)
        merit = model.plots.groupby("genotype", observed=True)["y"].mean().to_numpy()
    indices = pd.DataFrame({"genotype": genotypes, "waasb": stability, "waasby": waasby(stability, sign * merit)})
    table = indices.melt("genotype", var_name="parameter", value_name="mean")
    return table.assign(median=table["mean"])

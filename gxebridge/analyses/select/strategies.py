"""Run every strategy on a pool. One that the data rule out costs the others nothing."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gxebridge.analyses.blup.layout import Layout
from gxebridge.analyses.common import Tables
from gxebridge.analyses.select.blup_indices import Index, index_for
from gxebridge.analyses.select.comparison import selected
from gxebridge.analyses.select.graphical import graphical
from gxebridge.analyses.select.linear_indices import DESIRED_GAINS, ECONOMIC
from gxebridge.analyses.select.mtsi import mtsi
from gxebridge.analyses.select.pool import NotApplicable, Pool
from gxebridge.analyses.select.z_index import z_index
from gxebridge.errors import InputError, listing
from gxebridge.numerics.indices import ranks
from gxebridge.results.provenance import Notes
from gxebridge.validation.exact import largest, verdicts

TITLES = {
    ECONOMIC: "Economic index",
    DESIRED_GAINS: "Desired gains",
    "mulamba_mock": "Mulamba-Mock",
    "mulamba_mock_cvg": "Mulamba-Mock by CVg",
    "fai_blup": "FAI-BLUP",
    "mgidi": "MGIDI",
    "mtsi": "MTSI",
    "z_index": "Z index",
    "graphical": "Graphical analysis",
}
DIRECT = "direct:"  # and then the trait


@dataclass(frozen=True, eq=False)
class Outcome:
    """Rankings by method and, for direct selection, by trait; the BLUP-based indices; and the graphical tables."""

    rankings: Tables = field(default_factory=dict)
    direct: Tables = field(default_factory=dict)
    indices: dict[str, Index] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def everything(self) -> Tables:
        return self.rankings | {DIRECT + trait: ranking for trait, ranking in self.direct.items()}


def title(strategy: str) -> str:
    return TITLES.get(strategy) or f"Direct: {strategy.removeprefix(DIRECT)}"


def run(pool: Pool, layout: Layout, linear: Tables, backend: str, notes: Notes) -> Outcome:
    """`linear` are the rankings of the indices that were sampled."""
    outcome = Outcome(dict(linear))
    unasked = {ECONOMIC, DESIRED_GAINS} | (set() if layout.model == "sites" else {"mtsi"})
    for trait, merit in pool.values.items():
        outcome.direct[trait] = pool.ranking(pool.traits[trait].blups["value"], merit)
    for method in (method for method in TITLES if method not in unasked):
        try:
            if method == "graphical":
                outcome.rankings[method], tables = graphical(pool, backend, notes)
                outcome.tables.update(tables)
            elif method == "mtsi":
                outcome.rankings[method] = mtsi(pool, layout.trial_models)
            elif method == "z_index":
                outcome.rankings[method] = z_index(pool, notes)
            else:
                outcome.indices[method] = index_for(method, pool)
                outcome.rankings[method] = outcome.indices[method].ranking(pool)
        except InputError as error:
            outcome.skipped[method] = str(error)
            say = notes.add if isinstance(error, NotApplicable) else notes.warn
            say(f"{TITLES[method]} was not run. {error}")
    for strategy, ranking in outcome.everything.items():
        candidates = ranking[~ranking["check"] & pool.meets_limits[ranking.index]]
        places = ranks(candidates["merit"].to_numpy()) if len(candidates) > pool.count else np.arange(pool.count + 1)
        if places[pool.count - 1] == places[pool.count]:
            notes.add(
                f"{title(strategy)}: {listing(candidates.index[places == places[pool.count]])} tie for the last "
                "place. The higher sum of standardised BLUPs decides."
            )
    return outcome


def compare(a: Outcome, b: Outcome) -> pd.DataFrame:
    """A crosscheck table: the same genotypes must be selected, and the indices that are not ranks must be equal."""
    first = {name: ranking for name, ranking in a.everything.items() if name not in (ECONOMIC, DESIRED_GAINS)}
    second = b.everything
    differing = {}
    values = {}
    for strategy in first | second:
        kept = [set(selected(side[strategy])) if strategy in side else set() for side in (first, second)]
        differing[f"selected[{strategy}]"] = len(kept[0] ^ kept[1])
    for method in a.rankings:
        if method in b.rankings and not method.startswith("mulamba_mock"):
            value = a.rankings[method]["value"]
            values[f"value[{method}]"] = largest((value - b.rankings[method]["value"]).to_numpy()) / value.abs().max()
    return pd.concat(
        [
            verdicts(differing, 1, "genotypes selected by one only"),
            verdicts(values, 1e-4, "largest relative difference"),
        ]
    )

"""What an analysis states of a simulated programme, beside what is true."""

from collections import defaultdict

import numpy as np
import pandas as pd
from simulator import SDS


class Tally:
    """Of intervals, whether each held. Of probabilities, each with its outcome."""

    def __init__(self):
        self.held = defaultdict(list)
        self.chances = defaultdict(list)

    def interval(self, quantity, table, truth):
        held = (table["lower"].to_numpy() <= truth) & (truth <= table["upper"].to_numpy())
        self.held[quantity] += np.asarray(held).tolist()

    def chance(self, quantity, stated, happened):
        pairs = np.column_stack([stated, happened]).astype(float)
        self.chances[quantity] += pairs[~np.isnan(pairs[:, 0])].tolist()

    def coverage(self):
        return pd.Series({quantity: np.mean(held) for quantity, held in self.held.items() if held})

    def calibration(self):
        """Among the claims that are more likely than not, or whose denial is: the mean chance, and the share true."""
        rows = {}
        for quantity, pairs in self.chances.items():
            stated, happened = np.reshape(pairs, (-1, 2)).T
            sureness = np.maximum(stated, 1 - stated)
            is_open = sureness < 0.95
            was_right = (stated > 0.5) == (happened > 0)
            if is_open.any():
                rows[quantity] = sureness[is_open].mean(), was_right[is_open].mean(), is_open.sum()
        return pd.DataFrame(rows, ["stated", "true", "claims"]).T


def _at(table, rows, columns):
    return table.to_numpy()[table.index.get_indexer(rows), table.columns.get_indexer(columns)]


def _among_the_best(values, rivals, count):
    return values >= np.sort(values[rivals])[-count]


def of_recommend(tally, result, programme):
    tables = result.tables
    for zone, decisions in tables["decisions"].groupby("zone"):
        _of_decisions(tally, decisions, programme, zone, result.provenance["options"]["top"])
    pairs = tables["pairwise"]
    gaps = _at(programme.values, pairs["genotype"], pairs["zone"]) - _at(
        programme.values, pairs["other"], pairs["zone"]
    )
    tally.chance("p_better", pairs["p_better"], gaps > 0)

    cells = tables["predictions"]
    truth, unseen = _at(programme.cells, cells["genotype"], cells["environment"]), cells["predicted"].to_numpy()
    if programme.scenario.replicates == 1:  # what is stated there is of a mean with its error
        errors = np.sqrt(programme.error_variances[cells["environment"]].to_numpy())
        truth = truth + errors * np.random.default_rng(len(truth)).normal(size=len(truth))
    tally.interval("unseen cells", cells[unseen], truth[unseen])
    if programme.scenario.replicates > 1:
        tally.interval("grown cells", cells[~unseen], truth[~unseen])
        means = tables["adjusted_means"]
        limits = means.assign(lower=means["mean"] - 1.96 * means["se"], upper=means["mean"] + 1.96 * means["se"])
        tally.interval("adjusted means", limits, _at(programme.cells, means["genotype"], means["environment"]))
        errors = tables["variances"].set_index("component").filter(like="residual[", axis=0)
        tally.interval("error variances", errors, programme.error_variances.to_numpy())
    if not programme.scenario.by_markers:
        genetic = tables["variances"].query("component == 'genotype'")
        tally.interval("genetic variance", genetic, SDS["genotype"] ** 2)
    _of_stability(tally, result, programme)


def _of_decisions(tally, decisions, programme, zone, top):
    truth = programme.values.loc[decisions["genotype"], zone].to_numpy()
    tested = decisions["genotype"].isin(programme.table["genotype"]).to_numpy()
    tally.interval("values", decisions[tested], truth[tested])
    tally.interval("untested lines", decisions[~tested], truth[~tested])
    is_check = (decisions["decision"] == "check").to_numpy()
    percent = decisions[["percent_lower", "percent_upper"]].set_axis(["lower", "upper"], axis=1)
    tally.interval("percent of the checks", percent[~is_check], 100 * truth[~is_check] / truth[is_check].mean())
    rivals = tested & (decisions["decision"] != "not current").to_numpy()
    tally.chance("p_top", decisions["p_top"], _among_the_best(truth, rivals, top))
    tally.chance("p_beats_check", decisions["p_beats_check"], truth > truth[is_check].max())
    if programme.scenario.replicates > 1:
        elsewhere = programme.in_a_new_trial.loc[decisions["genotype"], zone].to_numpy()
        tally.chance(
            "p_beats_check_new_site", decisions["p_beats_check_new_site"], elsewhere > elsewhere[is_check].max()
        )


def _of_stability(tally, result, programme):
    tables = result.tables
    measures = dict(list(tables["stability"].set_index("genotype").groupby("parameter")))
    cells = programme.cells.loc[measures["slope"].index]
    seen = programme.table.dropna().drop_duplicates(["genotype", "site", "year"])
    index = np.average(cells, axis=0, weights=seen["genotype"].value_counts()[cells.index])
    tally.interval("slopes", measures["slope"], np.polyfit(index, cells.T, 1)[0])
    if programme.scenario.replicates == 1:  # the other measures include error there
        return
    genotypes, environments = cells.shape
    centred = cells - cells.mean()
    wricke = centred.var(axis=1) * (environments - 1)
    shukla = (genotypes * wricke - wricke.sum() / (genotypes - 1)) / ((genotypes - 2) * (environments - 1))
    tally.interval("ecovalence", measures["ecovalence"], wricke.to_numpy())
    tally.interval("Shukla's variance", measures["shukla"], shukla.to_numpy())
    overall = tables["decisions"].query("zone == 'all'").set_index("genotype").loc[cells.index]
    top = result.provenance["options"]["top"]
    tally.chance("p_stable", overall["p_stable"], wricke.rank() <= top)

    for _, axis in tables["gge"].groupby("axis"):
        scores = axis.query("kind == 'genotype'")
        direction = axis.query("kind == 'environment'")["mean"].to_numpy()
        tally.interval("GGE scores", scores, centred.to_numpy() @ direction / (direction @ direction))
    winners = tables["winners"]
    tally.chance("p_best", winners["p_best"], cells.idxmax()[winners["environment"]].to_numpy() == winners["genotype"])

"""What an analysis states of a simulated programme, beside what is true."""

import numpy as np
import pandas as pd
from simulator import ERROR_SD, SDS

from gxebridge.numerics import indices


def _at(table, rows, columns):
    return table.to_numpy()[table.index.get_indexer(rows), table.columns.get_indexer(columns)]


def _limits(estimate, se):
    return pd.DataFrame({"lower": estimate - 1.96 * se, "upper": estimate + 1.96 * se})


def _correlations(covariance):
    sd = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sd, sd)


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
        limits = _limits(means["mean"], means["se"])
        tally.interval("adjusted means", limits, _at(programme.cells, means["genotype"], means["environment"]))
        errors = tables["variances"].set_index("component").filter(like="residual[", axis=0)
        tally.interval("error variances", errors, programme.error_variances.to_numpy())
    if not programme.scenario.by_markers:
        genetic = tables["variances"].query("component == 'genotype'")
        tally.interval("genetic variance", genetic, programme.genetic_variance)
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
    genotypes, environments = cells.shape
    centred = cells - cells.mean()
    wricke = centred.var(axis=1) * (environments - 1)
    shukla = (genotypes * wricke - wricke.sum() / (genotypes - 1)) / ((genotypes - 2) * (environments - 1))
    overall = tables["decisions"].query("zone == 'all'").set_index("genotype").loc[cells.index]
    top = result.provenance["options"]["top"]
    tally.chance("p_stable", overall["p_stable"], wricke.rank() <= top)
    winners = tables["winners"]
    tally.chance("p_best", winners["p_best"], cells.idxmax()[winners["environment"]].to_numpy() == winners["genotype"])
    if programme.scenario.replicates == 1:  # the other measures include error there
        return

    tally.interval("ecovalence", measures["ecovalence"], wricke.to_numpy())
    tally.interval("Shukla's variance", measures["shukla"], shukla.to_numpy())
    for _, axis in tables["gge"].groupby("axis"):
        scores = axis.query("kind == 'genotype'")
        direction = axis.query("kind == 'environment'")["mean"].to_numpy()
        tally.interval("GGE scores", scores, centred.to_numpy() @ direction / (direction @ direction))


def of_bisegmented(tally, result, programme):
    """A genotype's true line is that of its patterns on the printed index. The rest of its cells is its scatter."""
    cells = result.tables["cell_means"]
    index = cells.groupby("environment")["index"].first()
    upturn = np.where(index > 0, index - index[index > 0].mean(), 0)
    x = np.column_stack([np.ones(len(index)), index, upturn])
    patterns = programme.patterns[index.index]
    lines = np.linalg.lstsq(x, patterns.T)[0]
    truth = pd.DataFrame(lines.T, patterns.index, ["b0", "b1", "b2"]).assign(**{"b1+b2": lines[1] + lines[2]})
    roles = ["environment", "site", "year"] if programme.scenario.years > 1 else ["environment"]
    off_the_line = ((patterns - (x @ lines).T) ** 2).sum(axis=1) / (len(x) - 3)
    truth["sigma2_d"] = off_the_line + sum(SDS[role] ** 2 for role in roles)
    errors = programme.error_variances[cells["environment"]].to_numpy() / cells["plots"]
    truth["sigma2"] = truth["sigma2_d"] + errors.groupby(cells["genotype"]).mean()
    explained = (x @ lines).var(axis=0, ddof=1)
    truth["r2"] = explained / (explained + truth["sigma2"])

    table = result.tables["coefficients"]
    kinds = {"means": ["b0"], "slopes": ["b1", "b2", "b1+b2"], "σ², σ²d and R²": ["sigma2", "sigma2_d", "r2"]}
    for quantity, parameters in kinds.items():
        rows = table[table["parameter"].isin(parameters)]
        tally.interval(quantity, rows, _at(truth, rows["genotype"], rows["parameter"]))
    rows = table.dropna(subset="ols_lower")
    classical = rows.assign(lower=rows["ols_lower"], upper=rows["ols_upper"])
    tally.interval("least squares", classical, _at(truth, rows["genotype"], rows["parameter"]))

    classes = result.tables["classes"].set_index("genotype")
    trial_mean, truth = truth["b0"].mean(), truth.loc[classes.index]
    tally.chance("p_above_mean", classes["p_above_mean"], truth["b0"] > trial_mean)
    loss, lag = truth["b1"] - 1, 1 - truth["b1+b2"]
    is_unstable = (truth["r2"] < 0.7) & (truth["sigma2_d"] > truth["sigma2"] / 2)
    is_wide = (loss <= 0.2) & (lag <= 0.2)
    true_class = np.select([is_unstable, is_wide, loss > lag], ["p_unstable", "p_wide", "p_good"], "p_poor")
    for name in ("p_unstable", "p_wide", "p_good", "p_poor"):
        tally.chance("p of a class", classes[name], true_class == name)


def of_ammi(tally, result, programme):
    """In a table of means the scatter can't be told from error, so the axes describe the patterns alone."""
    tables, is_replicated = result.tables, programme.scenario.replicates > 1
    cells = programme.cells if is_replicated else programme.patterns
    mean = cells.mean(axis=None)
    genotypes, environments = cells.mean(axis=1) - mean, cells.mean() - mean
    effects = pd.concat([pd.Series({"all": mean}), genotypes, environments])
    tally.interval("main effects", tables["effects"], effects[tables["effects"]["level"]].to_numpy())
    interaction = cells.sub(genotypes, axis=0) - environments - mean
    rows = tables["adaptations"]
    tally.interval("interactions", rows, _at(interaction, rows["genotype"], rows["environment"]))
    error = programme.error_variances.mean() + (0 if is_replicated else SDS["environment"] ** 2)
    tally.interval("error variance", tables["variances"], error)

    left, values, right = np.linalg.svd(interaction, full_matrices=False)
    axes = dict(list(tables["axes"].groupby("parameter")))
    values = values[: len(axes["share"])]
    tally.interval("singular values", axes["singular_value"], values)
    if len(values) > 1:
        tally.interval("shares", axes["share"], values**2 / (values @ values))
    for axis, scores in tables["scores"].query("axis <= 2").groupby("axis"):
        truth = pd.Series(np.r_[left[:, axis - 1], right[axis - 1]], [*cells.index, *cells.columns])
        truth = truth[scores["level"]].to_numpy() * np.sqrt(values[axis - 1])
        tally.interval("scores", scores, truth * np.sign(truth @ scores["mean"]))


def of_interactions(tally, result, programme):
    tables, places = result.tables, programme.places
    treatment = places["year"].astype(str)
    sds = {
        "genotype": SDS["genotype"],
        "genotype:environment": SDS["site"],
        "genotype:treatment": SDS["year"],
        "genotype:environment:treatment": SDS["environment"],
        "block": 1,
    }
    variances = pd.Series(sds) ** 2
    variances["genotype"] += (programme.scenario.gain * programme.years_since_first).var()
    variances["residual"] = programme.error_variances.mean()
    full = tables["variances"].query("model == 'full'")
    tally.interval("variances", full, variances[full["component"]].to_numpy())

    levels = places["level"].groupby(treatment).mean() + programme.scenario.gain * programme.years_since_first.mean()
    tally.interval("treatments", tables["treatment_means"], levels.to_numpy())
    tally.interval("treatments", tables["treatment_differences"], levels.iloc[0] - levels.iloc[1])
    means = (programme.cells - places["blocks"]).T.groupby(treatment).mean().T
    rows = tables["genotype_means"]
    tally.interval("genotypes", rows, _at(means, rows["genotype"], rows["treatment"]))
    rows = tables["genotype_differences"]
    tally.interval("genotypes", rows, (means.iloc[:, 0] - means.iloc[:, 1])[rows["genotype"]].to_numpy())


def of_progress(tally, result, programme):
    tables, places, gain = result.tables, programme.places, programme.scenario.gain
    starts = (places["level"] + places["blocks"]).groupby(places["year"].astype(str)).mean()
    truth = pd.DataFrame({"slope": gain, "percent": 100 * gain / starts})
    truth.loc["difference"] = truth.iloc[0] - truth.iloc[1]
    rows = tables["slopes"]
    tally.interval("gains", rows, _at(truth, rows["treatment"], rows["parameter"]))
    rows = pd.concat([tables["intercepts"], tables["trend"]])
    years = rows["release_year"].to_numpy() - programme.table["release_year"].min()
    tally.interval("trend lines", rows, starts[rows["treatment"]].to_numpy() + gain * years)
    # The true slopes are equal, so the chance is uniform.
    middle = pd.DataFrame({"lower": [0.025], "upper": [0.975]})
    tally.interval("p_positive, from 2.5 to 97.5%", middle, tables["comparisons"]["p_positive"].to_numpy())


def _covariance_of_means(traits):
    """Of a genotype's means under one treatment."""
    sites, replicates = traits.scenario.sites, traits.scenario.replicates
    genetic = SDS["genotype"] ** 2 + SDS["year"] ** 2 + (SDS["site"] ** 2 + SDS["environment"] ** 2) / sites
    return traits.covariance(genetic, ERROR_SD**2 / (sites * replicates))


def of_correlations(tally, result, traits):
    """Plots' true correlations are those of endless genotypes in the same blocks."""
    tables, plots = result.tables, traits.first.table
    rows = tables["genotype_correlations"]
    tally.interval("genotype means", rows, _at(_correlations(_covariance_of_means(traits)), rows["x"], rows["y"]))
    within_blocks = traits.covariance(sum(SDS[role] ** 2 for role in SDS if role != "zone"), ERROR_SD**2)
    for treatment, rows in tables["correlations"].groupby("treatment"):
        covariance = within_blocks + traits.fields[plots["year"] == int(treatment)].cov(ddof=0)
        tally.interval("plots", rows, _at(_correlations(covariance), rows["x"], rows["y"]))
    shared = traits.covariance(SDS["genotype"] ** 2 + SDS["site"] ** 2, 0)
    for (trait, site), rows in tables["between_treatments"].groupby(["trait", "environment"]):
        blocks = plots.assign(effect=traits.fields[trait])[plots["site"] == site].pivot_table("effect", "rep", "year")
        own, both = within_blocks.loc[trait, trait], shared.loc[trait, trait]
        covariance = blocks.cov(ddof=0).to_numpy() + np.array([[own, both], [both, own]])
        tally.interval("plots, between treatments", rows, _correlations(covariance)[0, 1])


def of_pca(tally, result, traits):
    """The traits are in units of their SDs in the sample."""
    for treatment, plots in traits.trial.data.groupby("year"):
        tables = {name: result.tables[name] for name in ("components", "loadings", "scores")}
        tables = {name: table[table["treatment"] == str(treatment)] for name, table in tables.items()}
        means = plots.groupby("genotype")[list(traits.names)].mean()
        values, vectors = np.linalg.eigh(_covariance_of_means(traits) / np.outer(means.std(), means.std()))
        numbers = range(len(values), 0, -1)
        sizes = pd.DataFrame({"eigenvalue": values, "share": values / values.sum()}, numbers).sort_index()
        sizes["cumulative"] = sizes["share"].cumsum()
        rows = tables["components"].query("parameter != 'cumulative' or component < 3")
        tally.interval("eigenvalues and shares", rows, _at(sizes, rows["component"], rows["parameter"]))

        rows = tables["loadings"]
        loadings = pd.DataFrame(vectors, traits.names, numbers)
        loadings *= np.sign((loadings * rows.pivot(index="trait", columns="component", values="mean")).sum())
        tally.interval("loadings", rows, _at(loadings, rows["trait"], rows["component"]))
        rows, scores = tables["scores"], (means - means.mean()) / means.std() @ loadings
        tally.interval("scores", rows, _at(scores, rows["genotype"], rows["component"]))


def of_blup(tally, result, programme):
    table = result.tables["blups"]
    values = programme.values.loc[table["genotype"], "all"].to_numpy()
    level = (programme.places["level"] + programme.places["blocks"]).mean()
    tally.interval("values", _limits(table["value"], table["se"]), values)
    tally.interval("BLUPs", _limits(table["blup"], table["se"]), values - level)


def of_select(tally, result, traits):
    values = traits.values.to_numpy()
    factors = indices.factor_count(
        result.tables["blups"].pivot(index="genotype", columns="trait", values="blup").to_numpy()
    )
    merits = {
        "mulamba_mock": traits.values.rank().sum(axis=1).to_numpy(),
        "mgidi": -indices.mgidi(values, factors),
        "fai_blup": indices.fai_blup(values, factors),
    }
    rankings = result.tables["ranking"].set_index(["method", "genotype"]).sort_index()
    for method, merit in merits.items():
        rows = rankings.loc[method].loc[traits.values.index]
        best = indices.best_first(merit, values)[: rows["selected"].sum()]
        tally.chance("p_selected", rows["p_selected"], np.isin(range(len(rows)), best))

"""Correlations and principal components."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table
from scipy import stats

import gxebridge as gx
from gxebridge.backends.pymc import correlation, covariance
from gxebridge.backends.r import covariation as in_r
from gxebridge.models.covariation import CorrelationModel, CovarianceModel
from gxebridge.models.run import Run

QUICK = gx.Sampling(ess=100)
WHEAT_TRAITS = ["yield", "protein", "sample_grain", "sample_biomass"]


def rows(n=30, rho=0.6, seed=0):
    matrix = [[1, rho, 0.2], [rho, 1, 0.2], [0.2, 0.2, 1]]
    values = np.random.default_rng(seed).multivariate_normal([0, 0, 0], matrix, n) * [300, 2, 0.05] + [2281, 20, 0.5]
    return pd.DataFrame(values, columns=["a", "b", "c"]).assign(gen=[f"G{i}" for i in range(n)])


def trial(table):
    return gx.Trial(table, genotype="gen")


def wheat(shared):
    roles = {"genotype": "gen", "environment": "env", "block": "rep", "treatment": "nitrogen"}
    return gx.Trial.read(shared("wheat_briwecs_gxnxe.csv"), **roles)


@pytest.fixture(scope="module")
def weighted():
    """Eight pairs, and ρ's quantiles by importance sampling with SciPy's densities on the model's own scale."""
    pairs, rng, n = rows(8)[["a", "b"]].to_numpy(), np.random.default_rng(1), 400_000
    mean, sd = pairs.mean(axis=0), pairs.std(axis=0, ddof=1)
    offer = stats.t(4)
    u, v = offer.rvs((2, n, 2), rng)
    mu, sigma, rho, nu = mean + 0.4 * sd * u, sd * np.exp(0.35 * v), rng.uniform(-1, 1, n), 1 + rng.exponential(29, n)
    z = (pairs[:, None] - mu) / sigma
    spread = np.sqrt((1 - rho**2) * (nu + z[..., 0] ** 2) / (nu + 1))
    density = stats.t.logpdf(z[..., 0], nu) + stats.t.logpdf(z[..., 1], nu + 1, rho * z[..., 0], spread)
    logs = (
        density.sum(axis=0) - (len(pairs) - 1) * np.log(sigma).sum(axis=1) - (offer.logpdf(u) + offer.logpdf(v)).sum(1)
    )
    return pairs, np.quantile(rho, [0.1, 0.5, 0.9], weights=np.exp(logs - logs.max()), method="inverted_cdf")


def test_correlation_meets_importance_sampling(backend, weighted):
    pairs, expected = weighted
    rho = (
        (in_r if backend == "r" else correlation).sample(CorrelationModel(pairs), Run(2, 8000, 300, 1, 1), "").values[0]
    )
    assert [(rho < value).mean() for value in expected] == pytest.approx([0.1, 0.5, 0.9], abs=0.02)


@pytest.mark.r
@pytest.mark.parametrize("noise", [pytest.param(1.0, marks=pytest.mark.slow), 1e-4])
def test_every_parameter_of_a_correlation_agrees(noise):
    rng = np.random.default_rng(0)
    x = rng.standard_t(3, 60)
    model = CorrelationModel(np.column_stack([100 + 5 * x, noise * rng.standard_t(3, 60) - x]))
    a = dict(enumerate(in_r.sample(model, Run(2, 4000, 300, 3, 1), "").values))
    assert (
        gx.crosscheck(a, dict(enumerate(correlation.sample(model, Run(2, 5000, 0, 1, 1), "").values))).verdict
        == "agree"
    )
    fewer = correlation.sample(CorrelationModel(model.pairs[:20]), Run(2, 2000, 0, 1, 1), "").values
    assert gx.crosscheck(a, dict(enumerate(fewer))).verdict == "disagree"


@pytest.mark.quick
@deserves.SUSPECT_VALUES
def test_an_outlier_sways_the_correlation_little():
    table = rows(60, rho=0.9)
    table.loc[0, ["a", "b"]] = [5000, 1]
    found = gx.correlations(trial(table), ["a", "b"], seed=1, backend="pymc").tables["correlations"].iloc[0]
    assert table["a"].corr(table["b"]) < 0
    assert found["lower"] < 0.9 < found["upper"]
    assert (found["treatment"], found["x"], found["y"], found["n"], found["established"]) == ("all", "a", "b", 60, True)


@deserves.SUSPECT_VALUES
def test_plots_are_paired_by_row_and_by_block(shared):
    whole = wheat(shared)
    plots = whole.data.query("env == env.iloc[0] or env == env.iloc[-1]").sample(frac=1, random_state=0)
    result = gx.correlations(gx.Trial(plots, **whole.roles), ["yield", "protein"], sampling=QUICK, backend="pymc")
    high = plots.query("nitrogen == 'high'")[["yield", "protein"]].dropna().sort_values(["yield", "protein"])
    assert result.fits["yield with protein, high"].data.to_numpy() == pytest.approx(high.to_numpy())
    first = result.tables["between_treatments"].iloc[0]
    wide = plots[plots["env"] == first["environment"]].pivot(index=["gen", "rep"], columns="nitrogen", values="yield")
    assert first["n"] == len(wide.dropna())
    assert first["median"] == pytest.approx(wide["high"].corr(wide["low"]), abs=0.1)


@pytest.mark.quick
@deserves.SUSPECT_VALUES
def test_genotype_means_as_the_unit(shared):
    whole = wheat(shared)
    plots = whole.data.query("nitrogen == 'low'")
    result = gx.correlations(gx.Trial(plots, **whole.roles), ["yield", "protein"], unit="genotype", backend="pymc")
    means = (
        plots.groupby(["gen", "env"], observed=True)[["yield", "protein"]].mean().groupby("gen", observed=True).mean()
    )
    found = result.tables["correlations"].iloc[0]
    assert found["n"] == 42
    assert found["median"] == pytest.approx(means["yield"].corr(means["protein"]), abs=0.05)


def test_genotypes_lead_where_environments_reverse_a_correlation():
    sites = [
        rows(seed=0).assign(env=k, a=lambda t, k=k: t["a"] + 900 * k, b=lambda t, k=k: t["b"] - 6 * k) for k in range(3)
    ]
    plots = pd.concat(sites, ignore_index=True)
    result = gx.correlations(gx.Trial(plots, genotype="gen", environment="env"), ["a", "b"], seed=1, backend="pymc")
    means = plots.groupby("gen")[["a", "b"]].mean()
    assert result.tables["correlations"]["upper"][0] < 0
    assert result.tables["genotype_correlations"]["median"][0] == pytest.approx(means["a"].corr(means["b"]), abs=0.06)
    advice, headline, *_ = result.conclusion.splitlines()
    assert "a breeder selects on" in advice
    assert headline.startswith("a correlates with b at 0.")


@deserves.warning("is left out. over 60% of one side")
def test_awkward_pairs_are_named_and_the_rest_go_on(tmp_path):
    table = rows().assign(double=lambda t: -2 * t["a"], zeros=[0.0] * 25 + [1, 2, 3, 4, 5])
    with pytest.warns(gx.GxEWarning, match="a with zeros is left out: over 60%"):
        result = gx.correlations(trial(table), ["a", "b", "double", "zeros"], sampling=QUICK, backend="pymc")
    found = result.tables["correlations"].set_index(["x", "y"])["median"]
    assert len(found) == 3
    assert found["a", "double"] == -1
    assert gx.load(gx.write_report(result, tmp_path).with_name("result.gxe")).fits["a with b"].summary().shape == (6, 7)
    with pytest.raises(gx.InputError, match="two traits"):
        gx.correlations(trial(table), "a", backend="pymc")
    with pytest.raises(gx.InputError, match="3 complete pairs"):
        gx.correlations(trial(table.head(3)), ["a", "b"], backend="pymc")


@pytest.mark.quick
def test_covariance_has_its_closed_form(backend):
    """On scaled data the prior on μ is all but flat, and Σ is inverse Wishart with mean S/(n − 2)."""
    table = rows()
    fit = gx.pca(trial(table), ["a", "b", "c"], sampling=gx.Sampling(ess=4000), seed=1, backend=backend).fits[
        "covariances"
    ]
    expected = table[["a", "b", "c"]].corr().to_numpy() * 29 / 28
    assert fit.draws.filter(like="Sigma").mean().to_numpy() == pytest.approx(expected.ravel(), abs=0.016)


@pytest.mark.r
def test_covariances_agree_where_the_prior_on_the_mean_matters():
    values = rows(6)[["a", "b"]].to_numpy()
    model = CovarianceModel(values - values.mean(axis=0))
    a = dict(enumerate(in_r.sample(model, Run(2, 3000, 200, 1, 1), "").values))
    assert (
        gx.crosscheck(a, dict(enumerate(covariance.sample(model, Run(2, 6000, 200, 1, 1), "").values))).verdict
        == "agree"
    )
    flat = stats.invwishart(7, model.rows.T @ model.rows).rvs(8000, random_state=1)[:, 0, 0]
    assert gx.crosscheck({"v": a[2]}, {"v": flat}).verdict == "disagree"


def test_components_are_those_of_the_sample():
    table = rows(400, rho=0.8)
    result = gx.pca(trial(table), ["a", "b", "c"], sampling=QUICK, seed=1, backend="pymc")
    z = stats.zscore(table[["a", "b", "c"]].to_numpy(), ddof=1)
    _, values, vectors = np.linalg.svd(z, full_matrices=False)
    shares = result.tables["components"].query("parameter == 'share'")["median"]
    assert shares.to_numpy() == pytest.approx(values**2 / (values @ values), abs=0.005)
    first = result.tables["loadings"].query("component == 1")
    assert first["median"].to_numpy() == pytest.approx(np.abs(vectors[0]), abs=0.01)
    assert (first["lower"] > 0).all()  # signs that flipped between draws would cover zero
    scores = result.tables["scores"].query("component == 1").set_index("genotype")["median"][table["gen"]]
    assert scores.to_numpy() == pytest.approx(z @ np.abs(vectors[0]), abs=0.03)
    raw = gx.pca(trial(table), ["a", "b", "c"], scale=False, sampling=QUICK, backend="pymc").tables["components"]
    assert raw["median"][0] == pytest.approx(table["a"].var(), rel=0.02)


def test_pca_explains_what_it_cannot_do():
    with pytest.raises(gx.InputError, match="two traits"):
        gx.pca(trial(rows()), "a", backend="pymc")
    with pytest.raises(gx.InputError, match="more of them than traits"):
        gx.pca(trial(rows(3)), ["a", "b", "c"], backend="pymc")
    with pytest.warns(gx.GxEWarning, match="'c' varies so little"):
        gx.pca(trial(rows()), ["a", "c"], scale=False, sampling=QUICK, backend="pymc")


@deserves.SUSPECT_VALUES
@pytest.mark.r
@pytest.mark.parametrize("analysis", [gx.pca, pytest.param(gx.correlations, marks=pytest.mark.slow)])
def test_backends_agree_on_the_wheat_trial(shared, analysis):
    result = analysis(wheat(shared), WHEAT_TRAITS, seed=1, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}


@pytest.mark.r
@pytest.mark.parametrize("analysis", [gx.pca, gx.correlations])
def test_the_script_gives_the_backends_draws(analysis, tmp_path):
    result = analysis(trial(rows()), ["a", "b"], sampling=QUICK, seed=1, backend="r")
    found = r_table(result.r_script() + "out <- data.frame(mean = colMeans(results[[1]]))", tmp_path)["mean"]
    assert found.to_dict() == pytest.approx(next(iter(result.fits.values())).draws.mean().to_dict(), rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("analysis", "variables"), [(gx.pca, ["mu", "Sigma"]), (gx.correlations, ["rho", "mu", "sigma", "nu"])]
)
def test_nuts_on_the_pymc_model_agrees(analysis, variables):
    result = analysis(trial(rows()), ["a", "b"], sampling=gx.Sampling(ess=6000), seed=1, backend="pymc")
    (fit,) = result.fits.values()
    assert gx.crosscheck(fit, nuts_draws(fit.pymc_model, variables, list(fit.draws), 4000)).verdict == "agree"

import pickle
import re

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.analyses.bisegmented import comparison, posterior
from gxebridge.backends.pymc import stability
from gxebridge.examples import simulate_bisegmented
from gxebridge.numerics.mixing import ess

ROLES = {"genotype": "gen", "environment": "env", "block": "rep"}


def fit(trial, **options):
    return gx.bisegmented(trial, "yield", **{"backend": "pymc", "seed": 1} | options)


def wide(result, column):
    return result.tables["coefficients"].pivot(index="genotype", columns="parameter", values=column)


def changed(trial, change):
    return gx.Trial(change(trial.data), **trial.roles)


def means_trial(rows):
    table = pd.DataFrame(rows).rename_axis("env").reset_index().melt("env", var_name="gen", value_name="yield")
    return gx.Trial(table, genotype="gen", environment="env")


@pytest.fixture(scope="module")
def rice(shared):
    return gx.Trial.read(shared("rice_maciel2025.csv"), **ROLES)


@pytest.fixture(scope="module")
def small():
    return simulate_bisegmented(genotypes=4, environments=12, seed=1).trial


def matches_the_oracle(sigma):
    """Whether the quadrature's quantiles hold their shares of the draws, within four Monte Carlo errors."""
    shares = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    below = (sigma < np.array([1.78, 3.46, 5.88, 12.3, 107])[:, None, None]).astype(float)
    rounding = np.array([5e-4, 8e-4, 4e-4, 1e-3, 2e-4])  # of the quantiles to three digits
    return (np.abs(below.mean(axis=(1, 2)) - shares) < 4 * np.sqrt(shares * (1 - shares) / ess(below)) + rounding).all()


@deserves.warning("Bayesian Fraction of Missing Information")
@deserves.DIVERGENCES
@deserves.FEW_ENVIRONMENTS
@pytest.mark.parametrize("backend", ["pymc", pytest.param("r", marks=[pytest.mark.r, pytest.mark.slow])])
def test_the_quadrature_oracle(backend):
    y, index = np.array([72, 88, 121, 127]), np.array([-30, -10, 15, 25])
    trial = means_trial({"A": y, "B": 2 * (102 + index) - y})
    result = fit(trial, prior="paper", sampling=gx.Sampling(ess=1500 if backend == "r" else 200_000), backend=backend)
    assert_allclose(result.tables["ols"].loc[0, ["b0", "b1", "b2", "rss"]].astype(float), [102, 16 / 15, -7 / 15, 16])
    sigma = np.sqrt(result.fits["yield"]._chains(["sigma2[A]"])[..., 0])
    assert matches_the_oracle(sigma)
    assert not matches_the_oracle(sigma * 8.8 / 5.88)  # the median under rstanarm's default priors
    assert any("read the medians" in note for note in result.notes)


@deserves.UNEQUAL_ERRORS
def test_least_squares_match_the_recomputed_table(rice, shared):
    expected = pd.read_csv(shared("rice_maciel2025_bisegmented_recomputed.csv"), index_col="gen")
    result = fit(rice)
    found = wide(result, "ols").loc[expected.index, ["b0", "b1", "b2", "b1+b2", "sigma2", "sigma2_d", "r2"]]
    assert_allclose(found, expected, rtol=1e-6)
    table = result.tables["coefficients"]
    assert list(table.columns[:11]) == [
        "trait",
        "genotype",
        "parameter",
        "mean",
        "sd",
        "median",
        "lower",
        "upper",
        "ess",
        "rhat",
        "ols",
    ]
    assert table["ess"].min() >= 1000
    assert table["rhat"].max() <= 1.01
    assert 0.01 < (result.tables["geweke"]["z"].abs() > 1.96).mean() < 0.12


@deserves.UNEQUAL_ERRORS
def test_a_vague_prior_gives_the_t_intervals(rice):
    result = fit(rice, sampling=gx.Sampling(ess=20_000))
    half = (wide(result, "ols_upper") - wide(result, "ols"))[["b0", "b1", "b1+b2"]]
    found = (wide(result, "upper") - wide(result, "lower"))[half.columns] / 2
    assert_allclose(found, half, rtol=0.03)


@deserves.FEW_ENVIRONMENTS
def test_one_slope_matches_metans_table(shared):
    trial = gx.Trial.read(shared("maize_olivoto_metan_traits.csv"), **ROLES)
    result = gx.bisegmented(trial, "PH", model="eberhart_russell", backend="pymc", seed=1)
    found = wide(result, "ols").loc[["H1", "H5", "H13"], ["b1", "sigma2_d", "r2"]]
    assert_allclose(found, [[0.806, 0.0710, 0.451], [1.17, 0.0159, 0.853], [0.306, 0.0609, 0.119]], rtol=5e-3)


@pytest.mark.parametrize("engine", ["pymc", pytest.param("r", marks=[pytest.mark.r, pytest.mark.slow])])
def test_kilograms_and_tonnes_give_the_same_answer(small, engine):
    in_kg, in_t = (
        fit(changed(small, lambda d, k=k: d.assign(**{"yield": d["yield"] * k})), backend=engine) for k in (60, 0.06)
    )
    powers = pd.Series({"b0": 1, "b1": 0, "b2": 0, "b1+b2": 0, "sigma2": 2, "sigma2_d": 2, "r2": 0})
    assert_allclose(wide(in_kg, "median"), wide(in_t, "median") * 1000.0**powers, rtol=1e-6)
    assert list(in_kg.tables["classes"]["class"]) == list(in_t.tables["classes"]["class"])


@pytest.mark.parametrize("factor", [30, 1e-3])
def test_the_papers_prior_warns_far_from_100(small, factor):
    assert not any("conflict" in note for note in fit(small, prior="paper").notes)
    with pytest.warns(gx.GxEWarning, match="conflict.*--prior scaled"):
        fit(changed(small, lambda d: d.assign(**{"yield": d["yield"] * factor})), prior="paper")


@deserves.warning("there is no usable earlier line for")
@deserves.warning("The frequentist prior comes from the same data, which")
def test_the_frequentist_prior_from_a_trial_a_result_and_a_table(small):
    earlier = changed(small, lambda d: d[d["block"] == "B1"])
    previous = fit(earlier)
    forms = (earlier, previous, previous.tables["ols"].drop(columns="trait"))
    results = [fit(small, prior="frequentist", earlier=form) for form in forms]
    for result in results:
        assert_allclose(wide(result, "median"), wide(results[0], "median"))
        assert not any("twice" in note for note in result.notes)
    assert any("counted twice" in note for note in fit(small, prior="frequentist").notes)
    partly = fit(small, prior="frequentist", earlier=forms[2].iloc[1:])
    assert any("'G1'; these keep the scaled prior" in note for note in partly.notes)
    assert wide(partly, "median").loc["G1"].equals(wide(fit(small), "median").loc["G1"])


@deserves.warning("the frequentist prior and the data conflict")
def test_the_frequentist_posterior_matches_rejection_sampling(small, backend):
    prior = {
        "b0": 110.0,
        "b1": 1.0,
        "b2": 0.0,
        "se_b0": 4.0,
        "se_b1": 0.1,
        "se_b2": 0.2,
        "rss": 900.0,
        "df": 9.0,
    }
    earlier = pd.DataFrame([prior | {"genotype": f"G{i}"} for i in range(1, 5)])
    result = fit(small, prior="frequentist", earlier=earlier, sampling=gx.Sampling(ess=2000), backend=backend)
    cells = result.tables["cell_means"].query("genotype == 'G2'")
    index, rng = cells["index"].to_numpy(), np.random.default_rng(0)
    x = np.column_stack([np.ones(12), index, np.where(index > 0, index - index[index > 0].mean(), 0)])
    beta, variance = (
        rng.normal([110, 1, 0], [4, 0.1, 0.2], (1_500_000, 3)),
        450 / rng.gamma(4.5, size=1_500_000),
    )
    weights = variance**-6 * np.exp(-((cells["mean"].to_numpy() - beta @ x.T) ** 2).sum(axis=1) / (2 * variance))
    kept = rng.random(len(weights)) < weights / weights.max()
    exact = pd.DataFrame(np.column_stack([beta, variance])[kept], columns=["b0[G2]", "b1[G2]", "b2[G2]", "sigma2[G2]"])
    assert gx.crosscheck(result.fits["yield"], exact).verdict == "agree"


def test_dic_has_its_closed_form_and_a_wrong_prior_loses(small):
    wrong = fit(small).tables["ols"].assign(b1=3.0)
    result = fit(small, earlier=wrong, compare_priors=True, sampling=gx.Sampling(ess=20_000))
    table, ols = result.tables["priors"].set_index("prior"), result.tables["ols"]
    # Under the reference prior, σ² = RSS/χ² on 9 df, with 12 means and 3 coefficients.
    mean_deviance = 12 * (np.log(2 * np.pi * ols["rss"]) - stats.chi2.expect(np.log, (9,))) + 12
    at_means = 12 * np.log(2 * np.pi * ols["rss"] / 7) + 7
    assert abs(table.loc["scaled", "dic"] - (2 * mean_deviance - at_means).sum()) < 4 * table.loc["scaled", "mcse"]
    assert list(table["preferred"]) == [True, False, False]
    assert table.loc["frequentist", "cv_rmse"] > 1.5 * table.loc["scaled", "cv_rmse"]
    assert 0.7 < table.loc["scaled", "cv_correlation"] < 0.97


@deserves.warning("The frequentist prior comes from the same data, which")
def test_a_prior_from_the_same_data_is_never_preferred(small):
    table = fit(small, prior="frequentist", compare_priors=True).tables["priors"].set_index("prior")
    assert table["dic"].idxmin() == "frequentist"
    assert table["preferred"].idxmax() == "scaled"


@pytest.mark.parametrize(
    ("used", "gain", "mcse", "effective", "advice"),
    [
        ("scaled", 0.0005, 0.1, 9, "No other eligible prior"),
        ("scaled", 3, 4, 9, "No other eligible prior"),
        ("scaled", 3, 0.1, 9, "prefers the paper prior by 3.0"),
        ("scaled", 30, 0.1, -600, "make its pD negative"),
        ("frequentist", 0.0005, 0.1, 9, "DIC can't judge it.* --prior scaled"),
    ],
)
def test_only_a_clear_gain_in_dic_calls_for_another_prior(used, gain, mcse, effective, advice):
    table = pd.DataFrame({"prior": ["scaled", "paper", "frequentist"], "dic": [100, 100 - gain, 80], "mcse": mcse})
    table["pd"] = effective
    table["preferred"] = table["prior"] == comparison.preferred(table.head(2), used)
    assert re.search(advice, comparison.findings(table, used))


@pytest.mark.quick
def test_planted_classes_are_found():
    index, noise = np.linspace(-40, 40, 20), np.random.default_rng(0).normal(size=(5, 20))
    wobble = 30 * np.cos(np.pi * np.arange(20))
    lines = {
        "wide": index,
        "good": 1.5 * index,
        "poor": 0.5 * index,
        "up": index + wobble,
        "down": index - wobble,
    }
    result = fit(
        means_trial({name: 100 + line + 2 * e for (name, line), e in zip(lines.items(), noise, strict=True)}),
        error_variance=4,
    )
    table = result.tables["classes"].set_index("genotype").loc[list(lines)]
    assert list(table["class"]) == [
        "widely adapted",
        "for good environments",
        "for poor environments",
        "unstable",
        "unstable",
    ]
    assert table["probability"].min() > 0.9
    assert_allclose(wide(result, "median").eval("sigma2 - sigma2_d"), 4)


def test_intervals_cover_the_simulated_truth():
    trial, truth = simulate_bisegmented(genotypes=300, environments=8, seed=2)
    result, true = fit(trial), truth["genotypes"].set_index("genotype")
    covered = (wide(result, "lower")[true.columns] <= true) & (true <= wide(result, "upper")[true.columns])
    assert (covered.mean() - 0.95).abs().max() < 4 * np.sqrt(0.95 * 0.05 / 300)


@pytest.mark.r
@pytest.mark.slow
def test_the_script_gives_rs_numbers_with_empty_cells_and_lost_plots(small, tmp_path):
    def damage(d):
        d = d[(d["genotype"] != "G1") | (d["environment"] != "E02")].iloc[1:]
        return d.assign(genotype=d["genotype"].cat.rename_categories({"G2": 'a"); stop("ran\\'}))

    result = fit(changed(small, damage), backend="r")
    assert result.provenance["versions"]["rstanarm"]
    code = "out <- with(coefficients$yield, coefficients$yield[order(parameter, median), -(1:2)])"
    found = result.tables["coefficients"].sort_values(["parameter", "median"])
    assert_allclose(
        found[["mean", "sd", "median", "lower", "upper"]],
        r_table(result.r_script() + code, tmp_path),
        rtol=1e-7,
    )


@pytest.mark.slow
@pytest.mark.r
def test_both_notices_a_faulty_backend(small, monkeypatch):
    real = stability._draws
    monkeypatch.setattr(
        stability, "_draws", lambda model, run: real(model, run) * np.array([1, 1, 1, 1.5])[:, None, None]
    )
    with pytest.warns(gx.GxEWarning, match="R and PyMC disagree"):
        table = fit(small, backend="both").tables["crosscheck"]
    assert set(table.query("verdict == 'disagree'")["parameter"]) == {f"sigma2[G{i}]" for i in range(1, 5)}


@pytest.mark.r
@pytest.mark.slow
def test_r_compares_priors_as_pymc_does(small):
    in_r, native = (fit(small, compare_priors=True, backend=name).tables["priors"] for name in ("r", "pymc"))
    assert (np.abs(in_r["dic"] - native["dic"]) < 4 * np.hypot(in_r["mcse"], native["mcse"])).all()
    assert_allclose(in_r["cv_correlation"], native["cv_correlation"], atol=0.005)


@pytest.mark.slow
def test_nuts_on_the_pymc_model_finds_the_same_posterior(small):
    own = fit(small, sampling=gx.Sampling(ess=5000)).fits["yield"]
    parameters = ["b0", "b1", "b2", "sigma2"]
    names = [f"{parameter}[G{i}]" for parameter in parameters for i in range(1, 5)]
    assert gx.crosscheck(own, nuts_draws(own.pymc_model, parameters, names, draws=2500)).verdict == "agree"


@deserves.warning("sampling reached its cap of")
def test_the_papers_protocol_and_the_cap(small, monkeypatch):
    assert fit(small, sampling=gx.Sampling(protocol="paper")).fits["yield"].draws.index.levshape == (
        4,
        22_500,
    )
    assert posterior.PAPER.iterations == 100_000
    monkeypatch.setattr(posterior, "converged", lambda *_: False)
    assert any("reached its cap" in note for note in fit(small).notes)


@pytest.mark.quick
@deserves.warning("can't be fitted and are left out")
def test_a_sparse_genotype_is_left_out_by_name(small):
    result = fit(changed(small, lambda d: d[(d["genotype"] != "G3") | d["environment"].isin(["E01", "E02", "E03"])]))
    assert result.tables["left_out"][["genotype", "reason"]].to_numpy().tolist() == [["G3", "too few environments (3)"]]
    assert set(result.tables["coefficients"]["genotype"]) == {"G1", "G2", "G4"}


@deserves.DISCONNECTED
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"A": [1, 2, 4], "B": [2, 3, 3]}, "Too few environments.*eberhart_russell"),
        ({"A": [1, 2, 1, 20], "B": [2, 1, 3, 30]}, "too few favourable.*eberhart_russell"),
        ({"A": [1, 2, 1, 2], "B": [2, 1, 2, 1]}, "same mean in every environment"),
        ({"A": [1, 2, None, None], "B": [None, None, 3, 5]}, "share no genotype"),
    ],
)
def test_a_design_that_cant_be_fitted_is_explained(rows, message):
    with pytest.raises(gx.InputError, match=message):
        fit(means_trial(rows))


def test_a_result_saves_pickles_prints_and_predicts(small, tmp_path):
    result = fit(small, compare_priors=True)
    result.save(tmp_path / "result.gxe")
    for copy in (gx.load(tmp_path / "result.gxe"), pickle.loads(pickle.dumps(result))):
        assert list(copy.tables) == list(result.tables)
        for name, table in result.tables.items():
            pd.testing.assert_frame_equal(copy.tables[name], table, check_exact=True)
        assert (repr(copy), copy.provenance, copy.r_script()) == (
            repr(result),
            result.provenance,
            result.r_script(),
        )
        pd.testing.assert_frame_equal(copy.fits["yield"].predict(), result.fits["yield"].predict())
    own = result.fits["yield"]
    assert own.idata.posterior["b1"].sel(genotype="G2").mean() == pytest.approx(own.draws["b1[G2]"].mean())
    at_the_mean = own.predict(pd.DataFrame({"genotype": ["G2"], "index": [0]}))
    assert at_the_mean["median"].item() == wide(result, "median").loc["G2", "b0"]
    with pytest.raises(gx.InputError, match="no environment 'Mars'"):
        own.predict(pd.DataFrame({"genotype": ["G2"], "environment": ["Mars"]}))

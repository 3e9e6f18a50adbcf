"""What a REML fit gives, against closed forms, lm and dense algebra."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multicomp import pairwise_tukeyhsd
from structured import between, blups, field, relationships, restricted_likelihood, same, series

import gxebridge as gx

OATS = gx.examples.oats().data.rename(columns={"yield": "y"})
SERIES = series(14, 5)


@pytest.fixture(scope="module")
def split_plot():
    return gx.reml("y ~ variety * nitrogen", "~block / variety", data=OATS)


@pytest.fixture(scope="module")
def mean_squares():
    table = anova_lm(smf.ols("y ~ block * variety + variety * nitrogen", OATS).fit())
    return table["mean_sq"]


def test_a_split_plot_has_the_tests_of_its_strata(split_plot, mean_squares):
    tests = split_plot.wald().set_index("term")
    errors = mean_squares[["block:variety", "Residual", "Residual"]].to_numpy()
    f = mean_squares[tests.index] / errors
    assert_allclose(tests["f"], f, rtol=1e-6)
    assert_allclose(tests["denominator_df"], [10, 45, 45], rtol=1e-3)
    assert_allclose(tests["p"], stats.f.sf(f, [2, 3, 6], [10, 45, 45]), rtol=1e-2)


def test_the_variances_have_the_errors_of_their_mean_squares(split_plot, mean_squares):
    blocks, plots, errors = 2 * mean_squares[["block", "block:variety", "Residual"]] ** 2 / [5, 10, 45]
    assert_allclose(split_plot.variances["se"], np.sqrt([(blocks + plots) / 144, (plots + errors) / 16, errors]), 1e-4)


def test_main_plots_and_subplots_are_compared_with_their_own_errors(split_plot, mean_squares):
    assert_allclose(split_plot.means("variety")["estimate"], OATS.groupby("variety")["y"].mean())
    for factor, error, plots, df in [("variety", "block:variety", 24, 10), ("nitrogen", "Residual", 18, 45)]:
        pairs = split_plot.pairs(factor, adjust="bonferroni")
        assert_allclose(pairs["se"], np.sqrt(2 * mean_squares[error] / plots), rtol=1e-6)
        assert_allclose(pairs["df"], df, rtol=1e-3)
        assert_allclose(pairs["p_adjusted"], np.minimum(len(pairs) * pairs["p"], 1))
    cells = OATS.groupby(["variety", "nitrogen"])["y"].mean()
    assert_allclose(split_plot.means("variety:nitrogen")["estimate"], cells)


def test_tukeys_adjustment_is_that_of_a_one_way_layout():
    expected = pairwise_tukeyhsd(OATS["y"], OATS["nitrogen"])
    assert_allclose(gx.reml("y ~ nitrogen", data=OATS).pairs("nitrogen", "tukey")["p_adjusted"], expected.pvalues, 1e-3)


def test_means_weigh_sites_alike_however_many_blocks_each_has():
    plots = SERIES.query("site != 'S00' or rep == 1")
    plots = plots.assign(block=plots["site"] + plots["rep"].astype(str), x=np.cos(np.arange(len(plots))))
    least_squares = smf.ols("y ~ block + x + gen", plots).fit()
    grid = plots[["site", "block"]].drop_duplicates().merge(plots[["gen"]].drop_duplicates(), how="cross")
    predicted = least_squares.predict(grid.assign(x=plots["x"].mean()))
    expected = predicted.groupby([grid["gen"], grid["site"]]).mean().groupby("gen").mean()
    fit = gx.reml("y ~ site / factor(rep) + x + gen", data=plots)
    assert "left out: 'siteS00:factor(rep)2'" in fit.notes[0]
    assert_allclose(fit.means("gen")["estimate"], expected)


def test_a_mean_over_an_empty_cell_is_not_made_up():
    fit = gx.reml("y ~ site * gen", data=SERIES)
    is_whole = (SERIES.groupby("gen")["site"].nunique() == 5).to_numpy()
    with pytest.warns(gx.GxEWarning, match="can't estimate"):
        means = fit.means("gen")
    assert_allclose(means["estimate"], SERIES.groupby("gen")["y"].mean().where(is_whole))
    assert fit.pairs("gen")["difference"].isna().any()


def test_a_balanced_trial_has_the_heritability_of_a_mean():
    plots = series(14, 5, kept=1)
    fit = gx.reml("y ~ site", "~gen + gen:site", data=plots)
    genetic, interaction, error = fit.variances["estimate"]
    heritability = genetic / (genetic + interaction / 5 + error / 10)
    assert fit.heritability("gen") == pytest.approx(heritability)
    raw = plots.groupby("gen")["y"].mean()
    assert_allclose(fit.means("gen")["estimate"], raw.mean() + heritability * (raw - raw.mean()))
    factors = gx.reml("y ~ site", "~fa(site, 1):gen", data=plots)
    over_sites = factors.effects("gen").groupby("gen")["estimate"].mean()
    assert_allclose(factors.means("gen")["estimate"], raw.mean() + over_sites)
    assert list(factors.heritability("gen").index) == sorted(set(plots["site"]))


def test_lines_without_plots_are_predicted_from_a_singular_kinship():
    kinship = relationships(20, 9, "G")
    fit = gx.reml("y ~ 1", "~vm(gen, K) + gen", data=SERIES, matrices={"K": kinship})
    markers, rest, error = fit.variances["estimate"]
    whole = markers * between(kinship, SERIES["gen"]) + rest * same(SERIES["gen"]) + error * np.eye(len(SERIES))
    effects = fit.effects("vm(gen, K)").set_index("gen").loc[kinship.index]
    with_rows = markers * kinship[SERIES["gen"]].to_numpy()
    expected = blups(SERIES["y"].to_numpy(), np.ones((len(SERIES), 1)), whole, with_rows, markers * np.diag(kinship))
    assert_allclose(effects.T, expected, atol=1e-8)


def test_a_pedigree_is_its_relationship_matrix():
    names = sorted(set(SERIES["gen"]))
    pedigree = pd.DataFrame({"line": names, "dam": ["A", "B"] * 7, "sire": ["C"] * 4 + names[:10]})
    matrix = pd.DataFrame(0.0, ["A", "B", "C", *names], ["A", "B", "C", *names])
    matrix.iloc[:3, :3] = np.eye(3)
    for line, dam, sire in pedigree.itertuples(index=False):
        matrix.loc[line] = matrix[line] = (matrix[dam] + matrix[sire]) / 2
        matrix.loc[line, line] = 1 + matrix.loc[dam, sire] / 2
    fits = [gx.reml("y ~ site", "~vm(gen, A)", data=SERIES, matrices={"A": own}) for own in (pedigree, matrix)]
    assert fits[0].log_likelihood == pytest.approx(fits[1].log_likelihood, abs=1e-8)
    assert fits[0].heritability("gen") == pytest.approx(fits[1].heritability("gen"), abs=1e-6)


def test_two_traits_with_gaps_have_the_dense_likelihood():
    rng = np.random.default_rng(0)
    plots = SERIES.assign(z=1000 * (SERIES["y"] + rng.normal(size=len(SERIES))))
    plots.loc[::7, "y"] = plots.loc[::5, "z"] = np.nan
    fit = gx.reml("cbind(y, z) ~ 0 + trait", "~us(trait):gen", data=plots)
    genetic, errors = (fit.covariance(name).to_numpy() for name in ("gen", "units"))
    whole = np.kron(genetic, same(plots["gen"])) + np.kron(errors, np.eye(len(plots)))
    y = np.r_[plots["y"], plots["z"]]
    seen, x = ~np.isnan(y), np.kron(np.eye(2), np.ones((len(plots), 1)))
    assert fit.log_likelihood == pytest.approx(restricted_likelihood(y[seen], x[seen], whole[seen][:, seen]), abs=1e-7)
    assert fit.means("gen").shape == (28, 4)
    draws = fit.sample(draws=250, seed=1)
    assert draws.correlations("units")["lower"].item() < errors[0, 1] / np.sqrt(np.prod(np.diag(errors)))
    assert len(gx.plot(fit, "residuals").axes) == 6


def test_known_errors_are_the_whole_residual_of_the_bayesian_fit_too():
    means = SERIES.groupby(["gen", "site"], as_index=False)["y"].mean()
    means["v"] = np.random.default_rng(0).uniform(0.05, 2, len(means))
    fit = gx.reml("y ~ 1", data=means, error_variance="v")
    expected = [np.average(means["y"], weights=1 / means["v"]), (1 / means["v"]).sum() ** -0.5]
    assert_allclose(fit.fixed.iloc[0], expected)
    assert_allclose(fit.sample(seed=1).Sol.iloc[:, 0].agg(["mean", "std"]), expected, atol=0.05 * expected[1])


def test_the_variogram_is_half_the_mean_square_of_differences():
    plots = field()
    fit = gx.reml("y ~ gen", data=plots)
    placed = plots.assign(e=fit.residuals).reset_index()
    pairs = placed.merge(placed, how="cross").query("index_x < index_y")
    apart = [(pairs[f"{axis}_x"] - pairs[f"{axis}_y"]).abs() for axis in ("row", "col")]
    expected = ((pairs["e_x"] - pairs["e_y"]) ** 2 / 2).groupby(apart).agg(["size", "mean"])
    assert_allclose(fit.variogram()[["pairs", "semivariance"]], expected, atol=1e-10)
    assert list(gx.plot(fit)) == ["residuals", "variogram"]
    assert_allclose(pickle.loads(pickle.dumps(fit)).residuals, fit.residuals)


def test_a_lost_row_keeps_its_place_however_positions_are_written():
    plots = field().query("row != 4")
    forms = [plots, plots.assign(row=2.5 * plots["row"]), plots.assign(row="R" + plots["row"].astype(str))[::-1]]
    found = [gx.reml("y ~ gen", residual="~ar1(row):ar1(col)", data=own).log_likelihood for own in forms]
    assert np.ptp(found) < 1e-8
    closed_up = plots.assign(row=plots["row"].rank(method="dense"))
    assert abs(gx.reml("y ~ gen", residual="~ar1(row):ar1(col)", data=closed_up).log_likelihood - found[0]) > 1e-3


ONE_PLOT_EACH = SERIES.query("rep == 1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"random": "~gen + gen:site", "data": ONE_PLOT_EACH}, "can't tell the terms 'gen:site', 'units' apart"),
        (
            {"random": "~fa(site, 1):gen", "residual": "~units", "data": ONE_PLOT_EACH},
            r"terms 'fa\(site, 1\):gen', 'units' apart",
        ),
        ({"random": "~gen + us(site):gen"}, r"terms 'gen', 'us\(site\):gen' apart"),
        ({"random": "~site + gen"}, "nothing about the variance of 'site'"),
        ({"random": "~fa(site, 3):gen"}, r"fa\(site, 3\):gen has 17 parameters"),
        ({"random": "~fax(site, 2):gen"}, "It calls 'fax'. Did you mean 'fa'"),
        ({"random": "~us(site):diag(rep):gen"}, "two sets of variances"),
        ({"random": "~vm(gen, K)"}, r"matrices=\{'K'"),
        ({"random": "~gen", "matrices": {"K": relationships(14, 20, "G")}}, "No random term uses the matrix 'K'"),
        ({"random": "~vm(gen, K)", "matrices": {"K": relationships(13, 20, "G")}}, "lacks the levels 'G13'"),
        ({"random": "~vm(gen, K)", "matrices": {"K": -relationships(14, 20, "G")}}, "no covariance matrix"),
        ({"random": "~at(site, 'S9'):gen"}, "'site' has no level \"S9\""),
        ({"random": "~y:gen"}, "y is a measurement"),
        ({"random": "~genn"}, "genn"),
        ({"residual": "~ar1(rep):gen"}, "the same residual, as in rows"),
        ({"residual": "~at(site, 1):units"}, "every observation one residual"),
        ({"residual": "~rr(site, 1):gen"}, "can't be a residual"),
        ({"error_variance": "rep", "residual": "~units"}, "the whole residual"),
        ({"error_variance": "v", "data": SERIES.assign(v=SERIES["rep"] - 1)}, "must be positive"),
        ({"random": "~gen", "data": SERIES.assign(gen=SERIES["gen"].mask(SERIES.index == 3))}, "missing in rows 3"),
    ],
)
def test_what_can_not_be_fitted_is_refused_by_name(arguments, message):
    with pytest.raises(gx.InputError, match=message):
        gx.reml("y ~ site", **{"data": SERIES} | arguments)


SLOPES = OATS.assign(step=pd.factorize(OATS["nitrogen"])[0])
SLOPES["y"] += 10 * SLOPES["step"] * (SLOPES["block"].cat.codes % 3)


def test_a_slope_on_calendar_years_is_that_on_their_differences():
    near, far = (
        gx.reml("y ~ I(year)", "~us(1 + I(year)):block", data=SLOPES.assign(year=first + SLOPES["step"]))
        for first in (0, 2020)
    )
    assert far.log_likelihood == pytest.approx(near.log_likelihood, abs=1e-6)
    shift = np.array([[1, 2020], [0, 1]])
    assert_allclose(shift @ far.covariance("block").to_numpy() @ shift.T, near.covariance("block"), rtol=1e-4)
    assert far.variances["se"].iloc[2] == pytest.approx(near.variances["se"].iloc[2], rel=1e-2)
    assert_allclose(far.predict(), near.predict(), rtol=1e-5)


def test_a_covariate_too_far_from_zero_is_to_be_centred():
    with pytest.raises(gx.InputError, match="Centre"):
        gx.reml("y ~ I(step)", "~us(1 + I(day)):block", data=SLOPES.assign(day=20200101 + SLOPES["step"]))


@pytest.mark.parametrize("residual", [None, "~diag(variety):units"])
def test_a_residual_that_is_too_small_to_find_is_an_error(residual):
    copies = OATS.groupby("block")["y"].transform("mean") + 1e-5 * SLOPES["step"]
    with pytest.raises(gx.BackendError, match=r"all but a billionth.*units"):
        gx.reml("y ~ 1", "~block", residual, data=OATS.assign(y=copies))


@pytest.mark.parametrize("seed", range(4))
def test_a_residual_may_be_zero_where_another_term_gives_each_row_a_variance(seed):
    """A moving average is less like noise than any autoregression is."""
    noise = np.random.default_rng(seed).normal(size=61)
    plots = pd.DataFrame({"row": np.arange(60), "y": noise[1:] + 0.8 * noise[:-1]})
    beside, alone = gx.reml("y ~ 1", "~ar1(row)", "~units", data=plots), gx.reml("y ~ 1", None, "~ar1(row)", data=plots)
    assert beside.variances["estimate"].iloc[-1] == 0
    assert beside.log_likelihood == pytest.approx(alone.log_likelihood, abs=1e-4)
    assert_allclose(beside.variances[["estimate", "se"]][:2], alone.variances[["estimate", "se"]], rtol=1e-3)


def test_a_search_that_does_not_settle_is_an_error(monkeypatch):
    monkeypatch.setattr("gxebridge.numerics.descent._MOST_STEPS", 2)
    with pytest.raises(gx.BackendError, match="REML found no maximum"):
        gx.reml("y ~ site", "~fa(site, 2):gen", data=SERIES)


@pytest.mark.r
def test_mcmcglmm_samples_related_and_unrelated_terms_of_one_factor():
    matrices = {"K": relationships(14, 40, "G")}
    fit = gx.reml("y ~ site", "~vm(gen, K) + gen + vm(gen, K):site", data=SERIES, matrices=matrices)
    in_r, native = (fit.sample(seed=1, chains=2, draws=1500, backend=backend) for backend in ("r", "pymc"))
    assert list(in_r.draws) == list(native.draws)
    assert gx.crosscheck(in_r.VCV, native.VCV).verdict == "agree"

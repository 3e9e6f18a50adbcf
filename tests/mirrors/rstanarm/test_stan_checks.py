"""kfold, loo_compare and pp_check."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.rstanarm import kfold, loo, loo_compare, posterior_predict, pp_check, stan_glm, stan_glmer

OATS = gx.examples.oats().data
FOLDS = np.arange(len(OATS)) % 3 + 1


@pytest.fixture(scope="module")
def fits():
    return {x: stan_glm(f"yield ~ {x}", data=OATS, seed=1, backend="pymc") for x in ("1", "nitrogen", "variety")}


@pytest.mark.quick
def test_kfold_gives_the_t_densities_of_flat_priors():
    """With p(σ) flat, a new row is t on n − p − 1 degrees of freedom."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=18), "o": rng.normal(size=18)})
    fit = stan_glm(
        "y ~ 1", data=data, offset="o", prior_intercept=None, prior_aux=None, iter=8000, seed=1, backend="pymc"
    )
    result = kfold(fit, 3, seed=1)
    assert list(result.folds.value_counts()) == [6, 6, 6]
    net = data["y"] - data["o"]
    for fold in (1, 2, 3):
        held, kept = net[result.folds == fold], net[result.folds != fold]
        exact = stats.t(10, kept.mean(), np.sqrt(kept.var() * 11 / 10 * (1 + 1 / 12))).logpdf(held)
        assert_allclose(result.pointwise["elpd_kfold"][held.index], exact, rtol=0.03)


@deserves.SHORT_STAN_RUN
@pytest.mark.r
@pytest.mark.slow
def test_comparisons_equal_rstanarms(fits, tmp_path):
    OATS.to_csv(tmp_path / "d.csv", index=False)
    code = """library(rstanarm); d <- read.csv("d.csv"); folds <- (seq_len(nrow(d)) - 1) %% 3 + 1; set.seed(1)
    a <- stan_glm(yield ~ 1, data = d, refresh = 0); b <- stan_glm(yield ~ factor(nitrogen), data = d, refresh = 0)
    by_folds <- loo_compare(kfold(a, folds = folds), kfold(b, folds = folds))
    columns <- function(kind, ic) c("elpd_diff", "se_diff", paste0(c("elpd_", "se_elpd_", "p_", "se_p_"), kind), ic)
    out <- unname(rbind(as.matrix(loo_compare(loo(a), loo(b))[, columns("loo", "looic")]),
                        as.matrix(by_folds[, columns("kfold", "elpd_kfold")]))); rownames(out) <- NULL"""
    expected = r_table(code, tmp_path).to_numpy()
    pair = [fits["1"], fits["nitrogen"]]
    by_loo = loo_compare(pair)
    assert list(by_loo.index) == ["model2", "model1"]
    assert_allclose(by_loo.iloc[:, :7], expected[:2], atol=0.7)
    for backend in ("pymc", "r"):
        by_folds = loo_compare(*(kfold(fit, folds=FOLDS, seed=1, backend=backend) for fit in pair))
        assert_allclose(by_folds.iloc[:, :6], expected[2:, :6], atol=0.4)
    assert expected[1, 0] < -10


def test_a_group_that_is_left_out_is_predicted_as_a_new_one():
    rng = np.random.default_rng(0)
    group = np.arange(48) // 6
    data = pd.DataFrame({"g": group.astype(str), "k": rng.poisson(np.exp(rng.normal(3, 1, 8))[group])})
    fit = stan_glmer("k ~ (1 | g)", data=data, family="poisson", chains=1, seed=1, backend="pymc")
    within, between = (kfold(fit, folds=folds, seed=1) for folds in (np.arange(48) % 2, group % 2))
    assert loo_compare({"within": within, "between": between}).loc["between", "elpd_diff"] < -30


@pytest.mark.quick
def test_what_can_not_be_compared_is_refused(fits):
    with pytest.raises(gx.InputError, match="model2 and model1 have different responses"):
        loo_compare(fits["1"], stan_glm("log(yield) ~ 1", data=OATS, seed=1, backend="pymc"))
    with pytest.raises(gx.InputError, match="two or more"):
        loo_compare(loo(fits["1"]), kfold(fits["1"], 2))
    with pytest.raises(gx.InputError, match=r"Fold .* can't be predicted"):
        kfold(fits["variety"], folds=OATS["variety"].to_numpy())
    with pytest.raises(gx.InputError, match="3 values of folds"):
        kfold(fits["1"], folds=[1, 2, 3])


@pytest.mark.quick
def test_pp_check_draws_the_response_and_the_simulations(fits):
    fit, y = fits["nitrogen"], OATS["yield"].to_numpy()
    *simulated, observed = pp_check(fit, seed=1).axes[0].lines
    assert len(simulated) == 50
    grid, density = observed.get_data()
    assert np.trapezoid(grid * density, grid) == pytest.approx(y.mean(), rel=0.01)
    grid, shares = pp_check(fit, "ppc_ecdf_overlay", 3, seed=1).axes[0].lines[-1].get_data()
    assert_allclose(shares, stats.ecdf(y).cdf.evaluate(grid))
    points = pp_check(fit, "scatter_avg", 100, seed=1).axes[0].collections[0].get_offsets()
    assert_allclose(points, np.column_stack([posterior_predict(fit, draws=100, seed=1).mean(), y]))
    assert pp_check(fit, "stat", 100, stat="max").axes[0].lines[0].get_xdata()[0] == y.max()
    assert len(pp_check(fit, "hist", 4).axes) == len(pp_check(fit, "boxplot", 4).axes[0].patches) == 5
    with pytest.raises(gx.UnsupportedError, match="'ribbon'"):
        pp_check(fit, "ribbon")

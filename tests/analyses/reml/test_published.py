"""gx.reml against ASReml's printed results, and against the optima of other programs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gxebridge as gx

AR1 = "~ar1(col):ar1(row)"


def on_asremls_scale(fit):
    return fit.log_likelihood + (len(fit.data) - len(fit.fixed)) / 2 * np.log(2 * np.pi)


def last_digits(printed):
    """What one unit in the last digit of each figure is worth. Zeros that end a whole number are no digits."""
    return [10.0 ** -(len(text.partition(".")[2]) or len(text.rstrip("0")) - len(text)) for text in printed.split()]


@pytest.mark.parametrize(
    ("name", "fixed", "random", "printed"),
    [
        ("wheat_stroup1994_field", "gen", None, "48.7 .6555 .4375"),
        ("burgueno2000_unreplicated", "1", "~gen", ".9122 .4993 -.2431 .1255"),
        ("wheat_slatehall1978_field", "gen + I(row)", "~row + col", "20290 2519 23950 .439 .125"),
    ],
)
def test_single_fields_have_asremls_variances(name, fixed, random, printed, shared):
    fit = gx.reml(f"yield ~ {fixed}", random, AR1, data=pd.read_csv(shared(f"{name}.csv")))
    misses = np.abs(fit.variances["estimate"] - np.array(printed.split(), dtype=float)) / last_digits(printed)
    # The peak of the dense likelihood is at 0.125552, where ASReml's search stops just short and prints .1255.
    assert (misses <= np.where(np.array(printed.split()) == ".1255", 0.53, 0.5)).all()
    if "row" in fixed:
        assert round(fit.fixed.loc["I(row)", "estimate"], 5) == 31.72252


def test_the_alpha_design_has_asremls_likelihood(shared):
    fit = gx.reml("yield ~ gen", residual=AR1, data=pd.read_csv(shared("burgueno2000_alpha_field.csv")))
    assert round(on_asremls_scale(fit), 2) == -221.47
    assert round(on_asremls_scale(gx.reml("yield ~ gen", data=fit.data)), 2) != -221.47


def test_a_nugget_reaches_the_optimum_of_a_dense_fit(shared):
    fit = gx.reml("yield ~ gen", residual=f"{AR1} + units", data=pd.read_csv(shared("wheat_gilmour1997_field.csv")))
    assert round(on_asremls_scale(fit), 3) == -1075.519
    assert_allclose(fit.variances["estimate"], [1582, 47311, 0.85626, 0.98973], rtol=3e-4)


@pytest.mark.parametrize(
    ("genetic", "printed"), [("gen", -314.2616), ("fa(env, 1):gen", -286.8484), ("us(env):gen", -286.8239)]
)
def test_the_lupins(genetic, printed, shared):
    fit = lupins(pd.read_csv(shared("lupin_vsn_3fields.csv")), genetic)
    assert on_asremls_scale(fit) == pytest.approx(printed, abs=1.5e-4)
    matrix = fit.covariance("gen").to_numpy()
    if genetic == "gen":
        assert round(matrix.item(), 4) == 0.1031
    if genetic.startswith("fa"):
        assert matrix[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]].round(3).tolist() == [
            0.991,
            0.092,
            0.122,
            0.156,
            0.133,
            0.078,
        ]
        specific = fit.variances.set_index("parameter").loc["specific variance[S2]"]
        assert specific["estimate"] == 0
        assert np.isnan(specific["se"])


def lupins(plots, genetic):
    is_line = plots["gen"].between(7, 336)
    kind = plots["gen"].astype(str).where(plots["gen"] <= 6, "other").mask(is_line, "line")
    plots = plots.assign(kind=kind, is_line=is_line.map({True: "yes", False: "no"}))
    return gx.reml(
        "yield ~ env * kind",
        f"~at(env):col + at(env, 3):row + at(is_line, 'yes'):{genetic}",
        "~dsum(~ar1(col):ar1(row) + id(col):ar1(row) | env, levels = list(1:2, 3))",
        data=plots,
    )


@pytest.mark.parametrize(
    ("random", "residual", "deviance"),
    [
        ("~gen", None, 2788.345),
        ("~gen", "~diag(env):units", 2753.819),
        ("~fa(env, 1):gen", None, 2339.856),
        (None, "~fa(env, 2):gen", 2198.345),
        ("~rr(env, 3):gen", "~dsum(~units | env)", 2083.661),
        (None, "~us(env):gen", 2032.065),
    ],
)
def test_the_maize_of_drops(random, residual, deviance, shared):
    fit = gx.reml("yield ~ env", random, residual, data=pd.read_csv(shared("maize_drops10_means.csv")))
    assert -2 * on_asremls_scale(fit) == pytest.approx(deviance, abs=1e-3)
    if residual == "~fa(env, 2):gen":
        expected = pd.read_csv(shared("reference/drops10_fa2_correlations.csv"), index_col=0)
        covariance = fit.covariance("fa(env, 2):gen")
        sd = np.sqrt(np.diag(covariance))
        assert_allclose((covariance / np.outer(sd, sd)).loc[expected.index, expected.columns], expected, atol=1e-3)


@pytest.mark.parametrize(("rank", "optimum", "explained"), [(1, -2286.500, 59.1), (2, -2278.355, 68.3)])
def test_the_maize_of_da_silva(rank, optimum, explained, shared):
    plots = pd.read_csv(shared("maize_dasilva2015.csv"))
    fit = gx.reml("yield ~ env/factor(rep)", f"~fa(env, {rank}):gen", "~diag(env):units", data=plots)
    assert fit.log_likelihood == pytest.approx(optimum, abs=0.01)
    assert share_explained(fit) == pytest.approx(explained, abs=0.1)


def share_explained(fit):
    loadings = fit.variances.query("parameter.str.startswith('loading')")["estimate"]
    return 100 * (loadings**2).sum() / np.trace(fit.covariance("gen"))


@pytest.mark.parametrize(
    ("rank", "optimum", "explained"), [(1, -27731.794, 74.4), pytest.param(2, -27493.212, 81.0, marks=pytest.mark.slow)]
)
def test_the_wheat_of_george_with_known_errors(rank, optimum, explained, shared):
    means = pd.read_csv(shared("wheat_george2019_cellmeans.csv"))
    fit = gx.reml("yield ~ env", f"~fa(env, {rank}):gen", data=means, error_variance="var")
    assert fit.log_likelihood == pytest.approx(optimum, abs=0.01)
    assert share_explained(fit) == pytest.approx(explained, abs=0.1)

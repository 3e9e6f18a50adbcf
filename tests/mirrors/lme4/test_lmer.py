"""What follows a fit of lmer, and what lmer refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import r_table, rscript
from numpy.testing import assert_allclose
from places import TESTS

import gxebridge as gx
from gxebridge import lme4
from gxebridge.backends.r import rcode

OATS = gx.examples.oats().data.assign(
    plot=np.arange(72), one="a", dose=lambda plots: pd.factorize(plots["nitrogen"])[0] * 0.2
)
SPLIT_PLOT = "yield ~ variety + dose + (1 | block/variety)"


@pytest.fixture(scope="session")
def fit():
    return lme4.lmer(SPLIT_PLOT, OATS, backend="pymc")


def test_a_balanced_split_plot_has_the_variances_and_tests_of_its_mean_squares(no_r):
    with pytest.warns(gx.GxEWarning, match="PyMC backend is used"):
        fit = lme4.lmer("yield ~ variety * factor(dose) + (1 | block/variety)", OATS)
    squares = lme4.anova(gx.lm("yield ~ block * variety + variety * factor(dose)", OATS))["Mean Sq"]
    block, whole, error = squares[["block", "block:variety", "Residuals"]]
    assert_allclose(lme4.VarCorr(fit).to_frame()["vcov"], [(whole - error) / 4, (block - whole) / 12, error], 1e-6)
    assert_allclose(lme4.anova(fit)["F value"], [1.4853, 37.6856, 0.3028], atol=1e-4)  # Venables & Ripley, 10.2


@pytest.mark.r
def test_auto_takes_r_where_it_is_installed():
    made = lme4.lmer(SPLIT_PLOT, OATS).provenance
    assert (made["backend"], "lme4" in made["versions"]) == ("r", True)


@pytest.fixture(scope="session")
def tables_in_r(tmp_path_factory):
    code = f"""library(lme4)
        {rcode.data_frame("d", OATS.iloc[3:].astype({"block": "category", "variety": "category"}))}
        large <- lmer({SPLIT_PLOT}, d); small <- lmer(yield ~ dose + (1 | block), d)
        same <- lmer(yield ~ variety + dose + (1 | block), d); plain <- lm(yield ~ dose, d)
        out <- rbind(as.matrix(anova(large, small, plain)), as.matrix(anova(large, same, refit = FALSE)))
        rownames(out)[5] <- "large again"
    """
    return r_table(code, tmp_path_factory.mktemp("anova"))


@pytest.mark.r
def test_likelihood_ratio_tests_are_lme4s(tables_in_r, backend):
    plots = OATS.iloc[3:]
    formulas = (SPLIT_PLOT, "yield ~ dose + (1 | block)", "yield ~ variety + dose + (1 | block)")
    large, small, same = (lme4.lmer(formula, plots, backend=backend) for formula in formulas)
    refitted = lme4.anova(large, small, gx.lm("yield ~ dose", plots), model_names=["large", "small", "plain"])
    ours = pd.concat([refitted, lme4.anova(large, same, refit=False, model_names=["large again", "same"])])
    assert (list(ours.index), list(ours)) == (list(tables_in_r.index), list(tables_in_r))
    assert_allclose(ours, tables_in_r, atol=1e-9 if backend == "r" else 2e-5)


def test_fits_whose_likelihoods_do_not_compare_are_refused(fit):
    def other(formula="yield ~ (1 | block)", data=OATS):
        return lme4.lmer(formula, data, backend="pymc")

    with pytest.raises(gx.InputError, match="72, 71 rows"):
        lme4.anova(fit, other(data=OATS.iloc[1:]))
    with pytest.raises(gx.InputError, match="different responses"):
        lme4.anova(fit, other("log(yield) ~ (1 | block)"))
    with pytest.raises(gx.InputError, match="its fixed effects"):
        lme4.anova(fit, other(), refit=False)


def test_predictions_add_the_effects_that_are_asked_for(fit):
    block = OATS["block"].iloc[0]
    new = pd.DataFrame({"variety": "Victory", "dose": 1.0, "block": [block, "new"]}, ["seen", "unseen"])
    mean = lme4.fixef(fit)[["(Intercept)", "varietyVictory", "dose"]].sum()
    effects = {factor: table["(Intercept)"] for factor, table in lme4.ranef(fit).items()}
    of_block, of_plot = effects["block"][block], effects["variety:block"][f"Victory:{block}"]
    assert_allclose(fit.predict(new, allow_new_levels=True), [mean + of_block + of_plot, mean])
    assert_allclose(fit.predict(new.head(1), re_form="~(1 | block)"), mean + of_block)
    assert fit.predict(new.drop(columns="block"), re_form="~0").to_dict() == pytest.approx(
        dict.fromkeys(new.index, mean)
    )
    with pytest.raises(gx.InputError, match=r"Victory:new.*allow_new_levels"):
        fit.predict(new)
    with pytest.raises(gx.InputError, match="re_form has"):
        fit.predict(re_form="~(1 | variety)")


def test_new_rows_need_the_offset_that_the_fit_had():
    fit = lme4.lmer("yield ~ (1 | block)", OATS, offset="plot", backend="pymc")
    assert_allclose(fit.predict(OATS, offset="plot"), fit.fitted)
    with pytest.raises(gx.InputError, match="give the new rows an offset"):
        fit.predict(OATS)


@pytest.mark.parametrize(
    ("formula", "arguments", "error", "words"),
    [
        ("yield ~ (1 | one)", {}, gx.InputError, "one has only one level"),
        ("yield ~ (1 | plot)", {}, gx.InputError, "plot has as many levels as there are rows"),
        ("yield ~ (factor(dose) | block:variety)", {}, gx.InputError, "72 effects for 72 rows"),
        ("yield ~ variety", {}, gx.InputError, "no group term"),
        ("variety ~ (1 | block)", {}, gx.InputError, "must be numbers"),
        ("yield ~ factor(plot) + (1 | block)", {}, gx.InputError, "fit all 72 rows"),
        ("cbind(yield, dose) ~ (1 | block)", {}, gx.UnsupportedError, "one response"),
        (SPLIT_PLOT, {"weights": "dose"}, gx.InputError, "weights are 0 in rows"),
        (SPLIT_PLOT, {"REML": "no"}, gx.InputError, "True or False"),
        (SPLIT_PLOT, {"reml": False}, gx.UnsupportedError, "Did you mean 'REML'"),
        *(
            (SPLIT_PLOT, {name: None}, gx.UnsupportedError, f"argument {name}. [A-Z]")
            for name in ("control", "start", "verbose", "subset", "na_action", "contrasts", "devFunOnly")
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused_before_a_backend_is_chosen(formula, arguments, error, words, no_r):
    with pytest.raises(error, match=words):
        lme4.lmer(formula, OATS, backend="r", **arguments)


def test_what_is_dropped_or_cannot_be_told_apart_is_said():
    holed = OATS.assign(**{"yield": OATS["yield"].mask(OATS["plot"] == 4)})
    with pytest.warns(gx.GxEWarning, match="1 of 72 rows"):
        lme4.lmer(SPLIT_PLOT, holed, backend="pymc")
    with pytest.warns(gx.GxEWarning), pytest.raises(gx.UnsupportedError, match=r"scale\(dose\) from the incomplete"):
        lme4.lmer("yield ~ scale(dose) + (1 | block)", holed, backend="pymc")
    with pytest.warns(gx.GxEWarning, match=r"dropped.*I\(2 \* dose\)"):
        lme4.lmer("yield ~ dose + I(2 * dose) + (1 | block)", OATS, backend="pymc")
    with pytest.warns(gx.GxEWarning, match=r"\(1 \| block\).*other variances may fit just as well"):
        lme4.lmer("yield ~ block + (1 | block)", OATS, backend="pymc")


def test_a_residual_that_is_too_small_to_find_is_an_error():
    copies = OATS.groupby("block")["yield"].transform("mean") + 1e-5 * OATS["dose"]
    with pytest.raises(gx.BackendError, match="all but a billionth"):
        lme4.lmer("copies ~ (1 | block)", OATS.assign(copies=copies), backend="pymc")


def test_a_slope_on_calendar_years_has_the_likelihood_of_one_on_their_differences():
    """lme4's own search fails on such a covariate, and the model is the same."""
    plots = OATS.assign(steep=OATS["yield"] + 50 * OATS["dose"] * (OATS["block"].cat.codes % 3))
    near, far = (
        lme4.lmer("steep ~ year + (year | block)", plots.assign(year=first + 5 * plots["dose"]), backend="pymc")
        for first in (0, 2020)
    )
    assert lme4.logLik(far) == pytest.approx(lme4.logLik(near), abs=1e-5)


@pytest.mark.r
def test_the_r_script_gives_the_same_fit(tmp_path):
    plots = OATS.assign(block=OATS["block"].astype(str) + '"); stop("')
    fit = lme4.lmer(SPLIT_PLOT, plots, False, weights=1 + OATS["dose"], offset="plot", backend="pymc")
    rscript(fit.r_script() + "writeLines(format(as.numeric(logLik(fit)), digits = 15), 'value')", tmp_path)
    assert float((tmp_path / "value").read_text()) == pytest.approx(lme4.logLik(fit), abs=1e-5)


def test_a_fit_opens_as_it_was_saved(fit, tmp_path):
    fit.save(tmp_path / "fit.gxe")
    released = gx.load(TESTS / "saved" / "format_3" / "lmer.gxe")
    for again in (gx.load(tmp_path / "fit.gxe"), pickle.loads(pickle.dumps(fit)), released):
        assert_allclose(lme4.VarCorr(again).to_frame()["vcov"], lme4.VarCorr(fit).to_frame()["vcov"], 1e-5)
        pd.testing.assert_frame_equal(again.coef["variety:block"], fit.coef["variety:block"])
        pd.testing.assert_frame_equal(lme4.anova(again), lme4.anova(fit))
        pd.testing.assert_series_equal(again.predict(OATS), fit.fitted)
        assert again.r_script() == fit.r_script()
        assert "groups: variety:block, 18; block, 6" in repr(again)
    assert lme4.anova(released, fit)["Chisq"].iloc[1] < 1e-6

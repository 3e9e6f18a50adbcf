"""Crosschecks of fits by REML: lmer's, reml's and statsmodels'."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from statsmodels.formula.api import mixedlm

import gxebridge as gx
from gxebridge.cli.main import main


def simulated_plots():
    rng = np.random.default_rng(1)
    plots = gx.examples.oats().data.rename(columns={"yield": "y"})
    plots["dose"] = plots["nitrogen"].astype(float)
    plots["row"], plots["column"] = np.divmod(np.arange(72), 6)
    return plots.assign(steep=plots["y"] + 150 * plots["dose"] * rng.normal(size=6)[plots["block"].cat.codes])


PLOTS = simulated_plots()
MOVED = PLOTS.assign(y=PLOTS["y"] + 20 * (PLOTS["block"] == "I"))
TIGHTLY = {"method": "bfgs", "gtol": 1e-9}
pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")


def split_plots(plots):
    nested = mixedlm("y ~ variety + dose", plots, "1", {"whole plot": "0 + C(variety)"}, groups=plots["block"])
    return {
        "lmer": gx.lme4.lmer("y ~ variety + dose + (1 | block/variety)", plots, backend="pymc"),
        "reml": gx.reml("y ~ variety + dose", "~ block + block:variety", data=plots),
        "statsmodels": nested.fit(**TIGHTLY),
    }


@pytest.fixture(scope="module")
def fits():
    return split_plots(PLOTS)


def differing(check):
    return set(check.table.loc[check.table["verdict"] == "disagree", "parameter"])


def test_any_two_programs_agree_on_a_split_plot(fits):
    for a, b in permutations(fits, 2):
        check = gx.crosscheck(fits[a], fits[b])
        assert (check.verdict, len(check.table), check.notes) == ("agree", 8, ()), check


def test_each_program_disagrees_on_other_data(fits):
    for name, moved in split_plots(MOVED).items():
        check = gx.crosscheck(fits["lmer"], moved)
        assert differing(check) == {"log-likelihood", "(Intercept)", "var(block)"}, name
        assert "stopped short" in check.notes[0]


def test_a_wrong_variance_beside_the_right_likelihood_disagrees(fits):
    right = fits["lmer"]
    wrong = replace(right, _peak=replace(right._peak, sigma=1.1 * right.sigma))
    assert differing(gx.crosscheck(wrong, fits["reml"])) == {"var(Residual)"}


@pytest.mark.r
def test_lme4_itself_agrees_and_its_ml_does_not(fits):
    in_r = {reml: gx.lme4.lmer("y ~ variety + dose + (1 | block/variety)", PLOTS, reml) for reml in (True, False)}
    assert {gx.crosscheck(in_r[True], fit).verdict for fit in fits.values()} == {"agree"}
    check = gx.crosscheck(in_r[False], fits["reml"])
    assert (check.verdict, check.notes) == ("disagree", ("a is fitted by ML, and b by REML.",))


def test_slopes_are_matched_across_programs():
    ours = gx.lme4.lmer("steep ~ dose + (dose | block)", PLOTS, backend="pymc")
    theirs = mixedlm("steep ~ dose", PLOTS, "dose", groups="block").fit(**TIGHTLY)
    for other in (theirs, gx.reml("steep ~ dose", "~ us(1 + dose):block", data=PLOTS)):
        check = gx.crosscheck(ours, other)
        assert (check.verdict, check.notes) == ("agree", ()), check
        assert "cov((Intercept), dose | block)" in set(check.table["parameter"])
    apart = gx.crosscheck(ours, gx.reml("steep ~ dose", "~ idh(1 + dose):block", data=PLOTS))
    assert apart.verdict == "disagree"
    assert "Only in a, so not compared: 'cov((Intercept), dose | block)'." in apart.notes


def test_the_correlations_of_a_field_are_compared():
    turned = PLOTS.assign(row=PLOTS["row"] * 5 % 12)
    a, b = (gx.reml("y ~ dose", residual="~ ar1(row):column", data=plots) for plots in (PLOTS, turned))
    assert gx.crosscheck(a, a).verdict == "agree"
    assert any(name.startswith("cor(") for name in differing(gx.crosscheck(a, b)))


def test_the_command_compares_saved_fits(fits, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    fits["lmer"].save("lmer.gxe")
    fits["reml"].save("reml.gxe")
    gx.reml("y ~ variety + dose", "~block", data=PLOTS).save("other.gxe")
    assert main(["crosscheck", "lmer.gxe", "reml.gxe"]) == 0
    assert main(["crosscheck", "other.gxe", "lmer.gxe", "--out", "check"]) == 4
    assert "Only in b, so not compared: 'var(block:variety)'" in capfd.readouterr().out
    assert "log-likelihood" in (tmp_path / "check" / "report.html").read_text(encoding="utf-8")


def test_draws_do_not_compare_with_a_maximum(fits):
    with pytest.raises(gx.InputError, match="has no draws"):
        gx.crosscheck(fits["reml"], {"dose": np.zeros(100)})

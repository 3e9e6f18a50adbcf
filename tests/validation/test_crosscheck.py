import runpy

import numpy as np
import pandas as pd
import pytest
from helpers import ar1
from places import TESTS
from scipy import stats

import gxebridge as gx

pytestmark = pytest.mark.quick


def sample(rng, n=2000, rho=0.0, parameters=3, chains=4):
    return {f"p{i}": ar1(rng, (chains, n), rho) for i in range(parameters)}


def test_two_right_samplers_agree():
    rng = np.random.default_rng(0)
    check = gx.crosscheck(sample(rng), sample(rng, rho=0.4))
    assert check.verdict == "agree"
    assert list(check.table.columns[:4]) == ["parameter", "difference", "bound", "verdict"]
    assert list(check.table["parameter"]) == ["p0", "p1", "p2"]
    assert "agree" in repr(check)


def test_the_difference_is_the_shift_in_posterior_sds_on_any_scale():
    rng = np.random.default_rng(1)
    a, b = rng.normal(0.6, 1, 200_000), rng.normal(0, 1, 200_000)
    for scale in (lambda x: x, np.exp, lambda x: stats.cauchy.ppf(stats.norm.cdf(x))):
        assert gx.crosscheck(scale(a), scale(b)).table["difference"].item() == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(
    "fault",
    [
        lambda d: d["p1"] + 0.5,
        lambda d: d["p1"] * 1.5,
        lambda d: d["p1"] * 0,
        lambda d: d["p1"] + 100,
        lambda d: 0.6 * d["p0"] + 0.8 * d["p1"],
    ],
    ids=["shift", "spread", "never updated", "far away", "correlation"],
)
def test_a_planted_fault_disagrees(fault):
    rng = np.random.default_rng(2)
    a, b = sample(rng), sample(rng)
    check = gx.crosscheck(a, b | {"p1": fault(b)})
    verdicts = check.table.set_index("parameter")["verdict"]
    assert (check.verdict, verdicts["p1"], verdicts["p2"]) == ("disagree", "disagree", "agree")


@pytest.mark.parametrize("poor", [{"n": 40, "chains": 1}, {"n": 3, "chains": 1}, {"n": 2000, "rho": 0.998}])
def test_a_short_or_sticky_run_is_inconclusive_and_says_what_would_decide(poor):
    rng = np.random.default_rng(3)
    check = gx.crosscheck(sample(rng), sample(rng, **poor))
    assert check.verdict == "inconclusive"
    enough = {"n": check.draws_needed, "chains": 1}
    verdicts = [gx.crosscheck(sample(rng, **enough), sample(rng, **enough)).verdict for _ in range(20)]
    assert verdicts.count("agree") >= 14


def test_a_real_difference_within_the_margin_agrees_with_a_note():
    rng = np.random.default_rng(4)
    a, b = rng.normal(0.1, 1, 100_000), rng.normal(0, 1, 100_000)
    check = gx.crosscheck(a, b)
    assert check.verdict == "agree"
    assert "within the margin" in check.notes[0]
    assert gx.crosscheck(a, b, margin=0.05).verdict == "disagree"


def test_constants():
    ones = np.ones(5000)
    assert gx.crosscheck(ones, ones).verdict == "agree"
    assert gx.crosscheck(ones, 2 * ones).verdict == "disagree"


def test_names_are_mapped_and_unmatched_ones_listed():
    rng = np.random.default_rng(5)
    a = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["mu", "extra"])
    b = pd.DataFrame({"(Intercept)": rng.normal(size=5000)})
    with pytest.raises(gx.InputError, match="share no parameter"):
        gx.crosscheck(a, b)
    for rename in ({"mu": "(Intercept)"}, {"(Intercept)": "mu"}):
        check = gx.crosscheck(a, b, rename=rename)
        assert len(check.table) == 1
        assert "'extra'" in check.notes[0]
    with pytest.raises(gx.InputError, match="'nu', which neither"):
        gx.crosscheck(a, b, rename={"nu": "mu"})


@pytest.mark.slow
def test_the_promised_error_rates_hold():
    script = runpy.run_path(str(TESTS.parent / "benchmarks" / "crosscheck_rates.py"))
    assert script["main"](1000) == 0

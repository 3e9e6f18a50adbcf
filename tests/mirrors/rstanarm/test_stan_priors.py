"""QR, prior_PD and the horseshoe, against rstanarm."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.rstanarm import cauchy, decov, hs, normal, prior_summary, stan_glm, stan_glmer, student_t

pytestmark = [deserves.DIVERGENCES, deserves.SHORT_STAN_RUN, deserves.warning("Examine the pairs")]


def simulated(rows=24):
    rng = np.random.default_rng(0)
    a, z = rng.normal(5, 3, rows), rng.binomial(1, 0.4, rows)
    columns = {"a": a, "z": z, "c": a + rng.normal(0, 2, rows), "g": list("pqrs") * (rows // 4)}
    columns |= {"y": 10 + 2 * a + rng.normal(0, 4, rows), "k": rng.poisson(np.exp(0.2 * a))}
    return pd.DataFrame(columns | {"w": rng.uniform(0.5, 2, rows)})


PLOTS = simulated()
HORSESHOE = hs(3, 4, 0.05, 5, 2)
ALONE = {"prior_PD": True}
# The priors are tight and off centre, so that the scale and the sign of each column of Q matter.
CASES = {
    "QR": ("y ~ a + z + c", {"QR": True, "prior": normal(0.5, 0.2)}),
    "QR, autoscaled": ("y ~ 0 + a + z + c", {"QR": True, "prior": normal(-2, 0.1, autoscale=True)}),
    "QR, binary": ("z ~ a + c", {"QR": True, "family": "binomial", "prior": normal(0.5, 0.2)}),
    "QR, groups": ("k ~ a + c + (1 | g)", {"QR": True, "family": "poisson", "prior": normal(0.1, 0.03)}),
    "prior of QR": ("y ~ a + z + c", ALONE | {"QR": True}),
    "prior of groups": (
        "y ~ a + (a + c | g)",
        ALONE | {"prior": student_t(4), "prior_covariance": decov(2, 2, 3, 0.3)},
    ),
    "prior of a t intercept": (
        "y ~ a + c",
        ALONE | {"family": "Gamma(link = 'log')", "prior_intercept": student_t(5, 1, 2)},
    ),
    "prior of the horseshoe": ("y ~ a + z + c", ALONE | {"prior": HORSESHOE, "QR": True, "prior_aux": normal(9, 2)}),
    "prior of counts": ("k ~ a + c + (1 | g)", ALONE | {"family": "neg_binomial_2", "prior": HORSESHOE}),
    "horseshoe": ("y ~ a + z + c", {"prior": HORSESHOE}),
    "horseshoe, weights": ("y ~ a + z + c", {"prior": HORSESHOE, "weights": "w"}),
    "horseshoe, counts": ("k ~ a + z + c", {"prior": HORSESHOE, "family": "neg_binomial_2"}),
}
QUICK = ("prior of the horseshoe",)


def fit_of(name, **changes):
    formula, options = CASES[name]
    return (stan_glmer if "|" in formula else stan_glm)(formula, data=PLOTS, seed=1, **options | changes)


@pytest.mark.r
@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in CASES])
def test_the_backends_agree(name):
    in_r = fit_of(name, chains=2, iter=7000, warmup=1000, backend="r")
    native = fit_of(name, chains=2, iter=6000 if name.startswith("horseshoe") else 16_000, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, native)
    assert check.verdict == "agree", check
    assert_allclose(native.provenance["priors"]["prior"]["scale"], in_r.provenance["priors"]["prior"]["scale"])
    options = CASES[name][1]
    without = {"QR": False} if "QR" in options else {"prior": normal(0, 5)}
    assert gx.crosscheck(in_r, fit_of(name, **without, backend="pymc")).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["QR, groups", "prior of the horseshoe"])
def test_nuts_finds_the_same(name):
    check = gx.crosscheck(fit_of(name, iter=8000, backend="pymc"), fit_of(name, chains=2, iter=5000, sampler="nuts"))
    assert check.verdict == "agree", check


@pytest.mark.r
@pytest.mark.slow
def test_the_script_and_the_saved_fit_keep_them(tmp_path):
    fit = fit_of("prior of the horseshoe", chains=1, backend="r")
    fit.save(tmp_path / "fit.gxe")
    opened = gx.load(tmp_path / "fit.gxe")
    assert_allclose(r_table(opened.r_script() + "out <- draws", tmp_path), fit.draws, rtol=1e-6)
    assert prior_summary(opened)["prior"]["global_scale"] == 0.05


@pytest.mark.quick
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"QR": True}, "two predictors"),
        ("y ~ a + c + I(a + c)", {"QR": True}, "QR can't take"),
        ("y ~ a", {"QR": "yes"}, "True or False"),
        ("y ~ a", {"prior_PD": True, "prior_aux": None}, "prior_aux can't be None"),
        ("y ~ a", {"prior_intercept": hs(), "prior": cauchy()}, "serves only for prior"),
    ],
)
def test_what_has_no_meaning_is_refused(formula, options, message, no_r):
    with pytest.raises(gx.InputError, match=message):
        stan_glm(formula, data=PLOTS, backend="r", **options)


@pytest.mark.quick
def test_pymc_refuses_the_prior_of_a_bounded_link():
    with pytest.raises(gx.UnsupportedError, match="prior_PD with the inverse link"):
        stan_glm("y ~ a", data=PLOTS, family="Gamma", prior_PD=True, backend="pymc")

import pickle

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import nuts_draws, r_table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gxebridge as gx
from gxebridge.rstanarm import bayes_R2, cauchy, exponential, normal, posterior_interval, stan_glm, student_t

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def plots():
    """Simulated, and so few that the priors matter."""
    rng = np.random.default_rng(0)
    n = 18
    table = pd.DataFrame(
        {
            "variety": np.tile(["Catuaí 144", "a.1", "B:2"], n // 3),
            "N rate": rng.integers(0, 5, n),
            "irrigated": np.arange(n) % 2 == 0,
            "w": rng.uniform(0.3, 2, n),
        }
    )
    return table.assign(y=10 + table["N rate"] + 2 * table["irrigated"] + rng.normal(0, 1.5, n))


MODELS = {
    "defaults": ("y ~ variety * `N rate` + irrigated", {}),
    "normal": (
        "y ~ `N rate` + irrigated",
        {
            "prior": normal([0, 1], [0.3, 0.5]),
            "prior_intercept": normal(11, 0.5),
            "prior_aux": exponential(3),
        },
    ),
    "autoscaled, weights, offset": (
        "log(y) ~ scale(`N rate`) + irrigated + offset(w/10)",
        {
            "prior": normal(0, 0.2, autoscale=True),
            "prior_aux": cauchy(0, 0.1, autoscale=True),
            "weights": "w",
        },
    ),
    "weights": ("y ~ `N rate`", {"weights": "w"}),
    "flat": ("y ~ variety + I(`N rate`^2)", {"prior": None, "prior_intercept": None, "prior_aux": None}),
    "no intercept, shifted sigma": ("y ~ 0 + variety + `N rate`", {"prior_aux": normal(2, 0.5)}),
    "heavy tails": (
        "y ~ `N rate` + irrigated",
        {"prior": cauchy(0, 0.5), "prior_intercept": student_t(3, 12, 0.2), "prior_aux": student_t(4, 0, 1)},
    ),
}
QUICK = ("defaults", "autoscaled, weights, offset", "no intercept, shifted sigma")


@pytest.mark.r
@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in MODELS])
def test_the_backends_agree(name, plots):
    formula, options = MODELS[name]
    in_r = stan_glm(formula, data=plots, **options, iter=9000, warmup=1000, seed=1, backend="r")
    native = stan_glm(formula, data=plots, **options, iter=4000, seed=1, backend="pymc")
    assert list(native.draws.columns) == list(in_r.draws.columns)
    assert gx.crosscheck(in_r, native, margin=0.15).verdict == "agree"
    other = stan_glm(formula, data=plots, **options | {"prior": normal(3, 0.1)}, seed=1, backend="pymc")
    assert gx.crosscheck(in_r, other).verdict == "disagree"
    for which, prior in in_r.provenance["priors"].items():
        ours = native.provenance["priors"][which]
        assert (ours is None) == (prior is None)
        for key in prior or ():
            assert ours[key] == (prior[key] if key == "distribution" else pytest.approx(prior[key], rel=1e-9))


@pytest.mark.parametrize("backend", ["pymc", pytest.param("r", marks=[pytest.mark.r, pytest.mark.slow])])
def test_flat_priors_give_the_closed_form(plots, backend):
    fit = stan_glm(
        "y ~ `N rate`",
        data=plots,
        prior=None,
        prior_intercept=None,
        prior_aux=None,
        iter=6000,
        seed=2,
        backend=backend,
    )
    line = stats.linregress(plots["N rate"], plots["y"])
    rss = ((plots["y"] - line.intercept - line.slope * plots["N rate"]) ** 2).sum()
    df, rng = len(plots) - 3, np.random.default_rng(0)  # a flat prior on sigma costs one more
    exact = {
        "`N rate`": line.slope + line.stderr * np.sqrt((df + 1) / df) * rng.standard_t(df, 50_000),
        "sigma": np.sqrt(rss / rng.chisquare(df, 50_000)),
    }
    assert gx.crosscheck(fit, exact, margin=0.12).verdict == "agree"


def test_weights_count_as_repeated_rows(plots, backend):
    counts = np.where(plots["irrigated"], 4, 1)
    flat = {"prior": None, "prior_intercept": None, "prior_aux": None, "iter": 4000, "seed": 1}
    weighted = stan_glm("y ~ `N rate`", data=plots, weights=counts, **flat, backend=backend)
    repeated = stan_glm("y ~ `N rate`", data=plots.loc[plots.index.repeat(counts)], **flat, backend="pymc")
    assert gx.crosscheck(weighted, repeated, margin=0.15).verdict == "agree"
    plain = stan_glm("y ~ `N rate`", data=plots, **flat, backend="pymc")
    assert gx.crosscheck(weighted, plain).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.r
def test_weights_of_one_half_count_on_r(plots):
    call = {"data": plots, "weights": np.full(len(plots), 0.5), "iter": 4000, "seed": 1}
    in_r, native = (stan_glm("y ~ `N rate`", **call, backend=name) for name in ("r", "pymc"))
    assert gx.crosscheck(in_r, native).verdict == "agree"


@deserves.SHORT_STAN_RUN
def test_subset_and_offset_equal_their_longhand(plots, backend):
    call = {"chains": 1, "iter": 300, "seed": 1, "backend": backend}
    kept = plots["variety"] != "B:2"
    short = stan_glm("y ~ variety", data=plots, subset=kept, offset="w", **call)
    long = stan_glm("y ~ variety + offset(w)", data=plots[kept], **call)
    assert_allclose(short.draws, long.draws)
    assert_allclose(short.predict(plots.head(2), offset="w"), long.predict(plots.head(2)))
    with pytest.raises(gx.InputError, match="new rows need that argument"):
        short.predict(plots.head(2))


@pytest.mark.r
@pytest.mark.slow
def test_the_script_keeps_the_weights_that_plain_rstanarm_drops(plots, tmp_path):
    fit = stan_glm("y ~ `N rate`", data=plots.round(3), weights="w", chains=1, seed=1, backend="r")
    code = """
    plain <- function(...) as.matrix(stan_glm(y ~ `N rate`, data = data, chains = 1, seed = 1, ...))
    weighted <- as.matrix(stan_glm(y ~ `N rate`, data = data, chains = 1, seed = 1, weights = gx_rows$weight))
    out <- unname(cbind(draws, weighted - plain()))"""
    found = r_table(fit.r_script() + code, tmp_path).to_numpy()
    assert_allclose(fit.draws, found[:, :3], rtol=1e-12)
    assert not found[:, 3:].any()


@pytest.mark.r
def test_kidiq_gives_the_published_regression(backend):
    fit = stan_glm("kid_score ~ mom_hs", data=gx.r_data("kidiq", "rstanarm"), iter=6000, seed=1, backend=backend)
    # Gelman, Hill and Vehtari print one decimal of 4,000 draws: 0.05 of rounding and 0.1 of Monte Carlo error.
    assert list(fit.draws.columns) == ["(Intercept)", "mom_hs", "sigma"]
    assert_allclose(fit.draws.median(), [77.6, 11.8, 19.9], atol=0.15)
    assert_allclose(stats.median_abs_deviation(fit.draws, scale="normal"), [2.0, 2.3, 0.7], atol=0.15)


@pytest.mark.r
def test_the_script_gives_the_same_draws_and_summaries_in_plain_r(plots, tmp_path):
    # Rounded, because R does not always read 17 digits back to the same double.
    data = plots.round(3).replace({"Catuaí 144": 'say "hi"'})
    fit = stan_glm("y ~ variety + `N rate`", data=data, prior=normal(0, 3), chains=2, seed=7, backend="r")
    code = """
    out <- cbind(as.matrix(fit), bayes_R2(fit), posterior_epred(fit, newdata = data[2:3, ]))
    out <- unname(rbind(out, cbind(t(posterior_interval(fit)), 0, 0, 0)))"""
    expected = r_table(fit.r_script() + code, tmp_path).to_numpy()
    assert_allclose(fit.draws, expected[:-2, :5], rtol=1e-12)
    assert_allclose(bayes_R2(fit), expected[:-2, 5], rtol=1e-9)
    assert_allclose(fit.predict(data.iloc[1:3])["mean"], expected[:-2, 6:].mean(axis=0), rtol=1e-9)
    assert_allclose(posterior_interval(fit).T, expected[-2:, :5], rtol=1e-9)
    assert list(posterior_interval(fit).columns) == ["5%", "95%"]


@pytest.mark.r
@pytest.mark.parametrize(
    ("formula", "family"),
    [("cbind(k, 20 - k) ~ x", "binomial(link = 'probit')"), ("k ~ x", "poisson"), ("sick ~ x", "binomial")],
)
def test_other_families_predict_as_glm_does(formula, family, tmp_path):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    k = rng.binomial(20, stats.norm.cdf(0.3 * x))
    data = pd.DataFrame({"x": x, "k": k, "sick": np.where(k > 10, "yes", "no")})
    fit = stan_glm(formula, data=data, family=family, seed=1, backend="pymc")
    data.to_csv(tmp_path / "d.csv")
    code = f"out <- fitted(glm({formula}, {family}, read.csv('d.csv', stringsAsFactors = TRUE)))"
    found = fit.predict()
    assert (np.abs(found["median"] - r_table(code, tmp_path)["out"].to_numpy()) < 0.25 * found["sd"]).all()


def test_empty_cells_and_missing_rows_are_reported(plots, backend):
    data = plots[(plots["variety"] != "B:2") | ~plots["irrigated"]].assign(y=lambda d: d["y"].mask(d.index == 4))
    with pytest.warns(gx.GxEWarning) as caught:
        fit = stan_glm("y ~ variety * irrigated", data=data, seed=1, backend=backend)
    said = " ".join(str(warning.message) for warning in caught)
    assert "1 of 15 rows" in said
    assert "Dropped empty interaction levels: varietyB:2:irrigatedTRUE" in said
    assert list(fit.draws.columns)[1:3] == ["varietyB:2", "varietyCatuaí 144"]
    assert len(fit.predict()) == 14


@pytest.mark.slow
@pytest.mark.parametrize("name", ["normal", "autoscaled, weights, offset"])
def test_nuts_on_the_pymc_model_finds_the_same_posterior(name, plots):
    formula, options = MODELS[name]
    fit = stan_glm(formula, data=plots, **options, iter=8000, seed=1, backend="pymc")
    draws = nuts_draws(fit.pymc_model, ["beta", "sigma"], fit.draws.columns, draws=2500)
    assert gx.crosscheck(fit, draws).verdict == "agree"


def test_a_fit_saves_pickles_prints_and_feeds_arviz(plots, tmp_path):
    import arviz

    data = plots.set_index(pd.Index([f"plot {i}" for i in range(len(plots))], name="id"))
    fit = stan_glm("y ~ variety + I(`N rate`/2)", data=data, iter=1001, thin=2, seed=3, backend="pymc")
    assert fit.draws.index.levshape == (4, 251)
    assert len(arviz.summary(fit.idata)) == 5
    assert arviz.loo(fit.idata) is not None
    fit.save(tmp_path / "fit.gxe")
    for copy in (gx.load(tmp_path / "fit.gxe"), pickle.loads(pickle.dumps(fit))):
        pd.testing.assert_frame_equal(copy.draws, fit.draws)
        pd.testing.assert_frame_equal(copy.predict(), fit.predict())
        assert (copy.provenance, copy.r_script(), repr(copy)) == (fit.provenance, fit.r_script(), repr(fit))
    assert "varietyB:2" in fit._repr_html_()
    with pytest.raises(AttributeError):
        fit.draws = None
    with pytest.raises(gx.InputError, match="not fitted to: 'new'"):
        fit.predict(data.assign(variety="new"))


def test_the_recorded_seed_remakes_the_draws(plots, backend):
    fit = stan_glm("y ~ 1", data=plots, backend=backend)
    again = stan_glm("y ~ 1", data=plots, seed=fit.provenance["seed"], backend=backend)
    assert_array_equal(fit.draws, again.draws)


def test_auto_takes_pymc_with_a_warning_where_r_is_hidden(plots, no_r):
    with pytest.warns(gx.GxEWarning, match="PyMC backend is used"):
        assert stan_glm("y ~ 1", data=plots).provenance["backend"] == "pymc"
    with pytest.raises(gx.BackendError, match="GXEBRIDGE_R=none"):
        stan_glm("y ~ 1", data=plots, backend="r")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ varity", {}, "Did you mean 'variety'"),
        ("variety ~ w", {}, "variety must be numbers"),
        ("I(0 * y) ~ w", {}, "in every row"),
        ("y ~ w", {"prior": normal([0, 1], 1)}, "2 values for location"),
        ("y ~ w", {"prior": exponential()}, "only for prior_aux"),
        ("y ~ w", {"prior": "normal"}, "must be None or come from"),
        ("y ~ w + I(2 * w)", {"prior": None}, "improper"),
        ("y ~ w", {"weights": [1, 2]}, "2 weights for 18 rows"),
        ("y ~ w", {"weights": -np.ones(18)}, "not negative"),
        ("y ~ w", {"subset": range(18)}, "True or False for each row"),
        ("y ~ w", {"subset": np.zeros(18, bool)}, "true in no row"),
        ("y ~ w", {"offset": [1, 2]}, "2 values of offset for 18 rows"),
        ("y ~ w", {"offset": np.full(18, -np.inf)}, "offset must be finite"),
        ("y ~ w", {"prior": gx.rstanarm.decov()}, "makes prior_covariance and no other"),
        ("y ~ w", {"refresh": "no"}, "refresh must be a whole number"),
        ("y ~ w", {"iter": 100, "warmup": 100}, "includes warmup"),
        ("y ~ w", {"family": "normal"}, "family must be one of"),
        ("y ~ w", {"seed": 2**40}, "largest that R takes"),
    ],
)
def test_bad_input_is_named_before_any_backend_runs(formula, options, message, plots, no_r):
    with pytest.raises(gx.InputError, match=message):
        stan_glm(formula, data=plots, **options, backend="r")

"""MCMCglmm's counts, successes and scores, known error variances, and correlation structures."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import expanded, fit_by, r_table, wishart
from numpy.testing import assert_allclose
from scipy import special

import gxebridge as gx

pytestmark = deserves.LOW_ESS


def simulated(groups=15, each=4):
    rng = np.random.default_rng(3)
    group = np.repeat(np.arange(groups), each)
    x, y = rng.normal(size=(2, len(group)))
    latent = 0.4 * x + 0.6 * rng.normal(size=groups)[group] + 0.5 * y + 0.7 * rng.normal(size=len(group))
    successes = rng.binomial(8, 1 / (1 + np.exp(-latent)))
    columns = {"y": y, "count": rng.poisson(np.exp(1 + latent)), "hit": successes, "miss": 8 - successes}
    columns |= {"sick": np.where(latent > 0, "yes", "no"), "score": np.digitize(latent, [-0.8, 0, 0.7]) + 1}
    return pd.DataFrame({"g": [f"g{k:02}" for k in group], "x": x, **columns})


DATA = simulated()
FREE, HELD = wishart(1, 4, 0.5), {"V": 1, "fix": 1}
GAPPY = DATA.assign(y=DATA["y"].mask(DATA.index % 7 == 0), count=DATA["count"].mask(DATA.index % 5 == 1))
TWO_SCORES = DATA.assign(sick=np.where(DATA["y"] > 0, "yes", "no"))


def alone(response, family, residual):
    prior = {"R": residual, "G": [wishart(1, 4, 0.4)]}
    return {"fixed": f"{response} ~ x", "random": "~g", "family": family, "data": DATA, "prior": prior}


def together(responses, families, rcov="us", fix=None, data=DATA):
    prior = {"R": wishart(2, 6) | ({"fix": fix} if fix else {}), "G": [wishart(2, 4, 0.4)]}
    fixed = f"cbind({responses}) ~ 0 + trait + trait:x"
    model = {"fixed": fixed, "random": "~idh(trait):g", "rcov": f"~{rcov}(trait):units", "family": families}
    return model | {"data": data, "prior": prior}


PEDIGREE = pd.DataFrame({"id": sorted(set(DATA["g"])), "dam": list("aabbc") * 3, "sire": list("xyz") * 5})
MODELS = {
    "poisson": alone("count", "poisson", FREE),
    "multinomial2": alone("cbind(hit, miss)", "multinomial2", FREE),
    "categorical": alone("sick", "categorical", HELD),
    "threshold": alone("score", "threshold", HELD),
    "ordinal": alone("score", "ordinal", HELD),
    "binary threshold with a pedigree": alone("sick", "threshold", HELD)
    | {"random": "~animal", "data": DATA.assign(animal=DATA["g"]), "pedigree": PEDIGREE},
    "gaussian and poisson with gaps": together("y, count", ["gaussian", "poisson"], data=GAPPY),
    "gaussian and threshold": together("y, score", ["gaussian", "threshold"], fix=2),
    "gaussian and categorical": together("y, sick", ["gaussian", "categorical"], fix=2),
    "multinomial2 and ordinal": together("hit, miss, score", ["multinomial2", "ordinal"], "idh", fix=2),
    "two thresholds": together("score, sick", ["threshold"] * 2, "idh", fix=1, data=TWO_SCORES),
    "mev": alone("y", "gaussian", FREE) | {"mev": np.linspace(0.1, 1, len(DATA)), "pr": True},
}
QUICK = ["poisson", "multinomial2", "categorical", "threshold", "ordinal", "mev"]


def native(model, draws=8000, **options):
    return gx.MCMCglmm(**model, nitt=draws, burnin=0, thin=1, seed=1, backend="pymc", **options)


@pytest.mark.r
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS]
)
def test_the_backends_agree(name):
    in_r = gx.MCMCglmm(**MODELS[name], nitt=83_000, thin=20, chains=2, seed=1, backend="r")
    fit = native(MODELS[name])
    assert list(fit.draws.columns) == list(in_r.draws.columns)
    check = gx.crosscheck(in_r, fit)
    assert check.verdict == "agree", check
    assert ("DIC" in set(check.table["parameter"])) == fit.CP.columns.empty
    if not np.isnan(in_r.DIC):
        assert np.mean(fit._call["dic"]["deviance"]) == pytest.approx(np.mean(in_r._call["dic"]["deviance"]), abs=1)


@pytest.mark.r
def test_a_threshold_is_not_an_ordinal():
    in_r = gx.MCMCglmm(**MODELS["ordinal"], nitt=23_000, seed=1, backend="r")
    assert gx.crosscheck(in_r, native(MODELS["threshold"], 2000)).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_nuts_agrees(name):
    by_nuts = native(MODELS[name], 2000, chains=2, sampler="nuts")
    check = gx.crosscheck(native(MODELS[name]), by_nuts)
    assert check.verdict == "agree", check


@pytest.mark.parametrize(
    ("name", "model", "answers"),
    [
        (
            "wheat_gotway1997_fly",
            ("cbind(damaged, plants - damaged) ~ 1", "~gen + block", "~units", "multinomial2"),
            {"gen": [0.66, 1.27, 2.44], "units": [0.44, 0.75, 1.24]},
        ),
        pytest.param(
            "beet_beall1940_worms",
            ("worms ~ trt", "~block + block:trt", "~units", "poisson"),
            {"trtT2": [-1.18, -1.01, -0.84], "block": [0.059, 0.123, 0.257], "units": [0.22, 0.29, 0.38]},
            marks=pytest.mark.slow,
        ),
        (
            "strawberry_jansen1990_scores",
            ("score ~ block", "~gen + block:gen", "~units", "threshold"),
            {"block:gen": [0.15, 0.26, 0.42], "cutpoint.traitscore.1": [0.91, 1.00, 1.09]},
        ),
    ],
)
def test_published_trials_give_the_quantiles_of_long_runs_in_r(name, model, answers, shared):
    prior = {"R": HELD if "threshold" in model else {"V": 1, "nu": 1}, "G": [expanded(25)] * 2}
    data = pd.read_csv(shared(f"{name}.csv"))
    fit = gx.MCMCglmm(*model, data=data, prior=prior, nitt=4000, burnin=0, thin=1, seed=1, backend="pymc")
    for parameter, quantiles in answers.items():
        # The answers are rounded, and both sides have Monte Carlo error.
        slack = 0.005 + 0.06 * np.ptp(quantiles)
        assert_allclose(fit.draws[parameter].quantile([0.1, 0.5, 0.9]), quantiles, atol=slack)


@pytest.mark.r
@pytest.mark.parametrize("name", ["poisson", "multinomial2", "categorical", "threshold", "ordinal"])
def test_predictions_are_rs_on_either_scale(name, tmp_path):
    fit = gx.MCMCglmm(**MODELS[name], nitt=1100, burnin=1000, pr=True, seed=1, backend="r")
    calls = "predict(fit, type = 'terms'), predict(fit), predict(fit, marginal = NULL)"
    expected = r_table(f"{fit.r_script()}\nout <- cbind({calls})", tmp_path).to_numpy()
    ours = [fit.predict(type="terms"), fit.predict(), fit.predict(marginal=None)]
    # R integrates the logit numerically, to about three digits.
    assert_allclose(np.column_stack([table["mean"] for table in ours]), expected, rtol=2e-3, atol=1e-9)
    assert_allclose(fit.predict(DATA[:5])["mean"], ours[1]["mean"][:5])


@pytest.mark.quick
def test_heritability_is_on_the_latent_scale():
    fit = native(MODELS["poisson"], 200)
    share = fit.VCV["g"] / fit.VCV.sum(axis=1)
    assert fit.heritability("g")["mean"].item() == pytest.approx(share.mean())


@pytest.mark.quick
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"fixed": "x ~ 1"}, gx.InputError, "needs counts, but x has others in rows 0"),
        ({"family": "multinomial2"}, gx.InputError, "takes two columns"),
        ({"family": "nzbinom", "prior": None}, gx.UnsupportedError, "the family 'nzbinom'"),
        ({"mev": [1, 2]}, gx.InputError, "mev has 2 values, but the model has 60 rows"),
        ({"mev": -np.ones(60)}, gx.InputError, "missing or negative at 1, 2"),
    ],
)
def test_refusals(changes, error, message):
    with pytest.raises(error, match=message):
        native(MODELS["poisson"] | changes)


@pytest.mark.quick
def test_a_free_residual_variance_of_scores_is_warned_of():
    with pytest.warns(gx.GxEWarning, match="can't tell the residual variance of 'score'"):
        native(alone("score", "threshold", wishart(1, 50)), 50)


@pytest.mark.parametrize("sampler", ["metropolis", "gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("structure", "variances"), [("corg", [1, 1]), ("corgh", [0.5, 4])])
def test_a_correlation_has_the_posterior_of_the_closed_form(structure, variances, sampler):
    """With two traits, the prior is (1 − r²)^((nu − 3)/2), and flat means take one degree of freedom."""
    model = {"fixed": "cbind(y, hit) ~ 0 + trait", "rcov": f"~{structure}(trait):units", "data": DATA[:20]}
    fit = fit_by(sampler, **model, prior={"R": {"V": np.diag([0.5, 4]), "nu": 5}}, draws=1500)
    (first, both), (_, second) = 19 * DATA[:20][["y", "hit"]].cov().to_numpy() / np.sqrt(np.outer(variances, variances))
    r = np.linspace(-0.999, 0.999, 2000)
    density = (1 - r**2) ** (1 - 19 / 2) * np.exp(-(first + second - 2 * r * both) / (2 - 2 * r**2))
    mean = np.average(r, weights=density)
    sd = np.average((r - mean) ** 2, weights=density) ** 0.5
    estimate = fit.correlations("units").iloc[0]
    assert (estimate["mean"], estimate["sd"]) == pytest.approx((mean, sd), abs=0.06 * sd)
    assert_allclose(fit.VCV.iloc[:, [0, 3]], np.tile(variances, (6000, 1)))


def test_the_correlation_of_two_binary_scores_is_that_of_quadrature():
    """With nu = 3 the prior is uniform. MCMCglmm's own mean is 0.733 here, a sixth of an SD too high."""
    counts = np.array([60, 20, 15, 55])
    data = pd.DataFrame({"a": np.repeat([0, 0, 1, 1], counts), "b": np.repeat([0, 1, 0, 1], counts)})
    model = {"fixed": "cbind(a, b) ~ 0 + trait", "rcov": "~corg(trait):units", "family": ["threshold"] * 2}
    draws = native(model | {"data": data, "prior": {"R": wishart(2, 3)}}, 2000).VCV.iloc[:, 1]
    r, a, b = np.meshgrid(np.arange(0.005, 0.97, 0.01), *[np.linspace(-0.6, 0.6, 41)] * 2, indexing="ij")
    slope = np.exp(-(a**2 - 2 * r * a * b + b**2) / (2 - 2 * r**2)) / (2 * np.pi * np.sqrt(1 - r**2))
    both = special.ndtr(a) * special.ndtr(b) + 0.01 * (slope.cumsum(axis=0) - slope / 2)  # Plackett's identity
    cells = [1 - special.ndtr(a) - special.ndtr(b) + both, special.ndtr(b) - both, special.ndtr(a) - both, both]
    weights = np.prod([cell**count for cell, count in zip(cells, counts, strict=True)], axis=0)
    assert draws.mean() == pytest.approx(np.average(r, weights=weights), abs=0.006)


@deserves.warning("MCMCglmm never moves the cutpoints")
@pytest.mark.r
def test_cutpoints_that_r_never_moves_are_told():
    model = together("sick, score", ["threshold"] * 2, "idh", fix=1, data=TWO_SCORES)
    with pytest.warns(gx.GxEWarning, match="'cutpoint.traitscore.1', 'cutpoint.traitscore.2' never move"):
        gx.MCMCglmm(**model, nitt=3200, seed=1, backend="r")
    assert (native(model, 100).CP.std() > 0).all()

"""What scripts call next to an rstanarm fit, against R's functions on the very same draws."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import r_table, rscript
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.rstanarm import VarCorr, decov, loo, posterior_predict, prior_summary, ranef, stan_glm, stan_glmer
from gxebridge.support import console

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("ignore:(R. |loo is unreliable):gxebridge.GxEWarning")]


@pytest.fixture(scope="module")
def plots():
    """Simulated."""
    rng, n = np.random.default_rng(0), 72
    line, x = np.arange(n) % 6, rng.normal(size=n).round(2)
    eta = 0.4 * x + rng.normal(0, 0.5, 6)[line]
    columns = {
        "line": [f"L{number}" for number in line],
        "site": np.repeat(list("abcd"), n // 4),
        "x": x,
        "area": rng.uniform(0, 1, n).round(2),
        "y": (eta + rng.normal(0, 0.5, n)).round(2),
        "sick": rng.binomial(10, stats.norm.cdf(eta)),
        "worms": rng.poisson(rng.gamma(4, np.exp(1.5 + eta) / 4)),
        "days": rng.gamma(6, np.exp(eta) / 6).round(3),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def grouped(plots):
    return stan_glmer("y ~ x + (x | line) + (1 | site)", data=plots, seed=1, backend="pymc")


@pytest.mark.r
def test_a_mixed_fit_is_summed_up_as_r_does_it(plots, tmp_path):
    formula = "cbind(sick, 10 - sick) ~ x + (x || site) + (x | line)"
    options = {"family": "binomial(link = 'probit')", "prior_covariance": decov(2), "chains": 1, "iter": 1200}
    fit = stan_glmer(formula, data=plots, **options, prior=gx.rstanarm.student_t(5, 0, 2, True), seed=1, backend="r")
    code = """
    saveRDS(fit, "fit.rds")
    new <- data.frame(x = c(0, 2), site = c("a", "new"), line = c("new", "L1"), sick = 0)
    moments <- function(draws) rbind(colMeans(draws), apply(draws, 2, sd))
    covariances <- VarCorr(fit)
    jsonlite::write_json(path = "out.json", digits = NA, auto_unbox = TRUE, list(
      ranef = lapply(ranef(fit), function(table) list(rows = rownames(table), values = as.matrix(table))),
      covariances = unname(lapply(covariances, function(matrix) matrix[, , drop = FALSE])),
      correlation = attr(covariances$line, "correlation"),
      priors = unclass(prior_summary(fit)),
      loo = suppressWarnings(loo(fit))[c("estimates", "pointwise")],
      new = moments(do.call(rbind, replicate(10, posterior_predict(fit, new), simplify = FALSE))),
      overall = moments(do.call(rbind, replicate(10, posterior_predict(fit, new, re.form = NA), simplify = FALSE)))
    ))"""
    rscript(fit.r_script() + code, tmp_path)
    in_r = json.loads((tmp_path / "out.json").read_text())

    assert list(ranef(fit)) == list(in_r["ranef"])
    for factor, table in ranef(fit).items():
        assert list(table.index) == in_r["ranef"][factor]["rows"]
        assert_allclose(table, in_r["ranef"][factor]["values"], rtol=1e-8)
    assert list(VarCorr(fit)) == ["line", "site", "site.1"]
    for ours, theirs in zip(VarCorr(fit).values(), in_r["covariances"], strict=True):
        assert_allclose(ours, theirs, rtol=1e-8)
    assert_allclose(VarCorr(fit).correlation["line"], in_r["correlation"], rtol=1e-8)
    for name, prior in prior_summary(fit).items():
        assert prior["dist"] == in_r["priors"][name]["dist"]
        assert set(prior) == {key for key, value in in_r["priors"][name].items() if value != {}}
        for key in set(prior) - {"dist"}:
            assert_allclose(prior[key], in_r["priors"][name][key])

    # R sets the length of each row's Pareto tail by that row's own ESS, and we by the rows' median.
    assert_allclose(loo(fit).estimates, in_r["loo"]["estimates"], atol=0.15)
    assert_allclose(loo(fit).pointwise["elpd_loo"], np.array(in_r["loo"]["pointwise"])[:, 0], atol=0.03)

    new = pd.DataFrame({"x": [0, 2], "site": ["a", "new"], "line": ["new", "L1"], "sick": 0})
    for name, re_form in (("new", None), ("overall", "NA")):
        simulated = pd.concat([posterior_predict(fit, new, re_form=re_form, seed=seed) for seed in range(10)])
        assert_allclose([simulated.mean(), simulated.std()], in_r[name], atol=0.2)  # four errors of a difference

    opened = gx.load(tmp_path / "fit.rds")
    assert_allclose(opened.predict(), fit.predict(), rtol=1e-8)
    assert prior_summary(opened)["prior"]["adjusted_scale"] == pytest.approx(
        prior_summary(fit)["prior"]["adjusted_scale"]
    )
    assert prior_summary(opened)["prior_covariance"]["regularization"] == 2


@pytest.mark.r
@pytest.mark.parametrize(
    ("response", "family"),
    [
        ("worms", "neg_binomial_2"),
        pytest.param("worms", "poisson", marks=pytest.mark.slow),
        pytest.param("days", "Gamma(link = 'log')", marks=pytest.mark.slow),
        pytest.param("days", "inverse.gaussian(link = 'log')", marks=pytest.mark.slow),
        pytest.param("days", "gaussian(link = 'log')", marks=pytest.mark.slow),
    ],
)
def test_likelihoods_and_predictions_are_those_of_r(response, family, plots, tmp_path):
    fit = stan_glm(f"{response} ~ x", data=plots, family=family, offset="area", chains=1, seed=1, backend="r")
    code = "out <- cbind(t(log_lik(fit)), colMeans(posterior_linpred(fit)), apply(posterior_predict(fit), 2, sd))"
    expected = r_table(fit.r_script() + "set.seed(1)\n" + code, tmp_path).to_numpy()
    assert_allclose(fit.idata.log_likelihood["y"][0].T, expected[:, :-2], rtol=1e-7)
    assert_allclose(fit.predict(type="link")["mean"], expected[:, -2], rtol=1e-8)
    assert_allclose((posterior_predict(fit, seed=1).std() / expected[:, -1]).mean(), 1, atol=0.03)


def test_loo_is_near_the_exact_figure_of_a_regression(plots):
    flat = {"prior": None, "prior_intercept": None, "prior_aux": None}
    fit = stan_glm("y ~ x", data=plots, **flat, seed=1, backend="pymc")
    x, y = np.column_stack([np.ones(len(plots)), plots["x"]]), plots["y"].to_numpy()
    hat = x @ np.linalg.pinv(x)
    errors, free, df = y - hat @ y, 1 - hat.diagonal(), len(y) - 4
    variances = ((errors**2).sum() - errors**2 / free) / df / free
    exact = stats.t.logpdf(errors / free, df, scale=np.sqrt(variances))
    assert_allclose(loo(fit).pointwise["elpd_loo"], exact, atol=0.04)
    assert "elpd_loo" in repr(loo(fit))


def test_loo_names_a_row_that_it_cannot_trust(plots):
    fit = stan_glm("y ~ x", data=plots.assign(y=plots["y"].mask(plots.index == 7, 60)), seed=1, backend="pymc")
    with pytest.warns(gx.GxEWarning, match="unreliable for rows 7,"):
        loo(fit)


def test_a_new_group_adds_its_terms_variance(grouped):
    new = pd.DataFrame({"x": 1.0, "line": ["new", "new", "other"], "site": "a"})
    with_line = posterior_predict(grouped, new, re_form="~(1 + x | line)", seed=1)
    shared = np.cov(with_line.T)
    assert shared[0, 1] - shared[0, 2] == pytest.approx(VarCorr(grouped)["line"].to_numpy().sum(), rel=0.2)
    assert posterior_predict(grouped, draws=10, seed=1).equals(posterior_predict(grouped, draws=10, seed=1))
    assert "Residual" in repr(VarCorr(grouped))


def test_wrong_arguments_are_named(grouped, plots):
    for call, message in [
        (lambda: posterior_predict(grouped, re_form="~(1 | line)"), "only the model's group terms"),
        (lambda: posterior_predict(grouped, draws=10**6), "has only 4000"),
        (lambda: posterior_predict(grouped, plots, offset="area"), "fitted with the argument offset"),
        (lambda: grouped.predict(type="terms"), "type must be one of"),
        (lambda: ranef(stan_glm("y ~ x", data=plots, backend="pymc")), "needs a model with group terms"),
        (lambda: loo(grouped.draws), "takes a fit from gxebridge.rstanarm"),
    ]:
        with pytest.raises(gx.InputError, match=message):
            call()


@pytest.mark.parametrize("shown", [True, False])
def test_refresh_and_verbose_govern_the_progress_bar(shown, plots, backend, monkeypatch, capsys):
    labels = []
    start = console._start
    monkeypatch.setattr(console, "_DELAY", 0)
    monkeypatch.setattr(console, "_start", lambda label: labels.append(label) or start(label))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    stan_glm("worms ~ x", data=plots, family="poisson", chains=1, refresh=100 * shown, seed=1, backend=backend)
    gx.MCMCglmm("y ~ x", data=plots, verbose=shown, seed=1, backend=backend)
    assert len(labels) == 2 * shown

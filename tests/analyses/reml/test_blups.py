"""Our REML against lme4, published components and dense algebra."""

import dataclasses

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.analyses.blup.layout import layout_of
from gxebridge.analyses.blup.papers_model import papers_model
from gxebridge.analyses.trial_model.options import Options
from gxebridge.backends.pymc.reml import blup as native
from gxebridge.numerics.descent import Search
from gxebridge.results.provenance import Notes

pytestmark = pytest.mark.quick


def unbalanced(seed):
    """A small simulated trial with up to 45% of its rows lost, and variances from none to 900 times the error's."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers([4, 2, 1], [25, 5, 5])
    g, b, h = np.indices(sizes).reshape(3, -1)
    genetic, plot = rng.choice([0, 0.1, 0.5, 1, 3, 30], 2)
    y = 50 + rng.normal(0, genetic, sizes[0])[g] + rng.normal(0, plot, sizes[:2])[g, b]
    y += rng.normal(0, 2, sizes[1:])[b, h] + rng.normal(size=len(g))
    data = pd.DataFrame({"g": g, "b": b, "h": h, "s": (g + b * (g // 3)) % 3, "y": y})
    return data.sample(frac=rng.uniform(0.55, 0.95), random_state=seed)


def trial_of(data, subblock=None):
    return gx.Trial(data, genotype="g", block="b", environment="h", subblock=subblock)


@deserves.SUSPECT_VALUES
@pytest.mark.r
@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 400), marks=pytest.mark.slow)])
def test_the_likelihood_of_plain_lme4_is_reached(seeds, tmp_path):
    trials = {seed: unbalanced(seed) for seed in seeds}
    pd.concat(trials, names=["seed"]).reset_index(0).to_csv(tmp_path / "d.csv", index=False)
    code = """all <- read.csv("d.csv"); out <- t(sapply(split(all, all$seed), function(d) {
      d$plot <- paste(d$g, d$b)
      model <- if (anyDuplicated(d$plot)) y ~ paste(h, b) + (1 | g) + (1 | plot) else y ~ paste(h, b) + (1 | g)
      fit <- suppressMessages(lme4::lmer(model, d, control = lme4::lmerControl(optimizer = "bobyqa")))
      c(likelihood = logLik(fit), singular = lme4::isSingular(fit))
    }))"""
    expected = r_table(code, tmp_path)
    found = []
    for data in trials.values():
        plots = layout_of(trial_of(data), "y", "repeatability", Options(), Notes()).plots("y")
        found.append(native.predict(papers_model(plots, ["plot"] * bool(data.duplicated(["g", "b"]).any())), 0, 0))
    assert_allclose([fit.log_likelihood for fit in found], expected["likelihood"], rtol=0, atol=1e-6)
    assert all(0 in fit.variances.values() for fit, zero in zip(found, expected["singular"], strict=True) if zero)
    assert expected["singular"].sum() >= 8


@deserves.warning("has values of both signs, so percentages of its mean")
@pytest.mark.r
@pytest.mark.parametrize(
    ("seed", "model", "subblock"),
    [(1, "repeatability", None), (5, "repeatability", "s"), (4, "sites", None), (60, "sites", "s")],
)
def test_the_backends_agree(seed, model, subblock):
    """The likelihood of seed 60 has two peaks, and lme4's usual start finds the lower."""
    result = gx.blup(trial_of(unbalanced(seed), subblock), "y", model=model, backend="both")
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    assert {"lme4", "scipy"} <= set(result.provenance["versions"])


@pytest.mark.r
def test_a_search_that_stops_short_disagrees(monkeypatch):
    monkeypatch.setattr(Search, "from_start", lambda search, start, *_: search.at(start))
    result = gx.blup(trial_of(unbalanced(1)), "y", backend="both")
    assert result.tables["crosscheck"].set_index("parameter")["verdict"]["log_likelihood"] == "disagree"
    assert "disagree" in result.conclusion


@pytest.mark.r
def test_errors_that_take_the_blocks_as_known_disagree(monkeypatch):
    def too_sure(*arguments, predict=native.predict):
        fit = predict(*arguments)
        return dataclasses.replace(fit, error_variances=fit.error_variances - fit.error_of_the_mean)

    monkeypatch.setattr(native, "predict", too_sure)
    table = gx.blup(trial_of(unbalanced(1)), "y", backend="both").tables["crosscheck"]
    assert list(table.loc[table["verdict"] == "disagree", "parameter"]) == ["se"]


def components(data, fixed, random):
    return gx.reml(f"yield ~ factor({fixed})", random, data=data).variances["estimate"].to_numpy()


@pytest.mark.parametrize(
    ("environments", "published", "lme4"),
    [
        ("E1 E2 E3 E4 E5 E6", [21340, 1169, 1152, 24660], [21342.6, 1169.27, 1152.29, 24659.5]),
        ("E2 E4", [17050, 2760, 959.1, 43090], [17045.1, 2760.18, 959.145, 43085.3]),
    ],
)
def test_the_sorghum_of_omer(environments, published, lme4, shared):
    data = pd.read_csv(shared("sorghum_omer2015.csv")).query("env in @environments.split()")
    found = components(data, "env", "~gen:env + gen + env:rep")
    assert [float(f"{value:.4g}") for value in found] == published
    assert_allclose(found, lme4, rtol=1e-4)


def test_the_durum_of_onofri(shared):
    data = pd.read_csv(shared("durum_onofri2007.csv"))
    found = components(data, "gen", "~env:rep + env + gen:env")
    # The trial is balanced, so REML equals the estimates from mean squares. The book's are up to 4e-6 from those.
    table = gx.anova(gx.Trial(data, genotype="gen", environment="env", block="rep"), "yield", backend="pymc").tables
    year, block, _, both, error = table["anova"]["ms"]
    assert_allclose(
        found, [(block - error) / 8, (year - block - both + error) / 24, (both - error) / 3, error], rtol=1e-6
    )
    assert_allclose(found, [0.016418, 1.073146, 0.170341, 0.148804], rtol=0, atol=5e-6)


def test_the_errors_of_the_blups_equal_those_of_hendersons_equations():
    plots = layout_of(trial_of(unbalanced(5), "s"), "y", "repeatability", Options(), Notes()).plots("y")
    genetic = papers_model(plots, ["plot", "subblock"])
    model, found = genetic.model, native.predict(genetic, 20_000, 1)
    terms = [term for term in model.terms if found.variances[term.label]]
    parts = [model.design.values, *(model.layouts[term].design.toarray() for term in terms)]
    ratios = [found.variances["residual"] / found.variances[term.label] for term in terms]
    widths, w = [part.shape[1] for part in parts], np.hstack(parts)
    inverse = np.linalg.inv(w.T @ w + np.diag(np.repeat([0, *ratios], widths)))
    genotypes = slice(widths[0], widths[0] + widths[1])
    assert_allclose(found.effects, (inverse @ w.T @ plots["y"])[genotypes], atol=1e-9)
    errors = found.variances["residual"] * inverse[genotypes, genotypes]
    assert_allclose(found.error_variances, errors.diagonal(), rtol=1e-7)
    assert found.error_of_the_mean == pytest.approx(errors.mean(), rel=1e-7)
    assert_allclose(np.cov(found.error_draws), errors, atol=5 * errors.max() * np.sqrt(2 / 20_000))

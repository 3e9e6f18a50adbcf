"""Each product of structures has the likelihood of the dense normal that it states, in REML and in the samplers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from structured import ar1_matrix, between, blups, field, relationships, restricted_likelihood, same, series

import gxebridge as gx
from gxebridge.analyses.mixed import with_default_priors
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.priors import NormalPrior
from gxebridge.models.run import Run

SERIES = series(14, 6)
FIELD = field(nugget=0.3)
FIELDS = pd.concat([field(seed=1).assign(site="A"), field(7, 9, seed=2).assign(site="B")], ignore_index=True)
KINSHIP = relationships(14, 40, "G")
KERNEL = relationships(6, 3, "S")


def of_field(plots, variance, rho_row, rho_col):
    return variance * ar1_matrix(plots["row"].to_numpy(), rho_row) * ar1_matrix(plots["col"].to_numpy(), rho_col)


def of_sections(p):
    in_a = np.outer(FIELDS["site"] == "A", FIELDS["site"] == "A")
    in_b = same(FIELDS["site"]) - in_a
    return in_a * of_field(FIELDS, *p[:3]) + in_b * of_field(FIELDS, p[3], p[4], 0.0)


def of_factors(loadings, specific, groups):
    loadings = np.reshape(loadings, (-1, 6))
    site = SERIES["site"].str[1:].astype(int).to_numpy()
    return (loadings.T @ loadings + np.diag(specific))[np.ix_(site, site)] * groups


GENOTYPES, RELATED, PLOTS = same(SERIES["gen"]), between(KINSHIP, SERIES["gen"]), np.eye(len(SERIES))
#: Each has its data, its arguments, and its covariance from the parameters in the order in which they are reported.
MODELS = {
    "ar1 x ar1": (FIELD, {"residual": "~ar1(row):ar1(col)"}, lambda p: of_field(FIELD, *p)),
    "ar1 x ar1 with a nugget": (
        FIELD,
        {"residual": "~ar1(row):ar1(col) + units"},
        lambda p: p[0] * np.eye(len(FIELD)) + of_field(FIELD, *p[1:]),
    ),
    "a random field": (
        field(nugget=0.3, genetic_sd=0),  # FIELD's plots. Its genotypes, which this model lacks, would drown the trend
        {"random": "~ar1(row):ar1(col)"},
        lambda p: of_field(FIELD, *p[:3]) + p[3] * np.eye(len(FIELD)),
    ),
    "sections": (
        FIELDS,
        {"residual": "~dsum(~ar1(row):ar1(col) + ar1(row):id(col) | site, levels = list('A', 2))"},
        of_sections,
    ),
    "compound symmetry": (
        SERIES,
        {"random": "~cor(site):gen"},
        lambda p: p[0] * GENOTYPES * (p[1] + (1 - p[1]) * same(SERIES["site"])) + p[2] * PLOTS,
    ),
    "rank 2": (
        SERIES,
        {"random": "~rr(site, 2):gen"},
        lambda p: of_factors(p[:12], [0] * 6, GENOTYPES) + p[-1] * PLOTS,
    ),
    "factors of related lines": (
        SERIES,
        {"random": "~fa(site, 1):vm(gen, K)", "matrices": {"K": KINSHIP}},
        lambda p: of_factors(p[:6], p[6:12] if len(p) == 13 else p[8:14], RELATED) + p[-1] * PLOTS,
    ),
    "kinship x a singular kernel": (
        SERIES,
        {"random": "~vm(site, E):vm(gen, K)", "matrices": {"K": KINSHIP, "E": KERNEL}},
        lambda p: p[0] * RELATED * between(KERNEL, SERIES["site"]) + p[1] * PLOTS,
    ),
    "a singular kernel": (
        SERIES,
        {"random": "~gen:vm(site, E)", "matrices": {"E": KERNEL}},
        lambda p: p[0] * GENOTYPES * between(KERNEL, SERIES["site"]) + p[1] * PLOTS,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_reml_is_at_a_peak_of_the_dense_likelihood(name):
    data, arguments, covariance = MODELS[name]
    fit = gx.reml("y ~ 1", data=data, **arguments)
    estimates = fit.variances["estimate"].to_numpy()

    def dense(parameters):
        return restricted_likelihood(data["y"].to_numpy(), np.ones((len(data), 1)), covariance(parameters))

    assert fit.log_likelihood == pytest.approx(dense(estimates), abs=1e-8)
    assert fit.log_likelihood != pytest.approx(dense(estimates * 1.01), abs=1e-6)
    for step in np.diag(1e-3 * np.abs(estimates) + 1e-6):
        assert dense(estimates + step) < fit.log_likelihood + 1e-9


@pytest.mark.parametrize("name", MODELS)
def test_the_samplers_have_the_dense_likelihood_up_to_a_constant(name):
    data, arguments, covariance = MODELS[name]
    model = with_default_priors(gx.reml("y ~ 1", data=data, **arguments)._model)
    problem = Problem(assemble(replace(model, fixed_prior=NormalPrior(variance=1e16))), Run(1, 1, 0, 1, 1), False)
    values, _ = problem.decode(problem.dispersed_starts(5, np.random.default_rng(1)) / 2)
    parameters = np.hstack([own.reported(value) for own, value in zip(problem.system.covariances, values, strict=True)])
    dense = [restricted_likelihood(data["y"].to_numpy(), np.ones((len(data), 1)), covariance(p)) for p in parameters]
    assert np.ptp(problem.equations.log_likelihood(values) - dense) < 1e-8


@pytest.mark.parametrize(
    "name", ["compound symmetry", "rank 2", "factors of related lines", "kinship x a singular kernel"]
)
def test_every_cell_has_the_blup_and_the_error_of_dense_algebra(name):
    data, arguments, covariance = MODELS[name]
    fit = gx.reml("y ~ 1", data=data, **arguments)
    estimates = fit.variances["estimate"].to_numpy()
    whole = covariance(estimates)
    genetic = whole - estimates[-1] * PLOTS
    expected = blups(data["y"].to_numpy(), np.ones((len(data), 1)), whole, genetic, genetic.diagonal())
    effects = fit.effects(arguments["random"][1:])
    assert len(effects) == 14 * 6
    assert_allclose(data.merge(effects, how="left")[["estimate", "se"]].T, expected, atol=1e-7)
    assert_allclose(fit.predict(effects)["estimate"], effects["estimate"] + fit.fixed["estimate"].item(), atol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_a_structure_is_sampled_saved_and_reported(name, tmp_path):
    data, arguments, _ = MODELS[name]
    point = gx.reml("y ~ 1", data=data, **arguments)
    point.save(tmp_path / "point.gxe")
    again = gx.load(tmp_path / "point.gxe")
    assert again.variances.equals(point.variances)
    assert_allclose(again.predict(), point.predict())
    fit = again.sample(draws=250, seed=1)
    assert "NUTS" not in fit.provenance["sampler"]
    assert not fit.notes
    fit.save(tmp_path / "draws.gxe")
    again = gx.load(tmp_path / "draws.gxe")
    assert again.draws.equals(fit.draws)
    assert_allclose(again.summary(), fit.summary())
    if "random" in arguments:
        assert np.corrcoef(again.predict(marginal=None)["mean"], point.predict()["estimate"])[0, 1] > 0.98
    with pytest.raises(gx.UnsupportedError, match="MCMCglmm can't fit"):
        again.r_script()


@pytest.mark.quick
def test_a_correlation_is_reported_by_its_name():
    fit = gx.reml("y ~ site", "~cor(site):gen", data=SERIES)
    assert fit.variances["parameter"].tolist() == ["variance", "rho[site]", "variance"]
    assert list(fit.sample(draws=250, seed=1).VCV) == ["cor(site):gen", "rho[site].cor(site):gen", "units"]


def test_the_mirror_of_mcmcglmm_points_to_reml():
    with pytest.raises(gx.InputError, match=r"MCMCglmm has no fa\(\)\. gx.reml has"):
        gx.MCMCglmm("y ~ site", "~fa(site, 2):gen", data=SERIES, backend="pymc")

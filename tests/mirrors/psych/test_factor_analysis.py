import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.quick

METHODS = ("minres", "ml")
ROTATIONS = ("none", "varimax", "oblimin", "promax")


def simulated(rows=200):
    """Nine traits, three to each of three correlated factors."""
    rng = np.random.default_rng(1)
    loadings = rng.normal(0, 0.15, (9, 3)) + np.tile(np.diag([0.9, -0.7, 0.6]), (3, 1))
    scores = rng.normal(size=(rows, 3)) + 0.6 * rng.normal(size=(rows, 1))
    return pd.DataFrame(scores @ loadings.T + rng.normal(0, 0.7, (rows, 9)), columns=list("abcdefghi"))


@pytest.mark.r
def test_both_backends_equal_plain_psych(tmp_path):
    data = simulated()
    data.iloc[150, 2] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    code = f"""d <- read.csv("d.csv"); out <- NULL
    for (fm in c{METHODS}) for (rotate in c{ROTATIONS}) {{
      f <- psych::fa(d, 3, rotate = rotate, fm = fm)
      part <- rbind(unclass(f$loadings), unclass(f$Structure), f$Phi, f$Vaccounted, f$weights, f$scores[1:5, ],
                    matrix(c(f$communality, f$values, f$e.values), 9), c(f$dof, f$STATISTIC, f$PVAL),
                    as.numeric(substring(colnames(f$loadings), 3)))
      out <- rbind(out, unname(part))
    }}"""
    expected = r_table(code, tmp_path)
    # psych ends its search for the uniquenesses sooner than we do.
    for backend, tolerance in (("r", 1e-7), ("pymc", 5e-4)):
        parts = []
        for fit in (gx.psych.fa(data, 3, rotate=how, fm=fm, backend=backend) for fm in METHODS for how in ROTATIONS):
            parts += [fit.loadings, fit.Structure, fit.Phi, fit.Vaccounted, fit.weights, fit.scores[:5]]
            parts += [np.column_stack([fit.communality, fit.values, fit.e_values]), [fit.dof, fit.STATISTIC, fit.PVAL]]
            parts.append([int(name[2:]) for name in fit.loadings])
        assert_allclose(np.vstack([part for part in parts if part is not None]), expected, rtol=0, atol=tolerance)


def summarised(fit):
    """The rows of `SUMMARY`."""
    numbers = np.column_stack([fit.communality, fit.uniquenesses, fit.values])
    return np.vstack([fit.loadings, fit.Vaccounted, numbers])


SUMMARY = "unname(rbind(unclass(f$loadings), f$Vaccounted, cbind(f$communality, f$uniquenesses, f$values)))"
UNITS = [1, 2, 3, 0.5, 1, 4, 1, 1.5, 0.7]


@pytest.mark.r
def test_the_other_methods_equal_plain_psych(tmp_path):
    data = simulated()
    data.to_csv(tmp_path / "d.csv", index=False)
    methods = {"pa": ("PA", 1e-3), "uls": ("ULS", 5e-4), "mle": ("ML", 5e-4), "wls": ("WLS", 3e-3)}
    code = f"""d <- read.csv("d.csv"); out <- NULL
    for (fm in c{tuple(methods)}) {{ f <- psych::fa(d, 3, fm = fm); out <- rbind(out, {SUMMARY}) }}"""
    expected = dict(zip(methods, np.split(r_table(code, tmp_path).to_numpy(), len(methods)), strict=True))
    for fm, (prefix, tolerance) in methods.items():
        for backend in ("r", "pymc"):
            fit = gx.psych.fa(data, 3, fm=fm, backend=backend)
            assert_allclose(summarised(fit), expected[fm], rtol=0, atol=1e-7 if backend == "r" else tolerance)
            assert sorted(fit.loadings) == [f"{prefix}{number}" for number in (1, 2, 3)]
    assert np.abs(expected["wls"] - expected["uls"]).max() > 2 * methods["wls"][1]


@pytest.mark.r
def test_covariances_are_factored_as_plain_psych_factors_their_matrix(tmp_path):
    data = simulated() * UNITS
    data.to_csv(tmp_path / "d.csv", index=False)
    code = f"""s <- cov(read.csv("d.csv"))
    f <- psych::principal(s, 3, covar = TRUE); out <- {SUMMARY}
    f <- psych::fa(s, 3, fm = "pa", covar = TRUE); out <- rbind(out, {SUMMARY})"""
    components, axes = np.split(r_table(code, tmp_path).to_numpy(), 2)
    for backend in ("r", "pymc"):
        fit = gx.psych.principal(data, 3, covar=True, backend=backend)
        assert_allclose(summarised(fit), components, atol=1e-6)
        assert_allclose(fit.scores.cov(), np.eye(3), atol=1e-8)
        with pytest.warns(gx.GxEWarning, match="still changing"):  # psych says "maximum iteration exceeded"
            fit = gx.psych.fa(data, 3, fm="pa", covar=True, backend=backend)
        assert_allclose(fit.loadings, axes[:9], atol=1e-3)
        assert_allclose(summarised(fit), axes, atol=0.01)


@pytest.mark.parametrize("backend", [pytest.param("r", marks=pytest.mark.r), "pymc"])
@pytest.mark.parametrize("fm", METHODS)
def test_an_exact_structure_is_recovered_from_covariances(fm, backend):
    sd = np.array([1, 2, 3, 0.5, 1, 2])
    loadings = np.kron(np.eye(2), [[0.8], [0.7], [0.6]]) * sd[:, None]
    phi = np.array([[1, 0.3], [0.3, 1]])
    covariances = loadings @ phi @ loadings.T
    np.fill_diagonal(covariances, sd**2)
    fit = gx.psych.fa(covariances, 2, 100, fm=fm, covar=True, backend=backend)
    assert_allclose(fit.loadings, loadings, atol=3e-3)
    assert_allclose(fit.Phi, phi, atol=3e-3)
    assert_allclose(fit.uniquenesses, sd**2 * np.tile([0.36, 0.51, 0.64], 2), atol=3e-3)
    assert_allclose(covariances @ fit.weights, loadings @ phi, atol=5e-3)


@pytest.mark.r
@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("fm", METHODS)
def test_the_backends_agree_on_covariances(fm, rotate):
    data = simulated() * np.sqrt(UNITS)
    in_r, native = (gx.psych.fa(data, 3, fm=fm, rotate=rotate, covar=True, backend=name) for name in ("r", "pymc"))
    assert list(in_r.loadings) == list(native.loadings)
    assert (in_r.Phi is None) == (native.Phi is None)
    assert_allclose(summarised(in_r), summarised(native), atol=2e-3)
    assert_allclose(in_r.scores, native.scores, atol=5e-3)
    assert_allclose(in_r.STATISTIC, native.STATISTIC, atol=0.01)


@pytest.mark.parametrize("fm", METHODS)
def test_oblimin_recovers_an_exact_simple_structure(fm):
    loadings = np.kron(np.eye(2), [[0.8], [0.7], [0.6]]) * [1.1, 1]
    phi = np.array([[1, 0.3], [0.3, 1]])
    r = loadings @ phi @ loadings.T
    np.fill_diagonal(r, 1)
    fit = gx.psych.fa(r, 2, 100, fm=fm, backend="pymc")
    assert_allclose(fit.loadings, loadings, atol=1e-3)
    assert_allclose(fit.Phi, phi, atol=2e-3)
    assert_allclose([fit.STATISTIC, fit.dof], [0, 4], atol=1e-6)


@pytest.mark.r
def test_parallel_analysis_equals_plain_psych(tmp_path):
    data = simulated(rows=100)
    data.to_csv(tmp_path / "d.csv", index=False)
    code = """options(mc.cores = 1); set.seed(3); p <- psych::fa.parallel(read.csv("d.csv"), n.iter = 60, plot = FALSE)
    out <- cbind(p$fa.values, p$pc.values, p$fa.sim, p$pc.sim, p$nfact, p$ncomp, apply(p$values[, 28:36], 2, sd),
                 apply(p$values[, 19:27], 2, sd)); rownames(out) <- NULL"""
    expected = r_table(code, tmp_path).to_numpy()
    in_r, native = (gx.psych.fa_parallel(data, n_iter=60, seed=3, backend=name) for name in ("r", "pymc"))
    for result in (in_r, native):
        assert [result.nfact, result.ncomp] == list(expected[0, 4:6])
        assert_allclose(np.column_stack([result.fa_values, result.pc_values]), expected[:, :2], atol=1e-4)
    assert_allclose(np.column_stack([in_r.fa_sim, in_r.pc_sim]), expected[:, 2:4], atol=1e-7)

    def errors_apart(result):
        difference = np.column_stack([result.fa_sim, result.pc_sim]) - expected[:, 2:4]
        return np.abs(difference / (expected[:, 6:] * np.sqrt(2 / 60))).max()

    assert errors_apart(native) < 4
    assert errors_apart(gx.psych.fa_parallel(data.corr(), 50, n_iter=60, seed=3, backend="pymc")) > 4


def test_what_can_not_be_fitted_is_named():
    data = simulated()
    with pytest.raises(gx.UnsupportedError, match="'geominQ'"):
        gx.psych.fa(data, 2, rotate="geominQ")
    with pytest.raises(gx.UnsupportedError, match="'minrank'"):
        gx.psych.fa_parallel(data, fm="minrank")
    with pytest.raises(gx.UnsupportedError, match=r"'wls'.*covar"):
        gx.psych.fa(data, fm="wls", covar=True)
    with pytest.raises(gx.InputError, match="linearly dependent"):
        gx.psych.fa(data.assign(total=data["a"] + data["b"]))
    with pytest.warns(gx.GxEWarning, match="'x'.*Heywood"):
        gx.psych.fa(pd.DataFrame([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], columns=list("xyz")), backend="pymc")

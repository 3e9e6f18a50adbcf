import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.numerics import factors

pytestmark = pytest.mark.quick

FIELDS = ("values", "loadings", "communality", "uniquenesses", "Vaccounted", "weights", "scores")


def simulated(seed, rows=40, columns=7):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns)) @ (np.eye(columns) + rng.normal(0, 0.4, (columns, columns)))
    return pd.DataFrame(values, columns=[f"trait {k}" for k in range(columns)])


def assert_same(a, b):
    assert list(a.loadings) == list(b.loadings)
    for field in FIELDS:
        if getattr(a, field) is None:
            assert getattr(b, field) is None
        else:
            assert_allclose(getattr(a, field), getattr(b, field), rtol=0, atol=1e-8, err_msg=field)


@pytest.mark.r
def test_both_backends_equal_plain_psych(tmp_path):
    data = simulated(1)
    data.iloc[3, 2] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    code = """d <- read.csv("d.csv"); p <- psych::principal(d, 3); k <- psych::KMO(d); b <- psych::cortest.bartlett(d)
    out <- rbind(unclass(p$loadings), p$weights, p$Vaccounted, p$scores); rownames(out) <- NULL
    writeLines(format(c(p$values, p$communality, k$MSAi, k$MSA, unlist(b)), digits = 17), "rest")"""
    expected = r_table(code, tmp_path)
    for backend in ("r", "pymc"):
        p = gx.psych.principal(data, 3, backend=backend)
        k, b = gx.psych.KMO(data, backend=backend), gx.psych.cortest_bartlett(data, backend=backend)
        assert list(p.loadings) == list(expected)
        assert list(p.loadings.index) == list(k.MSAi.index) == list(data)
        assert_allclose(pd.concat([p.loadings, p.weights, p.Vaccounted, p.scores]), expected, rtol=0, atol=1e-8)
        rest = [*p.values, *p.communality, *k.MSAi, k.MSA, b.chisq, b.p_value, b.df]
        assert_allclose(rest, np.loadtxt(tmp_path / "rest"), rtol=1e-9)


@pytest.mark.r
@pytest.mark.parametrize("seed", range(24))
def test_the_backends_agree_in_order_and_signs(seed):
    columns = 2 + seed // 2
    data = simulated(seed, columns=columns)
    source = (data, data.corr(), data.cov().to_numpy())[seed % 3]
    arguments = {"nfactors": 1 + seed * 7 % min(columns, 5), "rotate": "none" if seed % 5 == 4 else "varimax"}
    assert_same(*(gx.psych.principal(source, **arguments, backend=backend) for backend in ("r", "pymc")))


@pytest.mark.r
def test_a_rotation_that_is_left_out_is_seen(monkeypatch):
    monkeypatch.setattr(factors, "varimax", lambda loadings: loadings)
    with pytest.raises(AssertionError):
        assert_same(*(gx.psych.principal(simulated(1), 3, backend=backend) for backend in ("r", "pymc")))


@pytest.mark.r
@pytest.mark.parametrize("backend", ["r", "pymc"])
def test_harmans_24_tests(backend):
    found = gx.psych.principal(gx.r_data("Harman74.cor"), nfactors=4, backend=backend)
    assert_allclose(found.Vaccounted.loc["SS loadings"], [4.16, 3.31, 3.22, 2.74], atol=0.005)
    assert found.scores is None


def test_two_variables_in_closed_form(backend):
    covariances = np.array([[4, -3], [-3, 9]])
    found = gx.psych.principal(covariances, backend=backend)
    assert_allclose(found.loadings["PC1"], np.sqrt(0.75) * np.array([1, -1]))
    assert pytest.approx(0.5) == gx.psych.KMO(covariances, backend=backend).MSA
    assert gx.psych.cortest_bartlett(covariances, 20, backend=backend).chisq == pytest.approx(-17.5 * np.log(0.75))
    with pytest.warns(gx.GxEWarning, match="100 observations"):
        assert gx.psych.cortest_bartlett(covariances, backend=backend).chisq == pytest.approx(-97.5 * np.log(0.75))
    assert "PC1" in repr(pickle.loads(pickle.dumps(found)))


def test_dependent_traits_are_named(shared, backend):
    data = pd.read_csv(shared("durum_vargas1998_traits.csv"))[["yield", "ANT", "MAT", "GFI", "PLH"]]
    for test in (gx.psych.KMO, gx.psych.cortest_bartlett):
        with pytest.raises(gx.InputError, match="because 'ANT', 'MAT', 'GFI' are linearly dependent"):
            test(data, backend=backend)
    with pytest.warns(gx.GxEWarning, match="no weights or scores"):
        found = gx.psych.principal(data, 2, backend=backend)
    assert found.scores is None
    assert found.communality.sum() == pytest.approx(np.linalg.eigvalsh(data.corr())[-2:].sum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gx.psych.KMO(d.head(5)), "7 variables and only 5 rows"),
        (lambda d: gx.psych.KMO(d.assign(flat=1)), "'flat': no variation"),
        (lambda d: gx.psych.KMO(d.assign(name="a")), "'name' must hold"),
        (lambda d: gx.psych.KMO(d["trait 0"]), "two-dimensional"),
        (lambda d: gx.psych.KMO(np.where(np.eye(3), 1, -0.9)), "negative eigenvalue"),
        (lambda d: gx.psych.KMO(d.assign(a=d.iloc[:9, 0], b=d.iloc[9:, 0])), "'a', 'b' is missing"),
        (lambda d: gx.psych.principal(d, 8), "at most 7"),
        (lambda d: gx.psych.principal(d, 2, rotate="promax"), "'promax' is not supported"),
        (lambda d: gx.psych.cortest_bartlett(d, 30), "have 40 rows"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(gx.GxEError, match=message):
        call(simulated(0))

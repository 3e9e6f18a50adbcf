import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import ar1, r_table
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge import coda
from gxebridge.numerics import convergence
from gxebridge.numerics.mixing import ess_and_rhat

pytestmark = pytest.mark.quick

CALLS = [
    (coda.geweke_diag, {}),
    (coda.geweke_diag, {"frac1": 0.23, "frac2": 0.41}),
    (coda.heidel_diag, {}),
    (coda.heidel_diag, {"eps": 0.02, "pvalue": 0.3}),
    (coda.raftery_diag, {"q": 0.25, "r": 0.1, "s": 0.9}),
    (coda.gelman_diag, {}),
    (coda.gelman_diag, {"confidence": 0.8, "transform": True, "autoburnin": False}),
    (coda.effectiveSize, {}),
    (coda.HPDinterval, {}),
    (coda.HPDinterval, {"prob": 0.5}),
    (coda.autocorr_diag, {}),
    (coda.autocorr_diag, {"lags": [2, 3, 10**7]}),
    (coda.autocorr, {}),
    (coda.crosscorr, {}),
    (coda.batchSE, {"batchSize": 20}),
    (coda.summary, {}),
    (coda.summary, {"quantiles": [0.1]}),
]


def awkward_chains(n, chains=3):
    rng = np.random.default_rng(n)
    shape = (chains, n)
    series = [
        ar1(rng, shape, 0) + 5,
        ar1(rng, shape, 0.95),
        ar1(rng, shape, -0.6) * 1e4,
        np.exp(ar1(rng, shape, 0.5)),
        1 / (1 + np.exp(ar1(rng, shape, 0.7))),
        rng.standard_cauchy(shape),
        ar1(rng, shape, 0.3) + 4 * np.exp(-10 * np.arange(n) / n),
        rng.poisson(3, shape),
    ]
    return np.stack(series, axis=-1)


def assert_same(function, draws, arguments):
    in_r, native = (function(draws, **arguments, backend=name) for name in ("r", "pymc"))
    pd.testing.assert_frame_equal(native, in_r, rtol=1e-8, atol=1e-10)


@pytest.mark.r
@pytest.mark.parametrize("n", [101, 250, 1003])
@pytest.mark.parametrize(("function", "arguments"), CALLS)
def test_native_equals_r(function, arguments, n):
    assert_same(function, awkward_chains(n), arguments)


@deserves.warning("coda's stationarity test passes")
@pytest.mark.r
@pytest.mark.parametrize("function", [coda.raftery_diag, coda.heidel_diag, coda.gelman_diag])
def test_native_equals_r_on_long_chains(function):
    assert_same(function, awkward_chains(100_003, chains=2)[..., [1, 6]], {})


@deserves.warning("the standard deviation is zero")
@pytest.mark.r
@pytest.mark.parametrize(("function", "arguments"), [c for c in CALLS if c[0] is not coda.gelman_diag])
def test_native_equals_r_on_one_series_and_beside_a_constant(function, arguments):
    series = awkward_chains(400)[0, :, 1]
    assert_same(function, series, arguments)
    assert_same(function, np.column_stack([series, np.full(400, 2.0)]), arguments)


@pytest.mark.r
def test_the_comparison_with_r_can_fail(monkeypatch):
    real = convergence.spectrum0
    monkeypatch.setattr(convergence, "spectrum0", lambda x: real(x) * (1 + 1e-6))
    with pytest.raises(AssertionError):
        assert_same(coda.effectiveSize, awkward_chains(250), {})


@pytest.mark.r
def test_codas_own_example_in_plain_r(backend, tmp_path):
    line = gx.r_data("line", package="coda")
    code = """library(coda); data(line)
    out <- cbind(summary(line)$statistics, ess = effectiveSize(line), gelman.diag(line)$psrf,
                 z = geweke.diag(line[[1]])$z, pvalue = heidel.diag(line[[1]])[, "pvalue"])"""
    expected = r_table(code, tmp_path)
    tables = [function(line, backend=backend) for function in (coda.summary, coda.effectiveSize, coda.gelman_diag)]
    tables += [function(line.loc[0], backend=backend) for function in (coda.geweke_diag, coda.heidel_diag)]
    found = pd.concat(tables, axis=1)
    assert_allclose(found[expected.columns], expected, rtol=1e-8)
    assert list(found.index) == ["alpha", "beta", "sigma"]
    assert list(found["htest"]) == [1, 1, 0]


def test_gross_drift_passes_coda_but_not_the_corrected_test(backend):
    n = 2000
    drifting = ar1(np.random.default_rng(1), n, 0) + 40 * (np.arange(n) < 0.45 * n)
    with pytest.warns(gx.GxEWarning, match="stest_corrected"):
        row = coda.heidel_diag(drifting, backend=backend).iloc[0]
    assert (row["stest"], row["stest_corrected"]) == (1, 0)


def test_effective_size_of_an_autoregression():
    chains = ar1(np.random.default_rng(2), (4, 50_000), 0.8)
    found = coda.effectiveSize(chains[..., None], backend="pymc")["ess"].item()
    assert found == pytest.approx(200_000 * 0.2 / 1.8, rel=0.03)


def test_every_form_of_draws_reads_the_same():
    draws = awkward_chains(101)[..., :2]
    frames = [pd.DataFrame(chain, columns=["var1", "var2"]) for chain in draws]
    indexed = pd.concat(frames, keys=range(3), names=["chain", "draw"])
    expected = coda.geweke_diag(draws, backend="pymc")
    assert expected["z"].shape == (2, 3)
    interleaved = indexed.reset_index().sort_values(["draw", "chain"])
    for form in (frames, indexed, interleaved, {"var1": draws[..., 0], "var2": draws[..., 1]}):
        pd.testing.assert_frame_equal(coda.geweke_diag(form, backend="pymc"), expected)


@pytest.mark.parametrize(
    ("function", "draws", "message"),
    [
        (coda.gelman_diag, np.arange(100.0), "only one"),
        (coda.raftery_diag, np.arange(100.0), "at least 3746 draws"),
        (coda.summary, pd.DataFrame({"a": [1, np.nan, 2, 3]}), "'a' hold missing"),
        (coda.summary, pd.DataFrame({"a": list("abcd")}), "'a' are not"),
        (coda.geweke_diag, np.ones((4, 100)), "draws × parameters"),
        (coda.summary, [np.ones(5), np.ones(6)], "one length"),
    ],
)
def test_bad_draws_are_named(function, draws, message):
    with pytest.raises(gx.InputError, match=message):
        function(draws, backend="pymc")


def test_rank_ess_and_rhat_match_arviz():
    import arviz

    draws = np.moveaxis(awkward_chains(2000), 2, 0)
    ess, rhat = ess_and_rhat(draws)
    # ArviZ adds one more autocorrelation at the end of Geyer's sequence.
    assert_allclose(ess, [float(arviz.ess(x, method="bulk")) for x in draws], rtol=0.03)
    assert_allclose(rhat, [float(arviz.rhat(x)) for x in draws], rtol=1e-8)


@pytest.mark.r
@pytest.mark.parametrize("backend", ["r", "pymc"])
def test_correlations_and_batch_errors_equal_plain_coda(backend, tmp_path):
    draws = pd.DataFrame(awkward_chains(257, chains=1)[0, :, :3], columns=list("abc"))
    draws.to_csv(tmp_path / "d.csv", index=False)
    code = """x <- coda::mcmc(read.csv("d.csv"), thin = 10); lagged <- coda::autocorr(x, lags = c(0, 3))
    out <- rbind(lagged[1, , ], lagged[2, , ], coda::crosscorr(x), coda::batchSE(x, 50)); rownames(out) <- NULL"""
    lagged = coda.autocorr(draws, [0, 3], backend=backend)
    ours = [lagged, coda.crosscorr(draws, backend=backend), coda.batchSE(draws, 50, backend=backend).T]
    assert_allclose(np.vstack(ours), r_table(code, tmp_path), rtol=1e-9)
    assert list(lagged.loc["Lag 3"].index) == list(lagged.columns) == list("abc")
    alone = coda.batchSE(draws["b"], 50, backend=backend)
    assert_allclose(alone.loc["b"], ours[2]["b"])


def test_a_batch_error_needs_two_batches():
    with pytest.raises(gx.InputError, match="two batches of 100"):
        coda.batchSE(np.arange(150.0), backend="pymc")

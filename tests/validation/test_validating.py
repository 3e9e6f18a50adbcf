"""What someone with a sampler of their own uses: hints, the assertion, references, the example and calibration."""

import importlib
import runpy

import numpy as np
import pandas as pd
import pytest
from places import TESTS
from scipy import stats

import gxebridge as gx
from gxebridge.report import evidence
from gxebridge.validation.calibration import ammi
from gxebridge.validation.calibration.ranks import judge

ROOT = TESTS.parent


def posterior(seed, n=8000):
    rng = np.random.default_rng(seed)
    mu, noise = rng.normal(size=(2, n))
    return {"mu": 10 + 3 * mu, "slope": 2 + 0.8 * mu + 0.6 * noise, "v": 90 / rng.chisquare(12, n)}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("fault", "name", "differs", "hint"),
    [
        (lambda d: {"mu": d["mu"] + 2}, "mu", "location", "shifted"),
        (lambda d: {"mu": 10 + 3 * (d["mu"] - 10)}, "mu", "spread", "spread in a is about the square"),
        (lambda d: {"v": np.sqrt(d["v"])}, "v", "location, spread", "b holds the square"),
        (lambda d: {"v": 1 / d["v"]}, "v", "location, spread", "precision"),
        (lambda d: {"v": np.log(d["v"])}, "v", "location, spread", "a holds the logarithm"),
        (lambda d: {"v": 1.4 * d["v"]}, "v", "location, spread", "degrees of freedom"),
        (lambda d: {"v": 0 * d["v"] + 1}, "v", "location, spread", "never change in a"),
        (lambda d: {"slope": -d["slope"]}, "slope", "location", "negative"),
        (lambda d: {"slope": d["slope"][::-1]}, "slope", "correlation", "correlations differ"),
        (lambda d: {"mu": d["v"], "v": d["mu"]}, "mu", "location", "wrong order"),
        (lambda d: {"mu": d["mu"].clip(5.5, 14.5)}, "mu", "tails", "b has heavier tails"),
    ],
)
def test_a_fault_is_located_and_its_cause_hinted_at(fault, name, differs, hint):
    check = gx.crosscheck(posterior(0) | fault(posterior(0)), posterior(1))
    assert check.differences.set_index("parameter").loc[name, "differs"].startswith(differs)
    assert hint in check.hints[0]
    assert hint in repr(check)


def test_the_differences_have_their_closed_forms_and_right_samplers_get_no_hint():
    shares = (np.random.default_rng(0).permutation(100_000) + 0.5) / 100_000
    row = gx.crosscheck(stats.t.ppf(shares, 3), stats.norm.ppf(shares)).differences.iloc[0]
    spread, far = (stats.t.ppf(q, 3) / stats.norm.ppf(q) for q in (0.9, 0.99))
    assert list(row[["location", "spread", "tails"]]) == pytest.approx([0, spread, far / spread], abs=0.002)
    assert [gx.crosscheck(posterior(2 * i), posterior(2 * i + 1)).hints for i in range(10)] == [()] * 10


@pytest.mark.quick
def test_assert_agrees():
    assert gx.testing.assert_agrees(posterior(0), posterior(1)).verdict == "agree"
    with pytest.raises(AssertionError, match=r"(?s)disagree.*'v'.*precision"):
        gx.testing.assert_agrees(posterior(0) | {"v": 1 / posterior(0)["v"]}, posterior(1))
    with pytest.raises(AssertionError, match=r"inconclusive.*would decide"):
        gx.testing.assert_agrees(posterior(0, 40), posterior(1))
    with pytest.warns(gx.GxEWarning, match="Only in b, so not compared: 'slope', 'v'"):
        gx.testing.assert_agrees({"m": posterior(0)["mu"]}, posterior(1), rename={"m": "mu"})


def test_the_references_are_rs_and_the_other_backend_agrees_with_them(no_r, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for name, make in runpy.run_path(str(ROOT / "benchmarks" / "references.py"))["REFERENCES"].items():
        reference, today = gx.examples.reference(name), make("pymc")
        assert (reference.provenance["backend"], len(reference.draws)) == ("r", 4000)
        assert reference.provenance["data_checksum"] == today.provenance["data_checksum"]
        gx.testing.assert_agrees(reference, today)
        assert gx.crosscheck(reference, today.draws * 1.2).verdict == "disagree"
    with pytest.raises(gx.InputError, match="'oats_mixed'"):
        gx.examples.reference("oats")


@pytest.mark.parametrize("flags", [[], pytest.param(["--calibrate"], marks=pytest.mark.slow)])
def test_the_gibbs_example(flags, no_r, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["validate_gibbs.py", *flags])
    runpy.run_path(str(ROOT / "examples" / "validate_gibbs.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    faults = ("an SD as a variance", "wrong degrees of freedom", "a parameter never updated", "lost correlation")
    assert {"the sampler: agree", "40 draws: inconclusive", *(f"{fault}: disagree" for fault in faults)} <= set(lines)
    assert any(line.startswith("Calibration: agree") for line in lines) == bool(flags)


def exact(data, prior, seed, fault=""):
    """The bisegmented posterior by resampling the prior of σ², with the coefficients integrated out."""
    rng, x = np.random.default_rng(seed), np.column_stack([np.ones(len(data)), data["index"], data["t"]])
    y, scale = data["y"].to_numpy() - x @ prior["location"], np.array(prior["scale"])
    u, d, vt = np.linalg.svd(x * scale)
    candidates = prior["rate"] / rng.gamma(prior["shape"], size=(3000, 1))
    totals = candidates + np.r_[d**2, 0, 0, 0]
    weights = np.exp(-(np.log(totals) + (u.T @ y) ** 2 / totals).sum(axis=1) / 2)
    v = rng.choice(candidates, 250, p=weights / weights.sum())
    sd = np.sqrt(v / (v + d**2))
    z = d * (u.T @ y)[:3] / (v + d**2) + (sd**2 if fault == "SD" else sd) * rng.normal(size=(250, 3))
    b = prior["location"] + scale * (rng.normal(size=(250, 3)) if fault == "no data" else z @ vt)
    if fault == "correlation":
        b = rng.permuted(b, axis=0)
    v = {"df": 1.5 * v, "stuck": 0 * v + 50, "no data": candidates[:250]}.get(fault, v)
    return pd.DataFrame(np.hstack([b, v]), columns=["b0", "b1", "b2", "sigma2"])


def test_a_right_sampler_is_calibrated(tmp_path):
    found = gx.calibrate(exact, "bisegmented", seed=1)
    assert (found.verdict, found.ranks.shape, found.notes) == ("agree", (500, 6), ())
    assert len(evidence.plot(found, "ranks").axes) == 6
    assert "Calibration: agree" in evidence.write_report(found, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ("SD", "'b0' are too narrow"),
        ("df", "'sigma2' are too high"),
        ("stuck", "too narrow"),
        ("correlation", "fit the data worse"),
        ("no data", "fit the data worse"),
    ],
)
def test_a_faulty_sampler_is_not(fault, note):
    # The slopes correlate by only −0.3, so losing that takes the default number of simulations to see.
    simulations = 500 if fault == "correlation" else 200
    found = gx.calibrate(lambda *given: exact(*given, fault), "bisegmented", simulations=simulations, seed=1)
    assert found.verdict == "disagree"
    assert note in "\n".join(found.notes)


def test_too_few_simulations_or_draws_are_inconclusive():
    found = gx.calibrate(exact, "bisegmented", simulations=30, seed=1)
    assert (found.verdict, found.notes) == ("inconclusive", ("About 350 simulations would decide.",))
    found = gx.calibrate(lambda *given: exact(*given).head(10), "bisegmented", seed=1)
    assert (found.verdict, "too short" in found.notes[0]) == ("inconclusive", True)


def test_uniform_ranks_seldom_disagree_and_a_bias_of_the_margin_seldom_agrees():
    scores = np.random.default_rng(0).normal(size=(500, 400))
    right = [judge(pd.DataFrame(stats.norm.cdf(part)), 0.25)["verdict"] for part in np.hsplit(scores, 100)]
    assert sum("disagree" in set(verdicts) for verdicts in right) <= 2
    assert sum(set(verdicts) == {"agree"} for verdicts in right) >= 95
    assert (judge(pd.DataFrame(stats.norm.cdf(scores + 0.25)), 0.25)["verdict"] == "agree").mean() <= 0.05


@pytest.mark.quick
def test_the_signs_of_ammi_axes_are_aligned():
    def flipped(*given):
        draws = ammi.sample(*given, "pymc")
        return draws * np.where(draws.columns.str.contains("_score1"), -1, 1)

    pd.testing.assert_frame_equal(*(gx.calibrate(s, "ammi", simulations=3, seed=1).ranks for s in ("pymc", flipped)))


def test_bad_samplers():
    with pytest.raises(gx.InputError, match="must return draws of 'sigma2'"):
        gx.calibrate(lambda *given: exact(*given).iloc[:, :3], "bisegmented")
    with pytest.raises(gx.InputError, match="a function of"):
        gx.calibrate("auto", "mixed")
    with pytest.raises(ZeroDivisionError, match="simulation 1"):
        gx.calibrate(lambda *given: 1 / 0, "mixed")


@pytest.mark.parametrize("model", ["mixed", "ammi"])
def test_a_short_calibration_of_a_backend_finds_no_fault(model, backend):
    found = gx.calibrate(backend, model, simulations=12, seed=1)
    assert (found.verdict, "disagree" in set(found.table["verdict"])) == ("inconclusive", False)


@pytest.mark.slow
@pytest.mark.r
def test_both_backends_are_calibrated_on_every_model():
    assert runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))["main"](["bisegmented", "mixed", "ammi"]) == 0


def test_the_table_of_published_examples_shows_a_mismatch(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    published = importlib.import_module("published")

    def example(backend):
        return published.figures(["same", "off"], "1.25 1.25", [1.254, 1.254 if backend == "r" else 1.256]), None

    monkeypatch.setattr(published, "EXAMPLES", {"made up": example})
    rows = [row for title in published.EXAMPLES for row in published.rows_of(title)]
    assert [row.split(" | ")[-2:] for row in rows] == [["both", "agree |"], ["R", "disagree |"]]

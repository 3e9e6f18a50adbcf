"""`sampler="nuts"` against each model's default sampler. Each model takes some seconds to compile."""

import sys

import deserves
import numpy as np
import pytest
from every_analysis import ANALYSES, ROLES, simulated
from small_models import PLOTS, SCALARS, TWO_TRAITS, wishart

import gxebridge as gx
from gxebridge.cli.main import main

KINSHIP = {"gen": (np.linalg.inv(0.6 * np.eye(10) + 0.4), sorted(set(PLOTS["gen"])))}
MIXED = {
    "scalars": SCALARS
    | {"random": "~gen + site:rep + site:x", "ginverse": KINSHIP, "data": PLOTS.assign(x=PLOTS["x"] > 0)},
    "matrices": TWO_TRAITS | {"data": PLOTS.assign(z=PLOTS["z"].mask(PLOTS.index % 5 == 0)), "ginverse": KINSHIP},
    "fixed rows": TWO_TRAITS | {"prior": {"R": {"V": np.eye(2) + 1, "nu": 3, "fix": 2}, "G": [wishart(2)]}},
}


@deserves.DIVERGENCES
@pytest.mark.slow
@pytest.mark.parametrize("name", MIXED)
def test_mcmcglmm(name):
    model = MIXED[name] | {"burnin": 0, "thin": 1, "pr": True, "seed": 1, "backend": "pymc"}
    default = gx.MCMCglmm(**model, nitt=12_000)
    by_nuts = gx.MCMCglmm(**model, nitt=2000, chains=2, sampler="nuts")
    check = gx.crosscheck(default.draws.round(9), by_nuts.draws.round(9))
    assert check.verdict == "agree", check
    assert pytest.approx(default.DIC, abs=1.5) == by_nuts.DIC
    assert gx.crosscheck(default.VCV, 1.3 * by_nuts.VCV).verdict == "disagree"


@pytest.mark.slow
def test_without_nutpie_it_is_pymcs_own_and_divergences_are_told(monkeypatch):
    monkeypatch.setitem(sys.modules, "nutpie", None)
    with pytest.warns(gx.GxEWarning, match=r"NUTS: \d+ of 600 transitions diverged"):
        fit = gx.rstanarm.stan_glm("y ~ x", data=PLOTS[:4], chains=1, iter=400, adapt_delta=0.2, seed=1, sampler="nuts")
    assert (fit.provenance["backend"], fit.provenance["sampler"]) == ("pymc", "NUTS (PyMC's own, through pm.sample)")
    assert "nutpie" not in fit.provenance["versions"]


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["y ~ x + site", "y ~ x + (1 | gen) + (1 | site/gen)"])
def test_rstanarm(formula):
    function = gx.rstanarm.stan_lmer if "|" in formula else gx.rstanarm.stan_glm
    fits = [function(formula, data=PLOTS, iter=4000, seed=1, backend="pymc", sampler=name) for name in ("auto", "nuts")]
    assert gx.crosscheck(*fits).verdict == "agree"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["bisegmented", "interactions", "progress", "ammi", "correlations", "pca", "recommend"]
)
def test_each_analysis(name):
    traits, options = ANALYSES[name]
    options = options | ({"sensitivity": False} if name == "recommend" else {})
    default, by_nuts = (
        getattr(gx, name)(
            gx.Trial(simulated(), **ROLES),
            traits,
            **options,
            sampling=gx.Sampling(ess=ess, sampler=sampler),
            seed=1,
            backend="pymc",
        )
        for ess, sampler in ((8000, "auto"), (3000, "nuts"))
    )
    assert "NUTS" in by_nuts.provenance["sampler"]
    assert "pymc" in by_nuts.provenance["versions"]
    assert "pymc" not in default.provenance["versions"]
    for label, fit in default.fits.items():
        check = gx.crosscheck(fit, by_nuts.fits[label])
        assert check.verdict == "agree", (label, check)


@pytest.mark.slow
def test_the_flag_reaches_the_report(tmp_path):
    simulated().to_csv(tmp_path / "trial.csv", index=False)
    flags = ["--trait=yield", "--sampler=nuts", "--ess=200", f"--out={tmp_path / 'out'}"]
    assert main(["progress", str(tmp_path / "trial.csv"), *flags]) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "Sampled by: NUTS (nutpie, through pm.sample). It was asked for." in page


@pytest.mark.quick
def test_r_refuses_it_where_it_has_none(no_r):
    with pytest.raises(gx.UnsupportedError, match="sampler='nuts' needs the backend 'pymc'"):
        gx.MCMCglmm(**SCALARS, backend="r", sampler="nuts")
    with pytest.raises(gx.UnsupportedError, match="sampler='nuts' needs the backend 'pymc'"):
        gx.ammi(gx.Trial(simulated(), **ROLES), "yield", sampling=gx.Sampling(sampler="nuts"), backend="r")
    with pytest.raises(gx.InputError, match="sampler must be one of 'auto', 'nuts'"):
        gx.Sampling(sampler="gibbs")

"""The manual's table of what each backend supports, by real uses."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import wishart
from rarer_models import CASES

import gxebridge as gx
from gxebridge.backends import dispatch
from gxebridge.models.run import Run

pytestmark = deserves.LOW_ESS
TINY = {"nitt": 30, "burnin": 10, "thin": 1, "seed": 1}
DATA = CASES["zipoisson"].model()["data"].assign(site=list("abc") * 80, mate=lambda table: table["gen"][::-1].array)
ONE = {"R": wishart(1), "G": [wishart(1)]}
HELD = {"R": {"V": 1, "fix": 1}, "G": [wishart(1)]}
TWO = {"rcov": "~us(trait):units", "prior": {"R": wishart(2) | {"fix": 2}, "G": [wishart(1)]}}
LONG = DATA.assign(family=["gaussian", "poisson", "exponential", "geometric"] * 60, trait=lambda table: table["family"])


def plain(fixed="y ~ x", random="~gen", **more):
    return {"fixed": fixed, "random": random, "data": DATA, "prior": ONE} | more


def with_matrix(random, size, **more):
    return plain(random=random, prior={"R": wishart(1), "G": [wishart(size) | more]})


ON_BOTH = {name: case.model for name, case in CASES.items()} | {
    name: lambda model=model: model
    for name, model in {
        "missing responses": plain("cbind(y, tillers) ~ trait - 1", **TWO),
        "families together": plain(
            "cbind(pods, colour, y) ~ trait - 1 + at.level(trait, 'zi_pods'):x",
            family=["zipoisson", "categorical", "gaussian"],
            rcov="~us(trait):units",
            prior={"R": wishart(5) | {"fix": 5}, "G": [wishart(1)]},
        ),
        "a category by name": plain("colour ~ trait + at.level(trait, 'colour.tan'):x", family="categorical", **TWO),
        "multinomial2": plain("cbind(diseased, sound) ~ x", family="multinomial2"),
        "ordinal": plain("lodged ~ x", family="ordinal", prior=HELD),
        "family=None": plain("tries ~ trait", family=None, data=LONG),
        "nested": plain(random="~gen:site"),
        "idv": plain(random="~idv(site):gen"),
        "at.set": plain(random="~idh(at.set(site, 1:2)):gen"),
        "slopes": with_matrix("~us(1 + x):gen", 2),
        "corg": with_matrix("~corg(site):gen", 3),
        "corgh": with_matrix("~corgh(site):gen", 3),
        "mm by site": with_matrix("~idh(site):mm(gen + mate)", 3),
        "str with slopes": with_matrix("~us(1 + x):str(gen + mate)", 4),
        "idh, expanded with fix": with_matrix("~idh(site):gen", 3, fix=3, alpha_V=np.eye(3)),
        "ante in rcov": plain("cbind(y, y2) ~ trait - 1", rcov="~ante1(trait):units", prior=ONE | {"R": wishart(2)}),
        "mev": plain(mev=np.abs(DATA["x"])),
        "singular_ok": plain("y ~ x + I(2 * x)", singular_ok=True),
        "phylogeny": plain(random="~animal", data=DATA.assign(animal=DATA["site"]), pedigree="((a:1,b:1):2,c:3);"),
    }.items()
}
ON_R_ALONE = {
    "cors": with_matrix("~cors(site):gen", 3, fix=2),
    "str": with_matrix("~idh(1 + x):str(gen + mate)", 4),
    "hubinomial": plain("cbind(diseased, sound) ~ trait - 1", family="hubinomial", **TWO),
    "nzbinom": plain("cbind(lodged, size) ~ 1", family="nzbinom", data=DATA.assign(size=3), prior=HELD),
    "ncst": plain("cbind(y, se, df) ~ 1", family="ncst", data=DATA.assign(se=0.5, df=10)),
    "msst": plain("cbind(y, se, df) ~ 1", family="msst", data=DATA.assign(se=0.5, df=10)),
    "ztmb2": plain("cbind(lodged, up) ~ trait - 1", family="ztmb2", data=DATA.assign(up=1 - DATA["lodged"]), **TWO),
    "ztmultinomial3": plain("cbind(early, mid, late) ~ trait - 1", family="ztmultinomial3", **TWO),
    "trunc": plain("lodged ~ x", family="ordinal", prior=HELD, trunc=True),
    "start": plain(prior=HELD, start={"R": 2, "G": {"G1": 1}}),
}


@pytest.mark.r
@deserves.warning("as if the variances were free")
@deserves.warning("good starting values not obtained")
@pytest.mark.parametrize("name", ON_BOTH)
def test_both_backends_fit_it_under_the_same_names(name, tmp_path):
    """The fit is saved and opened in between, so that PyMC gets the model from the file."""
    gx.MCMCglmm(**ON_BOTH[name]() | {"pr": True, "pl": True}, **TINY, backend="r").save(tmp_path / "fit.gxe")
    in_r = gx.load(tmp_path / "fit.gxe")
    run = Run(1, 4, 0, 1, 1, keep_effects=True, keep_latents=True, rough=True)
    native = dispatch.sample_mixed(in_r._model, run, "pymc")
    assert sorted(native.names) == sorted(in_r._call["names"])
    assert native.names[: native.details["counts"]["fixed"]] == list(in_r.Sol)[: in_r._call["counts"]["fixed"]]
    assert np.isfinite(native.values).all()
    assert np.isfinite(in_r.draws).all(axis=None)


@pytest.mark.r
@deserves.warning("good starting values not obtained")
@deserves.warning("full precision may not have been achieved")
@pytest.mark.parametrize("name", ON_R_ALONE)
def test_r_fits_it_and_pymc_refuses_it_by_name(name):
    assert gx.MCMCglmm(**ON_R_ALONE[name], **TINY, backend="r").Sol.std().min() > 0
    with pytest.raises(gx.UnsupportedError, match=name):
        gx.MCMCglmm(**ON_R_ALONE[name], **TINY, backend="pymc")


@pytest.mark.r
def test_neither_backend_takes_a_covariate_in_rcov():
    for backend, words in (("r", "R-structure"), ("pymc", "a covariate in the residual term")):
        with pytest.raises(gx.GxEError, match=words):
            gx.MCMCglmm(**plain(rcov="~idh(x):units"), **TINY, backend=backend)


def test_start_and_slice_leave_pymcs_draws_as_they_are():
    with pytest.warns(gx.GxEWarning, match="Only R's sampler is steered by 'slice'.* 'start'"):
        steered = gx.MCMCglmm(**plain(), start={"R": 2, "G": {"G1": 1}}, slice=True, **TINY, backend="pymc")
    pd.testing.assert_frame_equal(steered.draws, gx.MCMCglmm(**plain(), **TINY, backend="pymc").draws)


WITHOUT_A_PYMC_MODEL = [name for name in CASES if name.startswith("expanded")] + ["cenpoisson", "covu"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_fast_sampler_agrees_with_nuts_or_there_is_none(name):
    model = CASES[name].model() | {"pl": False, "burnin": 0, "thin": 1, "seed": 1, "backend": "pymc"}
    if name in WITHOUT_A_PYMC_MODEL:
        with pytest.raises(gx.UnsupportedError, match="no NUTS"):
            gx.MCMCglmm(**model, sampler="nuts")
        return
    fast, by_nuts = gx.MCMCglmm(**model, nitt=3000), gx.MCMCglmm(**model, nitt=1500, sampler="nuts")
    check = gx.crosscheck(fast, by_nuts, margin=0.5)
    assert check.verdict == "agree", check


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_mcmcglmm(name):
    model, sweeps = CASES[name].model() | {"pl": False, "seed": 1}, 3 * CASES[name].sweeps
    in_r = gx.MCMCglmm(**model, nitt=sweeps, thin=10, backend="r")
    check = gx.crosscheck(in_r, gx.MCMCglmm(**model, nitt=5000, burnin=0, thin=1, backend="pymc"))
    assert check.verdict == "agree", check

"""Dense kinships: the turned model must have the posterior of the model as it stands."""

import zipfile

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import assert_agree, assert_same_posterior, expanded, fit_by, wishart

import gxebridge as gx
from gxebridge.backends.pymc.mixed import rotation

pytestmark = pytest.mark.quick


LINES = [f"L{k:02}" for k in range(50)]
TURNED = "The kinship's eigenvectors make the lines independent."


def simulated():
    """44 of 50 lines, in 2 blocks at each of 2 sites."""
    rng = np.random.default_rng(0)
    markers = rng.normal(size=(50, 30)) + rng.normal(size=(5, 30))[np.arange(50) % 5]
    kinship = markers @ markers.T / 60 + 0.05 * np.eye(50)
    values = np.linalg.cholesky(kinship) @ rng.normal(size=(50, 2)) @ [[1, 0.6], [0, 0.8]]
    line, site, block = np.indices((44, 2, 2)).reshape(3, -1)
    y = site + 0.5 * block + values[line + 3, site] + rng.normal(size=len(line))
    table = {
        "line": np.array(LINES)[line + 3],
        "site": np.array(["A", "B"])[site],
        "block": (2 * site + block).astype(str),
    }
    plots = pd.DataFrame(table | {"y": y, "z": y + rng.normal(size=len(y)), "count": rng.poisson(np.exp(y / 2))})
    return plots.assign(copy=plots["line"]), pd.DataFrame(np.linalg.inv(kinship), LINES, LINES)


PLOTS, INVERSE = simulated()
GAPPY = PLOTS[np.random.default_rng(1).random(len(PLOTS)) > 0.25]
ONE, TWO = wishart(1, 4, 0.6), wishart(2, 5, 0.6)


def model(fixed, random, rcov, priors, data=PLOTS, **more):
    arguments = {"fixed": fixed, "random": random, "rcov": rcov, "data": data, "ginverse": {"line": INVERSE}}
    return arguments | {"prior": {"R": priors[-1], "G": priors[:-1]}, "pr": True, **more}


MODELS = {
    "unrelated terms too": model("y ~ site", "~line + copy:site + block", "~units", [expanded(1), ONE, ONE, ONE]),
    "gaps": model("y ~ site", "~us(site):line + idh(site):copy", "~idh(site):units", [TWO, TWO, TWO], GAPPY),
    "two traits with gaps": model(
        "cbind(y, z) ~ 0 + trait:site",
        "~us(trait):line + us(trait):copy",
        "~us(trait):units",
        [TWO, TWO, TWO],
        GAPPY.assign(z=GAPPY["z"].mask(GAPPY.index % 6 == 0)),
        family=["gaussian"] * 2,
    ),
    "counts": model("count ~ site", "~idh(site):line", "~units", [TWO, ONE], GAPPY, family="poisson"),
}


def test_the_turned_model_agrees_with_the_plain_one_in_every_effect(monkeypatch):
    turned = fit_by("gibbs", **MODELS["gaps"], draws=4000)
    monkeypatch.setattr(rotation, "_FEWEST_LINES", len(LINES) + 1)
    plain = fit_by("gibbs", **MODELS["gaps"], draws=4000)
    assert [fit.provenance["plan"].startswith(TURNED) for fit in (turned, plain)] == [True, False]
    assert_same_posterior(turned, plain)


@pytest.mark.r
@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_turned_model_agrees_with_r_in_every_effect(name):
    _, fit = assert_agree(120_000 if name == "counts" else 40_000, 4, **MODELS[name])
    assert fit.provenance["plan"].startswith(TURNED)


def test_unsown_lines_get_the_closed_form_of_their_effects():
    held = {"V": 1, "fix": 1}
    arguments = model("y ~ 1", "~line", "~units", [held, held])
    fit = gx.MCMCglmm(**arguments, nitt=20_000, burnin=0, thin=1, seed=1, backend="pymc")
    assert fit.provenance["plan"].startswith(TURNED)
    design = np.column_stack([np.ones(len(PLOTS)), PLOTS["line"].to_numpy()[:, None] == np.array(LINES, dtype=object)])
    covariance = np.linalg.inv(design.T @ design + np.pad(INVERSE, (1, 0)))
    sd = np.sqrt(covariance.diagonal())
    assert np.abs((fit.Sol.mean() - covariance @ design.T @ PLOTS["y"]) / sd).max() < 0.03
    assert np.abs((fit.Sol.cov() - covariance) / np.outer(sd, sd)).to_numpy().max() < 0.04


@deserves.LOW_ESS
@deserves.IMPROPER_PRIOR
def test_a_kinship_is_saved_as_an_array(tmp_path):
    names = [f"L{k:02}" for k in range(120)]
    ginverse = {"line": pd.DataFrame(np.eye(120) + 0.01, names, names)}
    fit = gx.MCMCglmm("y ~ 1", "~line", data=PLOTS, ginverse=ginverse, nitt=3100, seed=1, backend="pymc")
    fit.save(tmp_path / "fit.gxe")
    with zipfile.ZipFile(tmp_path / "fit.gxe") as archive:
        (member,) = (name for name in archive.namelist() if name.startswith("arrays/"))
        assert (np.load(archive.open(member)) == ginverse["line"].to_numpy()).all()
    assert gx.load(tmp_path / "fit.gxe").r_script() == fit.r_script()

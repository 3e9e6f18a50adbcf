"""The stand-alone scripts of MCMCglmm fits, run in plain R. rstanarm's and the analyses' are tested beside them."""

import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.r
TERM = {"V": 1, "nu": 1}
RUN = {"nitt": 400, "burnin": 100, "thin": 3, "seed": 4}


def cases():
    """Simulated plots, with names that R would refuse or run."""
    rng = np.random.default_rng(0)
    names = ['say "hi"', "Catuaí 144", "x\\y", "1.10", "1.1", "NA"]
    data = pd.DataFrame({"animal": names * 8, "family": list("aabb") * 12, "N rate": rng.normal(size=48)})
    data = data.assign(y=rng.normal(size=48), count=rng.poisson(4, 48), ill=rng.integers(2, size=48))
    data.loc[3, "y"] = np.nan
    pedigree = pd.DataFrame({"id": names, "dam": [None, None, *names[:1] * 4], "sire": [None, None, *names[1:2] * 4]})
    common = {"data": data, "random": "~animal", "prior": {"G": [TERM], "R": TERM}}
    return {
        "pedigree": common | {"fixed": "y ~ `N rate` + family", "pedigree": pedigree, "pr": True},
        "poisson": common | {"fixed": "count ~ family", "family": "poisson"},
        "threshold": common
        | {"fixed": "ill ~ 1", "family": "threshold", "prior": {"G": [TERM], "R": {"V": 1, "fix": 1}}},
    }


@deserves.LOW_ESS
def test_the_scripts_give_the_r_backends_draws(tmp_path):
    fits = {name: gx.MCMCglmm(**model, **RUN, backend="r") for name, model in cases().items()}
    scripts = [fit.r_script() for fit in fits.values()]
    # A fit made without R writes the same script.
    assert (
        gx.MCMCglmm(**cases()["pedigree"], **RUN, backend="pymc").r_script().split("\n\n")[1:]
        == scripts[0].split("\n\n")[1:]
    )
    scripts.append(scripts[1].replace("lapply(c(4)", "lapply(c(5)"))
    keep = "out <- cbind(out, unname(cbind(fit$Sol, fit$VCV)))\n"
    found = r_table("out <- NULL\n" + keep.join([*scripts, ""]), tmp_path).to_numpy()
    expected = np.hstack([fit.draws for fit in fits.values()])
    assert_allclose(found[:, : expected.shape[1]], expected, rtol=1e-7)
    assert not np.allclose(found[:, expected.shape[1] :], fits["poisson"].draws)

"""MCMCglmm's idv: one variance for all the columns of a term."""

import numpy as np
import pytest
from helpers import assert_agree, expanded, rscript, wishart

import gxebridge as gx

pytestmark = pytest.mark.quick


OATS = gx.examples.oats().data
MARKERS = [f"m{k}" for k in range(12)]
WITH_MARKERS = OATS.assign(**dict(zip(MARKERS, np.random.default_rng(0).normal(size=(12, len(OATS))), strict=True)))
MODEL = {"fixed": "yield ~ nitrogen", "data": WITH_MARKERS, "prior": {"R": wishart(1, 1, 300), "G": [expanded(300)]}}


@pytest.mark.r
@pytest.mark.parametrize(
    "random", ["~idv(block)", "~idv(variety):block", f"~idv({' + '.join(MARKERS)})", "~idv(poly(m1, 4))"]
)
def test_idv_agrees_with_r(random):
    assert_agree(20_000, **MODEL, random=random, pr=True)


def test_idv_of_a_factor_is_that_factor():
    def variances(random):
        return gx.MCMCglmm(**MODEL, random=random, nitt=13_000, thin=1, seed=1, backend="pymc").VCV.to_numpy()

    assert gx.crosscheck(variances("~idv(block)"), variances("~block")).verdict == "agree"
    assert gx.crosscheck(variances("~idv(variety)"), variances("~block")).verdict == "disagree"


@pytest.mark.r
def test_r_refuses_the_idv_terms_that_it_gets_wrong():
    gappy = OATS[(OATS["block"] != OATS["block"].iloc[0]) | (OATS["variety"] != OATS["variety"].iloc[0])]
    with pytest.raises(gx.UnsupportedError, match="some groups have no rows in some columns"):
        gx.MCMCglmm("yield ~ 1", "~idv(variety):block", data=gappy, backend="r")
    ginverse = {"block": (np.eye(6), sorted(set(OATS["block"])))}
    with pytest.raises(gx.UnsupportedError, match="kinship in idv"):
        gx.MCMCglmm("yield ~ 1", "~idv(m1 + m2):block", data=WITH_MARKERS, ginverse=ginverse, backend="r")


@pytest.mark.r
def test_idv_of_a_factor_with_related_groups_agrees_with_r(tmp_path):
    ginverse = {"block": (np.linalg.inv(0.5 + 0.5 * np.eye(6)), sorted(set(OATS["block"])))}
    _, native = assert_agree(20_000, **MODEL, random="~idv(variety):block", ginverse=ginverse, pr=True)
    script = native.r_script().replace("nitt = 10000", "nitt = 100")
    assert rscript(script + "cat(ncol(fit$Sol))", tmp_path).endswith(str(native.Sol.shape[1]))

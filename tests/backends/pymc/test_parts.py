"""A model that falls into independent parts is sampled part by part, and keeps its posterior."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_posterior, fit_by
from small_models import simulated, wishart

from gxebridge.backends.pymc.mixed.parts import Parts
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.run import Run
from gxebridge.support.cores import one_core

EACH = [f"us(at.level(site, {number}):trait)" for number in (1, 2)]
BY_SITE = {
    "fixed": "cbind(y, z, x) ~ trait * site",
    "random": "~" + " + ".join(f"{term}:gen" for term in EACH),
    "rcov": "~" + " + ".join(f"{term}:units" for term in EACH),
    "data": simulated(genotypes=12, sites=2, blocks=3)[1:],
    "prior": {"R": [wishart(3)] * 2, "G": [wishart(3)] * 2},
}


@pytest.mark.parametrize(
    ("changes", "is_split"),
    [
        ({}, True),
        ({"fixed": "cbind(y, z, x) ~ trait + site"}, False),
        ({"random": "~us(trait):gen + us(trait):rep"}, False),
        ({"prior": BY_SITE["prior"] | {"B": {"mu": np.zeros(6), "V": np.eye(6)}}}, False),
        (
            {
                "fixed": "cbind(y, z, x) ~ 0 + trait:site",
                "prior": BY_SITE["prior"] | {"B": {"mu": np.zeros(6), "V": np.eye(6)}},
            },
            True,
        ),
    ],
    ids=["apart", "shared fixed effects", "shared terms", "a prior that links them", "a prior that does not"],
)
def test_a_model_is_split_only_if_nothing_links_its_parts(changes, is_split):
    problem = Problem(assemble(describe(**BY_SITE | changes)), Run(4, 1000, 0, 1, 1), wants_dic=True)
    assert (Parts.of(problem) is not None) == is_split


def test_the_parts_agree_with_the_whole_in_every_effect_and_in_dic():
    split, whole = (fit_by(name, **BY_SITE, draws=4000, pr=True) for name in ("auto", "gibbs"))
    assert split.provenance["plan"].startswith("The model falls into 2 independent parts")
    assert "DIC" in set(assert_same_posterior(split, whole).table["parameter"])


def test_the_parts_give_the_same_draws_on_one_core():
    on_all = fit_by("auto", **BY_SITE, draws=250)
    with one_core():
        on_one = fit_by("auto", **BY_SITE, draws=250)
    pd.testing.assert_frame_equal(on_all.draws, on_one.draws, check_exact=True)

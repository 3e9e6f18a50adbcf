import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.quick


def simulated_pedigree(size=60):
    """With inbreeding, selfing and single unknown parents."""
    rng = np.random.default_rng(2)
    parents = [[f"p{rng.integers(i)}" if i > 4 and rng.random() < 0.9 else None for _ in "ds"] for i in range(size)]
    parents[20] = ["p15", "p15"]
    return pd.DataFrame([[f"p{i}", *pair] for i, pair in enumerate(parents)], columns=["id", "dam", "sire"])


@pytest.mark.r
def test_both_backends_equal_plain_mcmcglmm(tmp_path):
    pedigree = simulated_pedigree()
    pedigree.to_csv(tmp_path / "p.csv", index=False, na_rep="NA")
    code = (
        """library(MCMCglmm); a <- inverseA(read.csv("p.csv")); out <- cbind(as.matrix(a$Ainv), a$inbreeding, a$dii)"""
    )
    expected = r_table(code, tmp_path)
    for backend in ("r", "pymc"):
        result = gx.inverseA(pedigree, backend=backend)
        assert list(result.Ainv.index) == list(result.Ainv.columns) == list(expected.index)
        assert_allclose(np.column_stack([result.Ainv, result.inbreeding, result.dii]), expected, atol=1e-12)


def test_selfing_halves_the_heterozygosity_in_a_pedigree_out_of_order():
    pedigree = pd.DataFrame({"id": ["S2", "S1"], "dam": ["S1", "P"], "sire": ["S1", "P"]})
    result = gx.inverseA(pedigree, backend="pymc")
    assert result.inbreeding.to_dict() == pytest.approx({"P": 0, "S1": 0.5, "S2": 0.75})
    assert_allclose(np.linalg.inv(result.Ainv), [[1, 1, 1], [1, 1.5, 1.5], [1, 1.5, 1.75]])


@deserves.LOW_ESS
def test_its_inverse_gives_the_fit_that_the_pedigree_does():
    pedigree = simulated_pedigree()
    data = pd.DataFrame({"animal": pedigree["id"], "y": np.random.default_rng(1).normal(size=len(pedigree))})
    prior = {"R": {"V": 1, "nu": 2}, "G": {"G1": {"V": 1, "nu": 2}}}
    shared = {"data": data, "prior": prior, "nitt": 4000, "seed": 1, "backend": "pymc"}
    inverse = gx.inverseA(pedigree, backend="pymc").Ainv
    by_inverse = gx.MCMCglmm("y ~ 1", "~animal", ginverse={"animal": inverse}, **shared)
    assert_allclose(by_inverse.draws, gx.MCMCglmm("y ~ 1", "~animal", pedigree=pedigree, **shared).draws, rtol=1e-6)


@pytest.mark.r
@pytest.mark.parametrize("make_base", [False, True])
def test_a_pruned_pedigree_is_plain_mcmcglmms(tmp_path, make_base):
    pedigree = simulated_pedigree()
    pedigree.to_csv(tmp_path / "p.csv", index=False, na_rep="NA")
    keep = ["p20", "p33", "p47", "p58"]
    pruning = f"MCMCglmm::prunePed(read.csv('p.csv'), c{tuple(keep)}, {str(make_base).upper()})"
    expected = r_table(f"out <- {pruning}", tmp_path).fillna("").to_numpy().tolist()
    for backend in ("r", "pymc"):
        assert gx.prunePed(pedigree, keep, make_base, backend=backend).fillna("").to_numpy().tolist() == expected


def test_pruning_names_the_individuals_that_the_pedigree_lacks():
    with pytest.warns(gx.GxEWarning, match="lacks these individuals of keep: 'q'"):
        assert gx.prunePed(simulated_pedigree(), ["p1", "q"], backend="pymc")["id"].tolist() == ["p1"]
    with pytest.raises(gx.InputError, match="none of the individuals"):
        gx.prunePed(simulated_pedigree(), ["q"], backend="pymc")

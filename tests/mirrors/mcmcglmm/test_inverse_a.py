import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.quick
BACKENDS = ["pymc", pytest.param("r", marks=pytest.mark.r)]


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


TREE = "((a:1,b:1):2,((c:0.5,d:0.5):1.5,e:2):1);"
SHARED_PATHS = np.array([[3, 2, 0, 0, 0], [2, 3, 0, 0, 0], [0, 0, 3, 2.5, 1], [0, 0, 2.5, 3, 1], [0, 0, 1, 1, 3]])


def test_the_tips_of_a_phylogeny_covary_by_their_shared_path(tmp_path):
    (tmp_path / "t.nwk").write_text("[a comment]\n" + TREE.replace("a:", "'a':") + "\n")
    for source in (TREE, tmp_path / "t.nwk"):
        assert_allclose(
            np.linalg.inv(gx.inverseA(source, "TIPS", False, backend="pymc").Ainv), SHARED_PATHS, atol=1e-12
        )
    whole = gx.inverseA(TREE, backend="pymc").Ainv
    assert list(whole) == ["Node2", "Node3", "Node4", *"abcde"]
    assert_allclose(np.linalg.inv(whole)[3:, 3:], SHARED_PATHS / 3, atol=1e-12)


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ("((a:1,b:2):2,c:3);", "scale=False"),
        ("((a,b),c);", "needs a length"),
        ("((a:1,b:1):2,c:3,d:3);", "unrooted"),
        ("((a:1,a:1):2,c:3);", "label of its own"),
        ("((a:1,b:1):2,c:3;", "never closed"),
        ("((a:1,b:1):2,c:3));", "can't stand"),
        ("((a:1,b:x):2,c:3);", "branch length belongs"),
        ("((a:1,b:1):2,c:3)", "semicolon"),
    ],
)
def test_a_faulty_phylogeny_is_refused(tree, words):
    with pytest.raises(gx.InputError, match=words):
        gx.inverseA(tree, backend="pymc")


@pytest.mark.r
@pytest.mark.parametrize(("nodes", "scale"), [("ALL", True), ("TIPS", False)])
def test_apes_phylogeny_gives_plain_mcmcglmms_inverse(tmp_path, nodes, scale):
    code = f"""library(MCMCglmm); data(bird.families)
        saveRDS(bird.families, "t.rds"); write.tree(bird.families, "t.tre")
        a <- inverseA(bird.families, "{nodes}", {str(scale).upper()})
        out <- cbind(as.matrix(a$Ainv), a$dii[match(a$node.names, a$pedigree[, 1])])"""
    expected = r_table(code, tmp_path)
    table = gx.r_data("bird.families", "ape")
    for source, backend in ((table, "r"), (table, "pymc"), (tmp_path / "t.rds", "pymc"), (tmp_path / "t.tre", "pymc")):
        result, labels = gx.inverseA(source, nodes, scale, backend=backend), expected.index
        assert len(result.Ainv) == len(labels)
        ours = np.column_stack([result.Ainv.sparse.to_dense().loc[labels, labels], result.dii[labels]])
        assert_allclose(ours, expected, atol=1e-8)


@pytest.mark.parametrize("backend", BACKENDS)
def test_some_individuals_keep_their_relationships(backend):
    whole = gx.inverseA(simulated_pedigree(), backend="pymc").Ainv
    some = ["p40", "p3", "p20"]
    expected = pd.DataFrame(np.linalg.inv(whole), whole.index, whole.index).loc[some, some]
    assert_allclose(np.linalg.inv(gx.inverseA(simulated_pedigree(), some, backend=backend).Ainv), expected, atol=1e-10)


@deserves.LOW_ESS
def test_a_phylogeny_as_the_pedigree_gives_the_fit_that_its_inverse_does():
    data = pd.DataFrame({"animal": list("abcde") * 4, "y": np.random.default_rng(1).normal(size=20)})
    prior = {"R": {"V": 1, "nu": 2}, "G": {"G1": {"V": 1, "nu": 2}}}
    shared = {"data": data, "prior": prior, "nitt": 4000, "seed": 1, "backend": "pymc"}
    by_inverse = gx.MCMCglmm("y ~ 1", "~animal", ginverse={"animal": (np.linalg.inv(SHARED_PATHS), "abcde")}, **shared)
    by_tree = gx.MCMCglmm("y ~ 1", "~animal", pedigree=TREE, nodes="TIPS", scale=False, **shared)
    assert_allclose(by_tree.draws, by_inverse.draws, rtol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("kind", ["pedigree", "phylogeny"])
def test_simulated_values_have_the_relationships_times_g(kind, backend):
    """Whitened by the inverse, they are independent rows with the covariance G."""
    source = simulated_pedigree(800)
    if kind == "phylogeny":
        source = "t0:1"
        for tip in range(1, 400):
            source = f"({source},t{tip}:{tip}):1"
        source += ";"
    g = np.array([[2, -0.8], [-0.8, 1]])
    values = gx.rbv(source, g, seed=1, backend=backend).to_numpy()
    inverse = gx.inverseA(source, backend="pymc").Ainv.sparse.to_coo()
    errors = np.sqrt((g**2 + np.outer(g.diagonal(), g.diagonal())) / len(values))
    assert np.abs((values.T @ inverse @ values / len(values) - g) / errors).max() < 4.5


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_unknown_parent_has_the_mean_of_its_offsprings_group(backend):
    pedigree = pd.DataFrame({"id": list("cabd"), "dam": ["a", None, None, "a"], "sire": ["b", None, None, None]})
    values = gx.rbv(pedigree, 1e-12, ggroups=[2, 1, 2, 3], gmeans=[1, 10, 100], backend=backend)
    assert values[0].to_dict() == pytest.approx({"a": 1, "b": 10, "c": 5.5, "d": 50.5}, abs=1e-4)


@pytest.mark.r
def test_on_r_a_seed_gives_plain_mcmcglmms_values(tmp_path):
    simulated_pedigree().to_csv(tmp_path / "p.csv", index=False, na_rep="NA")
    expected = r_table("set.seed(3); out <- MCMCglmm::rbv(read.csv('p.csv'), diag(2))", tmp_path)
    assert_allclose(gx.rbv(simulated_pedigree(), np.eye(2), seed=3, backend="r"), expected)

"""Classic analyses of data that come with R's packages, so these tests need no other files."""

import pytest

import gxebridge as gx

pytestmark = pytest.mark.r


def test_the_penicillin_variances_of_lme4s_manuals(backend):
    """Davies and Goldsmith's assay. It is balanced, so fixing the plates leaves the other two variances as printed."""
    trial = gx.Trial(gx.r_data("Penicillin", "lme4"), genotype="sample", block="plate")
    variances = gx.blup(trial, "diameter", backend=backend).tables["parameters"].iloc[0]
    assert variances["var_genotype"] == pytest.approx(3.731, abs=5e-4)
    assert variances["var_residual"] == pytest.approx(0.3024, abs=5e-5)


def test_the_dyestuff_variances_of_lme4s_manuals(backend):
    trial = gx.Trial(gx.r_data("Dyestuff", "lme4"), genotype="Batch")
    variances = gx.blup(trial, "Yield", backend=backend).tables["parameters"].iloc[0]
    assert variances[["var_genotype", "var_residual"]].tolist() == pytest.approx([1764, 2451], abs=0.5)


def test_the_sums_of_squares_of_yatess_oats(backend):
    """Nitrogen stands for the environment, and its three sums of squares are those of the split-plot table."""
    trial = gx.Trial(gx.r_data("Oats", "nlme"), genotype="Variety", environment="nitro", block="Block")
    squares = gx.anova(trial, "yield", backend=backend).tables["anova"].set_index("source")["ss"]
    printed = {"environment": 20020.5, "genotype": 1786.4, "genotype:environment": 321.8}
    assert squares[list(printed)].tolist() == pytest.approx(list(printed.values()), abs=0.051)

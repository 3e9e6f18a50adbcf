import deserves
import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx

ROLES = {"genotype": "genotype", "environment": "harvest", "block": "block"}
COLUMNS = ["trait", "mean", "var_genotype", "var_plot", "var_residual", "h2", "accuracy", "cv_g", "lrt", "p"]


@pytest.fixture(scope="module")
def coffee():
    return gx.examples.simulate_coffee(progenies=10).trial.data.astype(dict.fromkeys(ROLES.values(), str))


def blup(data, traits="vigour", roles=ROLES, backend="pymc", model="repeatability"):
    return gx.blup(gx.Trial(data, **roles), traits, model=model, backend=backend)


@pytest.mark.quick
def test_the_icatu_progenies(shared, backend):
    data = pd.read_csv(shared("coffee_mendes1994_harvests.csv"))
    result = blup(data, "yield", {"genotype": "gen", "environment": "harvest", "block": "rep"}, backend)
    table, values = result.tables["parameters"], result.tables["blups"]
    assert list(table)[: len(COLUMNS)] == COLUMNS
    assert_allclose(table.loc[0, "mean":"var_residual"].astype(float), [8.12025, 1.3363, 1.7221, 11.3541], atol=5e-5)
    # In a balanced trial all else has a closed form.
    h2 = 1.3363 / (1.3363 + 1.7221 / 4 + 11.3541 / 12)
    expected = [h2, np.sqrt(h2 * 9 / 10), 100 * np.sqrt(1.3363) / 8.12025]
    assert_allclose(table.loc[0, "h2":"cv_g"].astype(float), expected, rtol=1e-4)
    means = data.groupby("gen")["yield"].mean()
    assert_allclose(values["mean"], means)
    assert_allclose(values["blup"], h2 * (means - 8.12025), rtol=1e-4)
    assert_allclose(values["se"], np.sqrt(1.3363 * (1 - h2 * 9 / 10)), rtol=1e-4)


def test_metans_maize(shared, backend):
    trial = gx.Trial.read(shared("maize_olivoto_metan_onesite.csv"), genotype="gen", block="rep")
    table = gx.blup(trial, ["ED", "KW", "TKW"], backend=backend).tables["parameters"]
    expected = [[5.3688, 2.4302], [180.97, 280.41], [840.94, 1018.43]]
    assert_allclose(table[["var_genotype", "var_residual"]], expected, rtol=3e-5)
    # As printed in metan's help page for mgidi.
    assert_allclose(table["h2"][1:], [0.659, 0.712], atol=5e-4)
    assert_allclose(table["p"][1:], [0.0253, 0.00955], rtol=2e-3)
    assert table["var_plot"].isna().all()


@deserves.UNEQUAL_ERRORS
@deserves.SUSPECT_VALUES
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("sorghum_omer2015.csv", {"var_genotype": 1169, "var_interaction": 21340, "var_residual": 24660}),
        ("durum_onofri2007.csv", {"var_interaction": 0.170341, "var_residual": 0.148804}),
    ],
)
def test_published_components_across_sites(name, published, shared, backend):
    """The trials are balanced, so fixing the blocks changes none of these."""
    trial = gx.Trial.read(shared(name), genotype="gen", environment="env", block="rep")
    table = gx.blup(trial, "yield", model="sites", backend=backend).tables["parameters"]
    assert_allclose(table[list(published)].iloc[0], list(published.values()), rtol=3e-4)


@pytest.mark.r
def test_lost_plots_against_plain_r(coffee, tmp_path):
    data = coffee.sample(frac=0.85, random_state=1)
    data.to_csv(tmp_path / "d.csv", index=False)
    code = """d <- read.csv("d.csv"); d$cell <- paste(d$harvest, d$block)
    fit <- lme4::lmer(vigour ~ cell + (1 | genotype) + (1 | genotype:block), d)
    null <- lme4::lmer(vigour ~ cell + (1 | genotype:block), d)
    errors <- sapply(split(d, d$harvest), function(h) sigma(lm(vigour ~ block + genotype, h))^2)
    test <- shapiro.test(resid(fit))
    out <- c(2 * (logLik(fit) - logLik(null)), test$statistic, test$p.value, max(errors) / min(errors))
    out <- unname(c(out, lme4::ranef(fit)$genotype[[1]]))"""
    expected, tables = r_table(code, tmp_path)["out"], blup(data).tables
    lrt, tests = tables["parameters"]["lrt"][0], tables["assumptions"].loc[0, "shapiro_w":"f_max"]
    assert_allclose([lrt, *tests, *tables["blups"]["blup"]], expected, rtol=1e-4)
    assert tables["parameters"]["p"][0] == pytest.approx(stats.chi2.sf(lrt, 1))


@pytest.mark.r
def test_the_script_gives_the_r_backends_numbers(coffee, tmp_path):
    name = 'vigour"); stop("'
    data = coffee.sample(frac=0.9, random_state=2).rename(columns={"vigour": name}).replace("P01", "Catuaí `144`\\")
    data["once"] = data["branches"].where(data["harvest"] == "H1")
    result = blup(data, [name, "once"], backend="r")
    blups = 'do.call(rbind, lapply(fits, function(fit) fit$blups[c("blup", "se", "mean")]))'
    code = f"out <- c(unlist(parameters[c(1:9, 12:14)], use.names = FALSE), unlist({blups}, use.names = FALSE))"
    tables = result.tables
    parts = (
        tables["parameters"][COLUMNS[1:]],
        tables["assumptions"].iloc[:, 1:4],
        tables["blups"][["blup", "se", "mean"]],
    )
    expected = np.concatenate([part.to_numpy().T.ravel() for part in parts])
    assert_allclose(r_table(result.r_script() + code, tmp_path)["out"], expected, rtol=1e-6)


@pytest.mark.quick
def test_a_trait_from_one_harvest_has_the_one_harvest_model(coffee, backend):
    late = coffee["harvest"] == "H2"
    result = blup(coffee.assign(vigour=coffee["vigour"].where(late)), ["vigour", "branches"], backend=backend)
    cells = coffee[late].pivot(index="genotype", columns="block", values="vigour").to_numpy()
    error = ((cells - cells.mean(0) - cells.mean(1)[:, None] + cells.mean()) ** 2).sum() / 22
    row = result.tables["parameters"].iloc[0]
    assert_allclose([row["var_residual"], row["h2"]], [error, 1 - error / 3 / cells.mean(1).var(ddof=1)], rtol=1e-5)
    assert result.tables["parameters"]["var_plot"].isna().tolist() == [True, False]
    assert any("vigour: no plot was measured twice" in note for note in result.notes)


def test_no_genetic_variance(coffee, backend):
    flat = coffee["vigour"] - coffee.groupby("genotype")["vigour"].transform("mean") + 7
    with pytest.warns(gx.GxEWarning, match="vigour has no genetic variance"):
        result = blup(coffee.assign(vigour=flat), backend=backend)
    assert result.tables["parameters"].loc[0, ["var_genotype", "h2", "accuracy", "lrt", "p"]].tolist() == [
        0,
        0,
        0,
        0,
        1,
    ]
    assert not result.tables["blups"][["blup", "se"]].any(axis=None)


@pytest.mark.quick
def test_completely_randomised_plots(coffee, backend):
    data = coffee[coffee["harvest"] == "H1"]
    groups = data.groupby("genotype")["vigour"]
    table = blup(data, roles={"genotype": "genotype"}, backend=backend).tables["parameters"]
    assert table["h2"][0] == pytest.approx(1 - groups.var().mean() / 3 / groups.mean().var(), rel=1e-5)


def test_treatments_have_plots_of_their_own(coffee):
    data = gx.examples.simulate_coffee(progenies=8, blocks=4).trial.data
    number = data["block"].cat.codes
    split = blup(data.assign(block=number % 2, water=number // 2), roles=ROLES | {"treatment": "water"})
    pd.testing.assert_frame_equal(split.tables["parameters"], blup(data).tables["parameters"], rtol=1e-5)


def test_h2_is_for_the_plots_that_most_genotypes_have():
    data = gx.examples.simulate_coffee(progenies=60, harvests=1, blocks=6).trial.data
    data = data[(data["genotype"].cat.codes + data["block"].cat.codes) % 6 < 2]
    row = blup(data).tables["parameters"].iloc[0]
    assert row["h2"] == pytest.approx(row["var_genotype"] / (row["var_genotype"] + row["var_residual"] / 2))


def test_units_do_not_matter(coffee, backend):
    data = coffee.iloc[5:].assign(tiny=coffee["vigour"] * 1e-9, far=coffee["vigour"] * 1e3 + 1e9)
    table = blup(data, ["vigour", "tiny", "far"], backend=backend).tables["parameters"]
    assert_allclose(table[["h2", "accuracy", "lrt"]], table[["h2", "accuracy", "lrt"]].iloc[[0] * 3], rtol=1e-5)


@deserves.warning("failed, and has no results")
def test_a_failing_trait_costs_the_others_nothing(coffee, no_r, tmp_path):
    data = coffee.assign(copied=coffee.groupby(["genotype", "block"])["vigour"].transform("first"), same=1, none=np.nan)
    result = blup(data, ["copied", "same", "none", "vigour"], ROLES | {"accept": "copies"})
    assert list(result.provenance["failed"]) == ["copied", "same", "none"]
    assert any("measured once and copied" in note for note in result.notes)
    pd.testing.assert_frame_equal(result.tables["blups"], blup(coffee).tables["blups"], rtol=1e-5)
    report = gx.write_report(result, tmp_path).read_text(encoding="utf-8")
    assert "Shapiro-Wilk" in report
    pd.testing.assert_frame_equal(gx.load(tmp_path / "result.gxe").tables["parameters"], result.tables["parameters"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: blup(d, roles={"genotype": "genotype", "environment": "harvest"}), "name the blocks"),
        (lambda d: blup(d.assign(block=d["harvest"] + d["block"])), "No label in 'block' occurs in two harvests"),
        (lambda d: blup(d[d["block"] == "B1"]), "genetic and plot effects can't be told apart"),
        (lambda d: blup(d.query("block == 'B1' and harvest == 'H1'")), "too few repeated plots"),
        (lambda d: blup(d[d["genotype"] == "P01"]), "for two genotypes"),
        (lambda d: blup(d.replace("Check2", "Check1")), "'Check1' have several values"),
        (lambda d: blup(d[d["harvest"] == "H1"], model="sites"), "two or more environments"),
        (lambda d: blup(d, model="harvests"), "model must be one of"),
        (lambda d: blup(d, "vigor"), "Did you mean 'vigour'"),
        (lambda d: gx.blup(d, "vigour"), "must be a Trial"),
    ],
)
def test_bad_input(call, message, coffee):
    with pytest.raises(gx.InputError, match=message):
        call(coffee)

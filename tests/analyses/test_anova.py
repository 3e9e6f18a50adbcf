import numpy as np
import pandas as pd
import pytest
from helpers import r_table
from numpy.testing import assert_allclose
from scipy import stats

import gxebridge as gx
from gxebridge.analyses.anova import compare
from gxebridge.numerics.hartley import hartley_p

ROLES = {"genotype": "gen", "environment": "env", "block": "rep"}
pytestmark = pytest.mark.filterwarnings("ignore:.*Hartley")


@pytest.mark.quick
def test_the_published_table_of_da_silva(shared, backend):
    table = gx.anova(gx.Trial.read(shared("maize_dasilva2015.csv"), **ROLES), "yield", backend=backend).tables["anova"]
    assert list(table.columns) == ["trait", "source", "df", "ss", "ms", "f", "p"]
    assert list(table["source"]) == ["environment", "block", "genotype", "genotype:environment", "residual"]
    assert list(table["df"]) == [8, 18, 54, 432, 972]
    assert_allclose(table["ss"], [8994.2, 57.5, 593.5, 938.1, 1133.5], atol=0.05)


@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "roles", "terms"),
    [
        ("durum_onofri2007.csv", ROLES, "env + env:rep + gen + env:gen"),
        ("durum_onofri2007.csv", {"genotype": "gen", "environment": "env"}, "env + gen + env:gen"),
        ("wheat_buntaran2020_zones.csv", ROLES | {"subblock": "subblock"}, "env + b + s + gen + env:gen"),
    ],
)
def test_unbalanced_data_equal_the_full_model_in_plain_r(name, roles, terms, shared, tmp_path):
    data = pd.read_csv(shared(name), dtype={"env": str}).sample(frac=0.7, random_state=1)
    data = data[data["env"].isin(data["env"].unique()[:6])]
    data.to_csv(tmp_path / "d.csv", index=False)
    code = f"""d <- read.csv("d.csv"); d[c("env", "rep", "gen")] <- lapply(d[c("env", "rep", "gen")], factor)
    d$b <- paste(d$env, d$rep); d$s <- paste(d$b, d$subblock)
    out <- as.matrix(anova(lm(terms(yield ~ {terms}, keep.order = TRUE), d)))"""
    expected = r_table(code, tmp_path)
    trial = gx.Trial(data, **roles)
    for backend in ("pymc", "both"):
        result = gx.anova(trial, "yield", backend=backend)
        assert_allclose(result.tables["anova"][["df", "ss", "ms", "f", "p"]], expected, rtol=1e-7)
        assert any("unbalanced" in note for note in result.notes)
    assert set(result.tables["crosscheck"]["verdict"]) == {"agree"}
    own = r_table(result.r_script() + "out <- anovas$yield[-1]", tmp_path)
    assert_allclose(own["ss"], expected["Sum Sq"], rtol=1e-9)


def test_a_wrong_sum_of_squares_disagrees():
    table = pd.DataFrame({"source": ["genotype", "residual"], "df": [3, 9], "ss": [5.0, 5.0]})
    assert list(compare(table, table.assign(ss=[5.000001, 5]))["verdict"]) == ["disagree", "agree"]


def test_each_environment_is_a_block_design(shared):
    data = pd.read_csv(shared("potato_cip_plrv.csv"), dtype={"gen": str})
    published = pd.read_csv(shared("potato_cip_plrv_scottknott.csv")).groupby("env")[["mse", "df_error"]].first()
    tables = gx.anova(gx.Trial(data, **ROLES), "yield", backend="pymc").tables
    found = tables["environments"].set_index("environment").loc[published.index]
    assert_allclose(found[["residual_ms", "residual_df"]], published, rtol=1e-5)
    assert tables["hartley"]["f_max"].item() == pytest.approx(published["mse"].max() / published["mse"].min(), 1e-5)
    alone = gx.anova(gx.Trial(data[data["env"] == "Ayac"], genotype="gen", block="rep"), "yield", backend="pymc")
    assert alone.tables["anova"]["ms"].iloc[-1] == pytest.approx(published.loc["Ayac", "mse"], 1e-5)


@pytest.mark.parametrize(("ratio", "df"), [(1.0, 4), (2.5, 10), (40, 3), (9, 100)])
def test_hartleys_test_of_two_variances_is_the_two_sided_f_test(ratio, df):
    assert hartley_p(ratio, 2, df) == pytest.approx(2 * stats.f.sf(ratio, df, df), rel=1e-4)


@pytest.mark.parametrize(("groups", "df"), [(4, 10), (13, 38), (100, 6)])
def test_hartleys_test_matches_simulated_variances(groups, df):
    variances = np.random.default_rng(0).chisquare(df, (100_000, groups))
    critical = np.quantile(variances.max(axis=1) / variances.min(axis=1), 0.95)
    assert hartley_p(critical, groups, df) == pytest.approx(0.05, abs=0.003)


@pytest.mark.quick
def test_a_table_of_means_is_tested_against_the_interaction():
    result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    table = result.tables["anova"].set_index("source")
    assert list(table["df"]) == [11, 9, 99]
    assert table.loc["genotype", "f"] == table.loc["genotype", "ms"] / table.loc["genotype:environment", "ms"]
    assert "can't be tested" in result.conclusion

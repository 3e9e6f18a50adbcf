"""Selection against the coffee paper's tables, metan's printed results and ScottKnott's groups."""

import deserves
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gxebridge as gx
from gxebridge.analyses.select.comparison import coincidence, gain
from gxebridge.numerics.scott_knott import best_cut, scott_knott

FEW = gx.Sampling(ess=10)
EIGHT = ["NR", "KW", "CW", "CL", "NKE", "TKW", "PERK", "PH"]

# Piza et al. (2023), Tables 2 and 4. The traits are SD, NB, VV, HS, YI, PROD and BES.
H2 = [0.749, 0.594, 0.531, 0.418, 0.617, 0.528, 0.474]
PROGENIES = [39.726, 64.269, 6.617, 46.905, 587.142, 33.164, 16.527]
CHECKS = [37.042, 66.427, 7.096, 57.995, 623.313, 41.496, 23.842]
DIRECT = [45.721, 72.786, 7.350, 57.144, 413.142, 51.516, 10.326]
GAINS = [
    (DIRECT, PROGENIES, [11.30, 7.87, 5.89, 9.12, -18.28, 29.22, -17.78]),
    (DIRECT, CHECKS, [17.55, 5.69, 1.90, -0.61, -20.80, 12.75, -26.87]),
    ([38.111, 61.792, 6.417, 45.459, 548.542, 34.247, 12.304], PROGENIES,
     [-3.05, -2.29, -1.60, -1.29, -4.06, 1.72, -12.11]),
    ([38.110, 64.065, 6.615, 52.897, 570.148, 38.694, 14.259], PROGENIES,
     [-3.05, -0.19, -0.02, 5.34, -1.79, 8.81, -6.50]),
    ([37.777, 62.353, 6.504, 51.981, 538.552, 38.052, 14.724], PROGENIES,
     [-3.68, -1.77, -0.91, 4.52, -5.11, 7.78, -5.17]),
    ([40.000, 64.093, 6.563, 52.307, 570.786, 36.235, 16.157], PROGENIES,
     [0.52, -0.16, -0.43, 4.81, -1.72, 4.89, -1.06]),
    ([37.778, 62.353, 6.504, 51.981, 538.552, 38.052, 14.724], PROGENIES,
     [-3.67, -1.77, -0.91, 4.52, -5.11, 7.78, -5.17]),
]  # fmt: skip


def kept(result, method):
    return result.tables["ranking"].query("method == @method and selected").set_index("genotype")["value"]


@pytest.fixture(scope="module")
def maize(shared):
    return gx.Trial.read(shared("maize_olivoto_metan_onesite.csv"), genotype="gen", block="rep")


def test_the_49_gains_of_the_paper():
    found = [list(map(gain, means, base, H2)) for means, base, _ in GAINS]
    assert np.size(found) == 49
    assert_allclose(found, [printed for *_, printed in GAINS], rtol=0, atol=0.01)


def test_the_coincidences_of_the_paper():
    selections = {
        "MM(PE)": {1, 3, 16, 19, 20, 21},
        "MM(CVg)": {1, 3, 19, 20, 21, 24},
        "ZI": {1, 3, 19, 20, 21, 24},
        "FAI": {19, 20, 21, 24, 26, 27},
        "GA": {8, 12, 14, 16, 18, 20},
        "PROD": {26, 19, 24, 20, 21, 3},
        "BES": {23, 16, 18, 14, 7, 2},
    }
    found = coincidence(selections).set_index(["a", "b"])["coincidence"].round(2)
    printed = {
        ("MM(CVg)", "ZI"): 100,
        ("MM(PE)", "MM(CVg)"): 83.33,
        ("FAI", "GA"): 16.67,
        ("ZI", "GA"): 16.67,
        # The paper's sentence on these four has the two strategies the other way round.
        ("MM(PE)", "PROD"): 66.67,
        ("GA", "PROD"): 16.67,
        ("MM(PE)", "BES"): 16.67,
        ("GA", "BES"): 50,
    }
    assert {pair: found[pair] for pair in printed} == printed


@deserves.warning("Graphical analysis was not run")
@pytest.mark.parametrize("backend", [pytest.param("both", marks=pytest.mark.r), "pymc"])
def test_fai_blup_on_metans_maize_with_more_traits_than_genotypes(backend, maize):
    with pytest.warns(gx.GxEWarning, match=r"more traits than genotypes \(15 and 13\)"):
        result = gx.select(maize, maize.data.columns[2:], sampling=FEW, backend=backend)
    assert kept(result, "fai_blup").round(4).to_dict() == {"H5": 0.1893, "H2": 0.1655, "H13": 0.1503}
    assert result.tables["ranking"]["method"].nunique() == 5
    assert "13 genotypes for 15 traits" in result.tables["skipped"].set_index("method")["reason"]["graphical"]
    assert ("PyMC: agree" in result.conclusion) == (backend == "both")


def test_varimax_and_mgidi_on_metans_maize(maize, backend):
    """MGIDI's selection and differentials are those printed in metan's help page for mgidi."""
    result = gx.select(maize, EIGHT, fraction=0.15, sampling=FEW, backend=backend)
    values = result.tables["blups"].pivot(index="genotype", columns="trait", values="value")
    found = gx.psych.principal(values, 2, backend=backend)
    assert found.communality.mean() == pytest.approx(0.8713971, abs=1e-7)
    assert_allclose(found.loadings.loc[["KW", "CW"]], [[0.444, 0.842], [0.935, 0.280]], atol=5e-4)
    assert list(kept(result, "mgidi").index) == ["H13", "H5"]
    gains = result.tables["gains"].query("method == 'mgidi'").set_index("trait")
    assert_allclose(gains["gain"][EIGHT], [10.3, 11.0, 14.2, 1.06, 13.7, -1.16, -0.0672, 5.07], rtol=5e-3)
    assert list(gains.index[gains["loses_ground"]]) == ["TKW", "PERK"]


@pytest.mark.quick
def test_fai_blup_on_metans_oats(shared, backend):
    trial = gx.Trial.read(shared("oat_olivoto_metan.csv"), genotype="gen", environment="env", block="rep")
    result = gx.select(trial, ["GY", "HM"], model="sites", sampling=FEW, backend=backend)
    assert set(kept(result, "fai_blup").index) == {"G4", "G9"}
    assert "FAI-BLUP keeps G4, G9. It loses ground in GY (−" in result.conclusion


@pytest.mark.parametrize("backend", [pytest.param("both", marks=pytest.mark.r), "pymc"])
def test_the_dependent_traits_of_vargas(backend, shared):
    trial = gx.Trial.read(shared("durum_vargas1998_traits.csv"), genotype="gen", environment="env", block="rep")
    with pytest.warns(gx.GxEWarning, match="'ANT', 'MAT', 'GFI' are linearly dependent"):
        result = gx.select(trial, ["yield", "ANT", "MAT", "GFI"], model="sites", sampling=FEW, backend=backend)
    assert result.tables["ranking"]["method"].nunique() == 7
    assert result.tables["ranking"]["value"].notna().all()
    assert ("PyMC: agree" in result.conclusion) == (backend == "both")


@deserves.UNEQUAL_ERRORS
@deserves.SUSPECT_VALUES
@pytest.mark.r
@pytest.mark.parametrize(
    ("name", "trait"),
    [
        ("sorghum_omer2015", "yield"),
        ("durum_onofri2007", "yield"),
        ("potato_cip_plrv", "yield"),
        ("potato_cip_lateblight", "audpc"),
    ],
)
def test_both_backends_select_the_same(name, trait, shared):
    trial = gx.Trial.read(shared(f"{name}.csv"), genotype="gen", environment="env", block="rep")
    trial = gx.audpc(trial, "severity", time="day", plot="plot") if trait == "audpc" else trial
    table = gx.select(trial, trait, model="sites", sampling=FEW, backend="both").tables["crosscheck"]
    assert table["parameter"].str.startswith("selected").sum() == 4
    assert set(table["verdict"]) == {"agree"}


def test_every_scott_knott_group_of_the_potato_sites(shared):
    expected = pd.read_csv(shared("potato_cip_plrv_scottknott.csv"), dtype={"gen": str})
    plots = pd.read_csv(shared("potato_cip_plrv.csv"), dtype={"gen": str})
    assert len(expected) == 168
    for site, rows in expected.sample(frac=1, random_state=0).groupby("env"):
        variances = (rows["mse"] / rows["n_rep"]).to_numpy()
        assert list(scott_knott(rows["mean"].to_numpy(), variances, rows["df_error"].iloc[0])) == list(rows["group"])
        # The Z index must group its means by the error of a block design.
        data = plots[plots["env"] == site]
        blocks = data.groupby("rep")["yield"]
        z = ((data["yield"] - blocks.transform("mean")) / blocks.transform("std")).groupby([data["gen"], data["rep"]])
        cells = z.mean().unstack()
        mse = cells.var(axis=1).sum() * 2 / 54
        result = gx.select(gx.Trial(data, genotype="gen", block="rep"), "yield", sampling=FEW, backend="pymc")
        groups = result.tables["ranking"].query("method == 'z_index'").set_index("genotype")["group"]
        assert list(groups[cells.index]) == list(scott_knott(cells.mean(axis=1).to_numpy(), np.full(28, mse / 3), 54))


def test_the_barley_of_scott_and_knott(shared):
    data = pd.read_csv(shared("barley_duncan1955_means.csv")).sort_values("yield", ascending=False)
    means, variances = data["yield"].to_numpy(), np.full(7, 79.61 / 6)
    assert best_cut(means, variances, 30)[1] == pytest.approx(17.776, abs=5e-4)
    assert data.groupby(scott_knott(means, variances, 30))["gen"].agg("".join).tolist() == ["EBC", "DGFA"]

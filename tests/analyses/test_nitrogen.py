import numpy as np
import pandas as pd
import pytest

import gxebridge as gx
from gxebridge.cli.main import main

pytestmark = pytest.mark.quick

# 3,000 kg of seed at 3% N and 2,000 kg of straw at 1% hold 110 kg of N.
PLOT = {"gen": ["A", "B"], "seed": 3.0, "straw": [200, np.nan], "supply": 100, "n": 3.0, "straw_n": [10, np.nan]}
MEASURES = {
    "seed_mass": ("seed", "t/ha"),
    "straw_mass": ("straw", "g/m²"),
    "n_supply": ("supply", "kg/ha"),
    "seed_n": ("n", "%"),
    "straw_n": ("straw_n", "g/kg"),
}
EXPECTED = {"nupe": 1.1, "nute": 3000 / 110, "nuse": 30, "harvest_index": 0.6, "protein": 18.75}


def test_indices_by_hand_in_mixed_units():
    table = pd.DataFrame(PLOT)
    found = gx.nitrogen_indices(gx.Trial(table, genotype="gen"), **MEASURES).data
    assert found.iloc[0][list(EXPECTED)].to_dict() == pytest.approx(EXPECTED)
    assert found.iloc[1][list(EXPECTED)].notna().tolist() == [False, False, True, False, True]
    assert list(table) == list(PLOT)


def test_total_mass_protein_and_moisture():
    table = pd.DataFrame(PLOT).assign(seed=3 / 0.87, total=50, p=18.75)
    measures = MEASURES | {
        "straw_mass": None,
        "total_mass": ("total", "dt/ha"),
        "seed_n": None,
        "seed_protein": ("p", "%"),
    }
    found = gx.nitrogen_indices(table, **measures, seed_moisture=13, prefix="x_").iloc[0]
    assert found[["x_nupe", "x_nute", "x_harvest_index"]].tolist() == pytest.approx([1.1, 3000 / 110, 0.6])


def test_a_measure_with_no_use_costs_no_index():
    measures = MEASURES | {"seed_n": None, "straw_n": None, "seed_protein": ("p", "%")}
    with pytest.warns(gx.GxEWarning, match="no use for 'seed_protein'"):
        indices = gx.nitrogen_indices(pd.DataFrame(PLOT).assign(p=18.75), **measures).iloc[0]
    assert indices[["nuse", "harvest_index"]].tolist() == pytest.approx([30, 0.6])


def test_no_supply_gives_no_efficiency():
    with pytest.warns(gx.GxEWarning, match="N supply is zero: rows 1"):
        found = gx.nitrogen_indices(
            pd.DataFrame(PLOT).assign(supply=[100, 0]), seed_mass=("seed", "t/ha"), n_supply=("supply", "kg/ha")
        )
    assert found["nuse"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed_mass": "seed"}, "a column and its unit"),
        ({"seed_mass": ("seed", "bushels")}, "unit of seed_mass"),
        ({"seed_mass": ("seed", "g/plant")}, "seed_mass per plant"),
        ({"seed_mass": ("sed", "t/ha")}, "Did you mean 'seed'"),
        ({"seed_n": ("n", "g/g")}, "whether it is N or protein"),
        ({"seed_mass": None, "seed_n": None}, "No index can be made from 'straw_mass'"),
        ({"straw_mass": None, "total_mass": ("straw", "g/m2")}, "weighs more than the total in rows 0"),
        ({"prefix": "straw_", "total_mass": ("straw", "g/m2")}, "one of straw_mass and total_mass"),
    ],
)
def test_bad_measures_are_explained(change, message):
    with pytest.raises(gx.InputError, match=message):
        gx.nitrogen_indices(pd.DataFrame(PLOT), **(MEASURES | change))


def test_a_column_is_never_overwritten():
    with pytest.raises(gx.InputError, match="already have the columns 'protein'"):
        gx.nitrogen_indices(pd.DataFrame(PLOT).assign(protein=1), **MEASURES)


def test_the_command_extends_the_wheat_trial(shared, tmp_path):
    source, out = shared("wheat_briwecs_gxnxe.csv"), tmp_path / "more.csv"
    flags = ["--seed-mass", "yield", "dt/ha", "--n-supply", "n_supply", "kg/ha", "--out", str(out)]
    assert main(["nitrogen_indices", str(source), *flags]) == 0
    before, after = pd.read_csv(source), pd.read_csv(out)
    pd.testing.assert_frame_equal(after[before.columns], before, check_dtype=False)
    assert after["nuse"].to_numpy() == pytest.approx(
        100 * before["yield"].mask(before["yield"] < 0) / before["n_supply"], nan_ok=True
    )

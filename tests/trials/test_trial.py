import numpy as np
import pandas as pd
import pytest

import gxebridge as gx
from gxebridge.trials.trial import book_of

pytestmark = pytest.mark.quick

ROLES = {"genotype": "gen", "environment": "env", "block": "rep"}
TABLE = pd.DataFrame(
    {
        "env": [10, 10, 10, 9, 9, 9],
        "rep": 1,
        "gen": ["1.10", "1.1", "NA"] * 2,
        "yield": [12, np.nan, 9, 7.5, 8, 1e-3],
    }
)


@pytest.mark.parametrize("form", ["frame", "nullable", "csv", "semicolons", "xlsx"])
def test_every_form_gives_the_same_plots(form, tmp_path):
    path = tmp_path / f"trial.{form}"
    if form in ("frame", "nullable"):
        trial = gx.Trial(TABLE if form == "frame" else TABLE.convert_dtypes(), **ROLES)
    else:
        if form == "xlsx":
            TABLE.to_excel(path, index=False)
        else:
            TABLE.to_csv(path, index=False, sep="," if form == "csv" else ";", na_rep=".", encoding="utf-8-sig")
        trial = gx.Trial.read(path, **ROLES)
    plots = book_of(trial).plots("yield")
    assert plots["y"].tolist() == [12, 9, 7.5, 8, 1e-3]
    assert plots["genotype"].tolist() == ["1.10", "NA", "1.10", "1.1", "NA"]
    assert list(plots["environment"].cat.categories) == ["9", "10"]
    assert plots["block"].nunique() == 2
    assert repr(trial) == "Trial of 6 rows: genotype = gen (3), environment = env (2), block = rep (1)"


def test_combined_environments_never_merge():
    data = pd.DataFrame({"site": ["A / B", "A"], "year": ["C", "B / C"], "gen": "G", "y": [1, 2]})
    trial = gx.Trial(data, genotype="gen", environment=["site", "year"])
    assert book_of(trial).plots("y")["environment"].nunique() == 2


def test_the_users_table_is_neither_changed_nor_followed():
    data = TABLE.copy()
    trial = gx.Trial(data, **ROLES)
    pd.testing.assert_frame_equal(data, TABLE)
    data.loc[0, "yield"] = 0
    assert trial.data.loc[0, "yield"] == 12


@pytest.mark.parametrize(
    "kind", ["object", "string", "Int64", "Float64", "category", "int64[pyarrow]", "string[pyarrow]"]
)
def test_a_missing_count_is_no_zero_in_any_type(kind):
    counts = pd.Series([12, None, 9], dtype="Int64").astype(kind)
    trial = gx.Trial(pd.DataFrame({"gen": list("abc"), "n": counts}), genotype="gen")
    assert book_of(trial).plots("n")["y"].mean() == 10.5


@pytest.mark.parametrize("value", [np.inf, "12o4", "1,234"])
def test_a_bad_value_is_placed(value):
    data = TABLE.assign(**{"yield": [12, 8, 9, value, 8, 1]})
    with pytest.raises(gx.InputError, match=f"'yield' .* row 3 has the text '{value}'"):
        gx.anova(gx.Trial(data, **ROLES), "yield", backend="pymc")


def test_text_with_decimal_commas_is_numbers():
    data = TABLE.assign(**{"yield": ["1,5", "1.234,5", ".", "2", "3", "4"]})
    assert book_of(gx.Trial(data, **ROLES)).plots("YIELD")["y"].tolist() == [1.5, 1234.5, 2, 3, 4]


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(gx.InputError, match="Did you mean 'gen'"):
        gx.Trial(TABLE, genotype="geno")

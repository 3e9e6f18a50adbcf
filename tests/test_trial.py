import numpy as np
import pandas as pd
import pytest

import gxebridge as gx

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
    plots = trial._plots("yield")
    assert plots["y"].tolist() == [12, 9, 7.5, 8, 1e-3]
    assert plots["genotype"].tolist() == ["1.10", "NA", "1.10", "1.1", "NA"]
    assert list(plots["environment"].cat.categories) == ["9", "10"]
    assert plots["block"].nunique() == 2
    assert repr(trial) == "Trial of 6 rows: genotype = gen (3), environment = env (2), block = rep (1)"


def test_combined_environments_never_merge():
    data = pd.DataFrame({"site": ["A / B", "A"], "year": ["C", "B / C"], "gen": "G", "y": [1, 2]})
    assert gx.Trial(data, genotype="gen", environment=["site", "year"])._plots("y")["environment"].nunique() == 2


def test_the_users_table_is_neither_changed_nor_followed():
    data = TABLE.copy()
    trial = gx.Trial(data, **ROLES)
    pd.testing.assert_frame_equal(data, TABLE)
    data.loc[0, "yield"] = 0
    assert trial.data.loc[0, "yield"] == 12


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no data"),
        (b"env,rep,gen,yield\n1,1,A,2\n\n1,1,B,12o4\n", "row 4 has the text '12o4'"),
        (b"env,rep,gen,yield\n1,1,A,2\n1,1,B,inf\n", "row 3 has the text 'inf'"),
        (b"env;rep;gen;yield\n1;1;A;2,5\n", "decimals with a point"),
        (b"env,rep,gen,yield\n1,1,A,2,5\n", "Row 2 .* more values"),
        (b"env,rep,gen,yield\n1,1,A,2\n1,1,,3\n", r"genotype \('gen'\) is blank in rows 3"),
        (b"env,rep,Gen,yield\n1,1,A,2\n", "Did you mean 'Gen'"),
        (b"env,rep,gen,yield,yield\n1,1,A,2,3\n", "2 columns are named 'yield'"),
        (b'env,rep,gen,yield\n1,1,"A,2\n1,1,B,3\n', "quotation marks"),
        (b"env,rep,gen,yield\n1,1,Catua\xed,2\n", "not UTF-8 text .see line 2"),
        (b"PK\x03\x04broken", "not an xlsx workbook"),
    ],
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    (tmp_path / "trial.csv").write_bytes(content)
    with pytest.raises(gx.InputError, match=message):
        gx.Trial.read(tmp_path / "trial.csv", **ROLES)._plots("yield")


def test_a_workbook_with_several_sheets_needs_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "trial.xlsx") as book:
        TABLE.to_excel(book, sheet_name="2023", index=False)
        TABLE.head(3).to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(gx.InputError, match=r"'2023', '2024'.*--sheet"):
        gx.Trial.read(tmp_path / "trial.xlsx", **ROLES)
    assert len(gx.Trial.read(tmp_path / "trial.xlsx", **ROLES, sheet="2024").data) == 3

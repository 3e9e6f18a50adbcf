"""Which column plays which role, and what an analysis then reads."""

import inspect
import itertools

import numpy as np
import pandas as pd
import programmes
import pytest

import gxebridge as gx
from gxebridge.trials.roles import ROLES
from gxebridge.trials.trial import book_of

pytestmark = pytest.mark.quick

FIELD = ("site", "year", "row", "column")


def series():
    """Three genotypes in two blocks, at two sites in two years. A block is a row of the field."""
    rows = itertools.product(["North", "South"], [2023, 2024], [1, 2], "ABC")
    data = pd.DataFrame(rows, columns=["loc", "year", "rep", "gen"])
    return data.assign(row=data["rep"], col=[1, 2, 4] * 8, plot=[*range(101, 107)] * 4, y=np.arange(24) ** 1.5)


def test_every_role_is_an_argument():
    for function in (gx.Trial, gx.Trial.read):
        assert set(ROLES) <= set(inspect.signature(function).parameters)


@pytest.mark.parametrize(
    "roles",
    [
        {"site": "loc", "year": "year"},
        {"environment": ["loc", "year"]},
        {"environment": "loc", "year": "year"},
    ],
)
def test_an_environment_is_a_site_in_a_year(roles):
    trial = gx.Trial(series(), genotype="gen", **roles)
    assert trial.roles == {"genotype": "gen", "environment": ["loc", "year"], "site": "loc", "year": "year"}
    assert gx.Trial(trial.data, **trial.roles).roles == trial.roles
    plots = book_of(trial).plots("y", also=FIELD)
    assert plots.iloc[-1].tolist() == ["C", "South / 2024", "South", "2024", 23**1.5]
    assert list(book_of(trial).plots("y")) == ["genotype", "environment", "y"]


def test_a_year_is_known_by_its_labels_under_any_header():
    data = series().rename(columns={"loc": "Miejsce", "year": "Rok"})
    roles = gx.Trial(data, genotype="gen", environment=["Rok", "Miejsce"]).roles
    assert (roles["site"], roles["year"]) == ("Miejsce", "Rok")


def test_a_named_trial_keeps_its_label_unless_the_name_recurs():
    data = series().assign(name=lambda d: d["loc"].str[0] + d["year"].astype(str), stage="advanced")
    named = gx.Trial(data, genotype="gen", environment="name", site="loc", year="year")
    assert named.roles["environment"] == "name"
    assert named.data["year"].dtype == data["year"].dtype
    assert book_of(named).plots("y", also=FIELD)["site"].tolist() == data["loc"].tolist()
    recurring = gx.Trial(data, genotype="gen", environment="stage", site="loc", year="year")
    assert recurring.roles["environment"] == ["stage", "loc", "year"]


def test_a_data_frame_is_guessed_as_its_file_is(tmp_path):
    series().to_csv(tmp_path / "trial.csv", index=False)
    expected = {"genotype": "gen", "environment": ["loc", "year"], "site": "loc", "year": "year", "block": "rep"}
    expected |= {"row": "row", "column": "col", "plot": "plot"}
    for trial in (gx.Trial(series()), gx.Trial.read(tmp_path / "trial.csv")):
        assert trial.roles == expected
        assert trial.data["col"].sum() == 56  # it can still be a covariate
    assert "block" not in gx.Trial(series(), block="none").roles
    assert gx.Trial(series(), genotype="gen").roles == {"genotype": "gen"}
    with pytest.raises(gx.InputError, match=r"genotype=.*'loc', 'year'"):
        gx.Trial(series().drop(columns="gen"))


@pytest.mark.parametrize("spelling", [[1, 2, 4], ["C1", "C2", "C4"], ["A", "B", "D"]])
def test_positions_are_numbers_that_keep_their_gaps(spelling):
    data = series().assign(col=spelling * 8)
    data["col"] = data["col"].mask(data["loc"] == "South")
    trial = gx.Trial(data, genotype="gen", site="loc", year="year", block="rep", row="rep", column="col")
    plots = book_of(trial).plots("y", also=FIELD)
    np.testing.assert_array_equal(plots["column"], [1, 2, 4] * 4 + [np.nan] * 12)
    assert plots["row"].tolist() == data["rep"].tolist()


def test_text_that_is_no_position_is_named():
    trial = gx.Trial(series().assign(col="by the gate"), genotype="gen", row="row", column="col")
    with pytest.raises(gx.InputError, match=r"'col' must hold positions.*'by the gate'"):
        book_of(trial).plots("y", also=FIELD)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda d: d.drop(columns="col"), (None, None)),
        (lambda d: d.assign(row=1, col=1), (None, None)),  # two plots in one place
        (lambda d: d.rename(columns={"col": "Range"}), ("row", "Range")),
        (lambda d: d.rename(columns={"row": "Range"}), ("Range", "col")),
    ],
)
def test_positions_are_guessed_only_as_a_pair_that_maps_the_field(change, expected):
    roles = gx.Trial(change(series())).roles
    assert (roles.get("row"), roles.get("column")) == expected


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"site": "loc", "year": "loc"}, "'loc' can't be both"),
        ({"row": "row", "column": "row"}, "'row' can't be both the row and the column"),
        ({"block": "rep", "subblock": ["row", "col"]}, "The subblock is one column"),
    ],
)
def test_roles_that_conflict(roles, message):
    with pytest.raises(gx.InputError, match=message):
        gx.Trial(series(), genotype="gen", **roles)


SERIES = programmes.series(years=[2023]).drop(columns=["year", "row", "col"])
NUMBERS = SERIES["gen"].astype("category").cat.codes.astype(int) + 1
RENUMBERED = SERIES.groupby(["site", "gen"], sort=False).ngroup() % 12 + 1


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"entry": NUMBERS, "name": SERIES["gen"]}, "name"),
        ({"ENTRY_NO": RENUMBERED, "GID": NUMBERS + 7000, "DESIGNATION": SERIES["gen"]}, "DESIGNATION"),
        ({"genotype": RENUMBERED, "name": SERIES["gen"]}, "name"),
        ({"genotype": NUMBERS, "name": SERIES["gen"]}, "genotype"),
        ({"entry": "E" + RENUMBERED.astype(str), "Pedigree": SERIES["gen"]}, "Pedigree"),
        ({"entry": NUMBERS, "Pedigree": SERIES["gen"].replace("G2", "G1")}, "entry"),  # sister lines
        ({"entry": RENUMBERED, "GID": NUMBERS + 7000}, "GID"),
        ({"entry": NUMBERS, "name": "Farm " + SERIES["site"]}, "entry"),
        ({"gen": np.where(NUMBERS < 5, "F5", "F6"), "line": SERIES["gen"]}, "line"),
        ({"variety": "", "line": SERIES["gen"]}, "line"),
        ({"id": SERIES.index, "treatment": SERIES["gen"]}, "treatment"),
        ({"id": SERIES.index % 36, "treatment": SERIES["gen"]}, "treatment"),
        ({"id": SERIES["gen"]}, "id"),
    ],
)
def test_the_cells_choose_among_columns_of_genotypes(columns, expected):
    assert gx.Trial(SERIES.drop(columns="gen").assign(**columns)).roles["genotype"] == expected


def test_entries_that_are_numbered_afresh_beside_an_unknown_column_are_asked_about():
    with pytest.raises(gx.InputError, match="'entry', 'Odmiana' could each be the genotype"):
        gx.Trial(SERIES.rename(columns={"gen": "Odmiana"}).assign(entry=RENUMBERED))


@pytest.mark.parametrize(
    "data",
    [
        programmes.series(years=[2023]),
        SERIES,
        SERIES.drop(columns="rep"),
        SERIES.query("rep == 1").drop(columns="rep"),
        SERIES.assign(gen=SERIES["gen"].where(SERIES["gen"] < "G2", SERIES["gen"] + SERIES["site"])),
    ],
    ids=["positions", "means", "means with no blocks", "a table of means", "entries"],
)
def test_a_column_that_divides_the_plots_into_fields_is_the_environment(data):
    shuffled = data.sample(frac=1, random_state=1).rename(columns={"site": "Miejsce"})
    assert gx.Trial(shuffled).roles["environment"] == "Miejsce"
    assert "environment" not in gx.Trial(shuffled, environment="none").roles


def test_a_column_that_numbers_complete_sets_of_genotypes_is_the_block():
    data = SERIES.rename(columns={"rep": "Pow"})
    assert gx.Trial(data.assign(**{"yield": data["yield"] + 3 * data["Pow"]})).roles["block"] == "Pow"


def test_a_factorial_has_several_columns_of_treatments():
    levels = itertools.product([0, 120], ["yes", "no"])
    data = pd.concat(SERIES.assign(nitrogen=rate, fungicide=sprayed) for rate, sprayed in levels)
    assert book_of(gx.Trial(data)).plots("yield")["treatment"].nunique() == 4


def test_a_replicate_may_count_the_checks_in_one_trial_of_a_series():
    lines = [(block, f"L{block}{line}") for block in (1, 2, 3) for line in range(8)]
    rows = [(1, *line) for line in lines] + [(block, block, "Check") for block in (1, 2, 3)]
    augmented = pd.DataFrame(rows, columns=["rep", "block", "gen"]).assign(site="D", **{"yield": np.arange(27.0)})
    plots = book_of(gx.Trial(pd.concat([SERIES.assign(block=NUMBERS % 3), augmented]))).plots("yield")
    units = plots.groupby("environment", observed=True)[["block", "subblock"]].nunique()
    assert units.loc[["A", "D"]].to_numpy().tolist() == [[3, 9], [1, 3]]


def test_rows_of_a_plot_that_follow_each_other_are_its_samples():
    samples = SERIES.loc[SERIES.index.repeat(2)].assign(**{"yield": lambda d: d["yield"] + [-1, 1] * len(SERIES)})
    assert book_of(gx.Trial(samples)).plots("yield")["y"].tolist() == pytest.approx(SERIES["yield"].tolist())
    assert len(book_of(gx.Trial(samples, plot="none")).plots("yield")) == len(samples)


def test_treatments_are_not_the_genotypes_beside_a_larger_unknown_factor():
    with pytest.raises(gx.InputError, match="'treatment', 'BRISONr' could each be the genotype"):
        gx.Trial(SERIES.rename(columns={"site": "treatment", "gen": "BRISONr"}))

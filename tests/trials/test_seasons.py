"""Years and seasons: their order, and those that an environment's label holds."""

import itertools

import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx
from gxebridge.trials.seasons import chronology
from gxebridge.trials.trial import book_of, with_data

CASES = TESTS / "cases"


def trial_in(environments, header="env", **roles):
    rows = [(*plot, i**1.5) for i, plot in enumerate(itertools.product(environments, "ABC"))]
    return gx.Trial(pd.DataFrame(rows, columns=[header, "gen", "yield"]), **roles)


def levels(trial, role):
    plots = book_of(trial).plots("yield", also=["site", "year"])
    return list(plots[role].cat.categories) if role in plots else None


@pytest.mark.quick
@pytest.mark.parametrize(
    "series",
    [
        "98/99, 99/00, 00/01, 01/02",
        "2019/20, 2020-21, 21/22, 2022_2023",
        "98, 99, 0, 1",
        "1999, 00, 2001",
        "Y1, Y2, Y10",
        "Fall 2022, Spring 2023, Summer 2023, Fall 2023",
        "Fall 22, Spring 23, Fall 23",
        "Winter 2020, Spring 2021, Winter 2021/22, Spring 2022",
        "Kharif 2021, Rabi 2021-22, Kharif 2022",
        "2021B, 2022A, 2022B",
        "2022-2, 2022-10, 2023-1",
        "May 2022, Oct 2022, Feb 2023",
        "first, second, third",
        "Safra 2021/22, Safrinha 2022, Safra 2022/23",
    ],
)
def test_seasons_come_in_the_order_of_time(series):
    in_order = series.split(", ")
    for labels in (in_order[::-1], sorted(in_order)):
        assert levels(trial_in(labels, "year"), "year") == in_order
        assert not chronology(labels).unclear


@pytest.mark.parametrize(
    ("series", "unclear"),
    [
        ("wet, dry", "wet, dry"),
        ("2021 wet, 2022 wet, 2022 dry", "2022 wet, 2022 dry"),
        ("Winter 2022, Spring 2022", "Winter 2022, Spring 2022"),
        ("2022, last year", "2022, last year"),
    ],
)
def test_an_order_that_the_labels_do_not_give_is_known_to_be_unclear(series, unclear):
    assert chronology(series.split(", ")).unclear == [unclear.split(", ")]


@pytest.mark.parametrize(
    ("environments", "sites", "years"),
    [
        ("A_2023, A_2024, B_2023", "A, B", "2023, 2024"),
        ("2023 Hill Farm, 2023 Vale", "Hill Farm, Vale", "2023"),
        ("NYH1-2021, NYH2-2021, NYH1-2022", "NYH1, NYH2", "2021, 2022"),
        ("Vale 99/00, Vale 00/01, Hill 00/01", "Hill, Vale", "99/00, 00/01"),
        ("Ames99, Ames00, Boone00", "Ames, Boone", "99, 00"),
        ("Hancock15, Hancock16", "Hancock", "15, 16"),
    ],
)
@pytest.mark.parametrize("roles", [{}, {"genotype": "gen", "environment": "env"}])
def test_labels_hold_the_site_and_the_year(environments, sites, years, roles):
    trial = trial_in(environments.split(", "), **roles)
    assert (levels(trial, "site"), levels(trial, "year")) == (sites.split(", "), years.split(", "))
    assert list(trial.data) == ["env", "gen", "yield"]
    for again in (gx.Trial(trial.data, **trial.roles), with_data(trial, trial.data)):
        assert (levels(again, "site"), levels(again, "year")) == (levels(trial, "site"), levels(trial, "year"))


@pytest.mark.quick
@pytest.mark.parametrize(
    "environments", ["E11, E12, E13", "Site11, Site12", "Ames01, Ames02, Boone01", "A_2023, B", "Ames12, Boone15"]
)
def test_other_numbers_are_no_years(environments):
    assert levels(trial_in(environments.split(", ")), "year") is None


def test_a_year_in_the_labels_can_be_ruled_out():
    assert levels(trial_in(["A_2023", "A_2024"], year="none"), "year") is None


def test_a_stated_environment_gets_the_year_that_describes_it():
    data = trial_in(["E1", "E2", "E3"]).data.assign(year=[2021] * 3 + [2022] * 6)
    assert levels(gx.Trial(data, genotype="gen", environment="env"), "year") == ["2021", "2022"]


def test_years_in_labels_give_the_plots_of_a_year_column():
    data = pd.read_csv(CASES / "year_in_label.csv")
    in_columns = data.drop(columns="env").assign(site=data["env"].str[0], year=data["env"].str[2:])
    trials = (gx.Trial.read(CASES / "year_in_label.csv"), gx.Trial(in_columns))
    found, expected = (book_of(trial).plots("yield", also=["site", "year"]) for trial in trials)
    for role in expected.columns.drop("y"):
        assert found[role].cat.codes.equals(expected[role].cat.codes)


@pytest.mark.parametrize("name", ["years_long", "years_short", "years_mixed", "years_named_seasons"])
def test_an_entry_that_left_the_series_is_not_current(name):
    run = {"sensitivity": False, "seed": 1, "sampling": gx.Sampling(ess=200), "backend": "pymc"}
    result = gx.recommend(gx.Trial.read(CASES / f"{name}.csv"), "yield", check="Check", residual="pooled", **run)
    assert result.tables["decisions"].set_index("genotype")["decision"]["Old"] == "not current"


@pytest.mark.parametrize("seasons", [["2021B", "2022A"], ["Fall 22", "Spring 23"], ["98/99", "99/00"]])
def test_a_column_of_seasons_has_the_role_of_the_year(seasons):
    assert levels(trial_in(seasons[::-1], "season"), "year") == seasons

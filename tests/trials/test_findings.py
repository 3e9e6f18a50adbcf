"""Each kind of finding has its outcome, whatever the file, and sound data of the same look have none."""

import re

import deserves
import numpy as np
import pandas as pd
import pytest
from places import TESTS
from programmes import series
from sheets import saved, text

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.checks import findings
from gxebridge.trials.checks.examination import examine
from gxebridge.trials.trial import book_of

CASES = TESTS / "cases"
MAPPED = series()
CLEAN = MAPPED.drop(columns=["row", "col"])
B_2023 = "site == 'B' and year == 2023"


def changed(where, data=CLEAN, **columns):
    """Each column takes a value, or a function of the table, in the rows of a query or of a list."""
    data = data.copy()
    rows = data.eval(where).to_numpy() if isinstance(where, str) else data.index.isin(where)
    for name, new in columns.items():
        name = name.replace("y_", "yield")
        data[name] = data[name].astype(object).mask(rows, new(data) if callable(new) else new).infer_objects()
    return data


def pasted(source, target, data=CLEAN, by="gen"):
    """The values of some plots in place of others': genotype by genotype, or in the order of the rows."""
    data = data.sort_values(["rep", "gen"], kind="stable") if by == "gen" else data.copy()
    data.loc[data.eval(target), "yield"] = data.query(source)["yield"].to_numpy()
    return data.sort_index()


def found(data, **roles):
    return examine(book_of(gx.Trial(data, **roles)), ["yield"], ["year"])


def kinds(data, **roles):
    return sorted({finding.kind for finding in found(data, **roles)})


def plots(data, **roles):
    return book_of(gx.Trial(data, **roles)).plots("yield", also=["site", "year", "row", "column"])


SEASONS = CLEAN.replace({"year": {2022: "2022 wet", 2023: "2022 dry"}})
COPIED_YEAR = pasted("year == 2022", "year == 2023")
STOPS = {
    "a site in kg": ("units", changed("site == 'B'", y_=lambda d: d["yield"] * 1000), "'B / 2022', 'B / 2023'"),
    "a year in t": ("units", changed("year == 2023", y_=lambda d: d["yield"] / 1000), "rows: "),
    "a field in t among dt": ("units", changed(B_2023, y_=lambda d: d["yield"] / 10), "'B / 2023'"),
    "a block in kg": ("units", changed(B_2023 + " and rep == 2", y_=lambda d: d["yield"] * 100), "'B / 2023' .12 rows"),
    "a genotype in kg": ("units", changed("gen == 'G2'", y_=lambda d: d["yield"] * 1000), "18 rows"),
    "pasted scores": (
        "copies",
        pasted("year == 2022", "year == 2023", changed("rep > 0", y_=lambda d: d["yield"] // 2)),
        "'A / 2023'",
    ),
    "zeros among sites that differ": (
        "lost",
        changed([50, 90], changed("site == 'A'", y_=lambda d: d["yield"] / 4), y_=0),
        "rows 50, 90",
    ),
    "a code of our own": ("lost", changed([5, 9], y_=888), "888 in rows 5, 9"),
    "a pasted year": ("copies", COPIED_YEAR, "'A / 2022' and 'A / 2023'"),
    "a pasted year with some plots mended": ("copies", changed(range(0, 216, 9), COPIED_YEAR, y_=47.77), "'A / 2023'"),
    "a site pasted in the rows' order": ("copies", pasted("site == 'A'", "site == 'C'", by="row"), "'C / 2022'"),
    "a pasted block": ("copies", pasted(B_2023 + " and rep == 1", B_2023 + " and rep == 3"), "'B / 2023 / 3'"),
    "rows pasted twice": ("copies", pd.concat([CLEAN, CLEAN.query(B_2023)], ignore_index=True), "in 'B / 2023'"),
    "means for replicates": (
        "copies",
        changed(B_2023, y_=lambda d: d.groupby(["site", "year", "gen"])["yield"].transform("mean")),
        "agree exactly in 'B / 2023'",
    ),
    "a field of zeros": ("constant", changed(B_2023, y_=0), r"'B / 2023' \(0\)"),
    "a field of one value": ("constant", changed(B_2023, y_=50.0), r"'B / 2023' \(50\)"),
    "a few zeros": ("lost", changed([3, 40, 77], y_=0), "0 in rows 3, 40, 77"),
    "many zeros": ("lost", changed(range(0, 216, 5), y_=0), "0 in 44 rows"),
    "999 among thousands": (
        "lost",
        changed([5], changed("rep > 0", y_=lambda d: d["yield"] * 100), y_=999),
        "999 in row 5",
    ),
    "a mistyped year": ("strays", changed([7], year=2032), "year '2032' is only in row 7"),
    "a year dragged down": ("strays", changed(range(3), year=lambda d: d.index + 2024), "rows 0, 1, 2"),
    "an entry in a year of its own": ("strays", changed("gen == 'G1' and year == 2023", year=2024), "year '2024'"),
    "9999 just above the rest": (
        "lost",
        changed([5], changed("rep > 0", y_=lambda d: d["yield"] + 9930), y_=9999),
        "9999",
    ),
    "one of two sites in dt": ("units", changed("site == 'B'", CLEAN[:72], y_=lambda d: d["yield"] * 10), "'B'"),
    "a mistyped site": ("strays", changed([7, 8], site="V"), "site 'V' is only in rows 7, 8"),
    "a block in the next year": ("strays", changed(B_2023 + " and rep == 3", year=2024), "'2024' is only in 12 rows"),
    "seasons in no order": ("seasons", SEASONS.query("gen != 'G3' or year == '2022 dry'"), "'2022 wet', '2022 dry'"),
    "a lost column of sites": ("repeats", CLEAN.drop(columns="site"), "No other column tells them apart.*--plot rep"),
    "twins among twins": (
        "names",
        changed("gen == 'G2' and year == 2023", CLEAN.replace("G5", "g1"), gen="g2"),
        "'g2'",
    ),
}


@pytest.mark.parametrize("name", STOPS)
def test_two_readings_stop_an_analysis_until_they_are_accepted(name):
    kind, data, place = STOPS[name]
    stops = findings.with_outcome(found(data), findings.Outcome.STOP)
    assert {stop.kind for stop in stops} == {kind}
    assert re.search(place, str(stops[0]))
    assert not findings.with_outcome(found(data, accept=[kind]), findings.Outcome.STOP)


def scores(seed, spread):
    return np.clip(np.round((series(seed)["yield"] - 50) / spread + 4), 1, 9)


RNG = np.random.default_rng(1)
SOUND = {
    "clean": CLEAN,
    "with positions": MAPPED,
    "a site that yields a quarter": changed("site == 'B'", y_=lambda d: d["yield"] / 4),
    "a dry treatment that yields a tenth": pd.concat(
        [
            CLEAN.assign(treatment="wet"),
            CLEAN.assign(treatment="dry", **{"yield": series(1)["yield"] / 10}),
        ]
    ),
    "counts": CLEAN.assign(**{"yield": RNG.poisson(1.5, 216)}),
    "yes or no": CLEAN.assign(**{"yield": RNG.integers(0, 2, 216)}),
    "heritable scores": CLEAN.assign(**{"yield": scores(0, 3)}),
    "differences from the mean": CLEAN.assign(**{"yield": (CLEAN["yield"] - 50).round()}),
    "a real 99": CLEAN.assign(**{"yield": (CLEAN["yield"] + 45).round()}),
    "a small last year": pd.concat(
        [CLEAN, series(1, sites="A", years=[2024], genotypes=4).drop(columns=["row", "col"])]
    ),
    "seasons in no order, with the same entries": SEASONS,
    "names that differ in case and meet": CLEAN.replace("G5", "g1"),
    "a wheat called Guard": CLEAN.replace("G5", "Guard"),
    "a check twice in every block": CLEAN.replace("G5", "Check"),
    "a maturity group": CLEAN.assign(group=np.where(CLEAN["gen"] < "G4", "early", "late")),
    "a score beside the trait": CLEAN.assign(vigour=scores(0, 6), lodged=np.where(CLEAN["yield"] > 52, "yes", "no")),
    "days in a column called cycle": CLEAN.assign(cycle=RNG.integers(110, 125, 216)),
    "a trial of the series with no blocks": changed(B_2023, rep=np.nan).drop_duplicates(["site", "year", "rep", "gen"]),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_data_draw_no_finding(name):
    assert found(SOUND[name]) == []
    assert gx.Trial(SOUND[name]).roles["environment"] == ["site", "year"]


@pytest.mark.parametrize("code", [-9, -99, -999.9, 999, 9999.99])
@pytest.mark.parametrize("kind", [float, str])
def test_a_code_is_a_lost_plot(code, kind):
    data = changed(range(0, 216, 4), y_=code).astype({"yield": kind})
    pd.testing.assert_frame_equal(plots(data), plots(changed(range(0, 216, 4), y_=np.nan)))
    assert kinds(data) == ["codes"]


def test_a_code_is_not_averaged_with_the_plants_of_its_plot():
    plants = pd.concat([CLEAN.assign(plant=1), CLEAN.assign(plant=2, **{"yield": -9})])
    assert plots(plants)["y"].tolist() == CLEAN["yield"].tolist()


@pytest.mark.parametrize(
    ("column", "usual", "slip"),
    [
        ("gen", "G1", "g1"),
        ("gen", "G1", "G 1"),
        ("gen", "G1", "G-01"),
        ("gen", "Check", "CHÉCK"),
        ("site", "B", "b."),
        ("rep", 2, "2.0"),
    ],
)
@pytest.mark.parametrize("where", ["year == 2023", "index < 80"])
def test_two_spellings_that_never_meet_are_one(column, usual, slip, where):
    data = changed(f"{column} == {usual!r} and {where}", **{column: slip})
    pd.testing.assert_frame_equal(plots(data), plots(CLEAN))
    assert kinds(data) == ["spelling"]
    assert slip in set(gx.Trial(data, accept="spelling").data[column])


def test_two_spellings_of_a_season_are_one():
    data = changed("site == 'A' and year == '2023/24'", CLEAN.replace({2022: "2022/23", 2023: "2023/24"}), year="23-24")
    assert list(plots(data)["year"].cat.categories) == ["2022/23", "2023/24"]


@pytest.mark.parametrize(
    "marks",
    [
        {"gen": "FILLER"},
        {"gen": "Border 2"},
        {"gen": "fill", "rep": np.nan},
        {"gen": "Guard row"},
        {"gen": "G3", "entryType": "filler"},
        {"gen": "G3", "Plot Discarded": "Yes"},
    ],
)
def test_fillers_and_borders_are_left_out(marks):
    data = pd.concat([CLEAN, CLEAN[::20].assign(**marks)], ignore_index=True)
    assert plots(data)[["genotype", "y"]].equals(plots(CLEAN)[["genotype", "y"]])
    assert kinds(data) == ["fillers"]


@pytest.mark.parametrize("position", [{"col": 2}, {"col": 44}, {"row": "?3x"}, {"row": -99}])
def test_a_bad_position_costs_only_its_plot(position):
    data = changed([0], MAPPED, **position)
    known = plots(data).dropna()
    pd.testing.assert_frame_equal(known, plots(MAPPED).loc[known.index])
    assert (0 in known.index, len(known) >= 214, kinds(data)) == (False, True, ["positions"])


@pytest.mark.quick
@pytest.mark.parametrize("where", ["site != ''", B_2023])
@pytest.mark.parametrize("names", [{}, {"row": "col", "col": "row"}])
def test_positions_may_start_again_in_each_block(where, names):
    mapped = series(genotypes=16)
    data = changed(where, mapped, row=lambda d: (d["row"] - 1) % 2 + 1)
    pd.testing.assert_frame_equal(plots(data.rename(columns=names)), plots(mapped.rename(columns=names)))


@pytest.mark.quick
def test_a_field_with_no_map_costs_the_others_nothing():
    data = changed(B_2023, MAPPED, row=1, col=1)
    pd.testing.assert_frame_equal(plots(data).dropna(), plots(MAPPED).query("environment != 'B / 2023'"))
    assert kinds(data) == ["unmapped"]


@deserves.UNEQUAL_ERRORS
@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        (changed([4], y_=500.0), "outliers", r"500 in row 4 \(Check, A / 2022\)"),
        (changed([4], gen=CLEAN["gen"][5]), "duplicates", r"within a block \(row 5\)"),
        (changed([4], rep="NA"), "labels", r"block 'NA' \(row 4\) counts as a label"),
        (CLEAN.replace("G1", "2021-10-01"), "labels", "made a date"),
        (changed(B_2023, SOUND["counts"], y_=0), "uniform", r"same value in 'B / 2023' \(0\)"),
        (changed("gen == 'G1'", y_=np.nan), "untested", "no values for the genotypes 'G1'"),
    ],
)
def test_what_only_limits_the_answer_is_a_warning(data, kind, message):
    assert kinds(data) == [kind]
    with pytest.warns(gx.GxEWarning, match=message):
        gx.anova(gx.Trial(data), "yield", backend="pymc")


@pytest.mark.quick
@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ([*CLEAN[:36].to_numpy().tolist(), ["A", 2022, 1, "Mean", 7.5], *CLEAN[36:].to_numpy().tolist()], "margins"),
        ([*CLEAN[:36].to_numpy().tolist(), [*CLEAN.columns[:4], "kg"], *CLEAN[36:].to_numpy().tolist()], "tables"),
    ],
)
def test_a_doubt_about_the_file_stops_an_analysis(rows, kind, tmp_path):
    path = saved(text([list(CLEAN), *rows]), tmp_path)
    with pytest.raises(gx.InputError, match=f"38.*--accept {kind}"):
        gx.anova(gx.Trial.read(path), "yield", backend="pymc")
    assert main(["read", str(path), "--accept", kind]) == 0


def test_a_pasted_trait_stops_only_an_analysis_of_both():
    trial = gx.Trial(CLEAN.assign(height=CLEAN["yield"]))
    with pytest.raises(gx.InputError, match="'yield', 'height' have the same value in every plot"):
        gx.anova(trial, ["yield", "height"], backend="pymc")
    assert not any("same value" in note for note in gx.anova(trial, "yield", backend="pymc").notes)


@pytest.mark.parametrize("name", ["anova", "ammi", "bisegmented", "blup", "interactions", "recommend"])
def test_every_analysis_stops_before_it_needs_a_backend(name, no_r):
    with pytest.raises(gx.InputError, match=r"same value in 'E1' \(5\).*--accept constant"):
        getattr(gx, name)(gx.Trial.read(CASES / "constenv.csv"), "yield", backend="r")


def test_replicates_that_are_all_copies_give_no_error_to_test_against():
    with pytest.raises(gx.InputError, match="no error to test against"):
        gx.anova(gx.Trial.read(CASES / "identical.csv", accept="copies"), "yield", backend="pymc")


@deserves.UNEQUAL_ERRORS
def test_all_the_stops_come_at_once_and_the_result_says_what_was_accepted():
    data = changed([3, 40], STOPS["a site in kg"][1], y_=0)
    with pytest.raises(gx.InputError, match=r"--accept units .*\n.*--accept lost"):
        gx.anova(gx.Trial(data), "yield", backend="pymc")
    notes = gx.anova(gx.Trial(data, accept=["units", "lost"]), "yield", backend="pymc").notes
    assert any(note.startswith("Accepted as meant (units): yield: the values in 'B / 2022'") for note in notes)
    with pytest.raises(gx.InputError, match="accept must be one of"):
        gx.Trial(data, accept="everything")


def test_a_batch_stops_job_by_job_and_takes_accept(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("gxebridge.report.output.render", lambda result: result.conclusion)
    STOPS["a field in t among dt"][1].to_csv(tmp_path / "trial.csv", index=False)
    command = ["anova", str(tmp_path / "trial.csv"), "--by=year", "--backend=pymc", f"--out={tmp_path / 'out'}"]
    assert main(command) == 2
    assert "1 done, 1 failed" in capsys.readouterr().out
    assert main([*command, "--accept=units"]) == 0


def test_the_manual_has_every_kind_under_its_outcome():
    page = (TESTS.parent / "docs" / "reading.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `(\w+)` \| (Note|Stop|Warning) \|", page, re.MULTILINE))
    assert listed == {kind: outcome.name.capitalize() for kind, outcome in findings._OUTCOMES.items()}

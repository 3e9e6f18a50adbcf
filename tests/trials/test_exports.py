"""One simulated series, in the layouts of Breedbase, BrAPI and Field Book. Each must give the same plots."""

import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sheets import saved, text

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.trial import book_of

YIELD, HEIGHT = "Grain yield - kg/ha|CO_321:0001218", "Plant height - cm|CO_321:0001301"


def simulated():
    rng = np.random.default_rng(1)
    rows = itertools.product([2023, 2024], ["Hill", "Vale"], [1, 2], ["Old", "L1", "L2", "L3", "L4"])
    plots = pd.DataFrame(rows, columns=["year", "site", "rep", "gen"])
    merit = pd.factorize(plots["gen"])[0]
    return plots.assign(
        study=plots["site"] + plots["year"].astype(str),
        unit=9000 + plots.index,
        plot=100 * plots["rep"] + merit + 1,
        column=merit + 1,
        grain=(4000 + 200 * merit + rng.normal(0, 150, len(plots))).round(1),
        height=(80 + 3 * merit + rng.normal(0, 3, len(plots))).round(),
    )


PLOTS = simulated()
FIELD = PLOTS[PLOTS["study"] == "Hill2023"]


def breedbase():
    columns = {"studyYear": PLOTS["year"], "programDbId": 7, "programName": "Wheat"}
    columns |= {"studyDbId": pd.factorize(PLOTS["study"])[0] + 50, "studyName": PLOTS["study"], "studyDesign": "RCBD"}
    columns |= {"plotWidth": 1.5, "plotLength": 4, "fieldSize": 0.2, "plantingDate": "2023-April-19"}
    columns |= {"locationDbId": pd.factorize(PLOTS["site"])[0] + 3, "locationName": PLOTS["site"]}
    columns |= {"germplasmDbId": PLOTS["column"] + 700, "germplasmName": PLOTS["gen"], "germplasmSynonyms": ""}
    columns |= {"observationLevel": "plot", "observationUnitDbId": PLOTS["unit"]}
    columns |= {"observationUnitName": "u" + PLOTS["unit"].astype(str), "replicate": PLOTS["rep"]}
    columns |= {"blockNumber": PLOTS["rep"], "plotNumber": PLOTS["plot"], "rowNumber": PLOTS["rep"]}
    columns |= {"colNumber": PLOTS["column"], "entryType": np.where(PLOTS["gen"] == "Old", "check", "test")}
    columns |= {"plantNumber": "", "plantedSeedlotCurrentCount": 300}
    return pd.DataFrame(columns | {YIELD: PLOTS["grain"], HEIGHT: PLOTS["height"], "notes": ""})


def download(table):
    return '"Date of Download: 2024-12-05_17:30:58"\n"Search Parameters: Data Level:all"\n\n' + table.to_csv(
        index=False
    )


def with_plants(table):
    """Height is measured on two plants of each plot. The plot's own yield goes before that of a plant."""
    plants = [
        table.assign(
            observationLevel="plant", plantNumber=n, observationUnitDbId=table["observationUnitDbId"] + 100 * n
        )
        .assign(observationUnitName=table["observationUnitName"] + f"_plant_{n}", rowNumber="", colNumber="")
        .assign(**{YIELD: 12.5, HEIGHT: table[HEIGHT] + shift})
        for n, shift in ((1, -2), (2, 2))
    ]
    return pd.concat([*plants, table.assign(**{HEIGHT: np.nan})])


def brapi_rows():
    """The header and rows of /observations/table: a row for each time that a unit was observed."""
    header = "observationTimeStamp observationUnitDbId observationUnitName studyDbId studyName germplasmDbId"
    header += " germplasmName positionCoordinateX positionCoordinateY year plot block entry rep"
    rows = []
    for p in PLOTS.itertuples():
        unit = [f"f{p.unit}", f"Plot {p.unit}", f"s{p.study}", p.study, f"g{p.column}", p.gen, p.column, p.rep]
        unit += [p.year, f"Plot_{p.plot}", f"Block_{p.rep}", f"Entry_{p.column}", f"Rep_{p.rep}"]
        rows += [["2024-06-10T18:13:27.223Z", *unit, "", p.height], ["2024-08-02T09:00:00.000Z", *unit, p.grain, ""]]
    return header.split(), rows


def brapi_csv():
    header, rows = brapi_rows()
    return text([[*header, "f959a77d", "8341"], [*[""] * len(header), "Grain yield", "Plant height"], *rows])


def brapi_json(pages=1):
    header, rows = brapi_rows()
    variables = [
        {"observationVariableDbId": "1", "observationVariableName": n} for n in ("Grain yield", "Plant height")
    ]
    table = {"headerRow": header, "observationVariables": variables, "data": [list(map(str, row)) for row in rows]}
    return json.dumps({"metadata": {"pagination": {"totalPages": pages}}, "result": table}, indent=1)


def observations(plots=PLOTS):
    return plots.rename(columns={"grain": "Grain yield", "height": "Plant height"}).melt(
        [*plots.columns.drop(["grain", "height"])], var_name="trait"
    )


def brapi_observations():
    names = {"study": "studyName", "gen": "germplasmName", "unit": "observationUnitDbId", "rep": "replicate"}
    table = observations().rename(columns=names | {"trait": "observationVariableName"})
    table["observationVariableDbId"] = pd.factorize(table["observationVariableName"])[0]
    return table.assign(observationDbId=table.index, collector="ab").to_csv(index=False)


def field_book_table():
    names = {"unit": "plot_id", "gen": "seed_name", "grain": "Grain yield", "height": "Plant height"}
    return FIELD.drop(columns=["year", "site", "study"]).rename(columns=names)


def field_book_database(plots=FIELD):
    table = observations(plots.drop(columns=["year", "study"])).rename(columns={"unit": "plot_id", "site": "location"})
    stamps = [f"2024-06-10 11:{i % 60:02}:45.379-05:00" for i in table.index]
    taken = pd.DataFrame({"timestamp": stamps, "person": " ", "location": "42.4 ; -76.4" + table.index.astype(str)})
    return pd.concat([table, taken.assign(number=1, attached_photo="", device_name="tablet")], axis=1)


STAMPED = breedbase().assign(**{YIELD: PLOTS["grain"].astype(str) + ",2024-08-02 09:00:00"})
EXPORTS = {
    "Breedbase": (download(breedbase()), PLOTS),
    "Breedbase in lower case": (
        breedbase().rename(columns=lambda name: name if "|" in name else name.lower()).to_csv(index=False),
        PLOTS,
    ),
    "Breedbase with plants": (download(with_plants(breedbase())), PLOTS),
    "Breedbase with time stamps": (download(STAMPED), PLOTS),
    "BrAPI table": (brapi_csv(), PLOTS),
    "BrAPI table in JSON": (brapi_json(), PLOTS),
    "BrAPI observations": (brapi_observations(), PLOTS),
    "Field Book table": (field_book_table().to_csv(index=False), FIELD),
    "Field Book database": (field_book_database().to_csv(index=False), FIELD),
    "Field Book database of several fields": (field_book_database(PLOTS[:20]).to_csv(index=False), PLOTS[:20]),
    "observations with decimal commas": (observations().drop(columns="unit").to_csv(sep=";", decimal=","), PLOTS),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_flags(name, tmp_path, capsys):
    content, expected = EXPORTS[name]
    path = saved(content, tmp_path)
    book = book_of(gx.Trial.read(path))
    for trait, column in (("grain yield", "grain"), ("plant height", "height")):
        plots = book.plots(trait)
        assert plots["y"].tolist() == expected[column].tolist()
        assert plots["genotype"].tolist() == expected["gen"].tolist()
        assert plots["block"].nunique() == 2 * expected["study"].nunique()
    assert main(["read", str(path)]) == 0
    shown = capsys.readouterr().out.split("\n\n")
    assert [line[:11] for line in shown[1].splitlines()[1:]] == ["Grain yield", "Plant heigh"]  # and no identifier
    assert shown[2] == "Nothing looks wrong.\n"


@pytest.mark.quick
@pytest.mark.parametrize("table", [breedbase(), with_plants(breedbase())])
def test_breedbases_roles(table, tmp_path):
    for trial in (gx.Trial.read(saved(download(table), tmp_path)), gx.Trial(table)):
        plots = book_of(trial).plots("CO_321:0001218", also=["site", "year", "row", "column"])
        expected = PLOTS[["site", "year", "rep", "column"]].astype({"year": str})
        assert plots[["site", "year", "row", "column"]].to_numpy().tolist() == expected.to_numpy().tolist()
        assert trial.roles["plot"] == "plotNumber"


@pytest.mark.parametrize(("check", "expected"), [(None, ["Old"]), ("L1", ["L1"]), ("none", []), ([], [])])
def test_the_checks_are_those_that_the_file_marks(check, expected):
    result = gx.select(gx.Trial(breedbase()), [YIELD, HEIGHT], check=check, backend="pymc")
    assert (result.provenance["options"]["check"], result.provenance["options"]["model"]) == (expected, "sites")


def test_recommend_and_its_batches_take_the_files_checks(tmp_path, monkeypatch):
    monkeypatch.setattr("gxebridge.report.output.render", lambda result: result.conclusion)
    run = {"sampling": gx.Sampling(ess=50), "seed": 1, "backend": "pymc", "options": {"sensitivity": False}}
    gx.run_many("recommend", gx.Trial(with_plants(breedbase())), "grain yield", out=tmp_path, **run)
    result = gx.load(next(tmp_path.rglob("result.gxe")))
    assert (result.provenance["options"]["check"], result.provenance["data"]["rows"]) == (["Old"], 40)


def again(day):
    table = field_book_database()
    later = table[table["trait"] == "Plant height"].assign(value=lambda t: t["value"] + 10, number=2, timestamp=day)
    return pd.concat([table, later]).to_csv(index=False)


def test_a_trait_taken_twice_on_one_day_is_averaged(tmp_path):
    data = gx.Trial.read(saved(again("2024-06-10 15:00:00"), tmp_path)).data
    assert data["Plant height"].tolist() == (FIELD["height"] + 5).tolist()


@pytest.mark.quick
def test_a_trait_taken_on_two_days_is_two_traits(tmp_path):
    path = saved(again("2024-07-01 15:00:00"), tmp_path)
    assert gx.Trial.read(path).data["Plant height (2024-07-01)"].tolist() == (FIELD["height"] + 10).tolist()
    with pytest.raises(gx.InputError, match=r"Choose one of 'Plant height \(2024-06-10\)'"):
        gx.Trial.read(path, trait="plant height")
    assert gx.Trial.read(path, plot="plot").data["Plant height"].tolist() == (FIELD["height"] + 5).tolist()


@pytest.mark.quick
def test_a_slip_in_one_observation_is_placed_and_spoils_no_other_trait(tmp_path):
    table = field_book_database().astype({"value": object})
    table.loc[12, "value"] = "8o"
    notes = table[:10].assign(trait="remarks", value="lodged, late")
    path = saved(pd.concat([table, notes]).to_csv(index=False), tmp_path)
    assert gx.Trial.read(path, trait="grain yield").data["remarks"].tolist() == ["lodged, late"] * 10
    with pytest.raises(gx.InputError, match=r"'Plant height'.* column H, row 14 has the text '8o'"):
        gx.Trial.read(path, trait="plant height")


def test_observations_with_no_plot_keep_their_replicates():
    trial = gx.Trial(observations()[["study", "gen", "trait", "value"]])
    assert trial.data["Plant height"].tolist() == PLOTS["height"].tolist()


def test_a_program_that_named_the_column_of_values_still_works(tmp_path):
    path = saved(observations(FIELD)[:10].to_csv(index=False), tmp_path)
    for trial in (gx.Trial.read(path), gx.Trial.read(path, trait="value")):
        assert book_of(trial).plots("value")["y"].tolist() == FIELD["grain"].tolist()


@pytest.mark.parametrize(("content", "message"), [(brapi_json(pages=3), "one page of 3"), ('{"a": 1}', "not a BrAPI")])
def test_json_that_is_no_whole_table(content, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        gx.Trial.read(saved(content, tmp_path))


@pytest.mark.quick
def test_the_csv_has_a_row_per_plot(tmp_path, capsys):
    assert main(["read", str(saved(download(with_plants(breedbase())), tmp_path)), "--csv"]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))[HEIGHT].tolist() == PLOTS["height"].tolist()


@pytest.mark.quick
@pytest.mark.parametrize("order", [1, -1])
def test_the_devices_location_is_no_site_wherever_its_column_stands(order, tmp_path):
    trial = gx.Trial.read(saved(field_book_database(PLOTS[:20]).iloc[:, ::order].to_csv(index=False), tmp_path))
    assert set(trial.data[trial.roles["site"]]) == {"Hill", "Vale"}
    assert (len(trial.data), "number" in trial.data) == (20, False)


def pages(size, **pagination):
    table = json.loads(brapi_json())["result"]
    for number, start in enumerate(range(0, len(table["data"]), size)):
        counts = {"currentPage": number, "pageSize": size, "totalCount": len(table["data"]), **pagination}
        yield json.dumps({"metadata": {"pagination": counts}, "result": table | {"data": table["data"][start:][:size]}})


@pytest.mark.parametrize("pagination", [{}, {"totalPages": 3}])
def test_pages_are_read_together_and_never_in_part(pagination, tmp_path):
    texts = list(pages(31, **pagination))
    paths = [tmp_path / f"page{number}.json" for number in range(3)]
    for path, content in zip(paths, texts, strict=True):
        path.write_text(content)
    for whole in (paths, [*paths[::-1], paths[0]], saved("\n".join(texts), tmp_path)):
        assert gx.Trial.read(whole).data["Grain yield"].tolist() == PLOTS["grain"].tolist()
    assert len(gx.Trial.read(saved(f"[{', '.join(texts)}]", tmp_path)).data) == 40
    assert main(["read", *map(str, paths)]) == 0
    for part in (paths[:1], paths[1:], [paths[0]] * 3):
        with pytest.raises(gx.InputError, match="--accept pages"):
            gx.Trial.read(part)
    assert len(gx.Trial.read(paths[0], accept=["pages"]).data) == 16


def test_only_pages_are_read_together(tmp_path):
    path = saved(download(breedbase()), tmp_path)
    with pytest.raises(gx.InputError, match="Only the pages of a BrAPI response"):
        gx.Trial.read([path, path])


def test_a_list_of_observations_in_json(tmp_path):
    records = pd.read_csv(io.StringIO(brapi_observations())).assign(season=[{"year": 1}] * 80).to_dict("records")
    trial = gx.Trial.read(saved(json.dumps({"metadata": {}, "result": {"data": records}}), tmp_path))
    assert trial.data["Grain yield"].tolist() == PLOTS["grain"].tolist()


@pytest.mark.quick
def test_two_downloads_are_joined_by_the_names_of_their_columns(tmp_path):
    first, second = breedbase()[:20], breedbase()[20:].iloc[:, ::-1].drop(columns=HEIGHT).assign(lodging=3)
    with pytest.warns(gx.GxEWarning, match="Not all the joined tables have"):
        trial = gx.Trial.read(saved(download(first) + download(second), tmp_path))
    assert trial.roles == gx.Trial(breedbase()).roles
    assert trial.data[YIELD].tolist() == PLOTS["grain"].tolist()
    assert trial.data[HEIGHT].dropna().tolist() == PLOTS["height"][:20].tolist()


def split_plots(marks):
    """Each plot has a subplot at either level of nitrogen. The high one yields 900 more."""
    table = breedbase()
    subplots = [
        table.assign(observationLevel="subplot", observationUnitDbId=table["observationUnitDbId"] + 100 * (1 + level))
        .assign(**{YIELD: table[YIELD] + 900 * level + table.index % 7 * level})
        .assign(**its_marks)
        for level, its_marks in enumerate(marks)
    ]
    return pd.concat([table.assign(**{YIELD: np.nan, HEIGHT: np.nan}), *subplots], ignore_index=True)


@pytest.mark.parametrize(
    ("marks", "levels"),
    [
        ([{"low": 1}, {"high": 1}], ["low", "high"]),
        ([{}, {"high": 1}], ["none", "high"]),
        ([{"ManagementFactor:low": 1}, {"ManagementFactor:high": 1}], ["low", "high"]),
        ([{"N|EXPERIMENT_TREATMENT:0000002": 0}, {"N|EXPERIMENT_TREATMENT:0000002": 120}], ["N 0", "N 120"]),
    ],
)
def test_the_subplots_of_a_split_plot_are_treatments(marks, levels, tmp_path):
    table = split_plots(marks)
    for content in (download(table), download(table.iloc[:, ::-1]), None):
        trial = gx.Trial.read(saved(content, tmp_path)) if content else gx.Trial(table)
        means = book_of(trial).plots(YIELD).groupby("treatment", observed=True)["y"].mean()
        assert means[levels].tolist() == pytest.approx(PLOTS["grain"].mean() + np.array([0, 902.875]))


def test_a_management_factor_of_whole_trials_is_no_treatment():
    table = breedbase().assign(irrigated=np.where(PLOTS["site"] == "Hill", 1, np.nan))
    assert "treatment" not in gx.Trial(table).roles


def test_each_site_has_rounds_of_its_own(tmp_path):
    first = field_book_database(PLOTS[:20]).query("trait == 'Plant height'")
    days = [np.repeat([hill, vale], 10) for hill, vale in (("06-01", "06-20"), ("06-10", "06-29"))]
    visits = [
        first.assign(value=first["value"] + 10 * i, timestamp="2024-" + day.astype(object))
        for i, day in enumerate(days)
    ]
    data = gx.Trial.read(saved(pd.concat(visits).to_csv(index=False), tmp_path)).data
    assert data["Plant height (round 2)"].tolist() == (PLOTS["height"][:20] + 10).tolist()


def test_a_trait_in_two_letter_cases_is_one():
    table = observations(FIELD)
    table.loc[0, "trait"] = "GRAIN YIELD"
    assert book_of(gx.Trial(table)).plots("grain yield")["y"].tolist() == FIELD["grain"].tolist()


NUMBER = pd.factorize(PLOTS["gen"])[0] + 1
PLACE = pd.factorize(PLOTS["site"])[0] + 1
OCCURRENCE = pd.factorize(PLOTS["study"])[0] + 1
AFRESH = (NUMBER + OCCURRENCE) % 5 + 1
CIMMYT = {"Trial name": "40 ESWYT", "Occ": OCCURRENCE, "Loc_no": PLACE + 19100, "Country": "MEXICO"}
CIMMYT |= {"Loc_desc": PLOTS["site"], "Cycle": PLOTS["year"], "Cid": 5000 + NUMBER // 2, "Sid": NUMBER}
CIMMYT |= {"Gen_name": PLOTS["gen"], "Gen_no": AFRESH, "Rep": PLOTS["rep"], "Sub_block": 1, "Plot": PLOTS["plot"]}
LAYOUTS = {
    "BMS": pd.DataFrame(
        {"TRIAL_INSTANCE": OCCURRENCE, "LOCATION_NAME": PLOTS["site"], "SEASON": PLOTS["year"], "ENTRY_TYPE": "T"}
        | {"GID": NUMBER + 900, "DESIGNATION": PLOTS["gen"], "ENTRY_NO": AFRESH, "CROSS": "-", "REP_NO": PLOTS["rep"]}
        | {"PLOT_NO": PLOTS["plot"], "FIELDMAP COLUMN": PLOTS["column"], "FIELDMAP RANGE": PLOTS["rep"]}
        | {"GRAIN_YIELD": PLOTS["grain"]}
    ),
    "CIMMYT's raw data": pd.concat(
        pd.DataFrame(CIMMYT | {"Trait no": number, "Trait name": name, "Value": PLOTS[column], "Unit": unit})
        for number, name, column, unit in ((1, "GRAIN_YIELD", "grain", "kg/ha"), (2, "PLANT_HEIGHT", "height", "cm"))
    ),
    "FielDHub": pd.DataFrame(
        {"ID": PLOTS.index + 1, "EXPT": "Expt1", "LOCATION": PLOTS["site"], "YEAR": PLOTS["year"]}
        | {"PLOT": PLOTS["plot"], "REP": PLOTS["rep"], "ENTRY": AFRESH, "TREATMENT": PLOTS["gen"]}
        | {"GRAIN_YIELD": PLOTS["grain"]}
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_layouts_of_other_programs(name, tmp_path, capsys):
    path = saved(LAYOUTS[name].to_csv(index=False, sep="\t"), tmp_path)
    plots = book_of(gx.Trial.read(path)).plots("GRAIN_YIELD", also=["site", "year"])
    expected = PLOTS[["gen", "site", "year", "grain"]].astype({"year": str})
    assert plots[["genotype", "site", "year", "y"]].to_numpy().tolist() == expected.to_numpy().tolist()
    assert plots[["environment", "block"]].nunique().tolist() == [4, 8]
    assert main(["read", str(path)]) == 0
    assert capsys.readouterr().out.endswith("Nothing looks wrong.\n")

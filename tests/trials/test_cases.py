"""Small made-up files that were once misread, with the answers that are right for them."""

import itertools

import deserves
import numpy as np
import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.trial import book_of

CASES = TESTS / "cases"
RUN = {"backend": "pymc"}


def case(name, **options):
    return gx.Trial.read(CASES / name, **options)


def table(name):
    return pd.read_csv(CASES / name)


def genotype_test(trial, trait):
    return gx.anova(trial, trait, **RUN).tables["anova"].set_index("source").loc["genotype"]


def warnings_of(data, trait="y", **roles):
    return " ".join(gx.anova(gx.Trial(data, **roles), trait, **RUN).notes)


def decisions(trial, **options):
    result = gx.recommend(
        trial, "yield", check="Check", sensitivity=False, seed=1, sampling=gx.Sampling(ess=400), **RUN | options
    )
    return result.tables["decisions"].set_index("genotype"), len(result.tables["environments"])


def test_two_years_at_a_site_are_two_environments():
    """A, B and C grew in the first year only, and the others in the second."""
    decided, environments = decisions(case("study_year.csv"), min_years=1)
    assert environments == 4
    assert decided["p_beats_check"][list("ABDE")].min() > 0.8
    assert decided["p_beats_check"][list("CF")].max() < 0.2
    assert decided["decision"][list("ABCDEF")].tolist() == ["not current"] * 3 + ["release", "release", "drop"]


def test_two_trials_at_a_site_are_two_environments():
    plots = book_of(case("two_studies_one_site.csv")).plots("yield", also=["site", "year"])
    assert plots["environment"].tolist() == table("two_studies_one_site.csv")["studyName"].tolist()
    assert plots[["environment", "site", "year"]].nunique().tolist() == [6, 3, 1]


def test_a_trials_two_treatments_are_not_two_trials():
    data = table("four_locations.csv").assign(treatment=lambda d: np.where(d["rep"] == 1, "dry", "wet"))
    roles = gx.Trial(data.assign(experiment=data["location"] + data["treatment"])).roles
    assert (roles["environment"], roles["treatment"]) == ("location", "treatment")


@pytest.mark.parametrize("roles", [{}, {"genotype": "gen", "block": "rep"}])
def test_plants_are_averaged_to_their_plots(roles):
    trial = case("plants_in_plots.csv", **roles)
    result = gx.anova(trial, "y", **RUN)
    assert genotype_test(trial, "y")[["f", "p"]].tolist() == pytest.approx([1.26, 0.321], abs=5e-3)
    assert any("averaged to their 30 plots" in note for note in result.notes)
    assert gx.blup(trial, "y", **RUN).tables["parameters"]["observations"][0] == 3
    assert len(trial.data) == 180


def test_the_plot_settles_what_a_row_is():
    plants = table("plants_in_plots.csv")
    for data, plot, plots in ((plants, "plant", 180), (plants.drop(columns="plant"), "rep", 30)):
        assert len(book_of(gx.Trial(data, plot=plot)).plots("y")) == plots
    assert len(book_of(gx.Trial(plants.drop(columns="rep").iloc[:60])).plots("y")) == 60  # with no blocks, each is one


def test_a_slip_among_plants_is_not_averaged_away():
    data = table("plants_in_plots.csv").astype({"y": object})
    data.loc[3, "y"] = "12o4"
    with pytest.raises(gx.InputError, match="row 3 has the text '12o4'"):
        gx.anova(gx.Trial(data), "y", **RUN)


@pytest.mark.quick
@deserves.warning("The rows that were averaged to a plot differ in")
def test_subplots_that_differ_in_a_factor_are_averaged_with_a_warning():
    data = table("plants_in_plots.csv").rename(columns={"plant": "subplot"})
    assert "differ in 'spray'" in warnings_of(data.assign(spray=np.where(data["subplot"] < 4, "yes", "no")))


@pytest.mark.quick
def test_a_row_per_observation_is_spread_into_traits():
    for trial in (case("fieldbook_database.csv"), gx.Trial(table("fieldbook_database.csv"))):
        assert trial.data[["yield", "height"]].mean().tolist() == pytest.approx([12.3027, 84.0], abs=5e-5)
        assert trial.roles == {"genotype": "gen", "block": "rep", "plot": "plot_id"}
    with pytest.raises(gx.InputError, match=r"several traits.*'yield', 'height'"):
        gx.blup(case("fieldbook_database.csv", trait="value"), "value", **RUN)


@pytest.mark.quick
def test_a_table_pasted_twice_side_by_side():
    with pytest.warns(gx.GxEWarning, match="pasted copies"):
        anova = gx.anova(case("pasted_twice.csv"), "value", **RUN).tables["anova"].set_index("source")
    assert (anova["f"]["genotype"], anova["df"].iloc[-1]) == (pytest.approx(5.98, abs=5e-3), 20)


@pytest.mark.quick
def test_an_entry_code_is_no_treatment():
    trial = case("entry_code.csv")
    assert "treatment" not in trial.roles
    assert genotype_test(trial, "y")["p"] < 0.001
    with pytest.warns(gx.GxEWarning, match="as an entry code does"):
        gx.anova(case("entry_code.csv", genotype="line", treatment="treatment"), "y", **RUN)


def rerandomised(data):
    return data.assign(plot=(pd.factorize(data["gen"])[0] + pd.factorize(data["env"])[0]) % 10)


@pytest.mark.parametrize(
    ("header", "change", "model", "h2"),
    [
        ("location", None, "auto", 0.76),
        ("study", None, "auto", 0.76),
        ("env", rerandomised, "auto", 0.76),
        ("harvest", None, "auto", 0.92),
        ("env", None, "auto", 0.76),
        ("location", None, "repeatability", 0.92),
        ("harvest", None, "sites", 0.76),
    ],
)
def test_blup_chooses_its_model_by_the_role(header, change, model, h2):
    data = table("four_locations.csv").rename(columns={"location": header})
    result = gx.blup(gx.Trial(change(data) if change else data), "y", model=model, **RUN)
    assert result.tables["parameters"]["h2"][0] == pytest.approx(h2, abs=5e-3)
    assert result.provenance["options"]["model"] == ("sites" if h2 == 0.76 else "repeatability")
    assert any(note.startswith("A genotype in blocks") for note in result.notes) == (h2 == 0.92)


def test_a_trait_that_cannot_be_fitted_costs_the_other_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("gxebridge.report.output.render", lambda result: result.conclusion)
    flags = ["--trait=y", "--trait=z", "--backend=pymc", "--seed=1", "--ess=100", f"--out={tmp_path}"]
    assert main(["bisegmented", str(CASES / "two_traits.csv"), *flags]) == 2
    made = gx.load(tmp_path / "result.gxe").provenance
    assert (made["traits"], list(made["failed"])) == (["y"], ["z"])


@deserves.warning("The file has no header, so no role was guessed")
def test_a_table_of_means_with_no_header(tmp_path):
    with pytest.raises(gx.InputError, match="Add a header"):
        case("bare_means.txt", across="environment")
    lines = (CASES / "bare_means.txt").read_text().splitlines()
    for names, roles in ((itertools.count(1), {"genotype": 1}), ("ABCDEF", {})):
        (tmp_path / "a.txt").write_text("\n".join(f"{name} {line}" for name, line in zip(names, lines, strict=False)))
        data = gx.Trial.read(tmp_path / "a.txt", across="environment", **roles).data
        assert (data.nunique().tolist()[:2], data["value"].sum()) == ([6, 5], np.loadtxt(lines).sum())


@pytest.mark.parametrize(
    "flags", ["--subblock row --subblock bed", "--seed 1 --seed 2", "--by a --by b", "--model auto --model sites"]
)
def test_a_flag_given_twice_is_refused(flags, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["blup", "trial.csv", "--out=out", *flags.split()])
    assert f"{flags.split()[0]}: given twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("encoding", "names"), [("cp1250", {"Żółta", "Šárka", "Łąka"}), ("cp1254", {"Şahin", "Işık", "Doğu"})]
)
def test_the_labels_that_rest_on_a_guessed_encoding_are_shown(encoding, names):
    with pytest.warns(gx.GxEWarning, match="not Unicode.*rest on that guess: '.*file's encoding"):
        case(f"names_{encoding}.csv")
    stated = case(f"names_{encoding}.csv", encoding=encoding)
    assert names <= set(stated.data[stated.roles["genotype"]])
    assert not book_of(stated).reading.findings


@pytest.mark.parametrize("name", ["A+BCD-E", "~{ab~}", "°", "São", "试验"])
def test_utf8_is_never_taken_for_another_encoding(name, tmp_path):
    (tmp_path / "a.csv").write_bytes(("gen,y\n" + "A,1.5\n" * 40_000 + f"{name},2\n").encode())
    assert set(gx.Trial.read(tmp_path / "a.csv").data["gen"]) == {"A", name}


def test_rows_pasted_from_a_file_in_another_encoding_are_shown(tmp_path):
    (tmp_path / "a.csv").write_bytes("gen,y\nCatuaí,1\n".encode("cp1252") + "Catuaí,2\n".encode())
    with pytest.warns(gx.GxEWarning, match="rest on that guess: 'Catua.+', 'Catua"):
        gx.Trial.read(tmp_path / "a.csv")

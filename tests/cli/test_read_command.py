"""`gxebridge read` on files as people saved them. The expected readings are those of the data's own README."""

import io

import deserves
import pandas as pd
import pytest
from sheets import HEADER, PLOTS, ROWS, saved, text

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.summary import unpacked


def tidy(path, capsys, *flags):
    assert main(["read", str(path), "--csv", *flags]) == 0
    out, said = capsys.readouterr()
    return pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False), said


@pytest.mark.parametrize(
    ("name", "flags", "shape", "trait", "count", "mean", "design"),
    [
        ("RHH_2017.csv", [], (400, 33), "Seedyield", 400, "70.43188", "51 genotypes"),
        (
            "BRIWECS_2019_Listen.xlsx",
            ["--sheet", "Hannover 2019"],
            (416, 11),
            "Vorhersage Protein [%] TM MW",
            416,
            "11.017895",
            "52 genotypes × 4 treatments, with 2 complete blocks",
        ),
        ("barrero.maize.csv", [], (14568, 21), "yield", 14247, "9.17642", "107 environments"),
        ("SB_yield.csv", [], (1386, 8), "yield", 1374, "356.232", "170 genotypes × 4 environments"),
        ("shaw.oats.xlsx", [], (390, 5), "value", 390, "41.81795", "13 genotypes × 6 environments, with 5 complete"),
        ("durum_ptbr_cp1252.csv", [], (168, 4), "Produção (t/ha)", 168, "6.266845", "8 genotypes × 7 environments"),
        ("durum_no_header.txt", [], (168, 4), "column 4", 168, "6.266845", "8 genotypes × 7 environments, with 3"),
        ("durum_wide_means.xlsx", [], (56, 3), "value", 56, "6.266845", "8 genotypes × 7 environments"),
    ],
)
def test_each_messy_file(name, flags, shape, trait, count, mean, design, shared, capsys):
    table, said = tidy(shared(f"messy/{name}"), capsys, *flags)
    values = pd.to_numeric(table[trait])
    assert (table.shape, values.count()) == (shape, count)
    assert abs(values.mean() - float(mean)) <= 0.5 * 10.0 ** -len(mean.partition(".")[2]) + 1e-12
    assert design in said
    assert "Guessed: genotype = " in said


def test_labels_are_as_typed(shared, capsys):
    table, _ = tidy(shared("messy/durum_ptbr_cp1252.csv"), capsys)
    assert {"Catuaí 144", "A.1", "A", "1.10", "1.1", "NA"} <= set(table["Genótipo"])
    assert table[table["Genótipo"] == "NA"].iloc[:, 3].astype(float).mean() == pytest.approx(5.926667, abs=5e-7)
    assert {"Götz", "Türkis", "Progreß"} <= set(tidy(shared("messy/RHH_2017.csv"), capsys)[0]["Sorte"])


@pytest.mark.quick
def test_every_sheet_of_the_german_workbook_loses_its_summary(shared):
    for sheet in range(1, 7):
        data = gx.Trial.read(shared("messy/BRIWECS_2019_Listen.xlsx"), sheet=str(sheet)).data
        assert not (data == "Mittelwert").any(axis=None)
        assert data["Sorte"].notna().all()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("durum_ptbr_cp1252.csv", ["--trait", "producao"]),
        ("durum_no_header.txt", ["--environment", "1", "--genotype", "2", "--block", "3", "--trait", "4"]),
        ("durum_no_header.txt", []),
    ],
)
def test_an_awkward_copy_gives_the_trials_anova(name, flags, shared, tmp_path):
    assert main(["anova", str(shared(f"messy/{name}")), *flags, "--backend", "pymc", "--out", str(tmp_path)]) == 0
    found = pd.read_csv(tmp_path / "tables" / "anova.csv")["ss"]
    assert found.tolist() == pytest.approx([159.2794, 3.9220, 11.5437, 27.7127, 14.5828], abs=5e-5)


@deserves.UNEQUAL_ERRORS
def test_the_large_trial_is_described_compactly(shared):
    trial = gx.Trial.read(shared("maize_barrero2013_large.csv"))
    data = gx.anova(trial, "yield", backend="pymc").provenance["data"]
    assert (data["rows"], data["duplicates"], data["traits"]["yield"]["lost"]) == (14568, 856, 321)
    assert len(repr(data)) < 10_000
    table = pd.read_csv(shared("maize_barrero2013_large.csv"), dtype={"gen": str})
    expected = table.groupby(["gen", "env"])["yield"].count().unstack(fill_value=0)
    assert sorted(unpacked(data["incidence"]).tolist()) == sorted(expected.to_numpy().tolist())


@pytest.mark.quick
def test_the_summary_counts_what_is_wrong(tmp_path, capsys):
    plots = [[*plot[:3], 10 + i % 7 / 4] for i, plot in enumerate(PLOTS)]
    plots[0][3], plots[1][3], plots[4][3], plots[7][3] = "*", "", 105.5, -9
    path = saved(text([["A trial"], HEADER, *plots[:-1], plots[10], ["Mean", "", "", 10.5]]), tmp_path)
    assert main(["read", str(path)]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    for expected in (
        "text in UTF-8, separated by commas; header in row 2",
        "above the table: row 1 ('A trial')",
        "statistics: row 33 ('Mean 10.5')",
        "no row at all, going by the blocks: 1.",
        "Guessed: genotype = gen; environment = env; block = rep.",
        "5 genotypes × 3 environments",
        "Plots: 30. Duplicate plots: 1.",
        "10 105.5 3 1 1",  # least, greatest, lost plots, empty cells and suspect values
        "no value in rows 3, 4, 10",
        "-9 in row 10 is a code for a lost plot",
        "within a block (row 32)",
        "105.5 in row 7 (1.1, Lavras)",
    ):
        assert expected in shown


@pytest.mark.quick
def test_a_typo_is_reported_and_fails_only_its_own_trait(tmp_path, capsys):
    path = saved(
        text([[*HEADER, "height"], *([*plot, "12o4" if i == 3 else i] for i, plot in enumerate(PLOTS))]), tmp_path
    )
    for flags, status in (([], 0), (["--trait", "yield"], 0), (["--trait", "height"], 2)):
        assert main(["read", str(path), *flags]) == status
        assert ("column E, row 5 has the text '12o4'" in "".join(capsys.readouterr())) == ("yield" not in flags)


@pytest.mark.quick
def test_an_analysis_prints_its_guess_and_its_report_describes_the_data(tmp_path, capsys):
    path = saved(text([["A trial"], *ROWS]), tmp_path)
    assert main(["anova", str(path), "--backend", "pymc", "--out", str(tmp_path)]) == 0
    guess = "Guessed: genotype = gen; environment = env; block = rep."
    assert guess in capsys.readouterr().err
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in (guess, "Left out above", "Lost plots", "Who was tested where"))
    image = gx.plot(gx.load(tmp_path / "result.gxe"), "who_was_tested_where").axes[0].images[0]
    assert image.get_array().tolist() == [[2] * 3] * 5

"""Awkward files give the plots of the clean one, or a message that says what settles them."""

import gzip
import unicodedata

import numpy as np
import pytest
from helpers import rscript
from sheets import GENOTYPES, HEADER, PLOTS, ROWS, SITES, VALUE, ods, plots_of, saved, text, xls, xlsx

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.formats.limits import zstd
from gxebridge.trials.reading import read_table
from gxebridge.trials.trial import book_of

CLEAN = text(ROWS)
BLOCKS = ("1", "2")
SITE_YEAR = {"environment": ["site", "year"], "site": "site", "year": "year"}


def comma(value):
    return str(value).replace(".", ",")


def brazilian(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def mean(rows):
    return round(float(np.mean([row[3] for row in rows])), 1)


def at(site):
    return [plot for plot in PLOTS if plot[0] == site]


def by_site(extra, before=lambda site: []):
    return [row for site in SITES for row in (*before(site), *at(site), *extra(site))]


def written_once(rows):
    return [["" if i and row[0] == rows[i - 1][0] else row[0], *row[1:]] for i, row in enumerate(rows)]


GENOTYPES_ACROSS = [["Local", "Bloco", *GENOTYPES]]
GENOTYPES_ACROSS += [[s, b, *(VALUE[s, g, b] for g in GENOTYPES)] for s in SITES for b in BLOCKS]
SITES_ACROSS = [
    ["Cultivar", "Rep", *SITES],
    *([g, b, *(VALUE[s, g, b] for s in SITES)] for g in GENOTYPES for b in BLOCKS),
]
TIERS = [[g, *(VALUE[s, g, b] for s in SITES for b in BLOCKS)] for g in GENOTYPES]
OVER = [name for site in SITES for name in (site, "")]
SUMMARY = [["", "", "yield"], ["", "Mean", 1500.0], ["", "SD", 20.5]]

SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": text(ROWS, ";", comma),
    "thousands points": text(ROWS, ";", brazilian),
    "thousands commas": text(ROWS, number="{:,.2f}".format),
    "thousands spaces": text(ROWS, ";", lambda v: brazilian(v).replace(".", "\u202f")),
    "thousands apostrophes": text(ROWS, ";", lambda v: f"{v:,.2f}".replace(",", "'")),
    "quoted decimal commas": text(ROWS, ",", comma),
    "exponents": text(ROWS, number="{:.8E}".format),
    "full-width digits": text(ROWS, number=lambda v: str(v).replace("9", "９")),
    "tabs": text(ROWS, "\t"),
    "bars": text(ROWS, "|"),
    "spaces": text(ROWS, " "),
    "spaces and decimal commas": text(ROWS, " ", comma),
    "aligned with spaces": "\n".join("".join(f"{cell!s:14}" for cell in row) for row in ROWS),
    "Windows line ends": text(ROWS, end="\r\n"),
    "old Mac line ends": text(ROWS, end="\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "two Unicode forms": text(ROWS[:15]) + unicodedata.normalize("NFD", text(ROWS[15:])),
    "gzip": gzip.compress(CLEAN.encode()),
    "stray spaces": CLEAN.replace(",", " , ").replace("Catuaí 144", "Catuaí\xa0 144\u200b", 2),
    "Excel's separator line": "sep=;\n" + text(ROWS, ";"),
    "trailing separators": CLEAN.replace("\n", ",,\n") + ",,,,,\n\x1a",
    "Portuguese": text([["AMBIENTE", "Genótipos", "Repetição", "Produção (kg/ha)"], *PLOTS]),
    "Spanish": text([["Localidad", "Nombre de variedad", "Nº Bloque", "Rendimiento"], *PLOTS]),
    "treatments that are genotypes": text([["Local", "Tratamento", "Bloco", "Prod"], *PLOTS]),
    "English": text([["Site", "Variety_Name", "Replicate", "Grain yield"], *PLOTS]),
    "titles": "Variety trial, 2020, final\nSite:,several,Year:,2020\n\n" + CLEAN,
    "titles with commas over semicolons": "Ensaio, 2020\nSafra, verão\n" + text(ROWS, ";", comma),
    "title over spaces": "A trial of five\n" + text(ROWS, " ") + "Source: our own field book\n",
    "details above": text([["Sown", 3], ["Rain", 300], ["Plots", 30], [], *ROWS]),
    "closing row for all": text([*ROWS, ["All", "All", "All", 1.5]]),
    "comments": "# exported 2020-01-01\n" + CLEAN + "# end\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names above": text([["Design", "", "", "Results"], *ROWS]),
    "units": text([HEADER, ["", "", "", "kg/ha"], *PLOTS]),
    "units and dashes": text([HEADER, ["-", "-", "-", "(kg)"], *PLOTS]),
    "empty rows and columns": text([[*row[:2], "", *row[2:]] for row in (*ROWS[:9], [], *ROWS[9:])]),
    "footer": CLEAN + "\nSource: Embrapa, 2020\n* lost plot\nTyped by Ana, checked by Rui, Eva, Ivo, and Lia\n",
    "closing statistics": text([*ROWS, [], ["Mean", "", "", 1.5], ["CV (%)", "", "", 9.1], ["SD", "", "", 2.5]]),
    "closing mean between spaces": text([*ROWS, ["Mean", 1.5]], " "),
    "site means": text([HEADER, *by_site(lambda site: [[site, "Média", "", mean(at(site))]])]),
    "block means": text(
        [*ROWS, *([s, "Mean", b, mean([p for p in at(s) if p[2] == b])] for s in SITES for b in BLOCKS)]
    ),
    "repeated headers": text(by_site(lambda site: [[]], lambda site: [HEADER])),
    "a titled table per site": text([row[1:] for row in by_site(lambda site: [[]], lambda site: [["", site], HEADER])]),
    "a header repeated in capitals": text([*ROWS[:11], [], [name.upper() for name in HEADER], *ROWS[11:]]),
    "a sheet of details": xlsx([["Sown", 3], ["Rain", 300], ["Plots", 30]], ROWS),
    "a template under the header": text([HEADER, ["xxxxxx", "xxxxxxxx", "99", "9999.99"], *PLOTS]),
    "a second table in another order": text([*ROWS[:11], *(row[::-1] for row in (HEADER, *ROWS[11:]))]),
    "a second table with other words": text([*ROWS[:11], [], ["Environment", "Variety", "Rep", "Yield"], *ROWS[11:]]),
    "a second table with a further column": xlsx([*ROWS[:11], *(["x", *row] for row in (HEADER, *ROWS[11:]))]),
    "zstd": zstd.compress(CLEAN.encode()),
    "labels written once": text([HEADER, *written_once(PLOTS)]),
    "row numbers from R": text([["", *HEADER], *([i, *plot] for i, plot in enumerate(PLOTS, 1))]),
    "row numbers from write.table": text([HEADER, *([i, *plot] for i, plot in enumerate(PLOTS, 1))], " "),
    "xlsx": xlsx(ROWS),
    "xls": xls(ROWS),
    "ods": ods(ROWS),
    "not at A1": xlsx([[], ["", "Trial"], [], *(["", "", *row] for row in ROWS)]),
    "merged cells": xlsx([HEADER, *written_once(PLOTS)], merged=["A2:A11", "A12:A21", "A22:A31"]),
    "numbers as text": xlsx([HEADER, *([*p[:3], comma(p[3]) if i % 2 else p[3]] for i, p in enumerate(PLOTS))]),
    "a summary beside": xlsx([[*row, *(SUMMARY[i] if i < 3 else [])] for i, row in enumerate(ROWS)]),
    "a sheet of notes": xlsx([["Read me"], ["Typed in March"]], ROWS, []),
    "genotypes across": xlsx(GENOTYPES_ACROSS),
    "genotypes across, with margins": text(
        [[*GENOTYPES_ACROSS[0], "Total"], *([*row, 1.5] for row in GENOTYPES_ACROSS[1:]), ["Total", "", *[2.5] * 6]]
    ),
    "sites over blocks": xlsx([["Genótipo", *OVER], ["", *BLOCKS * 3], *TIERS], merged=["A1:A2", "B1:C1"]),
    "sites over blocks, named below": text([["", *OVER], ["Genotype", *BLOCKS * 3], *TIERS]),
}


@pytest.mark.parametrize("name", SAME)
def test_an_awkward_file_needs_no_flags(name, tmp_path):
    assert plots_of(gx.Trial.read(saved(SAME[name], tmp_path))) == sorted(PLOTS)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("content", "options"),
    [
        (text(PLOTS, " "), {"environment": 1, "genotype": 2, "block": 3}),
        (text(PLOTS, ";", comma), {"environment": "1", "genotype": "2", "block": "3"}),
        (xlsx([["A trial"], *PLOTS]), {"environment": 1, "genotype": 2, "block": 3}),
        (
            text([["Miejsce", "Odmiana", "Pow", "Plon"], *PLOTS]),
            {"environment": "miejsce", "genotype": 2, "block": "POW"},
        ),
        (text([["env", "Odmiana", "rep", "Plon"], *PLOTS]), {"genotype": "Odmiana"}),
        (text(SITES_ACROSS), {"across": "environment"}),
        (text(SITES_ACROSS), {"trait": "yield"}),
        (text(SITES_ACROSS), {"across": "environment", "environment": "site", "genotype": "cultivar", "block": "rep"}),
        (xlsx(("2023 ", ROWS), ("2024", ROWS[:9])), {"sheet": "2023"}),
        (xlsx(("a", ROWS[:9]), ("b", ROWS)), {"sheet": "2"}),
        (CLEAN.encode("utf-7"), {"encoding": "utf-7", "separator": "comma"}),
    ],
    ids=range(11),
)
def test_flags_settle_the_rest(content, options, tmp_path):
    assert plots_of(gx.Trial.read(saved(content, tmp_path), **options)) == sorted(PLOTS)


@pytest.mark.parametrize("name", ["Check", "Local", "Flora", "Testemunha"])
def test_a_genotype_across_may_have_a_name_like_a_header(name, tmp_path):
    content = text([["A trial"], ["env", *GENOTYPES_ACROSS[0][1:]], *GENOTYPES_ACROSS[1:]]).replace("Max", name)
    expected = sorted([site, genotype.replace("Max", name), *rest] for site, genotype, *rest in PLOTS)
    assert plots_of(gx.Trial.read(saved(content, tmp_path))) == expected


def test_blocks_across(tmp_path):
    rows = [
        ["env", "gen", "I", "II", "Mean"],
        *([s, g, VALUE[s, g, "1"], VALUE[s, g, "2"], 1.5] for s in SITES for g in GENOTYPES),
    ]
    expected = sorted([*plot[:2], "I" * int(plot[2]), plot[3]] for plot in PLOTS)
    assert plots_of(gx.Trial.read(saved(text(rows), tmp_path))) == expected


def test_traits_under_each_site(tmp_path):
    trial = gx.Trial.read(saved(xlsx([["", *OVER], ["gen", *["yield", "height"] * 3], *TIERS]), tmp_path))
    for trait, block in (("yield", "1"), ("height", "2")):
        assert plots_of(trial, trait) == sorted([s, g, value] for s, g, b, value in PLOTS if b == block)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["", "2019", "2020"], ["A", 1.5, 2.5], ["B", 3.5, 4.5]], ["2020", "B", 4.5]),
        ([["Odmiana", "2019", "2020"], ["A", 1.5, 2.5], ["B", 3.5, 4.5]], ["2020", "B", 4.5]),
        ([["", "G1", "G2"], ["Hill", 1.5, 2.5], ["Vale", 3.5, 4.5]], ["Vale", "G2", 4.5]),
        ([["line", "E1", "E2"], ["7", 1.5, 2.5], ["8", 3.5, 4.5], ["LSD 5%", 0.1, 0.2]], ["E2", "8", 4.5]),
        ([["gen", "E1", "E2", "Rank"], ["A", 1.5, 2.5, 2], ["B", 3.5, 4.5, 1]], ["E2", "B", 4.5]),
        ([["Year", "Ana", "Bia"], ["2019", 1.5, 2.5], ["2020", 3.5, 4.5]], ["2020", "Bia", 4.5]),
    ],
)
def test_a_table_of_means(rows, expected, tmp_path):
    found = plots_of(gx.Trial.read(saved(text(rows), tmp_path)))
    assert (len(found), found[-1]) == (4, expected)


@pytest.mark.parametrize("traits", [["PH", "EH", "ED"], ["yield_2019", "height_2019", "protein_2019"], SITES])
def test_traits_are_not_taken_for_environments(traits, tmp_path):
    trial = gx.Trial.read(saved(text([["gen", "rep", *traits], *SITES_ACROSS[1:]]), tmp_path))
    assert list(trial.data) == ["gen", "rep", *traits]


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman", "cp850"])
def test_western_encodings(encoding, tmp_path):
    with pytest.warns(gx.GxEWarning, match="'Catuaí 144', 'São Gotardo'.*file's encoding"):
        assert plots_of(gx.Trial.read(saved(CLEAN.encode(encoding), tmp_path))) == sorted(PLOTS)


@pytest.mark.quick
@pytest.mark.parametrize("name", ["Catuaí 144", "Maçã", "Peña", "Blé dur", "Bjørke", "Paraná", "Produção"])
def test_a_few_accents_among_many_digits(name, tmp_path):
    values = np.random.default_rng(1).uniform(10, 90, (200, 12)).round(2).tolist()
    header = ["gen", *(f"trait {letter}" for letter in "abcdefghijkl")]
    rows = [header, *([f"G{i}" if i else name, *row] for i, row in enumerate(values))]
    with pytest.warns(gx.GxEWarning, match="not Unicode"):
        assert gx.Trial.read(saved(text(rows).encode("cp1252"), tmp_path)).data["gen"].iloc[0] == name


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis"])
def test_other_scripts_need_their_encoding_named(encoding, tmp_path):
    names = {
        "cp1251": ["Безостая", "Мироновская", "Саратовская"],
        "shift_jis": ["コシヒカリ", "あきたこまち", "日本晴"],
    }[encoding]
    rows = [["gen", "rep", "yield"], *([name, b, 1.5] for name in names for b in BLOCKS)]
    path = saved(text(rows).encode(encoding), tmp_path)
    with pytest.warns(gx.GxEWarning, match="not Unicode.*file's encoding"):
        gx.Trial.read(path)
    assert set(gx.Trial.read(path, encoding=encoding).data["gen"]) == set(names)


def yields(cells, folder, separator=";", **options):
    rows = [["gen", "yield"], *([f"G{i}", cell] for i, cell in enumerate(cells))]
    return gx.Trial.read(saved(text(rows, separator), folder), trait="yield", **options).data["yield"].tolist()


@pytest.mark.quick
@pytest.mark.parametrize("mark", [".", "*", "-", "NA", "", " ", "n/a", "NaN", "—", "#N/A"])
def test_a_missing_count_is_no_zero(mark, tmp_path):
    for cells in (["12", mark, "9"], [mark, "12", "9"], ["12", "9", mark]):
        found = yields(cells, tmp_path)
        assert (len(found), np.nanmean(found)) == (3, 10.5)


@pytest.mark.parametrize(
    ("cells", "separator", "options", "expected"),
    [
        (["1.234", "2.345"], ",", {}, [1.234, 2.345]),
        (["1,234", "2,345"], ";", {}, [1.234, 2.345]),
        (["1.234", "987"], ";", {}, [1234, 987]),
        (["1,234", "987"], ",", {}, [1234, 987]),
        (["1.234", "2"], ";", {}, [1.234, 2]),
        (["1.234", "2.5"], ";", {}, [1.234, 2.5]),
        (["1.234", "2,5"], ";", {}, [1234, 2.5]),
        (["1.234", "0.345"], ";", {}, [1.234, 0.345]),
        (["1.234", "1.234.567"], "\t", {}, [1234, 1234567]),
        (["1.234", "2.345"], ";", {"decimal": "comma"}, [1234, 2345]),
        (["1.234", "2.345"], ";", {"decimal": "."}, [1.234, 2.345]),
        (["12%", "7,5 %"], ";", {}, [12, 7.5]),
        (["−1.5", "+2", ".5"], ",", {}, [-1.5, 2, 0.5]),
        (["7.0", "7", "3.5"], ",", {"missing": "7"}, [np.nan, np.nan, 3.5]),
        (["7,50", "7", "3,5"], ";", {"missing": "7.5"}, [np.nan, 7, 3.5]),
        (["-9", "lost", "3"], ",", {"missing": ["-9", "lost"]}, [np.nan, np.nan, 3]),
    ],
)
def test_decimal_and_thousands_marks(cells, separator, options, expected, tmp_path):
    np.testing.assert_array_equal(yields(cells, tmp_path, separator, **options), expected)


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1.234", "2.345"], ";"),
        (["1,234", "2,345"], ","),
        (["1,234", "2,345"], "\t"),
        (["1.234", "987"], ","),
        (["1.234", "2.5", "2,5"], ";"),
    ],
)
def test_an_ambiguous_number_names_the_flag(cells, separator, tmp_path):
    with pytest.raises(gx.InputError, match=r"'yield'.*row \d.*--decimal"):
        yields(cells, tmp_path, separator)


def test_an_ambiguous_column_stops_only_what_may_use_it(tmp_path):
    path = saved("gen;cost;count\nA;1.250;12\nB;1.500;9\n", tmp_path)
    assert gx.Trial.read(path, trait="count").data["count"].tolist() == [12, 9]
    with pytest.raises(gx.InputError, match=r"'cost'.*--decimal"):
        gx.Trial.read(path)


def test_a_stored_number_is_never_ambiguous_and_keeps_every_digit(tmp_path):
    rows = [["gen", "yield", "height"], ["A", 1.234, "1,5"], ["B", 0.1234567890123456, "2,5"]]
    assert gx.Trial.read(saved(xlsx(rows), tmp_path)).data["yield"].tolist() == [1.234, 0.1234567890123456]


def changed(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row - 1][column] = value
    return rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *((text(changed(row, 3, "12o4")), f"'yield'.* column D, row {row} has the text '12o4'") for row in (2, 9, 31)),
        (xlsx([[], [], *changed(5, 3, "Inf")]), "column D, row 7 has the text 'Inf'"),
        (text(changed(5, 3, "1e999")), "row 5 has the text '1e999'"),
        (xlsx(changed(5, 3, "=B1*2")), r"row 5 has the text '=B1\*2'.*formulas have values"),
        ("gen,yield\nA,1.5\nB,2.5\nC,12o4\n", "row 4 has the text '12o4'"),
        (text(GENOTYPES_ACROSS).replace("900.0", "9oo"), "'Catuaí 144'.* column C, row 2 has the text '9oo'"),
        (text(changed(4, 1, "")), r"genotype \('gen'\) is blank in rows 4"),
        (CLEAN.replace("937.25", "937,25"), "Row 3 .* more values"),
        (text(ROWS, " ").replace('"', ""), "Row 2 .* more values.*quotation marks"),
        ("env gen rep yield\n1 A 1 2.5\n1 A 3.5\n1 B 1 4.5\n", "Row 3 .* fewer values"),
        (CLEAN.replace("Max", '"Max', 2), "Row 10 .* quotation marks"),
        (text(PLOTS), "its position, as in --genotype 2"),
        (text([["a", "b", "c", "yield"], *PLOTS]), "--genotype.*'a', 'b', 'c', 'yield'"),
        (text([["Cultivar", "Variety", "rep", "yield"], *PLOTS]), "'Cultivar', 'Variety' could each be the genotype"),
        (
            text([[*HEADER, "yield"], *([*p, 1.5] for p in PLOTS)]),
            r"2 columns are named 'yield'.*'yield \(D\)', 'yield \(E\)'",
        ),
        (xlsx(("2023", ROWS), ("2024", ROWS)), "'2023', '2024'.*--sheet"),
        (b"", "has no data"),
        (text(ROWS[:1]), "has no data"),
        (xlsx(ROWS)[:900], "damaged"),
        (xls(ROWS)[:900], "damaged"),
        (gzip.compress(CLEAN.encode())[:90], "damaged"),
        (zstd.compress(CLEAN.encode())[:90], "damaged"),
        (b"RDX3\nX\n\0\0\0", "damaged"),
        (b"<html><table><tr><td>gen</td></tr></table>", "web page"),
        (b"\x89PNG" + bytes(range(256)), "not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        book_of(gx.Trial.read(saved(content, tmp_path), trait="yield")).plots("yield")


@pytest.mark.parametrize(
    ("content", "message", "rows"),
    [
        (text(changed(6, 3, "2,5"), ";"), "mixes decimal points and commas.*row 6", 30),
        (xlsx(changed(6, 3, "#DIV/0!")), "#DIV/0! in row 6", 30),
        (text([*ROWS, ["", "", "", 45000.5]]), "without labels, at the end: row 32", 30),
        (text([*ROWS[:9], ["resown in May"], *ROWS[9:]]), "text among the plots: row 10", 30),
        (text([*ROWS, [], ["Source", "df", "SS", "F"], ["Blocks", 1, 2.5, 3.5]]), "another table.*rows 33, 34", 30),
        (text([*ROWS, [], ["gen", "yield"], ["Max", 1.5], ["NA", 2.5]]), "another table.*rows 33, 34, 35", 30),
        (text([["Sown", "May", 12, 30], *ROWS]), "above the table: row 1", 30),
        (text([*ROWS[:-1], ROWS[-1][:3]]), "end early.*row 31", 30),
    ],
    ids=range(8),
)
def test_a_doubt_draws_a_warning(content, message, rows, tmp_path):
    with pytest.warns(gx.GxEWarning, match=message):
        assert len(gx.Trial.read(saved(content, tmp_path)).data) == rows


def test_without_a_header_no_role_is_guessed_beside_a_named_one(tmp_path):
    with pytest.warns(gx.GxEWarning, match="no role was guessed"):
        assert gx.Trial.read(saved(text(PLOTS), tmp_path), genotype=2).roles == {"genotype": "column 2"}


def test_a_table_without_roles_keeps_the_files_notation_and_counts_its_losses(tmp_path):
    with pytest.warns(gx.GxEWarning, match="Left out above the table: row 1"):
        table = read_table(saved("Ensaio\ngen;massa;n\n1.10;1.234;2,5\n1.1;2.345;\n", tmp_path))
    assert table.to_numpy().tolist() == [["1.10", "1234", "2.5"], ["1.1", "2345", ""]]


@pytest.mark.parametrize(
    "rows",
    [
        [["id", "dam", "sire"], ["P1", "0", "0"], ["P2", "0", "0"], ["P3", "0", "0"], ["F1", "P1", "P2"]],
        [["name", "dam", "sire"], ["F1", "P1", "P2"], ["Local", "P3", "P4"], ["P1", "", ""]],
        [["id", "7", "8"], ["7", "1", "0.5"], ["8", "0.5", "1"]],
    ],
)
def test_a_pedigree_or_kinship_table_loses_no_row(rows, tmp_path):
    table = read_table(saved(text(rows), tmp_path))
    assert [list(table), *table.to_numpy().tolist()] == rows


def test_a_level_called_media_is_no_margin(tmp_path):
    rows = [["Genótipo", "Manejo", "Bloco", "Porte", "Prod"]]
    rows += [[g, {"Lavras": "Alta", "Patos": "Média"}.get(s, "Baixa"), b, "Média", y] for s, g, b, y in PLOTS]
    assert main(["read", str(saved(text(rows), tmp_path))]) == 0
    assert len(gx.Trial.read(saved(text(rows), tmp_path)).data) == 30


@pytest.mark.parametrize(
    ("header", "given", "expected"),
    [
        ("site year rep block", {}, {**SITE_YEAR, "block": "rep", "subblock": "block"}),
        (
            "region ambiente nitrogen bloque",
            {},
            {"environment": "ambiente", "block": "bloque", "treatment": "nitrogen", "zone": "region"},
        ),
        ("site year rep x", {"block": "none"}, SITE_YEAR),
        ("site year rep x", {"environment": "year"}, {"environment": "year", "year": "year", "block": "rep"}),
        ("site year rep x", {"genotype": "gen", "environment": "site"}, {"environment": "site", "site": "site"}),
    ],
)
def test_which_roles_are_guessed(header, given, expected, tmp_path):
    rows = [
        [*header.split(), "entry", "gen", "yield"],
        *([*code, code[-1], i + 0.5] for i, code in enumerate(np.ndindex(2, 2, 2, 2, 3))),
    ]
    assert gx.Trial.read(saved(text(rows), tmp_path), **given).roles == {"genotype": "gen", **expected}


def test_a_measured_nitrogen_content_is_no_treatment(tmp_path):
    content = [2.1, 2.2, 2.2, 2.3, 2.2, 2.3, 2.2, 2.4, 2.2, 2.3] * 3
    trial = gx.Trial.read(
        saved(text([[*row, n] for row, n in zip(ROWS, ["Nitrogen", *content], strict=True)]), tmp_path)
    )
    assert "treatment" not in trial.roles
    assert trial.data["Nitrogen"].tolist() == content


def test_a_year_of_release_is_no_environment(tmp_path):
    rows = [["gen", "year", "rep", "yield"], *([g, 1990 + GENOTYPES.index(g), b, y] for _, g, b, y in at("Patos"))]
    assert gx.Trial.read(saved(text(rows), tmp_path)).roles == {"genotype": "gen", "block": "rep"}


@pytest.mark.r
def test_the_files_that_r_writes(tmp_path, monkeypatch):
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    code = """
        d <- read.csv("clean.csv", na.strings = "", colClasses = c(gen = "character"))
        d$env <- factor(d$env, c("Patos", "unused", "São Gotardo", "Lavras"))
        d <- cbind(id = 30:1, sown = as.Date("2020-05-01"), check = d$gen == "Max", count = c(12L, NA, 9L), d)
        saveRDS(d, "a.rds"); saveRDS(d, "b.rds", compress = "xz", version = 2); saveRDS(d, "c.rds", ascii = TRUE)
        f <- function(x) x; save(d, f, file = "d.RData", compress = "bzip2")
        saveRDS(list(plots = structure(d, class = c("tbl_df", "tbl", "data.frame")), note = "x"), "e.rds")
        write.table(d, "f.txt"); write.csv2(d, "g.csv")
        means <- tapply(d$yield, list(d$gen, droplevels(d$env)), sum); save(d, means, file = "two.RData")
        writeBin(serialize(d, NULL, xdr = FALSE), "h.rds"); save(d, f, file = "i.RData", ascii = TRUE)
        saveRDS(1:3, "none.rds")"""
    rscript(code, tmp_path)
    monkeypatch.setenv("GXEBRIDGE_R", "none")
    for name in ("a.rds", "b.rds", "c.rds", "d.RData", "e.rds", "f.txt", "g.csv", "h.rds", "i.RData"):
        trial = gx.Trial.read(tmp_path / name)
        assert plots_of(trial, "yield") == sorted(PLOTS), name
        assert (trial.data["count"].mean(), trial.data["id"].iloc[-1], trial.data["sown"].iloc[0]) == (
            10.5,
            1,
            "2020-05-01",
        )
    assert list(gx.Trial.read(tmp_path / "a.rds").data["env"].cat.categories) == ["Patos", "São Gotardo", "Lavras"]
    with pytest.raises(gx.InputError, match=r"'d', 'means'.*--sheet"):
        gx.Trial.read(tmp_path / "two.RData")
    sums = plots_of(gx.Trial.read(tmp_path / "two.RData", sheet="means", across="environment"))
    assert sums == sorted([s, g, VALUE[s, g, "1"] + VALUE[s, g, "2"]] for s in SITES for g in GENOTYPES)
    with pytest.raises(gx.InputError, match="no data frame"):
        gx.Trial.read(tmp_path / "none.rds")

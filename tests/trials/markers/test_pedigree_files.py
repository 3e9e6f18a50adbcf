"""One simulated pedigree and its kinship matrix, saved in every way that people and programs save them."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from places import TESTS
from sheets import text, xlsx

import gxebridge as gx
from gxebridge.analyses.relatives import relatives_of
from gxebridge.results.provenance import Notes

pytestmark = [pytest.mark.quick, pytest.mark.filterwarnings("error::RuntimeWarning")]
CASES = TESTS / "cases"
FAMILY = {"P1": ("", ""), "P2": ("", ""), "Añil": ("P1", "P2"), "C01": ("P1", "P2"), "C02": ("P1", "")}
FAMILY |= {"C03": ("P2", ""), "C04": ("Añil", "C01"), "C05": ("C04", "C04"), "C06": ("C02", "")}
NAMES = list(FAMILY)
TESTED = NAMES[2:]


def tabular(family):
    """The additive relationships, by the textbook's recursion."""
    kinship = pd.DataFrame(0.0, ["", *family], ["", *family])
    for place, (name, (dam, sire)) in enumerate(family.items()):
        for older in list(family)[:place]:
            kinship.loc[name, older] = kinship.loc[older, name] = kinship.loc[older, [dam, sire]].sum() / 2
        kinship.loc[name, name] = 1 + kinship.loc[dam, sire] / 2
    return kinship.iloc[1:, 1:]


KINSHIP = tabular(FAMILY)


def kinship_from(tested=TESTED, notes=None, **source):
    sources = {"pedigree": None, "matrix": None, "markers": None} | source
    kinship = relatives_of(pd.Index(tested), Notes() if notes is None else notes, **sources).kinship
    return pd.DataFrame(np.linalg.inv(kinship.inverse.toarray()), kinship.levels, kinship.levels)


def assert_same(found, expected=KINSHIP):
    assert sorted(found.index) == sorted(expected.index)
    assert_allclose(found.loc[expected.index, expected.index], expected, atol=1e-9)


def saved(content, folder):
    (folder / "file.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "file.txt"


def body(unknown=""):
    return [[name, dam or unknown, sire or unknown] for name, (dam, sire) in FAMILY.items()]


HEADER = ["id", "dam", "sire"]
ROWS = [HEADER, *body()]
MARKS = ["0", "NA", "unknown", "Unknown", "-", "?", "UNK", "OP", "N/A", "NULL", "-9", "0.0", ".", "*", "#N/A", "none"]
PEDIGREES = {
    **{f"{mark} for unknown": text([HEADER, *body(mark)]) for mark in MARKS},
    "a row for the unknown": text([HEADER, ["unknown", "", ""], ["0", "0", "0"], *body("unknown")]),
    "no header": text(body("0"), " "),
    "no header, and gaps": text(body()),
    "no header, and no founders": text(body()[2:]),
    "no header, and years": text([[*row, 2000 + n] for n, row in enumerate(body("0"))]),
    "PLINK's .fam": text([["f1", *row, 0, -9] for row in body("0")], " "),
    "other headers": text([["Klon", "Elter A", "Elter B"], *body()]),
    "R's headers": text([["V1", "V2", "V3"], *body("NA")]),
    "write.csv": text([["", *HEADER], *([n + 1, *row] for n, row in enumerate(body("NA")))]),
    "write.table": text([HEADER, *([n + 1, *row] for n, row in enumerate(body("NA")))], " "),
    "row names": text([HEADER[1:], *body("NA")], "\t"),
    "more columns": text([["Year", "Clone", "Pop", "Mother", "Father"], *([2020, n, 1, d, s] for n, d, s in body())]),
    "parents first": text([["Female_Parent", "Male_Parent", "Accession"], *([d, s, n] for n, d, s in body())]),
    "rows that end early": text([HEADER, *([cell for cell in row if cell] for row in body())]),
    "titles, gaps and notes": text([["Crosses of 2024"], [], *ROWS[:4], ["", "", ""], *ROWS[4:], ["As of May"]]),
    "header repeated": text([*ROWS[:5], HEADER, *ROWS[5:]]),
    "rows twice": text([*ROWS, ROWS[4], ["C04", "", ""], ["C04", "C01", "Añil"]]),
    "youngest first": text([HEADER, *body()[::-1]], ";"),
    "parents in other letters": text([HEADER, *([n, d.lower(), s.replace("C0", "C ")] for n, d, s in body())]),
    "names in other letters": text(ROWS).replace("C0", "c"),
    "self": text(ROWS).replace("C04,C04", "C04,self"),
    "crosses": text([["line", "pedigree"], *([n, "/".join(filter(None, parents))] for n, *parents in body())]),
    "gzip": gzip.compress(text(ROWS).encode()),
    "a workbook with the trial": xlsx(("Trial", [["gen", "y"]] * 200), ("Pedigree", ROWS)),
}


@pytest.mark.parametrize("way", PEDIGREES)
def test_every_way_gives_the_same_pedigree(way, tmp_path):
    assert_same(kinship_from(pedigree=saved(PEDIGREES[way], tmp_path)))


def test_data_frames():
    table = pd.DataFrame(body(None), columns=HEADER)
    for frame in (table, pd.DataFrame(body("?")), table.set_index("id"), table.assign(year=2020)[::-1]):
        assert_same(kinship_from(pedigree=frame))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("header", [[], [HEADER]])
def test_numbered_individuals(first, header, tmp_path):
    number = {name: str(first + place) for place, name in enumerate(NAMES)} | {"": "0" if first else "NA"}
    content = text([*header, *([number[cell] for cell in row] for row in body())])
    expected = KINSHIP.rename(index=number, columns=number)
    assert_same(kinship_from([number[name] for name in TESTED], pedigree=saved(content, tmp_path)), expected)
    if header:  # its parents are then floats
        assert_same(
            kinship_from([number[name] for name in TESTED], pedigree=pd.read_csv(io.StringIO(content))), expected
        )


def test_the_row_numbers_of_a_sorted_table_are_no_individuals(tmp_path):
    table = pd.DataFrame({"id": [1, 2, 3, 4], "dam": [0, 0, 1, 1], "sire": [0, 0, 2, 3]}, index=[3, 1, 4, 2])
    expected = tabular({"1": ("", ""), "2": ("", ""), "3": ("1", "2"), "4": ("1", "3")})
    for source in (table, saved(table.to_csv(), tmp_path)):
        assert_same(kinship_from(list("1234"), pedigree=source), expected)


def test_a_tested_line_called_na_is_not_every_founders_parent(tmp_path):
    with pytest.warns(gx.GxEWarning, match="count as founders: 'NA'"):
        found = kinship_from([*TESTED, "NA"], pedigree=saved(text([HEADER, *body("NA")]), tmp_path))
    assert_same(found, tabular(FAMILY | {"NA": ("", "")}))


def test_a_tested_line_may_be_called_like_a_mark(tmp_path):
    content = text([HEADER, *body()[1:]]).replace("P1", "OP")
    expected = KINSHIP.rename(index={"P1": "OP"}, columns={"P1": "OP"})
    assert_same(kinship_from(["OP", *TESTED], pedigree=saved(content, tmp_path)), expected)


def test_lines_that_the_pedigree_lacks_are_founders_and_are_named(tmp_path):
    with pytest.warns(gx.GxEWarning, match="not in the pedigree, and count as founders: 'Check'"):
        found = kinship_from([*TESTED, "Check"], pedigree=saved(text(ROWS), tmp_path))
    assert_same(found, tabular(FAMILY | {"Check": ("", "")}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text([*ROWS, ["C01", "P1", "C03"]]), "'C01' more than once, with other parents: see rows 5, 11"),
        (text([*ROWS, ["", "P1", "P2"]]), "Row 11 of file.txt has parents but no individual"),
        (text([HEADER, *body("0")], " ").replace("Añil P1", "Añil P 1"), "Row 4 of file.txt has more cells"),
        (text(ROWS).replace("C0", "Clone 0"), "Most genotypes with plots are not in the pedigree"),
        (text([["id", "a", "b", "c"], *([n, n + "x", "y", "z"] for n in NAMES)]), "Head them 'dam' and 'sire'"),
        (text([["line", "pedigree"], ["C01", "P1/P2//P3"]]), "more than two parents"),
        (text([*ROWS, ["p_1", "", ""], ["C07", "p1", ""]]), "'p1' in file.txt could be 'P1', 'p_1'"),
        (text([HEADER]), "no individuals"),
    ],
    ids=range(8),
)
def test_a_pedigree_in_doubt_stops_with_the_cause(content, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        kinship_from(pedigree=saved(content, tmp_path))


@pytest.mark.parametrize("name", ["pedigree_unknown.csv", "pedigree_four_columns.txt"])
def test_open_pollinated_families_are_half_sibs(name):
    clones = pd.read_csv(CASES / "pedigrees/open_pollinated_trial.csv")["clone"].unique()
    found = kinship_from(clones, pedigree=CASES / "pedigrees" / name).loc[clones, clones]
    assert_allclose(found, np.kron(np.eye(4), np.full((6, 6), 0.25)) + 0.75 * np.eye(24), atol=1e-9)
    assert_same(kinship_from(clones, matrix=CASES / "markers/kinship_no_header.txt"), found)


def test_the_mirror_knows_the_marks_too():
    assert_allclose(
        gx.inverseA(pd.DataFrame(body("unknown")), backend="pymc").Ainv.sparse.to_dense(),
        np.linalg.inv(KINSHIP),
        atol=1e-9,
    )


def test_parents_in_lower_case_are_no_new_founders():
    lines, notes = pd.read_csv(CASES / "pedigrees/ped_clean.csv")["genotype"].unique(), Notes()
    found = kinship_from(lines, notes, pedigree=CASES / "pedigrees/ped_parents_lower_p.csv")
    assert_same(found, kinship_from(lines, pedigree=CASES / "pedigrees/ped_clean_p.csv"))
    assert "'f01' as 'F01'" in notes[0]


SQUARE = [[name, *row] for name, row in zip(NAMES, KINSHIP.to_numpy().tolist(), strict=True)]
PAIRS = [[a, b, KINSHIP.loc[a, b]] for n, a in enumerate(NAMES) for b in NAMES[: n + 1] if KINSHIP.loc[a, b]]
MATRICES = {
    "plain": KINSHIP.to_csv(),
    "decimal commas": KINSHIP.to_csv(sep=";", decimal=",", float_format="%.8f"),
    "write.table": text([NAMES, *SQUARE], " "),
    "no header": text(SQUARE, "\t"),
    "TASSEL": "##Matrix_Type=Centered_IBS\n9\n" + text(SQUARE, "\t"),
    "no row names": KINSHIP.to_csv(index=False),
    "row numbers for names": KINSHIP.reset_index(drop=True).to_csv(),
    "row numbers and names": KINSHIP.reset_index().to_csv(),
    "R's headers": text([["", *(f"V{n}" for n in range(1, 10))], *SQUARE]),
    "columns in another order and case": KINSHIP.iloc[:, ::-1].rename(columns=str.lower).to_csv(),
    "names last, remarks and means": text(
        [[*NAMES, "line", "note"], *([*row, name, "ok"] for name, *row in SQUARE), [*KINSHIP.mean(), "Mean"]]
    ),
    "lower triangle": text([["", *NAMES], *(row[: n + 2] for n, row in enumerate(SQUARE))]),
    "lower triangle with no header": text([row[: n + 2] for n, row in enumerate(SQUARE)]),
    "upper triangle": KINSHIP.where(np.triu(np.ones((9, 9), bool))).to_csv(na_rep="NA"),
    "pairs": text([["id1", "id2", "value"], *PAIRS]),
    "pairs with no header": text(PAIRS),
    "titles and notes": text([["Kinship"], ["Year", 2024], [], ["line", *NAMES], *SQUARE, [], ["By pedigree"]]),
    "xlsx": xlsx([["", *NAMES], *SQUARE]),
}


@pytest.mark.parametrize("way", MATRICES)
def test_every_way_gives_the_same_matrix(way, tmp_path):
    assert_same(kinship_from(matrix=saved(MATRICES[way], tmp_path)))


def test_a_matrix_that_rounding_has_left_indefinite_is_mended():
    rounded = gx.kinship(
        pd.DataFrame(np.random.default_rng(0).integers(3, size=(100, 70))).add_prefix("G", axis=0)
    ).round(2)
    assert np.linalg.eigvalsh(rounded)[0] < -0.02
    assert_allclose(kinship_from(rounded.index, matrix=rounded), rounded, atol=0.025)


@pytest.mark.parametrize("corner", ["", "x"])
def test_a_matrix_of_numbered_lines(corner, tmp_path):
    names = list(map(str, range(1, 10)))
    numbered = KINSHIP.set_axis(names).set_axis(names, axis=1)
    for source in (saved(numbered.to_csv(index_label=corner), tmp_path), numbered):
        assert_same(kinship_from(names, matrix=source), numbered)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (KINSHIP.to_csv().replace("0.5", "0.4", 1), "'Añil' with 'P1' is 0.5, and the other way round 0.4"),
        (KINSHIP.to_csv().replace("0.5", "o.5", 1), "the row of 'P1' has 'o.5'"),
        (KINSHIP.to_csv().replace(",0.5", "", 1), "no gaps"),
        (KINSHIP.iloc[1:].to_csv(), "one side only: 'P1'"),
        (KINSHIP.to_csv(index=False, header=False), "must name each genotype once"),
    ],
    ids=range(5),
)
def test_a_matrix_in_doubt_stops_with_the_cause(content, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        kinship_from(matrix=saved(content, tmp_path))

"""One simulated set of markers, saved in every way that people and programs save them, gives one kinship."""

import bz2
import gzip
import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import rscript
from numpy.testing import assert_allclose
from places import TESTS
from sheets import ods, text, xls, xlsx

import gxebridge as gx
from gxebridge.analyses.relatives import relatives_of
from gxebridge.errors import muted
from gxebridge.results.provenance import Notes

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CASES = TESTS / "cases" / "markers"


def simulated(ploidy=2, lines=40, markers=60, lost=0.04):
    rng = np.random.default_rng(1)
    dosages = rng.binomial(ploidy, rng.uniform(0.1, 0.9, markers), (lines, markers)).astype(float)
    dosages[rng.random(dosages.shape) < lost] = np.nan
    return pd.DataFrame(dosages, [f"Línea {n}" for n in range(lines)], [f"k{n}" for n in range(markers)])


DOSAGES = simulated()
NAMES = list(DOSAGES.index)
BASES = [("AG", "CT", "GT", "AC")[n % 4] for n in range(60)]
IUPAC = {"AG": "R", "CT": "Y", "GT": "K", "AC": "M"}


def van_raden(dosages, ploidy=2):
    p = dosages.mean() / ploidy
    z = (dosages - ploidy * p).fillna(0).to_numpy()
    return z @ z.T / (ploidy * (p * (1 - p)).sum())


def rows(calls=(0, 1, 2), missing="NA", corner="line", dosages=DOSAGES):
    """`calls` may be a function of a marker's two bases."""
    by_marker = [calls(*bases) if callable(calls) else calls for bases in BASES]
    table = [[corner, *dosages.columns]]
    for name, row in zip(dosages.index, dosages.to_numpy(), strict=True):
        table.append([name, *(missing if np.isnan(d) else by_marker[j][int(d)] for j, d in enumerate(row))])
    return table


def turned(table):
    return [list(row) for row in zip(*table, strict=True)]


def with_columns(table, at=1, **columns):
    """Each is a function of the row's number."""
    added = [list(columns), *([make(n) for make in columns.values()] for n in range(len(table) - 1))]
    return [[*row[:at], *more, *row[at:]] for row, more in zip(table, added, strict=True)]


def two_letters(a, b):
    return a + a, a + b, b + b


def hapmap(calls, missing):
    table = turned(rows(calls, missing, "rs#"))
    details = dict.fromkeys(("assembly#", "center", "protLSID", "assayLSID", "panelLSID", "QCcode"), lambda _: "NA")
    alleles = {"alleles": lambda n: "/".join(BASES[n]), "chrom": lambda n: 1 + n // 30, "pos": lambda n: 500 * n}
    return text(with_columns(table, **alleles, strand=lambda _: "+", **details), "\t")


def in_pairs(calls, missing, names):
    header, *body = rows(calls, (missing, missing))
    pairs = [name for marker in header[1:] for name in names(marker)]
    return [["line", *pairs], *([row[0], *(allele for call in row[1:] for allele in call)] for row in body)]


def long(table, header):
    return [
        header,
        *([row[0], marker, call] for row in table[1:] for marker, call in zip(table[0][1:], row[1:], strict=True)),
    ]


def dart(calls):
    """Its rows of plates and wells stand above the names, with stars over the markers' details."""
    details = {"CallRate": lambda _: 0.96, "OneRatioSnp": lambda n: n / 100}
    tables = [with_columns(turned(rows(each, "-", "AlleleID")), **details) for each in calls]
    body = [row for rows_of_a_marker in zip(*(table[1:] for table in tables), strict=True) for row in rows_of_a_marker]
    return text([["*"] * 3 + [1] * 40, ["*"] * 3 + [f"A{n % 12}" for n in range(40)], tables[0][0], *body])


def vcf(call, missing, keys="GT", end="\n"):
    header, *body = turned(rows(call, missing))
    lines = ["##fileformat=VCFv4.3", "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *header[1:]])]
    lines += ["\t".join([f"1\t{n + 1}\t{row[0]}\tA\tG\t.\tPASS\t.\t{keys}", *row[1:]]) for n, row in enumerate(body)]
    return end.join(lines) + end


PLAIN = rows()
IN_ROWS = turned(rows(corner="marker"))
GT = ("0/0", "0|1", "1/1")
WAYS = {
    "plain": text(PLAIN),
    "semicolons and decimal commas": text(rows((0.0, 1.0, 2.0)), ";", lambda x: f"{x:.3f}".replace(".", ",")),
    "Excel's hint": "sep=;\n" + text(PLAIN, ";", end="\r\n"),
    "Excel's Unicode text": text(PLAIN, "\t").encode("utf-16"),
    "old Mac": text(PLAIN, end="\r"),
    "bzip2": bz2.compress(text(PLAIN).encode()),
    "titles and notes": text([["Chip of 2024"], ["Sent:", "May"], [], *PLAIN, [], ["Called by the lab, in May"]]),
    "empty rows and columns": text([["", *row, "", ""] for row in [*PLAIN[:9], [""] * 61, *PLAIN[9:]]]),
    "header repeated": text([*PLAIN[:20], PLAIN[0], *PLAIN[20:]]),
    "a row pasted twice": text([*PLAIN, PLAIN[3]]),
    "no header": text(PLAIN[1:]),
    "numbered markers": text([["", *range(60)], *PLAIN[1:]]),
    "write.table": text([PLAIN[0][1:], *PLAIN[1:]], "\t"),
    "write.csv with row numbers": text(with_columns(PLAIN, 0, **{"": lambda n: n + 1})),
    "row numbers of a subset": text(with_columns(rows(corner="Klon"), 0, **{"": lambda n: 3 * n + 1})),
    "entry numbers": text(with_columns(PLAIN, 0, entry=lambda n: n + 1)),
    "details of the samples": text(with_columns(PLAIN, family=lambda n: 1 + n % 2, plate=lambda _: "P1")),
    "a row of means": text([*PLAIN, ["Mean", *DOSAGES.mean()]]),
    "R/qtl's map below the header": text([PLAIN[0], ["", *[1] * 60], ["", *range(60)], *PLAIN[1:]]),
    "xlsx": xlsx(("About", [["Chip", "v2"]]), PLAIN),
    "xlsx with the trial": xlsx(("Trial", [["gen", "y"]] * 2000), ("SNPs", IN_ROWS)),
    "xls": xls(PLAIN),
    "ods": ods(PLAIN),
    "markers in rows": text(IN_ROWS),
    "in rows with a map": text(with_columns(turned(PLAIN), chr=lambda n: 1 + n // 30, cM=lambda n: n / 40)),
    "in rows with usual names": text([["", *NAMES], *([f"snp{n}", *row[1:]] for n, row in enumerate(IN_ROWS[1:]))]),
    "in rows, in letters": text(turned(rows(two_letters, "--", ""))),
    "long": text(long(PLAIN, ["sample", "marker", "call"])),
    "-1/0/1": text(rows((-1, 0, 1))),
    "1/2/3": text(rows((1, 2, 3), ".")),
    "0/0.5/1": text(rows((0, 0.5, 1))),
    "11/12/22": text(rows((11, 12, 22), 0)),
    **{f"{code} for no call": text(rows(missing=code)) for code in (-1, 3, 4, 5, 9, -9, "", "?", "#N/A")},
    "A/H/B": text(rows("AHB", "U")),
    "KASP": text(rows(lambda a, b: (f"{a}:{a}", f"{b}:{a}", f"{b}:{b}"), "Uncallable")),
    "Flapjack": "# fjFile = GENOTYPE\n" + text(rows(lambda a, b: (a, f"{a}/{b}", b), "-", ""), "\t"),
    "sizes of alleles": text(rows(("120/120", "120/124", "124/124"), "-/-")),
    "two columns of bases": text(in_pairs(two_letters, "-", lambda marker: (f"{marker}_1", f"{marker}_2"))),
    "two columns of numbers": text(in_pairs(("11", "12", "22"), "0", lambda marker: (marker, ""))),
    "HapMap": hapmap(two_letters, "NN"),
    "HapMap in IUPAC's letters": hapmap(lambda a, b: (a, IUPAC[a + b], b), "N"),
    "HapMap's insertions": hapmap(("++", "+-", "--"), "NN"),
    "TASSEL": "<Numeric>\n" + text(rows((1, 0.5, 0), corner="<Marker>"), "\t"),
    "DArT in one row": dart([(0, 2, 1)]),
    "DArT in two rows": dart([(1, 1, 0), (0, 1, 1)]),
    "VCF": vcf(GT, "./."),
    "VCF from Windows": "\ufeff" + vcf(GT, ".", end="\r\n").removesuffix("\r\n"),
    "VCF with depths": gzip.compress(vcf([f"{call}:3,4:7" for call in GT], "./.", "GT:AD:DP").encode()),
    "VCF with some dosages": vcf(("./.:0.000000000", "0/1", "0/1:2"), "0/.:.", "GT:DS"),
}


def saved(content, folder, name="markers.txt"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def assert_right(kinship, dosages=DOSAGES, ploidy=2, atol=1e-12):
    assert list(kinship.index) == list(kinship.columns) == list(dosages.index)
    assert_allclose(kinship, van_raden(dosages, ploidy), atol=atol)
    assert kinship.attrs["ploidy"] == ploidy


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_kinship(way, tmp_path):
    kinship = gx.kinship(saved(WAYS[way], tmp_path))
    assert_right(kinship)
    assert (kinship.attrs["markers"], kinship.attrs["missing"]) == (60, pytest.approx(DOSAGES.isna().mean(axis=None)))


def test_names_in_a_guessed_encoding_are_shown(tmp_path):
    names = {NAMES[0]: "Catuaí Vermelho", NAMES[1]: "Mundo Novo São José", NAMES[2]: "Acaiá seleção"}
    dosages = DOSAGES.rename(lambda name: names.get(name, name.replace("í", "i")))
    with pytest.warns(gx.GxEWarning, match=r"is not Unicode.*'Catuaí Vermelho'"):
        assert_right(gx.kinship(saved(dosages.to_csv().encode("cp1252"), tmp_path)), dosages)


def test_plinks_text_files(tmp_path):
    dosages = DOSAGES.rename(lambda name: name.replace(" ", "_"))
    leading = [["f", name, 0, 0, 1, -9] for name in dosages.index]
    alleles = [row[1:] for row in in_pairs(two_letters, "0", lambda marker: (marker, marker))[1:]]
    ped = saved(text([[*a, *b] for a, b in zip(leading, alleles, strict=True)], " "), tmp_path, "m.ped")
    assert_right(gx.kinship(ped), dosages)
    raw = [
        [*a, *b[1:]] for a, b in zip([["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"], *leading], PLAIN, strict=True)
    ]
    assert_right(gx.kinship(saved(text(raw, " "), tmp_path, "m.raw")), dosages)


@pytest.mark.r
def test_what_r_saves(tmp_path):
    dosages = DOSAGES.rename(lambda name: name.replace("ínea ", ""))
    dosages.to_csv(tmp_path / "m.csv")
    rscript('m <- as.matrix(read.csv("m.csv", row.names = 1)); saveRDS(m, "m.rds"); write.table(m, "m.txt")', tmp_path)
    for name in ("m.rds", "m.txt"):
        assert_right(gx.kinship(tmp_path / name), dosages)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("ploidy", "calls"),
    [
        (4, range(5)),
        (4, range(-2, 3)),
        (4, (0, 0.25, 0.5, 0.75, 1)),
        (4, ("AAAA", "AAAB", "AABB", "ABBB", "BBBB")),
        (3, (0, 1 / 3, 2 / 3, 1)),
        (6, range(7)),
        (1, (0, 1)),
        (1, ("FALSE", "TRUE")),
    ],
)
def test_other_ploidies(ploidy, calls, tmp_path):
    dosages = simulated(ploidy)
    assert_right(gx.kinship(saved(text(rows(calls, dosages=dosages)), tmp_path)), dosages, ploidy)


@pytest.mark.parametrize("population", ["panel", "rare alleles", "inbred", "F2", "backcross", "tetraploid"])
def test_no_ordinary_population_is_misread_or_doubted(population):
    rng = np.random.default_rng(2)
    for lines, markers, lost in itertools.product((8, 30, 150), (12, 40, 300), (0, 0.15)):
        low, high = {"rare alleles": (0.05, 0.3), "F2": (0.5, 0.5)}.get(population, (0.05, 0.95))
        ploidy = 4 if population == "tetraploid" else 2
        draws = rng.binomial(1, rng.uniform(low, high, markers), (ploidy, lines, markers))
        counts = {"inbred": 2 * draws[0], "backcross": 1 + draws[0]}.get(population, draws.sum(axis=0))
        dosages = pd.DataFrame(np.where(rng.random(counts.shape) < lost, np.nan, counts)).add_prefix("S", axis=0)
        for lowest in (0, -1) if ploidy == 2 else (0,):
            with muted():  # of few markers, a line may lack half
                kinship = gx.kinship(dosages + lowest)
            expected = van_raden(dosages.loc[:, dosages.std() > 0], ploidy)
            if population == "backcross" and lowest == -1:  # nothing tells its 0/1 from an inbred's
                expected *= np.trace(kinship) / np.trace(expected)
            assert_allclose(kinship, expected, atol=1e-9, err_msg=str((lines, markers, lost, lowest)))


def test_a_highest_dosage_of_3_needs_its_ploidy():
    triploid = simulated(3)
    with pytest.raises(gx.InputError, match=r"highest code in the markers is 3.*`ploidy`"):
        gx.kinship(triploid)
    assert_right(gx.kinship(triploid, ploidy=3), triploid, 3)
    assert_right(gx.kinship(triploid, ploidy=4), triploid, 4)


@pytest.mark.quick
@pytest.mark.parametrize(("lowest", "step"), [(0, 1), (-1, 1), (0, 0.5)])
def test_imputed_calls_keep_the_coding_even_if_they_overshoot(lowest, step, tmp_path):
    imputed = DOSAGES.fillna(DOSAGES.mean())
    imputed.iloc[0, 0], imputed.iloc[1, 1] = 2.04, -0.1
    (lowest + step * imputed).to_csv(tmp_path / "m.csv")
    for source in (tmp_path / "m.csv", lowest + step * imputed):
        assert_right(gx.kinship(source), imputed, atol=1e-6)


def test_the_coding_is_told_and_is_no_warning(capsys):
    gx.kinship(DOSAGES - 1)
    told = (
        "40 genotypes rests on 60 markers, coded −1/0/1. The ploidy was taken as 2, and 4.0% of the calls are missing."
    )
    assert told in capsys.readouterr().err
    for way in ({"markers": DOSAGES - 1, "matrix": None}, {"markers": None, "matrix": gx.kinship(DOSAGES - 1)}):
        notes = Notes()
        relatives_of(DOSAGES.index, notes, pedigree=None, **way)
        assert told in notes[0]


@pytest.mark.quick
@pytest.mark.parametrize("odd", [lambda n: 70.5 + n, lambda n: "north", lambda n: 1 + n % 6, lambda n: "AB"[n % 2]])
@pytest.mark.parametrize("table", [PLAIN, rows((-1, 0, 1)), IN_ROWS], ids=["plain", "signed", "in rows"])
def test_an_odd_column_is_named_and_changes_nothing(odd, table, tmp_path):
    with pytest.warns(gx.GxEWarning, match="as their cells are no calls: 'odd'"):
        assert_right(gx.kinship(saved(text(with_columns(table, odd=odd)), tmp_path)))


def test_lines_whose_names_could_be_headers_are_kept():
    dosages = DOSAGES.rename(dict(zip(NAMES, ["PC1", "General", "Soma", "Cross"], strict=False)))
    assert_right(gx.kinship(dosages), dosages)


def test_a_slip_is_named_and_counts_as_missing():
    slipped, blank = DOSAGES.astype(object), DOSAGES.copy()
    slipped.iloc[2, 3], slipped.iloc[5, 7] = 22, "l"
    blank.iloc[2, 3] = blank.iloc[5, 7] = np.nan
    with pytest.warns(gx.GxEWarning, match=r"\(2 in all\): 'Línea 2' has '22' for 'k3'"):
        assert_right(gx.kinship(slipped), blank)


def test_sparse_calls_are_no_failed_samples():
    sparse = simulated(markers=400, lost=0.8)
    assert_right(gx.kinship(sparse), sparse.loc[:, sparse.std() > 0])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(with_columns(PLAIN, odd=lambda n: 1 + n % 3)), "'odd' can't be coded as the rest are: 'Línea 2' has '3'"),
        (text([*PLAIN[:5], [*PLAIN[5], 1], *PLAIN[6:]]), "Row 6 of markers.txt .'Línea 4'. has 62 cells"),
        (text(PLAIN)[:-40], "Row 41 of markers.txt"),
        (text([*PLAIN[:5], ["", *PLAIN[5][1:]], *PLAIN[6:]]), "number 5 in markers.txt have calls but no name"),
        (text([row[1:] for row in PLAIN]), "No column of markers.txt holds names"),
        (text(turned(rows(corner="", dosages=DOSAGES[:20]))), "could be markers or genotypes"),
        ((DOSAGES - DOSAGES.mean()).to_csv(), "centred or scaled"),
        ((DOSAGES * 50 + 13).to_csv(), "Most cells of markers.txt are no calls"),
        (xlsx(PLAIN, PLAIN), "Each of the sheets"),
        (vcf(GT, "./.")[:-3], "Line 62 of markers.txt is cut short"),
        (vcf(GT, "./.")[:-30], "Line 62 of markers.txt is cut short"),
        (gzip.compress(vcf(GT, "./.").encode())[:-20], "cut short"),
        (vcf(GT, "./.").replace("PASS", "q10"), "Every site"),
        (vcf(GT, "A/G"), "'A/G' is no GT"),
        ("", "is empty"),
        ("line,m1\n", "no table of calls"),
    ],
    ids=range(16),
)
def test_a_file_in_doubt_stops_with_the_cause(content, message, tmp_path):
    with pytest.raises(gx.InputError, match=message):
        gx.kinship(saved(content, tmp_path))


def related(tested, **source):
    notes = Notes()
    sources = {"pedigree": None, "matrix": None, "markers": None} | source
    return relatives_of(pd.Index(tested), notes, **sources), notes


def test_the_trials_names_say_which_way_round(tmp_path):
    found, _ = related(NAMES[:20], markers=saved(text(turned(rows(corner="id", dosages=DOSAGES[:20]))), tmp_path))
    assert list(found.genotypes) == NAMES[:20]


@pytest.mark.parametrize(
    ("in_the_trial", "in_the_file"),
    [("G7", "g007"), ("Red Pontiac", "RED_PONTIAC"), ("33-16", "X33.16"), ("12", "12.0")],
)
def test_names_are_matched_to_the_trials(in_the_trial, in_the_file):
    found, notes = related([in_the_trial, *NAMES[1:]], markers=DOSAGES.rename({NAMES[0]: in_the_file}))
    assert found.kinship.levels == [in_the_trial, *NAMES[1:]]
    assert f"{in_the_file!r} as {in_the_trial!r}" in notes[-1]


def test_names_that_differ_are_not_matched_and_no_matrix_is_built_for_them(monkeypatch):
    with pytest.warns(gx.GxEWarning, match="no markers, and count as unrelated: '1-11'"):
        related(["1-11", *NAMES[1:]], markers=DOSAGES.rename({NAMES[0]: "11-1"}))
    monkeypatch.setattr("gxebridge.analyses.relatives.van_raden", lambda _: pytest.fail("a matrix was built"))
    with pytest.raises(gx.InputError, match="'G01', 'g1' in the markers could be 'G1'"):
        related(["G1", *NAMES[2:]], markers=DOSAGES.rename({NAMES[0]: "g1", NAMES[1]: "G01"}))
    with pytest.raises(gx.InputError, match="Most genotypes with plots have no markers"):
        related(NAMES, markers=DOSAGES.add_prefix("DNA ", axis=0))


# The files that once gave a wrong kinship, or none.


def table_in(name):
    return pd.read_csv(CASES / name, index_col=0)


def alleles_in(name):
    """Sites × samples × alleles, without our reader."""
    lines = [line.split() for line in (CASES / name).read_text().splitlines() if not line.startswith("##")]
    return lines[0][9:], np.array([[list(map(int, call.split("/"))) for call in line[9:]] for line in lines[1:]])


def counts_in(name, alleles=(1,)):
    samples, calls = alleles_in(name)
    return pd.DataFrame(np.vstack([(calls == allele).sum(axis=2) for allele in alleles]).T, samples)


@pytest.mark.parametrize("name", ["markers_r_write_table.txt", "markers_empty_rows.csv", "markers.hmp.txt"])
def test_the_small_set(name):
    assert_right(gx.kinship(CASES / name), table_in("markers_small_clean.csv"))


@pytest.mark.quick
@pytest.mark.parametrize(
    "name", ["a.vcf", "b4.vcf", "bg.vcf.bgz", "dosage_only.vcf", "ds3.vcf", "filter_failed.vcf", "breedbase_dosage.tsv"]
)
def test_the_forms_of_one_vcf(name):
    assert_right(gx.kinship(CASES / name), counts_in("a.vcf"))


def test_bcf(tmp_path):
    cyvcf2 = pytest.importorskip("cyvcf2")  # it has no build for Windows
    for name in ("ds3.vcf", "filter_failed.vcf", "tri.vcf", "mixed_ploidy.vcf"):
        sites = cyvcf2.VCF(str(CASES / name))
        sites.add_to_header("##contig=<ID=1>")
        writer = cyvcf2.Writer(str(tmp_path / "m.bcf"), sites, "wb")
        for site in sites:
            writer.write_record(site)
        writer.close()
        assert_allclose(gx.kinship(tmp_path / "m.bcf"), gx.kinship(CASES / name), atol=1e-12)


@pytest.mark.parametrize(("name", "ploidy"), [("triploid.vcf", 3), ("tetraploid_no_quadruplex.vcf", 4)])
def test_a_vcf_states_its_ploidy(name, ploidy):
    assert_right(gx.kinship(CASES / name), counts_in(name), ploidy)


def test_each_of_several_alleles_is_a_marker(tmp_path):
    assert_right(gx.kinship(CASES / "tri.vcf"), counts_in("tri.vcf", (0, 1, 2)))
    samples, calls = alleles_in("tri.vcf")
    letters = pd.DataFrame([["".join("AGT"[allele] for allele in call) for call in site] for site in calls])
    assert_right(gx.kinship(letters.T.set_axis(samples)), counts_in("tri.vcf", (0, 1, 2)))
    dosages = (CASES / "tri.vcf").read_text().replace("\tGT\t", "\tDS\t")
    for call, dosage in {"0/0": "0,0", "1/1": "2,0", "2/2": "0,2"}.items():
        dosages = dosages.replace(call, dosage)
    assert_right(gx.kinship(saved(dosages, tmp_path)), counts_in("tri.vcf", (0, 1, 2)))


def test_mixed_ploidy_dominance_columns_and_markers_in_rows():
    assert gx.kinship(CASES / "mixed_ploidy.vcf").loc["D1", "D2"] == pytest.approx(-0.69, abs=0.005)
    assert_allclose(gx.kinship(CASES / "markers_plink_ad.raw").iloc[0, :2], [0.907, -0.317], atol=0.0005)
    assert_right(gx.kinship(CASES / "markers_in_rows.csv"), table_in("markers_in_rows.csv").iloc[:, 2:].T)


def test_a_column_of_families_and_a_failed_sample():
    clean = table_in("markers_clean.csv") + 1
    assert_right(gx.kinship(CASES / "markers_family.csv"), clean.loc[:, clean.std() > 0])
    with pytest.warns(gx.GxEWarning, match="almost no calls, and so no markers: 'G005'"):
        assert_allclose(gx.kinship(CASES / "markers_failed_sample.csv"), gx.kinship(clean.drop("G005") - 1))


def test_lower_case_lines_are_the_trials():
    names = table_in("markers40.csv").index
    found, expected = (related(names, markers=CASES / name)[0] for name in ("markers40_case.csv", "markers40.csv"))
    assert list(found.genotypes) == list(names)
    assert_allclose(found.kinship.given, expected.kinship.given)


@pytest.mark.parametrize(
    ("name", "message"), [("markers_short_row.csv", "Row 3 .*'G002'"), ("cut.vcf.gz", "cut short")]
)
def test_a_shifted_row_and_a_cut_file_are_refused(name, message):
    with pytest.raises(gx.InputError, match=message):
        gx.kinship(CASES / name)

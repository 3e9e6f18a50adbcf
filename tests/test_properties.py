"""Seeded properties of the reader, the parsers, and save and load. GXEBRIDGE_FUZZ=N tries N random cases of each."""

import contextlib
import itertools
import os
import tempfile
import zipfile
from pathlib import Path

import deserves
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from places import TESTS
from sheets import ROWS, ods, plots_of, saved, text, xls, xlsx

import gxebridge as gx
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.mcmcglmm_call import prior_list
from gxebridge.backends.dialects.prior_text import read_prior_text
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import parse_formula
from gxebridge.models.frame import model_frame
from gxebridge.models.rsyntax import deparse, parse
from gxebridge.results import storage
from gxebridge.results.draws import draws_table
from gxebridge.trials.summary import incidence, summarise
from gxebridge.trials.trial import book_of

FUZZ = int(os.environ.get("GXEBRIDGE_FUZZ", 0))
seeded = settings(
    max_examples=FUZZ or 25,
    derandomize=not FUZZ,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


AWKWARD = [
    "NA",
    "1.10",
    "1.1",
    "007",
    "A 1",
    "A_1",
    'a"b',
    "x,y",
    "x;y",
    "Max",
    "Local",
    "É",
    "#1",
    "*",
    "O'Neil",
    "1,5",
]
labels = st.sampled_from(AWKWARD) | st.text("abcXYZ019é.-_/", min_size=1, max_size=6)
HEADERS = [
    ["env", "gen", "rep", "yield"],
    ["Local", "Genótipo", "Bloco", "Produção"],
    ["AÑO", "Variedad", "Bloque", "y"],
]


@st.composite
def trials(draw):
    sites, genotypes = (draw(st.lists(labels, min_size=2, max_size=5, unique=True)) for _ in range(2))
    keys = draw(st.permutations(list(itertools.product(sites, genotypes, "12"))))
    values = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100) | st.just(np.nan)
    return [[*key, draw(values) if i % 2 else i + 0.5] for i, key in enumerate(keys)]


@seeded
@given(trials(), st.data())
def test_a_trial_survives_any_way_of_saving_it(folder, plots, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    form, lost, order = (
        choose(",", ";", "\t", " ", xlsx),
        choose("NA", ".", "*", "-"),
        data.draw(st.permutations(range(4))),
    )
    rows = [[row[j] if row[j] == row[j] else lost for j in order] for row in (choose(*HEADERS), *plots)]
    rows = [*choose([], [["Trial"]], [["Trial"], []]), *rows, *choose([], [[], ["Source: ours"]])]
    if form is xlsx:
        content = xlsx(rows)
    else:
        marks, pattern = choose({}, str.maketrans(",.", ".,")), choose("{:.2f}", "{:,.2f}")
        spelt = text(rows, form, lambda value: pattern.format(value).translate(marks), choose("\n", "\r\n", "\r"))
        content = spelt.encode(choose("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    found = plots_of(gx.Trial.read(saved(content, folder)))
    np.testing.assert_equal(found, sorted(plots))


def read_or_refuse(content, folder):
    with contextlib.suppress(gx.InputError):
        trial = gx.Trial.read(saved(content, folder))
        traits = list(trial.data.select_dtypes(float))
        assert summarise(book_of(trial), traits)["rows"] == len(book_of(trial).data) > 0
        incidence(book_of(trial), traits)


CELLS = [
    "",
    "",
    "gen",
    "env",
    "rep",
    "block",
    "year",
    "yield",
    "A",
    "B",
    "1",
    "2",
    "1",
    "2,5",
    "1.234",
    "3.5",
    "NA",
    "Mean",
]
CELLS += ["2019", "2020", "R1", "R2", "E1", "E2", "inf", "kg/ha", "Note:", '"', "section", "value", "genotype", "1e308"]


@pytest.mark.quick
@deserves.warning("Left out as text among the plots")
@deserves.warning("Some rows end early, and their last cells count as blank")
@deserves.warning("Left out above the table")
@seeded
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=10), st.sampled_from(",; \t"), st.booleans())
def test_any_grid_is_read_or_refused(folder, rows, separator, headed):
    read_or_refuse("\n".join(map(separator.join, [["gen", "env", "rep", "yield"]] * headed + rows)), folder)


edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3)), min_size=1, max_size=4)


def damaged(content, changes):
    for place, length, new in changes:
        at = int(place * len(content))
        content = content[:at] + new + content[at + length :]
    return content


@deserves.warning("must hold finite numbers, but column D, row")
@deserves.warning("The file is not Unicode, and was read as Windows-")
@deserves.warning("Some rows end early, and their last cells count as blank")
@pytest.mark.parametrize("save", [lambda rows: text(rows).encode(), xlsx, xls, ods], ids=["csv", "xlsx", "xls", "ods"])
def test_a_damaged_file_is_read_or_refused(folder, save):
    whole = save(ROWS)
    seeded(given(edits)(lambda changes: read_or_refuse(damaged(whole, changes), folder)))()


DATA = pd.DataFrame(
    {"y": np.arange(12.0) ** 1.5, "x": np.arange(12.0) % 5, "a": list("pqr") * 4, "b b": list("uv") * 6}
)
OPERATORS = ["+", "-", "*", ":", "/", "^", " %in% ", "|", "==", "~"]
FUNCTIONS = ["", "-", "log", "I", "factor", "scale", "poly", "offset", "at.level", "us", "idh", "c", "cbind", "system"]
ATOMS = ["x", "a", "`b b`", "y", "1", "0", "2", ".", "'p'", "TRUE", "1e999", "trait", "units", "raw = TRUE"]


def expressions(atoms, operators, functions):
    return st.recursive(
        st.sampled_from(atoms),
        lambda inner: (
            st.tuples(inner, st.sampled_from(operators), inner).map("".join)
            | st.builds("{}({})".format, st.sampled_from(functions), st.lists(inner, max_size=3).map(", ".join))
        ),
        max_leaves=8,
    )


formulas = expressions(ATOMS, OPERATORS, FUNCTIONS)
priors = expressions(
    ["1", "0", "2", "-1", "0.5", "1e999", "5000", "pi", "V = 1", "nu = 2", "byrow = TRUE", "'a'", "list()"],
    ["+", "-", "*", "/", "^"],
    ["", "list", "c", "diag", "matrix", "rep", "sqrt", "V = diag", "R = list"],
)


@seeded
@given(formulas | st.text("ab1.e+-^()`'\"\\ ,=~#\n%", max_size=12))
def test_what_is_printed_for_r_parses_to_the_same_tree(source):
    with contextlib.suppress(gx.InputError):
        printed = deparse(parse(source, "text"))
        assert deparse(parse(printed, "text")) == printed


@seeded
@given(formulas, st.just("y") | formulas)
def test_any_formula_gives_a_design_or_is_refused(right, left):
    with contextlib.suppress(gx.GxEError):
        formula = parse_formula(f"{left} ~ {right}", list(DATA))
        design = design_matrix(formula, Evaluator(model_frame(DATA, formula.columns)))
        assert design.values.shape == (12, len(design.names))
        assert np.isfinite(design.values).all()
    with contextlib.suppress(gx.GxEError):
        parse_grouped(f"{left} ~ {right}", list(DATA))
    with contextlib.suppress(gx.GxEError):
        describe(f"{left} ~ 1", f"~ {right}", data=DATA)


@pytest.mark.quick
@seeded
@given(priors, st.sampled_from(["{}", "list(R = list(V = {}, nu = 1))", "list(R = list(V = 1, nu = {}))"]))
def test_any_prior_is_checked_or_refused(source, frame):
    with contextlib.suppress(gx.InputError):
        prior = prior_list(describe("y ~ 1", data=DATA, prior=frame.format(source)))
        assert isinstance(prior, dict)


@seeded
@given(st.lists(st.floats(-1e300, 1e300), min_size=4, max_size=4), st.booleans())
def test_a_priors_matrix_is_read_exactly(values, by_row):
    found = read_prior_text(f"list(V = matrix(c({', '.join(map(repr, values))}), 2, byrow = {str(by_row).upper()}))")
    assert found["V"].tolist() == ([values[:2], values[2:]] if by_row else [values[::2], values[1::2]])


NESTED = "(" * 100 + "x" + ("+x" * 100 + ")") * 100


@pytest.mark.quick
@pytest.mark.parametrize(
    "right",
    [
        "(" * 5000 + "x" + ")" * 5000,
        "-" * 5000 + "x",
        NESTED,
        "x+" * 60_000 + "x",
        "*".join(f"v{i}" for i in range(40)),
    ],
    ids=["brackets", "signs", "sums in brackets", "length", "terms"],
)
def test_a_huge_formula_is_refused(right):
    with pytest.raises(gx.InputError, match=r"limit|more than"):
        parse_formula(f"y ~ {right}", ["y", "x"])


@pytest.mark.parametrize(
    "right", ["log1p(" * 245 + "x" + ")" * 245, "x+" * 245 + "x", "I(" + "x+" * 240 + "x)"], ids=range(3)
)
def test_a_formula_just_within_the_limit_works(right):
    assert len(design_matrix(parse_formula(f"y ~ {right}", ["y", "x"]), Evaluator(DATA)).names) == 2


@st.composite
def tables(draw):
    size = draw(st.integers(1, 5))
    kinds = {
        "float64": st.floats(),
        "int64": st.integers(-(2**63), 2**63 - 1),
        "Int64": st.none() | st.integers(-(2**63), 2**63 - 1),
        "bool": st.booleans(),
        "category": st.text(max_size=3),
        "str": st.sampled_from(["NA", "nan", "inf", "=1"]) | st.text(max_size=3),
    }
    columns = draw(st.dictionaries(st.text(max_size=3) | st.just("$member"), st.sampled_from(list(kinds)), min_size=1))
    return pd.DataFrame(
        {name: pd.Series([draw(kinds[kind]) for _ in range(size)], dtype=kind) for name, kind in columns.items()}
    )


@seeded
@given(
    tables(),
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4), min_size=1, max_size=3, unique=True),
    st.text(),
)
def test_what_is_saved_is_what_is_loaded(folder, table, names, note):
    draws = draws_table(np.random.default_rng(1).normal(size=(len(names), 2, 3)), names)
    storage.write(
        folder / "a.gxe", "result", {"table": table, "draws": storage.Draws(draws), "notes": {"$member": note}}
    )
    _, _, found = storage.read(folder / "a.gxe")
    pd.testing.assert_frame_equal(found["table"], table, check_exact=True)
    pd.testing.assert_frame_equal(found["draws"], draws, check_exact=True)
    assert found["notes"] == {"$member": note}


FORMAT_1 = TESTS / "format1.gxe"


@pytest.mark.quick
@seeded
@given(edits)
def test_a_damaged_result_is_refused_or_unharmed(folder, changes):
    with contextlib.suppress(gx.InputError):
        found, whole = gx.load(saved(damaged(FORMAT_1.read_bytes(), changes), folder)), gx.load(FORMAT_1)
        assert all(found.tables[name].equals(table) for name, table in whole.tables.items())
        assert found.fits["yield"].draws.equals(whole.fits["yield"].draws)


@seeded
@given(edits, st.integers(0, 99))
def test_an_edited_result_loads_or_is_refused(folder, changes, which):
    with zipfile.ZipFile(FORMAT_1) as source, zipfile.ZipFile(folder / "edited.gxe", "w") as target:
        names = [name for name in source.namelist() if name.endswith(".json")]
        for name in source.namelist():
            target.writestr(name, damaged(source.read(name), changes if name == names[which % len(names)] else []))
    with contextlib.suppress(gx.InputError):
        assert isinstance(gx.load(folder / "edited.gxe"), gx.Result)

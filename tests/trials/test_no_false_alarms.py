"""Ordinary trials, published or simulated, need no flag and meet no stop. `public_files.py` fetches the public ones."""

import re

import numpy as np
import pandas as pd
import pytest
from programmes import series

import gxebridge as gx
from gxebridge.cli.main import main
from gxebridge.trials.checks.examination import examine
from gxebridge.trials.checks.findings import Outcome, with_outcome
from gxebridge.trials.trial import book_of

pytestmark = pytest.mark.slow
NO_TRIALS = re.compile("covariates|spats|recomputed|scottknott")
SHEETS = {"BRIWECS_2019_Listen.xlsx": ["--sheet", "Hannover 2019"]}  # it holds six trials
RIGHTLY_STOPPED = {
    "archbold.apple": "'stock'",  # factors that no header names
    "chakravertti.factorial": "'date'",
    "gomez.stripsplitplot": "'planting'",
    "mcconway.turnip": "'date'",
    "gomez.multilocsplitplot": "No other column",  # its replicates' labels are faulty, as its help page suspects
}


def stops(trial, trait):
    return [str(stop) for stop in with_outcome(examine(book_of(trial), [trait], ["year"]), Outcome.STOP)]


def test_no_published_trial_stops(shared, capsys):
    folder = shared("messy").parent
    paths = [path for path in (*folder.glob("*.csv"), *folder.glob("messy/*")) if not NO_TRIALS.search(path.name)]
    assert len(paths) >= 45
    for path in paths:
        status = main(["read", str(path), *SHEETS.get(path.name, [])])
        said = capsys.readouterr()
        # In the raw file, one trial's erect plants really are a fraction, and the others' a percentage.
        expected = ["erect"] if path.name == "barrero.maize.csv" else []
        assert (status, re.findall("^stop: ([^:]*)", said.out, re.MULTILINE)) == (0, expected), (path.name, said.err)


def test_no_table_of_agridat_stops(shared):
    headers = {path: path.read_bytes().split(b"\n")[0].replace(b'"', b"") for path in shared("agridat").glob("*.txt")}
    paths = [path for path, header in headers.items() if {b"gen", b"yield"} <= set(header.split())]
    assert len(paths) >= 98
    stopped = {}
    for path in paths:
        trial = gx.Trial.read(path)
        assert trial.roles["genotype"] == "gen", path.name
        assert book_of(trial).numbers("yield").notna().any()
        by_tabs = len({line.count(b"\t") for line in path.read_bytes().strip().splitlines()}) == 1
        table = pd.read_table(path, sep="\t" if by_tabs else r"\s+")
        assert trial.data["yield"].sum() == pytest.approx(table["yield"].sum()), path.name
        if found := stops(trial, "yield"):
            stopped[path.stem] = " ".join(found)
    assert set(stopped) == set(RIGHTLY_STOPPED)
    assert all(cause in stopped[name] for name, cause in RIGHTLY_STOPPED.items())


G2F = {"genotype": "Pedigree", "environment": "Field-Location", "year": "Year", "block": "Replicate", "row": "Range"}
CASSAVA = "fresh root yield|CO_334:0000013"
PUBLIC = {
    "g2f_2014.csv": ("Grain Yield [bu/A]", G2F),
    "g2f_2017.csv": ("Grain Yield [bu/A]", G2F),
    "g2f_2021.csv": ("Yield_Mg_ha", G2F | {"genotype": "Hybrid", "environment": ["Env", "Experiment"]}),
    "cassavabase.csv": (CASSAVA, {"genotype": "germplasmName", "environment": "studyName", "row": "rowNumber"}),
    "bms_sorghum.xls": ("GYLD", {"genotype": "DESIG", "row": "ROW", "column": "COL"}),
    "drops_maize.csv": ("grain.yield", {"genotype": "Variety_ID", "treatment": "treatment", "row": "Row"}),
    "cimmyt_maize.csv": ("yld", {"genotype": "genotype!", "environment": "env!", "year": "env!"}),
    "ciat_bean.csv": ("YDHA", {"genotype": "line", "block": "rep", "subblock": "block", "row": "row"}),
    "potato_wisconsin.csv": ("total.yield", {"genotype": "id", "environment": "env", "year": "env", "block": "block"}),
    "potato_national.csv": ("Yield.Mg.ha", {"genotype": "id", "environment": "env", "site": "loc", "year": "env"}),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_file_is_read_rightly(name, shared):
    """The roles are those that its source describes, and the values those that pandas reads."""
    trait, roles = PUBLIC[name]
    path = shared(f"public/{name}")
    trial = gx.Trial.read(path)
    assert {role: trial.roles.get(role) for role in roles} == roles
    assert stops(trial, trait) == []
    if path.suffix == ".xls":
        table = pd.read_excel(path, sheet_name="Observation", engine="calamine")
    else:
        table = pd.read_csv(path, skiprows=3 * (trait == CASSAVA), low_memory=False)
    assert book_of(trial).plots(trait)["y"].tolist() == pytest.approx(table[trait].dropna().tolist())


TRAITS = {
    "yield": lambda y, rng: y,
    "yield in years that differ severalfold": lambda y, rng: y * np.exp(rng.normal(0, 0.5, 2)[y.index * 2 // len(y)]),
    "whole days": lambda y, rng: (y / 2 + 40).round(),
    "a score": lambda y, rng: np.clip((y - 50) / 3 + 5, 1, 9).round(),
    "a count": lambda y, rng: pd.Series(rng.poisson(np.exp((y - 45) / 6))),
    "a percentage of disease": lambda y, rng: (100 / (1 + np.exp((55 - y) / 4))).round(),
    "a deviation": lambda y, rng: (y - y.mean()).round(1),
}


@pytest.mark.parametrize("kind", TRAITS)
def test_sound_simulated_trials_seldom_stop(kind):
    stopped = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        sizes = {"genotypes": rng.integers(4, 25), "blocks": rng.integers(1, 5), "sites": "ABC"[: rng.integers(1, 4)]}
        data = series(seed, **sizes)
        data["yield"] = TRAITS[kind](data["yield"], rng)
        stopped += stops(gx.Trial(data.sample(frac=0.95, random_state=seed).sort_index()), "yield")
    assert len(stopped) <= 1, stopped

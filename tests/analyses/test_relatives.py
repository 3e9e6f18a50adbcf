"""Whole commands on markers and pedigrees that once gave other decisions than their clean twins."""

import shutil

import pandas as pd
import pytest
from places import TESTS

import gxebridge as gx
from gxebridge.cli.main import main

pytestmark = pytest.mark.slow
CASES = TESTS / "cases"


def recommend(trial, out, *flags):
    usual = ["--backend=pymc", "--seed=1", "--no-sensitivity", f"--out={out}"]
    return main(["recommend", str(CASES / trial), *usual, *map(str, flags)])


def decisions(folder):
    return pd.read_csv(folder / "tables/decisions.csv")


@pytest.mark.parametrize(
    ("trial", "flags", "clean", "messy", "told"),
    [
        ("markers/trial.csv", ["--check=G001", "--markers"], "markers_clean.csv", "markers_family.csv", "coded −1/0/1"),
        (
            "pedigrees/ped_clean.csv",
            ["--check=F01", "--pedigree"],
            "ped_clean_p.csv",
            "ped_parents_lower_p.csv",
            "matched",
        ),
    ],
)
def test_a_messy_file_gives_the_clean_ones_decisions(trial, flags, clean, messy, told, tmp_path):
    for name in (clean, messy):
        assert recommend(trial, tmp_path / name, *flags, (CASES / trial).with_name(name)) == 0
    pd.testing.assert_frame_equal(decisions(tmp_path / messy), decisions(tmp_path / clean))
    report = (tmp_path / messy / "report.html").read_text(encoding="utf-8")
    assert told in report
    assert str(CASES) not in report


def test_a_batch_runs_again_when_plinks_names_are_corrected(tmp_path, capsys):
    plink = shutil.copytree(CASES / "markers/plink", tmp_path / "plink")
    flags = ["--markers", plink / "m.bed", "--jobs=1"]
    assert recommend("markers/trial.csv", tmp_path / "out", "--check=G001", *flags) == 0
    shutil.copy(plink / "right.fam.txt", plink / "m.fam")
    assert recommend("markers/trial.csv", tmp_path / "out", "--check=G001", *flags) == 0
    assert capsys.readouterr().out.count("Jobs: 1 done") == 2
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    assert recommend("markers/trial.csv", tmp_path / "out", "--check=Chekc", *flags) == 2
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    assert gx.load(tmp_path / "out/yield/result.gxe").analysis == "recommend"

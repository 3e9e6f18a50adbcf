"""Kinship from markers, in every coding and kind of file."""

import gzip

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose

import gxebridge as gx

pytestmark = pytest.mark.quick

NAMES = ["007", "NA", "Götz", "D", "E", "F", "G"]
DOSAGES = pd.DataFrame(np.random.default_rng(0).integers(3, size=(7, 12)), NAMES, dtype=float).add_prefix("m")
DOSAGES.iloc[[0, 3], [1, 5]] = np.nan


def van_raden(dosages):
    p = dosages.mean() / 2
    z = (dosages - 2 * p).fillna(0).to_numpy()
    return z @ z.T / (2 * (p * (1 - p)).sum())


def coded(calls, missing):
    return DOSAGES.map(lambda dosage: missing if np.isnan(dosage) else calls[int(dosage)])


def assert_right(kinship):
    assert list(kinship.index) == list(kinship.columns) == NAMES
    assert_allclose(kinship, van_raden(DOSAGES), atol=1e-12)


@pytest.mark.parametrize(
    ("calls", "missing"),
    [
        ([0, 1, 2], np.nan),
        ([0, 1, 2], -9),
        ([0, 1, 2], 5),
        ([0, 1, 2], -1),
        ([-1, 0, 1], "."),
        (["AA", "AB", "BB"], "--"),
        (["G/G", "T/G", "T/T"], "./."),
        (["0/0", "0|1", "1/1"], "./."),
        (["A", "H", "B"], "-"),
        (["c", "y", "t"], "N"),
    ],
)
def test_every_coding_gives_van_radens_matrix(calls, missing, tmp_path):
    table = coded(calls, missing).assign(monomorphic=calls[2], empty=missing)
    assert_right(gx.kinship(table))
    assert_right(gx.kinship(table.reset_index()))
    table.to_csv(tmp_path / "markers.csv.gz", sep=";")
    assert_right(gx.kinship(tmp_path / "markers.csv.gz"))


def test_plink_and_vcf(tmp_path):
    ascii_names = [name.replace("ö", "o") for name in NAMES]
    to_bed(tmp_path / "m.bed", DOSAGES.to_numpy(copy=True), properties={"iid": ascii_names, "sid": list(DOSAGES)})
    assert_allclose(gx.kinship(tmp_path / "m.bed").loc[ascii_names], van_raden(DOSAGES), atol=1e-12)
    lines = ["##fileformat=VCFv4.2", "##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">']
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *NAMES]))
    for place, (marker, calls) in enumerate(coded(["0/0", "1|0", "1/1"], "./.").items(), start=1):
        lines.append("\t".join(["1", str(place), marker, "A", "G", ".", ".", ".", "GT", *calls]))
    (tmp_path / "m.vcf.gz").write_bytes(gzip.compress(("\n".join(lines) + "\n").encode()))
    assert_right(gx.kinship(tmp_path / "m.vcf.gz"))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (DOSAGES.fillna(3), "'m1', 'm5' can't be coded as the rest are: '007' has '3' for 'm1'"),
        (DOSAGES.rename({"D": "E"}), "list the genotypes 'E' more than once"),
        (DOSAGES * 0, "No marker differs"),
        ("nowhere.csv", "no file of markers at nowhere.csv"),
    ],
)
def test_bad_markers_are_named(table, message):
    with pytest.raises(gx.InputError, match=message):
        gx.kinship(table)


def test_the_wheats_variances_are_those_of_rrblup(shared):
    kinship = gx.kinship(shared("wheat_crossa2010_markers.csv.gz"))
    plots = pd.read_csv(shared("wheat_crossa2010_genomic.csv")).query("env == 'E1'")
    inverse = np.linalg.inv(kinship + 1e-4 * np.eye(599))
    prior = {"R": {"V": 1, "nu": 0.002}, "G": [{"V": 1, "nu": 0.002}]}
    fit = gx.MCMCglmm(
        "yield ~ 1", "~gen", data=plots, ginverse={"gen": (inverse, kinship.index)}, prior=prior, seed=1, backend="pymc"
    )
    assert_allclose(fit.VCV.median(), [0.60297, 0.54100], atol=0.02)  # REML's; the posterior SDs are 0.11 and 0.05

"""Fetch public phenotype files, as their owners saved them, for the slow tests. It needs git and a network.

    python tests/public_files.py FOLDER

Each file keeps its source's licence: keep FOLDER out of this repository.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

AGRIDAT = ("kwstat/agridat", "5919e3fb126c9c6da48946d0e8648d410dbddc53")
# By repository and commit: each file's path there, and its name here.
FILES = {
    ("QuantGen/G2F_RESOURCES", "70e644ff0994e0e242f8216da436b5835cf15a0b"): {
        "Data/Phenotypes/data_phenotypes_2014.csv": "g2f_2014.csv",
        "Data/Phenotypes/data_phenotypes_2017.csv": "g2f_2017.csv",
    },
    ("Breeding-Analytics/bioflow", "62e8a4c73f5eec71a6422ea50221066af8a50ac4"): {
        "inst/app/www/example/pheno.csv": "g2f_2021.csv"
    },
    ("wolfemd/GenomicSelectionManual", "a8439ae69bd3ba9786c54ba2495c13925e5f7ae3"): {
        "data/phenotype.csv": "cassavabase.csv"
    },
    ("IntegratedBreedingPlatform/Fieldbook", "d9beaee569154c2d8f3f9ad45f15febd80df96ab"): {
        "src/test/resources/Population114_Pheno_FB_1.xls": "bms_sorghum.xls"
    },
    ("Biometris/statgenSTA", "9a30cfd3354d4ebf01ea34e7093d4519dfe36387"): {
        "data-raw/2a-GrainYield_components_Plot_level-1.csv": "drops_maize.csv",
        "data-raw/F2maize_pheno.csv": "cimmyt_maize.csv",
    },
    ("AparicioJohan/MrBeanApp", "1b2a86803088ad15544d8d438d2dce3e89e1a535"): {
        "data-raw/Dar16C_hiP.csv": "ciat_bean.csv"
    },
    ("jendelman/StageWise", "93c60c1fcd5e78a9a7c59a09b6fe83cef88fb617"): {
        "inst/vignette_data/pheno1a.csv": "potato_wisconsin.csv",
        "inst/vignette_data/pheno2.csv": "potato_national.csv",
    },
}


def git(clone, *arguments):
    return subprocess.run(
        ["git", "-c", "gc.auto=0", "-C", clone, *arguments], check=True, stdout=subprocess.PIPE
    ).stdout


def fetch(repository, commit, names, folder):
    """With no names, all the tables in the repository's data/."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as clone:
        git(clone, "init", "--quiet", "--bare")
        git(clone, "remote", "add", "origin", f"https://github.com/{repository}")
        git(clone, "fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", commit)
        tables = git(clone, "ls-tree", "--name-only", commit, "data/").decode().split()
        for path, name in (names or {path: Path(path).name for path in tables if path.endswith(".txt")}).items():
            (folder / name).write_bytes(git(clone, "show", f"{commit}:{path}"))


if __name__ == "__main__":
    fetch(*AGRIDAT, None, Path(sys.argv[1], "agridat"))
    for source, names in FILES.items():
        fetch(*source, names, Path(sys.argv[1], "public"))

"""The bridge's cost, growth with the genotypes, and batches: python benchmarks/scale.py"""

import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import command
from mixed_cases import CASES

import gxebridge as gx
from gxebridge.backends.r.client import stop_workers
from gxebridge.backends.r.locate import require_r

PAIRS = 5
TRAITS = 40
GROWING = """
import sys, time, warnings
import gxebridge as gx
warnings.simplefilter("ignore")
def run(genotypes):
    whole = gx.examples.simulate_bean(genotypes=genotypes, blocks=2).trial
    trial = gx.Trial(whole.data.sample(frac=0.97, random_state=1), **whole.roles)
    options = {"sensitivity": False} if sys.argv[1] == "recommend" else {}
    traits = ["yield", "straw"] if sys.argv[1] in ("correlations", "pca") else "yield"
    start = time.process_time()
    result = getattr(gx, sys.argv[1])(trial, traits, **options, seed=1, backend="pymc")
    ess = min(table["ess"].min() for table in result.tables.values() if "ess" in table)
    return (time.process_time() - start) / ess
run(6)
open(sys.argv[3], "w").write(str(run(int(sys.argv[2]))))
"""


def bridge(folder: Path) -> str:
    """Both sides start R, load MCMCglmm and run the same chain. It is short, or its own noise would hide the bridge."""
    model = CASES["maize_dasilva2015"].model() | {"nitt": 1000, "burnin": 0, "thin": 1, "seed": 1, "backend": "r"}
    script = gx.MCMCglmm(**model).r_script().replace("print(summary(fit))", "")
    (folder / "fit.R").write_text(script, encoding="utf-8")
    install = require_r()
    in_rscript = [str(install.rscript), "--vanilla", "fit.R"]
    extra = []
    for _ in range(PAIRS):
        stop_workers()
        start = time.perf_counter()
        gx.MCMCglmm(**model)
        middle = time.perf_counter()
        subprocess.run(in_rscript, cwd=folder, env=install.environment(), check=True)
        extra.append((middle - start) - (time.perf_counter() - middle))
    stop_workers()
    return (
        f"The bridge adds {np.median(extra):.1f} s to the first fit in a Python process "
        f"({min(extra):.1f} to {max(extra):.1f} in {PAIRS} pairs of runs)."
    )


def growth(analysis: str, folder: Path) -> str:
    found = []
    for genotypes in (40, 400):
        peak = command(["-c", GROWING, analysis, genotypes, folder / "cost"], memory=True)[1]
        found.append((float((folder / "cost").read_text()), peak))
    cost, memory = np.divide(found[1], found[0])
    return f"| `{analysis}` | {cost:.1f} | {memory:.1f} | {found[1][1]:.2f} |"


def batch(folder: Path) -> str:
    plots, rng = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial.data, np.random.default_rng(1)
    traits = {f"t{k}": plots["yield"] + rng.normal(0, 200, len(plots)) for k in range(TRAITS)}
    pd.concat([plots, pd.DataFrame(traits)], axis=1).to_csv(folder / "traits.csv", index=False)
    whole = ["-m", "gxebridge", "progress", folder / "traits.csv", *(f"--trait={name}" for name in traits)]
    one, two = (
        command([*whole, "--backend=pymc", "--seed=1", f"--jobs={n}", "--out", folder / str(n)])[0] for n in (1, 2)
    )
    return f"{TRAITS} traits take {one:.0f} s on one worker and {two:.0f} s on two, a ratio of {one / two:.2f}."


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    print(f"- {bridge(folder)}\n- {batch(folder)}\n", flush=True)
    print("| From 40 to 400 genotypes | Time per effective draw, × | Peak memory, × | GB at 400 |\n|---|---|---|---|")
    for analysis in ("bisegmented", "interactions", "progress", "ammi", "correlations", "pca", "recommend"):
        print(growth(analysis, folder), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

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
    """Both sides start R, load MCMCglmm and run the same chain."""
    model = CASES["maize_dasilva2015"].model() | {"nitt": 70_000, "seed": 1}
    start = time.perf_counter()
    fit = gx.MCMCglmm(**model, backend="r")
    ours = time.perf_counter() - start
    stop_workers()
    (folder / "fit.R").write_text(fit.r_script().replace("print(summary(fit))", ""), encoding="utf-8")
    install, start = require_r(), time.perf_counter()
    subprocess.run([str(install.rscript), "--vanilla", "fit.R"], cwd=folder, env=install.environment(), check=True)
    plain = time.perf_counter() - start
    return f"An MCMCglmm fit takes {plain:.1f} s in Rscript and {ours:.1f} s via the bridge: {ours / plain - 1:+.1%}."


def growth(analysis: str, folder: Path) -> str:
    found = []
    for genotypes in (40, 400):
        peak = command(["-c", GROWING, analysis, genotypes, folder / "cost"], memory=True)[1]
        found.append((float((folder / "cost").read_text()), peak))
    cost, memory = np.divide(found[1], found[0])
    return f"| `{analysis}` | {cost:.1f} | {memory:.1f} | {found[1][1]:.2f} |"


def batch(folder: Path) -> str:
    plots, rng = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial.data, np.random.default_rng(1)
    traits = {f"t{k}": plots["yield"] + rng.normal(0, 200, len(plots)) for k in range(100)}
    pd.concat([plots, pd.DataFrame(traits)], axis=1).to_csv(folder / "traits.csv", index=False)
    whole = ["-m", "gxebridge", "progress", folder / "traits.csv", *(f"--trait={name}" for name in traits)]
    one, two = (
        command([*whole, "--backend=pymc", "--seed=1", f"--jobs={n}", "--out", folder / str(n)])[0] for n in (1, 2)
    )
    return f"100 traits take {one:.0f} s on one worker and {two:.0f} s on two, a ratio of {one / two:.2f}."


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    print(f"- {bridge(folder)}\n- {batch(folder)}\n", flush=True)
    print("| From 40 to 400 genotypes | Time per effective draw, × | Peak memory, × | GB at 400 |\n|---|---|---|---|")
    for analysis in ("bisegmented", "interactions", "progress", "ammi", "correlations", "pca", "recommend"):
        print(growth(analysis, folder), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

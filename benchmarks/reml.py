"""Our REML against plain lme4, and the memory of `select`: python benchmarks/reml.py [GENOTYPES [TRAITS]]

The simulated trial has 3 blocks and 4 harvests, with 5% of the values lost. Both sides run on one core. lme4 runs in
Rscript with its defaults, and only `lmer` is timed. Our time covers more: the model without genotypes too, and the
BLUPs with their standard errors.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import command

import gxebridge as gx
from gxebridge.analyses.blup.layout import layout_of
from gxebridge.analyses.blup.model import reml_model
from gxebridge.backends.pymc.reml.blup import predict
from gxebridge.backends.r.locate import require_r
from gxebridge.results.provenance import Notes

ROLES = {"genotype": "genotype", "environment": "harvest", "block": "block"}
RUNS = 5
LME4 = f"""
d <- na.omit(read.csv("trial.csv", stringsAsFactors = TRUE)[c("genotype", "harvest", "block", "t1")])
d$cell <- d$harvest:d$block
d$plot <- d$genotype:d$block
run <- function() lme4::lmer(t1 ~ 0 + cell + (1 | genotype) + (1 | plot), d)
fit <- run()
cat(median(replicate({RUNS}, system.time(run())[["elapsed"]])), format(as.numeric(logLik(fit)), digits = 15))
"""


def simulated(genotypes: int, traits: int) -> pd.DataFrame:
    """The traits are independent, which gives the most factors, and so the most work."""
    rng = np.random.default_rng(1)
    g, b, h = np.indices((genotypes, 3, 4)).reshape(3, -1)
    table = pd.DataFrame({"genotype": g, "block": b, "harvest": h}).map("L{}".format)
    for k in range(traits):
        effects = rng.normal(0, 2, genotypes)[g] + rng.normal(size=(genotypes, 3))[g, b] + rng.normal(size=(3, 4))[b, h]
        table[f"t{k + 1}"] = np.where(rng.random(len(g)) < 0.05, np.nan, rng.normal(50 + effects, 3))
    return table


def median_seconds(job: Callable[[], object]) -> float:
    job()
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def main(folder: Path, genotypes: int = 1000, traits: int = 20) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    table = simulated(genotypes, traits)
    table.to_csv(folder / "trial.csv", index=False)
    (folder / "fit.R").write_text(LME4, encoding="utf-8")
    install = require_r()
    run = [str(install.rscript), "--vanilla", "fit.R"]
    printed = subprocess.run(run, cwd=folder, env=install.environment(), check=True, capture_output=True).stdout
    r_seconds, r_likelihood = map(float, printed.split())
    trial = gx.Trial(table, **ROLES)
    plots = layout_of(trial, "t1", "repeatability", Notes()).plots("t1")
    print(f"- {genotypes:,} genotypes. lmer: {r_seconds:.3f} s")
    for name, job in {
        "Our REML": lambda: predict(reml_model(plots, ["plot"])),
        "The whole of gx.blup, with its checks, tests and R script": lambda: gx.blup(trial, "t1", backend="pymc"),
    }.items():
        seconds = median_seconds(job)
        print(f"- {name}: {seconds:.3f} s, {seconds / r_seconds:.2f} times lmer's")
    print(f"- Our log-likelihood less lmer's: {predict(reml_model(plots, ['plot'])).log_likelihood - r_likelihood:.1e}")
    flags = [f"--{role}={name}" for role, name in ROLES.items()] + [f"--trait=t{k + 1}" for k in range(traits)]
    for backend in ("pymc", "r"):
        arguments = ["-m", "gxebridge", "select", folder / "trial.csv", *flags, "--seed=1", f"--backend={backend}"]
        seconds, peak = command([*arguments, "--out", folder / backend], memory=True)
        print(f"- gxebridge select on {traits} traits, backend {backend}: {seconds:.0f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))

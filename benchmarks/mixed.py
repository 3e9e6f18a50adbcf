"""The PyMC backend against plain MCMCglmm, both on one core: python benchmarks/mixed.py [CASE ...]

The figure is the smallest ESS (coda's, over variances and fixed effects) per second of the whole call, with
thin=1. PyMC runs four chains. R runs one, in Rscript, without the bridge, and only its call is timed.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import command
from mixed_cases import CASES, Case

import gxebridge as gx
from gxebridge.backends.r.client import stop_workers
from gxebridge.backends.r.locate import require_r

CHAINS = 4
START_UP = (
    "import gxebridge as gx; gx.MCMCglmm('yield ~ year', '~site', data=gx.examples.barley().data[1:], backend='pymc')"
)
SAVING = """
write.csv(cbind(fit$Sol, fit$VCV, fit$CP), "draws.csv", row.names = FALSE)
writeLines(format(seconds), "seconds")
"""


def smallest_ess(draws: pd.DataFrame) -> float:
    moving = draws.loc[:, draws.std() > 0]
    return gx.coda.effectiveSize(moving / moving.std(), backend="pymc")["ess"].min()


def native(case: Case, model: dict[str, Any], seed: int) -> gx.Fit:
    return gx.MCMCglmm(**model, chains=CHAINS, nitt=case.draws // CHAINS, burnin=0, thin=1, seed=seed, backend="pymc")


def plain_r(fit: gx.Fit, sweeps: int, folder: Path) -> tuple[pd.DataFrame, float]:
    """One chain of the fit's own script."""
    code = re.sub(r"chains <- lapply\(c\([^)]*\)", "seconds <- system.time(chains <- lapply(1", fit.r_script())
    code = re.sub(r"nitt = \d+L?", f"nitt = {sweeps}", code)
    code = re.sub(r"burnin = \d+L?", f"burnin = {min(3000, sweeps // 10)}", code)
    code = code.replace("\n})\n", '\n}))[["elapsed"]]\n').replace("print(summary(fit))", SAVING)
    (folder / "fit.R").write_text(code, encoding="utf-8")
    install = require_r()
    run = [str(install.rscript), "--vanilla", "fit.R"]
    subprocess.run(run, cwd=folder, env=install.environment(), check=True, capture_output=True)
    return pd.read_csv(folder / "draws.csv"), float((folder / "seconds").read_text())


def main(names: list[str], folder: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    models = {name: CASES[name].model() for name in names}
    stop_workers()
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    cold, warm = (command(["-W", "ignore", "-c", START_UP])[0] for _ in range(2))
    print("| Model | R, s | R, ESS | PyMC, s | PyMC, ESS | Ratio | Crosscheck |\n|---|---|---|---|---|---|---|")
    for name, model in models.items():
        native(replace(CASES[name], draws=8 * CHAINS), model, seed=0)  # loads the compiled code
        runs = []
        for seed in (1, 2, 3):
            start = time.perf_counter()
            fit = native(CASES[name], model, seed)
            runs.append((time.perf_counter() - start, smallest_ess(fit.draws)))
        seconds, ess = np.mean(runs, axis=0)
        draws, r_seconds = plain_r(fit, CASES[name].sweeps, folder)
        r_ess, verdict = smallest_ess(draws), gx.crosscheck(draws, fit).verdict
        ratio = ess / seconds / (r_ess / r_seconds)
        print(
            f"| {name} | {r_seconds:.1f} | {r_ess:,.0f} | {seconds:.2f} | {ess:,.0f} | {ratio:.3g} | {verdict} |",
            flush=True,
        )
    print(f"\nA first small fit in a new Python takes {cold:.1f} s when it must compile, and {warm:.1f} s after.")
    if (large := "maize_barrero2013_large") in names:
        code = f"import mixed; case = mixed.CASES['{large}']; mixed.native(case, case.model(), 1)"
        os.chdir(Path(__file__).parent)
        print(f"`{large}` peaks at {command(['-c', code], memory=True)[1]:.2f} GB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or list(CASES), Path(scratch))

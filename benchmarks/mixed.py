"""The PyMC backend against plain MCMCglmm, both on one core: python benchmarks/mixed.py [CASE ...]

The figure is the smallest ESS (coda's, over variances and fixed effects) per second of the whole call, with
thin=1 and parameter-expanded priors. R runs in Rscript, without the bridge, and only its call is timed.
"""

import os
import subprocess
import sys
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

START_UP = (
    "import gxebridge as gx; gx.MCMCglmm('yield ~ year', '~site', data=gx.examples.barley().data[1:], backend='pymc')"
)
SAVING = """
write.csv(cbind(fit$Sol, fit$VCV), "draws.csv", row.names = FALSE)
writeLines(format(seconds), "seconds")
"""


def smallest_ess(draws: pd.DataFrame) -> float:
    return gx.coda.effectiveSize(draws / draws.std(), backend="pymc")["ess"].min()


def plain_r(fit: gx.Fit, folder: Path) -> tuple[pd.DataFrame, float]:
    code = fit.r_script().replace("chains <- lapply(", "seconds <- system.time(chains <- lapply(")
    code = code.replace("\n})\n", '\n}))[["elapsed"]]\n').replace("print(summary(fit))", SAVING)
    (folder / "fit.R").write_text(code, encoding="utf-8")
    install = require_r()
    run = [str(install.rscript), "--vanilla", "fit.R"]
    subprocess.run(run, cwd=folder, env=install.environment(), check=True, capture_output=True)
    return pd.read_csv(folder / "draws.csv"), float((folder / "seconds").read_text())


def main(names: list[str], folder: Path) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    models = {name: CASES[name]() | {"thin": 1, "backend": "pymc"} for name in names}
    stop_workers()
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    cold, warm = (command(["-W", "ignore", "-c", START_UP])[0] for _ in range(2))
    gx.MCMCglmm("yield ~ year", "~site", data=gx.examples.barley().data[1:], backend="pymc")
    print("| Model | R, s | R, ESS | PyMC, s | PyMC, ESS | Ratio | Crosscheck |\n|---|---|---|---|---|---|---|")
    for name, model in models.items():
        runs = []
        for seed in (1, 2, 3):
            start = time.perf_counter()
            fit = gx.MCMCglmm(**model, seed=seed)
            runs.append((time.perf_counter() - start, smallest_ess(fit.draws)))
        seconds, ess = np.mean(runs, axis=0)
        draws, r_seconds = plain_r(fit, folder)
        r_ess, verdict = smallest_ess(draws), gx.crosscheck(draws, fit).verdict
        ratio = ess / seconds / (r_ess / r_seconds)
        print(f"| {name} | {r_seconds:.1f} | {r_ess:,.0f} | {seconds:.2f} | {ess:,.0f} | {ratio:.0f} | {verdict} |")
    print(f"\nA first small fit in a new Python takes {cold:.1f} s when it must compile, and {warm:.1f} s after.")
    if (large := "maize_barrero2013_large") in names:
        code = f"import gxebridge as gx, mixed_cases as m; gx.MCMCglmm(**m.CASES['{large}'](), thin=1, backend='pymc')"
        os.chdir(Path(__file__).parent)
        print(f"`{large}` peaks at {command(['-c', code], memory=True)[1]:.2f} GB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or list(CASES), Path(scratch))
